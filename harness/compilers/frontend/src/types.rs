//! C's types. CIR uses the same ones.

use catalog::builtins::Scalar;
use std::{fmt, rc::Rc};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Void,
    Bool,
    /// The width is apart from the name because that of `long` depends on the target.
    Int {
        name: Scalar,
        bits: u32,
    },
    Float(Scalar),
    Pointer(Rc<Qualified>),
    /// A length of 0 is unknown.
    Array(Rc<Type>, u64),
    Vector(Rc<Type>, u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Qualified {
    pub(crate) ty: Type,
    pub(crate) is_const: bool,
    pub(crate) is_volatile: bool,
    /// The target's number for its address space. A pointee always has one.
    pub(crate) space: Option<u32>,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        Self { ty, is_const: false, is_volatile: false, space: None }
    }
}

impl Qualified {
    pub(crate) fn with_type(&self, ty: Type) -> Self {
        Self { ty, ..self.clone() }
    }

    pub(crate) fn pointer_in(self, space: u32) -> Type {
        Type::Pointer(Rc::new(Self { space: Some(space), ..self }))
    }

    pub(crate) fn space(&self) -> u32 {
        self.space.unwrap_or(0)
    }
}

impl Type {
    pub(crate) const INT: Self = Self::Int { name: Scalar::Int, bits: 32 };
    pub(crate) const UINT: Self = Self::Int { name: Scalar::UInt, bits: 32 };
    pub(crate) const INT64: Self = Self::Int { name: Scalar::LongLong, bits: 64 };

    pub(crate) fn is_integer(&self) -> bool {
        matches!(self, Self::Bool | Self::Int { .. })
    }

    pub(crate) fn is_signed(&self) -> bool {
        matches!(self, Self::Int { name, .. } if name.is_signed_integer())
    }

    pub(crate) fn is_float(&self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub(crate) fn is_arithmetic(&self) -> bool {
        self.is_integer() || self.is_float()
    }

    pub(crate) fn is_scalar(&self) -> bool {
        self.is_arithmetic() || self.pointee().is_some()
    }

    /// The bits of a number's value; 0 for any other type.
    pub(crate) fn bits(&self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int { bits, .. } => *bits,
            Self::Float(name) => name.bytes() * 8,
            _ => 0,
        }
    }

    pub(crate) fn pointee(&self) -> Option<&Qualified> {
        match self {
            Self::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    /// The element type and length of an array or vector.
    pub(crate) fn elements(&self) -> Option<(&Self, u64)> {
        match self {
            Self::Array(element, len) | Self::Vector(element, len) => Some((element, *len)),
            _ => None,
        }
    }

    /// The scalar type that an array or vector is made of in the end, and how many of them.
    pub(crate) fn leaves(&self) -> (&Self, u64) {
        self.elements().map_or((self, 1), |(element, len)| {
            let (leaf, count) = element.leaves();
            (leaf, count.saturating_mul(len))
        })
    }

    pub(crate) fn depth(&self) -> u32 {
        let inner = self.pointee().map(|it| &it.ty).or(self.elements().map(|it| it.0));
        inner.map_or(0, |inner| inner.depth() + 1)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Bool => f.write_str("bool"),
            Self::Int { name, .. } | Self::Float(name) => f.write_str(name.c_name()),
            Self::Pointer(to) => {
                write!(f, "{}", to.ty)?;
                f.write_str(if to.is_const { " const" } else { "" })?;
                f.write_str(if to.is_volatile { " volatile" } else { "" })?;
                match to.space() {
                    0 => f.write_str(" *"),
                    space => write!(f, " address_space({space}) *"),
                }
            }
            Self::Array(element, len) => write!(f, "{element}[{len}]"),
            Self::Vector(element, len) => write!(f, "vector of {len} {element}"),
        }
    }
}
