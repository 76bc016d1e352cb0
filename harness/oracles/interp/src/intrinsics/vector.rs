//! LLVM's intrinsics on whole vectors.

use super::{Intrinsic, Query, intrinsic};
use crate::{
    ops::{Family, integer},
    value::{Scalar, Value, lift},
};
use ir::{BinaryOp, Flags, Signature, Type};

pub(super) fn find(query: &Query) -> Option<Intrinsic> {
    if let Some(operation) = query.name.strip_prefix("vector.reduce.") {
        return reduction(operation);
    }
    let Signature { result, params, .. } = query.signature;
    let name = query.name.strip_prefix("experimental.").unwrap_or(query.name);
    let like_result = |ty: &Type| ty.lanes().is_some() && ty.scalar() == result.scalar();
    match (name, &params[..], result.lanes()?) {
        ("vector.reverse", ..) if query.is_uniform(1) => {
            intrinsic(|now| Ok(now.arg(0).members().iter().rev().cloned().collect()))
        }
        ("stepvector", [], lanes) => {
            let &Type::Int(width) = result.scalar() else { return None };
            intrinsic(move |_| {
                Ok((0..lanes).map(|lane| Scalar::exact(width, lane.into())).collect())
            })
        }
        ("vector.extract", [whole, Type::Int(64)], lanes) if like_result(whole) => {
            intrinsic(move |now| {
                let (whole, start) = (now.arg(0), now.number(1, "a lane index")? as usize);
                let poison = || Scalar::poison(whole.lane(0).width());
                let mut rest = whole.scalars().skip(start).cloned();
                Ok((0..lanes).map(|_| rest.next().unwrap_or_else(poison)).collect())
            })
        }
        ("vector.insert", [whole, part, Type::Int(64)], _)
            if whole == result && like_result(part) =>
        {
            intrinsic(|now| {
                let start = now.number(2, "a lane index")? as usize;
                let mut lanes = now.arg(0).members().to_vec();
                lanes
                    .iter_mut()
                    .skip(start)
                    .zip(now.arg(1).members())
                    .for_each(|(old, new)| *old = new.clone());
                Ok(lanes.into_iter().collect())
            })
        }
        ("vector.interleave2", [a, b], lanes)
            if a == b && like_result(a) && a.lanes() == Some(lanes / 2) && lanes % 2 == 0 =>
        {
            intrinsic(|now| {
                Ok(Value::lanes(now.ty(), |lane| now.arg(lane % 2).lane(lane / 2).clone()))
            })
        }
        _ => None,
    }
}

fn fold(combine: impl Fn(&Scalar, &Scalar) -> Scalar, vector: &Value) -> Value {
    vector.scalars().skip(1).fold(vector.lane(0).clone(), |all, lane| combine(&all, lane)).into()
}

fn reduction(operation: &str) -> Option<Intrinsic> {
    let (signed, max) = (operation.starts_with('s'), operation.contains("max"));
    match operation {
        "add" | "mul" | "and" | "or" | "xor" => {
            let op: BinaryOp = operation.parse().ok()?;
            intrinsic(move |now| {
                Ok(fold(|a, b| integer::binary(op, Flags::NONE, a, b), now.arg(0)))
            })
        }
        "smax" | "smin" | "umax" | "umin" => intrinsic(move |now| {
            let pick = |a: &Scalar, b: &Scalar| {
                lift([a, b], a.width(), |[a, b]| Some(integer::min_max(a, b, signed, max)))
            };
            Ok(fold(pick, now.arg(0)))
        }),
        "fadd" | "fmul" => {
            let op: BinaryOp = operation.parse().ok()?;
            intrinsic(move |now| {
                let (context, start) = (now.context(now.ty(), now.ty()), now.scalar(0).clone());
                Ok(now
                    .arg(1)
                    .scalars()
                    .fold(start, |all, lane| context.binary(op, &all, lane))
                    .into())
            })
        }
        "fmax" | "fmin" | "fmaximum" | "fminimum" => {
            let family = if operation.ends_with("imum") { Family::Imum } else { Family::Num };
            intrinsic(move |now| {
                let mut context = now.context(now.ty(), now.ty());
                // Lanes meet in any order, and those that change nothing may be folded away.
                context.denormals = context.denormals.optional();
                let pick = |a: &Scalar, b: &Scalar| context.min_max(family, max, a, b);
                let in_order = fold(pick, now.arg(0));
                let format = context.to;
                if family == Family::Imum
                    || !now.arg(0).scalars().any(|x| format.is_signalling(x.bits()))
                {
                    return Ok(now.pass(in_order, now.ty()));
                }
                // A signalling NaN may swallow any lanes that it meets, in an order that is free.
                let itself = |x: &Scalar| pick(x, x);
                let outcomes = now.arg(0).scalars().map(itself);
                Ok(outcomes
                    .fold(in_order.scalar().clone(), |all, x| {
                        all.either(&x, crate::value::Cause::Float)
                    })
                    .into())
            })
        }
        _ => None,
    }
}
