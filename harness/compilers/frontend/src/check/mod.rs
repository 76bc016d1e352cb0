//! Name resolution and type checking. What passes is built into CIR at once.

mod atomic;
mod builtin;
mod call;
mod convert;
mod declare;
mod expression;
mod initialise;
mod operator;
mod statement;
mod type_name;

pub(crate) use builtin::has_builtin;

use crate::{
    ast::{Expr, Item, Unit},
    cir::{self, Builder, Label, Module, Value},
    constant::Constant,
    error::{Place, Result},
    lex::Name,
    machine::Machine,
    types::{Qualified, Type},
};
use catalog::builtins::Builtin;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub(crate) struct Checker<'a> {
    machine: &'a Machine<'a>,
    module: Module,
    /// Each function's and global's position in the module, by symbol.
    symbols: FxHashMap<Name, usize>,
    scopes: Vec<FxHashMap<Name, Symbol>>,
    builtins: BTreeMap<&'static str, &'static Builtin>,
    uses_id_variables: bool,
    /// The position of the function being built.
    function: usize,
    code: Builder,
    /// Where `break` and `continue` go, innermost last.
    breaks: Vec<Label>,
    continues: Vec<Label>,
    switches: Vec<statement::Switch>,
}

pub(crate) struct Checked {
    pub(crate) module: Module,
    pub(crate) builtins: Vec<&'static Builtin>,
    /// It reads `threadIdx`, `warpSize` or one of their kin.
    pub(crate) uses_id_variables: bool,
}

#[derive(Clone)]
enum Symbol {
    Type(Qualified),
    Local(Lvalue),
    Global {
        at: usize,
        value: Option<Constant>,
        has_named_space: bool,
    },
    /// The positions of its overloads.
    Functions(Vec<usize>),
    /// A CUDA variable or function that exists only on the host.
    Host,
}

#[derive(Clone, Copy)]
struct Lvalue {
    address: Value,
    /// The value of a `const` variable with a constant initialiser.
    value: Option<Constant>,
    /// Its address space is part of its type; otherwise a pointer to it is generic.
    has_named_space: bool,
}

/// What an expression gives.
#[derive(Clone, Copy)]
enum Operand {
    Lvalue(Lvalue),
    Value(Value),
}

impl<'a> Checker<'a> {
    pub(crate) fn new(machine: &'a Machine<'a>) -> Self {
        Self {
            machine,
            module: Module::default(),
            symbols: FxHashMap::default(),
            scopes: vec![FxHashMap::default()],
            builtins: BTreeMap::new(),
            uses_id_variables: false,
            function: 0,
            code: Builder::default(),
            breaks: Vec::new(),
            continues: Vec::new(),
            switches: Vec::new(),
        }
    }

    pub(crate) fn unit(&mut self, unit: &Unit) -> Result<()> {
        unit.items.iter().try_for_each(|item| match item {
            Item::Function(declared, body) => self.define_function(declared, body),
            Item::Declaration(declaration) => self.declaration(declaration),
        })
    }

    pub(crate) fn finish(mut self) -> Checked {
        cir::drop_unused_symbols(&mut self.module);
        let Self { module, builtins, uses_id_variables, .. } = self;
        Checked { module, builtins: builtins.into_values().collect(), uses_id_variables }
    }

    fn lookup(&self, name: &str) -> Option<Symbol> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name)).cloned()
    }

    fn innermost(&mut self) -> &mut FxHashMap<Name, Symbol> {
        self.scopes.last_mut().expect("the file's scope stays open")
    }

    fn bind(&mut self, name: &Name, symbol: Symbol, place: Place) -> Result<()> {
        match (self.innermost().insert(name.clone(), symbol.clone()), symbol) {
            (None, _) | (Some(Symbol::Host), Symbol::Host) => Ok(()),
            (Some(Symbol::Type(old)), Symbol::Type(new)) if old == new => Ok(()),
            (Some(Symbol::Global { at: old, .. }), Symbol::Global { at, .. }) if old == at => {
                Ok(())
            }
            _ => place.fail(format!("`{name}` is already declared in this scope")),
        }
    }

    fn scoped(&mut self, check: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.scopes.push(FxHashMap::default());
        let checked = check(self);
        self.scopes.pop();
        checked
    }

    /// Checks something whose code is not to run. Says too whether all of it was folded.
    fn unevaluated<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, bool)> {
        let mark = self.code.begin_aside();
        let checked = check(self)?;
        Ok((checked, self.code.end_aside(mark)))
    }

    /// The value of a constant expression, converted to `ty` if there is one.
    fn constant(&mut self, expr: &Expr, ty: Option<&Type>) -> Result<Constant> {
        let (value, folded) = self.unevaluated(|checker| match ty {
            Some(ty) => checker.converted(expr, ty),
            None => checker.value(expr),
        })?;
        let known = self.code.known(value).filter(|_| folded);
        known.ok_or_else(|| expr.place.error("this must be a constant with a defined value"))
    }

    pub(crate) fn integer_constant(&mut self, expr: &Expr) -> Result<i128> {
        match self.constant(expr, None)? {
            Constant::Int(number) => Ok(number),
            _ => expr.place.fail("this must be an integer"),
        }
    }
}
