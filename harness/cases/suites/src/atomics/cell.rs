//! The axes of the atomic matrix.

use strum::{Display, VariantArray};

#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub operation: Operation,
    pub ty: Type,
    /// For `cmpxchg`, the success ordering.
    pub order: Order,
    pub scope: Scope,
    pub space: Space,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Rmw(Rmw),
    Cmpxchg {
        failure: Order,
        weak: bool,
    },
    Load,
    /// A `seq_cst` load after a `seq_cst` store. The two must agree on where the fence goes.
    Reload,
    Store,
    Fence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Rmw {
    Xchg,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    Umax,
    Umin,
    UincWrap,
    UdecWrap,
    UsubCond,
    UsubSat,
    Fadd,
    Fsub,
    Fmax,
    Fmin,
    Fmaximum,
    Fminimum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Type {
    I8,
    I16,
    I32,
    I64,
    I128,
    F16,
    Bf16,
    F32,
    F64,
    V2f16,
    V2bf16,
    Ptr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Order {
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Scope {
    Singlethread,
    Block,
    Cluster,
    Device,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Space {
    Generic,
    Global,
    Shared,
}

const INTEGERS: &[Type] = &[Type::I8, Type::I16, Type::I32, Type::I64, Type::I128];
const FLOATS: &[Type] = &[Type::F16, Type::Bf16, Type::F32, Type::F64];
const LOAD_ORDERS: &[Order] = &[Order::Monotonic, Order::Acquire, Order::SeqCst];
const STORE_ORDERS: &[Order] = &[Order::Monotonic, Order::Release, Order::SeqCst];

impl Operation {
    fn all() -> Vec<Self> {
        let exchanges = LOAD_ORDERS
            .iter()
            .flat_map(|&failure| [false, true].map(|weak| Self::Cmpxchg { failure, weak }));
        let updates = Rmw::VARIANTS.iter().copied().map(Self::Rmw);
        updates
            .chain(exchanges)
            .chain([Self::Load, Self::Reload, Self::Store, Self::Fence])
            .collect()
    }

    fn types(self) -> Vec<Type> {
        use Rmw::{Fadd, Fmax, Fmaximum, Fmin, Fminimum, Fsub};
        match self {
            Self::Rmw(Rmw::Xchg) | Self::Load | Self::Store => {
                [INTEGERS, FLOATS, &[Type::Ptr]].concat()
            }
            Self::Rmw(Fadd | Fsub | Fmax | Fmin | Fmaximum | Fminimum) => {
                [FLOATS, &[Type::V2f16, Type::V2bf16]].concat()
            }
            Self::Rmw(_) => INTEGERS.to_vec(),
            Self::Cmpxchg { .. } => [INTEGERS, &[Type::Ptr]].concat(),
            Self::Reload => vec![Type::I32],
            // A fence has no type or space; these are those of the accesses around it.
            Self::Fence => vec![Type::I32],
        }
    }

    fn orders(self) -> &'static [Order] {
        match self {
            Self::Rmw(_) | Self::Cmpxchg { .. } => Order::VARIANTS,
            Self::Load => LOAD_ORDERS,
            Self::Reload => &[Order::SeqCst],
            Self::Store => STORE_ORDERS,
            Self::Fence => &Order::VARIANTS[1..],
        }
    }

    fn spaces(self) -> &'static [Space] {
        if self == Self::Fence { &[Space::Global] } else { Space::VARIANTS }
    }
}

impl Type {
    pub(super) fn size(self) -> usize {
        match self {
            Self::I8 => 1,
            Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::F32 | Self::V2f16 | Self::V2bf16 => 4,
            Self::I64 | Self::F64 | Self::Ptr => 8,
            Self::I128 => 16,
        }
    }

    pub(super) fn llvm(self) -> &'static str {
        match self {
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::I128 => "i128",
            Self::F16 => "half",
            Self::Bf16 => "bfloat",
            Self::F32 => "float",
            Self::F64 => "double",
            Self::V2f16 => "<2 x half>",
            Self::V2bf16 => "<2 x bfloat>",
            Self::Ptr => "ptr",
        }
    }
}

impl Cell {
    pub(super) fn all() -> Vec<Self> {
        let mut cells = Vec::new();
        for operation in Operation::all() {
            for ty in operation.types() {
                for &order in operation.orders() {
                    for &scope in Scope::VARIANTS {
                        let cell = |&space| Self { operation, ty, order, scope, space };
                        cells.extend(operation.spaces().iter().map(cell));
                    }
                }
            }
        }
        cells
    }

    pub(super) fn path(self) -> String {
        let Self { operation, ty, order, scope, space } = self;
        match operation {
            Operation::Rmw(op) => format!("rmw/{op}/{ty}/{order}/{scope}/{space}"),
            Operation::Cmpxchg { failure, weak } => {
                let variant = if weak { "/weak" } else { "" };
                format!("cmpxchg/{ty}/{order}-{failure}/{scope}/{space}{variant}")
            }
            Operation::Load => format!("load/{ty}/{order}/{scope}/{space}"),
            Operation::Reload => format!("load/{ty}/{order}/{scope}/{space}/after-store"),
            Operation::Store => format!("store/{ty}/{order}/{scope}/{space}"),
            Operation::Fence => format!("fence/{order}/{scope}"),
        }
    }

    pub(super) fn topic(self) -> String {
        match self.operation {
            Operation::Rmw(op) => format!("rmw/{op}"),
            Operation::Cmpxchg { .. } => "cmpxchg".into(),
            Operation::Load | Operation::Reload => "load".into(),
            Operation::Store => "store".into(),
            Operation::Fence => "fence".into(),
        }
    }

    /// Elements of memory that belong to each thread. Sub-word types get a spare one, so that
    /// their words also hold neighbours that nobody may change.
    pub(super) fn elements_per_thread(self) -> usize {
        if self.ty.size() < 4 { 2 } else { 1 }
    }
}
