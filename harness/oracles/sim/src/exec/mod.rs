//! Runs a grid.
//!
//! Each host thread has a `schedule`r, which gives `turn`s to the `warp`s of its resident
//! `cluster`s. A turn spends its time in the `vector` loop, and handles the rest itself.

mod access;
mod activation;
mod addresses;
mod asynchronous;
mod barrier;
mod bulk;
mod call;
mod cluster;
mod coalesced;
mod collective;
mod converged;
mod exchange;
mod fence;
mod flight;
mod frame;
mod gather;
mod image;
mod locate;
mod matrix;
mod mbarrier;
mod multimem;
mod resources;
mod schedule;
mod special;
mod stand_in;
mod strong;
mod surface;
mod system;
mod tensor;
mod turn;
mod vector;
mod view;
mod warp;
mod watch;
mod word_load;

use crate::{
    Error, Options, Program, Run,
    code::Code,
    link::{Linked, SharedLayout},
    memory::{Memory, Object},
    races::{Detector, Spoiling},
    row::Row,
};
use launch::{
    Dim3, ExternalCall, Random,
    trace::{Event, Interleaving, MAX_EVENTS, ThreadTrace},
};
use rustc_hash::FxHashMap;
use schedule::Scheduler;
use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64},
    },
    thread,
};

/// 512 MiB of registers and stacks, for each host thread.
const MAX_ROWS: usize = 4 << 20;
/// In all traces together.
const MAX_TRACED_EVENTS: usize = 1 << 21;

/// A launch, ready to run.
pub(crate) struct Grid<'p> {
    pub(crate) program: &'p Program,
    pub(crate) code: &'p Code,
    pub(crate) options: &'p Options,
    pub(crate) memory: &'p Memory,
    pub(crate) linked: &'p Linked,
    pub(crate) shared: SharedLayout,
    /// Sorted by address.
    pub(crate) parameters: Vec<Object>,
    pub(crate) grid: Dim3,
    pub(crate) block: Dim3,
    pub(crate) cluster: Dim3,
    pub(crate) is_explicit_cluster: bool,
    /// Accesses are traced or watched, so none may take the fast path.
    pub(crate) is_observed: bool,
    /// See [`Code::needs_channels`].
    pub(crate) needs_channels: bool,
    /// With several host threads, it makes each strong access indivisible.
    pub(crate) lock: Option<Mutex<()>>,
    /// See [`launch::Environment::may_cancel`].
    pub(crate) cancels_clusters: bool,
    pub(crate) next_cluster: AtomicU64,
    pub(crate) has_failed: AtomicBool,
}

/// What one host thread keeps while it runs its part of a grid.
struct Host<'p> {
    grid: &'p Grid<'p>,
    random: Random,
    fuel: u64,
    /// In all its frames.
    rows: usize,
    /// The rows of frames that have ended, to be used again.
    spare_rows: Vec<Vec<Row>>,
    /// By a strong access, since the scheduler last looked.
    changed_memory: bool,
    traces: Vec<ThreadTrace>,
    traced_events: usize,
    calls: Vec<ExternalCall>,
    /// In those calls, and in what it has printed.
    recorded_bytes: usize,
    /// For each thread and stand-in: how many of the thread's replies it has gone past.
    replies_used: FxHashMap<(u64, &'p str), usize>,
    volatile_values: FxHashMap<(usize, usize), u128>,
    interleaving: Option<Interleaving>,
    watched_line: Option<u32>,
    register_changes: resources::RegisterChanges,
    ran_off: Option<u32>,
    stack_bytes: u64,
    /// Of the warps that have finished.
    work: u64,
    detector: Option<Detector<'p>>,
}

