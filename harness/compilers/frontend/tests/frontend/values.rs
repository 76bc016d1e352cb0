//! Programs are interpreted, and each `SHOW(expression); // value` must have its value. clang
//! vouches for those values.

use crate::{clang, compile_as};
use catalog::Platform;
use launch::{Arg, Launch, Random};
use warpcheck_frontend::{Language, Options, compile};

const PROGRAMS: [(Language, &str); 6] = [
    (Language::C, include_str!("programs/conversions.c")),
    (Language::C, include_str!("programs/control.c")),
    (Language::C, include_str!("programs/memory.c")),
    (Language::C, include_str!("programs/macros.c")),
    (Language::Cuda, include_str!("programs/cuda.cu")),
    (Language::OpenCl, include_str!("programs/opencl.cl")),
];

fn with_macros(language: Language, program: &str) -> String {
    let kernel = match language {
        Language::C => "__attribute__((nvptx_kernel)) void k(long *out)",
        Language::Cuda => "extern \"C\" __global__ void k(long *out)",
        Language::OpenCl => "kernel void k(global long *out)",
    };
    format!("#define KERNEL {kernel}\n#define SHOW(...) *out++ = (__VA_ARGS__)\n{program}")
}

fn shown(llvm: &str, count: usize) -> Vec<i64> {
    let module = ir::parse(llvm).and_then(|it| ir::verify(&it).map(|()| it));
    let launch = Launch::new("k", 1, 1, vec![Arg::Buffer(vec![0xcc; count * 8])]);
    let module = module.unwrap_or_else(|error| panic!("{error}\n{llvm}"));
    let run = interp::run(&module, &launch, &Default::default())
        .unwrap_or_else(|stop| panic!("{stop}\n{llvm}"));
    let bytes = run.allowed.example().remove(0).unwrap();
    bytes.as_chunks().0.iter().copied().map(i64::from_le_bytes).collect()
}

fn check_programs(to_llvm: impl Fn(Language, &str) -> String) {
    for (language, program) in PROGRAMS {
        let lines: Vec<_> = program.lines().filter(|line| line.starts_with("  SHOW(")).collect();
        let values = shown(&to_llvm(language, &with_macros(language, program)), lines.len());
        for (line, value) in lines.into_iter().zip(values) {
            assert_eq!(value.to_string(), line.rsplit_once("// ").unwrap().1, "{line}");
        }
    }
}

#[test]
fn programs_compute_their_values() {
    check_programs(|language, source| compile_as(language, source).unwrap().llvm);
}

#[test]
fn promoting_locals_changes_no_value() {
    let options =
        |language| Options { optimise: true, ..Options::new(language, Platform::DEFAULT) };
    check_programs(|language, source| compile(source, &options(language)).unwrap().llvm);
}

#[test]
fn tabs_and_a_missing_last_line_end_change_nothing() {
    for (language, program) in PROGRAMS {
        let source = with_macros(language, program);
        let saved = source.trim_end().replace("  ", "\t");
        assert_eq!(compile_as(language, &saved), compile_as(language, &source));
    }
}

#[test]
#[ignore = "needs clang-22"]
fn clang_computes_the_same_values() {
    check_programs(clang);
}

const TYPES: [&str; 11] = [
    "_Bool",
    "char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "unsigned long",
    "long long",
    "unsigned long long",
];

/// An expression with no undefined behaviour, over constants and the variables `v0`, `v1`, ….
fn expression(random: &mut Random, depth: u32) -> String {
    let pick = |random: &mut Random, words: &[&'static str]| words[random.below(words.len())];
    if depth == 0 {
        let constants =
            ["0", "1", "-1", "255", "0x80000000", "4294967295", "-77l", "0xfffffffffffffffe", "3u"];
        let variable = format!("v{}", random.below(TYPES.len()));
        return if random.below(2) == 0 { variable } else { pick(random, &constants).into() };
    }
    let [a, b, c] = [(); 3].map(|()| {
        let depth = random.below(depth as usize) as u32;
        expression(random, depth)
    });
    match random.below(8) {
        0 => format!("({})({a})", pick(random, &TYPES)),
        1 => format!("{}({a})", pick(random, &["~", "!", "+"])),
        2 => format!("({a} ? {b} : {c})"),
        3 => format!("({a} >> ({b} & 31))"),
        4 => format!("({a} {} ({b} & 0xffff | 2))", pick(random, &["/", "%"])),
        5 => format!("((signed char){a} {} (unsigned short){b})", pick(random, &["+", "-", "*"])),
        6 => format!(
            "(({}){a} {} {b})",
            pick(random, &["float", "double"]),
            pick(random, &["<", "=="])
        ),
        _ => format!("({a} {} {b})", pick(random, &["&", "|", "^", "<", ">=", "!=", "&&", "||"])),
    }
}

#[test]
#[ignore = "needs clang-22"]
fn random_expressions_have_clangs_values_and_types() {
    const EXPRESSIONS: usize = 1500;
    let random = &mut Random::new(1);
    let mut program = String::from("KERNEL {\n");
    program.extend(
        TYPES.iter().zip(0..).map(|(ty, n)| format!("{ty} v{n} = {:#x}u;\n", random.u64())),
    );
    let expressions: Vec<_> = (0..EXPRESSIONS).map(|_| expression(random, 4)).collect();
    program.extend(expressions.iter().map(|it| format!("SHOW({it}); SHOW(sizeof(+({it})));\n")));
    let source = with_macros(Language::C, &(program + "}"));
    let ours = shown(&compile_as(Language::C, &source).unwrap().llvm, 2 * EXPRESSIONS);
    let theirs = shown(&clang(Language::C, &source), 2 * EXPRESSIONS);
    for ((expression, ours), theirs) in expressions.iter().zip(ours.chunks(2)).zip(theirs.chunks(2))
    {
        assert_eq!(ours, theirs, "{expression}");
    }
}
