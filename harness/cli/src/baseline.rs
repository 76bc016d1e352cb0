//! The report that a run is compared with.
//!
//! With `--out X --baseline X`, each night replaces its own baseline. So that a regression is not
//! accepted by running twice, the last green report is kept in the folder, whatever else is written
//! there, until the next green night or `--baseline none`.

use anyhow::Result;
use render::Folder;
use schema::{Report, Standing};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(crate) struct Baseline {
    /// `None` without `--baseline`, and on a first night.
    pub report: Option<Report>,
    /// Where a first night looked for it.
    missing_at: Option<PathBuf>,
    /// The run writes its report over it.
    is_in_out: bool,
    /// `--baseline none`, which makes this run's report the baseline of its folder.
    starts_afresh: bool,
}

impl Baseline {
    /// `may_be_missing` is for a nightly job, whose first run has nothing to compare with.
    pub(crate) fn read(path: &Path, out: &Path, may_be_missing: bool) -> Result<Self> {
        if crate::config::is_none(path) {
            return Ok(Self { starts_afresh: true, ..Self::default() });
        }
        let resolved =
            |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let is_in_out = [out, &render::report_file(out)].map(resolved).contains(&resolved(path));
        let kept = out.join(render::BASELINE_FILE);
        let source = if is_in_out && kept.exists() { &kept } else { path };
        let is_missing = may_be_missing && !render::report_file(source).exists();
        let report = (!is_missing).then(|| render::read(source)).transpose()?;
        Ok(Self {
            report,
            missing_at: is_missing.then(|| path.into()),
            is_in_out,
            starts_afresh: false,
        })
    }

    /// Sets the report's changes.
    pub(crate) fn compare(&self, report: &mut Report) {
        if let Some(baseline) = &self.report {
            triage::compare(baseline, report);
        }
        let note = |path: &PathBuf| format!("there is no baseline at {} yet", path.display());
        report.notes.extend(self.missing_at.iter().map(note));
    }

    /// Writes the report, and beside it what the next night must be compared with instead.
    pub(crate) fn write(
        &self,
        folder: &Folder,
        report: &mut Report,
        has_known: bool,
    ) -> Result<()> {
        let kept = match (&self.report, report.standing()) {
            _ if !self.is_in_out => None,
            (Some(baseline), Standing::Green) => Some(triage::carried_over(baseline, report)),
            (Some(baseline), _) => Some(baseline.clone()),
            // Without known issues the first night has every old failure, and must be accepted.
            (None, Standing::Red) if has_known => {
                Some(Report { schema: report.schema, ..Report::default() })
            }
            (None, Standing::Green | Standing::Red) => Some(report.clone()),
            (None, _) => None,
        };
        if self.is_in_out
            && (self.report.is_some() || has_known)
            && report.standing() == Standing::Red
        {
            let note = "this run does not become the baseline: to accept it, run once with --baseline none";
            report.notes.push(note.into());
        }
        let is_kept = || {
            render::read(&folder.path().join(render::BASELINE_FILE))
                .is_ok_and(|it| it.is_kept_baseline)
        };
        if kept.is_some() || (self.starts_afresh && is_kept()) {
            folder.set_baseline(kept.map(|it| Report { is_kept_baseline: true, ..it }).as_ref())?;
        }
        let written = folder.write(report);
        for note in folder.notes() {
            crate::terminal::remark(&format!("note: {}", crate::terminal::plain(&note)));
        }
        Ok(written?)
    }
}
