//! The `directives` oracle: a case's CHECK lines against the compiler's output.

use crate::{
    Error,
    judgement::{Fault, Judgement},
};
use case::Case;
use filecheck::{Checks, ErrorKind, Options};
use schema::{Depth, Kind, Oracle};

/// `BUILTIN` lines may demand what only the built-in lowering promises.
pub(crate) fn parse(case: &Case, is_builtin: bool) -> Result<Option<Checks>, Error> {
    parse_prefixes(case, prefixes_for_ptx(is_builtin))
}

fn prefixes_for_ptx(is_builtin: bool) -> &'static [&'static str] {
    if is_builtin { &["CHECK", "BUILTIN"] } else { &["CHECK"] }
}

fn parse_prefixes(case: &Case, prefixes: &[&str]) -> Result<Option<Checks>, Error> {
    if !prefixes.iter().any(|prefix| case.source.contains(prefix)) || case.has_run_lines() {
        return Ok(None);
    }
    match Checks::parse(case.comments().as_bytes(), &Options::with_any_of(prefixes)) {
        Ok(checks) => Ok(Some(checks)),
        Err(error) if error.kind == ErrorKind::NoDirectives => Ok(None),
        Err(error) => {
            Err(Error::syntax(&case.id, &case.source, (error.line, error.column), error.message))
        }
    }
}

pub(crate) fn judge(judgement: &mut Judgement<'_>) -> Result<(), Error> {
    judge_prefixes(judgement, prefixes_for_ptx(judgement.compiler.release().is_builtin))
}

pub(crate) fn judge_prefixes(
    judgement: &mut Judgement<'_>,
    prefixes: &[&str],
) -> Result<(), Error> {
    let checks = parse_prefixes(judgement.subject.case, prefixes)?;
    let (Some(checks), Some(ptx)) = (checks, &judgement.ptx) else { return Ok(()) };
    let result = match judgement.subject.ir {
        Some(_) => checks.run(ptx.as_bytes()),
        // A case in PTX holds its own directives, and each would match itself.
        None => checks.run(judgement.subject.case.code().as_bytes()),
    };
    judgement.judged_by(Oracle::Directives, Depth::Text);
    if let Err(failure) = result {
        let topic = judgement.subject.topic();
        let mut fault = Fault::new(Kind::Directive, topic, failure.to_string())
            .titled(format!("{topic}: `{}` does not hold", failure.directive))
            .resting_on(schema::Basis::Topic)
            .with_particulars([failure.directive.to_string()]);
        if judgement.subject.case.language == case::Language::Llvm {
            fault.ir_lines.push(failure.line);
        }
        judgement.fail(fault);
    }
    Ok(())
}
