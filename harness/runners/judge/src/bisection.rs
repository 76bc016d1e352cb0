//! Finds the stage of a finding, and the first pass after which its case fails.
//!
//! The middle end is judged by the interpreter alone. If its IR is right, the fault is the back
//! end's, even where only that IR shows it. A case that fails with every optional pass skipped is
//! let down by one that always runs, such as instruction selection, and then none is named.

use crate::{
    Error, Harness, Outcome,
    failure::Failure,
    harness::Reach,
    panics,
    refinement::{self, Refinement},
    reproducer, rewrite,
    subject::Subject,
};
use case::{Case, Language};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schema::{Basis, Finding, Kind, Listing, Rewrite, Stage};
use std::{collections::BTreeMap, path::Path};
use toolchain::{Compiler, Complaint, Cut, Flags, Half, Intermediate, Journal, Output, Stepwise};

/// Where a case first goes wrong.
struct Culprit {
    stage: Stage,
    pass: Option<String>,
    /// If the interpreter alone shows it: what the pass did, and what is wrong with that.
    rewrite: Option<(Rewrite, Box<Failure>, String)>,
}

impl Culprit {
    fn new(stage: Stage, pass: Option<String>) -> Self {
        Self { stage, pass, rewrite: None }
    }
}

impl Harness {
    /// The finding with its stage and its pass, as far as they can be told. One of the middle end
    /// is named after its pass, and so gets another id.
    pub fn with_culprit(&self, mut finding: Finding) -> Result<Finding, Error> {
        let search = panics::contain(|| self.culprit(&finding)).unwrap_or(Ok(None));
        let Some(Culprit { stage, pass, rewrite }) = search? else { return Ok(finding) };
        (finding.evidence.stage, finding.pass) = (Some(stage), pass.clone());
        let (Some(pass), Some((rewrite, failure, victims))) = (pass, rewrite) else {
            return Ok(finding);
        };
        let (effect, rewrites) =
            (failure.signature(""), format!("{pass} rewrites {victims} and gives"));
        let signature = match failure.kind() {
            Kind::Fault if failure.cause.basis() == Basis::Message => effect,
            Kind::Fault => format!("{rewrites} {effect}"),
            _ => format!("{rewrites} a wrong value"),
        };
        let title = match failure.kind() {
            Kind::Fault => signature.clone(),
            _ => format!("{pass} rewrites {victims} and {}", failure.cause.wrong_result()),
        };
        finding.evidence.detail += &format!(
            "\nThe interpreter alone confirms it, after {pass}. {}",
            failure.evidence.detail
        );
        finding.evidence.rewrite = Some(rewrite);
        let finding = Finding { kind: failure.kind(), basis: Basis::Reduction, ..finding };
        Ok(reproducer::retitled(finding, title).with_signature(signature))
    }

    /// Gives each finding its culprit, and joins those that then turn out to be one.
    pub(crate) fn name_culprits(&self, tally: &mut crate::Tally) -> Result<(), Error> {
        let named =
            |(id, it): (&String, &Finding)| Ok((id.clone(), self.with_culprit(it.clone())?));
        let named: Vec<_> = tally.findings.par_iter().map(named).collect::<Result<_, Error>>()?;
        let (mut findings, mut new_ids) = (BTreeMap::new(), FxHashMap::default());
        for (old_id, finding) in named {
            new_ids.insert(old_id, finding.id.clone());
            finding.join(&mut findings);
        }
        for failure in tally.cases.iter_mut().flat_map(|case| &mut case.failures) {
            new_ids.get(&failure.finding).into_iter().for_each(|id| failure.finding.clone_from(id));
        }
        tally.findings = findings;
        Ok(())
    }

