//! The common operations, each a small function over all lanes that the compiler vectorises.
//!
//! Inactive lanes are computed too and then left unwritten. 64-bit integers are worked on in
//! halves, which keeps everything at one element width.

use crate::row::{Active, GROUP, Group, LANES, Row, truth};
use std::ops::{Add, Div, Mul, Sub};

/// Shift amounts are 32 bits wide and clamp. A comparison's result is XORed with `c`.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(test, derive(strum::VariantArray))]
pub(crate) enum Alu {
    Move,
    Add,
    Sub,
    MulAdd,
    MulHighUnsigned,
    MulHighSigned,
    MulWideUnsigned,
    MulWideSigned,
    MinUnsigned,
    MinSigned,
    MaxUnsigned,
    MaxSigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRightUnsigned,
    ShiftRightSigned,
    /// The upper half of `b:a << c`.
    FunnelLeft,
    /// The lower half of `b:a >> c`.
    FunnelRight,
    /// `c ? a : b`
    Select,
    Equal,
    LessUnsigned,
    LessSigned,
    /// Two rows from any two: `b:a`.
    Join,
    Add64,
    Sub64,
    MulAdd64,
    And64,
    Or64,
    Xor64,
    ShiftLeft64,
    ShiftRightUnsigned64,
    ShiftRightSigned64,
    Select64,
    Equal64,
    LessUnsigned64,
    LessSigned64,
    AddF32,
    SubF32,
    MulF32,
    DivF32,
    FmaF32,
    SqrtF32,
    NegF32,
    AbsF32,
    MinF32,
    MaxF32,
    EqualF32,
    LessF32,
    LessEqualF32,
    SignedToF32,
    UnsignedToF32,
    F32ToSigned,
    F32ToUnsigned,
    F32ToF64,
    F64ToF32,
    AddF64,
    SubF64,
    MulF64,
    DivF64,
    FmaF64,
    LessF64,
    LessEqualF64,
}

/// The first rows of a destination and up to three sources.
#[derive(Clone, Copy)]
pub(crate) struct Abc {
    pub(crate) d: u32,
    pub(crate) a: u32,
    pub(crate) b: u32,
    pub(crate) c: u32,
}

pub(crate) type Loop = fn(&mut [Row], &Abc, Active);

/// Low and high. An array would be passed as one 64-bit integer, and vectorised as that.
type Halves = (u32, u32);

/// `WIDE` says which of `d`, `a`, `b` and `c` have two rows, from the highest bit down. Each group
/// is read before it is written, so the rows may be the same.
#[inline(always)]
fn apply<const WIDE: u32>(
    rows: &mut [Row],
    r: Abc,
    active: Active,
    function: impl Fn(Halves, Halves, Halves) -> Halves,
) {
    let span = |reg: u32, bit: u32| (reg as usize, reg as usize + (WIDE >> bit & 1) as usize);
    let (d, a, b, c) = (span(r.d, 3), span(r.a, 2), span(r.b, 1), span(r.c, 0));
    // One check for all, which the compiler then relies on.
    assert!(d.1 < rows.len() && a.1 < rows.len() && b.1 < rows.len() && c.1 < rows.len());
    macro_rules! step {
        ($index:expr, $write:expr) => {
            let read =
                |(low, high): (usize, usize)| (rows[low].group($index), rows[high].group($index));
            let (a, b, c) = (read(a), read(b), read(c));
            let (mut low, mut high) = ([0; GROUP], [0; GROUP]);
            for i in 0..GROUP {
                (low[i], high[i]) = function((a.0[i], a.1[i]), (b.0[i], b.1[i]), (c.0[i], c.1[i]));
            }
            $write(&mut rows[d.0], $index, low);
            if WIDE >> 3 == 1 {
                $write(&mut rows[d.1], $index, high);
            }
        };
    }
    if active.is_all {
        for index in 0..LANES / GROUP {
            step!(index, Row::set_group);
        }
    } else {
        for index in 0..LANES / GROUP {
            step!(index, |row: &mut Row, index, values: Group| active.blend(row, index, values));
        }
    }
}

/// A [`Loop`] on halves.
macro_rules! halves {
    ($wide:literal, |$a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
        |rows, r, active| {
            apply::<$wide>(
                rows,
                *r,
                active,
                #[inline(always)]
                |$a: Halves, $b: Halves, $c: Halves| $result,
            )
        }
    };
}

