//! Finds the fewest parts of a module on which a compiler still fails.

use super::{Bench, Failing};
use crate::{Error, harness::Reach};
use case::Case;
use schema::Basis;
use std::time::Duration;

/// Enough to find five parts among 240.
const MOST_TRIES: usize = 48;
/// A try that hits a limit costs the whole timeout. This many find two parts among 240.
const MOST_TRIES_AT_A_LIMIT: usize = 16;
/// A limit that takes more parts than this to hit may be a matter of size.
const FEW: usize = 4;

struct Search<'a, F> {
    bench: Bench<'a>,
    module_of: &'a F,
    /// The fewest parts that are known to fail, and how they do.
    parts: Vec<usize>,
    failing: Failing,
    tries: usize,
    tries_at_a_limit: usize,
}

impl Bench<'_> {
    /// `failing` is the fault on all of `parts`, and `module_of` makes a case of some of them.
    /// `None` if their size can explain the fault.
    pub(super) fn smallest(
        self,
        parts: Vec<usize>,
        failing: Failing,
        module_of: &impl Fn(&[usize]) -> Case,
    ) -> Result<Option<Failing>, Error> {
        let mut search =
            Search { bench: self, module_of, parts, failing, tries: 0, tries_at_a_limit: 0 };
        search.run()?;
        Ok((!search.failing.hit_a_limit || search.is_small()?).then_some(search.failing))
    }
}

impl<F: Fn(&[usize]) -> Case> Search<'_, F> {
    /// The last part of the shortest prefix that fails is needed. The search goes on before it.
    fn run(&mut self) -> Result<(), Error> {
        let (mut open, mut needed) = (self.parts.clone(), Vec::new());
        while !open.is_empty() && (needed.is_empty() || !self.fails(needed.clone())?) {
            let (mut passes, mut fails) = (0, open.len());
            while fails - passes > 1 {
                let middle = usize::midpoint(passes, fails);
                match self.fails([&open[..middle], &needed].concat())? {
                    true => fails = middle,
                    false => passes = middle,
                }
            }
            needed.insert(0, open[fails - 1]);
            open.truncate(fails - 1);
        }
        Ok(())
    }

    /// Whether these parts fail in the same way. When the tries are used up, none do.
    fn fails(&mut self, parts: Vec<usize>) -> Result<bool, Error> {
        if self.tries == MOST_TRIES || self.tries_at_a_limit == MOST_TRIES_AT_A_LIMIT {
            return Ok(false);
        }
        self.tries += 1;
        let Some(found) = self.bench.try_alone(&(self.module_of)(&parts))? else {
            return Ok(false);
        };
        self.tries_at_a_limit += usize::from(found.hit_a_limit);
        let (new, old) = (&found.outcome.findings[0], &self.failing.outcome.findings[0]);
        // A signature that is only the case's id differs from module to module.
        let is_alike = new.id == old.id || (new.kind, new.basis) == (old.kind, Basis::Topic);
        if is_alike {
            (self.parts, self.failing) = (parts, found);
        }
        Ok(is_alike)
    }

    /// Whether the parts are few, and one by one take only a fraction of the time that is allowed.
    fn is_small(&self) -> Result<bool, Error> {
        match self.parts.len() {
            1 => return Ok(true),
            count if count > FEW => return Ok(false),
            _ => {}
        }
        let mut took = Duration::ZERO;
        for &part in &self.parts {
            let case = (self.module_of)(&[part]);
            let Some(subject) = self.bench.subject(&case) else { continue };
            took += self.bench.judge(&[&subject], Reach::Host)?.time_for(|_| true);
        }
        Ok(took <= self.bench.harness.config.timeout / 3)
    }
}
