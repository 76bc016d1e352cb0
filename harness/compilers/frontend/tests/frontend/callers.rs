//! The kernels that call a program's functions.

use super::compile_as;
use warpcheck_frontend::Language;

#[test]
fn a_caller_compiles_after_its_program() {
    for (language, source) in [
        (Language::C, "_Bool f(_Bool a, const volatile short *p, void *q) { return a + *p; }"),
        (Language::OpenCl, "void f(global uint *p, const float *q, char c) { *p = *q + c; }"),
        (
            Language::Cuda,
            "__device__ double f(float a, size_t b) { return min(a, 1.f) + max(b, b); }",
        ),
        (Language::Cuda, "__device__ int f(int a, unsigned b) { return min(a, b); }"),
    ] {
        let callers = compile_as(language, source).unwrap().callers;
        let [Some(caller)] = &callers[..] else { panic!("{callers:?}") };
        let called = compile_as(language, &format!("{source}\n{}", caller.text)).unwrap();
        assert_eq!(called.kernels, [(caller.kernel.clone(), caller.kernel.clone())]);
    }
}

#[test]
fn arbitrary_bytes_are_neither_pointers_nor_bools() {
    let source = "int f(int **p) { return **p; } int g(_Bool *p) { return *p; }";
    assert_eq!(compile_as(Language::C, source).unwrap().callers, [None, None]);
}
