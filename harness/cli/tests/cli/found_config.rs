//! A `warpcheck.toml` that nobody named starts no program of its choosing, and writes nowhere else.

use crate::sandbox::{ADD, BINARY, Ran, Sandbox};
use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

const ADVICE: &str = "name it with --config warpcheck.toml";

/// With programs that leave the file `ran` beside themselves.
fn checkout(config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("add.ll", ADD).write("warpcheck.toml", config);
    for name in ["llc", "ptxas"] {
        sandbox.write(name, "#!/bin/sh\n: > \"${0%/*}/ran\"\n");
        fs::set_permissions(sandbox.path(name), Permissions::from_mode(0o755)).unwrap();
    }
    sandbox
}

#[test]
fn it_starts_no_command_and_no_program_by_its_path() {
    for config in [
        "compilers = ['builtin', 'cmd:touch ran # {in} {out}']",
        "compilers = ['./llc']",
        "compilers = ['llc -load=plugin.so']",
        "compilers = ['true']",
        "ptxas = ['./ptxas']",
        "ptxas = ['true']",
    ] {
        let sandbox = checkout(config);
        for words in ["run add.ll", "replay add.ll", "reduce add.ll", "fuzz --cases 1"] {
            sandbox.warpcheck(words, &[]).ended(2).said(ADVICE);
        }
        assert!(!sandbox.path("ran").exists(), "{config}");
    }
}

#[test]
fn a_program_of_the_folder_does_not_count_as_installed() {
    let sandbox = checkout("compilers = ['llc']");
    let output = sandbox.command(BINARY).args(["run", "add.ll"]).env("PATH", ".").output();
    Ran::from(output.unwrap()).ended(2).said(ADVICE);
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn it_is_obeyed_once_it_is_named_and_harmless_when_overridden() {
    let sandbox = checkout("compilers = ['./llc']\nout = '../elsewhere'");
    sandbox.run("add.ll --compiler builtin", &[]).ended(0);
    assert!(!sandbox.path("ran").exists());
    sandbox.run("add.ll --config warpcheck.toml", &[]);
    assert!(sandbox.path("ran").exists());
}

#[test]
fn it_may_name_installed_tools_and_a_folder_inside() {
    let sandbox = checkout("compilers = ['builtin']\nptxas = ['none']\nout = './deep/out'");
    sandbox.warpcheck("run add.ll", &[]).ended(0).said("deep/out/index.html");
    sandbox.write("warpcheck.toml", "compilers = ['nvptx-llc-0.1']");
    sandbox.warpcheck("run add.ll", &[]).ended(2).said("`nvptx-llc-0.1` was not found");
}

#[test]
fn it_writes_nothing_outside_the_folder() {
    let outside = tempfile::tempdir().unwrap();
    let absolute = outside.path().to_str().unwrap();
    for out in [absolute, "tmp/../..", "new/../link", "link/new", "dangling", "planted"] {
        let sandbox = checkout(&format!("ptxas = ['none']\nout = '{out}'"));
        fs::create_dir(sandbox.path("planted")).unwrap();
        for (link, target) in [("link", ""), ("dangling", "new"), ("planted/summary.md", "new")] {
            symlink(outside.path().join(target), sandbox.path(link)).unwrap();
        }
        sandbox.warpcheck("run add.ll", &[]).ended(2).said(ADVICE);
        assert_eq!(fs::read_dir(&outside).unwrap().count(), 0, "{out}");
    }
}
