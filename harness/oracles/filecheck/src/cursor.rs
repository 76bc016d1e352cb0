//! A position in a byte string, shared by all the parsers of this crate.

use crate::error::{ErrorKind, Parsed, SyntaxError};
use num_bigint::BigUint;

/// The bytes that are left to parse, and where they start in the whole text.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub rest: &'a [u8],
    pub offset: usize,
}

pub(crate) fn is_blank(byte: u8) -> bool {
    (byte == b' ') | (byte == b'\t')
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Cursor { rest: text, offset: 0 }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub(crate) fn peek(&self) -> Option<u8> {
        self.rest.first().copied()
    }

    pub(crate) fn sees(&self, text: &str) -> bool {
        self.rest.starts_with(text.as_bytes())
    }

    pub(crate) fn position(&self, byte: u8) -> Option<usize> {
        memchr::memchr(byte, self.rest)
    }

    /// Splits off the next `len` bytes.
    pub(crate) fn take(&mut self, len: usize) -> Cursor<'a> {
        let (taken, rest) = self.rest.split_at(len);
        let taken = Cursor { rest: taken, offset: self.offset };
        *self = Cursor { rest, offset: self.offset + len };
        taken
    }

    pub(crate) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> Cursor<'a> {
        self.take(self.rest.iter().take_while(|&&byte| wanted(byte)).count())
    }

    /// Splits off what comes before `delimiter`, and skips the delimiter too.
    pub(crate) fn take_until(&mut self, delimiter: &str) -> Option<Cursor<'a>> {
        let len =
            self.rest.windows(delimiter.len()).position(|window| window == delimiter.as_bytes())?;
        let taken = self.take(len);
        self.take(delimiter.len());
        Some(taken)
    }

    pub(crate) fn next_byte(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        self.take(1);
        Some(byte)
    }

    pub(crate) fn eat(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        if seen {
            self.take(text.len());
        }
        seen
    }

    pub(crate) fn skip_blanks(&mut self) {
        self.take_while(is_blank);
    }

    pub(crate) fn trim_end(&mut self) {
        let blanks = self.rest.iter().rev().take_while(|&&byte| is_blank(byte)).count();
        self.rest = &self.rest[..self.rest.len() - blanks];
    }

    /// Reads decimal digits. None if there are none or the number is too big.
    pub(crate) fn decimal(&mut self) -> Option<u32> {
        self.take_while(|byte| byte.is_ascii_digit()).text().parse().ok()
    }

    pub(crate) fn digits(&mut self, radix: u32) -> Option<BigUint> {
        BigUint::parse_bytes(self.take_while(|byte| char::from(byte).is_digit(radix)).rest, radix)
    }

    /// Reads an integer whose prefix gives its radix: `0x`, `0b`, `0o`, or a bare `0` for octal.
    pub(crate) fn integer(&mut self) -> Option<BigUint> {
        let (prefix, radix) = match self.rest {
            [b'0', b'x' | b'X', ..] => (2, 16),
            [b'0', b'b' | b'B', ..] => (2, 2),
            [b'0', b'o', ..] => (2, 8),
            [b'0', ..] => (0, 8),
            _ => (0, 10),
        };
        self.take(prefix);
        self.digits(radix)
    }

    pub(crate) fn text(&self) -> std::borrow::Cow<'a, str> {
        String::from_utf8_lossy(self.rest)
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError { offset: self.offset, message: message.into(), kind: ErrorKind::Syntax }
    }

    pub(crate) fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(self.error(message))
    }
}
