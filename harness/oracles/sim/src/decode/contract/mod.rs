//! Rewrites PTX so that it fuses every `mul` and `add` that ptxas may (manual, 9.7.3.3 to 9.7.3.5).
//!
//! A product is followed as ptxas follows it: through `mov`, `neg` and stack slots, across
//! branches, and however many uses it has. Each place that may hold one gets three shadow
//! registers of its own width: the two factors, and a mask that is set in the elements that are a
//! product now. An `add` or `sub` then takes, under that mask, the result of an `fma`.

mod emit;
mod flow;

use crate::{Side, choice::instructions};
use flow::{Flow, Unrounded};
use ptx::{Instruction, Item, Module, Statement};

/// The most operands of one sum that may be products: 0 if nothing can be fused.
pub(crate) fn most_products(body: &[Statement], instructions: &[&Instruction]) -> usize {
    if !instructions.iter().any(|it| Unrounded::of(it).is_some_and(|it| it.is_product())) {
        return 0;
    }
    let flow = Flow::new(body);
    flow.precisions().into_iter().map(|it| flow.products(it).most_in_a_sum()).max().unwrap_or(0)
}

/// Where both operands of a sum are products, the one on `side` is fused.
pub(crate) fn fused(module: &Module, side: Side) -> Module {
    let mut module = module.clone();
    for item in &mut module.items {
        if let Item::Function(ptx::Function { body: Some(body), line, .. }) = item
            && most_products(body, &instructions(body)) > 0
        {
            let (prologue, additions) = emit::additions(&Flow::new(body), side, *line);
            let rest = splice(std::mem::take(body), &mut additions.into_iter());
            *body = prologue.into_iter().chain(rest).collect();
        }
    }
    module
}

/// Gives `.rn` to each product that has no rounding modifier, and says whether there was one.
pub(crate) fn forbid(body: &mut [Statement]) -> bool {
    body.iter_mut().fold(false, |changed, statement| match statement {
        Statement::Instruction(it) if Unrounded::of(it).is_some_and(|it| it.is_product()) => {
            it.opcode.insert_str("mul".len(), ".rn");
            true
        }
        Statement::Block(inner) => forbid(inner) || changed,
        _ => changed,
    })
}

/// `additions` has an item for each instruction.
fn splice(
    body: Vec<Statement>,
    additions: &mut impl Iterator<Item = emit::Around>,
) -> Vec<Statement> {
    let mut spliced = Vec::with_capacity(body.len());
    for statement in body {
        match statement {
            Statement::Instruction(instruction) => {
                let emit::Around { before, after } = additions.next().unwrap_or_default();
                let all = before.into_iter().chain([instruction]).chain(after);
                spliced.extend(all.map(Statement::Instruction));
            }
            Statement::Block(inner) => spliced.push(Statement::Block(splice(inner, additions))),
            other => spliced.push(other),
        }
    }
    spliced
}
