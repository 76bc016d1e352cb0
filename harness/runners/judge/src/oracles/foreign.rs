//! Judges SPIR-V and AMDGPU code, which nothing here executes: built-in variables, validity and
//! wave size.

use super::{Need, Oracle, directives};
use crate::{
    Error,
    compiled::Compiled,
    failure::{Cause, Failure},
    opinion::{Opinion, Remark},
};
use catalog::{Gfx, Platform};
use schema::{Depth, Kind};
use toolchain::{Output, SpirvVal, Validation};

pub(super) struct ForeignCode;

enum Flaw {
    /// The size that the code states.
    WaveSize(Gfx, String),
    /// spirv-val's message, without its numbers.
    InvalidSpirv(String),
}

impl Cause for Flaw {
    fn kind(&self) -> Kind {
        match self {
            Self::WaveSize(..) => Kind::Directive,
            Self::InvalidSpirv(_) => Kind::InvalidPtx,
        }
    }

    fn signature(&self, _: &str) -> String {
        match self {
            Self::WaveSize(gfx, size) => {
                format!("wave size {size} on {gfx}, not {}", gfx.wave_size())
            }
            Self::InvalidSpirv(message) => format!("invalid SPIR-V: {message}"),
        }
    }
}

impl Oracle for ForeignCode {
    fn needs(&self) -> &'static [Need] {
        &[Need::ForeignCode]
    }

    fn judge(&self, case: &Compiled<'_>) -> Result<Opinion, Error> {
        let mut opinion = Opinion::default();
        let Output::Foreign(assembly, binary) = &case.output else { return Ok(opinion) };
        let prefix = if let Platform::Amdgpu(gfx) = case.subject.platform {
            // A function's attributes may ask for the other size.
            let source = &case.subject.case.source;
            if !["+wavefrontsize", "-wavefrontsize"].iter().any(|it| source.contains(it)) {
                wave_size(&mut opinion, gfx, assembly);
            }
            "AMDGPU"
        } else {
            validate(&mut opinion, binary)?;
            "SPIRV"
        };
        opinion.add(directives::judge_prefixes(case, &[prefix])?);
        Ok(opinion)
    }
}

/// Each kernel's metadata tells the runtime how wide its waves are.
fn wave_size(opinion: &mut Opinion, gfx: Gfx, assembly: &str) {
    let expected = gfx.wave_size().to_string();
    for (line, number) in assembly.lines().zip(1..) {
        let Some((_, size)) = line.split_once(".wavefront_size:") else { continue };
        opinion.judged_by(schema::Oracle::Directives, Depth::Text);
        if size.trim() != expected {
            let detail =
                format!("A wave of {gfx} has {expected} lanes unless it is asked for otherwise.");
            opinion.fail(
                Failure::new(Flaw::WaveSize(gfx, size.trim().into()), detail).at_ptx(Some(number)),
            );
        }
    }
}

fn validate(opinion: &mut Opinion, binary: &[u8]) -> Result<(), Error> {
    let Some(validator) = SpirvVal::find() else {
        opinion.remark(Remark::Other(
            "spirv-val was not found, so the SPIR-V was not validated".into(),
        ));
        return Ok(());
    };
    match validator.validate(binary)? {
        Validation::Valid => {}
        Validation::Invalid(log) => {
            let first = log.lines().next().unwrap_or_default();
            let message = first.splitn(3, ": ").last().unwrap_or(first);
            let words = message
                .split(' ')
                .map(|it| if it.contains(|c: char| c.is_ascii_digit()) { "N" } else { it });
            let flaw = Flaw::InvalidSpirv(words.collect::<Vec<_>>().join(" "));
            opinion.fail(Failure::new(flaw, format!("spirv-val: {}", log.trim())));
        }
        Validation::Failed(end) => {
            opinion.unchecked(format!("spirv-val {end}"));
            return Ok(());
        }
    }
    opinion.judged_by(schema::Oracle::SpirvVal, Depth::Assembled);
    Ok(())
}
