//! Instruction types.

use crate::softfloat::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float(Format),
    /// `ue8m0`: a bare exponent.
    Scale,
    /// `s2f6`: a signed byte in units of 1/64.
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub(crate) kind: Kind,
    /// The bits that each element takes up.
    pub(crate) width: u32,
    /// The elements packed into it.
    pub(crate) count: u32,
}

impl Type {
    pub(crate) const PRED: Self = Self::scalar(Kind::Predicate, 1);
    pub(crate) const B32: Self = Self::untyped(32);
    pub(crate) const B64: Self = Self::untyped(64);
    pub(crate) const U32: Self = Self::scalar(Kind::Unsigned, 32);
    pub(crate) const S32: Self = Self::scalar(Kind::Signed, 32);
    pub(crate) const F32: Self = Self::scalar(Kind::Float(Format::F32), 32);
    pub(crate) const F64: Self = Self::scalar(Kind::Float(Format::F64), 64);

    pub(crate) const fn scalar(kind: Kind, width: u32) -> Self {
        Self { kind, width, count: 1 }
    }

    pub(crate) const fn untyped(width: u32) -> Self {
        Self::scalar(Kind::Bits, width)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let (element, count) = match name.as_bytes() {
            [.., b'x', count @ (b'2' | b'4')] => (&name[..name.len() - 2], u32::from(count - b'0')),
            _ => (name, 1),
        };
        let (kind, width) = match element {
            "pred" => (Kind::Predicate, 1),
            "f64" => (Kind::Float(Format::F64), 64),
            "f32" => (Kind::Float(Format::F32), 32),
            "tf32" => (Kind::Float(Format::TF32), 32),
            "f16" => (Kind::Float(Format::F16), 16),
            "bf16" => (Kind::Float(Format::BF16), 16),
            "e5m2" => (Kind::Float(Format::E5M2), 8),
            "e4m3" => (Kind::Float(Format::E4M3), 8),
            "e3m2" => (Kind::Float(Format::E3M2), 8),
            "e2m3" => (Kind::Float(Format::E2M3), 8),
            "e2m1" => (Kind::Float(Format::E2M1), 4),
            "ue8m0" => (Kind::Scale, 8),
            "s2f6" => (Kind::Fixed, 8),
            _ => {
                let kind = match element.as_bytes().first()? {
                    b'b' => Kind::Bits,
                    b'u' => Kind::Unsigned,
                    b's' => Kind::Signed,
                    _ => return None,
                };
                let width: u32 = element[1..].parse().ok()?;
                let widest = if kind == Kind::Bits { 128 } else { 64 };
                (kind, Some(width).filter(|&w| w.is_power_of_two() && w <= widest)?)
            }
        };
        (count == 1 || width * count <= 64).then_some(Self { kind, width, count })
    }

    pub(crate) fn bits(self) -> u32 {
        self.width * self.count
    }

    pub(crate) fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    /// A signed or unsigned scalar.
    pub(crate) fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned) && self.count == 1
    }

    /// An integer or untyped scalar that arithmetic instructions take.
    pub(crate) fn is_word(self) -> bool {
        (self.is_integer() || self == Self::untyped(self.width)) && matches!(self.width, 16..=64)
    }

    /// The format of each element, if arithmetic instructions take it.
    pub(crate) fn format(self) -> Option<Format> {
        match self.kind {
            Kind::Float(format @ (Format::F64 | Format::F32 | Format::F16 | Format::BF16)) => {
                (self.count <= 2).then_some(format)
            }
            _ => None,
        }
    }

    /// The number that an integer element stands for. Higher bits are ignored.
    pub(crate) fn integer(self, bits: u64) -> i128 {
        let unused = 64 - self.width;
        match self.is_signed() {
            true => ((bits << unused) as i64 >> unused).into(),
            false => (bits << unused >> unused).into(),
        }
    }

    /// The nearest number that an integer element can hold.
    pub(crate) fn clamp(self, value: i128) -> i128 {
        let least = if self.is_signed() { -1 << (self.width - 1) } else { 0 };
        value.clamp(least, least + (1 << self.width) - 1)
    }

    pub(crate) fn element(self, packed: u64, index: u32) -> u64 {
        packed >> (index * self.width) & crate::memory::low_bits(self.width)
    }

    /// Packs the elements that a function gives for each index.
    pub(crate) fn pack(self, element: impl Fn(u32) -> u64) -> u64 {
        (0..self.count).fold(0, |all, i| all | self.element(element(i), 0) << (i * self.width))
    }

    /// Applies a function to each position of packed operands.
    pub(crate) fn each(self, operands: [u64; 4], function: impl Fn([u64; 4]) -> u64) -> u64 {
        self.pack(|index| function(operands.map(|operand| self.element(operand, index))))
    }
}
