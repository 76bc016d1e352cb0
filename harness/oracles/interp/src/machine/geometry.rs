//! The shape of a launch, and where each thread is in it.

use crate::{
    Options,
    memory::Seat,
    stop::{Result, bad_launch, unsupported},
};
use ir::Function;
use launch::{Dim3, Launch};

const MAX_THREADS: u64 = 1 << 24;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub grid: Dim3,
    pub block: Dim3,
    pub cluster: Dim3,
    /// The launch or the kernel asks for clusters.
    pub explicit_cluster: bool,
    pub warp_size: u32,
}

/// Extents that an attribute gives for up to three axes.
fn extents(axes: &[u32]) -> Option<Dim3> {
    let axis = |index: usize| axes.get(index).copied().unwrap_or(1);
    axes.first().is_some_and(|&x| x > 0).then(|| Dim3::new(axis(0), axis(1), axis(2)))
}

fn combine(a: Dim3, b: Dim3, op: fn(u32, u32) -> u32) -> Dim3 {
    Dim3::new(op(a.x, b.x), op(a.y, b.y), op(a.z, b.z))
}

fn linear(position: Dim3, extent: Dim3) -> u32 {
    position.x + extent.x * (position.y + extent.y * position.z)
}

impl Geometry {
    pub(super) fn new(launch: &Launch, kernel: &Function, options: &Options) -> Result<Self> {
        let Launch { grid, block, .. } = *launch;
        let required = extents(&kernel.attrs.cluster_dim);
        let counts_clusters = kernel.attrs.string("nvvm.blocksareclusters").is_some();
        let grid = required.filter(|_| counts_clusters).map_or(grid, |cluster| grid.times(cluster));
        let explicit = launch.cluster.or(required);
        let (cluster, warp_size) = (explicit.unwrap_or(Dim3::ONE), options.warp_size);
        if [grid, block, cluster].iter().any(|extent| extent.count() == 0) {
            return bad_launch("an extent is zero");
        }
        let shape = Launch { cluster: explicit, ..Launch::new("", grid, block, Vec::new()) };
        if let Err(error) = shape.check_shape() {
            bad_launch(error.to_string())
        } else if let Some(required) = required.filter(|required| *required != cluster) {
            bad_launch(format!("the kernel requires clusters of {required}"))
        } else if explicit.is_none() && !kernel.attrs.cluster_dim.is_empty() {
            bad_launch("the kernel requires a launch that gives the size of its clusters")
        } else if let Some(most) =
            kernel.attrs.maxclusterrank.filter(|&most| (1..cluster.count()).contains(&most.into()))
        {
            bad_launch(format!("the kernel allows at most {most} blocks in a cluster"))
        } else if let Some(required) = extents(&kernel.attrs.reqntid).filter(|r| *r != block) {
            bad_launch(format!("the kernel requires blocks of {required}"))
        } else if let Some(most) =
            extents(&kernel.attrs.maxntid).filter(|m| m.count() < block.count())
        {
            bad_launch(format!("the kernel allows at most {} threads in a block", most.count()))
        } else if !matches!(warp_size, 32 | 64) {
            bad_launch(format!("a warp has 32 or 64 lanes, not {warp_size}"))
        } else if grid.count().saturating_mul(block.count()) > MAX_THREADS {
            unsupported(format!("more than {MAX_THREADS} threads"))
        } else {
            Ok(Self { grid, block, cluster, explicit_cluster: explicit.is_some(), warp_size })
        }
    }

    pub(crate) fn threads(&self) -> u64 {
        self.grid.count() * self.block.count()
    }

    pub(crate) fn block_size(&self) -> u32 {
        self.block.count() as u32
    }

    /// How many clusters there are along each axis.
    pub(crate) fn clusters(&self) -> Dim3 {
        combine(self.grid, self.cluster, |grid, cluster| grid / cluster)
    }

    /// The linear index of the block of this rank in a cluster.
    pub(crate) fn block_of(&self, cluster: u32, rank: u32) -> u32 {
        let corner = combine(self.clusters().position(cluster.into()), self.cluster, |a, b| a * b);
        linear(combine(corner, self.cluster.position(rank.into()), |a, b| a + b), self.grid)
    }

    pub(crate) fn position_in_cluster(&self, block: u32) -> Dim3 {
        combine(self.grid.position(block.into()), self.cluster, |block, cluster| block % cluster)
    }

    pub(crate) fn rank(&self, block: u32) -> u32 {
        linear(self.position_in_cluster(block), self.cluster)
    }

    /// The thread's linear index in its block.
    pub(crate) fn local(&self, seat: Seat) -> u32 {
        seat.thread % self.block_size()
    }

    pub(crate) fn lane(&self, seat: Seat) -> u32 {
        self.local(seat) % self.warp_size
    }

    pub(crate) fn warp(&self, seat: Seat) -> u32 {
        self.local(seat) / self.warp_size
    }
}
