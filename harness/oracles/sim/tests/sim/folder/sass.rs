//! Reads from nvdisasm's listing the constants that each kernel stores.

use std::collections::HashMap;

/// The registers that are known to hold a constant.
#[derive(Default)]
struct Known(HashMap<String, u32>);

fn hexadecimal(text: &str) -> Option<u32> {
    u32::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

/// The register that is `step` after this one.
fn later(register: &str, step: u32) -> String {
    let bank = register.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = register[bank.len()..].parse::<u32>();
    number.map_or(register.into(), |number| format!("{bank}{}", number + step))
}

impl Known {
    fn value(&self, operand: &str) -> Option<u32> {
        match operand.strip_prefix('-') {
            Some(negated) => self.value(negated).map(u32::wrapping_neg),
            None if matches!(operand, "RZ" | "URZ") => Some(0),
            None => hexadecimal(operand).or_else(|| self.0.get(operand).copied()),
        }
    }

    fn set(&mut self, register: &str, value: Option<u32>) {
        match value {
            Some(value) => self.0.insert(register.into(), value),
            None => self.0.remove(register),
        };
    }

    /// Follows one instruction. For a store of a constant, gives its offset and that constant.
    fn follow(&mut self, words: &[&str]) -> Option<(usize, u64)> {
        match *words {
            ["MOV" | "UMOV", to, from] | ["IMAD.MOV" | "IMAD.MOV.U32", to, "RZ", "RZ", from] => {
                self.set(to, self.value(from));
            }
            ["CS2R", to, "SRZ"] => (0..2).for_each(|step| self.set(&later(to, step), Some(0))),
            [opcode, address, from] if opcode.starts_with("STG") => {
                let offset = address.trim_end_matches(']').split_once('+');
                let offset = offset.map_or(Some(0), |(_, offset)| hexadecimal(offset))?;
                let low = u64::from(self.value(from)?);
                let value = match opcode {
                    "STG.E.64" => u64::from(self.value(&later(from, 1))?) << 32 | low,
                    "STG.E" => low,
                    _ => low & 0xffff,
                };
                return Some((offset as usize, value));
            }
            [opcode, ..] if opcode.starts_with("CALL") => self.0.clear(),
            _ => {
                let written =
                    words.iter().find(|word| word.trim_start_matches('U').starts_with('R'));
                (0..2).for_each(|step| self.set(&later(written.unwrap_or(&""), step), None));
            }
        }
        None
    }
}

/// For each kernel: the offset and the value of each store of a constant.
pub(super) fn constant_stores(listing: &str) -> HashMap<String, Vec<(usize, u64)>> {
    let mut stores = HashMap::<_, Vec<_>>::new();
    let (mut kernel, mut known) = ("", Known::default());
    for line in listing.lines().map(str::trim) {
        if let Some(label) = line.strip_suffix(':') {
            kernel = label.strip_prefix(".text.").unwrap_or(kernel);
            stores.entry(kernel.to_string()).or_default();
            known = Known::default();
        } else if let Some((_, code)) = line.split_once("*/") {
            let words = code.split([' ', ',', ';']).filter(|word| !word.is_empty());
            let words: Vec<_> = words.map(|word| word.trim_end_matches(".reuse")).collect();
            stores.entry(kernel.to_string()).or_default().extend(known.follow(&words));
        }
    }
    stores
}
