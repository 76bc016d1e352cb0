//! `warpcheck report`.

use crate::{Status, baseline::Baseline, session::status_of, summary, terminal};
use anyhow::{Context, Result};
use clap::Subcommand;
use render::{Folder, plural};
use schema::Standing;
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
        /// An earlier report: the merge fails if a case is worse than there, or is no longer judged
        #[arg(long, value_name = "REPORT")]
        baseline: Option<PathBuf>,
        #[arg(required = true)]
        shards: Vec<PathBuf>,
    },
    /// Show what changed between two reports; exits with 1 if something got worse
    Diff {
        old: PathBuf,
        new: PathBuf,
        /// Also list what is still failing, and the failures of OLD whose cases NEW did not judge
        #[arg(long)]
        all: bool,
    },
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
            Self::Diff { old, new, all } => diff(&old, &new, all),
            Self::Html { out, reports } => html(out, &reports).map(|()| Status::Clean),
            Self::Schema => terminal::print_verbatim(&render::schema()).map(|()| Status::Clean),
        }
    }
}

fn merge(out: &Path, baseline: Option<&Path>, shards: &[PathBuf]) -> Result<Status> {
    let mut whole = render::merge(shards)?;
    let baseline = baseline.map(|path| Baseline::read(path, out, false)).transpose()?;
    let baseline = baseline.unwrap_or_default();
    baseline.compare(&mut whole);
    baseline.write(&Folder::open(out)?, &mut whole, false)?;
    terminal::print(&summary::of(&whole, out))?;
    Ok(status_of(&whole))
}

fn diff(old: &Path, new: &Path, lists_all: bool) -> Result<Status> {
    let mut current = render::read(new)?;
    let earlier_notes = current.notes.len();
    triage::compare(&render::read(old)?, &mut current);
    let changes = current.changes.clone().unwrap_or_default();
    let mut groups = vec![("new", &changes.new), ("fixed", &changes.fixed)];
    if lists_all {
        groups.extend([
            ("still failing", &changes.still_failing),
            ("not judged", &changes.not_judged),
        ]);
    }
    let mut text = String::new();
    for (label, list) in groups {
        for change in list {
            let label = if change.failed_otherwise { "fails in another way" } else { label };
            let known = if change.known { ", known" } else { "" };
            let (kind, cases) = (change.kind, plural(change.cases, "case"));
            let schema::Change { title, compiler, example, .. } = change;
            let line =
                format!("{label}: {kind}: {title} ({compiler}{known}, {cases}, such as {example})");
            text += &(terminal::plain(&line) + "\n");
        }
    }
    text.extend(changes.lost.iter().map(summary::describe_loss));
    text.extend(current.notes[earlier_notes..].iter().map(|note| format!("note: {note}\n")));
    if let Standing::Partial | Standing::Empty(_) = current.standing() {
        text += &format!(
            "note: {}: {}\n",
            terminal::plain(&new.display().to_string()),
            render::headline(&current)
        );
    }
    terminal::print(&format!("{text}{}\n", render::change_counts(&changes)))?;
    Ok(status_of(&current))
}

fn html(out: Option<PathBuf>, paths: &[PathBuf]) -> Result<()> {
    let nights = paths.iter().map(|path| render::read(path).map(|report| (report, path)));
    let mut nights = nights.collect::<Result<Vec<_>, _>>()?;
    nights.sort_by(|(a, _), (b, _)| a.started.cmp(&b.started));
    let (mut latest, stored_at) = nights.pop().context("no report was given")?;
    let earlier: Vec<_> = nights.into_iter().map(|(report, _)| report).collect();
    if let Some(previous) = earlier.last() {
        triage::compare(previous, &mut latest);
    }
    let Some(out) = out else { return terminal::print_verbatim(&render::html(&latest, &earlier)) };
    let is_page = |path: &Path| path.extension().is_some_and(|it| it == "html" || it == "htm");
    let is_file =
        is_page(&out) || is_page(&files::destination(&out)) || (out.exists() && !out.is_dir());
    let page = if is_file { out } else { out.join("index.html") };
    point_at_reproducers(&mut latest, stored_at, &page)?;
    render::write_page(&page, &render::html(&latest, &earlier))?;
    terminal::print(&format!("Report: {}\n", page.display()))
}

/// Makes a stored report's links and commands work from the folder of a page that is elsewhere.
fn point_at_reproducers(report: &mut schema::Report, stored_at: &Path, page: &Path) -> Result<()> {
    let (mut stored_in, mut page_in) =
        (std::path::absolute(stored_at)?, std::path::absolute(page)?);
    page_in.pop();
    if !stored_in.is_dir() {
        stored_in.pop();
    }
    let way = pathdiff::diff_paths(&stored_in, page_in).unwrap_or(stored_in);
    for finding in &mut report.findings {
        let moved = way.join(&finding.reproducer).to_string_lossy().into_owned();
        finding.command =
            finding.command.replacen(&finding.reproducer, &shlex::try_quote(&moved)?, 1);
        finding.reproducer = moved;
    }
    Ok(())
}
