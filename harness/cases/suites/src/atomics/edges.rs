//! The launch of an atomic cell: which thread works where, and on what values.

use super::cell::{Cell, Operation, Rmw, Scope, Space, Type};
use launch::{Arg, Launch, Random};

pub(super) const GRID: usize = 2;
/// Two full warps and a partial one.
pub(super) const BLOCK: usize = 80;
const THREADS: usize = GRID * BLOCK;
/// Every pair of this many edge values gets a thread and an element to itself.
const EDGES: usize = 11;
/// Threads that contend for one element. Judging them is a search over their serial orders.
const CROWD: usize = 6;
const CROWDS: usize = 6;

/// What one thread does.
#[derive(Clone, Copy, Default)]
struct Task {
    place: usize,
    value: u128,
    /// What a `cmpxchg` compares with.
    guess: u128,
}

pub(super) fn launch(cell: Cell, kernel: &str, has_clusters: bool, random: Random) -> Launch {
    let clustered = cell.scope == Scope::Cluster && has_clusters;
    let mut plan = Plan::new(cell, random);
    if cell.scope != Scope::Singlethread {
        let wide = cell.scope > Scope::Cluster || clustered;
        (0..CROWDS).for_each(|crowd| plan.add_crowd(crowd, wide));
    }
    plan.add_edge_pairs();
    let mut launch = Launch::new(kernel, GRID as u32, BLOCK as u32, plan.into_args());
    launch.cluster = clustered.then_some(launch.grid);
    launch
}

struct Plan {
    cell: Cell,
    random: Random,
    /// The elements of `%memory`. Those that no task takes keep their random guard value.
    memory: Vec<u128>,
    /// The elements not yet taken: in each block's tile, then beyond the tiles.
    free: Vec<Vec<usize>>,
    tasks: Vec<Option<Task>>,
}

impl Plan {
    fn new(cell: Cell, mut random: Random) -> Self {
        let tile = BLOCK * cell.elements_per_thread();
        let mut regions: Vec<_> = (0..GRID).map(|block| block * tile..(block + 1) * tile).collect();
        if cell.space == Space::Generic {
            regions.extend((GRID..2 * GRID).map(|n| n * tile..(n + 1) * tile));
        }
        let memory = (0..regions.len() * tile).map(|_| random.u128()).collect();
        let free = regions.into_iter().map(Vec::from_iter).collect();
        Self { cell, random, memory, free, tasks: vec![None; THREADS] }
    }

    /// Takes a random element near `block`, gives it this value, and returns its place.
    fn take(&mut self, block: usize, in_shared: bool, value: u128) -> usize {
        let beyond_tiles = self.cell.space == Space::Generic && !in_shared;
        let free = &mut self.free[block + if beyond_tiles { GRID } else { 0 }];
        let element = free.swap_remove(self.random.below(free.len()));
        self.memory[element] = value;
        let tile_start =
            if in_shared { block * BLOCK * self.cell.elements_per_thread() } else { 0 };
        (element - tile_start) * self.cell.ty.size()
    }

    fn lies_in_shared(&self, turn: usize) -> bool {
        match self.cell.space {
            Space::Global => false,
            Space::Shared => true,
            Space::Generic => turn % 2 == 1,
        }
    }

    /// Puts threads of several warps, and of both blocks if `wide`, on one element.
    fn add_crowd(&mut self, crowd: usize, wide: bool) {
        let (home, in_shared) = (crowd / 2 % GRID, self.lies_in_shared(crowd));
        let mut values: Vec<u128> = (0..=CROWD).map(|_| self.contended_value()).collect();
        if self.cell.ty.size() == 1 {
            // Equal values would let a lost update pass for another order.
            values.iter_mut().zip(0..).for_each(|(value, n)| *value = *value & !7 | n);
        }
        let place = self.take(home, in_shared, values[0]);
        for member in 0..CROWD {
            let block = if wide && !in_shared { member / 3 } else { home };
            let thread = std::iter::repeat_with(|| block * BLOCK + self.random.below(BLOCK))
                .find(|&thread| self.tasks[thread].is_none())
                .unwrap_or_default();
            // Two threads wait for each value, so that some `cmpxchg` lose a race and some win late.
            let guess = values[member / 2];
            self.tasks[thread] = Some(Task { place, value: values[member + 1], guess });
        }
    }

