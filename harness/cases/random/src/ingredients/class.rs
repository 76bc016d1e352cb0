//! Types as ingredients spell them, and which of them a fault in another is likely to have too.

use crate::values;
use ir::{FloatKind, Type};
use std::{collections::BTreeSet, fmt};
use strum::VariantArray;

const BETWEEN_LEAVES: &str = " and ";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "lowercase")]
enum Scalar {
    I32,
    I64,
    I16,
    I8,
    I1,
    I128,
    #[strum(serialize = "iN")]
    Odd,
    #[strum(serialize = "wide iN")]
    Wide,
    Float,
    Double,
    Half,
    BFloat,
    Fp128,
    Ptr,
    Void,
    Other,
}

/// Which scalars stand for which others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Same,
    /// The reducer tries `i32` and `float` first, so they stand for all of their kind.
    Akin,
}

/// Each covers itself and the later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum VectorLength {
    None,
    PowerOfTwo,
    Other,
}

/// Each covers itself and the later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Wrapper {
    None,
    Aggregate,
    Packed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Leaf(VectorLength, Scalar);

/// A type without its exact sizes: `i32`, `<odd x half>`, `packed struct of i8 and wide iN`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Class {
    wrapper: Wrapper,
    leaves: BTreeSet<Leaf>,
}

impl Scalar {
    fn of(ty: &Type) -> Self {
        match ty {
            Type::Int(1) => Self::I1,
            Type::Int(8) => Self::I8,
            Type::Int(16) => Self::I16,
            Type::Int(32) => Self::I32,
            Type::Int(64) => Self::I64,
            Type::Int(128) => Self::I128,
            Type::Int(..64) => Self::Odd,
            Type::Int(_) => Self::Wide,
            &Type::F16 => Self::Half,
            &Type::BF16 => Self::BFloat,
            &Type::F32 => Self::Float,
            &Type::F64 => Self::Double,
            Type::Float(FloatKind::Fp128) => Self::Fp128,
            Type::Ptr(_) => Self::Ptr,
            Type::Void => Self::Void,
            _ => Self::Other,
        }
    }

    fn covers(self, other: Self, reach: Reach) -> bool {
        use Scalar::*;
        self == other
            || reach == Reach::Akin
                && matches!(
                    (self, other),
                    (I32, I64 | I16 | I8 | Odd) | (I128, Wide) | (Float, Double | Half | BFloat)
                )
    }
}

impl VectorLength {
    fn brackets(self) -> (&'static str, &'static str) {
        match self {
            Self::None => ("", ""),
            Self::PowerOfTwo => ("<even x ", ">"),
            Self::Other => ("<odd x ", ">"),
        }
    }
}

impl Wrapper {
    fn prefix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Aggregate => "aggregate of ",
            Self::Packed => "packed struct of ",
        }
    }
}

impl Leaf {
    fn read(text: &str) -> Option<(Self, &str)> {
        [VectorLength::PowerOfTwo, VectorLength::Other, VectorLength::None].into_iter().find_map(
            |lanes| {
                let (open, close) = lanes.brackets();
                let text = text.strip_prefix(open)?;
                Scalar::VARIANTS.iter().find_map(|&scalar| {
                    let rest = text.strip_prefix(<&str>::from(scalar))?.strip_prefix(close)?;
                    (rest.is_empty() || rest.starts_with(' '))
                        .then_some((Self(lanes, scalar), rest))
                })
            },
        )
    }

    fn covers(self, other: Self, reach: Reach) -> bool {
        self.0 <= other.0 && self.1.covers(other.1, reach)
    }
}

impl Class {
    pub(super) fn of(ty: &Type) -> Self {
        let mut class = Self { wrapper: Wrapper::None, leaves: BTreeSet::new() };
        class.take_in(ty);
        if class.leaves.is_empty() {
            class.leaves.insert(Leaf(VectorLength::None, Scalar::Void));
        }
        class
    }

    fn take_in(&mut self, ty: &Type) {
        match ty {
            Type::Array(_, element) => {
                self.wrapper = self.wrapper.max(Wrapper::Aggregate);
                self.take_in(element);
            }
            Type::Struct(fields) => {
                let own = if fields.packed { Wrapper::Packed } else { Wrapper::Aggregate };
                self.wrapper = self.wrapper.max(own);
                values::members(ty).for_each(|member| self.take_in(member));
            }
            _ => {
                let lanes = match ty.lanes() {
                    None => VectorLength::None,
                    Some(count) if count.is_power_of_two() => VectorLength::PowerOfTwo,
                    Some(_) => VectorLength::Other,
                };
                self.leaves.insert(Leaf(lanes, Scalar::of(ty.scalar())));
            }
        }
    }

    /// The class that `text` starts with, and the rest of the text.
    pub(super) fn read(text: &str) -> Option<(Self, &str)> {
        let (wrapper, text) = [Wrapper::Packed, Wrapper::Aggregate, Wrapper::None]
            .into_iter()
            .find_map(|wrapper| Some((wrapper, text.strip_prefix(wrapper.prefix())?)))?;
        let (first, mut rest) = Leaf::read(text)?;
        let mut leaves = BTreeSet::from([first]);
        while let Some((leaf, after)) = rest.strip_prefix(BETWEEN_LEAVES).and_then(Leaf::read) {
            leaves.insert(leaf);
            rest = after;
        }
        Some((Self { wrapper, leaves }, rest))
    }

    /// Whether `other` is this class, or one that the reducer could have simplified to it.
    pub(super) fn covers(&self, other: &Self, reach: Reach) -> bool {
        let is_covered = |own: &Leaf| other.leaves.iter().any(|leaf| own.covers(*leaf, reach));
        self.wrapper <= other.wrapper && self.leaves.iter().all(is_covered)
    }

    /// Without the fields that only fill an aggregate up.
    pub(super) fn without_filler(mut self) -> Self {
        if self.leaves.len() > 1 {
            self.leaves.remove(&Leaf(VectorLength::None, Scalar::I32));
        }
        self
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.wrapper.prefix())?;
        for (position, Leaf(lanes, scalar)) in self.leaves.iter().enumerate() {
            let (between, (open, close)) =
                (if position == 0 { "" } else { BETWEEN_LEAVES }, lanes.brackets());
            write!(f, "{between}{open}{}{close}", <&str>::from(scalar))?;
        }
        Ok(())
    }
}
