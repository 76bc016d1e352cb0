//! Constants and constant expressions.

use crate::{BinaryOp, CastOp, Flags, Symbol, Type};
use num_bigint::{BigInt, BigUint};

/// A value that is known before the program runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// Its type.
    pub ty: Type,
    /// Its value.
    pub kind: ConstantKind,
}

/// The value of a [`Constant`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstantKind {
    /// The bits, zero-extended: `i8 -1` is 255.
    Int(BigUint),
    /// The bits in the type's own format.
    Float(u128),
    /// `null`, or `zeroinitializer` of a vector or aggregate.
    Zero,
    /// `undef`: any value, and another at each use.
    Undef,
    /// `poison`.
    Poison,
    /// One for each element or field. A `splat` is expanded to this.
    Members(Vec<Constant>),
    /// An array of `i8` written as a string.
    Bytes(Vec<u8>),
    /// The address of a global, function or alias.
    Symbol(Symbol),
    /// An operation on other constants.
    Expr(Box<ConstantExpr>),
    /// An argument of type `metadata`. A string keeps its text, and anything else is empty.
    Metadata(String),
}

/// These mean what the instructions of the same names do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is the instruction of that name, on constants")]
pub enum ConstantExpr {
    Cast { op: CastOp, value: Constant },
    Binary { op: BinaryOp, flags: Flags, lhs: Constant, rhs: Constant },
    GetElementPtr { flags: Flags, element: Type, base: Constant, indices: Vec<Constant> },
}

impl Constant {
    /// `value`, sign-extended or truncated to `bits`.
    pub fn int(bits: u32, value: i128) -> Self {
        match 128u32.checked_sub(bits).and_then(|unused| u128::MAX.checked_shr(unused)) {
            Some(mask) => {
                Self { ty: Type::Int(bits), kind: ConstantKind::Int((value as u128 & mask).into()) }
            }
            None => Self::big_int(bits, &value.into()),
        }
    }

    pub(crate) fn big_int(bits: u32, value: &BigInt) -> Self {
        let mask = (BigInt::from(1) << bits) - 1;
        let wrapped: BigInt = value & &mask;
        Self { ty: Type::Int(bits), kind: ConstantKind::Int(wrapped.into_parts().1) }
    }

    /// The value of this type with all bits zero.
    pub fn zero(ty: Type) -> Self {
        let kind = match ty {
            Type::Int(_) => ConstantKind::Int(BigUint::ZERO),
            Type::Float(_) => ConstantKind::Float(0),
            _ => ConstantKind::Zero,
        };
        Self { ty, kind }
    }

    /// `poison` of this type.
    pub fn poison(ty: Type) -> Self {
        Self { ty, kind: ConstantKind::Poison }
    }

    /// An integer's value, zero-extended, if it fits.
    pub fn as_u128(&self) -> Option<u128> {
        match &self.kind {
            ConstantKind::Int(value) => value.try_into().ok(),
            _ => None,
        }
    }

    /// An integer's value, zero-extended, if it fits.
    pub fn as_u64(&self) -> Option<u64> {
        self.as_u128()?.try_into().ok()
    }

    /// An integer's value, sign-extended, if it fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.signed()?.try_into().ok()
    }

    pub(crate) fn signed(&self) -> Option<BigInt> {
        let (Type::Int(bits), ConstantKind::Int(value)) = (&self.ty, &self.kind) else {
            return None;
        };
        let negative = value.bit(u64::from(*bits) - 1);
        Some(BigInt::from(value.clone()) - (BigInt::from(u8::from(negative)) << bits))
    }

    /// The element or field at `index`, however the whole is written. `None` for an expression.
    pub fn member(&self, index: u64) -> Option<Self> {
        let ty = self.ty.member(index)?.clone();
        match &self.kind {
            ConstantKind::Zero => Some(Self::zero(ty)),
            ConstantKind::Undef | ConstantKind::Poison => {
                Some(Self { ty, kind: self.kind.clone() })
            }
            ConstantKind::Members(members) => members.get(index as usize).cloned(),
            ConstantKind::Bytes(bytes) => Some(Self::int(8, (*bytes.get(index as usize)?).into())),
            _ => None,
        }
    }

    /// Visits this constant and every one inside it.
    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match &self.kind {
            ConstantKind::Members(members) => members.iter().for_each(|c| c.visit(visit)),
            ConstantKind::Expr(expr) => match &**expr {
                ConstantExpr::Cast { value, .. } => value.visit(visit),
                ConstantExpr::Binary { lhs, rhs, .. } => {
                    lhs.visit(visit);
                    rhs.visit(visit);
                }
                ConstantExpr::GetElementPtr { base, indices, .. } => {
                    base.visit(visit);
                    indices.iter().for_each(|c| c.visit(visit));
                }
            },
            _ => {}
        }
    }

    /// Visits this constant and then every one inside it.
    pub fn visit_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        match &mut self.kind {
            ConstantKind::Members(members) => members.iter_mut().for_each(|c| c.visit_mut(visit)),
            ConstantKind::Expr(expr) => match &mut **expr {
                ConstantExpr::Cast { value, .. } => value.visit_mut(visit),
                ConstantExpr::Binary { lhs, rhs, .. } => {
                    lhs.visit_mut(visit);
                    rhs.visit_mut(visit);
                }
                ConstantExpr::GetElementPtr { base, indices, .. } => {
                    base.visit_mut(visit);
                    indices.iter_mut().for_each(|c| c.visit_mut(visit));
                }
            },
            _ => {}
        }
    }
}
