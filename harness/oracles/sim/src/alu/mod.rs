//! The common operations, each a small function over all lanes that the compiler vectorises.
//!
//! Inactive lanes are computed too and then left unwritten. 64-bit integers are worked on in
//! halves, which keeps everything at one element width.

mod fork;
mod lane;
mod vector;

pub(crate) use fork::Fork;
pub(crate) use lane::double_nan;
pub(crate) use vector::{LONGEST_CHAIN, Vector, run};

use crate::{
    code::Op,
    row::{Idle, Row, truth},
};
use lane::*;
use std::ops::{Add, Div, Mul, Sub};
use vector::{Loop, Loops, Stop, apply, chain};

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
    MulAddWideUnsigned,
    MulAddWideSigned,
    /// `(a << b) + c` in 64 bits, for a word `a` and a `b` from 1 to 31.
    IndexUnsigned,
    IndexSigned,
    DivUnsigned,
    DivSigned,
    RemUnsigned,
    RemSigned,
    Abs,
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
    /// `(a + b) + c`, and so on.
    AddAdd,
    AddXor,
    ShiftLeftOr,
    ShiftLeftAdd,
    ShiftRightAnd,
    ShiftRightXor,
    /// The upper half of `b:a << c`.
    FunnelLeft,
    /// The lower half of `b:a >> c`.
    FunnelRight,
    /// `c` bits of `a`, from bit `b` on.
    FieldUnsigned,
    FieldSigned,
    /// The bytes of `b:a` that `c` selects.
    Permute,
    CountOnes,
    LeadingZeros,
    Reverse,
    /// `c ? a : b`
    Select,
    Equal,
    /// `a & b == 0`
    Disjoint,
    LessUnsigned,
    LessSigned,
    /// Two rows from any two: `b:a`.
    Join,
    Add64,
    Sub64,
    MulAdd64,
    /// For a `b` that fits a word.
    MulAddShort64,
    And64,
    Or64,
    Xor64,
    ShiftLeft64,
    /// `(a << b) + c`
    ShiftAdd64,
    ShiftRightUnsigned64,
    ShiftRightSigned64,
    /// For a `b` from 1 to 31.
    ShiftLeftShort64,
    ShiftRightShort64,
    Select64,
    Equal64,
    Disjoint64,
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

/// One [`Loop`]. The user of [`loops`] defines `with_features`, `blend`, `signs` and `CONSTANTS`.
macro_rules! one_loop {
    (|$vector:ident, $rest:ident, $rows:ident, $idle:pat_param| $body:block) => {{
        with_features! {
            fn run<const CONSTANTS: bool>(
                $vector: &Vector,
                $rest: std::slice::Iter<'_, Op>,
                $rows: &mut [Row],
                $idle: &Idle,
            ) -> Stop $body
        }
        run::<CONSTANTS> as Loop
    }};
}

/// A function of one lane's three sources.
macro_rules! function {
    ($name:ident, |$a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
        #[inline(always)]
        fn $name($a: Halves, $b: Halves, $c: Halves) -> Halves {
            $result
        }
    };
}

