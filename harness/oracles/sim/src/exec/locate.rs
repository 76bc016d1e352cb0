//! Finds the memory that a lane asks for, or says what is wrong with the request.

use super::{frame::Extent, turn::Turn};
use crate::{
    Diagnostic, Error, FaultKind,
    address::{self, RANK_SHIFT, Space},
    memory::{Identity, Object},
};
use std::fmt::{self, Display};

/// A smaller address is more likely an offset from null than a shared one.
const NULL_PAGE: u64 = 0x400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Load,
    Store,
    Atomic,
}

/// An access that a lane is about to make.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) space: Space,
    pub(super) address: u64,
    pub(super) size: u32,
    pub(super) usage: Use,
    pub(super) lane: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Object(&'a Object),
    /// A frame's index, and the variable there.
    Stack(usize, Extent),
}

impl Request {
    /// Memory comes in aligned granules, so a compiler may read, or update atomically, the word
    /// around a byte, and may round a load up to a power of two.
    #[inline]
    fn fits(&self, address: u32, start: u32, len: u32) -> bool {
        let (address, start) = (u64::from(address), u64::from(start));
        let end = (address + u64::from(self.size)).min(start + u64::from(len));
        let inside = end.saturating_sub(address.max(start)) as u32;
        inside == self.size
            || match self.usage {
                Use::Load => 2 * inside > self.size || (self.size <= 4 && inside > 0),
                Use::Atomic => self.size <= 4 && inside > 0,
                Use::Store => false,
            }
    }

    #[inline]
    fn is_legal(&self, address: u32, start: u32, len: u32) -> bool {
        self.fits(address, start, len) && address & (self.size - 1) == 0
    }
}

impl Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let usage = match self.usage {
            Use::Load => "load",
            Use::Store => "store",
            Use::Atomic => "atomic",
        };
        write!(f, "{}-byte {usage} at {} address {:#x}", self.size, self.space, self.address)
    }
}

impl<'a> Turn<'a, '_> {
    /// Where the bytes are, and the lower half of their address.
    #[inline]
    pub(super) fn locate(&self, request: &Request) -> Result<(Place<'a>, u32), Error> {
        let (space, address) = request.space.resolve(request.address);
        if space == Space::Local {
            return self.locate_on_stack(request, address as u32);
        }
        let Some(object) = self.view.near(space, address) else {
            return Err(self.unmapped(request, space, address));
        };
        let address = address as u32;
        if !request.is_legal(address, object.start, object.len) {
            if let Identity::Undefined(name) = &object.identity {
                let message = format!("{name} is used, but nothing defines it");
                return Err(Error::Invalid(Diagnostic { line: self.line, message }));
            }
            return Err(self.misplaced(
                request,
                address,
                object.start,
                object.len,
                &object.identity,
            ));
        }
        if request.usage != Use::Load && object.is_read_only() {
            return Err(self.refuse(
                FaultKind::WrongSpace,
                request,
                format_args!("{} is read-only", object.identity),
            ));
        }
        Ok((Place::Object(object), address))
    }

    fn locate_on_stack(&self, request: &Request, address: u32) -> Result<(Place<'a>, u32), Error> {
        if request.usage == Use::Atomic {
            return Err(self.refuse(
                FaultKind::LocalAtomic,
                request,
                "PTX defines atomics only on global and shared memory",
            ));
        }
        let (frames, mut at) = (&self.warp.frames, self.at);
        while let Some((caller, _)) = frames[at].caller.filter(|_| address < frames[at].stack) {
            at = caller;
        }
        let found = frames[at].extent_near(address, request.lane, self.view.grid.options.alignment);
        let Some((extent, name)) = found.filter(|_| address::LOCAL.contains(&address)) else {
            return Err(self.unmapped(request, Space::Local, address.into()));
        };
        if !request.is_legal(address, extent.start, extent.len) {
            return Err(self.misplaced(request, address, extent.start, extent.len, &name));
        }
        Ok((Place::Stack(at, extent), address))
    }

    /// An access that must be to shared memory, or must be to global memory.
    pub(super) fn locate_in(
        &self,
        space: Space,
        request: &Request,
    ) -> Result<(&'a Object, u32), Error> {
        match self.locate(request)? {
            (Place::Object(object), address) if object.is_shared() == (space == Space::Shared) => {
                Ok((object, address))
            }
            _ => Err(self.refuse(
                FaultKind::WrongSpace,
                request,
                format_args!("it must be in {space} memory"),
            )),
        }
    }

    #[cold]
    pub(super) fn refuse(&self, kind: FaultKind, request: &Request, why: impl Display) -> Error {
        self.fault(kind, request.lane, format_args!("{request}: {why}"))
    }

    #[cold]
    fn misplaced(
        &self,
        request: &Request,
        address: u32,
        start: u32,
        len: u32,
        name: &dyn Display,
    ) -> Error {
        let offset = i64::from(address) - i64::from(start);
        if request.fits(address, start, len) {
            let align = 1u64 << start.trailing_zeros();
            return self.refuse(
                FaultKind::Misaligned,
                request,
                format_args!("offset {offset} of {name}, which is aligned to {align}"),
            );
        }
        self.wrong_space(request).unwrap_or_else(|| {
            self.refuse(
                FaultKind::OutOfBounds,
                request,
                format_args!("offset {offset} of {name}, which has {len} bytes"),
            )
        })
    }

    fn wrong_space(&self, request: &Request) -> Option<Error> {
        let (meant, is_generic) =
            Space::guess(request.address).filter(|_| request.address >= NULL_PAGE)?;
        let fits = match request.space {
            Space::Generic => is_generic || meant == Space::Global,
            Space::Cluster => !is_generic && meant == Space::Shared,
            Space::Param => !is_generic && matches!(meant, Space::Param | Space::Local),
            space => !is_generic && meant == space,
        };
        let form = if is_generic { "a generic address of" } else { "an address in" };
        (!fits).then(|| {
            self.refuse(
                FaultKind::WrongSpace,
                request,
                format_args!("that is {form} {meant} memory"),
            )
        })
    }

    #[cold]
    fn unmapped(&self, request: &Request, space: Space, address: u64) -> Error {
        let rank = (address >> RANK_SHIFT) as usize;
        let owner = self.view.blocks.get(rank).filter(|_| rank != self.view.rank);
        self.wrong_space(request).unwrap_or_else(|| match (space, owner) {
            (Space::Shared, Some(_)) => {
                self.refuse(FaultKind::WrongSpace, request, "that is in another block")
            }
            (Space::Cluster, Some(block)) if block.warps == 0 => self.refuse(
                FaultKind::OutOfBounds,
                request,
                format_args!("block {} has exited", block.index),
            ),
            _ => self.refuse(FaultKind::OutOfBounds, request, "nothing is there"),
        })
    }
}
