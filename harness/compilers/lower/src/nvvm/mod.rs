//! The `llvm.nvvm.*` intrinsics, other than special registers and the plain block barrier.
//!
//! The catalogue says which instruction a call names and which targets have it. [`operands`] puts
//! the values into registers, [`layout`] orders them as the family's syntax demands, and
//! [`expansions`] covers the calls that are not one instruction.

mod expansions;
mod layout;
mod operands;

use catalog::intrinsics::{Call, Scalar, Spelling};
use ir::Type;

use crate::{
    emit::{Emitter, Words},
    error::Result,
    value::{IntrinsicCall, Value},
};

/// A call that fits its catalogue entry.
#[derive(Clone)]
struct Site<'a> {
    call: Call,
    args: Vec<Value<'a>>,
    ir: &'a IntrinsicCall<'a>,
}

impl Site<'_> {
    /// The parts of the name, after `llvm.nvvm.`.
    fn words(&self) -> &'static [&'static str] {
        &self.call.intrinsic.words
    }

    fn result_types(&self) -> &[Type] {
        match self.ir.result {
            Type::Void => &[],
            Type::Struct(ty) => &ty.fields,
            ty => std::slice::from_ref(ty),
        }
    }
}

/// Emits the call, and returns the words of its result.
pub(crate) fn lower_call(
    e: &mut Emitter,
    ir: &IntrinsicCall<'_>,
    independent_textures: bool,
) -> Result<Words> {
    let constants = ir.args.iter().map(|arg| arg.word().constant());
    let call = Call::new(ir.name, constants).ok_or_else(|| e.unsupported(ir.name))?;
    let site = Site { call, args: ir.args.clone(), ir };
    let (results, params) = site.call.types();
    if !fits(site.result_types().iter(), &results) || !fits(ir.args.iter().map(|a| a.ty), &params) {
        return Err(e.unsupported(format_args!("{} with this signature", ir.name)));
    }
    if let ["tex" | "tld4", mode, ..] = site.words()[..]
        && independent_textures == (mode == "unified")
    {
        let triple = if independent_textures { "a CUDA" } else { "an OpenCL (nvcl)" };
        return Err(e.no_legal_ptx(format_args!("{} needs {triple} triple", ir.name)));
    }
    lower_site(e, &site)
}

fn lower_site(e: &mut Emitter, site: &Site) -> Result<Words> {
    let (name, requirement) = (site.ir.name, site.call.requirement());
    match site.call.spelling() {
        Spelling::Impossible(why) => Err(e.no_legal_ptx(format_args!("{name}: {why}"))),
        Spelling::Unknown => Err(e.unsupported(name)),
        _ if !requirement.admits(e.target) => Err(e.needs(name, requirement.least_target())),
        Spelling::Instruction(opcode) => Ok(layout::emit_instruction(e, site, opcode)),
        Spelling::Expansion => expansions::expand(e, site),
    }
}

/// Older releases passed `bfloat` in integers, and pointers in other spaces.
fn fits<'a>(
    actual: impl ExactSizeIterator<Item = &'a Type>,
    wanted: &[catalog::intrinsics::Type],
) -> bool {
    actual.len() == wanted.len()
        && actual.zip(wanted).all(|(actual, wanted)| match (actual, wanted.scalar) {
            (_, Scalar::Metadata) | (Type::Ptr(_), Scalar::Pointer(_)) => true,
            (Type::Int(bits), Scalar::BFloat) => *bits == wanted.bits(),
            _ => actual.mangled() == wanted.mangled(),
        })
}