/// The [`Loops`] of a function of halves.
macro_rules! halves {
    ($wide:literal, |$a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {{
        function!(result, |$a, $b, $c| $result);
        let every_lane = one_loop!(|vector, rest, rows, idle| {
            apply::<$wide, CONSTANTS>(vector, rows, |new, _, _| Some(new), result);
            chain(rest, rows, idle)
        });
        let active_lanes = one_loop!(|vector, rest, rows, idle| {
            let merge = |new, old, index| Some(blend(new, old, idle.lanes.group(index)));
            apply::<$wide, CONSTANTS>(vector, rows, merge, result);
            chain(rest, rows, idle)
        });
        Loops { every_lane, active_lanes, ballot: None, is_wide: $wide >> 3 == 1 }
    }};
}

/// The [`Loops`] of a comparison of halves.
macro_rules! compare_halves {
    ($wide:literal, |$a:pat_param, $b:pat_param| $holds:expr) => {{
        function!(predicate, |$a, $b, c| (truth($holds) ^ c.0, 0));
        let ballot = one_loop!(|vector, rest, rows, _| {
            let mut results = Row::JUNK;
            let keep = |new, _, index| {
                results.set_group(index, new);
                None
            };
            apply::<$wide, CONSTANTS>(vector, rows, keep, predicate);
            Stop { left: rest.len(), ballot: signs(&results) }
        });
        Loops { ballot: Some(ballot), ..halves!($wide, |a, b, c| predicate(a, b, c)) }
    }};
}

/// The [`Loops`] of a comparison of words.
macro_rules! compare_words {
    (|$a:ident, $b:ident| $holds:expr) => {
        compare_halves!(0, |($a, _), ($b, _)| $holds)
    };
}

/// The [`Loops`] of a function of words.
macro_rules! words {
    (|$a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
        halves!(0, |($a, _), ($b, _), ($c, _)| ($result, 0))
    };
}

/// An operation's [`Loops`]. It is a macro so that each can be compiled twice.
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
            Alu::MulAddWideUnsigned => halves!(0b1001, |a, b, c| add64(mul_unsigned(a.0, b.0), c)),
            Alu::MulAddWideSigned => halves!(0b1001, |a, b, c| add64(mul_signed(a.0, b.0), c)),
            Alu::IndexUnsigned => halves!(0b1001, |a, b, c| add64(scale(a.0, b.0, false), c)),
            Alu::IndexSigned => halves!(0b1001, |a, b, c| add64(scale(a.0, b.0, true), c)),
            Alu::DivUnsigned => words!(|a, b, _| divide(a, b)),
            Alu::DivSigned => words!(|a, b, _| divide_signed(a, b)),
            Alu::RemUnsigned => words!(|a, b, _| remainder(a, b, divide(a, b))),
            Alu::RemSigned => words!(|a, b, _| remainder(a, b, divide_signed(a, b))),
            Alu::Abs => words!(|a, _, _| (a as i32).unsigned_abs()),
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
            Alu::AddAdd => words!(|a, b, c| a.wrapping_add(b).wrapping_add(c)),
            Alu::AddXor => words!(|a, b, c| a.wrapping_add(b) ^ c),
            Alu::ShiftLeftOr => words!(|a, b, c| a.unbounded_shl(b) | c),
            Alu::ShiftLeftAdd => words!(|a, b, c| a.unbounded_shl(b).wrapping_add(c)),
            Alu::ShiftRightAnd => words!(|a, b, c| a.unbounded_shr(b) & c),
            Alu::ShiftRightXor => words!(|a, b, c| a.unbounded_shr(b) ^ c),
            Alu::FunnelLeft => words!(|a, b, c| shift_left64((a, b), c.min(32)).1),
            Alu::FunnelRight => words!(|a, b, c| shift_right64((a, b), c.min(32)).0),
            Alu::FieldUnsigned => words!(|a, b, c| field(a, b, c)),
            Alu::FieldSigned => words!(|a, b, c| signed_field(a, b, c)),
            Alu::Permute => words!(|a, b, c| permute(a, b, c)),
            Alu::CountOnes => words!(|a, _, _| a.count_ones()),
            Alu::LeadingZeros => words!(|a, _, _| a.leading_zeros()),
            Alu::Reverse => words!(|a, _, _| a.reverse_bits()),
            Alu::Select => words!(|a, b, c| select(a, b, c)),
            Alu::Equal => compare_words!(|a, b| a == b),
            Alu::Disjoint => compare_words!(|a, b| a & b == 0),
            Alu::LessUnsigned => compare_words!(|a, b| a < b),
            Alu::LessSigned => compare_words!(|a, b| (a as i32) < b as i32),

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
            Alu::MulAddShort64 => halves!(0b1101, |a, b, c| {
                let (low, high) = mul_unsigned(a.0, b.0);
                add64((low, high.wrapping_add(a.1.wrapping_mul(b.0))), c)
            }),
            Alu::And64 => halves!(0b1110, |a, b, _| (a.0 & b.0, a.1 & b.1)),
            Alu::Or64 => halves!(0b1110, |a, b, _| (a.0 | b.0, a.1 | b.1)),
            Alu::Xor64 => halves!(0b1110, |a, b, _| (a.0 ^ b.0, a.1 ^ b.1)),
            Alu::ShiftLeft64 => halves!(0b1100, |a, b, _| shift_left64(a, b.0)),
            Alu::ShiftAdd64 => halves!(0b1101, |a, b, c| add64(shift_left64(a, b.0), c)),
            Alu::ShiftRightUnsigned64 => halves!(0b1100, |a, b, _| shift_right64(a, b.0)),
            Alu::ShiftRightSigned64 => halves!(0b1100, |a, b, _| {
                let sign = truth((a.1 as i32) < 0);
                let (low, high) = shift_right64((a.0 ^ sign, a.1 ^ sign), b.0);
                (low ^ sign, high ^ sign)
            }),
            Alu::ShiftLeftShort64 => halves!(0b1100, |a, b, _| {
                let (low, carried) = scale(a.0, b.0, false);
                (low, a.1.unbounded_shl(b.0) | carried)
            }),
            Alu::ShiftRightShort64 => halves!(0b1100, |a, b, _| {
                let carried = a.1.unbounded_shl(32u32.wrapping_sub(b.0));
                (a.0.unbounded_shr(b.0) | carried, a.1.unbounded_shr(b.0))
            }),
            Alu::Select64 => {
                halves!(0b1110, |a, b, c| { (select(a.0, b.0, c.0), select(a.1, b.1, c.0)) })
            }
            Alu::Equal64 => compare_halves!(0b0110, |a, b| (a.0 ^ b.0) | (a.1 ^ b.1) == 0),
            Alu::Disjoint64 => compare_halves!(0b0110, |a, b| a.0 & b.0 | a.1 & b.1 == 0),
            Alu::LessUnsigned64 => {
                compare_halves!(0b0110, |a, b| (a.1 < b.1) | (a.1 == b.1) & (a.0 < b.0))
            }
            Alu::LessSigned64 => compare_halves!(0b0110, |a, b| ((a.1 as i32) < b.1 as i32)
                | (a.1 == b.1) & (a.0 < b.0)),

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
            Alu::EqualF32 => compare_words!(|a, b| single(a) == single(b)),
            Alu::LessF32 => compare_words!(|a, b| single(a) < single(b)),
            Alu::LessEqualF32 => compare_words!(|a, b| single(a) <= single(b)),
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
            Alu::LessF64 => compare_halves!(0b0110, |a, b| double(a) < double(b)),
            Alu::LessEqualF64 => compare_halves!(0b0110, |a, b| double(a) <= double(b)),
        }
    };
}

