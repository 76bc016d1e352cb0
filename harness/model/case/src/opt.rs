//! Optimisation levels.

use std::{fmt, str::FromStr};

/// How much the compiler under test optimises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OptLevel {
    /// The back end alone, at `-O0`.
    O0,
    /// The back end alone, at `-O1`.
    O1,
    /// The back end alone, at `-O2`.
    #[default]
    O2,
    /// The back end alone, at `-O3`.
    O3,
    /// The middle end at `-O2`, then the back end at `-O2`.
    Full,
}

/// Text that names no level.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown optimisation level `{0}`: write 0, 1, 2, 3 or full")]
pub struct OptLevelError(String);

impl OptLevel {
    const ALL: [Self; 5] = [Self::O0, Self::O1, Self::O2, Self::O3, Self::Full];

    /// The number after the back end's `-O`.
    pub fn back_end(self) -> u8 {
        if self == Self::Full { 2 } else { self as u8 }
    }
}

impl FromStr for OptLevel {
    type Err = OptLevelError;

    fn from_str(text: &str) -> Result<Self, OptLevelError> {
        let named = Self::ALL.into_iter().find(|level| level.to_string() == text);
        named.ok_or_else(|| OptLevelError(text.to_owned()))
    }
}

impl fmt::Display for OptLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::Full { f.write_str("full") } else { self.back_end().fmt(f) }
    }
}
