//! Clean-ups: unused values and symbols, and locals that need no memory.

use super::{Block, Function, Linkage, Module, Op, Value};
use crate::lex::Name;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn drop_unused_values(blocks: &mut [Block], values: usize) {
    let mut used = vec![false; values];
    for block in blocks.iter_mut().rev() {
        block.instructions.reverse();
        block.instructions.retain(|it| {
            let keep = !it.op.is_pure() || it.results.iter().any(|value| used[value.0]);
            it.operands.iter().for_each(|value| used[value.0] |= keep);
            keep
        });
        block.instructions.reverse();
    }
}

/// Keeps the external definitions and what they reach.
pub(crate) fn drop_unused_symbols(module: &mut Module) {
    let by_symbol: FxHashMap<_, _> = module.functions.iter().map(|it| (&it.symbol, it)).collect();
    let is_root = |it: &&Function| {
        !it.blocks.is_empty() && (it.linkage == Linkage::External || it.is_kernel || it.is_used)
    };
    let mut work: Vec<&Name> =
        module.functions.iter().filter(is_root).map(|it| &it.symbol).collect();
    let mut used = FxHashSet::default();
    while let Some(symbol) = work.pop() {
        if used.insert(symbol.clone())
            && let Some(function) = by_symbol.get(symbol)
        {
            work.extend(function.instructions().filter_map(|it| match &it.op {
                Op::Call(symbol) | Op::GetGlobal(symbol) => Some(symbol),
                _ => None,
            }));
        }
    }
    module.functions.retain(|it| used.contains(&it.symbol));
    module.globals.retain(|it| it.linkage == Linkage::External || used.contains(&it.symbol));
}

/// Replaces a load of a local with the value last stored, where that takes no phi: the store is
/// earlier in the same block, or all stores are in the entry block. A local that is then never
/// read goes.
pub(crate) fn promote_locals(function: &mut Function) {
    let allocas = function.instructions().filter(|it| matches!(it.op, Op::Alloca { .. }));
    let mut simple: FxHashSet<Value> = allocas.map(|it| it.results[0]).collect();
    let mut stored_later = FxHashSet::default();
    for (number, block) in function.blocks.iter().enumerate() {
        for instruction in &block.instructions {
            let escaping = match (&instruction.op, &instruction.operands[..]) {
                (Op::Load(access), _) if !access.is_volatile => &[],
                (Op::Store(access), [value, address]) if !access.is_volatile => {
                    stored_later.extend((number > 0).then_some(*address));
                    std::slice::from_ref(value)
                }
                (_, all) => all,
            };
            for value in escaping {
                simple.remove(value);
            }
        }
    }

    let (mut from_entry, mut replaced) = (FxHashMap::default(), FxHashMap::default());
    for (number, block) in function.blocks.iter_mut().enumerate() {
        let mut stored = FxHashMap::default();
        block.instructions.retain_mut(|instruction| {
            for operand in &mut instruction.operands {
                *operand = replaced.get(operand).copied().unwrap_or(*operand);
            }
            match (&instruction.op, &instruction.operands[..]) {
                (Op::Store(_), [value, address]) if simple.contains(address) => {
                    stored.insert(*address, *value);
                    true
                }
                (Op::Load(_), [address]) => {
                    let known = stored.get(address).or(from_entry.get(address));
                    replaced.extend(known.map(|&value| (instruction.results[0], value)));
                    known.is_none()
                }
                _ => true,
            }
        });
        if number == 0 {
            stored.retain(|address, _| !stored_later.contains(address));
            from_entry = stored;
        }
    }

    for load in function.instructions().filter(|it| matches!(it.op, Op::Load(_))) {
        simple.remove(&load.operands[0]);
    }
    for block in &mut function.blocks {
        block.instructions.retain(|it| match it.op {
            Op::Alloca { .. } => !simple.contains(&it.results[0]),
            Op::Store(_) => !simple.contains(&it.operands[1]),
            _ => true,
        });
    }
    drop_unused_values(&mut function.blocks, function.types.len());
}
