//! Edits that put a plainer relative in an operation's place. If the case still fails on the same
//! inputs, the two share the cause, and get one signature.

use crate::{Edit, code::sure_edit, draft::Draft};
use ir::{BinaryOp, CastOp, Instruction, Module, Op, Operand, RmwOp};

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Binary(BinaryOp),
    Cast(CastOp),
    Negation,
    Update(RmwOp),
}

// Each starts with the plainest, and leaves out the relatives that nothing is simplified to.
const SUMS: &[Operation] = &[Operation::Binary(BinaryOp::Add)];
const FLOAT_SUMS: &[Operation] = &[Operation::Binary(BinaryOp::FAdd)];
const SHIFTS: &[Operation] = &[Operation::Binary(BinaryOp::Shl), Operation::Binary(BinaryOp::LShr)];
const SIGNS: &[Operation] = &[Operation::Negation];
const TO_INTEGER: &[Operation] =
    &[Operation::Cast(CastOp::FpToUi), Operation::Cast(CastOp::FpToSi)];
const TO_FLOAT: &[Operation] = &[Operation::Cast(CastOp::UiToFp)];
const EXTENSIONS: &[Operation] = &[Operation::Cast(CastOp::ZExt)];
const UPDATES: &[Operation] = &[Operation::Update(RmwOp::Xchg), Operation::Update(RmwOp::Add)];

/// The relatives that are plainer than the instruction's own operation.
fn plainer(module: &Module, instruction: &Instruction) -> &'static [Operation] {
    use {BinaryOp::*, CastOp::*};
    let (own, family) = match &instruction.op {
        Op::Binary { op: op @ (Add | Sub | Mul | And | Or | Xor), .. } => {
            (Operation::Binary(*op), SUMS)
        }
        Op::Binary { op: op @ (Shl | LShr | AShr), .. } => (Operation::Binary(*op), SHIFTS),
        Op::Binary { op, .. } if op.is_float() => (Operation::Binary(*op), FLOAT_SUMS),
        Op::Cast { op: op @ (FpToUi | FpToSi), .. } => (Operation::Cast(*op), TO_INTEGER),
        Op::Cast { op: op @ (UiToFp | SiToFp), .. } => (Operation::Cast(*op), TO_FLOAT),
        Op::Cast { op: op @ (ZExt | SExt), .. } => (Operation::Cast(*op), EXTENSIONS),
        Op::AtomicRmw { op, .. } => (Operation::Update(*op), UPDATES),
        Op::Call(call) => {
            let name = call.function().and_then(|id| module[id].name.strip_prefix("llvm."));
            match name.and_then(|name| name.split('.').next()) {
                Some("fabs" | "copysign") => return SIGNS,
                Some("fptoui" | "fptosi") => return TO_INTEGER,
                _ => return &[],
            }
        }
        _ => return &[],
    };
    &family[..family.iter().position(|it| *it == own).unwrap_or(family.len())]
}

pub(crate) fn rarity(module: &Module, instruction: &Instruction) -> u64 {
    plainer(module, instruction).len() as u64
}

pub(crate) fn plainer_operations(draft: &Draft) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (site, instruction) in draft.sites() {
        let relatives = plainer(&draft.module, instruction).iter();
        for op in relatives.filter_map(|relative| replaced(&instruction.op, *relative)) {
            edits.push(sure_edit(move |draft| draft.at(site).op = op.clone()));
        }
    }
    edits
}

fn replaced(old: &Op, relative: Operation) -> Option<Op> {
    let first = || -> Option<Operand> {
        match old {
            Op::Cast { value, .. } => Some(value.clone()),
            Op::Call(call) => Some(call.args.first()?.value.clone()),
            _ => None,
        }
    };
    let mut new = old.clone();
    match (&mut new, relative) {
        (Op::Binary { op, .. }, Operation::Binary(plainer)) => *op = plainer,
        (Op::AtomicRmw { op, .. }, Operation::Update(plainer)) => *op = plainer,
        (_, Operation::Cast(op)) => new = Op::Cast { op, value: first()? },
        (_, Operation::Negation) => new = Op::FNeg(first()?),
        _ => return None,
    }
    Some(new)
}
