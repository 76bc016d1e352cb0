//! The command line, in LLVM's style: one dash or two, and a value after `=` or in the next word.

use super::dump::Filter;
use crate::cursor::Cursor;
use crate::matcher::Verbosity;
use crate::options::Options;

/// In order of precedence when the option is repeated, lowest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dump {
    Never,
    OnFailure,
    Always,
    Help,
}

#[derive(Default)]
pub(super) struct Arguments {
    pub options: Options,
    pub check_file: Option<Vec<u8>>,
    pub input_file: Option<Vec<u8>>,
    pub dump: Option<Dump>,
    pub dump_filter: Option<Filter>,
    pub dump_context: Option<u32>,
    pub color: bool,
    verbose: bool,
    very_verbose: bool,
}

pub(super) enum Request {
    Check(Box<Arguments>),
    Help,
    Version,
}

/// Every LLVM tool takes these. They change nothing that FileCheck does.
const INERT_SWITCHES: [&str; 10] = [
    "debug-counter-break-on-last",
    "disable-symbolication",
    "print-all-options",
    "print-debug-counter",
    "print-debug-counter-queries",
    "print-options",
    "sort-timers",
    "stats",
    "stats-json",
    "track-memory",
];
const INERT_SETTINGS: [&str; 3] = ["crash-diagnostics-dir", "info-output-file", "rng-seed"];

pub(super) fn parse(words: Vec<Vec<u8>>) -> Result<Request, String> {
    let mut arguments = Box::<Arguments>::default();
    // A later `--help` wins over a mistake.
    let mut first_mistake = Ok(());
    let mut words = words.into_iter();
    let mut options_ended = false;
    while let Some(word) = words.next() {
        if word == b"--" && !options_ended {
            options_ended = true;
        } else if options_ended || word.len() < 2 || word[0] != b'-' {
            if arguments.check_file.replace(word).is_some() {
                first_mistake =
                    first_mistake.and(Err("there is more than one check file".to_owned()));
            }
        } else {
            match arguments.option(&word, &mut words) {
                Ok(Some(request)) => return Ok(request),
                Ok(None) => {}
                Err(why) => {
                    first_mistake =
                        first_mistake.and(Err(format!("{}: {why}", Cursor::new(&word).text())))
                }
            }
        }
    }
    first_mistake?;
    Ok(if arguments.dump == Some(Dump::Help) { Request::Help } else { Request::Check(arguments) })
}

impl Arguments {
    pub(super) fn verbosity(&self) -> Verbosity {
        match (self.very_verbose, self.verbose) {
            (true, _) => Verbosity::Everything,
            (false, true) => Verbosity::Matches,
            (false, false) => Verbosity::Failures,
        }
    }

    fn option(
        &mut self,
        word: &[u8],
        later: &mut impl Iterator<Item = Vec<u8>>,
    ) -> Result<Option<Request>, String> {
        let mut cursor = Cursor::new(&word[1..]);
        cursor.eat("-");
        // Options of one letter can be grouped: `-vDX=1`.
        while matches!(cursor.rest, [b'v', b'D' | b'h', ..] | [b'v', b'v', b'v' | b'D' | b'h', ..])
        {
            cursor.take(1);
            self.verbose = true;
        }
        if cursor.eat("D") {
            if cursor.is_empty() {
                return Err("the definition goes in the same word: -DNAME=VALUE".to_owned());
            }
            self.options.defines.push(cursor.rest.to_vec());
            return Ok(None);
        }
        let (name, value) = match cursor.take_until("=") {
            Some(name) => (name.text(), Some(cursor.rest)),
            None => (cursor.text(), None),
        };
        match (&*name, value) {
            ("h" | "help" | "help-hidden" | "help-list" | "help-list-hidden", None) => {
                return Ok(Some(Request::Help));
            }
            ("version", None) => return Ok(Some(Request::Version)),
            _ if INERT_SWITCHES.contains(&&*name) => _ = boolean(value)?,
            _ => match self.switch(&name) {
                Some(switch) => *switch = boolean(value)?,
                None => self.setting(&name, || {
                    value
                        .map(<[u8]>::to_vec)
                        .or_else(|| later.next())
                        .ok_or_else(|| "it needs a value".to_owned())
                })?,
            },
        }
        Ok(None)
    }

    fn switch(&mut self, name: &str) -> Option<&mut bool> {
        Some(match name {
            "allow-deprecated-dag-overlap" => &mut self.options.allow_dag_overlap,
            "allow-empty" => &mut self.options.allow_empty,
            "allow-unused-prefixes" => &mut self.options.allow_unused_prefixes,
            "enable-var-scope" => &mut self.options.enable_var_scope,
            "ignore-case" => &mut self.options.ignore_case,
            "match-full-lines" => &mut self.options.match_full_lines,
            "strict-whitespace" => &mut self.options.strict_whitespace,
            "color" => &mut self.color,
            "v" => &mut self.verbose,
            "vv" => &mut self.very_verbose,
            _ => return None,
        })
    }

    fn setting(
        &mut self,
        name: &str,
        value: impl FnOnce() -> Result<Vec<u8>, String>,
    ) -> Result<(), String> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        match name {
            "check-prefix" => self.options.check_prefixes.push(text(&value()?)),
            "check-prefixes" => {
                self.options.check_prefixes.extend(value()?.split(|&byte| byte == b',').map(text))
            }
            "comment-prefixes" => {
                self.options.comment_prefixes.extend(value()?.split(|&byte| byte == b',').map(text))
            }
            "implicit-check-not" => self.options.implicit_check_not.push(value()?),
            "input-file" => self.input_file = Some(value()?),
            "dump-input" => {
                let choices = [
                    ("help", Dump::Help),
                    ("always", Dump::Always),
                    ("fail", Dump::OnFailure),
                    ("never", Dump::Never),
                ];
                self.dump = self.dump.max(Some(choose(&value()?, choices)?));
            }
            "dump-input-filter" => {
                let choices = [
                    ("all", Filter::All),
                    ("annotation-full", Filter::AnnotationFull),
                    ("annotation", Filter::Annotation),
                    ("error", Filter::Error),
                ];
                self.dump_filter = self.dump_filter.max(Some(choose(&value()?, choices)?));
            }
            "dump-input-context" => {
                self.dump_context = self.dump_context.max(Some(number(&value()?)?))
            }
            _ if INERT_SETTINGS.contains(&name) => _ = value()?,
            _ => return Err("unknown option; see --help".to_owned()),
        }
        Ok(())
    }
}

fn boolean(value: Option<&[u8]>) -> Result<bool, String> {
    match value.unwrap_or_default() {
        b"" | b"1" | b"true" | b"True" | b"TRUE" => Ok(true),
        b"0" | b"false" | b"False" | b"FALSE" => Ok(false),
        _ => Err("the value must be true or false".to_owned()),
    }
}

fn number(value: &[u8]) -> Result<u32, String> {
    let mut cursor = Cursor::new(value);
    let number = cursor.integer().and_then(|number| u32::try_from(number).ok());
    number
        .filter(|_| cursor.is_empty())
        .ok_or_else(|| format!("the value must be a number from 0 to {}", u32::MAX))
}

fn choose<T: Copy>(value: &[u8], choices: [(&str, T); 4]) -> Result<T, String> {
    let chosen =
        choices.iter().find(|(name, _)| name.as_bytes() == value).map(|&(_, choice)| choice);
    chosen.ok_or_else(|| {
        format!("the value must be one of {}", choices.map(|(name, _)| name).join(", "))
    })
}
