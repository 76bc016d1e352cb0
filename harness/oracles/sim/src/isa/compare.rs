//! Comparison and selection.

use super::{Form, float, truth, types::Type};
use crate::{
    alu::Alu,
    code::Value,
    decode::Builder,
    error::{Decoded, invalid},
    softfloat::Format,
};
use ptx::Operand;
use std::cmp::Ordering;

/// The set of outcomes for which a comparison holds.
#[derive(Clone, Copy)]
pub(super) struct Relation(u8);

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

impl Relation {
    pub(super) fn take(f: &mut Form<'_>, ty: Type) -> Decoded<Self> {
        let (is_float, is_unsigned) = (ty.format().is_some(), !ty.is_signed());
        let ordered = |name: &str| match name {
            "eq" => Some(EQUAL),
            "ne" => Some(LESS | GREATER),
            "lt" => Some(LESS),
            "le" => Some(LESS | EQUAL),
            "gt" => Some(GREATER),
            "ge" => Some(GREATER | EQUAL),
            _ => None,
        };
        let outcomes = f.take(|name| match name {
            "num" if is_float => Some(LESS | EQUAL | GREATER),
            "nan" if is_float => Some(UNORDERED),
            _ if is_float && name.ends_with('u') => {
                Some(ordered(&name[..name.len() - 1])? | UNORDERED)
            }
            "lo" if is_unsigned => Some(LESS),
            "ls" if is_unsigned => Some(LESS | EQUAL),
            "hi" if is_unsigned => Some(GREATER),
            "hs" if is_unsigned => Some(GREATER | EQUAL),
            _ => ordered(name),
        });
        outcomes.map(Self).map_or_else(|| f.unknown(), Ok)
    }

    pub(super) fn holds(self, order: Option<Ordering>) -> bool {
        let outcome = match order {
            Some(Ordering::Less) => LESS,
            Some(Ordering::Equal) => EQUAL,
            Some(Ordering::Greater) => GREATER,
            None => UNORDERED,
        };
        self.0 & outcome != 0
    }

    /// A vectorised operation, whether to swap its operands, and whether to invert its result.
    fn vectorised(self, ty: Type) -> Option<(Alu, bool, bool)> {
        let is_float = ty.format().is_some();
        let inverted = if is_float { self.0 & UNORDERED != 0 } else { self.0.count_ones() == 2 };
        let all = LESS | EQUAL | GREATER | if is_float { UNORDERED } else { 0 };
        let outcomes = if inverted { self.0 ^ all } else { self.0 };
        let strict = matches!(outcomes, LESS | GREATER);
        let weak = outcomes == LESS | EQUAL || outcomes == GREATER | EQUAL;
        let op: Alu = match ty {
            Type::F32 if outcomes == EQUAL => Alu::EqualF32,
            Type::F32 if strict => Alu::LessF32,
            Type::F32 if weak => Alu::LessEqualF32,
            Type::F64 if strict => Alu::LessF64,
            Type::F64 if weak => Alu::LessEqualF64,
            _ if is_float => return None,
            _ => match (strict, ty.is_signed(), ty.width) {
                (false, _, 64) => Alu::Equal64,
                (false, ..) => Alu::Equal,
                (true, true, 64) => Alu::LessSigned64,
                (true, true, _) => Alu::LessSigned,
                (true, false, 64) => Alu::LessUnsigned64,
                (true, false, _) => Alu::LessUnsigned,
            },
        };
        Some((op, outcomes & GREATER != 0, inverted))
    }
}

/// The test that `set` and `setp` share.
#[derive(Clone, Copy)]
struct Test {
    ty: Type,
    relation: Relation,
    ftz: bool,
    combine: Option<fn(bool, bool) -> bool>,
}

impl Test {
    fn take(f: &mut Form<'_>) -> Decoded<Self> {
        let ty = f.ty(|ty| {
            ty.is_word() || ty.format().is_some_and(|_| ty.count == 1 || ty.width == 16)
        })?;
        let ftz = match ty.format() {
            Some(format) => float::ftz(f, format)?,
            None => false,
        };
        let combine = f.choice::<fn(bool, bool) -> bool>(&[
            ("and", |x, y| x & y),
            ("or", |x, y| x | y),
            ("xor", |x, y| x ^ y),
        ]);
        Ok(Self { ty, relation: Relation::take(f, ty)?, ftz, combine })
    }