    fn culprit(&self, finding: &Finding) -> Result<Option<Culprit>, Error> {
        // A hang would be waited for again and again, and a CHECK line does not turn wrong at a pass.
        let is_hang = finding.kind == Kind::Timeout && finding.evidence.ptx.is_none();
        let compiler = self.compilers.iter().find(|it| it.name() == finding.compiler);
        let (Some(compiler), Some(language)) =
            (compiler, Language::of(Path::new(&finding.reproducer)))
        else {
            return Ok(None);
        };
        let Some(steps) = compiler.stepwise().filter(|_| {
            !is_hang
                && finding.kind != Kind::Directive
                && finding.evidence.stage != Some(Stage::FrontEnd)
        }) else {
            return Ok(None);
        };
        let case =
            Case::parse(&finding.evidence.case, language, &finding.reproducer_text, Path::new(""));
        let Some((case, platform)) = case.as_ref().ok().and_then(|it| Some((it, it.target?)))
        else {
            return Ok(None);
        };
        let subject = Subject::new(case, platform, self.config.seed, Some(&**compiler)).ok();
        let Some(subject) = subject.as_ref().filter(|_| platform.nvptx().is_some()) else {
            return Ok(None);
        };
        let flags = Flags { platform, opt: case.opt.unwrap_or_default() };
        let Some(unit) = subject.unit() else { return Ok(None) };
        let mut front_end = None;
        if subject.source.is_some() && compiler.reads_source() {
            let output = compiler.compile(&[unit], flags, &Journal::default())?.pop();
            let Some(Output::Staged(stages, _)) = output else { return Ok(None) };
            let Some(first) = stages.into_iter().next() else {
                return Ok(Some(Culprit::new(Stage::FrontEnd, None)));
            };
            front_end = Some(first);
        }
        let compiler = &**compiler;
        Search { harness: self, compiler, steps, subject, flags, finding, front_end }.run()
    }
}

struct Search<'a> {
    harness: &'a Harness,
    compiler: &'a dyn Compiler,
    steps: Stepwise<'a>,
    subject: &'a Subject<'a>,
    flags: Flags,
    finding: &'a Finding,
    /// What the compiler's own front end made of source.
    front_end: Option<Intermediate>,
}

