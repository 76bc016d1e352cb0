//! The duties of one aligned thread.
//!
//! What orders an access is looked for in a window of the emitted trace. A release's window runs
//! back from the write to the nearest access that the release has to order, or to the thread's
//! start; an acquire's runs forward likewise. So a fence counts wherever it does its job, and may
//! serve several atomics.

use super::align::Alignment;
use super::duty::{Convention, Duty, Fragment, Operations, Promise};
use super::findings::{Finding, Findings, Site};
use super::steps::{Operation, Step};
use super::{Checker, Construct};
use crate::program::Semantics;
use launch::trace::{Action, Order, Scope};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

/// Later runs of an instruction in a loop have the windows of earlier ones.
const RUNS_JUDGED: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    /// Releasing, which orders what comes before a write.
    Before,
    /// Acquiring, which orders what comes after a read.
    After,
}

impl Side {
    fn is_asked_of(self, sem: Semantics) -> bool {
        match self {
            Self::Before => sem.releases(),
            Self::After => sem.acquires(),
        }
    }

    fn applies_to(self, access: Operation) -> bool {
        match self {
            Self::Before => access.writes(),
            Self::After => access.reads(),
        }
    }

    /// Whether position `other` lies on this side of `position`.
    fn holds(self, other: usize, position: usize) -> bool {
        match self {
            Self::Before => other < position,
            Self::After => other > position,
        }
    }

    /// The positions on this side of a gap, nearest first. Gap `n` is just before position `n`.
    fn walk(self, gap: usize, len: usize) -> impl Iterator<Item = usize> {
        let (before, after) = if self == Self::Before { (0..gap, 0..0) } else { (0..0, gap..len) };
        before.rev().chain(after)
    }

    /// The gap on this side of a position.
    fn gap(self, position: usize) -> usize {
        position + usize::from(self == Self::After)
    }

    fn opposite(self) -> Self {
        if self == Self::Before { Self::After } else { Self::Before }
    }

    fn of(self, fragment: &mut Fragment) -> &mut Operations {
        match self {
            Self::Before => &mut fragment.before,
            Self::After => &mut fragment.after,
        }
    }
}

/// An atomic access of the IR and what performs it.
#[derive(Clone)]
struct Access {
    asked: Operation,
    core: Operations,
    /// Its positions in the two traces; `None` for an imagined access at the thread's far end.
    at: Option<(usize, usize)>,
    edge: Scope,
    site: Site,
}

pub(super) struct Thread<'a> {
    pub checker: &'a Checker,
    pub sm: u16,
    pub asked: &'a [Step],
    pub emitted: &'a [Step],
    pub alignment: &'a Alignment,
}

