//! The values that inputs are drawn from.

use crate::leaf::{bits, cell_size};
use ir::{BigUint, Constant, ConstantKind, FloatKind, Type};
use launch::Random;
use rustc_hash::{FxHashMap, FxHashSet};

/// The little-endian bits of an integer or float, padded with zeros to the size of a plain load.
pub type Cell = Vec<u8>;

/// How many of a function's constants each type draws on.
const MAX_CONSTANTS: usize = 48;

fn cell(scalar: &Type, value: &BigUint) -> Cell {
    let mask = (BigUint::from(1u8) << bits(scalar)) - 1u8;
    let mut bytes = (value & mask).to_bytes_le();
    bytes.resize(cell_size(scalar), 0);
    bytes
}

pub(crate) fn integer_cell(scalar: &Type, value: i128) -> Cell {
    match Constant::int(bits(scalar), value).kind {
        ConstantKind::Int(value) => cell(scalar, &value),
        _ => vec![0; cell_size(scalar)],
    }
}

/// Moves a value that is outside a range into it, often to one of its ends.
pub(crate) fn confine(scalar: &Type, range: &ir::Range, value: &mut Cell, random: &mut Random) {
    let (number, modulus) = (BigUint::from_bytes_le(value), BigUint::from(1u8) << bits(scalar));
    let len = (&range.end + &modulus - &range.start) % &modulus;
    if !range.contains(&number) && len != BigUint::ZERO {
        let step = match random.below(8) {
            0 => BigUint::ZERO,
            1 => len - 1u8,
            _ => number % len,
        };
        *value = cell(scalar, &(&range.start + step));
    }
}

fn distinct(cells: impl IntoIterator<Item = Cell>) -> Vec<Cell> {
    let mut seen = FxHashSet::default();
    cells.into_iter().filter(|cell| seen.insert(cell.clone())).collect()
}

/// The values of an integer or float type at which operations most often go wrong, the most
/// telling first.
pub fn edge_values(scalar: &Type) -> Vec<Cell> {
    match scalar {
        Type::Float(kind) => {
            distinct(float_edges(*kind).iter().map(|&bits| cell(scalar, &bits.into())))
        }
        _ => distinct(integer_edges(scalar)),
    }
}

fn integer_edges(scalar: &Type) -> Vec<Cell> {
    let width = bits(scalar);
    let small = |value: i128| integer_cell(scalar, value);
    let power = |exponent: u32| BigUint::from(1u8) << exponent;
    let sign = power(width - 1);
    let mut cells =
        vec![small(0), small(1), small(-1), cell(scalar, &sign), cell(scalar, &(&sign - 1u8))];
    let width = i128::from(width);
    cells.extend([2, -2, width - 1, 3, width, width + 8, 7, -7].map(small));
    cells.push(cell(scalar, &(&sign + 1u8)));
    cells.push(cell(scalar, &(&sign * 2u8 / 3u8)));
    // Where narrower types, machine words and the significands of floats end.
    for exponent in [7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64, 127, 128] {
        if exponent < bits(scalar) - 1 {
            let power = power(exponent);
            cells.extend(
                [&power - 1u8, &power + 1u8, &sign * 2u8 - &power, power]
                    .map(|value| cell(scalar, &value)),
            );
        }
    }
    cells
}

/// The bits of `1.fraction` times two to the `exponent`, where `fraction` is in sixteenths.
fn normal(kind: FloatKind, exponent: i32, sixteenths: u128) -> Option<u128> {
    let bias = (1 << (kind.bits() - kind.fraction_bits() - 2)) - 1;
    let biased =
        u128::try_from(exponent + bias).ok().filter(|&biased| biased > 0 && exponent <= bias)?;
    Some(biased << kind.fraction_bits() | sixteenths << (kind.fraction_bits() - 4))
}

