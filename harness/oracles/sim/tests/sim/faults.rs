//! What the simulator refuses, and where it says that happened.

use super::{BODY_LINE, launch, module, program, run};
use launch::{Arg, Launch};
use warpcheck_sim::{Alignment, Error, FaultKind, FaultKind::*, Options, Program};

#[track_caller]
fn fault(globals: &str, body: &str) -> (FaultKind, u32) {
    match run(globals, body, &launch(1, 64)) {
        Err(Error::Fault(fault)) => (fault.kind, fault.line),
        other => panic!("{body}: {other:?}"),
    }
}

#[test]
fn illegal_operations_fault_on_their_line() {
    let globals = ".shared .align 4 .b8 s[6]; .const .u32 c; .global .align 2 .b8 g[8];";
    for (kind, body) in [
        (Misaligned, "ld.u32 %r0, [%in+2];"),
        (Misaligned, "ld.v2.u32 {%r0, %r1}, [%own];"),
        (Misaligned, "ld.global.u32 %r0, [g];"),
        (Misaligned, ".param .align 4 .b8 p[8]; st.param.b32 [p+1], 0;"),
        (Misaligned, "ld.param.u16 %h0, [in+1];"),
        (OutOfBounds, "ld.u32 %r0, [%in+64];"),
        (OutOfBounds, "st.u32 [%own+4], 0;"),
        (OutOfBounds, "st.u8 [%in+-1], 0;"),
        (OutOfBounds, "st.shared.u32 [s+4], 0;"),
        (OutOfBounds, "red.shared.xor.b32 [s+4], 0x10000;"),
        (OutOfBounds, ".local .u32 x; ld.u32 %r0, [x+4];"),
        (OutOfBounds, "ld.u32 %r0, [0];"),
        (WrongSpace, "ld.shared.u32 %r0, [%in];"),
        (WrongSpace, "mov.u64 %d0, s; ld.u32 %r0, [%d0];"),
        (WrongSpace, "cvta.shared.u64 %d0, s; ld.shared.u32 %r0, [%d0];"),
        (WrongSpace, "cvta.shared.u64 %d0, s; ld.global.u32 %r0, [%d0];"),
        (WrongSpace, "st.u32 [c], 1;"),
        (LocalAtomic, ".local .u32 x; atom.add.u32 %r0, [x], 1;"),
        (BadMask, "shfl.sync.idx.b32 %r0, %id, 0, 31, 0xffff;"),
        (BadMask, "shl.b32 %r0, 1, %id; or.b32 %r0, %r0, 3; bar.warp.sync %r0;"),
        (BadBarrier, "bar.sync 16;"),
        (BadBarrier, "setp.eq.u32 %p0, %id, 0; @%p0 bar.sync 0; @!%p0 bar.sync 0;"),
        (BadBarrier, ".shared .b64 m; mbarrier.arrive.b64 _, [m];"),
        (BadTarget, "t: .branchtargets a; brx.idx %id, t; a:"),
        (BadTarget, "p: .callprototype _ (); call %in, p;"),
        (Deadlock, "shr.u32 %r0, %id, 5; bar.sync %r0;"),
        (Deadlock, "setp.eq.u32 %p0, %id, 0; @%p0 bar.warp.sync -1; barrier.sync 0;"),
        (Trap, "trap;"),
    ] {
        assert_eq!(fault(globals, body), (kind, BODY_LINE), "{body}");
    }
}

#[test]
fn initialisers_must_fit_their_type() {
    for declaration in
        [".f32 x = 1", ".u32 x = 1.0", ".f16 x = 1.0", ".u8 x[1] = {1, 2}", ".u16 x = k"]
    {
        let globals = format!(".global {declaration};");
        assert_eq!(fault(&globals, "ld.u8 %r0, [x];"), (BadInitializer, 1), "{declaration}");
        assert!(run(&globals, "", &launch(1, 1)).is_ok());
    }
}

