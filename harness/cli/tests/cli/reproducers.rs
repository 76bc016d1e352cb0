//! A reproducer and an exported test fail as their finding says, and pass on a right compiler.

use crate::sandbox::{ADD, BINARY, Sandbox, edited, list, text};
use std::fs;

const FUNCTION: &str = "define i32 @f(i32 %x) {\n  %y = add i32 %x, 3\n  ret i32 %y\n}\n";
const SUBTRACTS: &str = r"s/add(\.[su]32)/sub\1/";

/// Runs the first finding's own command, and then its reproducer on the built-in lowering.
#[track_caller]
fn replay(sandbox: &Sandbox, kind: &str) {
    let report = sandbox.report("out");
    let finding = list(&report["findings"]).iter().find(|it| it["kind"] == kind).expect(kind);
    let command = text(&finding["command"]).replacen("warpcheck", "\"$0\"", 1);
    let script = format!("cd out; {command} --out ../again");
    let status = sandbox.command("sh").args(["-c", &script, BINARY]).output().unwrap().status;
    assert_eq!(status.code(), Some(1), "{command}");
    assert!(list(&sandbox.report("again")["findings"]).iter().any(|it| it["kind"] == kind));
    let reproducer = format!("out/{}", text(&finding["reproducer"]));
    sandbox.warpcheck("run --ptxas none --out right", &[&reproducer]).ended(0).said("1 pass");
}

#[test]
fn each_kind_of_finding_is_reproduced() {
    let checked = format!("; CHECK: add.{{{{.}}}}32\n{ADD}");
    let complains = "cmd:echo 'LLVM ERROR: CHECK: no RUN: x' >&2; false".to_owned();
    for (kind, compiler) in [
        ("directive", edited(SUBTRACTS)),
        ("wrong-value", edited(SUBTRACTS)),
        ("fault", edited(r"s/(st\.global[^]]*)\]/\1+1048576]/")),
        ("invalid-ptx", edited("s/^.version.*//")),
        ("crash", complains),
        ("timeout", format!("cmd:sleep 3; {}", &edited("")[4..])),
    ] {
        let sandbox = Sandbox::new();
        let limit = if kind == "timeout" { "300ms" } else { "1m" };
        sandbox.write("CHECK: a\n; OPT: 7.ll", &checked);
        sandbox.run(". --timeout", &[limit, "--compiler", &compiler]).ended(1);
        replay(&sandbox, kind);
    }
}

