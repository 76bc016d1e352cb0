//! Inline PTX of one instruction, as libdevice has it. It is run as the intrinsic that stands for
//! that instruction.

use super::{Intrinsic, Query, asm_access, identity, intrinsic, nothing, nvvm, on_bits, shape};
use crate::stop::{Result, unsupported};
use ir::{BinaryOp, Flags, InlineAsm, Signature, Type};

pub(crate) fn inline_asm(asm: &InlineAsm, signature: &Signature) -> Result<Intrinsic> {
    instruction(asm, signature).map_or_else(
        || {
            let words: Vec<&str> = asm.template.split_whitespace().take(4).collect();
            unsupported(format!("the inline assembly `{}`", words.join(" ")))
        },
        Ok,
    )
}

fn instruction(asm: &InlineAsm, signature: &Signature) -> Option<Intrinsic> {
    let lines =
        asm.template.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code));
    let text = lines.collect::<Vec<_>>().join(" ");
    let text = text.trim_matches(|c: char| c.is_whitespace() || "{};".contains(c));
    let shape = shape(signature);
    let query = |name| Query { name, signature, shape: &shape };
    let constraints: Vec<&str> =
        asm.constraints.split(',').filter(|c| !c.is_empty() && !c.starts_with('~')).collect();
    if text.is_empty() {
        return match constraints[..] {
            [_, "0"] if query("").is_uniform(1) => identity(),
            _ => nothing().filter(|_| signature.result == Type::Void),
        };
    }
    if let Some(access) = asm_access::find(text, &constraints, signature) {
        return Some(access);
    }
    let (opcode, operands) = text.split_once(char::is_whitespace)?;
    let operands: Vec<&str> = operands.split(',').map(str::trim).collect();
    let in_registers = constraints.iter().enumerate().all(|(at, constraint)| {
        let letter = if at == 0 { constraint.strip_prefix('=') } else { Some(*constraint) };
        matches!(letter, Some("h" | "r" | "l" | "f" | "d"))
    });
    (in_registers && constraints.len() == signature.params.len() + 1).then_some(())?;
    let words: Vec<&str> = opcode.split('.').collect();
    if let (["mov", "u32" | "b32" | "u64" | "b64"], ["$0", source]) = (&words[..], &operands[..])
        && let Some(register) = source.strip_prefix('%')
    {
        let name = format!("read.ptx.sreg.{}", register.replace("lanemask_", "lanemask."));
        return nvvm::find(&Query { name: &name, ..query("") });
    }
    if (&words[..], &operands[..]) == (&["activemask", "b32"], &["$0"]) {
        return nvvm::find(&query("activemask"));
    }
    let in_order = operands.iter().enumerate().all(|(at, operand)| *operand == format!("${at}"));
    (in_order && operands.len() == constraints.len()).then_some(())?;

    let (ty, words) = words.split_last()?;
    let is_type = |of: &Type| of.mangled().get(1..) == ty.get(1..);
    let (all, signed) = (query(""), ty.starts_with('s'));
    let on_integers =
        !ty.starts_with('f') && signature.result.is_int() && is_type(&signature.result);
    let binary = |op: BinaryOp| {
        intrinsic(move |now| {
            Ok(now.map_lanes(|[a, b]| now.machine.memory.binary(op, Flags::NONE, a, b)))
        })
    };
    match words {
        ["mov"] if all.is_uniform(1) && is_type(&signature.result) => identity(),
        ["add" | "sub" | "and" | "or" | "xor"] | ["mul", "lo"]
            if on_integers && all.is_uniform(2) =>
        {
            binary(words[0].parse().ok()?)
        }
        ["bfind"] | ["bfind", "shiftamt"]
            if matches!(&*shape, "i32(i32)" | "i32(i64)") && is_type(&signature.params[0]) =>
        {
            let from_top = words.len() == 2;
            on_bits(move |[x]| Some(nvvm::find_leading(x, signed, from_top)))
        }
        _ if matches!(*ty, "f32" | "f64") => nvvm::find(&query(opcode)),
        _ => None,
    }
}
