//! The folder that a run writes to.
//!
//! Every file is complete before any replaces an older one, so a kill or a full disk leaves the
//! earlier report whole. Only outdated reproducers and exports that the ledger has are ever deleted.

use crate::{Error, html, json, junit, ledger::Ledger, markdown};
use rustc_hash::FxHashSet;
use schema::Report;
use std::{
    ffi::OsStr,
    fs::{self, File, Permissions, TryLockError},
    io::{self, BufWriter, Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};
use tempfile::{NamedTempFile, TempPath};

const FINDINGS: &str = "findings";
const EXPORTS: &str = "exports";
const PAGE_MARK: &str = "<meta name=\"generator\" content=\"warpcheck\">";
const TEMPORARY_PREFIX: &str = ".warpcheck-partial-";

type Writer = fn(&Report, &mut dyn Write) -> io::Result<()>;

/// Each file, with text that is near the start of it if warpcheck wrote it. `report.json` comes
/// last, because it is what says that the others are there.
const FILES: [(&str, &str, Writer); 4] = [
    ("index.html", PAGE_MARK, |report, out| out.write_all(html(report, &[]).as_bytes())),
    ("junit.xml", "<testsuites name=\"warpcheck\"", junit::write),
    ("summary.md", "## warpcheck: ", markdown::write),
    (json::FILE_NAME, "\"warpcheck\":", json::write),
];

pub struct Folder {
    path: PathBuf,
    /// Locked until the folder is dropped.
    _handle: File,
    keeps_reproducers: bool,
}

impl Folder {
    /// Makes the folder and locks it. This fails at once if a report could not be written there.
    pub fn open(path: &Path) -> Result<Self, Error> {
        fs::create_dir_all(path).map_err(Error::io("make the folder", path))?;
        let handle = File::open(path).map_err(Error::io("open", path))?;
        // Some network file systems have no locks, and are no reason not to run.
        if let Err(TryLockError::WouldBlock) = handle.try_lock() {
            let why = "another warpcheck is writing there: give each run its own --out".into();
            return Err(Error::Refused { path: path.into(), why });
        }
        FILES.iter().try_for_each(|(name, mark, _)| check_replaceable(&path.join(name), mark))?;
        let findings = path.join(FINDINGS);
        fs::create_dir_all(&findings).map_err(Error::io("make the folder", findings))?;
        let folder = Self { path: path.into(), _handle: handle, keeps_reproducers: false };
        folder.remove_leftovers();
        stage(path, path, |_| Ok(()))?;
        Ok(folder)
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

    pub fn write(&self, report: &Report) -> Result<(), Error> {
        let (mut staged, mut reproducers) = (Vec::new(), Vec::new());
        for finding in report.findings.iter().filter(|it| !it.reproducer_text.is_empty()) {
            let path = reproducer_path(&self.path, &finding.reproducer)?;
            let text = finding.reproducer_text.as_bytes();
            staged.push((stage(&self.path, &path, |out| out.write_all(text))?, path));
            reproducers.push((finding.reproducer.as_str(), text));
        }
        for (name, _, write) in FILES {
            let path = self.path.join(name);
            staged.push((stage(&self.path, &path, |out| write(report, out))?, path));
        }
        let mut ledger = Ledger::read(&self.path);
        ledger.make_room(&reproducers)?;
        staged.into_iter().try_for_each(|(file, path)| publish(file, &path))?;
        let current: FxHashSet<_> = report.findings.iter().map(|it| stem(&it.reproducer)).collect();
        ledger.sweep(|name| {
            let is_of_a_finding = matches!(name.split_once('/'), Some((FINDINGS | EXPORTS, _)));
            is_of_a_finding && !self.keeps_reproducers && !current.contains(&stem(name))
        })
    }

    /// What a killed run had half written.
    fn remove_leftovers(&self) {
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn stem(name: &str) -> Option<&OsStr> {
    Path::new(name).file_stem()
}

/// Fails if there is a file without this mark near its start.
pub fn check_replaceable(path: &Path, mark: &str) -> Result<(), Error> {
    let mut start = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(512).read_to_end(&mut start));
        read.map_err(Error::io("read", path))?;
    }
    if !start.is_empty() && !String::from_utf8_lossy(&start).contains(mark) {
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

/// Replaces a file with complete new contents, or leaves it as it was.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<(), Error> {
    write_through(parent(path), path, contents)
}

/// What a kill leaves half written is in `folder`, where the next run looks for it.
pub(crate) fn write_through(folder: &Path, path: &Path, contents: &[u8]) -> Result<(), Error> {
    fs::create_dir_all(parent(path)).map_err(Error::io("make the folder", parent(path)))?;
    publish(stage(folder, path, |out| out.write_all(contents))?, path)
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."))
}

fn stage(
    folder: &Path,
    destination: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<TempPath, Error> {
    let attempt = || -> io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(TEMPORARY_PREFIX).permissions(Permissions::from_mode(0o666));
        let mut out = BufWriter::new(builder.tempfile_in(folder)?);
        write(&mut out)?;
        out.into_inner().map_err(|error| error.into_error())
    };
    attempt().map(NamedTempFile::into_temp_path).map_err(Error::io("write", destination))
}

fn publish(file: TempPath, path: &Path) -> Result<(), Error> {
    file.persist(path).map_err(|failure| Error::io("write", path)(failure.error))
}
