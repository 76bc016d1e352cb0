//! Finds the directives of a check file.

use crate::cursor::Cursor;
use crate::error::{Error, ErrorKind, Parsed};
use crate::options::Options;
use memchr::memmem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `CHECK` has a count of 1.
    Count(u32),
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
}

const SUFFIXES: [(&str, Kind); 6] = [
    ("NEXT", Kind::Next),
    ("SAME", Kind::Same),
    ("EMPTY", Kind::Empty),
    ("NOT", Kind::Not),
    ("DAG", Kind::Dag),
    ("LABEL", Kind::Label),
];

const COMBINED_WITH_NOT: [&str; 8] = [
    "DAG-NOT:",
    "NOT-DAG:",
    "NEXT-NOT:",
    "NOT-NEXT:",
    "SAME-NOT:",
    "NOT-SAME:",
    "EMPTY-NOT:",
    "NOT-EMPTY:",
];

/// A directive whose pattern is not parsed yet.
pub(crate) struct Found<'a> {
    pub kind: Kind,
    pub literal: bool,
    pub line: u32,
    /// From the prefix to the end of the line.
    pub whole: Cursor<'a>,
    pub pattern: Cursor<'a>,
}

struct Prefix<'a> {
    name: &'a str,
    is_comment: bool,
    used: bool,
    /// Its next occurrence, as of the last search.
    next: Option<usize>,
}

pub(crate) struct Scanner<'a> {
    cursor: Cursor<'a>,
    line: u32,
    prefixes: Vec<Prefix<'a>>,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

fn or_default<'a>(given: &'a [String], default: &[&'a str]) -> Vec<&'a str> {
    if given.is_empty() { default.to_vec() } else { given.iter().map(String::as_str).collect() }
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a [u8], options: &'a Options) -> Result<Self, Error> {
        let checks =
            or_default(&options.check_prefixes, &["CHECK"]).into_iter().map(|name| (name, false));
        let comments = or_default(&options.comment_prefixes, &["COM", "RUN"])
            .into_iter()
            .map(|name| (name, true));
        let mut prefixes: Vec<Prefix> = Vec::new();
        for (name, is_comment) in checks.chain(comments) {
            let problem = if name.is_empty() || !name.bytes().all(is_word) {
                "must be one or more letters, digits, hyphens and underscores"
            } else if prefixes.iter().any(|earlier| earlier.name == name) {
                "occurs twice among the check and comment prefixes"
            } else {
                prefixes.push(Prefix {
                    name,
                    is_comment,
                    used: false,
                    next: memmem::find(text, name.as_bytes()),
                });
                continue;
            };
            return Err(Error::unplaced(
                ErrorKind::Options,
                format!("the prefix `{name}` {problem}"),
            ));
        }
        Ok(Scanner { cursor: Cursor::new(text), line: 1, prefixes })
    }

    /// The check prefixes that have started a directive so far, if `used`, or else those that have not.
    pub(crate) fn check_prefixes(&self, used: bool) -> Vec<&'a str> {
        self.prefixes
            .iter()
            .filter(|prefix| !prefix.is_comment && prefix.used == used)
            .map(|p| p.name)
            .collect()
    }

    pub(crate) fn next_directive(&mut self) -> Parsed<Option<Found<'a>>> {
        while let Some((index, at)) = self.next_prefix() {
            let skipped = self.cursor.take(at - self.cursor.offset).rest;
            self.line = self
                .line
                .saturating_add(crate::text::saturate(memchr::memchr_iter(b'\n', skipped).count()));
            let prefix = &mut self.prefixes[index];
            let mut start = self.cursor;
            self.cursor.take(prefix.name.len());
            let starts_word = skipped.last().is_none_or(|&byte| !is_word(byte));
            if starts_word && prefix.is_comment && self.cursor.sees(":") {
                self.rest_of_line();
                continue;
            }
            let mut after = self.cursor;
            let suffix = if starts_word && !prefix.is_comment { suffix(&mut after)? } else { None };
            let Some((kind, literal)) = suffix else {
                self.cursor.take_while(is_word);
                continue;
            };
            prefix.used = true;
            // When a file ends at the colon, FileCheck takes the suffix itself for the pattern.
            if !after.is_empty() {
                self.cursor = after;
            }
            let pattern = self.rest_of_line();
            let whole = start.take(self.cursor.offset - start.offset);
            return Ok(Some(Found { kind, literal, line: self.line, whole, pattern }));
        }
        Ok(None)
    }

    fn rest_of_line(&mut self) -> Cursor<'a> {
        self.cursor.take_while(|byte| byte != b'\n' && byte != b'\r')
    }

    /// The index and offset of the first prefix ahead; of several at one offset, the longest.
    fn next_prefix(&mut self) -> Option<(usize, usize)> {
        let Cursor { rest, offset } = self.cursor;
        for prefix in &mut self.prefixes {
            if prefix.next.is_some_and(|next| next < offset) {
                prefix.next =
                    memmem::find(rest, prefix.name.as_bytes()).map(|distance| offset + distance);
            }
        }
        let ahead = self
            .prefixes
            .iter()
            .enumerate()
            .filter_map(|(index, prefix)| Some((index, prefix.next?)));
        ahead.min_by_key(|&(index, at)| (at, std::cmp::Reverse(self.prefixes[index].name.len())))
    }
}

/// Reads from after a check prefix through the colon: the kind, and whether it is literal. None if it is just text.
fn suffix(cursor: &mut Cursor) -> Parsed<Option<(Kind, bool)>> {
    let start = *cursor;
    let misspelled = cursor.eat("_");
    let kind = if !misspelled && !cursor.eat("-") {
        Kind::Count(1)
    } else if cursor.eat("COUNT-") {
        match (cursor.decimal(), cursor.peek()) {
            (Some(count @ 1..=0x7fff_ffff), Some(b':' | b'{')) => Kind::Count(count),
            _ => return start.fail("expected `-COUNT-N:`, where N is a positive number"),
        }
    } else if COMBINED_WITH_NOT.iter().any(|combination| cursor.sees(combination)) {
        return start.fail("`-NOT` cannot be combined with another suffix");
    } else {
        let Some(&(_, kind)) = SUFFIXES.iter().find(|(name, _)| cursor.eat(name)) else {
            return Ok(None);
        };
        kind
    };
    let Some(literal) = modifiers(cursor) else { return Ok(None) };
    if misspelled {
        return start.fail("misspelled directive: the suffix is joined with `-`, not `_`");
    }
    Ok(Some((kind, literal)))
}

/// Reads `:` (false) or `{LITERAL}:` (true).
fn modifiers(cursor: &mut Cursor) -> Option<bool> {
    if !cursor.eat("{") {
        return cursor.eat(":").then_some(false);
    }
    let is_space = |byte| matches!(byte, b' ' | b'\t'..=b'\r');
    loop {
        cursor.take_while(is_space);
        cursor.eat("LITERAL").then_some(())?;
        cursor.take_while(is_space);
        if !cursor.eat(",") {
            return cursor.eat("}:").then_some(true);
        }
    }
}
