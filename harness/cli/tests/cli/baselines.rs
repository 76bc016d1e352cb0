//! Against a baseline, a run is green only if nothing got worse and something was judged.

use crate::{
    known_issues::night,
    sandbox::{ADD, Ran, Sandbox, edited},
};

const CASES: &str = "--filter ^atomics/rmw/u(max|min)/i32/monotonic/device/";
const SIGNED_MAX: &str = r"s/max\.u32/max.s32/";
const SIGNED_MIN: &str = r"s/min\.u32/min.s32/";
/// The simulator knows no such instruction, so the case is `unchecked`.
const UNKNOWN_MIN: &str = r"/atom.*min/ s/$/ molecule.b32 %r1;/";

fn run(sandbox: &Sandbox, edits: &str, options: &str) -> Ran {
    night(sandbox, edits, &format!("run {CASES} {options}"))
}

#[test]
fn only_new_failures_fail_a_run() {
    let sandbox = Sandbox::new();
    run(&sandbox, SIGNED_MAX, "--out monday").ended(1);
    let tuesday = |edits: &str, options: &str| {
        run(&sandbox, edits, &format!("--out tuesday --baseline monday {options}"))
    };
    tuesday(SIGNED_MAX, "--seed 9").ended(0).said("0 new failures, 0 fixed, 3 still failing");
    tuesday(r"s/max\.u32/min.u32/", "").ended(1).said("3 failing in another way");
    tuesday(SIGNED_MIN, "").ended(1).said("3 new failures, 3 fixed");

    let diff = sandbox.warpcheck("report diff monday tuesday/report.json", &[]).ended(1);
    diff.said("new: wrong-value: atomics/rmw/umin").said("fixed: wrong-value: atomics/rmw/umax");
    let same = sandbox.warpcheck("report diff tuesday tuesday", &[]).ended(0);
    assert_eq!(same.stdout, "0 new failures, 0 fixed, 3 still failing\n");
    sandbox.warpcheck("report diff --all tuesday tuesday", &[]).said("still failing: wrong-value");
    sandbox.warpcheck("report html -o trend.html monday tuesday", &[]).ended(0);
    assert!(sandbox.read("trend.html").contains("<polyline"));
    assert!(sandbox.read("trend.html").contains("warpcheck run tuesday/findings/"));
}

#[test]
fn a_failure_hidden_by_a_crash_is_not_fixed() {
    let sandbox = Sandbox::new();
    run(&sandbox, SIGNED_MAX, "--out monday").ended(1);
    run(&sandbox, "q1", "--out tuesday").ended(1);
    let diff = sandbox.warpcheck("report diff --all monday tuesday", &[]).ended(1);
    diff.said("not judged: wrong-value").said("0 fixed");
}

#[test]
fn a_case_that_passed_fails_the_run_whatever_is_known() {
    let sandbox = Sandbox::new();
    run(&sandbox, "", "--out monday").ended(0);
    run(&sandbox, SIGNED_MAX, "--out out").ended(1);
    sandbox.warpcheck("known update known.toml out", &[]).ended(0);
    run(&sandbox, SIGNED_MAX, "--out out --known known.toml").ended(0);
    sandbox.warpcheck("report diff monday out", &[]).ended(1);
    run(&sandbox, SIGNED_MAX, "--out out --known known.toml --baseline monday").ended(1);
}

#[test]
fn a_case_that_is_no_longer_judged_fails_the_run() {
    let sandbox = Sandbox::new();
    run(&sandbox, "", "--out monday").ended(0);
    run(&sandbox, UNKNOWN_MIN, "--out out --baseline monday").ended(1).said("no longer judged");

    sandbox.write("cases/a.ll", ADD).write("cases/b.ll", ADD);
    sandbox.run("cases", &[]).ended(0);
    sandbox.run("cases/a.ll --baseline out", &[]).ended(0);
    std::fs::remove_file(sandbox.path("cases/b.ll")).unwrap();
    sandbox.run("cases/ --baseline out", &[]).ended(1).said("the case is gone");
    assert!(sandbox.read("out/junit.xml").contains("<failure"));
}

