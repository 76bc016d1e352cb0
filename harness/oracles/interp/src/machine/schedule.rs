//! Takes turns among threads, and lets those that wait for one another meet.
//!
//! Clusters run one after another. Another is started early only when those that are running can
//! do nothing but spin.

use super::{
    Current, Guide, Machine, Pause,
    code::Code,
    convergence::{Visits, went_round},
    guide::Turn,
    thread::Thread,
};
use crate::{
    memory::{Memory, NodeId, Order, Seat},
    stop::{Result, undefined, unsupported},
    value::{Scalar, Value},
};
use ir::{BinaryOp, Flags, FunctionId, Op};
use std::rc::Rc;

/// More threads than this are resident on no GPU, so none may wait for so many.
const MAX_RESIDENT_THREADS: usize = 1 << 18;

/// What each lane of a warp brought to a meeting, if it came.
pub(crate) type Lanes = Rc<[Option<Value>]>;

pub(crate) enum Meeting {
    Warp {
        party: Party,
        orders_memory: bool,
        value: Value,
    },
    /// Its outcome is the number of true votes, and the number of threads.
    Block(Barrier),
    ClusterArrive {
        releases: bool,
    },
    ClusterWait,
}

/// Which lanes of a warp meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Party {
    /// Those in the mask that have not exited, in calls of one intrinsic with that mask.
    Mask(u64),
    /// Those that happen to be at the instruction together.
    Converged,
}

pub(crate) struct Barrier {
    pub id: usize,
    /// `None` for the whole block.
    pub threads: Option<u64>,
    pub aligned: bool,
    /// Otherwise it only arrives.
    pub waits: bool,
    pub vote: Option<Scalar>,
}

/// The warps that have arrived at one barrier of a block.
#[derive(Default)]
struct Arrivals {
    warps: Vec<usize>,
    /// What the warps that went on had done.
    released: Vec<NodeId>,
    /// Indices in the block.
    waiting: Vec<usize>,
}

#[derive(Default)]
struct ClusterBarrier {
    /// For each thread, how often it has arrived and how often it has waited.
    counts: Vec<[u32; 2]>,
    completed: u32,
    released: Vec<NodeId>,
    outcome: Option<NodeId>,
}

struct Cluster<'m> {
    blocks: Vec<u32>,
    /// Block by block.
    threads: Vec<Thread<'m>>,
    arrivals: Vec<[Arrivals; 16]>,
    barrier: ClusterBarrier,
    /// Warp by warp.
    visits: Vec<Visits>,
}

impl Current<'_, '_> {
    /// Waits. The intrinsic is then called again, and this returns the outcome.
    pub(crate) fn meet(&mut self, meeting: impl FnOnce() -> Meeting) -> Option<Lanes> {
        let outcome = self.agent.inbox.take();
        self.agent.company = None;
        if outcome.is_none() {
            let meeting = meeting();
            if let (Meeting::Warp { party: Party::Converged, .. }, Some(guide)) =
                (&meeting, &mut self.machine.guide)
            {
                self.agent.company = guide.next_company(self.agent.view.seat.thread);
            }
            self.agent.pause = Some(Pause::Wait(meeting));
        }
        outcome
    }
}

pub(super) fn run<'m>(
    machine: &mut Machine<'m>,
    kernel: &Rc<Code<'m>>,
    args: &[Value],
) -> Result<()> {
    // See `Environment::may_cancel`.
    let cancels = machine.module.functions.iter().any(|it| it.name.contains(".try_cancel."));
    if machine.guide.is_some() {
        if machine.geometry.threads() > MAX_RESIDENT_THREADS as u64 {
            return unsupported(format!("one order of more than {MAX_RESIDENT_THREADS} threads"));
        }
        if cancels {
            return unsupported("one order of clusters that may be cancelled");
        }
        let clusters = std::mem::take(&mut machine.waiting)
            .map(|index| Cluster::start(machine, kernel, args, index));
        let clusters = clusters.collect::<Result<_>>()?;
        return run_guided(machine, clusters);
    }
    let mut resident: Vec<Cluster> = Vec::new();
    let mut stalled = true;
    loop {
        let room = resident.iter().map(|c| c.threads.len()).sum::<usize>() < MAX_RESIDENT_THREADS;
        if (stalled && room && !cancels || resident.is_empty())
            && let Some(index) = machine.waiting.next()
        {
            resident.push(Cluster::start(machine, kernel, args, index)?);
        } else if resident.is_empty() {
            return Ok(());
        }
        let before = machine.progress;
        resident.iter_mut().try_for_each(|cluster| cluster.take_turn(machine))?;
        stalled = machine.progress == before;
        for cluster in resident.extract_if(.., |c| c.threads.iter().all(Thread::has_exited)) {
            machine.free_shared_memory(&cluster.blocks);
            launch::progress::add(cluster.threads.len() as u64);
        }
    }
}

