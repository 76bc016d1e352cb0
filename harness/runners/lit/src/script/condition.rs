//! Conditions on features, as in `REQUIRES: ptxas && !ptxas-12.0` or `%if target={{nvptx.*}}`.

use regex::Regex;
use std::collections::BTreeSet;

const MAX_NESTING: usize = 200;

pub(crate) type Features = BTreeSet<String>;

pub(super) fn holds(condition: &str, features: &Features) -> Result<bool, String> {
    let mut parser = Parser { rest: condition, features };
    let value = parser.any(0).and_then(|value| match parser.rest.trim() {
        "" => Ok(value),
        rest => Err(format!("expected `&&` or `||` before `{rest}`")),
    });
    value.map_err(|why| format!("in the condition `{}`: {why}", condition.trim()))
}

struct Parser<'a> {
    rest: &'a str,
    features: &'a Features,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn any(&mut self, depth: usize) -> Result<bool, String> {
        let mut value = self.all(depth)?;
        while self.eat("||") {
            value |= self.all(depth)?;
        }
        Ok(value)
    }

    fn all(&mut self, depth: usize) -> Result<bool, String> {
        let mut value = self.operand(depth)?;
        while self.eat("&&") {
            value &= self.operand(depth)?;
        }
        Ok(value)
    }

    fn operand(&mut self, depth: usize) -> Result<bool, String> {
        if depth > MAX_NESTING {
            Err(format!("it is nested more than {MAX_NESTING} deep"))
        } else if self.eat("!") {
            Ok(!self.operand(depth + 1)?)
        } else if self.eat("(") {
            let value = self.any(depth + 1)?;
            if self.eat(")") { Ok(value) } else { Err("expected `)`".to_owned()) }
        } else {
            self.feature()
        }
    }

    /// A name, any parts of which may be `{{regexes}}`.
    fn feature(&mut self) -> Result<bool, String> {
        let (start, mut pattern) = (self.rest, String::new());
        loop {
            let after_name = self
                .rest
                .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-+=._".contains(c));
            pattern += &regex::escape(&self.rest[..self.rest.len() - after_name.len()]);
            self.rest = after_name;
            let Some((regex, rest)) =
                self.rest.strip_prefix("{{").and_then(|rest| rest.split_once("}}"))
            else {
                break;
            };
            pattern += &format!("(?:{regex})");
            self.rest = rest;
        }
        match &start[..start.len() - self.rest.len()] {
            "" => Err("expected the name of a feature".to_owned()),
            name if !name.contains("{{") => Ok(name == "true" || self.features.contains(name)),
            name => {
                let regex = Regex::new(&format!("^{pattern}$"))
                    .map_err(|_| format!("`{name}` has an invalid regex"))?;
                Ok(self.features.iter().any(|feature| regex.is_match(feature)))
            }
        }
    }
}
