//! Sets of bytes, and the bracket expressions that spell them.

use crate::cursor::Cursor;
use crate::error::Parsed;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    pub(super) const ALL: ByteSet = ByteSet([u64::MAX; 4]);

    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    pub(super) fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte / 64)] |= 1 << (byte % 64);
    }

    pub(super) fn add(&mut self, other: &ByteSet) {
        self.0 = std::array::from_fn(|word| self.0[word] | other.0[word]);
    }

    /// Every other byte but the newline.
    pub(super) fn negated(mut self) -> ByteSet {
        self.insert(b'\n');
        ByteSet(self.0.map(|word| !word))
    }

    fn with_both_cases(mut self) -> ByteSet {
        for lower in b'a'..=b'z' {
            let upper = lower.to_ascii_uppercase();
            if self.contains(lower) || self.contains(upper) {
                self.insert(lower);
                self.insert(upper);
            }
        }
        self
    }
}

/// Parses what follows a `[`, through the closing `]`.
pub(super) fn parse(cursor: &mut Cursor, ignore_case: bool) -> Parsed<ByteSet> {
    let mut set = ByteSet::default();
    let negated = cursor.eat("^");
    if let Some(first @ (b']' | b'-')) = cursor.peek() {
        cursor.take(1);
        set.insert(first);
    }
    while !cursor.eat("]") {
        if cursor.eat("-]") {
            set.insert(b'-');
            break;
        }
        term(cursor, &mut set)?;
    }
    if ignore_case {
        set = set.with_both_cases();
    }
    Ok(if negated { set.negated() } else { set })
}

fn term(cursor: &mut Cursor, set: &mut ByteSet) -> Parsed<()> {
    let start = *cursor;
    if cursor.eat("[:") {
        let member = cursor.take_until(":]").and_then(|name| class(name.rest));
        let member = member.ok_or_else(|| start.error("unknown character class"))?;
        (0..128).filter(member).for_each(|byte| set.insert(byte));
    } else if cursor.eat("[=") {
        if matches!(cursor.peek(), Some(b'-' | b']')) {
            return start.fail("unknown equivalence class");
        }
        set.insert(named_byte(cursor, "=]")?);
    } else if cursor.sees("-") {
        return start.fail("a `-` that is not in a range must come first or last in the brackets");
    } else {
        let low = range_end(cursor)?;
        let high = if !cursor.sees("-]") && cursor.eat("-") { range_end(cursor)? } else { low };
        // FileCheck orders bytes as signed chars.
        let range = low.cast_signed()..=high.cast_signed();
        if range.is_empty() {
            return start.fail("the range is backwards");
        }
        range.for_each(|byte| set.insert(byte.cast_unsigned()));
    }
    Ok(())
}

fn range_end(cursor: &mut Cursor) -> Parsed<u8> {
    if cursor.eat("[.") {
        return named_byte(cursor, ".]");
    }
    cursor.next_byte().ok_or_else(|| cursor.error("a `[` is not closed"))
}

fn class(name: &[u8]) -> Option<fn(&u8) -> bool> {
    Some(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| matches!(byte, b' ' | b'\t'),
        b"cntrl" => |byte| *byte != 0 && byte.is_ascii_control(),
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}

/// POSIX's names for characters: runs of consecutive bytes, each from its first byte. `/` separates synonyms.
const NAMES: [(u8, &str); 5] = [
    (
        0,
        "NUL SOH STX ETX EOT ENQ ACK BEL/alert BS/backspace HT/tab LF/newline VT/vertical-tab FF/form-feed \
         CR/carriage-return SO SI DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC IS4/FS IS3/GS IS2/RS IS1/US",
    ),
    (
        b' ',
        "space exclamation-mark quotation-mark number-sign dollar-sign percent-sign ampersand apostrophe \
         left-parenthesis right-parenthesis asterisk plus-sign comma hyphen/hyphen-minus period/full-stop \
         slash/solidus",
    ),
    (
        b'0',
        "zero one two three four five six seven eight nine colon semicolon less-than-sign equals-sign \
         greater-than-sign question-mark commercial-at",
    ),
    (
        b'[',
        "left-square-bracket backslash/reverse-solidus right-square-bracket circumflex/circumflex-accent \
         underscore/low-line grave-accent",
    ),
    (b'{', "left-brace/left-curly-bracket vertical-line right-brace/right-curly-bracket tilde DEL"),
];

fn named_byte(cursor: &mut Cursor, closer: &str) -> Parsed<u8> {
    let name =
        cursor.take_until(closer).ok_or_else(|| cursor.error(format!("expected `{closer}`")))?;
    if let [byte] = name.rest {
        return Ok(*byte);
    }
    NAMES
        .iter()
        .flat_map(|&(first, names)| (first..).zip(names.split(' ')))
        .find(|(_, synonyms)| synonyms.split('/').any(|synonym| synonym.as_bytes() == name.rest))
        .map(|(byte, _)| byte)
        .ok_or_else(|| name.error("unknown character name"))
}