/// All clusters are resident, and the guide says which thread makes the next access.
fn run_guided<'m>(machine: &mut Machine<'m>, mut clusters: Vec<Cluster<'m>>) -> Result<()> {
    let mut places = vec![(0, 0); machine.geometry.threads() as usize];
    for (index, cluster) in clusters.iter().enumerate() {
        for (at, thread) in cluster.threads.iter().enumerate() {
            places[thread.agent.view.seat.thread as usize] = (index, at);
        }
    }
    loop {
        while let Some(next) = machine.guide.as_mut().and_then(Guide::next) {
            let (index, at) = places[next as usize];
            let thread = &mut clusters[index].threads[at];
            (thread.agent.pause, thread.agent.turn) = (None, Turn::Granted);
            thread.run(machine)?;
            if !matches!(thread.agent.pause, Some(Pause::Turn)) {
                clusters[index].settle(machine)?;
            }
        }
        if clusters.iter().flat_map(|cluster| &cluster.threads).all(Thread::has_exited) {
            return Ok(());
        }
        clusters.iter_mut().try_for_each(|cluster| cluster.settle(machine))?;
    }
}

impl<'m> Cluster<'m> {
    /// Takes turns until each thread waits for the guide, or spins.
    fn settle(&mut self, machine: &mut Machine<'m>) -> Result<()> {
        let waits = |thread: &Thread| thread.is_ready() && thread.agent.inbox.is_none();
        loop {
            let before = machine.progress;
            self.take_turn(machine)?;
            let mut ready = self.threads.iter().filter(|thread| thread.is_ready()).peekable();
            if ready.peek().is_none() || (machine.progress == before && ready.all(waits)) {
                return Ok(());
            }
        }
    }

    fn start(
        machine: &mut Machine<'m>,
        kernel: &Rc<Code<'m>>,
        args: &[Value],
        cluster: u32,
    ) -> Result<Self> {
        let geometry = machine.geometry;
        let ranks = 0..geometry.cluster.count() as u32;
        let blocks: Vec<u32> = ranks.map(|rank| geometry.block_of(cluster, rank)).collect();
        let size = geometry.block_size();
        let mut threads = Vec::with_capacity(blocks.len() * size as usize);
        for &block in &blocks {
            let inputs: Rc<[Value]> = machine
                .inputs(kernel, args.to_vec(), block)
                .map_err(|stop| stop.at(kernel.function.line, (block * size).into()))?
                .into();
            for thread in block * size..(block + 1) * size {
                let seat = Seat { thread, block, cluster };
                threads.push(Thread::start(machine, kernel, inputs.clone(), seat)?);
            }
        }
        let arrivals = blocks.iter().map(|_| Default::default()).collect();
        let warps = blocks.len() * size.div_ceil(geometry.warp_size) as usize;
        let visits = (0..warps).map(|_| Visits::default()).collect();
        Ok(Self { blocks, threads, arrivals, barrier: ClusterBarrier::default(), visits })
    }

    fn take_turn(&mut self, machine: &mut Machine<'m>) -> Result<()> {
        for thread in self.threads.iter_mut().filter(|thread| thread.is_ready()) {
            thread.run(machine)?;
        }
        if self.threads.iter().all(|thread| thread.meeting().is_none()) {
            return Ok(());
        }
        let blocks = self.threads.chunks_mut(machine.geometry.block_size() as usize);
        let mut visits = self.visits.iter_mut();
        for (threads, arrivals) in blocks.zip(&mut self.arrivals) {
            let warps = threads.chunks_mut(machine.geometry.warp_size as usize);
            for (warp, visits) in warps.zip(&mut visits) {
                meet_in_warp(machine, warp, visits);
            }
            meet_in_block(machine, threads, arrivals)?;
        }
        self.barrier.meet(machine, &mut self.threads)?;
        match self.threads.iter().find(|thread| !thread.has_exited()) {
            Some(stuck) if !self.threads.iter().any(Thread::can_go_on) => {
                let deadlock = undefined("a deadlock: the thread waits for others that never come");
                deadlock.map_err(|stop| stuck.blame(stop))
            }
            _ => Ok(()),
        }
    }
}

