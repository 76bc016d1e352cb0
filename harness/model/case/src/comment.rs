//! Tells a case's comments from its code, and writes comments that mean nothing to any tool.

use crate::{Case, Language};

/// The part of a comment that is on one line, without its markers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Comment<'a> {
    /// From 1.
    pub line: u32,
    /// The bytes of the file before `text`, and those of its line.
    pub offset: usize,
    pub column: usize,
    pub text: &'a str,
    /// It is a line comment with no code before it, which is where a header may be.
    pub stands_alone: bool,
}

/// Quotes hide a comment's marker, up to the end of their line.
pub(crate) fn comments(text: &str, language: Language) -> Vec<Comment<'_>> {
    let (mut found, mut start, mut in_block) = (Vec::new(), 0, false);
    for (whole, line) in text.split_inclusive('\n').zip(1..) {
        let content = whole.trim_end_matches(['\r', '\n']);
        let mut add = |column: usize, len: usize, stands_alone| {
            let text = &content[column..column + len];
            found.push(Comment { line, offset: start + column, column, text, stands_alone });
        };
        let mut at = 0;
        while at < content.len() {
            let rest = &content.as_bytes()[at..];
            if in_block {
                let end = content[at..].find("*/");
                add(at, end.unwrap_or(rest.len()), false);
                in_block = end.is_none();
                at += end.map_or(rest.len(), |len| len + 2);
            } else if rest.starts_with(language.comment().as_bytes()) {
                let marker = language.comment().len();
                add(at + marker, rest.len() - marker, content[..at].trim().is_empty());
                break;
            } else if rest.starts_with(b"/*") {
                (at, in_block) = (at + 2, true);
            } else {
                at += quoted_len(rest, language).unwrap_or(1);
            }
        }
        start += whole.len();
    }
    found
}

/// The length of the string or character that `code` starts with.
fn quoted_len(code: &[u8], language: Language) -> Option<usize> {
    let quote = *code.first().filter(|byte| matches!(byte, b'"' | b'\''))?;
    let mut at = 1;
    loop {
        match *code.get(at)? {
            byte if byte == quote => return Some(at + 1),
            b'\\' if language != Language::Llvm => at += 2,
            _ => at += 1,
        }
    }
}

impl Case {
    /// The source with spaces for its code. Only this can hold a directive: a name or a string
    /// that looks like one is not one.
    pub fn comments(&self) -> String {
        let mut text = blanked(&self.source);
        for Comment { offset, text: comment, .. } in comments(&self.source, self.language) {
            text.replace_range(offset..offset + comment.len(), comment);
        }
        text
    }

    /// The source without its comments. Lines keep their numbers.
    pub fn code(&self) -> String {
        let (mut text, mut copied) = (String::new(), 0);
        for Comment { offset, text: comment, .. } in comments(&self.source, self.language) {
            let before = &self.source[copied..offset];
            text += before
                .strip_suffix(self.language.comment())
                .map_or(before, |code| code.trim_end_matches([' ', '\t']));
            copied = offset + comment.len();
        }
        text + &self.source[copied..]
    }
}

fn blanked(text: &str) -> String {
    text.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect()
}

impl Language {
    /// A comment of one line in which `text` is only text, to warpcheck, lit, FileCheck and the
    /// compiler. `opening` is a word of prose, so that the comment does not start like a header.
    ///
    /// What would give it a meaning is put in brackets: `RUN:` becomes `RUN[:]`.
    pub fn remark(self, opening: &'static str, text: &str) -> String {
        let mut line = format!("{} {opening} ", self.comment());
        for c in text.chars() {
            match c {
                _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') => line.push(' '),
                _ if gives_meaning(&line, c) => line.extend(['[', c, ']']),
                _ => line.push(c),
            }
        }
        line.truncate(line.trim_end().len());
        // In C, either would join the next line to this one.
        let continues = line.ends_with('\\') || line.ends_with("??/");
        line + if continues { " .\n" } else { "\n" }
    }
}

/// Whether `c` would complete a keyword of lit or a directive.
fn gives_meaning(before: &str, c: char) -> bool {
    let is_word = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let word = before.chars().rev().take_while(is_word);
    match c {
        ':' => before.ends_with('}') || word.filter(char::is_ascii_uppercase).nth(1).is_some(),
        '.' => before.ends_with("END"),
        '-' => before.ends_with("COUNT"),
        _ => false,
    }
}
