//! Configuration and shards.

use crate::sandbox::{Sandbox, edited, list, repository};

const MAX_AND_MIN: &str = "--filter ^atomics/rmw/u(max|min)/i32/monotonic/device/";

fn run(sandbox: &Sandbox, sed: &str, options: &str) -> crate::sandbox::Ran {
    sandbox
        .warpcheck(&format!("run --ptxas none {MAX_AND_MIN} {options} --compiler"), &[&edited(sed)])
}

#[test]
fn a_first_night_that_is_red_with_known_issues_is_not_the_baseline() {
    let sandbox = Sandbox::new();
    let compiler = edited(r"s/max\.u32/max.s32/");
    let config = format!(
        "compilers = [{compiler:?}]\nptxas = ['none']\nknown = 'known.toml'\nout = 'out'\nbaseline = 'out'"
    );
    let issue = "[[issue]]\nkind = 'crash'\nsignature = 'x'\ncompilers = []\nreason = 'y'";
    sandbox.write("known.toml", issue).write("nightly.toml", config);
    let night = || sandbox.warpcheck(&format!("run {MAX_AND_MIN} --config nightly.toml"), &[]);
    night().ended(1).said("no baseline at out yet");
    night().ended(1);
    sandbox.warpcheck("known update known.toml out", &[]).ended(0);
    night().ended(0).said("1 known finding");
}

#[test]
fn a_mistake_in_a_settings_file_is_refused_with_its_place() {
    let sandbox = Sandbox::new();
    for (option, text, message) in [
        ("--config", "\ncompiler = ['llc']", "file.toml:2:1: unknown field `compiler`"),
        ("--config", "targets = ['sm_1']", "unknown target `sm_1`"),
        ("--config", "version = 2", "version 2 is newer"),
        ("--known", "[[issue]]\nkind = 'miscompile'", "file.toml:2:8: unknown variant"),
        ("--known", "version = 3", "version 3 is newer"),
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
