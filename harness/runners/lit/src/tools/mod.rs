//! What the names in RUN lines mean, and which features the tools give.

mod call;
mod llc_flags;
mod ptxas;
mod stand_in;
mod text;

pub(crate) use call::{Call, Environment, Tool, ToolError};
pub(crate) use text::filecheck_command;

use crate::Error;
use crate::script::Features;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use subprocess::{End, Finished, Limits, Scratch};

const PROBE_TIME: Duration = Duration::from_secs(60);
/// The status of a Rust program that panics.
const PANIC: End = End::Exit(101);

/// Each name that `llc --version` gives a back end, with the name that its lit feature has.
const BACK_ENDS: [(&str, &str); 5] = [
    ("nvptx64", "nvptx"),
    ("amdgcn", "amdgpu"),
    ("spirv64", "spirv"),
    ("x86-64", "x86"),
    ("aarch64", "aarch64"),
];

/// What `llc` and `%clang_cc1` mean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// warpcheck's own lowering and front end, in this process.
    Builtin,
    /// The name or path of an llc or a clang. Its folder supplies the other LLVM tools.
    Program(PathBuf),
    /// A shell command with `{in}`, `{out}`, `{sm}`, `{ptx}` and `{opt}`, in place of `llc`.
    Template(String),
}

impl From<&str> for Compiler {
    /// Reads the value of `--compiler`.
    fn from(option: &str) -> Compiler {
        match option.strip_prefix("cmd:") {
            Some(template) => Compiler::Template(template.to_owned()),
            None if option == "builtin" => Compiler::Builtin,
            None => Compiler::Program(option.into()),
        }
    }
}

/// What the result of a command says about a test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Compiler,
    Matcher,
    Assembler,
    Other,
}

#[derive(Clone)]
pub(crate) struct Tools {
    named: BTreeMap<&'static str, (Role, Arc<dyn Tool>)>,
    /// The compiler's folder, which comes first on `PATH`.
    folder: Option<PathBuf>,
    pub features: Features,
    /// What the compiler says that it is, if it is a program.
    pub compiler_version: Option<String>,
    pub assembler: Option<schema::Tool>,
}

impl Tools {
    pub(crate) fn new(compiler: &Compiler, ptxas: Option<&Path>) -> Result<Tools, Error> {
        let features = Features::from([format!("system-{}", std::env::consts::OS)]);
        let mut tools = Tools {
            named: BTreeMap::new(),
            folder: None,
            features,
            compiler_version: None,
            assembler: None,
        };
        tools.add("FileCheck", Role::Matcher, text::FileCheck);
        tools.add("count", Role::Other, text::Count);
        for name in ["llc", "%clang", "%clang_cc1"] {
            tools.add(
                name,
                Role::Compiler,
                Absent(format!("the chosen compiler has nothing to stand for `{name}`")),
            );
        }
        match compiler {
            Compiler::Builtin => {
                tools.add_stand_in(stand_in::Lowering);
                tools.add("%clang_cc1", Role::Compiler, stand_in::FrontEnd);
                // The front end prints IR for these too.
                tools
                    .features
                    .extend(["spirv", "amdgpu"].map(|name| format!("{name}-registered-target")));
            }
            Compiler::Template(template) => {
                tools.add_stand_in(subprocess::Template(template.clone()))
            }
            Compiler::Program(program) => tools.add_llvm(program)?,
        }
        if let Some(ptxas) = ptxas {
            let path = find(ptxas)?;
            let verify = ptxas::Verify::probe(&path)?;
            tools.features.extend(verify.features());
            tools.assembler =
                Some(schema::Tool { name: ptxas.display().to_string(), version: verify.version() });
            tools.add("%ptxas-verify", Role::Assembler, verify);
            tools.add("%ptxas", Role::Assembler, External { path, name: "ptxas" });
        } else {
            for name in ["%ptxas", "%ptxas-verify"] {
                tools.add(name, Role::Assembler, Absent(format!("`{name}` needs a ptxas")));
            }
        }
        Ok(tools)
    }

    pub(crate) fn add(&mut self, name: &'static str, role: Role, tool: impl Tool + 'static) {
        self.named.insert(name, (role, Arc::new(tool)));
    }

    fn add_stand_in(&mut self, llc: impl Tool + 'static) {
        self.add("llc", Role::Compiler, llc);
        self.features.insert("nvptx-registered-target".to_owned());
    }

