//! `__nvvm_atom_*`: every pair of edge values on a cell of its own, and crowds on shared cells.

use super::{INDEX, Recipe, bytes, cuda_case, cuda_kernel, edge, edges::EDGES, format};
use catalog::builtins::{AtomicOp, AtomicScope, Builtin, Scalar};
use launch::{Arg, Launch, Random};

/// Judging a crowd is a search over its serial orders, so it is small.
const CROWD: usize = 5;
/// A full warp and a partial one.
const CONTENDING_BLOCK: usize = 40;

/// The cells, and what each thread does to which.
#[derive(Default)]
struct Plan {
    blocks: usize,
    cells: Vec<u64>,
    places: Vec<u64>,
    values: Vec<u64>,
    guesses: Vec<u64>,
}

pub(super) fn recipes(builtin: &'static Builtin, op: AtomicOp, scope: AtomicScope) -> Vec<Recipe> {
    let recipe = |(variant, is_contended): (&str, bool)| {
        Recipe::new(
            case::Suite::Builtins,
            &format!("{}{variant}", builtin.name),
            move |id, setting| {
                let (symbol, scalar) = (case::symbol(id), builtin.result.scalar);
                let random = &mut Random::named(setting.seed, id);
                let plan = if is_contended {
                    crowds(scalar, op, scope, random)
                } else {
                    edge_pairs(scalar, random)
                };
                cuda_case(
                    id,
                    builtin,
                    source(&symbol, builtin, op),
                    [plan.launch(&symbol, scalar, op)],
                )
            },
        )
    };
    [("", false), ("/contended", true)].map(recipe).into()
}

fn source(symbol: &str, builtin: &Builtin, op: AtomicOp) -> String {
    let (name, ty) = (&builtin.name, builtin.result.scalar.c_name());
    let mut params = vec![format!("{ty} *cells"), "int *places".into(), format!("{ty} *values")];
    params.extend((op == AtomicOp::Cas).then(|| format!("{ty} *guesses")));
    let guess = if op == AtomicOp::Cas { "guesses[i], " } else { "" };
    cuda_kernel(
        symbol,
        &params,
        &format!("{INDEX}  values[i] = {name}(&cells[places[i]], {guess}values[i]);\n"),
    )
}

/// An ordinary number stands in for each subnormal: the builtin does not say whether it flushes.
fn normal_edge(scalar: Scalar, index: usize, random: &mut Random) -> u64 {
    match format(scalar) {
        Some(format) if matches!(index, 2 | 3) => format.in_binade(1, random),
        _ => edge(scalar, index),
    }
}

fn edge_pairs(scalar: Scalar, random: &mut Random) -> Plan {
    let mut plan = Plan { blocks: 1, ..Plan::default() };
    let top_bit = 1 << (scalar.bytes() * 8 - 1);
    for pair in 0..EDGES * EDGES {
        // Two cells in three are used, so that a narrow one has a guard on either side in turn.
        plan.cells.extend((pair % 2 == 0).then(|| random.u64()));
        plan.places.push(plan.cells.len() as u64);
        let old = normal_edge(scalar, pair / EDGES, random);
        plan.cells.push(old);
        plan.values.push(normal_edge(scalar, pair % EDGES, random));
        plan.guesses.push([old, old ^ 1, old, old ^ top_bit, old][pair % 5]);
    }
    plan.cells.push(random.u64());
    plan
}

fn crowds(scalar: Scalar, op: AtomicOp, scope: AtomicScope, random: &mut Random) -> Plan {
    let (threads, in_block) = (2 * CONTENDING_BLOCK, CONTENDING_BLOCK / CROWD);
    // Values that keep changing the cell, so that a lost update shows.
    let mut value = || match (format(scalar), op) {
        (Some(format), _) => format.in_binade(0, random),
        (_, AtomicOp::And) => random.u64() | random.u64(),
        (_, AtomicOp::Or) => random.u64() & random.u64(),
        _ => random.u64(),
    };
    let cells: Vec<u64> = (0..2 * in_block).map(|_| value()).collect();
    let mut plan = Plan { blocks: 2, cells: cells.clone(), ..Plan::default() };
    let mut awaited = cells;
    for thread in 0..threads {
        let place = match scope {
            AtomicScope::Block => thread / CONTENDING_BLOCK * in_block + thread % in_block,
            AtomicScope::Plain | AtomicScope::System => thread % (2 * in_block),
        };
        plan.places.push(place as u64);
        plan.values.push(value());
        plan.guesses.push(awaited[place]);
        // Some threads wait for the same value, so that one loses, and some for a later one.
        if thread % 3 == 0 {
            awaited[place] = plan.values[thread];
        }
    }
    plan
}

impl Plan {
    fn launch(self, symbol: &str, scalar: Scalar, op: AtomicOp) -> Launch {
        let block = (self.places.len() / self.blocks) as u32;
        let mut buffers = vec![
            bytes(scalar, self.cells),
            bytes(Scalar::Int, self.places),
            bytes(scalar, self.values),
        ];
        buffers.extend((op == AtomicOp::Cas).then(|| bytes(scalar, self.guesses)));
        Launch::new(
            symbol,
            self.blocks as u32,
            block,
            buffers.into_iter().map(Arg::Buffer).collect(),
        )
    }
}