fn float_edges(kind: FloatKind) -> Vec<u128> {
    let sign = 1 << (kind.bits() - 1);
    let least_normal = 1 << kind.fraction_bits();
    let (infinity, quiet) = (sign - least_normal, least_normal >> 1);
    let number = |exponent, sixteenths| normal(kind, exponent, sixteenths).unwrap_or(infinity);
    let one = number(0, 0);
    let mut edges =
        vec![0, one, sign, sign | one, infinity | quiet, infinity, 1, number(1, 8), infinity - 1];
    edges.extend([
        sign | infinity,
        sign | (least_normal - 1),
        number(-1, 0),
        sign | infinity | quiet | 0x25,
    ]);
    edges.extend([least_normal, infinity | 3, one + 1, one - 1, sign | number(0, 8), number(1, 4)]);
    edges.extend([
        sign | number(-1, 0),
        number(-1, 0) - 1,
        sign | (infinity - 1),
        number(-4, 9) + 0x13,
    ]);
    // Where fractions end, and where integer types and narrower floats do.
    let last_with_fraction = kind.fraction_bits() as i32;
    edges.extend([number(last_with_fraction, 0) - 1, number(last_with_fraction, 0) + 1]);
    for exponent in [7, 8, 15, 16, 31, 32, 63, 64, 127, 128, -14, -24, -126, -149] {
        edges.extend(
            normal(kind, exponent, 0)
                .into_iter()
                .flat_map(|power| [power, power - 1, sign | power]),
        );
    }
    // Ties in each narrower format, and a hair above them, which rounding twice would lose.
    for narrow in [FloatKind::BFloat, FloatKind::Half, FloatKind::Float] {
        if let Some(shift) = kind.fraction_bits().checked_sub(narrow.fraction_bits() + 2) {
            edges.extend([
                one + (2 << shift),
                one + (2 << shift) + 1,
                one + (6 << shift),
                one + (6 << shift) - 1,
            ]);
        }
    }
    edges
}

/// Random bits, or a number of a random and more ordinary magnitude.
pub fn random_value(scalar: &Type, random: &mut Random) -> Cell {
    let any = BigUint::from_bytes_le(&random.bytes(cell_size(scalar)));
    let value = match (scalar, random.below(3)) {
        (_, 0) => any,
        (Type::Float(kind), _) => {
            let power = normal(*kind, random.below(20) as i32 - 6, 0).unwrap_or(0);
            let sign = u128::from(random.below(3) == 0) << (kind.bits() - 1);
            (sign | power | random.u128() >> (128 - kind.fraction_bits())).into()
        }
        (_, 1) => any >> random.below(8 * cell_size(scalar)),
        _ => return integer_cell(scalar, random.below(72) as i128 - 8),
    };
    cell(scalar, &value)
}

/// For each type, its edge values and the constants of the code under test with their neighbours.
pub(crate) struct Pools<'a> {
    constants: &'a [Constant],
    by_type: FxHashMap<Type, Vec<Cell>>,
}

impl<'a> Pools<'a> {
    pub(crate) fn new(constants: &'a [Constant]) -> Self {
        Self { constants, by_type: FxHashMap::default() }
    }

    pub(crate) fn of(&mut self, scalar: &Type) -> &[Cell] {
        let constants = self.constants;
        self.by_type.entry(scalar.clone()).or_insert_with(|| {
            let near = constants.iter().filter_map(|constant| neighbourhood(constant, scalar));
            distinct(edge_values(scalar).into_iter().chain(near.take(MAX_CONSTANTS).flatten()))
        })
    }

    pub(crate) fn draw(&mut self, scalar: &Type, random: &mut Random) -> Cell {
        if random.below(2) == 0 {
            return random_value(scalar, random);
        }
        let pool = self.of(scalar);
        let reach = if random.below(3) == 0 { pool.len().min(8) } else { pool.len() };
        pool[random.below(reach)].clone()
    }
}

/// A constant as a `scalar`, with the values on each side of it and its negation. An integer counts
/// for any type, since code converts and reinterprets its inputs before it compares them.
fn neighbourhood(constant: &Constant, scalar: &Type) -> Option<Vec<Cell>> {
    let modulus = BigUint::from(1u8) << bits(scalar);
    let value = match &constant.kind {
        ConstantKind::Float(value) if bits(&constant.ty) == bits(scalar) => (*value).into(),
        ConstantKind::Int(value) if bits(&constant.ty) == bits(scalar) => value.clone(),
        ConstantKind::Int(_) if scalar.is_int() => {
            BigUint::from_bytes_le(&integer_cell(scalar, constant.as_i64()?.into()))
        }
        _ => return None,
    };
    let negated = if scalar.is_float() { &value ^ (&modulus >> 1) } else { &modulus - &value };
    Some(
        [&value + 1u8, &value + modulus - 1u8, negated, value]
            .map(|value| cell(scalar, &value))
            .into(),
    )
}
