//! Conversions: the intrinsics that stand for PTX's `cvt`.

use super::{
    Modifiers,
    arithmetic::Clamp,
    element::Element,
    narrow::{Latitude, Narrow, power_of_two},
};
use crate::{
    intrinsics::{Intrinsic, Query, intrinsic, on_bits},
    ops::{Context, Denormals, Flush, Format, NEAREST, Round, Shape},
    value::{Case, Cause, Int, Pattern, Scalar, Value, lift, mask},
};
use ir::{Layout, Type};

#[derive(Clone, Copy)]
struct Conversion {
    from: Element,
    to: Element,
    round: Round,
    ftz: bool,
    relu: bool,
    saturates: bool,
}

impl Element {
    /// With the number of lanes.
    fn in_conversion(name: &str) -> Option<(Self, u32)> {
        let (name, lanes) = name.strip_suffix("x2").map_or((name, 1), |name| (name, 2));
        let kind = match name {
            "i" | "ui" => Self::Int { width: 32, signed: name == "i" },
            "ll" | "ull" => Self::Int { width: 64, signed: name == "ll" },
            "ff" => return Some((Self::Float(Format::SINGLE), 2)),
            "f" => Self::Float(Format::SINGLE),
            "d" => Self::Float(Format::DOUBLE),
            "h" | "f16" => Self::Float(Format::HALF),
            "bf" | "bf16" => Self::Float(Format::BFLOAT),
            "tf32" => Self::Tf32,
            _ => Self::Narrow(Narrow::named(name)?),
        };
        Some((kind, lanes))
    }
}

pub(super) fn find(query: &Query) -> Option<Intrinsic> {
    let spelled = query.name.replacen(".to.", ">", 1);
    let (head, mut modifiers) = Modifiers::of(&spelled);
    let (from, to) = head.split_once('>').or_else(|| head.split_once('2'))?;
    let ((from, lanes), (to, result_lanes)) =
        (Element::in_conversion(from)?, Element::in_conversion(to)?);
    let widens = matches!(head, "h2f" | "ue8m0x2>bf16x2");
    let conversion = Conversion {
        from,
        to,
        round: modifiers.rounding().or(widens.then_some(NEAREST))?,
        ftz: modifiers.take("ftz"),
        relu: modifiers.take("relu"),
        saturates: modifiers.take("satfinite"),
    };
    modifiers.finish().filter(|()| lanes == result_lanes)?;

    // Small values travel in at least 16 bits, and `bf16` in integers up to LLVM 16.
    let layout = Layout::default();
    let holds = |ty: &Type, bits: u32| {
        (ty.scalar().is_int() || ty.scalar().is_float()) && layout.bits(ty) == bits.max(16).into()
    };
    let separate = head.starts_with("ff");
    let fits = match &query.signature.params[..] {
        [Type::F32, Type::F32] => separate,
        [param] => !separate && holds(param, lanes * from.width()),
        _ => false,
    };
    (fits && holds(&query.signature.result, lanes * to.width())).then_some(())?;
    if let (Element::Int { signed, .. }, Element::Float(to)) = (from, to) {
        return on_bits(move |[x]| {
            Some(Int::new(to.width(), to.encode_int(x, signed, conversion.round)))
        })
        .filter(|_| {
            matches!(query.signature.params[0], Type::Int(_)) && query.signature.result.is_float()
        });
    }
    // What a conversion gives for zero says whether it exists.
    conversion.apply(&Scalar::exact(from.width(), 0))?;
    intrinsic(move |now| {
        // The first of two operands makes the upper half.
        let source = |lane: u32| match separate {
            true => now.scalar(1 - lane as usize).clone(),
            false => now.arg(0).packed().slice(lane * from.width(), from.width()),
        };
        let results: Value =
            (0..lanes).filter_map(|lane| conversion.apply(&source(lane))).collect();
        if now.ty().lanes() == Some(lanes) && lanes * to.width() >= 16 {
            return Ok(results);
        }
        Ok(Value::unpacked(results.packed().resize((lanes * to.width()).max(16)), now.ty()))
    })
}

