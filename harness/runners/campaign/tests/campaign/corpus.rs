//! The regression corpus, with the built-in lowering.

use judge::{Config, Harness, Selection, Wanted};
use schema::Verdict;
use std::path::Path;

#[test]
fn every_reduced_finding_passes_with_the_builtin_lowering() {
    let paths = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../corpus")];
    let selection = Selection::new(&Wanted { paths, ..Wanted::default() }).unwrap();
    assert!(selection.bad_files.is_empty() && !selection.is_empty());
    for case in Harness::new(Config::default())
        .unwrap()
        .run(&selection, &Default::default(), &|_, _| {})
        .unwrap()
        .cases
    {
        assert_eq!(case.verdict, Verdict::Pass, "{}", case.id);
    }
}
