//! The LLVM tools that are installed with an llc or a clang.

use crate::{Error, Program, program::ask};
use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

/// An llc or a clang, with the tools in its folder. One from `PATH` could be any version.
#[derive(Debug)]
pub struct Installation {
    /// Where the program really is, past any links.
    pub folder: PathBuf,
    /// The program itself, or the llc beside it.
    pub llc: Option<PathBuf>,
    /// The program itself, or the clang beside it.
    pub clang: Option<PathBuf>,
    /// The line in which it names its version.
    pub version: Option<String>,
    /// Whether it was built with assertions.
    pub has_assertions: bool,
    /// The triple that it compiles for when it is given none.
    pub default_triple: Option<String>,
    /// A list with one back end at the start of each line, among other lines.
    back_ends: String,
    /// Asked for on first use, which most runs never come to.
    headers: OnceLock<PathBuf>,
}

impl Installation {
    /// Asks the program what it has, and looks into its folder.
    pub fn of(program: &Program) -> Result<Self, Error> {
        let (path, banner) = (&program.path, program.version_text()?);
        let real =
            path.canonicalize().map_err(|cause| Error::Start { program: path.clone(), cause })?;
        let folder = real.parent().unwrap_or(&real).to_owned();
        let sibling = |name| Some(folder.join(name)).filter(|path| path.is_file());
        let (llc, clang, back_ends) = if banner.contains("clang version") {
            (sibling("llc"), Some(path.clone()), ask(path, "-print-targets").unwrap_or_default())
        } else {
            (Some(path.clone()), sibling("clang"), banner.to_owned())
        };
        let lines = || banner.lines().map(str::trim);
        let default_triple = lines().find_map(|line| {
            line.strip_prefix("Default target: ").or(line.strip_prefix("Target: "))
        });
        Ok(Self {
            folder,
            llc,
            clang,
            version: lines().find(|line| line.contains("version")).map(String::from),
            has_assertions: banner.contains("with assertions") || banner.contains("+assertions"),
            default_triple: default_triple.map(String::from),
            back_ends,
            headers: OnceLock::new(),
        })
    }

    /// Whether it has the back end that `llc --version` calls `name`, such as `nvptx64`.
    pub fn has_back_end(&self, name: &str) -> bool {
        self.back_ends.lines().any(|line| line.split_whitespace().next() == Some(name))
    }

    /// The start of a call of clang's front end, with its own headers and none of the system's.
    pub fn cc1(&self) -> Option<Command> {
        let clang = self.clang.as_ref()?;
        let headers = self.headers.get_or_init(|| {
            Path::new(ask(clang, "-print-resource-dir").unwrap_or_default().trim()).join("include")
        });
        let mut command = Command::new(clang);
        command.args(["-cc1", "-internal-isystem"]).arg(headers).arg("-nostdsysteminc");
        Some(command)
    }
}
