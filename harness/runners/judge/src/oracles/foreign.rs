//! Judges SPIR-V and AMDGPU code, which nothing here executes: built-in variables, validity and
//! wave size.

use super::directives;
use crate::{
    Error,
    judgement::{Fault, Judgement},
};
use catalog::{Gfx, Platform};
use schema::{Depth, Kind, Oracle};
use toolchain::{SpirvVal, Validation};

/// `binary` is the module in SPIR-V's own encoding.
pub(crate) fn judge(
    judgement: &mut Judgement<'_>,
    assembly: String,
    binary: &[u8],
) -> Result<(), Error> {
    if let Platform::Amdgpu(gfx) = judgement.subject.platform {
        // A function's attributes may ask for the other size.
        if !["+wavefrontsize", "-wavefrontsize"]
            .iter()
            .any(|it| judgement.subject.case.source.contains(it))
        {
            wave_size(judgement, gfx, &assembly);
        }
        judgement.ptx = Some(assembly);
        return directives::judge_prefixes(judgement, &["AMDGPU"]);
    }
    judgement.ptx = Some(assembly);
    validate(judgement, binary)?;
    directives::judge_prefixes(judgement, &["SPIRV"])
}

/// Each kernel's metadata tells the runtime how wide its waves are.
fn wave_size(judgement: &mut Judgement<'_>, gfx: Gfx, assembly: &str) {
    let expected = gfx.wave_size().to_string();
    for (line, number) in assembly.lines().zip(1..) {
        let Some((_, size)) = line.split_once(".wavefront_size:") else { continue };
        judgement.judged_by(Oracle::Directives, Depth::Text);
        if size.trim() != expected {
            let signature = format!("wave size {} on {gfx}, not {expected}", size.trim());
            let detail =
                format!("A wave of {gfx} has {expected} lanes unless it is asked for otherwise.");
            judgement.fail(Fault::new(Kind::Directive, signature, detail).at_ptx(Some(number)));
        }
    }
}

fn validate(judgement: &mut Judgement<'_>, binary: &[u8]) -> Result<(), Error> {
    let Some(validator) = SpirvVal::find() else {
        judgement.notes.push("spirv-val was not found, so the SPIR-V was not validated".into());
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
            let signature = format!("invalid SPIR-V: {}", words.collect::<Vec<_>>().join(" "));
            judgement.fail(Fault::new(
                Kind::InvalidPtx,
                signature,
                format!("spirv-val: {}", log.trim()),
            ));
        }
        Validation::Failed(end) => {
            judgement.unchecked(format!("spirv-val {end}"));
            return Ok(());
        }
    }
    judgement.judged_by(Oracle::SpirvVal, Depth::Assembled);
    Ok(())
}
