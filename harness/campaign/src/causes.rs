//! One cause, one finding: which known cause a failure has, or what its new one is.

use crate::{
    Error,
    reduction::{self, NOT_REDUCED, is_anonymous, is_vague},
};
use case::Case;
use engine::Harness;
use generator::Ingredients;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, time::Instant};
use verdict::Finding;

/// A cause that the compiler's own message names is reduced at most this often. Later reductions
/// only teach the generator more ways to avoid it.
const MOST_REDUCTIONS: u32 = 8;

/// By the id of their finding.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Causes(BTreeMap<String, Cause>);

#[derive(Debug, Serialize, Deserialize)]
struct Cause {
    finding: Finding,
    reproducer: String,
    /// Its signature comes from reduction, and not from the engine.
    is_named_by_reduction: bool,
    reductions: u32,
    forms: Vec<Form>,
}

/// One way in which a cause has appeared in a kernel.
#[derive(Debug, Serialize, Deserialize)]
struct Form {
    ingredients: String,
    batch: u64,
}

impl Form {
    fn ingredients(&self) -> Ingredients {
        let Ok(ingredients) = self.ingredients.parse();
        ingredients
    }
}

/// A failure of a generated case.
pub(crate) struct Sighting<'a> {
    pub case: &'a Case,
    pub finding: &'a Finding,
    pub batch: u64,
}

impl Causes {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn findings(&self) -> impl Iterator<Item = Finding> {
        self.0.values().map(Cause::finding)
    }

    pub(crate) fn finding(&self, id: &str) -> Option<Finding> {
        self.0.get(id).map(Cause::finding)
    }

    pub(crate) fn count(&mut self, id: &str) {
        self.0.entry(id.into()).and_modify(|cause| cause.finding.cases += 1);
    }

    /// The forms that the batches before `batch` showed.
    pub(crate) fn to_avoid(&self, compiler: &str, batch: u64) -> Vec<Ingredients> {
        let causes = self.0.values().filter(|cause| cause.finding.compiler == compiler);
        let forms = causes.flat_map(|cause| &cause.forms).filter(|form| form.batch < batch);
        forms.map(Form::ingredients).collect()
    }

    /// The cause of a failure, if it can be told without reduction. A case that has all the
    /// ingredients of a cause is taken to fail because of it: any other fault in it will come up
    /// again once the generator avoids that cause.
    pub(crate) fn recognise(&self, Sighting { case, finding, .. }: &Sighting<'_>) -> Option<&str> {
        let present =
            ir::parse(&case.source).map(|it| Ingredients::all_of(&it)).unwrap_or_default();
        let is_present = |it: &Cause| it.forms.iter().any(|it| it.ingredients().are_in(&present));
        let is_alike = |Cause { finding: other, is_named_by_reduction, .. }: &Cause| {
            let has_symptom =
                is_anonymous(finding) || other.signature.starts_with(&finding.signature);
            let is_same_way = other.kind == finding.kind && other.compiler == finding.compiler;
            *is_named_by_reduction && is_same_way && has_symptom
        };
        let cause = match is_anonymous(finding) || is_vague(finding) {
            true => self.0.values().find(|it| is_alike(it) && is_present(it)),
            false => (self.0.get(&finding.id))
                .filter(|it| it.reductions >= MOST_REDUCTIONS || is_present(it)),
        };
        cause.map(|cause| cause.finding.id.as_str())
    }

    /// Reduces a failure that was not recognised, and returns the id of its finding.
    pub(crate) fn investigate(
        &mut self,
        harness: &Harness,
        Sighting { case, finding, batch }: &Sighting<'_>,
        deadline: Option<Instant>,
    ) -> Result<String, Error> {
        let (reduced, form) = if deadline.is_some_and(|it| it <= Instant::now()) {
            (reduction::named((*finding).clone(), NOT_REDUCED), Ingredients::default())
        } else {
            let reduction =
                reduction::reduce_finding(harness, case, finding, deadline, &mut |_| {})?;
            (reduction.finding, reduction.form)
        };
        let cause = self.0.entry(reduced.id.clone()).or_insert_with(|| Cause {
            finding: Finding { cases: 0, ..reduced.clone() },
            reproducer: reduced.reproducer_text.clone(),
            is_named_by_reduction: reduced.signature != finding.signature,
            reductions: 0,
            forms: Vec::new(),
        });
        cause.reductions += 1;
        cause.forms.extend(
            (!form.is_empty()).then(|| Form { ingredients: form.to_string(), batch: *batch }),
        );
        let id = reduced.id.clone();
        if reduced.reproducer_text.len() < cause.reproducer.len() {
            cause.reproducer.clone_from(&reduced.reproducer_text);
            cause.finding = Finding { cases: cause.finding.cases, ..reduced };
        }
        Ok(id)
    }
}

impl Cause {
    /// One whose batch was interrupted has not been counted yet.
    fn finding(&self) -> Finding {
        let (cases, reproducer_text) = (self.finding.cases.max(1), self.reproducer.clone());
        Finding { cases, reproducer_text, ..self.finding.clone() }
    }
}
