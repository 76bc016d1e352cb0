//! The `directives` oracle: a case's CHECK lines against the compiler's output.

use super::{Need, Oracle};
use crate::{
    Error,
    compiled::Compiled,
    failure::{Cause, Failure},
    opinion::Opinion,
};
use case::Case;
use filecheck::{Checks, ErrorKind, Options};
use schema::{Basis, Depth, Kind};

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

pub(super) struct CheckLines;

/// A directive does not hold.
struct Unmatched;

impl Cause for Unmatched {
    fn kind(&self) -> Kind {
        Kind::Directive
    }

    fn signature(&self, topic: &str) -> String {
        topic.into()
    }

    fn basis(&self) -> Basis {
        Basis::Topic
    }
}

impl Oracle for CheckLines {
    fn needs(&self) -> &'static [Need] {
        &[Need::Ptx]
    }

    fn judge(&self, case: &Compiled<'_>) -> Result<Opinion, Error> {
        judge_prefixes(case, prefixes_for_ptx(case.compiler.release().is_builtin))
    }
}

pub(super) fn judge_prefixes(case: &Compiled<'_>, prefixes: &[&str]) -> Result<Opinion, Error> {
    let (subject, mut opinion) = (case.subject, Opinion::default());
    let Some(checks) = parse_prefixes(subject.case, prefixes)? else { return Ok(opinion) };
    let result = match subject.ir {
        Some(_) => checks.run(case.code().as_bytes()),
        // A case in PTX holds its own directives, and each would match itself.
        None => checks.run(subject.case.code().as_bytes()),
    };
    opinion.judged_by(schema::Oracle::Directives, Depth::Text);
    if let Err(miss) = result {
        let mut failure = Failure::new(Unmatched, miss.to_string())
            .titled(format!("{}: `{}` does not hold", subject.topic(), miss.directive))
            .with_particulars([miss.directive.to_string()]);
        failure
            .ir_lines
            .extend((subject.case.language == case::Language::Llvm).then_some(miss.line));
        opinion.fail(failure);
    }
    Ok(opinion)
}
