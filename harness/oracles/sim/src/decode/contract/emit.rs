//! Writes the instructions that keep the shadows of products, and those that use them.

use super::flow::{Action, Flow, Holder, Operation, Products, Step, Unrounded};
use crate::Side;
use ptx::{Constant, Instruction, Operand, Space, Statement, Type, Variable};
use std::collections::BTreeMap;

const ZERO: Operand = Operand::Constant(Constant::Int(0));
const ONES: Operand = Operand::Constant(Constant::Int(-1));

/// What is added to one instruction.
#[derive(Default)]
pub(super) struct Around {
    pub(super) before: Vec<Instruction>,
    pub(super) after: Vec<Instruction>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shadow {
    Multiplicand,
    Multiplier,
    Mask,
    /// Of a stack slot: what was stored. Another pointer may have changed it since.
    Stored,
}

/// What the function must start with, and what goes around each of its instructions.
pub(super) fn additions(flow: &Flow<'_>, side: Side, line: u32) -> (Vec<Statement>, Vec<Around>) {
    let mut all: Vec<Around> = flow.steps.iter().map(|_| Around::default()).collect();
    let mut registers = BTreeMap::new();
    for (family, precision) in flow.precisions().into_iter().enumerate() {
        let products = &flow.products(precision);
        for (step, around) in flow.steps.iter().zip(&mut all) {
            Emitter { products, family, step, around, registers: &mut registers }.step(side);
        }
    }
    (registers.into_iter().flat_map(|(name, bits)| cleared(name, bits, line)).collect(), all)
}

/// Declares a register that starts as zero.
fn cleared(name: String, bits: u32, line: u32) -> Vec<Statement> {
    let ty = [Type::Pred, Type::B16, Type::B32].into_iter().find(|ty| ty.bits() == bits);
    let ty = ty.unwrap_or(Type::B64);
    let (opcode, operands) = (format!("mov.{ty}"), vec![Operand::Name(name.clone()), ZERO]);
    let variable = Variable {
        line,
        linkage: None,
        space: Space::Reg,
        attribute: None,
        align: None,
        vector: 1,
        ty,
        pointer: None,
        name,
        count: None,
        dimensions: Vec::new(),
        initializer: None,
    };
    let clear = Instruction { line, guard: None, opcode, operands };
    vec![Statement::Variable(Box::new(variable)), Statement::Instruction(clear)]
}

struct Emitter<'a, 'm> {
    products: &'a Products<'a, 'm>,
    /// Numbers the precision.
    family: usize,
    step: &'a Step<'m>,
    around: &'a mut Around,
    /// The added registers, with their bits.
    registers: &'a mut BTreeMap<String, u32>,
}

impl Emitter<'_, '_> {
    /// The `#` keeps it apart from every name that PTX can have.
    fn register(&mut self, name: &str, bits: u32) -> Operand {
        let name = format!("{name}/{bits}#");
        self.registers.insert(name.clone(), bits);
        Operand::Name(name)
    }

    fn shadow(&mut self, shadow: Shadow, holder: Holder) -> Operand {
        self.register(&format!("{}/{}/{}", self.family, holder.id, shadow as u8), holder.bits)
    }

    /// Under the guard of the step's own instruction.
    fn instruction(&self, opcode: String, operands: &[&Operand]) -> Instruction {
        let Instruction { line, guard, .. } = self.step.instruction;
        let operands = operands.iter().copied().cloned().collect();
        Instruction { line: *line, guard: guard.clone(), opcode, operands }
    }

    fn before(&mut self, opcode: String, operands: &[&Operand]) {
        self.around.before.push(self.instruction(opcode, operands));
    }

    fn after(&mut self, opcode: String, operands: &[&Operand]) {
        self.around.after.push(self.instruction(opcode, operands));
    }

    fn step(&mut self, side: Side) {
        let (products, step) = (self.products, self.step);
        match (step.action, &step.written[..]) {
            (Action::Arithmetic(product), &[Some(holder)]) if products.is_made_by(step) => {
                return self.multiply(product, holder);
            }
            (Action::Arithmetic(sum), _) => {
                // The last to be blended in prevails.
                for position in if side == Side::First { [1, 0] } else { [0, 1] } {
                    if let Some(product) = products.summed_by(step)[position] {
                        self.fuse(sum, position, product);
                    }
                }
            }
            _ => {}
        }
        if products.is_passed_on_by(step) {
            return self.pass_on();
        }
        for holder in step.written.iter().filter_map(|holder| products.may_be_in(*holder)) {
            let mask = self.shadow(Shadow::Mask, holder);
            self.before(format!("mov.b{}", holder.bits), &[&mask, &ZERO]);
        }
    }

