//! PTX names for the IR's symbols.

use std::borrow::Cow;

use ir::{Module, Symbol};
use rustc_hash::FxHashSet;

/// Legal by the manual's grammar or nearly so, but not free to use.
const RESERVED: [&str; 7] =
    ["", "_", "A7", "WARP_SZ", "function_name", "inlined_at", crate::abi::RESULT];

/// The PTX name of a function or variable, unless another symbol of its module has taken that.
///
/// A name that is legal in PTX stays. In any other, `_$_` replaces each character that is not.
pub fn symbol_name(name: &str) -> Cow<'_, str> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
    let mut name = Cow::Borrowed(name);
    if !name.chars().all(is_legal) {
        name = name.replace(|c| !is_legal(c), "_$_").into();
    }
    // The lowering's own names start with `$`.
    if RESERVED.contains(&&*name) || name.starts_with(|c: char| c == '$' || c.is_ascii_digit()) {
        name = format!("_$_{name}").into();
    }
    name
}

pub(super) struct Names<'a> {
    globals: Vec<Cow<'a, str>>,
    functions: Vec<Cow<'a, str>>,
    aliases: Vec<Cow<'a, str>>,
}

impl<'a> Names<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        let mut names = Self {
            globals: module.globals.iter().map(|global| symbol_name(&global.name)).collect(),
            functions: module
                .functions
                .iter()
                .map(|function| symbol_name(&function.name))
                .collect(),
            aliases: module.aliases.iter().map(|alias| symbol_name(&alias.name)).collect(),
        };
        let Self { globals, functions, aliases } = &mut names;
        // A parameter would hide a variable of its name.
        for name in globals.iter_mut().filter(|name| is_like_parameter(name)) {
            name.to_mut().push('$');
        }
        let all = globals.iter_mut().chain(functions).chain(aliases);
        let (changed, kept): (Vec<_>, Vec<_>) = all.partition(|name| matches!(name, Cow::Owned(_)));
        let mut taken: FxHashSet<_> = kept.into_iter().map(|name| name.clone()).collect();
        for (position, name) in changed.into_iter().enumerate() {
            while !taken.insert(name.clone()) {
                *name = format!("{name}${position}").into();
            }
        }
        names
    }

    pub(super) fn get(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::Global(id) => &self.globals[id.index()],
            Symbol::Function(id) => &self.functions[id.index()],
            Symbol::Alias(id) => &self.aliases[id.index()],
        }
    }
}

fn is_like_parameter(name: &str) -> bool {
    name.rsplit_once("_param_").is_some_and(|(_, index)| index.parse::<u32>().is_ok())
}
