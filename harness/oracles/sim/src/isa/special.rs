//! The names of the special registers.

use launch::Counter;

/// A register with an `x`, a `y` and a `z`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Triple {
    Thread,
    BlockSize,
    Block,
    GridSize,
    Cluster,
    Clusters,
    BlockInCluster,
    ClusterSize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Special {
    /// The fourth axis reads as 0.
    Axis(Triple, usize),
    Lane,
    /// Whether lower lanes, the lane itself and higher lanes are in the mask.
    LaneMask([bool; 3]),
    Warp,
    Warps,
    Multiprocessor,
    Multiprocessors,
    Grid,
    IsExplicitCluster,
    RankInCluster,
    BlocksInCluster,
    Environment(u8),
    Counter {
        counter: Counter,
        shift: u32,
        bits: u32,
    },
    DynamicShared,
    TotalShared,
    CurrentGraph,
}

fn triple(name: &str) -> Option<Triple> {
    Some(match name {
        "%tid" => Triple::Thread,
        "%ntid" => Triple::BlockSize,
        "%ctaid" => Triple::Block,
        "%nctaid" => Triple::GridSize,
        "%clusterid" => Triple::Cluster,
        "%nclusterid" => Triple::Clusters,
        "%cluster_ctaid" => Triple::BlockInCluster,
        "%cluster_nctaid" => Triple::ClusterSize,
        _ => return None,
    })
}

impl Special {
    pub(crate) fn vector(name: &str) -> Option<[Self; 4]> {
        triple(name).map(|triple| [0, 1, 2, 3].map(|axis| Self::Axis(triple, axis)))
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        if let Some((vector, axis)) = name.split_once('.') {
            let axis = ["x", "y", "z", "w"].iter().position(|&known| known == axis)?;
            return Some(Self::Axis(triple(vector)?, axis));
        }
        let counter = |counter, shift, bits| Self::Counter { counter, shift, bits };
        let numbered =
            |digits: &str, count| digits.parse().ok().filter(|&index: &u8| index < count);
        Some(match name.strip_prefix('%')? {
            "laneid" => Self::Lane,
            "lanemask_eq" => Self::LaneMask([false, true, false]),
            "lanemask_le" => Self::LaneMask([true, true, false]),
            "lanemask_lt" => Self::LaneMask([true, false, false]),
            "lanemask_ge" => Self::LaneMask([false, true, true]),
            "lanemask_gt" => Self::LaneMask([false, false, true]),
            "warpid" => Self::Warp,
            "nwarpid" => Self::Warps,
            "smid" => Self::Multiprocessor,
            "nsmid" => Self::Multiprocessors,
            "gridid" => Self::Grid,
            "is_explicit_cluster" => Self::IsExplicitCluster,
            "cluster_ctarank" => Self::RankInCluster,
            "cluster_nctarank" => Self::BlocksInCluster,
            "clock" => counter(Counter::Clock, 0, 32),
            "clock_hi" => counter(Counter::Clock, 32, 32),
            "clock64" => counter(Counter::Clock, 0, 64),
            "globaltimer" => counter(Counter::GlobalTimer, 0, 64),
            "globaltimer_lo" => counter(Counter::GlobalTimer, 0, 32),
            "globaltimer_hi" => counter(Counter::GlobalTimer, 32, 32),
            "dynamic_smem_size" => Self::DynamicShared,
            "total_smem_size" | "aggr_smem_size" => Self::TotalShared,
            "current_graph_exec" => Self::CurrentGraph,
            name if let Some(index) = name.strip_prefix("envreg") => {
                Self::Environment(numbered(index, 32)?)
            }
            name => {
                let index = name.strip_prefix("pm")?;
                let (index, bits) =
                    index.strip_suffix("_64").map_or((index, 32), |index| (index, 64));
                counter(Counter::Performance(numbered(index, 8)?), 0, bits)
            }
        })
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::IsExplicitCluster => 1,
            Self::Grid | Self::CurrentGraph => 64,
            Self::Counter { bits, .. } => bits,
            _ => 32,
        }
    }
}
