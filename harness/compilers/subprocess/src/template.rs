//! A compiler that the user gives as a shell command.

use crate::Scratch;
use std::{io, path::Path, process::Command};

/// What follows `cmd:`, with `{in}`, `{out}`, `{sm}`, `{ptx}` and `{opt}`.
pub struct Template(pub String);

/// What a template's placeholders stand for.
pub struct Placeholders<'a> {
    /// The names of two files in the scratch folder.
    pub input: &'a str,
    pub output: &'a str,
    pub sm: &'a str,
    pub ptx: &'a str,
    pub opt: &'a str,
}

impl Template {
    /// Without `{in}` or `{out}`, the file is its standard input or output.
    pub fn command(&self, scratch: &Scratch, values: &Placeholders<'_>) -> io::Result<Command> {
        let Placeholders { input, output, sm, ptx, opt } = *values;
        let mut script = self.0.replace("{sm}", sm).replace("{ptx}", ptx).replace("{opt}", opt);
        for (placeholder, name, redirection) in [("{in}", input, '<'), ("{out}", output, '>')] {
            let path = format!("{}/{name}", scratch.plain_path()?);
            script = match script.contains(placeholder) {
                true => script.replace(placeholder, &path),
                false => format!("exec {redirection}{path}\n{script}"),
            };
        }
        let mut command = Command::new("sh");
        command.args(["-c", &script]);
        Ok(command)
    }
}

/// A `--compiler` as one word of a command that may be run from another folder.
pub fn from_any_folder(compiler: &str) -> String {
    let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let absolute = |path| std::path::absolute(path).map(|it| it.to_string_lossy().into_owned());
    let names_a_file_here = |template: &str| {
        let words = shlex::split(template).unwrap_or_default();
        words.iter().map(Path::new).any(|path| path.is_relative() && path.is_file())
    };
    let movable = match compiler.strip_prefix("cmd:") {
        Some(template) if names_a_file_here(template) => {
            absolute(".").ok().map(|here| format!("cmd:cd {}; {template}", quoted(&here)))
        }
        None if compiler.contains('/') => absolute(compiler).ok(),
        _ => None,
    };
    quoted(movable.as_deref().unwrap_or(compiler))
}
