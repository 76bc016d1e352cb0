//! The container of bundles and recordings.
//!
//! A first line names the format and its version. Each frame after it is a length and a CRC-32,
//! both little-endian `u32`, and that many bytes of Brotli-compressed JSON. An empty frame ends
//! the file, so that a cut one is known.

use crate::{Error, input};
use serde::{Serialize, de::DeserializeOwned};
use std::{
    collections::VecDeque,
    fs::File,
    io::{BufWriter, Read},
    path::Path,
};

const MAX_FILE_BYTES: u64 = 512 << 20;
const MAX_UNPACKED_FRAME_BYTES: u64 = 256 << 20;
/// It lists what the others hold.
const MAX_UNPACKED_FIRST_FRAME_BYTES: u64 = 32 << 20;
/// Neighbouring cases differ little, so a long window does more than hard work would.
const QUALITY: u32 = 5;
const WINDOW_BITS: u32 = 24;
const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub name: &'static str,
    pub version: u32,
}

pub(crate) struct Frame(Vec<u8>);

impl Frame {
    pub(crate) fn pack(value: &impl Serialize) -> Self {
        let mut bytes = Vec::new();
        let packer = brotli::CompressorWriter::new(&mut bytes, BUFFER_BYTES, QUALITY, WINDOW_BITS);
        serde_json::to_writer(BufWriter::with_capacity(BUFFER_BYTES, packer), value)
            .expect("plain data can be written to memory");
        Self(bytes)
    }

    pub(crate) fn unpack<T: DeserializeOwned>(&self) -> Result<T, String> {
        self.unpack_up_to(MAX_UNPACKED_FRAME_BYTES)
    }

    fn unpack_up_to<T: DeserializeOwned>(&self, most: u64) -> Result<T, String> {
        let unpacker = brotli::Decompressor::new(&self.0[..], BUFFER_BYTES);
        let mut json = Vec::new();
        unpacker.take(most).read_to_end(&mut json).map_err(|it| it.to_string())?;
        if json.len() as u64 == most {
            return Err(format!("a part unpacks to over {} MiB", most >> 20));
        }
        serde_json::from_slice(&json).map_err(|error| error.to_string())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

impl Format {
    fn mark(self) -> String {
        format!("warpcheck {} ", self.name)
    }

    /// A pipe is not looked into, as that would use up its start.
    pub(crate) fn is_format_of(self, path: &Path) -> bool {
        let mut start = self.mark().into_bytes();
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == self.mark().as_bytes()
    }

    pub(crate) fn write<'a>(self, frames: impl IntoIterator<Item = &'a Frame>) -> Vec<u8> {
        let mut file = format!("{}{}\n", self.mark(), self.version).into_bytes();
        for bytes in frames.into_iter().map(|frame| &frame.0[..]).chain([&[][..]]) {
            file.extend(
                [bytes.len() as u32, crc32fast::hash(bytes)].map(u32::to_le_bytes).as_flattened(),
            );
            file.extend(bytes);
        }
        file
    }

    /// The first frame, unpacked, and the others.
    pub(crate) fn read<T: DeserializeOwned>(self, path: &Path) -> Result<(T, Vec<Frame>), Error> {
        let file = input::read_bytes(path, MAX_FILE_BYTES)?;
        let split = self.split(&file).and_then(|mut frames| {
            let first = frames.pop_front().ok_or("it is empty")?;
            Ok((first.unpack_up_to(MAX_UNPACKED_FIRST_FRAME_BYTES)?, frames.into()))
        });
        split.map_err(|why| self.unreadable(path, &why))
    }

    pub(crate) fn unreadable(self, path: &Path, why: &str) -> Error {
        Error::Usage(format!("{}: cannot read this {}: {why}", path.display(), self.name))
    }

    fn split(self, file: &[u8]) -> Result<VecDeque<Frame>, String> {
        const CUT: &str = "it is cut short";
        let rest = file.strip_prefix(self.mark().as_bytes()).ok_or("it is another kind of file")?;
        let (line, rest) = rest.split_at(rest.iter().position(|&byte| byte == b'\n').ok_or(CUT)?);
        match std::str::from_utf8(line).ok().and_then(|digits| digits.parse::<u32>().ok()) {
            Some(version) if version <= self.version => {}
            Some(version) => {
                return Err(format!(
                    "version {version} is newer than {}: upgrade warpcheck",
                    self.version
                ));
            }
            None => return Err("it has been changed as if it were text".into()),
        }
        let (mut rest, mut frames) = (&rest[1..], VecDeque::new());
        loop {
            let (len, after) = rest.split_first_chunk().ok_or(CUT)?;
            let (sum, after) = after.split_first_chunk().ok_or(CUT)?;
            let (bytes, after) =
                after.split_at_checked(u32::from_le_bytes(*len) as usize).ok_or(CUT)?;
            if crc32fast::hash(bytes) != u32::from_le_bytes(*sum)
                || bytes.is_empty() != after.is_empty()
            {
                return Err(format!("it is damaged or cut near byte {}", file.len() - rest.len()));
            }
            if bytes.is_empty() {
                return Ok(frames);
            }
            frames.push_back(Frame(bytes.to_vec()));
            rest = after;
        }
    }
}