/// A [`Loop`] on words.
macro_rules! words {
    (|$a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
        halves!(0, |($a, _), ($b, _), ($c, _)| ($result, 0))
    };
}

/// Double precision keeps the payload of a NaN operand; the other formats do not.
#[inline(always)]
pub(crate) fn double_nan(a: u64, b: u64, c: u64) -> u64 {
    nan_or(a, nan_or(b, nan_or(c, 0xfff8 << 48))) | 1 << 51
}

/// `bits` if they are a NaN, and else `other`; with no branch, so that it is vectorised.
#[inline(always)]
fn nan_or(bits: u64, other: u64) -> u64 {
    other ^ (other ^ bits) & u64::from(f64::from_bits(bits).is_nan()).wrapping_neg()
}

#[inline(always)]
fn join((low, high): Halves) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline(always)]
fn split(bits: u64) -> Halves {
    (bits as u32, (bits >> 32) as u32)
}

#[inline(always)]
fn single(bits: u32) -> f32 {
    f32::from_bits(bits)
}

#[inline(always)]
fn double(halves: Halves) -> f64 {
    f64::from_bits(join(halves))
}

#[inline(always)]
fn from_single(result: f32) -> u32 {
    if result.is_nan() { u32::MAX >> 1 } else { result.to_bits() }
}

#[inline(always)]
fn from_double(result: f64, a: Halves, b: Halves, c: Halves) -> Halves {
    let (bits, nan) = (result.to_bits(), double_nan(join(a), join(b), join(c)));
    split(bits ^ (bits ^ nan) & u64::from(result.is_nan()).wrapping_neg())
}

/// With -0 below +0, and a NaN only from two.
#[inline(always)]
fn extremum(a: u32, b: u32, is_max: bool) -> u32 {
    let rank = |bits: u32| bits as i32 ^ (truth((bits as i32) < 0) >> 1) as i32;
    let takes_a = single(b).is_nan() | !single(a).is_nan() & ((rank(a) > rank(b)) == is_max);
    from_single(single(if takes_a { a } else { b }))
}

#[inline(always)]
fn add64(a: Halves, b: Halves) -> Halves {
    let low = a.0.wrapping_add(b.0);
    (low, a.1.wrapping_add(b.1).wrapping_add((low < a.0).into()))
}

#[inline(always)]
fn mul_unsigned(a: u32, b: u32) -> Halves {
    (a.wrapping_mul(b), split(u64::from(a) * u64::from(b)).1)
}

#[inline(always)]
fn mul_signed(a: u32, b: u32) -> Halves {
    (a.wrapping_mul(b), split((i64::from(a as i32) * i64::from(b as i32)) as u64).1)
}

#[inline(always)]
fn shift_left64((low, high): Halves, amount: u32) -> Halves {
    let carried =
        low.unbounded_shr(32u32.wrapping_sub(amount)) | low.unbounded_shl(amount.wrapping_sub(32));
    (low.unbounded_shl(amount), high.unbounded_shl(amount) | carried)
}

#[inline(always)]
fn shift_right64((low, high): Halves, amount: u32) -> Halves {
    let carried = high.unbounded_shl(32u32.wrapping_sub(amount))
        | high.unbounded_shr(amount.wrapping_sub(32));
    (low.unbounded_shr(amount) | carried, high.unbounded_shr(amount))
}

#[inline(always)]
fn select(a: u32, b: u32, predicate: u32) -> u32 {
    b ^ (a ^ b) & truth((predicate as i32) < 0)
}

#[inline(always)]
fn test64(holds: bool, invert: Halves) -> Halves {
    (truth(holds) ^ invert.0, 0)
}

#[inline(always)]
fn doubles(a: Halves, b: Halves, operation: impl Fn(f64, f64) -> f64) -> Halves {
    from_double(operation(double(a), double(b)), a, b, (0, 0))
}