fn resume(thread: &mut Thread, outcome: &Lanes, memory: &Memory) {
    (thread.agent.pause, thread.agent.inbox) = (None, Some(outcome.clone()));
    thread.agent.depends_on_schedule |= memory.has_strong_access;
}

fn same_site(a: &Thread, b: &Thread) -> bool {
    a.site().map(std::ptr::from_ref) == b.site().map(std::ptr::from_ref)
}

fn callee(thread: &Thread) -> Option<FunctionId> {
    if let Op::Call(call) = &thread.site()?.op { call.function() } else { None }
}

fn party(thread: &Thread) -> Option<Party> {
    if let Meeting::Warp { party, .. } = thread.meeting()? { Some(*party) } else { None }
}

fn meet_in_warp(machine: &mut Machine, warp: &mut [Thread], visits: &mut Visits) {
    for first in 0..warp.len() {
        let Some(Party::Mask(mask)) = party(&warp[first]) else { continue };
        let members =
            (0..warp.len()).filter(|&lane| mask >> lane & 1 == 1 && !warp[lane].has_exited());
        let came = |lane: usize| {
            party(&warp[lane]) == Some(Party::Mask(mask))
                && callee(&warp[lane]) == callee(&warp[first])
        };
        if members.clone().all(came) {
            let members: Vec<usize> = members.collect();
            exchange(machine, warp, &members);
        }
    }
    let converged = |thread: &Thread| party(thread) == Some(Party::Converged);
    for first in 0..warp.len() {
        let Some(company @ (_, lanes)) = warp[first].agent.company else { continue };
        let members = (0..warp.len()).filter(|lane| lanes >> lane & 1 == 1);
        let came = |lane: usize| {
            let other = &warp[lane];
            converged(other)
                && other.agent.company == Some(company)
                && same_site(other, &warp[first])
        };
        if members.clone().all(came) {
            exchange(machine, warp, &Vec::from_iter(members));
        }
    }
    if let Some(site) = warp.iter().find(|thread| converged(thread)).and_then(Thread::site)
        && !warp.iter().any(Thread::can_go_on)
    {
        let members = visits.gather(machine.module, warp, site);
        if let Some(guide) = &mut machine.guide {
            guide.has_strayed = true;
            members.iter().for_each(|&lane| warp[lane].agent.unsure_lanes = 0);
        }
        exchange(machine, warp, &members);
    }
}

fn exchange(machine: &mut Machine, warp: &mut [Thread], members: &[usize]) {
    let mut lanes = vec![None; machine.geometry.warp_size as usize];
    let mut orders = false;
    for &lane in members {
        if let Some(Meeting::Warp { value, orders_memory, .. }) = warp[lane].meeting() {
            (lanes[lane], orders) = (Some(value.clone()), *orders_memory);
        }
    }
    let views = members.iter().map(|&lane| &warp[lane].agent.view);
    let node = orders.then(|| machine.memory.order.gather(views, &[]));
    let lanes = lanes.into();
    for &lane in members {
        resume(&mut warp[lane], &lanes, &machine.memory);
        node.inspect(|&node| Order::pass(&mut warp[lane].agent.view, node));
    }
}

fn barrier<'a>(thread: &'a Thread) -> Option<&'a Barrier> {
    if let Meeting::Block(barrier) = thread.meeting()? { Some(barrier) } else { None }
}

fn divergent<T>(thread: &Thread) -> Result<T> {
    undefined("barrier divergence: not all threads reach this aligned barrier")
        .map_err(|stop| thread.blame(stop))
}

