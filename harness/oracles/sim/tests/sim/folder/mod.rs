//! The simulator's arithmetic against ptxas's constant folder.
//!
//! Each instruction gets constant operands. Where ptxas works the result out, the cubin stores a
//! constant, which must be what the simulator gives. An approximation must lie between the two ends
//! that the simulator takes.

mod forms;
mod sass;

use forms::{Form, Operand};
use launch::{Arg, Launch, Random};
use std::{fmt::Write, fs, process::Command};
use warpcheck_sim::{Choice, Options, Program, Side};

/// Its code makes constants with plain moves.
const TARGET: &str = "sm_89";
const SAMPLES: usize = 24;
/// Between results, so that ptxas does not merge their stores.
const STRIDE: usize = 16;

fn register(bits: u32) -> &'static str {
    match bits {
        16 => "%h",
        32 => "%r",
        _ => "%d",
    }
}

/// A kernel that stores the result of each sample.
fn kernel(name: &str, form: &Form, samples: &[Vec<u64>]) -> String {
    let mut text = format!(
        ".visible .entry {name}(.param .u64 out) {{ .reg .pred %p; .reg .b16 %h<5>; \
         .reg .b32 %r<5>, %t; .reg .b64 %d<5>, %out; ld.param.u64 %out, [out];\n"
    );
    let (bits, result) = (form.result.bits(), format!("{}0", register(form.result.bits())));
    for (index, sample) in samples.iter().enumerate() {
        let mut sources = Vec::new();
        for ((source, value), number) in form.sources.iter().zip(sample).zip(1..) {
            let name = format!("{}{number}", register(source.bits()));
            write!(text, "mov.b{} {name}, {value:#x}; ", source.bits()).unwrap();
            sources.push(name);
        }
        let code = form.code.replace('D', &result).replace('S', &sources.join(", "));
        writeln!(text, "{code}; st.global.b{bits} [%out+{}], {result};", index * STRIDE).unwrap();
    }
    text + "ret; }\n"
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn disassembly(ptx: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let [source, cubin] = ["a.ptx", "a.cubin"].map(|name| folder.path().join(name));
    fs::write(&source, ptx).unwrap();
    output_of(Command::new("ptxas").args(["-arch", TARGET, "-o"]).args([&cubin, &source]));
    output_of(Command::new("nvdisasm").arg("-c").arg(&cubin))
}

fn simulate(program: &Program, kernel: &str) -> Vec<u64> {
    let launch = Launch::new(kernel, 1, 1, vec![Arg::zeros(SAMPLES * STRIDE)]);
    let run = program.run(&launch, &Options::default()).unwrap();
    let results = run.outputs[0].as_ref().unwrap().chunks(STRIDE);
    results.map(|bytes| u64::from_le_bytes(*bytes.first_chunk().unwrap())).collect()
}

/// `simulated` has the ordinary result, and then those under other choices.
fn agrees(result: Operand, folded: u64, simulated: &[u64]) -> bool {
    let number = |bits| result.number(bits);
    let numbers = || simulated.iter().map(|&bits| number(bits));
    simulated.contains(&folded)
        || number(folded).is_nan() && numbers().any(f64::is_nan)
        || numbers().any(|low| low < number(folded)) && numbers().any(|high| high > number(folded))
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn ptxas_folds_constants_to_what_the_simulator_gives() {
    let (forms, mut random) = (forms::all(), Random::new(0));
    let samples: Vec<Vec<_>> =
        forms.iter().map(|form| (0..SAMPLES).map(|_| form.sample(&mut random)).collect()).collect();
    let mut text = format!(".version 8.7\n.target {TARGET}\n.address_size 64\n");
    text.extend((0..forms.len()).map(|at| kernel(&format!("k{at}"), &forms[at], &samples[at])));
    let (stored, module) = (sass::constant_stores(&disassembly(&text)), ptx::parse(&text).unwrap());
    let ends = [Side::First, Side::Second].map(Choice::Approximate);
    let programs = ends.map(|choice| Program::choosing(&module, choice));
    let programs = [Program::new(&module)].into_iter().chain(programs).map(Result::unwrap);
    let programs: Vec<Program> = programs.collect();

    let (mut wrong, mut compared, mut forms_compared) = (Vec::new(), 0, 0);
    for (at, form) in forms.iter().enumerate() {
        let name = format!("k{at}");
        let results: Vec<_> = programs.iter().map(|program| simulate(program, &name)).collect();
        for &(offset, folded) in &stored[&name] {
            let index = offset / STRIDE;
            let simulated: Vec<u64> = results.iter().map(|all| all[index]).collect();
            if !agrees(form.result, folded, &simulated) {
                let (code, operands) = (&form.code, &samples[at][index]);
                wrong.push(format!("{code} of {operands:x?}: {folded:x}, not {simulated:x?}"));
            }
        }
        compared += stored[&name].len();
        forms_compared += usize::from(!stored[&name].is_empty());
    }
    println!("{compared} results of {forms_compared} of {} forms were folded", forms.len());
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong.join("\n"));
    assert!(forms_compared > forms.len() / 2, "ptxas folded only {forms_compared} forms");
}
