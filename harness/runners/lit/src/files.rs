//! Reads tests and what their commands make, up to a limit.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

pub(crate) const MAX_BYTES: u64 = 64 << 20;

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    read_stream(File::open(path)?)
}

pub(crate) fn read_stream(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        let why = format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20);
        return Err(io::Error::other(why));
    }
    Ok(bytes)
}
