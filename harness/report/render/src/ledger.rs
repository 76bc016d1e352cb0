//! Which of a folder's reproducers and exports warpcheck wrote, and nobody has edited since.
//!
//! After a first line with the version, each line has a file's CRC-32 and its name. A line is added
//! before its file is replaced, so that a kill leaves the old and the new contents both listed.

use crate::{
    Error,
    folder::{write_atomically, write_through},
};
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Write,
    path::{Component, Path, PathBuf},
};

const FILE_NAME: &str = ".warpcheck-files";
const HEADING: &str = "warpcheck files 1\n";

pub(crate) struct Ledger {
    folder: PathBuf,
    entries: BTreeSet<(String, u32)>,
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
    Ledger::read(folder).make_room(&[(name, contents)])?;
    write_through(folder, &folder.join(name), contents)
}

impl Ledger {
    /// One that is missing, or of an unknown version, claims nothing.
    pub(crate) fn read(folder: &Path) -> Self {
        let text = fs::read_to_string(folder.join(FILE_NAME)).unwrap_or_default();
        let entry = |line: &str| {
            let (sum, name) = line.split_once(' ')?;
            Some((name.to_owned(), u32::from_str_radix(sum, 16).ok().filter(|_| is_inside(name))?))
        };
        let lines = text.strip_prefix(HEADING).unwrap_or_default().lines();
        Self { folder: folder.into(), entries: lines.filter_map(entry).collect() }
    }

    fn sum_on_disk(&self, name: &str) -> Option<u32> {
        let path = Some(self.folder.join(name)).filter(|path| path.is_file())?;
        fs::read(path).ok().map(|bytes| crc32fast::hash(&bytes))
    }

    /// Claims these files with their coming contents, and moves other people's out of their way.
    pub(crate) fn make_room(&mut self, files: &[(&str, &[u8])]) -> Result<(), Error> {
        let is_fresh = self.entries.is_empty();
        let mut added = String::new();
        for &(name, contents) in files {
            let sum = crc32fast::hash(contents);
            if self.entries.insert((name.into(), sum)) {
                added += &line(name, sum);
            }
            let path = self.folder.join(name);
            let is_own = |sum| self.entries.contains(&(name.into(), sum));
            if path.exists() && !self.sum_on_disk(name).is_some_and(is_own) {
                let numbers =
                    [String::new()].into_iter().chain((2..).map(|it: u32| it.to_string()));
                let mut places = numbers.map(|it| self.folder.join(format!("{name}.kept{it}")));
                let free = places.find(|place| !place.exists()).unwrap_or_default();
                fs::rename(&path, free).map_err(Error::io("move aside", path))?;
            }
        }
        let path = self.folder.join(FILE_NAME);
        match is_fresh {
            _ if added.is_empty() => Ok(()),
            true => write_atomically(&path, format!("{HEADING}{added}").as_bytes()),
            false => (File::options().append(true).open(&path))
                .and_then(|mut file| file.write_all(added.as_bytes()))
                .map_err(Error::io("write", path)),
        }
    }

    /// Deletes its own files that are outdated, and forgets what is no longer there.
    pub(crate) fn sweep(self, is_outdated: impl Fn(&str) -> bool) -> Result<(), Error> {
        let mut kept = String::new();
        for (name, sum) in
            self.entries.iter().filter(|(name, sum)| self.sum_on_disk(name) == Some(*sum))
        {
            if !is_outdated(name) || fs::remove_file(self.folder.join(name)).is_err() {
                kept += &line(name, *sum);
            }
        }
        let path = self.folder.join(FILE_NAME);
        if kept.is_empty() {
            let _ = fs::remove_file(path);
            return Ok(());
        }
        write_atomically(&path, format!("{HEADING}{kept}").as_bytes())
    }
}

fn is_inside(name: &str) -> bool {
    Path::new(name).components().all(|it| matches!(it, Component::Normal(_)))
}

fn line(name: &str, sum: u32) -> String {
    format!("{sum:08x} {name}\n")
}
