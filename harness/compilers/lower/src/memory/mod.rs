//! State spaces and addresses.

mod access;
mod bulk;

use std::fmt::{self, Display};

use catalog::{Feature, Gate};
use ir::space;

use crate::{
    emit::{Class, Emitter, Word},
    error::Result,
};
pub(crate) use access::{load, store};
pub(crate) use bulk::{Overlap, copy, copy_unrolled, fill};

pub(crate) const GENERIC_PARAMS: Gate = Gate::new(70, 77);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Global,
    Shared,
    SharedCluster,
    Const,
    Local,
    Param,
}

/// Prints as a qualifier, with its dot; the generic space has none.
impl Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = ["", ".global", ".shared", ".shared::cluster", ".const", ".local", ".param"];
        f.write_str(names[*self as usize])
    }
}

impl Space {
    /// The space that LLVM gives this number.
    pub(crate) fn numbered(e: &Emitter, number: u32) -> Result<Self> {
        Ok(match number {
            space::GENERIC => Self::Generic,
            space::GLOBAL => Self::Global,
            space::SHARED => Self::Shared,
            space::CONST => Self::Const,
            space::LOCAL => Self::Local,
            space::PARAM => Self::Param,
            space::SHARED_CLUSTER => {
                e.require(Feature::Clusters.gate(), "the shared memory of a cluster")?;
                Self::SharedCluster
            }
            _ => return Err(e.no_legal_ptx(format_args!("an access to address space {number}"))),
        })
    }

    /// Converts an address in this space to one in another, by way of a generic one.
    pub(crate) fn cast(
        self,
        e: &mut Emitter,
        address: Word,
        to: Self,
        generic: Class,
    ) -> Result<Word> {
        if self == to {
            return Ok(address);
        }
        if self == Self::Param || to == Self::Param {
            e.require(GENERIC_PARAMS, "the generic address of a parameter")?;
        }
        let mut address = e.fit(address, generic);
        for (direction, space) in [("", self), (".to", to)] {
            if space != Self::Generic {
                let opcode = format_args!("cvta{direction}{space}.u{}", generic.bits());
                address = e.in_reg(address);
                address = e.op(generic, opcode, &[address]);
            }
        }
        Ok(address)
    }
}

/// What is known of the memory that a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Global,
    Shared,
    GlobalOrShared,
    /// Memory that no other thread can write to.
    Private,
    Unknown,
}

impl From<Space> for Origin {
    fn from(space: Space) -> Self {
        match space {
            Space::Generic => Self::Unknown,
            Space::Global => Self::Global,
            Space::Shared | Space::SharedCluster => Self::Shared,
            Space::Const | Space::Local | Space::Param => Self::Private,
        }
    }
}

impl Origin {
    /// The origin of a pointer that has one of these two.
    pub(crate) fn or(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Private | Self::Unknown, _) | (_, Self::Private | Self::Unknown) => {
                Self::Unknown
            }
            _ => Self::GlobalOrShared,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Base<'a> {
    Register(Word),
    /// A variable, and the class of its address.
    Variable(&'a str, Class),
}

/// Prints as an operand, in brackets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address<'a> {
    pub(crate) space: Space,
    pub(crate) base: Base<'a>,
    pub(crate) offset: i64,
}

impl Display for Address<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base: &dyn Display = match &self.base {
            Base::Register(word) => word,
            Base::Variable(name, _) => name,
        };
        match self.offset {
            0 => write!(f, "[{base}]"),
            offset => write!(f, "[{base}+{offset}]"),
        }
    }
}

impl<'a> Address<'a> {
    pub(crate) fn new(e: &mut Emitter, space: Space, pointer: Word) -> Self {
        Self { space, base: Base::Register(e.in_reg(pointer)), offset: 0 }
    }

    pub(crate) fn of_variable(space: Space, name: &'a str, class: Class) -> Self {
        Self { space, base: Base::Variable(name, class), offset: 0 }
    }

    /// The address as a value.
    pub(crate) fn to_word(self, e: &mut Emitter) -> Word {
        let base = match self.base {
            Base::Register(word) => word,
            Base::Variable(name, class) => {
                e.op(class, format_args!("mov.u{}", class.bits()), &[name])
            }
        };
        e.add(base, base.like(self.offset as u64))
    }
}

/// Memory to be accessed, and all that is known of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place<'a> {
    pub(crate) address: Address<'a>,
    pub(crate) align: u64,
    pub(crate) volatile: bool,
}

impl<'a> Place<'a> {
    pub(crate) fn new(address: Address<'a>, align: u64) -> Self {
        Self { address, align, volatile: false }
    }

    /// The place this many bytes further on.
    pub(crate) fn at(mut self, offset: u64) -> Self {
        self.address.offset += offset as i64;
        self.align = 1 << (self.align | offset).trailing_zeros();
        self
    }
}
