//! The substitutions that stand for paths: `%s`, `%S`, `%t` and their relatives.

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// Each name without its `%`, with its value.
pub(crate) struct Paths(Vec<(&'static str, OsString)>);

impl Paths {
    /// Both paths are absolute. `%t` is in the folder `temporary`.
    pub(crate) fn new(test: &Path, temporary: &Path) -> Paths {
        let name = test.file_name().unwrap_or_default();
        let temporary = temporary.join(name).with_added_extension("tmp");
        let folder = test.parent().unwrap_or(test);
        let (real_test, real_folder) = (real(test), real(folder));
        let values: [(&[&str], &OsStr); 10] = [
            (&["s", "/s"], test.as_ref()),
            (&["S", "p", "/S", "/p"], folder.as_ref()),
            (&["t", "/t", "{t:real}", "{/t:real}"], temporary.as_ref()),
            (&["{s:real}", "{/s:real}"], &real_test),
            (&["{S:real}", "{/S:real}", "{p:real}", "{/p:real}"], &real_folder),
            (&["basename_t", "{s:basename}", "{t:stem}"], name),
            (&["{pathsep}"], ":".as_ref()),
            (&["{fs-sep}"], "/".as_ref()),
            (&["{fs-src-root}"], "/".as_ref()),
            (&["{fs-tmp-root}"], "/".as_ref()),
        ];
        Paths(
            values
                .iter()
                .flat_map(|&(names, value)| names.iter().map(move |&name| (name, value.into())))
                .collect(),
        )
    }

    /// If `text`, which follows a `%`, starts with a name: its value, and the text after it.
    pub(super) fn strip<'a>(&self, text: &'a str) -> Option<(&OsStr, &'a str)> {
        // The tool is not `%p` and then `txas`.
        if text.starts_with("ptxas") {
            return None;
        }
        self.0.iter().find_map(|(name, value)| Some((value.as_os_str(), text.strip_prefix(name)?)))
    }
}

fn real(path: &Path) -> OsString {
    path.canonicalize().unwrap_or_else(|_| path.to_owned()).into()
}
