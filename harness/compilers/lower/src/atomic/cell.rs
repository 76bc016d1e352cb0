//! The memory that one PTX instruction accesses atomically, and the IR's value within it.

use std::fmt::Display;

use catalog::Gate;

use super::order::{Kind, Order};
use crate::{
    emit::{Class, Emitter, List, Relation, Sign, Word, Words, emit},
    int::Int,
    memory::{Address, Place},
};

const SWAP_16: Gate = Gate::new(70, 63);

pub(super) struct Cell<'a> {
    address: Address<'a>,
    order: Order,
    bits: u32,
    /// Set where the value is only a part of a 32-bit cell.
    part: Option<Part>,
}

#[derive(Clone, Copy)]
struct Part {
    bits: u32,
    shift: Word,
}

impl<'a> Cell<'a> {
    /// Exactly the value's own bytes.
    pub(super) fn exact(address: Address<'a>, order: Order, bits: u32) -> Self {
        Self { address, order, bits, part: None }
    }

    /// The smallest cell around the value that can be compared and swapped.
    pub(super) fn swappable(e: &mut Emitter, place: Place<'a>, order: Order, bits: u32) -> Self {
        let mut address = place.address;
        if bits >= 32 || (bits == 16 && e.has(SWAP_16)) {
            return Self::exact(address, order, bits);
        }
        let mut shift = Word::u32(0);
        if place.align < 4 {
            let pointer = address.to_word(e);
            let aligned = e.and(pointer, pointer.like(!3));
            address = Address::new(e, address.space, aligned);
            let low = e.fit(pointer, Class::B32);
            let byte = e.keep_low(low, 2);
            shift = e.shl(byte, Word::u32(3));
        }
        Self { address, order, bits: 32, part: Some(Part { bits, shift }) }
    }

    pub(super) fn is_wider_than_value(&self) -> bool {
        self.part.is_some()
    }

    fn class(&self) -> Class {
        if self.bits == 128 { Class::B128 } else { Class::holding(self.bits) }
    }

    fn pack(&self, e: &mut Emitter, contents: &Int) -> Word {
        if self.bits == 128 { e.pack(Class::B128, &contents.limbs) } else { contents.low() }
    }

    fn unpack(&self, e: &mut Emitter, word: Word) -> Int {
        let limbs = if self.bits == 128 { e.unpack(word, Class::B64) } else { word.into() };
        Int { bits: self.bits, limbs }
    }

    pub(super) fn load(&self, e: &mut Emitter) -> Int {
        self.load_as(e, self.order)
    }

    fn load_as(&self, e: &mut Emitter, order: Order) -> Int {
        let (qualifiers, Self { address, bits, .. }) = (order.qualifiers(e, Kind::Load), self);
        let word =
            e.op(self.class(), format_args!("ld{qualifiers}{}.b{bits}", address.space), &[address]);
        self.unpack(e, word)
    }

    pub(super) fn store(&self, e: &mut Emitter, contents: &Int) {
        let (qualifiers, word) = (self.order.qualifiers(e, Kind::Store), self.pack(e, contents));
        let Self { address, bits, .. } = self;
        emit!(e, "st{qualifiers}{}.b{bits} {address}, {word}", address.space);
    }

    /// One `atom`, whose operation and type are as in `add.u`, with the width left out.
    pub(super) fn atom(&self, e: &mut Emitter, operation: impl Display, operands: &[&Int]) -> Int {
        let operands: Words = operands.iter().map(|operand| self.pack(e, operand)).collect();
        let (qualifiers, old) = (self.order.qualifiers(e, Kind::Update), e.reg(self.class()));
        let Self { address, bits, .. } = self;
        let (space, operands) = (address.space, List(&operands));
        emit!(e, "atom{qualifiers}{space}.{operation}{bits} {old}, {address}, {operands}");
        self.unpack(e, old)
    }

    /// The value within the cell's contents.
    pub(super) fn value_in(&self, e: &mut Emitter, contents: &Int) -> Int {
        let Some(Part { bits, shift }) = self.part else { return contents.clone() };
        contents.shr(e, Sign::Unsigned, shift).resize(e, Sign::Unsigned, bits)
    }

    /// Contents that hold `value`, and are otherwise as `around`.
    pub(super) fn with_value(&self, e: &mut Emitter, around: &Int, value: &Int) -> Int {
        let Some(Part { bits, shift }) = self.part else { return value.clone() };
        let value = e.fit(value.low(), Class::B32);
        e.op(Class::B32, "bfi.b32", &[value, around.low(), shift, Word::u32(bits)]).into()
    }

    /// Replaces the value by `update` of it, in a compare-and-swap loop. Returns the old value.
    pub(super) fn update(
        &self,
        e: &mut Emitter,
        update: impl FnOnce(&mut Emitter, &Int) -> Int,
    ) -> Int {
        let guess = self.load_as(e, self.order.relaxed());
        let again = e.here();
        let old = self.value_in(e, &guess);
        let new = update(e, &old);
        let new = self.with_value(e, &guess, &new);
        let found = self.atom(e, "cas.b", &[&guess, &new]);
        let missed = found.compare(e, Relation::Ne, &guess);
        guess.assign(e, &found);
        e.jump_if(missed, true, again);
        old
    }

    /// A strong compare-and-swap of the value. Returns the old value.
    pub(super) fn compare_swap(&self, e: &mut Emitter, expected: &Int, new: &Int) -> Int {
        if self.part.is_none() {
            return self.atom(e, "cas.b", &[expected, new]);
        }
        // Only a swap decides the outcome, so a failure has its ordering too. It is tried again if
        // the value was as expected and only its neighbours were not.
        let guess = self.load_as(e, self.order.relaxed());
        let again = e.here();
        let [before, after] = [expected, new].map(|value| self.with_value(e, &guess, value));
        let found = self.atom(e, "cas.b", &[&before, &after]);
        let old = self.value_in(e, &found);
        let missed = found.compare(e, Relation::Ne, &before);
        let matched = old.compare(e, Relation::Eq, expected);
        let retry = e.and(missed, matched);
        guess.assign(e, &found);
        e.jump_if(retry, true, again);
        old
    }
}
