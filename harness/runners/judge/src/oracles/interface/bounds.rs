//! A kernel's launch bounds (PTX manual, 11.4 and 11.7).

use super::{Brief, Flaw};
use ir::FunctionAttrs;
use std::fmt;

const MOST_THREADS: u64 = 1024;

/// A directive of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bound {
    ExactThreads,
    MostThreads,
    LeastBlocks,
    MostRegisters,
    ExactCluster,
    ExplicitCluster,
    MostClusterBlocks,
}

impl Bound {
    fn directive(self) -> &'static str {
        match self {
            Self::ExactThreads => "reqntid",
            Self::MostThreads => "maxntid",
            Self::LeastBlocks => "minnctapersm",
            Self::MostRegisters => "maxnreg",
            Self::ExactCluster => "reqnctapercluster",
            Self::ExplicitCluster => "explicitcluster",
            Self::MostClusterBlocks => "maxclusterrank",
        }
    }

    fn asked(self, attrs: &FunctionAttrs) -> &[u32] {
        match self {
            Self::ExactThreads => &attrs.reqntid,
            Self::MostThreads => &attrs.maxntid,
            Self::LeastBlocks => attrs.minctasm.as_slice(),
            Self::MostRegisters => attrs.maxnreg.as_slice(),
            Self::ExactCluster | Self::ExplicitCluster => &attrs.cluster_dim,
            Self::MostClusterBlocks => attrs.maxclusterrank.as_slice(),
        }
    }

    fn given(self, signature: &ptx::Signature) -> Option<&[u32]> {
        let mut tunings = signature.tunings.iter();
        tunings.find(|it| it.name == self.directive()).map(|it| &it.values[..])
    }

    /// Whether the PTX takes the same launches as the IR, with at most the same resources.
    fn holds(self, attrs: &FunctionAttrs, signature: &ptx::Signature) -> bool {
        let asked = |bound: Self| extents(bound.asked(attrs));
        let given = |bound: Self| bound.given(signature).and_then(extents);
        let count = |axes: [u64; 3]| axes.into_iter().fold(1, u64::saturating_mul);
        let (own, found) = (asked(self).map(count), given(self).map(count));
        // An exact size leaves a bound nothing to say, so long as it fits within it.
        let within = |exact| asked(exact).map(|it| found.is_none_or(|most| count(it) <= most));
        match self {
            Self::ExactThreads | Self::ExactCluster => asked(self) == given(self),
            Self::MostThreads => within(Self::ExactThreads).unwrap_or_else(|| {
                let [own, found] = [own, found].map(|it| it.unwrap_or(u64::MAX).min(MOST_THREADS));
                own == found
            }),
            Self::MostClusterBlocks => within(Self::ExactCluster).unwrap_or(own == found),
            Self::LeastBlocks => found >= own,
            Self::MostRegisters => own.is_none_or(|own| found.is_some_and(|it| it <= own)),
            // With a size, every launch has clusters.
            Self::ExplicitCluster => {
                asked(self).is_some()
                    || self.given(signature).is_none() == attrs.cluster_dim.is_empty()
            }
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.directive())
    }
}

/// A size of 0 sets no bound.
fn extents(axes: &[u32]) -> Option<[u64; 3]> {
    let axis = |index: usize| axes.get(index).map_or(1, |&size| size.into());
    (!axes.is_empty() && !axes.contains(&0)).then(|| [0, 1, 2].map(axis))
}

pub(super) fn flaws(
    attrs: &FunctionAttrs,
    signature: &ptx::Signature,
    brief: Brief,
) -> Vec<(Flaw, String)> {
    use Bound::*;
    let of_threads = [ExactThreads, MostThreads, LeastBlocks, MostRegisters];
    let of_clusters = [ExactCluster, ExplicitCluster, MostClusterBlocks];
    let bounds = (of_threads.into_iter().filter(|_| brief.has_thread_bounds))
        .chain(of_clusters.into_iter().filter(|_| brief.has_cluster_bounds));
    let flaw = |bound: Bound| {
        let show = |values: Option<&[u32]>| {
            let Some(values) = values else { return format!("no `.{bound}`") };
            let values: Vec<_> = values.iter().map(|value| format!(" {value}")).collect();
            format!("`.{bound}{}`", values.join(","))
        };
        let asked = Some(bound.asked(attrs)).filter(|values| !values.is_empty());
        let (given, asked) = (show(bound.given(signature)), show(asked));
        (Flaw::Bound(bound), format!("has {given}, and the IR asks for {asked}"))
    };
    bounds.filter(|bound| !bound.holds(attrs, signature)).map(flaw).collect()
}
