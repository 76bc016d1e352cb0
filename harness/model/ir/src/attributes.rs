//! Attributes of parameters, results and functions, and the metadata that changes meaning.

use crate::{BigUint, Denormal, FloatKind, Type};

/// The integers from `start` up to but not including `end`, wrapping round. Both are
/// zero-extended.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// The first value in it.
    pub start: BigUint,
    /// The first value after it.
    pub end: BigUint,
}

impl Range {
    /// `value` is zero-extended too.
    pub fn contains(&self, value: &BigUint) -> bool {
        if self.start <= self.end {
            (&self.start..&self.end).contains(&value)
        } else {
            value >= &self.start || value < &self.end
        }
    }

    /// [`Self::contains`], for a type of at most 64 bits.
    pub fn contains_small(&self, value: u64) -> bool {
        let [start, end] =
            [&self.start, &self.end].map(|it| it.iter_u64_digits().next().unwrap_or(0));
        value.wrapping_sub(start) < end.wrapping_sub(start)
    }
}

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "a field with no doc is the LangRef's attribute of that name")]
pub struct ParamAttrs {
    pub zeroext: bool,
    pub signext: bool,
    pub noundef: bool,
    pub nonnull: bool,
    pub noalias: bool,
    pub returned: bool,
    /// `readonly` or `readnone`.
    pub no_write: bool,
    /// `writeonly` or `readnone`.
    pub no_read: bool,
    /// From the attribute or from `nvvm.annotations`.
    pub grid_constant: bool,
    /// The key in `nvvm.annotations` that makes it an image or a sampler.
    pub image: Option<&'static str>,
    pub byval: Option<Type>,
    pub sret: Option<Type>,
    /// Of the memory that a pointer points to.
    pub align: Option<u64>,
    /// Of the parameter itself: `alignstack`, the `align` annotation or `!callalign`.
    pub stack_align: Option<u64>,
    pub dereferenceable: u64,
    pub dereferenceable_or_null: u64,
    pub range: Option<Range>,
    /// Excluded classes, with the bits of `llvm.is.fpclass`.
    pub nofpclass: u16,
    /// The others, as written. None of them changes the result of a defined execution.
    pub hints: Vec<String>,
}

/// What becomes of subnormal numbers in a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DenormalMode {
    /// For results.
    pub output: Denormal,
    /// For operands.
    pub input: Denormal,
}

/// The attributes of a function or a call. Those from `nvvm.annotations` are here too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "a field with no doc is LLVM's or NVVM's attribute of that name")]
pub struct FunctionAttrs {
    /// Of a function, never of a call: it may share its address with an equal function.
    pub unnamed_addr: bool,
    pub noreturn: bool,
    pub convergent: bool,
    /// For all types, unless `denormal_f32` says otherwise.
    pub denormal: DenormalMode,
    pub denormal_f32: Option<DenormalMode>,
    /// Up to three dimensions, x first; empty if not given.
    pub maxntid: Vec<u32>,
    pub reqntid: Vec<u32>,
    pub cluster_dim: Vec<u32>,
    pub minctasm: Option<u32>,
    pub maxnreg: Option<u32>,
    pub maxclusterrank: Option<u32>,
    /// The other `"key"="value"` attributes.
    pub strings: Vec<(String, String)>,
    /// The other keywords, as written: `noinline`, `memory(none)`.
    pub keywords: Vec<String>,
}

impl FunctionAttrs {
    /// The mode for operations on this type.
    pub fn denormal_mode(&self, kind: FloatKind) -> DenormalMode {
        self.denormal_f32.filter(|_| kind == FloatKind::Float).unwrap_or(self.denormal)
    }

    /// The value of one of the other `"key"="value"` attributes.
    pub fn string(&self, key: &str) -> Option<&str> {
        self.strings.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// Whether it has one of the other keywords.
    pub fn has(&self, keyword: &str) -> bool {
        self.keywords.iter().any(|word| word == keyword)
    }
}

/// Metadata on an instruction. Debug information and aliasing hints are not kept.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "a variant with no doc is the LangRef's metadata of that name")]
pub enum Metadata {
    /// The result is poison outside all of these.
    Range(Vec<Range>),
    NonNull,
    NoUndef,
    Align(u64),
    InvariantLoad,
    NonTemporal,
    /// The allowed error in ulps, as the bits of an `f32`.
    FpMath(u32),
    /// On a loop's back edge: it must not be unrolled.
    NoUnroll,
}

/// The words of `nofpclass`, wider classes first.
pub(crate) const FLOAT_CLASSES: [(&str, u16); 16] = [
    ("all", 0x3ff),
    ("nan", 0x3),
    ("snan", 0x1),
    ("qnan", 0x2),
    ("inf", 0x204),
    ("ninf", 0x4),
    ("pinf", 0x200),
    ("zero", 0x60),
    ("nzero", 0x20),
    ("pzero", 0x40),
    ("sub", 0x90),
    ("nsub", 0x10),
    ("psub", 0x80),
    ("norm", 0x108),
    ("nnorm", 0x8),
    ("pnorm", 0x100),
];
