//! Instructions and their operands.

use crate::{
    BinaryOp, BlockId, CallingConvention, CastOp, Constant, ConstantKind, Flags, FloatPredicate,
    FunctionAttrs, FunctionId, IntPredicate, Metadata, Ordering, ParamAttrs, RmwOp, Scope,
    Signature, Symbol, Tail, Type, ValueId,
};

/// What an instruction reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A parameter, or the result of an instruction.
    Value(ValueId),
    /// A constant, which may be a symbol's address.
    Constant(Constant),
}

/// An operation, with its result and all that is attached to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// `None` exactly when the type is `void`. The function holds each value's type.
    pub result: Option<ValueId>,
    /// What it does, and to what.
    pub op: Op,
    /// Its poison and fast-math flags.
    pub flags: Flags,
    /// The attachments that change its meaning.
    pub metadata: Vec<Metadata>,
    /// In the parsed text, from 1; 0 if it was not parsed.
    pub line: u32,
}

/// What is loaded or cast to is the type of the result. Every `align` is in bytes, and the parser
/// fills in the default.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(
    missing_docs,
    reason = "the variants and their fields are the LangRef's instructions and their operands"
)]
pub enum Op {
    Binary {
        op: BinaryOp,
        lhs: Operand,
        rhs: Operand,
    },
    FNeg(Operand),
    ICmp {
        predicate: IntPredicate,
        lhs: Operand,
        rhs: Operand,
    },
    FCmp {
        predicate: FloatPredicate,
        lhs: Operand,
        rhs: Operand,
    },
    Cast {
        op: CastOp,
        value: Operand,
    },
    Select {
        condition: Operand,
        if_true: Operand,
        if_false: Operand,
    },
    Freeze(Operand),
    Phi(Vec<(Operand, BlockId)>),

    ExtractElement {
        vector: Operand,
        index: Operand,
    },
    InsertElement {
        vector: Operand,
        element: Operand,
        index: Operand,
    },
    /// A `None` in the mask gives a poison lane.
    ShuffleVector {
        lhs: Operand,
        rhs: Operand,
        mask: Vec<Option<u32>>,
    },
    ExtractValue {
        aggregate: Operand,
        indices: Vec<u32>,
    },
    InsertValue {
        aggregate: Operand,
        element: Operand,
        indices: Vec<u32>,
    },

    Alloca {
        ty: Type,
        count: Operand,
        align: u64,
    },
    GetElementPtr {
        element: Type,
        base: Operand,
        indices: Vec<Operand>,
    },
    Load {
        ptr: Operand,
        align: u64,
        volatile: bool,
        atomic: Option<Atomic>,
    },
    Store {
        value: Operand,
        ptr: Operand,
        align: u64,
        volatile: bool,
        atomic: Option<Atomic>,
    },
    AtomicRmw {
        op: RmwOp,
        ptr: Operand,
        value: Operand,
        align: u64,
        volatile: bool,
        atomic: Atomic,
    },
    /// `atomic` holds the ordering on success.
    CmpXchg {
        ptr: Operand,
        expected: Operand,
        new: Operand,
        align: u64,
        volatile: bool,
        weak: bool,
        atomic: Atomic,
        failure: Ordering,
    },
    Fence(Atomic),

    Call(Box<Call>),
    /// The operand points to the `va_list`.
    VaArg(Operand),

    Ret(Option<Operand>),
    Br(BlockId),
    CondBr {
        condition: Operand,
        if_true: BlockId,
        if_false: BlockId,
    },
    Switch {
        value: Operand,
        default: BlockId,
        cases: Vec<(Constant, BlockId)>,
    },
    Unreachable,
}

/// What makes an access atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    /// How it orders other accesses.
    pub ordering: Ordering,
    /// For which threads.
    pub scope: Scope,
}

/// A `call` instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// What is called.
    pub callee: Callee,
    /// As the call site sees it, which need not be as the callee is declared.
    pub signature: Signature,
    /// The variadic ones too.
    pub args: Vec<Argument>,
    /// Those that the call site gives.
    pub result_attrs: ParamAttrs,
    /// Those that the call site gives.
    pub attrs: FunctionAttrs,
    /// As the call site names it.
    pub convention: CallingConvention,
    /// Its marker, if it has one.
    pub tail: Option<Tail>,
    /// Its operand bundles.
    pub bundles: Vec<Bundle>,
}

/// What a call runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A direct call has a constant symbol here: see [`Call::function`].
    Pointer(Operand),
    /// Inline assembly.
    Asm(InlineAsm),
}

/// The callee `asm "template", "constraints"`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlineAsm {
    /// The text, with `$0` and on for the operands.
    pub template: String,
    /// One for each result and argument, with commas between.
    pub constraints: String,
    /// It is marked `sideeffect`.
    pub side_effects: bool,
}

/// An argument of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// What is passed.
    pub value: Operand,
    /// Those that the call site gives it.
    pub attrs: ParamAttrs,
}

/// An operand bundle: `"tag"(operands)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bundle {
    /// Without its quotes.
    pub tag: String,
    /// In order.
    pub operands: Vec<Operand>,
}

impl Operand {
    /// `None` for a value.
    pub fn as_constant(&self) -> Option<&Constant> {
        match self {
            Self::Constant(constant) => Some(constant),
            Self::Value(_) => None,
        }
    }