    fn multiply(&mut self, product: Unrounded<'_>, holder: Holder) {
        let factors = &self.step.instruction.operands[1..];
        for (shadow, factor) in [Shadow::Multiplicand, Shadow::Multiplier].into_iter().zip(factors)
        {
            let shadow = self.shadow(shadow, holder);
            self.before(format!("mov.{}", product.ty), &[&shadow, factor]);
        }
        let mask = self.shadow(Shadow::Mask, holder);
        self.before(format!("mov.b{}", holder.bits), &[&mask, &ONES]);
    }

    /// One operand with these holders' shadows, and `otherwise` for what has none.
    fn shadows(&mut self, shadow: Shadow, of: &[Option<Holder>], otherwise: &Operand) -> Operand {
        let part = |holder: &Option<Holder>| match self.products.may_be_in(*holder) {
            Some(holder) => self.shadow(shadow, holder),
            None => otherwise.clone(),
        };
        let mut parts: Vec<Operand> = of.iter().map(part).collect();
        if parts.len() == 1 { parts.remove(0) } else { Operand::Vector(parts) }
    }

    fn pass_on(&mut self) {
        let Step { instruction, action, written, read } = self.step;
        let bits = match *action {
            Action::Move(bits) => bits,
            _ => read.iter().flatten().map(|holder| holder.bits).sum(),
        };
        let sink = Operand::Name("_".into());
        for shadow in [Shadow::Multiplicand, Shadow::Multiplier, Shadow::Mask] {
            let opcode = match (action, shadow) {
                (Action::Arithmetic(_), Shadow::Multiplicand) => instruction.opcode.clone(),
                _ => format!("mov.b{bits}"),
            };
            let (to, from) =
                (self.shadows(shadow, written, &sink), self.shadows(shadow, read, &ZERO));
            self.before(opcode, &[&to, &from]);
        }
        match (action, &written[..], &read[..]) {
            (Action::Store, &[Some(slot)], _) => {
                let stored = self.shadow(Shadow::Stored, slot);
                self.before(format!("mov.b{bits}"), &[&stored, &instruction.operands[1]]);
            }
            (Action::Load, &[Some(loaded)], &[Some(slot)]) => {
                let stored = self.shadow(Shadow::Stored, slot);
                let (mask, same) = (self.shadow(Shadow::Mask, loaded), self.register("same", 1));
                self.after(format!("setp.eq.b{bits}"), &[&same, &instruction.operands[0], &stored]);
                self.after(format!("selp.b{bits}"), &[&mask, &mask, &ZERO, &same]);
            }
            _ => {}
        }
    }

    /// `position` is that of the product among the two sources.
    fn fuse(&mut self, sum: Unrounded<'_>, position: usize, product: Holder) {
        let (operands, bits, ty) = (&self.step.instruction.operands, product.bits, sum.ty);
        let [fused, mask, term] =
            ["fused", "mask", "term"].map(|name| self.register(&format!("{name}{position}"), bits));
        let [mut multiplicand, multiplier, is_product] =
            [Shadow::Multiplicand, Shadow::Multiplier, Shadow::Mask]
                .map(|shadow| self.shadow(shadow, product));
        let mut addend = operands[2 - position].clone();
        if let Some(narrow) = sum.narrow {
            self.before(format!("cvt.{ty}.{narrow}"), &[&fused, &addend]);
            addend = fused.clone();
        }
        if sum.operation == Operation::Subtract {
            let subtrahend = if position == 0 { &mut addend } else { &mut multiplicand };
            self.before(format!("neg.{ty}"), &[&term, subtrahend]);
            *subtrahend = term;
        }
        let ftz = if sum.precision.ftz { ".ftz" } else { "" };
        let sat = if sum.saturates { ".sat" } else { "" };
        self.before(
            format!("fma.rn{ftz}{sat}.{ty}"),
            &[&fused, &multiplicand, &multiplier, &addend],
        );
        self.before(format!("mov.b{bits}"), &[&mask, &is_product]);
        let result = &operands[0];
        self.after(format!("xor.b{bits}"), &[&fused, &fused, result]);
        self.after(format!("and.b{bits}"), &[&fused, &fused, &mask]);
        self.after(format!("xor.b{bits}"), &[result, result, &fused]);
    }
}
