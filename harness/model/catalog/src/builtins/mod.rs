//! clang's target builtins: their C signatures, and what each stands for in LLVM IR.

mod types;

pub use types::{CType, Scalar};

use crate::{Feature, Gate, Platform};
use std::{collections::BTreeMap, sync::LazyLock};
use strum::{EnumString, IntoStaticStr};

/// A function that clang knows without a declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Builtin {
    /// As source spells it: `__nvvm_mulhi_i`.
    pub name: String,
    /// The platforms that have it.
    pub vendor: Vendor,
    /// The type that it returns.
    pub result: CType,
    /// The types that it takes.
    pub params: Vec<CType>,
    /// What a call does.
    pub meaning: Meaning,
}

/// A platform without its model and version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are LLVM's names for its back ends")]
pub enum Vendor {
    Nvptx,
    Spirv,
    Amdgpu,
}

/// What a builtin stands for in LLVM IR.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A call of this intrinsic with the same arguments. One that returns `size_t` is overloaded
    /// on that type.
    Intrinsic(String),
    /// This intrinsic on barrier 0, with any argument as a predicate.
    Barrier(String),
    /// This intrinsic, whose second result goes to the last argument.
    MatchAll(String),
    /// A relaxed atomic operation that returns the old value.
    Atomic(AtomicOp, AtomicScope),
    /// A load of global memory that does not change while the kernel runs.
    ReadOnlyLoad,
    /// The same, from an address that the whole warp shares.
    UniformLoad,
    /// Work-items in an AMDGPU work-group along this axis.
    WorkgroupSize(u32),
    /// Work-items in the whole AMDGPU grid along this axis.
    GridSize(u32),
}

/// The operation in an atomic builtin's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "each variant is spelled as in those names")]
pub enum AtomicOp {
    Add,
    Sub,
    And,
    Or,
    Xor,
    Min,
    Max,
    Inc,
    Dec,
    Xchg,
    Cas,
}

/// The scope in an atomic builtin's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicScope {
    /// No scope in the name: the device or wider.
    Plain,
    /// `cta`.
    Block,
    /// `sys`.
    System,
}

impl Platform {
    /// Whose builtins it has.
    pub fn vendor(self) -> Vendor {
        match self {
            Self::Nvptx(_) => Vendor::Nvptx,
            Self::Spirv32 | Self::Spirv64 => Vendor::Spirv,
            Self::Amdgpu(_) => Vendor::Amdgpu,
        }
    }
}

impl Builtin {
    /// The intrinsic that it calls, if it calls one.
    pub fn intrinsic(&self) -> Option<&str> {
        match &self.meaning {
            Meaning::Intrinsic(name) | Meaning::Barrier(name) | Meaning::MatchAll(name) => {
                Some(name)
            }
            _ => None,
        }
    }

    /// Whether source for this platform may call it.
    pub fn available(&self, platform: Platform) -> bool {
        let admits = |target| {
            let intrinsic = self.intrinsic().and_then(crate::intrinsic);
            self.gate().admits(target) && intrinsic.is_none_or(|it| it.available(target))
        };
        self.vendor == platform.vendor() && platform.nvptx().is_none_or(admits)
    }

    /// The first platform that has it.
    pub fn least_platform(&self) -> Platform {
        match (self.vendor, self.intrinsic().and_then(crate::intrinsic)) {
            (Vendor::Spirv, _) => Platform::Spirv64,
            (Vendor::Amdgpu, _) => Platform::Amdgpu(crate::Gfx::GFX90A),
            (Vendor::Nvptx, Some(intrinsic)) => intrinsic.least_target().into(),
            (Vendor::Nvptx, None) => self.gate().least_target().into(),
        }
    }

    /// What it needs apart from its intrinsic.
    fn gate(&self) -> Gate {
        match (&self.meaning, self.result.scalar) {
            (Meaning::Atomic(..), Scalar::UShort) => Gate::new(70, 63),
            (Meaning::Atomic(_, AtomicScope::Block | AtomicScope::System), _)
            | (Meaning::Atomic(..), Scalar::Double) => Feature::AtomicScopes.gate(),
            _ => Gate::new(20, 32),
        }
    }
}

