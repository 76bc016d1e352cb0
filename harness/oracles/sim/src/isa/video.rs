//! The video instructions, scalar and SIMD.

use super::{
    Form,
    compare::Relation,
    integer::is_32_bit,
    types::{Kind, Type},
};
use crate::{
    code::Value,
    decode::Builder,
    error::{Decoded, invalid},
    memory::low_bits,
};
use ptx::Operand;

#[derive(Clone, Copy)]
enum Operation {
    Plain(fn(i128, i128) -> i128),
    Compare(Relation),
    MultiplyAdd,
}

impl Operation {
    fn apply(self, x: i128, y: i128) -> i128 {
        match self {
            Self::Plain(function) => function(x, y),
            Self::Compare(relation) => relation.holds(Some(x.cmp(&y))).into(),
            Self::MultiplyAdd => x * y,
        }
    }
}

/// An operand with what is written around it: `-r.b0`.
#[derive(Clone, Copy)]
struct Selected<'m> {
    value: Value,
    selector: &'m str,
    negated: bool,
}

fn selected<'m>(b: &mut Builder<'m, '_>, operand: &'m Operand) -> Decoded<Selected<'m>> {
    let negated = matches!(operand, Operand::Negated(_));
    let (Operand::Name(name) | Operand::Negated(name)) = operand else {
        return Ok(Selected { value: b.source(operand, Type::B32)?, selector: "", negated });
    };
    let (name, selector) = name.split_once('.').unwrap_or((name, ""));
    match b.register(name)? {
        value if value.bits == 32 => Ok(Selected { value, selector, negated }),
        _ => invalid("video instructions take 32-bit registers"),
    }
}

/// A byte, half or the whole of a word: its type and its index.
fn part(selector: &str, kind: Kind) -> Decoded<(Type, u32)> {
    let (width, digit) = match selector.as_bytes() {
        [] => (32, b'0'),
        [b'b', digit @ b'0'..=b'3'] => (8, *digit),
        [b'h', digit @ b'0'..=b'1'] => (16, *digit),
        _ => return invalid(format!(".{selector} selects no byte or half")),
    };
    Ok((Type::scalar(kind, width), (digit - b'0').into()))
}

fn extract((ty, index): (Type, u32), bits: u64) -> i128 {
    ty.integer(ty.element(bits, index))
}

/// The digits of `.b3210` or `.h10`, lowest position first.
fn digits(selector: &str, lanes: u32, bound: u32) -> Decoded<Vec<u32>> {
    let digits = selector.strip_prefix(if lanes == 2 { 'h' } else { 'b' });
    let digits =
        digits.and_then(|digits| digits.chars().rev().map(|c| c.to_digit(bound)).collect());
    digits.map_or_else(|| invalid(format!(".{selector} is no selector of this instruction")), Ok)
}

struct Video<'m> {
    operation: Operation,
    /// Of the destination and the first two sources.
    kinds: [Kind; 3],
    saturate: bool,
    /// The destination and the three sources.
    operands: [Selected<'m>; 4],
}

pub(super) fn decode<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let name = f.name.trim_end_matches(['2', '4']);
    let lanes = f.name[name.len()..].parse().unwrap_or(1);
    let mut clamps = || f.one_of(&[("clamp", true), ("wrap", false)]);
    let operation = match (name, lanes) {
        ("vadd", ..=4) => Operation::Plain(|x, y| x + y),
        ("vsub", ..=4) => Operation::Plain(|x, y| x - y),
        ("vabsdiff", ..=4) => Operation::Plain(|x, y| (x - y).abs()),
        ("vmin", ..=4) => Operation::Plain(i128::min),
        ("vmax", ..=4) => Operation::Plain(i128::max),
        ("vavrg", 2 | 4) => Operation::Plain(|x, y| (x + y + i128::from(x + y >= 0)) >> 1),
        ("vshl", 1) if clamps()? => Operation::Plain(|x, y| x << y.clamp(0, 32)),
        ("vshl", 1) => Operation::Plain(|x, y| x << (y & 31)),
        ("vshr", 1) if clamps()? => Operation::Plain(|x, y| x >> y.clamp(0, 32)),
        ("vshr", 1) => Operation::Plain(|x, y| x >> (y & 31)),
        ("vset", ..=4) => Operation::Compare(Relation::take(f, Type::S32)?),
        ("vmad", 1) => Operation::MultiplyAdd,
        _ => return f.unknown(),
    };
    let result = if name == "vset" { Type::U32 } else { f.ty(is_32_bit)? };
    let kinds = [result.kind, f.ty(is_32_bit)?.kind, f.ty(is_32_bit)?.kind];
    let [d @ Operand::Name(_), x, y, z @ ..] = f.operands else { return f.miscounted() };
    let [d, x, y] = [selected(b, d)?, selected(b, x)?, selected(b, y)?];
    let z = match z {
        [] if lanes == 1 => {
            Selected { value: Value { reg: b.word(0), bits: 32 }, selector: "", negated: false }
        }
        [z] => selected(b, z)?,
        _ => return f.miscounted(),
    };
    let video = Video { operation, kinds, saturate: f.flag("sat"), operands: [d, x, y, z] };
    match operation {
        Operation::MultiplyAdd => video.multiply_add(b, f),
        _ if video.operands.iter().any(|operand| operand.negated) => invalid("only vmad negates"),
        _ if lanes == 1 => video.scalar(b, f),
        _ => video.simd(b, f, lanes),
    }
}

