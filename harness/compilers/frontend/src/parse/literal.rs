//! Number and character literals.

use crate::{ast::ExprKind, constant, error::Result, lex::Token};
use catalog::builtins::Scalar::{self, Int, Long, LongLong, UInt, ULong, ULongLong};

const MAX_DIGITS: usize = 1200;

pub(super) fn number(token: &Token) -> Result<ExprKind> {
    let text = token.text.replace('\'', "").to_ascii_lowercase();
    let is_float = text.contains(['.', if text.starts_with("0x") { 'p' } else { 'e' }]);
    let parsed =
        (text.len() <= MAX_DIGITS).then(|| if is_float { float(&text) } else { integer(&text) });
    let malformed = || format!("`{:.40}` is not a number of any supported type", token.text);
    parsed.flatten().ok_or_else(|| token.place.error(malformed()))
}

fn float(text: &str) -> Option<ExprKind> {
    let suffixes = [
        ("f16", Scalar::Float16),
        ("h", Scalar::Float16),
        ("f", Scalar::Float),
        ("", Scalar::Double),
    ];
    let (digits, name) =
        suffixes.into_iter().find_map(|(it, name)| Some((text.strip_suffix(it)?, name)))?;
    let mut complete = digits.ends_with(|last: char| last.is_ascii_digit() || last == '.');
    complete &= !digits.starts_with("0x") || digits.contains('p');
    Some(ExprKind::Float(constant::parse_float(Some(digits).filter(|_| complete)?, name)?, name))
}

fn integer(text: &str) -> Option<ExprKind> {
    let (body, suffix) = text.split_at(text.trim_end_matches(['u', 'l']).len());
    let (digits, radix) = match body.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (body, if body.starts_with('0') { 8 } else { 10 }),
    };
    let candidates: &[Scalar] = match (suffix, radix) {
        ("", 10) => &[Int, Long, LongLong, ULongLong],
        ("", _) => &[Int, UInt, Long, ULong, LongLong, ULongLong],
        ("u", _) => &[UInt, ULong, ULongLong],
        ("l", 10) => &[Long, LongLong, ULongLong],
        ("l", _) => &[Long, ULong, LongLong, ULongLong],
        ("ul" | "lu", _) => &[ULong, ULongLong],
        ("ll", _) => &[LongLong, ULongLong],
        ("ull" | "llu", _) => &[ULongLong],
        _ => return None,
    };
    Some(ExprKind::Integer(u64::from_str_radix(digits, radix).ok()?, candidates))
}

pub(super) fn character(token: &Token) -> Result<ExprKind> {
    const ESCAPES: [&[u8]; 2] = [b"abfnrtv\\'\"?", b"\x07\x08\x0c\n\r\t\x0b\\'\"?"];
    let inner = &token.text[1..token.text.len() - 1];
    let byte = match inner.as_bytes() {
        [byte] => Some(*byte),
        [b'\\', b'x', ..] => u8::from_str_radix(&inner[2..], 16).ok(),
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&inner[1..], 8).ok(),
        [b'\\', letter] => ESCAPES[0].iter().position(|it| it == letter).map(|at| ESCAPES[1][at]),
        _ => None,
    };
    let byte =
        byte.ok_or_else(|| token.place.error(format!("{:.40} is not one character", token.text)))?;
    Ok(ExprKind::Character(byte as i8))
}
