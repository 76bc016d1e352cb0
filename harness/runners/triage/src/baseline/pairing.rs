//! Finds each result's counterpart in an earlier report, across releases of a compiler.

use rustc_hash::FxHashMap;
use schema::{CaseResult, Report, Tool};

pub(super) struct Pairing<'a> {
    earlier: &'a Report,
    /// The earlier name of each later compiler.
    compilers: FxHashMap<String, &'a str>,
    /// Positions in the earlier report, by id.
    positions: FxHashMap<&'a str, Vec<usize>>,
    /// Neither run named a target, so each compiler took the newest that it knows.
    has_default_targets: bool,
}

impl<'a> Pairing<'a> {
    pub(super) fn new(earlier: &'a Report, later: &Report) -> Self {
        let mut positions: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (position, case) in earlier.cases.iter().enumerate() {
            positions.entry(plain_id(&case.id)).or_default().push(position);
        }
        let is_default = |it: &Report| it.scope.as_ref().is_some_and(|it| it.targets.is_empty());
        let has_default_targets = is_default(earlier) && is_default(later);
        let compilers = pair(&earlier.compilers, &later.compilers);
        Self { earlier, compilers, positions, has_default_targets }
    }

    /// The earlier report's name for a later compiler.
    pub(super) fn compiler(&self, later: &str) -> Option<&'a str> {
        self.compilers.get(later).copied()
    }

    /// Whether some later compiler stands for this earlier one.
    pub(super) fn has_successor(&self, earlier: &str) -> bool {
        self.compilers.values().any(|it| *it == earlier)
    }

    /// The position of a later result's counterpart.
    pub(super) fn counterpart(&self, later: &CaseResult) -> Option<usize> {
        let compiler = self.compiler(&later.compiler)?;
        let positions = self.positions.get(plain_id(&later.id))?.iter().copied();
        let distance = |earlier: &CaseResult| match () {
            () if earlier.compiler != compiler || earlier.opt != later.opt => None,
            () if earlier.target == later.target => Some(0),
            () if earlier.arch() == later.arch() => Some(1),
            () => self.has_default_targets.then_some(2),
        };
        let ranked = positions.filter_map(|at| Some((distance(&self.earlier.cases[at])?, at)));
        ranked.min().map(|(_, position)| position)
    }
}

type IsPair<'a> = &'a dyn Fn(&Tool, &Tool) -> bool;

fn plain_id(id: &str) -> &str {
    id.trim_start_matches("./")
}

/// By name, then by release, then as releases of one program. If one is left on each side, they are two builds of one compiler.
fn pair<'a>(earlier: &'a [Tool], later: &[Tool]) -> FxHashMap<String, &'a str> {
    let (mut earlier, mut later) = (Vec::from_iter(earlier), Vec::from_iter(later));
    let mut pairs = FxHashMap::default();
    let program = |tool: &Tool| {
        let release = tool.release.as_deref().unwrap_or(&tool.name);
        release.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned()
    };
    let tests: [IsPair<'_>; 3] = [
        &|a, b| a.name == b.name,
        &|a, b| a.release.is_some() && a.release == b.release,
        &|a, b| program(a) == program(b),
    ];
    for is_pair in tests {
        later.retain(|new| {
            let Some(at) = earlier.iter().position(|old| is_pair(old, new)) else { return true };
            pairs.insert(new.name.clone(), earlier.remove(at).name.as_str());
            false
        });
    }
    if let ([old], [new]) = (&earlier[..], &later[..]) {
        pairs.insert(new.name.clone(), old.name.as_str());
    }
    pairs
}
