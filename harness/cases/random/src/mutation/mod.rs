//! Mutants of a case. A mutant need not mean what its original does: it is a new case with the same
//! launches, and is kept if the interpreter finds it well defined.

mod edits;

use crate::{Generated, Generator, Ingredients, Unusable, kernels::choices::Choices};
use arbitrary::Unstructured;
use case::{Case, Language};
use ir::{Callee, Module, Op};
use launch::Launch;

/// How many mutants may be thrown away for one that is kept.
const ATTEMPTS: usize = 12;
/// A mutant may run this many times as long as its original.
const SLOWDOWN: u64 = 4;
const SPARE_FUEL: u64 = 10_000;

/// A case that mutants are made of.
pub struct Original {
    case: Case,
    module: Module,
    ingredients: Ingredients,
    fuel: u64,
}

/// The fuel that a launch takes, if it is defined and has a result.
fn fuel_taken(module: &Module, launch: &Launch, fuel: u64) -> Option<u64> {
    let stand_ins = Some(interp::Invention::Wide);
    let environment = Some(launch::Environment { seed: 0 });
    let options = interp::Options { fuel, stand_ins, environment, ..Default::default() };
    let run = interp::run(module, launch, &options).ok()?;
    (run.allowed.constrains_anything() && run.shared_noalias.is_none()).then_some(run.fuel)
}

impl Original {
    /// `None` unless the case is LLVM IR with a launch that is defined and has a result.
    pub fn new(case: &Case) -> Option<Self> {
        let module =
            ir::parse_verified(&case.source).ok().filter(|_| case.language == Language::Llvm)?;
        let (mut launches, mut most) = (Vec::new(), None);
        for launch in case.trials().iter().map(|trial| &trial.launch) {
            let taken = fuel_taken(&module, launch, interp::fuel_for(launch));
            launches.extend(taken.map(|_| launch.clone()));
            most = most.max(taken);
        }
        let fuel = SLOWDOWN * most? + SPARE_FUEL;
        let (target, opt, ingredients) = (case.target, case.opt, Ingredients::all_of(&module));
        // Its `EXPECT` and `CHECK` lines say nothing of a mutant.
        let case = Case { target, opt, ..Case::llvm(&case.id, module.to_string(), launches) };
        Some(Self { case, module, ingredients, fuel })
    }

    /// As mutants start from it.
    pub fn case(&self) -> &Case {
        &self.case
    }

    /// Its IR.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// What the module defines gets names of the new case's own, so that mutants can be compiled
    /// together. A symbol that assembly may name keeps its name.
    fn renamed(&self, id: &str, mut module: Module) -> Case {
        let symbol = case::symbol(id);
        let mut launches = Vec::from_iter(self.case.trials().iter().map(|it| it.launch.clone()));
        let assembly = assembly_of(&module);
        let words = || assembly.split(|c: char| !c.is_alphanumeric() && c != '_');
        let is_pinned = |name: &str| words().any(|word| word == name);
        let defined =
            module.functions.iter_mut().filter(|it| !it.is_declaration() && !is_pinned(&it.name));
        for (function, index) in defined.zip(0..) {
            let old = std::mem::replace(&mut function.name, format!("{symbol}_f{index}"));
            let own = launches.iter_mut().filter(|it| it.kernel == old);
            own.for_each(|launch| launch.kernel.clone_from(&function.name));
        }
        let is_free = |it: &&mut ir::Global| {
            it.initializer.is_some()
                && !it.is_handle()
                && !it.name.starts_with("llvm.")
                && !is_pinned(&it.name)
        };
        for (global, index) in module.globals.iter_mut().filter(is_free).zip(0..) {
            global.name = format!("{symbol}_g{index}");
        }
        Case {
            origin: case::Origin::Random,
            target: self.case.target,
            opt: self.case.opt,
            ..Case::llvm(id, module.to_string(), launches)
        }
    }
}

fn assembly_of(module: &Module) -> String {
    let inline = module.instructions().filter_map(|instruction| match &instruction.op {
        Op::Call(call) if let Callee::Asm(asm) = &call.callee => Some(asm.template.as_str()),
        _ => None,
    });
    Vec::from_iter(inline.chain(module.asm.iter().map(String::as_str))).join("\n")
}

impl Generator {
    /// A case that differs from `original` by a few edits, and has no new cause that is to be avoided.
    pub fn mutate(
        &self,
        id: &str,
        original: &Original,
        entropy: &mut Unstructured<'_>,
    ) -> Result<Generated, Unusable> {
        let mut choose = Choices(entropy);
        for _ in 0..ATTEMPTS {
            let mut module = original.module.clone();
            let features =
                (0..1 + choose.below(3)).filter_map(|_| edits::apply_one(&mut module, &mut choose));
            let features = features.collect();
            if module == original.module || ir::verify(&module).is_err() {
                continue;
            }
            let present = Ingredients::all_of(&module);
            let is_new = |it: &Ingredients| {
                it.have_kin_in(&present) && !it.have_kin_in(&original.ingredients)
            };
            let mut launches = original.case.trials().iter().map(|trial| &trial.launch);
            if !self.avoided.iter().any(is_new)
                && launches.all(|it| fuel_taken(&module, it, original.fuel).is_some())
            {
                let mut case = original.renamed(id, module);
                case.target.get_or_insert(self.target.into());
                return Ok(Generated { case, features });
            }
        }
        Err(Unusable::NoMutant)
    }
}

/// The names of the kinds of edit.
pub fn edits() -> impl Iterator<Item = &'static str> {
    edits::TABLE.iter().map(|(name, _)| *name)
}
