//! Lowers one function's body, an instruction at a time.

mod aggregate;
mod asm;
mod call;
mod cast;
mod control;
mod instruction;
mod memory;
mod operand;

use ir::{Function, Layout, Op, ValueId};

use crate::{
    emit::{Class, Emitter, Word, Words},
    error::Result,
    memory::{Address, Origin},
    module::Unit,
    value::check_size,
};
pub(crate) use call::is_builtin;
use control::Blocks;

/// In all of a function's values. A chain of large aggregates would otherwise take quadratic memory.
const MAX_WORDS: u64 = 1 << 23;

/// What is known of an SSA value.
#[derive(Clone)]
enum Lowered<'a> {
    /// Its definition is not reached.
    Pending,
    Words(Words),
    /// A pointer at a constant distance from another. Accesses fold the distance into their
    /// address, and other uses add it.
    Displaced(Address<'a>),
}

pub(crate) struct Body<'a> {
    pub(crate) e: Emitter,
    pub(crate) unit: &'a Unit<'a>,
    pub(crate) layout: &'a Layout,
    pub(crate) function: &'a Function,
    values: Vec<Lowered<'a>>,
    /// Of each generic pointer.
    origins: Vec<Origin>,
    blocks: Blocks,
    /// How many stack slots, call prototypes and inline assemblies have been named.
    names: u32,
    /// The buffer that holds a variadic function's extra arguments.
    pub(crate) varargs: Option<Word>,
}

/// Appends the braces and all between them to `text`.
pub(crate) fn write_body(text: &mut String, unit: &Unit<'_>, id: ir::FunctionId) -> Result<()> {
    let function = &unit.module[id];
    let mut e = Emitter::new(unit.target, function.line);
    let mut body = Body {
        blocks: Blocks::new(&mut e, function),
        e,
        unit,
        layout: &unit.layout,
        function,
        values: vec![Lowered::Pending; function.values.len()],
        origins: vec![Origin::Unknown; function.values.len()],
        names: 0,
        varargs: None,
    };
    body.receive_arguments(unit.name(ir::Symbol::Function(id)))?;
    let mut words = 0;
    while let Some(block) = body.blocks.begin_next(&mut body.e) {
        for instruction in &function[block].instructions {
            body.e.line = instruction.line;
            words += check_size(&body.e, body.layout, function.result_type(instruction))?;
            if words > MAX_WORDS {
                return Err(body
                    .e
                    .unsupported(format_args!("a function of over {MAX_WORDS} registers")));
            }
            match &instruction.op {
                Op::Phi(_) => {}
                op if op.is_terminator() => body.terminator(block, op)?,
                _ => body.instruction(block, instruction)?,
            }
        }
    }
    body.e.finish(text);
    Ok(())
}

impl Body<'_> {
    fn define(&mut self, value: ValueId, words: Words) {
        self.values[value.index()] = Lowered::Words(words);
    }

    fn fresh_number(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    pub(crate) fn pointer_class(&self, space: u32) -> Class {
        Class::holding(self.layout.pointer_bits(space))
    }
}
