//! The cast instructions.

use ir::{CastOp, Type, space};

use super::Body;
use crate::{
    bits::bitcast,
    emit::{Class, Sign, Words},
    error::Result,
    memory::Space,
    value::Value,
};

impl Body<'_> {
    pub(crate) fn cast(&mut self, op: CastOp, value: &Value<'_>, to: &Type) -> Result<Words> {
        if op == CastOp::BitCast {
            return Ok(bitcast(&mut self.e, self.layout, &value.words, value.ty, to));
        }
        self.each_lane(to, |this, lane| this.cast_scalar(op, &value.lane(lane), to.scalar()))
    }

    fn cast_scalar(&mut self, op: CastOp, value: &Value<'_>, to: &Type) -> Result<Words> {
        let bits = self.layout.bits(to) as u32;
        let signed = matches!(op, CastOp::SExt | CastOp::SiToFp | CastOp::FpToSi);
        let sign = if signed { Sign::Signed } else { Sign::Unsigned };
        Ok(match (op, value.ty, to) {
            (CastOp::FpTrunc | CastOp::FpExt, ..) => {
                let (from, to) = (self.format(value.ty)?, self.format(to)?);
                from.convert(&mut self.e, value.word(), to).into()
            }
            (CastOp::FpToSi | CastOp::FpToUi, ..) => {
                let int = self.format(value.ty)?.to_int(&mut self.e, value.word(), sign, bits);
                int.into_value(&mut self.e)
            }
            (CastOp::SiToFp | CastOp::UiToFp, ..) => {
                let int = self.int(value);
                self.format(to)?.of_int(&mut self.e, sign, &int).into()
            }
            (CastOp::AddrSpaceCast, &Type::Ptr(from), &Type::Ptr(to)) => {
                let (from, to) = (Space::numbered(&self.e, from)?, Space::numbered(&self.e, to)?);
                let generic = self.pointer_class(space::GENERIC);
                let address = from.cast(&mut self.e, value.word(), to, generic)?;
                self.e.fit(address, Class::holding(bits)).into()
            }
            (_, &Type::I1, _) if (2..=64).contains(&bits) => {
                let (set, class) =
                    (if signed { u64::MAX >> (64 - bits) } else { 1 }, Class::holding(bits));
                self.e.select(value.word(), class.imm(set), class.imm(0)).into()
            }
            (.., &Type::I1) if *value.ty != Type::I1 => {
                let lowest = self.e.keep_low(value.word(), 1);
                self.e.is_nonzero(lowest).into()
            }
            _ => self.int(value).resize(&mut self.e, sign, bits).into_value(&mut self.e),
        })
    }
}
