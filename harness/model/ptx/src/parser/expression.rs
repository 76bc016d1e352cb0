//! Constant expressions, folded by the rules of the manual's "Constants" section.

use super::{Parsed, Parser};
use crate::{Constant, lexer::Token};
use std::cmp::Ordering;

#[derive(Clone, Copy)]
enum Value {
    Int { bits: i64, unsigned: bool },
    Single(u32),
    Double(f64),
}

fn signed(bits: impl Into<i64>) -> Value {
    Value::Int { bits: bits.into(), unsigned: false }
}

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "*" | "/" | "%" => 10,
        "+" | "-" => 9,
        "<<" | ">>" => 8,
        "<" | ">" | "<=" | ">=" => 7,
        "==" | "!=" => 6,
        "&" => 5,
        "^" => 4,
        "|" => 3,
        "&&" => 2,
        "||" => 1,
        _ => return None,
    })
}

fn compare(operator: &str, order: Option<Ordering>) -> Result<Value, &'static str> {
    Ok(signed(match operator {
        "<" => order.is_some_and(Ordering::is_lt),
        ">" => order.is_some_and(Ordering::is_gt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">=" => order.is_some_and(Ordering::is_ge),
        "==" => order.is_some_and(Ordering::is_eq),
        "!=" => !order.is_some_and(Ordering::is_eq),
        _ => return Err("this operator needs integers"),
    }))
}

fn apply(operator: &str, left: Value, right: Value) -> Result<Value, &'static str> {
    let (a, b, left_unsigned, unsigned) = match (left, right) {
        (Value::Int { bits: a, unsigned: x }, Value::Int { bits: b, unsigned: y }) => {
            (a, b, x, x || y)
        }
        (Value::Double(a), Value::Double(b)) => {
            return Ok(Value::Double(match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" => a / b,
                _ => return compare(operator, a.partial_cmp(&b)),
            }));
        }
        _ => return Err("the operands of a constant expression differ in type"),
    };
    let (ua, ub) = (a as u64, b as u64);
    let shifted = |bits| Ok(Value::Int { bits, unsigned: left_unsigned });
    let bits = match operator {
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" | "%" if b == 0 => return Err("division by zero in a constant expression"),
        "/" if unsigned => (ua / ub) as i64,
        "/" => a.wrapping_div(b),
        "%" => (ua % ub) as i64,
        "&" => a & b,
        "^" => a ^ b,
        "|" => a | b,
        "<<" => return shifted(a.unbounded_shl(ub.min(64) as u32)),
        ">>" if left_unsigned => return shifted(ua.unbounded_shr(ub.min(64) as u32) as i64),
        ">>" => return shifted(a >> ub.min(63)),
        "&&" => return Ok(signed(a != 0 && b != 0)),
        "||" => return Ok(signed(a != 0 || b != 0)),
        _ => return compare(operator, Some(if unsigned { ua.cmp(&ub) } else { a.cmp(&b) })),
    };
    Ok(Value::Int { bits, unsigned })
}

impl Parser<'_> {
    pub(super) fn at_name(&self) -> bool {
        self.token == Token::Word && self.text != "WARP_SZ"
    }

    pub(super) fn constant(&mut self) -> Parsed<Constant> {
        Ok(match self.conditional()? {
            Value::Int { bits, .. } => Constant::Int(bits),
            Value::Single(bits) => Constant::F32(bits),
            Value::Double(value) => Constant::F64(value.to_bits()),
        })
    }

    pub(super) fn integer(&mut self) -> Parsed<i64> {
        match self.constant()? {
            Constant::Int(value) => Ok(value),
            _ => self.error("expected an integer, found a floating-point constant"),
        }
    }

    /// The `+4`, `+-4` or `-4` after a name.
    pub(super) fn displacement(&mut self) -> Parsed<Option<i64>> {
        if matches!(self.text, "+" | "-") { self.integer().map(Some) } else { Ok(None) }
    }

    /// A bare literal of 32 bits.
    pub(super) fn count(&mut self) -> Parsed<u32> {
        match self.literal().map(u32::try_from) {
            Some(Ok(count)) => {
                self.advance();
                Ok(count)
            }
            _ => self.expected("a whole number of at most 32 bits"),
        }
    }

    fn literal(&self) -> Option<u64> {
        let digits = (self.token == Token::Integer).then(|| self.text.trim_end_matches('U'))?;
        let (digits, radix) = match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
            [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
            [b'0', ..] => (digits, 8),
            _ => (digits, 10),
        };
        u64::from_str_radix(digits, radix).ok()
    }

    fn conditional(&mut self) -> Parsed<Value> {
        let condition = self.binary(1)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let yes = self.nested(Self::conditional)?;
        self.expect(":")?;
        let no = self.nested(Self::conditional)?;
        let Value::Int { bits: condition, .. } = condition else {
            return self.error("a condition must be an integer");
        };
        Ok(match if condition != 0 { (yes, no) } else { (no, yes) } {
            (Value::Int { bits, .. }, Value::Int { unsigned: true, .. }) => {
                Value::Int { bits, unsigned: true }
            }
            (chosen, _) => chosen,
        })
    }

    fn binary(&mut self, least: u8) -> Parsed<Value> {
        let mut left = self.unary()?;
        while let Some(level) = precedence(self.text).filter(|&level| level >= least) {
            let operator = self.advance();
            let right = self.nested(|parser| parser.binary(level + 1))?;
            left = apply(operator, left, right).or_else(|why| self.error(why))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Value> {
        let operator = match self.text {
            "+" | "-" | "!" | "~" => self.advance(),
            "(" => {
                self.advance();
                if !matches!(self.text, ".s64" | ".u64") {
                    let inner = self.nested(Self::conditional)?;
                    return self.expect(")").map(|()| inner);
                }
                let cast = self.advance();
                self.expect(")").map(|()| cast)?
            }
            _ => return self.primary(),
        };
        Ok(match (operator, self.nested(Self::unary)?) {
            ("+", value) => value,
            ("-", Value::Double(value)) => Value::Double(-value),
            ("-", Value::Single(bits)) => Value::Single(bits ^ 1 << 31),
            ("-", Value::Int { bits, unsigned }) => {
                Value::Int { bits: bits.wrapping_neg(), unsigned }
            }
            ("!", Value::Int { bits, .. }) => signed(bits == 0),
            ("~", Value::Int { bits, .. }) => Value::Int { bits: !bits, unsigned: true },
            (cast, Value::Int { bits, .. }) => Value::Int { bits, unsigned: cast == ".u64" },
            _ => return self.error(format!("`{operator}` needs an integer")),
        })
    }

    fn primary(&mut self) -> Parsed<Value> {
        let text = self.text;
        let value = match self.token {
            Token::Word if text == "WARP_SZ" => Some(signed(32)),
            Token::Integer => self.literal().map(|bits| Value::Int {
                bits: bits as i64,
                unsigned: text.ends_with('U') || bits > i64::MAX as u64,
            }),
            Token::Single => u32::from_str_radix(&text[2..], 16).ok().map(Value::Single),
            Token::Double => {
                u64::from_str_radix(&text[2..], 16).ok().map(f64::from_bits).map(Value::Double)
            }
            Token::Decimal => text.parse().ok().map(Value::Double),
            _ => return self.expected("an operand"),
        };
        let Some(value) = value else { return self.expected("a number of at most 64 bits") };
        self.advance();
        Ok(value)
    }
}
