//! Floating-point arithmetic in any format and rounding mode, on integers.
//!
//! An operation gives a [`Number`] that is exact, or else has so many bits, with the lowest one
//! set, that rounding it gives the same as rounding the exact value.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    Nearest,
    /// To nearest, with ties away from zero.
    Away,
    Zero,
    Down,
    Up,
    /// Away from zero if the discarded fraction and this one, in units of 2^-16, carry.
    Stochastic(u16),
}

/// What a format's largest exponent holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Top {
    InfinityAndNans,
    NumbersAndOneNan,
    Numbers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent: u8,
    fraction: u8,
    top: Top,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    Nan,
    Infinite {
        negative: bool,
    },
    /// `mantissa * 2^exponent`
    Finite {
        negative: bool,
        mantissa: u128,
        exponent: i32,
    },
}

use Number::{Finite, Infinite, Nan};

impl Format {
    pub(crate) const F64: Self = Self::new(11, 52, Top::InfinityAndNans);
    pub(crate) const F32: Self = Self::new(8, 23, Top::InfinityAndNans);
    pub(crate) const TF32: Self = Self::new(8, 10, Top::InfinityAndNans);
    pub(crate) const F16: Self = Self::new(5, 10, Top::InfinityAndNans);
    pub(crate) const BF16: Self = Self::new(8, 7, Top::InfinityAndNans);
    pub(crate) const E5M2: Self = Self::new(5, 2, Top::InfinityAndNans);
    pub(crate) const E4M3: Self = Self::new(4, 3, Top::NumbersAndOneNan);
    pub(crate) const E3M2: Self = Self::new(3, 2, Top::Numbers);
    pub(crate) const E2M3: Self = Self::new(2, 3, Top::Numbers);
    pub(crate) const E2M1: Self = Self::new(2, 1, Top::Numbers);

    const fn new(exponent: u8, fraction: u8, top: Top) -> Self {
        Self { exponent, fraction, top }
    }

    pub(crate) fn sign(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    pub(crate) fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    /// The canonical NaN; in a format with no NaN, the largest number.
    pub(crate) fn nan(self) -> u64 {
        self.sign() - 1
    }

    pub(crate) fn largest(self) -> u64 {
        match self.top {
            Top::InfinityAndNans => self.sign() - (1 << self.fraction) - 1,
            Top::NumbersAndOneNan => self.sign() - 2,
            Top::Numbers => self.sign() - 1,
        }
    }

    pub(crate) fn one(self) -> u64 {
        ((1 << (self.exponent - 1)) - 1) << self.fraction
    }

    pub(crate) fn is_infinite(self, bits: u64) -> bool {
        self.top == Top::InfinityAndNans && self.magnitude(bits) == self.largest() + 1
    }

    pub(crate) fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.largest() && !self.is_infinite(bits)
    }

    pub(crate) fn is_subnormal(self, bits: u64) -> bool {
        (1..1 << self.fraction).contains(&self.magnitude(bits))
    }

    /// With `ftz`, turns a subnormal into a zero of its sign.
    pub(crate) fn flush(self, bits: u64, ftz: bool) -> u64 {
        if ftz && self.is_subnormal(bits) { bits & self.sign() } else { bits }
    }

    /// Orders numbers that are not NaN, with -0 below +0.
    pub(crate) fn rank(self, bits: u64) -> i64 {
        let magnitude = self.magnitude(bits) as i64;
        if bits & self.sign() == 0 { magnitude } else { !magnitude }
    }

    pub(crate) fn compare(self, a: u64, b: u64) -> Option<Ordering> {
        if self.is_nan(a) || self.is_nan(b) {
            None
        } else if self.magnitude(a | b) == 0 {
            Some(Ordering::Equal)
        } else {
            Some(self.rank(a).cmp(&self.rank(b)))
        }
    }

