//! Splits text into tokens, and tokens into top-level items.

use crate::ParseError;
use logos::Logos;
use std::{borrow::Cow, ops::Range};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[logos(skip r"[ \t\r\n\x0c]+")]
#[logos(skip r";[^\r\n]*")]
#[logos(subpattern name = r"[-a-zA-Z$._0-9]+")]
#[logos(subpattern quoted = r#""[^"]*""#)]
pub(crate) enum Kind {
    #[regex(r"[a-zA-Z_][a-zA-Z_0-9]*")]
    Word,
    #[regex(r"%((?&name)|(?&quoted))")]
    Local,
    #[regex(r"@((?&name)|(?&quoted))")]
    Global,
    #[regex(r"\$((?&name)|(?&quoted))", priority = 1)]
    Comdat,
    #[regex(r"![-a-zA-Z$._0-9\\]+")]
    Metadata,
    /// An attribute group, or the kind of a debug record.
    #[regex(r"#[a-z_0-9]+")]
    Hash,
    #[regex(r"\^[0-9]+")]
    Summary,
    #[regex(r"((?&name)|(?&quoted)):")]
    Label,
    #[regex(r"(?&quoted)")]
    String,
    #[regex(r"-?[0-9]+|[us]0x[0-9a-fA-F]+", priority = 10)]
    Int,
    #[regex(r"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")]
    #[regex(r"0x[HRLKM]?[0-9a-fA-F]+|f0x[0-9a-fA-F]+", priority = 10)]
    #[regex(r"[-+]?0x[0-9a-fA-F]+\.[0-9a-fA-F]*[pP][-+]?[0-9]+")]
    #[regex(r"[-+](inf|qnan|s?nan\(0x[0-9a-fA-F]+\))")]
    Float,
    #[regex(r"[(\[{<]")]
    Open,
    #[regex(r"[)\]}>]")]
    Close,
    #[regex(r"[,=*!|:]|\.\.\.")]
    Punctuation,
    #[token("/*", block_comment)]
    Invalid,
    End,
}

fn block_comment(lexer: &mut logos::Lexer<Kind>) -> logos::Filter<()> {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |end| end + 2));
    if end.is_some() { logos::Filter::Skip } else { logos::Filter::Emit(()) }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) start: u32,
    pub(crate) end: u32,
    pub(crate) line: u32,
}

/// What a top-level item defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ItemKind {
    Target,
    ModuleAsm,
    Type,
    Variable,
    Alias,
    Define,
    Declare,
    Attributes,
    Metadata,
    Comdat,
    /// Of no consequence: `source_filename`, use-list orders, summaries.
    Ignored,
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub(crate) kind: ItemKind,
    /// The token that names it, or else its first.
    pub(crate) name: usize,
    /// Its tokens. An `End` token follows them.
    pub(crate) tokens: Range<usize>,
}

pub(crate) struct Tokens<'a> {
    pub(crate) source: &'a str,
    pub(crate) tokens: Vec<Token>,
    pub(crate) items: Vec<Item>,
}

impl<'a> Tokens<'a> {
    pub(crate) fn new(source: &'a str) -> Result<Self, ParseError> {
        crate::refuse_bitcode(source.as_bytes())?;
        if u32::try_from(source.len()).is_err() {
            return Err(ParseError {
                line: 1,
                column: 1,
                message: "the file is over 4 GiB".into(),
            });
        }
        let mut this = Self { source, tokens: Vec::new(), items: Vec::new() };
        let mut raw = lex(source).peekable();
        let (mut depth, mut first) = (0usize, 0);
        while let Some(token) = raw.next() {
            let next = raw.peek().map_or("", |next| this.spelling(*next));
            let text = this.spelling(token);
            let starts_item = match (token.kind, text) {
                (Kind::Word, "define" | "declare") => true,
                _ if depth > 0 => false,
                (Kind::Word, "target") => next != "(",
                (Kind::Word, "source_filename" | "module" | "attributes") => true,
                (Kind::Word, "uselistorder" | "uselistorder_bb") => true,
                (Kind::Global | Kind::Local | Kind::Metadata | Kind::Comdat | Kind::Summary, _) => {
                    next == "="
                }
                _ => false,
            };
            if starts_item {
                this.close_item(first);
                (depth, first) = (0, this.tokens.len());
            }
            match token.kind {
                Kind::Open => depth += 1,
                Kind::Close => depth = depth.saturating_sub(1),
                _ => {}
            }
            this.tokens.push(token);
        }
        this.close_item(first);
        Ok(this)
    }

