//! `ldmatrix` and `stmatrix` of 8×8 matrices, and dense `mma`.

use super::{Modifiers, element::Element, memory, narrow::Narrow};
use crate::{
    intrinsics::{Intrinsic, Query, ids, intrinsic},
    machine::{Current, Meeting, Party},
    ops::{ExactSum, Finite, Format, NEAREST},
    stop::{Result, undefined, unsupported},
    value::{Case, Cause, Int, Scalar, Value, cause_of},
};
use ir::{Layout, Type};

const LANES: usize = 32;

pub(super) fn find(query: &Query) -> Option<Intrinsic> {
    let (operation, mut modifiers) = Modifiers::of(query.name);
    if operation == "mma" {
        let product = Product::named(modifiers, query)?;
        return intrinsic(move |now| product.run(now));
    }
    let count = modifiers.choose(&[("x1", 1), ("x2", 2), ("x4", 4)])?;
    let (transposed, registers) = (modifiers.take("trans"), vec!["i32"; count].join(","));
    match (operation, &modifiers.0[..]) {
        ("ldmatrix", ["sync", "aligned", "m8n8", "b16"])
            if query.shape == format!("{registers}(p)") =>
        {
            intrinsic(move |now| load(now, count, transposed))
        }
        ("stmatrix", ["sync", "aligned", "m8n8", "b16"])
            if query.shape == format!("(p,{registers})") =>
        {
            intrinsic(move |now| store(now, count, transposed))
        }
        _ => None,
    }
}

/// What all 32 lanes bring, once they have met.
fn gather(
    now: &mut Current,
    bring: impl FnOnce(&mut Current) -> Result<Value>,
) -> Result<Option<Vec<Value>>> {
    if ids::warp_size(now) != LANES as u64 {
        return unsupported("matrix instructions in a warp of 64 lanes");
    }
    let value = if now.agent.inbox.is_none() { bring(now)? } else { Value::void() };
    let meeting =
        Meeting::Warp { party: Party::Mask(u32::MAX.into()), orders_memory: false, value };
    let Some(lanes) = now.meet(|| meeting) else { return Ok(None) };
    match lanes.iter().cloned().collect() {
        None => undefined("not all 32 lanes execute a matrix instruction"),
        all => Ok(all),
    }
}

fn row_type() -> Type {
    Type::vector(8, Type::I16)
}

/// Lane `8 m + r` has the address of row `r` of matrix `m`, and lane `4 r + c` gets its elements
/// `2 c` and `2 c + 1`.
fn load(now: &mut Current, count: usize, transposed: bool) -> Result<Value> {
    let lane = ids::lane(now) as usize;
    let own_row = |now: &mut Current| match lane < 8 * count {
        true => memory::shared(now).and_then(|_| now.load(now.access(0, 16), &row_type())),
        false => Ok(Value::void()),
    };
    let Some(rows) = gather(now, own_row)? else { return Ok(Value::void()) };
    let element = |matrix: usize, half: usize| {
        let (row, column) = (lane / 4, lane % 4 * 2 + half);
        let (row, column) = if transposed { (column, row) } else { (row, column) };
        rows[8 * matrix + row].lane(column)
    };
    let register = |matrix| element(matrix, 0).concat(element(matrix, 1));
    Ok(if count == 1 { register(0).into() } else { (0..count).map(register).collect() })
}

fn store(now: &mut Current, count: usize, transposed: bool) -> Result<Value> {
    let lane = ids::lane(now) as usize;
    let registers = gather(now, |now| Ok((1..=count).map(|at| now.arg(at).clone()).collect()))?;
    if let Some(registers) = registers.filter(|_| lane < 8 * count) {
        let element = |column: usize| {
            let (row, column) = if transposed { (column, lane % 8) } else { (lane % 8, column) };
            registers[4 * row + column / 2].lane(lane / 8).slice(column as u32 % 2 * 16, 16)
        };
        memory::shared(now)?;
        now.store(now.access(0, 16), &row_type(), &(0..8).map(element).collect())?;
    }
    Ok(Value::void())
}

/// One of the matrices: its type, and which arguments hold a lane's fragment of it.
#[derive(Clone, Copy)]
struct Operand {
    element: Element,
    first: usize,
}

/// D = A × B + C, where A is `m` × `k` and the others have 8 columns.
#[derive(Clone, Copy)]
struct Product {
    m: usize,
    k: usize,
    operands: [Operand; 3],
    result: Element,
    /// Whether A and B are row-major, in the shape that does four products in a warp.
    quads: Option<[bool; 2]>,
    xor: bool,
    saturates: bool,
}

impl Element {
    const S32: Self = Self::Int { width: 32, signed: true };

