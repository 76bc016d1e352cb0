//! The parser: recursive descent over one top-level item at a time.
//!
//! Every item is found before any is parsed, so named types, attribute groups and metadata are
//! read where they are used, by moving the cursor. Valid IR that the model cannot hold sets
//! [`Parser::limit`], which marks the function or global being read and no other.

mod attributes;
mod body;
mod call;
mod constant;
mod cursor;
mod float;
mod instruction;
mod items;
mod metadata;
mod own_layout;
mod types;
mod upgrade;

use crate::{
    FunctionId, Layout, Module, ParseError, Signature, Symbol, Unsupported,
    lexer::{Kind, Tokens},
};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

type Parsed<T> = Result<T, ParseError>;

struct Parser<'a> {
    tokens: &'a Tokens<'a>,
    at: usize,
    depth: u32,
    /// How many more constants may be made by expanding `splat`.
    splat_budget: u64,
    /// The token that names each type, attribute group and metadata node.
    definitions: FxHashMap<(Kind, Cow<'a, str>), usize>,
    named_types: FxHashMap<usize, types::Named>,
    symbols: FxHashMap<Cow<'a, str>, Symbol>,
    undeclared_intrinsics: FxHashMap<(Cow<'a, str>, Signature), FunctionId>,
    /// The names that were given to those.
    intrinsic_names: FxHashMap<String, FunctionId>,
    locals: body::Locals<'a>,
    /// The first construct in the current item that the model cannot hold.
    limit: Option<Unsupported>,
    /// The `target datalayout` of a module for NVPTX.
    own_layout: Option<Layout>,
    module: Module,
}

/// Reads textual IR in the spellings of LLVM 15 to 23. Give the result to [`crate::verify`]
/// before anything else.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let tokens = Tokens::new(text)?;
    match read(&tokens, text.len(), Layout::default())? {
        // The alignments that the text leaves out depend on it too.
        (module, Some(own)) if own_layout::matters(&own, &module) => {
            Ok(read(&tokens, text.len(), own)?.0)
        }
        (module, _) => Ok(module),
    }
}

/// Reads `len` bytes of tokens under `layout`, and gives the module's own too.
fn read(tokens: &Tokens<'_>, len: usize, layout: Layout) -> Parsed<(Module, Option<Layout>)> {
    let mut parser = Parser {
        tokens,
        at: 0,
        depth: 0,
        splat_budget: (1 << 20) + 8 * len as u64,
        definitions: FxHashMap::default(),
        named_types: FxHashMap::default(),
        symbols: FxHashMap::default(),
        undeclared_intrinsics: FxHashMap::default(),
        intrinsic_names: FxHashMap::default(),
        locals: body::Locals::default(),
        limit: None,
        own_layout: None,
        module: Module { layout, ..Module::default() },
    };
    parser.items()?;
    upgrade::upgrade(&mut parser.module);
    Ok((parser.module, parser.own_layout))
}
