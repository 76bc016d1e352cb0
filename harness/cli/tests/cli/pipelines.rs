//! Flags and passes of the user's, the pass that a finding names, and `compare`.

use crate::sandbox::{Sandbox, list, text};

/// InstCombine loads the field as if the aggregate were aligned.
const UNDERALIGNED: &str = "; LAUNCH: k\n; ARG: zeros:32\n; ARG: zeros:8
define ptx_kernel void @k(ptr %in, ptr %out) {
  %odd = getelementptr i8, ptr %in, i32 1
  %pair = load { i16, TYPE }, ptr %odd, align 1
  %field = extractvalue { i16, TYPE } %pair, 1
  store TYPE %field, ptr %out
  ret void
}";

/// Machine sinking moves the load past the fence.
const SINKING: &str = "; TARGET: sm_80\n; LAUNCH: k\n; ARG: zeros:4\n; ARG: zeros:4\n; ARG: zeros:4
define ptx_kernel void @k(ptr %out, ptr %data, ptr %flag) {
  %value = load i32, ptr %data
  fence release
  %seen = load i32, ptr %flag
  switch i32 %seen, label %done [ i32 0, label %signal ]
done:
  ret void
signal:
  store atomic i32 1, ptr %flag monotonic, align 4
  store i32 %value, ptr %out
  ret void
}";

fn findings(sandbox: &Sandbox) -> Vec<String> {
    let describe = |it: &serde_json::Value| format!("{} {}", it["evidence"]["stage"], it["pass"]);
    list(&sandbox.report("out")["findings"]).iter().map(describe).collect()
}

