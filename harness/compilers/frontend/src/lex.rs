//! Source text to lines of preprocessing tokens.

use crate::error::{Place, Result};
use std::rc::Rc;

pub(crate) type Name = Rc<str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    Number,
    Character,
    String,
    /// Punctuation, or any other character: that is an error only if the parser meets it.
    Mark,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) text: Name,
    pub(crate) place: Place,
    pub(crate) after_space: bool,
    /// It named a macro inside that macro's own expansion, and so is never expanded.
    pub(crate) inert: bool,
}

impl Token {
    pub(crate) fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    pub(crate) fn respelled(&self, kind: Kind, text: &str) -> Self {
        Self { kind, text: text.into(), inert: false, ..self.clone() }
    }
}

const LONG_MARKS: [&str; 24] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", "::",
];

/// The lines that hold tokens, with comments dropped and continued lines joined.
pub(crate) fn lines(source: &str) -> Result<Vec<Vec<Token>>> {
    let mut rest = source;
    let (mut lines, mut line) = (Vec::new(), Vec::new());
    let (mut place, mut after_space) = (Place::START, false);
    while let Some(first) = rest.chars().next() {
        let len = if let Some(len) = blank(rest, place)? {
            if first == '\n' && !line.is_empty() {
                lines.push(std::mem::take(&mut line));
            }
            after_space = true;
            len
        } else {
            let (kind, len) = token(rest, first);
            line.push(Token { kind, text: rest[..len].into(), place, after_space, inert: false });
            after_space = false;
            len
        };
        for character in rest[..len].chars() {
            place = match character {
                '\n' => Place { line: place.line + 1, column: 1 },
                _ => Place { column: place.column + 1, ..place },
            };
        }
        rest = &rest[len..];
    }
    lines.extend((!line.is_empty()).then_some(line));
    Ok(lines)
}

/// The length of the white space, comment or line continuation that starts `text`.
fn blank(text: &str, place: Place) -> Result<Option<usize>> {
    if let Some(comment) = text.strip_prefix("/*") {
        let end = comment.find("*/").ok_or_else(|| place.error("this comment is never closed"))?;
        return Ok(Some(end + 4));
    }
    if text.starts_with("//") {
        let mut ends = text.match_indices('\n').map(|(end, _)| end);
        let end = ends.find(|&end| !text[..end].trim_end_matches([' ', '\t']).ends_with('\\'));
        return Ok(Some(end.unwrap_or(text.len())));
    }
    if let Some(rest) = text.strip_prefix('\\') {
        let next_line = rest.trim_start_matches([' ', '\t']).strip_prefix('\n');
        return Ok(next_line.map(|next| text.len() - next.len()));
    }
    Ok(text.chars().next().filter(|it| it.is_whitespace()).map(char::len_utf8))
}

fn token(text: &str, first: char) -> (Kind, usize) {
    let bytes = text.as_bytes();
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let span = |goes_on: &dyn Fn(usize) -> bool| {
        (1..bytes.len()).take_while(|&at| goes_on(at)).count() + 1
    };
    if first.is_ascii_digit() || first == '.' && bytes.get(1).is_some_and(u8::is_ascii_digit) {
        let in_number = |at: usize| match bytes[at] {
            b'+' | b'-' => b"eEpP".contains(&bytes[at - 1]),
            b'\'' => bytes.get(at + 1).is_some_and(u8::is_ascii_hexdigit),
            byte => in_word(byte) || byte == b'.',
        };
        return (Kind::Number, span(&in_number));
    }
    if in_word(bytes[0]) {
        return (Kind::Word, span(&|at| in_word(bytes[at])));
    }
    if first == '"' || first == '\'' {
        return quoted(bytes);
    }
    let long = LONG_MARKS.iter().find(|mark| text.starts_with(**mark));
    (Kind::Mark, long.map_or(first.len_utf8(), |mark| mark.len()))
}

/// A quote that is never closed makes the rest of its line one stray mark.
fn quoted(bytes: &[u8]) -> (Kind, usize) {
    let mut at = 1;
    while at < bytes.len() && bytes[at] != b'\n' {
        if bytes[at] == bytes[0] {
            return (if bytes[0] == b'"' { Kind::String } else { Kind::Character }, at + 1);
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    (Kind::Mark, at.min(bytes.len()))
}
