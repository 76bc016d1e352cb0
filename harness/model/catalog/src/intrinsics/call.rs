//! One use of an intrinsic: its overload and its constant arguments, which together pick the PTX
//! instruction and may raise the target that it needs.

use super::{Intrinsic, Requirement, Scalar, Slot, Type, rules};

/// An intrinsic, with all that a call adds to pick its instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// What is called.
    pub intrinsic: &'static Intrinsic,
    /// A type for each of [`Intrinsic::overloaded`].
    pub overloads: Vec<Type>,
    /// For each argument, its value if it is an integer constant.
    pub constants: Vec<Option<u64>>,
}

/// How PTX says what a call says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// One instruction: its opcode with every modifier, as in `add.rz.ftz.f32`.
    Instruction(String),
    /// No one instruction, but a sequence of them, or none at all.
    Expansion,
    /// There is no legal PTX, for this reason.
    Impossible(String),
    /// No rule covers it: it is newer than the rules.
    Unknown,
}

impl Call {
    /// `constants` has an entry for each argument; those left out count as not constant.
    pub fn new(full_name: &str, constants: impl IntoIterator<Item = Option<u64>>) -> Option<Self> {
        let intrinsic = super::intrinsic(full_name)?;
        let mut call = Self::plainest(intrinsic);
        let suffix = full_name[intrinsic.name.len()..].split('.').skip(1);
        for (overload, spelled) in call.overloads.iter_mut().zip(suffix) {
            *overload = spelled.parse().ok()?;
        }
        let constants = constants.into_iter().chain(std::iter::repeat(None));
        call.constants = constants.take(intrinsic.params.len()).collect();
        Some(call)
    }

    /// The call with the usual overload and each immediate at its least value.
    pub fn plainest(intrinsic: &'static Intrinsic) -> Self {
        let overloads = intrinsic.overloaded().map(|slot| match slot {
            Slot::AnyFloat => Type::from(Scalar::Float),
            Slot::AnyPointer => Scalar::Pointer(0).into(),
            _ => Scalar::Int(32).into(),
        });
        let constants = intrinsic.params.iter().map(|param| Some(param.immediate?.first));
        Self { intrinsic, overloads: overloads.collect(), constants: constants.collect() }
    }

    /// The name with its overload suffix.
    pub fn full_name(&self) -> String {
        let name = self.intrinsic.name.to_owned();
        self.overloads.iter().fold(name, |name, ty| format!("{name}.{}", ty.mangled()))
    }

    /// The types of the results, then those of the parameters.
    pub fn types(&self) -> (Vec<Type>, Vec<Type>) {
        let mut overloads = self.overloads.iter();
        let mut resolve = |slot| match slot {
            Slot::Fixed(ty) => Some(ty),
            Slot::SameAs(index) => self.overloads.get(usize::from(index)).copied(),
            _ => overloads.next().copied(),
        };
        let results = self.intrinsic.results.iter().filter_map(|&slot| resolve(slot)).collect();
        (results, self.intrinsic.params.iter().filter_map(|param| resolve(param.slot)).collect())
    }

    /// The targets that have its instruction.
    pub fn requirement(&self) -> Requirement {
        rules::rule(self).requirement
    }

    /// Its instruction, on those targets.
    pub fn spelling(&self) -> Spelling {
        let arguments = (1..).zip(self.intrinsic.params.iter().zip(&self.constants));
        for (position, (param, constant)) in arguments {
            if let Some(legal) = param.immediate
                && !constant.is_some_and(|value| legal.admits(value))
            {
                return Spelling::Impossible(format!("argument {position} must be {legal}"));
            }
        }
        rules::rule(self).spelling
    }
}
