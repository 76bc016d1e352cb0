//! The validator of SPIRV-Tools.

use crate::{End, Error, program};
use std::{path::PathBuf, process::Command, time::Duration};

const TIMEOUT: Duration = Duration::from_secs(30);

/// A `spirv-val`.
pub struct SpirvVal(PathBuf);

/// What `spirv-val` said of a module.
pub enum Validation {
    /// It found no fault.
    Valid,
    /// It found a fault, and printed this.
    Invalid(String),
    /// It broke down itself, which says nothing of the module.
    Failed(End),
}

impl SpirvVal {
    /// The one on `PATH`.
    pub fn find() -> Option<Self> {
        program::locate("spirv-val".as_ref()).map(Self)
    }

    /// `binary` is a module in SPIR-V's own encoding.
    pub fn validate(&self, binary: &[u8]) -> Result<Validation, Error> {
        let scratch = program::scratch()?;
        let path = program::write(&scratch, "case.spv", binary)?;
        let finished = program::run(&scratch, Command::new(&self.0).arg(path), TIMEOUT)?;
        Ok(match finished.end {
            End::Exit(0) => Validation::Valid,
            End::Exit(1) => Validation::Invalid(finished.log),
            end => Validation::Failed(end),
        })
    }
}
