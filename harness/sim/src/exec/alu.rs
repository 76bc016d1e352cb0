//! The common operations, each a loop over all lanes that the compiler vectorises.
//!
//! Inactive lanes are computed too and then left unwritten. 64-bit integers are worked on in
//! halves, which keeps every loop at one element width. All of this is inlined into
//! [`vector::run`](super::vector::run), to be compiled with its target features.

use super::frame::{LANES, Lanes, Row, truth};
use crate::{
    code::{Abc, Op},
    isa::float::double_nan,
};

/// Which lanes of a row an operation writes.
pub(super) struct Active {
    pub(super) mask: u32,
    /// No other lane of the frame is alive, so whole rows may be written.
    is_all: bool,
    /// All ones for an active lane.
    pub(super) ones: Row,
}

impl Active {
    #[inline(always)]
    pub(super) fn new(mask: u32, alive: u32) -> Self {
        Self { mask, is_all: mask == alive, ones: Row(each(|lane| truth(mask & 1 << lane != 0))) }
    }

    #[inline(always)]
    pub(super) fn write(&self, row: &mut Row, values: Lanes) {
        if self.is_all {
            row.0 = values;
        } else {
            let old = &row.0;
            row.0 = each(|lane| old[lane] ^ (old[lane] ^ values[lane]) & self.ones.0[lane]);
        }
    }
}

#[inline(always)]
pub(super) fn each(value: impl Fn(usize) -> u32) -> Lanes {
    let mut values = [0; LANES];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

/// Low and high. An array would be passed as one 64-bit integer, and vectorised as that.
type Halves = (u32, u32);

/// The rows of one operation.
struct Operands<'a> {
    rows: &'a mut [Row],
    active: &'a Active,
}

impl Operands<'_> {
    #[inline(always)]
    fn row(&self, reg: u32) -> &Lanes {
        &self.rows[reg as usize].0
    }

    #[inline(always)]
    fn words(&mut self, r: &Abc, function: impl Fn(u32, u32, u32) -> u32) {
        let (a, b, c) = (self.row(r.a), self.row(r.b), self.row(r.c));
        let values = each(|lane| function(a[lane], b[lane], c[lane]));
        self.active.write(&mut self.rows[r.d as usize], values);
    }

    /// `WIDE` says which of `d`, `a`, `b` and `c` have two rows, from the highest bit down.
    #[inline(always)]
    fn halves<const WIDE: u32>(
        &mut self,
        r: &Abc,
        function: impl Fn(Halves, Halves, Halves) -> Halves,
    ) {
        let (a, b, c) = (self.row(r.a), self.row(r.b), self.row(r.c));
        let (x, y, z) = (
            self.row(r.a + (WIDE >> 2 & 1)),
            self.row(r.b + (WIDE >> 1 & 1)),
            self.row(r.c + (WIDE & 1)),
        );
        let (mut low, mut high) = ([0; LANES], [0; LANES]);
        for i in 0..LANES {
            (low[i], high[i]) = function((a[i], x[i]), (b[i], y[i]), (c[i], z[i]));
        }
        self.active.write(&mut self.rows[r.d as usize], low);
        if WIDE >> 3 == 1 {
            self.active.write(&mut self.rows[r.d as usize + 1], high);
        }
    }

    #[inline(always)]
    fn singles(&mut self, r: &Abc, function: impl Fn(f32, f32, f32) -> f32) {
        self.words(r, |a, b, c| {
            let result = function(single(a), single(b), single(c));
            if result.is_nan() { u32::MAX >> 1 } else { result.to_bits() }
        });
    }

    #[inline(always)]
    fn doubles<const WIDE: u32>(&mut self, r: &Abc, function: impl Fn(f64, f64, f64) -> f64) {
        self.halves::<WIDE>(
            r,
            #[inline(always)]
            |a, b, c| {
                let result = function(double(a), double(b), double(c));
                let nan = double_nan(&[join(a), join(b), if WIDE & 1 == 1 { join(c) } else { 0 }]);
                split(if result.is_nan() { nan } else { result.to_bits() })
            },
        );
    }

    #[inline(always)]
    fn test64(&mut self, r: &Abc, holds: impl Fn(Halves, Halves) -> bool) {
        self.halves::<0b0110>(r, |a, b, c| (truth(holds(a, b)) ^ c.0, 0));
    }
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
fn add64(a: Halves, b: Halves) -> Halves {
    let low = a.0.wrapping_add(b.0);
    (low, a.1.wrapping_add(b.1).wrapping_add((low < a.0).into()))
}

