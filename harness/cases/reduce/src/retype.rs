//! Edits that replace a type everywhere with a plainer one, so that one cause has one form.

use crate::{
    Edit,
    code::edit,
    draft::{Draft, replace_uses},
};
use ir::{
    Constant, ConstantKind, FloatKind, Function, Instruction, Layout, Op, Operand, ParamAttrs,
    Signature, Type, ValueId,
};
use launch::{Arg, Launch, Random};
use random::values::{self, Temper};

/// The old inputs mean something else in a new type, so this many others are tried with them.
const FRESH_INPUTS: usize = 48;
const LEAST_BUFFER_BYTES: usize = 64;
const MOST_UNWRAPPED: u64 = 4;

#[derive(Clone, PartialEq)]
enum Change {
    /// Every vector gets this many lanes, or with one becomes a scalar.
    Lanes(u32),
    Scalar {
        from: Type,
        to: Type,
    },
    /// An aggregate gives way to one of its members.
    Unwrap {
        whole: Type,
        index: u32,
    },
    /// Packed structs get their padding.
    Unpack,
}

pub(crate) fn plainer_types(draft: &Draft) -> Vec<Edit> {
    let mut types = Vec::new();
    let values = draft.module.functions.iter().flat_map(|it| &it.values).map(|it| &it.ty);
    let params = draft.module.functions.iter().flat_map(|it| &it.params);
    let copied = params.filter_map(|it| it.attrs.byval.as_ref());
    for ty in values.chain(copied).chain(draft.module.globals.iter().map(|it| &it.ty)) {
        ty.any(&mut |part| {
            types.extend((!types.contains(part)).then(|| part.clone()));
            false
        });
    }
    let mut changes = vec![Change::Lanes(1), Change::Lanes(2), Change::Lanes(3), Change::Unpack];
    for whole in types.iter().filter(|ty| ty.is_aggregate()) {
        let indices = 0..whole.member_count().min(MOST_UNWRAPPED) as u32;
        changes.extend(indices.map(|index| Change::Unwrap { whole: whole.clone(), index }));
    }
    for from in types.iter().map(Type::scalar) {
        let plainer = match from {
            Type::Int(_) => &[Type::I32, Type::I64, Type::I16, Type::I8, Type::I1, Type::I128][..],
            Type::Float(_) => &[Type::I32, Type::F32, Type::F64, Type::F16],
            _ => &[],
        };
        for to in plainer.iter().take_while(|to| *to != from) {
            let change = Change::Scalar { from: from.clone(), to: to.clone() };
            if !changes.contains(&change) {
                changes.push(change);
            }
        }
    }
    changes.into_iter().map(|change| edit(move |draft| change.apply(draft))).collect()
}

impl Change {
    fn apply(&self, draft: &mut Draft) -> Option<()> {
        let (kernel, before) = (draft.kernel(), draft.module.clone());
        for function in &mut draft.module.functions {
            self.function(function, &before.layout)?;
        }
        for global in &mut draft.module.globals {
            global.ty = self.ty(&global.ty);
            global.initializer = global.initializer.as_ref().map(|it| self.constant(it));
            global.align = global.align.max(Some(before.layout.align(&global.ty)));
        }
        if draft.module == before {
            return None;
        }
        let Some(kernel) = kernel else { return Some(()) };
        // The interpreter takes only valid modules.
        ir::verify(&draft.module).ok()?;
        let launches = self.launches(draft, &before[kernel], &draft.module[kernel]);
        draft.launches = launches.into_iter().filter(|it| draft.interpret(it).is_some()).collect();
        draft.launches.first().map(drop)
    }

    fn ty(&self, ty: &Type) -> Type {
        match (self, ty) {
            (Self::Unwrap { whole, index }, _) if ty == whole => {
                ty.member((*index).into()).unwrap_or(ty).clone()
            }
            (Self::Scalar { from, to }, _) if ty.scalar() == from => ty.with_scalar(to.clone()),
            (Self::Lanes(1), Type::Vector(_, lane)) => (**lane).clone(),
            (Self::Lanes(lanes), Type::Vector(_, lane)) => Type::Vector(*lanes, lane.clone()),
            (_, Type::Array(len, element)) => Type::array(*len, self.ty(element)),
            (_, Type::Struct(it)) if it.name.is_none() => {
                let fields = it.fields.iter().map(|field| self.ty(field)).collect();
                Type::structure(fields, it.packed && *self != Self::Unpack)
            }
            _ => ty.clone(),
        }
    }

