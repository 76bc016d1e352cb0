//! Extents and positions in three dimensions.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// The extents of a grid, a block or a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are the three axes")]
pub struct Dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

/// Text that is not a size.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a size: write X[,Y[,Z]] with whole numbers from 1")]
pub struct DimError(String);

impl Dim3 {
    /// 1 along each axis.
    pub const ONE: Self = Self::new(1, 1, 1);

    /// With these extents.
    pub const fn new(x: u32, y: u32, z: u32) -> Self {
        Self { x, y, z }
    }

    /// The product of the extents. It saturates.
    pub fn count(self) -> u64 {
        (u64::from(self.x) * u64::from(self.y)).saturating_mul(u64::from(self.z))
    }

    /// The position with this linear index inside the extent; x varies fastest.
    pub fn position(self, index: u64) -> Self {
        let (x, y) = (u64::from(self.x), u64::from(self.y));
        Self::new((index % x) as u32, (index / x % y) as u32, (index / (x * y)) as u32)
    }

    /// The extents, x first.
    pub fn axes(self) -> [u32; 3] {
        [self.x, self.y, self.z]
    }

    /// The product along each axis, which saturates.
    pub fn times(self, other: Self) -> Self {
        let [x, y, z] = other.axes();
        Self::new(self.x.saturating_mul(x), self.y.saturating_mul(y), self.z.saturating_mul(z))
    }

    pub(crate) fn divides(self, other: Self) -> bool {
        self.axes().into_iter().zip(other.axes()).all(|(part, whole)| whole.is_multiple_of(part))
    }
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self::new(x, 1, 1)
    }
}

impl FromStr for Dim3 {
    type Err = DimError;

    fn from_str(text: &str) -> Result<Self, DimError> {
        let axes: Option<Vec<u32>> =
            text.split(',').map(|axis| axis.trim().parse().ok().filter(|&n| n > 0)).collect();
        match axes.as_deref() {
            Some(&[x]) => Ok(Self::new(x, 1, 1)),
            Some(&[x, y]) => Ok(Self::new(x, y, 1)),
            Some(&[x, y, z]) => Ok(Self::new(x, y, z)),
            _ => Err(DimError(text.to_owned())),
        }
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { x, y: 1, z: 1 } => write!(f, "{x}"),
            Self { x, y, z: 1 } => write!(f, "{x},{y}"),
            Self { x, y, z } => write!(f, "{x},{y},{z}"),
        }
    }
}
