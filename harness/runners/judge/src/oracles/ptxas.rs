//! The `ptxas` oracle: is the output legal PTX for its target?

use crate::{
    Error,
    judgement::{Fault, Judgement},
    ptx_join::{Piece, groups, join},
    ptx_text,
    tools::{run_tool, scratch},
};
use catalog::Target;
use rayon::prelude::*;
use regex::Regex;
use rustc_hash::FxHashSet;
use schema::{Depth, Kind, Oracle, Tool};
use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hasher},
    path::{Path, PathBuf},
    process::Command,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
    time::Duration,
};
use subprocess::{End, Finished};

const TIMEOUT: Duration = Duration::from_secs(120);
/// Random kernels never repeat, so a campaign would add to these for ever.
const MOST_DIGESTS: usize = 100_000;
/// Asks glibc for a heap that grows in large steps of huge pages, which spares ptxas most of its
/// page faults. Other C libraries, and versions that lack a setting, ignore it.
const MALLOC_SETTINGS: &str =
    "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216:glibc.malloc.mmap_threshold=33554432";
const INPUT_NAME: &str = "case.ptx";
const OUT_OF_ROOM: [&str; 2] = ["too much shared data", "too much global constant data"];

/// The ptxas on `PATH` or under `CUDA_HOME`.
pub fn default_ptxas() -> Option<PathBuf> {
    let in_toolkit =
        || which::which(Path::new(&std::env::var_os("CUDA_HOME")?).join("bin/ptxas")).ok();
    which::which("ptxas").ok().or_else(in_toolkit)
}

/// How far ptxas takes a module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PtxasDepth {
    /// Syntax, types, modifiers and what the target has. It takes a tenth of the time.
    Checks,
    #[default]
    Code,
}

struct Ptxas {
    path: PathBuf,
    depth: PtxasDepth,
}

#[derive(Default)]
pub(crate) struct Assemblers {
    programs: Vec<Ptxas>,
    pub tools: Vec<Tool>,
    /// For each target seen, the first assembler that takes it.
    choices: Mutex<BTreeMap<Target, Option<usize>>>,
    /// Digests of code that was accepted. Many cases compile to the same, but for their names.
    accepted: Mutex<FxHashSet<u64>>,
}

enum Answer {
    Accepted,
    Rejected {
        message: String,
        line: Option<u32>,
        log: String,
    },
    /// ptxas itself broke down, which says nothing of the PTX.
    Failed(End),
}

impl Assemblers {
    pub(crate) fn open(names: &[PathBuf], depth: PtxasDepth) -> Result<Self, Error> {
        let mut assemblers = Self::default();
        for name in names {
            let refuse = |why| Error::Usage(format!("ptxas `{}` {why}", name.display()));
            let path = which::which(name).map_err(|_| refuse("was not found"))?;
            let banner = run_tool(&scratch()?, Command::new(&path).arg("--version"), TIMEOUT)?;
            if !banner.succeeded() {
                return Err(refuse("does not answer to --version"));
            }
            let version = banner.log.lines().find(|line| line.contains("release")).unwrap_or("");
            let remark = if depth == PtxasDepth::Checks { ", without generating code" } else { "" };
            let (name, version) = (name.display().to_string(), format!("{version}{remark}"));
            assemblers.tools.push(Tool { name, version });
            assemblers.programs.push(Ptxas { path, depth });
        }
        Ok(assemblers)
    }

    /// The targets whose PTX was not assembled although there is a ptxas.
    pub(crate) fn unserved(&self) -> Vec<Target> {
        let choices = lock(&self.choices);
        choices.iter().filter(|(_, choice)| choice.is_none()).map(|(target, _)| *target).collect()
    }

    fn choose(&self, target: Target) -> Result<Option<&Ptxas>, Error> {
        let mut choices = lock(&self.choices);
        let choice = match choices.get(&target) {
            Some(&choice) => choice,
            None => self.first_that_takes(target)?,
        };
        choices.insert(target, choice);
        Ok(choice.map(|index| &self.programs[index]))
    }

