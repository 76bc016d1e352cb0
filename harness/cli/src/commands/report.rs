//! `warpcheck report`.

use crate::{Status, session::status_of, summary, terminal};
use anyhow::{Context, Result};
use clap::Subcommand;
use render::{Folder, plural};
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
            Self::Schema => terminal::print_verbatim(&render::schema()).map(|()| Status::Clean),
        }
    }
}

fn merge(out: &Path, baseline: Option<&Path>, shards: &[PathBuf]) -> Result<Status> {
    let mut whole = render::merge(shards)?;
    if let Some(baseline) = baseline {
        whole.changes = Some(render::diff(&render::read(baseline)?, &whole));
    }
    crate::session::write_report(&Folder::open(out)?, &whole)?;
    terminal::print(&summary::of(&whole, out))?;
    Ok(status_of(&whole))
}

fn diff(old: &Path, new: &Path) -> Result<Status> {
    let mut current = render::read(new)?;
    let changes = render::diff(&render::read(old)?, &current);
    let mut text = String::new();
    for (label, list) in [
        ("new", &changes.new),
        ("fixed", &changes.fixed),
        ("still failing", &changes.still_failing),
        ("not judged", &changes.not_judged),
    ] {
        for change in list {
            let (kind, cases) = (change.kind, plural(change.cases, "case"));
            let schema::Change { title, compiler, example, .. } = change;
            let line = format!("{label}: {kind}: {title} ({compiler}, {cases}, such as {example})");
            text += &(terminal::plain(&line) + "\n");
        }
    }
    terminal::print(&format!("{text}{}\n", render::change_counts(&changes)))?;
    current.changes = Some(changes);
    Ok(if current.new_findings().next().is_some() { Status::Findings } else { Status::Clean })
}

fn html(out: Option<PathBuf>, paths: &[PathBuf]) -> Result<()> {
    let nights = paths.iter().map(|path| render::read(path).map(|report| (report, path)));
    let mut nights = nights.collect::<Result<Vec<_>, _>>()?;
    nights.sort_by(|(a, _), (b, _)| a.started.cmp(&b.started));
    let (mut latest, stored_at) = nights.pop().context("no report was given")?;
    let earlier: Vec<_> = nights.into_iter().map(|(report, _)| report).collect();
    if let Some(previous) = earlier.last() {
        latest.changes = Some(render::diff(previous, &latest));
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
