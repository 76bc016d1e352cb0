//! A panic inside warpcheck costs one case, and is not taken for a verdict on the compiler.

use crate::sandbox::{BINARY, Ran, Sandbox};
use std::fs;

#[track_caller]
fn check(words: &str, id: &str) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(BINARY);
    command.args(words.split(' ')).args(["--ptxas", "none", "--out", "out"]);
    let ran = Ran::from(command.env("WARPCHECK_PANIC_ON", id).output().unwrap());
    ran.ended(2).said(&format!("warpcheck has a bug on {id}"));
    let (mut others, own): (Vec<_>, Vec<_>) =
        sandbox.verdicts().into_iter().partition(|verdict| verdict.ends_with(" pass"));
    assert_eq!(own, [format!("{id} unchecked")]);
    assert!(others.pop().is_some());
    assert_eq!(fs::read_dir(sandbox.path("out/panics")).unwrap().count(), 1);
    sandbox.warpcheck("run out/panics --ptxas none --out again", &[]).ended(0).said("1 pass");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn in_a_run() {
    check("run --filter ^registers/envreg[5-8]$", "registers/envreg7");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn in_a_campaign() {
    check("fuzz --cases 8", "fuzz/0/000000003");
}
