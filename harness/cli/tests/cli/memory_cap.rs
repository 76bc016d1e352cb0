//! Input at and beyond the limits, with 2 GiB of address space.

use crate::sandbox::{ADD, Ran, Sandbox};
use std::fs::File;

fn capped(sandbox: &Sandbox, words: &str) -> Ran {
    sandbox.limited("-v 2097152", words)
}

#[test]
fn a_case_that_needs_too_much_costs_no_other() {
    let using = |global: &str, space: u32| {
        let store = format!("store i32 %x, ptr addrspace({space}) @g\n  ret void");
        format!("{}@g = addrspace({space}) global {global}\n", ADD.replace("ret void", &store))
    };
    let sandbox = Sandbox::new();
    sandbox.write("cases/global.ll", using("[500000000 x i32] zeroinitializer", 1));
    sandbox.write("cases/shared.ll", using("[500000 x i32] undef", 3)).write("cases/small.ll", ADD);
    capped(&sandbox, "run cases -j 2 --ptxas none --out out").ended(0);
    let expected =
        ["cases/global.ll unchecked", "cases/shared.ll unsupported", "cases/small.ll pass"];
    assert_eq!(sandbox.verdicts(), expected);
}

#[test]
fn large_buffers_are_held_one_case_at_a_time() {
    let sandbox = Sandbox::new();
    for number in 0..40 {
        sandbox.write(&format!("cases/{number}.ll"), ADD.replace("zeros:4", "zeros:60000000"));
    }
    capped(&sandbox, "run cases -j 2 --ptxas none --out out").ended(0).said("40 pass");
}

#[test]
fn input_beyond_a_limit_is_refused_by_name() {
    let sandbox = Sandbox::new();
    File::create(sandbox.path("huge.ll")).unwrap().set_len(3 << 30).unwrap();
    sandbox.write("add.ll", ADD).write("buffer.ll", ADD.replace("zeros:4", "zeros:4000000000"));
    sandbox.write("deep.ll", format!("@g = external global {}i8", "[1 x ".repeat(100_000)));
    sandbox.write("wide.ll", "@g = external global <4000000000 x i64>");
    sandbox.write("block.ll", ADD.replace("block=1", "block=4000000000"));
    let many_args = format!("exec add.ll {}", "--arg zeros:200000000 ".repeat(12));
    for (words, why) in [
        ("run huge.ll", "limit of 64 MiB"),
        ("filecheck huge.ll --input-file add.ll", "limit of 128 MiB"),
        ("report diff huge.ll huge.ll", "limit of 384 MiB"),
        ("run buffer.ll", "at most 256 MiB"),
        (&many_args, "limit of 256 MiB"),
        ("run deep.ll", "nest"),
        ("run wide.ll", "65536"),
        ("run block.ll", "at most 1024 threads"),
    ] {
        capped(&sandbox, words).ended(2).said(why);
    }
    assert!(capped(&sandbox, "lit huge.ll").said("limit of 64 MiB").status != 0);
}
