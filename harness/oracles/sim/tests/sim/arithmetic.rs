//! Arithmetic on random and edge operands, against rustc_apfloat and Rust's own integers.

use launch::{Arg, Launch};
use proptest::prelude::*;
use rustc_apfloat::{
    Float, FloatConvert, Round,
    ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single},
};
use warpcheck_sim::Options;

type Operands = [u64; 3];
type Relation<F> = fn(&F, &F) -> bool;

const MODES: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

fn registers(bits: usize) -> &'static str {
    match bits {
        16 => "%h",
        32 => "%r",
        _ => "%d",
    }
}

/// Runs code that reads registers 1 to 3 and writes register 0, once for each set of operands.
fn evaluate(code: &str, from: usize, to: usize, operands: &[Operands]) -> Vec<u64> {
    let (x, d) = (registers(from), registers(to));
    let body = format!(
        "mad.wide.u32 %in, %id, 24, %in; mad.wide.u32 %out, %id, 8, %out; ld.b{from} {x}1, [%in];
         ld.b{from} {x}2, [%in+8]; ld.b{from} {x}3, [%in+16]; {code}; st.b{to} [%out], {d}0;"
    );
    let input = operands.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
    let args = vec![Arg::Buffer(input), Arg::zeros(8 * operands.len())];
    let launch = Launch::new("k", 1, operands.len() as u32, args);
    let run = super::program("", &body).run(&launch, &Options::default()).unwrap();
    run.outputs[1].as_ref().unwrap().as_chunks().0.iter().map(|&b| u64::from_le_bytes(b)).collect()
}

/// `None` from the reference leaves that result open.
fn check(
    opcode: &str,
    arity: usize,
    from: usize,
    to: usize,
    operands: &[Operands],
    reference: impl Fn(Operands) -> Option<u64>,
) {
    let sources: String = (1..=arity).map(|i| format!(", {}{i}", registers(from))).collect();
    let results = evaluate(&format!("{opcode} {}0{sources}", registers(to)), from, to, operands);
    for (&operands, actual) in operands.iter().zip(results) {
        let expected = reference(operands).map_or(actual, |bits| bits & u64::MAX >> (64 - to));
        assert_eq!(actual, expected, "{opcode} of {operands:x?}: {actual:x}, not {expected:x}");
    }
}

/// Floats whose exponents are extreme or near one another, with few or many bits set.
fn floats<F: Float>() -> impl Strategy<Value = Vec<Operands>> {
    let fraction_bits = F::PRECISION as u32 - 1;
    let top = (1u64 << (F::BITS as u32 - 1 - fraction_bits)) - 1;
    let exponent = prop_oneof![0..3u64, top - 2..=top, top / 2 - 12..top / 2 + 12, 0..=top];
    let fraction = prop_oneof![any::<u64>(), (0..64u32).prop_map(|n| u64::MAX << n), 0..3u64];
    let float = (0..2u64, exponent, fraction).prop_map(move |(sign, exponent, fraction)| {
        sign << (F::BITS - 1) | exponent << fraction_bits | fraction & ((1 << fraction_bits) - 1)
    });
    prop::collection::vec(prop::array::uniform3(float), 250)
}

fn integers() -> impl Strategy<Value = Vec<Operands>> {
    let near_power =
        (0..64u32, -2..3i64).prop_map(|(n, step)| (1u64 << n).wrapping_add_signed(step));
    let integer = prop_oneof![any::<u64>(), near_power, (-70..70i64).prop_map(|n| n as u64)];
    prop::collection::vec(prop::array::uniform3(integer), 250)
}

/// The bits, with a NaN made canonical; a double's NaN is left open.
fn bits<F: Float>(value: F) -> Option<u64> {
    match value.is_nan() {
        true => (F::BITS < 64).then_some(u64::MAX >> (65 - F::BITS)),
        false => Some(value.to_bits() as u64),
    }
}

fn float<F: Float>(bits: u64) -> F {
    F::from_bits(bits.into())
}

fn check_arithmetic<F: Float>(ty: &str, operands: &[Operands]) {
    let modes = if F::BITS == 16 { &MODES[..1] } else { &MODES };
    for &(mode, round) in modes {
        let case = |name: &str, arity, reference: &dyn Fn([F; 3]) -> F| {
            let opcode = format!("{name}.{mode}.{ty}");
            check(&opcode, arity, F::BITS, F::BITS, operands, |x| bits(reference(x.map(float))));
        };
        case("add", 2, &|[x, y, _]| x.add_r(y, round).value);
        case("sub", 2, &|[x, y, _]| x.sub_r(y, round).value);
        case("mul", 2, &|[x, y, _]| x.mul_r(y, round).value);
        case("fma", 3, &|[x, y, z]| x.mul_add_r(y, z, round).value);
        if F::BITS > 16 {
            case("div", 2, &|[x, y, _]| x.div_r(y, round).value);
            case("rcp", 1, &|[x, ..]| F::from_u128(1).value.div_r(x, round).value);
        }
    }
}