static TABLE: LazyLock<BTreeMap<String, Builtin>> = LazyLock::new(|| {
    let direct = direct(include_str!("direct.txt")).expect("the builtin table is well formed");
    let all = [direct, atomics(), loads(), collectives(), dispatch_sizes()].into_iter().flatten();
    all.map(|builtin| (builtin.name.clone(), builtin)).collect()
});

/// The builtin with this name.
pub fn find(name: &str) -> Option<&'static Builtin> {
    TABLE.get(name)
}

/// Every builtin, by name.
pub fn all() -> impl Iterator<Item = &'static Builtin> {
    TABLE.values()
}

fn direct(table: &str) -> Option<Vec<Builtin>> {
    let (mut builtins, mut section, mut signature) = (Vec::new(), None, None);
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        if let Some(header) = line.strip_prefix('[') {
            let mut words = header.trim_end_matches(']').split(' ');
            section = Some((words.next()?.parse().ok()?, words.next()?, words.next()?));
            continue;
        }
        for word in line.split_whitespace() {
            if let Some((result, params)) = word.trim_end_matches(')').split_once('(') {
                let params = params.split_terminator(',').map(CType::parse);
                signature = Some((CType::parse(result)?, params.collect::<Option<Vec<_>>>()?));
                continue;
            }
            let ((vendor, prefix, namespace), (result, params)) = (section?, signature.clone()?);
            let (name, intrinsic) = match word.split_once('=') {
                Some((name, intrinsic)) => (name, format!("llvm.{intrinsic}")),
                None => (word, format!("{namespace}{}", word.replace('_', "."))),
            };
            let (name, meaning) = (format!("{prefix}{name}"), Meaning::Intrinsic(intrinsic));
            builtins.push(Builtin { name, vendor, result, params, meaning });
        }
    }
    Some(builtins)
}

fn nvptx(name: String, result: impl Into<CType>, params: &[CType], meaning: Meaning) -> Builtin {
    Builtin { name, vendor: Vendor::Nvptx, result: result.into(), params: params.into(), meaning }
}

/// How a builtin's name spells a type.
fn suffix(scalar: Scalar) -> String {
    let words = scalar.c_name().trim_start_matches("__").replace("fp16", "half");
    words.split(' ').filter_map(|word| word.chars().next()).collect()
}

fn atomics() -> Vec<Builtin> {
    use {AtomicOp::*, Scalar::*};
    let rows: [(&[AtomicOp], &[Scalar]); 5] = [
        (&[Add, Sub, And, Or, Xor, Min, Max, Xchg, Cas], &[Int, Long, LongLong]),
        (&[Min, Max], &[UInt, ULong, ULongLong]),
        (&[Add], &[Float, Double]),
        (&[Inc, Dec], &[UInt]),
        (&[Cas], &[UShort]),
    ];
    let scopes =
        [(AtomicScope::Plain, ""), (AtomicScope::Block, "cta_"), (AtomicScope::System, "sys_")];
    let mut builtins = Vec::new();
    for (ops, scalars) in rows {
        for (&op, &scalar) in ops.iter().flat_map(|op| scalars.iter().map(move |it| (op, it))) {
            // Subtraction has no scoped forms.
            for (scope, infix) in scopes.into_iter().take(if op == Sub { 1 } else { 3 }) {
                let name =
                    format!("__nvvm_atom_{infix}{}_gen_{}", <&str>::from(op), suffix(scalar));
                let value = CType::from(scalar);
                let params = [value.pointer_to(), value, value];
                let params = &params[..if op == Cas { 3 } else { 2 }];
                builtins.push(nvptx(name, value, params, Meaning::Atomic(op, scope)));
            }
        }
    }
    builtins
}

