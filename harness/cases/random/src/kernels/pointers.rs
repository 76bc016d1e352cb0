//! Pointers whose object or address space is only known when the kernel runs.

use super::{
    builder::{Builder, Doubt},
    control, memory,
};
use ir::{BinaryOp, CastOp, IntPredicate, Type};

/// Stores through one of two places, which may be in different address spaces, and loads both.
pub(super) fn either_place(b: &mut Builder<'_, '_>) {
    let ty = b.numeric_type();
    let align = b.alignment(&ty);
    let [first, second] = [(); 2].map(|()| {
        let (place, contents) = (memory::private_place(b, &ty, align), b.choose.constant(&ty));
        b.store(&contents.into(), &place, align);
        place
    });
    let [one, other] = [&first, &second].map(|it| b.cast(CastOp::AddrSpaceCast, it, &Type::PTR));
    let (test, value) = (control::condition(b), b.variable(&ty));
    let chosen = b.select(&test, &one, &other);
    b.store(&value, &chosen, align);
    for place in [first, second] {
        let loaded = b.load(&ty, &place, align);
        b.keep(loaded.with(value.doubt));
    }
    let fact = match b.choose.pick(&[None, Some("global"), Some("shared"), Some("local")]) {
        None => b.icmp(IntPredicate::Eq, &chosen, &one),
        Some(space) => b.intrinsic(&format!("nvvm.isspacep.{space}"), &[], &Type::I1, &[&chosen]),
    };
    b.keep(fact);
}

/// Finds an element of an array by arithmetic on its address as an integer.
pub(super) fn through_integers(b: &mut Builder<'_, '_>) {
    const LEN: u64 = 4;
    let element = b.choose.pick(&[Type::I8, Type::I16, Type::I32, Type::I64]);
    let (ty, size) = (Type::array(LEN, element.clone()), b.kernel.module.layout.align(&element));
    let (place, contents) = (memory::private_place(b, &ty, size), b.choose.constant(&ty));
    b.store(&contents.into(), &place, size);
    let (start, index) = (b.cast(CastOp::PtrToInt, &place, &Type::I64), b.index_below(LEN));
    let result = if b.choose.one_in(3) {
        let address = b.element(element, &place, &[&index]);
        let end = b.cast(CastOp::PtrToInt, &address, &Type::I64);
        b.binary(BinaryOp::Sub, &end, &start)
    } else {
        let index = b.cast(CastOp::ZExt, &index, &Type::I64);
        let offset = b.with_constant(BinaryOp::Mul, &index, size.into());
        let sum = b.binary(BinaryOp::Add, &start, &offset);
        let address = b.cast(CastOp::IntToPtr, &sum, &place.ty);
        b.load(&element, &address, size)
    };
    b.keep(result.with(Doubt::Exact));
}
