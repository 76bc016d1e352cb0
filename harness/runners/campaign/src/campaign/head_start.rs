//! Reduces a wave's failures side by side, ahead of their turn.
//!
//! One reduction keeps about one core busy. Its result depends only on its own case, so taking the
//! results in order gives what reducing in order would.

use crate::{Error, Reduction, causes::Sighting, naming::needs_a_cause, reduce_finding};
use case::Case;
use judge::Harness;
use schema::Finding;
use std::{
    collections::{HashMap, HashSet},
    sync::mpsc::{Receiver, channel},
    time::Instant,
};

/// A reduction, or the message with which the reducer panicked.
pub(super) type Attempt = Result<Result<Reduction, Error>, String>;

pub(super) struct HeadStart<'a> {
    harness: &'a Harness,
    deadline: Option<Instant>,
    /// By the ids of the case and of its finding.
    begun: HashMap<(String, String), Receiver<Attempt>>,
}

impl<'a> HeadStart<'a> {
    /// Begins on those of the unrecognised sightings that no earlier one could explain.
    pub(super) fn new<'s>(
        scope: &rayon::ScopeFifo<'a>,
        harness: &'a Harness,
        deadline: Option<Instant>,
        sightings: impl Iterator<Item = Sighting<'s>>,
    ) -> Self {
        let (mut begun, mut named) = (HashMap::new(), HashSet::new());
        // A lone thread has nothing to gain, and may be the one that waits.
        for Sighting { case, finding, .. } in sightings.filter(|_| rayon::current_num_threads() > 1)
        {
            if needs_a_cause(finding) || named.insert(&finding.id) {
                let (sender, receiver) = channel();
                begun.insert((case.id.clone(), finding.id.clone()), receiver);
                let (case, finding) = (case.clone(), finding.clone());
                scope.spawn_fifo(move |_| {
                    // Nobody listens if the campaign has ended meanwhile.
                    let _ = sender.send(attempt(harness, &case, &finding, deadline));
                });
            }
        }
        Self { harness, deadline, begun }
    }

    /// Waits for a sighting's reduction, or makes it now.
    pub(super) fn reduce(&mut self, Sighting { case, finding, .. }: &Sighting<'_>) -> Attempt {
        let begun = self.begun.remove(&(case.id.clone(), finding.id.clone()));
        let done = begun.and_then(|receiver| receiver.recv().ok());
        done.unwrap_or_else(|| attempt(self.harness, case, finding, self.deadline))
    }
}

fn attempt(
    harness: &Harness,
    case: &Case,
    finding: &Finding,
    deadline: Option<Instant>,
) -> Attempt {
    if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
        return Ok(Ok(Reduction::skipped(finding)));
    }
    toolchain::panics::contain(|| reduce_finding(harness, case, finding, deadline, &mut |_| {}))
}
