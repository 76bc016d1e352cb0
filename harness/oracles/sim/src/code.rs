//! Decoded functions.
//!
//! All that a function keeps for each thread is in rows of one 32-bit word for each lane:
//! registers, constants, the carry flag and stack variables. A wider value takes consecutive rows,
//! lowest first. The bits of a row above a narrower value mean nothing. A predicate is a row's
//! sign bit.

use crate::{
    Error,
    address::Space,
    alu::{Fork, Vector},
    isa::{
        bulk::Bulk, fence::Fence, mbarrier::Mbarrier, multimem::Multimem, special::Special,
        tensor::Tensor, warp::Collective,
    },
};
use launch::trace::{Order, Scope};
use smallvec::SmallVec;
use std::{ops::Range, sync::Arc};

/// The index of a row.
pub(crate) type Reg = u32;
pub(crate) type Regs = SmallVec<[Reg; 4]>;

/// A tag of its own is quicker to test than one folded into a field. With a size that is a power
/// of two, a position and an address are a shift apart.
#[repr(u8, align(64))]
pub(crate) enum Op {
    Vector(Vector),
    Lanewise(Box<Lanewise>),
    Jump(u32),
    Branch {
        predicate: Reg,
        yes: u32,
        no: u32,
    },
    /// After a comparison that was made to [`Vector::end_in_ballot`].
    BranchOnBallot {
        yes: u32,
        no: u32,
    },
    Fork(Fork),
    /// The active lanes must agree on this value.
    Uniform(Value),
    Access(Box<Access>),
    WordLoad(WordLoad),
    Rare(Box<Rare>),
}

/// A value of at most 64 bits.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub(crate) reg: Reg,
    pub(crate) bits: u32,
}

/// Any other pure operation: a function of zero-extended sources, called for each active lane.
pub(crate) struct Lanewise {
    pub(crate) destination: Value,
    pub(crate) sources: SmallVec<[Value; 4]>,
    pub(crate) function: Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>,
}

#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) space: Space,
    pub(crate) low: Reg,
    pub(crate) high: Reg,
    pub(crate) offset: i64,
}

/// The new contents from the old, the operand, and whether the location is in global memory.
pub(crate) type Update = Box<dyn Fn(u128, u128, bool) -> u128 + Send + Sync>;

pub(crate) enum Effect {
    Load,
    Store,
    Update(Update),
    /// With the value to compare against.
    CompareSwap(Reg),
}

/// `ld`, `st`, `atom` or `red`.
pub(crate) struct Access {
    pub(crate) effect: Effect,
    pub(crate) address: Address,
    /// The bytes in each element.
    pub(crate) element: u32,
    /// The bytes in all.
    pub(crate) size: u32,
    /// The bytes before the first element here. Other operations perform those.
    pub(crate) skipped: u32,
    /// Where each element's old contents go, zero-extended to whole rows.
    pub(crate) results: Regs,
    /// Each element's operand.
    pub(crate) operands: Regs,
    pub(crate) order: Order,
    pub(crate) scope: Scope,
    pub(crate) volatile: bool,
    pub(crate) invariant: bool,
    /// A vector atomic or `.mmio`, which needs global memory.
    pub(crate) is_only_global: bool,
    /// `st.async` or `red.async` with an mbarrier.
    pub(crate) is_async: bool,
}

impl Access {
    pub(crate) fn is_weak(&self) -> bool {
        self.order == Order::Plain && !self.volatile
    }
}

/// The commonest access, with all that its fast path needs at hand.
pub(crate) struct WordLoad {
    /// Without the index.
    pub(crate) base: Address,
    pub(crate) index: Option<Index>,
    pub(crate) result: Reg,
    pub(crate) access: Box<Access>,
}

/// A word that is shifted and added to an address. The fast path does without the sum's rows.
pub(crate) struct Index {
    pub(crate) reg: Reg,
    pub(crate) shift: u8,
    pub(crate) is_signed: bool,
    /// Fills those rows, for all other paths.
    pub(crate) sum: Box<Op>,
}

impl From<Box<Access>> for Op {
    fn from(access: Box<Access>) -> Self {
        let is_plain = access.is_weak() && !access.is_only_global;
        match (&access.effect, &access.results[..]) {
            (Effect::Load, &[result]) if is_plain && access.size == 4 => {
                Self::WordLoad(WordLoad { base: access.address, index: None, result, access })
            }
            _ => Self::Access(access),
        }
    }
}

