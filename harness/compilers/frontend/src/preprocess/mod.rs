//! Preprocessor directives.

mod macros;

use crate::{
    check,
    error::{Place, Result},
    lex::{self, Kind, Token},
    library,
    machine::Machine,
    parse,
};
use macros::Macros;

/// Pragmas that cannot change a result, by their first words.
const HARMLESS_PRAGMAS: [&str; 8] = [
    "once",
    "unroll",
    "nounroll",
    "clang loop",
    "clang diagnostic",
    "GCC diagnostic",
    "GCC unroll",
    "OPENCL EXTENSION",
];

pub(crate) struct Preprocessor<'a> {
    machine: &'a Machine<'a>,
    macros: Macros,
    included: Vec<String>,
}

/// An open `#if`.
struct Conditional {
    place: Place,
    active: bool,
    /// No later branch can be taken.
    settled: bool,
    after_else: bool,
}

impl<'a> Preprocessor<'a> {
    pub(crate) fn new(machine: &'a Machine<'a>) -> Self {
        Self { machine, macros: Macros::default(), included: Vec::new() }
    }

    pub(crate) fn run(&mut self, source: &str) -> Result<Vec<Token>> {
        let (mut output, mut pending, mut open) =
            (Vec::new(), Vec::new(), Vec::<Conditional>::new());
        for line in lex::lines(source)? {
            let active = open.last().is_none_or(|it| it.active);
            if !line[0].is("#") {
                pending.extend(line.into_iter().filter(|_| active));
                continue;
            }
            output.extend(self.macros.expand(std::mem::take(&mut pending))?);
            let Some((name, rest)) = line[1..].split_first() else { continue };
            if !self.conditional(name, rest, &mut open)? && active {
                output.extend(self.directive(name, rest)?);
            }
        }
        if let Some(unclosed) = open.last() {
            return unclosed.place.fail("this `#if` has no `#endif`");
        }
        output.extend(self.macros.expand(pending)?);
        Ok(output)
    }

    /// Follows the directive if it is `#if` or one of its kin, and says whether it was.
    fn conditional(
        &mut self,
        name: &Token,
        rest: &[Token],
        open: &mut Vec<Conditional>,
    ) -> Result<bool> {
        let stray = || name.place.error(format!("`#{}` has no open `#if`", name.text));
        match &*name.text {
            "if" | "ifdef" | "ifndef" => {
                let live = open.last().is_none_or(|it| it.active);
                let active = live && self.holds(name, rest)?;
                let settled = active || !live;
                open.push(Conditional { place: name.place, active, settled, after_else: false });
            }
            "elif" | "elifdef" | "elifndef" | "else" => {
                let last = open.last_mut().filter(|it| !it.after_else).ok_or_else(stray)?;
                last.after_else = name.is("else");
                last.active = !last.settled && (last.after_else || self.holds(name, rest)?);
                last.settled |= last.active;
            }
            "endif" => _ = open.pop().ok_or_else(stray)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn holds(&mut self, directive: &Token, rest: &[Token]) -> Result<bool> {
        if directive.text.ends_with("def") {
            return Ok(
                self.is_defined(macro_name(directive, rest)?) != directive.text.ends_with("ndef")
            );
        }
        let asked = self.answer_queries(rest)?;
        let expanded = self.macros.expand(asked)?;
        let mut tokens = self.answer_queries(&expanded)?;
        // The arithmetic of a condition is that of the widest integers.
        for token in &mut tokens {
            match token.kind {
                Kind::Word => *token = truth(token, token.is("true")),
                Kind::Number => {
                    let unsigned = if token.text.contains(['u', 'U']) { "u" } else { "" };
                    let digits = token.text.trim_end_matches(['u', 'U', 'l', 'L']);
                    *token = token.respelled(Kind::Number, &format!("{digits}{unsigned}ll"));
                }
                _ => {}
            }
        }
        let condition = parse::lone_expression(&tokens, directive.place, self.machine)?;
        Ok(check::Checker::new(self.machine).integer_constant(&condition)? != 0)
    }

    fn is_defined(&self, name: &Token) -> bool {
        self.macros.has(&name.text) || name.is("__has_builtin")
    }

    /// Replaces `defined NAME` and `__has_builtin(NAME)` with their answers.
    fn answer_queries(&self, mut tokens: &[Token]) -> Result<Vec<Token>> {
        let mut answered = Vec::new();
        while let Some((first, rest)) = tokens.split_first() {
            tokens = rest;
            if !first.is("defined") && !first.is("__has_builtin") {
                answered.push(first.clone());
                continue;
            }
            let name;
            (name, tokens) = match rest {
                [open, name, close, rest @ ..] if open.is("(") && close.is(")") => (name, rest),
                _ => (macro_name(first, rest)?, &rest[1..]),
            };
            let has_builtin = || check::has_builtin(&name.text, self.machine);
            answered.push(truth(
                first,
                if first.is("defined") { self.is_defined(name) } else { has_builtin() },
            ));
        }
        Ok(answered)
    }

    fn directive(&mut self, name: &Token, rest: &[Token]) -> Result<Vec<Token>> {
        match &*name.text {
            "define" => self.macros.define(macro_name(name, rest)?, &rest[1..])?,
            "undef" => self.macros.undefine(&macro_name(name, rest)?.text),
            "include" => return self.include(name.place, &spelling(rest)),
            "error" => return name.place.fail(format!("#error {}", spelling(rest))),
            "warning" => {}
            "pragma" => {
                let text = spelling(rest);
                if !HARMLESS_PRAGMAS.iter().any(|known| text.starts_with(known)) {
                    return name.place.refuse(&format!("`#pragma {text}`"));
                }
            }
            other => return name.place.refuse(&format!("`#{other}`")),
        }
        Ok(Vec::new())
    }

    fn include(&mut self, place: Place, operand: &str) -> Result<Vec<Token>> {
        let path = operand.trim_matches(['<', '>', '"']);
        let Some(text) = library::header(path, self.machine) else {
            return place.refuse(&format!("`#include {operand}`: a case is one file"));
        };
        if self.included.contains(&text) {
            return Ok(Vec::new());
        }
        let tokens = self.run(&text).map_err(|error| place.error(error.fault.message))?;
        self.included.push(text);
        Ok(tokens.into_iter().map(|token| Token { place, ..token }).collect())
    }
}

fn truth(at: &Token, holds: bool) -> Token {
    at.respelled(Kind::Number, if holds { "1ll" } else { "0ll" })
}

fn macro_name<'t>(directive: &Token, rest: &'t [Token]) -> Result<&'t Token> {
    let name = rest.first().filter(|name| name.kind == Kind::Word);
    name.ok_or_else(|| directive.place.error(format!("expected a name after `{}`", directive.text)))
}

fn spelling(tokens: &[Token]) -> String {
    let words = tokens.iter().flat_map(|it| [if it.after_space { " " } else { "" }, &it.text]);
    words.collect::<String>().trim_start().to_owned()
}
