//! The generated suites.

mod atomics;
mod intrinsics;
mod registers;

use case::Case;
use catalog::Platform;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Suite {
    Atomics,
    Registers,
    Intrinsics,
}

impl Suite {
    pub fn recipes(self) -> Vec<Recipe> {
        match self {
            Self::Atomics => atomics::recipes(),
            Self::Registers => registers::recipes(),
            Self::Intrinsics => intrinsics::recipes(),
        }
    }
}

/// What a run fixes for all its generated cases.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setting {
    pub seed: u64,
    /// The target that the case will be compiled for, if the run names one.
    pub target: Option<Platform>,
}

/// A case that is not built yet, so that a run pays only for those that it selects.
pub struct Recipe {
    id: String,
    build: Box<Build>,
}

type Build = dyn Fn(&str, Setting) -> Case + Send + Sync;

impl Recipe {
    /// `build` is given the id.
    pub fn new(id: String, build: impl Fn(&str, Setting) -> Case + Send + Sync + 'static) -> Self {
        Self { id, build: Box::new(build) }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn build(&self, setting: Setting) -> Case {
        (self.build)(&self.id, setting)
    }
}
