//! What excuses a compiler that gives no code, and what is warpcheck's own limit.

use crate::sandbox::{Sandbox, edited};

const REFUSES: &str = "cmd:echo 'error: not here' >&2; exit 1";

fn kernel(body: &str) -> String {
    format!(
        "define ptx_kernel void @k(ptr addrspace(1) %g, ptr addrspace(3) %s) {{\n{body}\nret void\n}}\n"
    )
}

/// The verdict, or kind of failure, of a module that is only compiled.
fn outcome(module: &str, target: &str, compiler: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("a.ll", format!("; LAUNCH: none\n{module}"));
    sandbox.run(&format!("a.ll --target {target} --compiler"), &[compiler]);
    sandbox.verdicts().concat().replace("a.ll ", "")
}

#[test]
fn only_a_deliberate_refusal_is_excused() {
    let needs_sm_90 = kernel("call void @llvm.nvvm.fence.sc.cluster()");
    for (ending, expected) in [
        ("exit 1", "unsupported"),
        ("echo 'LLVM ERROR: Cannot select' >&2; kill -ABRT $$", "unsupported"),
        ("echo 'LLVM ERROR: Cannot select\nStack dump:' >&2; exit 134", "unsupported"),
        ("echo 'fatal error: error in backend: Cannot select' >&2; exit 70", "unsupported"),
        ("kill -SEGV $$", "crash"),
        ("kill -KILL $$", "crash"),
        ("kill -ABRT $$", "crash"),
        ("sh -c 'kill -SEGV $$'; exit $?", "crash"),
        ("echo 'LLVM ERROR: Cannot select' >&2; kill -SEGV $$", "crash"),
        ("echo 'LLVM ERROR: out of memory' >&2; kill -ABRT $$", "crash"),
        ("echo 'llc: a.cpp:1: Assertion `x failed.' >&2; exit 134", "crash"),
        ("echo 'Stack dump:\nclang: error: frontend command failed' >&2; exit 1", "crash"),
        ("echo 'thread main panicked at a.rs' >&2; exit 101", "crash"),
    ] {
        assert_eq!(outcome(&needs_sm_90, "sm_80", &format!("cmd:{ending}")), expected, "{ending}");
    }
}

#[test]
fn a_refusal_is_excused_only_where_the_target_cannot_do_it() {
    let add = |rest: &str| format!("atomicrmw add ptr addrspace{rest}");
    let wide_load = "load atomic i128, ptr addrspace(1) %g syncscope(\"device\") acquire, align 16";
    let wide_swap =
        |place: &str| format!("atomicrmw xchg ptr addrspace{place}, i128 1 monotonic, align 16");
    let arrive =
        "call i64 @llvm.nvvm.mbarrier.arrive.scope.cta.space.cta(ptr addrspace(3) %s, i32 1)";
    for (body, target, expected) in [
        (&*add("(1) %g, i32 1 syncscope(\"device\") seq_cst"), "sm_60", "crash"),
        ("fence seq_cst", "sm_50", "crash"),
        ("load atomic i32, ptr addrspace(1) %g acquire, align 4", "sm_50", "crash"),
        (&add("(1) %g, i32 1 syncscope(\"block\") monotonic"), "sm_50", "crash"),
        (&add("(3) %s, i32 1 monotonic"), "sm_50", "crash"),
        (&add("(1) %g, i32 1 monotonic"), "sm_50", "unsupported"),
        ("fence syncscope(\"cluster\") seq_cst", "sm_80", "unsupported"),
        (wide_load, "sm_70:ptx83", "crash"),
        (wide_load, "sm_70:ptx82", "unsupported"),
        (wide_load, "sm_60", "unsupported"),
        (&wide_swap("(1) %g"), "sm_80", "unsupported"),
        (&wide_swap("(1) %g"), "sm_90:ptx83", "unsupported"),
        (&wide_swap("(3) %s"), "sm_90:ptx83", "crash"),
        (arrive, "sm_90:ptx78", "crash"),
        (arrive, "sm_89:ptx78", "unsupported"),
    ] {
        assert_eq!(outcome(&kernel(body), target, REFUSES), expected, "{body} on {target}");
    }
}

#[test]
fn a_call_that_reflection_rules_out_needs_nothing() {
    let from = |arch: u32| {
        let body = format!(
            "%arch = call i32 @__nvvm_reflect(ptr @name)\n%has = icmp uge i32 %arch, {arch}
br i1 %has, label %new, label %end\nnew:\ncall void @llvm.nvvm.fence.sc.cluster()\nbr label %end\nend:"
        );
        let head = "@name = private constant [12 x i8] c\"__CUDA_ARCH\\00\"\ndeclare i32 @__nvvm_reflect(ptr)";
        format!("{head}\n{}", kernel(&body))
    };
    assert_eq!(outcome(&from(900), "sm_80", REFUSES), "crash");
    assert_eq!(outcome(&from(800), "sm_80", REFUSES), "unsupported");
}

#[test]
#[ignore = "needs llc-19, llc-22 and clang-22"]
fn llvms_own_refusals_are_excused() {
    let needs_sm_80 = kernel(
        "%x = call i32 @llvm.nvvm.redux.sync.add(i32 1, i32 -1)\nstore i32 %x, ptr addrspace(1) %g",
    );
    for compiler in
        ["llc-19", "llc-22", "clang-22", "cmd:llc-22 -march=nvptx64 -mcpu={sm}; exit $?"]
    {
        assert_eq!(outcome(&needs_sm_80, "sm_75", compiler), "unsupported", "{compiler}");
    }
}

#[test]
fn right_code_that_outlasts_the_simulator_is_unchecked() {
    let sandbox = Sandbox::new();
    let divide =
        "define i16384 @f(i16384 %a, i16384 %b) {\n%c = udiv i16384 %a, %b\nret i16384 %c\n}";
    sandbox.write("wide.ll", divide).run("wide.ll", &[]).said("ran out of fuel");
    assert_eq!(sandbox.verdicts(), ["wide.ll/f unchecked"]);
}

#[test]
fn a_stack_that_only_the_compilers_code_overflows_is_a_fault() {
    let allocating = |bytes: u32| {
        format!(
            "; LAUNCH: k grid=1 block=1\n; ARG: u32:{bytes}\n; ARG: zeros:1
define ptx_kernel void @k(i32 %n, ptr addrspace(1) %out) {{
  %p = alloca i8, i32 %n\n  store i8 7, ptr %p\n  %x = load i8, ptr %p
  store i8 %x, ptr addrspace(1) %out\n  ret void\n}}\n"
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write("large.ll", allocating(600_000)).write("small.ll", allocating(16));
    let greedy = edited(r"s/(alloca\.u64 [^,]+), [^,;]+/\1, 600000/");
    sandbox.run("large.ll small.ll --compiler", &[&greedy]).ended(1);
    assert_eq!(sandbox.verdicts(), ["large.ll unchecked", "small.ll fault"]);
}