    fn in_product(name: &str) -> Option<Self> {
        Some(match name {
            "f16" => Self::Float(Format::HALF),
            "bf16" => Self::Float(Format::BFLOAT),
            "f32" => Self::Float(Format::SINGLE),
            "f64" => Self::Float(Format::DOUBLE),
            "tf32" => Self::Tf32,
            "e4m3" | "e5m2" => Self::Narrow(Narrow::named(name)?),
            "b1" | "s4" | "u4" | "s8" | "u8" => {
                Self::Int { width: name[1..].parse().ok()?, signed: name.starts_with('s') }
            }
            _ => return None,
        })
    }

    fn per_register(self) -> usize {
        (32 / self.width()).max(1) as usize
    }

    /// As a double, and whether the manual says that it is taken for that.
    fn number(self, x: &Int) -> (u128, bool) {
        let (format, bits) = match self {
            Self::Float(format) => (format, x.low()),
            Self::Narrow(narrow) => {
                (Format::SINGLE, narrow.widen(x.low(), Format::SINGLE).unwrap_or(0))
            }
            _ => (Format::SINGLE, x.low()),
        };
        let plain =
            !format.is_subnormal(bits) && (self != Self::Tf32 || bits.trailing_zeros() >= 13);
        (format.convert(bits, Format::DOUBLE, NEAREST), plain && format.is_finite(bits))
    }

    fn integer(self, x: &Int) -> i128 {
        x.resize(64, matches!(self, Self::Int { signed: true, .. })).signed_low()
    }
}

impl Product {
    fn named(mut modifiers: Modifiers, query: &Query) -> Option<Self> {
        let [xor, and, counts, saturates] =
            ["xor", "and", "popc", "satfinite"].map(|word| modifiers.take(word));
        let [shape, a_layout, b_layout, ref types @ ..] = modifiers.0[..] else { return None };
        let (m, k) = shape.strip_prefix('m')?.split_once("n8k")?;
        let (m, k): (usize, usize) =
            (m.parse().ok().filter(|m| matches!(m, 8 | 16))?, k.parse::<u16>().ok()?.into());
        let (half, single) = (Element::Float(Format::HALF), Element::Float(Format::SINGLE));
        let [result, a, b, c] = match types
            .iter()
            .map(|name| Element::in_product(name))
            .collect::<Option<Vec<_>>>()?[..]
        {
            [a @ Element::Int { .. }] => [Element::S32, a, a, Element::S32],
            [a @ Element::Int { .. }, b @ Element::Int { .. }] => {
                [Element::S32, a, b, Element::S32]
            }
            [a @ Element::Float(Format::DOUBLE)] => [a; 4],
            [a] => [single, a, a, single],
            [d @ Element::Float(_), c @ Element::Float(_)] => [d, half, half, c],
            [
                d @ Element::Float(_),
                a @ Element::Narrow(_),
                b @ Element::Narrow(_),
                c @ Element::Float(_),
            ] => [d, a, b, c],
            _ => return None,
        };
        let row_major = [a_layout, b_layout].map(|layout| layout == "row");
        let quads = ((m, k, a) == (8, 4, half)).then_some(row_major);

        let copies = if quads.is_some() { 4 } else { 1 };
        let registers = |element: Element, count: usize| {
            let bits = u64::from(element.width().max(32));
            let per_warp = LANES * element.per_register();
            (count * copies).is_multiple_of(per_warp).then(|| vec![bits; count * copies / per_warp])
        };
        let params = [registers(a, m * k)?, registers(b, k * 8)?, registers(c, m * 8)?];
        let layout = Layout::default();
        let bits = |ty: &Type| if !ty.is_aggregate() { layout.bits(ty) } else { 0 };
        let Type::Struct(fields) = &query.signature.result else { return None };
        let fits = query.signature.params.iter().map(bits).eq(params.concat())
            && fields.fields.iter().map(bits).eq(registers(result, m * 8)?)
            && [a_layout, b_layout].iter().all(|layout| matches!(*layout, "row" | "col"))
            && (quads.is_some() || row_major == [true, false])
            && (a.width() == b.width() && (a.width() == 1) == counts && counts == (xor != and));
        let firsts = [0, params[0].len(), params[0].len() + params[1].len()];
        let operands = [0, 1, 2].map(|at| Operand { element: [a, b, c][at], first: firsts[at] });
        fits.then_some(Self { m, k, operands, result, quads, xor, saturates })
    }

    /// The lane and the index in its fragment of an element of A (0) or B (1). `outer` is A's row
    /// or B's column.
    fn factor(&self, side: usize, outer: usize, inner: usize, lane: usize) -> (usize, usize) {
        if let Some(row_major) = self.quads {
            let (across, index) = if row_major[side] == (side == 0) {
                (outer % 4, inner)
            } else {
                (inner, outer % 4)
            };
            return (lane & 12 | across | (outer / 4) << 4, index);
        }
        let run = self.operands[side].element.per_register();
        let halves = if side == 0 { self.m / 8 } else { 1 };
        let register = inner / (4 * run) * halves + outer / 8;
        (outer % 8 * 4 + inner / run % 4, register * run + inner % run)
    }

