//! Tells the race detector of each access to memory that other threads can see.

use super::{
    addresses::Bounds,
    coalesced::{self, Target},
    frame::Frame,
    turn::Turn,
    view::View,
    word_load::Admission,
};
use crate::{
    Error,
    code::{Access, Effect, WordLoad},
    memory::Object,
    races::{AccessKind, Detector, Knowledge, Site, Touch},
    row::{Active, Row, lanes},
};
use launch::trace::{Order, Scope};
use multiversion::multiversion;

/// The race detector, as one warp meets it.
pub(super) struct Watch<'a, 'p> {
    pub(super) detector: &'a mut Detector<'p>,
    pub(super) warp: &'a mut Knowledge,
}

fn site(access: &Access, line: u32) -> Site {
    let kind = match access.effect {
        Effect::Load if access.invariant => AccessKind::ReadOnlyLoad,
        Effect::Load => AccessKind::Load,
        Effect::Store => AccessKind::Store,
        Effect::Update(_) | Effect::CompareSwap(_) => AccessKind::Update,
    };
    let scope = (!access.is_weak()).then_some(access.scope);
    Site { line, kind, scope, is_async: access.is_async }
}

/// The scope in which an operation acquires, if it does.
pub(super) fn acquiring(order: Order, scope: Scope) -> Option<Scope> {
    matches!(order, Order::Acquire | Order::AcqRel).then_some(scope)
}

/// The scope in which an operation releases, if it does.
pub(super) fn releasing(order: Order, scope: Scope) -> Option<Scope> {
    matches!(order, Order::Release | Order::AcqRel).then_some(scope)
}

impl Watch<'_, '_> {
    /// One element of an access in one lane. `writes` is false for a load and a failed swap.
    pub(super) fn element(&mut self, access: &Access, line: u32, touch: &Touch<'_>, writes: bool) {
        let (Self { detector, warp }, Access { order, scope, .. }) = (self, access);
        if !access.is_weak() && !access.results.is_empty() {
            detector.acquire(warp, touch, acquiring(*order, *scope));
        }
        if let Effect::CompareSwap(_) = access.effect {
            detector.forgive_guesses(warp, touch);
        }
        detector.touch(warp, site(access, line), touch);
        if writes && !access.is_weak() && !access.is_async {
            let is_store = matches!(access.effect, Effect::Store);
            detector.release(warp, touch, releasing(*order, *scope), is_store);
        }
    }

    /// Puts junk in what a load has just given each lane from its address.
    #[cold]
    fn spoil(
        &self,
        frame: &mut Frame<'_>,
        access: &Access,
        (region, from): (u64, &Row),
        mask: u32,
    ) {
        for lane in lanes(mask) {
            let addresses = (from.0[lane]..).step_by(access.element as usize);
            for (&reg, at) in access.results.iter().zip(addresses) {
                let bits = frame.get_bytes(reg, access.element, lane);
                let bytes = (region + u64::from(at), access.element);
                let bits = self.detector.spoil(self.warp, lane, bytes, bits);
                frame.set_bytes(reg, access.element, lane, bits);
            }
        }
    }
}

/// Admits the loads of a function that need neither a check nor a mark.
pub(super) struct Settled<'w, 'a, 'p> {
    pub(super) watch: &'w mut Watch<'a, 'p>,
    pub(super) lines: &'w [u32],
}

impl Admission for Settled<'_, '_, '_> {
    const ADMITS_ALL: bool = false;

    #[inline(always)]
    fn admits(
        &mut self,
        (load, pc): (&WordLoad, u32),
        object: &Object,
        first: u32,
        len: u32,
    ) -> bool {
        let (Watch { detector, warp }, line) = (&mut *self.watch, self.lines[pc as usize]);
        let (site, start) = (site(&load.access, line), object.location(first));
        !detector.spoils(line) && detector.is_settled(warp, site, start..start + u64::from(len), 4)
    }
}

/// [`coalesced::access`], for an access that cannot race.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
pub(super) fn coalesced(
    Watch { detector, warp }: &mut Watch,
    frame: &mut Frame,
    view: &View,
    (access, line): (&Access, u32),
    active: Active,
    idle: &Row,
) -> Option<bool> {
    let (site, size, spoils) = (site(access, line), access.size, detector.spoils(line));
    let mut spoiled = None;
    let is_visible = coalesced::access(
        frame,
        view,
        access,
        (active, idle),
        #[inline(always)]
        |Target { object, addresses, first }| {
            let start = object.location(first);
            let is_one_word =
                site.kind != AccessKind::Store && size == 4 && addresses.are_uniform();
            if is_one_word && !spoils && detector.is_settled(warp, site, start..start + 4, size) {
                return Some(());
            }
            let bounds = Bounds::from(object);
            let offsets = addresses.offsets(bounds.offset(first, size)?, bounds, size)?;
            let addresses = Row::from_lanes(|lane| offsets.0[lane] + object.start);
            detector.check_limits().ok()?;
            if spoils {
                spoiled = Some((object.location(0), addresses));
            }
            detector
                .touch_in_order(warp, site, (object, &addresses, size), active.mask)
                .then_some(())
        },
    )?;
    if let Some((region, addresses)) = &spoiled {
        Watch { detector, warp }.spoil(frame, access, (*region, addresses), active.mask);
    }
    Some(is_visible)
}

impl<'p> Turn<'_, 'p> {
    /// `None` unless races are looked for.
    #[inline]
    pub(super) fn watch(&mut self) -> Option<Watch<'_, 'p>> {
        Some(Watch { detector: self.host.detector.as_mut()?, warp: &mut self.warp.knowledge })
    }

    /// An access that neither acquires nor releases.
    pub(super) fn touch(&mut self, site: Site, touch: &Touch<'_>) {
        if let Some(Watch { detector, warp }) = self.watch() {
            detector.touch(warp, site, touch);
        }
    }

    pub(super) fn check_race_limits(&self) -> Result<(), Error> {
        let checked = self.host.detector.as_ref().map_or(Ok(()), Detector::check_limits);
        checked.map_err(|refusal| refusal.at(self.line))
    }
}
