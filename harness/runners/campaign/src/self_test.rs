//! The harness's test of itself: which faults planted in the built-in lowering do the suites catch?

use crate::{Error, FaultKind, PlantedFault, faults::opcode_of, faults_of_interface};
use case::{Case, Language, Suite};
use catalog::{Platform, Target};
use judge::{Config, Harness};
use launch::Random;
use rayon::prelude::*;
use schema::Kind;
use std::collections::{BTreeMap, BTreeSet};
use strum::VariantArray;
use suites::{Recipe, Setting};

/// Most faults show in the first case, so batches start with one and grow to this.
const LARGEST_BATCH: usize = 64;

/// What became of a planted fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// By the case with this id, through its values, orderings or interface. A CHECK line does not count, as
    /// it would catch a harmless change as well.
    Caught(String),
    /// No case failed. The fault may be harmless wherever the lowering uses that opcode.
    Missed,
    /// The changed instruction is not one that the simulator runs, so it tests nothing.
    Malformed,
}

pub struct SelfTest {
    recipes: Vec<Recipe>,
    seed: u64,
    /// For each opcode, the positions of the recipes whose PTX has it.
    users: BTreeMap<String, Vec<usize>>,
}

impl SelfTest {
    /// Lowers the suites' cases that are in LLVM IR and have a launch, to see what they use.
    pub fn new(suites: &[Suite], is_selected: impl Fn(&str) -> bool, seed: u64) -> Self {
        let recipes = suites.iter().flat_map(|suite| suites::recipes(*suite));
        let recipes = recipes.filter(|recipe| is_selected(recipe.id())).collect();
        let mut test = Self { recipes, seed, users: BTreeMap::new() };
        let opcodes: Vec<_> = (0..test.recipes.len())
            .into_par_iter()
            .map(|position| opcodes_in(&test.case(position)).unwrap_or_default())
            .collect();
        for (position, opcodes) in opcodes.into_iter().enumerate() {
            opcodes.into_iter().for_each(|it| test.users.entry(it).or_default().push(position));
        }
        test
    }

    fn case(&self, position: usize) -> Case {
        self.recipes[position].build(Setting { seed: self.seed, target: None })
    }

    /// At most `count` of all possible faults, drawn from each kind in turn.
    pub fn faults(&self, count: usize) -> Vec<PlantedFault> {
        let mut all: Vec<_> = self.users.keys().flat_map(|it| PlantedFault::all_in(it)).collect();
        all.sort_by_cached_key(|fault| Random::named(self.seed, &fault.to_string()).u64());
        let of_kind = |kind| (0..).zip(all.iter().filter(move |fault| fault.kind == kind));
        let mut ranked: Vec<(usize, _)> =
            FaultKind::VARIANTS.iter().copied().flat_map(of_kind).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().take(count).map(|(_, fault)| fault.clone()).collect()
    }

    /// Runs the cases that have the fault's opcode until one fails.
    pub fn fate_of(&self, fault: &PlantedFault) -> Result<Fate, Error> {
        let config = Config { seed: self.seed, ..Config::default() };
        let (sound, planted) = (Harness::new(config.clone())?, fault.clone());
        let faulty = Harness::new(config)?.with_altered_output(move |ptx| planted.plant(ptx));
        let mut users = self.users.get(&fault.opcode).cloned().unwrap_or_default();
        // Neighbours in a suite are alike, and so are likely to miss the same faults.
        users.sort_by_key(|&position| Random::new(position as u64).u64());
        let (mut rest, mut len, mut has_run) = (&users[..], 1, false);
        while !rest.is_empty() {
            let batch;
            (batch, rest) = rest.split_at(len.min(rest.len()));
            len = LARGEST_BATCH.min(2 * len);
            let cases: Vec<Case> = batch.iter().map(|&position| self.case(position)).collect();
            for outcome in faulty.judge(&cases)? {
                let is_of_behaviour = |kind| match kind {
                    Kind::InvalidPtx => fault.kind.is_of_interface(),
                    _ => kind != Kind::Directive,
                };
                has_run |= outcome.result.oracles.contains(&schema::Oracle::Sim);
                let mut failing = cases.iter().filter(|case| case.id == outcome.result.id);
                if outcome.findings.iter().any(|finding| is_of_behaviour(finding.kind))
                    && let Some(case) = failing.next()
                    && sound
                        .judge(std::slice::from_ref(case))?
                        .iter()
                        .all(|it| it.findings.is_empty())
                {
                    return Ok(Fate::Caught(case.id.clone()));
                }
            }
        }
        Ok(if has_run { Fate::Missed } else { Fate::Malformed })
    }
}

fn opcodes_in(case: &Case) -> Option<BTreeSet<String>> {
    if case.language != Language::Llvm || case.trials().is_empty() || toolchain::interrupted() {
        return None;
    }
    let target = case.target.map_or(Some(Target::DEFAULT), Platform::nvptx)?;
    let ptx = lower::lower(&ir::parse(&case.source).ok()?, target).ok()?;
    let sites = faults_of_interface::sites(&ptx).map(String::from);
    Some(ptx.lines().filter_map(opcode_of).map(String::from).chain(sites).collect())
}