    fn kept_member(&self, ty: &Type) -> Option<u32> {
        match self {
            Self::Unwrap { whole, index } if whole == ty => Some(*index),
            _ => None,
        }
    }

    fn constant(&self, constant: &Constant) -> Constant {
        if let Some(member) =
            self.kept_member(&constant.ty).and_then(|it| constant.member(it.into()))
        {
            return member;
        }
        let ty = self.ty(&constant.ty);
        let kind = match (&constant.kind, &constant.ty, &ty) {
            _ if ty == constant.ty => return constant.clone(),
            (ConstantKind::Zero, ..) => return Constant::zero(ty),
            (ConstantKind::Int(_), _, Type::Int(bits)) => {
                let signed = constant.as_i64().map(i128::from);
                let value = signed.or(constant.as_u128().map(|it| it as i128));
                return Constant::int(*bits, value.unwrap_or(1));
            }
            (ConstantKind::Float(bits), _, Type::Int(width)) => {
                return Constant::int(*width, (bits ^ bits >> 32 ^ bits >> 96) as i128);
            }
            (ConstantKind::Float(bits), Type::Float(from), Type::Float(to)) => {
                ConstantKind::Float(nearby_float(*bits, *from, *to))
            }
            (ConstantKind::Members(members), ..)
                if ty.member_count() == 0 && !members.is_empty() =>
            {
                return members[0].clone();
            }
            (ConstantKind::Members(members), ..) => {
                let members = members.iter().cycle().take(ty.member_count() as usize);
                ConstantKind::Members(members.map(|member| self.constant(member)).collect())
            }
            (kind, ..) => kind.clone(),
        };
        Constant { ty, kind }
    }

    fn signature(&self, signature: &Signature) -> Signature {
        let params = signature.params.iter().map(|ty| self.ty(ty)).collect();
        Signature { result: self.ty(&signature.result), params, variadic: signature.variadic }
    }

    fn function(&self, function: &mut Function, layout: &Layout) -> Option<()> {
        let old = function.signature();
        let new = self.signature(&old);
        if old != new && function.is_intrinsic() {
            // Only the signatures of the target-independent ones are verified.
            catalog::intrinsic(&function.name).is_none().then_some(())?;
            let result = old.result.member(0).filter(|_| old.result.is_aggregate());
            let types: Vec<&Type> =
                result.into_iter().chain([&old.result]).chain(&old.params).collect();
            let respelled = |word: &str| match types.iter().find(|ty| ty.mangled() == word) {
                Some(ty) => self.ty(ty).mangled(),
                None => word.into(),
            };
            function.name = function.name.split('.').map(respelled).collect::<Vec<_>>().join(".");
        }
        function.result = new.result;
        for (param, ty) in function.params.iter_mut().zip(new.params) {
            param.ty = ty;
            self.byval(&mut param.attrs, layout);
        }
        let mut idle = self.idle_member_accesses(function);
        function.values.iter_mut().for_each(|value| value.ty = self.ty(&value.ty));
        let before = function.clone();
        for instruction in function.instructions_mut() {
            instruction.op.visit_operands_mut(|operand| {
                if let Operand::Constant(constant) = operand {
                    *constant = self.constant(constant);
                }
            });
            let result = before.result_type(instruction);
            match &mut instruction.op {
                Op::Call(call) => {
                    call.signature = self.signature(&call.signature);
                    call.args.iter_mut().for_each(|arg| self.byval(&mut arg.attrs, layout));
                }
                Op::Alloca { ty, align, .. } => {
                    *ty = self.ty(ty);
                    *align = layout.align(ty).max(*align);
                }
                // Offsets in bytes stay as they are.
                Op::GetElementPtr { element, indices, .. } if *element != Type::I8 => {
                    if self.kept_member(element).is_some() && indices.len() > 1 {
                        indices.remove(1);
                    }
                    *element = self.ty(element);
                }
                Op::Load { align, .. } => *align = layout.align(result),
                Op::Store { align, value, .. }
                | Op::AtomicRmw { align, value, .. }
                | Op::CmpXchg { align, new: value, .. } => {
                    *align = layout.align(before.type_of(value));
                }
                Op::Cast { value, .. } if before.type_of(value) == result => {
                    idle.push((instruction.result?, value.clone()));
                }
                _ => {}
            }
        }
        for (result, value) in idle.into_iter().rev() {
            replace_uses(function, &result.into(), &value);
            for block in &mut function.blocks {
                block.instructions.retain(|it| it.result != Some(result));
            }
        }
        Some(())
    }

