//! Declarations: specifiers, attributes, declarators and initialisers.

use super::Parser;
use crate::{
    ast::{Base, Declaration, Declared, Derivation, Flag, Initialiser, Item, Mark, Numbered},
    error::Result,
    lex::Kind,
    machine::Space,
};
use catalog::builtins::Scalar;

const MAX_MARKS: usize = 64;
const MAX_PARAMETERS: usize = 1024;

/// Attributes that cannot change the result of a correct program.
const HINTS: [&str; 20] = [
    "host",
    "unused",
    "maybe_unused",
    "nodiscard",
    "warn_unused_result",
    "deprecated",
    "const",
    "pure",
    "nothrow",
    "noreturn",
    "convergent",
    "nodebug",
    "optnone",
    "visibility",
    "fallthrough",
    "opencl_unroll_hint",
    "launch_bounds",
    "reqd_work_group_size",
    "work_group_size_hint",
    "amdgpu_flat_work_group_size",
];

impl Parser<'_> {
    /// One declaration or definition at file scope.
    pub(super) fn item(&mut self, outer: &[Mark], items: &mut Vec<Item>) -> Result<()> {
        if self.eat(";") {
            return Ok(());
        }
        if self.machine.is_cuda() && [self.ahead(0), self.ahead(1)] == ["extern", "\"C\""] {
            self.at += 2;
            let linkage = [Mark::Flag(Flag::ExternC)];
            return self.nested(|parser| {
                if !parser.eat("{") {
                    return parser.item(&linkage, items);
                }
                while !parser.eat("}") {
                    parser.item(&linkage, items)?;
                }
                Ok(())
            });
        }
        if let Some(special) = self.special_declaration()? {
            items.push(Item::Declaration(special));
            return Ok(());
        }
        let mut common = self.specifiers()?;
        common.marks.extend_from_slice(outer);
        let first = self.named_declarator(&common)?;
        if first.params.is_none() || self.ahead(0) != "{" {
            items.push(Item::Declaration(self.rest_of_declaration(&common, first)?));
        } else if self.machine.is_cuda() && !first.is_device_code() {
            self.skip_group("{", "}")?;
            items.push(Item::Declaration(Declaration::Names(vec![(first, None)])));
        } else {
            let body = self.scoped(|parser| {
                for param in first.params.iter().flatten() {
                    parser.declare(param.name.as_ref(), false);
                }
                parser.block()
            })?;
            items.push(Item::Function(first, body));
        }
        Ok(())
    }

    pub(super) fn local_declaration(&mut self) -> Result<Option<Declaration>> {
        if let Some(special) = self.special_declaration()? {
            return Ok(Some(special));
        }
        // Attributes may also stand before a loop or a lone `;`, where they are hints.
        let start = self.at;
        while self.attributes(&mut Vec::new())? {}
        if self.at_name()
            && !self.starts_type(0)
            && self.tokens.get(self.at + 1).is_some_and(|it| it.kind == Kind::Word)
        {
            return self.place().fail(format!("unknown type `{}`", self.ahead(0)));
        }
        if !self.starts_type(0) {
            return Ok(None);
        }
        self.at = start;
        let common = self.specifiers()?;
        let first = self.named_declarator(&common)?;
        self.rest_of_declaration(&common, first).map(Some)
    }

    /// `static_assert`, or `using NAME = TYPE`.
    fn special_declaration(&mut self) -> Result<Option<Declaration>> {
        let declaration = if self.eat("static_assert") || self.eat("_Static_assert") {
            self.expect("(")?;
            let condition = self.assignment()?;
            while self.eat(",") || self.eat_string() {}
            self.expect(")")?;
            Declaration::StaticAssert(condition)
        } else if self.machine.is_cuda() && self.eat("using") {
            let name = Some(self.name()?);
            self.expect("=")?;
            let mut alias = Declared { name, ..self.type_name()? };
            alias.marks.push(Mark::Flag(Flag::Typedef));
            self.declare(alias.name.as_ref(), true);
            Declaration::Names(vec![(alias, None)])
        } else {
            return Ok(None);
        };
        self.expect(";").map(|()| Some(declaration))
    }

    fn eat_string(&mut self) -> bool {
        self.peek().is_some_and(|token| token.kind == Kind::String && self.eat(&token.text))
    }

    fn rest_of_declaration(
        &mut self,
        common: &Declared,
        mut declared: Declared,
    ) -> Result<Declaration> {
        let mut names = Vec::new();
        loop {
            let has_value = self.eat("=") || self.machine.is_cuda() && self.ahead(0) == "{";
            names.push((declared, if has_value { Some(self.initialiser()?) } else { None }));
            if !self.eat(",") {
                return self.expect(";").map(|()| Declaration::Names(names));
            }
            declared = self.named_declarator(common)?;
        }
    }

    fn initialiser(&mut self) -> Result<Initialiser> {
        let place = self.place();
        if self.eat("{") {
            return Ok(Initialiser::List(
                place,
                self.nested(|it| it.list("}", Self::initialiser))?,
            ));
        }
        if matches!(self.ahead(0), "[" | ".") {
            return place.refuse("designated initialisers");
        }
        self.assignment().map(Initialiser::Value)
    }

    pub(super) fn starts_type(&self, distance: usize) -> bool {
        let word = self.ahead(distance);
        self.is_specifier_keyword(word) || self.is_typedef(word)
    }

    pub(super) fn is_specifier_keyword(&self, word: &str) -> bool {
        word == "__attribute__" || self.is_type_keyword(word) || self.keyword_mark(word).is_some()
    }

    fn is_type_keyword(&self, word: &str) -> bool {
        match word {
            "void" | "_Bool" | "char" | "short" | "int" | "long" | "signed" | "unsigned"
            | "float" | "double" | "__fp16" | "_Float16" | "__bf16" => true,
            "bool" => self.machine.is_cuda() || self.machine.is_opencl(),
            "half" => self.machine.is_opencl(),
            "auto" => self.machine.is_cuda(),
            _ => false,
        }
    }

    fn keyword_mark(&self, word: &str) -> Option<Mark> {
        Some(Mark::Flag(match word {
            "const" => Flag::Const,
            "volatile" | "__volatile__" => Flag::Volatile,
            "typedef" => Flag::Typedef,
            "static" => Flag::Static,
            "extern" => Flag::Extern,
            "inline" | "__inline" | "__inline__" => Flag::Inline,
            "__restrict" | "__restrict__" | "register" => Flag::Hint,
            "restrict" if !self.machine.is_cuda() => Flag::Hint,
            "constexpr" if self.machine.is_cuda() => Flag::Constexpr,
            _ if !self.machine.is_opencl() => return None,
            "kernel" | "__kernel" => Flag::Kernel,
            _ => return space(word.strip_prefix("__").unwrap_or(word)).map(Mark::Space),
        }))
    }

    fn marks(&mut self, marks: &mut Vec<Mark>) -> Result<()> {
        loop {
            if let Some(mark) = self.keyword_mark(self.ahead(0)) {
                self.at += 1;
                marks.push(mark);
            } else if !self.attributes(marks)? {
                return Ok(());
            }
            if marks.len() > MAX_MARKS {
                return self
                    .place()
                    .fail(format!("more than {MAX_MARKS} qualifiers and attributes"));
            }
        }
    }

    /// Reads `__attribute__((…))` or `[[…]]`, if one is next.
    pub(super) fn attributes(&mut self, marks: &mut Vec<Mark>) -> Result<bool> {
        let close = match [self.ahead(0), self.ahead(1), self.ahead(2)] {
            ["__attribute__", "(", "("] => ")",
            ["[", "[", _] => "]",
            ["__attribute__", ..] => {
                return self.place().fail("expected `((` after `__attribute__`");
            }
            _ => return Ok(false),
        };
        self.at += if close == ")" { 3 } else { 2 };
        marks.extend(self.list(close, Self::attribute)?);
        self.expect(close).map(|()| true)
    }

    fn attribute(&mut self) -> Result<Mark> {
        self.at += if self.ahead(1) == "::" { 2 } else { 0 };
        let word = self.peek().filter(|it| it.kind == Kind::Word);
        let word = word.ok_or_else(|| self.unexpected("an attribute"))?;
        self.at += 1;
        let name = word.text.trim_matches('_');
        if let Some(space) = name.strip_prefix("opencl_").and_then(space) {
            return Ok(Mark::Space(space));
        }
        let flag = match name {
            "global" | "nvptx_kernel" | "amdgpu_kernel" | "device_kernel" => Flag::Kernel,
            "device" => Flag::Device,
            "shared" => Flag::Shared,
            "constant" => Flag::Constant,
            "overloadable" => Flag::Overloadable,
            "noinline" => Flag::NoInline,
            "always_inline" => Flag::AlwaysInline,
            "used" => Flag::Used,
            "address_space" => return self.numbered(Numbered::AddressSpace),
            "aligned" => return self.numbered(Numbered::Aligned),
            "ext_vector_type" => return self.numbered(Numbered::VectorLanes),
            "vector_size" => return self.numbered(Numbered::VectorBytes),
            _ if HINTS.contains(&name) => self.skip_group("(", ")").map(|()| Flag::Hint)?,
            _ => return word.place.refuse(&format!("the attribute `{name}`")),
        };
        Ok(Mark::Flag(flag))
    }

    fn numbered(&mut self, kind: Numbered) -> Result<Mark> {
        self.parenthesised().map(|number| Mark::Numbered(kind, number))
    }

    /// What all the names of a declaration share.
    pub(super) fn specifiers(&mut self) -> Result<Declared> {
        let place = self.place();
        let (mut marks, mut words, mut typedef) = (Vec::new(), Vec::new(), None);
        loop {
            self.marks(&mut marks)?;
            let word = self.ahead(0);
            if typedef.is_none() && self.is_type_keyword(word) {
                words.push(word);
            } else if typedef.is_none() && words.is_empty() && self.is_typedef(word) {
                typedef = Some(word.into());
            } else {
                break;
            }
            self.at += 1;
        }
        let base = match (typedef, words.as_slice()) {
            (Some(name), _) => Base::Typedef(name),
            (None, []) if self.at_name() => {
                return self.place().fail(format!("unknown type `{}`", self.ahead(0)));
            }
            (None, []) => return Err(self.unexpected("a type")),
            (None, ["auto"]) => Base::Auto,
            (None, words) => {
                let unknown = || place.refusal(&format!("the type `{:.60}`", words.join(" ")));
                Base::Scalar(scalar(words).ok_or_else(unknown)?)
            }
        };
        Ok(Declared { place, name: None, base, marks, derivations: Vec::new(), params: None })
    }

    pub(super) fn type_name(&mut self) -> Result<Declared> {
        let declared = self.parameter()?;
        match &declared.name {
            Some(name) => declared.place.fail(format!("expected only a type, found `{name}`")),
            None => Ok(declared),
        }
    }

    fn parameter(&mut self) -> Result<Declared> {
        let mut declared = self.specifiers()?;
        declared.derivations = self.declarator(&mut declared)?;
        if declared.params.is_some() {
            declared.place.refuse("function pointers")
        } else {
            Ok(declared)
        }
    }

    fn named_declarator(&mut self, common: &Declared) -> Result<Declared> {
        let mut declared = common.clone();
        declared.derivations = self.declarator(&mut declared)?;
        if declared.name.is_none() {
            return Err(self.unexpected("a name"));
        }
        self.declare(declared.name.as_ref(), declared.has(Flag::Typedef));
        Ok(declared)
    }

    /// Fills in the name and parameters, and gives the derivations.
    fn declarator(&mut self, declared: &mut Declared) -> Result<Vec<Derivation>> {
        let (mut derivations, mut inner, mut arrays) = (Vec::new(), Vec::new(), Vec::new());
        while self.eat("*") {
            let mut marks = Vec::new();
            self.marks(&mut marks)?;
            // A flag such as `__device__` belongs to the declaration wherever it stands.
            let is_own = |mark: &Mark| !matches!(mark, Mark::Flag(it) if !matches!(it, Flag::Const | Flag::Volatile));
            let (own, outer): (Vec<_>, Vec<_>) = marks.into_iter().partition(is_own);
            declared.marks.extend(outer);
            derivations.push(Derivation::Pointer(own));
        }
        if matches!(self.ahead(0), "&" | "&&") {
            return self.place().refuse("references");
        }
        if [self.ahead(0), self.ahead(1)] == ["(", "*"] {
            self.at += 1;
            inner = self.nested(|parser| parser.declarator(declared))?;
            self.expect(")")?;
            if self.ahead(0) == "(" {
                return self.place().refuse("function pointers");
            }
        } else if self.at_name() {
            (declared.place, declared.name) = (self.place(), Some(self.name()?));
        }
        if self.eat("(") {
            declared.params = Some(self.nested(Self::parameters)?);
            self.eat("noexcept");
        }
        while declared.params.is_none() && self.ahead(1) != "[" && self.eat("[") {
            let len = if self.ahead(0) == "]" { None } else { Some(self.assignment()?) };
            self.expect("]")?;
            arrays.push(Derivation::Array(len));
        }
        while self.attributes(&mut declared.marks)? {}
        derivations.extend(arrays.into_iter().rev().chain(inner));
        Ok(derivations)
    }

    fn parameters(&mut self) -> Result<Vec<Declared>> {
        self.at += usize::from([self.ahead(0), self.ahead(1)] == ["void", ")"]);
        let params = self.list(")", Self::parameter)?;
        match params.get(MAX_PARAMETERS) {
            Some(extra) => extra.place.fail(format!("more than {MAX_PARAMETERS} parameters")),
            None => Ok(params),
        }
    }
}

