//! Sets of LLVM releases.

use std::{fmt, str::FromStr};

/// Major versions, spelled as runs: `15-16,19`. The last run may be left open: `23-`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Releases(u128);

impl Releases {
    pub(super) const LIMIT: u32 = u128::BITS;

    pub(super) fn contains(self, major: u32) -> bool {
        major < Self::LIMIT && self.0 >> major & 1 == 1
    }

    pub(super) fn set(&mut self, major: u32, present: bool) {
        self.0 = self.0 & !(1 << major) | u128::from(present) << major;
    }

    pub(super) fn iter(self) -> impl DoubleEndedIterator<Item = u32> {
        (0..Self::LIMIT).filter(move |&major| self.contains(major))
    }

    pub(super) fn last(self) -> Option<u32> {
        self.0.checked_ilog2()
    }

    /// Like `contains`, but a release that was never imported counts if its neighbours do.
    pub(super) fn covers(self, major: u32, imported: Self) -> bool {
        let below = imported.iter().rfind(|&release| release <= major);
        let above = imported.iter().find(|&release| release >= major);
        below.into_iter().chain(above).all(|release| self.contains(release))
    }
}

impl FromStr for Releases {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let major = |digits: &str| {
            let number = digits.parse().ok().filter(|&major| major < Self::LIMIT);
            number.ok_or_else(|| format!("`{digits}` is not an LLVM release"))
        };
        let mut releases = Self::default();
        for run in text.split(',').filter(|run| !run.is_empty()) {
            let (first, last) = run.split_once('-').unwrap_or((run, run));
            let last = if last.is_empty() { Self::LIMIT - 1 } else { major(last)? };
            (major(first)?..=last).for_each(|major| releases.set(major, true));
        }
        Ok(releases)
    }
}

impl fmt::Display for Releases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let majors: Vec<u32> = self.iter().collect();
        let runs = majors.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.write_str(&runs.collect::<Vec<_>>().join(","))
    }
}