/// A warp arrives when all its live lanes have, and counts as a full one.
fn meet_in_block(
    machine: &mut Machine,
    threads: &mut [Thread],
    all: &mut [Arrivals; 16],
) -> Result<()> {
    let size = machine.geometry.warp_size as usize;
    for warp in 0..threads.len().div_ceil(size) {
        let lanes = warp * size..threads.len().min((warp + 1) * size);
        let live: Vec<usize> = lanes.filter(|&at| !threads[at].has_exited()).collect();
        let Some(first) = live.first().map(|&at| &threads[at]) else { continue };
        let Some(&Barrier { id, aligned, waits, threads: count, .. }) = barrier(first) else {
            continue;
        };
        let arrivals = &mut all[id];
        if arrivals.waiting.contains(&live[0])
            || !live.iter().all(|&at| barrier(&threads[at]).is_some_and(|other| other.id == id))
        {
            continue;
        } else if aligned && !live.iter().all(|&at| same_site(&threads[at], first)) {
            return divergent(first);
        } else if arrivals.warps.contains(&warp) {
            return undefined("a warp arrives twice at one barrier")
                .map_err(|stop| first.blame(stop));
        }
        arrivals.warps.push(warp);
        if waits {
            arrivals.waiting.extend(&live);
        } else {
            let views = live.iter().map(|&at| &threads[at].agent.view);
            arrivals.released.push(machine.memory.order.gather(views, &[]));
            live.iter()
                .for_each(|&at| resume(&mut threads[at], &Lanes::default(), &machine.memory));
        }
        if count.is_some_and(|count| (arrivals.warps.len() * size) as u64 >= count) {
            open_barrier(machine, threads, std::mem::take(arrivals));
        }
    }
    let live = threads.iter().filter(|thread| !thread.has_exited()).count();
    for arrivals in all.iter_mut().filter(|arrivals| live > 0 && arrivals.waiting.len() == live) {
        let first = &threads[arrivals.waiting[0]];
        let Some(&Barrier { aligned, threads: count, .. }) = barrier(first) else { continue };
        let is_elsewhere = |thread: &Thread| match thread.has_exited() {
            true => went_round(thread, first),
            false => !same_site(thread, first),
        };
        if count.is_none() && aligned && threads.iter().any(is_elsewhere) {
            return divergent(first);
        }
        // A barrier that waits only for threads that have exited is released (PTX manual, 9.7.12.7).
        if count.is_none_or(|count| count <= threads.len().next_multiple_of(size) as u64) {
            open_barrier(machine, threads, std::mem::take(arrivals));
        }
    }
    Ok(())
}

fn open_barrier(machine: &mut Machine, threads: &mut [Thread], arrivals: Arrivals) {
    let waiting = || arrivals.waiting.iter().map(|&at| &threads[at]);
    let votes = waiting().filter_map(|thread| barrier(thread)?.vote.as_ref());
    let add = |sum, vote: &Scalar| {
        machine.memory.binary(BinaryOp::Add, Flags::NONE, &sum, &vote.resize(32))
    };
    let tally = [votes.fold(Scalar::u32(0), add), Scalar::u32(arrivals.waiting.len() as u32)];
    let outcome = tally.map(|count| Some(count.into())).into();
    let node = machine.memory.order.gather(waiting().map(|t| &t.agent.view), &arrivals.released);
    for &at in &arrivals.waiting {
        resume(&mut threads[at], &outcome, &machine.memory);
        Order::pass(&mut threads[at].agent.view, node);
    }
    if arrivals.waiting.iter().any(|&at| threads[at].agent.view.has_fences()) {
        let mut has_waited = vec![false; threads.len()];
        arrivals.waiting.iter().for_each(|&at| has_waited[at] = true);
        let waited = threads.iter_mut().zip(has_waited).filter(|(_, has_waited)| *has_waited);
        machine.memory.order.share_fences(waited.map(|(it, _)| &mut it.agent.view).collect());
    }
}

impl ClusterBarrier {
    fn meet(&mut self, machine: &mut Machine, threads: &mut [Thread]) -> Result<()> {
        let memory = &mut machine.memory;
        let (nothing, mut arriving) = (Lanes::default(), Vec::new());
        self.counts.resize(threads.len(), [0; 2]);
        for (at, thread) in threads.iter_mut().enumerate() {
            let Some(&Meeting::ClusterArrive { releases }) = thread.meeting() else { continue };
            let [arrived, waited] = &mut self.counts[at];
            if arrived != waited {
                return undefined("a thread arrives twice at the cluster's barrier")
                    .map_err(|s| thread.blame(s));
            }
            *arrived += 1;
            // A relaxed arrival releases what the thread's last fence did.
            if releases {
                arriving.push(at)
            } else {
                self.released.extend(thread.agent.view.last_fence())
            }
            resume(thread, &nothing, memory);
        }
        if !arriving.is_empty() {
            self.released
                .push(memory.order.gather(arriving.iter().map(|&at| &threads[at].agent.view), &[]));
        }
        let mut live = threads.iter().zip(&self.counts).filter(|(thread, _)| !thread.has_exited());
        if live.all(|(_, [arrived, _])| *arrived > self.completed) {
            self.completed += 1;
            self.outcome = Some(memory.order.gather([], &std::mem::take(&mut self.released)));
        }
        for (thread, [arrived, waited]) in threads.iter_mut().zip(&mut self.counts) {
            if let (Some(Meeting::ClusterWait), Some(node)) = (thread.meeting(), self.outcome)
                && arrived > waited
                && *arrived <= self.completed
            {
                *waited += 1;
                memory.order.await_node(&mut thread.agent.view, node);
                resume(thread, &nothing, memory);
            }
        }
        Ok(())
    }
}
