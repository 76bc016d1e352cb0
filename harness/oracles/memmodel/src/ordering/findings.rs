//! The failed duties of a launch, and the violations that they come to.

use super::duty::{Convention, Flaw, Promise};
use super::{Cause, Construct, Defect, Judgement, Violation};
use rustc_hash::FxHashSet;
use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    pub construct: Construct,
    pub ir_line: u32,
    pub ptx_line: Option<u32>,
    /// A `cmpxchg` with the outcome that it did not have, on the path of the one that it had.
    pub is_supposed: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub flaw: Arc<Flaw>,
    pub promise: Promise,
    pub site: Site,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Findings {
    pub all: Vec<Finding>,
    /// The IR line of each `cmpxchg` that ran, and whether it swapped.
    pub outcomes: Vec<(u32, bool)>,
}

impl Findings {
    pub(super) fn absorb(&mut self, other: Self) {
        self.all.extend(other.all);
        self.outcomes.extend(other.outcomes);
    }

    /// How much is wrong, to choose between two alignments.
    pub(super) fn weight(&self) -> usize {
        let seen = || self.all.iter().filter(|finding| !finding.site.is_supposed);
        let against =
            |side| seen().filter(|finding| finding.promise == Promise::SeqCst(side)).count();
        seen().count() - against(Convention::Leading).max(against(Convention::Trailing))
    }

    /// `has_idle_fence`: the PTX has a fence that no thread ran. `doubt`: what else went unjudged.
    pub(super) fn conclude(
        self,
        has_idle_fence: impl Fn() -> bool,
        mut doubt: Option<String>,
    ) -> Judgement {
        let Self { mut all, mut outcomes } = self;
        outcomes.sort_unstable();
        all.retain(|Finding { site, .. }| {
            let outcome = (site.ir_line, site.construct == Construct::CompareSwap);
            !site.is_supposed || outcomes.binary_search(&outcome).is_err()
        });
        let mixed = settle_convention(&mut all);

        let may_be_fenced_elsewhere = |finding: &Finding| {
            finding.site.is_supposed && matches!(finding.promise, Promise::Acquire { .. })
        };
        if let Some(finding) = all.iter().find(|finding| may_be_fenced_elsewhere(finding))
            && has_idle_fence()
        {
            doubt.get_or_insert(format!(
                "the cmpxchg on IR line {} went only one way, and the other may run a fence",
                finding.site.ir_line
            ));
            all.retain(|finding| !may_be_fenced_elsewhere(finding));
        }
        match (violations(&all, mixed), doubt) {
            (violations, _) if !violations.is_empty() => Judgement::Violated(violations),
            (_, Some(why)) => Judgement::CannotJudge(why),
            (_, None) => Judgement::Holds,
        }
    }
}

/// Drops the `seq_cst` findings if one convention has none. Otherwise it keeps those of accesses
/// that fit neither; if there are no such accesses, the conventions are mixed, and it says so.
fn settle_convention(all: &mut Vec<Finding>) -> bool {
    let lines = |side| -> FxHashSet<u32> {
        let against = all.iter().filter(|finding| finding.promise == Promise::SeqCst(side));
        against.map(|finding| finding.site.ir_line).collect()
    };
    let (leading, trailing) = (lines(Convention::Leading), lines(Convention::Trailing));
    let mixed = !leading.is_empty() && !trailing.is_empty() && leading.is_disjoint(&trailing);
    all.retain(|finding| match finding.promise {
        Promise::SeqCst(Convention::Leading) => mixed || trailing.contains(&finding.site.ir_line),
        Promise::SeqCst(Convention::Trailing) => false,
        _ => true,
    });
    mixed
}

/// The first violation of each cause, less those that only repeat another at the same place.
fn violations(all: &[Finding], mixed: bool) -> Vec<Violation> {
    let cause = |Finding { flaw, promise, site }: &Finding| {
        let defect = match (promise, flaw.defect) {
            (Promise::SeqCst(_), Defect::SeqCstDropped) if mixed => Defect::ConventionsMixed,
            (_, defect) => defect,
        };
        // Both outcomes of a `cmpxchg` come from one instruction.
        let construct = match (promise, site.construct) {
            (Promise::Atomic, Construct::FailedCompareSwap) => Construct::CompareSwap,
            (_, construct) => construct,
        };
        Cause { defect, construct }
    };
    let present: FxHashSet<(u32, Cause)> = all.iter().map(|f| (f.site.ir_line, cause(f))).collect();
    let repeats = |line: u32, own: Cause| {
        let has = |defect, construct| present.contains(&(line, Cause { defect, construct }));
        let on_success = |defect| {
            own.construct == Construct::FailedCompareSwap && has(defect, Construct::CompareSwap)
        };
        let dropped =
            has(Defect::OrderingDropped, own.construct) || on_success(Defect::OrderingDropped);
        on_success(own.defect) || own.defect == Defect::SeqCstDropped && dropped
    };
    let mut kept: Vec<_> = all.iter().filter(|f| !repeats(f.site.ir_line, cause(f))).collect();
    kept.sort_by_key(|finding| (cause(finding), finding.site.ir_line));
    kept.dedup_by_key(|finding| cause(finding));
    let violation = |finding: &Finding| Violation {
        cause: cause(finding),
        ir_line: finding.site.ir_line,
        ptx_line: finding.site.ptx_line,
        asked: finding.flaw.asked.clone(),
        emitted: finding.flaw.emitted.clone(),
        witness: Arc::clone(&finding.flaw.witness),
    };
    kept.into_iter().map(violation).collect()
}
