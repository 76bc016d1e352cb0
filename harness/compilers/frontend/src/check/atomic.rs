//! Atomic builtins: `__nvvm_atom_*`, and the portable `__atomic_*` and `__scoped_atomic_*`.

use super::{Checker, call::expect_count};
use crate::{
    ast::Expr,
    cir::{Access, Atomicity, Fetch, Op, Order, Scope, Value},
    error::{Place, Result},
    types::Type,
};
use catalog::builtins::{AtomicOp, AtomicScope};

/// By the numbers of `__ATOMIC_*`, where consume is acquire, and of `__MEMORY_SCOPE_*`.
const ORDERS: [Order; 6] =
    [Order::Relaxed, Order::Acquire, Order::Acquire, Order::Release, Order::AcqRel, Order::SeqCst];
const SCOPES: [Scope; 6] = [
    Scope::System,
    Scope::Device,
    Scope::Workgroup,
    Scope::Wavefront,
    Scope::SingleThread,
    Scope::Cluster,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Portable {
    Load,
    Store,
    Exchange,
    CompareExchange,
    Fetch(Fetch),
    Fence,
}

impl Portable {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("__atomic_").or(name.strip_prefix("__scoped_atomic_"))? {
            "load_n" => Self::Load,
            "store_n" => Self::Store,
            "exchange_n" => Self::Exchange,
            "compare_exchange_n" => Self::CompareExchange,
            "thread_fence" => Self::Fence,
            other => Self::Fetch(
                other.strip_prefix("fetch_").filter(|op| !op.contains('_'))?.parse().ok()?,
            ),
        })
    }

    fn takes(self, ty: &Type) -> bool {
        match self {
            _ if matches!(ty, Type::Int { .. }) => true,
            Self::Fetch(op) => {
                ty.is_float() && matches!(op, Fetch::Add | Fetch::Sub | Fetch::Min | Fetch::Max)
            }
            _ => ty.pointee().is_some(),
        }
    }
}

impl Checker<'_> {
    pub(super) fn nvvm_atomic(
        &mut self,
        op: AtomicOp,
        scope: AtomicScope,
        args: &[Value],
        ty: Type,
    ) -> Value {
        let scope = match scope {
            AtomicScope::Block => Scope::Workgroup,
            AtomicScope::Plain if self.machine.options.least_scopes => Scope::Device,
            AtomicScope::Plain | AtomicScope::System => Scope::System,
        };
        let how = Atomicity { order: Order::Relaxed, scope };
        let fetch = match op {
            AtomicOp::Xchg => return self.code.emit(Op::Exchange(how), args, ty),
            AtomicOp::Cas => {
                let op = Op::CompareExchange { success: how, failure: Order::Relaxed, weak: false };
                return self.code.emit_pair(op, args, ty)[0];
            }
            AtomicOp::Add => Fetch::Add,
            AtomicOp::Sub => Fetch::Sub,
            AtomicOp::And => Fetch::And,
            AtomicOp::Or => Fetch::Or,
            AtomicOp::Xor => Fetch::Xor,
            AtomicOp::Min => Fetch::Min,
            AtomicOp::Max => Fetch::Max,
            AtomicOp::Inc => Fetch::UincWrap,
            AtomicOp::Dec => Fetch::UdecWrap,
        };
        self.code.emit(Op::Fetch(fetch, how), args, ty)
    }

    pub(super) fn portable_atomic(
        &mut self,
        name: &str,
        kind: Portable,
        args: &[Expr],
        place: Place,
    ) -> Result<Value> {
        let (count, forbidden): (_, &[Order]) = match kind {
            Portable::Fence => (1, &[]),
            Portable::Load => (2, &[Order::Release, Order::AcqRel]),
            Portable::Store => (3, &[Order::Acquire, Order::AcqRel]),
            Portable::Exchange | Portable::Fetch(_) => (3, &[]),
            Portable::CompareExchange => (6, &[Order::Release, Order::AcqRel]),
        };
        expect_count(name, count + usize::from(name.starts_with("__scoped")), args.len(), place)?;
        let scope = args.get(count).map_or(Ok(0), |scope| self.number(scope, 0..=5))?;
        let how = Atomicity {
            order: self.order(&args[count - 1], forbidden)?,
            scope: SCOPES[scope as usize],
        };
        if kind == Portable::Fence {
            let is_needed = how.order != Order::Relaxed;
            return Ok(if is_needed {
                self.code.emit(Op::Fence(how), &[], Type::Void)
            } else {
                self.code.value(Type::Void)
            });
        }

        let address = self.any_pointer(&args[0])?;
        let pointee = self.code.pointee(address);
        let access =
            Access { is_volatile: pointee.is_volatile, is_invariant: false, atomicity: Some(how) };
        let ty = pointee.ty;
        if !kind.takes(&ty) {
            return args[0].place.refuse(&format!("`{name}` on `{ty}`"));
        }
        match kind {
            Portable::Load => return Ok(self.code.emit(Op::Load(access), &[address], ty)),
            Portable::CompareExchange => return self.compare_exchange(address, args, how),
            _ => {}
        }
        let value = self.converted(&args[1], &ty)?;
        Ok(match kind {
            Portable::Store => self.code.emit(Op::Store(access), &[value, address], Type::Void),
            Portable::Fetch(op) => self.code.emit(Op::Fetch(op, how), &[address, value], ty),
            _ => self.code.emit(Op::Exchange(how), &[address, value], ty),
        })
    }

    fn order(&mut self, arg: &Expr, forbidden: &[Order]) -> Result<Order> {
        let order =
            Some(ORDERS[self.number(arg, 0..=5)? as usize]).filter(|it| !forbidden.contains(it));
        order.ok_or_else(|| arg.place.error("this operation cannot have this memory order"))
    }

    fn compare_exchange(
        &mut self,
        address: Value,
        args: &[Expr],
        failure: Atomicity,
    ) -> Result<Value> {
        let ty = self.code.pointee(address).ty;
        let slot = self.any_pointer(&args[1])?;
        if self.code.pointee(slot).ty != ty {
            return args[1].place.fail(format!("expected a pointer to `{ty}`"));
        }
        let (desired, weak) =
            (self.converted(&args[2], &ty)?, self.integer_constant(&args[3])? != 0);
        let success = Atomicity { order: self.order(&args[4], &[])?, ..failure };
        let operands = [address, self.load(slot), desired];
        let op = Op::CompareExchange { success, failure: failure.order, weak };
        let [old, swapped] = self.code.emit_pair(op, &operands, ty);
        let [failed, end] = [(); 2].map(|()| self.code.label());
        self.code.branch_if(swapped, end, failed);
        self.code.start(failed);
        self.store(slot, old);
        self.code.fall_into(end);
        Ok(swapped)
    }
}
