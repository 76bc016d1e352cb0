//! Loads, stores, atomics and asynchronous copies.

use super::{
    Form,
    bulk::Bulk,
    elements,
    float::{Extremum, Finish, Operation},
    immediate, mbarrier,
    types::{Kind, Type},
};
use crate::{
    address::Space,
    alu::Alu,
    code::{Access, Effect, Op, Rare, Reg, Regs, Symbol, Update, Value},
    decode::{Binding, Builder, Place},
    error::{Decoded, invalid, unsupported},
    memory::JUNK,
    softfloat::{Format, Rounding},
};
use launch::trace::{Order, Scope};
use ptx::Operand;
use smallvec::SmallVec;

/// Drops the cache hints, and the cache policy operand that goes with one of them. Says whether one
/// of them exists only for global memory (9.7.9.8).
fn drop_cache_hints(f: &mut Form<'_>, least_operands: usize) -> bool {
    let is_global =
        |it: &&str| matches!(*it, "L2::cache_hint" | "L2::64B" | "L2::128B" | "L2::256B");
    let needs_global = f.modifiers.iter().any(is_global);
    if f.flag("L2::cache_hint") && f.operands.len() > least_operands {
        f.operands = &f.operands[..f.operands.len() - 1];
    }
    f.modifiers.retain(|modifier| match modifier.split_at_checked(4) {
        Some(("L1::" | "L2::", hint)) => !matches!(
            hint,
            "evict_normal"
                | "evict_unchanged"
                | "evict_first"
                | "evict_last"
                | "no_allocate"
                | "64B"
                | "128B"
                | "256B"
        ),
        _ => !matches!(*modifier, "weak" | "ca" | "cg" | "cs" | "lu" | "cv" | "wb" | "wt"),
    });
    needs_global
}

/// An access with no operands yet, and its element type.
fn access<'m>(
    b: &mut Builder<'m, '_>,
    f: &mut Form<'m>,
    effect: Effect,
    address: &'m Operand,
) -> Decoded<(Access, Type)> {
    let (space, count) = (f.space(), f.vector());
    let ty = f.ty(|ty| ty.bits() >= 8 && ty.bits() * count <= 256)?;
    let (order, scope) = match (&effect, f.order(), f.scope()) {
        (Effect::Load | Effect::Store, None, None) => (Order::Plain, Scope::System),
        (Effect::Load, Some(order @ (Order::Relaxed | Order::Acquire)), Some(scope))
        | (Effect::Store, Some(order @ (Order::Relaxed | Order::Release)), Some(scope)) => {
            (order, scope)
        }
        (Effect::Load | Effect::Store, ..) => return invalid("the ordering and scope do not fit"),
        (_, order, scope) => (order.unwrap_or(Order::Relaxed), scope.unwrap_or(Scope::Device)),
    };
    let volatile = f.flag(if order == Order::Plain { "volatile" } else { "mmio" });
    let is_atomic = !matches!(effect, Effect::Load | Effect::Store);
    let access = Access {
        effect,
        address: b.address(address, space)?,
        element: ty.bits() / 8,
        size: ty.bits() / 8 * count,
        skipped: 0,
        results: Regs::new(),
        operands: Regs::new(),
        order,
        scope,
        volatile,
        invariant: f.name == "ldu" || (f.name == "ld" && f.flag("nc")),
        is_only_global: (is_atomic && count > 1)
            || (volatile && order != Order::Plain)
            || (space == Space::Generic && ty.bits() * count == 256),
        is_async: false,
    };
    Ok((access, ty))
}

/// The first row of an access to whole words of a call's parameter, if it is sure to be legal.
fn parameter_rows<'m>(
    b: &mut Builder<'m, '_>,
    access: &Access,
    address: &'m Operand,
) -> Option<Reg> {
    if access.address.space != Space::Param || access.element < 4 {
        return None;
    }
    let (name, offset) = b.address_parts(address).ok()?;
    let Binding::Symbol(Symbol::Local(index)) = b.find(name?)? else { return None };
    let (local, offset) = (&b.code.locals[index], u32::try_from(offset).ok()?);
    let is_aligned = local.align >= access.size && offset.is_multiple_of(access.size);
    (is_aligned && offset <= local.slot.bytes.checked_sub(access.size)?)
        .then(|| local.slot.reg + offset / 4)
}

