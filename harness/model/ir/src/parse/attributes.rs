//! Attributes of parameters and functions, and calling conventions.

use super::{Parsed, Parser};
use crate::{
    CallingConvention, ConstantKind, Denormal, DenormalMode, FunctionAttrs, ParamAttrs, Range,
    Type, attributes::FLOAT_CLASSES, lexer::Kind,
};

/// The first LLVM version, from 15, of a parameter attribute that only permits optimisation.
fn parameter_hint(word: &str) -> Option<u32> {
    Some(match word {
        "nocapture" | "nofree" | "inreg" | "immarg" | "allocalign" | "allocptr" | "elementtype"
        | "nest" | "swiftself" | "swiftasync" => 15,
        "writable" | "dead_on_unwind" => 18,
        "initializes" => 19,
        "noext" => 20,
        "captures" | "dead_on_return" => 21,
        "nofreeobj" => 23,
        _ => return None,
    })
}

/// The same for a function attribute.
fn function_hint(word: &str) -> Option<u32> {
    Some(match word {
        "alignstack"
        | "allockind"
        | "allocsize"
        | "alwaysinline"
        | "argmemonly"
        | "builtin"
        | "cold"
        | "disable_sanitizer_instrumentation"
        | "fn_ret_thunk_extern"
        | "hot"
        | "inaccessiblememonly"
        | "inaccessiblemem_or_argmemonly"
        | "inlinehint"
        | "jumptable"
        | "minsize"
        | "mustprogress"
        | "nobuiltin"
        | "nocallback"
        | "nocf_check"
        | "noduplicate"
        | "nofree"
        | "noimplicitfloat"
        | "noinline"
        | "nomerge"
        | "nonlazybind"
        | "noprofile"
        | "norecurse"
        | "noredzone"
        | "nosanitize_bounds"
        | "nosanitize_coverage"
        | "nosync"
        | "nounwind"
        | "null_pointer_is_valid"
        | "optforfuzzing"
        | "optnone"
        | "optsize"
        | "presplitcoroutine"
        | "readnone"
        | "readonly"
        | "safestack"
        | "sanitize_address"
        | "sanitize_hwaddress"
        | "sanitize_memory"
        | "sanitize_memtag"
        | "sanitize_thread"
        | "shadowcallstack"
        | "speculatable"
        | "speculative_load_hardening"
        | "ssp"
        | "sspreq"
        | "sspstrong"
        | "strictfp"
        | "uwtable"
        | "vscale_range"
        | "willreturn"
        | "writeonly" => 15,
        "memory" | "skipprofile" => 16,
        "optdebug" | "coro_only_destroy_when_complete" => 18,
        "hybrid_patchable" | "sanitize_numerical_stability" => 19,
        "nodivergencesource"
        | "coro_elide_safe"
        | "sanitize_realtime"
        | "sanitize_type"
        | "sanitize_realtime_blocking" => 20,
        "nocreateundeforpoison" | "sanitize_alloc_token" => 22,
        "flatten" | "nooutline" | "noipa" => 23,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn calling_convention(&mut self) -> Parsed<CallingConvention> {
        let word = self.text();
        let spelling = match word {
            _ if self.kind() != Kind::Word => return Ok(CallingConvention::C),
            "cc" => {
                self.bump();
                format!("cc{}", self.number::<u32>()?)
            }
            _ if word.ends_with("cc")
                || ["cc", "ptx_", "spir_", "amdgpu_"]
                    .iter()
                    .any(|start| word.starts_with(start)) =>
            {
                self.bump().into()
            }
            _ => return Ok(CallingConvention::C),
        };
        Ok(match spelling.as_str() {
            "ccc" | "cc0" => CallingConvention::C,
            "ptx_kernel" | "cc71" => CallingConvention::Kernel,
            _ => CallingConvention::Other(spelling),
        })
    }

    pub(super) fn param_attrs(&mut self) -> Parsed<ParamAttrs> {
        let mut attrs = ParamAttrs::default();
        loop {
            match self.kind() {
                Kind::String => match self.string_attribute()? {
                    (key, _) if key == "nvvm.grid_constant" => attrs.grid_constant = true,
                    (key, value) => attrs.hints.push(crate::print::string_attribute(&key, &value)),
                },
                Kind::Word if self.param_keyword(&mut attrs)? => {}
                _ => return Ok(attrs),
            }
        }
    }

    /// Reads one attribute, if the word here is one.
    fn param_keyword(&mut self, attrs: &mut ParamAttrs) -> Parsed<bool> {
        let start = self.at;
        match self.bump() {
            "zeroext" => attrs.zeroext = true,
            "signext" => attrs.signext = true,
            "noundef" => attrs.noundef = true,
            "nonnull" => attrs.nonnull = true,
            "noalias" => attrs.noalias = true,
            "returned" => attrs.returned = true,
            "readonly" => attrs.no_write = true,
            "writeonly" => attrs.no_read = true,
            "readnone" => (attrs.no_read, attrs.no_write) = (true, true),
            "byval" => attrs.byval = Some(self.parenthesized(Self::ty)?),
            "sret" => attrs.sret = Some(self.parenthesized(Self::ty)?),
            "align" if self.text() == "(" => {
                attrs.align = Some(self.parenthesized(Self::alignment)?)
            }
            "align" => attrs.align = Some(self.alignment()?),
            "alignstack" => attrs.stack_align = Some(self.parenthesized(Self::alignment)?),
            "dereferenceable" => attrs.dereferenceable = self.parenthesized(Self::number)?,
            "dereferenceable_or_null" => {
                attrs.dereferenceable_or_null = self.parenthesized(Self::number)?;
            }
            "range" => attrs.range = Some(self.parenthesized(Self::range)?),
            "nofpclass" => attrs.nofpclass = self.parenthesized(Self::float_classes)?,
            word @ ("byref" | "inalloca" | "preallocated" | "swifterror") => {
                self.mark_unsupported(format!("the attribute `{word}`"));
                self.at = start;
                self.word_with_arguments()?;
            }
            word => {
                self.at = start;
                let Some(version) = parameter_hint(word) else { return Ok(false) };
                self.since(version, "a parameter attribute");
                attrs.hints.push(self.word_with_arguments()?);
            }
        }
        Ok(true)
    }

    fn range(&mut self) -> Parsed<Range> {
        let Type::Int(bits) = self.ty()? else { return Err(self.expected("an integer range")) };
        let bound = |parser: &mut Self| match parser.integer(bits)?.kind {
            ConstantKind::Int(value) => Ok(value),
            _ => Err(parser.expected("an integer")),
        };
        let start = bound(self)?;
        self.expect(",")?;
        Ok(Range { start, end: bound(self)? })
    }

    fn float_classes(&mut self) -> Parsed<u16> {
        let mut mask = self.eat_as().unwrap_or(0);
        while let Some((_, bits)) = FLOAT_CLASSES.iter().find(|(name, _)| self.eat(name)) {
            mask |= bits;
        }
        if (1..1024).contains(&mask) { Ok(mask) } else { Err(self.expected("a class of floats")) }
    }

    fn string_attribute(&mut self) -> Parsed<(String, String)> {
        Ok((self.string()?, if self.eat("=") { self.string()? } else { String::new() }))
    }

    pub(super) fn function_attrs(&mut self, attrs: &mut FunctionAttrs) -> Parsed<()> {
        loop {
            match self.kind() {
                Kind::Hash if self.text().starts_with("#dbg") => return Ok(()),
                // LLVM takes a group that is never defined to be empty.
                Kind::Hash if self.definition().is_err() => self.at += 1,
                Kind::Hash => self.follow(|parser| parser.attribute_group(attrs))?,
                _ if self.function_attribute(attrs)? => {}
                _ => return Ok(()),
            }
        }
    }

    pub(super) fn attribute_group(&mut self, attrs: &mut FunctionAttrs) -> Parsed<()> {
        self.expect("{")?;
        while !self.eat("}") {
            if self.kind() == Kind::Word && self.next_text() == "=" {
                // `align=N` and `alignstack=N`, of the function's own code and frame.
                self.at += 2;
                self.alignment()?;
            } else if !self.function_attribute(attrs)? {
                if self.kind() != Kind::Word {
                    return Err(self.expected("an attribute"));
                }
                self.mark_unsupported(format!("the attribute `{}`", self.text()));
                self.word_with_arguments()?;
            }
        }
        Ok(())
    }

    /// Reads one attribute, if there is one here.
    fn function_attribute(&mut self, attrs: &mut FunctionAttrs) -> Parsed<bool> {
        let start = self.at;
        if self.kind() == Kind::String {
            let (key, value) = self.string_attribute()?;
            if apply_string(attrs, &key, &value).is_none() {
                self.mark_unsupported(format!("the value `{value}` for `{key}`"));
            }
            return Ok(true);
        }
        match self.bump() {
            "noreturn" => attrs.noreturn = true,
            "convergent" => attrs.convergent = true,
            "denormal_fpenv" => self.denormal_environment(attrs)?,
            word @ ("naked" | "returns_twice") => {
                self.mark_unsupported(format!("the attribute `{word}`"));
            }
            word => {
                self.at = start;
                let Some(version) = function_hint(word) else { return Ok(false) };
                self.since(version, "a function attribute");
                attrs.keywords.push(self.word_with_arguments()?);
            }
        }
        Ok(true)
    }

    /// `(OUTPUT[|INPUT], float: OUTPUT[|INPUT])`, where either part may be missing.
    fn denormal_environment(&mut self, attrs: &mut FunctionAttrs) -> Parsed<()> {
        self.since(23, "`denormal_fpenv`");
        self.expect("(")?;
        self.list(")", |parser| {
            let only_float = parser.eat("float:") || parser.eat("float") && parser.eat(":");
            let output = parser.denormal()?;
            let input = if parser.eat("|") { parser.denormal()? } else { output };
            let mode = DenormalMode { output, input };
            *if only_float { attrs.denormal_f32.insert(mode) } else { &mut attrs.denormal } = mode;
            Ok(())
        })?;
        Ok(())
    }

    fn denormal(&mut self) -> Parsed<Denormal> {
        let mode = match self.text() {
            "ieee" => Denormal::Ieee,
            "preservesign" => Denormal::PreserveSign,
            "positivezero" => Denormal::PositiveZero,
            "dynamic" => Denormal::Dynamic,
            _ => return Err(self.expected("a denormal mode")),
        };
        self.bump();
        Ok(mode)
    }
}

fn apply_string(attrs: &mut FunctionAttrs, key: &str, value: &str) -> Option<()> {
    let dimensions = || {
        let all: Vec<u32> =
            value.split(',').map(|n| n.trim().parse().ok()).collect::<Option<_>>()?;
        (all.len() <= 3).then_some(all)
    };
    let denormal = || {
        let (output, input) = value.split_once(',').unwrap_or((value, value));
        let mode =
            |word: &str| if word.is_empty() { Some(Denormal::Ieee) } else { word.parse().ok() };
        Some(DenormalMode { output: mode(output)?, input: mode(input)? })
    };
    match key {
        "denormal-fp-math" => attrs.denormal = denormal()?,
        "denormal-fp-math-f32" => attrs.denormal_f32 = Some(denormal()?),
        "nvvm.maxntid" => attrs.maxntid = dimensions()?,
        "nvvm.reqntid" => attrs.reqntid = dimensions()?,
        "nvvm.cluster_dim" => attrs.cluster_dim = dimensions()?,
        "nvvm.minctasm" => attrs.minctasm = Some(value.parse().ok()?),
        "nvvm.maxnreg" => attrs.maxnreg = Some(value.parse().ok()?),
        "nvvm.maxclusterrank" => attrs.maxclusterrank = Some(value.parse().ok()?),
        _ => attrs.strings.push((key.into(), value.into())),
    }
    Some(())
}