fn loads() -> Vec<Builtin> {
    use Scalar::*;
    let narrow = [Char, SChar, UChar, Short, UShort, Int, UInt, Float];
    let others = [Long, ULong, LongLong, ULongLong, Half, Double];
    let mut builtins = Vec::new();
    for scalar in narrow.into_iter().chain(others) {
        let shapes = [(1, ""), (2, "2"), (4, "4")];
        for (lanes, count) in shapes.into_iter().take(if narrow.contains(&scalar) { 3 } else { 2 })
        {
            let value = CType { lanes, ..scalar.into() };
            for (kind, meaning) in [("ldg", Meaning::ReadOnlyLoad), ("ldu", Meaning::UniformLoad)] {
                let name = format!("__nvvm_{kind}_{}{count}", suffix(scalar));
                builtins.push(nvptx(name, value, &[value.pointer_to()], meaning));
            }
        }
    }
    builtins
}

fn collectives() -> Vec<Builtin> {
    let [int, uint] = [Scalar::Int, Scalar::UInt].map(CType::from);
    let barrier =
        |kind: &str| Meaning::Barrier(format!("llvm.nvvm.barrier.cta.{kind}.aligned.all"));
    let mut builtins = vec![nvptx("__syncthreads".into(), Scalar::Void, &[], barrier("sync"))];
    for op in ["and", "or", "popc"] {
        builtins.push(nvptx(
            format!("__nvvm_bar0_{op}"),
            int,
            &[int],
            barrier(&format!("red.{op}")),
        ));
    }
    for (kind, value) in [("i32p", uint), ("i64p", Scalar::LongLong.into())] {
        let meaning = Meaning::MatchAll(format!("llvm.nvvm.match.all.sync.{kind}"));
        let name = format!("__nvvm_match_all_sync_{kind}");
        builtins.push(nvptx(name, uint, &[uint, value, int.pointer_to()], meaning));
    }
    builtins
}

fn dispatch_sizes() -> Vec<Builtin> {
    let along = |(axis, letter)| {
        [
            ("workgroup_size", Scalar::UShort, Meaning::WorkgroupSize(axis)),
            ("grid_size", Scalar::UInt, Meaning::GridSize(axis)),
        ]
        .map(|(name, result, meaning)| Builtin {
            name: format!("__builtin_amdgcn_{name}_{letter}"),
            vendor: Vendor::Amdgpu,
            result: result.into(),
            params: Vec::new(),
            meaning,
        })
    };
    (0..).zip(['x', 'y', 'z']).flat_map(along).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_108_atomics() {
        assert_eq!(all().filter(|it| it.name.starts_with("__nvvm_atom_")).count(), 108);
        assert_eq!(find("__nvvm_atom_sys_max_gen_ull").unwrap().result.scalar, Scalar::ULongLong);
    }

    #[test]
    fn every_nvvm_intrinsic_is_in_the_catalogue() {
        let unknown: Vec<_> = all()
            .filter_map(Builtin::intrinsic)
            .filter(|name| name.starts_with("llvm.nvvm.") && crate::intrinsic(name).is_none())
            .collect();
        assert_eq!(unknown, [""; 0]);
    }

    #[test]
    fn the_intrinsic_catalogue_names_the_same_intrinsics() {
        let pairs = crate::intrinsics().filter_map(|it| Some((find(it.builtin?)?, it)));
        let same = |(builtin, listed): (&Builtin, &crate::Intrinsic)| {
            assert_eq!(
                builtin.intrinsic().and_then(crate::intrinsic),
                Some(listed),
                "{}",
                builtin.name
            );
        };
        let current =
            pairs.filter(|(_, listed)| listed.defined_in_llvm(crate::intrinsics::REFERENCE_LLVM));
        assert!(current.map(same).count() > 400);
    }

    #[test]
    fn a_builtin_needs_its_vendor_and_target() {
        let available =
            |name, platform: &str| find(name).unwrap().available(platform.parse().unwrap());
        assert!(available("__nvvm_atom_cas_gen_us", "sm_70"));
        assert!(!available("__nvvm_atom_cas_gen_us", "sm_60"));
        assert!(!available("__nvvm_redux_sync_add", "sm_75"));
        assert!(!available("__builtin_spirv_subgroup_id", "gfx90a"));
        assert!(all().all(|builtin| builtin.available(builtin.least_platform())));
    }
}