    fn byval(&self, attrs: &mut ParamAttrs, layout: &Layout) {
        if let Some(ty) = &mut attrs.byval {
            *ty = self.ty(ty);
            attrs.align = Some(layout.align(ty));
        }
    }

    /// The results of accesses to an aggregate that is unwrapped, with what each then equals.
    fn idle_member_accesses(&self, function: &Function) -> Vec<(ValueId, Operand)> {
        let equal = |instruction: &Instruction| {
            let (whole, indices, inserted) = match &instruction.op {
                Op::ExtractValue { aggregate, indices } => (aggregate, indices, None),
                Op::InsertValue { aggregate, indices, element } => {
                    (aggregate, indices, Some(element))
                }
                _ => return None,
            };
            let is_kept = indices[..] == [self.kept_member(function.type_of(whole))?];
            let value = match inserted {
                Some(element) if is_kept => element.clone(),
                None if !is_kept => {
                    Constant::zero(function.result_type(instruction).clone()).into()
                }
                _ => whole.clone(),
            };
            let value = value.as_constant().map(|it| self.constant(it).into()).unwrap_or(value);
            Some((instruction.result?, value))
        };
        function.instructions().filter_map(equal).collect()
    }

    /// An input of type `old`, with its lanes turned so that `first` leads, in the new type.
    fn converted(&self, bytes: &[u8], old: &Type, first: usize) -> Option<Constant> {
        let (lane, count) = (old.scalar(), old.lanes().unwrap_or(1) as usize);
        let lanes = (0..count).map(|at| values::decode(lane, bytes, (first + at) % count));
        let mut lanes: Vec<_> = lanes.collect::<Option<_>>()?;
        Some(self.constant(&match old.lanes() {
            Some(_) => Constant { ty: old.clone(), kind: ConstantKind::Members(lanes) },
            None => lanes.pop()?,
        }))
    }

    /// The old inputs with each lane first in turn, then fresh ones.
    fn launches(&self, draft: &Draft, old: &Function, new: &Function) -> Vec<Launch> {
        let layout = &draft.module.layout;
        let inputs = new.instructions().filter_map(|it| match (&it.op, it.result) {
            (Op::Load { ptr: Operand::Value(ptr), .. }, Some(id))
                if ptr.index() < new.params.len() =>
            {
                Some((ptr.index(), &old[id].ty, &new[id].ty))
            }
            _ => None,
        });
        let inputs: Vec<_> = inputs.filter(|(.., ty)| values::fills_bytes(ty)).collect();
        let lanes = inputs.iter().filter_map(|(_, old, _)| old.lanes()).max().unwrap_or(1) as usize;
        let mut random = Random::new(0);
        let variant = |index: usize| {
            let mut launch = draft.launches[0].clone();
            for (position, old, new) in &inputs {
                let Some(Arg::Buffer(bytes)) = launch.args.get_mut(*position) else { continue };
                if index >= lanes {
                    *bytes = values::encode(&values::draw(new, Temper::Wild, &mut random), layout);
                } else if let Some(converted) = self.converted(bytes, old, index) {
                    *bytes = values::encode(&converted, layout);
                }
            }
            for (arg, param) in launch.args.iter_mut().zip(&new.params) {
                let passed = param.attrs.byval.as_ref().unwrap_or(&param.ty);
                match arg {
                    Arg::Buffer(bytes) => bytes.resize(bytes.len().max(LEAST_BUFFER_BYTES), 0),
                    Arg::Scalar(bytes) => bytes.resize(layout.alloc_size(passed) as usize, 1),
                }
            }
            launch
        };
        (0..lanes + if inputs.is_empty() { 0 } else { FRESH_INPUTS }).map(variant).collect()
    }
}

/// The same sign and class, and as much of the exponent and fraction as fits.
fn nearby_float(bits: u128, from: FloatKind, to: FloatKind) -> u128 {
    let top = |kind: FloatKind| (1_i128 << (kind.bits() - 1 - kind.fraction_bits())) - 1;
    let exponent = match (bits >> from.fraction_bits()) as i128 & top(from) {
        0 => 0,
        all if all == top(from) => top(to),
        normal => (normal - top(from) / 2 + top(to) / 2).clamp(1, top(to) - 1),
    };
    let fraction = bits << (128 - from.fraction_bits());
    // A NaN must not become an infinity, nor another value a power of two.
    let is_inexact = fraction << to.fraction_bits() != 0;
    let fraction = fraction >> (128 - to.fraction_bits()) | u128::from(is_inexact);
    bits >> (from.bits() - 1) << (to.bits() - 1)
        | (exponent as u128) << to.fraction_bits()
        | fraction
}
