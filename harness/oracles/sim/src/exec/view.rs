//! The memory that one block can reach.

use super::{Grid, cluster::Block};
use crate::{
    address::{RANK_SHIFT, Space},
    memory::{Object, nearest},
};

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub(super) grid: &'a Grid<'a>,
    /// Its cluster's.
    pub(super) blocks: &'a [Block],
    pub(super) rank: usize,
}

impl<'a> View<'a> {
    pub(super) fn block(&self) -> &'a Block {
        &self.blocks[self.rank]
    }

    /// The object that a resolved address is in or beside. A block's shared memory ends with it.
    #[inline(always)]
    pub(super) fn near(&self, space: Space, address: u64) -> Option<&'a Object> {
        let Grid { memory, linked, parameters, .. } = self.grid;
        let (short, rank) = (address as u32, (address >> RANK_SHIFT) as usize);
        let objects = match space {
            Space::Global => return memory.near(address),
            Space::Const => {
                return memory.near(*nearest(&linked.constants, short, |&at| at as u32)?);
            }
            Space::Param => parameters,
            Space::Shared if rank != self.rank => return None,
            Space::Shared | Space::Cluster => {
                &self.blocks.get(rank).filter(|block| block.warps > 0)?.shared
            }
            Space::Generic | Space::Local => return None,
        };
        nearest(objects, short, |object| object.start)
    }
}
