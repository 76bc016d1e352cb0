//! Initialisers of scalars, arrays and vectors.

use super::{Checker, Lvalue};
use crate::{
    ast::{Expr, Initialiser},
    cir::{Cast, Op},
    constant::Constant,
    error::{Place, Result},
    types::Type,
};
use catalog::builtins::Scalar;
use std::{iter::Peekable, slice::Iter};

const MAX_LISTED_SCALARS: u64 = 1 << 20;

/// Each expression of an initialiser with the position, among all the scalars, of the first one
/// that it sets, and the type that it must have.
type Parts<'a> = Vec<(u64, &'a Type, &'a Expr)>;

fn flatten<'a>(ty: &'a Type, value: &'a Initialiser, at: u64, parts: &mut Parts<'a>) -> Result<()> {
    match value {
        Initialiser::Value(expr) if matches!(ty, Type::Array(..)) => {
            expr.place.fail("an array's initialiser needs braces")
        }
        Initialiser::Value(expr) => {
            parts.push((at, ty, expr));
            Ok(())
        }
        Initialiser::List(place, items) => {
            let mut items = items.iter().peekable();
            let (element, len) = ty.elements().unwrap_or((ty, 1));
            fill(element, len, &mut items, at, parts)?;
            if items.peek().is_some() {
                place.fail(format!("too many values for `{ty}`"))
            } else {
                Ok(())
            }
        }
    }
}

/// Takes values for up to `len` elements, whose own braces may be left out, and says for how many.
fn fill<'a>(
    element: &'a Type,
    len: u64,
    items: &mut Peekable<Iter<'a, Initialiser>>,
    at: u64,
    parts: &mut Parts<'a>,
) -> Result<u64> {
    for index in 0..len {
        let at = at + index * element.leaves().1;
        match (items.peek().copied(), element) {
            (None, _) => return Ok(index),
            (Some(Initialiser::Value(_)), Type::Array(inner, len)) => {
                fill(inner, *len, items, at, parts)?;
            }
            (Some(item), _) => {
                items.next();
                flatten(element, item, at, parts)?;
            }
        }
    }
    Ok(len)
}

/// The length of an array that is declared without one.
pub(super) fn implied_length(element: &Type, value: &Initialiser) -> Result<u64> {
    match value {
        Initialiser::List(_, items) => {
            fill(element, u64::MAX, &mut items.iter().peekable(), 0, &mut Vec::new())
        }
        Initialiser::Value(expr) => expr.place.fail("an array's initialiser needs braces"),
    }
}

impl Checker<'_> {
    /// Gives the value, if it is a constant scalar.
    pub(super) fn initialise(
        &mut self,
        local: Lvalue,
        value: &Initialiser,
    ) -> Result<Option<Constant>> {
        let (whole, mut parts) = (self.code.pointee(local.address), Vec::new());
        flatten(&whole.ty, value, 0, &mut parts)?;
        if let [(_, ty, expr)] = parts[..]
            && *ty == whole.ty
        {
            let value = self.converted(expr, ty)?;
            self.store(local.address, value);
            return Ok(self.code.known(value));
        }
        let (leaf, count) = whole.ty.leaves();
        if (parts.len() as u64) < count {
            let zero = self.code.integer(0, self.machine.scalar(Scalar::UChar));
            let size = self.code.integer(self.machine.size(&whole.ty), self.machine.index());
            self.memory_intrinsic("memset", [local.address, zero, size]);
        }
        let pointer_to = |ty: &Type| whole.with_type(ty.clone()).pointer_in(whole.space());
        let first = self.code.emit(Op::Cast(Cast::Bitcast), &[local.address], pointer_to(leaf));
        for (at, ty, expr) in parts {
            let (value, index) =
                (self.converted(expr, ty)?, self.code.integer(at, self.machine.index()));
            let mut address = self.code.emit(Op::Stride, &[first, index], pointer_to(leaf));
            if ty != leaf {
                address = self.code.emit(Op::Cast(Cast::Bitcast), &[address], pointer_to(ty));
            }
            self.store(address, value);
        }
        Ok(None)
    }

    /// A global's scalars, up to the last that is not zero.
    pub(super) fn constant_scalars(
        &mut self,
        ty: &Type,
        value: &Initialiser,
        place: Place,
    ) -> Result<Vec<Constant>> {
        self.size_of(ty, place)?;
        let (mut parts, mut scalars) = (Vec::new(), Vec::new());
        flatten(ty, value, 0, &mut parts)?;
        for (at, part, expr) in parts {
            let scalar = self.constant(expr, Some(part))?;
            if scalar.is_zero() {
                continue;
            }
            if ty.leaves().1 > MAX_LISTED_SCALARS {
                return place
                    .refuse(&format!("initialisers of more than {MAX_LISTED_SCALARS} elements"));
            }
            scalars.resize(at as usize, Constant::zero(part));
            scalars.push(scalar);
        }
        Ok(scalars)
    }
}
