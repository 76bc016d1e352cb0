//! What stands in for a function that the module only declares.
//!
//! It looks at its arguments and at the memory behind them that no other thread can be writing,
//! fills in what is uninitialised there, and returns a value that it makes up.

use super::{
    calls::Argument,
    invent::{Inventor, POINTEE_BYTES, has_plain_layout, keeps_its_name},
};
use crate::{
    machine::attributes::access_to_hidden_memory,
    machine::{Current, pointer_space},
    memory::{Kind, State},
    ops::integer,
    stop::{Result, undefined, unsupported},
    value::{Cause, Contents, Int, Scalar, Source, Value},
};
use ir::{Call, Flags, Function, FunctionAttrs, FunctionId, Op, ParamAttrs, Type, space};
use launch::{Invented, PointerSpace, PureFunction, Random, Reply, Visit};

/// How much of the memory behind a pointer is read, and how much may be filled in.
const READ_BYTES: u64 = 64;
const WRITTEN_BYTES: u64 = 256;

/// What the attributes of a function or a call let a compiler assume, most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effects {
    /// Its calls may be dropped, repeated or reordered.
    Pure,
    /// They keep their order, but may not touch all memory.
    Ordered,
    Any,
}

fn effects(attrs: &FunctionAttrs) -> Effects {
    let of_keyword = |word: &String| match access_to_hidden_memory(word) {
        Some("readwrite") => Effects::Ordered,
        Some(_) => Effects::Pure,
        None => match word.as_str() {
            "readnone" | "readonly" | "writeonly" | "argmemonly" | "speculatable" => Effects::Pure,
            "inaccessiblememonly" | "inaccessiblemem_or_argmemonly" => Effects::Ordered,
            _ => Effects::Any,
        },
    };
    attrs.keywords.iter().map(of_keyword).min().unwrap_or(Effects::Any)
}

/// Whether they rule out any effect beyond memory that the module can see.
pub(in crate::machine) fn promises_no_effect(attrs: &FunctionAttrs) -> bool {
    effects(attrs) == Effects::Pure
}

/// Whether a stand-in can do all that the declaration and the call promise.
fn can_stand_in(callee: &Function, call: &Call) -> bool {
    // LLVM knows what these do, and may remove their calls.
    let allocates =
        |attrs: &FunctionAttrs| attrs.keywords.iter().any(|it| it.starts_with("allockind"));
    let params =
        callee.params.iter().map(|it| &it.attrs).chain(call.args.iter().map(|it| &it.attrs));
    [&callee.attrs, &call.attrs].into_iter().all(|it| !it.noreturn && !allocates(it))
        && params.into_iter().all(|it| !it.returned)
        && callee.variadic == call.signature.variadic
        && callee.linkage == ir::Linkage::External
        && !callee.is_kernel()
        && keeps_its_name(&callee.name)
        && !callee.name.starts_with("__kmpc_")
}

impl Current<'_, '_> {
    pub(super) fn stand_in(
        &mut self,
        call: &Call,
        id: FunctionId,
        args: &[Value],
    ) -> Result<Value> {
        let (callee, thread) = (&self.machine.module[id], self.agent.view.seat.thread.into());
        let name = &callee.name;
        if name.starts_with("__nv_") {
            return unsupported(format!(
                "@{name} without libdevice: set CUDA_HOME, or name libdevice.10.bc with --link"
            ));
        }
        let made = self.machine.outside.stand_ins.replies.get(&thread).map_or(0, Vec::len);
        let inventor = self.machine.inventor(name, thread << 32 | made as u64);
        let lacking = || unsupported(format!("@{name}, which the module does not define"));
        let Some(mut inventor) = inventor.filter(|_| can_stand_in(callee, call)) else {
            return lacking();
        };
        if call.convention != callee.convention {
            return undefined(format!("@{name} is called with the wrong convention"));
        }
        let effects = effects(&callee.attrs).min(effects(&call.attrs));
        let mut arguments = self.passed(call, args)?;
        if self.is_pure(id) {
            return self.answer(call, callee, &arguments, inventor)?.map_or_else(lacking, Ok);
        }
        let result = self.result(call, callee, &mut inventor).filter(|_| effects > Effects::Pure);
        let Some(result) = result else { return lacking() };
        let variadic = arguments.last().filter(|_| callee.variadic).map(|it| it.len() as u32);
        let mut visits = Vec::new();
        for (index, arg) in call.args.iter().enumerate().take(call.signature.params.len()) {
            let declared = callee.params.get(index).map_or(&arg.attrs, |param| &param.attrs);
            if effects == Effects::Any
                && let Some((visit, seen)) =
                    self.visit(index, [&arg.attrs, declared], &mut inventor)
            {
                visits.push(visit);
                arguments.push(Argument::Behind(index, seen));
            }
        }
        self.log_call(name, arguments)?;
        let value = self.returned_as(&result)?;
        let reply = Reply { callee: name.as_str().into(), variadic, visits, result };
        self.machine.outside.stand_ins.replies.entry(thread).or_default().push(reply);
        Ok(value)
    }

