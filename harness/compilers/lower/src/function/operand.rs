//! Operands: SSA values, constants and constant expressions.

use ir::{Constant, ConstantExpr, ConstantKind, Operand, Symbol, Type, ValueId, space};

use super::{Body, Lowered};
use crate::{
    emit::{Word, Words},
    error::Result,
    float::Format,
    int::Int,
    memory::Space,
    value::{Value, check_size, classes, scalar_classes},
};

impl<'a> Body<'a> {
    pub(crate) fn value(&mut self, operand: &'a Operand) -> Result<Value<'a>> {
        match operand {
            Operand::Value(value) => Ok(self.ssa_value(*value)),
            Operand::Constant(constant) => self.constant(constant),
        }
    }

    pub(super) fn ssa_value(&mut self, value: ValueId) -> Value<'a> {
        let ty = &self.function[value].ty;
        let words = match &self.values[value.index()] {
            Lowered::Words(words) => words.clone(),
            Lowered::Displaced(address) => address.to_word(&mut self.e).into(),
            Lowered::Pending => self.zeros(ty),
        };
        Value { ty, words }
    }

    pub(super) fn constant(&mut self, constant: &'a Constant) -> Result<Value<'a>> {
        let ty = &constant.ty;
        check_size(&self.e, self.layout, ty)?;
        let digits = |digits: &mut dyn Iterator<Item = u64>| {
            let classes = scalar_classes(self.layout.bits(ty) as u32);
            classes.map(|class| class.imm(digits.next().unwrap_or(0))).collect()
        };
        let words = match &constant.kind {
            ConstantKind::Int(value) => digits(&mut value.iter_u64_digits()),
            ConstantKind::Float(bits) => {
                digits(&mut [*bits as u64, (bits >> 64) as u64].into_iter())
            }
            ConstantKind::Zero
            | ConstantKind::Undef
            | ConstantKind::Poison
            | ConstantKind::Metadata(_) => self.zeros(ty),
            ConstantKind::Bytes(bytes) => {
                bytes.iter().map(|&byte| Int::constant(8, byte.into()).low()).collect()
            }
            ConstantKind::Members(members) => {
                let mut words = Words::new();
                for member in members {
                    words.extend(self.constant(member)?.words);
                }
                words
            }
            ConstantKind::Symbol(symbol) => self.symbol_address(*symbol, ty)?.into(),
            ConstantKind::Expr(expr) => self.expression(expr, ty)?,
        };
        Ok(Value { ty, words })
    }

    fn expression(&mut self, expr: &'a ConstantExpr, ty: &'a Type) -> Result<Words> {
        match expr {
            ConstantExpr::Cast { op, value } => {
                let value = self.constant(value)?;
                self.cast(*op, &value, ty)
            }
            ConstantExpr::Binary { op, lhs, rhs, .. } => {
                let (lhs, rhs) = (self.constant(lhs)?, self.constant(rhs)?);
                self.binary(*op, &lhs, &rhs)
            }
            ConstantExpr::GetElementPtr { element, base, indices, .. } => {
                let base = self.constant(base)?;
                let indices: Result<Vec<_>> = indices.iter().map(|i| self.constant(i)).collect();
                self.element_pointers(element, &base, &indices?, ty)
            }
        }
    }

    fn symbol_address(&mut self, symbol: Symbol, ty: &Type) -> Result<Word> {
        let class = crate::emit::Class::holding(self.layout.bits(ty) as u32);
        let (name, bits) = (self.unit.name(symbol), class.bits());
        Ok(match symbol {
            Symbol::Alias(id) => self.constant(self.unit.aliasee(&self.e, id)?)?.word(),
            Symbol::Global(id) if self.unit.module[id].space == space::GENERIC => {
                self.e.op(class, format_args!("cvta{}.u{bits}", Space::Global), &[name])
            }
            _ => self.e.op(class, format_args!("mov.u{bits}"), &[name]),
        })
    }

    pub(crate) fn zeros(&self, ty: &Type) -> Words {
        classes(self.layout, ty).into_iter().map(|class| class.imm(0)).collect()
    }

    /// The bits of a scalar of any type.
    pub(crate) fn int(&mut self, scalar: &Value<'_>) -> Int {
        Int::from_value(&mut self.e, self.layout.bits(scalar.ty) as u32, &scalar.words)
    }

    pub(crate) fn format(&self, ty: &Type) -> Result<Format> {
        Format::of(&self.e, ty, &self.function.attrs)
    }

    /// Joins what `work` gives for each lane of a result of type `ty`, or its one scalar.
    pub(crate) fn each_lane(
        &mut self,
        ty: &Type,
        mut work: impl FnMut(&mut Self, usize) -> Result<Words>,
    ) -> Result<Words> {
        let mut words = Words::new();
        for lane in 0..ty.lanes().unwrap_or(1) {
            words.extend(work(self, lane as usize)?);
        }
        Ok(words)
    }
}
