//! Operands on which a wrong rounding mode, a lost modifier or a wrong signedness shows.

use catalog::intrinsics::Scalar;
use launch::Random;

/// How many edge values each kind of number has. Two operands meet in every pair of them.
pub(crate) const EDGES: usize = 13;

/// A binary floating-point format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    /// From its PTX name; a packed type gives its element.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let (exponent_bits, fraction_bits) = match name.split('x').next()? {
            "f16" => (5, 10),
            "bf16" => (8, 7),
            "tf32" => (8, 10),
            "f32" => (8, 23),
            "f64" => (11, 52),
            small => {
                let (exponent, fraction) =
                    small.trim_start_matches('u').strip_prefix('e')?.split_once('m')?;
                (exponent.parse().ok()?, fraction.parse().ok()?)
            }
        };
        Some(Self { exponent_bits, fraction_bits })
    }

    pub(super) fn of(scalar: Scalar) -> Option<Self> {
        scalar
            .is_float()
            .then(|| Self::named(&catalog::intrinsics::Type::from(scalar).mangled()))?
    }

    pub(super) fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// Two to this power, but no less than the least subnormal and no more than the last binade.
    fn power(self, exponent: i32) -> u64 {
        match (exponent + self.bias()).min(2 * self.bias()) {
            biased @ 1.. => (biased as u64) << self.fraction_bits,
            biased => 1 << (self.fraction_bits as i32 + biased - 1).max(0),
        }
    }

    /// A small integer that the format holds exactly.
    pub(super) fn integer(self, value: i32) -> u64 {
        let Some(top) = value.unsigned_abs().checked_ilog2() else { return 0 };
        let fraction = u64::from(value.unsigned_abs() - (1 << top)) << self.fraction_bits >> top;
        self.power(top as i32) | fraction | if value < 0 { self.sign() } else { 0 }
    }

    pub(crate) fn edge(self, index: usize) -> u64 {
        let (sign, least_normal, one) = (self.sign(), 1 << self.fraction_bits, self.power(0));
        let infinity = sign - least_normal;
        let edges: [u64; EDGES] = [
            0,
            sign,
            1,
            sign | (least_normal - 1),
            least_normal + 2,
            self.power(-1),
            sign | one,
            one + 1,
            // Added to the one before, this makes a tie.
            self.power(-1 - self.fraction_bits as i32),
            infinity - 1,
            infinity,
            sign | infinity,
            infinity | least_normal >> 1 | 5,
        ];
        edges[index % EDGES]
    }

    /// A number of either sign in this binade, with a random fraction.
    pub(crate) fn in_binade(self, exponent: i32, random: &mut Random) -> u64 {
        let (power, bits) = (self.power(exponent), random.u64());
        power | bits & (power.min(1 << self.fraction_bits) - 1) | bits & self.sign()
    }

    /// Mostly of moderate size, so that sums round and results straddle the range of `.sat`.
    pub(crate) fn operand(self, random: &mut Random) -> u64 {
        let spread =
            |random: &mut Random, width: i32| random.below(2 * width as usize + 1) as i32 - width;
        let exponent = match random.below(8) {
            0 => spread(random, self.bias()),
            1 => spread(random, 2) - self.bias(),
            // The product of two of these lies near the least normal number.
            2 => spread(random, 2) - self.bias() / 2,
            _ => spread(random, 2) - 1,
        };
        self.in_binade(exponent, random)
    }

    /// The `turn`th of a series that visits the ends of the destination's range and its ties.
    pub(super) fn to_round(
        self,
        destination: Destination,
        turn: usize,
        random: &mut Random,
    ) -> u64 {
        // The binades of interest, and how many fraction bits survive in each.
        let (exponent, kept) = match destination {
            Destination::Float(to) => {
                let (bias, precision) = (to.bias(), to.fraction_bits as i32);
                let least = 1 - bias;
                let lowest = least - precision;
                let ends = [lowest - 1, lowest, least - 1, least, 0, bias, bias + 1, bias + 2];
                let between = lowest + random.below((bias - lowest) as usize) as i32;
                let exponent = ends.get(turn % 10).copied().unwrap_or(between);
                (exponent, precision - (least - exponent).max(0))
            }
            Destination::Integer => {
                let last_fraction = self.fraction_bits as i32 - 1;
                let exponent = [-1, 0, 1, 7, last_fraction, 30, 31, 32, 62, 63, 64][turn % 11];
                (exponent, exponent)
            }
        };
        let value = self.in_binade(exponent, random);
        let dropped = (self.fraction_bits as i32 - kept).clamp(0, self.fraction_bits as i32) as u32;
        // With every kept bit set, rounding up carries into the exponent.
        let fraction = (1 << self.fraction_bits) - 1;
        let value = match random.below(4) {
            0 => value | fraction,
            1 => value & !fraction,
            _ => value,
        };
        near_tie(value, if kept < 0 { 0 } else { dropped }, random)
    }
}

/// What a value is rounded to.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    Float(Format),
    Integer,
}

/// Makes the lowest `dropped` bits exactly half, just under or over it, or zero.
fn near_tie(value: u64, dropped: u32, random: &mut Random) -> u64 {
    let half = (1u64 << dropped) >> 1;
    let low = [half, half, half.saturating_sub(1), half | u64::from(half > 1), 0][random.below(5)];
    value >> dropped << dropped | low
}

/// An integer that does not fit the format's precision, or only just.
pub(super) fn integer_to_round(bits: u32, to: Format, random: &mut Random) -> u64 {
    let top = bits - 1 - random.below(bits as usize / 3) as u32;
    let value = 1 << top | random.u64() & ((1 << top) - 1);
    let value = near_tie(value, top.saturating_sub(to.fraction_bits), random);
    if random.below(2) == 0 { value } else { value.wrapping_neg() }
}

/// As well as the ends of the range, these are the edges of shift amounts and 24-bit products.
pub(crate) fn integer_edge(bits: u32, index: usize) -> u64 {
    let sign = 1u64 << (bits - 1);
    let edges: [u64; EDGES] =
        [0, 1, 7, 31, 32, 33, 0x80, 0x80_0000, 0x1ff_ffff, sign - 1, sign, u64::MAX - 1, u64::MAX];
    edges[index % EDGES]
}

/// Small, of a random width, or with every bit random.
pub(crate) fn integer_operand(bits: u32, random: &mut Random) -> u64 {
    match random.below(4) {
        0 => random.below(40) as u64,
        1 => (random.u64() as i64 >> (63 - random.below(bits as usize))) as u64,
        _ => random.u64(),
    }
}

/// Packs lanes of `bits` bits, lowest first, into `total` bits.
pub(super) fn pack(total: u32, bits: u32, mut lane: impl FnMut(usize) -> u64) -> u128 {
    let mask = u64::MAX >> (64 - bits);
    (0..total / bits).fold(0, |all, n| all | u128::from(lane(n as usize) & mask) << (n * bits))
}