    /// `None` for a constant.
    pub fn as_value(&self) -> Option<ValueId> {
        match self {
            Self::Value(value) => Some(*value),
            Self::Constant(_) => None,
        }
    }
}

impl From<ValueId> for Operand {
    fn from(value: ValueId) -> Self {
        Self::Value(value)
    }
}

impl From<Constant> for Operand {
    fn from(constant: Constant) -> Self {
        Self::Constant(constant)
    }
}

impl Instruction {
    /// With no flags, no metadata and no line.
    pub fn new(result: Option<ValueId>, op: Op) -> Self {
        Self { result, op, flags: Flags::NONE, metadata: Vec::new(), line: 0 }
    }
}

impl Call {
    /// A direct call with no attributes.
    pub fn direct(function: FunctionId, signature: Signature, args: Vec<Operand>) -> Self {
        let kind = ConstantKind::Symbol(Symbol::Function(function));
        let argument = |value| Argument { value, attrs: ParamAttrs::default() };
        Self {
            callee: Callee::Pointer(Constant { ty: Type::PTR, kind }.into()),
            signature,
            args: args.into_iter().map(argument).collect(),
            result_attrs: ParamAttrs::default(),
            attrs: FunctionAttrs::default(),
            convention: CallingConvention::C,
            tail: None,
            bundles: Vec::new(),
        }
    }

    /// The callee of a direct call.
    pub fn function(&self) -> Option<FunctionId> {
        let Callee::Pointer(Operand::Constant(callee)) = &self.callee else { return None };
        match callee.kind {
            ConstantKind::Symbol(Symbol::Function(function)) => Some(function),
            _ => None,
        }
    }
}

/// The body of both `visit_operands` and `visit_operands_mut`.
macro_rules! visit_operands {
    ($op:expr, $visit:ident $(, $mut:tt)?) => {
        match $op {
            Op::FNeg(a)
            | Op::Freeze(a)
            | Op::VaArg(a)
            | Op::Ret(Some(a))
            | Op::Cast { value: a, .. }
            | Op::ExtractValue { aggregate: a, .. }
            | Op::Alloca { count: a, .. }
            | Op::Load { ptr: a, .. }
            | Op::CondBr { condition: a, .. }
            | Op::Switch { value: a, .. } => $visit(a),
            Op::Binary { lhs: a, rhs: b, .. }
            | Op::ICmp { lhs: a, rhs: b, .. }
            | Op::FCmp { lhs: a, rhs: b, .. }
            | Op::ExtractElement { vector: a, index: b }
            | Op::ShuffleVector { lhs: a, rhs: b, .. }
            | Op::InsertValue { aggregate: a, element: b, .. }
            | Op::Store { value: a, ptr: b, .. }
            | Op::AtomicRmw { ptr: a, value: b, .. } => [a, b].into_iter().for_each($visit),
            Op::Select { condition: a, if_true: b, if_false: c }
            | Op::InsertElement { vector: a, element: b, index: c }
            | Op::CmpXchg { ptr: a, expected: b, new: c, .. } => {
                [a, b, c].into_iter().for_each($visit)
            }
            Op::Phi(incoming) => {
                for (value, _) in incoming {
                    $visit(value);
                }
            }
            Op::GetElementPtr { base, indices, .. } => {
                std::iter::once(base).chain(indices).for_each($visit)
            }
            Op::Call(call) => {
                if let Callee::Pointer(callee) = &$($mut)? call.callee {
                    $visit(callee);
                }
                for Argument { value, .. } in &$($mut)? call.args {
                    $visit(value);
                }
                for Bundle { operands, .. } in &$($mut)? call.bundles {
                    operands.into_iter().for_each(&mut $visit);
                }
            }
            Op::Fence(_) | Op::Ret(None) | Op::Br(_) | Op::Unreachable => {}
        }
    };
}

impl Op {
    /// Visits the operands in the order in which they are written.
    pub fn visit_operands<'a>(&'a self, mut visit: impl FnMut(&'a Operand)) {
        visit_operands!(self, visit)
    }

    /// As [`Self::visit_operands`], to change them.
    pub fn visit_operands_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        visit_operands!(self, visit, mut)
    }

    /// Whether it ends a block.
    pub fn is_terminator(&self) -> bool {
        use Op::*;
        matches!(self, Ret(_) | Br(_) | CondBr { .. } | Switch { .. } | Unreachable)
    }

    /// One for each edge, so a block may be repeated.
    pub fn successors(&self) -> Vec<BlockId> {
        match self {
            Self::Br(target) => vec![*target],
            Self::CondBr { if_true, if_false, .. } => vec![*if_true, *if_false],
            Self::Switch { default, cases, .. } => {
                std::iter::once(*default).chain(cases.iter().map(|(_, block)| *block)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Visits every mention of a block: successors, and the predecessors that a phi names.
    pub fn visit_blocks_mut(&mut self, mut visit: impl FnMut(&mut BlockId)) {
        match self {
            Self::Br(target) => visit(target),
            Self::CondBr { if_true, if_false, .. } => {
                [if_true, if_false].into_iter().for_each(visit)
            }
            Self::Switch { default, cases, .. } => {
                visit(default);
                cases.iter_mut().for_each(|(_, block)| visit(block));
            }
            Self::Phi(incoming) => incoming.iter_mut().for_each(|(_, block)| visit(block)),
            _ => {}
        }
    }
}
