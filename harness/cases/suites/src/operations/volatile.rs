//! Volatile accesses, in patterns that would be optimised if they were plain.

use super::{Draft, Recipes};
use ir::{Layout, Type, space};
use launch::Launch;

/// The bytes that each thread has.
const ROOM: usize = 64;

pub(super) fn add(suite: &mut Recipes) {
    let scalars = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::I128];
    let others = [
        Type::F16,
        Type::F32,
        Type::F64,
        Type::vector(4, Type::I8),
        Type::vector(2, Type::F16),
        Type::vector(4, Type::I32),
        Type::structure(vec![Type::I8, Type::I32], false),
    ];
    for ty in scalars.into_iter().chain(others) {
        for (name, space) in
            [("generic", space::GENERIC), ("global", space::GLOBAL), ("shared", space::SHARED)]
        {
            suite.add_for(&format!("volatile/{name}"), &ty, move |draft, ty| {
                accesses(draft, ty, space, Layout::default().align(ty))
            });
        }
    }
    for ty in [Type::I32, Type::F64] {
        suite.add_for("volatile/unaligned", &ty, |draft, ty| accesses(draft, ty, space::GLOBAL, 1));
    }
}

/// A dead store, stores to neighbours, a load of what was just stored, and loads that are repeated
/// or not used.
fn accesses(draft: &mut Draft, ty: &Type, space: u32, align: u64) -> Vec<Launch> {
    let (name, pointer) = (format!("@{}_cells", draft.symbol), Type::Ptr(space));
    if space == space::SHARED {
        draft.define(&format!("{name} = addrspace(3) global [32 x [{ROOM} x i8]] undef, align 16"));
    }
    let kernel = draft.kernel();
    let (a, b) = (kernel.input("a", ty), kernel.input("b", ty));
    let first = match space {
        space::SHARED => {
            kernel.value(format!("getelementptr [{ROOM} x i8], {pointer} {name}, i32 %tid"))
        }
        space::GLOBAL => kernel.buffer(ROOM),
        _ => {
            let buffer = kernel.buffer(ROOM);
            kernel.value(format!("addrspacecast ptr addrspace(1) {buffer} to ptr"))
        }
    };
    let second = kernel.value(format!("getelementptr {ty}, {pointer} {first}, i32 1"));
    for (value, place) in [(&a, &first), (&b, &first), (&a, &second)] {
        kernel.line(format!("store volatile {ty} {value}, {pointer} {place}, align {align}"));
    }
    let loaded = [&second, &first, &first, &second]
        .map(|place| kernel.value(format!("load volatile {ty}, {pointer} {place}, align {align}")));
    loaded[..3].iter().for_each(|value| kernel.output(ty, value));
    draft.sample()
}
