//! A file as the matcher sees it, and the way back to places in the file as it was saved.

use crate::cursor::is_blank;
use std::borrow::Cow;
use std::cell::OnceCell;

/// A file with CRLF turned into LF and, unless whitespace is strict, each run of blanks into one space.
pub(crate) struct Text<'a> {
    raw: &'a [u8],
    strict: bool,
    pub folded: Cow<'a, [u8]>,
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
        let unchanged = strict && memchr::memchr(b'\r', raw).is_none();
        let folded = if unchanged { Cow::Borrowed(raw) } else { Cow::Owned(fold(raw, !strict)) };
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

/// On a large input this is most of the work, so it has no branch that depends on the text: a pass
/// that vectorises marks the bytes of a block to keep, and a second one packs them.
fn fold(raw: &[u8], fold_blanks: bool) -> Vec<u8> {
    const BLOCK: usize = 256;
    let mut folded = Vec::with_capacity(raw.len());
    // A block, between the byte before it and the byte after it.
    let mut window = [0; BLOCK + 2];
    for (index, block) in raw.chunks(BLOCK).enumerate() {
        window[0] = window[BLOCK];
        window[1..=block.len()].copy_from_slice(block);
        window[block.len() + 1] = raw.get((index + 1) * BLOCK).copied().unwrap_or(0);
        let (mut bytes, mut kept) = ([0; BLOCK], [0; BLOCK]);
        for at in 0..BLOCK {
            let (before, byte, after) = (window[at], window[at + 1], window[at + 2]);
            let blank = fold_blanks & is_blank(byte);
            bytes[at] = if blank { b' ' } else { byte };
            kept[at] = u8::from(!(blank & is_blank(before) | (byte == b'\r') & (after == b'\n')));
        }
        let mut len = 0;
        for at in 0..block.len() {
            bytes[len % BLOCK] = bytes[at];
            len += usize::from(kept[at]);
        }
        folded.extend_from_slice(&bytes[..len]);
    }
    folded
}

/// Text that takes one terminal cell a character, so that a caret under it lines up.
pub(crate) fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(char::is_control, " ")
}

pub(crate) fn saturate(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_does_not_depend_on_where_blocks_end() {
        for padding in 240..270 {
            let text = |tail: &str| ("x".repeat(padding) + tail).into_bytes();
            assert_eq!(fold(&text("\t \ta\r\r\n b\r"), true), text(" a\r\n b\r"));
            assert_eq!(fold(&text("\t \r\n"), false), text("\t \n"));
        }
    }
}
