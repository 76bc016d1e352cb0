//! The fast path for an atomic or another strong access to words that are all in one object.
//! Anything else, and every fault, is left to [`access`](super::access).

use super::{
    addresses::{Addresses, Bounds},
    turn::Turn,
    watch::Watch,
};
use crate::{
    code::{Access, Effect},
    races::Touch,
    row::Row,
};
use std::sync::atomic::Ordering::Relaxed;

impl Turn<'_, '_> {
    /// Takes the lanes in this order. `None` if nothing was done.
    pub(super) fn strong_words(
        &mut self,
        access: &Access,
        mask: u32,
        order: impl Iterator<Item = usize>,
    ) -> Option<()> {
        let grid = self.view.grid;
        if access.is_weak() || access.size != 4 || access.element != 4 || grid.is_observed {
            return None;
        }
        let mut watch = self
            .host
            .detector
            .as_mut()
            .map(|detector| Watch { detector, warp: &mut self.warp.knowledge });
        if access.is_only_global || watch.as_ref().is_some_and(|it| it.detector.spoils(self.line)) {
            return None;
        }
        let frame = &mut self.warp.frames[self.at];
        let idle = frame.active(mask).idle();
        let addresses = Addresses::new(frame, &access.address, mask, &idle.lanes);
        let (space, address) = access.address.space.resolve(addresses.first);
        let object = self.view.near(space, address).filter(|object| !object.is_read_only())?;
        let first = Bounds::from(object).offset(address as u32, 4)?;
        let offsets = addresses.offsets(first, object.into(), 4)?;
        let (start, is_global) = (addresses.first.wrapping_sub(first.into()), !object.is_shared());

        let operands = access.operands.first().map_or(&Row::JUNK.0, |&reg| frame.row(reg));
        let (mut olds, mut seen, mut changed) = (Row::JUNK, 0u64, false);
        for lane in order {
            let (offset, operand) = (offsets.0[lane], operands[lane]);
            let word = &object.words[(offset + object.start % 4) as usize / 4];
            let old = word.load(Relaxed);
            let written = match &access.effect {
                Effect::Update(update) => {
                    Some(update(old.into(), operand.into(), is_global) as u32)
                }
                Effect::CompareSwap(expected) if old != frame.row(*expected)[lane] => None,
                Effect::CompareSwap(_) | Effect::Store => Some(operand),
                Effect::Load => None,
            };
            let new = written.unwrap_or(old);
            if let Some(watch) = &mut watch {
                let (at, old, new) = (object.start + offset, old.into(), new.into());
                let touch = Touch { object, at, size: 4, lane, old, new };
                watch.element(access, self.line, &touch, written.is_some());
            }
            if new != old {
                changed = true;
                match grid.lock {
                    Some(_) => drop(word.fetch_xor(old ^ new, Relaxed)),
                    None => word.store(new, Relaxed),
                }
            }
            olds.0[lane] = old;
            let address = start.wrapping_add(offset.into());
            seen = seen.wrapping_add(address ^ u64::from(old).rotate_left(29));
        }
        if let Some(&reg) = access.results.first() {
            frame.set_row(reg, mask, &olds.0);
        }
        self.polled(seen, changed);
        Some(())
    }
}
