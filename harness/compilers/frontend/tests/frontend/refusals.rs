//! What is wrong, unsupported or too large is refused with its place.

use crate::compile_as;
use proptest::prelude::*;
use warpcheck_frontend::{ErrorKind, Language};

/// `@` marks the place of the error.
#[track_caller]
fn check(language: Language, marked: &str, cause: &str) {
    let error = compile_as(language, &marked.replace('@', "")).expect_err(marked);
    let before = marked.split('@').next().unwrap();
    let place = (before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
    assert_eq!(
        (error.fault.line as usize, error.fault.column as usize),
        place,
        "{marked}: {error}"
    );
    assert!(error.fault.message.contains(cause), "{marked}: {error}");
}

#[test]
fn mistakes() {
    for (source, cause) in [
        ("int f() {\n  return @x;\n}", "`x` is not a declared"),
        ("int f() { return 1 @}", "expected `;`"),
        ("void f() @{ {}", "never closed"),
        ("@/* open", "never closed"),
        ("void f() { @u32 x; }", "unknown type `u32`"),
        ("void f(int *p) { float *q = @p; }", "expected `float *`, found `int *`"),
        ("void f(const int *p) { @*p = 1; }", "constant"),
        ("void f(float x) { x @% 2; }", "`float` and `int`"),
        ("void f() { int a; int @a; }", "already declared"),
        ("void f() { @break; }", "outside a loop"),
        ("int a[2] = @{1, 2, 3};", "too many"),
        ("int n; int a[@n];", "must be a constant"),
        ("int a = @09;", "not a number"),
        ("int f(); long @f();", "another type"),
        ("void f(int *p) { @__nvvm_atom_add_gen_i(p); }", "takes 2 arguments, not 1"),
        ("void f(float *p) { __nvvm_atom_add_gen_i(@p, 1); }", "expected `int *`"),
        ("void f(int n) { __nvvm_cp_async_wait_group(@n); }", "must be a constant"),
        ("void f() { @__nvvm_nothing(); }", "nor a builtin"),
        ("#@if 1\n", "no `#endif`"),
        ("#if 1\n#else\n#@else\n#endif", "no open `#if`"),
        ("#@error stop here", "stop here"),
        ("#define F(a) a\nint x = @F(1, 2);", "takes 1 arguments"),
    ] {
        check(Language::C, source, cause);
    }
    check(Language::Cuda, "int g();\n__device__ int f() { return @g(); }", "only on the host");
    check(Language::Cuda, "__device__ void f(void *p) { int *q = @p; }", "expected `int *`");
    check(Language::OpenCl, "void f(local int *p) { global int *q = @p; }", "address_space(3)");
}

#[test]
fn what_is_outside_the_subset() {
    for (source, what) in [
        ("@struct s { int a; };", "structs"),
        ("__device__ void f() { @goto end; }", "`goto`"),
        ("__device__ void f() { @asm(\"exit;\"); }", "inline assembly"),
        ("void f(int (*g)@(int));", "function pointers"),
        ("@long double x;", "`long double`"),
        ("int x __attribute__((@packed));", "`packed`"),
        ("#@pragma STDC FP_CONTRACT ON", "FP_CONTRACT"),
        ("#@include <stdio.h>", "stdio.h"),
        ("@template <class T> T f();", "templates"),
        ("__device__ void f(int @&x);", "references"),
    ] {
        check(Language::Cuda, source, what);
    }
}

#[test]
fn a_builtin_of_another_target_is_told_apart() {
    for (call, least) in
        [("__builtin_spirv_subgroup_id()", "spirv64"), ("__nvvm_redux_sync_fmin(0, 0)", "sm_100")]
    {
        let error = compile_as(Language::C, &format!("void f() {{ {call}; }}")).unwrap_err();
        assert!(matches!(error.kind, ErrorKind::Target(it) if it.to_string().starts_with(least)));
        assert!(error.fault.message.contains(least), "{error}");
    }
}

#[test]
fn size_has_limits() {
    let many = |text: &str| text.repeat(20_000);
    let doubling: String = (1..40).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)).collect();
    for (source, cause) in [
        (format!("int x = {}1;", many("(")), "nested"),
        (format!("int x = {}1;", many("~")), "nested"),
        (format!("int x = {}1;", many("1+")), "operations deep"),
        (format!("int x = {}1;", many("1?1:")), "nested"),
        (format!("int x = {};", many("sizeof(int[")), "nested"),
        (format!("int x[1] = {};", many("{")), "nested"),
        (format!("void f() {}", many("{")), "nested"),
        (format!("int {}x;", many("*")), "nested"),
        (format!("#define F(x) x\n{}{}", many("F("), many(")")), "macro"),
        (format!("{doubling}M39"), "expand to more than"),
        ("int x[1 << 20][1 << 20];".into(), "larger than"),
    ] {
        let error = compile_as(Language::C, &source).unwrap_err();
        assert!(error.fault.message.contains(cause), "{source:.30}: {error}");
    }
    let deepest = format!(
        "int f(int x) {{ {} return {}x; {} }}",
        "{".repeat(190),
        "x&&".repeat(390),
        "}".repeat(190)
    );
    assert!(compile_as(Language::C, &deepest).is_ok());
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    /// Moves and replaces tokens of real programs, so that most results get far into the checker.
    #[test]
    fn damaged_programs_are_refused_or_give_valid_ir(program in 0..4usize, edits in prop::collection::vec(any::<[usize; 2]>(), 1..3)) {
        let (language, text) = [
            (Language::C, include_str!("programs/conversions.c")),
            (Language::C, include_str!("programs/control.c")),
            (Language::C, include_str!("programs/memory.c")),
            (Language::Cuda, include_str!("programs/cuda.cu")),
        ][program];
        let mut words: Vec<&str> = text.split_inclusive(|it: char| !it.is_alphanumeric() && it != '_').collect();
        for [to, from] in edits {
            let count = words.len();
            words[to % count] = words[from % count];
        }
        let device = if language == Language::Cuda { "__device__" } else { "" };
        let source = format!("#define KERNEL {device} void k(long *out)\n#define SHOW(e) *out++ = (e)\n{}", words.concat());
        if let Ok(compiled) = compile_as(language, &source) {
            let checked = ir::parse(&compiled.llvm).and_then(|module| ir::verify(&module));
            prop_assert!(checked.is_ok(), "{checked:?}\n{source}");
        }
    }
}
