//! Itanium names, and the arguments of `clang -cc1`.

use crate::{clang, compile_as};
use warpcheck_frontend::{Cc1, Emit, Language};

const NAMES: [(&str, &str); 8] = [
    ("void f()", "@_Z1fv("),
    ("void f(bool, char, signed char, unsigned short, long, unsigned long long)", "@_Z1fbcatly("),
    ("void f(int *, int *, const int *, const int *const)", "@_Z1fPiS_PKiS1_("),
    ("void f(const volatile float **, const volatile float *)", "@_Z1fPPVKfS0_("),
    ("void f(int a[][4], const int (*)[4], void *)", "@_Z1fPA4_iPA4_KiPv("),
    (
        "void f(_Float16, __bf16, __attribute__((address_space(3))) int *)",
        "@_Z1fDF16_DF16bPU3AS3i(",
    ),
    ("void f(int *p) { __shared__ int tile; *p = tile; } __device__ void g()", "@_ZZ1fPiE4tile ="),
    ("static __attribute__((used)) void f(size_t)", "@_ZL1fm("),
];

fn check_names(to_llvm: impl Fn(&str) -> String) {
    for (head, name) in NAMES {
        let llvm = to_llvm(&format!("__device__ {head} {{}}"));
        assert!(llvm.contains(name), "{head}\n{llvm}");
    }
}

#[test]
fn cuda_functions_have_itanium_names() {
    check_names(|source| compile_as(Language::Cuda, source).unwrap().llvm);
}

#[test]
#[ignore = "needs clang-22"]
fn clang_gives_the_same_names() {
    check_names(|source| clang(Language::Cuda, source));
}

#[test]
fn cc1_arguments_become_options() {
    let parse = |line: &str| Cc1::parse(&line.split(' ').collect::<Vec<_>>());
    let line = "-triple nvptx-unknown-cuda -target-cpu sm_70 -target-feature +ptx63 -DA=1 -D B -O1 -emit-cir -o - a.cu";
    let Cc1 { options, emit, input, output } = parse(line).unwrap();
    assert_eq!((emit, input.as_deref(), output), (Emit::Cir, Some("a.cu"), None));
    assert_eq!(
        (options.language, options.platform),
        (Language::Cuda, "sm_70:ptx63".parse().unwrap())
    );
    assert_eq!(options.defines, ["A=1", "B"]);
    assert!(options.optimise && options.narrow_pointers);
    assert!(
        parse("-triple spirv64 -ffast-math a.c").unwrap_err().to_string().contains("`-ffast-math`")
    );
    assert!(parse("-triple x86_64-linux a.c").unwrap_err().to_string().contains("x86_64"));
}
