//! The faults that leave a thread's own arithmetic right: PTX that works only if the threads happen
//! to run in a kind way, or if ptxas happens not to use what it was told.

use crate::faults::{Change, FaultKind, opcode_of};

/// Those that an opcode of these words can have.
pub(crate) fn all_in(words: &[&str]) -> Vec<(FaultKind, Change)> {
    use FaultKind::{
        Aligned, Cluster, OpenEnd, ParamAddress, Race, ReadOnlyCache, Tearing, Uniform,
    };
    let with = |range, new: &[&str]| {
        let mut words = words.to_vec();
        words.splice(range, new.iter().copied());
        Change::Opcode(words.join("."))
    };
    let aligned = |at| (Aligned, with(at..at, &["aligned"]));
    match words {
        ["barrier", "sync"] => vec![(Race, Change::Remove), aligned(2)],
        ["barrier", "arrive"] => vec![aligned(2)],
        ["barrier", "red", _, _] | ["barrier", "cluster", "wait"] => vec![aligned(3)],
        ["barrier", "cluster", "arrive", "relaxed"] => vec![aligned(4)],
        ["barrier", "cluster", "arrive"] => vec![
            (Race, with(3..3, &["relaxed"])),
            aligned(3),
            (Cluster, Change::Demand(".maxclusterrank 1")),
        ],
        ["barrier", "cluster", "arrive", "aligned"] => vec![(Race, with(3..3, &["relaxed"]))],
        ["mbarrier", "arrive" | "test_wait", "shared", "b64"] => {
            vec![(Race, with(2..2, &["relaxed", "cta"]))]
        }
        ["bar", "sync"] | ["bar", "warp", "sync"] => vec![(Race, Change::Remove)],
        ["cp", "async", "wait_all" | "wait_group" | "commit_group"] => vec![(Race, Change::Remove)],
        ["ld", "global", "nc", ..] => vec![(Uniform, with(0..3, &["ldu", "global"]))],
        ["ld", "global", ..] => vec![(ReadOnlyCache, with(2..2, &["nc"]))],
        ["bra" | "call"] => vec![(Uniform, with(1..1, &["uni"]))],
        ["ret"] => vec![(OpenEnd, Change::Remove), (Cluster, Change::Demand(".explicitcluster"))],
        ["trap"] => vec![(OpenEnd, Change::Remove)],
        ["cvta", "local", _] => vec![(ParamAddress, with(1..2, &["param"]))],
        ["add", "rn", "f16"] => vec![(Tearing, Change::Tear)],
        _ => Vec::new(),
    }
}

/// Gives every kernel a directive.
pub(crate) fn demand(ptx: &str, directive: &str) -> String {
    let mut parts = ptx.split(".entry ");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |ptx, kernel| {
        ptx + ".entry " + &kernel.replacen('{', &format!("{directive} {{"), 1)
    })
}

/// Lets one `atom.add.f16x2` stand in for each compare-and-swap of the sum of two pairs of halves.
pub(crate) fn tear(ptx: &str) -> String {
    let mut lines: Vec<String> = ptx.lines().map(String::from).collect();
    for last in 4..lines.len() {
        if let Some(torn) = torn(&lines[last - 4..=last]) {
            lines[last] = torn;
        }
    }
    lines.join("\n") + "\n"
}

fn torn(lines: &[String]) -> Option<String> {
    let [unpack, low, high, _, swap] = lines else { return None };
    [low, high].iter().all(|line| opcode_of(line) == Some("add.rn.f16")).then_some(())?;
    let addend = unpack.rsplit_once(' ')?.1;
    let (atom, operands) = swap.split_once("cas.b32 ")?;
    let [old, address, guess, _] = operands.split(", ").collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(format!("{atom}add.noftz.f16x2 {old}, {address}, {addend} mov.b32 {guess}, {old};"))
}
