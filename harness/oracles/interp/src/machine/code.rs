//! A function made ready to run: constants evaluated, intrinsics looked up, offsets computed.

use super::{
    Machine,
    calls::Promised,
    casts::Stride,
    shortcut::{Edge, Shortcut},
    variables::{Use, Variables},
};
use crate::{
    Reason, Stop,
    intrinsics::{self, Intrinsic},
    stop::{Result, unsupported},
    value::{Int, Value},
};
use ir::{
    BinaryOp, BlockId, Call, Constant, ConstantKind, Flags, Function, FunctionId, Instruction, Op,
    Operand, Type, ValueId,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

/// Limits on the type of a value in a register, far above real use.
const MAX_SCALARS: u64 = 1 << 20;
const MAX_INT_BITS: u32 = 1 << 14;

pub(super) struct Code<'m> {
    pub function: &'m Function,
    pub steps: Vec<Step<'m>>,
    /// One for each step.
    pub shortcuts: Vec<Shortcut>,
    /// The first step of each block.
    pub starts: Vec<usize>,
    /// Whether some thread has entered each block.
    pub entered: Vec<Cell<bool>>,
    /// What the registers after those of the function's values hold.
    pub constants: Vec<Value>,
    pub edges: Vec<Edge>,
    /// Constants that name shared memory differ from block to block, so each call sets theirs.
    pub block_constants: Vec<(Slot, &'m Constant)>,
    /// The registers of calls that have ended. They need no clearing: every use of a value comes
    /// after its definition.
    pub spare_registers: RefCell<Vec<Vec<Value>>>,
    pub promised: Promised,
}

pub(super) struct Step<'m> {
    pub instruction: &'m Instruction,
    pub block: BlockId,
    /// For a call: the arguments, the operands of bundles, and then the callee unless it is an intrinsic.
    pub operands: SmallVec<[(Slot, &'m Type); 3]>,
    pub ty: &'m Type,
    /// With those that the function's attributes imply.
    pub flags: Flags,
    pub plan: Plan,
    /// The register that it writes.
    pub result: Option<Slot>,
    /// No instruction reads that register.
    pub is_result_unused: bool,
    /// The fuel that it takes beyond that of any step, for a large value.
    pub surcharge: u64,
}

/// A register of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot(pub u32);

impl Slot {
    #[inline(always)]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<ValueId> for Slot {
    fn from(value: ValueId) -> Self {
        Self(value.0)
    }
}

pub(super) enum Plan {
    Direct,
    Offsets(Vec<Stride>),
    /// Which operand of a phi belongs to each predecessor, in the order of the blocks.
    Edges(Vec<(BlockId, usize)>),
    /// Of a switch, in the order of their unsigned values.
    Cases(Vec<(Int, BlockId)>),
    /// With whether the call or the declaration has attributes to check.
    Intrinsic(Intrinsic, bool),
    /// Of anything but an intrinsic.
    Call(Promised),
    /// With its width.
    Variable(u32, Use),
    /// It stops the run only if it is reached.
    Refused(Box<Stop>),
}

impl Code<'_> {
    /// Whether `afn` lets one of its results be estimated.
    pub(super) fn has_estimates(&self) -> bool {
        self.steps.iter().any(|step| {
            step.flags.contains(Flags::AFN)
                && matches!(
                    step.instruction.op,
                    Op::Call(_) | Op::Binary { op: BinaryOp::FDiv | BinaryOp::FRem, .. }
                )
        })
    }
}

impl<'m> Machine<'m> {
    pub(super) fn code(&mut self, id: FunctionId) -> Result<Rc<Code<'m>>> {
        if let Some(code) = self.code.get(&id) {
            return Ok(code.clone());
        }
        let function = &self.module[id];
        if let Some(construct) = &function.unsupported {
            return Err(refusal(construct));
        } else if function.is_declaration() {
            return unsupported(format!("@{}, which the module does not define", function.name));
        }
        function.params.iter().try_for_each(|param| check_size(&param.ty))?;
        let mut code = Code {
            function,
            steps: Vec::with_capacity(function.instructions().count()),
            shortcuts: Vec::new(),
            starts: Vec::new(),
            entered: vec![Cell::new(false); function.blocks.len()],
            constants: Vec::new(),
            edges: Vec::new(),
            block_constants: Vec::new(),
            spare_registers: RefCell::default(),
            promised: Promised::by(&function.attrs),
        };
        let implied = implied_flags(function);
        let variables = match self.restores_stack {
            true => Variables::default(),
            false => Variables::of(self.module, function),
        };
        let (mut constants, is_read) = (FxHashMap::default(), values_read(function));
        for block in function.block_ids() {
            code.starts.push(code.steps.len());
            for instruction in &function[block].instructions {
                let ty = function.result_type(instruction);
                let mut operands = SmallVec::new();
                let plan = self.prepare((&mut code, &mut constants), instruction, &mut operands);
                let mut result = instruction.result.map(Slot::from);
                let plan = match (plan, variables.used_by(self.module, function, instruction)) {
                    (Err(stop), _) => Plan::Refused(stop),
                    (Ok(plan), None) => plan,
                    (Ok(_), Some((variable, width, how))) => {
                        result = if matches!(how, Use::Load) { result } else { Some(variable) };
                        Plan::Variable(width, how)
                    }
                };
                let flags = instruction.flags
                    | if is_arithmetic(instruction, ty) { implied } else { Flags::NONE };
                let widest = operands.iter().map(|(_, ty)| weight(ty)).fold(weight(ty), u64::max);
                let surcharge = widest.min(MAX_SCALARS) / 4;
                code.steps.push(Step {
                    instruction,
                    block,
                    operands,
                    ty,
                    flags,
                    plan,
                    result,
                    is_result_unused: instruction.result.is_some_and(|it| !is_read[it.index()]),
                    surcharge,
                });
            }
        }
        code.find_shortcuts(self.module);
        Ok(self.code.entry(id).or_insert(Rc::new(code)).clone())
    }

    fn prepare(
        &mut self,
        (code, constants): (&mut Code<'m>, &mut FxHashMap<&'m Constant, Slot>),
        instruction: &'m Instruction,
        slots: &mut SmallVec<[(Slot, &'m Type); 3]>,
    ) -> Result<Plan> {
        let function = code.function;
        check_size(function.result_type(instruction))?;
        let mut operands: SmallVec<[&Operand; 4]> = SmallVec::new();
        instruction.op.visit_operands(|operand| operands.push(operand));
        let plan = match &instruction.op {
            Op::GetElementPtr { element, indices, .. } => Plan::Offsets(Stride::plan(
                self.layout,
                element,
                indices.iter().map(Operand::as_constant),
            )),
            Op::Phi(incoming) => {
                let mut edges: Vec<_> = incoming.iter().map(|(_, from)| *from).zip(0..).collect();
                edges.sort_unstable();
                Plan::Edges(edges)
            }
            Op::Switch { cases, .. } => {
                let case = |(case, to): &(Constant, BlockId)| {
                    let ConstantKind::Int(bits) = &case.kind else { return None };
                    Some((Int::from_big(self.layout.bits(&case.ty) as u32, bits), *to))
                };
                let mut cases: Vec<_> = cases.iter().filter_map(case).collect();
                cases.sort_by(|(a, _), (b, _)| a.compare(b, false));
                Plan::Cases(cases)
            }
            Op::Call(call) => {
                let plan = self.plan_call(call)?;
                match plan {
                    Plan::Call(_) => operands.rotate_left(1),
                    _ => drop(operands.remove(0)),
                }
                plan
            }
            _ => Plan::Direct,
        };
        for operand in operands {
            let slot = match operand {
                &Operand::Value(value) => value.into(),
                Operand::Constant(constant) if let Some(&slot) = constants.get(constant) => slot,
                Operand::Constant(constant) => {
                    check_size(&constant.ty)?;
                    let slot = Slot((function.values.len() + code.constants.len()) as u32);
                    if self.names_shared_memory(constant) {
                        code.block_constants.push((slot, constant));
                        code.constants.push(Value::void());
                    } else {
                        code.constants.push(self.constant(constant, None)?);
                    }
                    *constants.entry(constant).or_insert(slot)
                }
            };
            slots.push((slot, function.type_of(operand)));
        }
        Ok(plan)
    }

    fn plan_call(&self, call: &Call) -> Result<Plan> {
        let callee = call.function().map(|id| &self.module[id]);
        let is_assume = callee.is_some_and(|callee| callee.name == "llvm.assume");
        if let Some(bundle) = call.bundles.iter().find(|b| !is_assume && b.tag != "convergencectrl")
        {
            return unsupported(format!("the operand bundle `{}`", bundle.tag));
        }
        let intrinsic = match callee {
            Some(callee) if callee.is_declaration() && !super::outside::is_outside(callee) => {
                intrinsics::find(&callee.name, &call.signature)?
            }
            _ => return Ok(Plan::Call(Promised::by(&call.attrs))),
        };
        Ok(Plan::Intrinsic(intrinsic, super::attributes::has_checks(call, callee)))
    }
}

/// For each value, whether it is an operand.
fn values_read(function: &Function) -> Vec<bool> {
    let mut is_read = vec![false; function.values.len()];
    for instruction in function.instructions() {
        instruction.op.visit_operands(|operand| {
            operand.as_value().into_iter().for_each(|value| is_read[value.index()] = true);
        });
    }
    is_read
}

pub(super) fn refusal(construct: &ir::Unsupported) -> Box<Stop> {
    Stop::Unsupported(Reason { ir_line: Some(construct.line), ..Reason::new(&construct.what) })
        .into()
}

/// About how many scalars of ordinary size a value has.
fn weight(ty: &Type) -> u64 {
    match ty {
        Type::Int(bits) if *bits > MAX_INT_BITS => u64::MAX,
        Type::Struct(ty) => ty.fields.iter().map(weight).fold(1, u64::saturating_add),
        Type::Array(_, element) | Type::Vector(_, element) => {
            weight(element).saturating_mul(ty.member_count().max(1))
        }
        Type::Int(bits) => bits.div_ceil(128).into(),
        _ => 1,
    }
}

fn check_size(ty: &Type) -> Result<()> {
    if weight(ty) > MAX_SCALARS { unsupported("a value of so large a type") } else { Ok(()) }
}

fn is_arithmetic(instruction: &Instruction, ty: &Type) -> bool {
    match instruction.op {
        Op::FCmp { .. } => true,
        Op::Binary { .. } | Op::FNeg(_) | Op::Call(_) | Op::Select { .. } => ty.scalar().is_float(),
        _ => false,
    }
}

/// Older front ends ask for fast math with attributes of the function.
fn implied_flags(function: &Function) -> Flags {
    let implications = [
        ("unsafe-fp-math", Flags::FAST.without(Flags::NNAN | Flags::NINF)),
        ("no-nans-fp-math", Flags::NNAN),
        ("no-infs-fp-math", Flags::NINF),
        ("no-signed-zeros-fp-math", Flags::NSZ),
        ("approx-func-fp-math", Flags::AFN),
    ];
    let set =
        implications.into_iter().filter(|(key, _)| function.attrs.string(key) == Some("true"));
    set.fold(Flags::NONE, |all, (_, flags)| all | flags)
}
