//! How a campaign's cases fall into batches and rounds.
//!
//! None of it depends on the clock or on the number of cores, so a seed always gives the same
//! cases. A batch has one target and optimisation level. The generator learns of new causes only
//! between rounds. Both start small, when most is being learnt.

use std::ops::Range;

const SMALL_BATCHES: u64 = 32;
const SMALL_BATCH: u64 = 16;
const LARGE_BATCH: u64 = 96;
const LONGEST_ROUND: u64 = 64;

/// The positions of a batch's cases.
pub(crate) fn cases_of(batch: u64) -> Range<u64> {
    let start = |batch: u64| {
        batch.min(SMALL_BATCHES) * SMALL_BATCH + batch.saturating_sub(SMALL_BATCHES) * LARGE_BATCH
    };
    start(batch)..start(batch + 1)
}

/// The batches of the round that has this one.
pub(crate) fn round_of(batch: u64) -> Range<u64> {
    let len = (1 << batch.max(1).ilog2() >> 2).clamp(4, LONGEST_ROUND);
    let start = batch - batch % len;
    start..start + len
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_and_rounds_leave_no_gap() {
        assert_eq!(cases_of(0).start, 0);
        for batch in 0..2000 {
            assert_eq!(cases_of(batch).end, cases_of(batch + 1).start);
            let round = round_of(batch);
            assert!(round.contains(&batch));
            assert_eq!(round_of(round.end).start, round.end);
        }
    }
}
