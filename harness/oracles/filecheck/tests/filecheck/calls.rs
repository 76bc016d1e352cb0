//! One call of FileCheck, made either to this crate or to LLVM's program.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use warpcheck_filecheck::Command;

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub checks: String,
    pub input: String,
    pub flags: Vec<String>,
}

impl Call {
    pub(crate) fn new(checks: &str, input: &str, flags: &str) -> Call {
        Call {
            checks: checks.into(),
            input: input.into(),
            flags: flags.split_whitespace().map(String::from).collect(),
        }
    }

    fn with_files<T>(&self, run: impl FnOnce(&Path, Vec<&str>) -> T) -> T {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("checks"), &self.checks).unwrap();
        fs::write(folder.path().join("input"), &self.input).unwrap();
        run(
            folder.path(),
            std::iter::once("checks").chain(self.flags.iter().map(String::as_str)).collect(),
        )
    }

    /// The exit status and the diagnostics.
    pub(crate) fn ours(&self) -> (u8, String) {
        self.with_files(|folder, arguments| {
            let arguments = arguments.into_iter().map(Into::into).collect();
            let command =
                Command { arguments, environment_options: None, directory: folder.to_owned() };
            let mut stderr = Vec::new();
            let status = command.run(&mut self.input.as_bytes(), &mut Vec::new(), &mut stderr);
            (status, String::from_utf8(stderr).unwrap())
        })
    }

    /// The exit status of FileCheck 22; None if it crashed.
    pub(crate) fn theirs(&self) -> Option<u8> {
        self.with_files(|folder, arguments| {
            let status = std::process::Command::new("FileCheck-22")
                .args(arguments)
                .current_dir(folder)
                .env_remove("FILECHECK_OPTS")
                .env("LLVM_DISABLE_SYMBOLIZATION", "1")
                .stdin(File::open(folder.join("input")).unwrap())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .status();
            status.expect("FileCheck-22 is on PATH").code().map(|code| code as u8)
        })
    }
}
