//! Small concurrent programs and questions about their final state. Both memory models take
//! these; only LLVM's has sequentially consistent accesses.

use launch::trace::{Order, Scope};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Program {
    pub locations: Vec<Variable>,
    pub threads: Vec<Thread>,
}

/// A memory location or a register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Variable {
    pub name: String,
    pub initial: i64,
}

/// The index of the variable with this name, which is added with the value 0 if it is new.
pub(crate) fn intern(variables: &mut Vec<Variable>, name: &str) -> usize {
    variables.iter().position(|variable| variable.name == name).unwrap_or_else(|| {
        variables.push(Variable { name: name.to_owned(), initial: 0 });
        variables.len() - 1
    })
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Thread {
    pub place: Place,
    pub registers: Vec<Variable>,
    pub code: Vec<Instruction>,
}

/// Where a thread runs. Each number counts within the next larger unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub gpu: u32,
    /// Without one, the block is a cluster of its own.
    pub cluster: Option<u32>,
    pub block: u32,
}

impl Place {
    /// The narrowest scope that holds both threads.
    pub(crate) fn distance(self, other: Self) -> Scope {
        if self == other {
            Scope::Block
        } else if self.gpu != other.gpu {
            Scope::System
        } else if self.cluster.is_some() && self.cluster == other.cluster {
            Scope::Cluster
        } else {
            Scope::Device
        }
    }
}

/// The ordering and scope of an operation. The scope of a `Plain` one means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Semantics {
    pub order: Order,
    pub scope: Scope,
}

impl Semantics {
    pub(crate) const WEAK: Self = Self { order: Order::Plain, scope: Scope::Thread };

    pub(crate) fn is_strong(self) -> bool {
        !matches!(self.order, Order::Plain | Order::Unordered)
    }

    /// Whether the operation is strong towards a thread this far away.
    pub(crate) fn reaches(self, distance: Scope) -> bool {
        self.is_strong() && self.scope >= distance
    }

    pub(crate) fn acquires(self) -> bool {
        matches!(self.order, Order::Acquire | Order::AcqRel | Order::SeqCst)
    }

    pub(crate) fn releases(self) -> bool {
        matches!(self.order, Order::Release | Order::AcqRel | Order::SeqCst)
    }
}

pub(crate) type Register = usize;
pub(crate) type Location = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Constant(i64),
    Register(Register),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Instruction {
    Load {
        to: Register,
        at: Location,
        sem: Semantics,
    },
    Store {
        at: Location,
        value: Operand,
        sem: Semantics,
    },
    /// `atom`, or with no register `red`.
    Update {
        to: Option<Register>,
        at: Location,
        operator: Operator,
        value: Operand,
        sem: Semantics,
    },
    CompareSwap {
        to: Register,
        at: Location,
        expected: Operand,
        new: Operand,
        sem: Semantics,
    },
    Fence(Semantics),
    Compute {
        to: Register,
        operator: Operator,
        left: Operand,
        right: Operand,
    },
    /// Goes to a later instruction, or to the end of the code.
    Branch {
        when: Option<(Comparison, Operand, Operand)>,
        target: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Operator {
    /// Gives the right operand.
    Exch,
    #[strum(to_string = "add", serialize = "plus")]
    Add,
    #[strum(to_string = "sub", serialize = "minus")]
    Sub,
    #[strum(to_string = "mul", serialize = "mult")]
    Mul,
    Div,
    And,
    Or,
    Xor,
    Min,
    Max,
}

impl Operator {
    /// `None` for a division that has no result.
    pub(crate) fn apply(self, left: i64, right: i64) -> Option<i64> {
        Some(match self {
            Self::Exch => right,
            Self::Add => left.wrapping_add(right),
            Self::Sub => left.wrapping_sub(right),
            Self::Mul => left.wrapping_mul(right),
            Self::Div => left.checked_div(right)?,
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::Min => left.min(right),
            Self::Max => left.max(right),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Comparison {
    pub(crate) fn holds(self, left: i64, right: i64) -> bool {
        match self {
            Self::Eq => left == right,
            Self::Ne => left != right,
            Self::Lt => left < right,
            Self::Le => left <= right,
            Self::Gt => left > right,
            Self::Ge => left >= right,
        }
    }
}

/// A value in the final state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Term {
    Constant(i64),
    Register { thread: usize, register: Register },
    Memory(Location),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Compare(Comparison, Term, Term),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub(crate) fn equals(term: Term, value: i64) -> Self {
        Self::Compare(Comparison::Eq, term, Term::Constant(value))
    }

    /// The truth value, or `None` if it turns on a term that `value` does not know.
    pub(crate) fn evaluate(&self, value: &impl Fn(Term) -> Option<i64>) -> Option<bool> {
        let decided_by = |parts: &[Self], decisive: bool| {
            let mut result = Some(!decisive);
            for part in parts {
                match part.evaluate(value) {
                    Some(truth) if truth == decisive => return Some(decisive),
                    Some(_) => {}
                    None => result = None,
                }
            }
            result
        };
        let known = |term| match term {
            Term::Constant(constant) => Some(constant),
            _ => value(term),
        };
        match self {
            Self::Compare(how, left, right) => Some(how.holds(known(*left)?, known(*right)?)),
            Self::Not(inner) => inner.evaluate(value).map(|truth| !truth),
            Self::All(parts) => decided_by(parts, false),
            Self::Any(parts) => decided_by(parts, true),
        }
    }

    /// The registers and locations that it mentions, in order and once each.
    pub(crate) fn variables(&self) -> Vec<Term> {
        let mut terms = match self {
            Self::Compare(_, left, right) => vec![*left, *right],
            Self::Not(inner) => inner.variables(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::variables).collect(),
        };
        terms.retain(|term| !matches!(term, Term::Constant(_)));
        terms.sort();
        terms.dedup();
        terms
    }

    /// Comparisons that are true whenever the whole is.
    pub(crate) fn conjuncts(&self) -> Vec<(Comparison, Term, Term)> {
        match self {
            Self::Compare(how, left, right) => vec![(*how, *left, *right)],
            Self::All(parts) => parts.iter().flat_map(Self::conjuncts).collect(),
            Self::Not(_) | Self::Any(_) => Vec::new(),
        }
    }
}
