//! `__nvvm_reflect`, which asks the compiler about its settings and is replaced by the answer.

use ir::{Call, Constant, ConstantExpr, ConstantKind, Op, Operand, Symbol};

use crate::{emit::Words, error::Result, function::Body, int::Int};

impl<'a> Body<'a> {
    pub(super) fn reflect(&mut self, call: &'a Call) -> Result<Words> {
        let question = call.args.first().and_then(|arg| self.string_behind(&arg.value));
        let (Some(question), &ir::Type::Int(bits)) = (question, &call.signature.result) else {
            return Err(self.e.unsupported("__nvvm_reflect of anything but a constant string"));
        };
        let unit = self.unit;
        let given = unit.options.reflect.iter().rfind(|(name, _)| name.as_bytes() == question);
        let answer = match (given, question) {
            (Some((_, answer)), _) => (*answer).into(),
            (_, b"__CUDA_ARCH") => u64::from(unit.target.arch.sm) * 10,
            (_, b"__CUDA_FTZ") => unit.module.flag("nvvm-reflect-ftz").unwrap_or(0),
            (_, b"__CUDA_PREC_SQRT") => unit.module.flag("nvvm-reflect-prec-sqrt").unwrap_or(0),
            _ => 0,
        };
        Ok(Int::constant(bits, answer.into()).into_value(&mut self.e))
    }

    /// The string that a pointer names, through any casts.
    fn string_behind(&self, mut pointer: &'a Operand) -> Option<&'a [u8]> {
        loop {
            let value = match pointer {
                Operand::Constant(constant) => return self.string_at(constant),
                Operand::Value(value) => *value,
            };
            pointer = match &self.function.instructions().find(|i| i.result == Some(value))?.op {
                Op::Cast { value, .. } | Op::GetElementPtr { base: value, .. } => value,
                // The old `llvm.nvvm.ptr.constant.to.gen` is a cast.
                Op::Call(call) => &call.args.first()?.value,
                _ => return None,
            };
        }
    }

    fn string_at(&self, pointer: &'a Constant) -> Option<&'a [u8]> {
        match &pointer.kind {
            ConstantKind::Expr(expr) => match &**expr {
                ConstantExpr::Cast { value: inner, .. }
                | ConstantExpr::GetElementPtr { base: inner, .. } => self.string_at(inner),
                ConstantExpr::Binary { .. } => None,
            },
            &ConstantKind::Symbol(Symbol::Global(id)) => {
                match &self.unit.module[id].initializer.as_ref()?.kind {
                    ConstantKind::Bytes(bytes) => bytes.split(|&byte| byte == 0).next(),
                    ConstantKind::Zero => Some(&[]),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