    /// The exponent of the smallest subnormal.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent - 1)) - i32::from(self.fraction)
    }

    pub(crate) fn unpack(self, bits: u64) -> Number {
        let (negative, magnitude) = (bits & self.sign() != 0, self.magnitude(bits));
        if magnitude > self.largest() {
            return if self.is_infinite(bits) { Infinite { negative } } else { Nan };
        }
        let binades = (magnitude >> self.fraction).saturating_sub(1);
        let mantissa = (magnitude - (binades << self.fraction)).into();
        Finite { negative, mantissa, exponent: self.least_exponent() + binades as i32 }
    }

    /// A format with no infinity saturates.
    pub(crate) fn pack(self, number: Number, rounding: Rounding) -> u64 {
        let infinity = self.largest() + u64::from(self.top == Top::InfinityAndNans);
        let (negative, magnitude) = match number {
            Nan => return self.nan(),
            Infinite { negative } => (negative, infinity),
            Finite { negative, mantissa: 0, .. } => (negative, 0),
            Finite { negative, mantissa, exponent } => {
                let top = exponent + mantissa.ilog2() as i32;
                let unit = (top - i32::from(self.fraction)).max(self.least_exponent());
                let binades = (unit - self.least_exponent()) as u128;
                let units = rounding.shift(negative, mantissa, unit - exponent);
                let magnitude = (binades << self.fraction) + units;
                let stays_finite = match rounding {
                    Rounding::Zero => true,
                    Rounding::Down => !negative,
                    Rounding::Up => negative,
                    _ => false,
                };
                let limit = if stays_finite { self.largest() } else { infinity };
                (negative, magnitude.min(limit.into()) as u64)
            }
        };
        if negative { magnitude | self.sign() } else { magnitude }
    }
}

impl Rounding {
    /// `mantissa / 2^shift`, rounded to an integer. The mantissa is below 2^127.
    fn shift(self, negative: bool, mantissa: u128, shift: i32) -> u128 {
        if shift <= 0 {
            return mantissa << -shift;
        }
        const HALF: u128 = 1 << 127;
        let shift = shift as u32;
        let whole = mantissa.unbounded_shr(shift);
        let fraction =
            if shift <= 128 { mantissa << (128 - shift) } else { jam(mantissa, shift - 128) };
        let up = match self {
            Self::Nearest => fraction > HALF || (fraction == HALF && whole & 1 == 1),
            Self::Away => fraction >= HALF,
            Self::Zero => false,
            Self::Down => negative && fraction != 0,
            Self::Up => !negative && fraction != 0,
            Self::Stochastic(random) => fraction.checked_add(u128::from(random) << 112).is_none(),
        };
        whole + u128::from(up)
    }
}

/// Shifts right, and sets the lowest bit if any that was set fell off.
fn jam(value: u128, shift: u32) -> u128 {
    let kept = value.unbounded_shr(shift);
    kept | u128::from(kept.unbounded_shl(shift) != value)
}

/// The same value with the mantissa's top bit at this position.
fn normalise(mantissa: u128, exponent: i32, top: u32) -> (u128, i32) {
    let shift = top - mantissa.ilog2();
    (mantissa << shift, exponent - shift as i32)
}

impl From<i128> for Number {
    fn from(value: i128) -> Self {
        Finite { negative: value < 0, mantissa: value.unsigned_abs(), exponent: 0 }
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Format::F64.unpack(value.to_bits())
    }
}

impl Number {
    fn zero(negative: bool) -> Self {
        Finite { negative, mantissa: 0, exponent: 0 }
    }

    fn is_negative(self) -> bool {
        matches!(self, Infinite { negative: true } | Finite { negative: true, .. })
    }

    fn is_zero(self) -> bool {
        matches!(self, Finite { mantissa: 0, .. })
    }

    pub(crate) fn to_f64(self) -> f64 {
        f64::from_bits(Format::F64.pack(self, Rounding::Nearest))
    }

    pub(crate) fn negated(mut self) -> Self {
        if let Infinite { negative } | Finite { negative, .. } = &mut self {
            *negative = !*negative;
        }
        self
    }

