//! Arithmetic under each choice that the manual leaves.

use super::{launch, module, words};
use warpcheck_sim::{Choice, Options, Program};

/// The square of `%r1` is `1 + 2^-11 + 2^-24`, which rounds, and `%r2` is -1.
const OPERANDS: &str = "mov.b32 %r1, 0x3f800800; mov.b32 %r2, 0xbf800000;";
const ROUNDED: u32 = 0x3a00_0000;
const FUSED: u32 = 0x3a00_0400;
const NEGATIVE: u32 = 1 << 31;

/// What the code leaves in `%r0`: ordinarily, and then under each choice of the wanted kind.
fn results(code: &str, is_wanted: fn(&Choice) -> bool) -> Vec<u32> {
    let text = module("", &format!("{OPERANDS} {code}; st.u32 [%own], %r0;"));
    let module = ptx::parse(&text).unwrap();
    let choices = Choice::open_in(&module).into_iter().filter(is_wanted);
    let programs = choices.map(|choice| Program::choosing(&module, choice));
    let result = |program: Result<Program, _>| {
        let run = program.unwrap().run(&launch(1, 1), &Options::default());
        words(&run.unwrap_or_else(|error| panic!("{error} in {code}")), 1)[0]
    };
    [Program::new(&module)].into_iter().chain(programs).map(result).collect()
}

fn fusions(code: &str) -> Vec<u32> {
    results(code, |choice| matches!(choice, Choice::Fused(_)))
}

#[test]
fn a_product_is_fused_wherever_it_is_followed() {
    for between in [
        "mov.b32 %r4, %r3",
        "mov.b32 %r4, %r3; mov.b32 %r1, 0",
        "neg.f32 %r3, %r3; neg.f32 %r4, %r3",
        "setp.eq.u32 %p0, %id, 0; mov.b32 %r4, 0; @%p0 mov.b32 %r4, %r3; @!%p0 mov.b32 %r4, 1",
        "bra A; B: mov.b32 %r4, %r5; bra C; A: mov.b32 %r5, %r3; bra B; C: mov.b32 %r5, 0",
        "mov.b64 %d0, {0, %r3}; mov.b64 {_, %r4}, %d0",
        ".local .b32 slot; st.local.b32 [slot], %r3; ld.local.b32 %r4, [slot]",
        "{ .reg .b32 %r3; mul.f32 %r3, %r2, %r2; } mov.b32 %r4, %r3",
    ] {
        let code = format!("mul.f32 %r3, %r1, %r1; {between}; add.f32 %r0, %r4, %r2");
        assert_eq!(fusions(&code), [ROUNDED, FUSED], "{between}");
    }
}

#[test]
fn every_form_of_sum_is_fused() {
    let halves = "mov.b32 %r1, 0x3c103c10; mov.b32 %r2, 0xbc00bc00; mul.f16x2 %r3, %r1, %r1";
    for (code, expected) in [
        ("mul.f32 %r1, %r1, %r1; sub.f32 %r0, %r1, 1.0", vec![ROUNDED, FUSED]),
        (
            "mul.f32 %r0, %r1, %r1; sub.f32 %r0, 1.0, %r0",
            vec![ROUNDED | NEGATIVE, FUSED | NEGATIVE],
        ),
        ("mul.ftz.f32 %r3, %r1, %r1; add.ftz.sat.f32 %r0, %r2, %r3", vec![ROUNDED, FUSED]),
        (
            "mul.f32 %r3, %r1, %r1; mov.b16 %h0, 0xbc00; add.f32.f16 %r0, %h0, %r3",
            vec![ROUNDED, FUSED],
        ),
        ("mul.f32 %r3, %r1, %r1; sub.f32 %r0, %r3, %r3", vec![0, 0x3380_0000, 0xb380_0000]),
        (
            "mul.f64 %d0, 0.1, 10.0; sub.f64 %d0, %d0, 1.0; mov.b64 {_, %r0}, %d0",
            vec![0, 0x3c90_0000],
        ),
        (&format!("{halves}; add.f16x2 %r0, %r3, %r2"), vec![0x2800_2800, 0x2808_2808]),
    ] {
        assert_eq!(fusions(code), expected, "{code}");
    }
}