    fn first_that_takes(&self, target: Target) -> Result<Option<usize>, Error> {
        let (version, arch) = (target.ptx.dotted(), target.arch);
        let empty = format!(".version {version}\n.target {arch}\n.address_size 64\n");
        for (index, ptxas) in self.programs.iter().enumerate() {
            if assemble(ptxas, target, &empty, false)?.succeeded() {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    pub(crate) fn judge(&self, judgements: &mut [&mut Judgement<'_>]) -> Result<(), Error> {
        if self.programs.is_empty() {
            return Ok(());
        }
        let mut by_target: BTreeMap<Target, Vec<usize>> = BTreeMap::new();
        for (index, judgement) in judgements.iter().enumerate() {
            let declared = judgement.ptx.as_deref().and_then(ptx_text::declared_target);
            let target = declared.unwrap_or(judgement.subject.platform.ptx_target());
            by_target.entry(target).or_default().push(index);
        }
        for (target, members) in by_target {
            let Some(ptxas) = self.choose(target)? else { continue };
            let code = |&index: &usize| {
                let judgement = &judgements[index];
                (judgement.ptx.as_deref().unwrap_or_default(), judgement.subject.symbol.as_str())
            };
            let answers = self.answers(ptxas, target, members.iter().map(code).collect())?;
            for (index, answer) in members.into_iter().zip(answers) {
                record(judgements[index], answer);
            }
        }
        Ok(())
    }

    /// Assembles each code that is new, then the twins of those that were rejected, so that each
    /// rejection has its own message.
    fn answers(
        &self,
        ptxas: &Ptxas,
        target: Target,
        cases: Vec<(&str, &str)>,
    ) -> Result<Vec<Answer>, Error> {
        let digests: Vec<u64> = cases.iter().map(|(ptx, symbol)| digest(ptx, symbol)).collect();
        let mut answers: Vec<Option<Answer>> = cases.iter().map(|_| None).collect();
        for only_one_twin in [true, false] {
            let mut seen = FxHashSet::default();
            let mut open = Vec::new();
            let accepted = lock(&self.accepted);
            for (index, answer) in answers.iter_mut().enumerate().filter(|(_, it)| it.is_none()) {
                if accepted.contains(&digests[index]) {
                    *answer = Some(Answer::Accepted);
                } else if seen.insert(digests[index]) || !only_one_twin {
                    open.push(index);
                }
            }
            drop(accepted);
            let pieces: Vec<_> = open.iter().map(|&index| Piece::of(cases[index].0)).collect();
            let judge_group = |group: Vec<usize>| isolate(ptxas, target, &pieces, group);
            let found: Result<Vec<_>, _> =
                groups(&pieces).into_par_iter().map(judge_group).collect();
            for (piece, answer) in found?.into_iter().flatten() {
                let mut accepted = lock(&self.accepted);
                if matches!(answer, Answer::Accepted) && accepted.len() < MOST_DIGESTS {
                    accepted.insert(digests[open[piece]]);
                }
                answers[open[piece]] = Some(answer);
            }
        }
        Ok(answers.into_iter().flatten().collect())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Leaves out comments, the case's symbol and the function numbers in llc's labels.
fn digest(ptx: &str, symbol: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    for token in ptx_text::tokens(ptx) {
        let in_function = token.strip_prefix("$L__BB").and_then(|label| label.split_once('_'));
        let token = token.strip_prefix(symbol).or(in_function.map(|(_, n)| n)).unwrap_or(token);
        hasher.write(token.as_bytes());
        hasher.write_u8(0);
    }
    hasher.finish()
}

/// `-O0` still generates code, in half the time. A module that links to others needs `-c`.
fn assemble(ptxas: &Ptxas, target: Target, ptx: &str, links: bool) -> Result<Finished, Error> {
    let scratch = scratch()?;
    let input = scratch.path().join(INPUT_NAME);
    std::fs::write(&input, ptx).map_err(Error::io(format!("cannot write {}", input.display())))?;
    let arch = match ptxas.depth {
        PtxasDepth::Checks => target.arch.to_string().replace("sm_", "compute_"),
        PtxasDepth::Code => target.arch.to_string(),
    };
    let mut command = Command::new(&ptxas.path);
    if std::env::var_os("GLIBC_TUNABLES").is_none() {
        command.env("GLIBC_TUNABLES", MALLOC_SETTINGS);
    }
    command.args([&format!("-arch={arch}"), "-O0", "-w"]).args(links.then_some("-c"));
    run_tool(&scratch, command.arg(&input).arg("-o").arg(input.with_extension("cubin")), TIMEOUT)
}

/// The line and message of each error in a log.
fn errors(log: &str) -> impl Iterator<Item = (Option<u32>, &str)> {
    log.lines().filter_map(|line| {
        let (place, message) = line.split_once("error   : ").or(line.split_once("fatal   : "))?;
        let number = place.split_once(", line ").and_then(|(_, rest)| rest.split(';').next());
        Some((number.and_then(|digits| digits.parse().ok()), message))
    })
}

fn isolate(
    ptxas: &Ptxas,
    target: Target,
    pieces: &[Piece<'_>],
    group: Vec<usize>,
) -> Result<Vec<(usize, Answer)>, Error> {
    let (mut answers, mut queue) = (Vec::new(), vec![group]);
    while let Some(members) = queue.pop() {
        let Some(&first) = members.first() else { continue };
        let (module, starts) = join(pieces, &members);
        let finished = assemble(ptxas, target, &module, pieces[first].links())?;
        if finished.succeeded() {
            answers.extend(members.into_iter().map(|index| (index, Answer::Accepted)));
            continue;
        }
        // A syntax error can come from text that went wrong in an earlier piece.
        let mut located: BTreeMap<usize, Vec<(u32, &str)>> = BTreeMap::new();
        for (line, message) in errors(&finished.log).filter_map(|(line, text)| Some((line?, text)))
        {
            let position = starts.partition_point(|&start| start <= line).saturating_sub(1);
            if position == 0 || !message.starts_with("Parsing error") {
                located.entry(position).or_default().push((line + 1 - starts[position], message));
            }
        }
        if !located.is_empty() {
            let others = members.iter().enumerate().filter(|(at, _)| !located.contains_key(at));
            queue.push(others.map(|(_, &index)| index).collect());
            answers.extend(located.iter().map(|(&at, errors)| (members[at], rejection(errors))));
        } else if members.len() > 1 {
            queue.extend(members.chunks(members.len().div_ceil(4)).map(Vec::from));
        } else {
            answers.push((first, unlocated(&finished)));
        }
    }
    Ok(answers)
}

fn rejection(errors: &[(u32, &str)]) -> Answer {
    let lines =
        errors.iter().take(20).map(|(line, message)| format!("ptxas, line {line}: {message}\n"));
    Answer::Rejected { message: errors[0].1.into(), line: Some(errors[0].0), log: lines.collect() }
}

fn unlocated(finished: &Finished) -> Answer {
    match (finished.end, errors(&finished.log).next()) {
        (End::Exit(_), Some((_, message))) if !message.contains("nternal") => {
            Answer::Rejected { message: message.into(), line: None, log: finished.log.clone() }
        }
        (end, _) => Answer::Failed(end),
    }
}

fn record(judgement: &mut Judgement<'_>, answer: Answer) {
    static PARTICULARS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\w*k\d{15}\w*|%[a-z]+\d+\b|\b0[xXfFdD][0-9a-fA-F]+\b|\d{9,}|'\.[ubs]\d*': syntax error")
            .expect("a valid pattern")
    });
    match answer {
        Answer::Failed(end) => return judgement.unchecked(format!("ptxas itself {end}")),
        // Legal PTX for variables that do not fit, which a back end is not asked to notice.
        Answer::Rejected { message, .. } if OUT_OF_ROOM.iter().any(|it| message.contains(it)) => {
            return judgement.unchecked("ptxas has no room for its variables");
        }
        Answer::Accepted => {}
        Answer::Rejected { message, line, log } => {
            let cause = format!("ptxas: {}", PARTICULARS.replace_all(&message, "…"));
            judgement.fail(Fault::new(Kind::InvalidPtx, cause, log).at_ptx(line));
        }
    }
    judgement.judged_by(Oracle::Ptxas, Depth::Assembled);
}
