//! Constants, and arithmetic on them. An operation with no defined result is not folded, so that
//! the interpreter meets it.

use crate::{
    ast::{Arithmetic, Comparison},
    types::Type,
};
use catalog::builtins::Scalar;
use rustc_apfloat::{
    Float, FloatConvert, Round,
    ieee::{BFloat, Double, Half, Quad, Single},
};
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Constant {
    /// The value itself, with its type's sign. 0 is also the null pointer.
    Int(i128),
    /// A value that its type can hold.
    Float(f64),
    Undefined,
}

/// Calls a function that is generic in a float format.
macro_rules! in_format {
    ($name:expr, $function:ident($argument:expr)) => {
        match $name {
            Scalar::Double => $function::<Double>($argument),
            Scalar::Float => $function::<Single>($argument),
            Scalar::BFloat => $function::<BFloat>($argument),
            _ => $function::<Half>($argument),
        }
    };
}

fn widen<F: FloatConvert<Double>>(value: F) -> f64 {
    f64::from_bits(value.convert(&mut false).value.to_bits() as u64)
}

fn round<F: FloatConvert<Double>>(exact: Quad) -> f64
where
    Quad: FloatConvert<F>,
{
    widen::<F>(exact.convert(&mut false).value)
}

fn exact(value: f64) -> Quad {
    Double::from_bits(value.to_bits().into()).convert(&mut false).value
}

pub(crate) fn parse_float(digits: &str, name: Scalar) -> Option<f64> {
    fn parse<F: FloatConvert<Double>>(digits: &str) -> Option<f64> {
        F::from_str_r(digits, Round::NearestTiesToEven).ok().map(|parsed| widen(parsed.value))
    }
    in_format!(name, parse(digits))
}

/// The encoding of a value of this float type.
pub(crate) fn float_bits(value: f64, name: Scalar) -> u128 {
    fn bits<F: Float>(exact: Quad) -> u128
    where
        Quad: FloatConvert<F>,
    {
        exact.convert(&mut false).value.to_bits()
    }
    in_format!(name, bits(exact(value)))
}

/// The seven-digit form that LLVM and MLIR print, if it gives the value back.
pub(crate) fn short_decimal(value: f64) -> Option<String> {
    let text = format!("{value:.6e}");
    let (digits, exponent) = text.split_once('e').filter(|_| text.parse() == Ok(value))?;
    Some(format!("{digits}e{:+03}", exponent.parse::<i32>().ok()?))
}

pub(crate) fn wrap(value: i128, bits: u32, signed: bool) -> i128 {
    let high = value << (128 - bits);
    if signed { high >> (128 - bits) } else { (high as u128 >> (128 - bits)) as i128 }
}

impl Constant {
    pub(crate) fn zero(ty: &Type) -> Self {
        if ty.is_float() { Self::Float(0.0) } else { Self::Int(0) }
    }

    /// Whether all its bits are zero.
    pub(crate) fn is_zero(self) -> bool {
        self == Self::Int(0) || matches!(self, Self::Float(value) if value.to_bits() == 0)
    }

    pub(crate) fn convert(self, to: &Type) -> Option<Self> {
        let fit = |value| wrap(value, to.bits(), to.is_signed());
        Some(match (self, to) {
            (Self::Int(value), Type::Bool) => Self::Int((value != 0).into()),
            (Self::Float(value), Type::Bool) => Self::Int((value != 0.0).into()),
            (Self::Int(value), Type::Int { .. }) => Self::Int(fit(value)),
            (Self::Float(value), Type::Int { .. }) => {
                Self::Int(Some(value as i128).filter(|&it| fit(it) == it && !value.is_nan())?)
            }
            (Self::Int(value), Type::Float(name)) => {
                Self::Float(in_format!(name, round(Quad::from_i128(value).value)))
            }
            (Self::Float(value), Type::Float(name)) => {
                Self::Float(in_format!(name, round(exact(value))))
            }
            _ => return None,
        })
    }

    pub(crate) fn negate(self, ty: &Type) -> Option<Self> {
        match self {
            Self::Float(value) => Some(Self::Float(-value)),
            _ => Self::Int(0).arithmetic(Arithmetic::Sub, self, ty),
        }
    }

    pub(crate) fn arithmetic(self, op: Arithmetic, right: Self, ty: &Type) -> Option<Self> {
        match (self, right) {
            (Self::Int(left), Self::Int(right)) => integer(op, left, right, ty).map(Self::Int),
            // A double is wide enough that rounding twice gives a narrower type's own result.
            (Self::Float(left), Self::Float(right)) => {
                let value = match op {
                    Arithmetic::Add => left + right,
                    Arithmetic::Sub => left - right,
                    Arithmetic::Mul => left * right,
                    Arithmetic::Div => left / right,
                    _ => return None,
                };
                Self::Float(if value.is_nan() { f64::NAN } else { value }).convert(ty)
            }
            _ => None,
        }
    }

    pub(crate) fn compare(self, op: Comparison, right: Self) -> Option<Self> {
        let order = match (self, right) {
            (Self::Int(left), Self::Int(right)) => left.partial_cmp(&right),
            (Self::Float(left), Self::Float(right)) => left.partial_cmp(&right),
            _ => return None,
        };
        let holds = match op {
            Comparison::Eq => order.is_some_and(Ordering::is_eq),
            Comparison::Ne => order.is_none_or(Ordering::is_ne),
            Comparison::Lt => order.is_some_and(Ordering::is_lt),
            Comparison::Le => order.is_some_and(Ordering::is_le),
            Comparison::Gt => order.is_some_and(Ordering::is_gt),
            Comparison::Ge => order.is_some_and(Ordering::is_ge),
        };
        Some(Self::Int(holds.into()))
    }
}

fn integer(op: Arithmetic, left: i128, right: i128, ty: &Type) -> Option<i128> {
    let fit = |value| wrap(value, ty.bits(), ty.is_signed());
    let defined = |value| (!ty.is_signed() || fit(value) == value).then(|| fit(value));
    let amount = u32::try_from(right).ok().filter(|&amount| amount < ty.bits());
    match op {
        Arithmetic::Add => defined(left + right),
        Arithmetic::Sub => defined(left - right),
        Arithmetic::Mul => defined(left.wrapping_mul(right)),
        Arithmetic::Div => defined(left.checked_div(right)?),
        Arithmetic::Rem => defined(left.checked_div(right)?).map(|_| left % right),
        Arithmetic::And => Some(left & right),
        Arithmetic::Or => Some(left | right),
        Arithmetic::Xor => Some(left ^ right),
        Arithmetic::Shl => Some(fit(left << amount?)),
        Arithmetic::Shr => Some(left >> amount?),
    }
}
