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
    let sandbox = Sandbox::new();
    sandbox.write("add.ll", ADD).write("out/index.html", "<h1>Home</h1>");
    sandbox.run("add.ll", &[]).ended(2).said("did not write this file");
    assert_eq!(sandbox.read("out/index.html"), "<h1>Home</h1>");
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
    let script = "trap '' XFSZ; ulimit -f 8; exec \"$0\" run add.ll --ptxas none --out out";
    let output = sandbox.command("sh").args(["-c", script, BINARY]).output().unwrap();
    Ran::from(output).ended(2).said("cannot write out/");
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
