//! A matcher for FileCheck directives, with the verdicts of LLVM 22's FileCheck.
//!
//! ```
//! use warpcheck_filecheck::{Checks, Options};
//!
//! let text = b"CHECK: ld [[R:%r[0-9]+]]\nCHECK-NEXT: st [[R]]\n";
//! let checks = Checks::parse(text, &Options::default()).unwrap();
//! assert!(checks.run(b"ld %r1\nst %r1\n").is_ok());
//! assert_eq!(checks.run(b"ld %r1\nst %r2\n").unwrap_err().line, 2);
//! ```
//!
//! [`Command`] is the whole `FileCheck` program as a function.

#![warn(missing_docs)]

mod checks;
mod command;
mod cursor;
mod defines;
mod directive;
mod error;
mod failure;
mod matcher;
mod needle;
mod numeric;
mod options;
mod pattern;
mod regex;
mod text;
mod variables;

pub use checks::Checks;
pub use command::{CheckRequest, Command};
pub use error::{Error, ErrorKind};
pub use failure::Failure;
pub use options::Options;
