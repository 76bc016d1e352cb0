//! Which target a case is compiled for.

use crate::{Compiler, Error};
use catalog::{Arch, Platform, PtxVersion, Suffix, Target, TargetError};
use std::{fmt, str::FromStr};

/// A `--target`. A PTX version that it leaves out may be lowered to suit the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TargetChoice {
    /// With the default PTX version, if it names none.
    pub platform: Platform,
    names_version: bool,
}

impl FromStr for TargetChoice {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Self, TargetError> {
        Ok(Self { platform: text.parse()?, names_version: text.contains(':') })
    }
}

impl fmt::Display for TargetChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.platform.nvptx() {
            Some(target) if !self.names_version => target.arch.fmt(f),
            _ => self.platform.fmt(f),
        }
    }
}

impl TargetChoice {
    /// The platform that this compiler is given for it.
    pub fn resolve(self, compiler: &dyn Compiler) -> Result<Platform, Error> {
        let found = match self.platform.nvptx() {
            Some(_) if self.names_version => {
                compiler.knows(self.platform)?.then_some(self.platform)
            }
            _ => with_known_version(compiler, self.platform)?,
        };
        found.ok_or_else(|| Error::NoSuchTarget { compiler: compiler.name().into(), target: self })
    }
}

/// `platform`, with the newest PTX version up to its own that the compiler knows.
pub fn with_known_version(
    compiler: &dyn Compiler,
    platform: Platform,
) -> Result<Option<Platform>, Error> {
    let Some(Target { arch, ptx }) = platform.nvptx() else {
        return Ok(compiler.knows(platform)?.then_some(platform));
    };
    let usable = |version: &PtxVersion| *version <= ptx && Some(*version) >= arch.least_ptx();
    for ptx in PtxVersion::all().rev().filter(usable) {
        if compiler.knows(Target { arch, ptx }.into())? {
            return Ok(Some(Target { arch, ptx }.into()));
        }
    }
    Ok(None)
}

/// The default target, or the newest before it that a GPU of this compute capability can run.
pub fn default_on(sm: u16) -> Platform {
    let arch = plain_up_to(Target::DEFAULT.arch).find(|arch| arch.runs_on(sm));
    arch.map_or(Platform::DEFAULT, |arch| Target { arch, ..Target::DEFAULT }.into())
}

/// The architectures without a suffix that the default PTX version has, from `newest` down.
fn plain_up_to(newest: Arch) -> impl Iterator<Item = Arch> {
    let is_plain =
        |arch: &Arch| arch.suffix == Suffix::None && arch.least_ptx() <= Some(Target::DEFAULT.ptx);
    Arch::all().rev().filter(is_plain).filter(move |arch| *arch <= newest)
}

/// `default`, or the newest target before it that the compiler knows.
pub fn default_for(compiler: &dyn Compiler, default: Platform) -> Result<Platform, Error> {
    for arch in plain_up_to(default.ptx_target().arch) {
        let target = Target { arch, ..Target::DEFAULT };
        if let Some(platform) = with_known_version(compiler, target.into())? {
            return Ok(platform);
        }
    }
    Err(Error::NoBackEnd(compiler.name().into()))
}
