//! The `ptxas` oracle: is the output legal PTX for its target?

use crate::{
    Error,
    judgement::{Fault, Judgement},
};
use catalog::Target;
use regex::Regex;
use schema::{Depth, Kind, Oracle, Tool};
use std::{collections::BTreeMap, sync::LazyLock};
use toolchain::{Assemblers, Assembly, Ptxas, PtxasDepth, ptx_text};

/// How a report names the assemblers.
pub(crate) fn tools(assemblers: &Assemblers) -> Vec<Tool> {
    let remark = match assemblers.depth() {
        PtxasDepth::Checks => ", without generating code",
        PtxasDepth::Code => "",
    };
    let tool = |ptxas: &Ptxas| Tool {
        name: ptxas.name.display().to_string(),
        version: format!("{}{remark}", ptxas.version),
        release: None,
    };
    assemblers.programs().iter().map(tool).collect()
}

pub(crate) fn judge(
    assemblers: &Assemblers,
    judgements: &mut [&mut Judgement<'_>],
) -> Result<(), Error> {
    if assemblers.programs().is_empty() {
        return Ok(());
    }
    let mut by_target: BTreeMap<Target, Vec<usize>> = BTreeMap::new();
    for (index, judgement) in judgements.iter().enumerate() {
        let declared = judgement.ptx.as_deref().and_then(ptx_text::declared_target);
        let target = declared.unwrap_or(judgement.subject.platform.ptx_target());
        by_target.entry(target).or_default().push(index);
    }
    for (target, members) in by_target {
        let code = |&index: &usize| {
            let judgement = &judgements[index];
            (judgement.ptx.as_deref().unwrap_or_default(), judgement.subject.symbol.as_str())
        };
        let answers = assemblers.assemble(target, &members.iter().map(code).collect::<Vec<_>>())?;
        for (index, answer) in members.into_iter().zip(answers.into_iter().flatten()) {
            record(judgements[index], answer);
        }
    }
    Ok(())
}

fn record(judgement: &mut Judgement<'_>, answer: Assembly) {
    static PARTICULARS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\w*k\d{15}\w*|%[a-z]+\d+\b|\b0[xXfFdD][0-9a-fA-F]+\b|\d{9,}|'\.[ubs]\d*': syntax error")
            .expect("a valid pattern")
    });
    match answer {
        Assembly::Failed(end) => return judgement.unchecked(format!("ptxas itself {end}")),
        // A back end is not asked to notice this.
        Assembly::OutOfRoom => return judgement.unchecked("ptxas has no room for its variables"),
        Assembly::Accepted => {}
        Assembly::Rejected { message, line, log } => {
            let cause = format!("ptxas: {}", PARTICULARS.replace_all(&message, "…"));
            // The first error alone would hide a second.
            let messages = log.lines().filter_map(|line| line.split_once(": "));
            let messages =
                messages.map(|(_, message)| PARTICULARS.replace_all(message, "…").into());
            let fault = Fault::new(Kind::InvalidPtx, cause, &log).with_particulars(messages);
            judgement.fail(fault.at_ptx(line));
        }
    }
    judgement.judged_by(Oracle::Ptxas, Depth::Assembled);
}
