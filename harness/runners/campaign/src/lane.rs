//! One compiler's share of a campaign.

use crate::{Error, naming::cause_in};
use catalog::{Platform, Target, intrinsics::REFERENCE_LLVM};
use judge::{CompilerProfile, KnownCause};
use random::{Generator, Ingredients};
use schema::Kind;
use std::sync::OnceLock;

/// What a compiler that does not say which LLVM it has is given.
const OLDEST_LLVM: u32 = 15;
const SAMPLED_KERNELS: u64 = 200;
/// Ingredients that more of the sampled kernels have are too common to say much of a cause.
const MOST_WITH_RARE_INGREDIENTS: usize = 24;

/// A compiler, with generators for each of its targets.
pub(crate) struct Lane {
    pub profile: CompilerProfile,
    pub sources: Vec<Source>,
    known: Vec<KnownForm>,
    /// Of the first target's kernels, with no steering. Only a new cause needs it.
    sample: OnceLock<Vec<Ingredients>>,
}

/// One way in which a known issue appears in a kernel.
struct KnownForm {
    kind: Kind,
    signature: String,
    ingredients: Ingredients,
}

pub(crate) struct Source {
    pub target: Target,
    /// Steers round every cause.
    pub steered: Generator,
    /// Lets the causes of wrong values in, as their operations may have other kinds of fault too.
    pub exposed: Generator,
}

impl Lane {
    pub(crate) fn new(profile: CompilerProfile) -> Result<Self, Error> {
        let unstated = if profile.is_builtin { REFERENCE_LLVM } else { OLDEST_LLVM };
        let source = |platform: &Platform| match platform.nvptx() {
            Some(target) => {
                let steered = Generator::new(target, profile.llvm_major.unwrap_or(unstated));
                Ok(Source { target, exposed: steered.clone(), steered })
            }
            None => Err(Error::Refused(format!("random kernels are for NVPTX, not {platform}"))),
        };
        let sources: Vec<_> = profile.platforms.iter().map(source).collect::<Result<_, _>>()?;
        let known = profile.known.iter().flat_map(forms_of).collect();
        Ok(Self { profile, sources, known, sample: OnceLock::new() })
    }

    /// Steers round these and the known issues.
    pub(crate) fn avoid(&mut self, mut causes: Vec<(Kind, Ingredients)>) {
        causes.extend(self.known.iter().map(|form| (form.kind, form.ingredients.clone())));
        let of_kinds = |is_avoided: fn(Kind) -> bool| {
            Vec::from_iter(causes.iter().filter(|it| is_avoided(it.0)).map(|it| it.1.clone()))
        };
        for Source { steered, exposed, .. } in &mut self.sources {
            steered.avoid(of_kinds(|_| true));
            exposed.avoid(of_kinds(|kind| kind != Kind::WrongValue));
        }
    }

    /// The signature of the known issue that a reduced case has the ingredients of.
    pub(crate) fn known_signature(&self, kind: Kind, reduced: &Ingredients) -> Option<&str> {
        let form = self.known.iter().find(|it| it.kind == kind && it.ingredients.are_in(reduced));
        form.map(|it| it.signature.as_str())
    }

    pub(crate) fn is_common(&self, ingredients: &Ingredients) -> bool {
        let sample = self.sample.get_or_init(|| {
            self.sources.iter().take(1).flat_map(|it| it.steered.sample(SAMPLED_KERNELS)).collect()
        });
        let kernels = sample.iter().filter(|kernel| ingredients.have_kin_in(kernel));
        kernels.count() > MOST_WITH_RARE_INGREDIENTS
    }
}

fn forms_of(
    KnownCause { kind, signature, operations }: &KnownCause,
) -> impl Iterator<Item = KnownForm> {
    let form = |text: &String| KnownForm {
        kind: *kind,
        signature: signature.clone(),
        ingredients: cause_in(text),
    };
    [signature].into_iter().chain(operations).map(form)
}
