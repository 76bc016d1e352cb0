//! The scalars that a value of any type is made of.

use ir::{Layout, Type};

/// A caller spells out each scalar, so it takes no value with more than this many.
pub(crate) const MAX_LEAVES: u64 = 4096;

pub(crate) struct Leaf {
    pub(crate) ty: Type,
    /// From the start of the whole value in memory.
    pub(crate) bit_offset: u64,
}

/// Whether a caller can build and take apart a value of this type.
pub(crate) fn is_passable(ty: &Type) -> bool {
    ty.is_sized() && weight(ty) <= MAX_LEAVES
}

fn weight(ty: &Type) -> u64 {
    match ty {
        Type::Vector(_, element) | Type::Array(_, element) => {
            weight(element).saturating_mul(ty.member_count()).max(1)
        }
        Type::Struct(body) => body.fields.iter().map(weight).fold(0, u64::saturating_add).max(1),
        _ => 1,
    }
}

pub(crate) fn is_scalar(ty: &Type) -> bool {
    ty.is_int() || ty.is_float() || ty.is_ptr()
}

pub(crate) fn members(ty: &Type) -> impl Iterator<Item = (u64, &Type)> {
    (0..).map_while(|index| Some((index, ty.member(index)?)))
}

pub(crate) fn leaves(layout: &Layout, ty: &Type) -> Vec<Leaf> {
    if is_scalar(ty) {
        return vec![Leaf { ty: ty.clone(), bit_offset: 0 }];
    }
    let of_member = |(index, member)| {
        let start = match ty {
            Type::Vector(..) => index * layout.bits(member),
            _ => layout.member_offset(ty, index) * 8,
        };
        let shift = move |leaf: Leaf| Leaf { bit_offset: start + leaf.bit_offset, ..leaf };
        leaves(layout, member).into_iter().map(shift)
    };
    members(ty).flat_map(of_member).collect()
}

/// The bits of an integer or float. A pointer's cell holds a 32-bit offset into its buffer.
pub(crate) fn bits(scalar: &Type) -> u32 {
    match scalar {
        Type::Int(bits) => *bits,
        Type::Float(kind) => kind.bits(),
        _ => 32,
    }
}

/// The bytes that a scalar takes in a row: the least that a plain load or store moves.
pub(crate) fn cell_size(scalar: &Type) -> usize {
    let bytes = bits(scalar).div_ceil(8) as usize;
    if bytes <= 8 { bytes.next_power_of_two() } else { bytes.next_multiple_of(8) }
}

/// Places cells one after another, each aligned.
#[derive(Clone, Default)]
pub(crate) struct RowLayout {
    /// The type and offset of each.
    pub(crate) cells: Vec<(Type, usize)>,
    end: usize,
    align: usize,
}

impl RowLayout {
    /// Returns the new cell's offset and alignment.
    pub(crate) fn push(&mut self, scalar: &Type) -> (usize, usize) {
        let size = cell_size(scalar);
        let (offset, align) = self.reserve(size, size.min(8));
        self.cells.push((scalar.clone(), offset));
        (offset, align)
    }

    pub(crate) fn reserve(&mut self, size: usize, align: usize) -> (usize, usize) {
        let offset = self.end.next_multiple_of(align);
        (self.end, self.align) = (offset + size, self.align.max(align));
        (offset, align)
    }

    /// At least 1, so that no buffer is empty.
    pub(crate) fn size(&self) -> usize {
        self.end.max(1).next_multiple_of(self.align.max(1))
    }
}

/// Overwrites `count` bits of `bytes`, which are zero, with the first of `value`.
pub(crate) fn insert_bits(bytes: &mut [u8], offset: u64, count: u32, value: &[u8]) {
    for bit in 0..count as usize {
        let at = offset as usize + bit;
        bytes[at / 8] |= (value[bit / 8] >> (bit % 8) & 1) << (at % 8);
    }
}
