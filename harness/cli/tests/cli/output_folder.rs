use crate::sandbox::{ADD, BINARY, Ran, Sandbox, edited, text};

fn failing_run(sandbox: &Sandbox) -> String {
    sandbox.write("add.ll", ADD).run("add.ll --compiler", &[&edited("s/add\\./sub./")]).ended(1);
    format!("out/{}", text(&sandbox.report("out")["findings"][0]["reproducer"]))
}

#[test]
fn only_its_own_old_reproducers_are_deleted() {
    let sandbox = Sandbox::new();
    let reproducer = failing_run(&sandbox);
    sandbox.write("out/notes.txt", "mine").write("out/findings/mine.ll", "mine");
    sandbox.run("add.ll", &[]).ended(0);
    assert!(!sandbox.path(&reproducer).exists());
    assert_eq!([sandbox.read("out/notes.txt"), sandbox.read("out/findings/mine.ll")], ["mine"; 2]);
}

#[test]
fn a_file_of_the_same_name_that_it_did_not_write_is_kept() {
    for (name, words) in [
        ("out/index.html", "run add.ll --ptxas none --out out"),
        ("out/summary.md", "run add.ll --ptxas none --out out"),
        ("out/report.json", "run add.ll --ptxas none --out out"),
        ("site/index.html", "report html -o site stored"),
        ("notes", "run add.ll --ptxas none --bundle notes"),
    ] {
        let (sandbox, mine) = (Sandbox::new(), "My notes on the warpcheck \"schema\"");
        sandbox
            .write("add.ll", ADD)
            .warpcheck("run add.ll --ptxas none --out stored", &[])
            .ended(0);
        sandbox.write(name, mine).warpcheck(words, &[]).ended(2).said("did not write this file");
        assert_eq!(sandbox.read(name), mine);
    }
}

#[test]
fn an_edited_reproducer_is_neither_replaced_nor_deleted() {
    let sandbox = Sandbox::new();
    let reproducer = failing_run(&sandbox);
    for (edit, kept) in [("first", ".kept"), ("second", ".kept2")] {
        sandbox.write(&reproducer, edit);
        failing_run(&sandbox);
        assert_eq!(sandbox.read(&format!("{reproducer}{kept}")), edit);
    }
    sandbox.write(&reproducer, "third").run("add.ll", &[]).ended(0);
    assert_eq!(sandbox.read(&reproducer), "third");
}

#[test]
fn a_reduction_does_not_replace_its_input() {
    let sandbox = Sandbox::new();
    let words = "reduce out/reduced.ll --ptxas none --out out --compiler";
    sandbox.write("out/reduced.ll", ADD).warpcheck(words, &[&edited("s/add\\./sub./")]).ended(0);
    assert_eq!(sandbox.read("out/reduced.ll.kept"), ADD);
}

#[test]
fn the_first_version_of_the_list_of_its_own_files_is_read_and_stays_inside() {
    let sandbox = Sandbox::new();
    let list = "warpcheck files 1\n352441c2 findings/old.ll\n352441c2 findings/../../outside.ll\n";
    sandbox
        .write("out/.warpcheck-files", list)
        .write("out/findings/old.ll", "abc")
        .write("outside.ll", "abc");
    sandbox.write("add.ll", ADD).run("add.ll", &[]).ended(0);
    assert_eq!(
        ["out/findings/old.ll", "outside.ll"].map(|it| sandbox.path(it).exists()),
        [false, true]
    );
}

#[test]
fn a_findings_command_works_from_the_reports_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("add.ll", ADD).write("tools/edits", "s/add\\./sub./");
    let nested = format!("cmd:sh -c \"'{BINARY}' lower {{in}}\" | sed -E -f tools/edits");
    sandbox.run("add.ll --compiler", &[&nested]).ended(1);
    let command =
        text(&sandbox.report("out")["findings"][0]["command"]).replacen("warpcheck", "\"$0\"", 1);
    let script = format!("cd out && {command} --ptxas none");
    let again = sandbox.command("sh").args(["-c", &script, BINARY]).output().unwrap();
    Ran::from(again).ended(1).said("wrong-value");
}

#[test]
fn a_stored_name_cannot_lead_out_of_the_folder() {
    let sandbox = Sandbox::new();
    let reproducer = failing_run(&sandbox);
    let stored = sandbox.read("out/report.json").replace(&reproducer[4..], "findings/../../add.ll");
    sandbox.write("out/report.json", stored);
    sandbox
        .warpcheck("report merge -o merged out", &[])
        .ended(2)
        .said("is not a file in findings/");
    sandbox.run("add.ll", &[]).ended(0);
    assert!(sandbox.path("add.ll").exists());
}

#[test]
fn a_write_that_fails_leaves_the_earlier_report_whole() {
    let sandbox = Sandbox::new();
    let reproducer = failing_run(&sandbox);
    let files =
        || ["out/report.json", "out/index.html", &reproducer].map(|name| sandbox.read(name));
    let before = files();
    // A limit on the size of files stands in for a full disk.
    sandbox.limited("-f 8", "run add.ll --ptxas none --out out").ended(2).said("cannot write out/");
    assert_eq!(files(), before);
}

#[test]
fn a_folder_that_cannot_be_made_is_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .write("add.ll", ADD)
        .warpcheck("run add.ll --out add.ll/out", &[])
        .ended(2)
        .said("cannot make the folder");
}

#[test]
fn text_from_outside_stays_text_in_every_form() {
    let sandbox = Sandbox::new();
    let compiler =
        r"cmd:printf 'error: </script><img src=x> ]]> | **b** \001\033[31m'; exit 1 # {in} {out}";
    let ran = sandbox.write("<b>&.ll", ADD).run("<b>&.ll --compiler", &[compiler]).ended(1);
    assert!(!ran.stdout.contains('\x1b'));
    assert!(
        text(&sandbox.report("out")["findings"][0]["title"]).starts_with("</script><img src=x>")
    );
    for name in ["index.html", "junit.xml", "summary.md"] {
        let page = sandbox.read(&format!("out/{name}"));
        assert!(
            page.contains("img src") && !page.contains("<img") && !page.contains("<b>"),
            "{name}"
        );
    }
    assert!(!sandbox.read("out/junit.xml").contains('\x01'));
    assert!(!sandbox.read("out/summary.md").contains("**b**"));
}
