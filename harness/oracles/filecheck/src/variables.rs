//! Variables: what is known of them while parsing, and their values while matching.

use crate::cursor::Cursor;
use crate::error::Parsed;
use crate::numeric::Format;
use num_bigint::BigInt;
use std::collections::{HashMap, HashSet};

/// Reads `NAME`, `$NAME` (global) or `@NAME` (pseudo). On an error nothing is consumed.
pub(crate) fn parse_name(cursor: &mut Cursor) -> Parsed<String> {
    let mut after = *cursor;
    let _has_sigil = after.eat("$") || after.eat("@");
    let word = after.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if word.peek().is_none_or(|first| first.is_ascii_digit()) {
        return word
            .fail("expected a variable name: a letter or `_`, then letters, digits and `_`");
    }
    Ok(cursor.take(after.offset - cursor.offset).text().into_owned())
}

pub(crate) fn is_pseudo(name: &str) -> bool {
    name.starts_with('@')
}

/// The variables mentioned so far.
#[derive(Default)]
pub(crate) struct Symbols {
    strings: HashSet<String>,
    numbers: HashMap<String, NumericSymbol>,
}

struct NumericSymbol {
    format: Format,
    /// The line that first mentioned the variable, if it did so in a definition.
    introduced_on: Option<u32>,
}

impl Symbols {
    pub(crate) fn define_string(&mut self, name: &str, at: Cursor) -> Parsed<()> {
        if self.numbers.contains_key(name) {
            return at.fail(format!("`{name}` is already a numeric variable"));
        }
        self.strings.insert(name.to_owned());
        Ok(())
    }

    pub(crate) fn define_number(
        &mut self,
        name: &str,
        format: Format,
        line: Option<u32>,
        at: Cursor,
    ) -> Parsed<()> {
        if self.strings.contains(name) {
            return at.fail(format!("`{name}` is already a string variable"));
        }
        let earlier = self.number(name, format, line).format;
        if earlier != format {
            return at
                .fail(format!("`{name}` has the format {format} here but had {earlier} before"));
        }
        Ok(())
    }

    /// The format of a numeric variable that an expression on `line` reads.
    pub(crate) fn use_number(
        &mut self,
        name: &str,
        line: Option<u32>,
        at: Cursor,
    ) -> Parsed<Format> {
        let symbol = self.number(name, Format::default(), None);
        if line.is_some() && symbol.introduced_on == line {
            return at.fail(format!(
                "the numeric variable `{name}` cannot be used in the directive that defines it"
            ));
        }
        Ok(symbol.format)
    }

    fn number(&mut self, name: &str, format: Format, introduced_on: Option<u32>) -> &NumericSymbol {
        self.numbers.entry(name.to_owned()).or_insert(NumericSymbol { format, introduced_on })
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Text(Vec<u8>),
    Number(BigInt),
}

/// The variables that have a value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Values {
    globals: HashMap<String, Value>,
    locals: HashMap<String, Value>,
}

impl Values {
    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        if name.starts_with('$') { &self.globals } else { &self.locals }.get(name)
    }

    pub(crate) fn set(&mut self, name: &str, value: Value) {
        let scope = if name.starts_with('$') { &mut self.globals } else { &mut self.locals };
        scope.insert(name.to_owned(), value);
    }

    pub(crate) fn forget_locals(&mut self) {
        self.locals = HashMap::new();
    }
}

/// Why a substitution has no text.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Unresolved {
    #[error("the variable `{0}` is not defined")]
    Undefined(String),
    #[error("an expression divides by zero")]
    DivisionByZero,
    #[error("the format {1} cannot show the negative value {0}")]
    Negative(BigInt, Format),
}
