//! Functions that are not rounded correctly, and the error that each may have.

use super::{Context, Format, NEAREST, Results, Round, Shape};
use crate::value::Scalar;
use ir::Flags;
use std::f64::consts::PI;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Rcp,
    Sqrt,
    Rsqrt,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Exp,
    Exp2,
    Exp10,
    Log,
    Log2,
    Log10,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Error {
    /// From the correctly rounded result.
    Ulps(f64),
    /// Two to this power, times the result.
    Relative(f64),
    /// Two to this power.
    Absolute(f64),
    Unbounded,
}

/// LLVM promises of a library function only what a C library gives. This is a little more than
/// the CUDA library's worst case.
pub(crate) const LIBRARY_ERROR: Error = Error::Ulps(5.0);

impl Function {
    /// To within an ulp of a double, which is far inside every bound.
    fn reference(self, x: f64) -> f64 {
        match self {
            Self::Rcp => x.recip(),
            Self::Sqrt => x.sqrt(),
            Self::Rsqrt => x.sqrt().recip(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Exp => x.exp(),
            Self::Exp2 => x.exp2(),
            Self::Exp10 => 10f64.powf(x),
            Self::Log => x.ln(),
            Self::Log2 => x.log2(),
            Self::Log10 => x.log10(),
        }
    }

    /// What the PTX manual says of the `.approx` instruction at `x`.
    fn instruction_error(self, x: f64, format: Format) -> Error {
        match (self, format) {
            // The manual gives no bound for these. The first is emulated to full precision.
            (Self::Rsqrt, Format::DOUBLE) => LIBRARY_ERROR,
            (_, Format::UPPER_WORD) => Error::Ulps(2.0),
            (_, Format::DOUBLE | Format::QUAD) => Error::Unbounded,
            (Self::Exp2, Format::HALF) => Error::Relative(-9.9),
            (Self::Exp2, Format::BFLOAT) => Error::Relative(-7.0),
            (Self::Exp2, _) => Error::Ulps(2.0),
            (Self::Tanh, Format::HALF) => Error::Absolute(-10.987),
            (Self::Tanh, Format::BFLOAT) => Error::Absolute(-8.0),
            (Self::Tanh, _) => Error::Relative(-11.0),
            (Self::Rcp, _) => Error::Ulps(1.0),
            (Self::Sqrt, _) => Error::Relative(-23.0),
            (Self::Rsqrt, _) => Error::Relative(-22.9),
            (Self::Sin | Self::Cos, _) if x.abs() <= 2.0 * PI => Error::Absolute(-20.5),
            (Self::Sin | Self::Cos, _) if x.abs() <= 100.0 * PI => Error::Absolute(-14.7),
            (Self::Log2, _) if (0.5..=2.0).contains(&x) => Error::Absolute(-22.0),
            (Self::Log2, _) => Error::Relative(-22.0),
            _ => Error::Unbounded,
        }
    }

    fn shape(self) -> Shape {
        if matches!(self, Self::Sin | Self::Cos | Self::Tan) {
            Shape::Irregular
        } else {
            Shape::Monotone
        }
    }
}

impl Results {
    /// Adds the floats within `error` of `value`. Infinities and NaNs are exact.
    pub(crate) fn near(&mut self, value: f64, error: Error) {
        let format = self.format();
        let nearest = format.encode_f64(value, NEAREST);
        self.push(nearest);
        let largest = format.to_f64(format.infinity() - 1);
        if !value.is_finite() || value.abs() / 1.125 > largest {
            return;
        }
        let (centre, radius) = match error {
            Error::Ulps(ulps) => {
                let finite = format.abs(nearest).min(format.infinity() - 1);
                let ulp = f64::from(format.decode(finite).exponent).exp2();
                (format.to_f64(finite).copysign(value), ulps.ceil() * ulp)
            }
            Error::Relative(power) => (value, value.abs() * power.exp2()),
            Error::Absolute(power) => {
                return self.between(value - power.exp2(), value + power.exp2());
            }
            Error::Unbounded => return self.unbounded(),
        };
        let (small, large) = ((centre.abs() - radius).max(0.0), centre.abs() + radius);
        if value.is_sign_negative() {
            self.between(-large, -small)
        } else {
            self.between(small, large)
        }
    }

    /// Like [`Self::near`], but exact where an operand is zero or infinite and the result is a
    /// whole number.
    fn function(&mut self, operands: &[f64], value: f64, error: Error) {
        if operands.iter().any(|x| *x == 0.0 || x.is_infinite()) && value.fract() == 0.0 {
            self.push(self.format().encode_f64(value, NEAREST));
        } else {
            self.near(value, error);
        }
    }

    /// Adds what `div.full` may give, and with `fast` what `div.approx` may.
    pub(crate) fn quotient(&mut self, a: f64, b: f64, fast: bool) {
        let single_range = self.format().exponent == 8;
        if fast && single_range && b.is_finite() && b.abs() > 126f64.exp2() {
            return self.push(self.format().encode_f64(a * 0f64.copysign(b), NEAREST));
        }
        let tiny = fast && single_range && b != 0.0 && b.abs() < (-126f64).exp2();
        self.function(&[a, b], a / b, Error::Ulps(2.0));
        if tiny {
            self.unbounded();
        }
    }
}

impl Context {
    /// PTX's `.approx` instruction for `function`.
    pub(crate) fn approximate(&self, function: Function, x: &Scalar) -> Scalar {
        self.apply([x], function.shape(), &|[x], results| {
            let x = self.from.to_f64(x);
            results.function(&[x], function.reference(x), function.instruction_error(x, self.to));
        })
    }

    /// LLVM's intrinsic for `function`.
    pub(crate) fn library(&self, function: Function, x: &Scalar) -> Scalar {
        let format = self.to;
        let result = self.apply([x], function.shape(), &|[bits], results| {
            let x = format.to_f64(bits);
            let value = function.reference(x);
            if function == Function::Sqrt {
                results.rounded(|round: Round| format.sqrt(bits, round));
                if self.ulps > 0.0 {
                    results.function(&[x], value, Error::Ulps(self.ulps));
                }
            } else {
                results.function(&[x], value, LIBRARY_ERROR);
            }
            if self.flags.contains(Flags::AFN) {
                function.estimate(x, value, results);
            }
        });
        self.opaque(&[x], result)
    }

    /// A library function of two arguments.
    pub(crate) fn library2(&self, operands: [&Scalar; 2], function: fn(f64, f64) -> f64) -> Scalar {
        let result = self.apply(operands, Shape::Irregular, &|operands, results| {
            let [a, b] = operands.map(|x| self.from.to_f64(x));
            let value = function(a, b);
            results.function(&[a, b], value, LIBRARY_ERROR);
            // An estimate of a power goes through the logarithm of its base.
            match self.flags.contains(Flags::AFN) {
                true if a > 0.0 => results.estimate(&[a, b], value, 1.0),
                true => results.anything(),
                false => {}
            }
        });
        self.opaque(&operands, result)
    }
}
