//! LLVM's intrinsics on integers. The verifier has checked their signatures.

use super::{Intrinsic, Query, identity, intrinsic, on_bits};
use crate::{
    ops::integer::{min_max, overflows, unbounded},
    stop::{Result, undefined},
    value::{Cause, Int, Scalar, Value, lift},
};
use ir::{BinaryOp, Type};

pub(super) fn find(query: &Query) -> Option<Intrinsic> {
    let (name, signed) = (query.name, query.name.starts_with('s'));
    let count = |x: &Int, count: u32| Int::new(x.width(), count.into());
    let op = match name.get(1..4) {
        Some("add") => BinaryOp::Add,
        Some("sub") => BinaryOp::Sub,
        _ => BinaryOp::Mul,
    };
    match name {
        "ctpop" => on_bits(move |[x]| Some(count(x, x.count_ones()))),
        "ctlz" => on_bits(move |[x, zero_is_poison]| {
            (!x.is_zero() || zero_is_poison.is_zero())
                .then(|| count(x, x.width() - x.significant_bits()))
        }),
        "cttz" => on_bits(move |[x, zero_is_poison]| {
            (!x.is_zero() || zero_is_poison.is_zero()).then(|| count(x, x.trailing_zeros()))
        }),
        "bswap" if matches!(query.signature.result.scalar(), Type::Int(bits) if bits % 16 == 0) => {
            on_bits(|[x]| Some(x.reverse(8)))
        }
        "bitreverse" => on_bits(|[x]| Some(x.reverse(1))),
        "abs" => on_bits(|[x, min_is_poison]| {
            Some(x.magnitude()).filter(|result| !result.is_negative() || min_is_poison.is_zero())
        }),
        "smax" | "smin" | "umax" | "umin" => {
            let max = name.ends_with("max");
            on_bits(move |[a, b]| Some(min_max(a, b, signed, max)))
        }
        "scmp" | "ucmp" => {
            let &Type::Int(width) = query.signature.result.scalar() else { return None };
            on_bits(move |[a, b]| Some(Int::from_signed(width, a.compare(b, signed) as i128)))
        }
        "fshl" | "fshr" => {
            let left = name == "fshl";
            on_bits(move |[high, low, amount]| {
                let width = high.width();
                let wide = |x: &Int| x.resize(width.max(32), false);
                let (_, amount) =
                    wide(amount).div_rem(&Int::new(width.max(32), width.into()), false)?;
                Some(funnel_shift(high, low, amount.low() as u32, left))
            })
        }
        "clmul" => on_bits(|[a, b]| {
            let terms = (0..b.width()).filter(|&at| b.bit(at));
            Some(terms.fold(Int::zero(a.width()), |sum, at| sum.xor(&a.shl(at))))
        }),
        "sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat" => {
            on_bits(move |[a, b]| Some(unbounded(op, a, b, signed).saturate(a.width(), signed)))
        }
        "sshl.sat" | "ushl.sat" => on_bits(move |[x, amount]| {
            let shifted = x.resize(2 * x.width(), signed).shl(amount.below(x.width())?);
            Some(shifted.saturate(x.width(), signed))
        }),
        "sadd.with.overflow" | "uadd.with.overflow" | "ssub.with.overflow"
        | "usub.with.overflow" | "smul.with.overflow" | "umul.with.overflow" => {
            intrinsic(move |now| {
                let (ty, memory) = (now.arg_type(0), &now.machine.memory);
                let wrapped =
                    now.arg(0).zip(now.arg(1), &|a, b| memory.binary(op, ir::Flags::NONE, a, b));
                let overflow = |[a, b]: [&Int; 2]| Some(Int::bool(overflows(op, a, b, signed)));
                Ok([wrapped, Value::lanes(ty, |lane| lift(now.lane(lane), 1, overflow))]
                    .into_iter()
                    .collect())
            })
        }
        "smul.fix" | "umul.fix" | "sdiv.fix" | "udiv.fix" | "smul.fix.sat" | "umul.fix.sat"
        | "sdiv.fix.sat" | "udiv.fix.sat" => {
            let fixed =
                FixedPoint { signed, divides: name.contains("div"), saturates: query.has("sat") };
            intrinsic(move |now| {
                let scale = now.scalar(2).bits() as u32;
                let pairs = now.arg(0).scalars().zip(now.arg(1).scalars());
                let lanes =
                    pairs.map(|(a, b)| fixed.apply(a, b, scale)).collect::<Result<Vec<_>>>()?;
                Ok(Value::lanes(now.ty(), |lane| lanes[lane].clone()))
            })
        }
        "expect" => identity(),
        "expect.with.probability"
        | "ssa.copy"
        | "annotation"
        | "ptr.annotation"
        | "launder.invariant.group"
        | "strip.invariant.group"
        | "threadlocal.address"
            if query.signature.params.first() == Some(&query.signature.result) =>
        {
            identity()
        }
        // The answer depends on how much the compiler has folded.
        "is.constant" => intrinsic(|_| Ok(Scalar::any(Int::bool(false), Cause::Frozen).into())),
        _ => None,
    }
}

/// `amount` is at most the width.
pub(super) fn funnel_shift(high: &Int, low: &Int, amount: u32, left: bool) -> Int {
    let up = if left { amount } else { high.width() - amount };
    high.shl(up).or(&low.shr(high.width() - up, false))
}

#[derive(Clone, Copy)]
struct FixedPoint {
    signed: bool,
    divides: bool,
    saturates: bool,
}

impl FixedPoint {
    /// The result may be rounded either way.
    fn apply(self, a: &Scalar, b: &Scalar, scale: u32) -> Result<Scalar> {
        let width = a.width();
        let [down, up] =
            [false, true].map(|away| lift([a, b], width, |[a, b]| self.round(a, b, scale, away)));
        if [&down, &up].iter().any(|result| result.is_poison()) && !a.is_poison() && !b.is_poison()
        {
            return undefined("a fixed-point operation overflows or divides by zero");
        }
        Ok(down.either(&up, Cause::Float))
    }

    fn round(self, a: &Int, b: &Int, scale: u32, away: bool) -> Option<Int> {
        let (width, wide) = (a.width(), 2 * a.width() + 2);
        let (a, b, one) =
            (a.resize(wide, self.signed), b.resize(wide, self.signed), Int::new(wide, 1));
        let (above, below) =
            if self.divides { (a.shl(scale), b) } else { (a.mul(&b), one.shl(scale)) };
        let (mut result, remainder) = above.div_rem(&below, true)?;
        if away && !remainder.is_zero() {
            result = result.add(&one.negate_if(above.is_negative() != below.is_negative()));
        }
        (self.saturates || result.fits(width, self.signed))
            .then(|| result.saturate(width, self.signed))
    }
}
