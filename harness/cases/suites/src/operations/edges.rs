//! The operands that a case is run on.

use super::types::width;
use inputs::{Cell, edge_values, random_value};
use ir::Type;
use launch::Random;
use std::collections::HashMap;

/// An operand this narrow takes every value, and so does the only operand if it has 16 bits.
const EXHAUSTIVE_BITS: u32 = 8;
const RANDOM_TUPLES: usize = 96;

/// Draws edge values and random ones.
#[derive(Default)]
pub(super) struct Samples(HashMap<Type, Vec<Cell>>);

impl Samples {
    pub(super) fn draw(&mut self, scalar: &Type, random: &mut Random) -> Cell {
        let edges = self.0.entry(scalar.clone()).or_insert_with(|| edge_values(scalar));
        let edge = edges.get(random.below(3 * edges.len())).cloned();
        edge.unwrap_or_else(|| random_value(scalar, random))
    }
}

/// `value`, sign-extended or truncated.
pub(super) fn integer(scalar: &Type, value: i128) -> Cell {
    let bits = width(scalar) as usize;
    let byte = |index: usize| {
        let kept = (bits - 8 * index).min(8);
        (value >> (8 * index).min(127)) as u8 & (0xff >> (8 - kept))
    };
    (0..bits.div_ceil(8)).map(byte).collect()
}

pub(super) fn equals(cell: &[u8], other: &[u8]) -> bool {
    let byte = |cell: &[u8], index: usize| cell.get(index).copied().unwrap_or(0);
    (0..cell.len().max(other.len())).all(|index| byte(cell, index) == byte(other, index))
}

/// One operand of an operation.
#[derive(Clone)]
pub(super) struct Operand {
    pub(super) scalar: Type,
    /// Values that matter to this operation, besides those that matter to the type.
    pub(super) special: Vec<i128>,
}

impl From<&Type> for Operand {
    fn from(ty: &Type) -> Self {
        Self { scalar: ty.scalar().clone(), special: Vec::new() }
    }
}

impl Operand {
    /// A shift or rotation of a `ty`.
    pub(super) fn amount(ty: &Type) -> Self {
        let width = i128::from(width(ty));
        let near = |amount: &i128| width <= 64 || matches!(amount % 32, 0 | 1 | 13 | 31);
        let special = (0..=width + 1).filter(near).chain([2 * width - 1, 2 * width, 2 * width + 3]);
        Self { scalar: ty.scalar().clone(), special: special.collect() }
    }

    fn values(&self, exhaustive_bits: u32) -> Vec<Cell> {
        let bits = width(&self.scalar);
        if bits <= exhaustive_bits {
            return (0..1 << bits).map(|value| integer(&self.scalar, value)).collect();
        }
        let special = self.special.iter().map(|&value| integer(&self.scalar, value));
        edge_values(&self.scalar).into_iter().chain(special).collect()
    }
}

/// Tuples of operands, stored as positions in each operand's list of values.
pub(super) struct Tuples {
    values: Vec<Vec<Cell>>,
    picks: Vec<u32>,
}

impl Tuples {
    /// Every value of each operand meets the most telling values of the others: `partners` of
    /// them. With `thorough`, a lone operand of 16 bits takes every value.
    pub(super) fn new(
        operands: &[Operand],
        partners: usize,
        thorough: bool,
        random: &mut Random,
    ) -> Self {
        let exhaustive_bits = if thorough && operands.len() == 1 { 16 } else { EXHAUSTIVE_BITS };
        let values = operands.iter().map(|operand| operand.values(exhaustive_bits)).collect();
        let mut tuples = Self { values, picks: Vec::new() };
        let counts: Vec<_> = tuples.values.iter().map(Vec::len).collect();
        if counts.iter().product::<usize>() <= partners * counts.iter().sum::<usize>() {
            tuples.add_product(&counts);
        } else {
            (0..operands.len()).for_each(|swept| {
                tuples.add_sweep(operands, swept, counts[swept], partners, random)
            });
        }
        if operands.iter().any(|operand| width(&operand.scalar) > exhaustive_bits)
            || operands.len() > 1
        {
            for _ in 0..RANDOM_TUPLES {
                for (position, operand) in operands.iter().enumerate() {
                    tuples.add_value(position, random_value(&operand.scalar, random));
                }
            }
        }
        tuples
    }

    fn add_value(&mut self, position: usize, value: Cell) {
        self.picks.push(self.values[position].len() as u32);
        self.values[position].push(value);
    }

    fn add_product(&mut self, counts: &[usize]) {
        for mut index in 0..counts.iter().product() {
            for count in counts {
                self.picks.push((index % count) as u32);
                index /= count;
            }
        }
    }

    /// The first `count` values of one operand, each with `partners` choices of the others.
    fn add_sweep(
        &mut self,
        operands: &[Operand],
        swept: usize,
        count: usize,
        partners: usize,
        random: &mut Random,
    ) {
        let edges: Vec<_> = operands.iter().map(|operand| edge_values(&operand.scalar)).collect();
        for (index, partner) in
            (0..count).flat_map(|index| (0..partners).map(move |partner| (index, partner)))
        {
            for (position, operand) in operands.iter().enumerate() {
                let edges = &edges[position];
                match partners - partner {
                    _ if position == swept => self.picks.push(index as u32),
                    1 => self.add_value(position, random_value(&operand.scalar, random)),
                    2 if operand.scalar == operands[swept].scalar => {
                        self.add_value(position, self.values[swept][index].clone())
                    }
                    _ if position == (swept + 1) % operands.len() => {
                        self.add_value(position, edges[partner % edges.len()].clone())
                    }
                    _ => self.add_value(position, edges[random.below(edges.len())].clone()),
                }
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.picks.len() / self.values.len()
    }

    /// An operand of a tuple. The tuples repeat after the last.
    pub(super) fn get(&self, tuple: usize, position: usize) -> &[u8] {
        &self.values[position]
            [self.picks[tuple % self.len() * self.values.len() + position] as usize]
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&[&[u8]]) -> bool) {
        let arity = self.values.len();
        let kept = (0..self.len()).filter(|&tuple| {
            keep(&(0..arity).map(|position| self.get(tuple, position)).collect::<Vec<_>>())
        });
        self.picks =
            kept.flat_map(|tuple| &self.picks[tuple * arity..][..arity]).copied().collect();
    }
}
