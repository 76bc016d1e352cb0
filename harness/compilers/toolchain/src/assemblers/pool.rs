//! The assemblers of a run: picks one for each target, and assembles many cases in one call.

use super::{Ptxas, PtxasDepth};
use crate::{
    End, Error, Finished,
    ptx_join::{Piece, groups, join},
    ptx_text,
};
use catalog::Target;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hasher},
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

/// Random kernels never repeat, so a campaign would add to these for ever.
const MOST_DIGESTS: usize = 100_000;
const OUT_OF_ROOM: [&str; 2] = ["too much shared data", "too much global constant data"];

/// Each ptxas that a run was given.
#[derive(Default)]
pub struct Assemblers {
    programs: Vec<Ptxas>,
    depth: PtxasDepth,
    /// For each target seen, the first assembler that takes it.
    choices: Mutex<BTreeMap<Target, Option<usize>>>,
    /// Digests of code that was accepted. Many cases compile to the same, but for their names.
    accepted: Mutex<FxHashSet<u64>>,
}

/// What ptxas said of one module.
pub enum Assembly {
    /// It is legal.
    Accepted,
    /// It is not legal.
    Rejected {
        /// The first error.
        message: String,
        /// Where that error is, from 1.
        line: Option<u32>,
        /// All that ptxas said of this module.
        log: String,
    },
    /// It is legal, but its variables do not fit the target's memories.
    OutOfRoom,
    /// ptxas itself broke down, which says nothing of the PTX.
    Failed(End),
}

impl Assemblers {
    /// Finds each program. A target goes to the first that takes it.
    pub fn open(names: &[PathBuf], depth: PtxasDepth) -> Result<Self, Error> {
        let programs = names.iter().map(|name| Ptxas::open(name)).collect::<Result<_, _>>()?;
        Ok(Self { programs, depth, ..Self::default() })
    }

    /// In the order in which they were named.
    pub fn programs(&self) -> &[Ptxas] {
        &self.programs
    }

    /// How far they take a module.
    pub fn depth(&self) -> PtxasDepth {
        self.depth
    }

    /// The targets whose PTX was not assembled although there is a ptxas.
    pub fn unserved(&self) -> Vec<Target> {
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
            if ptxas.assemble(&empty, target, self.depth, false)?.succeeded() {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// An answer for each case, given as its PTX and its symbol; `None` if no ptxas takes the
    /// target.
    ///
    /// Assembles each code that is new, then the twins of those that were rejected, so that each
    /// rejection has its own message.
    pub fn assemble(
        &self,
        target: Target,
        cases: &[(&str, &str)],
    ) -> Result<Option<Vec<Assembly>>, Error> {
        let Some(ptxas) = self.choose(target)? else { return Ok(None) };
        let digests: Vec<u64> = cases.iter().map(|(ptx, symbol)| digest(ptx, symbol)).collect();
        let mut answers: Vec<Option<Assembly>> = cases.iter().map(|_| None).collect();
        for only_one_twin in [true, false] {
            let mut seen = FxHashSet::default();
            let mut open = Vec::new();
            let accepted = lock(&self.accepted);
            for (index, answer) in answers.iter_mut().enumerate().filter(|(_, it)| it.is_none()) {
                if accepted.contains(&digests[index]) {
                    *answer = Some(Assembly::Accepted);
                } else if seen.insert(digests[index]) || !only_one_twin {
                    open.push(index);
                }
            }
            drop(accepted);
            let pieces: Vec<_> = open.iter().map(|&index| Piece::of(cases[index].0)).collect();
            let judge_group =
                |group: Vec<usize>| isolate(ptxas, target, self.depth, &pieces, group);
            let found: Result<Vec<_>, _> =
                groups(&pieces).into_par_iter().map(judge_group).collect();
            for (piece, answer) in found?.into_iter().flatten() {
                let mut accepted = lock(&self.accepted);
                if matches!(answer, Assembly::Accepted) && accepted.len() < MOST_DIGESTS {
                    accepted.insert(digests[open[piece]]);
                }
                answers[open[piece]] = Some(answer);
            }
        }
        Ok(Some(answers.into_iter().flatten().collect()))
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
    depth: PtxasDepth,
    pieces: &[Piece<'_>],
    group: Vec<usize>,
) -> Result<Vec<(usize, Assembly)>, Error> {
    let (mut answers, mut queue) = (Vec::new(), vec![group]);
    while let Some(members) = queue.pop() {
        let Some(&first) = members.first() else { continue };
        let (module, starts) = join(pieces, &members);
        let finished = ptxas.assemble(&module, target, depth, pieces[first].links())?;
        if finished.succeeded() {
            answers.extend(members.into_iter().map(|index| (index, Assembly::Accepted)));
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

fn rejection(errors: &[(u32, &str)]) -> Assembly {
    let lines =
        errors.iter().take(20).map(|(line, message)| format!("ptxas, line {line}: {message}\n"));
    rejected(errors[0].1, Some(errors[0].0), lines.collect())
}

fn rejected(message: &str, line: Option<u32>, log: String) -> Assembly {
    match OUT_OF_ROOM.iter().any(|it| message.contains(it)) {
        true => Assembly::OutOfRoom,
        false => Assembly::Rejected { message: message.into(), line, log },
    }
}

fn unlocated(finished: &Finished) -> Assembly {
    match (finished.end, errors(&finished.log).next()) {
        (End::Exit(_), Some((_, message))) if !message.contains("nternal") => {
            rejected(message, None, finished.log.clone())
        }
        (end, _) => Assembly::Failed(end),
    }
}
