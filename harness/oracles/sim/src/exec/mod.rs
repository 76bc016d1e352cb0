//! Runs a grid.
//!
//! Each host thread has a `schedule`r, which gives `turn`s to the `warp`s of its resident
//! `cluster`s. A turn spends its time in the `vector` loop, and handles the rest itself.

mod access;
mod activation;
mod addresses;
mod asynchronous;
mod call;
mod cluster;
mod coalesced;
mod collective;
mod exchange;
mod frame;
mod gather;
mod locate;
mod schedule;
mod special;
mod strong;
mod turn;
mod vector;
mod view;
mod warp;

use crate::{
    Error, Options, Program,
    code::Code,
    link::{Linked, SharedLayout},
    memory::{Memory, Object},
    row::Row,
};
use launch::{
    Dim3, Random,
    trace::{Event, MAX_EVENTS, ThreadTrace},
};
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
    /// With several host threads, it makes each strong access indivisible.
    pub(crate) lock: Option<Mutex<()>>,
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
    watched_line: Option<u32>,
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
            watched_line: None,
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

    /// On this thread. Gives the traces and the watched line.
    pub(crate) fn run(&self) -> Result<(Vec<ThreadTrace>, Option<u32>), Error> {
        Scheduler::run(Host::new(self, 0)).map(|host| (host.traces, host.watched_line))
    }

    pub(crate) fn run_on(&self, threads: u64) -> Result<(), Error> {
        let work = |number| Scheduler::run(Host::new(self, number)).map(drop);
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
            result
        })
    }
}