    /// The destination as written, and the sources.
    fn operands<'m>(
        self,
        b: &mut Builder<'m, '_>,
        f: &Form<'m>,
    ) -> Decoded<(&'m Operand, [Value; 3])> {
        let (d, x, y, other) = match (f.operands, self.combine) {
            ([d, x, y], None) => (d, x, y, None),
            ([d, x, y, other], Some(_)) => (d, x, y, Some(b.source(other, Type::PRED)?)),
            _ => return f.miscounted(),
        };
        let (x, y) = (b.source(x, self.ty)?, b.source(y, self.ty)?);
        Ok((d, [x, y, other.unwrap_or(x)]))
    }

    fn holds(self, [x, y, other, _]: [u64; 4], index: u32, negated: bool) -> bool {
        let (x, y) = (self.ty.element(x, index), self.ty.element(y, index));
        let order = match self.ty.format() {
            Some(format) => format.compare(format.flush(x, self.ftz), format.flush(y, self.ftz)),
            None => Some(self.ty.integer(x).cmp(&self.ty.integer(y))),
        };
        let holds = self.relation.holds(order) != negated;
        self.combine.map_or(holds, |combine| combine(holds, other != 0))
    }
}

pub(super) fn setp<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let test = Test::take(f)?;
    let ty = test.ty;
    let (d, sources) = test.operands(b, f)?;
    let (p, q) = b.destinations(d, Type::PRED)?;
    if let Some(q) = q {
        // `p` may be the third source, so it is written last.
        let first = b.sink(Type::PRED);
        b.lanewise(first, &sources, move |operands| truth(test.holds(operands, 0, false)));
        b.lanewise(q, &sources, move |operands| {
            truth(test.holds(operands, ty.count - 1, ty.count == 1))
        });
        b.copy(p.reg, first.reg, 1);
    } else if ty.count > 1 {
        return invalid("a packed comparison has two results");
    } else if let Some((op, swapped, inverted)) =
        test.relation.vectorised(ty).filter(|_| !test.ftz && test.combine.is_none())
    {
        let [x, y] = [sources[0], sources[1]].map(|value| b.widened(value, ty.is_signed()));
        let invert = b.word(truth(inverted) as u32);
        b.op(op, p.reg, &if swapped { [y, x, invert] } else { [x, y, invert] });
    } else {
        b.lanewise(p, &sources, move |operands| truth(test.holds(operands, 0, false)));
    }
    Ok(())
}

pub(super) fn set<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let result = f.ty(|ty| (ty.is_word() || ty.format().is_some()) && ty.bits() <= 32)?;
    let test = Test::take(f)?;
    let (d, sources) = test.operands(b, f)?;
    let d = b.destination(d, result)?;
    let yes = result.format().map_or(u64::MAX, Format::one);
    let parts = Type { width: result.bits() / test.ty.count, count: test.ty.count, ..result };
    b.lanewise(d, &sources, move |operands| {
        parts.pack(|i| yes & truth(test.holds(operands, i, false)))
    });
    Ok(())
}

pub(super) fn select<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let ty = f.ty(|ty| ty.is_word() || ty == Type::F32 || ty == Type::F64)?;
    if f.name == "selp" {
        let op = if ty.width == 64 { Alu::Select64 } else { Alu::Select };
        return f.direct(b, op, ty, &[ty, ty, Type::PRED]);
    }
    let tested = f.ty(|ty| ty == Type::S32 || ty == Type::F32)?;
    let ftz = tested == Type::F32 && f.flag("ftz");
    f.lanewise(b, ty, &[ty, ty, tested], move |[x, y, z, _]| {
        let order = match tested.format() {
            Some(format) => format.compare(format.flush(z, ftz), 0),
            None => Some(tested.integer(z).cmp(&0)),
        };
        if order.is_some_and(Ordering::is_ge) { x } else { y }
    })
}
