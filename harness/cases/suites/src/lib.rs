//! The generated suites.

mod atomics;
mod builtins;
mod intrinsics;
mod operations;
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
#[strum(serialize_all = "lowercase", parse_err_ty = String, parse_err_fn = unknown_suite)]
pub enum Suite {
    Atomics,
    Registers,
    Builtins,
    Operations,
    Intrinsics,
}

fn unknown_suite(name: &str) -> String {
    let all = <Suite as strum::VariantArray>::VARIANTS.iter().map(Suite::to_string);
    format!("unknown suite `{name}`: the suites are {}", all.collect::<Vec<_>>().join(", "))
}

impl Suite {
    pub fn recipes(self) -> Vec<Recipe> {
        match self {
            Self::Atomics => atomics::recipes(),
            Self::Registers => registers::recipes(),
            Self::Builtins => builtins::recipes(),
            Self::Operations => operations::recipes(),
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

/// The start of a generated case's id that names what is tested, and not on which type or in which
/// setting. Cases that share it and go wrong in one way most likely do so for one reason. Any
/// other id is its own topic.
pub fn topic(id: &str) -> &str {
    let mut segments = id.split('/');
    let (suite, name) = (segments.next().unwrap_or(id), segments.next().unwrap_or_default());
    let len = match (suite.parse(), name, segments.next()) {
        (Err(_), ..) => return id,
        _ if case::Language::of(name.as_ref()).is_some() => return id,
        (Ok(Suite::Atomics), "rmw", Some(op)) => name.len() + 1 + op.len(),
        (Ok(Suite::Registers), ..) => {
            let vector = [".x", ".y", ".z", ".w"].iter().find_map(|axis| name.strip_suffix(axis));
            vector.unwrap_or(name).trim_end_matches(|c: char| c.is_ascii_digit()).len()
        }
        _ => name.len(),
    };
    id.get(..suite.len() + 1 + len).unwrap_or(id)
}
