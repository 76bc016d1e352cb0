//! The generic intrinsics on whole vectors: reductions, rearrangements and masked accesses.

use ir::{BinaryOp, Type};

use super::{float, int};
use crate::{
    emit::{Word, Words},
    error::Result,
    function::Body,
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
        let lanes: Vec<_> = call
            .args
            .iter()
            .filter(|arg| arg.ty.lanes().is_some())
            .flat_map(Value::lanes)
            .collect();
        let own = call.args.first().and_then(|arg| arg.ty.lanes()).unwrap_or(0) as usize;
        let at = call.args.last().and_then(|arg| arg.word().signed_constant()).unwrap_or(0);
        let ways = |prefix| {
            name.strip_prefix(prefix)?.parse::<usize>().ok().filter(|n| (2..=8).contains(n))
        };
        let order: Vec<usize> = match (name, ways("vector.interleave"), ways("vector.deinterleave"))
        {
            ("vector.reverse", ..) => (0..own).rev().collect(),
            ("vector.extract", ..) => {
                (at as usize..lanes.len()).take(call.result.member_count() as usize).collect()
            }
            ("vector.insert", ..) => {
                let inserted = |lane: usize| {
                    lane.checked_sub(at as usize)
                        .map(|index| own + index)
                        .filter(|&i| i < lanes.len())
                };
                (0..own).map(|lane| inserted(lane).unwrap_or(lane)).collect()
            }
            ("vector.splice", ..) => {
                (at.rem_euclid(own.max(1) as i64) as usize..).take(own).collect()
            }
            (_, Some(ways), _) => (0..lanes.len()).map(|i| i % ways * own + i / ways).collect(),
            (.., Some(ways)) => (0..ways).flat_map(|first| (first..own).step_by(ways)).collect(),
            _ => return Ok(None),
        };
        Ok(Some(
            order
                .into_iter()
                .filter_map(|index| lanes.get(index))
                .flat_map(|lane| *lane)
                .copied()
                .collect(),
        ))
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
