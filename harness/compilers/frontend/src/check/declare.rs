//! Declarations of functions, variables and types.

use super::{Checker, Lvalue, Symbol};
use crate::{
    ast::{Base, Declaration, Declared, Flag, Initialiser, Mark, Numbered, Statement},
    cir::{Builder, Contents, Function, Global, Inlining, Linkage, Op},
    constant::Constant,
    error::Result,
    lex::Name,
    machine::Space,
    mangle,
    types::{Qualified, Type},
};
use catalog::builtins::Vendor;

const MAX_OVERLOADS: usize = 256;

fn name_of(declared: &Declared) -> Name {
    declared.name.clone().unwrap_or_else(|| "unnamed".into())
}

impl Checker<'_> {
    pub(super) fn declaration(&mut self, declaration: &Declaration) -> Result<()> {
        match declaration {
            Declaration::StaticAssert(condition) => match self.integer_constant(condition)? {
                0 => condition.place.fail("this static assertion fails"),
                _ => Ok(()),
            },
            Declaration::Names(names) => names
                .iter()
                .try_for_each(|(declared, value)| self.declare(declared, value.as_ref())),
        }
    }

    fn declare(&mut self, declared: &Declared, value: Option<&Initialiser>) -> Result<()> {
        let place = declared.place;
        let is_aligned =
            declared.marks.iter().any(|it| matches!(it, Mark::Numbered(Numbered::Aligned, _)));
        match (declared.has(Flag::Typedef), declared.params.is_some()) {
            (false, false) => self.variable(declared, value),
            _ if value.is_some() => place.fail("only a variable can have an initialiser"),
            (true, true) => place.refuse("function types"),
            (true, false) if is_aligned => place.refuse("`aligned` on a type"),
            (true, false) => {
                let ty = self.resolve(declared)?;
                self.bind(&name_of(declared), Symbol::Type(ty), place)
            }
            (false, true) if self.machine.is_cuda() && !declared.is_device_code() => {
                self.innermost().entry(name_of(declared)).or_insert(Symbol::Host);
                Ok(())
            }
            (false, true) => self.declare_function(declared).map(drop),
        }
    }

    fn parameter(&mut self, declared: &Declared) -> Result<Qualified> {
        let ty = self.resolve(declared)?;
        match &ty.ty {
            Type::Void => declared.place.fail("a parameter cannot be `void`"),
            Type::Array(element, _) => {
                Ok(self.machine.pointer_to(ty.with_type(Type::clone(element))).into())
            }
            _ => Ok(ty),
        }
    }

    fn declare_function(&mut self, declared: &Declared) -> Result<usize> {
        let (name, place, result) = (name_of(declared), declared.place, self.resolve(declared)?.ty);
        let params = declared.params.iter().flatten().map(|param| Ok(self.parameter(param)?.ty));
        let params = params.collect::<Result<Vec<_>>>()?;
        let is_kernel = declared.has(Flag::Kernel);
        if matches!(result, Type::Array(..)) || is_kernel && result != Type::Void {
            return place.fail(format!("`{name}` cannot return `{result}`"));
        }
        let mut overloads = match self.innermost().get(&name) {
            Some(Symbol::Functions(overloads)) if overloads.len() < MAX_OVERLOADS => {
                overloads.clone()
            }
            Some(Symbol::Host) | None => Vec::new(),
            Some(_) => return place.fail(format!("`{name}` is already declared in this scope")),
        };
        let is_mangled = declared.has(Flag::Overloadable)
            || self.machine.is_cuda() && !declared.has(Flag::ExternC);
        let is_static = declared.has(Flag::Static);
        let symbol = if is_mangled {
            mangle::function(&name, is_static, &params).into()
        } else {
            name.clone()
        };

        let functions = &mut self.module.functions;
        let same = overloads.iter().copied().find(|&at| functions[at].params == params);
        let earlier = same.or_else(|| self.symbols.get(&symbol).copied());
        let at = earlier.unwrap_or(functions.len());
        if earlier.is_none() {
            self.symbols.insert(symbol.clone(), at);
            let is_inline = declared.has(Flag::Inline) || declared.has(Flag::Constexpr);
            let linkage = match (is_static, is_inline) {
                _ if is_kernel => Linkage::External,
                (true, _) => Linkage::Internal,
                (false, true) => Linkage::LinkonceOdr,
                (false, false) => Linkage::External,
            };
            functions.push(Function {
                name: name.clone(),
                symbol,
                linkage,
                is_kernel,
                is_used: declared.has(Flag::Used),
                inlining: None,
                result: result.clone(),
                params: params.clone(),
                param_names: Vec::new(),
                types: Vec::new(),
                blocks: Vec::new(),
            });
        }
        if functions
            .get(at)
            .is_none_or(|it| it.name != name || it.params != params || it.result != result)
        {
            return place.fail(format!("`{name}` was declared before with another type"));
        }
        functions[at].is_kernel |= is_kernel;
        overloads.extend((!overloads.contains(&at)).then_some(at));
        self.innermost().insert(name, Symbol::Functions(overloads));
        Ok(at)
    }

    pub(super) fn define_function(
        &mut self,
        declared: &Declared,
        body: &[Statement],
    ) -> Result<()> {
        self.function = self.declare_function(declared)?;
        let function = &self.module.functions[self.function];
        if !function.blocks.is_empty() {
            return declared.place.fail(format!("`{}` is defined twice", function.name));
        }
        self.code = Builder::default();
        let args: Vec<_> = function.params.iter().map(|ty| self.code.value(ty.clone())).collect();
        let (result, params) =
            (function.result.clone(), declared.params.as_deref().unwrap_or_default());
        self.scoped(|checker| {
            for (param, arg) in params.iter().zip(args) {
                let ty = checker.parameter(param)?;
                let local = checker.temporary(&format!("{}.addr", name_of(param)), ty);
                checker.store(local.address, arg);
                if let Some(name) = &param.name {
                    checker.bind(name, Symbol::Local(local), param.place)?;
                }
            }
            body.iter().try_for_each(|statement| checker.statement(statement))
        })?;
        // Running off the end is undefined in C++; in C, only using the result is.
        match result {
            Type::Void => self.code.terminate(Op::Return, &[]),
            _ if self.machine.is_cuda() => self.code.terminate(Op::Unreachable, &[]),
            _ => {
                let nothing = self.code.constant(Constant::Undefined, result);
                self.code.terminate(Op::Return, &[nothing]);
            }
        }
        let function = &mut self.module.functions[self.function];
        (function.types, function.blocks) = std::mem::take(&mut self.code).finish();
        function.param_names = params.iter().map(name_of).collect();
        let inlinings =
            [(Flag::NoInline, Inlining::NoInline), (Flag::AlwaysInline, Inlining::AlwaysInline)];
        function.inlining = inlinings.into_iter().find(|it| declared.has(it.0)).map(|it| it.1);
        Ok(())
    }

    pub(super) fn temporary(&mut self, name: &str, ty: Qualified) -> Lvalue {
        let align = self.machine.align(&ty.ty);
        self.stack_slot(name.into(), ty, align)
    }

    fn stack_slot(&mut self, name: Name, ty: Qualified, align: u64) -> Lvalue {
        let address =
            self.code.alloca(name, ty.pointer_in(self.machine.space(Space::Private)), align);
        Lvalue { address, value: None, has_named_space: self.machine.is_opencl() }
    }

    fn variable(&mut self, declared: &Declared, value: Option<&Initialiser>) -> Result<()> {
        let (name, place, is_local) = (name_of(declared), declared.place, self.scopes.len() > 1);
        let on_device =
            [Flag::Device, Flag::Shared, Flag::Constant].into_iter().any(|it| declared.has(it));
        let ty = self.variable_type(declared, value)?;
        if self.machine.is_cuda() && !(is_local || on_device || ty.is_const) {
            return self.bind(&name, Symbol::Host, place);
        }
        let has_other_space = ty.space.is_some_and(|it| it != self.machine.space(Space::Private));
        if !is_local
            || on_device
            || has_other_space
            || declared.has(Flag::Static)
            || declared.has(Flag::Extern)
        {
            return self.global(declared, ty, value);
        }
        self.size_of(&ty.ty, place)?;
        let is_fixed = ty.is_const && !ty.is_volatile;
        let align = self.alignment(declared, &ty.ty)?;
        let local = self.stack_slot(name.clone(), ty, align);
        self.bind(&name, Symbol::Local(local), place)?;
        if let Some(value) = value {
            let value = self.initialise(local, value)?.filter(|_| is_fixed);
            self.innermost().insert(name, Symbol::Local(Lvalue { value, ..local }));
        }
        Ok(())
    }

    /// The declared type, with what it leaves to the initialiser filled in.
    fn variable_type(
        &mut self,
        declared: &Declared,
        value: Option<&Initialiser>,
    ) -> Result<Qualified> {
        if let (Base::Auto, [], Some(Initialiser::Value(expr))) =
            (&declared.base, &declared.derivations[..], value)
        {
            let (value, _) = self.unevaluated(|checker| checker.value(expr))?;
            let mut ty = self.qualify(self.code.type_of(value).into(), &declared.marks)?;
            ty.is_const |= declared.has(Flag::Constexpr);
            return Ok(ty);
        }
        let ty = self.resolve(declared)?;
        match (&ty.ty, value) {
            (Type::Void, _) => declared.place.fail("a variable cannot be `void`"),
            (Type::Array(element, 0), Some(value)) => {
                let len = super::initialise::implied_length(element, value)?;
                Ok(ty.with_type(self.array(element, len, declared.place)?))
            }
            _ => Ok(ty),
        }
    }

    fn global(
        &mut self,
        declared: &Declared,
        mut ty: Qualified,
        value: Option<&Initialiser>,
    ) -> Result<()> {
        let (name, place, is_local) = (name_of(declared), declared.place, self.scopes.len() > 1);
        let has_named_space = ty.space.is_some() || self.machine.is_opencl();
        let is_plain_c = self.machine.options.language == crate::Language::C;
        ty.space.get_or_insert(self.machine.space(match () {
            () if declared.has(Flag::Shared) => Space::Shared,
            () if declared.has(Flag::Constant) => Space::Constant,
            () if is_plain_c && self.machine.output.vendor() == Vendor::Nvptx => Space::Generic,
            () => Space::Global,
        }));
        let is_shared = ty.space() == self.machine.space(Space::Shared);
        let contents = match value {
            Some(_) if is_shared => return place.fail("shared memory cannot have an initialiser"),
            Some(value) => Contents::Scalars(self.constant_scalars(&ty.ty, value, place)?),
            None if declared.has(Flag::Extern) => Contents::Elsewhere,
            None => {
                self.size_of(&ty.ty, place)?;
                if is_shared { Contents::Undefined } else { Contents::Scalars(Vec::new()) }
            }
        };
        let known = match &contents {
            Contents::Scalars(scalars)
                if value.is_some() && ty.is_const && !ty.is_volatile && ty.ty.is_scalar() =>
            {
                Some(scalars.first().copied().unwrap_or(Constant::zero(&ty.ty)))
            }
            _ => None,
        };
        let is_own = is_local && !declared.has(Flag::Extern);
        let is_internal = is_own
            || declared.has(Flag::Static)
            || self.machine.is_cuda() && value.is_some() && ty.is_const;
        let global = Global {
            symbol: if is_own { self.local_symbol(&name) } else { name.clone() },
            align: self.alignment(declared, &ty.ty)?,
            linkage: if is_internal { Linkage::Internal } else { Linkage::External },
            ty,
            contents,
        };
        let at = self.merge_global(global).ok_or_else(|| {
            place.error(format!("`{name}` conflicts with an earlier declaration"))
        })?;
        self.bind(&name, Symbol::Global { at, value: known, has_named_space }, place)
    }

    fn local_symbol(&self, name: &str) -> Name {
        let function = &self.module.functions[self.function].symbol;
        let symbol = if self.machine.is_cuda() {
            mangle::local(function, name)
        } else {
            format!("{function}.{name}")
        };
        match self.symbols.contains_key(symbol.as_str()) {
            true => format!("{symbol}.{}", self.module.globals.len()).into(),
            false => symbol.into(),
        }
    }

    /// Adds a global, or completes an earlier declaration of it.
    fn merge_global(&mut self, global: Global) -> Option<usize> {
        let globals = &mut self.module.globals;
        let Some(&at) = self.symbols.get(&global.symbol) else {
            self.symbols.insert(global.symbol.clone(), globals.len());
            globals.push(global);
            return Some(globals.len() - 1);
        };
        let earlier =
            globals.get_mut(at).filter(|it| it.symbol == global.symbol && it.ty == global.ty)?;
        match (&earlier.contents, &global.contents) {
            (_, Contents::Elsewhere) => {}
            (Contents::Elsewhere, _) => *earlier = global,
            _ => return None,
        }
        Some(at)
    }
}