impl Search<'_> {
    fn run(&self) -> Result<Option<Culprit>, Error> {
        let Some(own) = &self.subject.ir else { return Ok(None) };
        let start = self.front_end.as_ref().map_or(&*own.text, |(_, text)| text);
        let Some(Cut { product, total, .. }) = self.cut(Half::MiddleEnd, start, None)? else {
            return self.in_back_end(start);
        };
        let optimised = match product {
            Ok(text) => text,
            Err(complaint) => {
                let crashes = |cut: &Cut| Ok(cut.product.is_err());
                let pass = match complaint.pass() {
                    Some(pass) => Some(pass.into()),
                    None => {
                        self.first(Half::MiddleEnd, start, total, crashes)?.and_then(|it| it.pass)
                    }
                };
                return Ok(Some(Culprit::new(Stage::MiddleEnd, pass)));
            }
        };
        let is_of_values =
            self.finding.kind.is_of_execution() || self.finding.kind == Kind::Timeout;
        match is_of_values.then(|| refinement::check(self.subject, &optimised)) {
            Some(Refinement::Broken(_)) => self.by_interpreter(start, total),
            // The interpreter does not judge orderings, and may not know all that a pass makes.
            Some(Refinement::Unknown(_)) => self.by_lowering(start, total, &optimised),
            None if matches!(self.finding.kind, Kind::WeakOrdering | Kind::InvalidPtx) => {
                self.by_lowering(start, total, &optimised)
            }
            Some(Refinement::Holds) | None => self.in_back_end(&optimised),
        }
    }

    fn cut(&self, half: Half<'_>, ir: &str, limit: Option<u32>) -> Result<Option<Cut>, Error> {
        let triple = self.subject.ir.as_ref().and_then(|it| it.module.triple.as_deref());
        Ok(self.steps.run(half, (ir, triple), self.flags, limit)?)
    }

    /// The pass at which `fails` turns true, given that it is with all `total` of them.
    fn first(
        &self,
        half: Half<'_>,
        ir: &str,
        total: u32,
        fails: impl Fn(&Cut) -> Result<bool, Error>,
    ) -> Result<Option<Turning>, Error> {
        let (mut right, mut wrong) = (0, total);
        let Some(mut before) = self.cut(half, ir, Some(0))? else { return Ok(None) };
        if total == 0 || fails(&before)? {
            return Ok(None);
        }
        let mut after = None;
        while wrong - right > 1 {
            let middle = right.midpoint(wrong);
            let Some(cut) = self.cut(half, ir, Some(middle))? else { return Ok(None) };
            match fails(&cut)? {
                true => (wrong, after) = (middle, Some(cut)),
                false => (right, before) = (middle, cut),
            }
        }
        let after = if after.is_some() { after } else { self.cut(half, ir, Some(wrong))? };
        let turning = |after: Cut| Turning {
            pass: after.last_pass,
            texts: before.product.ok().zip(after.product.ok()),
        };
        Ok(after.map(turning))
    }

    fn breach(&self, ir: &str) -> Option<Box<Failure>> {
        if let Refinement::Broken(it) = refinement::check(self.subject, ir) {
            Some(it)
        } else {
            None
        }
    }

    fn by_interpreter(&self, start: &str, total: u32) -> Result<Option<Culprit>, Error> {
        let is_wrong =
            |cut: &Cut| Ok(cut.product.as_ref().is_ok_and(|it| self.breach(it).is_some()));
        let Some(Turning { pass: Some(pass), texts: Some((before, after)) }) =
            self.first(Half::MiddleEnd, start, total, is_wrong)?
        else {
            return Ok(Some(Culprit::new(Stage::MiddleEnd, None)));
        };
        // A test wants the one pass, which may need what the pipeline has analysed.
        let passes = toolchain::spelled_for_opt(&pass, self.compiler.release().llvm_major);
        let alone = self.cut(Half::Passes(&passes), &before, None).ok().flatten();
        let alone = alone.and_then(|cut| cut.product.ok()).filter(|it| self.breach(it).is_some());
        let (passes, after) = alone.map_or((None, after), |text| (Some(passes), text));
        let listing = |text, other| Listing::new(text, rewrite::changed_lines(text, other));
        let rewrite =
            Rewrite { before: listing(&before, &after), after: listing(&after, &before), passes };
        let rewrite =
            self.breach(&after).map(|it| (rewrite, it, rewrite::victims(&before, &after)));
        Ok(Some(Culprit { stage: Stage::MiddleEnd, pass: Some(pass), rewrite }))
    }

    /// The middle end is at fault if its IR fails with the built-in lowering too.
    fn by_lowering(
        &self,
        start: &str,
        total: u32,
        optimised: &str,
    ) -> Result<Option<Culprit>, Error> {
        let fails = |ir: &str| {
            let module = ir::parse_verified(ir).ok();
            match module.and_then(|it| lower::lower(&it, self.flags.platform.ptx_target()).ok()) {
                Some(ptx) => self.shows(Ok(ptx), Some(ir)),
                None => Ok(false),
            }
        };
        if !fails(optimised)? {
            return self.in_back_end(optimised);
        }
        let fails = |cut: &Cut| cut.product.as_deref().map_or(Ok(false), fails);
        let turning = self.first(Half::MiddleEnd, start, total, fails)?;
        Ok(Some(Culprit::new(Stage::MiddleEnd, turning.and_then(|it| it.pass))))
    }

    fn in_back_end(&self, ir: &str) -> Result<Option<Culprit>, Error> {
        let Some(whole) = self.cut(Half::BackEnd, ir, None)? else { return Ok(None) };
        if let Some(pass) = whole.product.as_ref().err().and_then(Complaint::pass) {
            return Ok(Some(Culprit::new(Stage::BackEnd, Some(pass.into()))));
        }
        let fails = |cut: &Cut| self.shows(cut.product.clone(), None);
        // It may fail only on a GPU, or among other cases.
        if !fails(&whole)? {
            return Ok(None);
        }
        let turning = self.first(Half::BackEnd, ir, whole.total, fails)?;
        Ok(Some(Culprit::new(Stage::BackEnd, turning.and_then(|it| it.pass))))
    }

    /// Whether this output has the finding. `lowered` is the IR that the built-in lowering made it of.
    fn shows(
        &self,
        product: Result<String, Complaint>,
        lowered: Option<&str>,
    ) -> Result<bool, Error> {
        let mut output = product.map_or_else(Output::Failed, Output::Ptx);
        if self.front_end.is_some() || lowered.is_some() {
            output = Output::Staged(Vec::from_iter(self.front_end.clone()), output.into());
        }
        let Self { harness, compiler, flags, subject, finding, .. } = *self;
        let outcomes =
            harness.judge_outputs(compiler, flags, &[subject], vec![output], Reach::Host)?;
        let is_alike = |found: &Finding| match finding.basis {
            Basis::Message => (found.kind, &found.signature) == (finding.kind, &finding.signature),
            _ => found.kind.shares_an_oracle_with(finding.kind) && found.basis != Basis::Message,
        };
        Ok(outcomes.iter().flat_map(|it: &Outcome| &it.findings).any(is_alike))
    }
}

/// The first pass that goes wrong, with the product before it and after it.
struct Turning {
    pass: Option<String>,
    texts: Option<(String, String)>,
}
