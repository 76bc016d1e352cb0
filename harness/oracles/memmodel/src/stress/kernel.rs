//! Writes the PTX of a stress kernel.
//!
//! Each thread of the test is one warp, and each lane of it belongs to another instance. What a
//! target cannot spell is made stronger, which can hide an outcome but never adds one.

use super::{Error, LANES, Layout, NOISE_WORDS};
use crate::litmus::print;
use crate::program::{Instruction, Operand, Operator, Program, Semantics, Term};
use launch::trace::{Order, Scope};

pub(super) const NAME: &str = "stress";

pub(super) fn write(program: &Program, layout: &Layout, sm: u16) -> Result<String, Error> {
    let mut writer = Writer { text: String::new(), layout, sm };
    writer.prologue(program);
    for (index, &(block, warp)) in layout.seats.iter().enumerate() {
        writer.line(format!("setp.eq.u32 %p, %seat, {}", block * layout.warps + warp));
        writer.line(format!("@%p bra P{index}"));
    }
    writer.line("ret");
    for index in 0..program.threads.len() {
        writer.thread(program, index)?;
    }
    Ok(writer.text + "}\n")
}

struct Writer<'a> {
    text: String,
    layout: &'a Layout,
    sm: u16,
}

impl Writer<'_> {
    fn line(&mut self, instruction: impl AsRef<str>) {
        self.text.extend(["\t", instruction.as_ref(), ";\n"]);
    }

    /// Finds the warp's seat and the lane's instance, then writes noise for a random while.
    fn prologue(&mut self, program: &Program) {
        let Layout { blocks, warps, .. } = self.layout;
        let one_sided = |instruction: &Instruction| matches!(instruction, Instruction::Fence(sem) if sem.acquires() != sem.releases());
        let (version, target) = match self.sm {
            ..70 => ("6.0", 60),
            70..90 => ("6.0", 70),
            _ if program.threads.iter().flat_map(|t| &t.code).any(one_sided) => ("8.6", 90),
            _ => ("7.8", 90),
        };
        let registers = program.threads.iter().map(|t| t.registers.len()).max().unwrap_or(0) + 1;
        let (last_lane, last_word) = (LANES - 1, NOISE_WORDS - 1);
        self.text = format!(
            ".version {version}
.target sm_{target}
.address_size 64

.visible .entry {NAME}(.param .u64 memory, .param .u64 results, .param .u64 noise, .param .u32 seed)
{{
\t.reg .pred %p;
\t.reg .b32 %block, %warp, %lane, %seat, %instance, %random, %rounds, %word;
\t.reg .b64 %memory, %results, %noise, %address, %t, %v<{registers}>;
\tmov.u32 %block, %ctaid.x;
\tmov.u32 %lane, %tid.x;
\tdiv.u32 %warp, %lane, {LANES};
\tand.b32 %lane, %lane, {last_lane};
\trem.u32 %seat, %block, {blocks};
\tmad.lo.u32 %seat, %seat, {warps}, %warp;
\tdiv.u32 %instance, %block, {blocks};
\tmad.lo.u32 %instance, %instance, {LANES}, %lane;
\tld.param.u64 %memory, [memory];
\tld.param.u64 %results, [results];
\tld.param.u64 %noise, [noise];
\tcvta.to.global.u64 %memory, %memory;
\tcvta.to.global.u64 %results, %results;
\tcvta.to.global.u64 %noise, %noise;
\tmad.wide.u32 %memory, %instance, 8, %memory;
\tmad.wide.u32 %results, %instance, 8, %results;
\tld.param.u32 %random, [seed];
\tmad.lo.u32 %random, %random, 40503, %block;
\tmad.lo.u32 %random, %random, 37, %warp;
\tmul.lo.u32 %random, %random, 0x9e3779b1;
\tshr.u32 %rounds, %random, 29;
NOISE:
\tmad.lo.u32 %random, %random, 1664525, 1013904223;
\tshr.u32 %word, %random, 16;
\tmad.lo.u32 %word, %lane, 33, %word;
\tand.b32 %word, %word, {last_word};
\tmad.wide.u32 %address, %word, 4, %noise;
\tst.volatile.global.u32 [%address], %random;
\tsetp.ne.u32 %p, %rounds, 0;
\tsub.u32 %rounds, %rounds, 1;
\t@%p bra NOISE;
"
        );
    }

    fn thread(&mut self, program: &Program, index: usize) -> Result<(), Error> {
        let thread = &program.threads[index];
        self.text += &format!("P{index}:\n");
        for (register, variable) in thread.registers.iter().enumerate() {
            self.line(format!("mov.b64 %v{register}, {}", variable.initial));
        }
        for position in 0..=thread.code.len() {
            self.text += &format!("P{index}_{position}:\n");
            thread.code.get(position).map_or(Ok(()), |&next| self.instruction(index, next))?;
        }
        for (row, term) in self.layout.recorded.iter().enumerate() {
            if let Term::Register { thread, register } = *term
                && thread == index
            {
                self.line(format!("st.global.b64 {}, %v{register}", self.cell("%results", row)));
            }
        }
        self.line("ret");
        Ok(())
    }

    fn instruction(&mut self, thread: usize, instruction: Instruction) -> Result<(), Error> {
        match instruction {
            Instruction::Load { to, at, sem } => {
                self.access("ld", sem, format!("b64 %v{to}, {}", self.cell("%memory", at)));
            }
            Instruction::Store { at, value, sem } => {
                self.access(
                    "st",
                    sem,
                    format!("b64 {}, {}", self.cell("%memory", at), operand(value)),
                );
            }
            Instruction::Update { to, at, operator, value, sem } => {
                let operation = match operator {
                    Operator::Add | Operator::Sub => "add.u64".to_owned(),
                    Operator::Mul | Operator::Div => {
                        return Err(Error(format!("PTX has no atomic {operator}")));
                    }
                    _ => typed(operator),
                };
                let prepare = if operator == Operator::Sub { "neg.s64" } else { "mov.b64" };
                self.line(format!("{prepare} %t, {}", operand(value)));
                let (name, result) = match to {
                    Some(to) => ("atom", format!("%v{to}, ")),
                    None if sem.acquires() || operator == Operator::Exch => {
                        ("atom", "%t, ".to_owned())
                    }
                    None => ("red", String::new()),
                };
                self.access(
                    name,
                    sem,
                    format!("{operation} {result}{}, %t", self.cell("%memory", at)),
                );
            }
            Instruction::CompareSwap { to, at, expected, new, sem } => {
                let (cell, expected, new) =
                    (self.cell("%memory", at), operand(expected), operand(new));
                self.access("atom", sem, format!("cas.b64 %v{to}, {cell}, {expected}, {new}"));
            }
            Instruction::Fence(sem) => self.fence(sem),
            Instruction::Compute { to, operator: Operator::Exch, right, .. } => {
                self.line(format!("mov.b64 %v{to}, {}", operand(right)));
            }
            Instruction::Compute { to, operator, left, right } => {
                self.line(format!(
                    "{} %v{to}, {}, {}",
                    typed(operator),
                    operand(left),
                    operand(right)
                ));
            }
            Instruction::Branch { when: Some((how, left, right)), target } => {
                self.line(format!("setp.{how}.s64 %p, {}, {}", operand(left), operand(right)));
                self.line(format!("@%p bra P{thread}_{target}"));
            }
            Instruction::Branch { when: None, target } => {
                self.line(format!("bra P{thread}_{target}"))
            }
        }
        Ok(())
    }

    fn access(&mut self, name: &str, sem: Semantics, rest: String) {
        let sem = self.spellable(sem);
        let fenced = self.sm < 70;
        let modifiers = match name {
            _ if !sem.is_strong() => String::new(),
            "ld" | "st" if fenced => ".volatile".to_owned(),
            _ if fenced => format!(".{}", print::scope(sem.scope)),
            _ => sem.to_string(),
        };
        if fenced && sem.releases() {
            self.fence(sem);
        }
        self.line(format!("{name}{modifiers}.global.{rest}"));
        if fenced && sem.acquires() {
            self.fence(sem);
        }
    }

    fn fence(&mut self, sem: Semantics) {
        let sem = self.spellable(sem);
        self.line(match (self.sm, sem.scope) {
            (..70, Scope::Device) => "membar.gl".to_owned(),
            (..70, scope) => format!("membar.{}", print::scope(scope)),
            (..90, _) if sem.order != Order::SeqCst => {
                format!("fence{}", Semantics { order: Order::AcqRel, ..sem })
            }
            _ => format!("fence{sem}"),
        });
    }

    fn spellable(&self, sem: Semantics) -> Semantics {
        let lacks_scope = sem.scope == Scope::Cluster && self.sm < 90;
        if lacks_scope { Semantics { scope: Scope::Device, ..sem } } else { sem }
    }

    /// This instance's element in one row of a buffer.
    fn cell(&self, buffer: &str, row: usize) -> String {
        format!("[{buffer}+{}]", row * self.layout.instances() * 8)
    }
}

fn typed(operator: Operator) -> String {
    match operator {
        Operator::Exch | Operator::And | Operator::Or | Operator::Xor => format!("{operator}.b64"),
        Operator::Mul => "mul.lo.s64".to_owned(),
        _ => format!("{operator}.s64"),
    }
}

fn operand(operand: Operand) -> String {
    match operand {
        Operand::Constant(constant) => constant.to_string(),
        Operand::Register(register) => format!("%v{register}"),
    }
}
