//! Scoped atomics, address spaces, cache hints and asynchronous copies.

use crate::{
    intrinsics::{Intrinsic, Query, intrinsic, nothing},
    machine::{Access, Current, pointer_space},
    memory::{Kind, Place},
    ops::{Denormals, Flush, Update},
    stop::{Result, undefined, unsupported},
    value::{Contents, Scalar, Value},
};
use ir::{RmwOp, Type, space};
use launch::trace::{Order, Scope};

/// A thread's `cp.async` operations that it has not waited for.
#[derive(Default)]
pub(crate) struct Copies {
    /// Oldest first, each with the number of groups that were committed before it.
    pending: Vec<(u64, Scalar, Contents)>,
    committed: u64,
}

pub(super) fn find(query: &Query) -> Option<Intrinsic> {
    let words: Vec<&str> = query.name.split('.').collect();
    match (&words[..], query.shape) {
        (["atomic", operation, "gen", "i" | "f", "cta"], _) => {
            atomic(query, operation, Scope::Block)
        }
        (["atomic", operation, "gen", "i" | "f", "sys"], _) => {
            atomic(query, operation, Scope::System)
        }
        (
            ["atomic", "load", operation @ ("inc" | "dec"), "32"]
            | ["atomic", "load", operation @ "add"],
            _,
        ) => atomic(query, operation, Scope::Device),
        (["ldg" | "ldu", "global", "i" | "f" | "p"], shape) if shape.ends_with("(p,i32)") => {
            let result = &query.signature.result;
            intrinsic(|now| {
                let align = now.number(1, "an alignment")?.max(1);
                now.load(global(now, Access { invariant: true, ..now.access(0, align) })?, now.ty())
            })
            .filter(|_| result.is_sized() && !result.is_aggregate())
        }
        (["ptr", _, "to", _] | ["internal", "addrspace", "wrap"], "p(p)") => intrinsic(|now| {
            let (from, to) = (pointer_space(now.arg_type(0)), pointer_space(now.ty()));
            Ok(now
                .machine
                .memory
                .cast_space(now.scalar(0), from, to, now.machine.layout.pointer_bits(to))
                .into())
        }),
        (["isspacep", space @ ..], "i1(p)") => is_in_space(space),
        (["mapa"] | ["mapa", "shared", "cluster"], "p(p,i32)") => intrinsic(map_to_block),
        (["getctarank"] | ["getctarank", "shared", "cluster"], "i32(p)") => intrinsic(|now| {
            let (.., block) = shared(now)?;
            Ok(Scalar::u32(now.machine.geometry.rank(block)).into())
        }),
        (["prefetch" | "prefetchu", ..], "(p)")
        | (["griddepcontrol", "wait"] | ["griddepcontrol", "launch", "dependents"], "()")
        | (["pm", "event", "mask"], "(i16)") => nothing(),
        (["applypriority", ..], "(p,i64)") => intrinsic(|now| {
            global(now, now.access(0, 1))?;
            match now.scalar(0).bits() % 128 {
                0 => Ok(Value::void()),
                _ => undefined("applypriority needs an address that is aligned to 128 bytes"),
            }
        }),
        (["discard", .., "L2"], "(p,i64)") => intrinsic(|now| {
            let access = global(now, now.access(0, 128))?;
            now.store_bytes(access, Contents::undef(128)).map(|()| Value::void())
        }),
        (["st", "bulk"] | ["st", "bulk", "shared", "cta"], "(p,i64,i64)") => intrinsic(clear),
        (["cp", "async", "ca" | "cg", "shared", "global", size, rest @ ..], shape) => {
            let size = size.parse().ok().filter(|size| matches!(size, 4 | 8 | 16))?;
            matches!((rest, shape), ([], "(p,p)") | (["s"], "(p,p,i32)")).then_some(())?;
            intrinsic(move |now| start_copy(now, size))
        }
        (["cp", "async", "commit", "group"], "()") => intrinsic(|now| {
            now.agent.copies.committed += 1;
            Ok(Value::void())
        }),
        (["cp", "async", "wait", "all"], "()") => intrinsic(|now| finish_copies(now, u64::MAX)),
        (["cp", "async", "wait", "group"], "(i32)") => intrinsic(|now| {
            let newest = now.number(0, "a count of groups")?;
            finish_copies(now, now.agent.copies.committed.saturating_sub(newest))
        }),
        _ => None,
    }
}

fn atomic(query: &Query, operation: &str, scope: Scope) -> Option<Intrinsic> {
    let (ty, params) = (&query.signature.result, &query.signature.params);
    let count = if operation == "cas" { 3 } else { 2 };
    (params.len() == count && params[0].is_ptr() && params[1..].iter().all(|param| param == ty))
        .then_some(())?;
    let op = match (operation, ty) {
        ("add", _) if ty.scalar().is_float() => Some(RmwOp::FAdd),
        (_, Type::Int(16 | 32 | 64 | 128)) => match operation {
            "cas" => None,
            "exch" => Some(RmwOp::Xchg),
            "inc" => Some(RmwOp::UIncWrap),
            "dec" => Some(RmwOp::UDecWrap),
            "add" | "min" | "max" | "and" | "or" | "xor" => Some(operation.parse().ok()?),
            _ => return None,
        },
        _ => return None,
    };
    intrinsic(move |now| {
        let size = now.machine.layout.store_size(now.ty());
        let access = Access { order: Order::Relaxed, scope, ..now.access(0, size) };
        let Some(op) = op else {
            let [old, _] =
                now.compare_swap(Access { failure: Some(Order::Relaxed), ..access }, false)?;
            return Ok(old.into());
        };
        let mut context = now.context(now.ty(), now.ty());
        // `atom.add.f32` flushes in some spaces and not in others.
        if *now.ty() == Type::F32 {
            context.denormals =
                Denormals { input: Flush::MayKeepingSign, output: Flush::MayKeepingSign };
        }
        now.update(access, Update::new(op, &context), now.arg(1))
    })
}

