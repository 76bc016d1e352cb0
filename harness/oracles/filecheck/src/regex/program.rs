//! A regex as an NFA: a list of instructions, which has matched when control runs off its end.

use super::bracket::ByteSet;
use super::parse::{Assertion, Node, Syntax};
use std::ops::Range;

#[derive(Clone, Debug)]
pub(super) enum Instruction {
    /// Consumes either byte. They differ only for a letter whose case is ignored.
    Byte(u8, u8),
    Set(ByteSet),
    Assert(Assertion),
    /// Notes the position in a slot.
    Save(usize),
    /// Goes on with the next instruction or, failing that, at the target.
    Fork(usize),
    Jump(usize),
    /// Ends a loop: goes back to `body` or, failing that, on. `slot` holds where this round began.
    Again {
        body: usize,
        slot: usize,
    },
    /// Consumes the text of `group` and goes to `end`. Up to there lies a copy of the group, for the NFA to run.
    BackReference {
        group: usize,
        end: usize,
    },
}

impl Instruction {
    pub(super) fn consumes(&self, byte: u8) -> bool {
        match self {
            Instruction::Byte(one, other) => byte == *one || byte == *other,
            Instruction::Set(set) => set.contains(byte),
            _ => false,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Program {
    pub code: Vec<Instruction>,
    /// The outermost stretches of code that can match in more than one way, in order. Every match runs all the
    /// code between them, once.
    pub choices: Vec<Range<usize>>,
    /// Instructions that end the last branch of a leading alternation that can also match nothing, as
    /// `a` does in `(b?|a)c`. After one, FileCheck cannot tell a path from a new one, so it leaves
    /// that byte out of the match.
    pub forgetful: Vec<usize>,
    pub slots: usize,
    pub refers_back: bool,
}

impl Program {
    pub(super) fn compile(syntax: &Syntax, ignore_case: bool) -> Program {
        let program = Program {
            code: Vec::new(),
            choices: Vec::new(),
            forgetful: Vec::new(),
            slots: 2 * (syntax.groups + 1),
            refers_back: false,
        };
        let mut compiler = Compiler {
            program,
            ignore_case,
            groups: vec![None; syntax.groups + 1],
            in_choice: false,
        };
        compiler.node(&syntax.root);
        let mut program = compiler.program;
        if !program.forgetful.is_empty() {
            let reached = program.reached_at_once(false);
            program.forgetful.retain(|&pc| reached[pc + 1]);
        }
        program
    }

    /// For each instruction and for the end, whether a path gets there before it consumes a byte.
    pub(super) fn reached_at_once(&self, assertions_hold: bool) -> Vec<bool> {
        let mut reached = vec![false; self.code.len() + 1];
        reached[0] = true;
        // Backward edges lead only to code that was reached already, so one pass is enough.
        for (pc, instruction) in self.code.iter().enumerate() {
            match *instruction {
                _ if !reached[pc] => {}
                Instruction::Byte(..) | Instruction::Set(_) => {}
                Instruction::Assert(_) => reached[pc + 1] |= assertions_hold,
                Instruction::Jump(target) => reached[target] = true,
                Instruction::Fork(target) => (reached[pc + 1], reached[target]) = (true, true),
                _ => reached[pc + 1] = true,
            }
        }
        reached
    }
}

struct Compiler<'a> {
    program: Program,
    ignore_case: bool,
    groups: Vec<Option<&'a Node>>,
    in_choice: bool,
}

impl<'a> Compiler<'a> {
    fn here(&self) -> usize {
        self.program.code.len()
    }

    fn emit(&mut self, instruction: Instruction) {
        self.program.code.push(instruction);
    }

    /// Leaves room for an instruction whose target is not known yet.
    fn reserve(&mut self) -> usize {
        self.emit(Instruction::Jump(0));
        self.here() - 1
    }

    fn node(&mut self, node: &'a Node) {
        match node {
            Node::Byte(byte) if self.ignore_case => {
                self.emit(Instruction::Byte(byte.to_ascii_lowercase(), byte.to_ascii_uppercase()));
            }
            Node::Byte(byte) => self.emit(Instruction::Byte(*byte, *byte)),
            Node::Set(set) => self.emit(Instruction::Set(*set)),
            Node::Assert(assertion) => self.emit(Instruction::Assert(*assertion)),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.node(node)),
            Node::Group(number, body) => {
                self.groups[*number] = Some(body);
                self.emit(Instruction::Save(2 * number));
                self.node(body);
                self.emit(Instruction::Save(2 * number + 1));
            }
            Node::BackReference(group) => self.choice(|this| this.back_reference(*group)),
            Node::Alternatives(branches) => self.choice(|this| this.alternatives(branches)),
            Node::Repeat { node, min, max } => self.repeat(node, *min, *max),
        }
    }

    fn choice(&mut self, body: impl FnOnce(&mut Self)) {
        let (start, nested) = (self.here(), std::mem::replace(&mut self.in_choice, true));
        body(self);
        self.in_choice = nested;
        if !nested {
            self.program.choices.push(start..self.here());
        }
    }

    fn back_reference(&mut self, group: usize) {
        self.program.refers_back = true;
        let at = self.reserve();
        // A group under `{0}` has no code, and a reference to it never matches.
        if let Some(body) = self.groups[group] {
            self.node(body);
        }
        self.program.code[at] = Instruction::BackReference { group, end: self.here() };
    }

    fn alternatives(&mut self, branches: &'a [Node]) {
        let Some((last, others)) = branches.split_last() else { return };
        let mut exits = Vec::new();
        for branch in others {
            self.skippable(|this| {
                this.node(branch);
                exits.push(this.reserve());
            });
        }
        self.node(last);
        if last.ends_in_a_byte() {
            self.program.forgetful.push(self.here() - 1);
        }
        for exit in exits {
            self.program.code[exit] = Instruction::Jump(self.here());
        }
    }

    fn skippable(&mut self, body: impl FnOnce(&mut Self)) {
        let fork = self.reserve();
        body(self);
        self.program.code[fork] = Instruction::Fork(self.here());
    }

    /// `x{2,4}` is `x x? x? x`, and `x{2,}` is `x x+`.
    fn repeat(&mut self, node: &'a Node, min: u32, max: Option<u32>) {
        if max == Some(0) {
            return;
        }
        if min == 0 {
            return self.choice(|this| this.skippable(|this| this.repeat(node, 1, max)));
        }
        (1..min).for_each(|_| self.node(node));
        let Some(max) = max else {
            return self.choice(|this| this.one_or_more(node));
        };
        (min..max).for_each(|_| self.choice(|this| this.skippable(|this| this.node(node))));
        self.node(node);
    }

    fn one_or_more(&mut self, node: &'a Node) {
        let (body, slot) = (self.here(), self.program.slots);
        self.program.slots += 1;
        self.emit(Instruction::Save(slot));
        self.node(node);
        self.emit(Instruction::Again { body, slot });
    }
}
