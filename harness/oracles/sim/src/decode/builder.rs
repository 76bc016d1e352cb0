//! A function under construction: its rows, operations and blocks.

use super::{
    Globals,
    flow::{Block, Exit},
    fuse::Uses,
    scope::Scopes,
};
use crate::{
    address::Cells,
    alu::{Alu, Vector},
    code::{Code, Lanewise, Op, Rare, Reg, Symbol, Value},
};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Rows that each instruction may use afresh.
const SCRATCH_ROWS: u32 = 8;
/// Every function has these first, after its scratch rows.
const CARRY: Reg = SCRATCH_ROWS;

pub(crate) struct Builder<'m, 'g> {
    pub(crate) globals: &'g mut Globals<'m>,
    pub(crate) code: Code,
    pub(super) scopes: Scopes<'m>,
    pub(super) uses: Uses,
    pub(super) stack: Cells,
    pub(super) blocks: Vec<Block>,
    pub(super) line: u32,
    pub(super) current: usize,
    scratch_used: u32,
    constants: FxHashMap<(u64, bool), Reg>,
    addresses: FxHashMap<Symbol, Reg>,
}

impl<'m, 'g> Builder<'m, 'g> {
    pub(super) fn new(globals: &'g mut Globals<'m>, line: u32, statements: usize) -> Self {
        let room = 3 * statements / 2;
        Self {
            globals,
            code: Code {
                rows: CARRY + 1,
                stack_align: 1,
                ops: Vec::with_capacity(room),
                lines: Vec::with_capacity(room),
                ..Code::default()
            },
            scopes: Scopes::new(statements),
            uses: Uses::default(),
            stack: Cells::new(0..1 << 28),
            blocks: vec![Block::default()],
            line,
            current: 0,
            scratch_used: 0,
            constants: FxHashMap::with_capacity_and_hasher(statements / 4, FxBuildHasher),
            addresses: FxHashMap::default(),
        }
    }

    pub(super) fn begin_instruction(&mut self, line: u32) {
        self.uses.settle(&self.code);
        (self.line, self.scratch_used) = (line, 0);
    }

    pub(super) fn rows(&mut self, count: u32) -> Reg {
        self.code.rows += count;
        self.code.rows - count
    }

    /// Room for a value until the end of this instruction.
    pub(crate) fn scratch(&mut self, bits: u32) -> Reg {
        let count = bits.div_ceil(32);
        if self.scratch_used + count > SCRATCH_ROWS {
            return self.rows(count);
        }
        self.scratch_used += count;
        self.scratch_used - count
    }

    /// As on the hardware, after a subtraction it holds the inverse of the borrow.
    pub(crate) fn carry(&self) -> Value {
        Value { reg: CARRY, bits: 1 }
    }

    pub(crate) fn constant(&mut self, value: u64, bits: u32) -> Reg {
        let wide = bits > 32;
        let value = if wide { value } else { value & u64::from(u32::MAX) };
        *self.constants.entry((value, wide)).or_insert_with(|| {
            let reg = self.code.rows;
            self.code.rows += 1 + u32::from(wide);
            self.code.constants.push((reg, value as u32));
            self.code.constants.extend(wide.then_some((reg + 1, (value >> 32) as u32)));
            reg
        })
    }

    pub(crate) fn word(&mut self, value: u32) -> Reg {
        self.constant(value.into(), 32)
    }

    /// A row's value, if it is a constant.
    pub(super) fn value_of(&self, reg: Reg) -> Option<u32> {
        let constants = &self.code.constants;
        constants.binary_search_by_key(&reg, |&(reg, _)| reg).ok().map(|index| constants[index].1)
    }

    /// Two rows with a symbol's address in its own space.
    pub(super) fn address_of(&mut self, symbol: Symbol) -> Reg {
        *self.addresses.entry(symbol).or_insert_with(|| {
            self.code.addresses.push((self.code.rows, symbol));
            self.code.rows += 2;
            self.code.rows - 2
        })
    }

    pub(crate) fn emit(&mut self, op: Op) {
        self.code.ops.push(op);
        self.code.lines.push(self.line);
    }

