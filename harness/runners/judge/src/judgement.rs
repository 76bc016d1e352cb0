//! What the oracles say of one case, and the verdict that follows.

use crate::{oracles::values, reproducer::Reproducer, subject::Subject};
use case::{Case, Language, OptLevel, Origin, Suite, Topic};
use launch::trace::ThreadTrace;
use schema::{
    Basis, Blame, CaseResult, Depth, Evidence, Finding, Kind, Listing, Oracle, Stage, Symptom,
    Verdict,
};
use std::collections::BTreeSet;
use toolchain::Compiler;

/// A case's result, with a finding for each of its failures.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub result: CaseResult,
    pub findings: Vec<Finding>,
    /// The case, if warpcheck itself panicked on it.
    pub panicked_on: Option<Case>,
}

impl From<CaseResult> for Outcome {
    fn from(result: CaseResult) -> Self {
        Self { result, findings: Vec::new(), panicked_on: None }
    }
}

impl Outcome {
    /// `result` becomes `unchecked`, as warpcheck panicked with this message.
    pub fn panicked(mut result: CaseResult, case: &Case, message: &str) -> Self {
        result.verdict = Verdict::Unchecked;
        result.reason = Some(format!("a bug in warpcheck: {message}"));
        Self { panicked_on: Some(case.clone()), ..result.into() }
    }
}

/// One way in which a case failed.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub kind: Kind,
    /// The same for all failures with this cause.
    pub signature: String,
    pub basis: Basis,
    /// What tells it from other failures of its case with this signature.
    pub particulars: BTreeSet<String>,
    pub title: String,
    pub ir_lines: Vec<u32>,
    pub ptx_lines: Vec<u32>,
    /// The oracle's part of it. The case and its listings are added later.
    pub evidence: Evidence,
    /// The manual forbids it, but a GPU may give the right values all the same.
    pub may_go_unseen: bool,
}

impl Fault {
    pub(crate) fn new(kind: Kind, signature: impl Into<String>, detail: impl Into<String>) -> Self {
        let signature = signature.into();
        let evidence = Evidence { detail: detail.into(), ..Evidence::default() };
        let (basis, particulars, ir_lines, ptx_lines) = Default::default();
        let title = signature.clone();
        Self {
            kind,
            title,
            signature,
            basis,
            particulars,
            ir_lines,
            ptx_lines,
            evidence,
            may_go_unseen: false,
        }
    }

    pub(crate) fn resting_on(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    pub(crate) fn with_particulars(self, particulars: impl IntoIterator<Item = String>) -> Self {
        Self { particulars: particulars.into_iter().collect(), ..self }
    }

    fn is_of_execution(&self) -> bool {
        matches!(self.kind, Kind::WrongValue | Kind::Fault | Kind::Timeout)
    }

    pub(crate) fn titled(self, title: String) -> Self {
        Self { title, ..self }
    }

    pub(crate) fn at_ptx(self, line: Option<u32>) -> Self {
        Self { ptx_lines: line.into_iter().collect(), ..self }
    }
}

pub(crate) struct Judgement<'a> {
    pub subject: &'a Subject<'a>,
    pub compiler: &'a dyn Compiler,
    pub opt: OptLevel,
    /// What the compiler made of the case.
    pub ptx: Option<String>,
    /// The LLVM IR that its own front end made of source, with that IR's events in each trial.
    pub compilers_ir: Option<String>,
    pub compilers_traces: Vec<Vec<ThreadTrace>>,
    /// That IR gives a wrong value, so a wrong value from the PTX is no news.
    pub has_wrong_ir: bool,
    /// The PTX is wrong on the simulator, but only under a choice that a GPU need not make.
    pub relies_on_a_choice: bool,
    /// For source, the stage to blame for a fault that is found now.
    pub stage: Option<Stage>,
    pub notes: Vec<String>,
    pub panic: Option<String>,
    oracles: Vec<Oracle>,
    depth: Depth,
    faults: Vec<Fault>,
    /// The verdict if nothing fails, where that is not `pass`.
    reservation: Option<(Verdict, String)>,
}

