//! Which of a folder's files warpcheck wrote, and nobody has edited since.
//!
//! After a first line with the version, each line has a file's CRC-32 and its name. A line is added
//! before its file is replaced, so that a kill leaves the old and the new contents both listed.

use crate::{
    Error,
    folder::{draft, publish, write_in_folder},
};
use files::Mib;
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Write,
    path::{Component, Path, PathBuf},
};

pub(crate) const FILE_NAME: &str = ".warpcheck-files";
const HEADING: &str = "warpcheck files 1\n";
const KEPT: &str = "kept";
/// warpcheck writes no larger case file or list.
pub(crate) const LIMIT: Mib = Mib(1024);

/// The list of a folder's files, as it was when it was read.
pub struct Ledger {
    folder: PathBuf,
    entries: BTreeSet<(String, u32)>,
    /// A list of this version is there to add to.
    is_begun: bool,
}

/// What became of a file that was to be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Yes,
    /// Someone else wrote or edited the file that has its name.
    KeptTheirs,
}

/// Writes a file under a run's folder. A different file of that name, if it is not warpcheck's own
/// or was edited, is first renamed to end in `.kept`.
pub fn write_own(folder: &Path, name: &str, contents: &[u8]) -> Result<(), Error> {
    if !is_inside(name) {
        return Err(Error::Refused {
            path: folder.into(),
            why: format!("`{name}` is not a file in it"),
        });
    }
    Ledger::read(folder).write(&[(name, contents)])
}

pub(crate) fn is_set_aside(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.as_encoded_bytes().starts_with(KEPT.as_bytes()))
}

impl Ledger {
    /// One that is missing, or of an unknown version, claims nothing.
    pub(crate) fn read(folder: &Path) -> Self {
        let bytes = contents_of(&folder.join(FILE_NAME)).unwrap_or_default();
        let text = files::decode(&bytes);
        let entry = |line: &str| {
            let (sum, name) = line.split_once(' ')?;
            Some((name.to_owned(), u32::from_str_radix(sum, 16).ok().filter(|_| is_inside(name))?))
        };
        let list = text.strip_prefix(HEADING);
        let entries = list.unwrap_or_default().lines().filter_map(entry).collect();
        Self { folder: folder.into(), entries, is_begun: list.is_some() }
    }

    /// Reads or begins the list of a folder that is to be filled with case files.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let mut ledger = Self::read(folder);
        ledger.begin().map(|()| ledger)
    }

    /// Writes a file, unless that would replace someone's work.
    pub fn write_unless_edited(&self, name: &str, contents: &[u8]) -> Result<Written, Error> {
        let sum = crc32fast::hash(contents);
        if self.is_someone_elses(name, sum) {
            return Ok(Written::KeptTheirs);
        }
        if !self.has(name, sum) {
            self.append(&line(name, sum))?;
        }
        write_in_folder(&self.folder.join(name), contents).map(|()| Written::Yes)
    }

    /// Writes these files, after moving other people's out of their way.
    pub(crate) fn write(&mut self, files: &[(&str, &[u8])]) -> Result<(), Error> {
        let (mut added, mut drafts) = (String::new(), Vec::new());
        for &(name, contents) in files {
            let (path, sum) = (self.folder.join(name), crc32fast::hash(contents));
            if self.is_someone_elses(name, sum) {
                set_aside(&path)?;
            }
            if self.entries.insert((name.into(), sum)) {
                added += &line(name, sum);
            }
            drafts.push((draft(&path, |out| out.write_all(contents))?, path));
        }
        if !added.is_empty() {
            self.begin()?;
            self.append(&added)?;
        }
        drafts.into_iter().try_for_each(|(draft, path)| publish(draft, &path))
    }

    /// Deletes its own files that are outdated, and forgets what is no longer there.
    pub(crate) fn sweep(self, is_outdated: impl Fn(&str) -> bool) -> Result<(), Error> {
        // A link is someone's own, whoever wrote what it leads to.
        let remove = |path: &Path| !path.is_symlink() && fs::remove_file(path).is_ok();
        let mut kept = String::new();
        for (name, sum) in &self.entries {
            let path = self.folder.join(name);
            if sum_of(&path) == Some(*sum) && !(is_outdated(name) && remove(&path)) {
                kept += &line(name, *sum);
            }
        }
        let path = self.folder.join(FILE_NAME);
        if !self.is_begun || kept.is_empty() && remove(&path) {
            return Ok(());
        }
        write_in_folder(&path, format!("{HEADING}{kept}").as_bytes())
    }

    fn has(&self, name: &str, sum: u32) -> bool {
        self.entries.contains(&(name.into(), sum))
    }

    /// A pipe, a device or an empty file holds nothing that writing to it could destroy.
    fn is_someone_elses(&self, name: &str, coming_sum: u32) -> bool {
        let path = self.folder.join(name);
        path.metadata().is_ok_and(|it| it.is_dir() || it.len() > 0)
            && !sum_of(&path).is_some_and(|sum| sum == coming_sum || self.has(name, sum))
    }

    fn begin(&mut self) -> Result<(), Error> {
        let path = self.folder.join(FILE_NAME);
        // Another shard may have begun it meanwhile.
        if !self.is_begun && !Self::read(&self.folder).is_begun {
            files::make_folder(&self.folder).map_err(Error::io("make the folder", &self.folder))?;
            if path.metadata().is_ok_and(|it| it.len() > 0) {
                set_aside(&path)?;
            }
            self.append(HEADING)?;
        }
        self.is_begun = true;
        Ok(())
    }

    /// In one write, so that several threads or shards can share the list.
    fn append(&self, lines: &str) -> Result<(), Error> {
        let path = self.folder.join(FILE_NAME);
        (File::options().create(true).append(true).open(&path))
            .and_then(|mut file| file.write_all(lines.as_bytes()))
            .map_err(Error::io("write", path))
    }
}

fn set_aside(path: &Path) -> Result<(), Error> {
    let numbers = [String::new()].into_iter().chain((2..).map(|it: u32| it.to_string()));
    let mut places = numbers.map(|number| path.with_added_extension(format!("{KEPT}{number}")));
    let free = places.find(|place| place.symlink_metadata().is_err()).unwrap_or_default();
    fs::rename(path, free).map_err(Error::io("move aside", path))
}

/// A pipe is not read, as that could wait for ever.
pub(crate) fn contents_of(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| files::read_bytes(path, LIMIT).ok())?
}

fn sum_of(path: &Path) -> Option<u32> {
    contents_of(path).map(|bytes| crc32fast::hash(&bytes))
}

fn is_inside(name: &str) -> bool {
    Path::new(name).components().all(|it| matches!(it, Component::Normal(_)))
}

fn line(name: &str, sum: u32) -> String {
    format!("{sum:08x} {name}\n")
}
