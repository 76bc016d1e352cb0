//! The IR's closed sets of words. Each prints and parses as LLVM spells it.

use strum::{Display, EnumString, VariantArray};

/// An instruction with two operands of its result's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are the LangRef's words")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
}

impl BinaryOp {
    /// Whether its operands are floating-point numbers.
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FRem)
    }
}

/// An instruction that converts to another type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are the LangRef's words")]
pub enum CastOp {
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    PtrToInt,
    PtrToAddr,
    IntToPtr,
    BitCast,
    AddrSpaceCast,
}

/// The condition of an `icmp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are the LangRef's words")]
pub enum IntPredicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

/// The condition of an `fcmp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are the LangRef's words")]
pub enum FloatPredicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    Uno,
    True,
}

/// The operation of an `atomicrmw`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are the LangRef's words")]
pub enum RmwOp {
    Xchg,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
    FMaximum,
    FMinimum,
    FMaximumNum,
    FMinimumNum,
    #[strum(serialize = "uinc_wrap")]
    UIncWrap,
    #[strum(serialize = "udec_wrap")]
    UDecWrap,
    #[strum(serialize = "usub_cond")]
    USubCond,
    #[strum(serialize = "usub_sat")]
    USubSat,
}

impl RmwOp {
    /// Whether its operands are floating-point numbers.
    pub fn is_float(self) -> bool {
        use RmwOp::*;
        matches!(self, FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum)
    }
}

/// The ordering of an atomic instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the variants are the LangRef's words")]
pub enum Ordering {
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Ordering {
    /// Whether it is `acquire` or stronger.
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    /// Whether it is `release` or stronger.
    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }
}

/// A `syncscope`. `System` is written by leaving it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are NVPTX's words")]
pub enum Scope {
    SingleThread,
    Block,
    Cluster,
    Device,
    System,
}

/// Who else sees a symbol, and how definitions of it merge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the variants are the LangRef's words")]
pub enum Linkage {
    #[default]
    External,
    Private,
    Internal,
    AvailableExternally,
    Linkonce,
    LinkonceOdr,
    Weak,
    WeakOdr,
    Common,
    Appending,
    ExternWeak,
}

/// The marker before `call`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are the LangRef's words")]
pub enum Tail {
    Tail,
    MustTail,
    NoTail,
}

/// What may or must become of a subnormal number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[expect(missing_docs, reason = "the variants are the LangRef's words")]
pub enum Denormal {
    #[default]
    Ieee,
    PreserveSign,
    PositiveZero,
    Dynamic,
}

/// The poison and fast-math flags of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

impl Flags {
    /// No flag.
    pub const NONE: Self = Self(0);
    /// Implies the rules of `NUSW`, without setting it.
    pub const INBOUNDS: Self = Self(1 << 0);
    /// `nusw`: an address does not wrap, with its offsets taken as signed.
    pub const NUSW: Self = Self(1 << 1);
    /// `nuw`: no unsigned wrap.
    pub const NUW: Self = Self(1 << 2);
    /// `nsw`: no signed wrap.
    pub const NSW: Self = Self(1 << 3);
    /// `exact`: a division or a shift loses no bit.
    pub const EXACT: Self = Self(1 << 4);
    /// `disjoint`: the operands of an `or` share no bit.
    pub const DISJOINT: Self = Self(1 << 5);
    /// `nneg`: the operand is not negative.
    pub const NNEG: Self = Self(1 << 6);
    /// `samesign`: the operands of an `icmp` have one sign.
    pub const SAMESIGN: Self = Self(1 << 7);
    /// `reassoc`: operations may be regrouped.
    pub const REASSOC: Self = Self(1 << 8);
    /// `nnan`: a NaN is poison.
    pub const NNAN: Self = Self(1 << 9);
    /// `ninf`: an infinity is poison.
    pub const NINF: Self = Self(1 << 10);
    /// `nsz`: the sign of a zero does not matter.
    pub const NSZ: Self = Self(1 << 11);
    /// `arcp`: a division may multiply by the reciprocal.
    pub const ARCP: Self = Self(1 << 12);
    /// `contract`: operations may be fused.
    pub const CONTRACT: Self = Self(1 << 13);
    /// `afn`: a function may be approximated.
    pub const AFN: Self = Self(1 << 14);
    /// All seven fast-math flags.
    pub const FAST: Self = Self(0x7f << 8);

    /// Each single flag with its spelling.
    pub(crate) const NAMED: [(Self, &str); 15] = [
        (Self::INBOUNDS, "inbounds"),
        (Self::NUSW, "nusw"),
        (Self::NUW, "nuw"),
        (Self::NSW, "nsw"),
        (Self::EXACT, "exact"),
        (Self::DISJOINT, "disjoint"),
        (Self::NNEG, "nneg"),
        (Self::SAMESIGN, "samesign"),
        (Self::REASSOC, "reassoc"),
        (Self::NNAN, "nnan"),
        (Self::NINF, "ninf"),
        (Self::NSZ, "nsz"),
        (Self::ARCP, "arcp"),
        (Self::CONTRACT, "contract"),
        (Self::AFN, "afn"),
    ];

    /// Whether all of `other` are set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether any of `other` is set.
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// These, with all of `other` cleared.
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl std::ops::BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