#[test]
fn a_regression_stays_red_in_a_folder_that_is_its_own_baseline() {
    let sandbox = Sandbox::new();
    let again = |edits: &str| run(&sandbox, edits, "--out x --baseline ./x/report.json");
    run(&sandbox, SIGNED_MAX, "--out x").ended(1);
    let both = format!("{SIGNED_MAX}; {SIGNED_MIN}");
    for _ in 0..3 {
        again(&both).ended(1).said("3 new failures");
    }
    night(&sandbox, &both, "run --filter ^registers/warpsize --out x --baseline x").ended(0);
    night(&sandbox, &both, &format!("run {CASES} --out x")).ended(1);
    again(&both).ended(1).said("3 new failures");
    again("").ended(0).said("3 fixed");
    again(SIGNED_MAX).ended(1);
    run(&sandbox, SIGNED_MAX, "--out x --baseline none").ended(1);
    assert!(!sandbox.path("x/baseline.json").exists());
    again(SIGNED_MAX).ended(0);
}

#[test]
fn releases_with_different_ptx_versions_are_compared() {
    let sandbox = Sandbox::new();
    let run = |sed, options| {
        sandbox
            .warpcheck(&format!("run --ptxas none {CASES} {options} --compiler"), &[&edited(sed)])
    };
    run(SIGNED_MAX, "--target sm_90:ptx85 --out old").ended(1);
    run(SIGNED_MIN, "--target sm_90:ptx87 --out new").ended(1);
    sandbox.warpcheck("report diff old new", &[]).ended(1).said("3 new failures, 3 fixed, 0 still");
}

#[test]
fn a_merge_keeps_how_its_shards_compared() {
    let sandbox = Sandbox::new();
    run(&sandbox, SIGNED_MAX, "--out monday").ended(1);
    for (edits, status, said) in [
        (SIGNED_MAX.into(), 0, "3 still failing"),
        (format!("{SIGNED_MAX}; {UNKNOWN_MIN}"), 1, "3 no longer judged"),
    ] {
        for shard in 0..2 {
            run(&sandbox, &edits, &format!("--baseline monday --shard {shard}/2 --out s{shard}"));
        }
        sandbox.warpcheck("report merge -o all s0 s1", &[]).ended(status).said(said);
    }
}

#[test]
fn compilers_that_cannot_be_paired_are_not_green() {
    let sandbox = Sandbox::new();
    let run = |names: [&str; 2], options: &str| {
        let [a, b] = names.map(|name| edited(&format!("s/{name}//")));
        sandbox.warpcheck(
            &format!("run --ptxas none {CASES} {options}"),
            &["--compiler", &a, "--compiler", &b],
        )
    };
    run(["aaa", "bbb"], "--out monday").ended(0);
    run(["aaa", "ccc"], "--out out --baseline monday").ended(0);
    run(["ccc", "ddd"], "--out out --baseline monday").ended(1).said("which compiler");
}

#[test]
#[ignore = "needs llc-19, llc-22, clang-22 and clang-23"]
fn an_llc_is_compared_with_an_llc_and_a_clang_with_a_clang() {
    let (sandbox, run) =
        (Sandbox::new(), "run --ptxas none --filter ^operations/(br/i8|fneg/f32)$");
    sandbox.warpcheck(&format!("{run} --compiler llc-19 --compiler clang-22 --out old"), &[]);
    sandbox.warpcheck(&format!("{run} --compiler clang-23 --compiler llc-22 --out new"), &[]);
    sandbox.warpcheck("report diff old new", &[]).ended(0).said("0 new failures, 1 fixed, 2 still");
}

#[test]
fn a_run_that_judged_nothing_is_not_green() {
    let sandbox = Sandbox::new();
    let unread = "cmd:echo llc: error: {in}:3:9: error: expected type >&2; exit 1 # {out}";
    sandbox.write("empty.ll", "");
    for (words, more) in [
        ("run empty.ll", &[][..]),
        ("run --filter ^registers/warpsize --compiler", &[unread]),
        ("run --filter ^registers/warpsize --compiler builtin --compiler", &[unread]),
        ("fuzz --cases 2 --compiler", &[unread]),
    ] {
        let words = words.replacen(' ', " --ptxas none --out out ", 1);
        sandbox.warpcheck(&words, more).ended(2).said("Nothing was judged");
        assert!(sandbox.read("out/index.html").contains("class=\"verdict unchecked\""));
    }
    let sandbox = Sandbox::with_driver();
    sandbox.write(
        "none.ll",
        format!("; LAUNCH: none\n; CHECK: ret\n{}", &ADD[ADD.find("define").unwrap()..]),
    );
    sandbox.run("none.ll --device gpu", &[]).ended(2).said("Nothing was judged on the GPU");
}
