//! What a user reads when a check fails.

use crate::calls::Call;
use warpcheck_filecheck::{CheckRequest, Checks, Command, ErrorKind, Options};

#[test]
fn a_miss_shows_the_directive_the_values_the_start_and_the_nearest_text() {
    let call =
        Call::new("CHECK: ld [[R:r.]]\nCHECK: st.u32 [[R]]\n", "ld   r1\nmov\n\tst.b32 r1\n", "");
    let expected = r#"checks:2: error: no match was found
    CHECK: st.u32 [[R]]
  with R = "r1"
  the search began at input line 1, column 8:
    ld   r1
           ^
  the nearest miss is at input line 3, column 2:
     st.b32 r1
     ^

The input (--dump-input=help explains the marks):
  1 | ld   r1
    |        X check line 2: no match was found
  2 | mov
  3 |  st.b32 r1
    |  ? check line 2: the nearest miss
  4 | 
"#;
    assert_eq!(call.ours(), (1, expected.to_owned()));
}

#[test]
fn every_labelled_block_reports_its_own_failure() {
    let checks = "CHECK-LABEL: f\nCHECK: x\nCHECK-LABEL: g\nCHECK-NOT: b\n";
    let (_, log) = Call::new(checks, "f a\ng b\n", "--dump-input=never").ours();
    let errors: Vec<_> = log.lines().filter(|line| line.contains("error")).collect();
    assert_eq!(
        errors,
        ["checks:2: error: no match was found", "checks:4: error: forbidden text was found"]
    );
}

#[test]
fn the_dump_keeps_to_its_filter_and_context() {
    let flags = "-v --dump-input=always --dump-input-filter=annotation --dump-input-context=1";
    let (_, log) = Call::new("CHECK: cd\n", "a\nb\n cd\ne\nf\n", flags).ours();
    assert!(
        log.ends_with("...\n  2 | b\n  3 |  cd\n    |  ^~ check line 1: matched\n  4 | e\n...\n"),
        "{log}"
    );
}

#[test]
fn a_syntax_error_has_its_column_in_the_file_as_saved() {
    let error = Checks::parse(b"\r\n;\t\tCHECK:   a{{(b}}\r\n", &Options::default()).unwrap_err();
    assert_eq!(error.to_string(), "2:16: invalid regex: this `(` is not closed");
    assert_eq!(
        Checks::parse(b"text", &Options::default()).unwrap_err().kind,
        ErrorKind::NoDirectives
    );
}

#[test]
fn the_library_names_the_failed_directive() {
    let checks =
        Checks::parse(b"; A: a\n; B-NOT: b \n", &Options::with_any_of(&["A", "B", "C"])).unwrap();
    let failure = checks.run(b"a\n\nb").unwrap_err();
    assert_eq!((failure.directive.as_str(), failure.line, failure.input_line), ("B-NOT: b", 2, 3));
    assert_eq!(checks.run(b"").unwrap_err().message, "the input is empty");
}

#[test]
fn options_come_from_the_environment_first() {
    let command = Command {
        arguments: vec!["-DB=2".into(), "file".into()],
        environment_options: Some("-ignore-case '-DA=x y'".into()),
        directory: "folder".into(),
    };
    let defines = vec![b"A=x y".to_vec(), b"B=2".to_vec()];
    let options = Options { ignore_case: true, defines, ..Options::default() };
    let request = CheckRequest { options, check_file: "folder/file".into(), input_file: None };
    assert_eq!(command.request(), Some(request));
}
