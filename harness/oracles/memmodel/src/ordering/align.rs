//! Aligns one thread's two traces.
//!
//! Atomics are matched word by word, so the match does not assume that the compiler kept their
//! order. Plain accesses and barriers are matched only where there is no doubt. Together they are
//! the anchors between which a fence must lie; fences themselves are never matched, since a
//! compiler may add, merge and move them.

use super::matching::{self, Addresses, Item};
use super::steps::{Span, Step};
use launch::trace::Action;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

pub(super) struct Alignment {
    /// For each asked step, the emitted one that performs it, where that is known.
    pub performed_at: Vec<Option<usize>>,
    /// The inverse.
    pub origin: Vec<Option<usize>>,
    /// For each asked step, whether its match is beyond doubt: neither instruction ran twice.
    pub is_firm: Vec<bool>,
}

/// An object and the index of four bytes in it.
type Word = (usize, u64);

/// Fails with the IR line of an atomic that cannot be found.
pub(super) fn align(
    asked: &[Step],
    emitted: &[Step],
    addresses: Addresses,
) -> Result<Alignment, u32> {
    let words = |span: Span| match addresses {
        Addresses::MustOverlap => (span.object, span.start / 4)..=(span.object, (span.end - 1) / 4),
        Addresses::MayDiffer => (span.object, 0)..=(span.object, 0),
    };
    let home = |step: &Step| {
        step.span.filter(|_| step.operation.concerns_others()).map(|span| *words(span).start())
    };
    let mut atomic_words: BTreeMap<Word, [Vec<Item>; 2]> =
        asked.iter().filter_map(home).map(|word| (word, Default::default())).collect();
    let mut plain = [Vec::new(), Vec::new()];
    for (side, steps) in [asked, emitted].into_iter().enumerate() {
        for (index, step) in steps.iter().enumerate() {
            let touched: Option<RangeInclusive<Word>> = step.span.map(words);
            let mut is_apart = true;
            for (&word, items) in touched.map(|t| atomic_words.range_mut(t)).into_iter().flatten() {
                items[side].push(Item::new(index, *step, side == 0 && home(step) == Some(word)));
                is_apart = false;
            }
            plain[side].extend(Landmark::new(index, step).filter(|_| is_apart));
        }
    }

    let mut pairs = Vec::new();
    for [ours, theirs] in atomic_words.values_mut() {
        let matched = matching::pair(ours, theirs, addresses).map_err(|lost| lost.step.line)?;
        pairs.extend(matched.into_iter().map(|(asked, emitted)| (asked.index, emitted.index)));
    }
    if addresses == Addresses::MustOverlap {
        pairs.extend(plain_pairs(&mut plain));
    }
    Ok(Alignment::new(asked, emitted, &pairs))
}

impl Alignment {
    fn new(asked: &[Step], emitted: &[Step], pairs: &[(usize, usize)]) -> Self {
        let runs = |steps: &[Step]| {
            let mut runs = FxHashMap::<u32, u32>::default();
            runs.reserve(steps.len().min(64));
            steps.iter().for_each(|step| *runs.entry(step.line).or_default() += 1);
            runs
        };
        let (asked_runs, emitted_runs) = (runs(asked), runs(emitted));
        let mut alignment = Self {
            performed_at: vec![None; asked.len()],
            origin: vec![None; emitted.len()],
            is_firm: vec![false; asked.len()],
        };
        for &(i, j) in pairs {
            alignment.performed_at[i] = Some(j);
            alignment.origin[j] = Some(i);
            alignment.is_firm[i] =
                asked_runs[&asked[i].line] == 1 && emitted_runs[&emitted[j].line] == 1;
        }
        alignment
    }
}

/// A barrier, or a load or store of a word that no atomic touches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Landmark {
    /// The object, and whether it is written; `None` for barriers.
    group: Option<(usize, bool)>,
    offset: u64,
    index: usize,
    end: u64,
}

impl Landmark {
    fn new(index: usize, step: &Step) -> Option<Self> {
        match (step.operation.action, step.span) {
            (Action::Barrier, _) => Some(Self { group: None, offset: 0, end: 0, index }),
            (action @ (Action::Load | Action::Store), Some(span)) if !step.invariant => {
                let group = Some((span.object, action == Action::Store));
                Some(Self { group, offset: span.start, end: span.end, index })
            }
            _ => None,
        }
    }
}

/// Pairs the landmarks of each group that has the same offsets in both traces, or the same bytes
/// cut differently. Otherwise the compiler removed some, or their addresses came from a race.
fn plain_pairs([asked, emitted]: &mut [Vec<Landmark>; 2]) -> Vec<(usize, usize)> {
    asked.sort_unstable();
    emitted.sort_unstable();
    let mut pairs = Vec::new();
    for ours in asked.chunk_by(|a, b| a.group == b.group) {
        let start = emitted.partition_point(|landmark| landmark.group < ours[0].group);
        let end = emitted.partition_point(|landmark| landmark.group <= ours[0].group);
        let theirs = &emitted[start..end];
        if ours.iter().map(|a| a.offset).eq(theirs.iter().map(|e| e.offset)) {
            pairs.extend(ours.iter().zip(theirs).map(|(a, e)| (a.index, e.index)));
        } else if bytes_touched_once(ours).is_some_and(|it| Some(it) == bytes_touched_once(theirs))
        {
            pairs.extend(overlapping_pairs(ours, theirs));
        }
    }
    pairs
}

/// The stretches of bytes that sorted landmarks cover, unless two of them overlap or one has none.
fn bytes_touched_once(landmarks: &[Landmark]) -> Option<Vec<Range<u64>>> {
    let mut stretches: Vec<Range<u64>> = Vec::new();
    for &Landmark { offset, end, .. } in landmarks {
        match stretches.last_mut() {
            _ if offset == end => return None,
            Some(last) if offset < last.end => return None,
            Some(last) if offset == last.end => last.end = end,
            _ => stretches.push(offset..end),
        }
    }
    Some(stretches)
}

/// They come in the order of execution, so an access in pieces is performed by its last piece.
fn overlapping_pairs(ours: &[Landmark], theirs: &[Landmark]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for asked in ours {
        let first = theirs.partition_point(|piece| piece.end <= asked.offset);
        let pieces = theirs[first..].iter().take_while(|piece| piece.offset < asked.end);
        pairs.extend(pieces.map(|piece| (asked.index, piece.index)));
    }
    pairs.sort_unstable();
    pairs
}
