//! The report that a run is compared with.
//!
//! With `--out X --baseline X`, each night replaces its own baseline. So that a regression is not
//! accepted by running twice, the last green report stays in the folder until the next.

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
}

impl Baseline {
    /// `may_be_missing` is for a nightly job, whose first run has nothing to compare with.
    pub(crate) fn read(path: &Path, out: &Path, may_be_missing: bool) -> Result<Self> {
        let resolved =
            |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let is_in_out = [out, &render::report_file(out)].map(resolved).contains(&resolved(path));
        let kept = out.join(render::BASELINE_FILE);
        let source = if is_in_out && kept.exists() { &kept } else { path };
        Ok(match may_be_missing && !render::report_file(source).exists() {
            true => Self { report: None, missing_at: Some(path.into()), is_in_out },
            false => Self { report: Some(render::read(source)?), missing_at: None, is_in_out },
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
            (Some(baseline), Standing::Green) => triage::carried_over(baseline, report),
            (Some(baseline), _) => Some(baseline.clone()),
            // Without known issues the first night has every old failure, and must be accepted.
            (None, Standing::Red) if has_known => {
                Some(Report { schema: report.schema, ..Report::default() })
            }
            (None, _) => None,
        };
        if kept.is_some() && report.standing() == Standing::Red {
            let note = "this run does not become the baseline: to accept it, run once with --baseline none";
            report.notes.push(note.into());
        }
        let kept = kept.map(|it| Report { is_kept_baseline: true, ..it });
        let written = folder.write(report, kept.as_ref());
        for note in folder.notes() {
            crate::terminal::remark(&format!("note: {}", crate::terminal::plain(&note)));
        }
        Ok(written?)
    }
}
