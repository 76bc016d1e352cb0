//! Moving over tokens, and reporting errors at them.

use super::{Parsed, Parser};
use crate::{ParseError, Unsupported, lexer::Kind};
use std::{borrow::Cow, str::FromStr};

const MAX_NESTING: u32 = 128;

impl<'a> Parser<'a> {
    pub(super) fn kind(&self) -> Kind {
        self.tokens.tokens[self.at].kind
    }

    pub(super) fn text(&self) -> &'a str {
        self.tokens.text(self.at)
    }

    pub(super) fn line(&self) -> u32 {
        self.tokens.tokens[self.at].line
    }

    /// The position of the token after this one. Nothing moves past the end of an item.
    pub(super) fn after(&self) -> usize {
        self.at + usize::from(self.kind() != Kind::End)
    }

    pub(super) fn next_text(&self) -> &'a str {
        self.tokens.text(self.after())
    }

    pub(super) fn bump(&mut self) -> &'a str {
        let text = self.text();
        self.at = self.after();
        text
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.text() == text;
        self.at += usize::from(found);
        found
    }

    /// Eats a comma, unless it brings in metadata or an alignment.
    pub(super) fn eat_list_comma(&mut self) -> bool {
        let next = self.next_text();
        !next.starts_with('!') && !matches!(next, "align" | "addrspace") && self.eat(",")
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// Reads a name, label or string.
    pub(super) fn name(&mut self, kind: Kind, what: &str) -> Parsed<Cow<'a, str>> {
        if self.kind() != kind {
            return Err(self.expected(what));
        }
        self.at += 1;
        Ok(self.tokens.name(self.at - 1))
    }

    pub(super) fn string(&mut self) -> Parsed<String> {
        self.name(Kind::String, "a string").map(Cow::into_owned)
    }

    /// Reads the token as a `T`, if it is one.
    pub(super) fn eat_as<T: FromStr>(&mut self) -> Option<T> {
        self.text().parse().ok().inspect(|_| self.at += 1)
    }

    pub(super) fn expect_as<T: FromStr>(&mut self, what: &str) -> Parsed<T> {
        self.eat_as().ok_or_else(|| self.expected(what))
    }

    pub(super) fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.expect_as("a whole number in range")
    }

    pub(super) fn alignment(&mut self) -> Parsed<u64> {
        let align = self.text().parse().ok();
        let align = align.filter(|align: &u64| align.is_power_of_two() && *align <= 1 << 32);
        align.inspect(|_| self.at += 1).ok_or_else(|| self.expected("a power of two up to 2^32"))
    }

    pub(super) fn parenthesized<T>(
        &mut self,
        inner: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.expect("(")?;
        let value = inner(self)?;
        self.expect(")")?;
        Ok(value)
    }

    /// Reads elements with commas between them, up to and including `close`.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut elements = Vec::new();
        while !self.eat(close) {
            if !elements.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    /// Skips the brackets that open here, if any do, with all inside them.
    pub(super) fn skip_brackets(&mut self) -> Parsed<()> {
        let mut depth = 0;
        while depth > 0 || self.kind() == Kind::Open {
            match self.kind() {
                Kind::Open => depth += 1,
                Kind::Close => depth -= 1,
                Kind::End | Kind::Invalid => return Err(self.expected("a closing bracket")),
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Skips a word with any arguments in parentheses, and returns them as written.
    pub(super) fn word_with_arguments(&mut self) -> Parsed<String> {
        let start = self.tokens.tokens[self.at].start as usize;
        self.bump();
        if self.text() == "(" {
            self.skip_brackets()?;
        }
        Ok(self.tokens.source[start..self.tokens.tokens[self.at - 1].end as usize].into())
    }

    /// Runs `inner` one level deeper, so that no input overflows the stack.
    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return Err(self.error(format!("this is nested more than {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// The place where the type, attribute group or metadata node named here is defined.
    pub(super) fn definition(&self) -> Parsed<usize> {
        let found = self.definitions.get(&(self.kind(), self.tokens.name(self.at)));
        found.copied().ok_or_else(|| self.error(format!("`{}` is not defined", self.text())))
    }

    /// Runs `inner` after the `=` of the definition that is named here, then moves past the name.
    pub(super) fn follow<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let resume = self.after();
        self.at = self.definition()? + 1;
        self.expect("=")?;
        let value = self.nested(inner)?;
        self.at = resume;
        Ok(value)
    }

    pub(super) fn error(&self, message: String) -> ParseError {
        self.tokens.error(self.at, message)
    }

    pub(super) fn expected(&self, what: &str) -> ParseError {
        let start: String = self.text().chars().take_while(|&c| c != '\n').take(40).collect();
        self.error(match self.kind() {
            Kind::End => format!("expected {what}, but the text of this definition ends here"),
            Kind::Invalid if start.starts_with('"') => "this string is never closed".into(),
            _ => format!("expected {what}, found `{}`", start.escape_debug()).replace("\\\"", "\""),
        })
    }

    /// Marks the current item as beyond the model. An error in the rest of it is not reported.
    pub(super) fn mark_unsupported(&mut self, what: impl Into<String>) {
        let line = self.line();
        self.limit.get_or_insert_with(|| Unsupported { what: what.into(), line });
    }

    /// Marks the current item as beyond the model, and stops reading it.
    pub(super) fn give_up<T>(&mut self, what: String) -> Parsed<T> {
        let error = self.error(format!("{what} is not supported"));
        self.mark_unsupported(what);
        Err(error)
    }

    /// Records a spelling that LLVM reads from `version` on.
    pub(super) fn since(&mut self, version: u32, spelling: &'static str) {
        self.module.spellings.since(version, spelling);
    }
}
