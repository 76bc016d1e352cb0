//! Which targets have which features of the core language.

use crate::{Arch, PtxVersion, Target};

/// The least SM and PTX version of a feature that every later target keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gate {
    /// The least architecture: 90 for `sm_90`.
    pub sm: u16,
    /// The least PTX version: 78 for 7.8.
    pub ptx: u16,
}

impl Gate {
    /// From this architecture and this PTX version on.
    pub const fn new(sm: u16, ptx: u16) -> Self {
        Self { sm, ptx }
    }

    /// Whether the target is new enough in both.
    pub fn admits(self, target: Target) -> bool {
        target.arch.sm >= self.sm && target.ptx.0 >= self.ptx
    }

    /// The oldest target that it admits.
    pub fn least_target(self) -> Target {
        let arch = Arch::plain(self.sm);
        let ptx = PtxVersion(self.ptx);
        Target { arch, ptx: arch.least_ptx().map_or(ptx, |least| least.max(ptx)) }
    }
}

/// A feature that ordinary IR, with no NVVM intrinsic, can need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    /// `.cta` and `.sys` on `atom`.
    AtomicScopes,
    /// Orderings on `ld`, `st` and `atom`, and `fence`.
    MemoryOrders,
    /// Clusters of blocks, with their scope and their registers.
    Clusters,
    /// `atom`, `ld` and `st` on `.b128`.
    Atomics128,
    /// The same with `.sys`.
    SystemAtomics128,
    /// `alloca` of a size that is known only at run time.
    DynamicAlloca,
    /// `.alias`.
    Aliases,
}

impl Feature {
    /// The targets that have it.
    pub fn gate(self) -> Gate {
        match self {
            Self::AtomicScopes => Gate::new(60, 50),
            Self::MemoryOrders => Gate::new(70, 60),
            Self::Clusters => Gate::new(90, 78),
            Self::Atomics128 => Gate::new(90, 83),
            Self::SystemAtomics128 => Gate::new(90, 84),
            Self::DynamicAlloca => Gate::new(52, 73),
            Self::Aliases => Gate::new(30, 63),
        }
    }

    /// What messages call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::AtomicScopes => "scoped atomics",
            Self::MemoryOrders => "memory orderings",
            Self::Clusters => "clusters",
            Self::Atomics128 => "128-bit atomics",
            Self::SystemAtomics128 => "128-bit atomics at system scope",
            Self::DynamicAlloca => "dynamic alloca",
            Self::Aliases => "aliases",
        }
    }
}

impl Target {
    /// Whether the feature's gate admits it.
    pub fn has(self, feature: Feature) -> bool {
        feature.gate().admits(self)
    }
}
