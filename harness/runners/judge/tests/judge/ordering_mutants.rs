//! Weakens the built-in lowering's atomics one step at a time. The ordering check must catch
//! exactly the mutants that are not equivalent, by rules stated here without its help.

use case::Suite;
use catalog::Platform;
use launch::trace::Scope;
use memmodel::ordering::{Checker, Code, Judgement};
use rayon::prelude::*;
use regex::Regex;
use suites::{Recipe, Setting};

/// One cell of each shape of lowering: native, a loop, sub-word, 128-bit, and the rest.
const CELLS: &str = "^atomics/(fence/|(rmw/(add/i32|nand/i32|xchg/i8)|cmpxchg/(i8|i64)|(load|store)/i(32|128))\
                     /[^/]+/[^/]+/(global|shared)(/after-store)?$)";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Narrow(Scope),
    LoseAcquire,
    LoseRelease,
    /// `fence.sc` becomes `fence.acq_rel`.
    LoseSc,
    /// A strong load or store becomes weak.
    Weaken,
    DropFence,
}

/// Each way to weaken the instruction on a line by one step, and the line that results.
fn weakenings(line: &str, sm: u16) -> Vec<(Step, String)> {
    let opcode = line.split_whitespace().next().unwrap_or_default().trim_end_matches(';');
    let name = opcode.split('.').next().unwrap_or_default();
    let (is_fence, is_atom) = (matches!(name, "fence" | "membar"), matches!(name, "atom" | "red"));
    let below_gpu = if sm >= 90 { (Scope::Cluster, "cluster") } else { (Scope::Block, "cta") };
    let mut mutants = Vec::new();
    let mut change = |step, from: &str, to: &str| {
        if format!("{opcode}.").contains(&format!(".{from}.")) {
            let to = if to.is_empty() { String::new() } else { format!(".{to}") };
            mutants.push((step, line.replacen(&format!(".{from}"), &to, 1)));
        }
    };
    if is_fence || is_atom || matches!(name, "ld" | "st") {
        change(Step::Narrow(Scope::Device), "sys", if name == "membar" { "gl" } else { "gpu" });
        change(Step::Narrow(below_gpu.0), "gpu", below_gpu.1);
        change(Step::Narrow(Scope::Block), "gl", "cta");
        change(Step::Narrow(Scope::Block), "cluster", "cta");
        change(Step::LoseSc, "sc", "acq_rel");
        change(Step::Weaken, "volatile", "");
    }
    if is_atom || is_fence && sm >= 90 {
        change(Step::LoseAcquire, "acq_rel", "release");
        change(Step::LoseRelease, "acq_rel", "acquire");
    }
    if is_atom || matches!(name, "ld" | "st") {
        change(Step::LoseAcquire, "acquire", "relaxed");
        change(Step::LoseRelease, "release", "relaxed");
    }
    if matches!(name, "ld" | "st") {
        for scope in ["cta", "cluster", "gpu", "sys"] {
            change(Step::Weaken, &format!("relaxed.{scope}"), "");
        }
    }
    mutants.extend(is_fence.then(|| (Step::DropFence, String::new())));
    mutants
}

struct Mutant<'a> {
    id: &'a str,
    sm: u16,
    step: Step,
    line: &'a str,
    /// The PTX before and after that line.
    before: &'a [&'a str],
    after: &'a [&'a str],
}

