//! Litmus tests in the PTX dialect of the herd format.
//!
//! ```
//! use warpcheck_memmodel::litmus::{Verdict, judge};
//!
//! let message_passing = r"PTX MP
//! { data=0; flag=0; }
//!  P0@cta 0,gpu 0         | P1@cta 1,gpu 0          ;
//!  st.weak data, 1        | ld.acquire.gpu r0, flag ;
//!  st.release.gpu flag, 1 | ld.weak r1, data        ;
//! ~exists (P1:r0 == 1 /\ P1:r1 == 0)";
//! assert_eq!(judge(message_passing), Ok(Verdict::Holds));
//! assert_eq!(judge(&message_passing.replace(".gpu", ".cta")), Ok(Verdict::Fails));
//! ```

mod clause;
mod instruction;
mod parse;
pub(crate) mod print;
mod tokens;

pub use files::ParseError;

use crate::model::Model;
use crate::program::{Condition, Program};
use std::fmt;

/// A small program and a claim about its final states. It prints as text that reads back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    pub(crate) name: String,
    pub(crate) program: Program,
    /// Only executions that end like this count.
    pub(crate) filter: Option<Condition>,
    pub(crate) quantifier: Quantifier,
    pub(crate) condition: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantifier {
    Exists,
    NotExists,
    ForAll,
}

/// What the PTX model makes of a test's final clause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The test's clause is true under the model.
    Holds,
    /// It is false.
    Fails,
    /// The test uses something that is not modelled, or is too large.
    Unchecked(String),
}

/// Why text gave no [`Test`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// The text is no litmus test.
    #[error(transparent)]
    Malformed(#[from] ParseError),
    /// It is one, but uses this, which the model lacks.
    #[error("{0}")]
    Unmodelled(String),
}

/// Reads a test and decides its final clause.
pub fn judge(text: &str) -> Result<Verdict, ParseError> {
    match Test::parse(text) {
        Ok(test) => Ok(test.judge()),
        Err(ReadError::Unmodelled(why)) => Ok(Verdict::Unchecked(why)),
        Err(ReadError::Malformed(error)) => Err(error),
    }
}

impl Test {
    /// Reads the PTX dialect of herd's format.
    pub fn parse(text: &str) -> Result<Self, ReadError> {
        parse::test(text)
    }

    /// What the PTX memory model makes of its clause.
    pub fn judge(&self) -> Verdict {
        match Model::Ptx.find(&self.program, &self.goal()) {
            Ok(found) if found.is_some() == (self.quantifier == Quantifier::Exists) => {
                Verdict::Holds
            }
            Ok(_) => Verdict::Fails,
            Err(limit) => Verdict::Unchecked(limit.to_string()),
        }
    }

    /// The final states that decide the clause: examples, or for `forall` counterexamples.
    pub(crate) fn goal(&self) -> Condition {
        let sought = match self.quantifier {
            Quantifier::Exists | Quantifier::NotExists => self.condition.clone(),
            Quantifier::ForAll => Condition::Not(Box::new(self.condition.clone())),
        };
        Condition::All(self.filter.iter().cloned().chain([sought]).collect())
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Holds => f.write_str("holds"),
            Self::Fails => f.write_str("fails"),
            Self::Unchecked(why) => write!(f, "unchecked ({why})"),
        }
    }
}
