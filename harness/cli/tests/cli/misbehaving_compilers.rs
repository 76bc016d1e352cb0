//! A compiler that misbehaves on one case costs only that case, and leaves nothing behind.

use crate::sandbox::{BINARY, Ran, Sandbox, wait_until};
use std::process::Stdio;

fn on_envreg7(misbehaviour: &str) -> String {
    format!(
        "cmd:if grep -q envreg7 {{in}}; then {misbehaviour}; else '{BINARY}' lower \"{{in}}\" > '{{out}}'; fi"
    )
}

#[track_caller]
fn check(misbehaviour: &str, options: &str, kind: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let words = format!("--filter ^registers/envreg[5-8]$ {options} --compiler");
    sandbox.run(&words, &[&on_envreg7(misbehaviour)]).ended(1);
    let outcome = |n| format!("registers/envreg{n} {}", if n == 7 { kind } else { "pass" });
    assert_eq!(sandbox.verdicts(), [5, 6, 7, 8].map(outcome));
    assert_eq!(sandbox.temporary_files(), 0);
    sandbox
}

fn has_ended(pid: &str) -> bool {
    !std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .is_ok_and(|it| !it.contains(") Z "))
}

#[test]
fn it_hangs() {
    let sandbox = check("mktemp; sleep 900 & echo $! > child; wait", "--timeout 3s", "timeout");
    wait_until(|| has_ended(&sandbox.read("child")));
}

#[test]
fn it_hangs_on_anything() {
    let sandbox = Sandbox::new();
    let compiler = "cmd:echo >> calls; sleep 900";
    sandbox
        .run("--suite registers --timeout 1s --compiler", &[compiler])
        .ended(1)
        .said("1 finding");
    assert!(sandbox.verdicts().iter().all(|verdict| verdict.ends_with(" timeout")));
    assert!(sandbox.read("calls").len() < 5);
}

#[test]
fn it_dies_by_a_signal() {
    check("kill -SEGV $$", "", "crash");
}

#[test]
fn it_claims_that_the_case_is_unsupported() {
    check("echo 'error: unsupported on this target' >&2; exit 1", "", "crash");
}

#[test]
fn it_floods_its_output() {
    check("yes", "--timeout 10m", "crash");
}

#[test]
#[ignore = "needs 5 GiB of free memory"]
fn it_eats_memory() {
    let sandbox = check("ulimit -v 8000000; tail /dev/zero", "--timeout 10m", "crash");
    assert!(sandbox.read("out/report.json").contains("killed for using too much memory"));
}

#[test]
fn it_exits_as_a_shell_does_that_finds_no_command() {
    check("exit 127", "", "crash");
}

#[test]
fn it_empties_its_temporary_folder() {
    check("rm -r \"$TMPDIR\"/*; exit 1", "", "crash");
}

#[test]
fn it_leaves_a_pipe_for_its_output() {
    check("mkfifo {out}", "", "invalid-ptx");
}

#[test]
fn it_prints_more_than_can_be_judged() {
    let compiler = on_envreg7("head -c 40000000 /dev/zero > {out}");
    let sandbox = Sandbox::new();
    sandbox.run("--filter ^registers/envreg[67]$ --compiler", &[&compiler]).ended(0);
    assert_eq!(sandbox.verdicts(), ["registers/envreg6 pass", "registers/envreg7 unchecked"]);
}

#[test]
fn a_second_interrupt_ends_the_run_at_once_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let hang = "cmd:setsid sleep 900 & echo $! > child; kill -INT $PPID; kill -TERM $PPID; wait";
    sandbox.run("--filter ^registers/envreg7$ --timeout 10m --compiler", &[hang]).ended(2);
    assert_eq!(sandbox.temporary_files(), 0);
    wait_until(|| has_ended(&sandbox.read("child")));
}

#[test]
fn an_interrupt_reaches_a_long_launch() {
    let sandbox = Sandbox::new();
    let kernel = "// LAUNCH: k grid=1048576 block=1024\n.version 8.7\n.target sm_90\n.address_size 64\n\
                  .entry k() { .reg .b32 %n; .reg .pred %p; mov.b32 %n, 0;\n\
                  again: add.s32 %n, %n, 1; setp.lt.u32 %p, %n, 100000; @%p bra again; ret; }";
    sandbox.write("long.ptx", kernel);
    let words = "run long.ptx --ptxas none --out out".split(' ');
    let child = sandbox.command(BINARY).args(words).stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| sandbox.path("out").exists());
    sandbox.signal("INT", &child);
    Ran::from(child.wait_with_output().unwrap()).ended(2).said("partial");
}

#[test]
fn it_prints_nothing() {
    check("true", "", "invalid-ptx");
}

#[test]
fn it_prints_junk() {
    check("head -c 3000 /bin/sh > {out}", "", "invalid-ptx");
}

#[test]
fn an_interrupted_run_leaves_a_partial_report() {
    let sandbox = Sandbox::new();
    let hang = "cmd:echo $$ > child.new; mv child.new child; sleep 900 # {in} {out}";
    let words = "run --ptxas none --out out -j 1 --timeout 10m --filter ^registers/tid --compiler builtin --compiler";
    let mut command = sandbox.command(BINARY);
    let child = command.args(words.split(' ')).arg(hang).stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| sandbox.path("child").exists());

    sandbox.run("--filter ^registers/tid", &[]).ended(2).said("another warpcheck is writing there");

    sandbox.signal("INT", &child);
    Ran::from(child.wait_with_output().unwrap()).ended(2).said("partial");
    assert_eq!(sandbox.report("out")["partial"], true);
    assert_eq!(sandbox.verdicts().len(), 5);
    assert_eq!(sandbox.temporary_files(), 0);
    wait_until(|| has_ended(&sandbox.read("child")));
}

#[test]
fn it_adds_something_that_no_kernel_uses() {
    let stray = "echo '.func stray() { mov.b32 ; ] }'";
    check(&format!("('{BINARY}' lower {{in}}; {stray}) > {{out}}"), "", "invalid-ptx");
}

#[test]
fn it_compiles_for_another_target() {
    let sandbox = Sandbox::new();
    let compiler = format!("cmd:'{BINARY}' lower {{in}} --target sm_80");
    sandbox.run("--filter ^registers/envreg7$ --compiler", &[&compiler]).ended(0);
    assert!(sandbox.read("out/report.json").contains("PTX is for sm_80, not sm_90"));
}
