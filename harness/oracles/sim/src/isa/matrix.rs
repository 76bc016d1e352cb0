//! Dense `mma.sync`, and the instructions that move its fragments.

use super::{
    Form,
    convert::TF32_PADDING,
    float::{Finish, Operation},
    types::{Kind, Type},
    warp::{self, Members},
};
use crate::{
    code::Regs,
    decode::Builder,
    error::{Decoded, unsupported},
    softfloat::{Format, Rounding},
};
use ptx::Operand;

const ALIGNED: Members = Members::Warp { aligned: true };
/// The columns of B, C and D, in every shape.
const N: u32 = 8;

/// Some 8 x 8 matrices of 16-bit elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tiles {
    pub(crate) count: u32,
    pub(crate) transposed: bool,
}

/// The rows of a fragment that takes up `rows` of them.
fn fragment<'m>(
    b: &mut Builder<'m, '_>,
    operand: &'m Operand,
    ty: Type,
    rows: u32,
    is_written: bool,
) -> Decoded<Regs> {
    let ty = if ty.width >= 32 { ty } else { Type::B32 };
    let mut regs = Regs::new();
    for place in b.vector(operand, rows * 32 / ty.width)? {
        let value = if is_written { b.destination(place, ty) } else { b.source(place, ty) }?;
        regs.extend(value.reg..value.reg + ty.width / 32);
    }
    Ok(regs)
}

pub(super) fn transfer<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    f.ignore(&["sync", "aligned"]);
    f.one_of(&[("m8n8", ())])?;
    let (ty, transposed) = (f.ty(|ty| ty == Type::untyped(16))?, f.flag("trans"));
    let [first, second] = f.operands()?;
    if f.name == "movmatrix" {
        let (x, d) = (fragment(b, second, ty, 1, false)?, fragment(b, first, ty, 1, true)?);
        warp::emit(b, warp::Kind::Transpose, ALIGNED, x, d);
        return Ok(());
    }
    let tiles = Tiles { count: f.one_of(&[("x1", 1), ("x2", 2), ("x4", 4)])?, transposed };
    let (space, loads) = (f.space(), f.name == "ldmatrix");
    let (data, address) = if loads { (first, second) } else { (second, first) };
    let (data, address) = (fragment(b, data, ty, tiles.count, loads)?, b.address(address, space)?);
    let mut inputs = warp::address_inputs(b, address);
    if loads {
        warp::emit(b, warp::Kind::LoadTiles(space, tiles), ALIGNED, inputs, data);
    } else {
        inputs.extend(data);
        warp::emit(b, warp::Kind::StoreTiles(space, tiles), ALIGNED, inputs, Regs::new());
    }
    Ok(())
}

/// `D = A * B + C`
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Multiply {
    m: u32,
    k: u32,
    /// Of D, A, B and C.
    types: [Type; 4],
    /// For `m8n8k4` on halves, where each quarter of the warp has a product of its own: whether A
    /// and B are row-major.
    quartered: Option<[bool; 2]>,
    rounding: Rounding,
    saturates: bool,
    /// For single bits: XOR stands in for the product.
    is_xor: bool,
}

pub(super) fn mma<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    if f.modifiers.iter().any(|m| m.starts_with("sp") || m.starts_with("kind::")) {
        return unsupported("sparse, scaled or mixed-width mma");
    }
    f.ignore(&["sync", "aligned"]);
    let shape = f.take(|modifier| {
        let (m, k) = modifier.strip_prefix('m')?.split_once("n8k")?;
        Some((m.parse().ok()?, k.parse().ok()?))
    });
    let Some((m @ (8 | 16), k @ (4 | 8 | 16 | 32 | 64 | 128 | 256))) = shape else {
        return f.unknown();
    };
    let mut layout = || f.one_of(&[("row", true), ("col", false)]);
    let layouts = [layout()?, layout()?];
    let mut ty = || f.ty(|ty| ty.count == 1 && ty.width <= 64);
    let types @ [d, x, y, z] = [ty()?, ty()?, ty()?, ty()?];
    let quartered = ((m, k, x.width) == (8, 4, 16)).then_some(layouts);
    let is_xor = x.width == 1 && f.flag("popc") && f.one_of(&[("xor", true), ("and", false)])?;
    let rounding = if d == Type::F64 { f.rounding() } else { None }.unwrap_or(Rounding::Nearest);
    let saturates = d == Type::S32 && f.flag("satfinite");
    let is_float = matches!(d.kind, Kind::Float(_));
    let fits = types.iter().all(|ty| matches!(ty.kind, Kind::Float(_)) == is_float)
        && x.width == y.width
        && d.width.min(z.width) >= 16
        && (quartered.is_some()
            || (layouts == [true, false]
                && (k * x.width).is_multiple_of(128)
                && (m == 16 || k * x.width == 4 * x.width.max(32))));
    if !fits {
        return f.unknown();
    }
    let multiply = Multiply { m, k, types, quartered, rounding, saturates, is_xor };
    let operands = f.operands::<4>()?;
    let mut inputs = Regs::new();
    for matrix in 1..4 {
        inputs.extend(fragment(b, &operands[matrix], types[matrix], multiply.rows(matrix), false)?);
    }
    let outputs = fragment(b, &operands[0], d, multiply.rows(0), true)?;
    warp::emit(b, warp::Kind::Multiply(multiply), ALIGNED, inputs, outputs);
    Ok(())
}

