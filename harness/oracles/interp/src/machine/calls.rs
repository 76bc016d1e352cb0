//! Calls and returns: their checks, and what a callee starts with.

use super::{
    Current, Pause,
    code::{Plan, Slot, Step},
    frame::Frame,
    pointer_space,
};
use crate::{
    intrinsics::Intrinsic,
    memory::Kind,
    stop::{Result, undefined, unsupported},
    value::{Contents, Scalar, Value},
};
use ir::{Call, FunctionAttrs, ParamAttrs, Type};

/// Each promise is kept until the end of the run, so its fuel also bounds memory.
const PROMISE_COST: u64 = 8;

/// What the attributes of a function or a call say, which would take long to read at each call.
#[derive(Clone, Copy)]
pub(super) struct Promised {
    no_writes: bool,
    no_effect: bool,
}

impl Promised {
    pub(super) fn by(attrs: &FunctionAttrs) -> Self {
        Self {
            no_writes: super::attributes::forbids_writes(attrs),
            no_effect: super::outside::promises_no_effect(attrs),
        }
    }
}

impl<'m> Current<'_, 'm> {
    pub(super) fn returned(&self) -> Result<Value> {
        let function = self.code.function;
        if function.attrs.noreturn {
            return undefined("a function that is `noreturn` returns");
        } else if self.arg_count() == 0 {
            return Ok(Value::void());
        }
        self.machine.check_attributes(self.arg(0).clone(), &function.result, &function.result_attrs)
    }

    /// Calls an intrinsic with the attributes of its call and its declaration applied.
    #[inline(never)]
    pub(super) fn checked(&mut self, call: &Call, intrinsic: &Intrinsic) -> Result<Value> {
        let declared = call.function().map(|id| &self.machine.module[id]);
        let value = match self.arg_count() {
            0 => intrinsic(self),
            _ => self.with_checked_arguments(call, intrinsic),
        }?;
        if matches!(self.agent.pause, Some(Pause::Wait(_))) {
            return Ok(value);
        }
        let attrs =
            declared.map(|callee| &callee.result_attrs).into_iter().chain([&call.result_attrs]);
        self.check_all(value, self.ty(), attrs)
    }

    fn with_checked_arguments(&mut self, call: &Call, intrinsic: &Intrinsic) -> Result<Value> {
        let declared = call.function().map(|id| &self.machine.module[id]);
        let mut registers = Vec::new();
        for index in 0..self.arg_count() {
            let own =
                declared.and_then(|callee| callee.params.get(index)).map(|param| &param.attrs);
            let attrs = call.args.get(index).map(|arg| &arg.attrs).into_iter().chain(own);
            registers.push(self.check_all(self.arg(index).clone(), self.arg_type(index), attrs)?);
        }
        let slots = self.step.operands.iter().zip(0..).map(|((_, ty), at)| (Slot(at), *ty));
        let step = Step { operands: slots.collect(), plan: Plan::Direct, ..*self.step };
        let (machine, agent) = (&mut *self.machine, &mut *self.agent);
        let (code, varargs) = (self.code, self.varargs);
        intrinsic(&mut Current {
            machine,
            agent,
            code,
            varargs,
            step: &step,
            registers: &registers,
        })
    }

    pub(super) fn check_all<'t>(
        &self,
        value: Value,
        ty: &Type,
        mut attrs: impl Iterator<Item = &'t ParamAttrs>,
    ) -> Result<Value> {
        attrs.try_fold(value, |value, attrs| self.machine.check_attributes(value, ty, attrs))
    }

    #[inline(never)]
    pub(super) fn enter(&mut self, call: &Call, promised: Promised) -> Result<Frame<'m>> {
        let pointer = self.scalar(self.arg_count() - 1);
        let place = self.machine.memory.place(pointer).filter(|place| place.offset == 0);
        let code = match place.map(|place| &self.machine.memory[place.object].kind) {
            Some(&Kind::Function { id, .. }) => self.machine.code(id)?,
            None if let Some(cause) = pointer.cause().filter(|_| !pointer.is_ill_defined()) => {
                return unsupported(format!("a callee computed from {cause}"));
            }
            _ => return undefined("a call of what is not a function"),
        };
        let callee = code.function;
        let Call { signature, args, convention, .. } = call;
        let params = callee.params.iter();
        if (&signature.result, signature.variadic) != (&callee.result, callee.variadic)
            || !params.clone().map(|param| &param.ty).eq(&signature.params)
            || !params.zip(args).all(|(param, arg)| param.attrs.byval == arg.attrs.byval)
        {
            return undefined(format!("@{} is called with the wrong signature", callee.name));
        } else if callee.is_kernel() || *convention != callee.convention {
            return undefined(format!("@{} is called with the wrong convention", callee.name));
        }

        let (stack_base, promise_base) = (self.agent.stack.len(), self.agent.promises.len());
        let mut values = Vec::with_capacity(callee.params.len());
        for (index, (param, arg)) in callee.params.iter().zip(args).enumerate() {
            let value =
                self.machine.check_attributes(self.arg(index).clone(), &param.ty, &arg.attrs)?;
            values.push(match &param.attrs.byval {
                Some(ty) => {
                    let copy = self.copy_of(index, ty, param.attrs.align.max(arg.attrs.align))?;
                    let align = param.attrs.align.unwrap_or(self.machine.layout.align(ty));
                    self.push_stack(
                        (copy.bytes().len() as u64, align),
                        pointer_space(&param.ty),
                        |_| copy,
                    )?
                }
                None if param.attrs.noalias || arg.attrs.noalias => self.promise(param, value)?,
                None => value,
            });
        }
        let varargs = callee.variadic.then(|| self.pack_varargs(call)).transpose()?;
        let inputs = self.machine.inputs(&code, values, self.agent.view.seat.block)?;
        let own = code.promised;
        let mut frame = Frame::new(code, &inputs);
        (frame.stack_base, frame.read_only) = (stack_base, self.agent.read_only);
        (frame.varargs, frame.promise_base) = (varargs, promise_base);
        if own.no_writes || promised.no_writes {
            self.agent.read_only = Some(stack_base);
        }
        frame.is_in_pure_call = self.agent.is_in_pure_call;
        self.agent.is_in_pure_call |= own.no_effect || promised.no_effect;
        Ok(frame)
    }

    /// The value of a `noalias` parameter.
    fn promise(&mut self, param: &ir::Param, argument: Value) -> Result<Value> {
        self.machine.spend_on_record(PROMISE_COST)?;
        let made = self.machine.memory.promises.make(param, argument.scalar(), &self.agent.view);
        let Some((based, kept)) = made else { return Ok(argument) };
        self.agent.promises.push(kept);
        Ok(based.into())
    }

    /// What a `byval` argument points to. Its `align` is that of the original too.
    pub(super) fn copy_of(
        &mut self,
        index: usize,
        ty: &Type,
        align: Option<u64>,
    ) -> Result<Contents> {
        self.load_bytes(self.access(index, align.unwrap_or(1)), self.machine.layout.alloc_size(ty))
    }

    pub(super) fn pack_varargs(&mut self, call: &Call) -> Result<Scalar> {
        let layout = self.machine.layout;
        let (mut size, mut widest) = (0u64, 1);
        let mut parts = Vec::new();
        for (index, arg) in call.args.iter().enumerate().skip(call.signature.params.len()) {
            let ty = arg.attrs.byval.as_ref().unwrap_or(self.arg_type(index));
            let part = if arg.attrs.byval.is_some() {
                self.copy_of(index, ty, arg.attrs.align)?
            } else {
                let mut part = Contents::undef(layout.alloc_size(ty));
                part.store(0, ty, self.arg(index), layout);
                part
            };
            let offset = size.next_multiple_of(layout.align(ty));
            (size, widest) = (offset + layout.alloc_size(ty), layout.align(ty).max(widest));
            parts.push((offset, part));
        }
        let fill = |size| {
            let mut buffer = Contents::undef(size);
            parts.into_iter().for_each(|(offset, part)| buffer.paste_bytes(offset, part));
            buffer
        };
        Ok(self.push_stack((size, widest), ir::space::GENERIC, fill)?.scalar().clone())
    }
}