    /// The other compiler comes from the same folder or not at all: one from `PATH` could be any version.
    fn add_llvm(&mut self, program: &Path) -> Result<(), Error> {
        let path = find(program)?;
        let real =
            path.canonicalize().map_err(|source| Error::Path { path: path.clone(), source })?;
        let folder = real.parent().unwrap_or(&real).to_owned();
        let sibling = |name| Some(folder.join(name)).filter(|path| path.is_file());
        let version = ask(&path, "--version")?;
        let is_clang = version.contains("clang version");
        let (llc, clang) = if is_clang {
            (sibling("llc"), Some(path.clone()))
        } else {
            (Some(path.clone()), sibling("clang"))
        };
        if let Some(path) = llc {
            self.add("llc", Role::Compiler, External { path, name: "llc" });
        }
        if let Some(path) = clang {
            self.add("%clang", Role::Compiler, External { path: path.clone(), name: "clang" });
            self.add("%clang_cc1", Role::Compiler, ClangCc1 { path, headers: Default::default() });
        }
        let back_ends = if is_clang {
            ask(&path, "-print-targets").unwrap_or_default()
        } else {
            version.clone()
        };
        let has =
            |name: &str| back_ends.lines().any(|line| line.split_whitespace().next() == Some(name));
        let present = BACK_ENDS.iter().filter(|(name, _)| has(name));
        self.features.extend(present.map(|(_, feature)| format!("{feature}-registered-target")));
        if version.contains("with assertions") || version.contains("+assertions") {
            self.features.insert("asserts".to_owned());
        }
        let default_target = version.lines().map(str::trim).find_map(|line| {
            line.strip_prefix("Default target: ").or(line.strip_prefix("Target: "))
        });
        self.features.extend(default_target.map(|triple| format!("target={triple}")));
        self.compiler_version = version
            .lines()
            .find(|line| line.contains("version"))
            .map(|line| line.trim().to_owned());
        self.folder = Some(folder);
        Ok(())
    }

    /// The environment that a test starts with.
    pub(crate) fn environment(&self) -> Environment {
        let mut environment: Environment = std::env::vars_os().collect();
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        if let Ok(path) = std::env::join_paths(
            self.folder.iter().cloned().chain(std::env::split_paths(&inherited)),
        ) {
            environment.insert("PATH".into(), path);
        }
        // A back trace with symbols takes several times as long as the crash before it.
        environment.entry("LLVM_DISABLE_SYMBOLIZATION".into()).or_insert("1".into());
        environment
    }

    pub(crate) fn run(&self, program: &OsStr, call: &mut Call) -> Result<(Role, End), ToolError> {
        let name = program.to_string_lossy();
        if let Some((role, tool)) = self.named.get(&*name) {
            return Ok((
                *role,
                catch_unwind(AssertUnwindSafe(|| tool.run(call))).unwrap_or(Ok(PANIC))?,
            ));
        }
        match which::which_in(program, call.environment.get(OsStr::new("PATH")), &call.directory) {
            Ok(path) => Ok((
                Role::Other,
                call.spawn(Command::new(path).arg0(program).args(call.arguments))?,
            )),
            Err(_) if name == "opt" || name.starts_with("llvm-") => Err(ToolError::Refused(
                format!("`{name}` is neither beside the chosen compiler nor on PATH"),
            )),
            Err(_) => Err(ToolError::NotFound),
        }
    }
}

fn unusable(program: &Path, why: impl ToString) -> Error {
    Error::Tool { name: program.display().to_string(), why: why.to_string() }
}

/// An absolute path, because tests run in a folder of their own.
fn find(program: &Path) -> Result<PathBuf, Error> {
    let path = which::which(program).map_err(|_| unusable(program, "there is no such program"))?;
    std::path::absolute(path).map_err(|error| unusable(program, error))
}

fn probe(program: &Path, arguments: &[&str]) -> Result<Finished, Error> {
    let run = Scratch::new().and_then(|scratch| {
        scratch.run(Command::new(program).args(arguments), Limits::with_time(PROBE_TIME))
    });
    run.map_err(|error| unusable(program, error))
}

/// What a program prints for one flag.
fn ask(program: &Path, flag: &str) -> Result<String, Error> {
    match probe(program, &[flag])? {
        finished if finished.succeeded() => Ok(finished.log),
        finished => Err(unusable(program, format!("with `{flag}` it {}", finished.end))),
    }
}

struct External {
    path: PathBuf,
    /// LLVM's tools print the name that they are called by, and tests match it.
    name: &'static str,
}

impl Tool for External {
    fn run(&self, call: &mut Call) -> Result<End, ToolError> {
        call.spawn(Command::new(&self.path).arg0(self.name).args(call.arguments))
    }
}

/// clang's front end, with its own headers and none of the system's.
struct ClangCc1 {
    path: PathBuf,
    /// Asked for on first use, which most runs never come to.
    headers: std::sync::OnceLock<OsString>,
}

impl Tool for ClangCc1 {
    fn run(&self, call: &mut Call) -> Result<End, ToolError> {
        let headers = self.headers.get_or_init(|| {
            Path::new(ask(&self.path, "-print-resource-dir").unwrap_or_default().trim())
                .join("include")
                .into()
        });
        let mut command = Command::new(&self.path);
        command.args(["-cc1", "-internal-isystem"]).arg(headers).arg("-nostdsysteminc");
        call.spawn(command.args(call.arguments))
    }
}

/// A tool that this run does not have, and why.
struct Absent(String);

impl Tool for Absent {
    fn run(&self, _: &mut Call) -> Result<End, ToolError> {
        Err(ToolError::Refused(self.0.clone()))
    }
}
