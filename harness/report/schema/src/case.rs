//! What became of one case.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

/// One case, with one compiler, target and optimisation level.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CaseResult {
    pub id: String,
    /// The option as given.
    pub compiler: String,
    /// The target that was really used.
    pub target: String,
    #[serde(default)]
    pub opt: String,
    pub verdict: Verdict,
    /// Those that really judged the case.
    #[serde(default)]
    pub oracles: Vec<Oracle>,
    #[serde(default)]
    pub depth: Depth,
    /// All of them, so that a known fault hides no other.
    #[serde(default)]
    pub failures: Vec<Failure>,
    /// Why the case is `unsupported`, `unchecked` or `invalid`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Remarks that are no failure, such as one on portability.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The family of an intrinsic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub family: Option<String>,
}

impl CaseResult {
    /// A result that no oracle has judged.
    pub fn new(id: &str, compiler: &str, target: &str, opt: &str, verdict: Verdict) -> Self {
        Self {
            id: id.into(),
            compiler: compiler.into(),
            target: target.into(),
            opt: opt.into(),
            verdict,
            oracles: Vec::new(),
            depth: Depth::None,
            failures: Vec::new(),
            reason: None,
            notes: Vec::new(),
            family: None,
        }
    }

    /// What identifies the result in a report.
    pub fn key(&self) -> [&str; 4] {
        [&self.id, &self.compiler, &self.target, &self.opt]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub kind: Kind,
    /// The id of a finding in the same report.
    pub finding: String,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    /// Every oracle that applies agreed.
    Pass,
    Fail,
    /// The compiler refused it, and the target or the LLVM version lacks what it needs.
    Unsupported,
    /// A limit of warpcheck's own.
    Unchecked,
    /// The case has undefined behaviour on its inputs.
    Invalid,
}

/// The ways to fail, the most severe first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    WrongValue,
    Fault,
    WeakOrdering,
    InvalidPtx,
    Crash,
    Timeout,
    Directive,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Oracle {
    Directives,
    Ptxas,
    Ordering,
    /// The compiler's own LLVM IR was interpreted, and its values compared.
    Interp,
    /// Values from the simulator were compared.
    Sim,
    /// Values from a CUDA driver were compared. The report's devices say whether it is hardware.
    Gpu,
    SpirvVal,
}

/// How deep a case was checked.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Depth {
    #[default]
    None,
    /// Directives matched against the output.
    Text,
    /// ptxas, or spirv-val, read the output.
    Assembled,
    /// Values compared on the simulator.
    Simulated,
    /// Values compared on a real GPU.
    Hardware,
}
