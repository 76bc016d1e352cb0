//! llc, clang and `cmd:` templates, as child processes.

use super::{
    Compiler, Complaint, Flags, Output, Release, Unit,
    batch::{self, EMPTY_FUNCTION},
    clang,
    driver::{Driver, Files, INPUT_NAME, OUTPUT_NAME, identify},
};
use crate::{
    Error, ptx_text,
    tools::{run_tool, scratch},
};
use case::OptLevel;
use catalog::{Platform, builtins::Vendor};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::{
    fs,
    process::Command,
    sync::{Mutex, OnceLock, PoisonError},
    time::Duration,
};
use subprocess::{End, Template};

const TRIPLE: &str = "nvptx64-nvidia-cuda";
/// A larger input gets another second for each this many bytes.
const BYTES_PER_EXTRA_SECOND: usize = 50_000;
/// More output than this, and than so many times the input, would take too much memory to judge.
const MOST_OUTPUT_BYTES: u64 = 16 << 20;
const MOST_OUTPUT_PER_INPUT: u64 = 16;

/// The file that a compiler wrote.
pub(super) type Product = Result<Vec<u8>, Complaint>;

pub(super) struct External {
    name: String,
    driver: Driver,
    release: Release,
    timeout: Duration,
    known_targets: Mutex<FxHashMap<Platform, bool>>,
    /// Found out when it first hangs.
    hangs_on_anything: OnceLock<bool>,
}

impl External {
    pub(super) fn open(name: &str, timeout: Duration) -> Result<Self, Error> {
        let (driver, release) = match name.strip_prefix("cmd:") {
            Some(template) => {
                let release = Release { label: name.into(), ..Release::default() };
                (Driver::Template(Template(template.into())), release)
            }
            None => identify(name, timeout)?,
        };
        let (known_targets, hangs_on_anything) = Default::default();
        Ok(Self { name: name.into(), driver, release, timeout, known_targets, hangs_on_anything })
    }

    /// Compiles one module to text.
    fn attempt(&self, ir: &str, triple: &str, flags: Flags) -> Result<batch::Attempt, Error> {
        let text = ir::respelled_for(self.release.llvm_major.unwrap_or_default(), ir);
        let product = self.convert(&text, |files| self.driver.commands(files, triple, flags))?;
        // This is how a shell says that it cannot run a command, but a compiler may say it too.
        if let (Driver::Template(_), Err(Complaint { end: End::Exit(126 | 127), log })) =
            (&self.driver, &product)
        {
            if ir == EMPTY_FUNCTION {
                return Err(Error::Usage(format!("cannot run `{}`: {}", self.name, log.trim())));
            }
            drop(self.attempt(EMPTY_FUNCTION, TRIPLE, flags)?);
        }
        Ok(product.map(|text| String::from_utf8_lossy(&text).into_owned()))
    }

    /// Compiles one module that has the platform's own triple.
    pub(super) fn back_end(&self, ir: &str, flags: Flags) -> Result<Output, Error> {
        let triple = flags.platform.triple();
        let text = match self.attempt(ir, triple, flags)? {
            Ok(text) => text,
            Err(complaint) => return Ok(Output::Refused(complaint)),
        };
        let binary = match flags.platform.vendor() {
            Vendor::Nvptx => return Ok(Output::Ptx(text)),
            Vendor::Amdgpu => Ok(Vec::new()),
            Vendor::Spirv => self.convert(ir, |files| {
                let mut commands = self.driver.commands(files, triple, flags)?;
                let object: &[&str] = if self.reads_source() {
                    &["-Xclang", "-emit-obj"]
                } else {
                    &["-filetype=obj"]
                };
                if let Some(last) = commands.last_mut() {
                    last.args(object);
                }
                Ok(commands)
            })?,
        };
        Ok(binary.map_or_else(Output::Refused, |binary| Output::Foreign(text, binary)))
    }

