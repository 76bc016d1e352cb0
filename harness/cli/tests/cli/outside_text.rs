//! What a compiler prints, and what a file is called, stays text wherever it is shown.

use crate::sandbox::{ADD, BINARY, Ran, Sandbox, text};

const MESSAGE: &str =
    "LLVM ERROR: a | <img src=x> [b](c) www.d.example \x1b[2J\u{9b} ```` RUN: touch ran";

/// Markdown without its code blocks.
fn prose(markdown: &str) -> String {
    let (mut fence, mut prose) = (0, String::new());
    for line in markdown.lines() {
        match line.len() - line.trim_start_matches('`').len() {
            ticks @ 3.. if fence == 0 => fence = ticks,
            ticks if fence > 0 && ticks >= fence => fence = 0,
            _ if fence == 0 => prose += line,
            _ => {}
        }
    }
    prose
}

#[test]
fn a_compilers_message_is_only_text() {
    let sandbox = Sandbox::new();
    let log = format!("{MESSAGE}\n````\n<img src=y>\n");
    sandbox.write("add.ll", ADD).write("message", log);
    let compiler = "cmd:cat message >&2; false # <img src=z>";
    sandbox.warpcheck("reduce add.ll --ptxas none --out out --compiler", &[compiler]).ended(0);
    let id = text(&sandbox.report("out")["findings"][0]["id"]).to_owned();
    for name in ["summary.md".into(), format!("exports/{id}.md")] {
        let prose = prose(&sandbox.read(&format!("out/{name}")));
        assert!(prose.contains("img src=x"), "{prose}");
        assert!(["<img", "a |", "](", "www."].iter().all(|it| !prose.contains(it)), "{prose}");
    }
    for name in ["summary.md", "index.html", "junit.xml", &format!("exports/{id}.md")] {
        assert!(!sandbox.read(&format!("out/{name}")).contains(['\x1b', '\u{9b}']), "{name}");
    }
    assert!(sandbox.read("out/summary.md").contains("--compiler 'cmd"));
    sandbox.warpcheck("lit out/exports", &[]).ended(0).said("PASS: ");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_name_in_an_exported_test_is_not_a_command() {
    let sandbox = Sandbox::new();
    let asm = "  call void asm sideeffect \"// RUN: touch ran #\", \"\"()\n  ret void";
    sandbox.write("add.ll", ADD.replace("  ret void", asm));
    let compiler = format!("cmd:! grep -q touch {{in}} && '{BINARY}' lower {{in}} > {{out}}");
    sandbox.warpcheck("reduce add.ll --ptxas none --out out --compiler", &[&compiler]).ended(0);
    let id = text(&sandbox.report("out")["findings"][0]["id"]).to_owned();
    assert!(sandbox.read(&format!("out/exports/{id}.ll")).contains("RUN: touch ran"));
    sandbox.warpcheck("lit out/exports -v", &[]).ended(0).said("PASS: ");
    assert!(!sandbox.path("ran").exists() && !sandbox.path("out/exports/ran").exists());
}

#[test]
fn only_warpchecks_own_colours_reach_a_terminal() {
    let sandbox = Sandbox::new();
    let name = "\x1b[2J\x1b[31m.ll";
    sandbox.write(name, "; CHECK : \x1b[2J");
    for words in [&["run", name][..], &["litmus", name], &["lit", name], &["report", "html", name]]
    {
        let mut command = sandbox.command(BINARY);
        let ran = Ran::from(command.env("CLICOLOR_FORCE", "1").args(words).output().unwrap());
        let all = ran.stdout + &ran.stderr;
        assert!(all.contains("\x1b[1m") && all.contains("[2J"), "{all:?}");
        assert!(!all.contains("\x1b[2J"), "{all:?}");
    }
}
