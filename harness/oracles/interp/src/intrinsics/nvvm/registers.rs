//! The special registers, and `__nvvm_reflect`.

use crate::{
    intrinsics::{Intrinsic, Query, ids, intrinsic, number},
    machine::Current,
    stop::{Result, unsupported},
    value::{Cause, Int, Scalar, Value},
};
use launch::{Counter, Dim3, Environment};

pub(super) fn find(query: &Query) -> Option<Intrinsic> {
    match (query.name, query.shape) {
        ("reflect", "i32(p)") => intrinsic(reflect),
        ("is_explicit_cluster", "i1()") => {
            number(|now| now.machine.geometry.explicit_cluster.into())
        }
        (name, "i32()" | "i64()") => register(name.strip_prefix("read.ptx.sreg.")?),
        _ => None,
    }
}

fn register(name: &str) -> Option<Intrinsic> {
    let seat = |now: &Current| now.agent.view.seat;
    let own = |now: &Current| 1 << ids::lane(now);
    match name {
        "warpsize" => number(ids::warp_size),
        "laneid" => number(ids::lane),
        "lanemask.eq" => number(own),
        "lanemask.lt" => number(move |now| own(now) - 1),
        "lanemask.le" => number(move |now| (own(now) - 1) | own(now)),
        "lanemask.ge" => number(move |now| !(own(now) - 1)),
        "lanemask.gt" => number(move |now| !(own(now) - 1) ^ own(now)),
        "cluster.ctarank" => number(move |now| now.machine.geometry.rank(seat(now).block).into()),
        "cluster.nctarank" => number(|now| now.machine.geometry.cluster.count()),
        "dynamic_smem_size" => number(|now| now.machine.launch.dynamic_shared.into()),
        // The compiler lays out shared memory, and the hardware rounds it up.
        "total_smem_size" | "aggr_smem_size" => intrinsic(|now| Ok(free(now, 0))),
        "nsmid" => picked(|_, _| Environment::NSMID.into()),
        "nwarpid" => picked(|_, _| Environment::NWARPID.into()),
        "smid" => picked(move |now, picks| picks.smid(seat(now).block.into()).into()),
        "warpid" => {
            picked(move |now, picks| picks.warpid(now.machine.geometry.warp(seat(now))).into())
        }
        "gridid" => picked(|_, picks| picks.gridid()),
        "clock" | "clock64" => counter(Counter::Clock),
        "globaltimer" | "globaltimer.lo" => counter(Counter::GlobalTimer),
        _ if let Some(index) = name.strip_prefix("pm") => {
            counter(Counter::Performance(index.parse().ok().filter(|&index| index < 8)?))
        }
        _ if let Some(index) = name.strip_prefix("envreg") => {
            let index = index.parse().ok().filter(|&index| index < 32)?;
            picked(move |_, picks| picks.envreg(index).into())
        }
        _ => component(name),
    }
}

fn component(name: &str) -> Option<Intrinsic> {
    fn axes(extent: Dim3) -> [u64; 3] {
        extent.axes().map(u64::from)
    }
    let (vector, axis) = name.rsplit_once('.')?;
    let axis = ["x", "y", "z", "w"].iter().position(|known| *known == axis)?;
    let read: fn(&Current) -> [u64; 3] = match vector {
        "tid" => ids::thread_id,
        "ntid" => ids::block_size,
        "ctaid" => ids::block_id,
        "nctaid" => ids::grid_size,
        "clusterid" => {
            |now| axes(now.machine.geometry.clusters().position(now.agent.view.seat.cluster.into()))
        }
        "nclusterid" => |now| axes(now.machine.geometry.clusters()),
        "cluster.ctaid" => {
            |now| axes(now.machine.geometry.position_in_cluster(now.agent.view.seat.block))
        }
        "cluster.nctaid" => |now| axes(now.machine.geometry.cluster),
        _ => return None,
    };
    number(move |now| read(now).get(axis).copied().unwrap_or(0))
}

fn free(now: &Current, example: u64) -> Value {
    Scalar::any(Int::new(now.machine.layout.bits(now.ty()) as u32, example.into()), Cause::Hardware)
        .into()
}

fn pick(now: &Current, read: impl Fn(&Current, Environment) -> u64) -> Value {
    match now.machine.options.environment {
        Some(picks) => {
            Scalar::exact(now.machine.layout.bits(now.ty()) as u32, read(now, picks).into()).into()
        }
        None => free(now, read(now, Environment::default())),
    }
}

fn picked(read: impl Fn(&Current, Environment) -> u64 + 'static) -> Option<Intrinsic> {
    intrinsic(move |now| Ok(pick(now, &read)))
}

fn counter(counter: Counter) -> Option<Intrinsic> {
    intrinsic(move |now| {
        let value = pick(now, |now, picks| picks.counter(counter, now.agent.counter_reads));
        now.agent.counter_reads += 1;
        Ok(value)
    })
}

fn reflect(now: &mut Current) -> Result<Value> {
    let (pointer, memory) = (now.scalar(0), &now.machine.memory);
    let size = memory
        .place(pointer)
        .map_or(0, |place| memory[place.object].size.saturating_sub(place.offset));
    let access = now.access(0, 1);
    let place = now.locate(&access, size.max(1), false)?;
    let text = now.machine.memory[place.object].contents.copy_bytes(place.offset, size);
    if text.spans().next().is_some() {
        return unsupported("__nvvm_reflect of what is not a constant string");
    }
    let answer = match text.bytes().split(|&byte| byte == 0).next() {
        Some(b"__CUDA_ARCH") => u64::from(now.machine.options.sm) * 10,
        Some(b"__CUDA_FTZ") => now.machine.module.flag("nvvm-reflect-ftz").unwrap_or(0),
        _ => 0,
    };
    Ok(Scalar::u32(answer as u32).into())
}
