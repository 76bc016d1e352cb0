//! One way in which a case failed, as an oracle reports it.

use schema::{Basis, Blame, Evidence, Kind};
use std::collections::BTreeSet;

/// Why a case failed. Each oracle has an enum of its own causes.
pub(crate) trait Cause: Send + Sync {
    fn kind(&self) -> Kind;

    /// The same for all failures with this cause. Findings' ids, which users store, are made from
    /// it, so its wording must not change.
    fn signature(&self, topic: &str) -> String;

    /// How much the signature tells.
    fn basis(&self) -> Basis {
        Basis::Message
    }

    /// For a wrong value: what a pass that causes it is said to do.
    fn wrong_result(&self) -> &'static str {
        "gives a wrong value"
    }
}

pub(crate) struct Failure {
    pub cause: Box<dyn Cause>,
    /// What tells it from other failures of its case with this cause. It goes into the symptom, so
    /// it has no line, register or path.
    pub particulars: BTreeSet<String>,
    /// Where that is not the signature.
    pub title: Option<String>,
    pub ir_lines: Vec<u32>,
    pub ptx_lines: Vec<u32>,
    /// The oracle's part of it. The case and its listings are added later.
    pub evidence: Evidence,
    /// The manual forbids it, but a GPU may give the right values all the same.
    pub may_go_unseen: bool,
    /// If the case already has a failure of its kind, this only adds to that one's evidence.
    pub is_from_gpu: bool,
}

impl Failure {
    /// `detail` says in full what went wrong.
    pub(crate) fn new(cause: impl Cause + 'static, detail: impl Into<String>) -> Self {
        Self {
            cause: Box::new(cause),
            particulars: BTreeSet::new(),
            title: None,
            ir_lines: Vec::new(),
            ptx_lines: Vec::new(),
            evidence: Evidence { detail: detail.into(), ..Evidence::default() },
            may_go_unseen: false,
            is_from_gpu: false,
        }
    }

    pub(crate) fn with_particulars(self, particulars: impl IntoIterator<Item = String>) -> Self {
        Self { particulars: particulars.into_iter().collect(), ..self }
    }

    pub(crate) fn titled(self, title: String) -> Self {
        Self { title: Some(title), ..self }
    }

    pub(crate) fn at_ptx(self, line: Option<u32>) -> Self {
        Self { ptx_lines: line.into_iter().collect(), ..self }
    }

    pub(crate) fn kind(&self) -> Kind {
        self.cause.kind()
    }

    pub(crate) fn signature(&self, topic: &str) -> String {
        self.cause.signature(topic) + &self.pointer()
    }

    pub(crate) fn title(&self, topic: &str) -> String {
        self.title.clone().unwrap_or_else(|| self.cause.signature(topic)) + &self.pointer()
    }

    /// A failure that is not the compiler's is a finding apart from those that are.
    fn pointer(&self) -> String {
        match self.evidence.blame {
            Some(blame @ (Blame::Ptxas | Blame::Simulator)) => format!(", pointing at {blame}"),
            _ => String::new(),
        }
    }

    /// Whether a launch can show it.
    pub(crate) fn is_of_running(&self) -> bool {
        matches!(self.kind(), Kind::WrongValue | Kind::Fault | Kind::Timeout)
    }

    /// The first blame stands.
    pub(crate) fn assign_blame(&mut self, blame: Blame, why: &str) {
        let (blame, why) = match self.may_go_unseen {
            true => (Blame::Compiler, "The PTX is wrong, whatever this card does with it."),
            false => (blame, why),
        };
        if self.evidence.blame.is_none() {
            self.evidence.blame = Some(blame);
            self.evidence.detail += &format!("\n{why}");
        }
    }
}
