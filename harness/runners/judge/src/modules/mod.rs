//! Faults that no single case shows: a compiler fails on a module, and on none of its parts.
//!
//! Such a module is a batch of cases, or a user's file whose functions are cases of their own. It
//! is cut down to the fewest parts that still fail, and that becomes a case, which takes the path of
//! any other. So its finding has a reproducer like any other's. A module that does not fail adds no
//! case.
//!
//! A failure is not the compiler's fault, and is dropped, if:
//! - the module is not valid IR, or the compiler's reader rejects it;
//! - the compiler refuses it, and the built-in lowering cannot show that there is PTX for it;
//! - it is a lack of time, memory or disk that the module's size can explain.

mod batches;
mod files;
mod search;

use crate::{Error, Harness, Outcome, gates, harness::Reach, panics, subject::Subject};
use case::Case;
use schema::{Kind, Verdict};
use std::time::Duration;
use toolchain::{Attempt, Compiler, Complaint, End, Ending, Flags, Journal};

/// One compiler with one target and level.
#[derive(Clone, Copy)]
struct Bench<'a> {
    harness: &'a Harness,
    compiler: &'a dyn Compiler,
    flags: Flags,
}

/// Some cases, judged as one batch.
struct Judged {
    /// One for each case, in their order.
    outcomes: Vec<Outcome>,
    attempts: Vec<Attempt>,
}

/// A module that the compiler is at fault on.
struct Failing {
    /// With that fault as its only finding.
    outcome: Outcome,
    /// The compiler was stopped for the time, memory or disk that it took.
    hit_a_limit: bool,
}

impl<'a> Bench<'a> {
    /// `None` if warpcheck would not give this case to a compiler.
    fn subject<'c>(self, case: &'c Case) -> Option<Subject<'c>> {
        let seed = self.harness.config.seed;
        let prepare = || Subject::new(case, self.flags.platform, seed, Some(self.compiler));
        let subject = panics::contain(prepare).ok()?.ok()?;
        gates::without_rule(&subject.ir.as_ref()?.module).is_none().then_some(subject)
    }

    fn judge(self, subjects: &[&Subject<'_>], reach: Reach) -> Result<Judged, Error> {
        let journal = Journal::default();
        let outcomes =
            self.harness.judge_batch(self.compiler, self.flags, subjects, &journal, reach)?;
        Ok(Judged { outcomes, attempts: journal.into_attempts() })
    }

    /// Gives the compiler this case alone.
    fn try_alone(self, case: &Case) -> Result<Option<Failing>, Error> {
        let Some(subject) = self.subject(case) else { return Ok(None) };
        Ok(self.fault_in(&subject, self.judge(&[&subject], Reach::Host)?))
    }

    /// The compiler's fault, if it gave no code, or illegal or wrong code, for the only case that was judged.
    fn fault_in(self, subject: &Subject<'_>, mut judged: Judged) -> Option<Failing> {
        let complaint = judged.attempts.iter().find_map(Attempt::complaint);
        let mut outcome = judged.outcomes.pop()?;
        let at =
            outcome.findings.iter().position(|it| complaint.is_some() || is_of_code(it.kind))?;
        let finding = outcome.findings.swap_remove(at);
        outcome.result.failures.retain(|failure| failure.finding == finding.id);
        outcome.findings = vec![finding];

        // The parts may fit the target while the whole does not, as with constant memory.
        let (module, target) = (&subject.ir.as_ref()?.module, self.flags.platform.ptx_target());
        let has_ptx = || panics::contain(|| lower::lower(module, target).is_ok()) == Ok(true);
        let broke_down = complaint.is_some_and(|complaint| !complaint.is_refusal());
        let hit_a_limit = complaint.is_some_and(is_at_a_limit);
        (broke_down || has_ptx()).then_some(Failing { outcome, hit_a_limit })
    }

    /// Whether parts that took this long would keep the compiler for about all of its time.
    fn is_slow(self, parts_took: Duration) -> bool {
        parts_took >= self.harness.config.timeout / 4 * 3
    }
}

/// Whether a failure of this kind says that the compiler's code is illegal or wrong.
fn is_of_code(kind: Kind) -> bool {
    matches!(kind, Kind::InvalidPtx | Kind::WrongValue | Kind::Fault | Kind::WeakOrdering)
}

fn is_at_a_limit(complaint: &Complaint) -> bool {
    !matches!(complaint.end, End::Exit(_) | End::Signal(_))
}

impl Judged {
    /// Whether the case at this position got code that is legal, as far as anything could tell.
    fn has_code(&self, at: usize, subject: &Subject<'_>) -> bool {
        let failed = |it: &Attempt| it.symbols == [&*subject.symbol] && it.complaint().is_some();
        let Outcome { result, findings, .. } = &self.outcomes[at];
        result.verdict != Verdict::Unsupported
            && findings.iter().all(|finding| finding.kind != Kind::InvalidPtx)
            && !self.attempts.iter().any(failed)
    }

    /// The time of the compilations that succeeded and had only cases with these symbols.
    fn time_for(&self, is_wanted: impl Fn(&String) -> bool) -> Duration {
        let compiled = self.attempts.iter().filter(|it| matches!(it.ending, Ending::Compiled));
        compiled.filter(|it| it.symbols.iter().all(&is_wanted)).map(|it| it.took).sum()
    }
}

impl Failing {
    /// The outcome, with a remark on where its case comes from.
    fn remarking(mut self, remark: &str) -> Outcome {
        for finding in &mut self.outcome.findings {
            finding.evidence.detail += &format!("\n{remark}");
        }
        self.outcome.result.joined = true;
        self.outcome
    }
}
