//! The values of the special registers.

use super::turn::Turn;
use crate::{
    code::{Reg, Value},
    isa::special::{Special, Triple},
    memory::low_bits,
    row::{LANES, lanes, truth},
};
use launch::{Dim3, Environment};
use std::array;

impl Turn<'_, '_> {
    pub(super) fn special(&mut self, reg: Reg, special: Special, mask: u32) {
        let (grid, block) = (self.view.grid, self.view.block());
        let environment = grid.options.environment;
        let first = self.thread(0);
        let value: u64 = match special {
            Special::Axis(_, 3) | Special::CurrentGraph => 0,
            Special::Axis(Triple::Thread, axis) => {
                let Dim3 { x, y, .. } = grid.block;
                let coordinate = |lane| match (first + lane as u32, axis) {
                    (thread, 0) if thread < x => thread,
                    (thread, 0) => thread % x,
                    (thread, 1) => thread / x % y,
                    (thread, _) => thread / (x * y),
                };
                return self.frame().set_row(reg, mask, &array::from_fn(coordinate));
            }
            Special::Axis(triple, axis) => {
                let [position, extent, cluster] =
                    [block.position, grid.grid, grid.cluster].map(|d| d.axes()[axis]);
                u64::from(match triple {
                    Triple::Thread | Triple::BlockSize => grid.block.axes()[axis],
                    Triple::Block => position,
                    Triple::GridSize => extent,
                    Triple::Cluster => position / cluster,
                    Triple::Clusters => extent / cluster,
                    Triple::BlockInCluster => position % cluster,
                    Triple::ClusterSize => cluster,
                })
            }
            Special::Lane => {
                return self.frame().set_row(reg, mask, &array::from_fn(|lane| lane as u32));
            }
            Special::LaneMask(parts) => {
                let [lower, own, higher] = parts.map(truth);
                let lane_mask = |lane: usize| {
                    low_bits(lane as u32) as u32 & lower | 1 << lane & own | !1 << lane & higher
                };
                return self.frame().set_row(reg, mask, &array::from_fn(lane_mask));
            }
            Special::Counter { counter, shift, bits } => {
                for lane in lanes(mask) {
                    let reads = self.warp.counter_reads[lane];
                    self.warp.counter_reads[lane] = reads.wrapping_add(1);
                    self.frame().set(
                        Value { reg, bits },
                        lane,
                        environment.counter(counter, reads.into()) >> shift,
                    );
                }
                return;
            }
            Special::Warp => environment.warpid(self.warp.index).into(),
            Special::Warps => Environment::NWARPID.into(),
            Special::Multiprocessor => environment.smid(block.index).into(),
            Special::Multiprocessors => Environment::NSMID.into(),
            Special::Grid => environment.gridid(),
            Special::IsExplicitCluster => truth(grid.is_explicit_cluster).into(),
            Special::RankInCluster => self.view.rank as u64,
            Special::BlocksInCluster => grid.cluster.count(),
            Special::Environment(index) => environment.envreg(index).into(),
            Special::DynamicShared => grid.shared.dynamic.into(),
            Special::TotalShared => grid.shared.total.into(),
        };
        for row in 0..special.bits().div_ceil(32) {
            self.frame().set_row(reg + row, mask, &[(value >> (32 * row)) as u32; LANES]);
        }
    }
}
