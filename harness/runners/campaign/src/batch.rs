//! Generates one batch of a campaign and judges it.

use crate::{Error, causes::Sighting, share::Share};
use arbitrary::Unstructured;
use case::{Case, Execution, Language, OptLevel, Passes};
use judge::{Harness, Outcome};
use launch::Random;
use random::Generator;
use schema::{CaseResult, Verdict};
use std::{ops::Range, path::Path};

/// One batch in this many is not steered round wrong values.
const EXPOSED_ODDS: usize = 8;
const SHORT_POINTER_ODDS: usize = 8;

pub(crate) struct Batch<'a> {
    pub seed: u64,
    pub number: u64,
    pub positions: Range<u64>,
    /// It draws one of these.
    pub opts: &'a [OptLevel],
    /// The user named no level, so half the batches get a middle end instead, where there is one.
    pub varies_pipeline: bool,
}

#[derive(Default)]
pub(crate) struct Judged {
    /// With its case, if it failed.
    pub outcomes: Vec<(Outcome, Option<Case>)>,
    pub features: Vec<&'static str>,
}

impl Judged {
    /// Its failures, in order.
    pub(crate) fn sightings(&self, batch: u64) -> impl Iterator<Item = Sighting<'_>> {
        let failed = self.outcomes.iter().filter_map(|(it, case)| Some((it, case.as_ref()?)));
        failed.flat_map(move |(outcome, case)| {
            outcome.findings.iter().map(move |finding| Sighting { case, finding, batch })
        })
    }
}

impl Batch<'_> {
    pub(crate) fn judge(&self, harness: &Harness, shares: &[Share]) -> Result<Judged, Error> {
        let mut judged = Judged::default();
        for share in shares {
            let cases = self.generate(harness, share, &mut judged)?;
            for outcome in harness.judge_with(&share.profile.tool.name, &cases)? {
                let is_own =
                    |case: &&Case| !outcome.findings.is_empty() && case.id == outcome.result.id;
                let case = cases.iter().find(is_own).cloned().or_else(|| joined(&outcome));
                judged.outcomes.push((outcome, case));
            }
        }
        Ok(judged)
    }

    fn level(&self, harness: &Harness, share: &Share, random: &mut Random) -> OptLevel {
        let compiler = &share.profile.tool.name;
        let (plain, passes) =
            (self.opts[random.below(self.opts.len())], Passes::draw(random, &share.avoided_passes));
        let wishes: &[OptLevel] = match random.below(4) {
            0 => &[OptLevel::Full],
            1 => &[OptLevel::Passes(passes), OptLevel::Full],
            _ => &[],
        };
        let is_possible =
            |opt: &&OptLevel| self.varies_pipeline && harness.optimises_at(compiler, **opt);
        wishes.iter().find(is_possible).copied().unwrap_or(plain)
    }

    /// The kernels that are fit to be judged. The others get their outcomes at once.
    fn generate(
        &self,
        harness: &Harness,
        share @ Share { profile, sources, originals, .. }: &Share,
        judged: &mut Judged,
    ) -> Result<Vec<Case>, Error> {
        let mut random = Random::named(self.seed, &format!("batch {}", self.number));
        let opt = self.level(harness, share, &mut random);
        let source = &sources[random.below(sources.len())];
        let is_exposed = random.below(EXPOSED_ODDS) == 0;
        let generator = if is_exposed { &source.exposed } else { &source.steered };
        let is_short = random.below(SHORT_POINTER_ODDS) == 0 && profile.has_short_pointers;
        let short = is_short.then(|| generator.with_short_pointers());
        let generator = short.as_ref().unwrap_or(generator);
        let mut cases = Vec::new();
        for position in self.positions.clone() {
            let id = format!("fuzz/{}/{position:09}", self.seed);
            let entropy = Random::named(self.seed, &id).bytes(Generator::ENTROPY_BYTES);
            let thrown_away = |reason| {
                let (target, opt) = (source.target.to_string(), opt.to_string());
                let result =
                    CaseResult::new(&id, &profile.tool.name, &target, &opt, Verdict::Invalid);
                CaseResult { reason, origin: Some(schema::Origin::Fuzz), ..result }
            };
            let original = originals.get(position as usize % originals.len().max(1));
            let generate = || match original {
                None => generator.generate(&id, &mut Unstructured::new(&entropy)),
                Some(original) => generator.mutate(&id, original, &mut Unstructured::new(&entropy)),
            };
            let outcome = match toolchain::panics::contain(generate) {
                Ok(Ok(generated)) => {
                    judged.features.extend(generated.features);
                    let mut case = generated.case;
                    case.opt.get_or_insert(opt);
                    if let Some(original) = original {
                        case.target = Some(share.target_of(harness, original, source)?);
                    }
                    if is_exposed && share.has_wrong_operation(&case) {
                        case.execution = Execution::None;
                    }
                    cases.push(case);
                    continue;
                }
                Ok(Err(why)) => thrown_away(Some(why.to_string())).into(),
                Err(message) => {
                    let text = Language::Llvm
                        .remark("The generator panicked on", &format!("{id}: {message}"));
                    Outcome::panicked(thrown_away(None), &Case::llvm(&id, text, []), &message)
                }
            };
            judged.outcomes.push((outcome, None));
        }
        Ok(cases)
    }
}

/// The case that the judge made of several kernels, which fail only together.
fn joined(outcome: &Outcome) -> Option<Case> {
    let text = &outcome.findings.first()?.reproducer_text;
    Case::parse(&outcome.result.id, Language::Llvm, text, Path::new("")).ok()
}
