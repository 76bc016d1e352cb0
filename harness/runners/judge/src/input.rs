//! Reads the files that users name.

use crate::Error;
use case::{Case, Language};

use std::{fs::File, io::Read, path::Path};

const MAX_FILE_BYTES: u64 = 64 << 20;

/// A text file, as UTF-8 or, with a byte-order mark, UTF-16. Bytes that are not UTF-8 can only
/// stand in comments and names, so they are replaced and not refused.
pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = read_bytes(path, MAX_FILE_BYTES)?;
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = units.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    ir::refuse_bitcode(&bytes)
        .map_err(|error| Error::Usage(format!("{}: {}", path.display(), error.message)))?;
    let text: String = match bytes.as_slice() {
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, text @ ..] | text => String::from_utf8_lossy(text).into(),
    };
    Ok(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}

pub(crate) fn read_bytes(path: &Path, most: u64) -> Result<Vec<u8>, Error> {
    let file = File::open(path).map_err(Error::reading(path))?;
    let stated = file.metadata().map_or(0, |metadata| metadata.len());
    let mut bytes = Vec::new();
    if stated <= most {
        // A pipe or a device states no size.
        file.take(most + 1).read_to_end(&mut bytes).map_err(Error::reading(path))?;
    }
    if stated.max(bytes.len() as u64) > most {
        let (path, limit) = (path.display(), most >> 20);
        return Err(Error::Usage(format!(
            "{path}: the file is larger than the limit of {limit} MiB"
        )));
    }
    Ok(bytes)
}

/// A case file. Its path is its id.
pub fn read_case(path: &Path) -> Result<Case, Error> {
    let (id, text) = (path.to_string_lossy(), read_text(path)?);
    let language = Language::of(path).or_else(|| guess_language(&text)).ok_or_else(|| {
        Error::Usage(format!(
            "{id}: not a case file: its name must end in .ll, .ptx, .c, .cu or .cl"
        ))
    })?;
    Case::parse(id.clone(), language, &text, path.parent().unwrap_or(path))
        .map_err(|error| Error::syntax(&id, &text, (error.line, error.column), error.message))
}

/// For `/dev/stdin` and other names without a telling extension.
fn guess_language(text: &str) -> Option<Language> {
    text.lines().map(str::trim_start).find_map(|line| match line.split_once(' ')?.0 {
        "define" => Some(Language::Llvm),
        ".version" => Some(Language::Ptx),
        _ => None,
    })
}

/// Parses and verifies IR. `path` names it in errors.
pub fn read_ir(path: &str, text: &str) -> Result<ir::Module, Error> {
    let module = ir::parse_verified(text);
    module.map_err(|error| Error::syntax(path, text, (error.line, error.column), error.message))
}

/// Parses PTX. `path` names it in errors.
pub fn read_ptx(path: &str, text: &str) -> Result<ptx::Module, Error> {
    ptx::parse(text)
        .map_err(|error| Error::syntax(path, text, (error.line, error.column), error.message))
}

/// What the PTX memory model makes of a litmus test.
pub fn judge_litmus(path: &Path) -> Result<memmodel::litmus::Verdict, Error> {
    let text = read_text(path)?;
    memmodel::litmus::judge(&text).map_err(|error| {
        Error::syntax(&path.to_string_lossy(), &text, (error.line, error.column), error.message)
    })
}

/// A TOML file that people write.
pub fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let text = read_text(path)?;
    toml::from_str(&text).map_err(|error| {
        let before = &text[..error.span().map_or(0, |span| span.start)];
        let line = before.matches('\n').count() as u32 + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() as u32 + 1;
        Error::syntax(&path.to_string_lossy(), &text, (line, column), error.message().into())
    })
}
