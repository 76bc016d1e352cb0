//! Runs a litmus test many times at once on a device, and holds what is seen against the model.
//!
//! An outcome that is seen and that the model forbids is a fault of the model, or of the device.
//! An outcome that is not seen proves nothing.

mod kernel;

use crate::litmus::{Test, print};
use crate::model::Model;
use crate::program::{Condition, Place, Term};
use launch::{Arg, Launch, Outputs};
use std::collections::BTreeMap;

/// Instances of the test that one group of blocks runs: each lane of a warp has its own.
const LANES: u32 = 32;
const MAX_GROUPS: u32 = 4096;
const MAX_BLOCKS_IN_CLUSTER: u32 = 8;
/// Words that the threads write at random, to keep the memory system busy.
const NOISE_WORDS: u32 = 4096;

/// Why a test cannot be run under stress, or its results not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// A kernel that runs a test.
///
/// Threads on different GPUs run in different blocks of one, and are judged so. What only a narrow
/// scope between GPUs allows cannot be seen.
#[derive(Clone, Debug)]
pub struct Stress {
    /// With its threads placed as the kernel places them.
    test: Test,
    layout: Layout,
    ptx: String,
}

/// The final states that were seen, over any number of launches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts(BTreeMap<Vec<i64>, u64>);

/// A final state that a device showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeenState {
    /// The final values of what the test's clause mentions.
    pub state: String,
    /// How often.
    pub count: u64,
    /// It is what the clause asks about: for a witness, the outcome that LLVM forbids.
    pub is_sought: bool,
    /// The PTX model allows it.
    pub is_allowed: bool,
}

/// How the threads of one instance lie in a group of blocks.
#[derive(Clone, Debug)]
struct Layout {
    /// For each thread, its block in the group and its warp in the block.
    seats: Vec<(u32, u32)>,
    blocks: u32,
    blocks_in_cluster: u32,
    warps: u32,
    groups: u32,
    /// What is recorded of each instance.
    recorded: Vec<Term>,
}

impl Layout {
    fn new(test: &Test, groups: u32) -> Self {
        fn number<T: PartialEq>(known: &mut Vec<T>, item: T) -> usize {
            known.iter().position(|other| *other == item).unwrap_or_else(|| {
                known.push(item);
                known.len() - 1
            })
        }
        let places = || test.program.threads.iter().map(|thread| thread.place);
        let (mut clusters, mut blocks) = (Vec::new(), BTreeMap::<usize, Vec<u32>>::new());
        let mut seat = |(index, place): (usize, Place)| {
            let cluster = number(&mut clusters, (place.gpu, place.cluster.ok_or(place.block)));
            let block = number(blocks.entry(cluster).or_default(), place.block);
            let warp = places().take(index).filter(|&other| other == place).count();
            [cluster, block, warp].map(|number| number as u32)
        };
        let seats: Vec<_> = places().enumerate().map(&mut seat).collect();
        let extent = |axis: usize| seats.iter().map(|seat| seat[axis] + 1).max().unwrap_or(1);
        Self {
            seats: seats.iter().map(|&[c, block, warp]| (c * extent(1) + block, warp)).collect(),
            blocks: extent(0) * extent(1),
            blocks_in_cluster: extent(1),
            warps: extent(2),
            groups,
            recorded: test.goal().variables(),
        }
    }

    fn instances(&self) -> usize {
        (self.groups * LANES) as usize
    }
}

impl Stress {
    /// A kernel for an `sm` device that runs about `instances` copies of the test in one launch.
    pub fn new(test: &Test, sm: u16, instances: u32) -> Result<Self, Error> {
        let layout = Layout::new(test, instances.div_ceil(LANES).clamp(1, MAX_GROUPS));
        if layout.warps > 1024 / LANES || layout.blocks_in_cluster > MAX_BLOCKS_IN_CLUSTER {
            return Err(Error("it has too many threads in one block or cluster".to_owned()));
        }
        if layout.blocks_in_cluster > 1 && sm < 90 {
            return Err(Error(format!("it needs clusters, which sm_{sm} does not have")));
        }
        let mut placed = test.clone();
        for (thread, &(block, _)) in placed.program.threads.iter_mut().zip(&layout.seats) {
            thread.place = Place { gpu: 0, cluster: Some(block / layout.blocks_in_cluster), block };
        }
        let ptx = kernel::write(&placed.program, &layout, sm)?;
        Ok(Self { test: placed, layout, ptx })
    }

    /// The module to load.
    pub fn ptx(&self) -> &str {
        &self.ptx
    }

    /// The seed decides how long each warp dawdles before its part.
    pub fn launch(&self, seed: u32) -> Launch {
        let Layout { blocks, blocks_in_cluster, warps, groups, recorded, .. } = &self.layout;
        let instances = self.layout.instances();
        let initial =
            self.test.program.locations.iter().map(|l| l.initial.to_le_bytes().repeat(instances));
        let mut memory = initial.collect::<Vec<_>>().concat();
        memory.resize(memory.len().max(8), 0);
        let results = Arg::zeros(recorded.len().max(1) * instances * 8);
        let args = vec![
            Arg::Buffer(memory),
            results,
            Arg::zeros(NOISE_WORDS as usize * 4),
            Arg::u32(seed),
        ];
        let cluster = (*blocks_in_cluster > 1).then(|| (*blocks_in_cluster).into());
        Launch { cluster, ..Launch::new(kernel::NAME, groups * blocks, warps * LANES, args) }
    }

    /// Adds the final states of one launch to `counts`.
    pub fn count(&self, outputs: &Outputs, counts: &mut Counts) -> Result<(), Error> {
        let instances = self.layout.instances();
        let value = |instance: usize, (row, term): (usize, &Term)| {
            let (buffer, row) =
                if let Term::Memory(location) = *term { (0, location) } else { (1, row) };
            let bytes = outputs.get(buffer)?.as_ref()?.get((row * instances + instance) * 8..)?;
            bytes.first_chunk().map(|bytes| i64::from_le_bytes(*bytes))
        };
        for instance in 0..instances {
            let state = self.layout.recorded.iter().enumerate().map(|term| value(instance, term));
            let state: Option<Vec<i64>> = state.collect();
            let state =
                state.ok_or_else(|| Error("the outputs are not this kernel's".to_owned()))?;
            *counts.0.entry(state).or_default() += 1;
        }
        Ok(())
    }

    /// Each state that was seen, with the model's verdict on it.
    pub fn seen_states(&self, counts: &Counts) -> Result<Vec<SeenState>, Error> {
        let (program, goal) = (&self.test.program, self.test.goal());
        let outcome = |(values, &count): (&Vec<i64>, &u64)| {
            let terms = || self.layout.recorded.iter().copied().zip(values.iter().copied());
            let state =
                Condition::All(terms().map(|(term, v)| Condition::equals(term, v)).collect());
            let allowed =
                Model::Ptx.find(program, &state).map_err(|limit| Error(limit.to_string()))?;
            let value = |wanted| terms().find(|&(term, _)| term == wanted).map(|(_, value)| value);
            Ok(SeenState {
                state: print::condition(program, &state),
                count,
                is_sought: goal.evaluate(&value) == Some(true),
                is_allowed: allowed.is_some(),
            })
        };
        counts.0.iter().map(outcome).collect()
    }
}
