//! The types of values.

use std::sync::Arc;
use strum::{Display, EnumString, VariantArray};

/// NVPTX's address spaces.
pub mod space {
    /// An address that may lie in any of the others.
    pub const GENERIC: u32 = 0;
    /// Memory that all threads and the host see.
    pub const GLOBAL: u32 = 1;
    /// A block's own memory.
    pub const SHARED: u32 = 3;
    /// Memory that only the host writes.
    pub const CONST: u32 = 4;
    /// A thread's own memory.
    pub const LOCAL: u32 = 5;
    /// The shared memory of all the blocks in a cluster.
    pub const SHARED_CLUSTER: u32 = 7;
    /// A kernel's parameters.
    pub const PARAM: u32 = 101;
}

/// Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// The result of what returns nothing.
    Void,
    /// Of this many bits.
    Int(u32),
    /// A floating-point type.
    Float(FloatKind),
    /// Into this address space.
    Ptr(u32),
    /// `<N x T>`.
    Vector(u32, Arc<Type>),
    /// `[N x T]`.
    Array(u64, Arc<Type>),
    /// A structure, named or literal.
    Struct(Arc<StructType>),
    /// A type with no layout (`metadata`, `token`, an opaque struct, …), as it is spelled.
    Opaque(Arc<str>),
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are the LangRef's types")]
pub enum FloatKind {
    Half,
    BFloat,
    Float,
    Double,
    Fp128,
}

/// The body of a structure.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructType {
    /// Without the `%`; `None` for a literal struct.
    pub name: Option<String>,
    /// In order.
    pub fields: Vec<Type>,
    /// `<{ … }>`: there is no padding, and its alignment is 1.
    pub packed: bool,
}

/// The type of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The type that it returns.
    pub result: Type,
    /// The types of the fixed parameters.
    pub params: Vec<Type>,
    /// They end in `...`.
    pub variadic: bool,
}

impl FloatKind {
    /// The width of the whole format.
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
    /// `i1`.
    pub const I1: Self = Self::Int(1);
    /// `i8`.
    pub const I8: Self = Self::Int(8);
    /// `i16`.
    pub const I16: Self = Self::Int(16);
    /// `i32`.
    pub const I32: Self = Self::Int(32);
    /// `i64`.
    pub const I64: Self = Self::Int(64);
    /// `i128`.
    pub const I128: Self = Self::Int(128);
    /// `half`.
    pub const F16: Self = Self::Float(FloatKind::Half);
    /// `bfloat`.
    pub const BF16: Self = Self::Float(FloatKind::BFloat);
    /// `float`.
    pub const F32: Self = Self::Float(FloatKind::Float);
    /// `double`.
    pub const F64: Self = Self::Float(FloatKind::Double);
    /// `fp128`.
    pub const F128: Self = Self::Float(FloatKind::Fp128);
    /// `ptr`, in the generic address space.
    pub const PTR: Self = Self::Ptr(space::GENERIC);

    /// `<lanes x element>`.
    pub fn vector(lanes: u32, element: Self) -> Self {
        Self::Vector(lanes, Arc::new(element))
    }

    /// `[len x element]`.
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

    /// False for a vector of integers.
    pub fn is_int(&self) -> bool {
        matches!(self, Self::Int(_))
    }

    /// False for a vector of floating-point numbers.
    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float(_))
    }

    /// False for a vector of pointers.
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

    /// Whether a value of it can be in memory.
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
