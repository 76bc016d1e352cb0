//! The types that the suite covers, and their names in ids.

use ir::{BigUint, Constant, ConstantKind, Module, Type};

pub(super) const INTEGER_WIDTHS: [u32; 10] = [1, 5, 8, 16, 24, 32, 48, 64, 128, 160];
pub(super) const FLOATS: [Type; 4] = [Type::F16, Type::BF16, Type::F32, Type::F64];

fn vectors(shapes: &[(u32, Type)]) -> impl Iterator<Item = Type> {
    shapes.iter().map(|(lanes, element)| Type::vector(*lanes, element.clone()))
}

/// Those that NVPTX keeps in one register, and some that it must split or widen.
pub(super) fn integers() -> Vec<Type> {
    let shapes = [
        (8, Type::I1),
        (4, Type::Int(4)),
        (2, Type::I8),
        (4, Type::I8),
        (2, Type::I16),
        (2, Type::I32),
        (3, Type::I64),
    ];
    INTEGER_WIDTHS.map(Type::Int).into_iter().chain(vectors(&shapes)).collect()
}

pub(super) fn floats() -> Vec<Type> {
    let shapes = [(2, Type::F16), (2, Type::BF16), (2, Type::F32), (3, Type::F16)];
    FLOATS.into_iter().chain(vectors(&shapes)).collect()
}

pub(super) fn all_vectors() -> Vec<Type> {
    let shapes = [
        (3, Type::I1),
        (1, Type::I32),
        (3, Type::I8),
        (8, Type::I8),
        (16, Type::I8),
        (3, Type::I16),
        (4, Type::I16),
        (5, Type::I32),
        (4, Type::I32),
        (2, Type::I64),
        (2, Type::I128),
        (2, Type::Int(24)),
        (8, Type::F16),
        (4, Type::BF16),
        (3, Type::F32),
        (4, Type::F32),
        (8, Type::F32),
        (2, Type::F64),
    ];
    let common = integers().into_iter().chain(floats()).filter(|ty| ty.lanes().is_some());
    common.chain(vectors(&shapes)).collect()
}

pub(super) fn aggregates() -> Vec<Type> {
    let plain = |fields: &[Type]| Type::structure(fields.into(), false);
    let packed = |fields: &[Type]| Type::structure(fields.into(), true);
    vec![
        plain(&[Type::I8, Type::I32]),
        plain(&[Type::I1, Type::I64, Type::I16]),
        plain(&[Type::F16, Type::F32, Type::BF16, Type::F64]),
        plain(&[Type::I8, Type::I128]),
        plain(&[Type::Int(24), Type::I8]),
        plain(&[Type::vector(3, Type::I16), Type::I16, Type::I16]),
        plain(&[Type::I8, Type::vector(4, Type::I8), Type::vector(3, Type::F32), Type::I8]),
        plain(&[Type::I16, plain(&[]), Type::array(0, Type::I64), Type::I8]),
        plain(&[Type::I8, packed(&[Type::I8, Type::I64]), Type::I32]),
        packed(&[Type::I8, Type::I32]),
        packed(&[Type::I8, Type::F16, Type::F64, Type::I16]),
        packed(&[Type::I8, Type::vector(2, Type::F16), Type::vector(2, Type::I32)]),
        Type::array(3, Type::I8),
        Type::array(4, Type::I1),
        Type::array(5, Type::F16),
        Type::array(4, Type::F32),
        Type::array(2, Type::I128),
        Type::array(2, Type::F128),
        Type::array(2, Type::Int(48)),
        Type::array(2, Type::vector(3, Type::I8)),
        Type::array(2, Type::array(3, Type::I16)),
        Type::array(2, plain(&[Type::I32, Type::I8])),
    ]
}

/// Everything that is moved, stored and passed.
pub(super) fn data() -> Vec<Type> {
    let scalars = INTEGER_WIDTHS.map(Type::Int).into_iter().chain(FLOATS).chain([Type::F128]);
    scalars.chain(all_vectors()).chain(aggregates()).collect()
}

/// As in an intrinsic's name, but a struct is `struct_i8_i32_end`, or `packed_…`.
pub(super) fn name(ty: &Type) -> String {
    match ty {
        Type::Array(len, element) => format!("a{len}{}", name(element)),
        Type::Struct(body) => {
            let fields: String = body.fields.iter().map(|field| name(field) + "_").collect();
            format!("{}_{fields}end", if body.packed { "packed" } else { "struct" })
        }
        _ => ty.mangled(),
    }
}

/// The bits of an integer or float, or of a vector's element.
pub(super) fn width(ty: &Type) -> u32 {
    match ty.scalar() {
        Type::Int(bits) => *bits,
        Type::Float(kind) => kind.bits(),
        _ => 0,
    }
}

/// Whether any bytes at all make a value of this type.
pub(super) fn is_whole_bytes(ty: &Type) -> bool {
    !ty.any(&mut |part| matches!(part, Type::Int(bits) if bits % 8 != 0))
}

/// A constant whose scalars have the low bits of what `scalar` returns for their type.
pub(super) fn constant(ty: &Type, scalar: &mut impl FnMut(&Type) -> Vec<u8>) -> Constant {
    let mut bits = || BigUint::from_bytes_le(&scalar(ty)) % (BigUint::from(1u8) << width(ty));
    let kind = match ty {
        Type::Int(_) => ConstantKind::Int(bits()),
        Type::Float(_) => ConstantKind::Float(bits().try_into().unwrap_or_default()),
        _ => ConstantKind::Members(
            (0..).map_while(|index| Some(constant(ty.member(index)?, scalar))).collect(),
        ),
    };
    Constant { ty: ty.clone(), kind }
}

pub(super) fn spell(constant: &Constant) -> String {
    Module::default().show(constant).to_string()
}

/// An integer, in every lane if `ty` is a vector.
pub(super) fn splat(ty: &Type, value: i128) -> String {
    spell(&constant(ty, &mut |scalar| super::edges::integer(scalar, value)))
}
