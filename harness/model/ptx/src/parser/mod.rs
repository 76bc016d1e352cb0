//! Recursive descent over the tokens. This file is the cursor; the grammar is in the others.

mod declaration;
mod expression;
mod statement;

use crate::{ParseError, lexer::Token};
use logos::Lexer;
use std::str::FromStr;

/// Of blocks, braces and parentheses.
const MAX_NESTING: u32 = 128;

type Parsed<T> = Result<T, ParseError>;

pub(crate) struct Parser<'a> {
    lexer: Lexer<'a, Token>,
    token: Token,
    /// The current token's spelling.
    text: &'a str,
    previous_end: usize,
    /// An offset whose line is known, and that line.
    counted: (usize, u32),
    nesting: u32,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(source: &'a str) -> Self {
        let lexer = Lexer::new(source);
        let mut parser = Self {
            lexer,
            token: Token::End,
            text: "",
            previous_end: 0,
            counted: (0, 1),
            nesting: 0,
        };
        parser.advance();
        parser
    }

    /// Moves on, and returns the spelling of the token that it leaves.
    fn advance(&mut self) -> &'a str {
        self.previous_end = self.lexer.span().end;
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Stray));
        let text = self.lexer.source().get(self.lexer.span()).unwrap_or("");
        std::mem::replace(&mut self.text, text)
    }

    /// The spellings of the tokens after the current one.
    fn ahead(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let source = self.lexer.source();
        self.lexer.clone().spanned().map(|(_, span)| source.get(span).unwrap_or(""))
    }

    fn offset(&self) -> usize {
        self.lexer.span().start
    }

    /// The source from an offset up to the current token.
    fn since(&self, start: usize) -> String {
        self.lexer.source()[start..self.previous_end].to_owned()
    }

    fn line(&mut self) -> u32 {
        let (from, line) = self.counted;
        let passed = &self.lexer.source().as_bytes()[from..self.offset()];
        let breaks = passed.iter().filter(|&&byte| byte == b'\n').count();
        self.counted = (self.offset(), line.saturating_add(breaks as u32));
        self.counted.1
    }

    fn error<T>(&mut self, message: impl Into<String>) -> Parsed<T> {
        let before = &self.lexer.source()[..self.offset()];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() as u32 + 1;
        Err(ParseError { line: self.line(), column, message: message.into() })
    }

    fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        let found = match self.token {
            Token::End => "the end of the file".to_owned(),
            Token::OpenComment => "a comment that is never closed".to_owned(),
            _ => {
                let shown = self.text.chars().take(40).flat_map(char::escape_debug);
                format!("`{}`", shown.collect::<String>())
            }
        };
        self.error(format!("expected {what}, found {found}"))
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.text == text;
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn take(&mut self, token: Token, what: &str) -> Parsed<&'a str> {
        if self.token == token { Ok(self.advance()) } else { self.expected(what) }
    }

    fn name(&mut self) -> Parsed<String> {
        self.take(Token::Word, "a name").map(str::to_owned)
    }

    /// The current directive as a space, type or linkage, if it is one.
    fn peek_keyword<T: FromStr>(&self) -> Option<T> {
        self.text.strip_prefix('.')?.parse().ok()
    }

    fn keyword<T: FromStr>(&mut self) -> Option<T> {
        let keyword = self.peek_keyword()?;
        self.advance();
        Some(keyword)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return self.error(format!("nested more than {MAX_NESTING} deep"));
        }
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    /// One or more items with commas between them.
    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::with_capacity(4);
        loop {
            items.push(item(self)?);
            if !self.eat(",") {
                return Ok(items);
            }
        }
    }

    /// Any number of items, and then the closing token.
    fn list<T>(&mut self, close: &str, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if self.eat(close) {
            return Ok(Vec::new());
        }
        let items = self.nested(|parser| parser.separated(item))?;
        if self.eat(close) { Ok(items) } else { self.expected(&format!("`,` or `{close}`")) }
    }

    /// Passes over a bracketed run of tokens.
    fn skip_group(&mut self, open: &str, close: &str) -> Parsed<()> {
        self.expect(open)?;
        let mut depth = 1usize;
        while depth > 0 {
            if matches!(self.token, Token::End | Token::Stray | Token::OpenComment) {
                return self.expected(&format!("`{close}`"));
            }
            let text = self.advance();
            depth = depth + usize::from(text == open) - usize::from(text == close);
        }
        Ok(())
    }
}
