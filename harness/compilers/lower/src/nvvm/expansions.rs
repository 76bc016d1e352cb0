//! The intrinsics that are not one PTX instruction.

use catalog::{Gate, intrinsics::Call};
use ir::Type;

use super::{Site, lower_site, operands};
use crate::{
    emit::{Class, Emitter, Relation, Sign, Word, Words, emit},
    error::Result,
    memory::Space,
};

pub(super) fn expand(e: &mut Emitter, site: &Site) -> Result<Words> {
    let arg = |index: usize| site.args[index].word();
    let word = match site.words()[..] {
        ["bitcast" | "move", _] | ["texsurf", "handle", "internal"] => arg(0),
        ["texsurf", "handle"] => arg(1),
        ["lohi", "i2d"] => e.pack(Class::B64, &[arg(0), arg(1)]),
        ["d2i", half] => e.unpack(arg(0), Class::B32)[usize::from(half == "hi")],
        ["swap", ..] => rotate_left(e, arg(0), Word::u32(32)),
        ["rotate", "right", _] => {
            let amount = e.sub(Word::u32(0), arg(1));
            rotate_left(e, arg(0), amount)
        }
        ["rotate", _] => rotate_left(e, arg(0), arg(1)),
        ["is_explicit_cluster"] => e.op(Class::Pred, "mov.pred", &["%is_explicit_cluster"]),
        ["ptr", ..] => cast_address(e, site)?,
        ["ldu", ..] => return load(e, site, "ldu.global"),
        ["ldg", ..] if e.has(Gate::new(32, 40)) => return load(e, site, "ld.global.nc"),
        ["ldg", ..] => return load(e, site, "ld.global"),
        // These two are messages to the compiler, and do nothing at run time.
        ["compiler", _] => return Ok(Words::new()),
        ["internal", ..] => return Err(e.no_legal_ptx("only LLVM's own passes may call this")),
        ref words if words.contains(&"ftz") || words.contains(&"sat") => {
            return with_emulated_modifiers(e, site);
        }
        _ => return Err(e.unsupported(site.ir.name)),
    };
    Ok([word][..].into())
}

fn rotate_left(e: &mut Emitter, value: Word, amount: Word) -> Word {
    let width = Word::u32(value.bits());
    let amount = e.and(amount, Word::u32(value.bits() - 1));
    let rest = e.sub(width, amount);
    let (high, low) = (e.shl(value, amount), e.shr(Sign::Unsigned, value, rest));
    e.or(high, low)
}

fn space_of(e: &Emitter, site: &Site, pointer: &Type) -> Result<Space> {
    match pointer {
        Type::Ptr(number) => Space::numbered(e, *number),
        _ => Err(e.unsupported(site.ir.name)),
    }
}

fn cast_address(e: &mut Emitter, site: &Site) -> Result<Word> {
    let (from, to) = (space_of(e, site, site.args[0].ty)?, space_of(e, site, site.ir.result)?);
    // One of the two pointers is generic, and it is never the shorter.
    let (address, result) = (site.args[0].word(), site.ir.result_classes[0]);
    let cast = from.cast(e, address, to, address.class().max(result))?;
    Ok(e.fit(cast, result))
}

/// One load for each word, which asks no more alignment than the lanes have.
fn load(e: &mut Emitter, site: &Site, opcode: &str) -> Result<Words> {
    let (space, address) = (space_of(e, site, site.args[0].ty)?, site.args[0].word());
    if !matches!(space, Space::Generic | Space::Global) {
        return Err(e.no_legal_ptx(format_args!("{opcode} outside global memory")));
    }
    let address = space.cast(e, address, Space::Global, address.class())?;
    let address = e.in_reg(address);
    let bits = match (site.ir.result, operands::lane_bits(site.ir.result)) {
        (Type::Ptr(_), _) => site.ir.result_classes[0].bits(),
        (_, bits @ (8 | 16 | 32 | 64 | 128)) => bits.min(64),
        _ => return Err(e.unsupported(site.ir.name)),
    };
    let words = (0..).zip(&site.ir.result_classes).map(|(index, &class)| {
        let word = e.reg(class);
        emit!(e, "{opcode}.u{bits} {word}, [{address}+{}]", index * bits / 8);
        word
    });
    Ok(words.collect())
}

/// Lowers the intrinsic without `.ftz` and `.sat`, which its instruction lacks for this type, and
/// applies them on the bits.
fn with_emulated_modifiers(e: &mut Emitter, site: &Site) -> Result<Words> {
    let (flushes, saturates) = (site.words().contains(&"ftz"), site.words().contains(&"sat"));
    let plain_name = site.ir.name.replace(".ftz", "").replace(".sat", "");
    let call = Call::new(&plain_name, []).ok_or_else(|| e.unsupported(site.ir.name))?;
    let mut plain = Site { call, ..site.clone() };
    if flushes {
        plain.args.iter_mut().for_each(|arg| for_floats(e, arg.ty, &mut arg.words, flush));
    }
    let mut result = lower_site(e, &plain)?;
    if flushes {
        for_floats(e, site.ir.result, &mut result, flush);
    }
    if saturates {
        for_floats(e, site.ir.result, &mut result, saturate);
    }
    Ok(result)
}

/// `change` also gets the bits of infinity in the word's format.
fn for_floats(
    e: &mut Emitter,
    ty: &Type,
    words: &mut [Word],
    change: fn(&mut Emitter, Word, u64) -> Word,
) {
    if let Type::Float(kind) = ty.scalar() {
        let infinity = (1 << (kind.bits() - 1)) - (1 << kind.fraction_bits());
        words.iter_mut().for_each(|word| *word = change(e, *word, infinity));
    }
}

fn flush(e: &mut Emitter, value: Word, infinity: u64) -> Word {
    let exponent = e.and(value, value.like(infinity));
    let is_normal = e.is_nonzero(exponent);
    let zero = e.and(value, value.like(1 << (value.bits() - 1)));
    e.select(is_normal, value, zero)
}

/// As unsigned integers, the NaNs and the negative numbers are exactly those above infinity.
fn saturate(e: &mut Emitter, value: Word, infinity: u64) -> Word {
    let one = value.like(infinity >> 1 & infinity);
    let is_zeroed = e.compare(Relation::Gt(Sign::Unsigned), value, value.like(infinity));
    let capped = e.binary("min", 'u', value, one);
    e.select(is_zeroed, value.like(0), capped)
}
