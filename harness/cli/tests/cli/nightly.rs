//! Baselines, known issues, configuration and shards.

use crate::sandbox::{Sandbox, edited, list, repository};

const MAX_AND_MIN: &str = "--filter ^atomics/rmw/u(max|min)/i32/monotonic/device/";

fn run(sandbox: &Sandbox, sed: &str, options: &str) -> crate::sandbox::Ran {
    sandbox
        .warpcheck(&format!("run --ptxas none {MAX_AND_MIN} {options} --compiler"), &[&edited(sed)])
}

#[test]
fn only_new_failures_fail_a_run_with_a_baseline() {
    let sandbox = Sandbox::new();
    let (max, min) = (r"s/max\.u32/max.s32/", r"s/min\.u32/min.s32/");
    run(&sandbox, max, "--out monday").ended(1);
    run(&sandbox, max, "--out monday --baseline monday")
        .ended(0)
        .said("0 new failures, 0 fixed, 3 still failing");
    run(&sandbox, min, "--out tuesday --baseline monday").ended(1).said("3 new failures, 3 fixed");
    let diff = sandbox.warpcheck("report diff monday tuesday/report.json", &[]).ended(1);
    diff.said("new: wrong-value: atomics/rmw/umin").said("fixed: wrong-value: atomics/rmw/umax");
    sandbox
        .warpcheck("report diff tuesday tuesday", &[])
        .ended(0)
        .said("still failing: wrong-value");
    sandbox.warpcheck("report html -o trend.html monday tuesday", &[]).ended(0);
    assert!(sandbox.read("trend.html").contains("<polyline"));
    assert!(sandbox.read("trend.html").contains("warpcheck run tuesday/findings/"));
}

#[test]
fn a_failure_hidden_by_a_crash_is_not_fixed() {
    let sandbox = Sandbox::new();
    run(&sandbox, r"s/max\.u32/max.s32/", "--out monday").ended(1);
    run(&sandbox, "q1", "--out tuesday").ended(1);
    sandbox
        .warpcheck("report diff monday tuesday", &[])
        .ended(1)
        .said("not judged: wrong-value")
        .said("0 fixed");
}

#[test]
fn a_known_issue_is_reported_until_it_is_fixed_and_hides_nothing_else() {
    let sandbox = Sandbox::new();
    let compiler = edited("").replace("-E ''", "-E -f edits");
    let issue = format!(
        "[[issue]]\nkind = 'wrong-value'\nsignature = 'atomics/*/umax'\ncompilers = [{compiler:?}]\n\
         reason = 'signed'\nexample = 'atomics/rmw/umax/i32/monotonic/device/global'\n"
    );
    let config = format!(
        "compilers = [{compiler:?}]\nptxas = ['none']\nknown = 'known.toml'\nout = 'out'\nbaseline = 'old'"
    );
    sandbox.write("known.toml", issue).write("warpcheck.toml", config);
    let night = |edits: &str, options: &str| {
        sandbox
            .write("edits", edits)
            .warpcheck(&format!("run --config warpcheck.toml {MAX_AND_MIN} {options}"), &[])
    };
    night(r"s/max\.u32/max.s32/", "")
        .ended(0)
        .said("1 known finding")
        .said("3 fail")
        .said("no baseline at old yet");
    assert_eq!(sandbox.report("out")["findings"][0]["known"]["reason"], "signed");
    night(r"s/max\.u32/max.s32/", "--known none").ended(1);
    night(r"s/(max|min)\.u32/\1.s32/", "").ended(1).said("1 new finding; 1 known");
    night("", "").ended(0).said("no longer has the known issue: signed");
}

#[test]
fn a_mistake_in_a_settings_file_is_refused_with_its_place() {
    let sandbox = Sandbox::new();
    for (option, text, message) in [
        ("--config", "\ncompiler = ['llc']", "file.toml:2:1: unknown field `compiler`"),
        ("--config", "targets = ['sm_1']", "unknown target `sm_1`"),
        ("--config", "version = 2", "version 2 is newer"),
        ("--known", "[[issue]]\nkind = 'miscompile'", "file.toml:2:8: unknown variant"),
        ("--known", "version = 2", "version 2 is newer"),
    ] {
        sandbox.write("file.toml", text).run(option, &["file.toml"]).ended(2).said(message);
    }
}

#[test]
fn merged_shards_equal_one_run() {
    let sandbox = Sandbox::new();
    let sed = r"s/(max|min)\.u32/\1.s32/";
    run(&sandbox, sed, "--out whole").ended(1);
    for shard in 0..4 {
        run(&sandbox, sed, &format!("--shard {shard}/4 --out s{shard}")).ended(1);
        assert!((1..=2).contains(&list(&sandbox.report(&format!("s{shard}"))["cases"]).len()));
    }
    sandbox.warpcheck("report merge -o merged s3 s1 s0 s2", &[]).ended(1);
    let (whole, merged) = (sandbox.report("whole"), sandbox.report("merged"));
    assert_eq!([&merged["cases"], &merged["findings"]], [&whole["cases"], &whole["findings"]]);
    let reproducer = crate::sandbox::text(&whole["findings"][0]["reproducer"]);
    assert_eq!(
        sandbox.read(&format!("merged/{reproducer}")),
        sandbox.read(&format!("whole/{reproducer}"))
    );

    run(&sandbox, sed, "--shard 3/4 --seed 1 --out other").ended(1);
    for (shards, message) in [
        ("s0 s1 s3", "shard 2/4 is missing"),
        ("s0 s1 s1 s2 s3", "shard 1/4 is repeated"),
        ("s0 s1 s2 other", "shard 3/4 in other is mismatched: it has another seed"),
    ] {
        sandbox.warpcheck(&format!("report merge -o bad {shards}"), &[]).ended(2).said(message);
    }
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflow_is_valid() {
    let mut command = Sandbox::new().command("actionlint");
    let output = command.current_dir(repository()).arg("contrib/nightly/workflow.yml").output();
    crate::sandbox::Ran::from(output.expect("actionlint is on PATH")).ended(0);
}
