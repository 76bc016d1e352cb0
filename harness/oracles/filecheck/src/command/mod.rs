//! The `FileCheck` program as a function.

mod arguments;
mod dump;

use crate::checks::Checks;
use crate::error::{Error, ErrorKind};
use crate::failure::Failure;
use crate::matcher::{self, Event};
use crate::text::{Place, Text};
use arguments::{Arguments, Dump, Request};
use std::ffi::{OsStr, OsString};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const DEFAULT_CONTEXT: u32 = 5;
const FILE_LIMIT: files::Mib = files::Mib(128);
/// How many `@FILE` words are expanded, which stops a file that names itself.
const MAX_RESPONSE_FILES: usize = 1000;

#[derive(Clone, Copy)]
enum Status {
    Success = 0,
    /// A mismatch, but also a malformed option.
    Failure = 1,
    Unusable = 2,
}

/// Ends the program early.
struct Stop {
    status: Status,
    /// The program's name, or a place in the check file.
    origin: String,
    message: String,
}

impl Stop {
    fn new(status: Status, message: impl Into<String>) -> Stop {
        Stop { status, origin: "FileCheck".to_owned(), message: message.into() }
    }
}

/// One call of `FileCheck`.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The words after the program's name.
    pub arguments: Vec<OsString>,
    /// The value of `FILECHECK_OPTS`.
    pub environment_options: Option<OsString>,
    /// What relative paths start from. Empty is the current directory.
    pub directory: PathBuf,
}

/// The files and options that a [`Command`] names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckRequest {
    /// Those that change what the directives mean.
    pub options: crate::Options,
    /// The file with the directives.
    pub check_file: PathBuf,
    /// None is the standard input.
    pub input_file: Option<PathBuf>,
}

impl Command {
    /// A call with this process's environment and directory.
    pub fn new(arguments: impl IntoIterator<Item = OsString>) -> Command {
        Command {
            arguments: arguments.into_iter().collect(),
            environment_options: std::env::var_os("FILECHECK_OPTS"),
            directory: PathBuf::new(),
        }
    }

    /// Returns FileCheck's exit status. Output that cannot be written does not change it.
    pub fn run(&self, stdin: &mut dyn Read, stdout: &mut dyn Write, stderr: &mut dyn Write) -> u8 {
        let mut log = Log { out: BufWriter::new(stderr), color: false };
        let status = self.try_run(stdin, stdout, &mut log).unwrap_or_else(|stop| {
            log.say(&stop.origin, Severity::Error, &stop.message);
            stop.status
        });
        status as u8
    }

    /// What the call would check. None if its arguments are wrong, or ask only for help.
    pub fn request(&self) -> Option<CheckRequest> {
        let Request::Check(arguments) = arguments::parse(self.words().ok()?).ok()? else {
            return None;
        };
        let path = |name: Vec<u8>| self.directory.join(OsStr::from_bytes(&name));
        Some(CheckRequest {
            options: arguments.options,
            check_file: path(arguments.check_file?),
            input_file: arguments.input_file.filter(|name| name != b"-").map(path),
        })
    }

    fn try_run(
        &self,
        stdin: &mut dyn Read,
        stdout: &mut dyn Write,
        log: &mut Log,
    ) -> Result<Status, Stop> {
        let request = self
            .words()
            .and_then(arguments::parse)
            .map_err(|why| Stop::new(Status::Failure, why))?;
        let text = match request {
            Request::Check(arguments) => return self.check(&arguments, stdin, log),
            Request::Help => include_str!("help.txt"),
            Request::Version => {
                concat!("warpcheck filecheck ", env!("CARGO_PKG_VERSION"), ", like FileCheck 22\n")
            }
        };
        let _ = stdout.write_all(text.as_bytes());
        Ok(Status::Success)
    }

    /// The options from the environment and then the arguments, with each `@FILE` replaced by the words in it.
    fn words(&self) -> Result<Vec<Vec<u8>>, String> {
        let split = |text: &[u8], origin: &str| {
            shlex::bytes::split(text)
                .ok_or_else(|| format!("{origin} has a quotation that is not closed"))
        };
        let mut pending = split(
            self.environment_options.as_deref().unwrap_or_default().as_bytes(),
            "FILECHECK_OPTS",
        )?;
        pending.extend(self.arguments.iter().map(|argument| argument.as_bytes().to_vec()));
        pending.reverse();
        let (mut words, mut expanded) = (Vec::new(), 0);
        while let Some(word) = pending.pop() {
            let Some(Ok(text)) = word.strip_prefix(b"@").map(|path| self.read_file(path)) else {
                words.push(word);
                continue;
            };
            let name = String::from_utf8_lossy(&word);
            expanded += 1;
            if expanded > MAX_RESPONSE_FILES {
                return Err(format!("{name} includes itself"));
            }
            pending.extend(split(files::decode(&text).as_bytes(), &name)?.into_iter().rev());
        }
        Ok(words)
    }

