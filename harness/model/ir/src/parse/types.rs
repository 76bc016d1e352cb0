//! Types.

use super::{Parsed, Parser};
use crate::{Signature, StructType, Type, lexer::Kind};
use std::sync::Arc;

const MAX_INT_BITS: u32 = 1 << 16;
const MAX_LANES: u32 = 1 << 16;
/// Named types can share parts, so a short text can describe a tree too large or deep to walk.
const MAX_TYPE_NODES: u32 = 1 << 17;
const MAX_TYPE_DEPTH: u32 = 128;

const CONVERT_TYPED_POINTERS: &str = "if this is IR with typed pointers, convert it with \
                                      `opt -S old.ll -o new.ll`, using LLVM 17 or later";

pub(super) enum Named {
    BeingRead,
    Read { ty: Type, limit: Option<String> },
}

impl Parser<'_> {
    /// The type of a value.
    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let start = self.at;
        match self.result_type()? {
            Type::Void => Err(self.tokens.error(start, "only a result can be `void`".into())),
            ty => Ok(ty),
        }
    }

    /// A type that may be `void`.
    pub(super) fn result_type(&mut self) -> Parsed<Type> {
        let start = self.at;
        match self.type_or_signature()? {
            (ty, None) => Ok(ty),
            _ => Err(self.tokens.error(start, "a function type is not allowed here".into())),
        }
    }

    /// A type. If it is a function's, its result type and its signature.
    pub(super) fn type_or_signature(&mut self) -> Parsed<(Type, Option<Signature>)> {
        let (mut ty, mut signature) = (self.nested(Self::plain_type)?, None);
        loop {
            if self.text() == "(" && signature.is_none() {
                let (params, variadic) = self.parameters(|parser| parser.nested(Self::ty))?;
                signature = Some(Signature { result: ty.clone(), params, variadic });
            } else if let Some(space) = self.typed_pointer()? {
                if signature.take().is_none() && ty == Type::Void {
                    let message = format!("`void*` is not a type: {CONVERT_TYPED_POINTERS}");
                    return Err(self.tokens.error(self.at - 1, message));
                }
                ty = Type::Ptr(space);
            } else {
                return Ok((ty, signature));
            }
        }
    }

    /// A list in parentheses that may end with `...`.
    pub(super) fn parameters<T>(
        &mut self,
        mut parameter: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<(Vec<T>, bool)> {
        self.expect("(")?;
        let all = self.list(")", |parser| {
            let dots = parser.next_text() == ")" && parser.eat("...");
            if dots { Ok(None) } else { parameter(parser).map(Some) }
        })?;
        let variadic = all.last().is_some_and(Option::is_none);
        Ok((all.into_iter().flatten().collect(), variadic))
    }

    /// Reads `*` or `addrspace(N)*`, which LLVM still takes to mean `ptr`.
    fn typed_pointer(&mut self) -> Parsed<Option<u32>> {
        let start = self.at;
        let space = self.address_space()?;
        if self.eat("*") {
            return Ok(Some(space));
        }
        self.at = start;
        Ok(None)
    }

    pub(super) fn address_space(&mut self) -> Parsed<u32> {
        if !self.eat("addrspace") {
            return Ok(0);
        }
        self.parenthesized(|parser| match parser.text() {
            "\"A\"" | "\"G\"" | "\"P\"" => parser.string().map(|_| 0),
            _ => parser.number(),
        })
    }

    fn plain_type(&mut self) -> Parsed<Type> {
        if self.kind() == Kind::Local {
            return self.named_type();
        }
        if let Some(bits) = self.text().strip_prefix('i').and_then(|bits| bits.parse().ok()) {
            if !(1..=MAX_INT_BITS).contains(&bits) {
                return Err(self.error(format!("an integer has 1 to {MAX_INT_BITS} bits")));
            }
            self.bump();
            return Ok(Type::Int(bits));
        }
        if let Some(kind) = self.eat_as() {
            return Ok(Type::Float(kind));
        }
        let start = self.at;
        match self.bump() {
            "void" => Ok(Type::Void),
            "ptr" => {
                let space = self.address_space()?;
                if self.text() == "*" {
                    return Err(
                        self.error(format!("`ptr*` is not a type: {CONVERT_TYPED_POINTERS}"))
                    );
                }
                Ok(Type::Ptr(space))
            }
            "[" => {
                let len = self.number()?;
                self.expect("x")?;
                let element = self.ty()?;
                self.expect("]")?;
                Ok(Type::array(len, element))
            }
            "{" => Ok(Type::structure(self.list("}", Self::ty)?, false)),
            "<" if self.eat("{") => {
                let fields = self.list("}", Self::ty)?;
                self.expect(">")?;
                Ok(Type::structure(fields, true))
            }
            "<" if self.text() == "vscale" => {
                self.at = start;
                self.skip_brackets()?;
                Ok(self.unsupported_type("<vscale x …>"))
            }
            "<" => self.vector_type(),
            word @ ("metadata" | "token" | "label") => Ok(Type::Opaque(word.into())),
            word if is_foreign_type(word) => {
                self.at = start;
                let spelling = self.word_with_arguments()?;
                Ok(self.unsupported_type(&spelling))
            }
            _ => {
                self.at = start;
                Err(self.expected("a type"))
            }
        }
    }

    fn unsupported_type(&mut self, spelling: &str) -> Type {
        self.mark_unsupported(format!("the type `{spelling}`"));
        Type::Opaque(spelling.into())
    }

    fn vector_type(&mut self) -> Parsed<Type> {
        let start = self.at;
        let lanes = self.number()?;
        self.expect("x")?;
        let element = self.ty()?;
        let scalar = element.is_int() || element.is_float() || element.is_ptr();
        if !(1..=MAX_LANES).contains(&lanes) || !scalar && self.limit.is_none() {
            let message = format!("a vector holds 1 to {MAX_LANES} integers, floats or pointers");
            return Err(self.tokens.error(start, message));
        }
        self.expect(">")?;
        Ok(Type::vector(lanes, element))
    }

    fn named_type(&mut self) -> Parsed<Type> {
        let definition = self.definition()?;
        let use_site = self.at;
        // A pointer forgets its pointee, which may well be the type that is being read.
        self.bump();
        if let Some(space) = self.typed_pointer()? {
            return Ok(Type::Ptr(space));
        }
        self.at = use_site;
        if !self.named_types.contains_key(&definition) {
            self.named_types.insert(definition, Named::BeingRead);
            let outer = self.limit.take();
            let name = self.tokens.name(definition).into_owned();
            let ty = self.follow(|parser| parser.type_definition(name));
            let limit = std::mem::replace(&mut self.limit, outer).map(|limit| limit.what);
            self.named_types.insert(definition, Named::Read { ty: ty?, limit });
            self.at = use_site;
        }
        let Named::Read { ty, limit } = &self.named_types[&definition] else {
            return Err(self.error(format!("`{}` contains itself", self.text())));
        };
        let ty = ty.clone();
        if let Some(what) = limit.clone() {
            self.mark_unsupported(what);
        }
        self.bump();
        Ok(ty)
    }

    fn type_definition(&mut self, name: String) -> Parsed<Type> {
        self.expect("type")?;
        let start = self.at;
        let ty = if self.eat("opaque") {
            Type::Opaque(format!("%{}", crate::Name(&name)).into())
        } else {
            self.type_or_signature()?.0
        };
        self.end_of_item()?;
        let mut nodes = MAX_TYPE_NODES;
        if !fits(&ty, &mut nodes, MAX_TYPE_DEPTH) {
            return Err(self.tokens.error(start, "this type is too large or too deep".into()));
        }
        Ok(match ty {
            Type::Struct(body) if body.name.is_none() => Type::Struct(Arc::new(StructType {
                name: Some(name),
                ..Arc::unwrap_or_clone(body)
            })),
            alias => alias,
        })
    }
}

fn is_foreign_type(word: &str) -> bool {
    let is_byte_type = word.strip_prefix('b').is_some_and(|bits| bits.parse::<u32>().is_ok());
    is_byte_type || matches!(word, "x86_fp80" | "ppc_fp128" | "x86_mmx" | "x86_amx" | "target")
}

fn fits(ty: &Type, nodes: &mut u32, depth: u32) -> bool {
    if *nodes == 0 || depth == 0 {
        return false;
    }
    *nodes -= 1;
    match ty {
        Type::Array(_, element) => fits(element, nodes, depth - 1),
        Type::Struct(ty) => ty.fields.iter().all(|field| fits(field, nodes, depth - 1)),
        _ => true,
    }
}
