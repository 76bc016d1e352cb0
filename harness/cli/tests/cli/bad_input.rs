use crate::sandbox::{ADD, Sandbox};

#[test]
fn bad_usage_is_named_and_exits_with_2() {
    let sandbox = Sandbox::new();
    sandbox.write("add.ll", ADD).write("empty/readme.txt", "");
    for (words, message) in [
        ("--compiler no-such-llc", "compiler `no-such-llc` was not found"),
        ("--compiler true", "neither an llc nor a clang"),
        ("add.ll --compiler cmd:no-such-tool", "cannot run `cmd:no-such-tool`"),
        ("--target sm_91", "unknown target `sm_91`"),
        ("--target sm_90:ptx70", "sm_90 needs ptx78 or later"),
        ("--suite atomic", "unknown suite `atomic`"),
        ("--suite registers --filter nothing", "matches none of the"),
        ("--filter (", "unclosed group"),
        ("--shard 2/2", "I counts from 0"),
        ("--opt 4", "write 0, 1, 2, 3 or full"),
        ("--device tpu", "write sim, gpu or gpu:N"),
        ("--ptxas no-such-ptxas", "ptxas `no-such-ptxas` was not found"),
        ("absent.ll", "cannot read absent.ll"),
        ("empty", "empty has no .ll"),
        ("add.ll --known absent.toml", "cannot read absent.toml"),
        ("add.ll --baseline add.ll", "not a warpcheck report"),
        ("add.ll --record kept", "only a real GPU"),
    ] {
        sandbox.run(words, &[]).ended(2).said(message);
    }
}

#[test]
fn a_malformed_file_is_refused_with_its_place() {
    let sandbox = Sandbox::new();
    let ptx = ".version 8.7\n.target sm_90\n.entry k( {\n";
    for (name, text, message) in [
        ("a.ll", ADD.replace("add i32", "ad i32").as_bytes(), "a.ll:6:8: "),
        ("a.ll", ADD.replace("%x, 3", "%z, 3").as_bytes(), "a.ll:6:"),
        ("a.ll", ADD.replace("zeros:4", "zeros:four").as_bytes(), "a.ll:3:3: bad argument"),
        ("a.ll", ADD.replace("LAUNCH: k", "LAUNCH: other").as_bytes(), "a.ll: LAUNCH other: "),
        ("a.ll", ADD.replace("; ARG: zeros:4\n", "").as_bytes(), "a.ll: LAUNCH k: "),
        ("a.ll", format!("{ADD}; CHECK: {{{{[}}}}\n").as_bytes(), "a.ll:10:"),
        ("a.ll", b"BC\xc0\xde\x35\x14", "llvm-dis"),
        ("a.ptx", ptx.as_bytes(), "a.ptx:3:"),
        ("a.txt", b"words", "not a case file"),
        ("a.bundle", b"warpcheck bundle 1\n\x05", "it is cut short"),
        ("a.bundle", b"warpcheck bundle 9\n", "version 9 is newer"),
    ] {
        sandbox.write(name, text).run(name, &[]).ended(2).said(message);
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn one_bad_file_does_not_cost_the_others() {
    let sandbox = Sandbox::new();
    sandbox.write("cases/bad.ll", "define oops").write("cases/good.ll", ADD);
    sandbox.run("cases", &[]).ended(2).said("cases/bad.ll:1:");
    assert_eq!(sandbox.verdicts(), ["cases/good.ll pass"]);
}

#[test]
fn a_huge_file_is_refused_before_it_is_read() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("huge.ll")).unwrap().set_len(8 << 30).unwrap();
    sandbox.run("huge.ll", &[]).ended(2).said("larger than the limit");
}

#[test]
fn a_lone_carriage_return_ends_a_line() {
    let case = crate::sandbox::ADD.replace('\n', "\r");
    Sandbox::new().write("add.ll", case).run("add.ll", &[]).ended(0).said("1 pass");
}
