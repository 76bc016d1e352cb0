//! Writes to where a path leads.
//!
//! A plain file is replaced by renaming a complete new one over it, so that a kill or a full disk
//! leaves it as it was. Nothing else is ever renamed over: a symbolic link is followed, and a pipe
//! or a device is opened and written to.

use std::{
    fs::{self, File, Metadata, Permissions},
    io::{self, BufWriter, ErrorKind, Write},
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};
use tempfile::{NamedTempFile, TempPath};

const DRAFT_PREFIX: &str = ".warpcheck-partial-";
/// Linux's own limit. A longer chain is a loop, which opening the path reports.
const MOST_LINKS: usize = 40;

/// What becomes of the other names of a file that has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HardLinks {
    /// They show the new contents, as after a shell's `>`.
    Update,
    /// They keep the old contents, so that a copy of a folder by `cp -al` stays what it was.
    Leave,
}

/// Writes a file that the user named, and makes its folder if need be.
pub fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    Draft::new(path, HardLinks::Update, |out| out.write_all(contents))?.publish()
}

/// A file's complete new contents, which have not yet replaced the old ones.
#[derive(Debug)]
pub struct Draft {
    destination: PathBuf,
    contents: Contents,
}

#[derive(Debug)]
enum Contents {
    Beside(TempPath),
    InMemory(Vec<u8>),
}

impl Draft {
    /// Takes the contents from `fill`. Whatever is at `path` is not touched yet.
    pub fn new(
        path: &Path,
        hard_links: HardLinks,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Self> {
        let destination = destination(path);
        let successor = match fs::symlink_metadata(&destination) {
            Ok(old) if !old.is_file() => None,
            Ok(old) if old.nlink() > 1 && hard_links == HardLinks::Update => None,
            Ok(old) => successor_of(&destination, &old)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                make_folder(folder_of(&destination))?;
                Some(file_beside(&destination)?)
            }
            Err(error) => return Err(error),
        };
        let contents = match successor {
            Some(file) => {
                let mut out = BufWriter::new(file);
                fill(&mut out)?;
                Contents::Beside(out.into_inner()?.into_temp_path())
            }
            None => {
                let mut bytes = Vec::new();
                fill(&mut bytes)?;
                Contents::InMemory(bytes)
            }
        };
        Ok(Self { destination, contents })
    }

    /// Puts the new contents in place. For a pipe, this waits for a reader.
    pub fn publish(self) -> io::Result<()> {
        let path = &self.destination;
        match self.contents {
            Contents::Beside(file) => Ok(file.persist(path)?),
            // The shell that opened it has emptied it already, unless `>>` told it not to.
            Contents::InMemory(bytes) if is_open_descriptor(path) => {
                File::options().append(true).open(path)?.write_all(&bytes)
            }
            Contents::InMemory(bytes) => fs::write(path, bytes),
        }
    }
}

/// An empty file with the old one's owner and permissions, or `None` if this user cannot make one.
fn successor_of(path: &Path, old: &Metadata) -> io::Result<Option<NamedTempFile>> {
    // Renaming would get round the file's own protection.
    File::options().write(true).open(path)?;
    let new = match file_beside(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(None),
        other => other?,
    };
    let is_alike = fchown(new.as_file(), Some(old.uid()), Some(old.gid())).is_ok()
        && new.as_file().set_permissions(old.permissions()).is_ok();
    Ok(is_alike.then_some(new))
}

fn file_beside(path: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(DRAFT_PREFIX).permissions(Permissions::from_mode(0o666));
    builder.tempfile_in(folder_of(path))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."))
}

/// `/dev/stdout` and `/dev/fd/N` lead to such a link, which stands for an open file and not a name.
fn is_open_descriptor(path: &Path) -> bool {
    folder_of(path).canonicalize().is_ok_and(|folder| folder.starts_with("/proc"))
}

/// The end of the chain of symbolic links that starts at `path`. Nothing need be there yet.
pub fn destination(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(target) if !is_open_descriptor(&path) => path = folder_of(&path).join(target),
            _ => break,
        }
    }
    path
}

/// Makes a folder and those above it, also where a symbolic link leads to one that is missing.
pub fn make_folder(path: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = path.ancestors().take_while(|folder| !folder.is_dir()).collect();
    // A trailing slash would hide that the last component is a link.
    let make = |folder: &Path| fs::create_dir_all(destination(folder.components().as_path()));
    missing.into_iter().rev().try_for_each(make)
}

/// Deletes the drafts that a killed process left in a folder.
pub fn remove_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
