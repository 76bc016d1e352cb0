//! `cp.async`, `st.bulk` and mbarrier objects. A copy lands as late as it may, so a missing wait
//! shows.

use super::{
    locate::{Request, Use},
    turn::Turn,
};
use crate::{
    Error, FaultKind,
    address::Space,
    code::{Address, Reg, Value},
    isa::mbarrier::{Action, Mbarrier},
    row::{LANES, lanes},
};

/// When a thread has this many pending, they land.
const MAX_PENDING: usize = 1024;

#[derive(Clone)]
pub(super) struct PendingCopy {
    to: Request,
    bits: u128,
    /// The commits since it started.
    commits: usize,
}

impl Turn<'_, '_> {
    fn request(&mut self, address: &Address, size: u32, usage: Use, lane: usize) -> Request {
        Request {
            space: address.space,
            address: self.frame().address(address, lane),
            size,
            usage,
            lane,
        }
    }

    pub(super) fn start_copy(
        &mut self,
        to: &Address,
        from: &Address,
        size: u32,
        valid: Reg,
        mask: u32,
    ) -> Result<(), Error> {
        self.warp.copies.resize(LANES, Vec::new());
        for lane in lanes(mask) {
            let (to, from) = (
                self.request(to, size, Use::Store, lane),
                self.request(from, size, Use::Load, lane),
            );
            self.locate_in(Space::Shared, &to)?;
            let valid = self.frame().row(valid)[lane];
            if valid > size {
                return Err(self.refuse(
                    FaultKind::OutOfBounds,
                    &from,
                    format!("its source size is {valid}"),
                ));
            }
            if valid > 0 && !from.address.is_multiple_of(size.into()) {
                return Err(self.refuse(FaultKind::Misaligned, &from, "the source of a copy"));
            }
            let mut bits = 0;
            for byte in 0..u64::from(valid) {
                let (object, at) = self.locate_in(
                    Space::Global,
                    &Request { address: from.address + byte, size: 1, ..from },
                )?;
                bits |= object.load(at, 1) << (8 * byte);
            }
            if self.warp.copies[lane].len() == MAX_PENDING {
                self.await_copies(1 << lane, None)?;
            }
            self.warp.copies[lane].push(PendingCopy { to, bits, commits: 0 });
        }
        Ok(())
    }

    pub(super) fn clear(&mut self, address: &Address, size: Value, mask: u32) -> Result<(), Error> {
        for lane in lanes(mask) {
            let (first, size) =
                (self.request(address, 8, Use::Store, lane), self.frame().get(size, lane));
            if !size.is_multiple_of(8) {
                return Err(self.refuse(
                    FaultKind::Misaligned,
                    &first,
                    format!("st.bulk of {size} bytes"),
                ));
            }
            for offset in (0..size).step_by(8) {
                let request = Request { address: first.address.wrapping_add(offset), ..first };
                let (object, at) = self.locate_in(Space::Shared, &request)?;
                object.flip(at, object.load(at, 8), false);
            }
            self.warp.pace.work += size / 2;
        }
        Ok(())
    }

    pub(super) fn commit_copies(&mut self, mask: u32) {
        for lane in lanes(mask) {
            self.warp.copies.get_mut(lane).into_iter().flatten().for_each(|copy| copy.commits += 1);
        }
    }

    /// Lands all but this many of the newest groups; with `None`, uncommitted copies too.
    pub(super) fn await_copies(&mut self, mask: u32, pending: Option<usize>) -> Result<(), Error> {
        for lane in lanes(if self.warp.copies.is_empty() { 0 } else { mask }) {
            let copies = &mut self.warp.copies[lane];
            let due =
                copies.partition_point(|copy| pending.is_none_or(|pending| copy.commits > pending));
            for PendingCopy { to, bits, .. } in copies.drain(..due).collect::<Vec<_>>() {
                let (object, at) = self.locate_in(Space::Shared, &to)?;
                object.flip(at, object.load(at, to.size) ^ bits, false);
            }
        }
        Ok(())
    }

    pub(super) fn mbarrier(&mut self, mbarrier: &Mbarrier, mask: u32) -> Result<(), Error> {
        if mbarrier.action == Action::AfterCopies {
            self.await_copies(mask, None)?;
        }
        let mut changed = false;
        for lane in lanes(mask) {
            let request = self.request(&mbarrier.address, 8, Use::Store, lane);
            let (object, at) = self.locate_in(Space::Shared, &request)?;
            let (old, operand) =
                (object.load(at, 8) as u64, self.frame().get(mbarrier.operand, lane));
            let applied = mbarrier.action.apply(old, operand);
            let (new, result) =
                applied.map_err(|why| self.fault(FaultKind::BadBarrier, lane, why))?;
            object.flip(at, (old ^ new).into(), false);
            changed |= old != new;
            if let Some(destination) = mbarrier.result {
                self.frame().set(destination, lane, result);
            }
        }
        self.polled(0, changed);
        Ok(())
    }
}
