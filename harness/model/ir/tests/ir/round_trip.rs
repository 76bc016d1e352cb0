//! What is printed reads back the same.

use crate::{EVERYTHING, ir, read};
use ir::{BigUint, Constant, ConstantKind, FloatKind, Global, Module, Type};
use proptest::{collection::vec, prelude::*, sample::select};
use std::{
    io::Write,
    process::{Command, Stdio},
};

#[test]
fn printing_is_stable_and_keeps_every_instruction() {
    let first = read(EVERYTHING);
    let second = read(&first.to_string());
    assert_eq!(second.to_string(), first.to_string());
    let operations = |module: &Module| -> Vec<_> {
        let all = module.functions.iter().flat_map(|function| function.instructions());
        all.map(|each| (each.op.clone(), each.flags, each.metadata.clone())).collect()
    };
    assert_eq!(operations(&second), operations(&first));
}

#[test]
#[ignore = "needs llvm-as-22"]
fn llvm_reads_the_sample_its_reprint_and_its_slices() {
    let slicer = ir::Slicer::new(EVERYTHING).unwrap();
    let slices =
        ["kernel", "shared_copy", "values\t", "table"].map(|name| slicer.slice(&[name], "p_"));
    for text in [EVERYTHING.into(), read(EVERYTHING).to_string()].into_iter().chain(slices) {
        let mut llvm = Command::new("llvm-as-22")
            .arg("--disable-output")
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        llvm.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        assert!(llvm.wait().unwrap().success(), "{text}");
    }
}

fn any_type() -> impl Strategy<Value = Type> {
    use FloatKind::*;
    let scalar = || {
        prop_oneof![
            (1..300u32).prop_map(Type::Int),
            select(vec![Half, BFloat, Float, Double, Fp128]).prop_map(Type::Float)
        ]
    };
    let leaf = prop_oneof![
        scalar(),
        (0..8u32).prop_map(Type::Ptr),
        (1..5u32, scalar()).prop_map(|(n, ty)| Type::vector(n, ty))
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            (0..4u64, inner.clone()).prop_map(|(len, ty)| Type::array(len, ty)),
            (vec(inner, 0..4), any::<bool>())
                .prop_map(|(fields, packed)| Type::structure(fields, packed)),
        ]
    })
}

fn any_constant(ty: Type) -> BoxedStrategy<Constant> {
    let kind = match ty {
        Type::Int(bits) => vec(any::<u8>(), 0..40)
            .prop_map(move |bytes| {
                ConstantKind::Int(BigUint::from_bytes_le(&bytes) % (BigUint::from(1u8) << bits))
            })
            .boxed(),
        // Clearing low bits makes the short values that are printed in decimal.
        Type::Float(kind) => (any::<u128>(), 0..kind.bits())
            .prop_map(move |(bits, cleared)| {
                ConstantKind::Float(bits >> (128 - kind.bits()) >> cleared << cleared)
            })
            .boxed(),
        Type::Ptr(_) => {
            select(vec![ConstantKind::Zero, ConstantKind::Undef, ConstantKind::Poison]).boxed()
        }
        _ => {
            let members = (0..).map_while(|index| Some(any_constant(ty.member(index)?.clone())));
            members.collect::<Vec<_>>().prop_map(ConstantKind::Members).boxed()
        }
    };
    kind.prop_map(move |kind| Constant { ty: ty.clone(), kind }).boxed()
}

proptest! {
    #[test]
    fn any_global(name in "\\PC{1,8}", value in any_type().prop_flat_map(any_constant)) {
        let global = Global { initializer: Some(value.clone()), line: 1, ..Global::new(name, 1, value.ty) };
        let module = Module { globals: vec![global], ..Module::default() };
        prop_assert_eq!(read(&module.to_string()).globals, module.globals);
    }
}
