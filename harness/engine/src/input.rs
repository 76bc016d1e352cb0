//! Reads the files that users name.

use crate::Error;
use case::{Case, Language};
use catalog::Platform;
use std::{fs::File, io::Read, path::Path};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// A text file, as UTF-8 or, with a byte-order mark, UTF-16. Bytes that are not UTF-8 can only
/// stand in comments and names, so they are replaced and not refused.
pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    let refuse = |why: &str| Err(Error::Usage(format!("{}: {why}", path.display())));
    let file = File::open(path).map_err(Error::reading(path))?;
    let mut bytes = Vec::new();
    if file.metadata().is_ok_and(|metadata| metadata.len() <= MAX_FILE_BYTES) {
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(Error::reading(path))?;
        if bytes.len() as u64 <= MAX_FILE_BYTES {
            let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
                let units: Vec<u16> = units.as_chunks().0.iter().copied().map(unit).collect();
                Ok(String::from_utf16_lossy(&units))
            };
            return match bytes.as_slice() {
                [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
                    refuse("this is LLVM bitcode: convert it with `llvm-dis FILE -o FILE.ll`")
                }
                [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes),
                [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes),
                [0xef, 0xbb, 0xbf, text @ ..] | text => Ok(String::from_utf8_lossy(text).into()),
            };
        }
    }
    refuse(&format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20))
}

/// A case file. Its path is its id.
pub fn read_case(path: &Path) -> Result<Case, Error> {
    let (id, text) = (path.to_string_lossy(), read_text(path)?);
    let language = Language::of(path).or_else(|| guess_language(&text)).ok_or_else(|| {
        Error::Usage(format!("{id}: not a case file: its name must end in .ll, .ptx, .c, .cu or .cl"))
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
    let module = ir::parse(text).and_then(|module| ir::verify(&module).map(|()| module));
    module.map_err(|error| Error::syntax(path, text, (error.line, error.column), error.message))
}

/// Parses PTX. `path` names it in errors.
pub fn read_ptx(path: &str, text: &str) -> Result<ptx::Module, Error> {
    ptx::parse(text)
        .map_err(|error| Error::syntax(path, text, (error.line, error.column), error.message))
}

/// Runs the built-in front end on a case in C, CUDA or OpenCL C.
pub fn compile_source(case: &Case, platform: Platform) -> Result<frontend::Compiled, Error> {
    let language = match case.language {
        Language::C => frontend::Language::C,
        Language::Cuda => frontend::Language::Cuda,
        Language::OpenCl => frontend::Language::OpenCl,
        Language::Llvm | Language::Ptx => {
            return Err(Error::Usage(format!("{} is not C, CUDA or OpenCL C", case.id)));
        }
    };
    frontend::compile(&case.source, &frontend::Options::new(language, platform)).map_err(|error| {
        Error::syntax(&case.id, &case.source, (error.line, error.column), error.message)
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
