//! The substitutions that work on a command's text: `%(line)`, `%if` and those made by `DEFINE`.
//!
//! All of them leave `%%` alone; the shell's lexer turns it into `%`.

use super::condition::{self, Features};
use regex::{Captures, Regex};
use std::sync::LazyLock;

const MAX_NESTING: usize = 200;
/// Definitions that each use the one before twice would otherwise grow without bound.
const MAX_COMMAND_BYTES: usize = 16 << 20;

pub(super) fn line_numbers(text: &str, line: u32) -> String {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"%\(line(?: *([+-]) *([0-9]{1,18}))?\)").expect("the regex is valid")
    });
    let replace = |found: &Captures| {
        let distance: i64 =
            found.get(2).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0);
        let backwards = found.get(1).is_some_and(|sign| sign.as_str() == "-");
        (i64::from(line) + if backwards { -distance } else { distance }).to_string()
    };
    LINE.replace_all(text, replace).into_owned()
}

/// Replaces each `%if CONDITION %{ … %}`, with or without `%else %{ … %}`, by the branch that applies.
pub(super) fn conditionals(text: &str, features: &Features) -> Result<String, String> {
    Conditionals { rest: text, features }.block(0)
}

struct Conditionals<'a> {
    rest: &'a str,
    features: &'a Features,
}

impl Conditionals<'_> {
    /// Expands up to the end of the text or, when nested, through the `%}` that ends the block.
    fn block(&mut self, depth: usize) -> Result<String, String> {
        if depth > MAX_NESTING {
            return Err(format!("`%if` is nested more than {MAX_NESTING} deep"));
        }
        let mut expanded = String::new();
        while let Some((before, after)) = self.rest.split_once('%') {
            expanded += before;
            if let Some(rest) = after.strip_prefix("if ") {
                self.rest = rest;
                expanded += &self.conditional(depth)?;
            } else if let Some(rest) = after.strip_prefix('}').filter(|_| depth > 0) {
                self.rest = rest;
                return Ok(expanded);
            } else {
                self.rest = after.strip_prefix('%').unwrap_or(after);
                expanded += if after.starts_with('%') { "%%" } else { "%" };
            }
        }
        if depth > 0 {
            Err("a `%{` is not closed by `%}`".to_owned())
        } else {
            Ok(expanded + self.rest)
        }
    }

    fn conditional(&mut self, depth: usize) -> Result<String, String> {
        let (condition, rest) = self.rest.split_once("%{").ok_or("expected `%{` after `%if`")?;
        self.rest = rest;
        let (then, mut otherwise) = (self.block(depth + 1)?, String::new());
        if let Some(rest) = self.rest.trim_start().strip_prefix("%else") {
            self.rest =
                rest.trim_start().strip_prefix("%{").ok_or("expected `%{` after `%else`")?;
            otherwise = self.block(depth + 1)?;
        }
        Ok(if condition::holds(condition, self.features)? { then } else { otherwise })
    }
}

/// Names and values, oldest first. They apply newest first, once each, so a value can use older names.
#[derive(Default)]
pub(super) struct Definitions(Vec<(String, String)>);

impl Definitions {
    pub(super) fn define(&mut self, text: &str) -> Result<(), String> {
        let (name, value) = parse_definition(text)?;
        if self.0.iter().any(|(known, _)| *known == name) {
            return Err(format!("`{name}` is already defined; use REDEFINE"));
        }
        self.0.push((name, value));
        Ok(())
    }

    pub(super) fn redefine(&mut self, text: &str) -> Result<(), String> {
        let (name, value) = parse_definition(text)?;
        let known = self.0.iter_mut().find(|(known, _)| *known == name);
        known.ok_or_else(|| format!("`{name}` is not defined yet; use DEFINE"))?.1 = value;
        Ok(())
    }

    pub(super) fn apply(&self, command: String) -> Result<String, String> {
        self.0.iter().rev().try_fold(command, |command, (name, value)| {
            if command.len() + command.matches(name.as_str()).count() * value.len()
                > MAX_COMMAND_BYTES
            {
                return Err(format!("the command expands to more than {MAX_COMMAND_BYTES} bytes"));
            }
            Ok(command
                .split("%%")
                .map(|part| part.replace(name, value))
                .collect::<Vec<_>>()
                .join("%%"))
        })
    }
}

fn parse_definition(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected `%{name} = value`")?;
    let name = name.trim();
    let inner = name.strip_prefix("%{").and_then(|name| name.strip_suffix('}')).unwrap_or_default();
    let starts_well = inner.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if !starts_well || !inner.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c)) {
        return Err(format!("`{name}` is not a name of the form `%{{name}}`"));
    }
    Ok((name.to_owned(), value.trim().to_owned()))
}