/// What needs more than a frame's rows and memory.
pub(crate) enum Rare {
    Special(Reg, Special),
    BranchTable {
        index: Reg,
        targets: Vec<u32>,
    },
    Call(Call),
    Return {
        is_uniform: bool,
    },
    /// Comes before the return that follows a function's last instruction.
    RunOff,
    Exit,
    Trap,
    Sleep,
    Fence(Fence),
    Collective(Collective),
    Mbarrier(Mbarrier),
    Tensor(Box<Tensor>),
    Bulk(Bulk),
    Multimem(Multimem),
    /// `cp.async`: the first `valid` bytes come from the source, and the rest are zeros.
    StartCopy {
        to: Address,
        from: Address,
        size: u32,
        valid: Reg,
    },
    /// `st.bulk`
    Clear {
        address: Address,
        size: Value,
    },
    Discard(Address),
    Resource(crate::isa::resources::Request),
    Image(crate::isa::image::ImageOp),
    /// The operand of `cvta.param`.
    KernelParameter(Value),
    CommitCopies,
    /// Leaves at most this many groups pending.
    AwaitCopies(usize),
    Alloca {
        destination: Value,
        size: Value,
        align: u32,
    },
    StackSave(Value),
    StackRestore(Value),
}

/// An argument, a parameter or a result.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) reg: Reg,
    pub(crate) bytes: u32,
    /// An array of no stated size, for variable arguments; `bytes` is its room.
    pub(crate) flexible: bool,
}

pub(crate) enum Callee {
    Direct(usize),
    /// With its `.calltargets`, if it has them.
    Indirect {
        pointer: Value,
        listed: Option<Vec<usize>>,
    },
}

pub(crate) struct Call {
    pub(crate) callee: Callee,
    pub(crate) arguments: Vec<Slot>,
    pub(crate) results: Vec<Slot>,
}

/// Something whose address is not known until a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Function(usize),
    /// A global, constant or shared variable of the module.
    Variable(usize),
    /// A kernel's parameter, by position.
    Parameter(usize),
    /// A variable in [`Code::locals`].
    Local(usize),
}

/// A `.local` variable, or a `.param` one other than a kernel's.
pub(crate) struct Local {
    pub(crate) name: Arc<str>,
    /// From the frame's base; see [`crate::address::Cells`].
    pub(crate) cell: u32,
    /// The bytes in each element.
    pub(crate) stride: u32,
    pub(crate) align: u32,
    pub(crate) slot: Slot,
}

#[derive(Default)]
pub(crate) struct Code {
    /// Ordered so that running the lanes that are furthest behind first reconverges a warp.
    pub(crate) ops: Vec<Op>,
    /// The PTX line of each operation.
    pub(crate) lines: Vec<u32>,
    pub(crate) rows: u32,
    pub(crate) constants: Vec<(Reg, u32)>,
    /// Each takes two rows.
    pub(crate) addresses: Vec<(Reg, Symbol)>,
    /// The functions that it calls by name.
    pub(crate) callees: Vec<usize>,
    pub(crate) locals: Vec<Local>,
    pub(crate) stack_size: u32,
    pub(crate) stack_align: u32,
    pub(crate) parameters: Vec<Slot>,
    pub(crate) results: Vec<Slot>,
    pub(crate) is_noreturn: bool,
    /// If it is only one chain of vector operations and a return: their number.
    pub(crate) straight_len: Option<usize>,
    pub(crate) cancels_clusters: bool,
    /// It uses a proxy other than the generic one, or a restricted fence.
    pub(crate) needs_channels: bool,
    /// The last line, if some path goes past it and the module's version makes that matter.
    pub(crate) open_end: Option<u32>,
}

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) kernel: Option<crate::Kernel>,
    /// Its last parameter is an array of no stated size.
    pub(crate) takes_array: bool,
    /// `None` if it is only declared.
    pub(crate) code: Option<Result<Code, Error>>,
}

/// Some bytes of an address, in an initialiser.
pub(crate) struct Relocation {
    pub(crate) at: u32,
    pub(crate) symbol: Symbol,
    pub(crate) addend: u64,
    pub(crate) bytes: Range<usize>,
}

/// What is not in it is zero.
#[derive(Default)]
pub(crate) struct Contents {
    /// Offsets, and the bytes there.
    pub(crate) runs: Vec<(u32, Vec<u8>)>,
    pub(crate) relocations: Vec<Relocation>,
    /// Of a `.samplerref` with an initialiser.
    pub(crate) sampling: Option<launch::image::Sampling>,
}

pub(crate) struct Variable {
    pub(crate) name: Arc<str>,
    pub(crate) line: u32,
    pub(crate) space: Space,
    pub(crate) len: u32,
    /// The bytes in each element.
    pub(crate) stride: u32,
    pub(crate) align: u32,
    /// For a shared variable, this makes it the dynamic shared memory.
    pub(crate) is_extern: bool,
    pub(crate) contents: Result<Contents, Error>,
}
