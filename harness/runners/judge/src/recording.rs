//! Recordings: what a real GPU returned, kept so that the simulator can be held to it.

use crate::{
    Error,
    archive::{Format, Frame},
};
use gpu::Card;
use interp::Allowed;
use launch::{Launch, Outputs};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    ops::Range,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

const FORMAT: Format = Format { name: "recording", version: 1 };
/// Leaves room for one more frame under 5 MiB.
const BUDGET_BYTES: usize = 4 << 20;
const FRAME_INPUT_BYTES: usize = 384 << 10;

#[derive(Serialize, Deserialize)]
struct Origin {
    warpcheck: String,
    card: Card,
}

/// One launch on the card.
#[derive(Serialize, Deserialize)]
struct Take {
    id: String,
    ptx: String,
    launch: Launch,
    outputs: Vec<Output>,
}

#[derive(Serialize, Deserialize)]
struct Output {
    arg: usize,
    #[serde(with = "hex")]
    bytes: Vec<u8>,
    /// Where another run may rightly give other bytes.
    free: Vec<Range<u64>>,
}

/// Chooses a compact set of launches. A form is an opcode with all its modifiers.
#[derive(Default)]
pub(crate) struct Recorder {
    /// For each topic and form, the smallest launch. Keeping one for each topic gives a form the
    /// edge values of the case that is about it, and not only those of one that happens to use it.
    best: Mutex<BTreeMap<(String, String), Arc<Take>>>,
}

impl Take {
    fn size(&self) -> usize {
        self.ptx.len() + self.launch.buffer_bytes()
    }

    fn rank(&self) -> (usize, &str, &str) {
        (self.size(), &self.id, &self.ptx)
    }

    fn forms(&self) -> FxHashSet<&str> {
        let statements = self.ptx.lines().filter_map(|line| {
            let mut words = line.split_whitespace().skip_while(|word| word.starts_with(['@', '{']));
            words.next().map(|word| word.trim_end_matches(';'))
        });
        statements
            .filter(|word| word.starts_with(|c: char| c.is_ascii_lowercase()) && word.contains('.'))
            .collect()
    }
}

impl Recorder {
    pub(crate) fn add(
        &self,
        case: &case::Case,
        ptx: &str,
        launch: &Launch,
        outputs: &Outputs,
        allowed: &Allowed,
    ) {
        let output = |(arg, bytes): (usize, &Option<Vec<u8>>)| {
            Some(Output { arg, bytes: bytes.clone()?, free: allowed.free_ranges(arg) })
        };
        let outputs = outputs.iter().enumerate().filter_map(output).collect();
        let take = Arc::new(Take {
            id: case.id.clone(),
            ptx: ptx.into(),
            launch: launch.clone(),
            outputs,
        });
        let mut best = self.best.lock().unwrap_or_else(PoisonError::into_inner);
        for form in take.forms() {
            let held = best.entry((case.topic(), form.into())).or_insert(take.clone());
            if take.rank() < held.rank() {
                *held = take.clone();
            }
        }
    }

    pub(crate) fn finish(&self, card: &Card) -> Recording {
        let best = self.best.lock().unwrap_or_else(PoisonError::into_inner);
        let mut takes: Vec<&Arc<Take>> = best.values().collect();
        takes.sort_by(|a, b| a.rank().cmp(&b.rank()).then(Arc::as_ptr(a).cmp(&Arc::as_ptr(b))));
        takes.dedup_by(|a, b| Arc::ptr_eq(a, b));
        // Those that bring a new form come first, so that the budget cuts only repeats.
        let mut seen = FxHashSet::default();
        let (novel, repeats): (Vec<&Take>, _) =
            takes.into_iter().map(|take| &**take).partition(|take| {
                take.forms().into_iter().filter(|form| seen.insert(*form)).count() > 0
            });
        let mut pending = novel.into_iter().chain(repeats).peekable();
        let origin = Origin { warpcheck: env!("CARGO_PKG_VERSION").into(), card: card.clone() };
        let (mut frames, mut kept) = (vec![Frame::pack(&origin)], 0);
        while pending.peek().is_some()
            && frames.iter().map(Frame::len).sum::<usize>() < BUDGET_BYTES
        {
            let mut room = FRAME_INPUT_BYTES;
            let part: Vec<&Take> = std::iter::from_fn(|| {
                let take = pending.next_if(|_| room > 0)?;
                room = room.saturating_sub(take.size());
                Some(take)
            })
            .collect();
            kept += part.len();
            frames.push(Frame::pack(&part));
        }
        let words =
            card.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let file_name = format!("{}.recording", words.collect::<Vec<_>>().join("-").to_lowercase());
        Recording {
            file_name,
            bytes: FORMAT.write(&frames),
            launches: kept,
            left_out: pending.count(),
        }
    }
}