impl<'p> Host<'p> {
    fn new(grid: &'p Grid<'p>, number: u64) -> Self {
        let threads = grid.block.count();
        let traced = if grid.options.trace { grid.grid.count() * threads } else { 0 };
        let trace = |index| ThreadTrace {
            block: index / threads,
            thread: (index % threads) as u32,
            ..ThreadTrace::default()
        };
        Self {
            grid,
            random: Random::new(grid.options.seed.wrapping_add(number)),
            fuel: grid.options.fuel,
            rows: 0,
            spare_rows: Vec::new(),
            changed_memory: false,
            traces: (0..traced).map(trace).collect(),
            traced_events: 0,
            calls: Vec::new(),
            recorded_bytes: 0,
            replies_used: Default::default(),
            volatile_values: FxHashMap::default(),
            interleaving: grid.options.interleaving.map(|_| Interleaving::default()),
            watched_line: None,
            register_changes: Default::default(),
            ran_off: None,
            stack_bytes: 0,
            work: 0,
            detector: None,
        }
    }

    /// Whether there is room for more rows.
    fn reserve(&mut self, rows: usize) -> bool {
        self.rows += rows;
        self.rows <= MAX_ROWS
    }

    fn record(&mut self, thread: u64, event: Event) {
        let trace = &mut self.traces[thread as usize];
        if trace.events.len() == MAX_EVENTS || self.traced_events == MAX_TRACED_EVENTS {
            trace.truncated = true;
        } else {
            trace.events.push(event);
            self.traced_events += 1;
        }
    }
}

impl Grid<'_> {
    pub(crate) fn clusters(&self) -> Dim3 {
        let Self { grid, cluster, .. } = self;
        Dim3::new(grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z)
    }

    /// Where the block of this rank in this cluster is in the grid, and its linear index.
    fn block_at(&self, cluster: u64, rank: usize) -> (Dim3, u64) {
        let (corner, inner) =
            (self.clusters().position(cluster), self.cluster.position(rank as u64));
        let [x, y, z] =
            [0, 1, 2].map(|i| corner.axes()[i] * self.cluster.axes()[i] + inner.axes()[i]);
        let row = u64::from(z) * u64::from(self.grid.y) + u64::from(y);
        (Dim3::new(x, y, z), row * u64::from(self.grid.x) + u64::from(x))
    }

    /// On this thread. Gives all but the outputs.
    pub(crate) fn run(&self, spoiling: Option<&Spoiling<'_>>) -> Result<Run, Error> {
        let mut host = Host::new(self, 0);
        if self.options.races {
            let shape = [self.clusters(), self.cluster, self.block];
            let detector = Detector::new(shape, self.needs_channels, spoiling);
            host.detector = Some(detector.map_err(|refusal| refusal.at(self.code.lines[0]))?);
        }
        let (host, result) = Scheduler::run(host);
        let Host { traces, calls, watched_line, ran_off, stack_bytes, work, detector, .. } = host;
        let block = |cluster, rank| self.block_at(cluster, rank).1;
        let races = detector.map(|detector| detector.races(block)).unwrap_or_default();
        match (result.map_err(|error| self.program.with_source(error)), races.first()) {
            (Err(Error::Fault(mut fault)), Some(race)) => {
                fault.message += &format!(". This may have caused it: {race}");
                Err(Error::Fault(fault))
            }
            (result, _) => result.map(|()| Run {
                traces,
                calls,
                volatile_values: host.volatile_values,
                interleaving: host.interleaving,
                watched_line,
                races,
                ran_off,
                stack_bytes,
                work,
                ..Run::default()
            }),
        }
    }

    pub(crate) fn run_on(&self, threads: u64) -> Result<(), Error> {
        let work = |number| Scheduler::run(Host::new(self, number)).1;
        thread::scope(|scope| {
            // Clusters are handed out on demand, so a thread that cannot start is not missed.
            let spawn =
                |number| thread::Builder::new().spawn_scoped(scope, move || work(number)).ok();
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let mut result = work(0);
            for helper in helpers {
                result = result
                    .and(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            result.map_err(|error| self.program.with_source(error))
        })
    }
}