fn space(word: &str) -> Option<Space> {
    Some(match word {
        "global" => Space::Global,
        "local" => Space::Shared,
        "constant" => Space::Constant,
        "private" => Space::Private,
        "generic" => Space::Generic,
        _ => return None,
    })
}

fn scalar(words: &[&str]) -> Option<Scalar> {
    let mut sorted = words.to_vec();
    // The sign sorts last.
    sorted.sort_unstable();
    let sign = sorted.pop_if(|last| matches!(*last, "signed" | "unsigned"));
    let (plain, signed, unsigned) = match sorted.as_slice() {
        ["char"] => (Scalar::Char, Scalar::SChar, Scalar::UChar),
        ["short"] | ["int", "short"] => (Scalar::Short, Scalar::Short, Scalar::UShort),
        [] | ["int"] => (Scalar::Int, Scalar::Int, Scalar::UInt),
        ["long"] | ["int", "long"] => (Scalar::Long, Scalar::Long, Scalar::ULong),
        ["long", "long"] | ["int", "long", "long"] => {
            (Scalar::LongLong, Scalar::LongLong, Scalar::ULongLong)
        }
        _ if sign.is_some() => return None,
        ["_Bool"] => return Some(Scalar::Bool),
        ["__fp16"] => return Some(Scalar::Half),
        ["_Float16" | "half"] => return Some(Scalar::Float16),
        ["__bf16"] => return Some(Scalar::BFloat),
        [word] => return word.parse().ok(),
        _ => return None,
    };
    Some(sign.map_or(plain, |sign| if sign == "signed" { signed } else { unsigned }))
}