const D: usize = 0;
const A: usize = 1;
const B: usize = 2;
const C: usize = 3;

impl Multiply {
    /// The elements of a matrix that each lane holds.
    fn elements(self, matrix: usize) -> u32 {
        let all = match matrix {
            A => self.m * self.k,
            B => self.k * N,
            _ => self.m * N,
        };
        all / if self.quartered.is_some() { 8 } else { 32 }
    }

    fn rows(self, matrix: usize) -> u32 {
        self.elements(matrix) * self.types[matrix].width / 32
    }

    /// Which product a lane's element belongs to, and its row and column; for B, column and row.
    fn position(self, matrix: usize, lane: u32, i: u32) -> (u32, u32, u32) {
        let (group, member) = (lane / 4, lane % 4);
        let Some([a_by_rows, b_by_rows]) = self.quartered else {
            let packed = (32 / self.types[matrix].width).max(1);
            let (register, along) = (i / packed, member * packed + i % packed);
            return match matrix {
                A => (0, group + 8 * (register % 2), 4 * packed * (register / 2) + along),
                B => (0, group, 4 * packed * register + along),
                _ => (0, group + 8 * (i / 2), 2 * member + i % 2),
            };
        };
        let (product, half) = (group % 4, lane / 16 * 4);
        match matrix {
            A if !a_by_rows => (product, half + i, member),
            B if b_by_rows => (product, half + i, member),
            C | D if self.types[matrix] == Type::F32 => {
                (product, half + (lane & 1) + (i & 2), (i & 4) + (lane & 2) + (i & 1))
            }
            _ => (product, half + member, i),
        }
    }

    /// Calls a function with each element's lane, first bit in the lane's fragment, and index in
    /// a table of the whole matrix.
    fn walk(self, matrix: usize, mut visit: impl FnMut(usize, u32, usize)) {
        let columns = if matches!(matrix, A | B) { self.k } else { N };
        for (lane, i) in (0..32).flat_map(|lane| (0..self.elements(matrix)).map(move |i| (lane, i)))
        {
            let (product, row, column) = self.position(matrix, lane, i);
            let index = (product * 8 + row) * columns + column;
            visit(lane as usize, i * self.types[matrix].width, index as usize);
        }
    }

    fn gather(self, matrix: usize, rows: &[[u32; 32]]) -> Vec<u64> {
        let ty = self.types[matrix];
        let mut table = vec![0; 32 * self.elements(matrix) as usize];
        self.walk(matrix, |lane, bit, index| {
            let word = |row: u32| rows.get(row as usize).map_or(0, |row| u64::from(row[lane]));
            table[index] = ty.element((word(bit / 32 + 1) << 32 | word(bit / 32)) >> (bit % 32), 0);
        });
        table
    }

    /// The manual leaves the order and precision of a sum open; this one is in double precision.
    fn dot(self, left: &[u64], right: &[u64], addend: u64) -> u64 {
        let terms = left.iter().copied().zip(right.iter().copied());
        let Kind::Float(format) = self.types[D].kind else {
            let product = |(x, y)| match self.is_xor {
                true => i128::from(x ^ y),
                false => self.types[A].integer(x) * self.types[B].integer(y),
            };
            let sum = terms.map(product).sum::<i128>() + self.types[C].integer(addend);
            return (if self.saturates { self.types[D].clamp(sum) } else { sum }) as u64;
        };
        let finish = Finish::new(format, self.rounding, false);
        if format == Format::F64 {
            return terms.fold(addend, |sum, (x, y)| Operation::Fma.apply([x, y, sum], finish));
        }
        let value = |matrix: usize, bits: u64| match self.types[matrix].kind {
            Kind::Float(Format::TF32) => Format::TF32.unpack(bits >> TF32_PADDING).to_f64(),
            Kind::Float(format) => format.unpack(bits).to_f64(),
            _ => f64::NAN,
        };
        finish.apply(
            terms.fold(value(C, addend), |sum, (x, y)| sum + value(A, x) * value(B, y)).into(),
        )
    }

    /// D's rows from those of A, B and C.
    pub(crate) fn apply(self, inputs: &[[u32; 32]], outputs: &mut [[u32; 32]]) {
        let (a, rest) = inputs.split_at(self.rows(A) as usize);
        let (b, c) = rest.split_at(self.rows(B) as usize);
        let (a, b, c) = (self.gather(A, a), self.gather(B, b), self.gather(C, c));
        let (k, n, ty) = (self.k as usize, N as usize, self.types[D]);
        outputs.fill([0; 32]);
        self.walk(D, |lane, bit, index| {
            let row = index / n;
            let column = index % n + if self.quartered.is_some() { row / 8 * 8 } else { 0 };
            let value =
                ty.element(self.dot(&a[row * k..][..k], &b[column * k..][..k], c[index]), 0);
            for word in 0..ty.width.div_ceil(32) {
                outputs[(bit / 32 + word) as usize][lane] |=
                    ((value >> (32 * word)) as u32) << (bit % 32);
            }
        });
    }
}