    /// The row and column of an element of a fragment of C or D.
    fn position(&self, element: Element, lane: usize, index: usize) -> (usize, usize) {
        match self.quads {
            None => (lane / 4 + index / 2 * 8, lane % 4 * 2 + index % 2),
            Some(_) if element.width() == 16 => (lane % 4 + lane / 16 * 4, index),
            Some(_) => ((lane & 1) + (index & 2) + lane / 16 * 4, (index & 5) + (lane & 2)),
        }
    }

    fn run(&self, now: &mut Current) -> Result<Value> {
        let fragments =
            |now: &mut Current| Ok((0..now.arg_count()).map(|at| now.arg(at).packed()).collect());
        let Some(lanes) = gather(now, fragments)? else { return Ok(Value::void()) };
        let read = |side: usize, (lane, index): (usize, usize)| {
            let Operand { element, first } = self.operands[side];
            let (run, width) = (element.per_register(), element.width());
            lanes[lane].lane(first + index / run).slice((index % run) as u32 * width, width)
        };
        let (lane, run) = (ids::lane(now) as usize, self.result.per_register());
        let count = now.ty().member_count() as usize * run;
        let element = |index| {
            let (row, column) = self.position(self.result, lane, index);
            let pairs = (0..self.k).map(|inner| {
                [(0, row), (1, column)]
                    .map(|(side, outer)| read(side, self.factor(side, outer, inner, lane)))
            });
            let holders =
                (0..LANES).filter(|other| self.quads.is_none() || other & 12 == lane & 12);
            let mut places = holders.flat_map(|lane| (0..count).map(move |index| (lane, index)));
            let addend = places.find(|&(lane, index)| {
                self.position(self.operands[2].element, lane, index) == (row, column)
            });
            self.sum(&pairs.collect::<Vec<_>>(), &read(2, addend.unwrap_or((lane, index))))
        };
        let register = |at: usize| {
            let packed = (at * run..(at + 1) * run).map(element).collect::<Value>().packed();
            Value::unpacked(packed, now.ty().member(at as u64).unwrap_or(&Type::I32))
        };
        Ok((0..count / run).map(register).collect())
    }

    fn sum(&self, pairs: &[[Scalar; 2]], addend: &Scalar) -> Scalar {
        let [a, b, c] = self.operands.map(|operand| operand.element);
        let inputs: Vec<&Scalar> = pairs.iter().flatten().chain([addend]).collect();
        let (example, exact) = match self.result {
            Element::Float(format) => self.float_sum(pairs, addend, format),
            _ => {
                let terms =
                    pairs.iter().map(|[x, y]| (a.integer(x.example()), b.integer(y.example())));
                let products: i128 = terms.map(|(x, y)| if self.xor { x ^ y } else { x * y }).sum();
                let total = Int::from_signed(64, products + c.integer(addend.example()));
                (
                    if self.saturates { total.saturate(32, true) } else { total.resize(32, false) },
                    true,
                )
            }
        };
        match (cause_of(&inputs), self.result) {
            _ if inputs.iter().any(|x| x.is_poison()) => Scalar::poison(example.width()),
            (Some(cause), _) => Scalar::unknown(example, cause),
            (None, _) if !exact => Scalar::unknown(example, Cause::Approximation),
            (None, Element::Float(format)) if format.is_zero(example.low()) => {
                Scalar::one_of(example, [0, format.sign()].map(Case::exact).into(), Cause::Float)
            }
            (None, _) => example.into(),
        }
    }

    /// The manual fixes neither the order nor the rounding, so the sum is known only if it is
    /// exact in every order.
    fn float_sum(&self, pairs: &[[Scalar; 2]], addend: &Scalar, format: Format) -> (Int, bool) {
        let [a, b, c] = self.operands.map(|operand| operand.element);
        let double = Format::DOUBLE;
        let (mut total, plain) = c.number(addend.example());
        let mut exact = ExactSum::EMPTY.with(double.decode(total), format).filter(|_| plain);
        for [x, y] in pairs {
            let ((x, x_plain), (y, y_plain)) = (a.number(x.example()), b.number(y.example()));
            total = double.fma(x, y, total, NEAREST);
            let (x, y) = (double.decode(x), double.decode(y));
            let product = Finite {
                significand: x.significand * y.significand,
                exponent: x.exponent + y.exponent,
                ..x
            };
            exact = exact.filter(|_| x_plain && y_plain).and_then(|sum| sum.with(product, format));
        }
        (Int::new(format.width(), double.convert(total, format, NEAREST)), exact.is_some())
    }
}