impl<'a> Judgement<'a> {
    pub(crate) fn new(subject: &'a Subject<'a>, compiler: &'a dyn Compiler, opt: OptLevel) -> Self {
        let (ptx, notes, panic, oracles, depth, faults, reservation) = Default::default();
        let (compilers_ir, compilers_traces, has_wrong_ir) = Default::default();
        let stage = subject.source.as_ref().map(|_| Stage::BackEnd);
        Self {
            subject,
            compiler,
            opt,
            compilers_ir,
            compilers_traces,
            has_wrong_ir,
            relies_on_a_choice: false,
            stage,
            ptx,
            notes,
            panic,
            oracles,
            depth,
            faults,
            reservation,
        }
    }

    /// Records that an oracle really judged the case, whatever it found.
    pub(crate) fn judged_by(&mut self, oracle: Oracle, depth: Depth) {
        if let Err(position) = self.oracles.binary_search(&oracle) {
            self.oracles.insert(position, oracle);
        }
        self.depth = self.depth.max(depth);
    }

    pub(crate) fn was_judged_by(&self, oracle: Oracle) -> bool {
        self.oracles.contains(&oracle)
    }

    pub(crate) fn fail(&mut self, mut fault: Fault) {
        // A compiler may replace a module's layout, and do so after its middle end has used it.
        if fault.is_of_execution()
            && self.subject.ir.as_ref().is_some_and(|ir| ir.module.has_own_layout())
            && (self.opt == OptLevel::Full || fault.kind != Kind::WrongValue)
        {
            return self.unchecked(values::OTHER_LAYOUT);
        }
        fault.evidence.stage = fault.evidence.stage.or(self.stage);
        let is_no_news = self.has_wrong_ir && fault.kind == Kind::WrongValue;
        let is_same = |it: &&mut Fault| {
            it.kind == fault.kind && (is_no_news || it.signature == fault.signature)
        };
        match self.faults.iter_mut().find(is_same) {
            Some(earlier) => earlier.particulars.append(&mut fault.particulars),
            None => self.faults.push(fault),
        }
    }

    pub(crate) fn has_failed(&self, kind: Kind) -> bool {
        self.faults.iter().any(|fault| fault.kind == kind)
    }

    /// `None` if the simulator did not judge the case; else how it failed there, if it did.
    pub(crate) fn simulated(&self) -> Option<Option<Kind>> {
        let failure =
            self.faults.iter().find(|fault| fault.is_of_execution()).map(|fault| fault.kind);
        (failure.is_some() || self.was_judged_by(Oracle::Sim)).then_some(failure)
    }

    /// A failure that an earlier device had too is one failure, with the evidence of both.
    pub(crate) fn fail_on_second_device(&mut self, fault: Fault) {
        match self.faults.iter_mut().find(|it| it.is_of_execution() && it.kind == fault.kind) {
            Some(earlier) => earlier.evidence.detail += &format!("\n{}", fault.evidence.detail),
            None => self.fail(fault),
        }
    }

    /// A fault that is not the compiler's is a finding apart from those that are.
    pub(crate) fn assign_blame(&mut self, blame: Blame, why: &str) {
        let open = |fault: &&mut Fault| fault.is_of_execution() && fault.evidence.blame.is_none();
        for fault in self.faults.iter_mut().filter(open) {
            let (blame, why) = match fault.may_go_unseen {
                true => (Blame::Compiler, "The PTX is wrong, whatever this card does with it."),
                false => (blame, why),
            };
            fault.evidence.blame = Some(blame);
            fault.evidence.detail += &format!("\n{why}");
            if matches!(blame, Blame::Ptxas | Blame::Simulator) {
                fault.signature += &format!(", pointing at {blame}");
                fault.title += &format!(", pointing at {blame}");
            }
        }
    }

    /// Keeps the case from passing. The first reason stands, but any other outweighs `unchecked`.
    pub(crate) fn reserve(&mut self, verdict: Verdict, reason: impl ToString) {
        let outweighs = |(held, _): &(Verdict, _)| *held == Verdict::Unchecked && verdict != *held;
        if self.reservation.as_ref().is_none_or(outweighs) {
            self.reservation = Some((verdict, reason.to_string()));
        }
    }

    pub(crate) fn unchecked(&mut self, reason: impl ToString) {
        self.reserve(Verdict::Unchecked, reason);
    }

