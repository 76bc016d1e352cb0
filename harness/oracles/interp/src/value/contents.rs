//! A run of bytes with the doubts about them, and how values of each type lie in it.

use super::{Cause, Int, Packed, Scalar, Source, Span, Spans, Value, Word, free_spans, word_size};
use ir::{Layout, Type};
use std::{collections::BTreeMap, rc::Rc};

/// Positions are in bits unless a name says bytes, because vector lanes are packed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    bytes: Vec<u8>,
    /// By where they end, which a run of stores that eats into a span does not change.
    spans: BTreeMap<u64, Span>,
}

impl From<Vec<u8>> for Contents {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, spans: BTreeMap::new() }
    }
}

impl Contents {
    pub(crate) fn undef(bytes: u64) -> Self {
        let mut contents = Self::from(vec![0; bytes as usize]);
        contents.blur(0, bytes * 8, Source::Undef);
        contents
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn spans(&self) -> impl Iterator<Item = &Span> {
        self.spans.values()
    }

    /// The spans, with the lanes of each vector packed from the lowest bit up. That is how a
    /// launch's buffers hold them, on the way in and on the way out.
    pub(crate) fn spans_as_packed(&self) -> impl Iterator<Item = Span> {
        self.spans().flat_map(|span| match &span.source {
            Source::Packed(packed) => {
                let (start, end) = (span.from.into(), u64::from(span.from) + span.len);
                packed.contents.spans().filter_map(|it| it.cut(start, end, span.at)).collect()
            }
            _ => Spans::from([span.clone()]),
        })
    }

    /// The spans that overlap `start..end`, in order.
    fn overlapping(&self, start: u64, end: u64) -> impl Iterator<Item = &Span> {
        self.spans.range(start + 1..).map(|(_, span)| span).take_while(move |span| span.at < end)
    }

    /// Makes `start..end` certain.
    fn clear(&mut self, start: u64, end: u64) {
        while let Some((&key, span)) = self.spans.range_mut(start + 1..).next()
            && span.at < end
        {
            let below = span.cut(0, start, 0);
            match span.cut(end, u64::MAX, end) {
                Some(above) => *span = above,
                None => drop(self.spans.remove(&key)),
            }
            self.spans.extend(below.map(|span| (start, span)));
            if key >= end {
                break;
            }
        }
    }

    /// Gives `start..end` a source with no identity.
    pub(crate) fn blur(&mut self, start: u64, end: u64, source: Source) {
        if start < end {
            self.clear(start, end);
            self.spans.insert(end, Span::new(start, end - start, source));
        }
    }

    pub(crate) fn read(&self, at: u64, width: u32) -> Scalar {
        let end = at + u64::from(width);
        let mut example = Int::from_bytes(&self.bytes[(at / 8) as usize..end.div_ceil(8) as usize]);
        if example.width() != width {
            example = example.slice((at % 8) as u32, width);
        }
        let mut spans = self.overlapping(at, end);
        match spans.next() {
            None => example.into(),
            Some(only) if only.end() >= end && !matches!(only.source, Source::Packed(_)) => {
                Scalar::from_spans(example, only.cut(at, end, 0))
            }
            Some(first) => {
                let all = [first].into_iter().chain(spans);
                let cut = all.filter_map(|span| span.cut(at, end, 0));
                let seen = cut.flat_map(|span| match span.source {
                    Source::Packed(_) => free_spans(span.at, span.end(), Cause::Layout).collect(),
                    _ => Spans::from([span]),
                });
                Scalar::from_spans(example, seen)
            }
        }
    }

    /// The number in `len` bytes, if they are a word and are in no doubt.
    #[inline(always)]
    pub(crate) fn word(&self, offset: u64, len: u64) -> Option<Word> {
        let word = Word::from_bytes(&self.bytes[offset as usize..][..len as usize])?;
        let is_certain = self.spans.is_empty()
            || self.overlapping(offset * 8, (offset + len) * 8).next().is_none();
        is_certain.then_some(word)
    }

    pub(crate) fn write(&mut self, at: u64, scalar: &Scalar) {
        let end = at + u64::from(scalar.width());
        let bytes = &mut self.bytes[(at / 8) as usize..end.div_ceil(8) as usize];
        if bytes.len() * 8 == scalar.width() as usize {
            scalar.example().write_bytes(bytes);
        } else {
            Int::from_bytes(bytes).replace((at % 8) as u32, scalar.example()).write_bytes(bytes);
        }
        if !self.spans.is_empty() {
            self.clear(at, end);
        }
        if !scalar.is_exact() {
            self.insert(at, scalar.spans());
        }
    }

    fn insert(&mut self, at: u64, spans: impl IntoIterator<Item = Span>) {
        let moved = |span: Span| (span.end() + at, Span { at: span.at + at, ..span });
        self.spans.extend(spans.into_iter().map(moved));
    }

    pub(crate) fn copy_bytes(&self, offset: u64, len: u64) -> Self {
        let (start, end) = (offset * 8, (offset + len) * 8);
        let mut part = Self::from(self.bytes[offset as usize..][..len as usize].to_vec());
        part.insert(0, self.overlapping(start, end).filter_map(|span| span.cut(start, end, 0)));
        part
    }

    pub(crate) fn paste_bytes(&mut self, offset: u64, part: Self) {
        let len = part.bytes.len();
        if len > 0 {
            self.bytes[offset as usize..][..len].copy_from_slice(&part.bytes);
            self.clear(offset * 8, (offset + len as u64) * 8);
            self.insert(offset * 8, part.spans.into_values());
        }
    }

    /// Reads packed lanes, or a scalar.
    pub(crate) fn unpack(&self, at: u64, ty: &Type, layout: &Layout) -> Value {
        let width = layout.bits(ty.scalar());
        Value::lanes(ty, |lane| self.read(at + lane as u64 * width, width as u32))
    }

    /// Writes packed lanes, or a scalar, and returns where they end.
    #[inline]
    pub(crate) fn pack(&mut self, at: u64, value: &Value) -> u64 {
        value.scalars().fold(at, |at, lane| {
            self.write(at, lane);
            at + u64::from(lane.width())
        })
    }

    pub(crate) fn load(&self, offset: u64, ty: &Type, layout: &Layout) -> Value {
        if let Some(size) = word_size(ty) {
            return self.read(offset * 8, size as u32 * 8).into();
        } else if ty.is_aggregate() {
            return members(ty, layout)
                .map(|(at, ty)| self.load(offset + at, ty, layout))
                .collect();
        }
        let bits = layout.bits(ty);
        if let Some(packed) = self.packed(offset * 8, bits) {
            return packed.load(0, ty, layout);
        }
        let value = self.unpack(offset * 8, ty, layout);
        // A type that does not fill its bytes may be loaded only from a store of that type, and
        // no target's store leaves spare bits that are neither zero nor unspecified.
        // Compilers count on that and do not mask them, so the result is poison and not undef.
        let spare = (bits.wrapping_neg() % 8) as u32;
        let is_unwritten =
            || (0..ty.lanes().unwrap_or(1)).all(|it| value.lane(it as usize).is_ill_defined());
        if spare > 0 && (self.read(offset * 8 + bits, spare).bits() != 0 || is_unwritten()) {
            return Value::lanes(ty, |lane| Scalar::poison(value.lane(lane).width()));
        }
        value
    }

    /// The vector of this many bits that was stored at `at`, if it is still whole.
    fn packed(&self, at: u64, bits: u64) -> Option<&Self> {
        let span = self.spans.get(&(at + bits.next_multiple_of(8)))?;
        let Source::Packed(packed) = &span.source else { return None };
        ((span.at, span.from, packed.bits) == (at, 0, bits)).then_some(&packed.contents)
    }

    /// Whether storing `value` would change nothing. Threads that approximate one value are taken
    /// to agree on it, as they do on a GPU.
    #[inline]
    pub(crate) fn holds(&self, offset: u64, ty: &Type, value: &Value, layout: &Layout) -> bool {
        let starts_otherwise = |x: &Scalar| self.bytes[offset as usize] != x.bits() as u8;
        let is_same = |new: &Scalar, old: &Scalar| match new.is_exact() || new.origin().is_some() {
            true => new == old,
            false => {
                new.example() == old.example() && new.is_float_choice() && old.is_float_choice()
            }
        };
        !matches!(value, Value::Scalar(x) if starts_otherwise(x))
            && value.all_pairs(&self.load(offset, ty, layout), is_same)
    }

    /// Stores what it [holds](Self::holds). Of two approximations, either may be the one that stays.
    pub(crate) fn store_again(&mut self, offset: u64, ty: &Type, value: &Value, layout: &Layout) {
        if !value.any(Scalar::is_float_choice) {
            return self.store(offset, ty, value, layout);
        }
        let either = |new: &Scalar, old: &Scalar| match new.cause().or(old.cause()) {
            Some(cause) if new.cases() != old.cases() => new.either(old, cause),
            _ => new.clone(),
        };
        self.store(offset, ty, &value.zip(&self.load(offset, ty, layout), &either), layout);
    }

    pub(crate) fn store(&mut self, offset: u64, ty: &Type, value: &Value, layout: &Layout) {
        if ty.is_aggregate() {
            self.blur(offset * 8, (offset + layout.store_size(ty)) * 8, Source::Undef);
            for ((at, ty), member) in members(ty, layout).zip(value.members()) {
                self.store(offset + at, ty, member, layout);
            }
        } else if ty.lanes().is_some() && !layout.bits(ty).is_multiple_of(8) {
            let (bits, size) = (layout.bits(ty), layout.store_size(ty));
            let mut contents = Self::from(vec![0; size as usize]);
            contents.store_lanes(0, ty, value, layout);
            self.paste_bytes(offset, contents.bytes.clone().into());
            let source = Source::Packed(Rc::new(Packed { bits, contents }));
            self.insert(offset * 8, [Span::new(0, size * 8, source)]);
        } else {
            self.store_lanes(offset, ty, value, layout);
        }
    }

    /// Stores a vector or a scalar.
    #[inline]
    fn store_lanes(&mut self, offset: u64, ty: &Type, value: &Value, layout: &Layout) {
        // Lanes that do not fill bytes are stored as one integer, which one poison lane spoils.
        let is_spoilt = !layout.bits(ty.scalar()).is_multiple_of(8) && value.any(Scalar::is_poison);
        let spoilt =
            is_spoilt.then(|| Value::lanes(ty, |lane| Scalar::poison(value.lane(lane).width())));
        let end = self.pack(offset * 8, spoilt.as_ref().unwrap_or(value));
        if !end.is_multiple_of(8) {
            self.write(end, &Scalar::undef((8 - end % 8) as u32));
        }
    }
}

/// The byte offsets and types of the members of an array or struct.
pub(crate) fn members<'a>(ty: &'a Type, layout: &Layout) -> impl Iterator<Item = (u64, &'a Type)> {
    let (offsets, stride) = match ty {
        Type::Struct(fields) => (layout.field_offsets(fields), 0),
        _ => (Vec::new(), ty.member(0).map_or(0, |element| layout.alloc_size(element))),
    };
    (0..ty.member_count()).filter_map(move |index| {
        Some((offsets.get(index as usize).copied().unwrap_or(index * stride), ty.member(index)?))
    })
}
