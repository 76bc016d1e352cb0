//! Tokens.

use logos::{FilterResult, Lexer, Logos};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r\n\x0b\x0c]+")]
#[logos(skip r"//[^\n]*")]
#[logos(skip r"#[ \t]*(line|[0-9])[^\n]*")]
pub(crate) enum Token {
    /// A name or an opcode, with any dotted suffixes.
    #[regex(r"([a-zA-Z_$]|%[a-zA-Z_$])[a-zA-Z0-9_$]*", suffixes)]
    #[regex(r"%[0-9][a-zA-Z0-9_$]*", suffixes)]
    Word,
    #[regex(r"\.[a-zA-Z_][a-zA-Z0-9_]*(::[a-zA-Z0-9_]+)*")]
    Directive,
    #[regex(r"(0[xX][0-9a-fA-F]+|0[bB][01]+|[0-9]+)U?")]
    Integer,
    #[regex(r"0[fF][0-9a-fA-F]{8}")]
    Single,
    #[regex(r"0[dD][0-9a-fA-F]{16}")]
    Double,
    #[regex(r"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+")]
    Decimal,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    String,
    #[regex(r"@@DWARF[^\n]*")]
    Dwarf,
    #[regex(r"[-+*/%&|^~!<>=?:;,@(){}\[\]]|<<|>>|<=|>=|==|!=|&&|\|\|")]
    Punctuation,
    #[token("/*", comment)]
    OpenComment,
    Stray,
    End,
}

/// By hand, since `a.b::c` against `label:` needs two bytes of look-ahead.
fn suffixes(lexer: &mut Lexer<'_, Token>) {
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    let rest = lexer.remainder().as_bytes();
    let mut len = 0;
    loop {
        match rest[len..] {
            [b'.', next, ..] if in_name(next) => len += 2,
            [b':', b':', next, ..] if in_name(next) => len += 3,
            [next, ..] if in_name(next) => len += 1,
            _ => return lexer.bump(len),
        }
    }
}

/// Skips a comment, and leaves a token only for one that is never closed.
fn comment(lexer: &mut Lexer<'_, Token>) -> FilterResult<(), ()> {
    match lexer.remainder().find("*/") {
        Some(end) => {
            lexer.bump(end + 2);
            FilterResult::Skip
        }
        None => FilterResult::Emit(()),
    }
}
