//! Variables defined by `-D`.

use crate::cursor::Cursor;
use crate::error::{Error, ErrorKind, Parsed};
use crate::numeric::Block;
use crate::variables::{Symbols, Value, Values, is_pseudo, parse_name};

/// The values that matching starts with.
pub(crate) fn evaluate(defines: &[Vec<u8>], symbols: &mut Symbols) -> Result<Values, Error> {
    let mut values = Values::default();
    for define in defines {
        define_one(define, symbols, &mut values).map_err(|error| {
            let define = String::from_utf8_lossy(define);
            Error::unplaced(ErrorKind::Options, format!("-D{define}: {}", error.message))
        })?;
    }
    Ok(values)
}

fn define_one(define: &[u8], symbols: &mut Symbols, values: &mut Values) -> Parsed<()> {
    let mut value = Cursor::new(define);
    let Some(mut target) = value.take_until("=") else {
        return value.fail("expected NAME=VALUE");
    };
    if target.eat("#") {
        let block = [target.rest, b":", value.rest].concat();
        let block = Block::parse(Cursor::new(&block), None, symbols)?;
        let (Some(name), Some(expression)) = (block.defines, block.expression) else {
            return value.fail("expected #NAME=EXPRESSION");
        };
        let number = expression.evaluate(values).map_err(|why| value.error(why.to_string()))?;
        values.set(&name, Value::Number(number));
        return Ok(());
    }
    let name = parse_name(&mut target)?;
    if is_pseudo(&name) || !target.is_empty() {
        return target.fail("this is not the name of a string variable");
    }
    symbols.define_string(&name, target)?;
    // Of two string definitions FileCheck keeps the first, though of two numeric ones the last.
    if values.get(&name).is_none() {
        values.set(&name, Value::Text(value.rest.to_vec()));
    }
    Ok(())
}
