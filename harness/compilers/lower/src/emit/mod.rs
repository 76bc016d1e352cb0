//! The text of one function's body: registers, labels and instructions. It knows no IR.

mod ops;
mod word;

use std::fmt::{self, Display, Write};

use catalog::{Gate, Target};
use smallvec::SmallVec;

use crate::error::{Error, Result};
pub(crate) use ops::{Relation, Sign};
pub(crate) use word::{Class, FloatOperand, List, Word, Words, low_mask};

/// Appends one instruction, given as to `format!` and without its semicolon.
macro_rules! emit {
    ($emitter:expr, $($format:tt)*) => {
        $emitter.instruction(format_args!($($format)*))
    };
}
pub(crate) use emit;

/// `write!` to a `String`, which cannot fail.
pub(crate) fn append(text: &mut String, more: fmt::Arguments<'_>) {
    let _ = text.write_fmt(more);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(u32);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "$L{}", self.0)
    }
}

pub(crate) struct Emitter {
    pub(crate) target: Target,
    /// The IR line being lowered, for errors.
    pub(crate) line: u32,
    declarations: String,
    body: String,
    registers: [u32; Class::ALL.len()],
    labels: u32,
}

impl Emitter {
    pub(crate) fn new(target: Target, line: u32) -> Self {
        let (declarations, body) = (String::new(), String::new());
        Self { target, line, declarations, body, registers: Default::default(), labels: 0 }
    }

    /// Appends the body, with its braces and declarations, to `text`.
    pub(crate) fn finish(self, text: &mut String) {
        text.push_str("{\n");
        for (class, count) in Class::ALL.into_iter().zip(self.registers) {
            if count > 0 {
                append(text, format_args!("\t.reg .{class} {}<{}>;\n", class.prefix(), count + 1));
            }
        }
        text.push_str(&self.declarations);
        text.push_str(&self.body);
        text.push_str("}\n");
    }

    /// A fresh register.
    pub(crate) fn reg(&mut self, class: Class) -> Word {
        let count = &mut self.registers[class as usize];
        *count += 1;
        Word::Reg(class, *count)
    }

    /// See [`emit!`].
    pub(crate) fn instruction(&mut self, text: fmt::Arguments<'_>) {
        self.body.push('\t');
        append(&mut self.body, text);
        self.body.push_str(";\n");
    }

    /// Appends a line as it is, such as a brace.
    pub(crate) fn verbatim(&mut self, text: &str) {
        self.body.extend(["\t", text, "\n"]);
    }

    /// Adds a declaration, without its semicolon, to the top of the function.
    pub(crate) fn declare(&mut self, text: fmt::Arguments<'_>) {
        append(&mut self.declarations, format_args!("\t{text};\n"));
    }

    /// Emits `opcode d, operands` and returns the fresh register `d`.
    pub(crate) fn op<T: Display>(
        &mut self,
        class: Class,
        opcode: impl Display,
        operands: &[T],
    ) -> Word {
        let result = self.reg(class);
        emit!(self, "{opcode} {result}, {}", List(operands));
        result
    }

    /// [`Self::op`] for an instruction whose operands are scalar floats.
    pub(crate) fn float_op(
        &mut self,
        class: Class,
        opcode: impl Display,
        operands: &[Word],
    ) -> Word {
        let operands: SmallVec<[FloatOperand; 3]> =
            operands.iter().map(|&word| self.float_operand(word)).collect();
        self.op(class, opcode, &operands)
    }

    /// Spells a constant as an `f32` or `f64` literal. PTX has none of 16 bits.
    pub(crate) fn float_operand(&mut self, word: Word) -> FloatOperand {
        FloatOperand(if word.class() == Class::B16 { self.in_reg(word) } else { word })
    }

    pub(crate) fn assign(&mut self, register: Word, value: Word) {
        if register != value {
            emit!(self, "mov.{} {register}, {value}", register.class());
        }
    }

    /// Assigns in turn, so no value may be one of the earlier registers.
    pub(crate) fn assign_all(&mut self, registers: &[Word], values: &[Word]) {
        for (&register, &value) in registers.iter().zip(values) {
            self.assign(register, value);
        }
    }

    /// A fresh register that holds `value` and may be assigned again.
    pub(crate) fn variable(&mut self, value: Word) -> Word {
        let register = self.reg(value.class());
        self.assign(register, value);
        register
    }

    /// The word itself, or for a constant a register that holds it.
    pub(crate) fn in_reg(&mut self, word: Word) -> Word {
        if word.constant().is_some() { self.variable(word) } else { word }
    }

    pub(crate) fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub(crate) fn place(&mut self, label: Label) {
        append(&mut self.body, format_args!("{label}:\n"));
    }

    /// A fresh label at this point.
    pub(crate) fn here(&mut self) -> Label {
        let label = self.label();
        self.place(label);
        label
    }

    pub(crate) fn jump(&mut self, label: Label) {
        emit!(self, "bra {label}");
    }

    /// Jumps if `condition` equals `when`.
    pub(crate) fn jump_if(&mut self, condition: Word, when: bool, label: Label) {
        match condition.constant() {
            Some(known) if (known != 0) == when => self.jump(label),
            Some(_) => {}
            None => emit!(self, "@{}{condition} bra {label}", if when { "" } else { "!" }),
        }
    }

    pub(crate) fn has(&self, gate: Gate) -> bool {
        gate.admits(self.target)
    }

    /// Refuses `what` unless the target passes the gate.
    pub(crate) fn require(&self, gate: Gate, what: impl Display) -> Result<()> {
        if self.has(gate) { Ok(()) } else { Err(self.needs(what, gate.least_target())) }
    }

    pub(crate) fn needs(&self, what: impl Display, least: Target) -> Error {
        Error::Target { what: what.to_string(), least, line: self.line }
    }

    pub(crate) fn no_legal_ptx(&self, why: impl Display) -> Error {
        Error::NoLegalPtx { why: why.to_string(), line: self.line }
    }

    pub(crate) fn unsupported(&self, what: impl Display) -> Error {
        Error::Unsupported { what: what.to_string(), line: self.line }
    }
}
