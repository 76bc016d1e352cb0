//! LLVM's small tools for judging text, run in this process: `FileCheck` and `count`.

use super::{Call, Tool, ToolError};
use std::ffi::OsStr;
use toolchain::End;

pub(super) struct FileCheck;

pub(crate) fn filecheck_command(call: &Call) -> filecheck::Command {
    filecheck::Command {
        arguments: call.arguments.to_vec(),
        environment_options: call.environment.get(OsStr::new("FILECHECK_OPTS")).cloned(),
        directory: call.directory.clone(),
    }
}

impl Tool for FileCheck {
    fn run(&self, call: &mut Call) -> Result<End, ToolError> {
        Ok(End::Exit(
            filecheck_command(call).run(&mut call.stdin, &mut call.stdout, &mut call.stderr).into(),
        ))
    }
}

/// `count N` succeeds if its input has N lines.
pub(super) struct Count;

impl Tool for Count {
    fn run(&self, call: &mut Call) -> Result<End, ToolError> {
        let expected = match call.arguments {
            [number] => number.to_str().and_then(|number| number.parse::<usize>().ok()),
            _ => None,
        };
        let Some(expected) = expected else {
            return call.fail("count", "expected a number of lines");
        };
        let lines = call.read("-".as_ref())?.iter().filter(|&&byte| byte == b'\n').count();
        if lines == expected {
            Ok(End::Exit(0))
        } else {
            call.fail("count", format!("expected {expected} lines, not {lines}"))
        }
    }
}