#[test]
fn nothing_else_is_fused() {
    for code in [
        "mul.rn.f32 %r3, %r1, %r1; add.f32 %r0, %r3, %r2",
        "mul.f32 %r3, %r1, %r1; add.rn.f32 %r0, %r3, %r2",
        "mul.ftz.f32 %r3, %r1, %r1; add.f32 %r0, %r3, %r2",
        "mul.f32 %r3, %r1, %r1; abs.f32 %r4, %r3; add.f32 %r0, %r4, %r2",
        "mul.f32 %r3, %r1, %r1; mov.b32 {%h0, %h1}, %r3; mov.b32 %r4, {%h0, %h1}; add.f32 %r0, %r4, %r2",
    ] {
        assert_eq!(fusions(code), [ROUNDED], "{code}");
    }
    for overwritten in [
        "mul.rn.f32 %r3, %r1, %r1",
        ".local .b32 slot; st.local.b32 [slot], %r3; \
         mul.rn.f32 %r3, %r1, %r1; st.local.b32 [slot], %r3; \
         ld.local.b32 %r3, [slot]",
    ] {
        let code = format!("mul.f32 %r3, %r1, %r1; {overwritten}; add.f32 %r0, %r3, %r2");
        assert_eq!(fusions(&code), [ROUNDED; 2], "{overwritten}");
    }
    let aliased = "mul.f32 %r3, %r1, %r1; .local .b32 slot; st.local.b32 [slot], %r3; \
                   mov.b64 %d0, slot; st.local.b32 [%d0], 0x40000000; ld.local.b32 %r3, [slot]; \
                   add.f32 %r0, %r3, %r2";
    assert_eq!(fusions(aliased), [0x3f80_0000; 2]);
}

#[test]
fn an_approximation_reaches_both_ends_of_its_bound() {
    for (code, expected) in [
        ("div.full.f32 %r0, 5.0, 3.0", [0x3fd5_5555, 0x3fd5_5554, 0x3fd5_5557]),
        ("div.approx.f32 %r0, -6.0, 2.0", [0xc040_0000, 0xc03f_fffe, 0xc040_0002]),
        ("div.approx.f32 %r0, 1.0, 0f7f000000", [0; 3]),
        ("div.full.f32 %r0, 0f7f7fffff, 1.0", [0x7f7f_ffff, 0x7f7f_fffd, 0x7f7f_ffff]),
        ("rcp.approx.f32 %r0, 3.0", [0x3eaa_aaab, 0x3eaa_aaaa, 0x3eaa_aaab]),
        ("sqrt.approx.f32 %r0, 9.0", [0x4040_0000, 0x403f_ffff, 0x4040_0001]),
        ("sqrt.approx.f32 %r0, -1.0", [0x7fff_ffff; 3]),
        ("ex2.approx.f32 %r0, 0.5", [0x3fb5_04f3, 0x3fb5_04f1, 0x3fb5_04f5]),
        ("ex2.approx.f32 %r0, 0.0", [0x3f80_0000; 3]),
        ("lg2.approx.f32 %r0, 1.0", [0, 0x3480_0000, 0xb480_0000]),
        ("tanh.approx.f32 %r0, 0f00000005", [5; 3]),
        (
            "rcp.approx.ftz.f64 %d0, 0.5; mov.b64 {_, %r0}, %d0",
            [0x4000_0000, 0x3fff_ffff, 0x4000_0001],
        ),
    ] {
        let mut found = results(code, |choice| matches!(choice, Choice::Approximate(_)));
        found[1..].sort_unstable();
        assert_eq!(found, expected, "{code}");
    }
}

#[test]
fn an_unspecified_result_has_another_value() {
    for (code, expected) in [
        ("mov.b32 %r3, 0; div.u32 %r0, 5, %r3", &[u32::MAX, 0xbaad_c0de][..]),
        ("mov.b32 %r3, 2; rem.s32 %r0, -5, %r3", &[u32::MAX; 2]),
        ("div.u32 %r0, 5, 2", &[2]),
        ("abs.f32 %r0, 0f7fc00000", &[0x7fff_ffff, 0xffc0_0000]),
        ("mov.b32 %r3, 0x7c003c00; sub.f16x2 %r0, %r3, %r3", &[0x7fff_0000, 0xfe00_0000]),
        ("max.NaN.f32 %r0, 1.0, 0fffc00000", &[0x7fff_ffff]),
        ("fns.b32 %r0, -1, 32, 0", &[0xbaad_c0de]),
    ] {
        assert_eq!(results(code, |choice| *choice == Choice::Unspecified), expected, "{code}");
    }
}

#[test]
fn a_call_loses_the_carry() {
    let body = "add.cc.u32 %r0, -1, 1; call f; addc.u32 %r0, 0, 0; st.u32 [%own], %r0;";
    let module = ptx::parse(&module(".func f { ret; }", body)).unwrap();
    assert_eq!(Choice::open_in(&module), [Choice::Unspecified]);
    let program = Program::choosing(&module, Choice::Unspecified).unwrap();
    assert_eq!(words(&program.run(&launch(1, 1), &Options::default()).unwrap(), 1)[0], 0);
}

#[test]
fn fusion_can_be_ruled_out() {
    let parse = |code| ptx::parse(&module("", code)).unwrap();
    let rounded = parse("{ mul.rn.ftz.f32 %r3, %r1, %r1; } add.ftz.f32 %r0, %r3, %r2;");
    let unrounded = parse("{ mul.ftz.f32 %r3, %r1, %r1; } add.ftz.f32 %r0, %r3, %r2;");
    assert_eq!(warpcheck_sim::without_fusion(&rounded), None);
    assert_eq!(warpcheck_sim::without_fusion(&unrounded), Some(rounded));
}