#[test]
fn each_form_of_case_is_reproduced() {
    let kernel = "// LAUNCH: k\n// ARG: zeros:4\n__global__ void k(int *p) { *p += 3; }\n";
    let lit_test = format!("; RUN: FileCheck --check-prefix=TARGET %s\n; TARGET: ret\n{ADD}");
    let odd_name = ADD.split_once("define").unwrap().1.replace("@k", r#"@"k\0A; CHECK: \22""#);
    for (name, source) in [
        ("called.ll", FUNCTION.to_owned()),
        ("named.ll", format!("define{odd_name}")),
        ("buffer.ll", ADD.replace("hex:07000000", "file:input.bin")),
        ("lit.ll", lit_test),
        ("kernel.cu", kernel.into()),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(name, source).write("input.bin", [7, 0, 0, 0]);
        sandbox.run("--seed 5 --compiler", &[&edited("s/, 3;/, 4;/"), name]).ended(1);
        fs::remove_file(sandbox.path("input.bin")).unwrap();
        replay(&sandbox, "wrong-value");
    }
}

#[test]
fn a_ptx_files_reproducer_passes_once_its_code_is_right() {
    let sandbox = Sandbox::new();
    let ptx = ".version 8.0\n.target sm_80\n/* CHECK: exit; \n*/\n.entry k() {\n  ret;\n}\n";
    sandbox.write("k.ptx", ptx).run("k.ptx", &[]).ended(1);
    let reproducer = format!("out/{}", text(&sandbox.report("out")["findings"][0]["reproducer"]));
    sandbox.write("same.ptx", sandbox.read(&reproducer));
    sandbox.write("right.ptx", sandbox.read(&reproducer).replace("  ret;", "  exit;"));
    sandbox.run("same.ptx right.ptx", &[]).ended(1);
    assert_eq!(sandbox.verdicts(), ["right.ptx pass", "same.ptx directive"]);
}

#[test]
fn an_exported_test_tells_the_faulty_compiler_from_the_right_one() {
    // The fault is an opcode, an operand, a missing instruction, and all instructions but `ret`.
    for edit in [SUBTRACTS, r"s/(st\.global[^]]*)\]/\1+1048576]/", r"/st\.global/d", r"/%r/d"] {
        let (sandbox, compiler) = (Sandbox::new(), edited(edit));
        sandbox.write("add.ll", ADD);
        sandbox.warpcheck("reduce add.ll --ptxas none --out out --compiler", &[&compiler]).ended(0);
        let lit = |compiler: &str| sandbox.warpcheck("lit out/exports --compiler", &[compiler]);
        lit(&compiler).ended(1).said("FAIL: ");
        lit(&edited(&format!(r"{edit}; s/%r([0-9]+)/%r7\1/g"))).ended(1);
        lit(&edited("")).ended(0).said("PASS: ");
    }
}

#[test]
fn an_export_says_so_if_no_test_can_be_made() {
    let sandbox = Sandbox::new();
    sandbox.write("add.ll", ADD);
    let silent = "cmd:touch {out}";
    sandbox.warpcheck("reduce add.ll --ptxas none --out out --compiler", &[silent]).ended(0);
    let id = text(&sandbox.report("out")["findings"][0]["id"]).to_owned();
    let test = sandbox.read(&format!("out/exports/{id}.ll"));
    assert!(test.contains("; UNSUPPORTED: true\n; No test can show it"), "{test}");
}

#[test]
fn a_lit_tests_command_passes_once_the_files_beside_it_are_right() {
    let sandbox = Sandbox::new();
    sandbox.write("t/a.b c", "RUN: FileCheck %s < %S/input\nCHECK: right\n").write("t/input", "no");
    sandbox.warpcheck("lit --out out", &["t/a.b c"]).ended(1);
    let command = text(&sandbox.report("out")["findings"][0]["command"]).to_owned();
    let script = format!("cd out; {}", command.replacen("warpcheck", "\"$0\"", 1));
    let status = || sandbox.command("sh").args(["-c", &script, BINARY]).output().unwrap().status;
    assert_eq!(status().code(), Some(1));
    sandbox.write("t/input", "right");
    assert_eq!(status().code(), Some(0));
}

#[test]
#[ignore = "needs llc-22, llc-19, lit-22 and FileCheck-22"]
fn llvms_own_lit_and_filecheck_agree_on_an_exported_test() {
    let sandbox = Sandbox::new();
    let case = crate::sandbox::repository().join("corpus/bugs/mulwide-shl-nsw-top-bit.ll");
    let reduce = "reduce --ptxas none --compiler llc-22 --out out";
    sandbox.warpcheck(reduce, &[case.to_str().unwrap()]).ended(0);
    for (llc, status) in [("llc-22", 1), ("llc-19", 0)] {
        let config = format!(
            "import lit.formats, os, shutil\n\
             config.name, config.suffixes = 'exports', ['.ll']\n\
             config.test_format = lit.formats.ShTest()\n\
             tools = os.path.dirname(os.path.realpath(shutil.which('FileCheck-22')))\n\
             config.environment['PATH'] += os.pathsep + tools\n\
             config.substitutions += [('llc <', '{llc} <'), ('not FileCheck', 'not FileCheck-22')]\n"
        );
        let folder = tempfile::tempdir().unwrap();
        let id = text(&sandbox.report("out")["findings"][0]["id"]).to_owned();
        fs::copy(sandbox.path(&format!("out/exports/{id}.ll")), folder.path().join("a.ll"))
            .unwrap();
        fs::write(folder.path().join("lit.cfg"), config).unwrap();
        let lit = sandbox.command("lit-22").arg("-v").arg(folder.path()).output().unwrap();
        crate::sandbox::Ran::from(lit).ended(status);
    }
}
