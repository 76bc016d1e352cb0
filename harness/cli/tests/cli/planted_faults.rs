//! Each oracle catches what it is for, as one finding whose reproducer shows it again.

use crate::sandbox::{Sandbox, edited, list, text};

#[track_caller]
fn check(filter: &str, sed: &str, kind: &str) {
    let (sandbox, compiler) = (Sandbox::new(), edited(sed));
    sandbox.run("--filter", &[filter, "--compiler", &compiler]).ended(1);
    let report = sandbox.report("out");
    let found: Vec<_> = list(&report["findings"]).iter().filter(|it| it["kind"] == kind).collect();
    let [finding] = found[..] else { panic!("{:#}", report["findings"]) };
    assert_eq!(finding["cases"], list(&report["cases"]).len(), "{:?}", sandbox.verdicts());

    let reproducer = format!("out/{}", text(&finding["reproducer"]));
    sandbox
        .warpcheck("run --ptxas none --out again", &[&reproducer, "--compiler", &compiler])
        .ended(1)
        .said(kind);
    sandbox.run(&reproducer, &[]).ended(0);
    assert!(sandbox.path(&reproducer).exists(), "a run deleted its own input");
}

#[test]
fn a_signed_maximum_of_unsigned_values() {
    check("^atomics/rmw/umax/i32/.*/device/", r"s/max\.u32/max.s32/", "wrong-value");
}

#[test]
fn a_neighbouring_envreg() {
    check("^registers/envreg3$", "s/%envreg3/%envreg4/", "wrong-value");
}

#[test]
fn a_swapped_axis() {
    check(r"^registers/nctaid\.y$", r"s/%nctaid\.y/%nctaid.z/", "wrong-value");
}

#[test]
fn an_update_that_is_not_atomic() {
    let split = r"s/atom[a-z_.]*\.add\.u32\s+(%\w+), (\[.*\]), (%\w+);/ld.volatile.global.u32 \1, \2; add.u32 \3, \3, \1; st.volatile.global.u32 \2, \3;/";
    check("^atomics/rmw/add/i32/monotonic/(block|device|system)/global", split, "wrong-value");
}

#[test]
fn a_narrowed_scope() {
    check("^atomics/rmw/xor/i(32|64)/monotonic/system/global", r"s/\.sys/.gpu/", "weak-ordering");
}

/// The launch never makes this `cmpxchg` fail, so only the second run takes the path without a fence.
#[test]
fn a_fence_that_only_a_successful_cmpxchg_runs() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "swap.ll",
        "; LAUNCH: k grid=1 block=1
; ARG: zeros:4
define ptx_kernel void @k(ptr addrspace(1) %p) {
  %r = cmpxchg ptr addrspace(1) %p, i32 0, i32 1 acquire acquire
  ret void
}
",
    );
    let fenced = |guard: &str| {
        edited(&format!(
            r"s/atom\.acquire(\S+) (%\w+)(.*;)/atom.relaxed\1 \2\3 {{ .reg .pred won; setp.eq.b32 won, \2, 0; {guard} fence.acquire.sys; }}/"
        ))
    };
    sandbox.run("swap.ll --compiler", &[&fenced("")]).ended(0);
    assert_eq!(sandbox.verdicts(), ["swap.ll pass"]);
    sandbox
        .run("swap.ll --compiler", &[&fenced("@won")])
        .ended(1)
        .said("failure path of a cmpxchg");
}

#[test]
fn an_atomic_that_never_runs_gets_a_note() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "idle.ll",
        "; LAUNCH: k grid=1 block=1
; ARG: zeros:4
define ptx_kernel void @k(ptr addrspace(1) %p) {
  %go = load i8, ptr addrspace(1) %p
  switch i8 %go, label %end [ i8 1, label %send ]
send:
  store atomic i32 1, ptr addrspace(1) %p release, align 4
  br label %end
end:
  store i8 2, ptr addrspace(1) %p
  ret void
}
",
    );
    sandbox.run("idle.ll", &[]).ended(0).said("IR line 7 was not judged");
}

#[test]
fn the_wrong_state_space() {
    check("^atomics/rmw/or/i32/.*/block/shared", r"/atom/s/\.shared/.global/", "fault");
}

#[test]
fn a_call_to_nothing() {
    check("^atomics/fence/", "s/ret;/call.uni __atomic_fence; ret;/", "invalid-ptx");
}

#[test]
fn a_loop_that_never_ends() {
    check("^registers/laneid$", "s/ret;/again: bra again;/", "timeout");
}