    pub(crate) fn rare(&mut self, rare: Rare) {
        self.emit(Op::Rare(Box::new(rare)));
    }

    pub(super) fn vector_op(&self, op: Alu, rows: [Reg; 4]) -> Vector {
        Vector::new(op, rows, rows[2..].iter().all(|&reg| self.value_of(reg).is_some()))
    }

    /// There is at least one source.
    pub(crate) fn op(&mut self, op: Alu, d: Reg, sources: &[Reg]) {
        let source = |index: usize| sources[index.min(sources.len() - 1)];
        let is_short = |amount| matches!(self.value_of(amount), Some(1..32));
        let op = match op {
            Alu::ShiftLeft64 if is_short(source(1)) => Alu::ShiftLeftShort64,
            Alu::ShiftRightUnsigned64 if is_short(source(1)) => Alu::ShiftRightShort64,
            Alu::MulAdd64 if self.value_of(source(1) + 1) == Some(0) => Alu::MulAddShort64,
            _ => op,
        };
        self.emit(Op::Vector(self.vector_op(op, [d, source(0), source(1), source(2)])));
    }

    /// An operation into a scratch row.
    pub(crate) fn compute(&mut self, op: Alu, sources: &[Reg]) -> Reg {
        let d = self.scratch(32);
        self.op(op, d, sources);
        d
    }

    pub(crate) fn lanewise(
        &mut self,
        destination: Value,
        sources: &[Value],
        function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static,
    ) {
        let lanewise =
            Lanewise { destination, sources: sources.into(), function: Box::new(function) };
        self.emit(Op::Lanewise(Box::new(lanewise)));
    }

    pub(crate) fn copy(&mut self, d: Reg, a: Reg, bits: u32) {
        match bits {
            _ if d == a => {}
            ..=32 => self.op(Alu::Move, d, &[a]),
            _ => (0..bits / 64)
                .for_each(|i| self.op(Alu::Join, d + 2 * i, &[a + 2 * i, a + 2 * i + 1])),
        }
    }

    /// Copies a value into a place of any width, with its sign or with zeros.
    pub(crate) fn extend(&mut self, to: Value, from: Value, signed: bool) {
        if to.bits <= from.bits {
            return self.copy(to.reg, from.reg, to.bits);
        }
        let mut low = from.reg;
        if from.bits < 32 {
            low = to.reg;
            if signed {
                let unused = self.word(32 - from.bits);
                self.op(Alu::ShiftLeft, low, &[from.reg, unused]);
                self.op(Alu::ShiftRightSigned, low, &[low, unused]);
            } else {
                let mask = self.word((1 << from.bits) - 1);
                self.op(Alu::And, low, &[from.reg, mask]);
            }
        }
        if to.bits <= 32 {
            return;
        }
        let fill = if signed {
            let shift = self.word(31);
            self.compute(Alu::ShiftRightSigned, &[low + from.bits / 64, shift])
        } else {
            self.word(0)
        };
        self.op(Alu::Join, to.reg, &[low, if from.bits == 64 { low + 1 } else { fill }]);
        if to.bits == 128 {
            self.op(Alu::Join, to.reg + 2, &[fill, fill]);
        }
    }

    /// A value with nothing stray in the rest of its row.
    pub(crate) fn widened(&mut self, value: Value, signed: bool) -> Reg {
        if value.bits >= 32 {
            return value.reg;
        }
        let reg = self.scratch(32);
        self.extend(Value { reg, bits: 32 }, value, signed);
        reg
    }

    pub(crate) fn new_block(&mut self) -> usize {
        self.blocks.push(Block::default());
        self.blocks.len() - 1
    }

    /// Ends the current block and goes on in another.
    pub(crate) fn leave(&mut self, exit: Exit, next: usize) {
        let end = self.code.ops.len();
        let block = &mut self.blocks[self.current];
        (block.ops.end, block.exit, block.line) = (end, exit, self.line);
        self.blocks[next].ops = end..end;
        self.current = next;
    }

    /// Ends the current block where nothing falls through.
    pub(crate) fn close(&mut self, exit: Exit) {
        let unreached = self.new_block();
        self.leave(exit, unreached);
    }
}
