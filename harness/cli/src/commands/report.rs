//! `warpcheck report`.

use crate::{Status, session::status_of, summary, terminal};
use anyhow::Result;
use clap::Subcommand;
use report::{Folder, plural};
use std::path::{Path, PathBuf};

#[derive(Subcommand)]
#[command(after_help = "\
A report is given by its folder or its report.json.

Examples:
  warpcheck report merge -o reports/all reports/shard-*
  warpcheck report diff reports/monday reports/tuesday
  warpcheck report html -o trend.html reports/2026-*")]
pub(crate) enum Report {
    /// Join the reports of all the shards of one run
    Merge {
        /// The folder for the joined report
        #[arg(short, long, value_name = "DIR")]
        out: PathBuf,
        /// An earlier report: only failures that it does not have fail the merge
        #[arg(long, value_name = "REPORT")]
        baseline: Option<PathBuf>,
        #[arg(required = true)]
        shards: Vec<PathBuf>,
    },
    /// Sort failures into new, fixed and still failing; exits with 1 if any is new
    Diff { old: PathBuf, new: PathBuf },
    /// Render the latest of the reports, with the trend over all of them
    Html {
        /// A file ending in .html, or a folder for index.html [default: standard output]
        #[arg(short, long, value_name = "PATH")]
        out: Option<PathBuf>,
        #[arg(required = true)]
        reports: Vec<PathBuf>,
    },
    /// Print the JSON Schema of report.json
    Schema,
}

impl Report {
    pub(super) fn run(self) -> Result<Status> {
        match self {
            Self::Merge { out, baseline, shards } => merge(&out, baseline.as_deref(), &shards),
            Self::Diff { old, new } => diff(&old, &new),
            Self::Html { out, reports } => html(out, &reports).map(|()| Status::Clean),
            Self::Schema => terminal::print_verbatim(&report::schema()).map(|()| Status::Clean),
        }
    }
}

fn merge(out: &Path, baseline: Option<&Path>, shards: &[PathBuf]) -> Result<Status> {
    let mut whole = report::merge(shards)?;
    if let Some(baseline) = baseline {
        whole.changes = Some(report::diff(&report::read(baseline)?, &whole));
    }
    Folder::open(out)?.write(&whole)?;
    terminal::print(&summary::of(&whole, out))?;
    Ok(status_of(&whole))
}

fn diff(old: &Path, new: &Path) -> Result<Status> {
    let mut current = report::read(new)?;
    let changes = report::diff(&report::read(old)?, &current);
    let mut text = String::new();
    for (label, list) in [
        ("new", &changes.new),
        ("fixed", &changes.fixed),
        ("still failing", &changes.still_failing),
        ("not judged", &changes.not_judged),
    ] {
        for change in list {
            let (kind, cases) = (change.kind, plural(change.cases, "case"));
            let verdict::Change { title, compiler, example, .. } = change;
            let line = format!("{label}: {kind}: {title} ({compiler}, {cases}, such as {example})");
            text += &(terminal::plain(&line) + "\n");
        }
    }
    terminal::print(&format!("{text}{}\n", summary::change_counts(&changes)))?;
    current.changes = Some(changes);
    Ok(if current.new_findings().next().is_some() { Status::Findings } else { Status::Clean })
}

fn html(out: Option<PathBuf>, paths: &[PathBuf]) -> Result<()> {
    let mut nights = paths.iter().map(|path| report::read(path)).collect::<Result<Vec<_>, _>>()?;
    nights.sort_by(|a, b| a.started.cmp(&b.started));
    let mut latest = nights.pop().unwrap_or_default();
    if let Some(previous) = nights.last() {
        latest.changes = Some(report::diff(previous, &latest));
    }
    let page = report::html(&latest, &nights);
    let Some(out) = out else { return terminal::print_verbatim(&page) };
    let is_file = out.extension().is_some_and(|it| it == "html" || it == "htm");
    let path = if is_file { out } else { out.join("index.html") };
    report::write_atomically(&path, page.as_bytes())?;
    terminal::print(&format!("Report: {}\n", path.display()))
}
