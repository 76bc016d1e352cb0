//! Calls of functions that the case defines: direct, indirect and variadic.

use super::{
    builder::{Builder, Frame, Value, parameter},
    control, memory,
};
use ir::{
    Argument, Call, Callee, Constant, ConstantKind, Flags, Function, FunctionId, Linkage, Op,
    ParamAttrs, Signature, Symbol, Type,
};

/// An argument, after the two rows that every callee gets.
struct Passed {
    /// What the callee works on. If it is passed `byval`, the operand points to a copy.
    value: Value,
    operand: Value,
    attrs: ParamAttrs,
}

/// A call without its callee.
struct Interface {
    passed: Vec<Passed>,
    /// How many of them have a parameter.
    fixed: usize,
    result: Type,
    result_attrs: ParamAttrs,
}

pub(super) fn direct(b: &mut Builder<'_, '_>) {
    let interface = Interface::draw(b);
    let callee = interface.define_callee(b);
    interface.call(b, callee);
}

/// Threads call different functions from one place.
pub(super) fn indirect(b: &mut Builder<'_, '_>) {
    let interface = Interface::draw(b);
    let [first, second] = [(); 2].map(|()| interface.define_callee(b));
    let test = control::condition(b);
    let callee = b.select(&test, &first, &second);
    interface.call(b, callee);
}

pub(super) fn variadic(b: &mut Builder<'_, '_>) {
    let mut interface = Interface::draw(b);
    for _ in 0..1 + b.choose.below(3) {
        let ty = b.choose.pick(&[Type::I32, Type::I64, Type::F64]);
        let value = b.operand(&ty);
        let attrs = ParamAttrs::default();
        interface.passed.push(Passed { operand: value.clone(), value, attrs });
    }
    let callee = interface.define_callee(b);
    interface.call(b, callee);
}

fn perhaps_extended(b: &mut Builder<'_, '_>, ty: &Type) -> ParamAttrs {
    let is_extended = matches!(ty, Type::Int(..32)) && b.choose.one_in(2);
    let signext = is_extended && b.choose.one_in(2);
    ParamAttrs { signext, zeroext: is_extended && !signext, ..ParamAttrs::default() }
}

impl Passed {
    fn draw(b: &mut Builder<'_, '_>) -> Self {
        let ty = b.storable_type();
        let value = b.operand(&ty);
        if !ty.is_aggregate() || !b.choose.one_in(3) {
            return Self { operand: value.clone(), value, attrs: perhaps_extended(b, &ty) };
        }
        let align = b.kernel.module.layout.align(&ty);
        let slot = memory::alloca(b, &ty, align);
        b.store(&value, &slot, align);
        let attrs = ParamAttrs { byval: Some(ty), align: Some(align), ..ParamAttrs::default() };
        Self { value, operand: slot, attrs }
    }
}

impl Interface {
    fn draw(b: &mut Builder<'_, '_>) -> Self {
        let fixed = 1 + b.choose.below(3);
        let (passed, result) = ((0..fixed).map(|_| Passed::draw(b)).collect(), b.storable_type());
        Self { passed, fixed, result_attrs: perhaps_extended(b, &result), result }
    }

    fn signature(&self, b: &Builder<'_, '_>) -> Signature {
        let own = self.passed[..self.fixed].iter().map(|it| &it.operand);
        let params = b.frame.rows.iter().chain(own).map(|it| it.ty.clone()).collect();
        Signature { result: self.result.clone(), params, variadic: self.fixed < self.passed.len() }
    }

    /// The address of a new function, as doubtful as its result.
    fn define_callee(&self, b: &mut Builder<'_, '_>) -> Value {
        let mut callee = Function::new(String::new(), self.signature(b));
        (callee.attrs, callee.result_attrs) =
            (b.frame.function.attrs.clone(), self.result_attrs.clone());
        callee.linkage = b.choose.pick(&[Linkage::External, Linkage::Internal]);
        for (param, passed) in callee.params[2..].iter_mut().zip(&self.passed) {
            param.attrs = passed.attrs.clone();
        }
        let caller = std::mem::replace(&mut b.frame, Frame::new(callee));
        let steps = b.choose.below(3);
        b.depth += 1;
        let returned = b.region(0, |b| {
            self.receive(b);
            b.region(steps, |b| b.operand(&self.result))
        });
        b.depth -= 1;
        b.effect(Op::Ret(Some(returned.operand)));
        let mut callee = std::mem::replace(&mut b.frame, caller).into_function();
        callee.name = format!("{}_f{}", b.kernel.name, b.kernel.module.functions.len());
        let kind = ConstantKind::Symbol(Symbol::Function(b.kernel.module.add_function(callee)));
        Value::from(Constant { ty: Type::PTR, kind }).with(returned.doubt)
    }

    fn receive(&self, b: &mut Builder<'_, '_>) {
        let (fixed, further) = self.passed.split_at(self.fixed);
        for (Passed { value, attrs, .. }, index) in fixed.iter().zip(2..) {
            let mut received = parameter(&b.frame.function, index);
            if let Some(align) = attrs.align {
                received = b.load(&value.ty, &received, align);
            }
            b.keep_members(received.with(value.doubt));
        }
        if further.is_empty() {
            return;
        }
        let list = memory::alloca(b, &Type::PTR, 8);
        b.procedure("va_start.p0", &[&list]);
        for Passed { value, .. } in further {
            let next = b.emit(value.ty.clone(), Op::VaArg(list.operand.clone()), Flags::NONE, &[]);
            b.keep(next.with(value.doubt));
        }
        b.procedure("va_end.p0", &[&list]);
    }

    fn call(self, b: &mut Builder<'_, '_>, callee: Value) {
        let rows = b.frame.rows.iter().map(|row| row.operand.clone()).collect();
        let mut call = Call::direct(FunctionId(0), self.signature(b), rows);
        (call.callee, call.result_attrs) = (Callee::Pointer(callee.operand), self.result_attrs);
        let argument = |it: Passed| Argument { value: it.operand.operand, attrs: it.attrs };
        call.args.extend(self.passed.into_iter().map(argument));
        let result = b.emit(self.result, Op::Call(call.into()), Flags::NONE, &[]);
        b.keep_members(result.with(callee.doubt));
    }
}