/// The object that the first argument points into.
fn target<'a>(now: &'a Current) -> Result<(Place, &'a Kind)> {
    match now.machine.memory.place(now.scalar(0)) {
        Some(place) => Ok((place, &now.machine.memory[place.object].kind)),
        None => unsupported("an address that points into no known object"),
    }
}

fn global<'a>(now: &Current, access: Access<'a>) -> Result<Access<'a>> {
    match now
        .machine
        .memory
        .place(access.pointer)
        .map(|place| &now.machine.memory[place.object].kind)
    {
        Some(kind) if !kind.is_in(space::GLOBAL) => {
            undefined(format!("{kind} is not in global memory"))
        }
        _ => Ok(access),
    }
}

/// The place, variable and block of the shared memory that the first argument points to.
pub(super) fn shared(now: &Current) -> Result<(Place, ir::GlobalId, u32)> {
    match target(now)? {
        (place, &Kind::Shared { global, block, .. }) => Ok((place, global, block)),
        (_, kind) => undefined(format!("{kind} is not in shared memory")),
    }
}

/// What a place in the thread's own shared memory is in another block.
pub(super) fn in_block(now: &mut Current, place: Place, other: u32) -> Result<Place> {
    match now.machine.memory[place.object].kind {
        Kind::Shared { global, block, .. } if block == now.agent.view.seat.block => {
            Ok(Place { object: now.machine.shared_variable(global, other)?, ..place })
        }
        ref kind => undefined(format!("{kind} is not in the block's own shared memory")),
    }
}

fn is_in_space(words: &[&str]) -> Option<Intrinsic> {
    let space = match words {
        ["global"] => space::GLOBAL,
        ["const"] => space::CONST,
        ["local"] => space::LOCAL,
        ["shared"] => space::SHARED,
        ["shared", "cluster"] => space::SHARED_CLUSTER,
        _ => return None,
    };
    intrinsic(move |now| {
        let inside = match target(now)?.1 {
            Kind::Shared { block, .. } if space == space::SHARED => {
                *block == now.agent.view.seat.block
            }
            // The compiler decides where a parameter is.
            kind @ (Kind::Parameter { .. } | Kind::External(_) | Kind::Function { .. }) => {
                return unsupported(format!("the address space of {kind}"));
            }
            kind => kind.is_in(space),
        };
        Ok(Scalar::bool(inside).into())
    })
}

fn map_to_block(now: &mut Current) -> Result<Value> {
    let (rank, geometry) = (now.number(1, "a block's rank")?, now.machine.geometry);
    let (place, global, _) = shared(now)?;
    if rank >= geometry.cluster.count() {
        return undefined(format!("the cluster has no block of rank {rank}"));
    }
    let block = geometry.block_of(now.agent.view.seat.cluster, rank as u32);
    let (object, space) = (now.machine.shared_variable(global, block)?, pointer_space(now.ty()));
    Ok(now
        .machine
        .memory
        .pointer(Place { object, ..place }, space, now.machine.layout.pointer_bits(space))
        .into())
}

/// `st.bulk`.
fn clear(now: &mut Current) -> Result<Value> {
    let (len, access) = (now.number(1, "the length of a fill")?, now.access(0, 8));
    shared(now)?;
    now.locate(&access, len, true)?;
    if !len.is_multiple_of(8) || now.scalar(2).bits() != 0 {
        return undefined("st.bulk must store zeros, in a multiple of 8 bytes");
    }
    now.store_bytes(access, vec![0; len as usize].into()).map(|()| Value::void())
}

/// Until the thread waits for the copy, its destination may hold anything.
fn start_copy(now: &mut Current, size: u64) -> Result<Value> {
    let len = if now.arg_count() == 3 { now.number(2, "the length of a copy")? } else { size };
    if len > size {
        return undefined(format!("cp.async of {size} bytes from a source of {len}"));
    }
    let mut bytes = Contents::from(vec![0; size as usize]);
    if len > 0 {
        bytes.paste_bytes(0, now.load_bytes(now.access(1, size), len)?);
    }
    now.store_bytes(now.access(0, size), Contents::undef(size))?;
    let copy = (now.agent.copies.committed, now.scalar(0).clone(), bytes);
    now.agent.copies.pending.push(copy);
    Ok(Value::void())
}

/// Completes the copies of the first `groups` groups.
pub(super) fn finish_copies(now: &mut Current, groups: u64) -> Result<Value> {
    let done: Vec<_> =
        now.agent.copies.pending.extract_if(.., |(group, ..)| *group < groups).collect();
    for (_, pointer, bytes) in done {
        now.store_bytes(Access::plain(&pointer, space::SHARED, 1), bytes)?;
    }
    Ok(Value::void())
}