fn portable(operation: Alu) -> Loops {
    use crate::row::blend;
    const CONSTANTS: bool = false;
    fn signs(row: &Row) -> u32 {
        row.signs()
    }
    macro_rules! with_features {
        ($function:item) => {
            $function
        };
    }
    loops!(operation)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn with_avx2<const CONSTANTS: bool>(operation: Alu) -> Loops {
    use crate::row::{Group, Lanes};
    use std::{arch::x86_64::*, mem::transmute};
    /// [`Row::signs`] would take the vectors apart.
    #[inline(always)]
    fn signs(row: &Row) -> u32 {
        // SAFETY: only the loops below call it, and they have AVX2. A row is 128 plain bytes.
        unsafe {
            let [a, b, c, d] = transmute::<Lanes, [__m256i; 4]>(row.0);
            let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
            _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, order)) as u32
        }
    }
    /// One instruction for three. A blend of whole words would become a masked store.
    #[inline(always)]
    fn blend(first: Group, second: Group, ones: Group) -> Group {
        // SAFETY: as above.
        unsafe {
            let [first, second, ones] =
                transmute::<[Group; 3], [__m256i; 3]>([first, second, ones]);
            transmute::<__m256i, Group>(_mm256_blendv_epi8(first, second, ones))
        }
    }
    macro_rules! with_features {
        ($function:item) => {
            #[target_feature(enable = "avx2,fma")]
            $function
        };
    }
    loops!(operation)
}

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

/// The fastest loops that this processor can run. All give the same bits.
fn implement(operation: Alu, has_constants: bool) -> Loops {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        // SAFETY: the processor has both features.
        return unsafe {
            if has_constants { with_avx2::<true>(operation) } else { with_avx2::<false>(operation) }
        };
    }
    portable(operation)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::{Active, LANES};
    use strum::VariantArray;

    #[test]
    fn the_portable_loops_give_the_same_bits() {
        const EDGES: [u32; 8] = [0, 1, 31, 32, 64, 0x7f80_0000, 0x8000_0000, 0xfff8_0001];
        let mut random = launch::Random::new(0);
        let mut word = || EDGES.get(random.below(16)).copied().unwrap_or(random.u64() as u32);
        for &operation in Alu::VARIANTS.iter().cycle().take(50 * Alu::VARIANTS.len()) {
            let mut rows = [(); 8].map(|()| Row([(); LANES].map(|()| word())));
            let has_constants = word() % 2 == 0;
            if has_constants {
                rows[4..].fill_with(|| Row([word(); LANES]));
            }
            let idle = Active { mask: word(), is_all: false }.idle();
            let vector = Vector::new(operation, [0, 2, 4, 6], has_constants);
            let results = |loops: Loops| {
                [Some(loops.every_lane), Some(loops.active_lanes), loops.ballot].map(|run| {
                    let mut rows = rows;
                    let ballot = run?(&vector, [].iter(), &mut rows, &idle).ballot;
                    Some((rows.map(|row| row.0), ballot))
                })
            };
            let slow = results(portable(operation));
            assert_eq!(slow, results(implement(operation, has_constants)), "{operation:?}");
            if let [Some((written, _)), _, Some((_, ballot))] = slow {
                assert_eq!(Row(written[0]).signs(), ballot, "{operation:?}");
            }
        }
    }
}
