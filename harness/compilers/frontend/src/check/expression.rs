//! Expressions: names, memory, assignment and the conditional operators.

use super::{Checker, Lvalue, Operand, Symbol};
use crate::{
    ast::{Arithmetic, Binary, Declared, Expr, ExprKind, Unary},
    cir::{Access, Cast, Op, Value},
    constant::{self, Constant},
    error::{Place, Result},
    machine::Space,
    types::{Qualified, Type},
};
use catalog::builtins::Scalar;

impl Checker<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value> {
        match self.expression(expr)? {
            Operand::Value(value) => Ok(value),
            Operand::Lvalue(lvalue) => Ok(self.read(lvalue)),
        }
    }

    pub(super) fn discard(&mut self, expr: &Expr) -> Result<()> {
        if let Operand::Lvalue(lvalue) = self.expression(expr)?
            && self.code.pointee(lvalue.address).is_volatile
        {
            self.read(lvalue);
        }
        Ok(())
    }

    fn read(&mut self, lvalue: Lvalue) -> Value {
        let pointee = self.code.pointee(lvalue.address);
        match (&pointee.ty, lvalue.value) {
            (ty, Some(known)) => self.code.constant(known, ty.clone()),
            (Type::Array(element, _), _) => {
                let first = pointee.with_type(Type::clone(element)).pointer_in(pointee.space());
                let address =
                    self.code.emit(Op::Cast(Cast::ArrayToPtrdecay), &[lvalue.address], first);
                self.address_of(Lvalue { address, ..lvalue })
            }
            _ => self.load(lvalue.address),
        }
    }

    fn address_of(&mut self, lvalue: Lvalue) -> Value {
        if lvalue.has_named_space {
            return lvalue.address;
        }
        let space = Some(self.machine.space(Space::Generic));
        self.convert_pointer(
            lvalue.address,
            &Qualified { space, ..self.code.pointee(lvalue.address) },
        )
    }

    pub(super) fn load(&mut self, address: Value) -> Value {
        let Qualified { ty, is_volatile, .. } = self.code.pointee(address);
        self.code.emit(Op::Load(Access { is_volatile, ..Access::default() }), &[address], ty)
    }

    pub(super) fn store(&mut self, address: Value, value: Value) {
        let access =
            Access { is_volatile: self.code.pointee(address).is_volatile, ..Access::default() };
        self.code.emit(Op::Store(access), &[value, address], Type::Void);
    }

    fn expression(&mut self, expr: &Expr) -> Result<Operand> {
        let (place, operands) = (expr.place, &expr.operands[..]);
        let value = match &expr.kind {
            ExprKind::Name(name) => return self.name(name, place),
            ExprKind::Index => return self.index(&operands[0], &operands[1], place),
            ExprKind::Member(member) => return self.member(&operands[0], member, place),
            ExprKind::Unary(Unary::Dereference) => {
                let pointer = self.value(&operands[0])?;
                return self.dereference(pointer, place);
            }
            ExprKind::Unary(Unary::AddressOf) => match self.expression(&operands[0])? {
                Operand::Lvalue(lvalue) => Ok(self.address_of(lvalue)),
                Operand::Value(_) => place.fail("this value has no address"),
            },
            ExprKind::Integer(number, candidates) => Ok(self.integer_literal(*number, candidates)),
            ExprKind::Character(number) => {
                let name = if self.machine.is_cuda() { Scalar::Char } else { Scalar::Int };
                Ok(self.code.integer(*number, self.machine.scalar(name)))
            }
            ExprKind::Float(number, name) => {
                Ok(self.code.constant(Constant::Float(*number), Type::Float(*name)))
            }
            ExprKind::Unary(op) => self.unary(*op, &operands[0], place),
            ExprKind::Binary(op) => self.binary(*op, &operands[0], &operands[1], place),
            ExprKind::Assign(op) => self.assign(*op, &operands[0], &operands[1], place),
            ExprKind::Step { op, gives_old } => self.step(*op, *gives_old, &operands[0], place),
            ExprKind::Conditional => self.conditional(operands, place),
            ExprKind::Call(name) => self.call(name, operands, place),
            ExprKind::Cast(to) | ExprKind::BitCast(to) => self.explicit_cast(expr, to),
            ExprKind::SizeOf(of) => self.size(of.as_deref(), expr),
        };
        value.map(Operand::Value)
    }

    fn integer_literal(&mut self, number: u64, candidates: &[Scalar]) -> Value {
        let number = i128::from(number);
        let mut types = candidates.iter().map(|name| self.machine.scalar(*name));
        let ty = types.find(|ty| constant::wrap(number, ty.bits(), ty.is_signed()) == number);
        self.code.integer(number, ty.unwrap_or(self.machine.scalar(Scalar::ULongLong)))
    }

    fn name(&mut self, name: &str, place: Place) -> Result<Operand> {
        match self.lookup(name) {
            Some(Symbol::Local(lvalue)) => Ok(Operand::Lvalue(lvalue)),
            Some(Symbol::Global { at, value, has_named_space }) => {
                let global = &self.module.globals[at];
                let pointer = global.ty.clone().pointer_in(global.ty.space());
                let address = self.code.emit(Op::GetGlobal(global.symbol.clone()), &[], pointer);
                Ok(Operand::Lvalue(Lvalue { address, value, has_named_space }))
            }
            Some(Symbol::Functions(_)) => place.refuse("function pointers"),
            Some(Symbol::Host) => place.fail(format!("`{name}` exists only on the host")),
            None if name == "warpSize" && self.machine.is_cuda() => {
                self.warp_size(place).map(Operand::Value)
            }
            Some(Symbol::Type(_)) | None => {
                place.fail(format!("`{name}` is not a declared variable"))
            }
        }
    }

    fn dereference(&mut self, address: Value, place: Place) -> Result<Operand> {
        match self.code.type_of(address) {
            Type::Pointer(to) if to.ty != Type::Void => {
                Ok(Operand::Lvalue(Lvalue { address, value: None, has_named_space: true }))
            }
            other => place.fail(format!("cannot read or write through `{other}`")),
        }
    }

    fn index(&mut self, base: &Expr, index: &Expr, place: Place) -> Result<Operand> {
        let base = match self.expression(base)? {
            vector if matches!(self.operand_type(vector), Type::Vector(..)) => {
                self.first_lane(vector)
            }
            Operand::Lvalue(lvalue) => self.read(lvalue),
            Operand::Value(value) => value,
        };
        let index = self.value(index)?;
        let address = self.arithmetic(Arithmetic::Add, base, index, place)?;
        self.dereference(address, place)
    }

    fn member(&mut self, base: &Expr, member: &str, place: Place) -> Result<Operand> {
        let lane = ["x", "y", "z", "w"].iter().position(|it| *it == member).map(|it| it as u64);
        if let ExprKind::Name(name) = &base.kind
            && self.lookup(name).is_none()
            && let Some(axis) = lane.filter(|&axis| axis < 3)
            && let Some(id) = self.id_variable(name, axis as usize, place)?
        {
            return Ok(Operand::Value(id));
        }
        let vector = self.expression(base)?;
        match (self.operand_type(vector), lane) {
            (Type::Vector(_, lanes), Some(lane)) if lane < lanes => {
                let (first, lane) = (self.first_lane(vector), self.code.integer(lane, Type::INT));
                let address = self.arithmetic(Arithmetic::Add, first, lane, place)?;
                self.dereference(address, place)
            }
            (other, _) => place.fail(format!("`{other}` has no member `{member}`")),
        }
    }

    fn operand_type(&self, operand: Operand) -> Type {
        match operand {
            Operand::Lvalue(lvalue) => self.code.pointee(lvalue.address).ty,
            Operand::Value(value) => self.code.type_of(value),
        }
    }

    /// The address of a vector's first element.
    fn first_lane(&mut self, vector: Operand) -> Value {
        let address = match vector {
            Operand::Lvalue(lvalue) => lvalue.address,
            Operand::Value(value) => {
                let copy = self.temporary("vector", self.code.type_of(value).into()).address;
                self.store(copy, value);
                copy
            }
        };
        let whole = self.code.pointee(address);
        self.convert_pointer(address, &whole.with_type(whole.ty.leaves().0.clone()))
    }

    fn target(&mut self, expr: &Expr) -> Result<(Value, Type)> {
        let Operand::Lvalue(Lvalue { address, .. }) = self.expression(expr)? else {
            return expr.place.fail("cannot assign to this");
        };
        match self.code.pointee(address) {
            Qualified { is_const: true, .. } => expr.place.fail("cannot assign to a constant"),
            Qualified { ty: Type::Array(..), .. } => expr.place.fail("cannot assign to an array"),
            Qualified { ty, .. } => Ok((address, ty)),
        }
    }

    fn assign(
        &mut self,
        op: Option<Arithmetic>,
        left: &Expr,
        right: &Expr,
        place: Place,
    ) -> Result<Value> {
        let mut value = self.value(right)?;
        let (address, ty) = self.target(left)?;
        if let Some(op) = op {
            let old = self.load(address);
            value = self.arithmetic(op, old, value, place)?;
        }
        let value = self.convert(value, &ty, right.place)?;
        self.store(address, value);
        Ok(value)
    }

    fn step(
        &mut self,
        op: Arithmetic,
        gives_old: bool,
        operand: &Expr,
        place: Place,
    ) -> Result<Value> {
        let (address, ty) = self.target(operand)?;
        let (old, one) = (self.load(address), self.code.integer(1, Type::INT));
        let new = self.arithmetic(op, old, one, place)?;
        let new = self.convert(new, &ty, place)?;
        self.store(address, new);
        Ok(if gives_old { old } else { new })
    }

    fn conditional(&mut self, operands: &[Expr], place: Place) -> Result<Value> {
        let holds = self.converted(&operands[0], &Type::Bool)?;
        self.choose(holds, place, |checker, then| {
            checker.value(&operands[if then { 1 } else { 2 }])
        })
    }

    /// Evaluates one of two arms, and converts it to the type in which they meet.
    pub(super) fn choose(
        &mut self,
        holds: Value,
        place: Place,
        arm: impl Fn(&mut Self, bool) -> Result<Value>,
    ) -> Result<Value> {
        let [then, otherwise, spare, end] = [(); 4].map(|()| self.code.label());
        self.code.branch_if(holds, then, otherwise);
        self.code.start(then);
        let first = (arm(self, true)?, self.code.start(otherwise));
        let second = (arm(self, false)?, self.code.start(spare));
        let ty = self.meeting_type(first.0, second.0).ok_or_else(|| {
            let [one, other] = [first.0, second.0].map(|it| self.code.type_of(it));
            place.error(format!("`{one}` and `{other}` have no common type"))
        })?;
        let known = self.code.known(holds);
        let slot = (known.is_none() && ty != Type::Void)
            .then(|| self.temporary("choice", ty.clone().into()).address);
        let mut values = Vec::new();
        for (value, last) in [first, second] {
            self.code.resume(last);
            let value = self.cast(value, &ty, place)?;
            slot.into_iter().for_each(|slot| self.store(slot, value));
            values.push(value);
            self.code.branch(end);
        }
        self.code.start(end);
        Ok(match slot {
            Some(slot) => self.load(slot),
            None => values[usize::from(known.is_some_and(Constant::is_zero))],
        })
    }

    fn explicit_cast(&mut self, cast: &Expr, to: &Declared) -> Result<Value> {
        let (to, value) = (self.resolve(to)?.ty, self.value(&cast.operands[0])?);
        match cast.kind {
            ExprKind::BitCast(_) => self.bit_cast(value, to, cast.place),
            _ => self.cast(value, &to, cast.place),
        }
    }

    fn size(&mut self, of: Option<&Declared>, expr: &Expr) -> Result<Value> {
        let ty = match of {
            Some(declared) => self.resolve(declared)?.ty,
            None => {
                let (operand, _) =
                    self.unevaluated(|checker| checker.expression(&expr.operands[0]))?;
                // A truth value is kept as a `bool`, but C gives it the type `int`.
                let is_truth = matches!(
                    expr.operands[0].kind,
                    ExprKind::Unary(Unary::Not)
                        | ExprKind::Binary(Binary::Compare(_) | Binary::And | Binary::Or)
                );
                if is_truth && !self.machine.is_cuda() {
                    Type::INT
                } else {
                    self.operand_type(operand)
                }
            }
        };
        Ok(self.code.integer(self.size_of(&ty, expr.place)?, self.machine.scalar(Scalar::Size)))
    }
}
