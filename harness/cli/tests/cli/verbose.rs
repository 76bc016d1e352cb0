//! `-v` shows each outside command, and a shell can run it again.

use crate::sandbox::{ADD, Ran, Sandbox};

fn commands(ran: &Ran) -> Vec<&str> {
    ran.stderr.lines().filter(|line| !line.starts_with('#')).collect()
}

fn again(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.command("sh").args(["-c", line]).output().unwrap().into()
}

#[test]
fn a_compilers_command_fails_again_as_it_did() {
    let sandbox = Sandbox::new();
    sandbox.write("add.ll", ADD);
    for compiler in ["cmd:grep 'add i32' {in} >&2; exit 3", "cmd:grep \"add i32\" >&2; exit 3"] {
        let ran = sandbox.run("add.ll -v --compiler", &[compiler]).ended(1).said("are kept in");
        let [line] = commands(&ran)[..] else { panic!("{}", ran.stderr) };
        again(&sandbox, line).ended(3).said("%y = add i32 %x, 3");
    }
}

#[test]
fn nothing_is_shown_or_kept_without_it() {
    let sandbox = Sandbox::new();
    let ran = sandbox.write("add.ll", ADD).run("add.ll --compiler", &["cmd:exit 3"]).ended(1);
    assert_eq!((ran.stderr.as_str(), sandbox.temporary_files()), ("", 0));
}

#[test]
fn each_command_of_a_pipeline_keeps_its_input_and_lit_still_shows_its_log() {
    let sandbox = Sandbox::new();
    sandbox.write("a.ll", "; RUN: echo one | env WORD='a b' sed s/one/two/ | cat | cat | cat\n");
    for words in ["lit a.ll --ptxas none -v", "--verbose lit a.ll --ptxas none"] {
        let ran = sandbox.warpcheck(words, &[]).ended(0);
        assert!(ran.stdout.contains("$ echo one"), "{}", ran.stdout);
        let sed = commands(&ran)[1];
        assert!(sed.contains("WORD='a b'"), "{sed}");
        assert_eq!(again(&sandbox, sed).ended(0).stdout, "two\n");
    }
}

#[test]
fn filecheck_keeps_its_own_v() {
    let sandbox = Sandbox::new();
    sandbox.write("checks", "CHECK: one").write("input", "one");
    let ran = sandbox.warpcheck("filecheck -v checks --input-file input", &[]).ended(0);
    assert!(!ran.stderr.contains("are kept in"));
}
