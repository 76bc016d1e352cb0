//! The pattern of a directive: text, `{{regexes}}` and `[[variables]]`.
//!
//! A pattern that is not a fixed string becomes the source of one regex, with holes for its substitutions.

use crate::cursor::{Cursor, is_blank};
use crate::error::{ErrorKind, Parsed, SyntaxError};
use crate::needle::Needle;
use crate::numeric::{Block, Expression, Format};
use crate::regex::{self, Regex};
use crate::variables::{Symbols, Unresolved, Value, Values, is_pseudo, parse_name};
use std::ops::Range;

/// A regex can refer back to `\1` through `\9` only.
const MAX_BACK_REFERENCE: usize = 9;

#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    Fixed(Needle),
    Template(Box<Template>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Template {
    source: Vec<u8>,
    /// The fixed text alone, to look for near misses with.
    example: Vec<u8>,
    holes: Vec<Hole>,
    captures: Vec<Capture>,
    ignore_case: bool,
    /// Compiled once, if there are no holes.
    compiled: Option<Regex>,
}

#[derive(Clone, Debug)]
struct Hole {
    in_source: usize,
    in_example: usize,
    /// As it was written between the brackets.
    spelling: String,
    /// None for a string variable, whose name is the spelling.
    number: Option<(Expression, Format)>,
}

#[derive(Clone, Debug)]
struct Capture {
    name: String,
    group: usize,
    /// None for a string variable.
    format: Option<Format>,
}

impl Pattern {
    /// Finds the first match in `haystack`, and sets the variables that the pattern defines.
    pub(crate) fn find(
        &self,
        haystack: &[u8],
        values: &mut Values,
    ) -> Result<Option<Range<usize>>, Unresolved> {
        match self {
            Pattern::Fixed(needle) => {
                Ok(needle.find(haystack).map(|start| start..start + needle.text().len()))
            }
            Pattern::Template(template) => template.find(haystack, values),
        }
    }

    /// Whether the pattern substitutes anything or defines a string variable.
    pub(crate) fn has_variables(&self) -> bool {
        let Pattern::Template(template) = self else { return false };
        !template.holes.is_empty()
            || template.captures.iter().any(|capture| capture.format.is_none())
    }

    /// The text that a match must have, without the parts that regexes match.
    pub(crate) fn example(&self, values: &Values) -> Vec<u8> {
        match self {
            Pattern::Fixed(needle) => needle.text().to_vec(),
            Pattern::Template(template) => template
                .fill(
                    &template.example,
                    |hole| hole.in_example,
                    |text, out| out.extend(text),
                    values,
                )
                .unwrap_or_default(),
        }
    }

    /// Each substitution that has a value, as it was written, with that value.
    pub(crate) fn substitutions(&self, values: &Values) -> Vec<(String, Vec<u8>)> {
        let Pattern::Template(template) = self else { return Vec::new() };
        template
            .holes
            .iter()
            .filter_map(|hole| Some((hole.spelling.clone(), hole.text(values).ok()?)))
            .collect()
    }
}

impl Template {
    fn find(
        &self,
        haystack: &[u8],
        values: &mut Values,
    ) -> Result<Option<Range<usize>>, Unresolved> {
        let substituted = if self.holes.is_empty() {
            None
        } else {
            let source = self.fill(&self.source, |hole| hole.in_source, regex::escape, values)?;
            Regex::new(&source, self.ignore_case).ok()
        };
        // Valid parts can add up to an invalid regex, such as an empty one. In FileCheck that matches nothing.
        let regex = self.compiled.as_ref().or(substituted.as_ref());
        let Some(found) = regex.and_then(|regex| regex.find(haystack, !self.captures.is_empty()))
        else {
            return Ok(None);
        };
        for capture in &self.captures {
            let text = &haystack[found.group(capture.group)];
            let value = capture
                .format
                .map_or_else(|| Value::Text(text.to_vec()), |f| Value::Number(f.read(text)));
            values.set(&capture.name, value);
        }
        Ok(Some(found.range))
    }

    fn fill(
        &self,
        frame: &[u8],
        position: fn(&Hole) -> usize,
        append: fn(&[u8], &mut Vec<u8>),
        values: &Values,
    ) -> Result<Vec<u8>, Unresolved> {
        let (mut filled, mut copied) = (Vec::new(), 0);
        for hole in &self.holes {
            filled.extend(&frame[copied..position(hole)]);
            append(&hole.text(values)?, &mut filled);
            copied = position(hole);
        }
        filled.extend(&frame[copied..]);
        Ok(filled)
    }
}

impl Hole {
    fn text(&self, values: &Values) -> Result<Vec<u8>, Unresolved> {
        match (&self.number, values.get(&self.spelling)) {
            (Some((expression, format)), _) => {
                Ok(format.write(&expression.evaluate(values)?)?.into_bytes())
            }
            (None, Some(Value::Text(text))) => Ok(text.clone()),
            (None, _) => Err(Unresolved::Undefined(self.spelling.clone())),
        }
    }
}

/// Builds a pattern piece by piece.
pub(crate) struct Builder<'a> {
    template: Template,
    groups: usize,
    /// The line of the check file; None on the command line.
    line: Option<u32>,
    symbols: &'a mut Symbols,
}

/// Whether `text` has no regex and no variable.
pub(crate) fn is_fixed(text: &[u8]) -> bool {
    !text.windows(2).any(|pair| pair == b"{{" || pair == b"[[")
}

impl<'a> Builder<'a> {
    pub(crate) fn new(ignore_case: bool, line: Option<u32>, symbols: &'a mut Symbols) -> Self {
        Builder {
            template: Template { ignore_case, ..Template::default() },
            groups: 0,
            line,
            symbols,
        }
    }

