//! llc, clang and `cmd:` templates, as child processes.

use super::{
    Compiler, Complaint, Flags, Output, Release, Unit,
    batch::{self, EMPTY_FUNCTION},
    clang,
};
use crate::{Error, ptx_text};
use case::OptLevel;
use catalog::{Platform, Target, builtins::Vendor};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, OnceLock, PoisonError},
    time::Duration,
};
use subprocess::{End, Finished, Limits, Scratch};

const TRIPLE: &str = "nvptx64-nvidia-cuda";
/// A larger input gets another second for each this many bytes.
const BYTES_PER_EXTRA_SECOND: usize = 50_000;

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

enum Driver {
    Llc(PathBuf),
    Clang(PathBuf),
    Template(String),
}

impl External {
    pub(super) fn open(name: &str, timeout: Duration) -> Result<Self, Error> {
        let (driver, release) = match name.strip_prefix("cmd:") {
            Some(template) => {
                let release = Release { label: name.into(), ..Release::default() };
                (Driver::Template(template.into()), release)
            }
            None => identify(name, timeout)?,
        };
        let (known_targets, hangs_on_anything) = Default::default();
        Ok(Self { name: name.into(), driver, release, timeout, known_targets, hangs_on_anything })
    }

    /// Compiles one module to text.
    fn attempt(&self, ir: &str, triple: &str, flags: Flags) -> Result<batch::Attempt, Error> {
        let product =
            self.convert(ir, |input, output| self.driver.commands(input, output, triple, flags))?;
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
            Vendor::Spirv => self.convert(ir, |input, output| {
                let mut commands = self.driver.commands(input, output, triple, flags)?;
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
        commands: impl FnOnce(&Path, &Path) -> Result<Vec<Command>, Error>,
    ) -> Result<Product, Error> {
        Ok(self.convert_with_log(ir, commands)?.map(|(bytes, _)| bytes))
    }

    fn convert_with_log(
        &self,
        ir: &str,
        commands: impl FnOnce(&Path, &Path) -> Result<Vec<Command>, Error>,
    ) -> Result<Result<(Vec<u8>, String), Complaint>, Error> {
        let scratch = scratch()?;
        let [input, output] = [batch::INPUT_NAME, "case.ptx"].map(|name| scratch.path().join(name));
        fs::write(&input, ir).map_err(Error::io(format!("cannot write {}", input.display())))?;
        let extra = Duration::from_secs((ir.len() / BYTES_PER_EXTRA_SECOND) as u64);
        let mut log = String::new();
        for mut command in commands(&input, &output)? {
            let finished = run(&scratch, &mut command, self.timeout.saturating_add(extra))?;
            if let (Driver::Template(_), End::Exit(126 | 127)) = (&self.driver, finished.end) {
                let why = finished.log.trim();
                return Err(Error::Usage(format!("cannot run `{}`: {why}", self.name)));
            }
            if !finished.succeeded() {
                return Ok(Err(Complaint::from(finished)));
            }
            log = finished.log;
        }
        Ok(Ok((fs::read(output).unwrap_or_default(), log)))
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
        let commands = |input: &Path, output: &Path| {
            self.driver.commands(input, output, platform.triple(), flags)
        };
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

impl Driver {
    fn commands(
        &self,
        input: &Path,
        output: &Path,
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
                // The paths travel as variables, so that no character in them means anything to
                // the shell, however the template quotes its placeholders.
                let mut script = template
                    .replace("{sm}", &arch.to_string())
                    .replace("{ptx}", &ptx.to_string())
                    .replace("{opt}", &opt.back_end().to_string());
                for (placeholder, variable) in
                    [("{in}", "WARPCHECK_IN"), ("{out}", "WARPCHECK_OUT")]
                {
                    script = substitute(&script, placeholder, variable);
                }
                if !template.contains("{in}") {
                    script = format!("exec <\"$WARPCHECK_IN\"\n{script}");
                }
                if !template.contains("{out}") {
                    script = format!("exec >\"$WARPCHECK_OUT\"\n{script}");
                }
                let mut command = Command::new("sh");
                command
                    .args(["-c", &script])
                    .env("WARPCHECK_IN", input)
                    .env("WARPCHECK_OUT", output);
                Ok(vec![command])
            }
        }
    }
}

/// Replaces a placeholder with a shell variable that expands to one word where it stands.
fn substitute(script: &str, placeholder: &str, variable: &str) -> String {
    let mut pieces = script.split(placeholder).peekable();
    let (mut result, mut quote, mut escaped) = (String::new(), None, false);
    while let Some(piece) = pieces.next() {
        for c in piece.chars() {
            match (quote, c) {
                _ if escaped => escaped = false,
                (None | Some('"'), '\\') => escaped = true,
                (None, '"' | '\'') => quote = Some(c),
                _ if quote == Some(c) => quote = None,
                _ => {}
            }
        }
        result += piece;
        if pieces.peek().is_some() {
            let reopen = quote.map(String::from).unwrap_or_default();
            result += &format!("{reopen}\"${{{variable}}}\"{reopen}");
        }
    }
    result
}

pub(crate) fn scratch() -> Result<Scratch, Error> {
    Scratch::new().map_err(Error::io("cannot make a temporary folder"))
}

/// Runs a tool that warpcheck cannot do without.
pub(crate) fn run(
    scratch: &Scratch,
    command: &mut Command,
    timeout: Duration,
) -> Result<Finished, Error> {
    // Symbolising a stack trace makes an abort five times slower.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let action = format!("cannot run {}", command.get_program().display());
    match scratch.run(command, Limits::with_time(timeout)).map_err(Error::io(action))? {
        Finished { end: End::Interrupted, .. } => Err(Error::Interrupted),
        finished => Ok(finished),
    }
}

fn identify(name: &str, timeout: Duration) -> Result<(Driver, Release), Error> {
    let path = which::which(name).map_err(|_| {
        Error::Usage(format!(
            "compiler `{name}` was not found: give builtin, the name or path of an llc or a clang, \
             or cmd:TEMPLATE (`warpcheck doctor` lists what is installed)"
        ))
    })?;
    let scratch = scratch()?;
    let banner = run(&scratch, Command::new(&path).arg("--version"), timeout)?.log;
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