/// apfloat has no root, so each directed one is checked by squaring it exactly.
fn check_roots<F: Float + FloatConvert<rustc_apfloat::ieee::Quad>>(
    ty: &str,
    operands: &[Operands],
) {
    let r = registers(F::BITS);
    let roots =
        |mode| evaluate(&format!("sqrt.{mode}.{ty} {r}0, {r}1"), F::BITS, F::BITS, operands);
    let (down, up, nearest) = (roots("rm"), roots("rp"), roots("rn"));
    let wide = |bits| float::<F>(bits).convert(&mut false).value;
    let square = |bits| (wide(bits) * wide(bits)).value;
    for (i, &[x, ..]) in operands.iter().enumerate() {
        if float::<F>(x) >= F::ZERO {
            assert!(square(down[i]) <= wide(x) && wide(x) <= square(up[i]), "{x:x}");
            assert_eq!(up[i] - down[i], u64::from(square(down[i]) != wide(x)), "{x:x}");
            assert!([down[i], up[i]].contains(&nearest[i]), "{x:x}");
        } else {
            assert!(float::<F>(nearest[i]).is_nan(), "{x:x}");
        }
    }
}

fn check_narrowing<F: FloatConvert<T>, T: Float>(types: &str, operands: &[Operands]) {
    for (mode, round) in MODES {
        check(&format!("cvt.{mode}.{types}"), 1, F::BITS, T::BITS, operands, |[x, ..]| {
            bits(float::<F>(x).convert_r(round, &mut false).value)
        });
    }
}

fn check_rounding<F: Float>(ty: &str, operands: &[Operands]) {
    for (mode, round) in MODES {
        check(&format!("cvt.{mode}i.{ty}.{ty}"), 1, F::BITS, F::BITS, operands, |[x, ..]| {
            bits(float::<F>(x).round_to_integral(round).value)
        });
        for width in [16, 32, 64] {
            let number = |x| Some(float::<F>(x)).filter(|x| !x.is_nan());
            check(&format!("cvt.{mode}i.s{width}.{ty}"), 1, F::BITS, width, operands, |[x, ..]| {
                Some(number(x)?.to_i128_r(width, round, &mut false).value as u64)
            });
            check(&format!("cvt.{mode}i.u{width}.{ty}"), 1, F::BITS, width, operands, |[x, ..]| {
                Some(number(x)?.to_u128_r(width, round, &mut false).value as u64)
            });
        }
    }
}

fn check_byte_floats<T: Float>(ty: &str, operands: &[Operands])
where
    Single: FloatConvert<T>,
{
    let narrow = |x| {
        let x = float::<Single>(x);
        let rounded = x.convert(&mut false).value;
        let largest = if x.is_negative() { -T::largest() } else { T::largest() };
        bits(if x.is_nan() || rounded.is_finite() { rounded } else { largest })
    };
    check(&format!("cvt.rn.satfinite.{ty}x2.f32"), 2, 32, 16, operands, |[x, y, _]| {
        Some(narrow(x)? << 8 | narrow(y)?)
    });
}

fn check_comparisons<F: Float>(ty: &str, operands: &[Operands]) {
    let r = registers(F::BITS);
    let relations: [(_, Relation<F>); 6] =
        [("eq", F::eq), ("ne", F::ne), ("lt", F::lt), ("le", F::le), ("gt", F::gt), ("ge", F::ge)];
    for ((name, holds), suffix) in
        relations.into_iter().flat_map(|relation| [(relation, ""), (relation, "u")])
    {
        let code = format!("setp.{name}{suffix}.{ty} %p0, {r}1, {r}2; selp.b32 %r0, 1, 0, %p0");
        for (operands, actual) in operands.iter().zip(evaluate(&code, F::BITS, 32, operands)) {
            let [x, y, _] = operands.map(float::<F>);
            let expected = if x.is_nan() || y.is_nan() { suffix == "u" } else { holds(&x, &y) };
            assert_eq!(actual == 1, expected, "{code} of {operands:x?}");
        }
    }
}

