//! The rules of constants, with those of the instructions that a constant can hold.

use super::{Checked, require, same_type};
use crate::{BinaryOp, CastOp, Constant, ConstantExpr, ConstantKind, Flags, Module, Symbol, Type};

pub(super) fn check(module: &Module, constant: &Constant) -> Checked {
    let mut result = Ok(());
    constant.visit(&mut |part| {
        if result.is_ok() {
            result = check_outermost(module, part);
        }
    });
    result
}

fn check_outermost(module: &Module, Constant { ty, kind }: &Constant) -> Checked {
    match (kind, ty) {
        (ConstantKind::Int(value), Type::Int(bits)) if value.bits() <= u64::from(*bits) => Ok(()),
        (ConstantKind::Float(bits), Type::Float(kind))
            if 128 - bits.leading_zeros() <= kind.bits() =>
        {
            Ok(())
        }
        (ConstantKind::Zero, _) if !ty.is_int() && !ty.is_float() => Ok(()),
        (ConstantKind::Undef | ConstantKind::Poison, _) => Ok(()),
        (ConstantKind::Metadata(_), Type::Opaque(_)) => Ok(()),
        (ConstantKind::Bytes(bytes), _) => {
            same_type(&Type::array(bytes.len() as u64, Type::I8), ty, "this string")
        }
        (ConstantKind::Members(members), Type::Vector(..) | Type::Array(..) | Type::Struct(_)) => {
            let (count, expected) = (members.len() as u64, ty.member_count());
            require!(count == expected, "`{ty}` has {expected} members, not {count}");
            let types = (0..).map_while(|index| ty.member(index));
            members
                .iter()
                .zip(types)
                .try_for_each(|(member, ty)| same_type(&member.ty, ty, "a member"))
        }
        (ConstantKind::Symbol(symbol), _) => {
            let expected = match *symbol {
                Symbol::Global(id) => {
                    module.globals.get(id.index()).map(|global| match global.unsupported {
                        Some(_) => ty.clone(),
                        None => Type::Ptr(global.space),
                    })
                }
                Symbol::Function(id) => {
                    module.functions.get(id.index()).map(|function| match function.unsupported {
                        Some(_) => ty.clone(),
                        None => Type::PTR,
                    })
                }
                Symbol::Alias(id) => {
                    module.aliases.get(id.index()).map(|alias| alias.target.ty.clone())
                }
            };
            let expected = expected.ok_or("a constant names a symbol that the module lacks")?;
            require!(
                *ty == expected,
                "`@{}` has type `{expected}`, not `{ty}`",
                module.symbol_name(*symbol)
            );
            Ok(())
        }
        (ConstantKind::Expr(expr), _) => match &**expr {
            ConstantExpr::Cast { op, value } => check_cast(module, *op, &value.ty, ty),
            ConstantExpr::Binary { op, flags, lhs, rhs } => {
                check_flags(*flags, binary_flags(*op))?;
                check_binary(*op, &lhs.ty, &rhs.ty)?;
                same_type(ty, &lhs.ty, "the result")
            }
            ConstantExpr::GetElementPtr { flags, element, base, indices } => {
                check_flags(*flags, address_flags())?;
                let indices: Vec<_> =
                    indices.iter().map(|index| (&index.ty, Some(index))).collect();
                same_type(ty, &check_address(element, &base.ty, &indices)?, "the result")
            }
        },
        _ => Err(format!("this constant is no value of type `{ty}`")),
    }
}

pub(super) fn check_flags(flags: Flags, allowed: Flags) -> Checked {
    match Flags::NAMED.iter().find(|(flag, _)| flags.without(allowed).contains(*flag)) {
        Some((_, name)) => Err(format!("`{name}` is not allowed here")),
        None => Ok(()),
    }
}

