//! Unary and binary operators.

use super::{Checker, convert::promoted};
use crate::{
    ast::{Arithmetic, Binary, Comparison, Expr, Unary},
    cir::{Op, Value},
    error::{Error, Place, Result},
    types::Type,
};

impl Checker<'_> {
    pub(super) fn unary(&mut self, op: Unary, operand: &Expr, place: Place) -> Result<Value> {
        if op == Unary::Not {
            let holds = self.converted(operand, &Type::Bool)?;
            return Ok(self.code.emit(Op::Not, &[holds], Type::Bool));
        }
        let value = self.value(operand)?;
        let value = self.promote(value);
        let ty = self.code.type_of(value);
        match op {
            Unary::Plus if ty.is_arithmetic() => Ok(value),
            Unary::Minus if ty.is_arithmetic() => Ok(self.code.emit(Op::Minus, &[value], ty)),
            Unary::Complement if ty.is_integer() => Ok(self.code.emit(Op::Not, &[value], ty)),
            _ => place.fail(format!("this operator does not take `{ty}`")),
        }
    }

    pub(super) fn binary(
        &mut self,
        op: Binary,
        left: &Expr,
        right: &Expr,
        place: Place,
    ) -> Result<Value> {
        match op {
            Binary::Comma => self.discard(left).and_then(|()| self.value(right)),
            Binary::And | Binary::Or => {
                let (holds, decisive) = (self.converted(left, &Type::Bool)?, op == Binary::Or);
                self.choose(holds, place, |checker, then| match then == decisive {
                    true => Ok(checker.code.integer(decisive, Type::Bool)),
                    false => checker.converted(right, &Type::Bool),
                })
            }
            Binary::Arithmetic(op) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.arithmetic(op, left, right, place)
            }
            Binary::Compare(op) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.compare(op, left, right, place)
            }
        }
    }

    fn mismatch(&self, left: Value, right: Value, place: Place) -> Error {
        let [left, right] = [left, right].map(|it| self.code.type_of(it));
        place.error(format!("this operator does not take `{left}` and `{right}`"))
    }

    fn compare(
        &mut self,
        op: Comparison,
        left: Value,
        right: Value,
        place: Place,
    ) -> Result<Value> {
        let ty = self.meeting_type(left, right).filter(Type::is_scalar);
        let ty = promoted(&ty.ok_or_else(|| self.mismatch(left, right, place))?);
        let operands = [self.cast(left, &ty, place)?, self.cast(right, &ty, place)?];
        Ok(self.code.emit(Op::Compare(op), &operands, Type::Bool))
    }

    pub(super) fn arithmetic(
        &mut self,
        op: Arithmetic,
        left: Value,
        right: Value,
        place: Place,
    ) -> Result<Value> {
        use Arithmetic::{Add, And, Div, Mul, Shl, Shr, Sub};
        let (one, other) = (self.code.type_of(left), self.code.type_of(right));
        let ty = match (op, &one, &other) {
            (Add | Sub, Type::Pointer(_), _) if other.is_integer() => {
                return self.stride(op, left, right, place);
            }
            (Add, _, Type::Pointer(_)) if one.is_integer() => {
                return self.stride(op, right, left, place);
            }
            (Sub, Type::Pointer(one), Type::Pointer(other))
                if one.ty == other.ty && one.space == other.space =>
            {
                self.size_of(&one.ty, place)?;
                return Ok(self.code.emit(
                    Op::Distance,
                    &[left, right],
                    self.machine.pointer_difference(),
                ));
            }
            (Add | Sub | Mul | Div, ..) => self.common_type(&one, &other),
            _ if !one.is_integer() || !other.is_integer() => None,
            (Shl | Shr, ..) => Some(promoted(&one)),
            _ => self.common_type(&one, &other),
        };
        let ty = ty.ok_or_else(|| self.mismatch(left, right, place))?;
        let (left, mut right) = (self.convert_number(left, &ty), self.convert_number(right, &ty));
        if matches!(op, Shl | Shr) && self.machine.is_opencl() {
            let mask = self.code.integer(ty.bits() - 1, ty.clone());
            right = self.code.emit(Op::Arithmetic(And), &[right, mask], ty.clone());
        }
        Ok(self.code.emit(Op::Arithmetic(op), &[left, right], ty))
    }

    fn stride(
        &mut self,
        op: Arithmetic,
        pointer: Value,
        count: Value,
        place: Place,
    ) -> Result<Value> {
        self.size_of(&self.code.pointee(pointer).ty, place)?;
        let mut count = self.convert_number(count, &self.machine.index());
        if op == Arithmetic::Sub {
            count = self.code.emit(Op::Minus, &[count], self.machine.index());
        }
        Ok(self.code.emit(Op::Stride, &[pointer, count], self.code.type_of(pointer)))
    }
}
