//! `report.json`.

use crate::Error;
use files::Mib;
use schema::{Report, SCHEMA};
use serde::{Deserialize, Serialize};
use serde_json::{Serializer, ser::Formatter};
use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

pub(crate) const FILE_NAME: &str = "report.json";
/// About a million and a half cases.
const LIMIT: Mib = Mib(384);

/// The JSON Schema of `report.json`.
pub fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Report).as_value())
}

/// The report file that a path means: itself, or the one in that folder.
pub fn report_file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(FILE_NAME) } else { path.into() }
}

/// Reads a report, given its file or its folder.
pub fn read(path: &Path) -> Result<Report, Error> {
    #[derive(Deserialize)]
    struct Version {
        schema: u64,
    }
    let path = report_file(path);
    let refuse = |why| Error::Refused { path: path.clone(), why };
    let text = files::read_text(&path, LIMIT).map_err(Error::io("read", &path))?;
    let malformed = |error| refuse(format!("not a warpcheck report: {error}"));
    let Version { schema } = serde_json::from_str(&text).map_err(malformed)?;
    if schema > u64::from(SCHEMA) {
        let why =
            format!("schema {schema} is newer than schema {SCHEMA}: upgrade warpcheck to read it");
        return Err(refuse(why));
    }
    serde_json::from_str(&text).map_err(malformed)
}

pub(crate) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    report.serialize(&mut Serializer::with_formatter(&mut *out, Lines::default()))?;
    out.write_all(b"\n")
}

/// Gives each field of the report, and each case and finding, one line. The file stays small, and
/// suits grep and diff.
#[derive(Default)]
struct Lines {
    depth: u32,
}

impl Lines {
    fn separator(&self, first: bool) -> &'static [u8] {
        let separator: &[u8] = if self.depth == 1 { b",\n" } else { b"," };
        &separator[usize::from(first)..]
    }
}

impl Formatter for Lines {
    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        out.write_all(b"{")
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"}")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        out.write_all(self.separator(first))
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        out.write_all(self.separator(first))
    }
}