pub struct Recording {
    /// Made of the card's name.
    pub file_name: String,
    pub bytes: Vec<u8>,
    pub launches: usize,
    /// Launches for which there was no room.
    pub left_out: usize,
}

/// How the simulator compares with one recording.
#[derive(Debug)]
pub struct Agreement {
    pub card: Card,
    pub launches: usize,
    /// One line for each launch that the simulator does not reproduce.
    pub disagreements: Vec<String>,
}

/// Runs every launch of a recording on the simulator.
pub fn check_recording(path: &Path) -> Result<Agreement, Error> {
    let (Origin { card, .. }, frames) = FORMAT.read(path)?;
    let mut agreement = Agreement { card, launches: 0, disagreements: Vec::new() };
    for frame in frames {
        let takes: Vec<Take> = frame.unpack().map_err(|why| FORMAT.unreadable(path, &why))?;
        agreement.launches += takes.len();
        let differing =
            takes.iter().filter_map(|take| Some(format!("{}: {}", take.id, replay(take).err()?)));
        agreement.disagreements.extend(differing);
    }
    Ok(agreement)
}

fn replay(take: &Take) -> Result<(), Box<dyn std::error::Error>> {
    let options = sim::Options { alignment: sim::Alignment::Sixteen, ..sim::Options::default() };
    let simulated =
        sim::Program::new(&ptx::parse(&take.ptx)?)?.run(&take.launch, &options)?.outputs;
    for Output { arg, bytes, free } in &take.outputs {
        let ours =
            simulated.get(*arg).and_then(Option::as_ref).filter(|ours| ours.len() == bytes.len());
        let ours =
            ours.ok_or_else(|| format!("arg{arg} is not a buffer of {} bytes", bytes.len()))?;
        let is_fixed = |at: &usize| !free.iter().any(|range| range.contains(&(*at as u64)));
        if let Some(at) = (0..bytes.len()).filter(|&at| ours[at] != bytes[at]).find(is_fixed) {
            let (card, ours) = (bytes[at], ours[at]);
            return Err(format!(
                "byte {at} of arg{arg}: the card gave {card:02x}, the simulator {ours:02x}"
            )
            .into());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use launch::Arg;

    const IR: &str = "define ptx_kernel void @k(ptr %out) {
  %now = call i32 @llvm.nvvm.read.ptx.sreg.clock()
  %both = insertvalue { i32, i32 } { i32 7, i32 0 }, i32 %now, 1
  store { i32, i32 } %both, ptr %out
  ret void
}";

    /// A recording of a made-up result, from a device that says it is no hardware.
    fn recording_of(output: [u8; 8]) -> Recording {
        let (module, launch) =
            (ir::parse(IR).unwrap(), Launch::new("k", 1, 1, vec![Arg::zeros(8)]));
        let options = interp::Options { environment: None, ..Default::default() };
        let allowed = interp::run(&module, &launch, &options).unwrap().allowed;
        let ptx = lower::lower(&module, catalog::Target::DEFAULT).unwrap();
        let recorder = Recorder::default();
        let origin = suites::find("registers/clock").unwrap().origin();
        for id in ["registers/clock/b", "registers/clock/a"] {
            let case = case::Case { origin: origin.clone(), ..case::Case::llvm(id, IR.into(), []) };
            recorder.add(&case, &ptx, &launch, &vec![Some(output.into())], &allowed);
        }
        recorder.finish(&Card {
            name: "warpcheck simulator".into(),
            sm: 90,
            cuda: "13.1".into(),
            driver: None,
        })
    }

    fn disagreements(file: &[u8]) -> Vec<String> {
        let stored = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&stored, file).unwrap();
        let agreement = check_recording(stored.path()).unwrap();
        assert_eq!(agreement.launches, 1);
        agreement.disagreements
    }

    #[test]
    fn only_bytes_that_are_not_free_must_agree() {
        assert_eq!(disagreements(&recording_of([7, 0, 0, 0, 1, 2, 3, 4]).bytes), [""; 0]);
        let expected = "registers/clock/a: byte 0 of arg0: the card gave 08, the simulator 07";
        assert_eq!(disagreements(&recording_of([8, 0, 0, 0, 1, 2, 3, 4]).bytes), [expected]);
    }

    #[test]
    fn version_1_opens() {
        assert_eq!(disagreements(include_bytes!("../tests/recording-1")), [""; 0]);
    }
}
