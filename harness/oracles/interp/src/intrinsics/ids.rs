//! The thread ids and barriers of SPIR-V and AMDGPU.

use super::{Intrinsic, Query, intrinsic, number, nvvm};
use crate::{
    machine::{Current, pointer_space},
    memory::State,
    ops::for_each_value,
    value::{Contents, Int, Scalar, lift, mask},
};

/// A quantity with a value along each axis, and one for every axis beyond the third.
type Triple = (fn(&Current) -> [u64; 3], u64);

pub(super) fn thread_id(now: &Current) -> [u64; 3] {
    let geometry = &now.machine.geometry;
    geometry.block.position(geometry.local(now.agent.view.seat).into()).axes().map(u64::from)
}

pub(super) fn block_id(now: &Current) -> [u64; 3] {
    now.machine.geometry.grid.position(now.agent.view.seat.block.into()).axes().map(u64::from)
}

pub(super) fn block_size(now: &Current) -> [u64; 3] {
    now.machine.geometry.block.axes().map(u64::from)
}

pub(super) fn grid_size(now: &Current) -> [u64; 3] {
    now.machine.geometry.grid.axes().map(u64::from)
}

fn global_size(now: &Current) -> [u64; 3] {
    [0, 1, 2].map(|axis| grid_size(now)[axis] * block_size(now)[axis])
}

fn global_id(now: &Current) -> [u64; 3] {
    [0, 1, 2].map(|axis| block_id(now)[axis] * block_size(now)[axis] + thread_id(now)[axis])
}

pub(super) fn lane(now: &Current) -> u64 {
    now.machine.geometry.lane(now.agent.view.seat).into()
}

pub(super) fn warp_size(now: &Current) -> u64 {
    now.machine.geometry.warp_size.into()
}

fn warp(now: &Current) -> u64 {
    now.machine.geometry.warp(now.agent.view.seat).into()
}

pub(super) fn find(query: &Query) -> Option<Intrinsic> {
    match query.name.split_once('.')? {
        ("spv", name) => spirv(name, query.shape),
        ("amdgcn", name) => amdgpu(name, query.shape),
        _ => None,
    }
}

fn spirv(name: &str, shape: &str) -> Option<Intrinsic> {
    let threads = |now: &Current| u64::from(now.machine.geometry.block_size());
    let (read, beyond): Triple = match (name, shape) {
        ("group.memory.barrier.with.group.sync", "()") => return nvvm::synchronise_block(),
        ("subgroup.max.size", "i32()") => return number(warp_size),
        ("subgroup.size", "i32()") => {
            return number(move |now| {
                warp_size(now).min(threads(now) - warp(now) * warp_size(now))
            });
        }
        ("num.subgroups", "i32()") => {
            return number(move |now| threads(now).div_ceil(warp_size(now)));
        }
        ("subgroup.id", "i32()") => return number(warp),
        ("subgroup.local.invocation.id", "i32()") => return number(lane),
        _ if !matches!(shape, "i32(i32)" | "i64(i32)") => return None,
        ("num.workgroups", _) => (grid_size, 1),
        ("workgroup.size", _) => (block_size, 1),
        ("global.size", _) => (global_size, 1),
        ("group.id", _) => (block_id, 0),
        ("thread.id.in.group", _) => (thread_id, 0),
        ("thread.id", _) => (global_id, 0),
        ("global.offset", _) => (|_| [0; 3], 0),
        _ => return None,
    };
    intrinsic(move |now| {
        let (axes, width) = (read(now), now.machine.layout.bits(now.ty()) as u32);
        let along = |axis: &Int| axis.below(3).map_or(beyond, |axis| axes[axis as usize]);
        Ok(for_each_value(now.scalar(0), |axis| Scalar::exact(width, along(axis).into())).into())
    })
}

fn amdgpu(name: &str, shape: &str) -> Option<Intrinsic> {
    let axis = ["x", "y", "z"].iter().position(|axis| name.ends_with(&format!(".{axis}")));
    match (
        name.rsplit_once('.').filter(|_| axis.is_some()).map_or(name, |(stem, _)| stem),
        axis,
        shape,
    ) {
        ("workitem.id", Some(axis), "i32()") => number(move |now| thread_id(now)[axis]),
        ("workgroup.id", Some(axis), "i32()") => number(move |now| block_id(now)[axis]),
        ("wavefrontsize", None, "i32()") => number(warp_size),
        ("s.barrier", None, "()") => nvvm::synchronise_block(),
        ("mbcnt.lo" | "mbcnt.hi", None, "i32(i32,i32)") => {
            let first = if name == "mbcnt.hi" { 32 } else { 0 };
            intrinsic(move |now| {
                let below = mask((lane(now) as u32).saturating_sub(first));
                let count = |[lanes, base]: [&Int; 2]| {
                    Some(base.add(&Int::new(32, (lanes.low() & below).count_ones().into())))
                };
                Ok(lift(now.lane(0), 32, count).into())
            })
        }
        ("dispatch.ptr", None, "p()") => {
            packet(64, |now| vec![(4, 16, block_size(now)), (12, 32, global_size(now))])
        }
        ("implicitarg.ptr", None, "p()") => packet(256, |now| {
            vec![
                (0, 32, grid_size(now)),
                (12, 16, block_size(now)),
                (18, 16, [0; 3]),
                (40, 64, [0; 3]),
            ]
        }),
        _ => None,
    }
}

/// A byte offset, a width in bits, and the values along the three axes.
type Field = (u64, u32, [u64; 3]);

/// A pointer to a read-only record. What else the driver puts there is not known.
fn packet(size: u64, fields: fn(&Current) -> Vec<Field>) -> Option<Intrinsic> {
    intrinsic(move |now| {
        let mut contents = Contents::from(vec![0; size as usize]);
        contents.blur(0, size * 8, crate::value::Source::Unknown(crate::value::Cause::Hardware));
        for (offset, width, axes) in fields(now) {
            contents.pack(
                offset * 8,
                &axes.map(|x| Scalar::exact(width, x.into())).into_iter().collect(),
            );
        }
        let kind = crate::memory::Kind::Constant("the dispatch packet".into());
        let object = now.machine.memory.allocate(kind, (size, 8), |_| contents)?;
        now.machine.memory[object].state = State::ReadOnly;
        now.machine.pointer(object, pointer_space(now.ty()))
    })
}
