//! No command destroys a campaign, an edited file, a link or a pipe.

use crate::sandbox::{ADD, Ran, Sandbox, edited, list, text};
use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Read,
    os::unix::fs::{FileTypeExt, symlink},
};

const LATEST: &str = "reports/latest";
const WARP_SIZE: &str = "--filter ^registers/warpsize";

fn fuzz(sandbox: &Sandbox, options: &str) -> Ran {
    let words = format!("fuzz --ptxas none --target sm_90 --opt 2 {options} --compiler");
    sandbox.warpcheck(&words, &[&edited(r"s/xor\.b/or.b/")])
}

/// The contents of a campaign's state, findings and exports, by name.
fn work_in(sandbox: &Sandbox, folder: &str) -> BTreeMap<String, String> {
    let mut names = vec!["campaign.json".to_owned()];
    for part in ["findings", "exports"] {
        let entries = fs::read_dir(sandbox.path(&format!("{folder}/{part}"))).unwrap();
        names.extend(entries.map(|it| format!("{part}/{}", it.unwrap().file_name().display())));
    }
    names
        .into_iter()
        .map(|name| (name.clone(), sandbox.read(&format!("{folder}/{name}"))))
        .collect()
}

#[test]
fn a_campaign_outlives_every_later_command_and_can_be_resumed() {
    let sandbox = Sandbox::new();
    fuzz(&sandbox, "--cases 16").ended(1);
    let (work, report) = (work_in(&sandbox, LATEST), sandbox.report(LATEST));
    assert!(work.len() > 1);
    sandbox.write("add.ll", ADD).write("true.ll", "; RUN: true\n").run("add.ll", &[]).ended(0);
    for words in ["run add.ll --ptxas none", "lit true.ll", "report merge -o reports/latest out"] {
        sandbox.warpcheck(words, &[]).ended(0).said("in reports/latest/finished-1");
        assert_eq!(work_in(&sandbox, LATEST), work, "{words}");
    }
    sandbox
        .warpcheck("fuzz --ptxas none --cases 1 --seed 1", &[])
        .ended(0)
        .said("kept whole in reports/latest/finished-1");
    assert_eq!(work_in(&sandbox, LATEST).len(), 1);

    fuzz(&sandbox, "--cases 17 --resume").ended(1).said("resuming after 16 kernels");
    assert_eq!(sandbox.report("reports/latest/finished-2")["seed"], 1);
    assert_eq!(work_in(&sandbox, "reports/latest/finished-1"), work);
    assert_eq!(sandbox.report("reports/latest/finished-1"), report);
    for finding in list(&sandbox.report(LATEST)["findings"]) {
        assert!(sandbox.path(LATEST).join(text(&finding["reproducer"])).exists());
    }
}

#[test]
fn the_same_command_begins_a_finished_campaign_again_but_takes_up_a_stopped_one() {
    let sandbox = Sandbox::new();
    let fuzz = |options| sandbox.warpcheck(&format!("fuzz --ptxas none --out out {options}"), &[]);
    fuzz("--cases 2").ended(0);
    assert!(!fuzz("--cases 3").ended(0).said("out/finished-1").stderr.contains("resuming"));
    let stopped = sandbox.read("out/campaign.json").replace("finished\":true", "finished\":false");
    sandbox.write("out/campaign.json", stopped);
    fuzz("--cases 1 --seed 1").ended(0).said("out/stopped-1");
    fuzz("--cases 4").ended(0).said("resuming after 3 kernels");
}

#[test]
fn an_edited_export_is_set_aside_with_a_note() {
    let sandbox = Sandbox::new();
    fuzz(&sandbox, "--cases 16").ended(1);
    let id = text(&sandbox.report(LATEST)["findings"][0]["id"]).to_owned();
    let export = format!("{LATEST}/exports/{id}.md");
    sandbox.write(&export, "my report");
    fuzz(&sandbox, "--cases 16 --resume").ended(1).said(&format!("is kept as {export}.kept"));
    assert_eq!(sandbox.read(&format!("{export}.kept")), "my report");
}

#[test]
fn gen_replaces_its_own_files_and_keeps_edited_ones() {
    let sandbox = Sandbox::new();
    let generate = |options: &str| {
        sandbox.warpcheck(&format!("gen --filter ^registers/tid --out cases {options}"), &[])
    };
    generate("").ended(0);
    let [mine, its] = ["x", "y"].map(|axis| format!("cases/registers/tid.{axis}.ll"));
    assert!(sandbox.path(&mine).exists());
    sandbox.write(&mine, "; my edit");
    for target in ["sm_80", "sm_75"] {
        let ran = generate(&format!("--target {target}")).ended(0);
        ran.said(&format!("kept {mine}")).said("kept 1 edited file");
        assert_eq!(sandbox.read(&mine), "; my edit");
        assert!(sandbox.read(&its).contains(target));
    }
}

#[test]
fn every_output_goes_through_a_link_and_into_a_pipe() {
    let reduce = "reduce add.ll --ptxas none -o output --compiler";
    let wrong = edited(r"s/add\./sub./");
    let [bundle, run, generate] = ["run --bundle output", "run --out out", "gen --out out"]
        .map(|words| format!("{words} {WARP_SIZE}"));
    for (words, more, output, start) in [
        (reduce, &[wrong.as_str()][..], "output", ";"),
        (&bundle, &["--ptxas", "none"], "output", "warpcheck bundle"),
        (&run, &["--ptxas", "none"], "out/summary.md", "## warpcheck"),
        (&generate, &[], "out/registers/warpsize.ll", ";"),
        ("fuzz --cases 1 --ptxas none --out out", &[], "out/campaign.json", "{"),
    ] {
        let sandbox = Sandbox::new();
        let (path, target) = (sandbox.write("add.ll", ADD).path(output), sandbox.path("target"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        symlink(&target, &path).unwrap();
        sandbox.warpcheck(words, more).ended(0);
        assert!(path.is_symlink() && fs::read(&target).unwrap().starts_with(start.as_bytes()));

        fs::remove_file(&path).unwrap();
        assert!(sandbox.command("mkfifo").arg(&path).status().unwrap().success());
        let mut reader = File::options().read(true).write(true).open(&path).unwrap();
        sandbox.warpcheck(words, more).ended(0);
        assert!(path.metadata().unwrap().file_type().is_fifo(), "{words}");
        let mut received = vec![0; start.len()];
        reader.read_exact(&mut received).unwrap();
        assert_eq!(received, start.as_bytes());
    }
}

#[test]
fn a_page_goes_through_a_link_of_any_name() {
    let sandbox = Sandbox::new();
    sandbox.write("add.ll", ADD).write("page", "").run("add.ll", &[]).ended(0);
    symlink("page", sandbox.path("link")).unwrap();
    sandbox.warpcheck("report html -o link out", &[]).ended(0);
    assert!(sandbox.path("link").is_symlink() && sandbox.read("page").contains("<html"));
}
