//! Single instructions on values worked out from the manual.

use super::{check_threads, launch};

/// Code, and what it leaves in `%r0`.
fn check(cases: &[(&str, u32)]) {
    for &(code, expected) in cases {
        check_threads("", &format!("{code};"), &launch(1, 1), |_| expected);
    }
}

#[test]
fn bit_fields() {
    check(&[
        ("bfe.s32 %r0, 0x00000f00, 8, 4", 0xffff_ffff),
        ("bfe.s32 %r0, 0x80000000, 40, 1", 0xffff_ffff),
        ("bfe.u32 %r0, 0xf0000000, 0x11c, 8", 0xf),
        ("bfe.s32 %r0, -1, 3, 0", 0),
        ("bfi.b32 %r0, 0xabc, 0x11111111, 28, 12", 0xc111_1111),
        ("bfind.s32 %r0, -1", u32::MAX),
        ("bfind.shiftamt.u64 %r0, 2", 62),
        ("fns.b32 %r0, 0xaaaaaaaa, 3, -2", 1),
        ("fns.b32 %r0, 0xaaaaaaaa, 2, 0", u32::MAX),
        ("szext.wrap.s32 %r0, 0x8f, 40", 0xffff_ff8f),
        ("szext.clamp.s32 %r0, 0x8f, 40", 0x8f),
        ("bmsk.wrap.b32 %r0, 33, 2", 6),
        ("bmsk.clamp.b32 %r0, 4, 99", 0xffff_fff0),
        ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1a", 0x1a),
        ("prmt.b32.b4e %r0, 0x33221100, 0x77665544, 1", 0x6677_0011),
        ("prmt.b32 %r0, 0x80, 0x7f, 0x8c40", 0xff00_7f80),
        ("shf.l.clamp.b32 %r0, 1, 2, 77", 1),
        ("shf.r.wrap.b32 %r0, 1, 3, 33", 0x8000_0000),
        ("clz.b64 %r0, 0", 64),
    ]);
}

#[test]
fn integers() {
    check(&[
        ("add.s16x2 %r0, 0x0001ffff, 0x00010001", 0x0002_0000),
        ("max.relu.s16x2 %r0, 0xffff0001, 0x80000002", 2),
        ("mad.hi.sat.s32 %r0, 0x7fffffff, 0x7fffffff, 0x7fffffff", 0x7fff_ffff),
        ("mul24.hi.s32 %r0, 0x800000, 0x010000", 0xff80_0000),
        ("dp2a.hi.s32.u32 %r0, 0xffff0002, 0x03040000, 1", 6),
        ("sad.s32 %r0, -3, 4, 10", 17),
        ("add.cc.u64 %d0, -1, 1; madc.lo.cc.u32 %r0, -1, 1, 0; addc.u32 %r0, %r0, 5", 6),
        ("sub.cc.u32 %r0, 0, 1; subc.u32 %r0, 7, 2", 4),
        ("cvt.sat.u8.s32 %r0, -5", 0),
        ("cvt.pack.sat.s4.s32.b32 %r0, 9, -9, 0xabc", 0x000a_bc78),
        ("mov.u32 %r0, WARP_SZ * 2 + (1 << 8)", 320),
    ]);
}

#[test]
fn floats() {
    check(&[
        ("neg.f32 %r0, 0f7fc00001", 0x7fff_ffff),
        ("abs.f64 %d0, 0dfff8000000000001; mov.b64 {_, %r0}, %d0", 0xfff8_0000),
        ("add.f64 %d0, 1.0, 0d7ff0000000000005; mov.b64 {%r0, _}, %d0", 5),
        ("min.f32 %r0, 0f00000000, 0f80000000", 0x8000_0000),
        ("max.NaN.f32 %r0, 1.0, 0fffc00000", 0x7fff_ffff),
        ("max.xorsign.abs.f32 %r0, -2.0, 1.0", 0xc000_0000),
        ("min.abs.f32 %r0, -2.0, 3.0, -1.0", 0x3f80_0000),
        ("add.sat.f32 %r0, 0f7f800000, 0fff800000", 0),
        ("div.approx.f32 %r0, -1.0, 0f7f000000", 0x8000_0000),
        ("ex2.approx.ftz.f32 %r0, -140.0", 0),
        ("rcp.approx.ftz.f64 %d0, 3.0; mov.b64 {%r0, _}, %d0", 0),
        ("mov.b16 %h0, 0x3c00; add.f32.f16 %r0, %h0, 1.0", 0x4000_0000),
        ("mov.b32 %r1, 0xbc003c00; fma.rn.relu.f16x2 %r0, %r1, %r1, %r1", 0x4000),
        ("mov.b32 %r1, 0x7e003c00; set.eq.f16x2.f16x2 %r0, %r1, %r1", 0x3c00),
        ("testp.normal.f32 %p0, 0.0; selp.b32 %r0, 1, 0, %p0", 1),
        ("slct.ftz.b32.f32 %r0, 1, 2, 0f80000001", 1),
    ]);
}

