//! From declarators to types.

use super::{Checker, Symbol};
use crate::{
    ast::{Base, Declared, Derivation, Expr, Flag, Mark, Numbered},
    error::{Place, Result},
    types::{Qualified, Type},
};
use std::rc::Rc;

const MAX_DEPTH: u32 = 32;
const MAX_OBJECT_BYTES: u64 = 1 << 30;
const MAX_LANES: u64 = 16;

impl Checker<'_> {
    /// The declared type; for a function, that of its result.
    pub(super) fn resolve(&mut self, declared: &Declared) -> Result<Qualified> {
        let place = declared.place;
        let base = match &declared.base {
            Base::Scalar(name) => self.machine.scalar(*name).into(),
            Base::Typedef(name) => match self.lookup(name) {
                Some(Symbol::Type(ty)) => ty,
                _ => return place.fail(format!("`{name}` is not a type here")),
            },
            Base::Auto => {
                return place.refuse("`auto` except for a plain local with an initialiser");
            }
        };
        let mut ty = self.qualify(base, &declared.marks)?;
        for derivation in &declared.derivations {
            if ty.ty.depth() >= MAX_DEPTH {
                return place.fail(format!("this type is nested more than {MAX_DEPTH} deep"));
            }
            ty = match derivation {
                Derivation::Pointer(marks) => {
                    self.qualify(self.machine.pointer_to(ty).into(), marks)?
                }
                Derivation::Array(len) => {
                    let len = len
                        .as_ref()
                        .map(|len| self.number(len, 1..=MAX_OBJECT_BYTES))
                        .transpose()?;
                    ty.with_type(self.array(&ty.ty, len.unwrap_or(0), place)?)
                }
            };
        }
        ty.is_const |= declared.has(Flag::Constexpr);
        Ok(ty)
    }

    pub(super) fn array(&self, element: &Type, len: u64, place: Place) -> Result<Type> {
        if self.size_of(element, place)?.saturating_mul(len) > MAX_OBJECT_BYTES {
            return place.fail(format!("this array is larger than {} MiB", MAX_OBJECT_BYTES >> 20));
        }
        Ok(Type::Array(Rc::new(element.clone()), len))
    }

    pub(super) fn size_of(&self, ty: &Type, place: Place) -> Result<u64> {
        let size = Some(self.machine.size(ty)).filter(|&size| size > 0 && *ty != Type::Void);
        size.ok_or_else(|| place.error(format!("`{ty}` has no size")))
    }

    pub(super) fn qualify(&mut self, mut ty: Qualified, marks: &[Mark]) -> Result<Qualified> {
        for mark in marks {
            match mark {
                Mark::Flag(Flag::Const) => ty.is_const = true,
                Mark::Flag(Flag::Volatile) => ty.is_volatile = true,
                Mark::Space(space) => ty.space = Some(self.machine.space(*space)),
                Mark::Numbered(Numbered::AddressSpace, space) => {
                    ty.space = Some(self.number(space, 0..=0xff_ffff)? as u32);
                }
                Mark::Numbered(kind @ (Numbered::VectorLanes | Numbered::VectorBytes), size) => {
                    let unit = if *kind == Numbered::VectorBytes {
                        self.size_of(&ty.ty, size.place)?
                    } else {
                        1
                    };
                    let lanes = self.power_of_two(size, MAX_LANES * unit)? / unit;
                    if !ty.ty.is_arithmetic() || ty.ty == Type::Bool || lanes == 0 {
                        return size.place.refuse(&format!("this vector of `{}`", ty.ty));
                    }
                    ty.ty = Type::Vector(Rc::new(ty.ty), lanes);
                }
                Mark::Flag(_) | Mark::Numbered(Numbered::Aligned, _) => {}
            }
        }
        Ok(ty)
    }

    pub(super) fn alignment(&mut self, declared: &Declared, ty: &Type) -> Result<u64> {
        declared.marks.iter().try_fold(self.machine.align(ty), |align, mark| match mark {
            Mark::Numbered(Numbered::Aligned, asked) => {
                Ok(align.max(self.power_of_two(asked, 1 << 16)?))
            }
            _ => Ok(align),
        })
    }

    pub(super) fn number(
        &mut self,
        expr: &Expr,
        range: std::ops::RangeInclusive<u64>,
    ) -> Result<u64> {
        let number = self.integer_constant(expr)?;
        u64::try_from(number).ok().filter(|it| range.contains(it)).ok_or_else(|| {
            expr.place.error(format!(
                "this must be {} to {}, not {number}",
                range.start(),
                range.end()
            ))
        })
    }

    fn power_of_two(&mut self, expr: &Expr, most: u64) -> Result<u64> {
        let number = Some(self.number(expr, 1..=most)?).filter(|it| it.is_power_of_two());
        number.ok_or_else(|| expr.place.error("this must be a power of two"))
    }
}
