//! Shrinks a failing case: its code, types, constants, inputs and launch.
//!
//! Each pass proposes edits. Those that give a valid, defined and smaller case go to the judge in
//! batches, smallest first, and the first that still fails becomes the new best. There is no
//! randomness, and nothing is judged twice.

#![warn(missing_docs)]

mod code;
mod data;
mod draft;
mod functions;
mod operations;
mod retype;
mod tidy;

use case::{Case, Language};
use draft::Draft;
use random::Ingredients;
use rustc_hash::FxHashSet;
use std::hash::BuildHasher;
use strum::VariantArray;
use tidy::Kept;

/// How many edits are weighed against each other, and so the most cases in a batch.
const WINDOW: usize = 40;
/// In a case with no more instructions, a candidate costs far less than a batch. The edits of all
/// passes are then weighed together.
const FEW_INSTRUCTIONS: usize = 24;
const WINDOW_FOR_FEW: usize = 200;

/// What the judge says of a batch.
pub enum Answer {
    /// The first that fails in the same way as the original.
    Fails(usize),
    /// No candidate fails in that way.
    NoneFails,
    /// There is no more time.
    Stop,
}

/// The smallest case that was found, and what it says of the cause.
pub struct Reduced {
    /// The last one that the judge said fails.
    pub case: Case,
    /// How many it has, in all its functions.
    pub instructions: usize,
    /// What it computes, with the plainest types and operations that still fail. This names the cause.
    pub cause: Ingredients,
    /// The same with the original's operations, and then with its types too.
    pub forms: [Ingredients; 2],
    /// All that is left in it.
    pub remains: Ingredients,
}

/// Why a case cannot be reduced.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is PTX or source.
    #[error("only LLVM IR can be reduced")]
    NotLlvm,
    /// Its IR cannot be read.
    #[error(transparent)]
    Malformed(#[from] ir::ParseError),
}

/// Changes a draft, or finds that it cannot.
type Edit = Box<dyn Fn(&mut Draft) -> Option<()>>;
type Pass = fn(&Draft) -> Vec<Edit>;

/// Those that can remove the most come first.
const STRUCTURE: [Pass; 13] = [
    tidy::remove_kept_symbols,
    tidy::remove_kept_values,
    data::one_launch,
    data::fewer_threads,
    code::remove_effects,
    code::fix_branches,
    functions::inline_calls,
    code::observe_earlier,
    code::isolate,
    code::bypass,
    code::plainer_instructions,
    functions::plainer_interfaces,
    functions::remove_bodies,
];
const TYPES: [Pass; 2] = [retype::plainer_types, data::one_launch];
const OPERATIONS: [Pass; 1] = [operations::plainer_operations];
const DETAILS: [Pass; 2] = [data::simpler_constants, data::simpler_inputs];

struct Search<'a> {
    original: &'a Case,
    judge: &'a mut dyn FnMut(&[Case]) -> Answer,
    best: Draft,
    best_case: Case,
    /// The original is defined on its inputs, so every candidate must be.
    is_defined: bool,
    seen: FxHashSet<u64>,
    is_stopped: bool,
}

/// Fails, saying why, if the case is of a kind that cannot be reduced.
pub fn reduce(case: &Case, judge: &mut dyn FnMut(&[Case]) -> Answer) -> Result<Reduced, Error> {
    if case.language != Language::Llvm {
        return Err(Error::NotLlvm);
    }
    let best = Draft::of(case, Kept::Nothing)?;
    let mut search = Search {
        original: case,
        judge,
        is_defined: best.is_defined(),
        best,
        best_case: case.clone(),
        seen: FxHashSet::default(),
        is_stopped: false,
    };
    search.find_what_must_be_kept();
    search.exhaust(&STRUCTURE);
    let with_own_types = Ingredients::essence_of(&search.best.module);
    if search.exhaust(&TYPES) | search.exhaust(&DETAILS) {
        search.exhaust(&STRUCTURE);
        search.exhaust(&DETAILS);
    }
    let with_own_operations = Ingredients::essence_of(&search.best.module);
    if search.exhaust(&OPERATIONS) {
        for passes in [&STRUCTURE[..], &TYPES, &DETAILS] {
            search.exhaust(passes);
        }
    }
    let module = &search.best.module;
    let (cause, remains) = (Ingredients::essence_of(module), Ingredients::all_of(module));
    for draft in code::with_a_result(&search.best).into_iter().chain([search.best.clone()]) {
        let plainly_named = draft.case(case, case.id.clone(), "k");
        if let Answer::Fails(_) = (search.judge)(std::slice::from_ref(&plainly_named)) {
            (search.best, search.best_case) = (draft, plainly_named);
            break;
        }
    }
    Ok(Reduced {
        instructions: search.best.module.instructions().count(),
        case: search.best_case,
        cause,
        forms: [with_own_operations, with_own_types],
        remains,
    })
}

