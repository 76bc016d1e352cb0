//! Itanium C++ names.

use crate::types::{Qualified, Type};
use catalog::builtins::Scalar;

pub(crate) fn function(name: &str, is_static: bool, params: &[Type]) -> String {
    let mut seen = Vec::new();
    let codes: String = params.iter().map(|ty| encode(ty, &mut seen).short).collect();
    let codes = if codes.is_empty() { "v" } else { &codes };
    format!("_Z{}{}{name}{codes}", if is_static { "L" } else { "" }, name.len())
}

/// A static variable of the function with this symbol.
pub(crate) fn local(function: &str, name: &str) -> String {
    let owner = function
        .strip_prefix("_Z")
        .map_or_else(|| format!("{}{function}", function.len()), String::from);
    format!("_ZZ{owner}E{}{name}", name.len())
}

struct Code {
    /// Spelled out, which identifies the type.
    full: String,
    /// With references to types that came before.
    short: String,
}

fn encode(ty: &Type, seen: &mut Vec<String>) -> Code {
    let (prefix, inner) = match ty {
        Type::Pointer(pointee) => ("P".into(), qualified(pointee, seen)),
        Type::Array(element, len) => (format!("A{len}_"), encode(element, seen)),
        Type::Vector(element, len) => (format!("Dv{len}_"), encode(element, seen)),
        Type::Void => return scalar(Scalar::Void),
        Type::Bool => return scalar(Scalar::Bool),
        Type::Int { name, .. } | Type::Float(name) => return scalar(*name),
    };
    compound(&prefix, &inner, seen)
}

fn qualified(pointee: &Qualified, seen: &mut Vec<String>) -> Code {
    let mut prefix = match pointee.space() {
        0 => String::new(),
        space => format!("U{}AS{space}", 2 + space.to_string().len()),
    };
    prefix += if pointee.is_volatile { "V" } else { "" };
    prefix += if pointee.is_const { "K" } else { "" };
    // An array's qualifiers belong to its elements.
    if let Type::Array(element, len) = &pointee.ty {
        let inner = qualified(&pointee.with_type(Type::clone(element)), seen);
        return compound(&format!("A{len}_"), &inner, seen);
    }
    let inner = encode(&pointee.ty, seen);
    if prefix.is_empty() { inner } else { compound(&prefix, &inner, seen) }
}

fn compound(prefix: &str, inner: &Code, seen: &mut Vec<String>) -> Code {
    let full = format!("{prefix}{}", inner.full);
    let short = match seen.iter().position(|earlier| *earlier == full) {
        Some(0) => "S_".into(),
        Some(at) => format!("S{}_", base36(at - 1)),
        None => {
            seen.push(full.clone());
            format!("{prefix}{}", inner.short)
        }
    };
    Code { full, short }
}

fn base36(number: usize) -> String {
    let high = if number < 36 { String::new() } else { base36(number / 36) };
    format!("{high}{}", char::from(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[number % 36]))
}

fn scalar(name: Scalar) -> Code {
    let code = match name {
        Scalar::Void => "v",
        Scalar::Bool => "b",
        Scalar::Char => "c",
        Scalar::SChar => "a",
        Scalar::UChar => "h",
        Scalar::Short => "s",
        Scalar::UShort => "t",
        Scalar::Int => "i",
        Scalar::UInt => "j",
        Scalar::Long | Scalar::Int64 => "l",
        Scalar::ULong | Scalar::Size => "m",
        Scalar::LongLong => "x",
        Scalar::ULongLong => "y",
        Scalar::Half => "Dh",
        Scalar::Float16 => "DF16_",
        Scalar::BFloat => "DF16b",
        Scalar::Float => "f",
        Scalar::Double => "d",
    };
    Code { full: code.into(), short: code.into() }
}
