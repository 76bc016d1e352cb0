//! The project's own tests of the lowering, in `checks/`.

use crate::builtin;
use std::path::Path;
use warpcheck_lit::{Status, TestResult, discover};

/// `UNSUPPORTED` counts as a failure here: such a test would check nothing.
#[test]
fn every_check_passes_on_the_built_in_compiler() {
    let tests = discover(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../checks")]).unwrap();
    let outcomes = builtin().run_all(&tests, |_| {});
    let describe = |TestResult { path, status, reason, log, .. }: &TestResult| {
        format!("{status}: {}\n{reason}\n{log}\n", path.display())
    };
    let others: String =
        outcomes.iter().filter(|outcome| outcome.status != Status::Pass).map(describe).collect();
    assert!(
        others.is_empty(),
        "{others}If the new output is right, `warpcheck lit --update FILE` rewrites a test."
    );
}
