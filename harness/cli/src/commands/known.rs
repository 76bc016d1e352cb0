//! `warpcheck known`.

use crate::{
    Status,
    terminal::{self, plain},
};
use anyhow::{Context, Result};
use clap::Subcommand;
use files::Editable;
use render::plural;
use std::path::{Path, PathBuf};
use triage::{Edit, Effect, KnownIssues};

#[derive(Subcommand)]
#[command(after_help = "\
Example:
  warpcheck run --compiler llc-22 --out reports/today
  warpcheck known update known-issues.toml reports/today")]
pub(crate) enum Known {
    /// Record the failures of reports in a known-issues file, and drop those that are fixed
    ///
    /// Reasons, links and comments stay, and so do the cases that the reports did not judge.
    Update {
        /// The known-issues file. It is made if there is none
        file: PathBuf,
        /// Reports of runs or campaigns, each given by its folder or its report.json
        #[arg(required = true)]
        reports: Vec<PathBuf>,
        /// Show what would change, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Known {
    pub(super) fn run(self) -> Result<Status> {
        let Self::Update { file, reports, dry_run } = self;
        let cannot = |verb| format!("cannot {verb} {}", file.display());
        let existing = file.exists().then(|| Editable::read(&file));
        let existing = existing.transpose().with_context(|| cannot("read"))?;
        let (text, known): (&str, KnownIssues) = match &existing {
            Some(existing) => (&existing.text, judge::read_toml(&file)?),
            None => Default::default(),
        };
        let reports = reports.iter().map(|path| render::read_with_reproducers(path));
        let reports = reports.collect::<Result<Vec<_>, _>>()?;
        let (updated, edits) = triage::update(text, &known, &reports, &std::env::current_dir()?)
            .with_context(|| cannot("update"))?;
        if !dry_run && updated != text {
            match &existing {
                Some(existing) => existing.save(&updated),
                None => files::write(&file, updated.as_bytes()),
            }
            .with_context(|| cannot("write"))?;
        }
        let listed: String = edits.iter().map(describe).collect();
        terminal::print(&(listed + &total(&edits, &file, dry_run)))?;
        Ok(Status::Clean)
    }
}

fn describe(edit: &Edit) -> String {
    let effect = match edit.effect {
        Effect::New => "new",
        Effect::Updated => "updated",
        Effect::Fixed => "fixed",
    };
    let Edit { kind, signature, compiler, .. } = edit;
    let mut text = plain(&format!("{effect}: {kind}: {signature} ({compiler})")) + "\n";
    let groups = [
        (&edit.added, "added"),
        (&edit.changed, "failing in another way"),
        (&edit.removed, "removed"),
    ];
    for (ids, what) in groups {
        if let Some(first) = ids.first() {
            text +=
                &format!("    {} {what}, such as {}\n", plural(ids.len(), "case"), plain(first));
        }
    }
    text
}

fn total(edits: &[Edit], file: &Path, is_dry_run: bool) -> String {
    let file = plain(&file.display().to_string());
    let [new, updated, fixed] = [Effect::New, Effect::Updated, Effect::Fixed]
        .map(|effect| edits.iter().filter(|edit| edit.effect == effect).count());
    let counts = format!("{}, {updated} updated, {fixed} fixed", plural(new, "new issue"));
    match is_dry_run {
        _ if edits.is_empty() => format!("No issue of {file} changed.\n"),
        true => format!("{file} would have {counts}.\n"),
        false => format!("{file} has {counts}.\n"),
    }
}
