//! The folder that a run writes to.
//!
//! Every file is complete before any replaces an older one, so a kill or a full disk leaves the
//! earlier report whole. Only outdated reproducers and exports that the ledger has are ever deleted.

use crate::{
    Error,
    campaigns::keep_campaign,
    html, json, junit,
    ledger::{self, Ledger},
    markdown,
};
use files::{Draft, HardLinks};
use rustc_hash::FxHashSet;
use schema::Report;
use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

/// The report that the next run into a folder is compared with, if that is not `report.json`.
pub const BASELINE_FILE: &str = "baseline.json";
const REPORT_MARK: &str = "\"warpcheck\":";
const FINDINGS: &str = "findings";
const EXPORTS: &str = "exports";
/// The folders inside it that warpcheck writes to.
pub(crate) const SUBFOLDERS: [&str; 3] = [FINDINGS, EXPORTS, "panics"];
const PAGE_MARK: &str = "<meta name=\"generator\" content=\"warpcheck\">";

type Writer = fn(&Report, &mut dyn Write) -> io::Result<()>;

/// Each file, with text that is near the start of it if warpcheck wrote it. `report.json` comes
/// last, because it is what says that the others are there.
pub(crate) const FILES: [(&str, &str, Writer); 4] = [
    ("index.html", PAGE_MARK, |report, out| out.write_all(html(report, &[]).as_bytes())),
    ("junit.xml", "<testsuites name=\"warpcheck\"", junit::write),
    ("summary.md", "## warpcheck: ", markdown::write),
    (json::FILE_NAME, REPORT_MARK, json::write),
];

/// A report's folder, which no other run can take while this lasts.
pub struct Folder {
    path: PathBuf,
    /// Locked until the folder is dropped.
    _handle: File,
    keeps_reproducers: bool,
    /// The copy of the campaign that is in the folder, if this command is not that campaign.
    campaign_copy: Option<PathBuf>,
    set_aside_earlier: BTreeSet<PathBuf>,
}