impl Mutant<'_> {
    /// Why the mutant still does all that the IR asks, if it does.
    fn equivalence(&self) -> Option<&'static str> {
        let asks = |word: &str| self.id.split(['/', '-']).any(|part| part == word);
        let any = |lines: &[&str], text: &str| lines.iter().any(|line| line.contains(text));
        let scopes =
            [("block", Scope::Block), ("cluster", Scope::Cluster), ("device", Scope::Device)];
        let asked =
            scopes.iter().find(|(name, _)| asks(name)).map_or(Scope::System, |&(_, scope)| scope);
        let reach = match asked.min(if asks("shared") { Scope::Cluster } else { Scope::System }) {
            Scope::Cluster if self.sm < 90 => Scope::Block,
            reach => reach,
        };
        let feeds_a_loop = self.line.contains("ld.") && !asks("load") && !asks("fence");
        let only_reads_in_order = asks("load") && !asks("after")
            || ["/monotonic-seq_cst/", "/acquire-seq_cst/"]
                .iter()
                .any(|pair| self.id.contains(pair));
        match self.step {
            _ if asks("singlethread") => Some("no other thread is promised anything"),
            _ if feeds_a_loop => Some("the compare-and-swap checks what this load returns"),
            Step::Narrow(scope) if scope >= reach => {
                Some("it still reaches every thread that matters")
            }
            Step::LoseRelease if any(self.before, "fence.sc") => {
                Some("the fence.sc before it releases")
            }
            _ if only_reads_in_order
                && self.line.contains("membar")
                && any(self.after, "membar") =>
            {
                Some("the fence after a lone seq_cst read serves in place of the one before it")
            }
            _ => None,
        }
    }
}

/// For each mutant of a cell, whether it was caught; or what went wrong.
fn mutate(recipe: &Recipe, platform: Platform, checker: &Checker) -> Vec<Result<bool, String>> {
    let case = recipe.build(Setting { seed: 0, target: Some(platform) });
    let (module, target) = (ir::parse(&case.source).unwrap(), platform.ptx_target());
    let (launch, sm) = (&case.trials()[0].launch, target.arch.sm);
    let text = match lower::lower(&module, target) {
        Err(lower::Error::Target { .. }) => return Vec::new(),
        lowered => lowered.unwrap(),
    };
    let options = interp::Options { trace: true, sm, ..interp::Options::default() };
    let asked = interp::run(&module, launch, &options).unwrap().traces;
    let judge = |text: &str| {
        let program = sim::Program::new(&ptx::parse(text).unwrap()).unwrap();
        let run = program.run(launch, &sim::Options { trace: true, ..sim::Options::default() });
        checker.check(&asked, &run.unwrap().traces, &Code { sm, fence_lines: &[] })
    };
    assert_eq!(judge(&text), Judgement::Holds, "{} on {platform}", case.id);

    let lines: Vec<&str> = text.lines().collect();
    let mut results = Vec::new();
    for (index, &line) in lines.iter().enumerate() {
        let (before, after) = (&lines[..index], &lines[index + 1..]);
        for (step, weakened) in weakenings(line, sm) {
            let mutant = Mutant { id: &case.id, sm, step, line, before, after };
            let judgement = judge(&[before, &[weakened.as_str()], after].concat().join("\n"));
            results.push(match (judgement, mutant.equivalence()) {
                (Judgement::Violated(_), None) => Ok(true),
                (Judgement::Holds, Some(_)) => Ok(false),
                (judgement, why) => {
                    let judgement = format!("{judgement:?}");
                    Err(format!(
                        "{} on sm_{sm}, {step:?} of `{}`: {judgement:.100}; equivalent: {why:?}",
                        case.id,
                        line.trim()
                    ))
                }
            });
        }
    }
    results
}

#[test]
fn every_weakening_is_caught_or_equivalent() {
    let (cells, checker) = (Regex::new(CELLS).unwrap(), Checker::default());
    let mut recipes = suites::recipes(Suite::Atomics);
    recipes.retain(|recipe| cells.is_match(recipe.id()));
    for target in ["sm_60", "sm_80", "sm_90"] {
        let platform = target.parse().unwrap();
        let results: Vec<_> =
            recipes.par_iter().flat_map(|recipe| mutate(recipe, platform, &checker)).collect();
        let wrong: Vec<_> = results.iter().filter_map(|result| result.clone().err()).collect();
        assert!(wrong.is_empty(), "{} mutants are misjudged:\n{}", wrong.len(), wrong.join("\n"));
        let caught = results.iter().filter(|&result| *result == Ok(true)).count();
        println!("{target}: {caught} caught, {} equivalent", results.len() - caught);
        assert!(caught > 500, "only {caught} mutants were caught on {target}");
    }
}
