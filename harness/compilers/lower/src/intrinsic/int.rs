//! The generic intrinsics on integers.

use ir::Type;

use crate::{
    emit::{Emitter, Relation, Sign, Word, Words},
    error::Result,
    function::Body,
    int::{Direction, Extreme, Int},
    value::{IntrinsicCall, Value},
};

impl<'a> Body<'a> {
    pub(super) fn integer(
        &mut self,
        base: &str,
        call: &IntrinsicCall<'a>,
    ) -> Result<Option<Words>> {
        let is_integral = |arg: &Value<'_>| matches!(arg.ty.scalar(), Type::Int(_) | Type::Ptr(_));
        if base.starts_with("nvvm.")
            || base.contains("vector.")
            || !call.args.iter().all(is_integral)
        {
            return Ok(None);
        }
        let result_bits = self.layout.bits(call.result.scalar()) as u32;
        self.lanewise(call, |this, args| {
            let args: Vec<_> = args.iter().map(|arg| this.int(arg)).collect();
            let e = &mut this.e;
            if let (Some(operation), [a, b]) = (base.strip_suffix(".with.overflow"), &args[..]) {
                let checked = overflowing(e, operation, a, b);
                return Ok(checked.map(|(value, overflow)| [value.into_value(e), overflow.into()]));
            }
            Ok(scalar(e, base, &args, result_bits).map(|value| [value.into_value(e), Words::new()]))
        })
    }
}

/// The signedness that a name starts with, and the rest of it.
fn split_sign(name: &str) -> Option<(Sign, &str)> {
    let signed = name.strip_prefix('s').map(|rest| (Sign::Signed, rest));
    signed.or_else(|| Some((Sign::Unsigned, name.strip_prefix('u')?)))
}

pub(super) fn scalar(e: &mut Emitter, name: &str, args: &[Int], result_bits: u32) -> Option<Int> {
    let count =
        |e: &mut Emitter, count: Word| Int::from(count).resize(e, Sign::Unsigned, result_bits);
    Some(match (name, args) {
        ("ctpop", [a]) => {
            let ones = a.count_ones(e);
            count(e, ones)
        }
        ("ctlz" | "cttz", [a, ..]) => {
            let zeros = if name == "ctlz" { a.leading_zeros(e) } else { a.trailing_zeros(e) };
            count(e, zeros)
        }
        ("bswap", [a]) => a.reverse_bytes(e),
        ("bitreverse", [a]) => a.reverse_bits(e),
        ("abs", [a, _]) => a.magnitude(e, Sign::Signed).0,
        ("ptrmask", [pointer, mask]) => {
            let mask = mask.resize(e, Sign::Unsigned, pointer.bits);
            pointer.and(e, &mask)
        }
        (_, [a, b, ..]) if a.bits != b.bits => return None,
        ("clmul", [a, b]) if a.bits <= 128 => (0..a.bits).fold(a.like(0), |sum, bit| {
            let set = b.and(e, &b.like(1 << bit)).is_nonzero(e);
            a.shl(e, Word::u32(bit)).select(e, set, &a.like(0)).xor(e, &sum)
        }),
        ("fshl", [a, b, amount]) => a.funnel(e, Direction::Left, b, amount),
        ("fshr", [a, b, amount]) => a.funnel(e, Direction::Right, b, amount),
        _ => {
            let (sign, name) = split_sign(name)?;
            match (name, args) {
                ("min", [a, b]) => a.extreme(e, Extreme::Min, sign, b),
                ("max", [a, b]) => a.extreme(e, Extreme::Max, sign, b),
                ("cmp", [a, b]) => {
                    let (below, above) =
                        (a.compare(e, Relation::Lt(sign), b), a.compare(e, Relation::Gt(sign), b));
                    let one = Int::constant(result_bits, 1);
                    let otherwise = one.select(e, above, &one.like(0));
                    Int::greatest(result_bits, Sign::Unsigned).select(e, below, &otherwise)
                }
                ("add.sat" | "sub.sat" | "shl.sat", [a, b]) => {
                    saturating(e, sign, &name[..3], a, b)?
                }
                ("mul.fix" | "mul.fix.sat", [a, b, scale]) => {
                    let product = wide_product(e, sign, a, b).shr(e, sign, scale.low());
                    let (value, overflow) = narrowed(e, sign, &product, a.bits);
                    let overflow = if name == "mul.fix" { Word::FALSE } else { overflow };
                    limit(e, sign, &product, a.bits).select(e, overflow, &value)
                }
                _ => return None,
            }
        }
    })
}

fn overflowing(e: &mut Emitter, name: &str, a: &Int, b: &Int) -> Option<(Int, Word)> {
    let (sign, operation) = split_sign(name).filter(|_| a.bits == b.bits)?;
    checked(e, sign, operation, a, b)
}

/// The wrapped result, and whether it wrapped.
fn checked(e: &mut Emitter, sign: Sign, operation: &str, a: &Int, b: &Int) -> Option<(Int, Word)> {
    let (value, wrong_way) = match operation {
        "add" => (a.add(e, b), Relation::Lt(sign)),
        "sub" => (a.sub(e, b), Relation::Gt(sign)),
        "mul" => {
            let product = wide_product(e, sign, a, b);
            return Some(narrowed(e, sign, &product, a.bits));
        }
        "shl" => {
            let amount = e.fit(b.low(), crate::emit::Class::B32);
            let value = a.shl(e, amount);
            let lost = value.shr(e, sign, amount).compare(e, Relation::Ne, a);
            return Some((value, lost));
        }
        _ => return None,
    };
    // Only a negative `b` may move the result that way.
    let moved = value.compare(e, wrong_way, a);
    let negative = if sign == Sign::Signed { b.top_bit(e) } else { Word::FALSE };
    Some((value, e.xor(moved, negative)))
}

fn saturating(e: &mut Emitter, sign: Sign, operation: &str, a: &Int, b: &Int) -> Option<Int> {
    let (value, overflow) = checked(e, sign, operation, a, b)?;
    let bound = match (sign, operation) {
        (Sign::Unsigned, "sub") => a.like(0),
        _ => limit(e, sign, a, a.bits),
    };
    Some(bound.select(e, overflow, &value))
}

/// The end of the range of `bits` bits that lies on the side of `value`.
fn limit(e: &mut Emitter, sign: Sign, value: &Int, bits: u32) -> Int {
    let negative = if sign == Sign::Signed { value.top_bit(e) } else { Word::FALSE };
    Int::least(bits, sign).select(e, negative, &Int::greatest(bits, sign))
}

fn wide_product(e: &mut Emitter, sign: Sign, a: &Int, b: &Int) -> Int {
    let (a, b) = (a.resize(e, sign, 2 * a.bits), b.resize(e, sign, 2 * b.bits));
    a.mul(e, &b)
}

/// The low `bits` bits, and whether they have another value than the whole.
fn narrowed(e: &mut Emitter, sign: Sign, wide: &Int, bits: u32) -> (Int, Word) {
    let value = wide.resize(e, sign, bits);
    let differs = value.resize(e, sign, wide.bits).compare(e, Relation::Ne, wide);
    (value, differs)
}
