//! Macro definition and expansion.

use super::spelling;
use crate::{
    error::{Place, Result},
    lex::{self, Kind, Name, Token},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

const MAX_NESTING: u32 = 200;
const MAX_EXPANDED_BYTES: usize = 8 << 20;
const MAX_PARAMETERS: usize = 256;
const REST: &str = "__VA_ARGS__";

#[derive(Default)]
pub(super) struct Macros {
    defined: FxHashMap<Name, Rc<Macro>>,
    /// Those whose expansion is being read.
    expanding: FxHashSet<Name>,
    nesting: u32,
    expanded_bytes: usize,
}

struct Macro {
    params: Option<Vec<Name>>,
    body: Vec<Token>,
}

/// What is still to be read.
enum Pending {
    Token(Token),
    EndOf(Name),
}

impl Macros {
    pub(super) fn has(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub(super) fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub(super) fn define(&mut self, name: &Token, rest: &[Token]) -> Result<()> {
        let (mut params, mut body) = (None, rest);
        if rest.first().is_some_and(|open| open.is("(") && !open.after_space) {
            let malformed = || name.place.error("this macro's parameter list is malformed");
            let close = rest.iter().position(|it| it.is(")")).ok_or_else(malformed)?;
            let names =
                rest[1..close].split(|it| it.is(",")).filter(|_| close > 1).map(
                    |param| match param {
                        [dots] if dots.is("...") => Some(REST.into()),
                        [word] if word.kind == Kind::Word => Some(word.text.clone()),
                        _ => None,
                    },
                );
            let names = names.collect::<Option<Vec<_>>>().filter(|it| it.len() <= MAX_PARAMETERS);
            (params, body) = (Some(names.ok_or_else(malformed)?), &rest[close + 1..]);
        }
        if let Some(paste) =
            [body.first(), body.last()].into_iter().flatten().find(|it| it.is("##"))
        {
            return paste.place.fail("`##` needs a token on each side");
        }
        self.defined.insert(name.text.clone(), Rc::new(Macro { params, body: body.to_vec() }));
        Ok(())
    }

    pub(super) fn expand(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>> {
        let mut pending: Vec<_> = tokens.into_iter().rev().map(Pending::Token).collect();
        let mut output = Vec::new();
        while let Some(token) = self.next(&mut pending) {
            let named =
                (token.kind == Kind::Word && !token.inert).then(|| self.defined.get(&token.text));
            let Some(definition) = named.flatten().cloned() else {
                let line = || token.respelled(Kind::Number, &token.place.line.to_string());
                output.push(if token.is("__LINE__") { line() } else { token });
                continue;
            };
            let mut args = Vec::new();
            if let Some(params) = &definition.params {
                match self.next(&mut pending) {
                    Some(open) if open.is("(") => {
                        args = self.arguments(&token, params, &mut pending)?
                    }
                    other => {
                        pending.extend(other.map(Pending::Token));
                        output.push(token);
                        continue;
                    }
                }
            }
            let body = self.substitute(&definition, &args, token.place)?;
            self.expanding.insert(token.text.clone());
            pending.push(Pending::EndOf(token.text));
            pending.extend(body.into_iter().rev().map(Pending::Token));
        }
        Ok(output)
    }

    fn next(&mut self, pending: &mut Vec<Pending>) -> Option<Token> {
        loop {
            match pending.pop()? {
                Pending::EndOf(name) => drop(self.expanding.remove(&name)),
                Pending::Token(mut token) => {
                    token.inert |=
                        !self.expanding.is_empty() && self.expanding.contains(&token.text);
                    return Some(token);
                }
            }
        }
    }

    fn arguments(
        &mut self,
        name: &Token,
        params: &[Name],
        pending: &mut Vec<Pending>,
    ) -> Result<Vec<Vec<Token>>> {
        let variadic = params.last().is_some_and(|last| &**last == REST);
        let (mut args, mut arg, mut depth) = (Vec::new(), Vec::new(), 0u32);
        loop {
            let Some(token) = self.next(pending) else {
                return name
                    .place
                    .fail(format!("the arguments of macro `{}` are never closed", name.text));
            };
            match &*token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && !(variadic && args.len() + 1 == params.len()) => {
                    args.push(std::mem::take(&mut arg));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            arg.push(token);
        }
        if !(params.is_empty() && arg.is_empty()) {
            args.push(arg);
        }
        if variadic && args.len() + 1 == params.len() {
            args.push(Vec::new());
        }
        if args.len() != params.len() {
            let (wanted, given) = (params.len(), args.len());
            return name
                .place
                .fail(format!("macro `{}` takes {wanted} arguments, not {given}", name.text));
        }
        Ok(args)
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        args: &[Vec<Token>],
        place: Place,
    ) -> Result<Vec<Token>> {
        let params = definition.params.as_deref().unwrap_or_default();
        let argument =
            |token: &Token| params.iter().position(|it| *it == token.text).map(|at| &args[at]);
        let mut body = definition.body.iter().peekable();
        let (mut output, mut pasting, mut left_is_empty) = (Vec::<Token>::new(), false, false);
        while let Some(token) = body.next() {
            if token.is("##") {
                pasting = true;
                continue;
            }
            let quoted =
                body.next_if(|next| token.is("#") && argument(next).is_some()).and_then(argument);
            let mut piece = match (quoted, argument(token)) {
                (Some(arg), _) => {
                    let escaped = spelling(arg).replace('\\', "\\\\").replace('"', "\\\"");
                    vec![token.respelled(Kind::String, &format!("\"{escaped}\""))]
                }
                (_, Some(arg)) if pasting || body.peek().is_some_and(|it| it.is("##")) => {
                    arg.clone()
                }
                (_, Some(arg)) => self.expand_argument(arg, place)?,
                (None, None) => vec![Token { place, ..token.clone() }],
            };
            let is_empty = piece.is_empty();
            if pasting
                && !left_is_empty
                && let Some(left) = output.pop()
            {
                if left.is(",") && token.is(REST) {
                    // `, ## __VA_ARGS__` drops the comma when there is nothing after it.
                    output.extend((!is_empty).then_some(left));
                } else if let Some(right) = piece.first_mut() {
                    *right = paste(&left, right)?;
                } else {
                    output.push(left);
                }
            }
            left_is_empty = is_empty && (left_is_empty || !pasting);
            pasting = false;
            self.charge(&piece, place)?;
            output.extend(piece);
        }
        Ok(output)
    }

    fn expand_argument(&mut self, arg: &[Token], place: Place) -> Result<Vec<Token>> {
        if self.nesting == MAX_NESTING {
            return place.fail(format!("macro calls are nested more than {MAX_NESTING} deep"));
        }
        self.charge(arg, place)?;
        self.nesting += 1;
        let expanded = self.expand(arg.to_vec());
        self.nesting -= 1;
        expanded
    }

    fn charge(&mut self, tokens: &[Token], place: Place) -> Result<()> {
        self.expanded_bytes += 1 + tokens.iter().map(|it| it.text.len() + 1).sum::<usize>();
        if self.expanded_bytes > MAX_EXPANDED_BYTES {
            return place
                .fail(format!("macros expand to more than {} MiB", MAX_EXPANDED_BYTES >> 20));
        }
        Ok(())
    }
}

fn paste(left: &Token, right: &Token) -> Result<Token> {
    let text = format!("{}{}", left.text, right.text);
    match lex::lines(&text).unwrap_or_default().concat().as_slice() {
        [one] => Ok(left.respelled(one.kind, &text)),
        _ => left.place.fail(format!("`##` makes `{text}`, which is not one token")),
    }
}
