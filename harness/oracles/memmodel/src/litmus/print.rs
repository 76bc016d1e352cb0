//! Writes litmus tests in the form that the reader takes.

use super::{Quantifier, Test};
use crate::program::{
    Comparison, Condition, Instruction, Operand, Operator, Program, Register, Semantics, Term,
    Thread,
};
use launch::trace::{Order, Scope};
use std::fmt;

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = &self.program;
        write!(f, "PTX {}\n{{", self.name)?;
        for location in &program.locations {
            write!(f, " {}={};", location.name, location.initial)?;
        }
        for (index, thread) in program.threads.iter().enumerate() {
            for (at, register) in thread.registers.iter().enumerate() {
                // A clause may name only a register that the test has elsewhere.
                if register.initial != 0 || !thread.code.iter().any(|it| result(it) == Some(at)) {
                    write!(f, " P{index}:{}={};", register.name, register.initial)?;
                }
            }
        }
        writeln!(f, " }}")?;
        table(f, program)?;
        if let Some(filter) = &self.filter {
            writeln!(f, "filter ({})", condition(program, filter))?;
        }
        let quantifier = match self.quantifier {
            Quantifier::Exists => "exists",
            Quantifier::NotExists => "~exists",
            Quantifier::ForAll => "forall",
        };
        writeln!(f, "{quantifier} ({})", condition(program, &self.condition))
    }
}

fn result(instruction: &Instruction) -> Option<Register> {
    match *instruction {
        Instruction::Load { to, .. }
        | Instruction::CompareSwap { to, .. }
        | Instruction::Compute { to, .. } => Some(to),
        Instruction::Update { to, .. } => to,
        Instruction::Store { .. } | Instruction::Fence(_) | Instruction::Branch { .. } => None,
    }
}

fn table(f: &mut fmt::Formatter<'_>, program: &Program) -> fmt::Result {
    let columns: Vec<_> = (0..program.threads.len()).map(|index| column(program, index)).collect();
    for row in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
        for (index, cells) in columns.iter().enumerate() {
            let width = cells.iter().map(String::len).max().unwrap_or(0);
            let end = if index + 1 == columns.len() { ";\n" } else { "|" };
            write!(f, " {:width$} {end}", cells.get(row).map_or("", String::as_str))?;
        }
    }
    Ok(())
}

pub(crate) fn heading(program: &Program, thread: usize) -> String {
    let place = program.threads[thread].place;
    let cluster = place.cluster.map_or(String::new(), |cluster| format!("cluster {cluster},"));
    format!("P{thread}@cta {},{cluster}gpu {}", place.block, place.gpu)
}

fn column(program: &Program, index: usize) -> Vec<String> {
    let thread @ Thread { code, .. } = &program.threads[index];
    let mut cells = vec![heading(program, index)];
    for position in 0..=code.len() {
        if code
            .iter()
            .any(|i| matches!(i, Instruction::Branch { target, .. } if *target == position))
        {
            cells.push(format!("LC{position}:"));
        }
        cells.extend(code.get(position).map(|instruction| {
            let operands = operands(program, thread, instruction).join(", ");
            format!("{} {operands}", mnemonic(instruction)).trim_end().to_owned()
        }));
    }
    cells
}

pub(crate) fn mnemonic(instruction: &Instruction) -> String {
    match *instruction {
        Instruction::Load { sem, .. } => format!("ld{sem}"),
        Instruction::Store { sem, .. } => format!("st{sem}"),
        Instruction::Update { to: Some(_), operator, sem, .. } => format!("atom{sem}.{operator}"),
        Instruction::Update { to: None, operator, sem, .. } => format!("red{sem}.{operator}"),
        Instruction::CompareSwap { sem, .. } => format!("atom{sem}.cas"),
        Instruction::Fence(sem) => format!("fence{sem}"),
        Instruction::Compute { operator: Operator::Exch, .. } => "ld".to_owned(),
        Instruction::Compute { operator, .. } => operator.to_string(),
        Instruction::Branch { when: Some((how, ..)), .. } => format!("b{how}"),
        Instruction::Branch { when: None, .. } => "goto".to_owned(),
    }
}

fn operands(program: &Program, thread: &Thread, instruction: &Instruction) -> Vec<String> {
    let register = |index: usize| thread.registers[index].name.clone();
    let location = |index: usize| program.locations[index].name.clone();
    let operand = |operand| match operand {
        Operand::Constant(constant) => i64::to_string(&constant),
        Operand::Register(index) => register(index),
    };
    match *instruction {
        Instruction::Load { to, at, .. } => vec![register(to), location(at)],
        Instruction::Store { at, value, .. } => vec![location(at), operand(value)],
        Instruction::Update { to, at, value, .. } => {
            to.map(register).into_iter().chain([location(at), operand(value)]).collect()
        }
        Instruction::CompareSwap { to, at, expected, new, .. } => {
            vec![register(to), location(at), operand(expected), operand(new)]
        }
        Instruction::Fence(_) => Vec::new(),
        Instruction::Compute { to, operator: Operator::Exch, right, .. } => {
            vec![register(to), operand(right)]
        }
        Instruction::Compute { to, left, right, .. } => {
            vec![register(to), operand(left), operand(right)]
        }
        Instruction::Branch { when, target } => {
            let compared = when.into_iter().flat_map(|(_, left, right)| [left, right]);
            compared.map(operand).chain([format!("LC{target}")]).collect()
        }
    }
}

/// The modifiers, as PTX spells them: `.acquire.gpu`.
impl fmt::Display for Semantics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = match self.order {
            Order::Plain | Order::Unordered => return f.write_str(".weak"),
            Order::Relaxed => "relaxed",
            Order::Acquire => "acquire",
            Order::Release => "release",
            Order::AcqRel => "acq_rel",
            Order::SeqCst => "sc",
        };
        write!(f, ".{order}.{}", scope(self.scope))
    }
}

pub(crate) fn scope(scope: Scope) -> &'static str {
    match scope {
        Scope::Thread | Scope::Block => "cta",
        Scope::Cluster => "cluster",
        Scope::Device => "gpu",
        Scope::System => "sys",
    }
}

pub(crate) fn condition(program: &Program, whole: &Condition) -> String {
    let nested = |part: &Condition| match part {
        Condition::Compare(..) => condition(program, part),
        _ => format!("({})", condition(program, part)),
    };
    let joined = |parts: &[Condition], symbol, empty: &str| match parts {
        [] => empty.to_owned(),
        _ => parts.iter().map(nested).collect::<Vec<_>>().join(symbol),
    };
    match whole {
        Condition::Compare(how, left, right) => {
            let symbol = match how {
                Comparison::Eq => "==",
                Comparison::Ne => "!=",
                Comparison::Lt => "<",
                Comparison::Le => "<=",
                Comparison::Gt => ">",
                Comparison::Ge => ">=",
            };
            format!("{} {symbol} {}", term(program, *left), term(program, *right))
        }
        Condition::Not(inner) => format!("~({})", condition(program, inner)),
        Condition::All(parts) => joined(parts, r" /\ ", "true"),
        Condition::Any(parts) => joined(parts, r" \/ ", "false"),
    }
}

fn term(program: &Program, term: Term) -> String {
    match term {
        Term::Constant(constant) => constant.to_string(),
        Term::Register { thread, register } => {
            format!("P{thread}:{}", program.threads[thread].registers[register].name)
        }
        Term::Memory(location) => program.locations[location].name.clone(),
    }
}