    /// The simulator knows a function only by its name, so one call that is pure makes all so.
    fn is_pure(&mut self, id: FunctionId) -> bool {
        let module = self.machine.module;
        *self.machine.outside.is_pure.entry(id).or_insert_with(|| {
            effects(&module[id].attrs) == Effects::Pure
                || module.instructions().any(|it| {
                    matches!(&it.op, Op::Call(call)
                        if call.function() == Some(id) && effects(&call.attrs) == Effects::Pure)
                })
        })
    }

    /// The arguments, as the ABI lays them out.
    fn passed(&mut self, call: &Call, args: &[Value]) -> Result<Vec<Argument>> {
        let (layout, mut passed) = (self.machine.layout, Vec::new());
        for (index, (arg, value)) in
            call.args.iter().zip(args).take(call.signature.params.len()).enumerate()
        {
            let (ty, attrs) = (self.arg_type(index), &arg.attrs);
            let stored = |ty: &Type, value: &Value| {
                let mut contents = Contents::undef(layout.store_size(ty));
                contents.store(0, ty, value, layout);
                Argument::Value(contents, ty.clone())
            };
            passed.push(match (&attrs.byval, ty) {
                // Loading it as a value leaves its padding behind.
                (Some(ty), _) if has_plain_layout(ty) => {
                    stored(ty, &self.copy_of(index, ty, attrs.align)?.load(0, ty, layout))
                }
                (Some(ty), _) => Argument::Value(self.copy_of(index, ty, attrs.align)?, ty.clone()),
                (_, Type::Int(..32)) if attrs.signext || attrs.zeroext => {
                    let wide = integer::resize(value.scalar(), 32, attrs.signext, Flags::NONE);
                    stored(&Type::I32, &wide.into())
                }
                _ if has_plain_layout(ty) => stored(ty, value),
                _ => Argument::Value(Contents::default(), ty.clone()),
            });
        }
        if call.signature.variadic {
            let older = self.agent.stack.len();
            let buffer = self.pack_varargs(call)?.origin().map(|origin| origin.object);
            let contents = buffer.map(|it| self.machine.memory[it].contents.clone());
            self.agent.pop_stack(self.machine, older);
            // No rule lays out those that C would have promoted, or could not pass.
            let is_of_c = |index| matches!(layout.bits(self.arg_type(index)), 32 | 64);
            let is_scalar = |index: usize| {
                self.arg_type(index).member_count() == 0 && call.args[index].attrs.byval.is_none()
            };
            let is_known = (call.signature.params.len()..call.args.len())
                .all(|index| is_of_c(index) && is_scalar(index));
            passed
                .push(Argument::Value(contents.filter(|_| is_known).unwrap_or_default(), Type::I8));
        }
        Ok(passed)
    }

