use crate::sandbox::{ADD, BINARY, Ran, Sandbox};
use std::process::Stdio;

#[test]
fn exec_interprets_ir_and_simulates_its_lowering_alike() {
    let sandbox = Sandbox::new();
    let ptx = sandbox.write("add.ll", ADD).warpcheck("lower add.ll --target sm_80", &[]).ended(0);
    sandbox.write("add.ptx", ptx.said(".target sm_80").stdout);
    for file in ["add.ll", "add.ptx"] {
        let ran = sandbox.warpcheck("exec --arg hex:ff000000 --arg zeros:4", &[file]).ended(0);
        assert_eq!(ran.stdout, "arg0=hex:ff000000\narg1=hex:02010000\n");
        sandbox.warpcheck("exec --arg zeros:4 --arg zeros:0", &[file]).ended(1).said("line");
        sandbox.warpcheck("exec --arg zeros:4", &[file]).ended(2);
    }
    sandbox.warpcheck("exec add.ll", &[]).ended(0).said("arg1=hex:0a000000");
}

#[test]
fn lower_names_the_least_target_that_can() {
    let sandbox = Sandbox::new();
    let ir = "define i128 @f(ptr %p) {\n  %x = atomicrmw xchg ptr %p, i128 1 monotonic\n  ret i128 %x\n}\n";
    sandbox
        .write("wide.ll", ir)
        .warpcheck("lower wide.ll --target sm_80", &[])
        .ended(2)
        .said("sm_90");
}

#[test]
fn generated_files_run_again_on_their_own() {
    let sandbox = Sandbox::new();
    let filter = "^(atomics/cmpxchg/i16/acq_rel-acquire/cluster/shared|registers/envreg7$)";
    sandbox.warpcheck("gen --out cases --filter", &[filter]).ended(0).said("3 case files");
    sandbox.run("cases", &[]).ended(0).said("3 cases: 3 pass");
}

#[test]
fn verdicts_say_why_a_case_did_not_pass() {
    let sandbox = Sandbox::new();
    let endless = "br label %again\nagain:\n  br label %again";
    sandbox
        .write("cases/endless.ll", ADD.replace("ret void", endless))
        .write("cases/expect.ll", ADD.replace("define", "; EXPECT: arg1=hex:0b000000\ndefine"))
        .write("cases/text.ll", format!("{ADD}; CHECK: mul.lo\n"))
        .write("cases/undefined.ll", ADD.replace("add i32 %x, 3", "udiv i32 %x, 0"));
    sandbox.run("cases", &[]).ended(1).said("the EXPECT line may be wrong");
    let expected = [
        "endless.ll unchecked",
        "expect.ll wrong-value",
        "text.ll directive",
        "undefined.ll invalid",
    ];
    assert_eq!(sandbox.verdicts(), expected.map(|line| format!("cases/{line}")));
}

#[test]
fn doctor_says_how_to_get_what_is_missing() {
    let sandbox = Sandbox::new();
    let bare =
        sandbox.command(BINARY).arg("doctor").env("PATH", "").env_remove("CUDA_HOME").output();
    Ran::from(bare.unwrap())
        .ended(0)
        .said("builtin")
        .said("no llc or clang: install")
        .said("no ptxas: install");
}

#[test]
fn output_off_a_terminal_is_plain() {
    let sandbox = Sandbox::new();
    let ran = sandbox.write("add.ll", ADD).run("add.ll", &[]).ended(0);
    assert!(!ran.stdout.contains('\x1b') && ran.stderr.is_empty());
    sandbox.warpcheck("completions bash", &[]).ended(0).said("--compiler");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.write("add.ll", ADD).command(BINARY);
    let output = command.args(["lower", "add.ll"]).stdout(writer).stderr(Stdio::piped()).output();
    assert_eq!(Ran::from(output.unwrap()).ended(0).stderr, "");
}
