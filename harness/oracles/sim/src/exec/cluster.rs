//! A resident cluster: its blocks, their warps and their barriers.

use super::{
    Host,
    turn::{Outcome, Turn},
    view::View,
    warp::Warp,
};
use crate::{
    Error, Fault, FaultKind,
    address::{LOCAL, RANK_SHIFT},
    error::unsupported,
    isa::warp::Barrier,
    memory::{Identity, JUNK, Object, low_bits},
    row::{LANES, truth},
};
use launch::Dim3;
use std::collections::BTreeMap;

pub(super) struct Block {
    /// Linear, in the grid.
    pub(super) index: u64,
    pub(super) position: Dim3,
    /// Sorted by address.
    pub(super) shared: Vec<Object>,
    /// Those that have not exited.
    pub(super) warps: u32,
    barriers: Vec<Gate>,
}

/// All of a warp's lanes have come to a barrier.
pub(super) enum Arrival {
    /// With no number of `warps`, all of the block take part.
    Block {
        id: usize,
        warps: Option<u32>,
        action: Barrier,
        votes: u32,
    },
    Cluster,
    AwaitCluster,
}

/// A barrier's current phase.
#[derive(Default)]
struct Gate {
    arrived: u32,
    expected: Option<u32>,
    threads: u32,
    votes: u32,
    /// Warps, by their index in the cluster.
    sleepers: Vec<(usize, Barrier)>,
}

pub(super) struct Cluster<'p> {
    blocks: Vec<Block>,
    pub(super) warps: Vec<Warp<'p>>,
    gate: Gate,
    phase: u64,
    /// Warps that have not exited.
    pub(super) live: u32,
    /// Those of them that wait at a barrier.
    asleep: u32,
    /// Warps that have become able to run, for the scheduler to collect.
    pub(super) woken: Vec<usize>,
}

impl<'p> Cluster<'p> {
    /// The cluster with this linear index.
    pub(super) fn new(host: &mut Host<'p>, index: u64) -> Result<Self, Error> {
        let grid = host.grid;
        let threads = grid.block.count() as u32;
        let (per_block, size) = (threads.div_ceil(32), grid.cluster.count() as usize);
        let live = per_block * size as u32;
        if !host.reserve(live as usize * grid.code.rows as usize) {
            let refusal =
                unsupported("a launch whose registers and stacks take over 512 MiB at once");
            return refusal.map_err(|refusal| refusal.at(grid.code.lines[0]));
        }
        let corner = grid.clusters().position(index);
        let mut warps = Vec::with_capacity(live as usize);
        let block = |rank: usize| {
            let inner = grid.cluster.position(rank as u64);
            let [x, y, z] =
                [0, 1, 2].map(|i| corner.axes()[i] * grid.cluster.axes()[i] + inner.axes()[i]);
            warps.extend((0..per_block).map(|index| {
                let mask = low_bits(threads - 32 * index) as u32;
                Warp::new(rank, index, host.frame(grid.code, rank, LOCAL.start, mask))
            }));
            let shared = grid.shared.variables.iter().map(|(name, start, len)| {
                Object::new(
                    Identity::Shared(name.clone()),
                    (rank as u32) << RANK_SHIFT | start,
                    *len,
                    JUNK,
                )
            });
            Block {
                index: (u64::from(z) * u64::from(grid.grid.y) + u64::from(y))
                    * u64::from(grid.grid.x)
                    + u64::from(x),
                position: Dim3::new(x, y, z),
                shared: shared.collect(),
                warps: per_block,
                barriers: Vec::new(),
            }
        };
        let blocks = (0..size).map(block).collect();
        let woken = (0..live as usize).collect();
        Ok(Self { blocks, warps, gate: Gate::default(), phase: 0, live, asleep: 0, woken })
    }

    /// Gives a warp a turn. If it can go on afterwards, it is among the woken.
    pub(super) fn turn(&mut self, host: &mut Host<'p>, index: usize) -> Result<Outcome, Error> {
        let warp = &mut self.warps[index];
        let rank = warp.rank;
        let view = View { grid: host.grid, blocks: &self.blocks, rank };
        let outcome = Turn { view, host, warp, at: 0, line: 0 }.run()?;
        match &outcome {
            Outcome::Preempted | Outcome::Spinning => self.woken.push(index),
            Outcome::Arrived(arrival) => self.arrive(index, arrival)?,
            Outcome::Finished => {
                self.live -= 1;
                self.blocks[rank].warps -= 1;
                self.gate.arrived -= u32::from(self.warps[index].cluster_phase == Some(self.phase));
                (0..self.blocks[rank].barriers.len())
                    .for_each(|id| self.try_block_barrier(rank, id));
                self.try_cluster_barrier();
            }
        }
        if self.live > 0 && self.asleep == self.live {
            let (line, places) = self.whereabouts();
            let message =
                format!("every thread left waits at a barrier that cannot complete: {places}");
            return Err(Error::Fault(Fault { kind: FaultKind::Deadlock, line, message }));
        }
        Ok(outcome)
    }

