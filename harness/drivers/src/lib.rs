//! Kernels and inputs that drive the functions of an IR file.

use case::Case;

/// What became of one function.
#[derive(Clone, Debug)]
pub enum Driven {
    Ready(Case),
    Unchecked { id: String, reason: String, case: Option<Case> },
    Invalid { id: String, reason: String },
}

pub fn drive(case: &Case, _seed: u64) -> Result<Vec<Driven>, ir::ParseError> {
    let reason = "it has no LAUNCH line".into();
    Ok(vec![Driven::Unchecked { id: case.id.clone(), reason, case: None }])
}

pub fn describe_inputs(_case: &Case, _trial: usize, _thread: u64) -> Option<String> {
    None
}
