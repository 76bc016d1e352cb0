//! Numeric blocks: `[[#%format, NAME: == expression]]`, of which every part is optional.

mod expression;
mod format;

pub(crate) use expression::Expression;
pub(crate) use format::Format;

use crate::cursor::Cursor;
use crate::error::Parsed;
use crate::variables::{Symbols, is_pseudo, parse_name};

pub(crate) struct Block {
    pub format: Format,
    pub defines: Option<String>,
    /// None matches any number.
    pub expression: Option<Expression>,
}

impl Block {
    /// Parses what lies between `[[#` and `]]`. `line` is None on the command line.
    pub(crate) fn parse(
        mut cursor: Cursor,
        line: Option<u32>,
        symbols: &mut Symbols,
    ) -> Parsed<Block> {
        // A comma after a parenthesis belongs to a call.
        let specifier = match cursor.position(b',') {
            Some(comma) if cursor.position(b'(').is_none_or(|paren| comma < paren) => {
                cursor.take_until(",")
            }
            _ => None,
        };
        let specifier = specifier.map(format::Specifier::parse).transpose()?.unwrap_or_default();
        let definition = cursor.take_until(":");

        cursor.skip_blanks();
        let constrained = cursor.eat("==");
        cursor.skip_blanks();
        if constrained && cursor.is_empty() {
            return cursor.fail("expected an expression after `==`");
        }
        let (expression, inferred) = if cursor.is_empty() {
            (None, Ok(None))
        } else {
            let (expression, inferred) = Expression::parse(cursor, line, symbols)?;
            (Some(expression), inferred)
        };
        let format = match specifier.format() {
            Some(format) => format,
            None => inferred?.unwrap_or(specifier.or_unsigned()),
        };
        let defines = definition.map(|name| define(name, format, line, symbols)).transpose()?;
        Ok(Block { format, defines, expression })
    }

    /// Parses the older `[[@LINE]]`, `[[@LINE+N]]` and `[[@LINE-N]]`.
    pub(crate) fn parse_line_offset(cursor: Cursor, line: Option<u32>) -> Parsed<Block> {
        let expression = Some(Expression::parse_line_offset(cursor, line)?);
        Ok(Block { format: Format::default(), defines: None, expression })
    }
}

fn define(
    mut cursor: Cursor,
    format: Format,
    line: Option<u32>,
    symbols: &mut Symbols,
) -> Parsed<String> {
    cursor.skip_blanks();
    let at = cursor;
    let name = parse_name(&mut cursor)?;
    if is_pseudo(&name) {
        return at.fail(format!("`{name}` cannot be defined"));
    }
    cursor.skip_blanks();
    if !cursor.is_empty() {
        return cursor.fail(format!("expected `:` after `{name}`"));
    }
    symbols.define_number(&name, format, line, at)?;
    Ok(name)
}
