//! The container of bundles and recordings.
//!
//! A first line names the format and its version. Each frame after it is a length and a CRC-32,
//! both little-endian `u32`, and that many bytes of Brotli-compressed JSON. An empty frame ends
//! the file, so that a cut one is known.

use crate::Error;
use files::Mib;
use serde::{Serialize, de::DeserializeOwned};
use std::{collections::VecDeque, io::BufWriter, path::Path};

const FILE_LIMIT: Mib = Mib(512);
const UNPACKED_FRAME_LIMIT: Mib = Mib(256);
/// It lists what the others hold.
const UNPACKED_FIRST_FRAME_LIMIT: Mib = Mib(32);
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
        self.unpack_up_to(UNPACKED_FRAME_LIMIT)
    }

    fn unpack_up_to<T: DeserializeOwned>(&self, limit: Mib) -> Result<T, String> {
        let unpacker = brotli::Decompressor::new(&self.0[..], BUFFER_BYTES);
        let json = files::read_stream(unpacker, limit)
            .map_err(|why| format!("a part cannot be unpacked: {why}"))?;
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
        let mark = self.mark().into_bytes();
        path.is_file() && files::read_start(path, mark.len() as u64).is_ok_and(|it| it == mark)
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
        let file = files::read_bytes(path, FILE_LIMIT).map_err(Error::reading(path))?;
        let split = self.split(&file).and_then(|mut frames| {
            let first = frames.pop_front().ok_or("it is empty")?;
            Ok((first.unpack_up_to(UNPACKED_FIRST_FRAME_LIMIT)?, frames.into()))
        });
        split.map_err(|why| self.unreadable(path, &why))
    }

    pub(crate) fn unreadable(self, path: &Path, why: &str) -> Error {
        Error::Archive { path: path.into(), format: self.name, why: why.into() }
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
            None => {
                return Err(
                    "its line ends or its encoding were converted: copy it as a binary file".into(),
                );
            }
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
