//! What a fuzzer must know of each compiler to write cases for it.

use crate::{Error, Harness, KnownCause, KnownIssues, Outcome, harness::Lane, targets};
use case::Case;
use catalog::Platform;

#[derive(Clone, Debug)]
pub struct CompilerProfile {
    /// The option as given.
    pub name: String,
    pub is_builtin: bool,
    pub llvm_major: Option<u32>,
    /// The run's targets; or if it names none, the compiler's default and the extra ones it has.
    pub platforms: Vec<Platform>,
    pub known: Vec<KnownCause>,
}

impl Harness {
    pub fn profiles(
        &self,
        extra: &[Platform],
        known: &KnownIssues,
    ) -> Result<Vec<CompilerProfile>, Error> {
        let mut profiles = Vec::new();
        for (index, compiler) in self.compilers.iter().enumerate() {
            let lanes = self.lanes.iter().filter(|lane| lane.compiler == index);
            let mut platforms: Vec<_> = lanes.map(|lane| lane.platform).collect();
            for &platform in extra.iter().filter(|_| self.config.targets.is_empty()) {
                platforms.extend(targets::with_known_version(&**compiler, platform)?);
            }
            let (name, release) = (compiler.name(), compiler.release());
            profiles.push(CompilerProfile {
                name: name.into(),
                is_builtin: release.is_builtin,
                llvm_major: release.llvm_major,
                platforms,
                known: known.causes(name, &release.label),
            });
        }
        Ok(profiles)
    }

    /// Judges the cases as one batch with one of the compilers, each for its own target.
    pub fn judge_with(&self, compiler: &str, cases: &[Case]) -> Result<Vec<Outcome>, Error> {
        let lane = self.lanes.iter().find(|lane| self.compilers[lane.compiler].name() == compiler);
        let lane = lane.ok_or_else(|| Error::Usage(format!("{compiler} is not in this run")))?;
        self.judge_in(Lane { is_default: true, ..*lane }, &cases.iter().collect::<Vec<_>>())
    }
}
