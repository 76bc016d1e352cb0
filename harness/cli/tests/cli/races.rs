//! PTX that is right only if its threads run in a kind order.

use crate::sandbox::{Sandbox, edited, list, text};

const HEAD: &str = "; LAUNCH: k grid=1 block=32
; ARG: zeros:128
@s = addrspace(3) global [32 x i32] undef
define ptx_kernel void @k(ptr addrspace(1) %out) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %u = xor i32 %t, 1
  %mine = getelementptr i32, ptr addrspace(3) @s, i32 %t
  %theirs = getelementptr i32, ptr addrspace(3) @s, i32 %u
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %t
";

const EXCHANGE: &str = "store i32 %t, ptr addrspace(3) %mine
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  %v = load i32, ptr addrspace(3) %theirs
  store i32 %v, ptr addrspace(1) %own";

fn with_kernel(body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.ll", format!("{HEAD}{body}\nret void\n}}\n"));
    sandbox
}

#[test]
fn a_race_that_changes_no_value_is_a_fault_with_both_lines() {
    let sandbox = with_kernel(EXCHANGE);
    sandbox.run("k.ll", &[]).ended(0);
    sandbox.run("k.ll --compiler", &[&edited("/bar.warp.sync/d")]).ended(1);
    let report = sandbox.report("out");
    let [finding] = list(&report["findings"]) else { panic!("{:#}", report["findings"]) };
    assert_eq!(finding["kind"], "fault");
    assert_eq!(finding["title"], "data race between `ld` and `st`");
    let detail = text(&finding["evidence"]["detail"]);
    assert!(
        detail.contains("the store on line") && detail.contains("the load on line"),
        "{detail}"
    );
}

#[test]
fn a_race_of_the_source_is_not_the_compilers() {
    let sandbox = with_kernel(&EXCHANGE.replace("call void", "; "));
    sandbox.run("k.ll", &[]);
    assert_eq!(sandbox.verdicts(), ["k.ll invalid"]);
}

#[test]
fn a_racing_load_that_nothing_uses_passes() {
    let early = r"s/bar.warp.sync.*/{ .reg .b32 early; ld.shared.u32 early, [s]; } &/";
    let sandbox = with_kernel(EXCHANGE);
    sandbox.run("k.ll --compiler", &[&edited(early)]).ended(0);
    assert_eq!(sandbox.verdicts(), ["k.ll pass"]);
}

#[test]
fn a_promise_that_the_source_breaks_is_not_the_compilers() {
    let sandbox = with_kernel(
        "%at = getelementptr i8, ptr addrspace(1) %out, i32 %t
         %v = call i8 @llvm.nvvm.ldu.global.i.i8.p1(ptr addrspace(1) %at, i32 1)
         %end = getelementptr i8, ptr addrspace(1) %at, i32 64
         store i8 %v, ptr addrspace(1) %end",
    );
    sandbox.run("k.ll", &[]);
    assert_eq!(sandbox.verdicts(), ["k.ll unchecked"]);
}

#[test]
fn generated_inputs_keep_the_promises_of_a_function() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "f.ll",
        r#"define i32 @uniform(ptr addrspace(1) %p) {
          %v = call i32 @llvm.nvvm.ldu.global.i.i32.p1(ptr addrspace(1) %p, i32 4)
          ret i32 %v
        }
        define ptx_kernel void @clustered(ptr addrspace(1) %p) "nvvm.cluster_dim"="0,0,0" {
          store i32 7, ptr addrspace(1) %p
          ret void
        }"#,
    );
    sandbox.run("f.ll", &[]).ended(0);
    assert_eq!(sandbox.verdicts(), ["f.ll/clustered pass", "f.ll/uniform pass"]);
}

#[test]
fn a_compiler_must_end_its_functions() {
    let sandbox = with_kernel(EXCHANGE);
    sandbox.run("k.ll --compiler", &[&edited("/ret;/d")]).ended(1).said("runs off the end");
}

#[test]
fn exec_reports_races_if_asked() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.ptx",
        ".version 8.7\n.target sm_90\n.address_size 64\n.entry k(.param .u64 out) {
         .reg .b64 %at; .reg .b32 %id; ld.param.u64 %at, [out]; mov.u32 %id, %tid.x;
         st.u32 [%at], %id;\n}",
    );
    let exec = |more: &[&str]| sandbox.warpcheck("exec k.ptx --arg zeros:4", more);
    exec(&["--block", "2"]).ended(0);
    exec(&["--races"]).ended(0).said("arg0=hex:00000000");
    exec(&["--races", "--block", "2"]).ended(1).said("PTX line 6: data race");
    exec(&["--races", "--device", "gpu"]).ended(2).said("--races needs the simulator");
}

#[test]
fn threads_may_share_a_restricted_buffer_at_their_own_risk() {
    let head = HEAD.replace("%out) {", "noalias %out) {");
    let body = "%other = getelementptr i32, ptr addrspace(1) %out, i32 %u
  store i32 %t, ptr addrspace(1) %own
  call void @llvm.nvvm.barrier0()
  %v = load i32, ptr addrspace(1) %other
  call void @llvm.nvvm.barrier0()
  store i32 %v, ptr addrspace(1) %own";
    for (sed, verdict) in [("", "pass"), (r"/bar(rier)?\./d", "invalid"), ("s/xor/or/", "invalid")]
    {
        let sandbox = Sandbox::new();
        sandbox.write("k.ll", format!("{head}{body}\nret void\n}}\n"));
        sandbox.run("k.ll --compiler", &[&edited(sed)]);
        assert_eq!(sandbox.verdicts(), [format!("k.ll {verdict}")], "{sed}");
    }
}