    fn wake(&mut self, index: usize, result: u32) {
        self.warps[index].release(u32::MAX, &[[result; LANES]]);
        self.asleep -= 1;
        self.woken.push(index);
    }

    fn arrive(&mut self, index: usize, arrival: &Arrival) -> Result<(), Error> {
        self.asleep += 1;
        let warp = &mut self.warps[index];
        let (rank, line) = (warp.rank, warp.line(warp.waiting[0]));
        let (number, block) = (warp.index, self.blocks[rank].index);
        let misuse = |why: &str| {
            let message = format!("{why}, in warp {number} of block {block}");
            Err(Error::Fault(Fault { kind: FaultKind::BadBarrier, line, message }))
        };
        match *arrival {
            Arrival::Block { id, warps, action, votes } => {
                let barriers = &mut self.blocks[rank].barriers;
                barriers.resize_with(barriers.len().max(id + 1), Gate::default);
                let gate = &mut barriers[id];
                if gate.expected.zip(warps).is_some_and(|(a, b)| a != b) {
                    return misuse("warps give one barrier different thread counts");
                }
                (gate.arrived, gate.expected) = (gate.arrived + 1, warps);
                (gate.threads, gate.votes) =
                    (gate.threads + warp.live.count_ones(), gate.votes + votes);
                match action {
                    Barrier::Arrive => self.wake(index, 0),
                    _ => gate.sleepers.push((index, action)),
                }
                self.try_block_barrier(rank, id);
            }
            Arrival::Cluster => {
                if warp.cluster_phase.replace(self.phase) == Some(self.phase) {
                    return misuse("a second arrival at the cluster barrier before it completes");
                }
                self.gate.arrived += 1;
                self.wake(index, 0);
                self.try_cluster_barrier();
            }
            Arrival::AwaitCluster => match warp.cluster_phase.take() {
                Some(phase) if phase < self.phase => self.wake(index, 0),
                _ => self.gate.sleepers.push((index, Barrier::Sync)),
            },
        }
        Ok(())
    }

    fn try_block_barrier(&mut self, rank: usize, id: usize) {
        let Block { barriers, warps, .. } = &mut self.blocks[rank];
        let gate = &mut barriers[id];
        if gate.arrived >= gate.expected.unwrap_or(*warps) {
            let gate = std::mem::take(gate);
            self.open(gate);
        }
    }

    fn try_cluster_barrier(&mut self) {
        if self.gate.arrived >= self.live {
            self.phase += 1;
            let gate = std::mem::take(&mut self.gate);
            self.open(gate);
        }
    }

    fn open(&mut self, gate: Gate) {
        for (index, action) in gate.sleepers {
            let result = match action {
                Barrier::All => truth(gate.votes == gate.threads),
                Barrier::Any => truth(gate.votes > 0),
                _ => gate.votes,
            };
            self.wake(index, result);
        }
    }

    /// A line to blame, and where the threads are: how many at each line, and the first of them.
    pub(super) fn whereabouts(&self) -> (u32, String) {
        const SHOWN: usize = 6;
        let mut places = BTreeMap::new();
        for warp in &self.warps {
            for (parked, waits) in warp.whereabouts() {
                let mask = parked.strand.mask;
                let (thread, block) =
                    (warp.index * 32 + mask.trailing_zeros(), self.blocks[warp.rank].index);
                places.entry((waits, warp.line(parked))).or_insert((0, thread, block)).0 +=
                    mask.count_ones();
            }
        }
        let described =
            places.iter().take(SHOWN).map(|(&(waits, line), (count, thread, block))| {
                let state = if waits { "waiting" } else { "running" };
                format!("{count} {state} at line {line} (from thread {thread} of block {block})")
            });
        let more = (places.len() > SHOWN).then(|| "and others".into());
        let text = described.chain(more).collect::<Vec<_>>().join(", ");
        (places.keys().next().map_or(0, |&(_, line)| line), text)
    }
}
