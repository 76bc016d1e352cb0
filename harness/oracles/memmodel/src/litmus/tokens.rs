//! The tokens of a litmus test, and a cursor over them.

use super::{ParseError, ReadError};
use logos::Logos;

/// Far more than any test whose executions can be listed. It bounds the reader's work.
const MAX_TOKENS: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"\s+")]
#[logos(skip r"//[^\n]*")]
pub(super) enum Token<'a> {
    #[regex(r"[A-Za-z_%][A-Za-z0-9_.]*")]
    Word(&'a str),
    #[regex(r"-?[0-9][0-9A-Za-z]*")]
    Number(&'a str),
    #[regex(r"[{}()\[\];,:@|&~=<>!]|==|!=|<=|>=|/\\|\\/")]
    Symbol(&'a str),
    #[token("(*", skip_comment)]
    End,
}

fn skip_comment<'a>(lexer: &mut logos::Lexer<'a, Token<'a>>) -> Result<logos::Skip, ()> {
    lexer.bump(lexer.remainder().find("*)").ok_or(())? + 2);
    Ok(logos::Skip)
}

pub(super) type Read<T> = Result<T, ReadError>;

pub(super) struct Tokens<'a> {
    text: &'a str,
    /// Each with its byte offset. The last is `End`.
    tokens: Vec<(Token<'a>, usize)>,
    next: usize,
}

pub(super) fn error_at(text: &str, offset: usize, message: impl Into<String>) -> ReadError {
    ParseError::after(&text[..offset], message).into()
}

impl<'a> Tokens<'a> {
    /// The tokens from byte `start` on.
    pub(super) fn new(text: &'a str, start: usize) -> Read<Self> {
        let mut tokens = Vec::new();
        for (token, span) in Token::lexer(&text[start..]).spanned() {
            let offset = start + span.start;
            let token = token.map_err(|()| match text[offset..].chars().next() {
                Some('(') | None => error_at(text, offset, "this comment is never closed"),
                Some(other) => error_at(text, offset, format!("unexpected character {other:?}")),
            })?;
            if tokens.len() == MAX_TOKENS {
                return Err(ReadError::Unmodelled(format!("it has more than {MAX_TOKENS} tokens")));
            }
            tokens.push((token, offset));
        }
        tokens.push((Token::End, text.trim_end().len()));
        Ok(Self { text, tokens, next: 0 })
    }

    pub(super) fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub(super) fn ahead(&self, count: usize) -> Token<'a> {
        self.tokens.get(self.next + count).map_or(Token::End, |&(token, _)| token)
    }

    pub(super) fn advance(&mut self) {
        self.next = (self.next + 1).min(self.tokens.len() - 1);
    }

    /// The byte offset of the next token.
    pub(super) fn offset(&self) -> usize {
        self.tokens[self.next].1
    }

    pub(super) fn at(&self, spelling: &str) -> bool {
        matches!(self.peek(), Token::Word(text) | Token::Symbol(text) if text == spelling)
    }

    pub(super) fn eat(&mut self, spelling: &str) -> bool {
        let found = self.at(spelling);
        if found {
            self.advance();
        }
        found
    }

    pub(super) fn expect(&mut self, spelling: &str) -> Read<()> {
        if self.eat(spelling) { Ok(()) } else { Err(self.expected(&format!("`{spelling}`"))) }
    }

    pub(super) fn word(&mut self, what: &str) -> Read<&'a str> {
        let Token::Word(word) = self.peek() else { return Err(self.expected(what)) };
        self.advance();
        Ok(word)
    }

    /// A location's name, with or without brackets.
    pub(super) fn location(&mut self) -> Read<&'a str> {
        let bracketed = self.eat("[");
        let name = self.word("a location")?;
        if bracketed {
            self.expect("]")?;
        }
        Ok(name)
    }

    pub(super) fn number<T: TryFrom<i64>>(&mut self) -> Read<T> {
        let Token::Number(text) = self.peek() else { return Err(self.expected("a number")) };
        let value = match text.split_once("0x") {
            Some((sign @ ("" | "-"), digits)) => {
                i64::from_str_radix(&format!("{sign}{digits}"), 16)
            }
            _ => text.parse(),
        };
        let value = value.ok().and_then(|value| T::try_from(value).ok());
        let value = value.ok_or_else(|| self.expected("a whole number in range"))?;
        self.advance();
        Ok(value)
    }

    /// A thread's number, spelled `P1` or `1`.
    pub(super) fn thread(&mut self) -> Read<usize> {
        let digits = match self.peek() {
            Token::Word(word) => word.strip_prefix('P'),
            Token::Number(digits) => Some(digits),
            Token::Symbol(_) | Token::End => None,
        };
        let thread = digits.and_then(|digits| digits.parse().ok());
        let thread = thread.ok_or_else(|| self.expected("a thread such as `P0`"))?;
        self.advance();
        Ok(thread)
    }

    pub(super) fn expected(&self, what: &str) -> ReadError {
        let found = match self.peek() {
            Token::Word(text) | Token::Number(text) | Token::Symbol(text) => {
                format!("`{text:.40}`")
            }
            Token::End => "the end of the file".to_owned(),
        };
        self.error(self.offset(), format!("expected {what}, found {found}"))
    }

    pub(super) fn error(&self, offset: usize, message: impl Into<String>) -> ReadError {
        error_at(self.text, offset, message)
    }

    pub(super) fn unmodelled(&self, offset: usize, what: &str) -> ReadError {
        let line = self.text[..offset].matches('\n').count() + 1;
        ReadError::Unmodelled(format!("{what} on line {line} is not modelled"))
    }
}
