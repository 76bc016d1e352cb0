//! Names, types and constants as text.

use crate::{Constant, ConstantExpr, ConstantKind, Flags, FloatKind, Module, Signature, Type};
use std::fmt::{self, Display, Formatter, Write};

/// Prints the name of a symbol, value or type without its sigil, in quotes if it needs them.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a>(pub &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let bytes = self.0.as_bytes();
        let plain = match bytes.first() {
            None => false,
            Some(first) if first.is_ascii_digit() => bytes.iter().all(u8::is_ascii_digit),
            Some(_) => {
                bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-$._".contains(byte))
            }
        };
        if plain { f.write_str(self.0) } else { Quoted(bytes).fmt(f) }
    }
}

pub(super) struct Quoted<'a>(pub(super) &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    }
}

/// The items with commas between them.
pub(super) fn joined(items: impl IntoIterator<Item: Display> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        for (index, item) in items.clone().into_iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    })
}

/// A parameter list without its parentheses.
pub(super) fn parameters(params: impl Iterator<Item = String>, variadic: bool) -> String {
    params.chain(variadic.then(|| "...".into())).collect::<Vec<_>>().join(", ")
}

/// Writes `members` in the brackets of `ty`.
fn bracket(f: &mut Formatter<'_>, ty: &Type, members: impl Display) -> fmt::Result {
    match ty {
        Type::Struct(body) if body.fields.is_empty() => {
            f.write_str(if body.packed { "<{}>" } else { "{}" })
        }
        Type::Struct(body) if body.packed => write!(f, "<{{ {members} }}>"),
        Type::Struct(_) => write!(f, "{{ {members} }}"),
        Type::Vector(..) => write!(f, "<{members}>"),
        _ => write!(f, "[{members}]"),
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(kind) => kind.fmt(f),
            Self::Ptr(0) => f.write_str("ptr"),
            Self::Ptr(space) => write!(f, "ptr addrspace({space})"),
            Self::Vector(lanes, element) => write!(f, "<{lanes} x {element}>"),
            Self::Array(len, element) => write!(f, "[{len} x {element}]"),
            Self::Struct(body) => match &body.name {
                Some(name) => write!(f, "%{}", Name(name)),
                None => bracket(f, self, joined(&body.fields)),
            },
            Self::Opaque(spelling) => f.write_str(spelling),
        }
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let params = parameters(self.params.iter().map(Type::to_string), self.variadic);
        write!(f, "{} ({params})", self.result)
    }
}

/// Each flag with a space before it.
impl Display for Flags {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let fast = self.contains(Self::FAST);
        let singles = if fast { self.without(Self::FAST) } else { *self };
        for (_, name) in Self::NAMED.iter().filter(|(flag, _)| singles.contains(*flag)) {
            write!(f, " {name}")?;
        }
        if fast { f.write_str(" fast") } else { Ok(()) }
    }
}

impl FloatKind {
    /// The literal with these bits.
    pub(crate) fn literal(self, bits: u128) -> String {
        let double = match self {
            Self::Half => return format!("0xH{bits:04X}"),
            Self::BFloat => return format!("0xR{bits:04X}"),
            Self::Fp128 => return format!("0xL{:032X}", bits.rotate_left(64)),
            Self::Double => bits as u64,
            // Converting a NaN could change its payload.
            Self::Float if f32::from_bits(bits as u32).is_nan() => {
                ((bits >> 31) << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29) as u64
            }
            Self::Float => f64::from(f32::from_bits(bits as u32)).to_bits(),
        };
        let value = f64::from_bits(double);
        let is_short = value.abs() < 1e6 && (value * 256.0).fract() == 0.0;
        if is_short { format!("{value:?}") } else { format!("0x{double:016X}") }
    }
}

impl Module {
    /// A constant of this module, without its type.
    pub fn show<'a>(&'a self, constant: &'a Constant) -> impl Display {
        fmt::from_fn(move |f| self.print_constant(f, constant))
    }

    pub(super) fn show_typed<'a>(&'a self, constant: &'a Constant) -> impl Display {
        fmt::from_fn(move |f| write!(f, "{} {}", constant.ty, self.show(constant)))
    }

    fn print_constant(&self, f: &mut Formatter<'_>, constant: &Constant) -> fmt::Result {
        let typed = |constant| self.show_typed(constant);
        match (&constant.kind, &constant.ty) {
            (ConstantKind::Int(value), Type::Int(1)) => value.bit(0).fmt(f),
            (ConstantKind::Int(value), _) => {
                constant.signed().unwrap_or_else(|| value.clone().into()).fmt(f)
            }
            (ConstantKind::Float(bits), Type::Float(kind)) => f.write_str(&kind.literal(*bits)),
            (ConstantKind::Float(bits), _) => write!(f, "0x{bits:X}"),
            (ConstantKind::Zero, Type::Ptr(_)) => f.write_str("null"),
            (ConstantKind::Zero, Type::Opaque(_)) => f.write_str("none"),
            (ConstantKind::Zero, _) => f.write_str("zeroinitializer"),
            (ConstantKind::Undef, _) => f.write_str("undef"),
            (ConstantKind::Poison, _) => f.write_str("poison"),
            (ConstantKind::Members(members), ty) => {
                bracket(f, ty, joined(members.iter().map(typed)))
            }
            (ConstantKind::Bytes(bytes), _) => write!(f, "c{}", Quoted(bytes)),
            (ConstantKind::Symbol(symbol), _) => write!(f, "@{}", Name(self.symbol_name(*symbol))),
            (ConstantKind::Metadata(text), _) if text.is_empty() => f.write_str("!{}"),
            (ConstantKind::Metadata(text), _) => write!(f, "!{}", Quoted(text.as_bytes())),
            (ConstantKind::Expr(expr), ty) => match &**expr {
                ConstantExpr::Cast { op, value } => write!(f, "{op} ({} to {ty})", typed(value)),
                ConstantExpr::Binary { op, flags, lhs, rhs } => {
                    write!(f, "{op}{flags} ({}, {})", typed(lhs), typed(rhs))
                }
                ConstantExpr::GetElementPtr { flags, element, base, indices } => {
                    let operands = joined(std::iter::once(base).chain(indices).map(typed));
                    write!(f, "getelementptr{flags} ({element}, {operands})")
                }
            },
        }
    }
}