/// An operation's [`Loop`]. It is a macro because a closure has the target features of the function
/// in which it is written.
macro_rules! loops {
    ($operation:expr) => {
        match $operation {
            Alu::Move => words!(|a, _, _| a),
            Alu::Add => words!(|a, b, _| a.wrapping_add(b)),
            Alu::Sub => words!(|a, b, _| a.wrapping_sub(b)),
            Alu::MulAdd => words!(|a, b, c| a.wrapping_mul(b).wrapping_add(c)),
            Alu::MulHighUnsigned => words!(|a, b, _| mul_unsigned(a, b).1),
            Alu::MulHighSigned => words!(|a, b, _| mul_signed(a, b).1),
            Alu::MulWideUnsigned => halves!(0b1000, |a, b, _| mul_unsigned(a.0, b.0)),
            Alu::MulWideSigned => halves!(0b1000, |a, b, _| mul_signed(a.0, b.0)),
            Alu::MinUnsigned => words!(|a, b, _| a.min(b)),
            Alu::MinSigned => words!(|a, b, _| (a as i32).min(b as i32) as u32),
            Alu::MaxUnsigned => words!(|a, b, _| a.max(b)),
            Alu::MaxSigned => words!(|a, b, _| (a as i32).max(b as i32) as u32),
            Alu::And => words!(|a, b, _| a & b),
            Alu::Or => words!(|a, b, _| a | b),
            Alu::Xor => words!(|a, b, _| a ^ b),
            Alu::ShiftLeft => words!(|a, b, _| a.unbounded_shl(b)),
            Alu::ShiftRightUnsigned => words!(|a, b, _| a.unbounded_shr(b)),
            Alu::ShiftRightSigned => words!(|a, b, _| (a as i32 >> b.min(31)) as u32),
            Alu::FunnelLeft => words!(|a, b, c| shift_left64((a, b), c.min(32)).1),
            Alu::FunnelRight => words!(|a, b, c| shift_right64((a, b), c.min(32)).0),
            Alu::Select => words!(|a, b, c| select(a, b, c)),
            Alu::Equal => words!(|a, b, c| truth(a == b) ^ c),
            Alu::LessUnsigned => words!(|a, b, c| truth(a < b) ^ c),
            Alu::LessSigned => words!(|a, b, c| truth((a as i32) < b as i32) ^ c),

            Alu::Join => halves!(0b1000, |a, b, _| (a.0, b.0)),
            Alu::Add64 => halves!(0b1110, |a, b, _| add64(a, b)),
            Alu::Sub64 => halves!(0b1110, |a, b, _| {
                (a.0.wrapping_sub(b.0), a.1.wrapping_sub(b.1).wrapping_sub((a.0 < b.0).into()))
            }),
            Alu::MulAdd64 => halves!(0b1111, |a, b, c| {
                let (low, high) = mul_unsigned(a.0, b.0);
                let cross = a.0.wrapping_mul(b.1).wrapping_add(a.1.wrapping_mul(b.0));
                add64((low, high.wrapping_add(cross)), c)
            }),
            Alu::And64 => halves!(0b1110, |a, b, _| (a.0 & b.0, a.1 & b.1)),
            Alu::Or64 => halves!(0b1110, |a, b, _| (a.0 | b.0, a.1 | b.1)),
            Alu::Xor64 => halves!(0b1110, |a, b, _| (a.0 ^ b.0, a.1 ^ b.1)),
            Alu::ShiftLeft64 => halves!(0b1100, |a, b, _| shift_left64(a, b.0)),
            Alu::ShiftRightUnsigned64 => halves!(0b1100, |a, b, _| shift_right64(a, b.0)),
            Alu::ShiftRightSigned64 => halves!(0b1100, |a, b, _| {
                let sign = truth((a.1 as i32) < 0);
                let (low, high) = shift_right64((a.0 ^ sign, a.1 ^ sign), b.0);
                (low ^ sign, high ^ sign)
            }),
            Alu::Select64 => {
                halves!(0b1110, |a, b, c| { (select(a.0, b.0, c.0), select(a.1, b.1, c.0)) })
            }
            Alu::Equal64 => halves!(0b0110, |a, b, c| test64((a.0 ^ b.0) | (a.1 ^ b.1) == 0, c)),
            Alu::LessUnsigned64 => {
                halves!(0b0110, |a, b, c| { test64((a.1 < b.1) | (a.1 == b.1) & (a.0 < b.0), c) })
            }
            Alu::LessSigned64 => halves!(0b0110, |a, b, c| {
                test64(((a.1 as i32) < b.1 as i32) | (a.1 == b.1) & (a.0 < b.0), c)
            }),

            Alu::AddF32 => words!(|a, b, _| from_single(single(a) + single(b))),
            Alu::SubF32 => words!(|a, b, _| from_single(single(a) - single(b))),
            Alu::MulF32 => words!(|a, b, _| from_single(single(a) * single(b))),
            Alu::DivF32 => words!(|a, b, _| from_single(single(a) / single(b))),
            Alu::FmaF32 => words!(|a, b, c| from_single(single(a).mul_add(single(b), single(c)))),
            Alu::SqrtF32 => words!(|a, _, _| from_single(single(a).sqrt())),
            Alu::NegF32 => words!(|a, _, _| from_single(-single(a))),
            Alu::AbsF32 => words!(|a, _, _| from_single(single(a).abs())),
            Alu::MinF32 => words!(|a, b, _| extremum(a, b, false)),
            Alu::MaxF32 => words!(|a, b, _| extremum(a, b, true)),
            Alu::EqualF32 => words!(|a, b, c| truth(single(a) == single(b)) ^ c),
            Alu::LessF32 => words!(|a, b, c| truth(single(a) < single(b)) ^ c),
            Alu::LessEqualF32 => words!(|a, b, c| truth(single(a) <= single(b)) ^ c),
            Alu::SignedToF32 => words!(|a, _, _| (a as i32 as f32).to_bits()),
            Alu::UnsignedToF32 => words!(|a, _, _| (a as f32).to_bits()),
            Alu::F32ToSigned => words!(|a, _, _| single(a) as i32 as u32),
            Alu::F32ToUnsigned => words!(|a, _, _| single(a) as u32),
            Alu::F32ToF64 => halves!(0b1000, |a, _, _| {
                let wide = f64::from(single(a.0));
                split(if wide.is_nan() { u64::MAX >> 1 } else { wide.to_bits() })
            }),
            Alu::F64ToF32 => halves!(0b0100, |a, _, _| (from_single(double(a) as f32), 0)),

            Alu::AddF64 => halves!(0b1110, |a, b, _| doubles(a, b, f64::add)),
            Alu::SubF64 => halves!(0b1110, |a, b, _| doubles(a, b, f64::sub)),
            Alu::MulF64 => halves!(0b1110, |a, b, _| doubles(a, b, f64::mul)),
            Alu::DivF64 => halves!(0b1110, |a, b, _| doubles(a, b, f64::div)),
            Alu::FmaF64 => halves!(0b1111, |a, b, c| {
                from_double(double(a).mul_add(double(b), double(c)), a, b, c)
            }),
            Alu::LessF64 => halves!(0b0110, |a, b, c| test64(double(a) < double(b), c)),
            Alu::LessEqualF64 => halves!(0b0110, |a, b, c| test64(double(a) <= double(b), c)),
        }
    };
}

