//! The front end, through its public interface.

mod callers;
mod names;
mod refusals;
mod values;

use catalog::Platform;
use std::{fs, process::Command};
use warpcheck_frontend::{Compiled, Error, Language, Options, compile};

fn compile_as(language: Language, source: &str) -> Result<Compiled, Error> {
    compile(source, &Options::new(language, Platform::DEFAULT))
}

/// clang's IR for the same source.
fn clang(language: Language, source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let prelude = compile_as(language, source).unwrap().prelude;
    fs::write(folder.path().join("cuda_runtime.h"), "").unwrap();
    fs::write(folder.path().join("input"), format!("{prelude}#line 1\n{source}")).unwrap();
    let flags = match language {
        Language::C => "-xc --target=nvptx64-nvidia-cuda -march=sm_90",
        Language::OpenCl => {
            "-xcl -cl-std=CL2.0 -cl-no-stdinc --target=nvptx64-nvidia-cuda -march=sm_90"
        }
        Language::Cuda => "-xcuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_90",
    };
    let common =
        "--cuda-feature=+ptx87 -ffreestanding -ffp-contract=off -w -I. -S -emit-llvm -o- input";
    let mut command = Command::new("clang-22");
    let output =
        command.args(flags.split(' ')).args(common.split(' ')).current_dir(&folder).output();
    let output = output.expect("clang-22 is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