    /// Runs the commands that turn a file with this text into another.
    pub(super) fn convert(
        &self,
        ir: &str,
        commands: impl FnOnce(&Files<'_>) -> Result<Vec<Command>, Error>,
    ) -> Result<Product, Error> {
        Ok(self.convert_with_log(ir, commands)?.map(|(bytes, _)| bytes))
    }

    fn convert_with_log(
        &self,
        ir: &str,
        commands: impl FnOnce(&Files<'_>) -> Result<Vec<Command>, Error>,
    ) -> Result<Result<(Vec<u8>, String), Complaint>, Error> {
        let scratch = scratch()?;
        let [input, output] = [INPUT_NAME, OUTPUT_NAME].map(|name| scratch.path().join(name));
        fs::write(&input, ir).map_err(Error::io(format!("cannot write {}", input.display())))?;
        let extra = Duration::from_secs((ir.len() / BYTES_PER_EXTRA_SECOND) as u64);
        let mut log = String::new();
        for mut command in commands(&Files { scratch: &scratch, input: &input, output: &output })? {
            let finished = run_tool(&scratch, &mut command, self.timeout.saturating_add(extra))?;
            if !finished.succeeded() {
                return Ok(Err(Complaint::from(finished)));
            }
            log = finished.log;
        }
        let most = MOST_OUTPUT_BYTES + MOST_OUTPUT_PER_INPUT * ir.len() as u64;
        Ok(match scratch.read_product(OUTPUT_NAME, most) {
            Some(bytes) => Ok((bytes, log)),
            None => Err(Complaint { end: End::TooMuchToRead, log }),
        })
    }

    fn compile_ir(&self, units: &[Unit<'_>], flags: Flags) -> Result<Vec<Output>, Error> {
        if flags.platform.nvptx().is_none() {
            let alone = |unit: &Unit<'_>| {
                self.back_end(unit.source.map_or(&unit.ir.text, |it| &it.native.llvm), flags)
            };
            return units.par_iter().map(alone).collect();
        }
        batch::compile(units, self.release.llvm_major, &|ir, triple| {
            let triple = nvptx_triple(triple);
            match units.len() {
                1 => self.attempt(ir, triple, flags),
                _ => self.attempt_unless_stuck(ir, triple, flags),
            }
        })
    }

    /// A compiler that hangs even on an empty function is not waited for once for each case.
    fn attempt_unless_stuck(
        &self,
        ir: &str,
        triple: &str,
        flags: Flags,
    ) -> Result<batch::Attempt, Error> {
        if self.hangs_on_anything.get() == Some(&true) {
            let log = "It hangs on an empty function too, so it was not waited for again.".into();
            return Ok(Err(Complaint { end: End::OutOfTime, log }));
        }
        let hung =
            |attempt: &batch::Attempt| attempt.as_ref().is_err_and(|it| it.end == End::OutOfTime);
        let attempt = self.attempt(ir, triple, flags)?;
        if hung(&attempt) {
            let probe = || self.attempt(EMPTY_FUNCTION, TRIPLE, flags).is_ok_and(|it| hung(&it));
            self.hangs_on_anything.get_or_init(probe);
        }
        Ok(attempt)
    }

    /// An old llc only warns of a target or version that it lacks, and goes on without it.
    fn probe(&self, platform: Platform) -> Result<bool, Error> {
        let flags = Flags { platform, opt: OptLevel::O2 };
        let commands = |files: &Files<'_>| self.driver.commands(files, platform.triple(), flags);
        let attempt = match self.convert_with_log(EMPTY_FUNCTION, commands)? {
            Ok((_, log)) if log.contains("is not a recognized") => return Ok(false),
            other => other.map(|(text, _)| String::from_utf8_lossy(&text).into_owned()),
        };
        let target = match platform {
            Platform::Nvptx(target) => target,
            Platform::Amdgpu(gfx) => {
                return Ok(attempt.is_ok_and(|text| text.contains(&format!("-{gfx}"))));
            }
            Platform::Spirv32 | Platform::Spirv64 => return Ok(attempt.is_ok()),
        };
        Ok(match attempt {
            Ok(ptx) => ptx_text::declared_target(&ptx).is_none_or(|printed| printed == target),
            Err(complaint) => {
                let first = complaint.log.lines().find(|line| !line.is_empty()).unwrap_or_default();
                let subjects = [&target.arch.to_string(), &target.ptx.to_string(), "nvptx64"];
                !subjects.iter().any(|subject| first.contains(subject))
            }
        })
    }
}

impl Compiler for External {
    fn name(&self) -> &str {
        &self.name
    }

    fn release(&self) -> &Release {
        &self.release
    }

    fn reads_source(&self) -> bool {
        matches!(self.driver, Driver::Clang(_))
    }

    fn knows(&self, target: Platform) -> Result<bool, Error> {
        if let Driver::Template(_) = self.driver {
            return Ok(target.nvptx().is_some());
        }
        let mut known = self.known_targets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&answer) = known.get(&target) {
            return Ok(answer);
        }
        let answer = self.probe(target)?;
        known.insert(target, answer);
        Ok(answer)
    }

    fn compile(&self, units: &[Unit<'_>], flags: Flags) -> Result<Vec<Output>, Error> {
        let mut outputs = match &self.driver {
            Driver::Clang(path) => clang::compile(self, path, units, flags)?,
            Driver::Llc(_) | Driver::Template(_) => Vec::new(),
        };
        let in_ir = units
            .iter()
            .enumerate()
            .filter(|(_, unit)| unit.source.is_none() || !self.reads_source());
        let (positions, in_ir): (Vec<_>, Vec<Unit<'_>>) = in_ir.unzip();
        outputs.extend(positions.into_iter().zip(self.compile_ir(&in_ir, flags)?));
        outputs.sort_by_key(|(position, _)| *position);
        Ok(outputs.into_iter().map(|(_, output)| output).collect())
    }

    fn suspect(&self, units: &[Unit<'_>], flags: Flags) -> Result<Option<usize>, Error> {
        let attempt =
            |ir: &str, triple: Option<&str>| self.attempt(ir, nvptx_triple(triple), flags);
        match flags.platform.nvptx() {
            Some(_) => batch::suspect(units, self.release.llvm_major, &attempt),
            None => Ok((!units.is_empty()).then_some(0)),
        }
    }
}

/// The OpenCL triple changes how textures are passed, so a module's own is kept.
fn nvptx_triple(own: Option<&str>) -> &str {
    own.filter(|triple| triple.starts_with("nvptx64-")).unwrap_or(TRIPLE)
}