impl Search<'_> {
    /// Every edit is followed by tidying up, which must not be what makes the failure go.
    fn find_what_must_be_kept(&mut self) {
        for &kept in Kept::VARIANTS {
            self.best.kept = kept;
            let mut tidied = self.best.clone();
            tidy::tidy(&mut tidied);
            if tidied.size() == self.best.size() || self.try_edits(&[code::sure_edit(|_| {})]) {
                return;
            }
        }
    }

    /// Repeats the passes until none helps. Returns whether any did.
    fn exhaust(&mut self, passes: &[Pass]) -> bool {
        let mut has_helped = false;
        while !self.is_stopped && self.round(passes) {
            has_helped = true;
        }
        has_helped
    }

    fn round(&mut self, passes: &[Pass]) -> bool {
        if !self.is_small() {
            return passes.iter().filter(|&&pass| self.sweep(pass)).count() > 0;
        }
        let edits = Vec::from_iter(passes.iter().flat_map(|pass| pass(&self.best)));
        edits.chunks(WINDOW_FOR_FEW).any(|some| !self.is_stopped && self.try_edits(some))
    }

    fn is_small(&self) -> bool {
        self.best.sites().count() <= FEW_INSTRUCTIONS
    }

    fn sweep(&mut self, pass: Pass) -> bool {
        let (mut edits, mut start, mut has_helped) = (pass(&self.best), 0, false);
        while start < edits.len() && !self.is_stopped && !self.is_small() {
            if self.try_edits(&edits[start..edits.len().min(start + WINDOW)]) {
                (edits, has_helped) = (pass(&self.best), true);
            } else {
                start += WINDOW;
            }
        }
        has_helped
    }

    fn try_edits(&mut self, edits: &[Edit]) -> bool {
        let to_beat = self.best.size();
        let apply = |edit: &Edit| {
            let mut draft = self.best.clone();
            edit(&mut draft)?;
            tidy::tidy(&mut draft);
            Some((draft.size(), draft)).filter(|(size, _)| *size < to_beat)
        };
        let mut smaller: Vec<_> = edits.iter().filter_map(apply).collect();
        smaller.sort_by_key(|(size, _)| *size);
        let (mut drafts, mut cases, mut digests) = (Vec::new(), Vec::new(), Vec::new());
        for (_, draft) in smaller {
            let text = draft.case(self.original, "", "k").to_string();
            let digest = fnv::FnvBuildHasher::default().hash_one(text);
            if self.seen.contains(&digest) || digests.contains(&digest) {
                continue;
            }
            let id = format!("{}/{digest:016x}", self.original.id);
            let case = draft.case(self.original, &id, &case::symbol(&id));
            match Draft::of(&case, draft.kept) {
                Ok(reread) if !self.is_defined || reread.is_defined() => {
                    drafts.push(reread);
                    cases.push(case);
                    digests.push(digest);
                }
                _ => drop(self.seen.insert(digest)),
            }
        }
        if cases.is_empty() {
            return false;
        }
        match (self.judge)(&cases) {
            Answer::Fails(index) => {
                self.seen.extend(&digests[..=index]);
                (self.best, self.best_case) = (drafts.swap_remove(index), cases.swap_remove(index));
                return true;
            }
            Answer::NoneFails => self.seen.extend(digests),
            Answer::Stop => self.is_stopped = true,
        }
        false
    }
}
