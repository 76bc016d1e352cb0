//! Launches for a function that is a kernel already.

use crate::{
    leaf::{bits, insert_bits, is_passable, leaves},
    pool::{Pools, integer_cell},
    screen::Screen,
    survey::Survey,
};
use ir::{Function, Param, Type, space};
use launch::{Arg, Dim3, Launch, Random};

const DYNAMIC_SHARED_BYTES: u32 = 32 << 10;
/// For a kernel whose threads each work on many elements.
const LARGE_BUFFER_BYTES: usize = 64 << 10;
const LEAST_WIDE_BLOCK: u64 = 64;
const WIDEST_BLOCK: u64 = 1024;

pub(crate) fn launches(
    kernel: &Function,
    name: &str,
    survey: &Survey<'_>,
    screen: &mut Screen,
    random: &mut Random,
) -> Vec<Launch> {
    if let Some(param) = kernel.params.iter().find(|param| !can_be_passed(param)) {
        screen.note_limit(format!(
            "a launch cannot pass a kernel an argument of type `{}`",
            passed_type(param)
        ));
        return Vec::new();
    }
    let mut pools = survey.pools();
    let promised = kernel.params.iter().map(|param| param.attrs.dereferenceable).max();
    let small = survey.pointee_size(promised.unwrap_or(0).max(1024));
    let has_dynamic_shared = survey
        .globals()
        .any(|global| global.space == space::SHARED && global.initializer.is_none());
    // Reading shared memory that was never written is a sign of too small a block.
    let has_shared = survey.globals().any(|global| global.space == space::SHARED);
    let mut choose = |(grid, block): (Dim3, Dim3), buffer_len| -> (Vec<_>, Vec<_>) {
        let (tries, wanted) = match (kernel.params.len(), block.count(), buffer_len) {
            (0, ..) => (1, 1),
            (_, 1, ..LARGE_BUFFER_BYTES) => (96, 24),
            (_, LEAST_WIDE_BLOCK.., _) => (6, 2),
            _ => (24, 4),
        };
        let candidates = (0..tries).map(|index| {
            let mut draw =
                Draw { survey, pools: &mut pools, random, buffer_len, modest: index % 2 == 1 };
            let args = kernel.params.iter().map(|param| draw.arg(param)).collect();
            Launch {
                dynamic_shared: if has_dynamic_shared { DYNAMIC_SHARED_BYTES } else { 0 },
                // A size of 0 leaves it to the launch.
                cluster: kernel
                    .attrs
                    .cluster_dim
                    .contains(&0)
                    .then(|| dims(&kernel.attrs.cluster_dim)),
                ..Launch::new(name, grid, block, args)
            }
        });
        let defined = screen.first_defined(candidates, wanted).into_iter();
        defined.partition(|launch| !(has_shared && screen.depends_on_undef(launch)))
    };
    for buffer_len in [small, LARGE_BUFFER_BYTES] {
        let (mut sound, mut doubtful) = (Vec::new(), Vec::new());
        for shape in shapes(kernel) {
            let (more, less) = choose(shape, buffer_len);
            sound.extend(more);
            doubtful.extend(less);
        }
        if doubtful.iter().any(|launch| launch.block.count() > 1) {
            let mut wide = wide_shapes(kernel).map(|shape| choose(shape, LARGE_BUFFER_BYTES).0);
            sound.extend(wide.find(|launches| !launches.is_empty()).unwrap_or_default());
        }
        if let Some(chosen) = [sound, doubtful].into_iter().find(|launches| !launches.is_empty()) {
            return chosen;
        }
    }
    let holds_pointer =
        |param: &Param| !passed_type(param).is_ptr() && passed_type(param).any(&mut Type::is_ptr);
    if kernel.params.iter().any(holds_pointer) || survey.loads_pointers() {
        screen.note_limit(
            "a launch cannot pass a kernel pointers inside a struct or a buffer".into(),
        );
    }
    Vec::new()
}

/// The type of the bytes that a launch passes.
pub(crate) fn passed_type(param: &Param) -> &Type {
    param.attrs.byval.as_ref().unwrap_or(&param.ty)
}

fn can_be_passed(param: &Param) -> bool {
    match passed_type(param) {
        Type::Ptr(space) if param.attrs.byval.is_none() => {
            [space::GENERIC, space::GLOBAL].contains(space)
        }
        // No rule says how a launch lays out the lanes of a vector of odd widths.
        ty => is_passable(ty) && (param.attrs.byval.is_some() || !ty.any(&mut has_odd_lanes)),
    }
}

fn has_odd_lanes(ty: &Type) -> bool {
    let bits = bits(ty.scalar());
    ty.lanes().is_some() && (bits < 8 || !bits.is_power_of_two())
}

/// The grids and blocks to try. Many small kernels are free of races only with one thread.
fn shapes(kernel: &Function) -> Vec<(Dim3, Dim3)> {
    let attrs = &kernel.attrs;
    let cluster = dims(&attrs.cluster_dim);
    let two_clusters = Dim3 { x: cluster.x.saturating_mul(2), ..cluster };
    if !attrs.reqntid.is_empty() {
        return vec![(two_clusters, dims(&attrs.reqntid)), (cluster, dims(&attrs.reqntid))];
    }
    let most = if attrs.maxntid.is_empty() { 32 } else { dims(&attrs.maxntid).count().min(32) };
    let block = Dim3::from(most as u32);
    vec![(two_clusters, block), (cluster, block), (cluster, Dim3::ONE)]
}

/// Ever larger blocks, for a kernel that counts on its threads to fill a shared array.
fn wide_shapes(kernel: &Function) -> impl Iterator<Item = (Dim3, Dim3)> {
    let attrs = &kernel.attrs;
    let most = if attrs.maxntid.is_empty() { u64::MAX } else { dims(&attrs.maxntid).count() };
    std::iter::successors(Some(LEAST_WIDE_BLOCK), |threads| Some(threads * 2))
        .take_while(move |&threads| attrs.reqntid.is_empty() && threads <= most.min(WIDEST_BLOCK))
        .map(|threads| (dims(&attrs.cluster_dim), Dim3::from(threads as u32)))
}

fn dims(sizes: &[u32]) -> Dim3 {
    let size = |axis| sizes.get(axis).copied().unwrap_or(1).max(1);
    Dim3::new(size(0), size(1), size(2))
}

struct Draw<'a, 'b> {
    survey: &'a Survey<'a>,
    pools: &'a mut Pools<'b>,
    random: &'a mut Random,
    buffer_len: usize,
    /// Whether integers are small, as sizes and strides must be.
    modest: bool,
}

impl Draw<'_, '_> {
    fn arg(&mut self, param: &Param) -> Arg {
        if param.ty.is_ptr() && param.attrs.byval.is_none() {
            return Arg::Buffer(self.survey.draw_memory(self.buffer_len, self.pools, self.random));
        }
        let (layout, ty) = (self.survey.layout(), passed_type(param));
        let mut bytes = vec![0; layout.alloc_size(ty) as usize];
        for leaf in leaves(layout, ty).into_iter().filter(|leaf| !leaf.ty.is_ptr()) {
            let cell = if self.modest && leaf.ty.is_int() {
                let exponent = 1 + self.random.below(7);
                integer_cell(&leaf.ty, self.random.below(1 << exponent) as i128)
            } else {
                self.pools.draw(&leaf.ty, self.random)
            };
            insert_bits(&mut bytes, leaf.bit_offset, bits(&leaf.ty), &cell);
        }
        Arg::Scalar(bytes)
    }
}