pub(super) fn load<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let needs_global = drop_cache_hints(f, 2);
    let [d, address] = f.operands()?;
    let (mut access, ty) = access(b, f, Effect::Load, address)?;
    access.is_only_global |= needs_global && access.address.space == Space::Generic;
    let places = b.vector(d, access.size / access.element)?;
    let results = places.into_iter().map(|place| b.roomy(place, ty));
    let results = results.collect::<Decoded<SmallVec<[Value; 4]>>>()?;
    if let Some(first) = parameter_rows(b, &access, address) {
        for (row, d) in (first..).step_by(access.element as usize / 4).zip(&results) {
            b.copy(d.reg, row, ty.bits());
        }
    } else {
        if f.name == "ldu" {
            for reg in [access.address.low, access.address.high] {
                b.emit(Op::Uniform(Value { reg, bits: 32 }));
            }
        }
        access.results = results.iter().map(|d| d.reg).collect();
        b.emit(Box::new(access).into());
    }
    for (index, &d) in results.iter().enumerate() {
        // The elements of a destination must differ (6.4.3).
        if results[..index].iter().any(|earlier| earlier.reg == d.reg) {
            let junk = b.constant(JUNK.into(), d.bits);
            b.copy(d.reg, junk, d.bits);
        }
        let filled = if ty.is_signed() { ty.bits() } else { ty.bits().max(32) };
        b.extend(d, Value { bits: filled, ..d }, ty.is_signed());
    }
    Ok(())
}

pub(super) fn store<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    if f.flag("async") {
        return asynchronous(b, f, store);
    }
    if f.flag("bulk") {
        return clear(b, f);
    }
    let needs_global = drop_cache_hints(f, 2);
    let [address, x] = f.operands()?;
    let (mut access, ty) = access(b, f, Effect::Store, address)?;
    access.is_only_global |= needs_global && access.address.space == Space::Generic;
    for place in b.vector(x, access.size / access.element)? {
        if matches!(place, Place::Written(Operand::Name(name)) if name == "_") {
            return unsupported("a store with a sink element");
        }
        access.operands.push(b.chopped(place, ty)?.reg);
    }
    if let Some(first) = parameter_rows(b, &access, address) {
        for (row, &x) in (first..).step_by(access.element as usize / 4).zip(&access.operands) {
            b.copy(row, x, ty.bits());
        }
    } else {
        b.emit(Box::new(access).into());
    }
    Ok(())
}

/// `st.bulk`
fn clear<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    f.ignore(&["weak"]);
    let [address, size, value] = f.operands()?;
    if immediate(value)? != 0 {
        return invalid("st.bulk stores only zeros");
    }
    let size = b.source(size, Type::B64).or_else(|_| b.source(size, Type::B32))?;
    let address = b.address(address, f.space())?;
    b.rare(Rare::Clear { address, size });
    Ok(())
}

/// `st.async` and `red.async`, which here complete at once. Using their data early is a race.
fn asynchronous<'m>(
    b: &mut Builder<'m, '_>,
    f: &mut Form<'m>,
    plain: fn(&mut Builder<'m, '_>, &mut Form<'m>) -> Decoded,
) -> Decoded {
    f.ignore(&["mbarrier::complete_tx::bytes"]);
    let [to, _, mbarrier] = f.operands else { return plain(b, f) };
    let space =
        if f.modifiers.contains(&"shared::cluster") { Space::Cluster } else { Space::Generic };
    let check =
        Bulk::CheckRemoteStore { to: b.address(to, space)?, mbarrier: b.address(mbarrier, space)? };
    b.rare(Rare::Bulk(check));
    f.operands = &f.operands[..2];
    if f.name == "st" {
        f.ignore(&["cluster"]);
    }
    plain(b, f)?;
    let Some(Op::Access(access)) = b.code.ops.last_mut() else { return f.unknown() };
    access.is_async = true;
    let (space, bytes) = (access.address.space, access.size);
    let (address, operand) = (b.address(mbarrier, space)?, Value { reg: b.word(bytes), bits: 32 });
    let action = mbarrier::Action::CompleteTransfers;
    let (result, order, scope, is_async) = (None, Order::Release, Scope::Cluster, true);
    let signal = mbarrier::Mbarrier { action, address, operand, result, order, scope, is_async };
    b.rare(Rare::Mbarrier(signal));
    Ok(())
}

pub(super) fn atomic<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    if f.name == "red" && f.flag("async") {
        return asynchronous(b, f, atomic);
    }
    const OPERATIONS: [&str; 10] =
        ["and", "or", "xor", "cas", "exch", "add", "inc", "dec", "min", "max"];
    let operation = f.take(|modifier| OPERATIONS.contains(&modifier).then_some(modifier));
    let Some(operation) = operation else { return f.unknown() };
    let returns = f.name == "atom";
    drop_cache_hints(f, 2 + usize::from(returns) + usize::from(operation == "cas"));
    let (d, address, expected, x) = match (f.operands, returns, operation) {
        ([d, address, expected, x], true, "cas") => (Some(d), address, Some(expected), x),
        (_, _, "cas") => return f.miscounted(),
        ([d, address, x], true, _) => (Some(d), address, None, x),
        ([address, x], false, _) => (None, address, None, x),
        _ => return f.miscounted(),
    };
    let (mut access, ty) = access(b, f, Effect::CompareSwap(0), address)?;
    if matches!(access.address.space, Space::Const | Space::Param) || ty.width < 16 {
        return invalid("no atomic has this state space or type");
    }
    access.effect = match expected {
        Some(_) if access.size > access.element => return invalid("cas has no vector form"),
        Some(expected) => Effect::CompareSwap(b.source(expected, ty)?.reg),
        None => Effect::Update(update(f, operation, ty)?),
    };
    let count = access.size / access.element;
    for place in b.vector(x, count)? {
        access.operands.push(b.source(place, ty)?.reg);
    }
    match d {
        Some(Operand::Name(name)) if name == "_" => {
            access.results = (0..count).map(|_| b.sink(ty).reg).collect();
        }
        Some(d) => {
            for place in b.vector(d, count)? {
                access.results.push(b.destination(place, ty)?.reg);
            }
        }
        None => {}
    }
    elements::emit_atomic(b, access, ty);
    Ok(())
}

