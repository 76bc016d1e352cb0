//! A finding's signature, where only reduction can tell its cause.

use random::Ingredients;
use schema::{Finding, Kind};
use std::collections::BTreeSet;

pub(crate) const NOT_REDUCED: &str = "a kernel that was not reduced";
const BEFORE_CAUSE: &str = ", from ";

/// Whether the engine knew nothing better to call the failure than by its case, as with a wrong
/// value. Only reduction can then tell its cause.
pub(crate) fn is_anonymous(finding: &Finding) -> bool {
    finding.signature.contains(&finding.evidence.case)
}

/// Whether the engine's signature is a symptom that unrelated faults share.
pub(crate) fn is_vague(finding: &Finding) -> bool {
    let symptoms = ["died of", "aborted", "malformed PTX at a declaration"];
    matches!(finding.kind, Kind::Fault | Kind::Timeout)
        || symptoms.iter().any(|symptom| finding.signature.starts_with(symptom))
}

pub(crate) fn needs_a_cause(finding: &Finding) -> bool {
    is_anonymous(finding) || is_vague(finding)
}

/// If the engine's signature does not tell a finding's cause, puts the cause in it. The finding
/// then has a new id.
pub(crate) fn named(finding: Finding, cause: &str) -> Finding {
    let rename = |text: &str| match is_anonymous(&finding) {
        true => text.replacen(&finding.evidence.case, cause, 1),
        false if is_vague(&finding) => format!("{text}{BEFORE_CAUSE}{cause}"),
        false => text.into(),
    };
    let (signature, title) = (rename(&finding.signature), rename(&finding.title));
    with_signature(judge::retitled(finding, title), signature)
}

pub(crate) fn with_signature(finding: Finding, signature: String) -> Finding {
    let id = schema::finding_id(&finding.compiler, finding.kind, &signature);
    Finding {
        reproducer: finding.reproducer.replace(&finding.id, &id),
        command: finding.command.replace(&finding.id, &id),
        id,
        signature,
        ..finding
    }
}

/// The ingredients in a signature that [`named`] made.
pub(crate) fn cause_in(signature: &str) -> Ingredients {
    let Ok(cause) = signature.rsplit(BEFORE_CAUSE).next().unwrap_or(signature).parse();
    cause
}

/// The opcodes, without their widths, with which a wrong value was computed. `None` if they may say nothing of its cause:
/// if there are none, or it came through a call, a stack or an initialiser.
pub(crate) fn opcodes(finding: &Finding) -> Option<BTreeSet<String>> {
    let ptx = &finding.evidence.ptx.as_ref().filter(|_| finding.kind == Kind::WrongValue)?.text;
    if ["call", ".local", " = "].iter().any(|word| ptx.contains(word)) {
        return None;
    }
    let statements = ptx.lines().filter(|line| line.trim_end().ends_with(';'));
    let opcodes = statements.filter_map(|it| it.split_whitespace().find(|it| !it.starts_with('@')));
    let only_moves = |opcode: &&str| {
        matches!(opcode.split(['.', ';']).next(), Some("" | "ld" | "st" | "mov" | "cvta" | "ret"))
    };
    Some(opcodes.filter(|it| !only_moves(it)).map(|it| it.replace(char::is_numeric, "")).collect())
        .filter(|it: &BTreeSet<_>| !it.is_empty())
}
