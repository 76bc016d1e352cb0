//! The generated suites.

use case::Case;
use catalog::Target;

/// What a run fixes for all its generated cases.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setting {
    pub seed: u64,
    /// The target that the case will be compiled for, if the run names one.
    pub target: Option<Target>,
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
