//! How arguments and results are passed: the `.param` variables that llc would declare.

use std::fmt::{self, Display};

use ir::{Function, Layout, ParamAttrs, Type};

use crate::{
    emit::{Emitter, append},
    error::Result,
};

/// PTX aligns a parameter to at most this.
const MAX_ALIGN: u64 = 128;
/// A parameter is copied without a loop, so this bounds the size of the output.
const MAX_SIZE: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    /// Of PTX's type with this letter and width. A narrower integer is extended to fill it.
    Scalar { letter: char, bits: u32 },
    /// Laid out as in memory.
    Bytes { size: u64, align: u64 },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Callable {
    Kernel,
    Function,
}

impl Slot {
    fn new(layout: &Layout, callable: Callable, ty: &Type, attrs: &ParamAttrs) -> Self {
        let bits = layout.bits(ty).next_power_of_two() as u32;
        let kernel = callable == Callable::Kernel;
        match ty {
            _ if attrs.byval.is_some() => {}
            Type::Int(..=64) | Type::Ptr(_) if kernel => {
                return Self::Scalar { letter: 'u', bits: bits.max(8) };
            }
            Type::Int(..=64) | Type::Ptr(_) => {
                return Self::Scalar { letter: 'b', bits: bits.max(32) };
            }
            &Type::F32 | &Type::F64 => {
                return Self::Scalar { letter: if kernel { 'f' } else { 'b' }, bits };
            }
            _ => {}
        }
        let contents = attrs.byval.as_ref().unwrap_or(ty);
        let natural = match attrs.align {
            Some(align) if attrs.byval.is_some() => align.max(layout.align(contents)),
            _ => layout.align(contents),
        };
        let align = attrs.stack_align.unwrap_or(natural).min(MAX_ALIGN);
        Self::Bytes { size: layout.alloc_size(contents).max(1), align }
    }

    pub(crate) fn size(self) -> u64 {
        match self {
            Self::Scalar { bits, .. } => (bits / 8).into(),
            Self::Bytes { size, .. } => size,
        }
    }

    pub(crate) fn align(self) -> u64 {
        match self {
            Self::Scalar { .. } => self.size(),
            Self::Bytes { align, .. } => align,
        }
    }

    /// The declaration of a parameter with this name.
    pub(crate) fn named(self, name: impl Display) -> impl Display {
        fmt::from_fn(move |f| match self {
            Self::Scalar { letter, bits } => write!(f, ".param .{letter}{bits} {name}"),
            Self::Bytes { size, align } => write!(f, ".param .align {align} .b8 {name}[{size}]"),
        })
    }
}

pub(crate) const RESULT: &str = "func_retval0";

/// The slots of a function or a call. If it is variadic, the last points to the extra arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Prototype {
    pub(crate) result: Option<Slot>,
    pub(crate) params: Vec<Slot>,
}

impl Prototype {
    pub(crate) fn of_function(e: &Emitter, layout: &Layout, function: &Function) -> Result<Self> {
        let callable = if function.is_kernel() { Callable::Kernel } else { Callable::Function };
        let params = function.params.iter().map(|param| (&param.ty, &param.attrs));
        let result = (&function.result, &function.result_attrs);
        Self::new(e, layout, callable, result, params, function.variadic)
    }

    pub(crate) fn of_call(e: &Emitter, layout: &Layout, call: &ir::Call) -> Result<Self> {
        let params = call.signature.params.iter().zip(call.args.iter().map(|arg| &arg.attrs));
        let result = (&call.signature.result, &call.result_attrs);
        Self::new(e, layout, Callable::Function, result, params, call.signature.variadic)
    }

    fn new<'a>(
        e: &Emitter,
        layout: &Layout,
        callable: Callable,
        result: (&'a Type, &'a ParamAttrs),
        params: impl Iterator<Item = (&'a Type, &'a ParamAttrs)>,
        variadic: bool,
    ) -> Result<Self> {
        let slot = |(ty, attrs): (&Type, &ParamAttrs)| {
            if !ty.is_sized() {
                return Err(e.unsupported(format_args!("a parameter of type {}", ty.mangled())));
            }
            let size = layout.alloc_size(attrs.byval.as_ref().unwrap_or(ty));
            // A function's empty parameter gets a byte, but a kernel's would change its launch.
            if size == 0 && callable == Callable::Kernel {
                return Err(e.no_legal_ptx("a kernel parameter of no bytes"));
            }
            if size > MAX_SIZE {
                return Err(e.unsupported(format_args!("a parameter of over {MAX_SIZE} bytes")));
            }
            Ok(Slot::new(layout, callable, ty, attrs))
        };
        let mut params = params.map(slot).collect::<Result<Vec<_>>>()?;
        if variadic {
            params.push(slot((&Type::PTR, &ParamAttrs::default()))?);
        }
        Ok(Self { result: (*result.0 != Type::Void).then(|| slot(result)).transpose()?, params })
    }

    /// The bytes that a launch passes.
    pub(crate) fn size(&self) -> u64 {
        self.params.iter().fold(0, |end, slot| end.next_multiple_of(slot.align()) + slot.size())
    }

    /// Appends the result, the name and the parameters of a declaration or definition.
    pub(crate) fn write(&self, text: &mut String, name: &str) {
        if let Some(result) = self.result {
            append(text, format_args!("({}) ", result.named(RESULT)));
        }
        text.extend([name, "("]);
        for (index, slot) in self.params.iter().enumerate() {
            let separator = if index > 0 { "," } else { "" };
            append(text, format_args!("{separator}\n\t{}", slot.named(param_name(name, index))));
        }
        text.push_str(if self.params.is_empty() { ")" } else { "\n)" });
    }
}

pub(crate) fn param_name(function: &str, index: usize) -> String {
    format!("{function}_param_{index}")
}
