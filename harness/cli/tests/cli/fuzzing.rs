//! Campaigns, reduction and the corpus, from the command line.

use crate::sandbox::{BINARY, Ran, Sandbox, edited, list, repository, text, wait_until};
use std::{fs, process::Stdio};

const CAMPAIGN: &str = "fuzz --ptxas none --target sm_90 --opt 2 --cases 48";

/// Divides where it should add, after some work that has no part in that.
const NOISY: &str = "\
; LAUNCH: k grid=1 block=4
; ARG: hex:0000a0400000c0400000e04000000041
; ARG: zeros:32
define ptx_kernel void @k(ptr %in, ptr %out) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %from = getelementptr float, ptr %in, i32 %t
  %x = load float, ptr %from
  %y = fadd float %x, 1.0
  %z = fdiv float %y, 4.0
  %w = fmul float %z, %x
  %n = mul i32 %t, 7
  %pair = insertvalue { float, i32 } zeroinitializer, float %w, 0
  %both = insertvalue { float, i32 } %pair, i32 %n, 1
  %to = getelementptr { float, i32 }, ptr %out, i32 %t
  store { float, i32 } %both, ptr %to
  ret void
}
";

fn wrong_division() -> String {
    edited(r"s/div\.rn\./mul.rn./")
}

fn signatures(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let report = sandbox.report(folder);
    list(&report["findings"]).iter().map(|it| text(&it["signature"]).into()).collect()
}