    fn read_file(&self, path: &[u8]) -> io::Result<Vec<u8>> {
        files::read_bytes(&self.directory.join(OsStr::from_bytes(path)), FILE_LIMIT)
    }

    fn read(&self, path: &[u8], role: &str, stdin: &mut dyn Read) -> Result<Vec<u8>, Stop> {
        let read =
            if path == b"-" { files::read_stream(stdin, FILE_LIMIT) } else { self.read_file(path) };
        read.map_err(|error| {
            Stop::new(
                Status::Unusable,
                format!("cannot read the {role} `{}`: {error}", String::from_utf8_lossy(path)),
            )
        })
    }

    fn check(
        &self,
        arguments: &Arguments,
        stdin: &mut dyn Read,
        log: &mut Log,
    ) -> Result<Status, Stop> {
        log.color = arguments.color;
        let path = arguments
            .check_file
            .as_ref()
            .ok_or(Stop::new(Status::Unusable, "no check file is named"))?;
        let name = String::from_utf8_lossy(path);
        let text = self.read(path, "check file", stdin)?;
        let checks = Checks::parse(&text, &arguments.options)
            .map_err(|error| refusal(error, &name, &text))?;
        for warning in &checks.warnings {
            log.say("FileCheck", Severity::Error, warning);
        }
        let input = self.read(arguments.input_file.as_deref().unwrap_or(b"-"), "input", stdin)?;
        if input.is_empty() && !arguments.options.allow_empty {
            return Err(Stop::new(
                Status::Unusable,
                "the input is empty; --allow-empty accepts that",
            ));
        }
        let input = Text::new(&input, arguments.options.strict_whitespace);
        let events = matcher::run(&checks, &input.folded, arguments.verbosity());
        Ok(report(&events, &input, &name, arguments, log))
    }
}

fn refusal(error: Error, name: &str, text: &[u8]) -> Stop {
    let Error { line, column, message, kind } = error;
    let status = if kind == ErrorKind::StrayBracket { Status::Failure } else { Status::Unusable };
    match kind {
        ErrorKind::Options => Stop::new(status, message),
        // As in FileCheck, patterns are bytes, so that they can match output in any encoding.
        ErrorKind::NoDirectives if text.contains(&0) => {
            let message = format!("{message}; if the file is in UTF-16, save it as UTF-8");
            Stop { status, origin: name.to_owned(), message }
        }
        ErrorKind::NoDirectives | ErrorKind::UnusedPrefix => {
            Stop { status, origin: name.to_owned(), message }
        }
        ErrorKind::Syntax | ErrorKind::StrayBracket => {
            let excerpt = Text::new(text, true)
                .excerpt(Place { line: line as usize, column: column as usize });
            Stop {
                status,
                origin: format!("{name}:{line}:{column}"),
                message: format!("{message}\n{excerpt}"),
            }
        }
    }
}

fn report(
    events: &[Event],
    input: &Text,
    check_file: &str,
    arguments: &Arguments,
    log: &mut Log,
) -> Status {
    let failed = events.iter().any(|event| event.result.is_failure());
    let dump = arguments.dump.unwrap_or(Dump::OnFailure);
    // Successes go into the dump, unless there never is one.
    for event in events.iter().filter(|event| event.result.is_failure() || dump == Dump::Never) {
        let origin = match event.directive.line {
            0 => "FileCheck".to_owned(),
            line => format!("{check_file}:{line}"),
        };
        let severity = if event.result.is_failure() { Severity::Error } else { Severity::Remark };
        log.say(&origin, severity, &Failure::explain(event, input).to_string());
    }
    if dump == Dump::Always || (dump == Dump::OnFailure && failed) {
        let default = if dump == Dump::Always { dump::Filter::All } else { dump::Filter::Error };
        let context = arguments.dump_context.unwrap_or(DEFAULT_CONTEXT) as usize;
        let _ = dump::write(
            &mut log.out,
            events,
            input,
            arguments.dump_filter.unwrap_or(default),
            context,
        );
    }
    if failed { Status::Failure } else { Status::Success }
}

enum Severity {
    Error,
    Remark,
}

struct Log<'a> {
    out: BufWriter<&'a mut dyn Write>,
    color: bool,
}

impl Log<'_> {
    fn say(&mut self, origin: &str, severity: Severity, message: &str) {
        let severity = match (severity, self.color) {
            (Severity::Error, false) => "error",
            (Severity::Error, true) => "\x1b[1;31merror\x1b[0m",
            (Severity::Remark, false) => "remark",
            (Severity::Remark, true) => "\x1b[1;32mremark\x1b[0m",
        };
        let _ = writeln!(self.out, "{origin}: {severity}: {message}");
    }
}