#[test]
#[ignore = "needs llc-22, opt-22 and FileCheck-22"]
fn a_fault_of_the_middle_end_is_one_finding_with_its_pass_and_a_test() {
    let sandbox = Sandbox::new();
    sandbox.write("a.ll", UNDERALIGNED.replace("TYPE", "i64"));
    sandbox.write("b.ll", UNDERALIGNED.replace("TYPE", "<2 x float>"));
    for options in ["--opt full", "--passes sroa,instcombine"] {
        sandbox.run(&format!("a.ll b.ll --compiler llc-22 {options}"), &[]).ended(1);
        assert_eq!(findings(&sandbox), [r#""middle-end" "instcombine""#]);
    }
    let finding = &sandbox.report("out")["findings"][0];
    assert!(text(&finding["command"]).contains("--passes"));
    assert!(text(&finding["evidence"]["rewrite"]["before"]["text"]).contains("extractvalue"));
    assert!(!text(&finding["evidence"]["rewrite"]["after"]["text"]).contains("extractvalue"));
    sandbox.run("a.ll --opt full --compiler", &["llc-22 --opt-disable licm"]).ended(1);
    sandbox.run("a.ll --compiler llc-22 --passes early-cse", &[]).ended(0);

    sandbox.warpcheck("reduce a.ll --compiler llc-22 --opt full --out small", &[]).ended(0);
    let id = text(&sandbox.report("small")["findings"][0]["id"]).to_owned();
    let test = sandbox.read(&format!("small/exports/{id}.ll"));
    assert!(test.starts_with("; RUN: opt ") && !test.contains("llc"), "{test}");
    sandbox.write("harmless.ll", test.replace("instcombine<no-verify-fixpoint>", "early-cse"));
    sandbox.write("faulty.ll", test);
    for (name, status) in [("faulty.ll", 1), ("harmless.ll", 0)] {
        sandbox.warpcheck(&format!("lit {name} --compiler llc-22 --out lit"), &[]).ended(status);
    }
}

#[test]
#[ignore = "needs llc-22 and clang-22"]
fn the_back_end_is_bisected_and_takes_the_users_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("a.ll", SINKING);
    for (compiler, flags) in [("llc-22", ""), ("clang-22", "-mllvm")] {
        sandbox.run("a.ll --compiler", &[compiler]).ended(1);
        assert_eq!(findings(&sandbox), [r#""back-end" "machine-sink""#]);
        sandbox
            .run("a.ll --compiler", &[&format!("{compiler} {flags} -disable-machine-sink")])
            .ended(0);
        assert_eq!(sandbox.report("out")["compilers"][0]["release"], compiler);
    }
    sandbox.run("a.ll --compiler", &["llc-22 -no-such-flag"]).ended(2).said("-no-such-flag");
    sandbox.run("a.ll --compiler", &["llc-22 -mcpu=sm_70"]).ended(2).said("--target");
    sandbox.run("a.ll --compiler llc-22 --passes nonsense", &[]).ended(2).said("nonsense");
}

#[test]
#[ignore = "needs llc-22"]
fn a_crash_names_its_pass_and_one_liberty_is_one_finding() {
    let sandbox = Sandbox::new();
    let filter = "^operations/(fneg|fabs|copysign|fptosi|fptoui|lrint)/.*f32";
    sandbox.run("--suite operations --compiler llc-22 --filter", &[filter]).ended(1);
    let report = sandbox.report("out");
    let of_kind = |kind: &str| {
        Vec::from_iter(list(&report["findings"]).iter().filter(|it| it["kind"] == kind))
    };
    let wrong = of_kind("wrong-value");
    assert_eq!(wrong.len(), 2, "{wrong:?}");
    assert!(wrong[0]["unusual"].is_null() && wrong[1]["unusual"].is_string());
    assert!(text(&of_kind("crash")[0]["pass"]).contains("Instruction Selection"));
}

#[test]
fn only_llvm_takes_passes_and_a_command_may_state_its_llvm() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.ll", "define void @f() \"denormal-fp-math\"=\"preserve-sign\" {\n  ret void\n}");
    sandbox.run("a.ll --passes sroa", &[]).ended(2).said("--passes needs an llc or a clang");
    for (version, is_respelled) in [("", false), ("LLVM=23 ", true)] {
        sandbox.run("a.ll --compiler", &[&format!("cmd:{version}cp {{in}} seen")]);
        assert_eq!(sandbox.read("seen").contains("denormal_fpenv"), is_respelled);
    }
}

const BEFORE: &str = "@count = addrspace(1) global i32 0
@other = addrspace(1) global i32 5
@flag = internal global i8 0
declare i32 @outside(i32)
define i32 @frozen(i32 %x) {
  store i8 42, ptr @flag
  %y = call i32 @outside(i32 %x)
  %sum = add nsw i32 %x, %x
  %z = freeze i32 %sum
  ret i32 %z
}
define internal i32 @twice(i32 %x) {
  %y = add i32 %x, %x
  ret i32 %y
}
define i32 @f(i32 %x, ptr %p) {
  %a = call i32 @twice(i32 %x)
  %b = add i32 %a, 77
  store atomic i32 %b, ptr %p release, align 4
  store i32 %x, ptr addrspace(1) @count
  ret i32 %b
}";

#[test]
fn compare_takes_a_refinement_and_nothing_more() {
    let inlined = BEFORE.replace("call i32 @twice(i32 %x)", "shl i32 %x, 1");
    for (after, status) in [
        (inlined.replace("release", "seq_cst"), 0),
        (inlined.replace(", 77", ", 79"), 1),
        (inlined.replace("shl i32", "shl nsw i32"), 1),
        (inlined.replace("release", "monotonic"), 1),
        (inlined.replace("align 4", "align 64"), 1),
        (inlined.replace("store i32 %x, ptr addrspace(1) @count", ""), 1),
        (inlined.replace("@f(", "@g("), 1),
        (inlined.replace("define i32 @f", "define internal i32 @f"), 1),
        (inlined.replace("global i32 5", "global i32 6"), 1),
        (
            inlined.replace("  ret i32 %b", "  store i32 0, ptr addrspace(1) @other\n  ret i32 %b"),
            1,
        ),
        (inlined.replace("freeze i32 %sum", "or i32 %sum, 0"), 1),
        (inlined.replace("store i8 42, ptr @flag", "store i8 1, ptr @flag"), 0),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("before.ll", BEFORE).write("after.ll", &after);
        sandbox.warpcheck("compare before.ll after.ll --ptxas none --out out", &[]).ended(status);
        assert!(!sandbox.verdicts().iter().any(|it| it.ends_with("unchecked")), "{after}");
    }
}

#[test]
fn compare_takes_ptx() {
    let sandbox = Sandbox::new();
    let ptx =
        sandbox.write("before.ll", BEFORE).warpcheck("lower before.ll --target sm_80", &[]).stdout;
    for (after, status) in [(ptx.clone(), 0), (ptx.replace(", 77;", ", 79;"), 1)] {
        sandbox.write("after.ptx", after);
        sandbox.warpcheck("compare before.ll after.ptx --ptxas none --out out", &[]).ended(status);
    }
    let reproducer = format!("out/{}", text(&sandbox.report("out")["findings"][0]["reproducer"]));
    sandbox.warpcheck("run --compiler file:after.ptx --out again", &[&reproducer]).ended(1);
}

#[test]
#[ignore = "needs llc-22 and opt-22"]
fn functions_may_be_merged_only_if_their_addresses_have_no_meaning() {
    let compared = |attribute: &str| {
        format!(
            "; LAUNCH: k\n; ARG: zeros:8\n; ARG: i32:1
define internal i32 @f(i32 %x) {attribute} {{\n  %y = mul i32 %x, 3\n  ret i32 %y\n}}
define internal i32 @g(i32 %x) {attribute} {{\n  %y = mul i32 %x, 3\n  ret i32 %y\n}}
define ptx_kernel void @k(ptr %out, i32 %x) {{
  %is_zero = icmp eq i32 %x, 0
  %chosen = select i1 %is_zero, ptr @f, ptr @g
  %is_f = icmp eq ptr %chosen, @f
  %bit = zext i1 %is_f to i32
  store i32 %bit, ptr %out
  %next = getelementptr i32, ptr %out, i32 1
  store i32 %x, ptr %next
  ret void
}}"
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write("a.ll", compared("unnamed_addr"));
    sandbox.run("a.ll --compiler llc-22 --passes mergefunc", &[]).ended(2).said("unchecked");
    sandbox.write("before.ll", compared(""));
    sandbox.write("after.ll", compared("").replace("ptr @g", "ptr @f"));
    sandbox.warpcheck("compare before.ll after.ll --out out", &[]).ended(1);
}

#[test]
#[ignore = "needs llc-22 and opt-22"]
fn a_pass_that_drops_a_trap_is_said_to() {
    let checked = "; LAUNCH: k\n; ARG: zeros:4\n; ARG: i32:5
define void @check(i32 %x) nounwind {
  %bad = icmp ugt i32 %x, 100
  br i1 %bad, label %no, label %yes
no:
  call void @llvm.trap()
  unreachable
yes:
  ret void
}
define ptx_kernel void @k(ptr %out, i32 %x) {
  call void @check(i32 %x)
  store i32 %x, ptr %out
  ret void
}";
    let lying = "llc-22 -force-attribute=llvm.trap:willreturn";
    let sandbox = Sandbox::new();
    sandbox.write("a.ll", checked);
    sandbox
        .run("a.ll --passes forceattrs,function(simplifycfg) --compiler", &[lying])
        .ended(1)
        .said("and drops an abort");
}
