//! C's conversions.

use super::Checker;
use crate::{
    ast::Expr,
    cir::{Cast, Op, Value},
    constant::Constant,
    error::{Place, Result},
    machine::Space,
    types::{Qualified, Type},
};
use catalog::builtins::Scalar;

/// The integer types of `int`'s rank and above, by rank, with the signed one first.
const RANKS: [[Scalar; 2]; 3] = [
    [Scalar::Int, Scalar::UInt],
    [Scalar::Long, Scalar::ULong],
    [Scalar::LongLong, Scalar::ULongLong],
];

pub(super) fn promoted(ty: &Type) -> Type {
    match ty {
        Type::Float(Scalar::Half) => Type::Float(Scalar::Float),
        _ if ty.is_integer() && ty.bits() < 32 => Type::INT,
        _ => ty.clone(),
    }
}

impl Checker<'_> {
    /// The usual arithmetic conversions.
    pub(super) fn common_type(&self, left: &Type, right: &Type) -> Option<Type> {
        let rank = |ty: &Type| match ty {
            Type::Int { name, .. } => RANKS.iter().position(|pair| pair.contains(name)),
            Type::Float(name) => Some(RANKS.len() + name.bytes() as usize),
            _ => None,
        };
        let (left, right) = (promoted(left), promoted(right));
        let (low, high) = if rank(&left)? < rank(&right)? { (left, right) } else { (right, left) };
        if high.is_float() {
            return (!low.is_float() || low == high || low.bits() < high.bits()).then_some(high);
        }
        // A signed type that cannot hold all of the other's values gives way to its unsigned twin.
        let loses_values = !low.is_signed() && low.bits() == high.bits();
        Some(if loses_values { self.machine.scalar(RANKS[rank(&high)?][1]) } else { high })
    }

    pub(super) fn promote(&mut self, value: Value) -> Value {
        self.convert_number(value, &promoted(&self.code.type_of(value)))
    }

    /// Converts between arithmetic types.
    pub(super) fn convert_number(&mut self, value: Value, to: &Type) -> Value {
        let from = self.code.type_of(value);
        let kind = match (&from, to) {
            _ if from == *to => return value,
            // The two 16-bit formats meet in `float`.
            (Type::Float(Scalar::BFloat), Type::Float(_))
            | (Type::Float(_), Type::Float(Scalar::BFloat))
                if from.bits() == to.bits() =>
            {
                let wide = self.convert_number(value, &Type::Float(Scalar::Float));
                return self.convert_number(wide, to);
            }
            (Type::Float(_), Type::Bool) => Cast::FloatToBool,
            (Type::Float(_), Type::Float(_)) => Cast::Floating,
            (Type::Float(_), _) => Cast::FloatToInt,
            (Type::Bool, Type::Float(_)) => Cast::BoolToFloat,
            (Type::Bool, _) => Cast::BoolToInt,
            (_, Type::Bool) => Cast::IntToBool,
            (_, Type::Float(_)) => Cast::IntToFloat,
            _ => Cast::Integral,
        };
        self.code.emit(Op::Cast(kind), &[value], to.clone())
    }

    pub(super) fn convert_pointer(&mut self, mut value: Value, to: &Qualified) -> Value {
        let from = self.code.pointee(value);
        if from.space != to.space {
            value = self.code.emit(
                Op::Cast(Cast::AddressSpace),
                &[value],
                from.clone().pointer_in(to.space()),
            );
        }
        if (Qualified { space: to.space, ..from }) != *to {
            value = self.code.emit(
                Op::Cast(Cast::Bitcast),
                &[value],
                to.clone().pointer_in(to.space()),
            );
        }
        value
    }

    pub(super) fn is_null(&self, value: Value) -> bool {
        self.code.known(value) == Some(Constant::Int(0))
    }

    /// Whether the value converts to this type without a cast.
    pub(super) fn is_assignable(&self, value: Value, to: &Type) -> bool {
        let from = self.code.type_of(value);
        match (&from, to) {
            (_, Type::Pointer(_)) if self.is_null(value) => true,
            (Type::Pointer(from), Type::Pointer(to)) => {
                let fits =
                    from.space == to.space || to.space() == self.machine.space(Space::Generic);
                let keeps_qualifiers =
                    to.is_const >= from.is_const && to.is_volatile >= from.is_volatile;
                let is_same = from.ty == to.ty || to.ty == Type::Void;
                let differs_in_sign =
                    from.ty.is_integer() && to.ty.is_integer() && from.ty.bits() == to.ty.bits();
                fits && match self.machine.is_cuda() {
                    true => is_same && keeps_qualifiers,
                    false => is_same || differs_in_sign || from.ty == Type::Void,
                }
            }
            (Type::Pointer(_), Type::Bool) => true,
            _ => from == *to || from.is_arithmetic() && to.is_arithmetic(),
        }
    }

    /// An expression's value, converted as by assignment.
    pub(super) fn converted(&mut self, expr: &Expr, to: &Type) -> Result<Value> {
        let value = self.value(expr)?;
        self.convert(value, to, expr.place)
    }

    pub(super) fn convert(&mut self, value: Value, to: &Type, place: Place) -> Result<Value> {
        if !self.is_assignable(value, to) {
            return place.fail(format!("expected `{to}`, found `{}`", self.code.type_of(value)));
        }
        self.cast(value, to, place)
    }

    /// Converts as a cast does.
    pub(super) fn cast(&mut self, value: Value, to: &Type, place: Place) -> Result<Value> {
        let from = self.code.type_of(value);
        Ok(match (&from, to) {
            _ if from == *to => value,
            (_, Type::Void) => self.code.value(Type::Void),
            _ if from.is_arithmetic() && to.is_arithmetic() => self.convert_number(value, to),
            (_, Type::Pointer(_)) if self.is_null(value) => self.code.integer(0, to.clone()),
            (Type::Pointer(_), Type::Pointer(pointee)) => self.convert_pointer(value, pointee),
            (Type::Pointer(_), Type::Bool) => {
                self.code.emit(Op::Cast(Cast::PtrToBool), &[value], Type::Bool)
            }
            (Type::Pointer(_), Type::Int { .. }) => {
                self.code.emit(Op::Cast(Cast::PtrToInt), &[value], to.clone())
            }
            (Type::Bool | Type::Int { .. }, Type::Pointer(_)) => {
                let wide = self.convert_number(value, &self.machine.index());
                self.code.emit(Op::Cast(Cast::IntToPtr), &[wide], to.clone())
            }
            _ => return place.fail(format!("cannot cast `{from}` to `{to}`")),
        })
    }

    pub(super) fn bit_cast(&mut self, value: Value, to: Type, place: Place) -> Result<Value> {
        let from = self.code.type_of(value);
        let is_bits =
            |ty: &Type| matches!(ty, Type::Int { .. } | Type::Float(_) | Type::Vector(..));
        if !is_bits(&from) || !is_bits(&to) || self.machine.size(&from) != self.machine.size(&to) {
            return place.fail(format!("cannot take the bits of `{from}` as `{to}`"));
        }
        Ok(self.code.emit(Op::Cast(Cast::Bitcast), &[value], to))
    }

    /// The type in which two values meet, in a comparison or as the arms of `?:`.
    pub(super) fn meeting_type(&self, left: Value, right: Value) -> Option<Type> {
        let (one, other) = (self.code.type_of(left), self.code.type_of(right));
        match (&one, &other) {
            (Type::Pointer(_), _) if self.is_null(right) => Some(one),
            (_, Type::Pointer(_)) if self.is_null(left) => Some(other),
            (Type::Pointer(one), Type::Pointer(other)) => {
                let has_void = one.ty == Type::Void || other.ty == Type::Void;
                let ty = if one.ty == other.ty {
                    one.ty.clone()
                } else {
                    has_void.then_some(Type::Void)?
                };
                Some(self.machine.pointer_to(Qualified {
                    ty,
                    is_const: one.is_const || other.is_const,
                    is_volatile: one.is_volatile || other.is_volatile,
                    space: one.space.filter(|_| one.space == other.space),
                }))
            }
            _ if one == other
                && (self.machine.is_cuda() || one == Type::Bool || !one.is_arithmetic()) =>
            {
                Some(one)
            }
            _ => self.common_type(&one, &other),
        }
    }
}
