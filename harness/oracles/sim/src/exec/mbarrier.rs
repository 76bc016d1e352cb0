//! Operations on mbarrier objects in shared memory.

use super::{
    locate::Use,
    turn::Turn,
    watch::{Watch, acquiring, releasing},
};
use crate::{
    Error, FaultKind,
    address::{RANK_SHIFT, Space},
    isa::mbarrier::{Action, Mbarrier, is_next_phase},
    races::{AccessKind, Signaller, Site, Touch},
    row::lanes,
};
use launch::trace::Scope;

impl Turn<'_, '_> {
    pub(super) fn mbarrier(&mut self, mbarrier: &Mbarrier, mask: u32) -> Result<(), Error> {
        if mbarrier.action == Action::AfterCopies {
            self.await_copies(mask, None)?;
        }
        let (mut changed, line) = (false, self.line);
        for lane in lanes(mask) {
            let request = self.request(&mbarrier.address, 8, Use::Store, lane);
            let (object, at) = self.locate_in(Space::Shared, &request)?;
            let is_remote = (at >> RANK_SHIFT) as usize != self.view.rank;
            if is_remote && !mbarrier.action.may_be_remote() {
                let why = "this operation needs an mbarrier in the thread's own block";
                return Err(self.fault(FaultKind::BadBarrier, lane, why));
            }
            let (old, operand) =
                (object.load(at, 8) as u64, self.frame().get(mbarrier.operand, lane));
            let applied = mbarrier.action.apply(old, operand);
            let (new, result) =
                applied.map_err(|why| self.fault(FaultKind::BadBarrier, lane, why))?;
            object.flip(at, (old ^ new).into(), false);
            changed |= old != new;
            if let Some(destination) = mbarrier.result {
                // An arrival in another block gives no state (9.7.13.15.13).
                self.frame().set(destination, lane, if is_remote { !result } else { result });
            }
            let touch = Touch { object, at, size: 8, lane, old: old.into(), new: new.into() };
            if self.watch().is_some_and(|mut it| !it.mbarrier(mbarrier, line, &touch, result)) {
                let why = "an mbarrier is initialised again before it is invalidated";
                return Err(self.fault(FaultKind::BadBarrier, lane, why));
            }
        }
        self.polled(0, changed);
        Ok(())
    }
}

impl Watch<'_, '_> {
    /// `false` if it initialises an mbarrier that is in use, which its bits alone cannot show.
    fn mbarrier(&mut self, mbarrier: &Mbarrier, line: u32, touch: &Touch<'_>, result: u64) -> bool {
        let (Self { detector, warp }, &Mbarrier { action, order, scope, .. }) = (self, mbarrier);
        let weak = Site::weak(line, AccessKind::Store);
        let strong = Site { kind: AccessKind::Update, scope: Some(Scope::Cluster), ..weak };
        match action {
            Action::Init => {
                detector.touch(warp, weak, touch);
                return detector.begin_mbarrier(touch);
            }
            Action::Invalidate => {
                detector.touch(warp, weak, touch);
                detector.end_mbarrier(touch);
            }
            Action::Test { .. } => {
                if result != 0 {
                    detector.pass_mbarrier(warp, touch, acquiring(order, scope));
                }
                detector.touch(warp, strong, touch);
            }
            _ => {
                detector.touch(warp, strong, touch);
                let signaller = match mbarrier.is_async {
                    true => Signaller::Copies(scope),
                    false => Signaller::Thread(releasing(order, scope)),
                };
                let completes = is_next_phase(touch.old as u64, touch.new as u64);
                detector.signal_mbarrier(warp, touch, signaller, completes);
            }
        }
        true
    }
}
