//! The generic intrinsics on whole vectors: reductions, rearrangements and masked accesses.

use ir::{BinaryOp, Type};

use super::{float, int};
use crate::{
    emit::{Word, Words},
    error::Result,
    function::Body,
    int::Int,
    memory::{self, Place},
    value::{IntrinsicCall, Value},
};

impl<'a> Body<'a> {
    pub(super) fn vector(&mut self, base: &str, call: &IntrinsicCall<'a>) -> Result<Option<Words>> {
        if let Some(name) = base.strip_prefix("masked.") {
            return self.masked(name, call);
        }
        let name = base.strip_prefix("experimental.").unwrap_or(base);
        if let Some(operation) = name.strip_prefix("vector.reduce.") {
            return self.reduce(operation, call);
        }
        if let ("stepvector", &Type::Int(bits)) = (name, call.result.scalar()) {
            let step = |this: &mut Self, lane| {
                Ok(Int::constant(bits, lane as u128).into_value(&mut this.e))
            };
            return self.each_lane(call.result, step).map(Some);
        }
        let vectors = call.args.iter().filter(|arg| arg.ty.lanes().is_some());
        let lanes: Vec<_> = vectors.flat_map(Value::lanes).collect();
        let pick = |index: usize| lanes.get(index).copied().unwrap_or_default();
        let order = rearrangement(name, call, lanes.len());
        Ok(order.map(|order| order.into_iter().flat_map(pick).copied().collect()))
    }

    /// Folds from the left, which is the order that `fadd` and `fmul` need.
    fn reduce(&mut self, operation: &str, call: &IntrinsicCall<'a>) -> Result<Option<Words>> {
        let ty = call.result;
        if call.args.iter().any(|arg| arg.ty.scalar() != ty) {
            return Ok(None);
        }
        let mut terms =
            call.args.iter().flat_map(Value::lanes).map(|lane| Value { ty, words: lane.into() });
        let Some(mut total) = terms.next() else { return Ok(None) };
        for term in terms {
            let words = match (operation.parse::<BinaryOp>(), ty) {
                (Ok(op), _) => Some(self.binary(op, &total, &term)?),
                (_, Type::Float(_)) => {
                    let name = match operation {
                        "fmin" => "minnum",
                        "fmax" => "maxnum",
                        other => other.trim_start_matches('f'),
                    };
                    let format = self.format(ty)?;
                    float::exact(&mut self.e, name, format, &[total.word(), term.word()])
                        .map(Words::from)
                }
                _ => {
                    let pair = [self.int(&total), self.int(&term)];
                    let winner = int::scalar(&mut self.e, operation, &pair, pair[0].bits);
                    winner.map(|winner| winner.into_value(&mut self.e))
                }
            };
            let Some(words) = words else { return Ok(None) };
            total.words = words;
        }
        Ok(Some(total.words))
    }

    /// A branch around each lane's access. Until LLVM 22, the alignment is an argument.
    fn masked(&mut self, name: &str, call: &IntrinsicCall<'a>) -> Result<Option<Words>> {
        let loads = match name {
            "load" | "gather" => true,
            "store" | "scatter" => false,
            _ => return Ok(None),
        };
        let (data, pointer, rest) = match (&call.args[..], loads) {
            ([pointer, rest @ .., fallback], true) => (fallback, pointer, rest),
            ([data, pointer, rest @ ..], false) => (data, pointer, rest),
            _ => return Ok(None),
        };
        let (mask, align) = match rest {
            [align, mask] => (mask, align.word().constant()),
            [mask] => (mask, call.ir.args[usize::from(!loads)].attrs.align),
            _ => return Ok(None),
        };
        let (element, gathers) = (data.ty.scalar(), pointer.ty.lanes().is_some());
        let bits = self.layout.bits(element);
        let shapes_agree = mask.ty.lanes() == data.ty.lanes()
            && (!gathers || pointer.ty.lanes() == data.ty.lanes());
        if !shapes_agree || *mask.ty.scalar() != Type::I1 || (!gathers && !bits.is_multiple_of(8)) {
            return Err(self.misdeclared(call));
        }
        let words = self.each_lane(data.ty, |this, lane| {
            let (active, data) = (mask.lane(lane).word(), data.lane(lane));
            let result: Words =
                data.words.iter().filter(|_| loads).map(|&w| this.e.variable(w)).collect();
            if active == Word::FALSE {
                return Ok(result);
            }
            let place =
                Place::new(this.address_in(&pointer.lane(lane))?, align.unwrap_or(1).max(1));
            let place = if gathers { place } else { place.at(lane as u64 * bits / 8) };
            let skip = this.e.label();
            this.e.jump_if(active, false, skip);
            if loads {
                let loaded = memory::load(&mut this.e, this.layout, element, place);
                this.e.assign_all(&result, &loaded);
            } else {
                let place = this.writable(place)?;
                memory::store(&mut this.e, this.layout, element, place, &data.words);
            }
            this.e.place(skip);
            Ok(result)
        })?;
        Ok(Some(words))
    }
}

/// For each lane of the result, which of the `count` lanes of the vector arguments it is.
fn rearrangement(name: &str, call: &IntrinsicCall<'_>, count: usize) -> Option<Vec<usize>> {
    let name = name.strip_prefix("vector.")?;
    let first = call.args.first()?.ty.lanes()? as usize;
    let at = call.args.last()?.word().signed_constant().unwrap_or(0);
    let ways =
        |prefix| name.strip_prefix(prefix)?.parse().ok().filter(|n| (2..=8usize).contains(n));
    let inserted =
        |lane: usize| Some(first + lane.checked_sub(at as usize)?).filter(|&i| i < count);
    Some(match (name, ways("interleave"), ways("deinterleave")) {
        ("reverse", ..) => (0..first).rev().collect(),
        ("extract", ..) => (at as usize..count).take(call.result.lanes()? as usize).collect(),
        ("insert", ..) => (0..first).map(|lane| inserted(lane).unwrap_or(lane)).collect(),
        ("splice", ..) => (at.rem_euclid(first as i64) as usize..).take(first).collect(),
        (_, Some(ways), _) => (0..count).map(|lane| lane % ways * first + lane / ways).collect(),
        (.., Some(ways)) => (0..ways).flat_map(|start| (start..first).step_by(ways)).collect(),
        _ => return None,
    })
}