fn portable(operation: Alu) -> Loop {
    loops!(operation)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn with_avx2(operation: Alu) -> Loop {
    loops!(operation)
}

/// The fastest loop that this processor can run. All give the same bits.
pub(crate) fn implement(operation: Alu) -> Loop {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        // SAFETY: the processor has both features.
        return unsafe { with_avx2(operation) };
    }
    portable(operation)
}

#[cfg(test)]
mod tests {
    use super::*;
    use strum::VariantArray;

    #[test]
    fn the_portable_loops_give_the_same_bits() {
        const EDGES: [u32; 8] = [0, 1, 31, 32, 64, 0x7f80_0000, 0x8000_0000, 0xfff8_0001];
        let mut random = launch::Random::new(0);
        let mut word = || EDGES.get(random.below(16)).copied().unwrap_or(random.u64() as u32);
        for &operation in Alu::VARIANTS.iter().cycle().take(50 * Alu::VARIANTS.len()) {
            let rows = [(); 8].map(|()| Row([(); LANES].map(|()| word())));
            let active = Active { mask: word(), is_all: word() == 0 };
            let [slow, fast] = [portable, implement].map(|choose| {
                let mut rows = rows;
                choose(operation)(&mut rows, &Abc { d: 0, a: 2, b: 4, c: 6 }, active);
                rows.map(|row| row.0)
            });
            assert_eq!(slow, fast, "{operation:?}");
        }
    }
}
