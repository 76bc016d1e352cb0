//! One compiler's share of a campaign.

use crate::{Error, reduction::cause_in};
use catalog::{Platform, Target, intrinsics::REFERENCE_LLVM};
use engine::CompilerProfile;
use generator::{Generator, Ingredients};

/// What a compiler that does not say which LLVM it has is given.
const OLDEST_LLVM: u32 = 15;

/// A compiler, with a generator for each of its targets.
pub(crate) struct Lane {
    pub profile: CompilerProfile,
    pub generators: Vec<(Target, Generator)>,
}

impl Lane {
    pub(crate) fn new(profile: CompilerProfile) -> Result<Self, Error> {
        let unstated = if profile.is_builtin { REFERENCE_LLVM } else { OLDEST_LLVM };
        let generator = |platform: &Platform| match platform.nvptx() {
            Some(target) => {
                Ok((target, Generator::new(target, profile.llvm_major.unwrap_or(unstated))))
            }
            None => Err(Error::Refused(format!("random kernels are for NVPTX, not {platform}"))),
        };
        let generators = profile.platforms.iter().map(generator).collect::<Result<_, _>>()?;
        Ok(Self { profile, generators })
    }

    /// Steers round these and the known issues.
    pub(crate) fn avoid(&mut self, mut causes: Vec<Ingredients>) {
        causes.extend(self.profile.known_signatures.iter().map(|signature| cause_in(signature)));
        self.generators.iter_mut().for_each(|(_, generator)| generator.avoid(causes.clone()));
    }
}
