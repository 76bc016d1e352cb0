//! A file gives the same result however an editor saved it.

use crate::sandbox::{ADD, Sandbox};

const CUDA: &str =
    "#define STEP \\\n  3\n__global__ void k(int *out) { // größer\n  *out = STEP;\n}\n";
const LITMUS: &str = include_str!("../../../../fuzz/seeds/litmus/message-passing.litmus");
const LIT: &str = "; RUN: llc < %s \\\n; RUN:   | FileCheck %s\n; CHECK: .func f\n\
                   define void @f() {\n  ret void\n}\n";

/// With a byte-order mark, with Windows' and old Macs' line ends, and in both kinds of UTF-16.
fn ways_to_save(text: &str) -> [Vec<u8>; 4] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect();
    let (little, big) = (utf16(u16::to_le_bytes), utf16(u16::to_be_bytes));
    [windows.into(), text.replace('\n', "\r").into(), little, big]
}

#[test]
fn marks_line_ends_and_utf_16_change_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("add.ll", ADD).run("add.ll", &[]).ended(0);
    let ptx = sandbox.warpcheck("lower add.ll", &[]).ended(0).stdout;
    let config = "ptxas = ['none']\ntargets = [\n  'sm_80',\n  'sm_90',\n]\n";
    let report = sandbox.read("out/report.json");
    for (name, text, words, result) in [
        ("a.ll", ADD, "exec a.ll", "arg1=hex:0a000000"),
        ("a.ptx", &ptx, "exec a.ptx --arg hex:07000000 --arg zeros:4", "arg1=hex:0a000000"),
        ("a.cu", CUDA, "exec a.cu --arg zeros:4", "arg0=hex:03000000"),
        ("a.litmus", LITMUS, "litmus a.litmus", "a.litmus: holds"),
        ("a.toml", config, "run add.ll --config a.toml", "2 pass"),
        ("a.json", &report, "report diff a.json out", "0 fixed"),
    ] {
        for saved in ways_to_save(text) {
            sandbox.write(name, saved).warpcheck(words, &[]).ended(0).said(result);
        }
    }
}

#[test]
fn a_check_file_is_bytes_and_utf_16_is_named_as_the_cause() {
    let sandbox = Sandbox::new();
    let [windows, mac, little, big] = ways_to_save(LIT);
    for saved in [windows, mac] {
        sandbox.write("test.ll", saved).warpcheck("lit test.ll", &[]).ended(0).said("PASS");
    }
    for saved in [little, big] {
        sandbox.write("test.ll", saved).warpcheck("lit test.ll", &[]).ended(1).said("as UTF-8");
    }
}

#[test]
fn what_was_pasted_along_with_the_text_is_named_as_the_cause() {
    let sandbox = Sandbox::new();
    let unmarked_utf_16 = ".version 8.7".chars().flat_map(|it| ['\0', it]).collect();
    for (words, text, cause) in [
        ("a.ll", ADD.replace("ret ", "ret\u{a0}"), "no-break"),
        ("a.ll", ADD.replace("ret ", "\u{200b}ret "), "invisible character"),
        ("a.ll", format!("```llvm\n{ADD}```\n"), "Markdown fence"),
        ("a.ptx", unmarked_utf_16, "save the file as UTF-8"),
        ("a.cu", CUDA.replace("__global__", "\x1b[32m__global__"), "colour code"),
        ("--config a.toml", "version =\u{a0}1".into(), "no-break"),
        ("--config a.toml", "out = “nightly”".into(), "typographic quotation mark"),
    ] {
        let name = words.trim_start_matches("--config ");
        sandbox.write(name, text).run(words, &[]).ended(2).said(cause);
    }
}
