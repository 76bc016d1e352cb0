//! Inline PTX that loads or stores global memory under a predicate, as Triton writes it:
//! `mov.u32 $0, 0x0; @$2 ld.global.b32 { $0 }, [ $1 + 0 ];`.

use super::{Intrinsic, intrinsic};
use crate::{
    machine::Current,
    stop::Result,
    value::{Scalar, Value},
};
use ir::{Signature, Type, space};

/// Modifiers that cannot change a result.
const CACHE_HINTS: [&str; 7] = ["ca", "cg", "cs", "wb", "wt", "L1::evict_first", "L1::evict_last"];

/// What a register holds if the load does not happen.
#[derive(Clone, Copy)]
enum Fallback {
    Undef,
    Constant(u128),
    Argument(usize),
}

/// The `$N` of a template: the results, and then the arguments.
struct Operands<'a> {
    results: Vec<&'a Type>,
    params: &'a [Type],
}

impl Operands<'_> {
    fn number(word: &str) -> Option<usize> {
        word.strip_prefix('$')?.parse().ok()
    }

    fn argument(&self, word: &str, ty: &Type) -> Option<usize> {
        let index = Self::number(word)?.checked_sub(self.results.len())?;
        (self.params.get(index)? == ty).then_some(index)
    }

    fn fallbacks(&self, moves: &[Vec<&str>], width: u32) -> Option<Vec<Fallback>> {
        let mut fallbacks = vec![Fallback::Undef; self.results.len()];
        for words in moves {
            let &[opcode, to, from] = &words[..] else { return None };
            (opcode == format!("mov.u{width}")).then_some(())?;
            *fallbacks.get_mut(Self::number(to)?)? = match from.strip_prefix("0x") {
                Some(digits) => Fallback::Constant(u128::from_str_radix(digits, 16).ok()?),
                None => Fallback::Argument(self.argument(from, &Type::Int(width))?),
            };
        }
        Some(fallbacks)
    }
}

pub(super) fn find(text: &str, constraints: &[&str], signature: &Signature) -> Option<Intrinsic> {
    let results = match &signature.result {
        Type::Void => Vec::new(),
        Type::Struct(ty) => ty.fields.iter().collect(),
        ty => vec![ty],
    };
    let is_register = |c: &&str| matches!(c.trim_start_matches('='), "b" | "c" | "h" | "r" | "l");
    constraints.iter().all(is_register).then_some(())?;
    let operands = Operands { results, params: &signature.params };
    let statements: Vec<Vec<&str>> = text.split(';').map(words).collect();
    let (last, moves) = statements.split_last()?;
    let (guard, last) = match last.first()?.strip_prefix('@') {
        Some(word) => (Some(operands.argument(word, &Type::I1)?), &last[1..]),
        None => (None, &last[..]),
    };
    let (opcode, rest) = last.split_first()?;
    let parts: Vec<_> = opcode.split('.').filter(|part| !CACHE_HINTS.contains(part)).collect();
    let (verb, count, bits) = match parts[..] {
        [verb, "global", bits] => (verb, 1, bits),
        [verb, "global", "v2", bits] => (verb, 2, bits),
        [verb, "global", "v4", bits] => (verb, 4, bits),
        _ => return None,
    };
    let width: u32 = bits.strip_prefix('b')?.parse().ok().filter(|w| matches!(w, 16 | 32 | 64))?;
    let (element, size) = (Type::Int(width), count as u64 * u64::from(width / 8));
    let whole = Type::Int(width * count as u32);
    let pointer = |word| operands.argument(word, &Type::Ptr(space::GLOBAL));
    let happens = move |now: &mut Current| -> Result<bool> {
        guard.map_or(Ok(true), |at| Ok(!now.decide(now.scalar(at), "a predicate")?.is_zero()))
    };
    match (verb, rest) {
        ("st", [address, "+", "0", values @ ..]) if values.len() == count => {
            (signature.result == Type::Void && moves.is_empty()).then_some(())?;
            let address = pointer(address)?;
            let values = values.iter().map(|word| operands.argument(word, &element));
            let values: Vec<usize> = values.collect::<Option<_>>()?;
            intrinsic(move |now| {
                if happens(now)? {
                    let lanes: Value = values.iter().map(|&at| now.arg(at).clone()).collect();
                    now.store(now.access(address, size), &whole, &lanes.packed().into())?;
                }
                Ok(Value::void())
            })
        }
        ("ld", [targets @ .., address, "+", "0"]) => {
            let in_order =
                targets.iter().map(|word| Operands::number(word)).eq((0..count).map(Some));
            (in_order && operands.results == vec![&element; count]).then_some(())?;
            let (address, fallbacks) = (pointer(address)?, operands.fallbacks(moves, width)?);
            intrinsic(move |now| {
                let loaded = happens(now)?.then(|| now.load(now.access(address, size), &whole));
                let loaded = loaded.transpose()?;
                let lane = |index: usize| match (&loaded, fallbacks[index]) {
                    (Some(bits), _) => bits.scalar().slice(index as u32 * width, width),
                    (None, Fallback::Undef) => Scalar::undef(width),
                    (None, Fallback::Constant(bits)) => Scalar::exact(width, bits),
                    (None, Fallback::Argument(at)) => now.scalar(at).clone(),
                };
                Ok(if now.ty().is_int() { lane(0).into() } else { (0..count).map(lane).collect() })
            })
        }
        _ => None,
    }
}

fn words(statement: &str) -> Vec<&str> {
    let separates = |c: char| c.is_whitespace() || ",{}[]".contains(c);
    statement.split(separates).filter(|word| !word.is_empty()).collect()
}
