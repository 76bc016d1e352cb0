//! The settings that change what a check file means.

/// FileCheck's matching options. The default is FileCheck run with no flags.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Prefixes that start a directive. None means `CHECK`.
    pub check_prefixes: Vec<String>,
    /// Prefixes that hide the rest of their line. None means `COM` and `RUN`.
    pub comment_prefixes: Vec<String>,
    /// A check prefix may have no directive, as long as another has one.
    pub allow_unused_prefixes: bool,
    /// Every positive match covers a whole line.
    pub match_full_lines: bool,
    /// Runs of spaces and tabs are not folded into one space.
    pub strict_whitespace: bool,
    /// ASCII letters match in either case.
    pub ignore_case: bool,
    /// Patterns that must not occur between any two positive matches.
    pub implicit_check_not: Vec<Vec<u8>>,
    /// Variables whose names do not start with `$` are forgotten at each label.
    pub enable_var_scope: bool,
    /// An empty input is matched instead of refused.
    pub allow_empty: bool,
    /// The matches of a `-DAG` group may overlap.
    pub allow_dag_overlap: bool,
    /// Variables, as they follow `-D`: `NAME=text` or `#%x,NAME=expression`.
    pub defines: Vec<Vec<u8>>,
}

impl Options {
    /// The options for a file that uses at least one of `prefixes`.
    pub fn with_any_of(prefixes: &[&str]) -> Self {
        Options {
            check_prefixes: prefixes.iter().map(|&prefix| prefix.to_owned()).collect(),
            allow_unused_prefixes: true,
            ..Options::default()
        }
    }
}
