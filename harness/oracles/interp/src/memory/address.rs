//! Arithmetic on addresses, of which only the alignment and the differences are known.

use super::{Kind, Memory, Object};
use crate::{
    ops::integer,
    value::{Cause, Int, Origin, Scalar},
};
use ir::{BinaryOp, Flags, IntPredicate, space};

/// Whether an address in space `a` has the same bits in space `b`. A block's shared memory is a
/// part of its cluster's, but not the other way round.
pub(super) fn is_same_window(a: u32, b: u32) -> bool {
    a == b || a.max(b) == space::GLOBAL || (a, b) == (space::SHARED, space::SHARED_CLUSTER)
}

impl Memory {
    /// An integer instruction whose operands may be addresses.
    #[inline]
    pub(crate) fn binary(&self, op: BinaryOp, flags: Flags, a: &Scalar, b: &Scalar) -> Scalar {
        let general = integer::binary(op, flags, a, b);
        if a.origin().or(b.origin()).is_none() || general.is_poison() {
            return general;
        }
        self.address_binary(op, a, b, general.example().clone()).unwrap_or(general)
    }

    fn address_binary(&self, op: BinaryOp, a: &Scalar, b: &Scalar, result: Int) -> Option<Scalar> {
        use BinaryOp::*;
        let (origin, other) = match (a.origin(), b.origin()) {
            (Some(x), Some(y)) => return (op == Sub && x == y).then(|| result.into()),
            (Some(origin), None) => (origin, b),
            (None, Some(origin)) if matches!(op, Add | And | Or | Xor) => (origin, a),
            _ => return None,
        };
        let other = other.is_exact().then(|| other.example())?;
        let known = self[origin.object].align.ilog2();
        let is_low = |bits: &Int| bits.significant_bits() <= known;
        let below = other.sub(&Int::new(other.width(), 1));
        match op {
            Add | Sub => Some(Scalar::address(result, origin)),
            Or | Xor if is_low(other) => Some(Scalar::address(result, origin)),
            And if is_low(&other.not()) => Some(Scalar::address(result, origin)),
            // The position in bits of a byte in its word, as narrow atomics compute it.
            Shl if other.low() == 3 && known < a.width() && known > 0 => {
                let low = Scalar::from(a.example().slice(0, known));
                let sharpened = low.concat(&a.slice(known, a.width() - known));
                Some(integer::binary(op, Flags::NONE, &sharpened, b))
            }
            And if is_low(other) => Some(result.into()),
            URem if other.count_ones() == 1 && is_low(&below) => Some(result.into()),
            _ => None,
        }
    }

    /// `icmp` of operands that may be addresses.
    #[inline]
    pub(crate) fn compare(
        &self,
        predicate: IntPredicate,
        flags: Flags,
        a: &Scalar,
        b: &Scalar,
    ) -> Scalar {
        let general = integer::compare(predicate, flags, a, b);
        let equality = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
        let is_null = |x: &Scalar| x.is_exact() && x.example().is_zero();
        let certain = match (a.origin(), b.origin()) {
            (None, None) => false,
            (Some(x), Some(y)) if x == y => {
                equality || [a, b].iter().all(|x| self.points_into(x, |object| object.size + 1))
            }
            (Some(x), Some(y)) => {
                // Constants may be merged, and a dead slot's place reused.
                let own = |o: &Object| if o.state == super::State::Writable { o.size } else { 0 };
                let function = |x: Origin| {
                    matches!(self[x.object].kind, Kind::Function { may_be_merged: false, .. })
                };
                equality
                    && x.space == y.space
                    && (function(x) && function(y)
                        || [a, b].iter().all(|x| self.points_into(x, own)))
            }
            (Some(origin), None) | (None, Some(origin)) => {
                let inside = |x| self.points_into(x, |object| object.size + 1);
                equality
                    && is_same_window(origin.space, space::GENERIC)
                    && (is_null(a) && inside(b) || is_null(b) && inside(a))
            }
        };
        if certain && !general.is_poison() { general.example().clone().into() } else { general }
    }

    /// Whether a whole address is less than `limit` bytes into its object.
    fn points_into(&self, pointer: &Scalar, limit: impl Fn(&Object) -> u64) -> bool {
        pointer.width() >= 32
            && self.place(pointer).is_some_and(|place| place.offset < limit(&self[place.object]))
    }

    /// Truncates, or extends with zeros. Addresses in a block's own spaces fit in 32 bits.
    pub(crate) fn resize(&self, x: &Scalar, width: u32) -> Scalar {
        match x.origin() {
            Some(origin)
                if width <= x.width()
                    || width <= 64
                        && !is_same_window(origin.space, space::GENERIC)
                        && self.points_into(x, |object| object.size + 1) =>
            {
                Scalar::address(x.example().resize(width, false), origin)
            }
            _ => x.resize(width),
        }
    }

    /// `addrspacecast`, to pointers of `width` bits.
    pub(crate) fn cast_space(&self, x: &Scalar, from: u32, to: u32, width: u32) -> Scalar {
        match (x.origin(), self.place(x)) {
            (Some(origin), Some(place)) if is_same_window(origin.space, from) => {
                if self.nvptx && !self[place.object].kind.is_in(to) {
                    return Scalar::poison(width);
                }
                let offset = Int::new(x.width(), place.offset.into()).signed_low() as u64;
                let cast = self.pointer(super::Place { offset, ..place }, to, width);
                Scalar::address(cast.example().clone(), Origin { space: to, ..origin })
            }
            _ if x.is_ill_defined() => Scalar::poison(width),
            _ if is_same_window(from, to) => x.resize(width),
            _ => Scalar::unknown(x.example().resize(width, false), Cause::Address),
        }
    }
}