    /// What it does behind a pointer, and what it sees there.
    fn visit(
        &mut self,
        argument: usize,
        attrs: [&ParamAttrs; 2],
        inventor: &mut Inventor<'_>,
    ) -> Option<(Visit, Contents)> {
        let ty =
            Some(self.arg_type(argument)).filter(|ty| ty.is_ptr() && attrs[0].byval.is_none())?;
        let space = match pointer_space(ty) {
            space::GENERIC => PointerSpace::Generic,
            space::GLOBAL => PointerSpace::Global,
            space::SHARED => PointerSpace::Shared,
            space::CONST => PointerSpace::Const,
            space::LOCAL => PointerSpace::Local,
            _ => return None,
        };
        let place = self.locate(&self.access(argument, 1), 1, false).ok()?;
        let memory = &mut self.machine.memory;
        if !memory.is_private(place.object) || memory[place.object].state == State::Dormant {
            return None;
        }
        let (object, start) = (&mut memory[place.object], place.offset);
        let is_blind = |it: &&ParamAttrs| {
            it.no_read
                || it.sret.is_some()
                || it.hints.iter().any(|it| it.starts_with("initializes"))
        };
        let len = if attrs.iter().any(is_blind) { 0 } else { READ_BYTES.min(object.size - start) };
        let seen = object.contents.copy_bytes(start, len);
        let may_write = matches!(object.kind, Kind::Stack { .. })
            && object.state == State::Writable
            && attrs.iter().all(|it| !it.no_write);
        let gaps = object.contents.spans().filter(|it| may_write && it.source == Source::Undef);
        let gaps =
            gaps.map(|it| it.at.div_ceil(8).max(start)..(it.end() / 8).min(start + WRITTEN_BYTES));
        let fill = |gap: std::ops::Range<u64>| {
            ((gap.start - start) as u32, inventor.untyped(gap.end - gap.start))
        };
        let writes: Vec<_> = gaps.filter(|gap| !gap.is_empty()).map(fill).collect();
        for (offset, bytes) in &writes {
            object.contents.paste_bytes(start + u64::from(*offset), bytes.clone().into());
        }
        self.machine.outside.has_invented |= !writes.is_empty();
        Some((Visit { argument, space, len: len as u32, writes }, seen))
    }

    /// A result that keeps the promises of its attributes, as the ABI passes it.
    fn result(
        &self,
        call: &Call,
        callee: &Function,
        inventor: &mut Inventor<'_>,
    ) -> Option<Invented> {
        let (ty, attrs) = (self.ty(), [&call.result_attrs, &callee.result_attrs]);
        if *ty == Type::Void {
            return Some(Invented::default());
        }
        let promised = attrs.map(|it| it.dereferenceable.max(it.dereferenceable_or_null));
        let mut value = inventor.value(ty, POINTEE_BYTES.max(promised[0]).max(promised[1]))?;
        if let Type::Int(width) = *ty {
            let mut bits = Int::from_bytes(&value.bytes).resize(width, false);
            let ranges = attrs.iter().filter_map(|it| it.range.as_ref());
            for range in ranges.filter(|_| callee.result == *ty) {
                if !range.contains(&bits.big()) {
                    bits = Int::from_big(width, &range.start);
                }
            }
            value.bytes.resize(value.bytes.len().max(4), 0);
            let wide = bits.resize(8 * value.bytes.len() as u32, attrs.iter().any(|it| it.signext));
            wide.write_bytes(&mut value.bytes);
        }
        Some(value)
    }

    fn returned_as(&mut self, result: &Invented) -> Result<Value> {
        Ok(match *self.ty() {
            Type::Void => Value::void(),
            Type::Int(width) => self.machine.realise(result)?.read(0, width).into(),
            _ => self.machine.realise(result)?.load(0, self.ty(), self.machine.layout),
        })
    }

    /// The result of a pure function. `None` if it can have no stand-in.
    fn answer(
        &mut self,
        call: &Call,
        callee: &Function,
        arguments: &[Argument],
        mut inventor: Inventor<'_>,
    ) -> Result<Option<Value>> {
        let masks = arguments.iter().map(|it| it.mask(self.machine.layout)).collect();
        let asked = PureFunction { masks, ..PureFunction::default() };
        let key = asked.key(arguments.iter().map(Argument::bytes));
        inventor.random = Random::named(0, &format!("{} {key:?}", callee.name));
        let result = self.result(call, callee, &mut inventor).filter(|it| it.pointers.is_empty());
        let known = &mut self.machine.outside.stand_ins.pure;
        let known = known.entry(callee.name.as_str().into()).or_insert_with(|| asked.clone());
        let Some(result) = result.filter(|_| known.masks == asked.masks && !callee.variadic) else {
            return Ok(None);
        };
        known.results.insert(key, result.bytes.clone());
        let doubt = arguments.iter().zip(&asked.masks).find_map(|(it, mask)| it.doubt(mask));
        let value = self.returned_as(&result)?;
        let blurred = |cause: Cause| value.map(&|it| Scalar::unknown(it.example().clone(), cause));
        Ok(Some(doubt.map_or_else(|| value.clone(), blurred)))
    }
}