    fn close_item(&mut self, first: usize) {
        let tokens = first..self.tokens.len();
        let Some(&last) = self.tokens[tokens.clone()].last() else { return };
        let find = |kind| tokens.clone().find(|&at| self.tokens[at].kind == kind).unwrap_or(first);
        let (kind, name) = match (self.tokens[first].kind, self.text(first)) {
            (Kind::Word, "define") => (ItemKind::Define, find(Kind::Global)),
            (Kind::Word, "declare") => (ItemKind::Declare, find(Kind::Global)),
            (Kind::Word, "attributes") => (ItemKind::Attributes, find(Kind::Hash)),
            (Kind::Word, "target") => (ItemKind::Target, first),
            (Kind::Word, "module") => (ItemKind::ModuleAsm, first),
            (Kind::Word, "source_filename" | "uselistorder" | "uselistorder_bb")
            | (Kind::Summary, _) => (ItemKind::Ignored, first),
            (Kind::Local, _) => (ItemKind::Type, first),
            (Kind::Metadata, _) => (ItemKind::Metadata, first),
            (Kind::Comdat, _) => (ItemKind::Comdat, first),
            (Kind::Global, _) if tokens.clone().take(16).any(|at| self.text(at) == "alias") => {
                (ItemKind::Alias, first)
            }
            (Kind::Global, _) => (ItemKind::Variable, first),
            _ => (ItemKind::Unknown, first),
        };
        self.items.push(Item { kind, name, tokens });
        self.tokens.push(Token { kind: Kind::End, start: last.end, ..last });
    }

    fn spelling(&self, token: Token) -> &'a str {
        &self.source[token.start as usize..token.end as usize]
    }

    pub(crate) fn text(&self, at: usize) -> &'a str {
        self.spelling(self.tokens[at])
    }

    /// A name, label or string without its sigil, colon, quotes and escapes.
    pub(crate) fn name(&self, at: usize) -> Cow<'a, str> {
        let text = self.text(at);
        let bare = match self.tokens[at].kind {
            Kind::Label => &text[..text.len() - 1],
            Kind::Local | Kind::Global | Kind::Comdat | Kind::Metadata | Kind::Hash => &text[1..],
            Kind::String => text,
            _ => return text.into(),
        };
        match bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) if inner.contains('\\') => {
                String::from_utf8_lossy(&unescape(inner)).into_owned().into()
            }
            Some(inner) => inner.into(),
            None => bare.into(),
        }
    }

    pub(crate) fn error(&self, at: usize, message: String) -> ParseError {
        let Token { start, line, .. } = self.tokens[at];
        let before = self.source[..start as usize].rsplit('\n').next().unwrap_or_default();
        let column = before.chars().count() as u32 + 1;
        ParseError { line, column, message }
    }
}

fn lex(source: &str) -> impl Iterator<Item = Token> {
    let (mut line, mut counted) = (1, 0);
    Kind::lexer(source).spanned().map(move |(kind, span)| {
        let (start, end) =
            (source.floor_char_boundary(span.start), source.ceil_char_boundary(span.end));
        let passed = &source.as_bytes()[counted..start];
        line += passed.iter().filter(|&&byte| byte == b'\n').count() as u32;
        counted = start;
        Token { kind: kind.unwrap_or(Kind::Invalid), start: start as u32, end: end as u32, line }
    })
}

/// The bytes that the inside of a string stands for.
pub(crate) fn unescape(text: &str) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|value| value as u8);
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    while let Some(&first) = rest.first() {
        let (byte, len) = match rest {
            [b'\\', b'\\', ..] => (first, 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((first, 1), |(high, low)| (high << 4 | low, 3))
            }
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
    bytes
}
