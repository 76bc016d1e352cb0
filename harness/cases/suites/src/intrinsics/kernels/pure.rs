//! Arithmetic and conversions: each thread makes one call on its own operands.
//!
//! The first threads take the edge values, in every pair if there are two operands or more. The
//! others take random values aimed at what the instruction rounds.

use super::{operand_types, words};
use crate::intrinsics::{
    builder::Kernel,
    edges::{self, Destination, EDGES, Format},
};
use catalog::intrinsics::{Call, Family, Spelling};

const THREADS: usize = 320;

pub(super) fn write(k: &mut Kernel, call: &Call) {
    k.launch(1, THREADS);
    let (types, destination) = (operand_types(call), destination(call));
    // The halves of a packed conversion do not interact.
    let pairs_edges = types.len() > 1 && call.intrinsic.family != Family::Conversion;
    let edge_threads = if pairs_edges { EDGES * EDGES } else { 2 * EDGES };
    let (name, first_bits) = (words(call)[0], types[0].bits() as usize);
    let mut args = Vec::new();
    for (position, ty) in types.into_iter().enumerate() {
        let (bits, format) = (ty.scalar.bits(), Format::of(ty.scalar));
        args.push(k.input(ty, |thread, random| {
            edges::pack(ty.bits(), bits, |lane| {
                let edge = match position {
                    0 => thread + 5 * lane,
                    1 if pairs_edges => thread / EDGES + 3 * lane,
                    _ => random.below(EDGES),
                };
                match (name, position, format, destination) {
                    // Nothing says what a rotation by the width or more did.
                    ("rotate", 1, ..) => (thread % first_bits) as u64,
                    ("fns", 1, ..) => random.below(32) as u64,
                    ("fns", 2, ..) => (random.below(25) as u64).wrapping_sub(12),
                    // Down through the subnormal results.
                    ("ex2", _, Some(format), _) if thread >= THREADS / 2 => {
                        format.integer((THREADS / 2) as i32 - thread as i32)
                    }
                    // A packed pair of 8-bit floats: this goes through every byte in both halves.
                    _ if name.ends_with("x2") && format.is_none() => small_floats(name, thread),
                    (.., Some(format), _) if thread < edge_threads => format.edge(edge),
                    (.., Some(format), Some(to)) => {
                        format.to_round(to, thread + lane + position, random)
                    }
                    (.., Some(format), None) => format.operand(random),
                    _ if thread < edge_threads => edges::integer_edge(bits, edge),
                    (.., Some(Destination::Float(to))) => edges::integer_to_round(bits, to, random),
                    _ => edges::integer_operand(bits, random),
                }
            })
        }));
    }
    k.call_and_output(call, &args);
}

/// The bits that a format leaves unused are zero.
fn small_floats(name: &str, thread: usize) -> u64 {
    let used = match name {
        "e2m1x2" => 0x00ff,
        "e2m3x2" | "e3m2x2" => 0x3f3f,
        _ => 0xffff,
    };
    ((thread % 256) | ((thread * 7 + 3) << 8)) as u64 & used
}

/// What a `cvt` rounds to.
fn destination(call: &Call) -> Option<Destination> {
    let Spelling::Instruction(opcode) = call.spelling() else { return None };
    match opcode.split('.').collect::<Vec<_>>()[..] {
        ["cvt", "rni" | "rzi" | "rmi" | "rpi", ..] => Some(Destination::Integer),
        ["cvt", .., to, from] if to != from => Format::named(to).map(Destination::Float),
        _ => None,
    }
}
