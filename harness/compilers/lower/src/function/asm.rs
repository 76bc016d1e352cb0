//! Inline assembly: its operands go in registers of the classes that their constraints name.

use ir::{Call, InlineAsm, Type};

use super::Body;
use crate::{
    bits::Bits,
    emit::{Class, Sign, Word, Words},
    error::Result,
    value::Value,
};

impl Body<'_> {
    pub(super) fn inline_asm(
        &mut self,
        asm: &InlineAsm,
        call: &Call,
        args: &[Value<'_>],
    ) -> Result<Words> {
        let mut operands: Vec<Word> = Vec::new();
        let (mut outputs, mut args) = (0, args.iter());
        for constraint in
            asm.constraints.split(',').filter(|c| !c.is_empty() && !c.starts_with('~'))
        {
            if let Some(letters) = constraint.strip_prefix('=') {
                let class = self.constraint_class(letters.trim_start_matches('&'))?;
                operands.push(self.e.reg(class));
                outputs += 1;
                continue;
            }
            let Some(arg) = args.next() else {
                return Err(self.e.no_legal_ptx("inline assembly with too few arguments"));
            };
            let operand =
                self.asm_input(constraint.trim_start_matches('%'), arg, &operands[..outputs])?;
            operands.push(operand);
        }
        let text = self.substitute(&asm.template, &operands)?;
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            self.e.verbatim(line);
        }
        let types = match &call.signature.result {
            Type::Struct(members) => &members.fields[..],
            only => std::slice::from_ref(only),
        };
        let mut result = Words::new();
        for (ty, &output) in types.iter().zip(&operands[..outputs]) {
            let words = match output.class() {
                Class::B128 => self.e.unpack(output, Class::B64),
                _ => output.into(),
            };
            result.extend(Bits::of_words(&words).read(&mut self.e, self.layout, ty));
        }
        if result.len() != self.zeros(&call.signature.result).len() {
            return Err(self.e.unsupported("inline assembly whose outputs are not its result"));
        }
        Ok(result)
    }

    fn constraint_class(&self, letters: &str) -> Result<Class> {
        let class = |letter| match letter {
            'b' => Some(Class::Pred),
            'c' | 'h' => Some(Class::B16),
            'r' | 'f' => Some(Class::B32),
            'l' | 'N' | 'd' => Some(Class::B64),
            'q' => Some(Class::B128),
            _ => None,
        };
        let plain = letters.chars().all(|letter| letter.is_ascii_alphabetic());
        let Some(class) = letters.chars().find_map(class).filter(|_| plain) else {
            return Err(self.e.unsupported(format_args!("the assembly constraint `{letters}`")));
        };
        if class == Class::B128 {
            self.e.require(catalog::Gate::new(70, 83), "a 128-bit operand of inline assembly")?;
        }
        Ok(class)
    }

    fn asm_input(&mut self, constraint: &str, arg: &Value<'_>, outputs: &[Word]) -> Result<Word> {
        if constraint.contains(['i', 'n'])
            && arg.words.len() == 1
            && arg.word().constant().is_some()
        {
            let sign = if *arg.ty == Type::I1 { Sign::Unsigned } else { Sign::Signed };
            return Ok(self.int(arg).resize(&mut self.e, sign, 64).low());
        }
        if arg.ty.is_aggregate() {
            return Err(self.e.unsupported("an aggregate as an operand of inline assembly"));
        }
        let tied = constraint.parse().ok().and_then(|index: usize| outputs.get(index).copied());
        let class =
            tied.map_or_else(|| self.constraint_class(constraint), |word| Ok(word.class()))?;
        let bits = Bits::of(self.layout, arg.ty, &arg.words);
        let word = match class {
            Class::Pred => bits.read(&mut self.e, self.layout, &Type::I1)[0],
            Class::B128 => {
                let halves = bits.read(&mut self.e, self.layout, &Type::I128);
                self.e.pack(class, &halves)
            }
            _ => bits.slice(&mut self.e, 0, class.bits(), class),
        };
        Ok(match tied {
            Some(output) => {
                self.e.assign(output, word);
                output
            }
            None => self.e.in_reg(word),
        })
    }

    /// Replaces `$0`, `${0}`, `${0:n}`, `${:uid}` and `$$`.
    fn substitute(&mut self, template: &str, operands: &[Word]) -> Result<String> {
        let unique = self.fresh_number();
        let (mut text, mut rest) = (String::new(), template);
        while let Some((before, after)) = rest.split_once('$') {
            text.push_str(before);
            let reference;
            (reference, rest) =
                match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
                    Some(braced) => braced,
                    None if after.starts_with('$') => after.split_at(1),
                    None => after
                        .split_at(after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len())),
                };
            let (index, modifier) = reference.split_once(':').unwrap_or((reference, ""));
            let operand = index.parse().ok().and_then(|index: usize| operands.get(index));
            text += &match (
                index,
                modifier,
                operand,
                operand.and_then(|word| word.signed_constant()),
            ) {
                ("$", ..) => "$".to_owned(),
                ("", "uid", ..) => unique.to_string(),
                ("", "comment", ..) => "//".to_owned(),
                (_, "n", _, Some(value)) => value.wrapping_neg().to_string(),
                (_, "" | "c", _, Some(value)) => value.to_string(),
                (_, "" | "r", Some(register), _) => register.to_string(),
                _ => {
                    return Err(self
                        .e
                        .unsupported(format_args!("`${{{reference}}}` in inline assembly")));
                }
            };
        }
        Ok(text + rest)
    }
}