pub(super) fn binary_flags(op: BinaryOp) -> Flags {
    use BinaryOp::*;
    match op {
        Add | Sub | Mul | Shl => Flags::NUW | Flags::NSW,
        UDiv | SDiv | LShr | AShr => Flags::EXACT,
        Or => Flags::DISJOINT,
        URem | SRem | And | Xor => Flags::NONE,
        FAdd | FSub | FMul | FDiv | FRem => Flags::FAST,
    }
}

pub(super) fn address_flags() -> Flags {
    Flags::INBOUNDS | Flags::NUSW | Flags::NUW
}

pub(super) fn check_binary(op: BinaryOp, lhs: &Type, rhs: &Type) -> Checked {
    let fits = if op.is_float() { lhs.scalar().is_float() } else { lhs.scalar().is_int() };
    require!(fits, "`{op}` does not take `{lhs}`");
    same_type(rhs, lhs, "the second operand")
}

pub(super) fn check_cast(module: &Module, op: CastOp, from: &Type, to: &Type) -> Checked {
    use {CastOp::*, Type::*};
    let valid = match (op, from.scalar(), to.scalar()) {
        (BitCast, Int(_) | Float(_), Int(_) | Float(_)) => {
            module.layout.bits(from) == module.layout.bits(to)
        }
        (BitCast, Ptr(a), Ptr(b)) => a == b && from.lanes().unwrap_or(1) == to.lanes().unwrap_or(1),
        _ if from.lanes() != to.lanes() => false,
        (Trunc, Int(a), Int(b)) => a > b,
        (ZExt | SExt, Int(a), Int(b)) => a < b,
        (FpTrunc, Float(a), Float(b)) => a.bits() > b.bits(),
        (FpExt, Float(a), Float(b)) => a.bits() < b.bits(),
        (AddrSpaceCast, Ptr(a), Ptr(b)) => a != b,
        (FpToUi | FpToSi, Float(_), Int(_))
        | (UiToFp | SiToFp, Int(_), Float(_))
        | (PtrToInt | PtrToAddr, Ptr(_), Int(_))
        | (IntToPtr, Int(_), Ptr(_)) => true,
        _ => false,
    };
    require!(valid, "`{op}` cannot turn `{from}` into `{to}`");
    Ok(())
}

/// The type of a `getelementptr`: a vector if any operand is one.
pub(crate) fn address_type<'a>(base: &Type, mut indices: impl Iterator<Item = &'a Type>) -> Type {
    match indices.find_map(Type::lanes) {
        Some(lanes) if base.lanes().is_none() => Type::vector(lanes, base.clone()),
        _ => base.clone(),
    }
}

/// Each index is its type and, if it is constant, its value. Returns the type of the result.
pub(super) fn check_address(
    element: &Type,
    base: &Type,
    indices: &[(&Type, Option<&Constant>)],
) -> Checked<Type> {
    require!(base.scalar().is_ptr(), "the base of `getelementptr` is a pointer, not `{base}`");
    require!(indices.is_empty() || element.is_sized(), "`{element}` has no size");
    let result = address_type(base, indices.iter().map(|(ty, _)| *ty));
    let mut current = element;
    for (position, &(ty, constant)) in indices.iter().enumerate() {
        require!(ty.scalar().is_int(), "an index is an integer, not `{ty}`");
        require!(
            ty.lanes().is_none() || ty.lanes() == result.lanes(),
            "the vectors differ in length"
        );
        current = match current {
            _ if position == 0 => current,
            Type::Array(_, inner) | Type::Vector(_, inner) => inner,
            Type::Struct(_) => constant
                .filter(|_| *ty.scalar() == Type::I32)
                .and_then(|index| index.as_u64().or_else(|| index.member(0)?.as_u64()))
                .and_then(|index| current.member(index))
                .ok_or_else(|| format!("an index into `{current}` is a constant `i32` in range"))?,
            _ => return Err(format!("`{current}` cannot be indexed")),
        };
    }
    Ok(result)
}