    /// `replay` holds the options, other than the compiler, that a reproducer must be run with.
    pub(crate) fn conclude(mut self, replay: &str) -> Outcome {
        let Subject { case, platform, .. } = self.subject;
        let (target, opt) = (platform.to_string(), self.opt.to_string());
        let result = CaseResult::new(&case.id, self.compiler.name(), &target, &opt, Verdict::Pass);
        let mut result = with_origin(result, &case.origin);
        if let Some(message) = &self.panic {
            return Outcome::panicked(result, case, message);
        }
        if self.oracles.is_empty() && self.faults.is_empty() {
            self.unchecked(
                "nothing could judge it: it has no launch or directive, and no ptxas took it",
            );
        }
        let faults = std::mem::take(&mut self.faults);
        let symptoms = crate::symptom::of_all(&faults, self.subject.topic());
        let finding = |(fault, symptom)| self.finding(fault, symptom, replay);
        let findings: Vec<_> = faults.into_iter().zip(symptoms).map(finding).collect();
        result.failures = findings.iter().map(Finding::failure).collect();
        match self.reservation {
            Some((verdict, reason)) if findings.is_empty() => {
                (result.verdict, result.reason) = (verdict, Some(reason));
            }
            _ if findings.is_empty() => {}
            _ => result.verdict = Verdict::Fail,
        }
        (result.oracles, result.depth, result.notes) = (self.oracles, self.depth, self.notes);
        Outcome { result, findings, panicked_on: None }
    }

    fn finding(&self, fault: Fault, symptom: Symptom, replay: &str) -> Finding {
        let Subject { case, platform, ir, .. } = self.subject;
        let compiler = self.compiler.name();
        let id = schema::finding_id(compiler, fault.kind, &fault.signature);
        let reproducer = Reproducer::new(self, &id, fault.kind, &fault.title, replay);
        let is_source = !matches!(case.language, Language::Llvm | Language::Ptx);
        let evidence = Evidence {
            case: case.id.clone(),
            target: platform.to_string(),
            opt: self.opt.to_string(),
            source: is_source.then(|| Listing::new(&case.source, calls_under_test(case))),
            ir: match &self.compilers_ir {
                Some(text) => Some(Listing::new(text, Vec::new())),
                None => ir.as_ref().map(|ir| Listing::new(&ir.text, fault.ir_lines)),
            },
            ptx: self.ptx.as_ref().map(|ptx| Listing::new(ptx, fault.ptx_lines)),
            ..fault.evidence
        };
        Finding {
            command: reproducer.command,
            reproducer_text: reproducer.text,
            id,
            kind: fault.kind,
            title: fault.title,
            reproducer: reproducer.path,
            compiler: compiler.into(),
            signature: fault.signature,
            cases: 1,
            basis: fault.basis,
            operations: Vec::new(),
            symptom: Some(symptom),
            known: None,
            resembles: None,
            is_in_baseline: false,
            evidence,
        }
    }
}

/// The lines of source that use the builtin under test.
fn calls_under_test(case: &Case) -> Vec<u32> {
    let Origin::Suite(Topic { suite: Suite::Builtins, name, .. }) = &case.origin else {
        return Vec::new();
    };
    let uses = |line: &str| !line.starts_with("//") && line.contains(name);
    case.source.lines().zip(1..).filter(|(line, _)| uses(line)).map(|(_, number)| number).collect()
}

/// The result, saying where its case comes from.
pub(crate) fn with_origin(result: CaseResult, origin: &Origin) -> CaseResult {
    let (origin, family) = match origin {
        Origin::File => (schema::Origin::File, None),
        Origin::Random => (schema::Origin::Fuzz, None),
        Origin::Suite(Topic { suite, family, .. }) => {
            let origin = match suite {
                Suite::Atomics => schema::Origin::Atomics,
                Suite::Registers => schema::Origin::Registers,
                Suite::Builtins => schema::Origin::Builtins,
                Suite::Operations => schema::Origin::Operations,
                Suite::Intrinsics => schema::Origin::Intrinsics,
            };
            (origin, family.map(|it| it.to_string()))
        }
    };
    CaseResult { origin: Some(origin), family, ..result }
}
