//! Both sides of a call: parameters and returns, and calls with their arguments.
//!
//! A variadic call puts its extra arguments in a stack buffer, each at its own alignment, and
//! passes the buffer's address. A `va_list` is a pointer into that buffer.

use ir::{Call, Callee, ConstantKind, Flags, Operand, ParamAttrs, Symbol, Type, ValueId, space};

use super::Body;
use crate::{
    abi::{Prototype, RESULT, Slot, param_name},
    emit::{List, Sign, Word, Words, emit},
    error::Result,
    memory::{self, Address, GENERIC_PARAMS, Origin, Place, Space},
    value::{Value, check_size},
};

impl<'a> Body<'a> {
    fn param_place<'n>(&self, name: &'n str, slot: Slot) -> Place<'n> {
        let class = self.pointer_class(space::PARAM);
        Place::new(Address::of_variable(Space::Param, name, class), slot.align())
    }

    pub(super) fn receive_arguments(&mut self, name: &str) -> Result<()> {
        let function = self.function;
        let prototype = Prototype::of_function(&self.e, self.layout, function)?;
        for (index, &slot) in prototype.params.iter().enumerate() {
            let name = param_name(name, index);
            let place = self.param_place(&name, slot);
            let Some(param) = function.params.get(index) else {
                self.varargs = Some(memory::load(&mut self.e, self.layout, &Type::PTR, place)[0]);
                break;
            };
            check_size(&self.e, self.layout, &param.ty)?;
            let id = ValueId(index as u32);
            let (words, origin) = match &param.attrs.byval {
                Some(contents) => {
                    (self.receive_by_value(id, contents, place)?.into(), Origin::Private)
                }
                None => {
                    // The host can name no other memory.
                    let origin =
                        if function.is_kernel() { Origin::Global } else { Origin::Unknown };
                    (memory::load(&mut self.e, self.layout, &param.ty, place), origin)
                }
            };
            self.define(id, words);
            self.origins[index] = origin;
        }
        Ok(())
    }

    /// A `byval` parameter is copied to the stack, unless a kernel promises not to write to it or
    /// asks for its address among the parameters.
    fn receive_by_value(&mut self, id: ValueId, contents: &Type, from: Place<'_>) -> Result<Word> {
        let (function, in_params) = (self.function, Type::Ptr(space::PARAM));
        let param = &function.params[id.index()];
        let mut addressed = param.ty == in_params;
        for cast in function.instructions().filter(|i| *function.result_type(i) == in_params) {
            cast.op.visit_operands(|operand| addressed |= operand.as_value() == Some(id));
        }
        if addressed && !function.is_kernel() {
            return Err(self.e.unsupported("the parameter address space outside a kernel"));
        }
        let constant =
            function.is_kernel() && param.attrs.grid_constant && self.e.has(GENERIC_PARAMS);
        let (space, address) = if addressed || constant {
            (Space::Param, from.address.to_word(&mut self.e))
        } else {
            let size = self.layout.alloc_size(contents);
            let align = param.attrs.align.unwrap_or(1).max(self.layout.align(contents));
            let copy = self.stack_slot(size, align)?;
            let to = Place::new(Address::new(&mut self.e, Space::Local, copy), align);
            memory::copy_unrolled(&mut self.e, to, from, size);
            (Space::Local, copy)
        };
        self.pointer_as(space, address, &param.ty)
    }

    pub(super) fn return_value(&mut self, value: Option<&'a Operand>) -> Result<()> {
        if let Some(value) = value {
            let value = self.value(value)?;
            if let Some(slot) = Prototype::of_function(&self.e, self.layout, self.function)?.result
            {
                self.send(RESULT, slot, &value, &self.function.result_attrs)?;
            }
        }
        emit!(self.e, "ret");
        Ok(())
    }

    /// Stores a value in the `.param` variable of this name.
    fn send(
        &mut self,
        name: &str,
        slot: Slot,
        value: &Value<'_>,
        attrs: &ParamAttrs,
    ) -> Result<()> {
        let place = self.param_place(name, slot);
        if let Slot::Scalar { bits, .. } = slot {
            let sign = if attrs.signext { Sign::Signed } else { Sign::Unsigned };
            let wide = self.int(value).resize(&mut self.e, sign, bits);
            memory::store(&mut self.e, self.layout, &Type::Int(bits), place, &wide.limbs);
            return Ok(());
        }
        self.store_argument(place, value, attrs)
    }

    /// Stores an argument as it is laid out in memory.
    fn store_argument(
        &mut self,
        to: Place<'_>,
        value: &Value<'_>,
        attrs: &ParamAttrs,
    ) -> Result<()> {
        match &attrs.byval {
            Some(contents) => {
                // Without `align`, nothing is promised of the memory that is copied.
                let from = Place::new(self.address_in(value)?, attrs.align.unwrap_or(1));
                memory::copy_unrolled(&mut self.e, to, from, self.layout.alloc_size(contents));
            }
            None => memory::store(&mut self.e, self.layout, value.ty, to, &value.words),
        }
        Ok(())
    }

    pub(super) fn call(&mut self, call: &'a Call, flags: Flags) -> Result<Words> {
        let module = self.unit.module;
        if let Some(callee) = call.function().map(|id| &module[id]).filter(|f| is_builtin(f)) {
            return self.intrinsic(&callee.name, call, flags);
        }
        if let Some(bundle) = call.bundles.iter().find(|bundle| bundle.tag != "convergencectrl") {
            return Err(self.e.unsupported(format_args!("the operand bundle \"{}\"", bundle.tag)));
        }
        let args: Vec<_> =
            call.args.iter().map(|arg| self.value(&arg.value)).collect::<Result<_>>()?;
        match &call.callee {
            Callee::Asm(asm) => self.inline_asm(asm, call, &args),
            Callee::Pointer(callee) => self.call_function(callee, call, args),
        }
    }

    /// The callee's name and prototype, if it is known and takes what the call passes.
    fn direct_callee(
        &self,
        callee: &'a Operand,
        call: &Call,
    ) -> Result<Option<(&'a str, Prototype)>> {
        let mut callee = callee.as_constant();
        if let Some(ConstantKind::Symbol(Symbol::Alias(id))) = callee.map(|callee| &callee.kind) {
            callee = Some(self.unit.aliasee(&self.e, *id)?);
        }
        let Some(&ConstantKind::Symbol(symbol @ Symbol::Function(id))) = callee.map(|c| &c.kind)
        else {
            return Ok(None);
        };
        let function = &self.unit.module[id];
        if function.is_kernel() {
            return Err(self
                .e
                .no_legal_ptx(format_args!("a call of the kernel @{}", function.name)));
        }
        let same_copies = function
            .params
            .iter()
            .zip(&call.args)
            .all(|(param, arg)| param.attrs.byval == arg.attrs.byval);
        if !same_copies || function.signature() != call.signature {
            return Ok(None);
        }
        Ok(Some((self.unit.name(symbol), Prototype::of_function(&self.e, self.layout, function)?)))
    }

    fn call_function(
        &mut self,
        callee: &'a Operand,
        call: &'a Call,
        mut args: Vec<Value<'a>>,
    ) -> Result<Words> {
        let (fixed, plain) = (call.signature.params.len(), ParamAttrs::default());
        if call.signature.variadic {
            let buffer = self.spill_varargs(&args[fixed..], &call.args[fixed..])?;
            args.truncate(fixed);
            args.push(Value { ty: &Type::PTR, words: buffer.into() });
        }
        let (target, prototype, signature) = match self.direct_callee(callee, call)? {
            Some((name, prototype)) => (name.to_owned(), prototype, None),
            None => {
                let pointer = self.value(callee)?.word();
                let signature = format!("$prototype{}", self.fresh_number());
                let prototype = Prototype::of_call(&self.e, self.layout, call)?;
                (self.e.in_reg(pointer).to_string(), prototype, Some(signature))
            }
        };
        let names: Vec<_> = (0..args.len()).map(|index| format!("$arg{index}")).collect();
        self.e.verbatim("{");
        for (index, (arg, &slot)) in args.iter().zip(&prototype.params).enumerate() {
            emit!(self.e, "{}", slot.named(&names[index]));
            let attrs = if index < fixed { &call.args[index].attrs } else { &plain };
            self.send(&names[index], slot, arg, attrs)?;
        }
        let mut results = "";
        if let Some(slot) = prototype.result {
            emit!(self.e, "{}", slot.named("$result"));
            results = "($result), ";
        }
        if let Some(signature) = &signature {
            let result = prototype.result.map(|slot| format!("({}) ", slot.named("_")));
            let params: Vec<_> = prototype.params.iter().map(|slot| slot.named("_")).collect();
            let (result, params) = (result.unwrap_or_default(), List(&params));
            emit!(self.e, "{signature}: .callprototype {result}_ ({params})");
        }
        let signature = signature.map(|name| format!(", {name}")).unwrap_or_default();
        emit!(self.e, "call {results}{target}, ({}){signature}", List(&names));
        let result = prototype.result.map(|slot| {
            let place = self.param_place("$result", slot);
            memory::load(&mut self.e, self.layout, &call.signature.result, place)
        });
        self.e.verbatim("}");
        Ok(result.unwrap_or_default())
    }

    /// Returns the generic address of a buffer that holds these arguments.
    fn spill_varargs(&mut self, values: &[Value<'_>], args: &[ir::Argument]) -> Result<Word> {
        let (mut size, mut buffer_align) = (0u64, 1);
        let mut offsets = Vec::with_capacity(values.len());
        for (value, arg) in values.iter().zip(args) {
            let contents = arg.attrs.byval.as_ref().unwrap_or(value.ty);
            let align = self.layout.align(contents);
            let offset = size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
            size = offset.saturating_add(self.layout.alloc_size(contents));
            buffer_align = align.max(buffer_align);
            offsets.push(offset);
        }
        let buffer = self.stack_slot(size, buffer_align)?;
        let place = Place::new(Address::new(&mut self.e, Space::Local, buffer), buffer_align);
        for ((value, arg), offset) in values.iter().zip(args).zip(offsets) {
            self.store_argument(place.at(offset), value, &arg.attrs)?;
        }
        self.pointer_as(Space::Local, buffer, &Type::PTR)
    }

    /// The memory of a `va_list`.
    pub(crate) fn vararg_list(&mut self, list: &'a Operand) -> Result<Place<'a>> {
        let place = self.place(list, self.layout.align(&Type::PTR))?;
        self.writable(place)
    }

    pub(super) fn next_vararg(&mut self, list: &'a Operand, ty: &Type) -> Result<Words> {
        let (list, align) = (self.vararg_list(list)?, self.layout.align(ty));
        let Self { e, layout, .. } = self;
        let cursor = memory::load(e, layout, &Type::PTR, list)[0];
        let class = cursor.class();
        let beyond = e.add(cursor, class.imm(align - 1));
        let start = e.and(beyond, class.imm(!(align - 1)));
        let next = e.add(start, class.imm(layout.alloc_size(ty)));
        memory::store(e, layout, &Type::PTR, list, &[next]);
        let argument = Place::new(Address::new(e, Space::Generic, start), align);
        Ok(memory::load(e, layout, ty, argument))
    }
}

/// Whether calls of this function are expanded, so that PTX needs no declaration of it.
pub(crate) fn is_builtin(function: &ir::Function) -> bool {
    let reflects = matches!(function.name.as_str(), "__nvvm_reflect" | "__nvvm_reflect_ocl");
    function.is_intrinsic() || (reflects && function.is_declaration())
}