#[test]
fn the_word_around_a_byte_may_be_swapped() {
    let body = "mov.u64 %d0, x; and.b64 %d0, %d0, -4; ld.global.u32 %r0, [%d0];
                or.b32 %r1, %r0, 0x100; atom.global.cas.b32 %r0, [%d0], %r0, %r1; ld.u8 %r0, [x];";
    super::check_threads(".global .u8 x = 2;", body, &launch(1, 1), |_| 3);
}

#[test]
fn hand_written_kernels_get_sixteen_byte_alignment() {
    let program = program(".shared .b8 s[16];", "st.shared.v2.u64 [s], {1, 2};");
    let with = |alignment| program.run(&launch(1, 1), &Options { alignment, ..Options::default() });
    assert!(with(Alignment::Sixteen).is_ok());
    assert!(with(Alignment::Declared).is_err());
}

#[test]
fn nothing_unknown_is_ignored() {
    for (body, named) in [
        ("frob.b32 %r0;", "frob"),
        ("add.frob.u32 %r0, 1, 1;", ".frob"),
        ("ld.L1::frob.u32 %r0, [%in];", "L1::frob"),
    ] {
        let error = run("", body, &launch(1, 1)).unwrap_err();
        assert!(
            matches!(&error, Error::Unsupported(at)
                if at.line == BODY_LINE && at.message.contains(named)),
            "{error}"
        );
    }
}

#[test]
fn illegal_ptx_is_invalid() {
    for body in [
        "add.u32 %r0, %d0, 1;",
        "mov.b32 %r16, 0;",
        "bra nowhere;",
        "add.u32 %r0, 1;",
        "setp.lt.ftz.bf16 %p0, %h0, %h0;",
        "cvt.f32.s32 %r0, 1;",
        "call missing;",
    ] {
        let error = run(".extern .func missing();", body, &launch(1, 1)).unwrap_err();
        assert!(matches!(&error, Error::Invalid(at) if at.line == BODY_LINE), "{body}: {error}");
    }
}

#[test]
fn a_bad_function_spoils_only_kernels_that_reach_it() {
    let text = module(".func f() { frob; } .entry other() { call f; }", "");
    let program = Program::new(&ptx::parse(&text).unwrap()).unwrap();
    let run = |launch| program.run(&launch, &Options::default());
    assert!(run(launch(1, 1)).is_ok());
    assert!(matches!(run(Launch::new("other", 1, 1, vec![])), Err(Error::Unsupported(_))));
    assert_eq!(program.errors().count(), 1);
}

#[test]
fn launches_must_fit_the_kernel() {
    let good = launch(1, 1);
    for launch in [
        Launch { kernel: "other".into(), ..good.clone() },
        Launch { args: vec![Arg::zeros(4)], ..good.clone() },
        Launch { args: vec![Arg::zeros(4), Arg::u32(0)], ..good.clone() },
        Launch { block: 1025.into(), ..good.clone() },
        Launch { grid: 0.into(), ..good.clone() },
        Launch { grid: launch::Dim3::new(65535, 65535, 1), ..good.clone() },
    ] {
        assert!(matches!(run("", "", &launch), Err(Error::BadLaunch(_))), "{launch:?}");
    }
    let crowded = Launch { dynamic_shared: 1 << 20, ..good };
    assert!(matches!(run("", "", &crowded), Err(Error::TooMuchSharedMemory)));
}

#[test]
fn an_endless_loop_says_where_the_threads_were() {
    let body = "setp.lt.u32 %p0, %id, 3; @%p0 bra spin;\nbarrier.sync 0; ret;\nspin: bra spin;";
    let Err(Error::OutOfFuel(at)) = run("", body, &launch(1, 64)) else { panic!() };
    assert_eq!(at.line, BODY_LINE + 2);
    assert!(
        at.message.contains("3 running at line 5") && at.message.contains("61 waiting at line 4"),
        "{at}"
    );
}

#[test]
fn runaway_recursion_overflows_the_stack() {
    let result =
        program(".func f() { call f; }", "call f;").run(&launch(1, 1), &Options::default());
    assert!(
        matches!(result, Err(Error::Fault(fault)) if fault.kind == StackOverflow && fault.line == 1)
    );
}
