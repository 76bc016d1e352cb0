//! Top-level items: globals, aliases, function headers and the target.

use super::{Parsed, Parser, body::Locals};
use crate::{
    Alias, AliasId, Constant, Function, FunctionAttrs, FunctionId, Global, GlobalId, Linkage,
    Param, Signature, Symbol, Type,
    lexer::{Item, ItemKind, Kind},
};

impl Parser<'_> {
    pub(super) fn items(&mut self) -> Parsed<()> {
        let items = &self.tokens.items;
        let symbols: Vec<_> = items.iter().map(|item| self.declare(item)).collect::<Parsed<_>>()?;
        let mut order: Vec<_> = items.iter().zip(symbols).collect();
        order.sort_by_key(|(item, _)| match item.kind {
            ItemKind::Target => u8::from(self.tokens.text(item.name + 1) != "triple"),
            ItemKind::Metadata => 3,
            _ => 2,
        });
        for (item, symbol) in order {
            self.at = item.tokens.start;
            let result = self.item(item, symbol).and_then(|()| self.end_of_item());
            match (self.limit.take(), symbol) {
                (limit @ Some(_), Some(Symbol::Function(id))) => {
                    self.module[id].unsupported = limit;
                    self.module[id].blocks.clear();
                }
                (limit @ Some(_), Some(Symbol::Global(id))) => {
                    self.module[id].unsupported = limit;
                    self.module[id].initializer = None;
                }
                _ => result?,
            }
        }
        Ok(())
    }

    /// Makes the item's name known, so that it can be used before its definition.
    fn declare(&mut self, item: &Item) -> Parsed<Option<Symbol>> {
        self.at = item.name;
        let (name, line) = (self.tokens.name(item.name), self.line());
        let module = &mut self.module;
        let symbol = match item.kind {
            ItemKind::Define | ItemKind::Declare => {
                let signature = Signature { result: Type::Void, params: vec![], variadic: false };
                let function = Function { line, ..Function::new(&*name, signature) };
                Some(Symbol::Function(module.add_function(function)))
            }
            ItemKind::Variable => {
                module.globals.push(Global { line, ..Global::new(&*name, 0, Type::I8) });
                Some(Symbol::Global(GlobalId(module.globals.len() as u32 - 1)))
            }
            ItemKind::Alias => {
                let (linkage, target) = (Linkage::External, Constant::zero(Type::PTR));
                module.aliases.push(Alias { name: name.to_string(), linkage, target, line });
                Some(Symbol::Alias(AliasId(module.aliases.len() as u32 - 1)))
            }
            ItemKind::Type | ItemKind::Attributes | ItemKind::Metadata => None,
            _ => return Ok(None),
        };
        // Named metadata and attribute groups may be added to.
        let unique = item.kind == ItemKind::Type
            || item.kind == ItemKind::Metadata && name.parse::<u32>().is_ok();
        let repeated = match symbol {
            Some(symbol) => {
                self.kind() == Kind::Global && self.symbols.insert(name, symbol).is_some()
            }
            None => self.definitions.insert((self.kind(), name), item.name).is_some() && unique,
        };
        if repeated {
            return Err(self.error(format!("`{}` is defined twice", self.text())));
        }
        Ok(symbol)
    }

    pub(super) fn end_of_item(&self) -> Parsed<()> {
        if self.kind() == Kind::End { Ok(()) } else { Err(self.expected("a new definition")) }
    }

    fn item(&mut self, item: &Item, symbol: Option<Symbol>) -> Parsed<()> {
        match (symbol, item.kind) {
            (Some(Symbol::Function(id)), _) => self.function(id)?,
            (Some(Symbol::Global(id)), _) => self.variable(id)?,
            (Some(Symbol::Alias(id)), _) => self.alias(id)?,
            (None, ItemKind::Target) => self.target()?,
            (None, ItemKind::Metadata) => self.metadata_definition()?,
            (None, ItemKind::ModuleAsm) => {
                self.bump();
                self.expect("asm")?;
                let line = self.string()?;
                self.module.asm.push(line);
            }
            (None, ItemKind::Attributes) => {
                self.bump();
                self.name(Kind::Hash, "`#` and a number")?;
                self.expect("=")?;
                self.attribute_group(&mut FunctionAttrs::default())?;
            }
            (None, ItemKind::Type) => {
                self.result_type()?;
                self.at = item.tokens.end;
            }
            (None, ItemKind::Ignored) if self.eat("source_filename") => {
                self.expect("=")?;
                self.string()?;
            }
            (None, ItemKind::Comdat) => {
                self.bump();
                self.expect("=")?;
                self.expect("comdat")?;
                self.name(Kind::Word, "a selection kind")?;
            }
            (None, ItemKind::Ignored) => self.at = item.tokens.end,
            (None, _) => return Err(self.expected("LLVM IR, such as `define` or `@name = …`")),
        }
        Ok(())
    }

    fn target(&mut self) -> Parsed<()> {
        self.bump();
        let is_triple = self.eat("triple");
        if !is_triple {
            self.expect("datalayout")?;
        }
        self.expect("=")?;
        let text = self.string()?;
        if is_triple {
            self.module.triple = Some(text);
        } else if self.module.is_for_another_gpu() {
            self.module.layout =
                text.parse().map_err(|message| self.tokens.error(self.at - 1, message))?;
        } else {
            self.own_layout = text.parse().ok();
        }
        Ok(())
    }

    /// Reads the linkage, if one is given, and what else may come before a symbol's type.
    fn linkage(&mut self) -> Parsed<Option<Linkage>> {
        let linkage = self.eat_as();
        loop {
            match self.text() {
                "dso_local" | "dso_preemptable" | "default" | "hidden" | "protected"
                | "dllimport" | "dllexport" | "unnamed_addr" | "local_unnamed_addr" => {}
                "thread_local" => self.mark_unsupported("`thread_local`"),
                _ => return Ok(linkage),
            }
            self.word_with_arguments()?;
        }
    }

    fn variable(&mut self, id: GlobalId) -> Parsed<()> {
        self.bump();
        self.expect("=")?;
        let linkage = self.linkage()?;
        self.module[id].linkage = linkage.unwrap_or_default();
        self.module[id].space = self.address_space()?;
        self.module[id].externally_initialized = self.eat("externally_initialized");
        if self.text() == "ifunc" {
            return self.give_up("`ifunc`".into());
        }
        self.module[id].constant = self.eat("constant");
        if !self.module[id].constant {
            self.expect("global")?;
        }
        let ty = self.ty()?;
        self.module[id].ty = ty.clone();
        if !matches!(linkage, Some(Linkage::External | Linkage::ExternWeak)) {
            self.module[id].initializer = Some(self.constant(ty)?);
        }
        while self.eat(",") {
            if self.eat("align") {
                self.module[id].align = Some(self.alignment()?);
            } else if self.eat("section") {
                self.module[id].section = Some(self.string()?);
            } else if !self.skip_placement()? {
                return Err(self.expected("a property of a global"));
            }
        }
        // LLVM takes an alignment with no comma before it for an attribute, and ignores it.
        loop {
            self.function_attrs(&mut FunctionAttrs::default())?;
            if !self.eat("align") {
                return Ok(());
            }
            self.alignment()?;
        }
    }

    /// Skips one clause that concerns only linkers, debuggers or sanitizers.
    fn skip_placement(&mut self) -> Parsed<bool> {
        let start = self.at;
        let is_attachment = self.kind() == Kind::Metadata;
        match self.bump() {
            _ if is_attachment => self.skip_node()?,
            "section" | "partition" | "code_model" => drop(self.string()?),
            "align" => drop(self.alignment()?),
            "comdat" | "prefalign" if self.text() == "(" => self.skip_brackets()?,
            "comdat"
            | "no_sanitize_address"
            | "no_sanitize_hwaddress"
            | "sanitize_memtag"
            | "sanitize_address_dyninit" => {}
            _ => self.at = start,
        }
        Ok(self.at != start)
    }

    fn alias(&mut self, id: AliasId) -> Parsed<()> {
        self.bump();
        self.expect("=")?;
        self.module[id].linkage = self.linkage()?.unwrap_or_default();
        self.expect("alias")?;
        self.type_or_signature()?;
        self.expect(",")?;
        self.module[id].target =
            if self.at_expression() { self.expression(&Type::PTR) } else { self.typed_constant() }?;
        while self.eat(",") && self.skip_placement()? {}
        Ok(())
    }

    fn function(&mut self, id: FunctionId) -> Parsed<()> {
        let defined = self.bump() == "define";
        while self.kind() == Kind::Metadata {
            self.skip_placement()?;
        }
        self.locals = Locals::default();
        self.module[id] = self.function_header()?;
        if defined {
            self.module[id].blocks = self.body()?;
        }
        self.module[id].values = std::mem::take(&mut self.locals.values);
        Ok(())
    }

    fn function_header(&mut self) -> Parsed<Function> {
        let line = self.line();
        let linkage = self.linkage()?.unwrap_or_default();
        let convention = self.calling_convention()?;
        let result_attrs = self.param_attrs()?;
        let result = self.result_type()?;
        let name = self.name(Kind::Global, "the function's name")?.into_owned();
        let (params, variadic) = self.parameters(|parser| {
            let param = Param { ty: parser.ty()?, attrs: parser.param_attrs()? };
            let name = (parser.kind() == Kind::Local).then_some(parser.at);
            parser.at += usize::from(name.is_some());
            parser.define_value(name, param.ty.clone())?;
            Ok(param)
        })?;
        let unnamed_addr = self.eat("unnamed_addr");
        self.linkage()?;
        if self.address_space()? != 0 {
            self.mark_unsupported("a function outside address space 0");
        }
        let mut attrs = FunctionAttrs { unnamed_addr, ..FunctionAttrs::default() };
        loop {
            self.function_attrs(&mut attrs)?;
            if let word @ ("gc" | "prefix" | "prologue") = self.text() {
                self.mark_unsupported(format!("`{word}` on a function"));
            } else if self.eat("personality") {
                // Only `invoke` gives it a meaning, and that is refused.
                self.typed_constant()?;
                continue;
            }
            if !self.skip_placement()? {
                break;
            }
        }
        Ok(Function {
            name,
            linkage,
            convention,
            result,
            result_attrs,
            params,
            variadic,
            attrs,
            values: self.locals.values.clone(),
            blocks: Vec::new(),
            unsupported: None,
            line,
        })
    }
}