const TF32: Format = Format { exponent: 8, fraction: 10 };

/// Lets a `tf32` NaN be any NaN. ptxas rounds it with integer arithmetic, which can clear the
/// quiet bit.
fn with_signalling_nans(x: Scalar) -> Scalar {
    let single = Format::SINGLE;
    let Some(mut cases) = x.cases().filter(|it| it.contains(&Case::Bits(single.quiet_nans())))
    else {
        return x;
    };
    let payload = single.fraction - TF32.fraction..single.fraction - 1;
    cases.extend(payload.map(|bit| {
        Case::Bits(Pattern::new(single.infinity() | 1 << bit, single.sign() | mask(bit)))
    }));
    Scalar::one_of(x.example().clone(), cases, Cause::Float)
}

impl Conversion {
    /// `None` if PTX has no such conversion.
    fn apply(self, x: &Scalar) -> Option<Scalar> {
        let Self { round, saturates, relu, .. } = self;
        let clamp = |x: Scalar, format| if relu { Clamp::Positive.apply(&x, format) } else { x };
        Some(match (self.from, self.to) {
            (Element::Float(from), Element::Int { width, signed }) => {
                self.context(from, from).measure([x], width, Shape::Monotone, &|[x]| {
                    Some(if from.is_nan(x) && from.width().max(width) == 64 {
                        Int::signed_min(width)
                    } else {
                        from.to_int_saturating(x, width, signed, round)
                    })
                })
            }
            (Element::Float(from), Element::Float(to)) => {
                clamp(self.round_float(x, from, to, to), to)
            }
            (Element::Float(from @ Format::SINGLE), Element::Tf32) => {
                let rounded = self.round_float(x, from, TF32, from);
                // ptxas drops the low bits of a NaN too, which leaves an infinity if they were all
                // its payload. The manual rules that out only for `.satfinite` and `.relu`.
                let cut = x.bits() & !mask(from.fraction - TF32.fraction);
                match with_signalling_nans(rounded.clone()) {
                    _ if relu => clamp(rounded, from),
                    any if from.is_nan(x.bits()) && !saturates => {
                        any.either(&Scalar::exact(32, cut), Cause::Float)
                    }
                    any => any,
                }
            }
            (Element::Float(from), Element::Narrow(Narrow::Ue8m0)) => {
                Context::new(from).measure([x], 8, Shape::Monotone, &|[x]| {
                    Some(Int::new(8, power_of_two(x, from, round, saturates)))
                })
            }
            (Element::Float(from), Element::Narrow(to)) if round == NEAREST => {
                let [one, other] = [false, true].map(|open| {
                    let latitude = Latitude { negative_nan: open, keeps_zero: open };
                    Context::new(from).measure([x], to.stride(), Shape::Monotone, &|[x]| {
                        Some(Int::new(to.stride(), to.round(x, from, relu, latitude)))
                    })
                });
                one.either(&other, Cause::Float)
            }
            (Element::Narrow(from), Element::Float(to)) => {
                let wide = lift([x], to.width(), |[x]| {
                    Some(Int::new(to.width(), from.widen(x.low(), to)?))
                });
                clamp(Context::new(to).convert(&wide), to)
            }
            _ => return None,
        })
    }

    /// `.ftz` applies only to single precision.
    fn context(self, from: Format, to: Format) -> Context {
        let flush = |format| {
            if self.ftz && format == Format::SINGLE { Flush::Always } else { Flush::Never }
        };
        let denormals = Denormals { input: flush(from), output: flush(to) };
        Context { from, denormals, round: self.round, ..Context::new(to) }
    }

    /// Rounds to `precision`, and gives the result in format `to`.
    fn round_float(self, x: &Scalar, from: Format, precision: Format, to: Format) -> Scalar {
        self.context(from, to).apply([x], Shape::Monotone, &|[x], results| {
            results.rounded(|round| {
                let rounded = from.convert(x, precision, round);
                let limited =
                    rounded - u128::from(self.saturates && precision.is_infinite(rounded));
                precision.convert(limited, to, NEAREST)
            });
        })
    }
}