    /// A value that keeps changing the element, so that a lost update shows.
    fn contended_value(&mut self) -> u128 {
        let (bits, more) = (self.random.u128(), self.random.u128());
        if let Some(format) = Format::of(self.cell.ty) {
            return format.pack([format.ordinary(bits), format.ordinary(more)]);
        }
        match self.cell.operation {
            Operation::Rmw(Rmw::And) => bits | more,
            Operation::Rmw(Rmw::Or) => bits & more,
            _ => bits,
        }
    }

    fn add_edge_pairs(&mut self) {
        let ty = self.cell.ty;
        let edges = edge_values(ty, &mut self.random);
        // The element's space and offset in its word must not follow from the pair.
        let turn = self.random.below(2);
        let idle: Vec<usize> = (0..THREADS).filter(|&n| self.tasks[n].is_none()).collect();
        for (pair, thread) in idle.into_iter().enumerate() {
            let (old, value) = if pair < EDGES * EDGES {
                (edges[pair / EDGES], edges[pair % EDGES])
            } else {
                (self.random.u128(), self.random.u128())
            };
            let near_miss = old ^ 1 << self.random.below(ty.size() * 8);
            let guess = [old, near_miss, old ^ 1 << (ty.size() * 8 - 1), old][pair % 4];
            let place = self.take(thread / BLOCK, self.lies_in_shared(pair + turn), old);
            self.tasks[thread] = Some(Task { place, value, guess });
        }
    }

    fn into_args(self) -> Vec<Arg> {
        let size = self.cell.ty.size();
        let tasks = || self.tasks.iter().flatten();
        let mut args = vec![
            buffer(self.memory.iter().copied(), size),
            buffer(tasks().map(|task| task.place as u128), 8),
            buffer(tasks().map(|task| task.value), size),
        ];
        if let Operation::Cmpxchg { .. } = self.cell.operation {
            args.push(buffer(tasks().map(|task| task.guess), size));
            args.push(Arg::Buffer(vec![0xcc; THREADS]));
        }
        args
    }
}

fn buffer(values: impl Iterator<Item = u128>, size: usize) -> Arg {
    let mut bytes = Vec::new();
    values.for_each(|value| bytes.extend_from_slice(&value.to_le_bytes()[..size]));
    Arg::Buffer(bytes)
}

fn edge_values(ty: Type, random: &mut Random) -> [u128; EDGES] {
    if let Some(format) = Format::of(ty) {
        let edges = format.edges(random.u128());
        // The high lane takes the edges in another order, so that swapped lanes show.
        return std::array::from_fn(|n| format.pack([edges[n], edges[(n * 4 + 1) % EDGES]]));
    }
    let bits = ty.size() * 8;
    let (sign, half) = (1u128 << (bits - 1), 1u128 << (bits / 2));
    [0, 1, 2, u128::MAX, u128::MAX - 1, sign, sign - 1, sign + 1, half - 1, half, random.u128()]
}

/// The layout of a float, or of each lane of a pair.
#[derive(Clone, Copy)]
struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    paired: bool,
}

impl Format {
    fn of(ty: Type) -> Option<Self> {
        let (exponent_bits, fraction_bits) = match ty {
            Type::F16 | Type::V2f16 => (5, 10),
            Type::Bf16 | Type::V2bf16 => (8, 7),
            Type::F32 => (8, 23),
            Type::F64 => (11, 52),
            _ => return None,
        };
        Some(Self {
            exponent_bits,
            fraction_bits,
            paired: matches!(ty, Type::V2f16 | Type::V2bf16),
        })
    }

    fn sign(self) -> u128 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    fn one(self) -> u128 {
        ((1 << (self.exponent_bits - 1)) - 1) << self.fraction_bits
    }

    fn pack(self, [low, high]: [u128; 2]) -> u128 {
        if self.paired { high << 16 | low } else { low }
    }

    /// A number of either sign between 1 and 4, with a random fraction.
    fn ordinary(self, bits: u128) -> u128 {
        (self.one() + (bits & ((2 << self.fraction_bits) - 1))) | bits & self.sign()
    }

    fn edges(self, bits: u128) -> [u128; EDGES] {
        let (sign, least_normal) = (self.sign(), 1 << self.fraction_bits);
        let infinity = sign - least_normal;
        // Added to the odd number just above 1, this makes a tie.
        let half_ulp = self.one() - u128::from(self.fraction_bits + 1) * least_normal;
        [
            0,
            sign,
            1,
            sign | (least_normal - 1),
            least_normal,
            self.one() + 1,
            half_ulp,
            sign | self.ordinary(bits),
            infinity - 1,
            infinity | bits & sign,
            infinity | least_normal >> 1 | 5 | bits << 1 & sign,
        ]
    }
}
