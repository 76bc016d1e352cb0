//! Takes judged batches into a campaign's state, reducing the failures whose cause is new.

use super::{Campaign, Status, head_start::HeadStart};
use crate::{
    Error, Reduction, batch::Judged, causes::Sighting, export, naming::needs_a_cause, schedule,
};
use case::Case;
use judge::Outcome;
use schema::{Failure, Finding};
use std::time::{Duration, Instant};

/// How long reductions may go on when the time is up.
const GRACE: Duration = Duration::from_secs(15);
const SAVE_INTERVAL: Duration = Duration::from_secs(3);

impl Campaign {
    /// Takes in batches by their numbers. One is `None` if time ran out before it began.
    pub(super) fn take_in(
        &mut self,
        wave: Vec<(u64, Option<Judged>)>,
        watch: &mut dyn FnMut(&Status<'_>),
    ) -> Result<(), Error> {
        let (harness, deadline) = (self.harness.clone(), self.deadline().map(|it| it + GRACE));
        rayon::in_place_scope_fifo(|scope| {
            let in_time = wave.iter().map_while(|(batch, it)| Some(it.as_ref()?.sightings(*batch)));
            let unknown = in_time.flatten().filter(|it| self.state.causes.recognise(it).is_none());
            let mut reductions = HeadStart::new(scope, &harness, deadline, unknown);
            let mut is_in_time = true;
            for (batch, judged) in wave {
                is_in_time &= judged.is_some();
                let Some(mut judged) = judged else { continue };
                is_in_time =
                    is_in_time && self.find_causes(batch, &mut judged, &mut reductions, watch)?;
                if is_in_time {
                    self.account_for(batch, judged)?;
                } else {
                    self.leave_unreduced(batch, judged);
                }
                watch(&self.status());
            }
            Ok(())
        })
    }

    /// Gives each failure its finding. False if time ran out first.
    fn find_causes(
        &mut self,
        batch: u64,
        judged: &mut Judged,
        reductions: &mut HeadStart<'_>,
        watch: &mut dyn FnMut(&Status<'_>),
    ) -> Result<bool, Error> {
        for (outcome, case) in &mut judged.outcomes {
            let Some(case) = case else { continue };
            let mut ids = Vec::new();
            for finding in &outcome.findings {
                let Some(id) =
                    self.cause_of(&Sighting { case, finding, batch }, reductions, watch)?
                else {
                    return Ok(false);
                };
                ids.push(id);
            }
            attribute(outcome, ids);
        }
        Ok(true)
    }

    /// A batch is counted whole or not at all, so that one which is cut short can be done again.
    fn account_for(&mut self, batch: u64, judged: Judged) -> Result<(), Error> {
        for (Outcome { result, panicked_on, .. }, _) in judged.outcomes {
            result.failures.iter().for_each(|failure| self.state.causes.count(&failure.finding));
            self.state.count(result);
            panicked_on.iter().for_each(|case| self.state.note_panic(case));
        }
        for feature in judged.features {
            *self.state.features.entry(feature.into()).or_default() += 1;
        }
        self.state.next_case = self.positions(batch).end;
        let is_whole = self.state.next_case == schedule::cases_of(batch).end;
        self.state.next_batch = batch + u64::from(is_whole);
        self.state.seconds = self.began.elapsed().as_secs_f64();
        self.state.note_progress();
        if self.saved.elapsed() > SAVE_INTERVAL { self.save() } else { Ok(()) }
    }

    fn leave_unreduced(&mut self, batch: u64, judged: Judged) {
        for (mut outcome, case) in judged.outcomes {
            outcome.panicked_on.iter().for_each(|case| self.state.note_panic(case));
            let Some(case) = &case else { continue };
            let mut ids = Vec::new();
            for finding in &outcome.findings {
                let known = self.state.causes.recognise(&Sighting { case, finding, batch });
                ids.push(known.map(String::from).unwrap_or_else(|| self.set_aside(finding)));
            }
            attribute(&mut outcome, ids);
            self.unreduced.cases.push(outcome.result);
        }
    }

    /// Nothing tells apart the failures that only reduction could name, so a compiler's share one
    /// finding, which shows the first. Returns its id.
    fn set_aside(&mut self, finding: &Finding) -> String {
        let findings = &mut self.unreduced.findings;
        let is_like = |it: &&mut Finding| it.compiler == finding.compiler && needs_a_cause(it);
        if let Some(first) = findings.values_mut().find(is_like).filter(|_| needs_a_cause(finding))
        {
            first.cases += 1;
            return first.id.clone();
        }
        let unreduced = Reduction::skipped(finding).finding;
        let id = unreduced.id.clone();
        unreduced.join(findings);
        id
    }

    /// The id of the failure's finding, which is then on disk. `None` if time ran out.
    fn cause_of(
        &mut self,
        sighting @ &Sighting { case, finding, .. }: &Sighting<'_>,
        reductions: &mut HeadStart<'_>,
        watch: &mut dyn FnMut(&Status<'_>),
    ) -> Result<Option<String>, Error> {
        if let Some(id) = self.state.causes.recognise(sighting) {
            return Ok(Some(id.into()));
        }
        let began = Instant::now();
        let reduction = reductions.reduce(sighting).unwrap_or_else(|message| {
            let source = case.language.remark("The reducer panicked with", &message) + &case.source;
            self.state.note_panic(&Case { source, ..case.clone() });
            Ok(Reduction::skipped(finding))
        })?;
        self.spent_reducing += began.elapsed();
        if !reduction.is_complete && self.is_out_of_time() {
            return Ok(None);
        }
        let share = self.shares.iter().find(|it| it.profile.tool.name == finding.compiler);
        let share = share.expect("a finding is one of the campaign's compilers'");
        let earlier = self.state.causes.len();
        let id = self.state.causes.add(share, sighting, reduction);
        if let Some(finding) = self.state.causes.finding(&id) {
            self.publish(&finding)?;
            if self.state.causes.len() > earlier {
                self.save()?;
                watch(&Status { new_finding: Some(&finding), ..self.status() });
            }
        }
        Ok(Some(id))
    }

    pub(super) fn publish(&self, finding: &Finding) -> Result<(), Error> {
        export::publish(&self.folder, finding, &self.compilers)?;
        export::write_lit_test(&self.folder, finding, &self.harness)
    }
}

/// Points a case's failures at these findings, one for each of its own.
fn attribute(outcome: &mut Outcome, ids: Vec<String>) {
    outcome.result.failures.clear();
    for (own, finding) in outcome.findings.iter().zip(ids) {
        if outcome.result.failures.iter().all(|it| it.finding != finding) {
            outcome.result.failures.push(Failure { finding, ..own.failure() });
        }
    }
}
