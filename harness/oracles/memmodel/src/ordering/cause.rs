//! What went wrong, in terms general enough that one fault of a compiler is one cause.

use std::fmt;

/// It prints as a short title that does not change between releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cause {
    /// What is lost.
    pub defect: Defect,
    /// What loses it.
    pub construct: Construct,
}

/// The way in which PTX is too weak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[non_exhaustive]
pub enum Defect {
    /// It became a weak access, or a separate load and store.
    #[strum(to_string = "atomicity lost")]
    NotAtomic,
    /// Another thread may see a part of the value.
    #[strum(to_string = "value torn")]
    Torn,
    /// An exchange became a store, which ends a release sequence.
    #[strum(to_string = "release sequence broken")]
    ReleaseSequenceBroken,
    /// It orders for fewer threads than the IR asks.
    #[strum(to_string = "scope narrowed")]
    ScopeNarrowed,
    /// It does not release, or does not acquire.
    #[strum(to_string = "ordering dropped")]
    OrderingDropped,
    /// It is ordered for near threads only.
    #[strum(to_string = "fence scope narrowed")]
    FenceScopeNarrowed,
    /// An access that it should order is on its other side.
    #[strum(to_string = "access reordered")]
    Reordered,
    /// It is no stronger than `acq_rel`.
    #[strum(to_string = "seq_cst fence missing")]
    SeqCstDropped,
    /// Some `seq_cst` accesses have their `fence.sc` before them and others after.
    #[strum(to_string = "seq_cst conventions mixed")]
    ConventionsMixed,
}

/// The kind of operation that is too weak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[non_exhaustive]
pub enum Construct {
    /// An atomic load.
    #[strum(to_string = "an atomic load")]
    Load,
    /// An atomic store.
    #[strum(to_string = "an atomic store")]
    Store,
    /// An `atomicrmw` that did not become a compare-and-swap loop.
    #[strum(to_string = "a native read-modify-write")]
    Update,
    /// An `atomicrmw` that became a loop of compare-and-swap.
    #[strum(to_string = "a compare-and-swap loop")]
    UpdateLoop,
    /// A `cmpxchg` that swapped.
    #[strum(to_string = "a cmpxchg")]
    CompareSwap,
    /// A `cmpxchg` that only read.
    #[strum(to_string = "the failure path of a cmpxchg")]
    FailedCompareSwap,
    /// A `fence`.
    #[strum(to_string = "a fence")]
    Fence,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.defect, self.construct)
    }
}
