//! Bounded reads, and bytes as text.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
};

/// A limit on the size of a file, in mebibytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mib(pub u64);

impl Mib {
    /// The limit for a file that people may have typed.
    pub const TEXT: Self = Self(64);

    /// The same limit in bytes.
    pub const fn bytes(self) -> u64 {
        self.0 << 20
    }

    fn admit(self, size: u64) -> io::Result<()> {
        if size > self.bytes() {
            let why = format!("it is larger than the limit of {} MiB", self.0);
            return Err(io::Error::new(ErrorKind::FileTooLarge, why));
        }
        Ok(())
    }
}

/// A whole file. One that states a size over the limit is refused unread.
pub fn read_bytes(path: &Path, limit: Mib) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    limit.admit(file.metadata()?.len())?;
    read_stream(file, limit)
}

/// All that a stream gives, unless that is over the limit.
pub fn read_stream(stream: impl Read, limit: Mib) -> io::Result<Vec<u8>> {
    let bytes = first_bytes(stream, limit.bytes() + 1)?;
    limit.admit(bytes.len() as u64).map(|()| bytes)
}

/// At most the first `count` bytes of a file.
pub fn read_start(path: &Path, count: u64) -> io::Result<Vec<u8>> {
    first_bytes(File::open(path)?, count)
}

fn first_bytes(stream: impl Read, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(count).read_to_end(&mut bytes).map(|_| bytes)
}

/// A whole file, as [`decode`] gives it.
pub fn read_text(path: &Path, limit: Mib) -> io::Result<String> {
    Ok(decode(&read_bytes(path, limit)?).into_owned())
}

/// UTF-8 or, with a byte-order mark, UTF-16, as text whose lines end in `\n`. Bytes that are
/// neither can only stand in comments and names, so they are replaced and not refused.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}

/// A text file that is to be changed, and saved as its author's editor saved it.
#[derive(Debug)]
pub struct Editable {
    /// As [`decode`] gives it.
    pub text: String,
    path: PathBuf,
    mark: &'static str,
    line_end: &'static str,
}

impl Editable {
    /// Fails unless the file is UTF-8, because other bytes would not come back from its text.
    pub fn read(path: &Path) -> io::Result<Self> {
        const MARK: &str = "\u{feff}";
        let saved = String::from_utf8(read_bytes(path, Mib::TEXT)?)
            .map_err(|_| io::Error::new(ErrorKind::InvalidData, "it is not saved as UTF-8"))?;
        Ok(Self {
            text: decode(saved.as_bytes()).into_owned(),
            path: path.into(),
            mark: if saved.starts_with(MARK) { MARK } else { "" },
            line_end: if saved.contains("\r\n") { "\r\n" } else { "\n" },
        })
    }

    /// Replaces the file's text, unless the file is marked read-only.
    pub fn save(&self, text: &str) -> io::Result<()> {
        if self.path.metadata()?.permissions().readonly() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        let saved = format!("{}{}", self.mark, text.replace('\n', self.line_end));
        crate::write(&self.path, saved.as_bytes())
    }
}
