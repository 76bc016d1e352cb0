//! The NVVM intrinsics, by family. The verifier does not know their signatures, so each family
//! checks its own.

mod barriers;
mod registers;

pub(super) use barriers::synchronise_block;

use super::{Intrinsic, Query};

#[derive(Default)]
pub(crate) struct Mbarriers;
#[derive(Default)]
pub(crate) struct Copies;

pub(super) fn find(query: &Query) -> Option<Intrinsic> {
    [registers::find, barriers::find].iter().find_map(|find| find(query))
}
