//! Each refusal has the right kind and line, and a named target really does accept the code.

use warpcheck_lower::Error;

use crate::lower;

/// A function whose second line is `instruction`.
fn function(instruction: &str) -> String {
    format!("define void @f(ptr %p, ptr addrspace(4) %c, i32 %n) {{\n{instruction}\nret void\n}}")
}

#[test]
fn the_least_target_is_named_and_suffices() {
    for (instruction, given, wanted) in [
        ("atomicrmw add ptr %p, i128 1 syncscope(\"device\") monotonic", "sm_80", "sm_90:ptx83"),
        ("cmpxchg ptr %p, i128 0, i128 1 monotonic monotonic", "sm_90:ptx83", "sm_90:ptx84"),
        ("load atomic i128, ptr %p acquire, align 16", "sm_60", "sm_70:ptx84"),
        ("alloca i8, i32 %n", "sm_80:ptx70", "sm_52:ptx73"),
        ("addrspacecast ptr %p to ptr addrspace(7)", "sm_89", "sm_90:ptx78"),
        ("call i32 @llvm.nvvm.read.ptx.sreg.clusterid.x()", "sm_80", "sm_90:ptx78"),
        ("call i32 @llvm.nvvm.read.ptx.sreg.aggr_smem_size()", "sm_90:ptx80", "sm_90:ptx81"),
    ] {
        let text = function(instruction);
        match lower(&text, given) {
            Err(Error::Target { least, line: 2, .. }) => assert_eq!(least.to_string(), wanted),
            other => panic!("{instruction}: {other:?}"),
        }
        lower(&text, wanted).unwrap();
    }
}

#[test]
fn some_code_has_no_legal_ptx() {
    for text in [
        function("atomicrmw add ptr %p, i32 1 monotonic, align 2"),
        function("load atomic i256, ptr %p monotonic, align 32"),
        function("store i8 0, ptr addrspace(4) %c"),
        function("load i8, ptr addrspace(9) null"),
        function("alloca [1000000000000 x i64]"),
        "\n@s = addrspace(3) global i32 1".into(),
        "@s = addrspace(3) global i32 undef\n@p = global ptr addrspace(3) @s".into(),
        "\n@c = addrspace(4) global [65537 x i8] zeroinitializer".into(),
        "\ndefine ptx_kernel void @k({} %empty) { ret void }".into(),
        "\ndefine ptx_kernel i32 @k() { ret i32 0 }".into(),
        "\ndefine ptx_kernel void @k(ptr byval([40000 x i8]) %p) { ret void }".into(),
    ] {
        let result = lower(&text, "sm_121");
        assert!(matches!(result, Err(Error::NoLegalPtx { line: 2, .. })), "{text}: {result:?}");
    }
}

#[test]
fn limits_are_refused_by_name() {
    for (text, name) in [
        (function("fadd fp128 undef, undef"), "arithmetic on f128"),
        (function("call float @llvm.sin.f32(float 1.0)"), "@llvm.sin.f32"),
        (function("call i8 @llvm.nvvm.read.ptx.sreg.tid.x()"), "tid.x"),
        (function("call void asm \"\", \"*m\"(ptr elementtype(i8) %p)"), "`*m`"),
        (function("load i60000, ptr %p"), "integers of more than"),
        (function("load [4000000000 x i8], ptr %p"), "values of more than"),
        (function("store [4000000000 x i8] zeroinitializer, ptr %p"), "values of more than"),
        (function("call void %p(ptr byval([4000000000 x i8]) %p)"), "a parameter of over"),
        (
            "\n@g = global { [4000000000 x i8], i8 } { [4000000000 x i8] undef, i8 1 }".into(),
            "an initialiser of over",
        ),
    ] {
        match lower(&text, "sm_90") {
            Err(Error::Unsupported { what, line: 2 }) => assert!(what.contains(name), "{what}"),
            other => panic!("{text}: {other:?}"),
        }
    }
}

#[test]
fn huge_types_that_hold_nothing_cost_nothing() {
    let body = function("load [4000000000000 x {}], ptr %p");
    let text = format!("@zeros = global [4000000000 x i8] zeroinitializer\n{body}");
    assert!(lower(&text, "sm_90").unwrap().len() < 1000);
}

#[test]
fn variables_must_fit_their_space_together() {
    let constants = |last: u32| {
        format!(
            "@a = addrspace(4) global i8 0
             @b = addrspace(4) global [{last} x i8] zeroinitializer, align 4"
        )
    };
    lower(&constants(65532), "sm_90").unwrap();
    assert!(matches!(lower(&constants(65533), "sm_90"), Err(Error::NoLegalPtx { line: 2, .. })));

    let shared = |call: &str| {
        format!(
            "@a = addrspace(3) global [40000 x i8] undef
             @b = addrspace(3) global [40000 x i8] undef
             define void @f() {{ store i8 1, ptr addrspace(3) @b\n ret void }}
             define ptx_kernel void @j() {{ call void @f()\n ret void }}
             define ptx_kernel void @k() {{ store i8 1, ptr addrspace(3) @a\n {call}\n ret void }}"
        )
    };
    lower(&shared(""), "sm_90").unwrap();
    let both = shared("call void @f()");
    assert!(matches!(lower(&both, "sm_90"), Err(Error::Target { line: 2, .. })));
    lower(&both, "sm_90a").unwrap();
}
