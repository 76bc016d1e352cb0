//! The keyword lines of a test: what to run, and under which conditions.

mod condition;
mod expand;

pub(crate) use condition::Features;

use regex::Regex;
use std::sync::LazyLock;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub(crate) struct ScriptError {
    pub line: u32,
    pub message: String,
}

#[derive(Default)]
pub(crate) struct Script {
    /// Each RUN line's number and its text, with `%if` and definitions expanded.
    pub commands: Vec<(u32, String)>,
    /// Why the test does not apply here.
    pub unsupported: Option<String>,
    /// The `XFAIL` condition that holds.
    pub expected_failure: Option<String>,
    pub retries: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
enum Keyword {
    Run,
    Define,
    Redefine,
    Requires,
    Unsupported,
    Xfail,
    AllowRetries,
}

/// A keyword line, with those that continue it.
struct Entry {
    keyword: Keyword,
    line: u32,
    text: String,
}

/// As in lit, a keyword counts wherever it is in its line, even at the end of a longer word.
static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(RUN|DEFINE|REDEFINE|REQUIRES|UNSUPPORTED|XFAIL|ALLOW_RETRIES):|END\.")
        .expect("the regex is valid")
});

pub(crate) fn has_keyword(line: &str) -> bool {
    KEYWORD.is_match(line)
}

fn entries(text: &str) -> Result<Vec<Entry>, ScriptError> {
    let mut entries = Vec::new();
    let mut unfinished: Option<Entry> = None;
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    for (line, text) in (1..).zip(text.split(line_end)) {
        let Some(found) = KEYWORD.find(text) else { continue };
        let text = text[found.end()..].trim_end();
        let Ok(keyword) = found.as_str().trim_end_matches(':').parse() else {
            if text.is_empty() {
                break;
            }
            continue;
        };
        if unfinished.as_ref().is_some_and(|entry| entry.keyword != keyword) {
            break;
        }
        let mut entry = unfinished.take().unwrap_or(Entry { keyword, line, text: String::new() });
        let (text, continues) = text.strip_suffix('\\').map_or((text, false), |text| (text, true));
        if matches!(keyword, Keyword::Define | Keyword::Redefine) {
            entry.text.truncate(entry.text.trim_end().len());
            entry.text += &expand::line_numbers(&format!(" {}", text.trim_start()), line);
        } else {
            entry.text += &expand::line_numbers(text, line);
        }
        if continues { unfinished = Some(entry) } else { entries.push(entry) }
    }
    match unfinished {
        Some(Entry { keyword, line, .. }) => Err(ScriptError {
            line,
            message: format!("it ends in `\\`, but no `{keyword}:` line continues it"),
        }),
        None => Ok(entries),
    }
}

impl Script {
    pub(crate) fn parse(text: &str, features: &Features) -> Result<Script, ScriptError> {
        let mut script = Script::default();
        let mut definitions = expand::Definitions::default();
        for entry in entries(text)? {
            let added = script.add(&entry, &mut definitions, features);
            added.map_err(|message| ScriptError { line: entry.line, message })?;
        }
        if script.commands.is_empty() {
            return Err(ScriptError { line: 1, message: "the test has no `RUN:` line".to_owned() });
        }
        Ok(script)
    }

    fn add(
        &mut self,
        entry: &Entry,
        definitions: &mut expand::Definitions,
        features: &Features,
    ) -> Result<(), String> {
        let Entry { keyword, line, text } = entry;
        match keyword {
            Keyword::Run => self
                .commands
                .push((*line, definitions.apply(expand::conditionals(text, features)?)?)),
            Keyword::Define => definitions.define(text)?,
            Keyword::Redefine => definitions.redefine(text)?,
            Keyword::AllowRetries => {
                self.retries = text.trim().parse().map_err(|_| "expected a number of retries")?
            }
            Keyword::Requires | Keyword::Unsupported | Keyword::Xfail => {
                for condition in
                    text.split(',').map(str::trim).filter(|condition| !condition.is_empty())
                {
                    let always = *keyword == Keyword::Xfail && condition == "*";
                    let verdict = match (keyword, always || condition::holds(condition, features)?)
                    {
                        (Keyword::Requires, false) | (Keyword::Unsupported, true) => {
                            &mut self.unsupported
                        }
                        (Keyword::Xfail, true) => &mut self.expected_failure,
                        _ => continue,
                    };
                    verdict.get_or_insert_with(|| format!("{keyword}: {condition}"));
                }
            }
        }
        Ok(())
    }
}
