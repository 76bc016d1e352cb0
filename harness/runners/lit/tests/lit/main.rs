//! Tests of the runner.

mod builtin;
mod checks;
mod scripts;
mod tools;
mod update;

use std::path::PathBuf;
use tempfile::TempDir;
use warpcheck_lit::{Runner, TestResult};

/// A test file, in a folder whose name a shell would trip over.
struct TestFile {
    folder: TempDir,
    path: PathBuf,
}

impl TestFile {
    fn new(name: &str, text: &str) -> TestFile {
        let folder = tempfile::Builder::new().prefix("it's a \"test\" %s [*] ").tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        TestFile { folder, path }
    }
}

fn builtin() -> Runner {
    Runner::new("builtin", None).unwrap()
}

fn run(runner: &Runner, text: &str) -> TestResult {
    runner.run(&TestFile::new("test.ll", text).path)
}