#[test]
fn conversions() {
    check(&[
        ("cvt.rzi.s32.f32 %r0, 0f7fc00000", 0),
        ("cvt.rzi.s32.f64 %r0, 0d7ff8000000000000", 0x8000_0000),
        ("cvt.rpi.ftz.s32.f32 %r0, 0f00000001", 0),
        ("cvt.rna.tf32.f32 %r0, 0f3f801000", 0x3f80_2000),
        ("cvt.rn.tf32.f32 %r0, 0f3f801000", 0x3f80_0000),
        ("cvt.rn.satfinite.f16x2.f32 %r0, 1e9, -1e9", 0x7bff_fbff),
        ("cvt.rs.bf16x2.f32 %r0, 0f3f804000, 0f3f804000, 0xc000bfff", 0x3f81_3f80),
        ("cvt.rn.satfinite.e2m1x2.f32 %b0, 2.5, -100.0; cvt.u32.u8 %r0, %b0", 0x4f),
        ("cvt.rn.satfinite.e3m2x2.f32 %r0, 0f7fc00000, 1.0", 0x1f0c),
        ("mov.b16 %h0, 0x1f01; cvt.rn.f16x2.e2m3x2 %r0, %h0", 0x4780_3000),
        ("cvt.rp.satfinite.ue8m0x2.f32 %r0, 3.0, 0f7f7fffff", 0x81fe),
        ("mov.b16 %h0, 0xff00; cvt.rn.bf16x2.ue8m0x2 %r0, %h0", 0x7fff_0040),
        ("cvt.rn.satfinite.scaled::n2::ue8m0.s2f6x2.f32 %r0, 1.0, -9.0, 0x807f", 0x2080),
    ]);
}

#[test]
fn video() {
    let setup = "mov.b32 %r1, 0x01ff7f80; mov.b32 %r2, 0x02017f01; mov.b32 %r3, 0x11223344;";
    for (code, expected) in [
        ("vadd.s32.s32.s32.sat %r0.b2, %r1.b1, %r2.b1, %r3", 0x117f_3344),
        ("vabsdiff.u32.s32.u32.add %r0, %r1.b0, %r2.b0, %r3", 0x1122_33c5),
        ("vmad.s32.s32.u32 %r0, -%r1.b0, %r2.b3, %r3", 0x1122_3444),
        ("vset.s32.u32.lt %r0, %r1.b0, %r2.b0", 1),
        ("vadd4.u32.u32.u32.sat %r0.b210, %r1, %r2, %r3", 0x11ff_fe81),
        ("vavrg2.u32.u32.u32 %r0, %r1.h01, %r2, %r3", 0x40c1_4080),
        ("vset4.u32.u32.eq.add %r0, %r1, %r2, %r3", 0x1122_3345),
    ] {
        check(&[(&format!("{setup} {code}"), expected)]);
    }
}

#[test]
fn atomics() {
    let shared = ".shared .f32 s; st.shared.b32 [s], 0;";
    check(&[
        ("red.add.f32 [%in], 0f00000001; ld.b32 %r0, [%in]", 0),
        (&format!("{shared} red.add.f32 [s], 0f00000001; ld.b32 %r0, [s]"), 1),
        ("atom.dec.u32 _, [%in], 9; atom.inc.u32 %r0, [%in], 9", 9),
        ("atom.cas.b16 %h0, [%in+2], 0, 7; ld.b32 %r0, [%in]", 0x7_0000),
        (
            "mov.b128 %q0, {0, 0}; mov.b128 %q1, {1, 2}; atom.cas.b128 %q2, [%in], %q0, %q1; \
             ld.b32 %r0, [%in+8]",
            2,
        ),
        (
            "mov.b32 %r1, 0x3c000001; red.add.noftz.v2.f16x2 [%in], {%r1, %r1}; \
             ld.b32 %r0, [%in+4]",
            0x3c00_0001,
        ),
        ("red.min.s64 [%in], -2; red.max.u32 [%in], 5; ld.b32 %r0, [%in]", 0xffff_fffe),
    ]);
}

#[test]
fn memory() {
    check(&[
        ("mov.b32 %r0, %r9", 0xbaad_c0de),
        (".local .u32 x; ld.u32 %r0, [x]", 0xbaad_c0de),
        (".shared .u32 x; ld.u32 %r0, [x]", 0xbaad_c0de),
        (".local .b8 x[3]; st.u8 [x+1], 0x80; ld.s8 %d0, [x+1]; mov.b64 {_, %r0}, %d0", u32::MAX),
        (".global .u16 x[2][2] = {{1}, {3, 4}}; ld.u16 %r0, [x+4]", 3),
        (
            ".const .u32 x[] = {5, 6}; .global .u64 p = generic(x) + 4; ld.u64 %d0, [p]; \
             ld.u32 %r0, [%d0]",
            6,
        ),
        (".global .u32 x[] = {5, 6, 7}; mov.b32 %r1, 1; ld.global.u32 %r0, x[%r1 + 1]", 7),
        (
            ".shared .b8 x[4]; cvta.shared.u64 %d0, x; isspacep.shared %p0, %d0; \
             isspacep.global %p1, %d0; selp.b32 %r0, 2, 0, %p0; @%p1 mov.b32 %r0, 9",
            2,
        ),
        (".shared .b64 x[2]; st.bulk [x], 16, 0; ld.u32 %r0, [x+12]", 0),
    ]);
}