fn update(f: &mut Form<'_>, operation: &str, ty: Type) -> Decoded<Update> {
    if let Some(format) = ty.format() {
        let noftz = f.flag("noftz");
        let extremum = Extremum { format, is_max: operation == "max", spreads_nan: false };
        let is_add = match operation {
            "add" => true,
            "min" | "max" if ty.width == 16 => false,
            _ => return invalid("no atomic has this operation and type"),
        };
        return Ok(Box::new(move |old, x, is_global| {
            let finish = Finish::new(
                format,
                Rounding::Nearest,
                is_global && format == Format::F32 && !noftz,
            );
            let element = |[old, x, ..]: [u64; 4]| match is_add {
                true => Operation::Add.apply([old, x, 0], finish),
                false => extremum.of(old, x),
            };
            ty.each([old as u64, x as u64, 0, 0], element).into()
        }));
    }
    let number = move |bits: &u128| ty.integer(*bits as u64);
    Ok(match operation {
        "exch" if ty.width >= 32 => Box::new(|_, x, _| x),
        _ if !ty.is_word() || ty.width < 32 => {
            return invalid("no atomic has this operation and type");
        }
        "and" => Box::new(|old, x, _| old & x),
        "or" => Box::new(|old, x, _| old | x),
        "xor" => Box::new(|old, x, _| old ^ x),
        _ if ty.kind == Kind::Bits => return invalid("this operation needs an integer type"),
        "add" => Box::new(|old, x, _| old + x),
        "inc" => Box::new(|old, x, _| if old >= x { 0 } else { old + 1 }),
        "dec" => Box::new(|old, x, _| if old == 0 || old > x { x } else { old - 1 }),
        "min" => Box::new(move |old, x, _| std::cmp::min_by_key(old, x, number)),
        _ => Box::new(move |old, x, _| std::cmp::max_by_key(old, x, number)),
    })
}

/// `cp.async` and its relatives.
pub(super) fn copy<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    if !f.flag("async") {
        return f.unknown();
    }
    if f.flag("mbarrier") {
        return mbarrier::after_copies(b, f);
    }
    if f.flag("commit_group") {
        b.rare(Rare::CommitCopies);
    } else if f.flag("wait_all") {
        b.rare(Rare::CommitCopies);
        b.rare(Rare::AwaitCopies(0));
    } else if f.flag("wait_group") {
        let [pending] = f.operands()?;
        b.rare(Rare::AwaitCopies(immediate(pending)? as usize));
    } else {
        drop_cache_hints(f, 3);
        let [to, from, size, rest @ ..] = f.operands else { return f.miscounted() };
        let size = match (f.space(), f.space(), immediate(size)?) {
            (Space::Shared, Space::Global, size @ (4 | 8 | 16)) => size as u32,
            _ => return invalid("cp.async copies 4, 8 or 16 bytes from global to shared memory"),
        };
        let all = b.word(size);
        let valid = match rest {
            [] => all,
            [valid] if let Ok(valid) = b.source(valid, Type::U32) => valid.reg,
            [ignored] => {
                let (ignored, none) = (b.source(ignored, Type::PRED)?, b.word(0));
                b.compute(Alu::Select, &[none, all, ignored.reg])
            }
            _ => return f.miscounted(),
        };
        let (to, from) = (b.address(to, Space::Shared)?, b.address(from, Space::Global)?);
        b.rare(Rare::StartCopy { to, from, size, valid });
    }
    Ok(())
}

pub(super) fn discard<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    f.one_of(&[("L2", ())])?;
    let [address, size] = f.operands()?;
    if immediate(size)? != 128 {
        return invalid("discard takes 128 bytes");
    }
    let address = b.address(address, f.space())?;
    b.rare(Rare::Discard(address));
    Ok(())
}

/// Instructions about caches, which the simulator does not have.
pub(super) fn hint<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    f.space();
    drop_cache_hints(f, 0);
    f.ignore(&["L1", "L2", "tensormap"]);
    if let ("createpolicy", [policy, ..]) = (f.name, f.operands) {
        f.ignore(&["range", "fractional", "cvt"]);
        let ty = f.ty(|ty| ty == Type::B64)?;
        let (policy, opaque) = (b.destination(policy, ty)?, b.constant(0, 64));
        b.copy(policy.reg, opaque, 64);
    }
    Ok(())
}
