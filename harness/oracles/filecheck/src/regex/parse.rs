//! The syntax of extended regular expressions.

use super::bracket::{self, ByteSet};
use crate::cursor::Cursor;
use crate::error::Parsed;

const MAX_NESTING: usize = 200;
/// POSIX's `RE_DUP_MAX`.
const MAX_COUNT: u32 = 255;
/// How many elements counted repetitions and back-references may expand to.
const MAX_EXPANSION: usize = 1 << 21;

pub(super) enum Node {
    Byte(u8),
    Set(ByteSet),
    Assert(Assertion),
    Group(usize, Box<Node>),
    BackReference(usize),
    Sequence(Vec<Node>),
    Alternatives(Vec<Node>),
    Repeat { node: Box<Node>, min: u32, max: Option<u32> },
}

impl Node {
    /// Whether its last element is one byte that every match has.
    pub(super) fn ends_in_a_byte(&self) -> bool {
        match self {
            Node::Byte(_) | Node::Set(_) => true,
            Node::Sequence(nodes) => nodes.last().is_some_and(Node::ends_in_a_byte),
            Node::Repeat { node, min: 1.., max: Some(_) } => node.ends_in_a_byte(),
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Assertion {
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
}

impl Assertion {
    pub(super) fn holds(self, haystack: &[u8], at: usize) -> bool {
        let (before, after) = (haystack[..at].last(), haystack.get(at));
        let is_word = |byte: Option<&u8>| {
            byte.is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        match self {
            Assertion::LineStart => before.is_none_or(|&byte| byte == b'\n'),
            Assertion::LineEnd => after.is_none_or(|&byte| byte == b'\n'),
            Assertion::WordStart => !is_word(before) && is_word(after),
            Assertion::WordEnd => is_word(before) && !is_word(after),
        }
    }
}

pub(super) struct Syntax {
    pub root: Node,
    pub groups: usize,
}

pub(super) fn parse(source: Cursor, ignore_case: bool) -> Parsed<Syntax> {
    let mut parser = Parser {
        cursor: source,
        ignore_case,
        group_sizes: Vec::new(),
        size: 0,
        limit: source.rest.len() + MAX_EXPANSION,
    };
    let root = parser.alternatives(0)?;
    if !parser.cursor.is_empty() {
        return parser.cursor.fail("this `)` closes nothing");
    }
    Ok(Syntax { root, groups: parser.group_sizes.len() })
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    ignore_case: bool,
    /// The expanded size of each group, once it is closed.
    group_sizes: Vec<Option<usize>>,
    /// The expanded size of everything so far.
    size: usize,
    limit: usize,
}

impl Parser<'_> {
    fn alternatives(&mut self, depth: usize) -> Parsed<Node> {
        let first = self.sequence(depth)?;
        if !self.cursor.sees("|") {
            return Ok(first);
        }
        let mut branches = vec![first];
        while self.cursor.eat("|") {
            branches.push(self.sequence(depth)?);
        }
        Ok(Node::Alternatives(branches))
    }

    fn sequence(&mut self, depth: usize) -> Parsed<Node> {
        let mut nodes = Vec::new();
        while self.cursor.peek().is_some_and(|byte| byte != b'|' && byte != b')') {
            nodes.push(self.repetition(depth)?);
        }
        if nodes.is_empty() {
            return self.cursor.fail("a regex or an alternative is empty");
        }
        Ok(Node::Sequence(nodes))
    }

    fn sees_repetition(&self) -> bool {
        matches!(self.cursor.rest, [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..])
    }

    fn repetition(&mut self, depth: usize) -> Parsed<Node> {
        if self.sees_repetition() {
            return self.cursor.fail("there is nothing here that can be repeated");
        }
        let size_before = self.size;
        let mut node = self.atom(depth)?;
        self.size += 1;
        if self.sees_repetition() && !matches!(node, Node::Assert(Assertion::LineStart)) {
            let (min, max) = self.bounds()?;
            self.size += (self.size - size_before) * (max.unwrap_or(min).max(1) as usize - 1);
            node = Node::Repeat { node: Box::new(node), min, max };
        }
        if self.size > self.limit {
            return self
                .cursor
                .fail(format!("the regex expands to more than {MAX_EXPANSION} elements"));
        }
        Ok(node)
    }

    fn bounds(&mut self) -> Parsed<(u32, Option<u32>)> {
        let start = self.cursor;
        match self.cursor.next_byte() {
            Some(b'*') => return Ok((0, None)),
            Some(b'+') => return Ok((1, None)),
            Some(b'?') => return Ok((0, Some(1))),
            _ => {}
        }
        let min = self.count()?;
        let max = if !self.cursor.eat(",") {
            Some(min)
        } else if self.cursor.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            Some(self.count()?)
        } else {
            None
        };
        if !self.cursor.eat("}") {
            return start.fail(
                "this `{` is not closed; a count just before `}}` needs parentheses: `{{(x{2})}}`",
            );
        }
        if max.is_some_and(|max| max < min) {
            return start.fail("the least count is above the greatest");
        }
        Ok((min, max))
    }

    fn count(&mut self) -> Parsed<u32> {
        let start = self.cursor;
        let count = self.cursor.decimal().filter(|&count| count <= MAX_COUNT);
        count.ok_or_else(|| start.error(format!("a repetition count is at most {MAX_COUNT}")))
    }

    fn atom(&mut self, depth: usize) -> Parsed<Node> {
        let start = self.cursor;
        Ok(match self.cursor.next_byte() {
            Some(b'(') => self.group(start, depth + 1)?,
            Some(b'^') => Node::Assert(Assertion::LineStart),
            Some(b'$') => Node::Assert(Assertion::LineEnd),
            Some(b'.') => Node::Set(ByteSet::default().negated()),
            Some(b'[') if self.cursor.eat("[:<:]]") => Node::Assert(Assertion::WordStart),
            Some(b'[') if self.cursor.eat("[:>:]]") => Node::Assert(Assertion::WordEnd),
            Some(b'[') => Node::Set(bracket::parse(&mut self.cursor, self.ignore_case)?),
            Some(b'\\') => match self.cursor.next_byte() {
                Some(digit @ b'1'..=b'9') => {
                    self.back_reference(usize::from(digit - b'0'), start)?
                }
                Some(byte) => Node::Byte(byte),
                None => return start.fail("the regex ends in a backslash"),
            },
            Some(byte) => Node::Byte(byte),
            None => return start.fail("the regex ends too early"),
        })
    }

    fn group(&mut self, open: Cursor, depth: usize) -> Parsed<Node> {
        if depth > MAX_NESTING {
            return open.fail(format!("the regex is nested more than {MAX_NESTING} deep"));
        }
        self.group_sizes.push(None);
        let (number, size_before) = (self.group_sizes.len(), self.size);
        let empty = self.cursor.sees(")") || self.cursor.is_empty();
        let body = if empty { Node::Sequence(Vec::new()) } else { self.alternatives(depth)? };
        if !self.cursor.eat(")") {
            return open.fail("this `(` is not closed");
        }
        self.group_sizes[number - 1] = Some(self.size - size_before);
        Ok(Node::Group(number, Box::new(body)))
    }

    fn back_reference(&mut self, number: usize, at: Cursor) -> Parsed<Node> {
        let Some(&Some(size)) = self.group_sizes.get(number - 1) else {
            return at.fail(format!("no group {number} has ended before this back-reference"));
        };
        self.size += size;
        Ok(Node::BackReference(number))
    }
}
