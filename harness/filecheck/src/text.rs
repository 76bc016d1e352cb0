//! A file as the matcher sees it, and the way back to places in the file as it was saved.

use crate::cursor::is_blank;
use std::cell::OnceCell;

/// A file with CRLF turned into LF and, unless whitespace is strict, each run of blanks into one space.
pub(crate) struct Text<'a> {
    raw: &'a [u8],
    strict: bool,
    pub folded: Vec<u8>,
    /// For each line, its offsets in `folded` and in `raw`. Only diagnostics need it.
    line_starts: OnceCell<Vec<(usize, usize)>>,
}

/// A line and a byte column of the file as it was saved, both from 1.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub line: usize,
    pub column: usize,
}

/// How much of a long line is shown on each side of the place of interest.
const EXCERPT_REACH: usize = 120;

impl<'a> Text<'a> {
    pub(crate) fn new(raw: &'a [u8], strict: bool) -> Self {
        let mut folded = vec![0; raw.len()];
        let (mut len, mut after_blank) = (0, false);
        for (index, &byte) in raw.iter().enumerate() {
            if byte == b'\r' && raw.get(index + 1) == Some(&b'\n') {
                continue;
            }
            // No branch on blanks: they are too frequent and irregular to predict.
            let blank = !strict & is_blank(byte);
            folded[len] = if blank { b' ' } else { byte };
            len += usize::from(!(blank & after_blank));
            after_blank = blank;
        }
        folded.truncate(len);
        Text { raw, strict, folded, line_starts: OnceCell::new() }
    }

    fn line_starts(&self) -> &[(usize, usize)] {
        self.line_starts.get_or_init(|| {
            let newlines =
                memchr::memchr_iter(b'\n', &self.folded).zip(memchr::memchr_iter(b'\n', self.raw));
            std::iter::once((0, 0))
                .chain(newlines.map(|(folded, raw)| (folded + 1, raw + 1)))
                .collect()
        })
    }

    /// The number of lines. What follows the last newline is one, even if empty: a search can start there.
    pub(crate) fn line_count(&self) -> usize {
        self.line_starts().len()
    }

    /// The text of a line as it was saved, without its line break.
    pub(crate) fn line(&self, line: usize) -> &'a [u8] {
        let starts = self.line_starts();
        let end = starts.get(line).map_or(self.raw.len(), |next| next.1 - 1);
        let text = &self.raw[starts[line - 1].1..end];
        text.strip_suffix(b"\r").unwrap_or(text)
    }

    pub(crate) fn place(&self, folded_offset: usize) -> Place {
        let line = self.line_starts().partition_point(|start| start.0 <= folded_offset);
        let steps = folded_offset - self.line_starts()[line - 1].0;
        let text = self.line(line);
        let mut column = 0;
        for _ in 0..steps.min(text.len()) {
            let blanks =
                text[column..].iter().take_while(|&&byte| !self.strict && is_blank(byte)).count();
            column = text.len().min(column + blanks.max(1));
        }
        Place { line, column: column + 1 }
    }

    /// The line at `place`, and under it a caret, both indented.
    pub(crate) fn excerpt(&self, place: Place) -> String {
        let line = self.line(place.line);
        let (before, after) = line.split_at(line.len().min(place.column - 1));
        let before = printable(&before[before.len().saturating_sub(EXCERPT_REACH)..]);
        let after = printable(&after[..after.len().min(EXCERPT_REACH)]);
        format!("    {before}{after}\n    {}^", " ".repeat(before.chars().count()))
    }
}

/// Text that takes one terminal cell a character, so that a caret under it lines up.
pub(crate) fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(char::is_control, " ")
}

pub(crate) fn saturate(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}
