//! Which kind of program a compiler is, and the command lines that it takes.

use super::{Flags, Release, clang};
use crate::{
    Error,
    tools::{run_tool, scratch},
};
use case::OptLevel;
use catalog::{Platform, Target};
use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};
use subprocess::{Placeholders, Scratch, Template};

pub(super) const INPUT_NAME: &str = "case.ll";
pub(super) const OUTPUT_NAME: &str = "case.ptx";

pub(super) enum Driver {
    Llc(PathBuf),
    Clang(PathBuf),
    Template(Template),
}

/// The input and the output of a compiler.
pub(super) struct Files<'a> {
    pub scratch: &'a Scratch,
    pub input: &'a Path,
    pub output: &'a Path,
}

impl Driver {
    pub(super) fn commands(
        &self,
        &Files { scratch, input, output }: &Files<'_>,
        triple: &str,
        Flags { platform, opt }: Flags,
    ) -> Result<Vec<Command>, Error> {
        let Target { arch, ptx } = platform.ptx_target();
        let level = format!("-O{}", opt.back_end());
        match self {
            Self::Llc(llc) => {
                let mut target = vec![format!("-mtriple={triple}")];
                match platform {
                    Platform::Nvptx(_) => {
                        target.extend([format!("-mcpu={arch}"), format!("-mattr=+{ptx}")])
                    }
                    Platform::Amdgpu(gfx) => target.push(format!("-mcpu={gfx}")),
                    Platform::Spirv32 | Platform::Spirv64 => {}
                }
                let step = |program: &Path, input: &Path, output: &Path| {
                    let mut command = Command::new(program);
                    command.args(&target).arg(&level).arg(input).arg("-o").arg(output);
                    command
                };
                if opt != OptLevel::Full {
                    return Ok(vec![step(llc, input, output)]);
                }
                let optimised = input.with_extension("bc");
                Ok(vec![step(&middle_end(llc)?, input, &optimised), step(llc, &optimised, output)])
            }
            Self::Clang(clang) => {
                let mut command = Command::new(clang);
                command.args(clang::target_flags(platform, triple)).arg(&level);
                command.args(["-S", "-w", "-fno-crash-diagnostics"]);
                if opt != OptLevel::Full {
                    command.args(["-Xclang", "-disable-llvm-passes"]);
                }
                command.arg(input).arg("-o").arg(output);
                Ok(vec![command])
            }
            Self::Template(template) => {
                let (sm, ptx, opt) = (&arch.to_string(), &ptx.to_string(), &level[2..]);
                let values = Placeholders { input: INPUT_NAME, output: OUTPUT_NAME, sm, ptx, opt };
                let command =
                    template.command(scratch, &values).map_err(Error::io("cannot run sh"))?;
                Ok(vec![command])
            }
        }
    }
}

pub(super) fn identify(name: &str, timeout: Duration) -> Result<(Driver, Release), Error> {
    let path = which::which(name).map_err(|_| {
        Error::Usage(format!(
            "compiler `{name}` was not found: give builtin, the name or path of an llc or a clang, \
             or cmd:TEMPLATE (`warpcheck doctor` lists what is installed)"
        ))
    })?;
    let scratch = scratch()?;
    let banner = run_tool(&scratch, Command::new(&path).arg("--version"), timeout)?.log;
    let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let version_after = |words: &str| {
        let version = banner.split_once(words)?.1.split_whitespace().next()?;
        Some((version.to_owned(), version.split('.').next()?.parse::<u32>().ok()?))
    };
    let (clang, llvm) = (version_after("clang version "), version_after("LLVM version "));
    let (tool, driver, version) = if clang.is_some() || file_name.contains("clang") {
        ("clang", Driver::Clang(path), clang)
    } else if llvm.is_some() || file_name.contains("llc") {
        ("llc", Driver::Llc(path), llvm)
    } else {
        return Err(Error::Usage(format!(
            "`{name}` is neither an llc nor a clang: run it through cmd:TEMPLATE"
        )));
    };
    let release = Release {
        label: version.as_ref().map_or(name.into(), |(_, major)| format!("{tool}-{major}")),
        version: version.as_ref().map_or(String::new(), |(full, _)| format!("{tool} {full}")),
        llvm_major: version.map(|(_, major)| major),
        is_builtin: false,
    };
    Ok((driver, release))
}

/// The `opt` that belongs to an llc: `opt-22` beside `llc-22`, or `opt` beside the real file.
fn middle_end(llc: &Path) -> Result<PathBuf, Error> {
    let beside = |llc: &Path| {
        let name = llc.file_name()?.to_str().filter(|name| name.contains("llc"))?;
        Some(llc.with_file_name(name.replacen("llc", "opt", 1))).filter(|opt| opt.is_file())
    };
    beside(llc).or_else(|| beside(&llc.canonicalize().ok()?)).ok_or_else(|| {
        Error::Usage(format!("--opt full needs an `opt` in the folder of {}", llc.display()))
    })
}