#[inline(always)]
fn mul_high(a: u32, b: u32) -> u32 {
    split(u64::from(a) * u64::from(b)).1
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
    if (predicate as i32) < 0 { a } else { b }
}

/// Performs an operation if it has an [`Abc`], and says whether it did.
#[inline(always)]
pub(super) fn compute(op: &Op, rows: &mut [Row], active: &Active) -> bool {
    let mut x = Operands { rows, active };
    match op {
        Op::Move(r) => x.words(r, |a, _, _| a),
        Op::Add(r) => x.words(r, |a, b, _| a.wrapping_add(b)),
        Op::Sub(r) => x.words(r, |a, b, _| a.wrapping_sub(b)),
        Op::MulAdd(r) => x.words(r, |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        Op::MulHighUnsigned(r) => x.words(r, |a, b, _| mul_high(a, b)),
        Op::MulWideUnsigned(r) => {
            x.halves::<0b1000>(r, |a, b, _| split(u64::from(a.0) * u64::from(b.0)))
        }
        Op::MulWideSigned(r) => {
            x.halves::<0b1000>(r, |a, b, _| {
                split((i64::from(a.0 as i32) * i64::from(b.0 as i32)) as u64)
            });
        }
        Op::MinUnsigned(r) => x.words(r, |a, b, _| a.min(b)),
        Op::MinSigned(r) => x.words(r, |a, b, _| (a as i32).min(b as i32) as u32),
        Op::MaxUnsigned(r) => x.words(r, |a, b, _| a.max(b)),
        Op::MaxSigned(r) => x.words(r, |a, b, _| (a as i32).max(b as i32) as u32),
        Op::And(r) => x.words(r, |a, b, _| a & b),
        Op::Or(r) => x.words(r, |a, b, _| a | b),
        Op::Xor(r) => x.words(r, |a, b, _| a ^ b),
        Op::ShiftLeft(r) => x.words(r, |a, b, _| a.unbounded_shl(b)),
        Op::ShiftRightUnsigned(r) => x.words(r, |a, b, _| a.unbounded_shr(b)),
        Op::ShiftRightSigned(r) => x.words(r, |a, b, _| (a as i32 >> b.min(31)) as u32),
        Op::FunnelLeft(r) => x.words(r, |a, b, c| shift_left64((a, b), c.min(32)).1),
        Op::FunnelRight(r) => x.words(r, |a, b, c| shift_right64((a, b), c.min(32)).0),
        Op::Select(r) => x.words(r, select),
        Op::Equal(r) => x.words(r, |a, b, c| truth(a == b) ^ c),
        Op::LessUnsigned(r) => x.words(r, |a, b, c| truth(a < b) ^ c),
        Op::LessSigned(r) => x.words(r, |a, b, c| truth((a as i32) < b as i32) ^ c),

        Op::Join(r) => x.halves::<0b1000>(r, |a, b, _| (a.0, b.0)),
        Op::Add64(r) => x.halves::<0b1110>(r, |a, b, _| add64(a, b)),
        Op::Sub64(r) => x.halves::<0b1110>(r, |a, b, _| {
            (a.0.wrapping_sub(b.0), a.1.wrapping_sub(b.1).wrapping_sub((a.0 < b.0).into()))
        }),
        Op::MulAdd64(r) => x.halves::<0b1111>(r, |a, b, c| {
            let cross = a.0.wrapping_mul(b.1).wrapping_add(a.1.wrapping_mul(b.0));
            add64((a.0.wrapping_mul(b.0), mul_high(a.0, b.0).wrapping_add(cross)), c)
        }),
        Op::And64(r) => x.halves::<0b1110>(r, |a, b, _| (a.0 & b.0, a.1 & b.1)),
        Op::Or64(r) => x.halves::<0b1110>(r, |a, b, _| (a.0 | b.0, a.1 | b.1)),
        Op::Xor64(r) => x.halves::<0b1110>(r, |a, b, _| (a.0 ^ b.0, a.1 ^ b.1)),
        Op::ShiftLeft64(r) => x.halves::<0b1100>(r, |a, b, _| shift_left64(a, b.0)),
        Op::ShiftRightUnsigned64(r) => x.halves::<0b1100>(r, |a, b, _| shift_right64(a, b.0)),
        Op::ShiftRightSigned64(r) => x.halves::<0b1100>(r, |a, b, _| {
            let sign = truth((a.1 as i32) < 0);
            let (low, high) = shift_right64((a.0 ^ sign, a.1 ^ sign), b.0);
            (low ^ sign, high ^ sign)
        }),
        Op::Select64(r) => {
            x.halves::<0b1110>(r, |a, b, c| (select(a.0, b.0, c.0), select(a.1, b.1, c.0)));
        }
        Op::Equal64(r) => x.test64(r, |a, b| (a.0 ^ b.0) | (a.1 ^ b.1) == 0),
        Op::LessUnsigned64(r) => x.test64(r, |a, b| (a.1 < b.1) | (a.1 == b.1) & (a.0 < b.0)),
        Op::LessSigned64(r) => {
            x.test64(r, |a, b| ((a.1 as i32) < b.1 as i32) | (a.1 == b.1) & (a.0 < b.0));
        }

        Op::AddF32(r) => x.singles(r, |a, b, _| a + b),
        Op::SubF32(r) => x.singles(r, |a, b, _| a - b),
        Op::MulF32(r) => x.singles(r, |a, b, _| a * b),
        Op::DivF32(r) => x.singles(r, |a, b, _| a / b),
        Op::FmaF32(r) => x.singles(r, |a, b, c| a.mul_add(b, c)),
        Op::SqrtF32(r) => x.singles(r, |a, _, _| a.sqrt()),
        Op::EqualF32(r) => x.words(r, |a, b, c| truth(single(a) == single(b)) ^ c),
        Op::LessF32(r) => x.words(r, |a, b, c| truth(single(a) < single(b)) ^ c),
        Op::LessEqualF32(r) => x.words(r, |a, b, c| truth(single(a) <= single(b)) ^ c),
        Op::SignedToF32(r) => x.words(r, |a, _, _| (a as i32 as f32).to_bits()),
        Op::UnsignedToF32(r) => x.words(r, |a, _, _| (a as f32).to_bits()),
        Op::F32ToSigned(r) => x.words(r, |a, _, _| single(a) as i32 as u32),
        Op::F32ToUnsigned(r) => x.words(r, |a, _, _| single(a) as u32),

        Op::AddF64(r) => x.doubles::<0b1110>(r, |a, b, _| a + b),
        Op::SubF64(r) => x.doubles::<0b1110>(r, |a, b, _| a - b),
        Op::MulF64(r) => x.doubles::<0b1110>(r, |a, b, _| a * b),
        Op::DivF64(r) => x.doubles::<0b1110>(r, |a, b, _| a / b),
        Op::FmaF64(r) => x.doubles::<0b1111>(r, |a, b, c| a.mul_add(b, c)),
        Op::LessF64(r) => x.test64(r, |a, b| double(a) < double(b)),
        Op::LessEqualF64(r) => x.test64(r, |a, b| double(a) <= double(b)),

        Op::Lanewise(_) | Op::Jump(_) | Op::Branch { .. } | Op::Access(_) | Op::Rare(_) => {
            return false;
        }
    }
    true
}