impl<'m> Video<'m> {
    fn emit(
        &self,
        b: &mut Builder<'m, '_>,
        function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static,
    ) {
        let [d, sources @ ..] = self.operands.map(|operand| operand.value);
        b.lanewise(d, &sources, function);
    }

    fn parts(&self) -> Decoded<[(Type, u32); 3]> {
        let part = |index: usize| part(self.operands[index].selector, self.kinds[index]);
        Ok([part(0)?, part(1)?, part(2)?])
    }

    fn scalar(self, b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
        let Self { operation, saturate, .. } = self;
        let [(ty, index), left, right] = self.parts()?;
        let second = f.choice::<fn(i128, i128) -> i128>(&[
            ("add", |x, y| x + y),
            ("min", i128::min),
            ("max", i128::max),
        ]);
        self.emit(b, move |[x, y, z, _]| {
            let result = operation.apply(extract(left, x), extract(right, y));
            let result = if saturate { ty.clamp(result) } else { result };
            let result = second.map_or(result, |second| second(result, ty.integer(z))) as u64;
            let mask = low_bits(ty.width) << (index * ty.width);
            z & !mask | result << (index * ty.width) & mask
        });
        Ok(())
    }

    fn multiply_add(self, b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
        let Self { operation, saturate, kinds, operands: [_, x, y, z] } = self;
        let [_, left, right] = self.parts()?;
        let (negates_product, negates_addend) = (x.negated != y.negated, z.negated);
        let (plus_one, shift) =
            (f.flag("po"), f.choice(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0));
        let is_signed = kinds[1..].contains(&Kind::Signed) || negates_product || negates_addend;
        let ty = if is_signed { Type::S32 } else { Type::U32 };
        self.emit(b, move |[x, y, z, _]| {
            let signed = |value: i128, negated| if negated { -value } else { value };
            let product = operation.apply(extract(left, x), extract(right, y));
            let sum = signed(product, negates_product) + signed(ty.integer(z), negates_addend);
            let result = (sum + i128::from(plus_one)) >> shift;
            (if saturate { ty.clamp(result) } else { result }) as u64
        });
        Ok(())
    }

    fn simd(self, b: &mut Builder<'m, '_>, f: &mut Form<'m>, lanes: u32) -> Decoded {
        let Self { operation, saturate, kinds, operands } = self;
        let [ty, left, right] = kinds.map(|kind| Type { kind, width: 32 / lanes, count: lanes });
        let select = |index: usize, first: u32, bound| match operands[index].selector {
            "" => Ok((first..first + lanes).collect()),
            selector => digits(selector, lanes, bound),
        };
        let (written, xs, ys) =
            (select(0, 0, lanes)?, select(1, 0, 2 * lanes)?, select(2, lanes, 2 * lanes)?);
        if xs.len() != lanes as usize || ys.len() != lanes as usize {
            return invalid("a source selector names one part for each position");
        }
        let accumulates = f.flag("add");
        self.emit(b, move |[x, y, z, _]| {
            let both = y << 32 | x;
            let result = |i: u32| {
                let (x, y) =
                    (extract((left, xs[i as usize]), both), extract((right, ys[i as usize]), both));
                let result = operation.apply(x, y);
                (if saturate { ty.clamp(result) } else { result }) as u64
            };
            match accumulates {
                true => written.iter().fold(z, |sum, &i| sum.wrapping_add(result(i))),
                false => {
                    ty.pack(|i| if written.contains(&i) { result(i) } else { ty.element(z, i) })
                }
            }
        });
        Ok(())
    }
}
