//! How exactly one case fails.

use fnv::FnvHasher;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::{fmt, hash::Hasher};

/// A digest of how a case fails, such as of all its wrong values. It stays the same when registers
/// are renamed, instructions are reordered or the seed is another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
pub struct Symptom(#[schemars(with = "String")] u64);

const DIGITS: usize = 10;

impl Symptom {
    /// The case fails with some seeds, but not with the default one, at which symptoms are taken.
    pub const OF_OTHER_SEEDS: Self = Self(0);

    /// Users store symptoms, so the digest of the same parts never changes.
    pub fn of(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        let mut hasher = FnvHasher::default();
        for part in parts {
            hasher.write(part.as_ref());
            hasher.write(&(part.as_ref().len() as u64).to_le_bytes());
        }
        Self(hasher.finish() >> (64 - 4 * DIGITS))
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:0DIGITS$x}", self.0)
    }
}

impl Serialize for Symptom {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Symptom {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        let digest = u64::from_str_radix(&text, 16).ok().filter(|_| text.len() == DIGITS);
        let expected = "a symptom, which is 10 hexadecimal digits";
        digest
            .map(Self)
            .ok_or_else(|| de::Error::invalid_value(de::Unexpected::Str(&text), &expected))
    }
}
