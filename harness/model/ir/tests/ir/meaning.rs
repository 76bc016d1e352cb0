//! Different spellings of one thing give one model.

use crate::{EVERYTHING, ir, read};
use ir::{ConstantKind, Denormal, FloatKind};

#[test]
fn float_literals() {
    for (literal, bits) in [
        ("float 1.5", 0x3fc0_0000),
        ("float 0x3FB99999A0000000", 0x3dcc_cccd),
        ("float 0x7FF4000020000000", 0x7fa0_0001),
        ("float 1.000000e-01", 0x3dcc_cccd),
        ("float f0x3EAAAAAB", 0x3eaa_aaab),
        ("float 0x1.8p+1", 0x4040_0000),
        ("float -inf", 0xff80_0000),
        ("float +qnan", 0x7fc0_0000),
        ("double -nan(0x5)", 0xfff8_0000_0000_0005),
        ("double +snan(0x3)", 0x7ff0_0000_0000_0003),
        ("half -2.0", 0xc000),
        ("bfloat 0xR3F80", 0x3f80),
        ("fp128 0xL00000000000000014000800000000000", 0x4000_8000 << 96 | 1),
    ] {
        let module = read(&format!("@g = global {literal}"));
        assert_eq!(
            module.globals[0].initializer.as_ref().unwrap().kind,
            ConstantKind::Float(bits),
            "{literal}"
        );
    }
}

#[test]
fn equivalent_spellings() {
    for (a, b) in [
        (
            "declare void @llvm.memset.p0.i32(ptr, i8, i32, i32, i1) declare i8 @llvm.cttz.i8(i8)
             define void @f(ptr %p) { %n = call i8 @llvm.cttz.i8(i8 0)
               call void @llvm.memset.p0.i32(ptr %p, i8 %n, i32 8, i32 4, i1 false) ret void }",
            "declare void @llvm.memset.p0.i32(ptr, i8, i32, i1) declare i8 @llvm.cttz.i8(i8, i1)
             define void @f(ptr %p) { %n = call i8 @llvm.cttz.i8(i8 0, i1 false)
               call void @llvm.memset.p0.i32(ptr align 4 %p, i8 %n, i32 8, i1 false) ret void }",
        ),
        (
            "declare <2 x half> @llvm.fabs.f16x2(<2 x half>)",
            "declare <2 x half> @llvm.fabs.v2f16(<2 x half>)",
        ),
        ("@g = global i16 s0xFF", "@g = global i16 65535"),
        ("@g = global <2 x i8> splat (i8 1)", "@g = global <2 x i8> <i8 1, i8 1>"),
        (
            "declare i8 addrspace(1)* @f(void (i32)*, [2 x i8]**)",
            "declare ptr addrspace(1) @f(ptr, ptr)",
        ),
        (
            "declare void @f() denormal_fpenv(dynamic|ieee, float: preservesign)",
            r#"declare void @f() "denormal-fp-math"="dynamic,ieee" "denormal-fp-math-f32"="preserve-sign""#,
        ),
        (
            r#"define ptx_kernel void @k(ptr byval(i8) "nvvm.grid_constant" %p) "nvvm.reqntid"="1,8" { ret void }"#,
            r#"define void @k(ptr byval(i8) %p) { ret void }
               !nvvm.annotations = !{!0}
               !0 = !{ptr @k, !"kernel", i32 1, !"reqntidy", i32 8, !"grid_constant", !{i32 1}}"#,
        ),
    ] {
        assert_eq!(read(a).to_string(), read(b).to_string());
    }
}

#[test]
fn line_ends_and_tabs_change_nothing() {
    let windows = EVERYTHING.trim_end().replace('\n', "\r\n").replace("  ", "\t");
    assert_eq!(read(&windows), read(EVERYTHING));
}

#[test]
fn attributes_and_annotations_reach_the_model() {
    let module = read(EVERYTHING);
    let find = |name| &module[module.find_function(name).unwrap()];
    let (kernel, values) = (find("kernel"), find("values\t"));
    assert!(kernel.is_kernel() && kernel.params[1].attrs.grid_constant);
    assert_eq!(kernel.attrs.maxntid, [1, 4]);
    assert_eq!(values.attrs.denormal_mode(FloatKind::Float).input, Denormal::PreserveSign);
    assert_eq!(values.attrs.denormal_mode(FloatKind::Half).input, Denormal::Ieee);
    assert_eq!(values.params[1].attrs.nofpclass, 0x203);
    assert!(find("llvm.umax.i8").is_declaration());
    assert_eq!(module.flag("nvvm-reflect-ftz"), Some(1));
}