    /// The rounding mode decides only the sign of an exact zero.
    pub(crate) fn sum(self, other: Self, rounding: Rounding) -> Self {
        let opposed = self.is_negative() != other.is_negative();
        let cancelled = Self::zero(rounding == Rounding::Down);
        match (self, other) {
            (Nan, _) | (_, Nan) => Nan,
            (Infinite { .. }, Infinite { .. }) if opposed => Nan,
            (Finite { mantissa: 0, .. }, Finite { mantissa: 0, .. }) if opposed => cancelled,
            (Infinite { .. }, _) | (_, Finite { mantissa: 0, .. }) => self,
            (_, Infinite { .. }) | (Finite { mantissa: 0, .. }, _) => other,
            (Finite { mantissa: a, exponent: x, .. }, Finite { mantissa: b, exponent: y, .. }) => {
                let ((a, x), (b, y)) = (normalise(a, x, 124), normalise(b, y, 124));
                let exponent = x.max(y);
                let (a, b) = (jam(a, (exponent - x) as u32), jam(b, (exponent - y) as u32));
                let negative = if a > b { self.is_negative() } else { other.is_negative() };
                match if opposed { a.abs_diff(b) } else { a + b } {
                    0 => cancelled,
                    mantissa => Finite { negative, mantissa, exponent },
                }
            }
        }
    }

    pub(crate) fn product(self, other: Self) -> Self {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Nan, _) | (_, Nan) => Nan,
            (Finite { mantissa: a, exponent: x, .. }, Finite { mantissa: b, exponent: y, .. }) => {
                Finite { negative, mantissa: a * b, exponent: x + y }
            }
            _ if self.is_zero() || other.is_zero() => Nan,
            _ => Infinite { negative },
        }
    }

    pub(crate) fn quotient(self, other: Self) -> Self {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Nan, _) | (_, Nan) | (Infinite { .. }, Infinite { .. }) => Nan,
            (Finite { mantissa: 0, .. }, Finite { mantissa: 0, .. }) => Nan,
            (Infinite { .. }, _) | (_, Finite { mantissa: 0, .. }) => Infinite { negative },
            (_, Infinite { .. }) | (Finite { mantissa: 0, .. }, _) => Self::zero(negative),
            (Finite { mantissa: a, exponent: x, .. }, Finite { mantissa: b, exponent: y, .. }) => {
                let (a, x) = normalise(a, x, 124);
                Finite { negative, mantissa: (a / b) | u128::from(a % b != 0), exponent: x - y }
            }
        }
    }

    pub(crate) fn root(self) -> Self {
        match self {
            Finite { mantissa: 0, .. } | Infinite { negative: false } => self,
            Finite { negative: false, mantissa, exponent } => {
                let (mantissa, exponent) = normalise(mantissa, exponent, 124);
                let (square, exponent) = (mantissa << (exponent & 1), exponent >> 1);
                let root = square.isqrt();
                Finite {
                    negative: false,
                    mantissa: root | u128::from(root * root != square),
                    exponent,
                }
            }
            _ => Nan,
        }
    }

    /// Rounded to a whole number, with the sign kept.
    pub(crate) fn integral(self, rounding: Rounding) -> Self {
        match self {
            Finite { negative, mantissa, exponent } if exponent < 0 => {
                let mantissa = rounding.shift(negative, mantissa, -exponent);
                Finite { negative, mantissa, exponent: 0 }
            }
            _ => self,
        }
    }

    /// `None` for a NaN. Beyond 64 bits only the sign and that excess are right.
    pub(crate) fn to_integer(self, rounding: Rounding) -> Option<i128> {
        let magnitude = match self.integral(rounding) {
            Nan => return None,
            Infinite { .. } => i128::MAX,
            Finite { mantissa, exponent, .. } => (mantissa << exponent.min(65)) as i128,
        };
        Some(if self.is_negative() { -magnitude } else { magnitude })
    }
}
