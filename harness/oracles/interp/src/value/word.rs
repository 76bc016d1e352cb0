//! The commonest kind of scalar, in a form that can stay in the host's registers.

use super::Origin;

/// A scalar of 1 to 64 bits that is certain, or is an address.
#[derive(Clone, Copy)]
pub(crate) struct Word {
    pub width: u32,
    /// Those above the width are zero.
    pub bits: u64,
    pub origin: Option<Origin>,
}

impl Word {
    #[inline]
    pub(crate) fn new(width: u32, bits: u64, origin: Option<Origin>) -> Self {
        Self { width, bits: bits & u64::MAX >> (64 - width), origin }
    }

    /// The number in 1, 2, 4 or 8 bytes.
    #[inline]
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let bits = match bytes.len() {
            1 => bytes[0].into(),
            2 => u16::from_le_bytes(*bytes.first_chunk()?).into(),
            4 => u32::from_le_bytes(*bytes.first_chunk()?).into(),
            8 => u64::from_le_bytes(*bytes.first_chunk()?),
            _ => return None,
        };
        Some(Self { width: bytes.len() as u32 * 8, bits, origin: None })
    }

    #[inline]
    pub(crate) fn signed(self) -> i64 {
        let spare = 64 - self.width;
        (self.bits << spare) as i64 >> spare
    }
}

/// The bytes of an integer or float that fills 1, 2, 4 or 8.
pub(crate) fn word_size(ty: &ir::Type) -> Option<u64> {
    let bits = match *ty {
        ir::Type::Int(bits) => bits,
        ir::Type::Float(kind) => kind.bits(),
        _ => return None,
    };
    matches!(bits, 8 | 16 | 32 | 64).then_some(u64::from(bits / 8))
}
