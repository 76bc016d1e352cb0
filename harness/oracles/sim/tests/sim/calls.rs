//! Calls and the stack.

use super::{check_threads, launch, run};
use warpcheck_sim::{Error, FaultKind};

#[test]
fn recursion_goes_to_a_different_depth_in_each_lane() {
    let sum = ".func (.param .b32 sum) f(.param .b32 n) { .reg .b32 a, b; .reg .pred p; \
    .local .u32 kept;
        ld.param.b32 a, [n]; st.local.u32 [kept], a; setp.eq.u32 p, a, 0; @p bra done;
        sub.u32 a, a, 1; { .param .b32 x, y; st.param.b32 [x], a; call (y), f, (x); \
        ld.param.b32 b, [y]; }
        ld.local.u32 a, [kept]; add.u32 a, a, b;
        done: st.param.b32 [sum], a; ret; }";
    let body = ".param .b32 x, y; st.param.b32 [x], %id; call (y), f, (x); ld.param.b32 %r0, [y];";
    check_threads(sum, body, &launch(1, 40), |n| n * (n + 1) / 2);
}

#[test]
fn an_indirect_call_has_a_target_for_each_lane() {
    let globals = ".func (.reg .b32 y) double(.reg .b32 x) { add.u32 y, x, x; }
        .func (.reg .b32 y) square(.reg .b32 x) { mul.lo.u32 y, x, x; }
        .func (.reg .b32 y) other(.reg .b32 x); .alias other, square;
        .global .u64 table[] = {double, other};";
    let body = "and.b32 %r0, %id, 1; ld.global.u64 %d0, table[%r0];
        p: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (%r0), %d0, (%id), p;";
    check_threads(globals, body, &launch(1, 32), |x| if x % 2 == 0 { 2 * x } else { x * x });
}

#[test]
fn a_callee_writes_through_a_pointer_to_its_callers_alloca() {
    let globals = ".func put(.reg .b64 at, .reg .b32 x) { st.u32 [at], x; }";
    let body = "mad.wide.u32 %d1, %id, 4, 4; alloca.u64 %d0, %d1; cvta.local.u64 %d0, %d0;
        mad.wide.u32 %d0, %id, 4, %d0; call put, (%d0, %id); ld.u32 %r0, [%d0];";
    check_threads(globals, body, &launch(1, 32), |id| id);
}

#[test]
fn restoring_the_stack_frees_its_allocas() {
    let body = "stacksave.u64 %d1; alloca.u64 %d0, 8; stackrestore.u64 %d1; st.local.u8 [%d0], 0;";
    let result = run("", body, &launch(1, 1));
    assert!(matches!(result, Err(Error::Fault(fault)) if fault.kind == FaultKind::OutOfBounds));
}

#[test]
fn variable_arguments_come_in_an_unsized_array() {
    let globals = ".func (.reg .b32 y) f(.param .align 8 .b8 rest[]) { .reg .b64 at;
        mov.u64 at, rest; ld.local.u32 y, [at+8]; }";
    let body = ".param .align 8 .b8 rest[12]; st.param.b32 [rest+8], %id; call (%r0), f, (rest);";
    check_threads(globals, body, &launch(1, 4), |id| id);
}

#[test]
fn a_lane_that_exits_in_a_callee_holds_up_no_barrier() {
    let globals = ".func f(.reg .b32 x) { .reg .pred p; setp.eq.u32 p, x, 5; @p exit; }";
    let body = "call f, (%id); bar.red.popc.u32 %r0, 0, 1;";
    check_threads(globals, body, &launch(1, 40), |id| if id == 5 { 0 } else { 39 });
}