fn files_in(sandbox: &Sandbox, folder: &str, extension: &str) -> Vec<std::path::PathBuf> {
    let paths =
        fs::read_dir(sandbox.path(folder)).into_iter().flatten().map(|it| it.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

#[test]
fn a_stopped_campaign_goes_on_with_nothing_lost() {
    let sandbox = Sandbox::new();
    // Once a finding is on disk, it waits to be stopped.
    let wait = "while [ -d $FOLDER/exports -a -e ${HOLD:-hold} ]; do touch held; sleep 0.1; done; ";
    let compiler =
        edited(r"s/div\.rn\./mul.rn./; s/xor\.b/or.b/").replacen(':', &format!(":{wait}"), 1);
    let campaign = |folder: &str| {
        let mut command = sandbox.command(BINARY);
        command.args(CAMPAIGN.split(' ')).args(["--timeout", "10m", "--out", folder]);
        command.args(["--compiler", &compiler]).env("FOLDER", folder);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let finish = |folder| Ran::from(campaign(folder).wait_with_output().unwrap()).ended(1);
    finish("unbroken");
    for signal in ["INT", "KILL"] {
        drop(fs::remove_file(sandbox.path("held")));
        sandbox.write("hold", "");
        let child = campaign(signal);
        wait_until(|| sandbox.path("held").exists());
        sandbox.signal(signal, &child);
        child.wait_with_output().unwrap();
        assert!(!files_in(&sandbox, &format!("{signal}/findings"), "ll").is_empty());
        assert!(signal == "KILL" || sandbox.report(signal)["partial"] == true);

        fs::remove_file(sandbox.path("hold")).unwrap();
        finish(signal);
        for part in ["cases", "findings"] {
            assert_eq!(sandbox.report(signal)[part], sandbox.report("unbroken")[part], "{signal}");
        }
    }
}

#[test]
fn a_campaigns_findings_do_not_depend_on_the_number_of_cores() {
    let (sandbox, compiler) = (Sandbox::new(), edited(r"s/div\.rn\./mul.rn./; s/xor\.b/or.b/"));
    let [alone, together] = ["1", "3"].map(|jobs| {
        let words = format!("{CAMPAIGN} --out {jobs} -j {jobs} --compiler");
        sandbox.warpcheck(&words, &[&compiler]).ended(1);
        ["cases", "findings"].map(|part| sandbox.report(jobs)[part].clone())
    });
    assert!(list(&alone[1]).len() > 1);
    assert_eq!(alone, together);
}

#[test]
fn exported_entries_make_a_campaigns_findings_known() {
    let (sandbox, compiler) = (Sandbox::new(), edited(r"s/xor\.b/or.b/"));
    sandbox.warpcheck(&format!("{CAMPAIGN} --out first --compiler"), &[&compiler]).ended(1);
    let entries = files_in(&sandbox, "first/exports", "toml");
    assert_eq!(entries.len(), signatures(&sandbox, "first").len());
    sandbox.write(
        "known.toml",
        entries.iter().flat_map(|it| fs::read(it).unwrap()).collect::<Vec<_>>(),
    );
    sandbox
        .warpcheck(&format!("{CAMPAIGN} --out next --known known.toml --compiler"), &[&compiler]);
    let (first, next) = (signatures(&sandbox, "first"), sandbox.report("next"));
    for finding in list(&next["findings"]) {
        assert_eq!(
            first.iter().any(|it| finding["signature"] == **it),
            finding["known"].is_object()
        );
    }
    let failed =
        |folder| sandbox.read(&format!("{folder}/report.json")).matches("\"fail\"").count();
    assert!(failed("next") < failed("first"));
}

#[test]
fn a_reduced_case_is_small_and_a_known_issue_until_it_is_fixed() {
    let (sandbox, compiler) = (Sandbox::new(), edited("").replace("-E ''", "-E -f edits"));
    sandbox.write("big.ll", NOISY).write("edits", r"s/div\.rn\./mul.rn./");
    sandbox
        .warpcheck(
            "reduce big.ll --ptxas none --out out -o corpus/small.ll --compiler",
            &[&compiler],
        )
        .ended(0)
        .said("Reduced to 3 instructions");
    assert_eq!(signatures(&sandbox, "out"), ["fdiv float"]);
    let issue = format!(
        "[[issue]]\nkind = 'wrong-value'\nsignature = 'fdiv float'\ncompilers = [{compiler:?}]\n\
         reason = 'multiplies'\nexample = 'corpus/small.ll'\n"
    );
    sandbox.write("known.toml", issue);
    let replay =
        || sandbox.warpcheck("replay --ptxas none --known known.toml --compiler", &[&compiler]);
    replay().ended(1).said("warpcheck known update known.toml reports/latest");
    sandbox.warpcheck("known update known.toml reports/latest", &[]).ended(0).said("0 new issues");
    replay().ended(0).said("1 known finding");
    sandbox.write("corpus/other.ll", NOISY);
    replay().ended(1).said("1 new finding; 1 known");
    sandbox.write("edits", "");
    replay().ended(0).said("no longer has the known issue: multiplies");
}

#[test]
fn a_case_that_passes_cannot_be_reduced() {
    let sandbox = Sandbox::new();
    sandbox
        .write("big.ll", NOISY)
        .warpcheck("reduce big.ll --ptxas none", &[])
        .ended(2)
        .said("nothing to reduce");
    sandbox
        .warpcheck("reduce big.ll --ptxas none --compiler", &[&wrong_division()])
        .ended(0)
        .said("fdiv float");
}

#[test]
#[ignore = "needs ptxas"]
fn a_campaigns_ptxas_rejects_illegal_ptx_with_or_without_generating_code() {
    let (sandbox, compiler) = (Sandbox::new(), edited(r"s/xor\.b/xor.ftz.b/"));
    for (option, is_shallow) in [("", true), ("--assemble", false)] {
        let words = format!("fuzz --cases 16 --ptxas ptxas --out out {option} --compiler");
        sandbox.warpcheck(&words, &[&compiler]).ended(1);
        assert_eq!(
            signatures(&sandbox, "out"),
            ["ptxas: Illegal modifier '.ftz' for instruction 'xor'"]
        );
        assert_eq!(sandbox.read("out/report.json").contains("without generating code"), is_shallow);
    }
}

#[test]
#[ignore = "needs llc-19, llc-22, clang-23 and ptxas"]
fn the_corpus_fails_with_the_versions_that_it_names() {
    let (sandbox, corpus) =
        (Sandbox::new(), ["fuzz", "suites"].map(|it| repository().join("corpus").join(it)));
    for compiler in ["llc-19", "llc-22", "clang-23"] {
        let words = format!("replay --ptxas ptxas --out out --compiler {compiler}");
        sandbox.warpcheck(&words, &corpus.each_ref().map(|it| it.to_str().unwrap())).ended(1);
        for case in list(&sandbox.report("out")["cases"]) {
            let file = fs::read_to_string(text(&case["id"])).unwrap();
            let versions = file.lines().find(|line| line.starts_with("; Fails with: ")).unwrap();
            assert_eq!(case["verdict"] == "fail", versions.contains(compiler), "{case}");
        }
    }
}

#[test]
#[ignore = "needs llc-22, clang-23 and ptxas"]
fn every_failure_in_the_corpus_is_a_known_issue_that_is_not_fixed() {
    let (sandbox, corpus) = (Sandbox::new(), repository().join("corpus"));
    let words = "replay --ptxas ptxas --out out --compiler llc-22 --compiler clang-23 --known";
    let known = corpus.join("known-issues.toml");
    let ran =
        sandbox.warpcheck(words, &[known.to_str().unwrap(), corpus.to_str().unwrap()]).ended(0);
    assert!(!ran.said("known findings").stdout.contains("no longer has"));
}

#[test]
#[ignore = "needs llc-22"]
fn an_exported_lit_test_fails_until_llc_is_fixed() {
    let sandbox = Sandbox::new();
    let case = repository().join("corpus/bugs/mulwide-shl-nsw-top-bit.ll");
    sandbox
        .warpcheck("reduce --ptxas none --compiler llc-22 --out out", &[case.to_str().unwrap()])
        .ended(0);
    sandbox.warpcheck("lit out/exports --compiler llc-22", &[]).ended(1).said("FAIL: out/exports/");
    sandbox.warpcheck("lit out/exports --compiler llc-19", &[]).ended(0).said("PASS: out/exports/");
}