impl Thread<'_> {
    /// Fails with the IR line of an atomic that is performed only in part.
    pub(super) fn findings(&self) -> Result<Findings, u32> {
        let mut findings = Findings::default();
        let mut runs = FxHashMap::default();
        let fences: Vec<usize> = (0..self.asked.len())
            .filter(|&i| {
                self.asked[i].operation.is_fence() && self.asked[i].operation.concerns_others()
            })
            .collect();
        for (i, step) in
            self.asked.iter().enumerate().filter(|(_, s)| s.operation.concerns_others())
        {
            let at = self.alignment.performed_at[i];
            let performed = at.map(|j| (self.emitted[j].line, self.emitted[j].operation.action));
            let run: &mut u32 = runs.entry((step.line, performed)).or_default();
            *run += 1;
            // The last run is followed by different code.
            if *run > RUNS_JUDGED && self.asked[i + 1..].iter().any(|s| s.line == step.line) {
                continue;
            }
            match at {
                Some(j) => self.atomic(i, j, &fences, &mut findings)?,
                None if step.operation.is_fence() => self.fence(i, &mut findings),
                None => {}
            }
        }
        Ok(findings)
    }

    fn atomic(
        &self,
        i: usize,
        j: usize,
        fences: &[usize],
        findings: &mut Findings,
    ) -> Result<(), u32> {
        let (asked, emitted) = (self.asked[i], self.emitted[j]);
        let swapped = emitted.operation.writes();
        let access = self.access(i, j, swapped);
        let split = self.is_split(i, j)?;
        if split || asked.operation.sem.order == Order::Unordered {
            if asked.span.is_some_and(|span| span.len() > 1) {
                self.require(access.duty(Promise::Whole { split }), access.site, findings);
            }
            return Ok(());
        }
        self.own_duties(&access, findings);
        if asked.operation.is_compare_swap() {
            findings.outcomes.push((asked.line, swapped));
            if emitted.operation.is_compare_swap() {
                self.own_duties(&self.access(i, j, !swapped), findings);
            }
        }
        for side in [Side::Before, Side::After] {
            // A fence adds nothing to the access's own ordering, or to a nearer fence that is as wide.
            let own = access.asked.sem;
            let mut covered = if side.is_asked_of(own) { Scope::System } else { Scope::Thread };
            for nearer in side.walk(fences.partition_point(|&fence| fence < i), fences.len()) {
                let sem = self.asked[fences[nearer]].operation.sem;
                if side.is_asked_of(sem) && sem.scope > covered && side.applies_to(access.asked) {
                    self.through_fence(side, fences[nearer], &access, findings);
                    covered = sem.scope;
                }
            }
        }
        Ok(())
    }

    /// A `cmpxchg` is taken to go as `swapped` says: under contention the two executions need not
    /// agree, and the outcome that neither had is judged as far as the trace allows.
    fn access(&self, i: usize, j: usize, swapped: bool) -> Access {
        let Step { line, operation: mut asked, span, cmpxchg, .. } = self.asked[i];
        let mut performer = self.emitted[j].operation;
        let is_supposed = asked.is_compare_swap() && swapped != performer.writes();
        if let Some(orders) = cmpxchg {
            let order = if swapped { orders.success } else { orders.failure };
            asked = Operation {
                action: Action::CompareSwap { swapped },
                sem: Semantics { order, ..asked.sem },
            };
        }
        if is_supposed {
            performer.action = Action::CompareSwap { swapped };
        }
        let mut core: Operations = smallvec![performer];
        if asked.reads() && !performer.reads() {
            let overlaps = |step: &&Step| step.span.zip(span).is_some_and(|(a, b)| a.overlaps(b));
            let previous = self.emitted[..j].iter().rev().find(overlaps).map(|step| step.operation);
            core.insert_many(0, previous.filter(|previous| previous.action == Action::Load));
        }
        let construct = match asked.action {
            Action::Load => Construct::Load,
            Action::Store => Construct::Store,
            Action::CompareSwap { swapped: true } => Construct::CompareSwap,
            Action::CompareSwap { swapped: false } => Construct::FailedCompareSwap,
            _ if performer.is_compare_swap() => Construct::UpdateLoop,
            _ => Construct::Update,
        };
        // No thread outside the cluster can reach shared memory.
        let limit =
            if span.is_some_and(|span| span.is_shared) { Scope::Cluster } else { Scope::System };
        let site =
            Site { construct, ir_line: line, ptx_line: Some(self.emitted[j].line), is_supposed };
        Access {
            asked,
            core,
            at: Some((i, j)),
            edge: self.on_target(asked.sem.scope.min(limit)),
            site,
        }
    }

    /// Before sm_90 every block is a cluster of its own.
    fn on_target(&self, scope: Scope) -> Scope {
        if scope == Scope::Cluster && self.sm < 90 { Scope::Block } else { scope }
    }

    /// Whether the access is performed in pieces. One of which only a piece is performed, as when
    /// the rest of a loaded value is unused, is an error.
    fn is_split(&self, i: usize, j: usize) -> Result<bool, u32> {
        let Some((whole, piece)) = self.asked[i].span.zip(self.emitted[j].span) else {
            return Ok(false);
        };
        let is_other_piece = |step: &Step| {
            step.operation.writes() == self.emitted[j].operation.writes()
                && step.span.is_some_and(|span| span.overlaps(whole) && !span.overlaps(piece))
        };
        match piece.len() < whole.len() {
            true if self.emitted.iter().any(is_other_piece) => Ok(true),
            true => Err(self.asked[i].line),
            false => Ok(false),
        }
    }

    fn own_duties(&self, access: &Access, findings: &mut Findings) {
        self.require(access.duty(Promise::Atomic), access.site, findings);
        let (Some((i, j)), Some(edge)) = (access.at, self.ordering_edge(access)) else { return };
        for side in [Side::Before, Side::After] {
            if side.applies_to(access.asked) && side.is_asked_of(access.asked.sem) {
                self.require(
                    Duty { edge, ..self.ordering(side, i, access) },
                    access.site,
                    findings,
                );
            }
        }
        if access.asked.sem.order == Order::SeqCst {
            // Other accesses may move across `fence.sc` here: the ordering duties hold them back.
            let window = |side: Side| {
                self.window(side, side.gap(j), |origin| {
                    side.holds(origin, i)
                        && side.opposite().is_asked_of(self.asked[origin].operation.sem)
                })
            };
            let (before, after) = (window(Side::Before), window(Side::After));
            let emitted = Fragment { before, core: access.core.clone(), after };
            for convention in [Convention::Leading, Convention::Trailing] {
                let duty = access.duty(Promise::SeqCst(convention));
                self.require(
                    Duty { edge, emitted: emitted.clone(), ..duty },
                    access.site,
                    findings,
                );
            }
        }
    }

    /// Ordering is judged as far as the access is atomic, so that each defect is told apart.
    fn ordering_edge(&self, access: &Access) -> Option<Scope> {
        let [core] = access.core[..] else { return None };
        core.sem.is_strong().then(|| self.on_target(access.edge.min(core.sem.scope)))
    }

    /// The duty that the fence or access at `source` has to order, through `access`, what lies on
    /// its `side`.
    fn ordering(&self, side: Side, source: usize, access: &Access) -> Duty {
        let Alignment { performed_at, is_firm, .. } = self.alignment;
        let reordered = access.at.is_some_and(|(i, j)| {
            let crossed =
                |k: usize| is_firm[k] && performed_at[k].is_some_and(|at| !side.holds(at, j));
            is_firm[i] && side.walk(side.gap(source), self.asked.len()).any(crossed)
        });
        let (promise, far_end) = match side {
            Side::Before => (Promise::Release { reordered }, self.emitted.len()),
            Side::After => (Promise::Acquire { reordered }, 0),
        };
        let mut duty = access.duty(promise);
        let gap = access.at.map_or(far_end, |(_, j)| side.gap(j));
        *side.of(&mut duty.emitted) = self.window(side, gap, |origin| side.holds(origin, source));
        if let (Side::After, Some((_, j))) = (side, access.at) {
            duty.emitted.after.extend(self.acquiring_reload(j, source));
        }
        duty
    }

    /// An acquiring load of the same location also completes an acquire pattern (8.8).
    fn acquiring_reload(&self, j: usize, source: usize) -> Option<Operation> {
        let window = (j + 1..self.emitted.len())
            .take_while(|&k| self.alignment.origin[k].is_none_or(|origin| origin <= source));
        window
            .filter(|&k| self.emitted[k].span == self.emitted[j].span)
            .map(|k| self.emitted[k].operation)
            .filter(|later| later.action == Action::Load && later.sem.acquires())
            .max_by_key(|later| later.sem.scope)
    }

    fn through_fence(&self, side: Side, fence: usize, access: &Access, findings: &mut Findings) {
        let Some(edge) = self.ordering_edge(access) else { return };
        let operation = self.asked[fence].operation;
        let mut duty = self.ordering(side, fence, access);
        duty.edge = self.on_target(edge.min(operation.sem.scope));
        side.of(&mut duty.asked).push(operation);
        self.require(duty, self.fence_site(fence), findings);
    }

    /// A fence orders through the atomics beyond it. Where there are none, one is imagined.
    fn fence(&self, i: usize, findings: &mut Findings) {
        let (fence, site) = (self.asked[i].operation, self.fence_site(i));
        for (side, action) in [(Side::Before, Action::Store), (Side::After, Action::Load)] {
            let carries = |k: usize| {
                let other = self.asked[k].operation;
                other.concerns_others() && other.sem.is_strong() && side.applies_to(other)
            };
            if side.is_asked_of(fence.sem)
                && !side.opposite().walk(i, self.asked.len()).any(carries)
            {
                let sem = Semantics { order: Order::Relaxed, scope: Scope::System };
                let asked = Operation { action, sem };
                let imagined =
                    Access { asked, core: smallvec![asked], at: None, edge: sem.scope, site };
                self.through_fence(side, i, &imagined, findings);
            }
        }
        if fence.sem.order == Order::SeqCst {
            let asked = Fragment { before: smallvec![fence], ..Fragment::default() };
            let after = self.window(Side::After, self.gap_before(i), |origin| origin > i);
            let emitted = Fragment { after, ..Fragment::default() };
            let edge = self.on_target(fence.sem.scope);
            self.require(
                Duty { promise: Promise::SeqCstFence, asked, emitted, edge },
                site,
                findings,
            );
        }
    }

    /// The gap after whatever performs the nearest anchor before an asked step.
    fn gap_before(&self, i: usize) -> usize {
        self.alignment.performed_at[..i].iter().rev().find_map(|&at| at).map_or(0, |j| j + 1)
    }

    /// A fence is not matched, so its PTX line is that of the first fence in its place.
    fn fence_site(&self, i: usize) -> Site {
        let ptx_line = (self.gap_before(i)..self.emitted.len())
            .take_while(|&k| self.alignment.origin[k].is_none_or(|origin| origin < i))
            .find(|&k| self.emitted[k].operation.is_fence())
            .map(|k| self.emitted[k].line);
        Site {
            construct: Construct::Fence,
            ir_line: self.asked[i].line,
            ptx_line,
            is_supposed: false,
        }
    }

    /// The fences on one side of a gap, up to the first step whose origin `ends` the window. One
    /// that another there outdoes is left out, which keeps the contexts small.
    fn window(&self, side: Side, gap: usize, ends: impl Fn(usize) -> bool) -> Operations {
        let outdoes = |a: Semantics, b: Semantics| {
            let covers = a.order == Order::AcqRel && b.order != Order::SeqCst;
            a.scope >= b.scope && (a.order == b.order || a.order == Order::SeqCst || covers)
        };
        let mut fences = Operations::new();
        let steps = side.walk(gap, self.emitted.len());
        for k in steps.take_while(|&k| !self.alignment.origin[k].is_some_and(&ends)) {
            let next = self.emitted[k].operation;
            if next.is_fence() && !fences.iter().any(|kept| outdoes(kept.sem, next.sem)) {
                fences.retain(|kept| !outdoes(next.sem, kept.sem));
                fences.push(next);
            }
        }
        if side == Side::Before {
            fences.reverse();
        }
        fences
    }

    fn require(&self, duty: Duty, site: Site, findings: &mut Findings) {
        let promise = duty.promise;
        findings.all.extend(self.checker.flaw(duty).map(|flaw| Finding { flaw, promise, site }));
    }
}

impl Access {
    /// A duty of the access with nothing around it.
    fn duty(&self, promise: Promise) -> Duty {
        let bare = |core| Fragment { core, ..Fragment::default() };
        let (asked, emitted) = (bare(smallvec![self.asked]), bare(self.core.clone()));
        Duty { promise, asked, emitted, edge: self.edge }
    }
}
