//! ptxas accepts each expansion, on either side of the gates that choose between expansions.

use std::{fmt::Write, process::Command};

use warpcheck_lower::Error;

const INTEGERS: [&str; 7] = ["i1", "i8", "i16", "i24", "i32", "i64", "i130"];
const FLOATS: [&str; 4] = ["half", "bfloat", "float", "double"];

/// Operations on `%a` and `%b` of type `T`; `#` is its name in an intrinsic.
const ON_INTEGERS: [&str; 11] = [
    "mul T %a, %b",
    "sdiv T %a, %b",
    "ashr T %a, %b",
    "icmp sle T %a, %b",
    "call T @llvm.fshl.#(T %a, T %b, T %b)",
    "call T @llvm.cttz.#(T %a, i1 false)",
    "call T @llvm.bitreverse.#(T %a)",
    "call T @llvm.ssub.sat.#(T %a, T %b)",
    "call T @llvm.fptosi.sat.#.f16(half 1.0)",
    "sitofp T %a to bfloat",
    "store T %a, ptr %p, align 1",
];
const ON_FLOATS: [&str; 9] = [
    "fsub T %a, 1.0",
    "frem T %a, %b",
    "fcmp ueq T %a, %b",
    "call T @llvm.fma.#(T %a, T %b, T %b)",
    "call T @llvm.minimum.#(T %a, T %b)",
    "call T @llvm.round.#(T %a)",
    "call T @llvm.ldexp.#.i32(T %a, i32 3)",
    "atomicrmw fadd ptr %p, T %a seq_cst",
    "atomicrmw fmax ptr %p, T %a syncscope(\"cluster\") acquire",
];

fn module() -> String {
    let mut text = String::new();
    let integers = INTEGERS.into_iter().map(|ty| (ty, ty, &ON_INTEGERS[..]));
    let floats = FLOATS.into_iter().zip(["f16", "bf16", "f32", "f64"]);
    for (ty, name, rows) in integers.chain(floats.map(|(ty, name)| (ty, name, &ON_FLOATS[..]))) {
        let body = rows.join("\n").replace('T', ty).replace('#', name);
        for (suffix, mode) in [("ieee", "ieee"), ("ftz", "preserve-sign")] {
            let head = format!("define void @{name}_{suffix}(ptr %p, {ty} %a, {ty} %b)");
            writeln!(text, "{head} \"denormal-fp-math\"=\"{mode}\" {{\n{body}\nret void }}")
                .unwrap();
        }
    }
    text
}

fn assemble(ptxas: &str, targets: &[&str]) {
    for target in targets {
        let folder = tempfile::tempdir().unwrap();
        let (input, output) = (folder.path().join("in.ptx"), folder.path().join("out.cubin"));
        std::fs::write(&input, crate::lower(&module(), target).unwrap()).unwrap();
        let arch = target.split(':').next().unwrap();
        let mut command = Command::new(ptxas);
        command.args(["-c", "-arch", arch, "-o"]).arg(output).arg(input);
        let done = command.output().unwrap_or_else(|error| panic!("{ptxas}: {error}"));
        assert!(done.status.success(), "{target}: {}", String::from_utf8_lossy(&done.stderr));
    }
}

#[test]
fn no_target_refuses_the_core_language() -> Result<(), Error> {
    for arch in catalog::Arch::all() {
        crate::lower(&module(), &format!("{arch}:{}", arch.least_ptx().unwrap()))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs ptxas"]
fn ptxas_accepts_recent_targets() {
    assemble("ptxas", &["sm_75:ptx63", "sm_80:ptx70", "sm_90:ptx78", "sm_100:ptx87"]);
}

#[test]
#[ignore = "needs ptxas-12"]
fn ptxas_12_accepts_old_targets() {
    assemble("ptxas-12", &["sm_50:ptx40", "sm_60:ptx50", "sm_70:ptx60"]);
}
