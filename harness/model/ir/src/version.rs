//! Which versions of LLVM read a module.

use crate::{
    CastOp, ConstantExpr, ConstantKind, Denormal, Flags, Function, Instruction, Module, Op,
    Operand, ParamAttrs, RmwOp, Type, generic,
};

const OLDEST: u32 = 15;

/// The newest and the most short-lived spellings in a module's text, which the model forgets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spellings {
    newest: Option<(u32, &'static str)>,
    removed: Option<(u32, &'static str)>,
}

impl Spellings {
    pub(crate) fn since(&mut self, version: u32, construct: &'static str) {
        if version > self.newest.map_or(OLDEST, |(newest, _)| newest) {
            self.newest = Some((version, construct));
        }
    }

    pub(crate) fn until(&mut self, version: u32, construct: &'static str) {
        if version < self.removed.map_or(u32::MAX, |(last, _)| last) {
            self.removed = Some((version, construct));
        }
    }

    fn attributes(&mut self, attrs: &ParamAttrs) {
        if attrs.nofpclass != 0 {
            self.since(17, "`nofpclass`");
        }
        if attrs.range.is_some() {
            self.since(19, "the `range` attribute");
        }
    }

    fn function(&mut self, function: &Function) {
        self.attributes(&function.result_attrs);
        function.params.iter().for_each(|param| self.attributes(&param.attrs));
        let modes = function.attrs.denormal_f32.into_iter().chain([function.attrs.denormal]);
        if modes.flat_map(|mode| [mode.input, mode.output]).any(|mode| mode == Denormal::Dynamic) {
            self.since(17, "the `dynamic` denormal mode");
        }
        if let Some(generic) = generic::find(&function.name) {
            self.since(generic.since, generic.name());
        }
        if function.name.starts_with("llvm.lifetime.") && function.params.len() == 1 {
            self.since(22, "a lifetime marker with no size");
        }
        for instruction in function.instructions() {
            self.instruction(instruction, function);
            instruction.op.visit_operands(|operand| {
                if let Operand::Constant(constant) = operand {
                    constant.visit(&mut |constant| self.constant(&constant.kind));
                }
            });
        }
    }

    fn constant(&mut self, kind: &ConstantKind) {
        let ConstantKind::Expr(expr) = kind else { return };
        match **expr {
            ConstantExpr::GetElementPtr { flags, .. } => self.address(flags),
            ConstantExpr::Cast { op, .. } => self.cast(op, Flags::NONE),
            ConstantExpr::Binary { .. } => {}
        }
    }

    fn address(&mut self, flags: Flags) {
        if flags.intersects(Flags::NUW | Flags::NUSW) {
            self.since(19, "`nuw` or `nusw` on `getelementptr`");
        }
    }

    fn cast(&mut self, op: CastOp, flags: Flags) {
        match op {
            CastOp::PtrToAddr => self.since(22, "`ptrtoaddr`"),
            _ if flags == Flags::NONE => {}
            CastOp::ZExt => self.since(18, "`zext nneg`"),
            CastOp::Trunc => self.since(19, "`nuw` or `nsw` on `trunc`"),
            CastOp::UiToFp if flags == Flags::NNEG => self.since(19, "`uitofp nneg`"),
            CastOp::FpExt | CastOp::FpTrunc => self.since(20, "a fast-math flag on a cast"),
            _ => self.since(23, "a fast-math flag on a conversion from an integer"),
        }
    }

    fn instruction(&mut self, instruction: &Instruction, function: &Function) {
        let flags = instruction.flags;
        match &instruction.op {
            Op::Binary { .. } if flags.contains(Flags::DISJOINT) => self.since(18, "`or disjoint`"),
            Op::ICmp { .. } if flags != Flags::NONE => self.since(20, "`icmp samesign`"),
            Op::Cast { op, .. } => self.cast(*op, flags),
            Op::GetElementPtr { .. } => self.address(flags),
            Op::Load { atomic: Some(_), .. } if is_vector(function.result_type(instruction)) => {
                self.since(22, "an atomic load of a vector");
            }
            Op::Store { atomic: Some(_), value, .. } if is_vector(function.type_of(value)) => {
                self.since(22, "an atomic store of a vector");
            }
            Op::AtomicRmw { op, value, .. } => {
                use RmwOp::*;
                match op {
                    UIncWrap | UDecWrap => self.since(16, "`uinc_wrap` or `udec_wrap`"),
                    USubCond | USubSat => self.since(20, "`usub_cond` or `usub_sat`"),
                    FMaximum | FMinimum => self.since(21, "`atomicrmw fmaximum` or `fminimum`"),
                    FMaximumNum | FMinimumNum => {
                        self.since(23, "`atomicrmw fmaximumnum` or `fminimumnum`");
                    }
                    _ => {}
                }
                if is_vector(function.type_of(value)) {
                    self.since(if op.is_float() { 19 } else { 23 }, "`atomicrmw` on a vector");
                }
            }
            Op::Call(call) => {
                self.attributes(&call.result_attrs);
                call.args.iter().for_each(|arg| self.attributes(&arg.attrs));
            }
            _ => {}
        }
    }
}

fn is_vector(ty: &Type) -> bool {
    ty.lanes().is_some()
}

/// The major version that the module's newest construct needs, and that construct's name. `None`
/// if LLVM 15 reads it. NVVM intrinsics are the catalogue's business.
pub fn least_llvm_version(module: &Module) -> Option<(u32, &'static str)> {
    let mut spellings = module.spellings;
    module.functions.iter().for_each(|function| spellings.function(function));
    for initializer in module.globals.iter().filter_map(|global| global.initializer.as_ref()) {
        initializer.visit(&mut |constant| spellings.constant(&constant.kind));
    }
    spellings.newest
}

/// The last major version that reads the module's text, and the construct that later ones dropped.
pub fn last_llvm_version(module: &Module) -> Option<(u32, &'static str)> {
    module.spellings.removed
}