macro_rules! check_integers {
    ($operands:expr, $($ty:ty, $wide:ty, $name:literal);*) => {$({
        const BITS: usize = <$ty>::BITS as usize;
        let case = |name: &str, arity, reference: &dyn Fn([$ty; 3]) -> Option<$ty>| {
            check(&format!("{name}.{}", $name), arity, BITS, BITS, $operands, |x| {
                Some(reference(x.map(|x| x as $ty))? as u64)
            });
        };
        case("add", 2, &|[x, y, _]| Some(x.wrapping_add(y)));
        case("sub", 2, &|[x, y, _]| Some(x.wrapping_sub(y)));
        case("mad.lo", 3, &|[x, y, z]| Some(x.wrapping_mul(y).wrapping_add(z)));
        case("mul.hi", 2, &|[x, y, _]| Some(((x as $wide * y as $wide) >> BITS) as $ty));
        case("div", 2, &|[x, y, _]| x.checked_div(y));
        case("rem", 2, &|[x, y, _]| x.checked_rem(y));
        case("min", 2, &|[x, y, _]| Some(x.min(y)));
        case("max", 2, &|[x, y, _]| Some(x.max(y)));
        if BITS < 64 {
            check(concat!("mul.wide.", $name), 2, BITS, 2 * BITS, $operands, |[x, y, _]| {
                Some((x as $ty as $wide * y as $ty as $wide) as u64)
            });
        }
        let r = registers(BITS);
        let shift = |opcode: &str| format!("ld.u32 %r4, [%in+8]; {opcode} {r}0, {r}1, %r4");
        let test = |relation| {
            format!("setp.{relation}.{} %p0, {r}1, {r}2; selp.b{BITS} {r}0, 1, 0, %p0", $name)
        };
        let cases: [(String, fn($ty, u64) -> $ty); 6] = [
            (shift(&format!("shl.b{BITS}")), |x, y| x.unbounded_shl(y as u32)),
            (shift(concat!("shr.", $name)), |x, y| x.unbounded_shr(y as u32)),
            (test("lt"), |x, y| (x < y as $ty).into()),
            (test("le"), |x, y| (x <= y as $ty).into()),
            (test("ge"), |x, y| (x >= y as $ty).into()),
            (test("ne"), |x, y| (x != y as $ty).into()),
        ];
        for (code, reference) in cases {
            let results = evaluate(&code, BITS, BITS, $operands);
            for (&[x, y, _], actual) in $operands.iter().zip(results) {
                assert_eq!(actual as $ty, reference(x as $ty, y), "{code} of {x:x}, {y:x}");
            }
        }
        for (mode, round) in MODES {
            check(&format!("cvt.{mode}.f32.{}", $name), 1, BITS, 32, $operands, |[x, ..]| {
                bits(Single::from_i128_r((x as $ty).into(), round).value)
            });
            check(&format!("cvt.{mode}.f64.{}", $name), 1, BITS, 64, $operands, |[x, ..]| {
                bits(Double::from_i128_r((x as $ty).into(), round).value)
            });
        }
        check(concat!("cvt.s64.", $name), 1, BITS, 64, $operands, |[x, ..]| Some(x as $ty as u64));
    })*};
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, max_shrink_iters: 0, ..Default::default() })]

    #[test]
    fn halves(operands in floats::<Half>()) {
        check_arithmetic::<Half>("f16", &operands);
        check_rounding::<Half>("f16", &operands);
        check_comparisons::<Half>("f16", &operands);
    }

    #[test]
    fn bfloats(operands in floats::<BFloat>()) {
        check_arithmetic::<BFloat>("bf16", &operands);
        check_rounding::<BFloat>("bf16", &operands);
    }

    #[test]
    fn singles(operands in floats::<Single>()) {
        check_arithmetic::<Single>("f32", &operands);
        check_roots::<Single>("f32", &operands);
        check_rounding::<Single>("f32", &operands);
        check_comparisons::<Single>("f32", &operands);
        check_narrowing::<Single, Half>("f16.f32", &operands);
        check_narrowing::<Single, BFloat>("bf16.f32", &operands);
        check_byte_floats::<Float8E4M3FN>("e4m3", &operands);
        check_byte_floats::<Float8E5M2>("e5m2", &operands);
    }

    #[test]
    fn doubles(operands in floats::<Double>()) {
        check_arithmetic::<Double>("f64", &operands);
        check_roots::<Double>("f64", &operands);
        check_rounding::<Double>("f64", &operands);
        check_comparisons::<Double>("f64", &operands);
        check_narrowing::<Double, Single>("f32.f64", &operands);
        check_narrowing::<Double, Half>("f16.f64", &operands);
    }

    #[test]
    fn signs_and_extremes(operands in floats::<Single>()) {
        let case = |opcode, arity, reference: fn(Single, Single) -> Single| {
            let reference = |[x, y, _]: Operands| bits(reference(float(x), float(y)));
            check(opcode, arity, 32, 32, &operands, reference);
        };
        case("neg.f32", 1, |x, _| -x);
        case("abs.f32", 1, |x, _| x.abs());
        case("min.f32", 2, |x, y| if x.is_nan() || y.is_nan() { x.min(y) } else { x.minimum(y) });
        case("max.f32", 2, |x, y| if x.is_nan() || y.is_nan() { x.max(y) } else { x.maximum(y) });
        case("max.NaN.f32", 2, Single::maximum);
        check("cvt.f64.f32", 1, 32, 64, &operands, |[x, ..]| {
            bits::<Double>(float::<Single>(x).convert(&mut false).value)
        });
    }

    #[test]
    fn flushing(operands in floats::<Single>()) {
        let flush = |x: Single| if x.is_denormal() { Single::ZERO.copy_sign(x) } else { x };
        check("fma.rn.ftz.f32", 3, 32, 32, &operands, |operands| {
            let [x, y, z] = operands.map(float).map(flush);
            bits(flush(x.mul_add(y, z).value))
        });
    }

    #[test]
    fn whole_numbers(operands in integers()) {
        check_integers!(&operands, u16, u32, "u16"; u32, u64, "u32"; u64, u128, "u64");
        check_integers!(&operands, i16, i32, "s16"; i32, i64, "s32"; i64, i128, "s64");
    }
}
