//! The C types in builtins' signatures.

use strum::{EnumString, IntoStaticStr};

/// The names that `FromStr` reads are those of the builtin table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are C's types")]
pub enum Scalar {
    Void,
    Bool,
    Char,
    SChar,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    LongLong,
    ULongLong,
    /// `int64_t`.
    Int64,
    /// `size_t`.
    Size,
    /// `__fp16`, which is promoted to `float` for arithmetic.
    Half,
    /// `_Float16`, which is not.
    Float16,
    BFloat,
    Float,
    Double,
}

impl Scalar {
    /// As C spells it.
    pub fn c_name(self) -> &'static str {
        match self {
            Self::SChar => "signed char",
            Self::UChar => "unsigned char",
            Self::UShort => "unsigned short",
            Self::UInt => "unsigned int",
            Self::ULong => "unsigned long",
            Self::LongLong => "long long",
            Self::ULongLong => "unsigned long long",
            Self::Int64 => "__INT64_TYPE__",
            Self::Size => "size_t",
            Self::Half => "__fp16",
            Self::Float16 => "_Float16",
            Self::BFloat => "__bf16",
            _ => self.into(),
        }
    }

    /// Its size where pointers have 64 bits.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Void | Self::Bool | Self::Char | Self::SChar | Self::UChar => 1,
            Self::Short | Self::UShort | Self::Half | Self::Float16 | Self::BFloat => 2,
            Self::Int | Self::UInt | Self::Float => 4,
            _ => 8,
        }
    }

    /// Whether it is a floating-point type, of any width.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float16 | Self::BFloat | Self::Float | Self::Double)
    }

    /// Plain `char` counts as signed.
    pub fn is_signed_integer(self) -> bool {
        use Scalar::{Char, Int, Int64, Long, LongLong, SChar, Short};
        matches!(self, Char | SChar | Short | Int | Long | LongLong | Int64)
    }
}

/// A builtin's parameter or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CType {
    /// The type, or that of its elements or of what it points to.
    pub scalar: Scalar,
    /// More than 1 in a vector.
    pub lanes: u32,
    /// For a pointer to the above, its address space.
    pub pointer: Option<u32>,
    /// The argument must be a constant.
    pub immediate: bool,
}

impl CType {
    pub(super) fn pointer_to(self) -> Self {
        Self { pointer: Some(0), ..self }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let (immediate, text) = text.strip_prefix('#').map_or((false, text), |rest| (true, rest));
        let (text, pointer) = match text.split_once('*') {
            Some((pointee, "")) => (pointee, Some(0)),
            Some((pointee, space)) => (pointee, Some(space.parse().ok()?)),
            None => (text, None),
        };
        let (scalar, lanes) = text.split_once('x').unwrap_or((text, "1"));
        Some(Self { scalar: scalar.parse().ok()?, lanes: lanes.parse().ok()?, pointer, immediate })
    }
}

impl From<Scalar> for CType {
    fn from(scalar: Scalar) -> Self {
        Self { scalar, lanes: 1, pointer: None, immediate: false }
    }
}
