//! Everything that `--target` names: NVPTX, SPIR-V and AMDGPU.

use crate::{Target, TargetError};
use std::{fmt, str::FromStr};

/// What a case is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Platform {
    /// PTX for this target.
    Nvptx(Target),
    /// SPIR-V with 32-bit pointers.
    Spirv32,
    /// SPIR-V with 64-bit pointers.
    Spirv64,
    /// Code for this AMD processor.
    Amdgpu(Gfx),
}

/// An AMDGPU processor, by the hexadecimal number in its name: `0x90a` is gfx90a.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gfx(u16);

const PROCESSORS: [u16; 32] = [
    0x900, 0x902, 0x904, 0x906, 0x908, 0x909, 0x90a, 0x90c, 0x942, 0x950, 0x1010, 0x1011, 0x1012,
    0x1013, 0x1030, 0x1031, 0x1032, 0x1033, 0x1034, 0x1035, 0x1036, 0x1100, 0x1101, 0x1102, 0x1103,
    0x1150, 0x1151, 0x1152, 0x1153, 0x1200, 0x1201, 0x1250,
];

impl Gfx {
    /// `gfx90a`.
    pub const GFX90A: Self = Self(0x90a);
    /// `gfx942`.
    pub const GFX942: Self = Self(0x942);
    /// `gfx1100`.
    pub const GFX1100: Self = Self(0x1100);
    /// `gfx1201`.
    pub const GFX1201: Self = Self(0x1201);

    /// The default wave size: 64 lanes on gfx9, 32 on gfx10 and later.
    pub fn wave_size(self) -> u32 {
        if self.0 < 0x1000 { 64 } else { 32 }
    }
}

impl Platform {
    /// For a run and a case that name none.
    pub const DEFAULT: Self = Self::Nvptx(Target::DEFAULT);

    /// Lanes in a warp, wave or subgroup. SPIR-V leaves it to the device, and gets the simulator's.
    pub fn warp_size(self) -> u32 {
        match self {
            Self::Amdgpu(gfx) => gfx.wave_size(),
            Self::Nvptx(_) | Self::Spirv32 | Self::Spirv64 => 32,
        }
    }

    /// LLVM's target triple for it.
    pub fn triple(self) -> &'static str {
        match self {
            Self::Nvptx(_) => "nvptx64-nvidia-cuda",
            Self::Spirv32 => "spirv32-unknown-unknown",
            Self::Spirv64 => "spirv64-unknown-unknown",
            Self::Amdgpu(_) => "amdgcn-amd-amdhsa",
        }
    }

    /// The NVPTX target, if this is one.
    pub fn nvptx(self) -> Option<Target> {
        match self {
            Self::Nvptx(target) => Some(target),
            Self::Spirv32 | Self::Spirv64 | Self::Amdgpu(_) => None,
        }
    }

    /// Its own NVPTX target, or the one on which its ids are simulated.
    pub fn ptx_target(self) -> Target {
        self.nvptx().unwrap_or(Target::DEFAULT)
    }
}

impl From<Target> for Platform {
    fn from(target: Target) -> Self {
        Self::Nvptx(target)
    }
}

impl FromStr for Gfx {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Self, TargetError> {
        let mut all = PROCESSORS.into_iter().map(Self);
        all.find(|gfx| gfx.to_string() == text).ok_or_else(|| TargetError::Gfx(text.to_owned()))
    }
}

impl FromStr for Platform {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Self, TargetError> {
        match text {
            "spirv32" => Ok(Self::Spirv32),
            "spirv64" => Ok(Self::Spirv64),
            _ if text.starts_with("gfx") => text.parse().map(Self::Amdgpu),
            _ if text.starts_with("sm_") => text.parse().map(Self::Nvptx),
            _ => Err(TargetError::Platform(text.to_owned())),
        }
    }
}

impl fmt::Display for Gfx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gfx{:x}", self.0)
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nvptx(target) => target.fmt(f),
            Self::Spirv32 => f.write_str("spirv32"),
            Self::Spirv64 => f.write_str("spirv64"),
            Self::Amdgpu(gfx) => gfx.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip_and_give_the_wave_size() {
        let sizes = [("gfx90a", 64), ("gfx942", 64), ("gfx1100", 32), ("gfx1201", 32)];
        for (name, lanes) in sizes.into_iter().chain([("spirv32", 32), ("sm_90:ptx87", 32)]) {
            let platform: Platform = name.parse().unwrap();
            assert_eq!((platform.to_string().as_str(), platform.warp_size()), (name, lanes));
        }
    }

    #[test]
    fn an_unknown_name_is_refused() {
        for name in ["gfx", "gfx999", "spirv", "sm_1", "x86"] {
            assert!(name.parse::<Platform>().unwrap_err().to_string().contains(name));
        }
    }
}