    pub(crate) fn finish(mut self) -> Pattern {
        if self.template.holes.is_empty() {
            self.template.compiled =
                Regex::new(&self.template.source, self.template.ignore_case).ok();
        }
        Pattern::Template(Box::new(self.template))
    }

    /// Appends regex syntax that has no groups.
    pub(crate) fn raw(&mut self, source: &str) {
        self.template.source.extend(source.as_bytes());
    }

    /// Appends a pattern as a user writes it.
    pub(crate) fn pattern(&mut self, mut cursor: Cursor) -> Parsed<()> {
        let last_bar = memchr::memrchr(b'|', cursor.rest).map(|bar| cursor.offset + bar);
        while !cursor.is_empty() {
            let start = cursor;
            if cursor.eat("{{") {
                let body = cursor
                    .take_until("}}")
                    .ok_or_else(|| start.error("this `{{` is not closed by `}}`"))?;
                // FileCheck adds a group if a `|` comes anywhere later, which shows in the numbering of groups.
                self.grouped(last_bar > Some(start.offset), |this| this.regex(body))?;
            } else if !cursor.sees("[[[") && cursor.eat("[[") {
                let mut body = take_block(&mut cursor, start)?;
                if body.eat("#") {
                    let block = Block::parse(body, self.line, self.symbols)?;
                    self.numeric_block(block, body)?;
                } else {
                    self.string_block(body)?;
                }
            } else {
                let text = cursor.take(1).rest;
                regex::escape(text, &mut self.template.source);
                self.template.example.extend(text);
            }
        }
        Ok(())
    }

    fn regex(&mut self, source: Cursor) -> Parsed<()> {
        let invalid = |error: SyntaxError| SyntaxError {
            message: format!("invalid regex: {}", error.message),
            ..error
        };
        self.groups += regex::validate(source).map_err(invalid)?;
        self.template.source.extend(source.rest);
        Ok(())
    }

    /// Appends `body`, in a group if `wanted`. Returns the number of that group.
    fn grouped(
        &mut self,
        wanted: bool,
        body: impl FnOnce(&mut Self) -> Parsed<()>,
    ) -> Parsed<usize> {
        let (open, close) = if wanted { ("(", ")") } else { ("", "") };
        self.groups += usize::from(wanted);
        let group = self.groups;
        self.raw(open);
        body(self)?;
        self.raw(close);
        Ok(group)
    }

    fn hole(&mut self, spelling: String, number: Option<(Expression, Format)>) {
        let Template { source, example, holes, .. } = &mut self.template;
        holes.push(Hole { in_source: source.len(), in_example: example.len(), spelling, number });
    }

    fn numeric_block(&mut self, block: Block, body: Cursor) -> Parsed<()> {
        let Block { format, defines, expression } = block;
        let group = self.grouped(defines.is_some(), |this| match expression {
            Some(expression) => {
                this.hole(body.text().trim().to_owned(), Some((expression, format)));
                Ok(())
            }
            None => this.regex(Cursor::new(format.wildcard().as_bytes())).map_err(|_| {
                body.error("the precision of a block with no expression is at most 255")
            }),
        })?;
        self.template.captures.extend(defines.map(|name| Capture {
            name,
            group,
            format: Some(format),
        }));
        Ok(())
    }

    fn string_block(&mut self, body: Cursor) -> Parsed<()> {
        let mut rest = body;
        let name = parse_name(&mut rest)?;
        if is_pseudo(&name) {
            return self.numeric_block(Block::parse_line_offset(body, self.line)?, body);
        }
        if rest.eat(":") {
            self.symbols.define_string(&name, body)?;
            let group =
                self.grouped(true, |this| if rest.is_empty() { Ok(()) } else { this.regex(rest) })?;
            self.template.captures.push(Capture { name, group, format: None });
            return Ok(());
        }
        if let Some(byte) = rest.peek() {
            let hint =
                if is_blank(byte) { ", with no space" } else { "; arithmetic goes in `[[#…]]`" };
            return rest.fail(format!("expected `:` or `]]` after `{name}`{hint}"));
        }
        match self
            .template
            .captures
            .iter()
            .rfind(|capture| capture.name == name && capture.format.is_none())
        {
            None => self.hole(name, None),
            Some(&Capture { group: group @ ..=MAX_BACK_REFERENCE, .. }) => {
                self.raw(&format!("\\{group}"))
            }
            Some(_) => {
                return body.fail(format!(
                    "`{name}` cannot be used on its own line: it is not among the first {MAX_BACK_REFERENCE} groups"
                ));
            }
        }
        Ok(())
    }
}

/// Splits off the inside of a `[[…]]`, whose regex may have brackets of its own, and skips the `]]`.
fn take_block<'a>(cursor: &mut Cursor<'a>, open: Cursor) -> Parsed<Cursor<'a>> {
    let (mut scan, mut depth) = (*cursor, 0_usize);
    while depth > 0 || !scan.sees("]]") {
        let here = scan;
        match scan.next_byte() {
            None => return open.fail("this `[[` is not closed by `]]`"),
            Some(b'\\') => _ = scan.next_byte(),
            Some(b'[') => depth += 1,
            Some(b']') if depth == 0 => {
                return Err(SyntaxError {
                    kind: ErrorKind::StrayBracket,
                    ..here.error("this `]` closes nothing")
                });
            }
            Some(b']') => depth -= 1,
            Some(_) => {}
        }
    }
    let body = cursor.take(scan.offset - cursor.offset);
    cursor.take(2);
    Ok(body)
}
