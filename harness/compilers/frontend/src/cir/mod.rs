//! CIR: typed operations that still know C's signedness, in blocks. It is ClangIR's flat form.

mod builder;
mod print;
mod tidy;

pub(crate) use builder::Builder;
pub(crate) use print::print;
pub(crate) use tidy::{drop_unused_symbols, promote_locals};

use crate::{
    ast::{Arithmetic, Comparison},
    constant::Constant,
    lex::Name,
    types::{Qualified, Type},
};
use strum::IntoStaticStr;

#[derive(Default)]
pub(crate) struct Module {
    pub(crate) globals: Vec<Global>,
    pub(crate) functions: Vec<Function>,
}

#[derive(Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Linkage {
    External,
    Internal,
    LinkonceOdr,
}

pub(crate) struct Global {
    pub(crate) symbol: Name,
    pub(crate) ty: Qualified,
    pub(crate) align: u64,
    pub(crate) linkage: Linkage,
    pub(crate) contents: Contents,
}

pub(crate) enum Contents {
    /// It is only declared.
    Elsewhere,
    Undefined,
    /// Its first scalars; the rest are zero.
    Scalars(Vec<Constant>),
}

pub(crate) struct Function {
    pub(crate) name: Name,
    pub(crate) symbol: Name,
    pub(crate) linkage: Linkage,
    pub(crate) is_kernel: bool,
    /// It is kept even if nothing calls it.
    pub(crate) is_used: bool,
    pub(crate) inlining: Option<Inlining>,
    pub(crate) result: Type,
    pub(crate) params: Vec<Type>,
    pub(crate) param_names: Vec<Name>,
    /// The type of each value. The first values are the parameters.
    pub(crate) types: Vec<Type>,
    /// Empty in a declaration. A value is defined before every use of it in this order.
    pub(crate) blocks: Vec<Block>,
}

#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Inlining {
    NoInline,
    AlwaysInline,
}

pub(crate) struct Block {
    pub(crate) label: Label,
    pub(crate) instructions: Vec<Instruction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(usize);

pub(crate) struct Instruction {
    pub(crate) op: Op,
    pub(crate) operands: Vec<Value>,
    pub(crate) results: Vec<Value>,
}

pub(crate) enum Op {
    Const(Constant),
    Alloca {
        name: Name,
        align: u64,
    },
    GetGlobal(Name),
    Load(Access),
    /// Of a value, to an address.
    Store(Access),
    Arithmetic(Arithmetic),
    Compare(Comparison),
    Minus,
    Not,
    Cast(Cast),
    /// A pointer moved by a number of its pointees.
    Stride,
    /// The number of pointees between two pointers.
    Distance,
    Call(Name),
    /// A call of the intrinsic with this full name.
    Intrinsic(String),
    Fetch(Fetch, Atomicity),
    Exchange(Atomicity),
    /// It gives the old value, and whether that was the one expected.
    CompareExchange {
        success: Atomicity,
        failure: Order,
        weak: bool,
    },
    Fence(Atomicity),
    Branch(Label),
    BranchIf(Label, Label),
    Return,
    Unreachable,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Access {
    pub(crate) is_volatile: bool,
    pub(crate) is_invariant: bool,
    pub(crate) atomicity: Option<Atomicity>,
}

#[derive(Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Cast {
    Integral,
    Floating,
    IntToBool,
    FloatToBool,
    PtrToBool,
    BoolToInt,
    BoolToFloat,
    IntToFloat,
    FloatToInt,
    IntToPtr,
    PtrToInt,
    AddressSpace,
    ArrayToPtrdecay,
    Bitcast,
}

#[derive(Clone, Copy, PartialEq, Eq, IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Fetch {
    Add,
    Sub,
    And,
    Or,
    Xor,
    Nand,
    Min,
    Max,
    UincWrap,
    UdecWrap,
}

#[derive(Clone, Copy)]
pub(crate) struct Atomicity {
    pub(crate) order: Order,
    pub(crate) scope: Scope,
}

#[derive(Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Order {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

#[derive(Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Scope {
    SingleThread,
    Wavefront,
    Workgroup,
    Cluster,
    Device,
    System,
}

impl Op {
    /// Whether it can go when nothing uses its result.
    fn is_pure(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Const(_) | GetGlobal(_) | Compare(_) | Minus | Not | Cast(_) | Stride | Distance
        )
    }

    fn successors(&self) -> Vec<Label> {
        match *self {
            Self::Branch(to) => vec![to],
            Self::BranchIf(then, otherwise) => vec![then, otherwise],
            _ => Vec::new(),
        }
    }
}

impl Function {
    pub(crate) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// Each block's position.
    pub(crate) fn block_numbers(&self) -> rustc_hash::FxHashMap<Label, usize> {
        self.blocks.iter().map(|block| block.label).zip(0..).collect()
    }
}

/// Text with commas between its parts.
pub(crate) fn commas(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join(", ")
}
