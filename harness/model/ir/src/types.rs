//! The types of values.

use std::sync::Arc;
use strum::{Display, EnumString, VariantArray};

/// NVPTX's address spaces.
pub mod space {
    pub const GENERIC: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const SHARED: u32 = 3;
    pub const CONST: u32 = 4;
    pub const LOCAL: u32 = 5;
    pub const SHARED_CLUSTER: u32 = 7;
    pub const PARAM: u32 = 101;
}

/// Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// Of this many bits.
    Int(u32),
    Float(FloatKind),
    /// Into this address space.
    Ptr(u32),
    Vector(u32, Arc<Type>),
    Array(u64, Arc<Type>),
    Struct(Arc<StructType>),
    /// A type with no layout (`metadata`, `token`, an opaque struct, …), as it is spelled.
    Opaque(Arc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum FloatKind {
    Half,
    BFloat,
    Float,
    Double,
    Fp128,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructType {
    /// Without the `%`; `None` for a literal struct.
    pub name: Option<String>,
    pub fields: Vec<Type>,
    pub packed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Type,
    pub params: Vec<Type>,
    pub variadic: bool,
}

impl FloatKind {
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::Fp128 => 128,
        }
    }

    /// The stored bits of the significand.
    pub fn fraction_bits(self) -> u32 {
        match self {
            Self::Half => 10,
            Self::BFloat => 7,
            Self::Float => 23,
            Self::Double => 52,
            Self::Fp128 => 112,
        }
    }
}

impl Type {
    pub const I1: Self = Self::Int(1);
    pub const I8: Self = Self::Int(8);
    pub const I16: Self = Self::Int(16);
    pub const I32: Self = Self::Int(32);
    pub const I64: Self = Self::Int(64);
    pub const I128: Self = Self::Int(128);
    pub const F16: Self = Self::Float(FloatKind::Half);
    pub const BF16: Self = Self::Float(FloatKind::BFloat);
    pub const F32: Self = Self::Float(FloatKind::Float);
    pub const F64: Self = Self::Float(FloatKind::Double);
    pub const F128: Self = Self::Float(FloatKind::Fp128);
    pub const PTR: Self = Self::Ptr(space::GENERIC);

    pub fn vector(lanes: u32, element: Self) -> Self {
        Self::Vector(lanes, Arc::new(element))
    }

    pub fn array(len: u64, element: Self) -> Self {
        Self::Array(len, Arc::new(element))
    }

    /// A literal struct.
    pub fn structure(fields: Vec<Self>, packed: bool) -> Self {
        Self::Struct(Arc::new(StructType { name: None, fields, packed }))
    }

    /// A vector's element, or else the type itself.
    pub fn scalar(&self) -> &Self {
        match self {
            Self::Vector(_, element) => element,
            _ => self,
        }
    }

    /// `None` unless this is a vector.
    pub fn lanes(&self) -> Option<u32> {
        match self {
            Self::Vector(lanes, _) => Some(*lanes),
            _ => None,
        }
    }

    /// `scalar`, or a vector of it if this is a vector.
    pub fn with_scalar(&self, scalar: Self) -> Self {
        match self {
            Self::Vector(lanes, _) => Self::vector(*lanes, scalar),
            _ => scalar,
        }
    }

    /// How many elements or fields there are; 0 for a scalar.
    pub fn member_count(&self) -> u64 {
        match self {
            Self::Vector(lanes, _) => u64::from(*lanes),
            Self::Array(len, _) => *len,
            Self::Struct(ty) => ty.fields.len() as u64,
            _ => 0,
        }
    }

    /// The element or field at `index`, if there is one.
    pub fn member(&self, index: u64) -> Option<&Self> {
        match self {
            _ if index >= self.member_count() => None,
            Self::Vector(_, element) | Self::Array(_, element) => Some(element),
            Self::Struct(ty) => ty.fields.get(index as usize),
            _ => None,
        }
    }

    pub fn is_int(&self) -> bool {
        matches!(self, Self::Int(_))
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub fn is_ptr(&self) -> bool {
        matches!(self, Self::Ptr(_))
    }

    /// An array or a struct.
    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Struct(_))
    }

    /// Whether `test` holds for this type or for one inside it.
    pub fn any(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Vector(_, element) | Self::Array(_, element) => element.any(test),
                Self::Struct(ty) => ty.fields.iter().any(|field| field.any(test)),
                _ => false,
            }
    }

    pub fn is_sized(&self) -> bool {
        !self.any(&mut |ty| matches!(ty, Self::Void | Self::Opaque(_)))
    }

    /// The spelling in an intrinsic's name: `i32`, `v2f16`, `p1`.
    pub fn mangled(&self) -> String {
        match self {
            Self::Void => "isVoid".into(),
            Self::Int(bits) => format!("i{bits}"),
            Self::Float(FloatKind::BFloat) => "bf16".into(),
            Self::Float(kind) => format!("f{}", kind.bits()),
            Self::Ptr(space) => format!("p{space}"),
            Self::Vector(lanes, element) => format!("v{lanes}{}", element.mangled()),
            Self::Array(len, element) => format!("a{len}{}", element.mangled()),
            Self::Struct(ty) => match &ty.name {
                Some(name) => format!("s_{name}s"),
                None => format!("sl_{}s", ty.fields.iter().map(Self::mangled).collect::<String>()),
            },
            Self::Opaque(name) => name.to_string(),
        }
    }
}
