//! Which cases a compiler was given in one module, and what came of it.

use crate::{Complaint, Unit};
use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

/// The modules that a compiler was given. An [`Output`](crate::Output) says only what is true of
/// its own unit, so a failure that needs several units shows here alone.
#[derive(Default)]
pub struct Journal(Mutex<Vec<Attempt>>);

/// One module that a compiler was given.
#[derive(Debug)]
pub struct Attempt {
    /// The symbol of each unit in it.
    pub symbols: Vec<String>,
    /// By the clock.
    pub took: Duration,
    /// What came of it.
    pub ending: Ending,
}

/// What came of one module.
#[derive(Debug)]
pub enum Ending {
    /// Each unit got its code.
    Compiled,
    /// The compiler reported success, but its output could not be shared out among the units.
    Incomplete,
    /// The compiler gave no code.
    Failed(Complaint),
}

impl Journal {
    pub(crate) fn note<'a>(
        &self,
        units: impl IntoIterator<Item = &'a Unit<'a>>,
        started: Instant,
        ending: Ending,
    ) {
        let symbols = units.into_iter().map(|unit| unit.symbol.into()).collect();
        let attempt = Attempt { symbols, took: started.elapsed(), ending };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(attempt);
    }

    /// The smallest modules first, in an order that does not depend on threads.
    pub fn into_attempts(self) -> Vec<Attempt> {
        let mut attempts = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        attempts.sort_by(|a, b| (a.symbols.len(), &a.symbols).cmp(&(b.symbols.len(), &b.symbols)));
        attempts
    }
}

impl Attempt {
    /// How the compiler failed, if it did.
    pub fn complaint(&self) -> Option<&Complaint> {
        match &self.ending {
            Ending::Failed(complaint) => Some(complaint),
            Ending::Compiled | Ending::Incomplete => None,
        }
    }
}