impl Folder {
    /// Makes the folder and locks it. This fails at once if a report could not be written there.
    /// A campaign that is there stays, and is first copied whole, with its report.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let folder = Self::open_for_campaign(path)?;
        Ok(Self { campaign_copy: keep_campaign(path)?, ..folder })
    }

    /// As [`Self::open`], for a campaign, which itself resumes or keeps the one that is there.
    pub fn open_for_campaign(path: &Path) -> Result<Self, Error> {
        files::make_folder(path).map_err(Error::io("make the folder", path))?;
        let handle = File::open(path).map_err(Error::io("open", path))?;
        // Some network file systems have no locks, and are no reason not to run.
        if let Err(TryLockError::WouldBlock) = handle.try_lock() {
            let why = "another warpcheck is writing there: give each run its own --out".into();
            return Err(Error::Refused { path: path.into(), why });
        }
        FILES.iter().try_for_each(|(name, mark, _)| check_replaceable(&path.join(name), mark))?;
        let findings = path.join(FINDINGS);
        files::make_folder(&findings).map_err(Error::io("make the folder", findings))?;
        folders_of(path).for_each(|folder| files::remove_drafts(&folder));
        FILES.iter().try_for_each(|(name, ..)| draft(&path.join(name), |_| Ok(())).map(drop))?;
        Ok(Self {
            path: path.into(),
            _handle: handle,
            keeps_reproducers: false,
            campaign_copy: None,
            set_aside_earlier: set_aside_in(path),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Keeps the earlier report's reproducers if the run's own inputs are among them.
    pub fn protect(&mut self, inputs: &[PathBuf]) {
        let Ok(own) = self.path.canonicalize() else { return };
        let mut inputs = inputs.iter().filter_map(|input| input.canonicalize().ok());
        self.keeps_reproducers |=
            inputs.any(|input| input.starts_with(&own) || own.starts_with(input));
    }

    /// Where the work went that was in this command's way, a sentence for each.
    pub fn notes(&self) -> Vec<String> {
        let campaign = self.campaign_copy.iter().map(|copy| {
            let (folder, copy) = (self.path.display(), copy.display());
            format!("the campaign in {folder} is kept whole, with its report, in {copy}")
        });
        let set_aside = set_aside_in(&self.path);
        let edited = set_aside.difference(&self.set_aside_earlier).map(|kept| {
            let (file, kept) = (kept.with_extension(""), kept.display());
            format!("{} was edited or is not warpcheck's, and is kept as {kept}", file.display())
        });
        campaign.chain(edited).collect()
    }

    /// Keeps the report that the next night is compared with, or with `None` drops it.
    pub fn set_baseline(&self, baseline: Option<&Report>) -> Result<(), Error> {
        let path = self.path.join(BASELINE_FILE);
        check_replaceable(&path, REPORT_MARK)?;
        match baseline {
            Some(baseline) => publish(draft(&path, |out| json::write(baseline, out))?, &path),
            None => fs::remove_file(&path).map_err(Error::io("remove", path)),
        }
    }

    pub fn write(&self, report: &Report) -> Result<(), Error> {
        let mut reproducers = Vec::new();
        for finding in report.findings.iter().filter(|it| !it.reproducer_text.is_empty()) {
            reproducer_path(&self.path, &finding.reproducer)?;
            reproducers.push((finding.reproducer.as_str(), finding.reproducer_text.as_bytes()));
        }
        let mut drafts = Vec::new();
        for (name, _, write) in FILES {
            let path = self.path.join(name);
            drafts.push((draft(&path, |out| write(report, out))?, path));
        }
        let mut ledger = Ledger::read(&self.path);
        ledger.write(&reproducers)?;
        drafts.into_iter().try_for_each(|(draft, path)| publish(draft, &path))?;
        let current: FxHashSet<_> = report.findings.iter().map(|it| stem(&it.reproducer)).collect();
        let is_campaigns =
            |name: &str| self.campaign_copy.as_ref().is_some_and(|copy| copy.join(name).exists());
        ledger.sweep(|name| {
            matches!(name.split_once('/'), Some((FINDINGS | EXPORTS, _)))
                && !(self.keeps_reproducers || current.contains(&stem(name)) || is_campaigns(name))
        })
    }
}

fn folders_of(folder: &Path) -> impl Iterator<Item = PathBuf> {
    [folder.into()].into_iter().chain(SUBFOLDERS.map(|name| folder.join(name)))
}

fn set_aside_in(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = folders_of(folder).flat_map(fs::read_dir).flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| ledger::is_set_aside(path)).collect()
}

fn stem(name: &str) -> Option<&OsStr> {
    Path::new(name).file_stem()
}

/// Fails if there is a file without this mark near its start.
pub fn check_replaceable(path: &Path, mark: &str) -> Result<(), Error> {
    if !files::destination(path).symlink_metadata().is_ok_and(|it| it.is_file()) {
        return Ok(());
    }
    let start = files::read_start(path, 512).map_err(Error::io("read", path))?;
    if !start.is_empty() && !files::decode(&start).contains(mark) {
        let why = "warpcheck did not write this file and will not replace it: choose another path";
        return Err(Error::Refused { path: path.into(), why: why.into() });
    }
    Ok(())
}

/// Writes a page, unless that would replace one that is not a report.
pub fn write_page(path: &Path, html: &str) -> Result<(), Error> {
    check_replaceable(path, PAGE_MARK)?;
    write_atomically(path, html.as_bytes())
}

/// A stored report's names are not trusted to stay inside its folder.
pub(crate) fn reproducer_path(folder: &Path, name: &str) -> Result<PathBuf, Error> {
    let is_plain = |name: &str| !name.is_empty() && !name.starts_with('.') && !name.contains('/');
    match name.split_once('/') {
        Some((FINDINGS, file)) if is_plain(file) => Ok(folder.join(name)),
        _ => {
            let why = format!("the reproducer `{name}` is not a file in {FINDINGS}/");
            Err(Error::Refused { path: folder.into(), why })
        }
    }
}

/// [`files::write`], with the path in its error.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<(), Error> {
    files::write(path, contents).map_err(Error::io("write", path))
}

/// Writes a file whose name warpcheck chose, in a folder that the user named.
pub fn write_in_folder(path: &Path, contents: &[u8]) -> Result<(), Error> {
    publish(draft(path, |out| out.write_all(contents))?, path)
}

pub(crate) fn draft(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<Draft, Error> {
    Draft::new(path, HardLinks::Leave, fill).map_err(Error::io("write", path))
}

pub(crate) fn publish(draft: Draft, path: &Path) -> Result<(), Error> {
    draft.publish().map_err(Error::io("write", path))
}
