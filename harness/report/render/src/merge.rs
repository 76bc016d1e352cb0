//! Joins the reports of shards into the report of the whole run.

use crate::{Error, folder::reproducer_path, json, ledger};
use schema::{Finding, Progress, Report, Shard};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// Reads the shards, each given by its folder or its `report.json`, with their reproducers.
pub fn merge(paths: &[PathBuf]) -> Result<Report, Error> {
    let shards: Result<Vec<_>, Error> =
        paths.iter().map(|path| Ok((&**path, read_with_reproducers(path)?))).collect();
    let mut shards = shards?;
    shards.sort_by_key(|(_, report)| shard_of(report).index);
    check_fit(&shards)?;
    let mut reports = shards.into_iter().map(|(_, report)| report);
    let mut whole = reports.next().unwrap_or_default();
    let mut findings: BTreeMap<String, Finding> =
        whole.findings.drain(..).map(|finding| (finding.id.clone(), finding)).collect();
    for part in reports {
        part.findings.into_iter().for_each(|finding| finding.join(&mut findings));
        whole.cases.extend(part.cases);
        whole.partial |= part.partial;
        if let Some((sum, changes)) = whole.changes.as_mut().zip(part.changes) {
            sum.add_shard(changes);
        }
        whole.started = whole.started.min(part.started);
        whole.timings.cpu_seconds += part.timings.cpu_seconds;
        whole.timings.wall_seconds = whole.timings.wall_seconds.max(part.timings.wall_seconds);
        whole.progress = add_progress(&whole.progress, &part.progress);
        add_missing(&mut whole.notes, part.notes);
        add_missing(&mut whole.devices, part.devices);
        add_missing(&mut whole.assemblers, part.assemblers);
        add_missing(&mut whole.fixed_known_issues, part.fixed_known_issues);
    }
    whole.findings = findings.into_values().collect();
    // One shard's example may pass while another shard still has the issue.
    whole.fixed_known_issues.retain(|fixed| {
        let mut own = whole.findings.iter().filter(|finding| finding.compiler == fixed.compiler);
        !own.any(|it| it.known.iter().chain(&it.resembles).any(|it| it.reason == fixed.reason))
    });
    whole.shard = None;
    whole.sort();
    Ok(whole)
}

/// Reads a report, given its file or its folder, and the text of its reproducers.
pub fn read_with_reproducers(path: &Path) -> Result<Report, Error> {
    let mut report = json::read(path)?;
    let file = json::report_file(path);
    for finding in &mut report.findings {
        let path = reproducer_path(file.parent().unwrap_or(path), &finding.reproducer)?;
        finding.reproducer_text =
            files::read_text(&path, ledger::LIMIT).map_err(Error::io("read", path))?;
    }
    Ok(report)
}

/// A run without `--shard` is the only shard of itself.
fn shard_of(report: &Report) -> Shard {
    report.shard.unwrap_or(Shard { index: 0, count: 1 })
}

fn baseline_of(report: &Report) -> Option<&str> {
    report.changes.as_ref().map(|changes| changes.baseline_started.as_str())
}

/// The shards are in order.
fn check_fit(shards: &[(&Path, Report)]) -> Result<(), Error> {
    let Some((first_path, first)) = shards.first() else {
        return Err(Error::Merge("no shard was given".into()));
    };
    let count = shard_of(first).count;
    for (path, report) in shards {
        let differences = [
            ("shard count", shard_of(report).count != count),
            ("baseline", baseline_of(report) != baseline_of(first)),
            ("seed", report.seed != first.seed),
            ("version of warpcheck", report.warpcheck != first.warpcheck),
            ("compiler or compiler version", report.compilers != first.compilers),
            ("selection of cases, targets or devices", report.selection != first.selection),
        ];
        if let Some((what, _)) = differences.iter().find(|(_, differs)| *differs) {
            let (shard, path, first_path) =
                (shard_of(report), path.display(), first_path.display());
            return Err(Error::Merge(format!(
                "shard {shard} in {path} is mismatched: it has another {what} than {first_path}"
            )));
        }
    }
    if let Some([(a, report), (b, _)]) =
        shards.windows(2).find(|pair| shard_of(&pair[0].1) == shard_of(&pair[1].1))
    {
        let (shard, a, b) = (shard_of(report), a.display(), b.display());
        return Err(Error::Merge(format!("shard {shard} is repeated: in {a} and in {b}")));
    }
    let is_absent =
        |index: &u32| shards.binary_search_by_key(index, |(_, it)| shard_of(it).index).is_err();
    let missing: Vec<_> =
        (0..count).filter(is_absent).take(20).map(|n| format!("{n}/{count}")).collect();
    match &missing[..] {
        [] => Ok(()),
        [only] => Err(Error::Merge(format!("shard {only} is missing"))),
        _ => Err(Error::Merge(format!("shards {} are missing", missing.join(", ")))),
    }
}

fn add_missing<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !all.contains(&item) {
            all.push(item);
        }
    }
}

/// Cases add up. Shards find the same causes, so the larger count of findings is a lower bound.
fn add_progress(a: &[Progress], b: &[Progress]) -> Vec<Progress> {
    let (longer, shorter) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let add = |point: &Progress| {
        let reached = shorter.iter().rfind(|other| other.seconds <= point.seconds);
        let (cases, findings) = reached.map_or((0, 0), |other| (other.cases, other.findings));
        Progress { cases: point.cases + cases, findings: point.findings.max(findings), ..*point }
    };
    longer.iter().map(add).collect()
}
