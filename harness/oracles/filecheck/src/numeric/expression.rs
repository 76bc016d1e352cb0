//! Numeric expressions. Integers are unbounded, as they are in FileCheck (whose manual still says 64 bits).

use super::Format;
use crate::cursor::Cursor;
use crate::error::Parsed;
use crate::variables::{Symbols, Unresolved, Value, Values, is_pseudo, parse_name};
use num_bigint::BigInt;

const MAX_NESTING: usize = 200;
const LINE: &str = "@LINE";

/// Operators have no precedence: `first`, then each step in turn.
#[derive(Clone, Debug)]
pub(crate) struct Expression {
    first: Operand,
    steps: Vec<(Operator, Operand)>,
}

#[derive(Clone, Debug)]
enum Operand {
    Literal(BigInt),
    Variable(String),
    Nested(Box<Expression>),
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

/// The format that an expression's variables share. It is an error only if no format is given.
pub(super) type Inferred = Parsed<Option<Format>>;

impl Expression {
    pub(super) fn parse(
        cursor: Cursor,
        line: Option<u32>,
        symbols: &mut Symbols,
    ) -> Parsed<(Self, Inferred)> {
        let mut parser = Parser { cursor, line, symbols, inferred: Ok(None) };
        let expression = parser.expression(0)?;
        if !parser.cursor.is_empty() {
            return parser.cursor.fail("expected `+`, `-` or the end of the expression");
        }
        Ok((expression, parser.inferred))
    }

    pub(super) fn parse_line_offset(mut cursor: Cursor, line: Option<u32>) -> Parsed<Self> {
        let start = cursor;
        let first = pseudo_variable(&parse_name(&mut cursor)?, line, start)?;
        let mut steps = Vec::new();
        if let Some(operator) = sign(&mut cursor) {
            steps.push((operator, literal(&mut cursor, |digits| digits.digits(10))?));
        }
        if !cursor.is_empty() {
            return cursor.fail(
                "expected `@LINE`, `@LINE+N` or `@LINE-N`; other expressions go in `[[#…]]`",
            );
        }
        Ok(Expression { first, steps })
    }

    pub(crate) fn evaluate(&self, values: &Values) -> Result<BigInt, Unresolved> {
        self.steps.iter().try_fold(self.first.evaluate(values)?, |left, (operator, right)| {
            let right = right.evaluate(values)?;
            Ok(match operator {
                Operator::Add => left + right,
                Operator::Sub => left - right,
                Operator::Mul => left * right,
                Operator::Div => left.checked_div(&right).ok_or(Unresolved::DivisionByZero)?,
                Operator::Min => left.min(right),
                Operator::Max => left.max(right),
            })
        })
    }
}

impl Operand {
    fn evaluate(&self, values: &Values) -> Result<BigInt, Unresolved> {
        match self {
            Operand::Literal(value) => Ok(value.clone()),
            Operand::Nested(expression) => expression.evaluate(values),
            Operand::Variable(name) => match values.get(name) {
                Some(Value::Number(value)) => Ok(value.clone()),
                _ => Err(Unresolved::Undefined(name.clone())),
            },
        }
    }
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    line: Option<u32>,
    symbols: &'a mut Symbols,
    inferred: Inferred,
}

impl Parser<'_> {
    fn expression(&mut self, depth: usize) -> Parsed<Expression> {
        if depth > MAX_NESTING {
            return self
                .cursor
                .fail(format!("the expression is nested more than {MAX_NESTING} deep"));
        }
        let first = self.operand(depth)?;
        let mut steps = Vec::new();
        while let Some(operator) = sign(&mut self.cursor) {
            steps.push((operator, self.operand(depth)?));
        }
        Ok(Expression { first, steps })
    }

    /// Reads an operand and the blanks around it.
    fn operand(&mut self, depth: usize) -> Parsed<Operand> {
        self.cursor.skip_blanks();
        let start = self.cursor;
        let operand = if self.cursor.eat("(") {
            Operand::Nested(Box::new(self.expression_before(")", depth)?))
        } else if let Ok(name) = parse_name(&mut self.cursor) {
            self.cursor.skip_blanks();
            if self.cursor.eat("(") {
                self.call(&name, start, depth)?
            } else {
                self.variable(name, start)?
            }
        } else {
            literal(&mut self.cursor, Cursor::integer)?
        };
        self.cursor.skip_blanks();
        Ok(operand)
    }

    fn expression_before(&mut self, closer: &str, depth: usize) -> Parsed<Expression> {
        let expression = self.expression(depth + 1)?;
        if !self.cursor.eat(closer) {
            return self.cursor.fail(format!("expected `+`, `-` or `{closer}`"));
        }
        Ok(expression)
    }

    fn call(&mut self, name: &str, at: Cursor, depth: usize) -> Parsed<Operand> {
        let operator = match name {
            "add" => Operator::Add,
            "sub" => Operator::Sub,
            "mul" => Operator::Mul,
            "div" => Operator::Div,
            "min" => Operator::Min,
            "max" => Operator::Max,
            _ => {
                return at.fail(format!(
                    "`{name}` is not one of the functions add, sub, mul, div, min and max"
                ));
            }
        };
        let mut call = self.expression_before(",", depth)?;
        call.steps.push((operator, Operand::Nested(Box::new(self.expression_before(")", depth)?))));
        Ok(Operand::Nested(Box::new(call)))
    }

    fn variable(&mut self, name: String, at: Cursor) -> Parsed<Operand> {
        let pseudo = is_pseudo(&name);
        let format = if pseudo {
            Format::default()
        } else {
            self.symbols.use_number(&name, self.line, at)?
        };
        match self.inferred {
            Ok(None) => self.inferred = Ok(Some(format)),
            Ok(Some(earlier)) if earlier != format => {
                self.inferred = at.fail(format!(
                    "`{name}` has the format {format} and an earlier operand has {earlier}: give the block a format"
                ));
            }
            _ => {}
        }
        if pseudo { pseudo_variable(&name, self.line, at) } else { Ok(Operand::Variable(name)) }
    }
}

fn sign(cursor: &mut Cursor) -> Option<Operator> {
    if cursor.eat("+") { Some(Operator::Add) } else { cursor.eat("-").then_some(Operator::Sub) }
}

fn literal<'a>(
    cursor: &mut Cursor<'a>,
    magnitude: impl Fn(&mut Cursor<'a>) -> Option<num_bigint::BigUint>,
) -> Parsed<Operand> {
    let start = *cursor;
    let negative = cursor.eat("-");
    let value = BigInt::from(
        magnitude(cursor).ok_or_else(|| start.error("expected a number or a variable"))?,
    );
    Ok(Operand::Literal(if negative { -value } else { value }))
}

fn pseudo_variable(name: &str, line: Option<u32>, at: Cursor) -> Parsed<Operand> {
    if name != LINE {
        return at.fail(format!("`{name}` is unknown: the only pseudo variable is `{LINE}`"));
    }
    // On the command line there is no line, so it stays a variable that nothing defines.
    Ok(line
        .map_or_else(|| Operand::Variable(LINE.to_owned()), |line| Operand::Literal(line.into())))
}
