//! Tokens to a syntax tree, by recursive descent.

mod declaration;
mod expression;
mod literal;
mod statement;

use crate::{
    ast::{Expr, Item, Unit},
    error::{Error, Place, Result},
    lex::{Kind, Name, Token},
    machine::Machine,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

const MAX_NESTING: u32 = 200;

const STATEMENT_WORDS: [&str; 12] = [
    "if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue", "return",
    "sizeof",
];

struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
    /// Where the input ends.
    end: Place,
    machine: &'a Machine<'a>,
    /// Whether each name in each open scope is a type.
    scopes: Vec<FxHashMap<Name, bool>>,
    calls: BTreeSet<Name>,
    nesting: u32,
}

pub(crate) fn unit(tokens: &[Token], machine: &Machine<'_>) -> Result<Unit> {
    let mut parser = Parser::new(tokens, Place::START, machine);
    let mut items: Vec<Item> = Vec::new();
    while parser.peek().is_some() {
        parser.item(&[], &mut items)?;
    }
    let Parser { calls, scopes, .. } = parser;
    let undeclared = calls.into_iter().filter(|name| !scopes[0].contains_key(name));
    Ok(Unit { items, undeclared_calls: undeclared.collect() })
}

pub(crate) fn lone_expression(
    tokens: &[Token],
    place: Place,
    machine: &Machine<'_>,
) -> Result<Expr> {
    let mut parser = Parser::new(tokens, place, machine);
    let expr = parser.expression()?;
    if parser.peek().is_some() { Err(parser.unexpected("the end of the line")) } else { Ok(expr) }
}

impl<'a> Parser<'a> {
    fn new(tokens: &'a [Token], start: Place, machine: &'a Machine<'a>) -> Self {
        let end = tokens.last().map_or(start, |last| last.place);
        let scopes = vec![FxHashMap::default()];
        Self { tokens, at: 0, end, machine, scopes, calls: BTreeSet::new(), nesting: 0 }
    }

    fn peek(&self) -> Option<&'a Token> {
        self.tokens.get(self.at)
    }

    /// The text of the token this far ahead; empty at the end.
    fn ahead(&self, distance: usize) -> &'a str {
        self.tokens.get(self.at + distance).map_or("", |token| &token.text)
    }

    fn place(&self) -> Place {
        self.peek().map_or(self.end, |token| token.place)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.ahead(0) == text;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let place = self.place();
        match (self.peek(), self.unsupported()) {
            (_, Some(what)) => place.refusal(what),
            (Some(token), _) => {
                place.error(format!("expected {wanted}, found `{:.40}`", token.text))
            }
            (None, _) => place.error(format!("expected {wanted}, but the input ends")),
        }
    }

    /// What the next token starts, if the language has it and this parser does not.
    fn unsupported(&self) -> Option<&'static str> {
        Some(match self.ahead(0) {
            "struct" | "union" | "->" => "structs and unions",
            "enum" => "enums",
            "goto" => "`goto`",
            "asm" | "__asm" | "__asm__" => "inline assembly",
            "..." => "variadic functions",
            "__int128" | "_BitInt" => "integers of other widths than 8 to 64",
            "_Atomic" | "_Complex" | "_Generic" | "_Thread_local" | "typeof" | "__typeof__" => {
                "this keyword"
            }
            _ if !self.machine.is_cuda() => return None,
            "template" | "typename" => "templates",
            "namespace" | "::" => "namespaces",
            "class" | "operator" | "new" | "delete" => "classes",
            "decltype" => "`decltype`",
            _ => return None,
        })
    }

    fn at_name(&self) -> bool {
        self.peek().is_some_and(|token| token.kind == Kind::Word)
            && !STATEMENT_WORDS.contains(&self.ahead(0))
            && self.unsupported().is_none()
            && !self.is_specifier_keyword(self.ahead(0))
    }

    fn name(&mut self) -> Result<Name> {
        let token =
            self.peek().filter(|_| self.at_name()).ok_or_else(|| self.unexpected("a name"))?;
        self.at += 1;
        Ok(token.text.clone())
    }

    fn declare(&mut self, name: Option<&Name>, is_type: bool) {
        if let (Some(scope), Some(name)) = (self.scopes.last_mut(), name) {
            scope.insert(name.clone(), is_type);
        }
    }

    fn is_typedef(&self, name: &str) -> bool {
        self.scopes.iter().rev().find_map(|scope| scope.get(name)) == Some(&true)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return self.place().fail(format!("this is nested more than {MAX_NESTING} deep"));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(FxHashMap::default());
        let parsed = parse(self);
        self.scopes.pop();
        parsed
    }

    /// Items with commas between them, up to and including `close`.
    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
            if close == "}" && self.eat(close) {
                break;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Passes over a bracketed group, if one starts here.
    fn skip_group(&mut self, open: &str, close: &str) -> Result<()> {
        let (start, mut depth) = (self.place(), u32::from(self.eat(open)));
        while depth > 0 {
            let token =
                self.peek().ok_or_else(|| start.error(format!("this `{open}` is never closed")))?;
            depth = depth + u32::from(token.is(open)) - u32::from(token.is(close));
            self.at += 1;
        }
        Ok(())
    }
}
