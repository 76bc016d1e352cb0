//! Attributes as text. Each is written with a space before it.

use super::value::{Quoted, joined};
use crate::{
    BigUint, CallingConvention, Constant, ConstantKind, DenormalMode, Function, FunctionAttrs,
    ParamAttrs, Type, attributes::FLOAT_CLASSES,
};
use std::fmt::{self, Display, Formatter};

pub(crate) fn string_attribute(key: &str, value: &str) -> String {
    let key = Quoted(key.as_bytes());
    if value.is_empty() { key.to_string() } else { format!("{key}={}", Quoted(value.as_bytes())) }
}

/// A bound of a range over `ty`.
pub(super) fn bound(ty: &Type, value: &BigUint) -> impl Display + use<> {
    let constant = Constant { ty: ty.scalar().clone(), kind: ConstantKind::Int(value.clone()) };
    constant.signed().unwrap_or_default()
}

/// Nothing for the default convention, and otherwise a space and its name.
impl Display for CallingConvention {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::C => Ok(()),
            Self::Kernel => f.write_str(" ptx_kernel"),
            Self::Other(spelling) => write!(f, " {spelling}"),
        }
    }
}

impl ParamAttrs {
    /// These attributes on a value of type `ty`, each with a space before it.
    pub fn show<'a>(&'a self, ty: &'a Type) -> impl Display {
        fmt::from_fn(move |f| self.print(f, ty))
    }

    fn print(&self, f: &mut Formatter<'_>, ty: &Type) -> fmt::Result {
        let words = [
            (self.zeroext, "zeroext"),
            (self.signext, "signext"),
            (self.noundef, "noundef"),
            (self.nonnull, "nonnull"),
            (self.noalias, "noalias"),
            (self.returned, "returned"),
            (self.no_read && self.no_write, "readnone"),
            (!self.no_read && self.no_write, "readonly"),
            (self.no_read && !self.no_write, "writeonly"),
        ];
        words.iter().filter(|(set, _)| *set).try_for_each(|(_, word)| write!(f, " {word}"))?;
        self.byval.iter().try_for_each(|ty| write!(f, " byval({ty})"))?;
        self.sret.iter().try_for_each(|ty| write!(f, " sret({ty})"))?;
        self.align.iter().try_for_each(|align| write!(f, " align {align}"))?;
        for (word, bytes) in [
            ("alignstack", self.stack_align.unwrap_or(0)),
            ("dereferenceable", self.dereferenceable),
            ("dereferenceable_or_null", self.dereferenceable_or_null),
        ] {
            if bytes != 0 {
                write!(f, " {word}({bytes})")?;
            }
        }
        if let Some(range) = &self.range {
            write!(
                f,
                " range({} {}, {})",
                ty.scalar(),
                bound(ty, &range.start),
                bound(ty, &range.end)
            )?;
        }
        if self.nofpclass != 0 {
            let mut left = self.nofpclass;
            let mut take = |bits: u16| {
                left & bits == bits && {
                    left &= !bits;
                    true
                }
            };
            let names: Vec<_> = FLOAT_CLASSES
                .iter()
                .filter(|(_, bits)| take(*bits))
                .map(|(name, _)| *name)
                .collect();
            write!(f, " nofpclass({})", names.join(" "))?;
        }
        self.hints.iter().try_for_each(|hint| write!(f, " {hint}"))
    }
}

impl FunctionAttrs {
    /// All but the launch bounds, which are annotations.
    pub(super) fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let words = [
            (self.unnamed_addr, "unnamed_addr"),
            (self.noreturn, "noreturn"),
            (self.convergent, "convergent"),
        ];
        words.iter().filter(|(set, _)| *set).try_for_each(|(_, word)| write!(f, " {word}"))?;
        self.keywords.iter().try_for_each(|word| write!(f, " {word}"))?;
        let general = Some(self.denormal).filter(|mode| *mode != DenormalMode::default());
        for (suffix, mode) in [("", general), ("-f32", self.denormal_f32)] {
            if let Some(DenormalMode { output, input }) = mode {
                write!(f, " \"denormal-fp-math{suffix}\"=\"{output},{input}\"")?;
            }
        }
        self.strings
            .iter()
            .try_for_each(|(key, value)| write!(f, " {}", string_attribute(key, value)))
    }
}

/// The keys and values of a function in `nvvm.annotations`. Newer versions of LLVM turn these into
/// attributes, and older ones ignore those attributes.
pub(super) fn annotations(function: &Function) -> Vec<(String, String)> {
    let attrs = &function.attrs;
    let mut numbers = Vec::new();
    for (key, sizes) in [
        ("maxntid", &attrs.maxntid),
        ("reqntid", &attrs.reqntid),
        ("cluster_dim_", &attrs.cluster_dim),
    ] {
        numbers
            .extend("xyz".chars().zip(sizes).map(|(axis, size)| (format!("{key}{axis}"), *size)));
    }
    for (key, value) in [
        ("minctasm", attrs.minctasm),
        ("maxnreg", attrs.maxnreg),
        ("maxclusterrank", attrs.maxclusterrank),
    ] {
        numbers.extend(value.map(|value| (key.to_owned(), value)));
    }
    let images = function.params.iter().zip(0..);
    numbers.extend(images.filter_map(|(param, at)| Some((param.attrs.image?.to_owned(), at))));
    let mut pairs: Vec<_> =
        numbers.into_iter().map(|(key, value)| (key, format!("i32 {value}"))).collect();
    let constants = function.params.iter().zip(1..).filter(|(param, _)| param.attrs.grid_constant);
    let positions: Vec<_> = constants.map(|(_, position)| format!("i32 {position}")).collect();
    if !positions.is_empty() {
        pairs.push(("grid_constant".into(), format!("!{{{}}}", joined(&positions))));
    }
    pairs
}
