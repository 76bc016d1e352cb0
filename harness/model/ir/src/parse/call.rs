//! Calls.

use super::{Parsed, Parser};
use crate::{
    Argument, Bundle, Call, Callee, Constant, ConstantKind, Flags, Function, FunctionAttrs,
    FunctionId, InlineAsm, Op, Operand, Signature, Symbol, Tail, Type, generic, lexer::Kind,
};

impl Parser<'_> {
    /// Reads what follows `call` and its flags.
    pub(super) fn call(&mut self, tail: Option<Tail>) -> Parsed<(Op, Type)> {
        let convention = self.calling_convention()?;
        let result_attrs = self.param_attrs()?;
        let space = self.address_space()?;
        let (result, signature) = self.type_or_signature()?;
        let callee_at = self.at;
        let undeclared = self.kind() == Kind::Global && {
            let name = self.tokens.name(callee_at);
            name.starts_with("llvm.") && !self.symbols.contains_key(&name)
        };
        let callee = match self.text() {
            _ if undeclared => {
                self.bump();
                None
            }
            "asm" => Some(Callee::Asm(self.inline_asm()?)),
            _ => Some(Callee::Pointer(self.operand(Type::Ptr(space))?)),
        };
        let (args, forwards_varargs) = self.parameters(Self::argument)?;
        if forwards_varargs {
            self.mark_unsupported("passing `...` on to a call");
        }
        let signature = signature.unwrap_or_else(|| Signature {
            result: result.clone(),
            params: args.iter().map(|arg| self.type_of(&arg.value).clone()).collect(),
            variadic: false,
        });
        let callee = callee.unwrap_or_else(|| {
            let function = Symbol::Function(self.declare_intrinsic(callee_at, &signature));
            Callee::Pointer(Constant { ty: Type::PTR, kind: ConstantKind::Symbol(function) }.into())
        });
        let mut attrs = FunctionAttrs::default();
        self.function_attrs(&mut attrs)?;
        let bundles = if self.eat("[") { self.list("]", Self::bundle)? } else { Vec::new() };
        let call = Call { callee, signature, args, result_attrs, attrs, convention, tail, bundles };
        Ok((Op::Call(Box::new(call)), result))
    }

    fn argument(&mut self) -> Parsed<Argument> {
        let is_metadata = self.text() == "metadata";
        let (ty, attrs) = (self.ty()?, self.param_attrs()?);
        let value = if is_metadata { self.metadata_argument(ty)? } else { self.operand(ty)? };
        Ok(Argument { value, attrs })
    }

    fn metadata_argument(&mut self, ty: Type) -> Parsed<Operand> {
        let mut text = String::new();
        if self.next_text().starts_with('"') && self.eat("!") {
            text = self.string()?;
        } else if self.text().starts_with('!') {
            self.skip_node()?;
        } else {
            self.typed_operand()?;
        }
        Ok(Constant { ty, kind: ConstantKind::Metadata(text) }.into())
    }

    fn inline_asm(&mut self) -> Parsed<InlineAsm> {
        self.bump();
        let side_effects = self.eat("sideeffect");
        while self.eat("alignstack") || self.eat("inteldialect") || self.eat("unwind") {}
        let template = self.string()?;
        self.expect(",")?;
        Ok(InlineAsm { template, constraints: self.string()?, side_effects })
    }

    fn bundle(&mut self) -> Parsed<Bundle> {
        let tag = self.string()?;
        self.expect("(")?;
        let operands = self.list(")", |parser| Ok(parser.argument()?.value))?;
        Ok(Bundle { tag, operands })
    }

    /// Declares an intrinsic from a call of it. One name may stand for several overloads.
    fn declare_intrinsic(&mut self, name_at: usize, signature: &Signature) -> FunctionId {
        let key = (self.tokens.name(name_at), signature.clone());
        if let Some(&id) = self.undeclared_intrinsics.get(&key) {
            return id;
        }
        self.since(18, "a call of an intrinsic that is not declared");
        let mut name = generic::full_name(&key.0, signature).unwrap_or_else(|| key.0.to_string());
        if name != key.0 {
            self.since(21, "an intrinsic's name without its overload suffix");
        }
        while let Some(id) = self.intrinsic_named(&name) {
            let is_read_later = self.module[id].line > self.line();
            if is_read_later || self.module[id].signature() == *signature {
                return id;
            }
            let types = std::iter::once(&signature.result).chain(&signature.params);
            name.extend(types.map(|ty| format!(".{}", ty.mangled())));
        }
        let function = Function { line: self.line(), ..Function::new(&name, signature.clone()) };
        let id = self.module.add_function(function);
        self.undeclared_intrinsics.insert(key, id);
        self.intrinsic_names.insert(name, id);
        id
    }

    fn intrinsic_named(&self, name: &str) -> Option<FunctionId> {
        match self.symbols.get(name) {
            Some(Symbol::Function(id)) => Some(*id),
            _ => self.intrinsic_names.get(name).copied(),
        }
    }

    /// Whether this is a call that only carries metadata which the model does not keep.
    pub(super) fn is_only_a_note(&self, op: &Op) -> bool {
        let Op::Call(call) = op else { return false };
        call.signature.result == Type::Void
            && call.function().is_some_and(|id| {
                let name = &self.module[id].name;
                name.starts_with("llvm.dbg.") || name == "llvm.experimental.noalias.scope.decl"
            })
    }

    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::NONE;
        loop {
            let word = self.text();
            let named = Flags::NAMED.iter().find(|(_, name)| *name == word).map(|(flag, _)| *flag);
            let Some(flag) = named.or((word == "fast").then_some(Flags::FAST)) else {
                return flags;
            };
            flags = flags | flag;
            self.bump();
        }
    }
}
