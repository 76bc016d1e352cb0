//! Modules, and the functions, globals and blocks in them.

use crate::{
    Constant, FunctionAttrs, Instruction, Layout, Linkage, Operand, ParamAttrs, Signature,
    Spellings, Type,
};
use std::ops::{Index, IndexMut};

/// Defines a position in `$owner::$field`, and indexing by it.
macro_rules! id {
    ($id:ident: $owner:ident.$field:ident -> $item:ty) => {
        #[doc = concat!("A position in [`", stringify!($owner), "::", stringify!($field), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub u32);

        impl $id {
            /// The position, to index a slice with.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for $owner {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl IndexMut<$id> for $owner {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }
    };
}

id!(FunctionId: Module.functions -> Function);
id!(GlobalId: Module.globals -> Global);
id!(AliasId: Module.aliases -> Alias);
id!(BlockId: Function.blocks -> Block);
id!(ValueId: Function.values -> Value);

/// Anything that is named with `@`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// A variable.
    Global(GlobalId),
    /// A function, defined or declared.
    Function(FunctionId),
    /// Another name for one of those.
    Alias(AliasId),
}

/// The contents of one file of IR.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// Its `target triple`, if it has one.
    pub triple: Option<String>,
    /// NVPTX's layout with the module's [`crate::Pointers`], unless the module gives its own, and
    /// either is for another kind of GPU or keeps in memory a type that the two lay out differently.
    pub layout: Layout,
    /// Its variables, defined and declared.
    pub globals: Vec<Global>,
    /// Definitions and declarations. The parser declares the intrinsics that the text does not.
    pub functions: Vec<Function>,
    /// In the order of the text.
    pub aliases: Vec<Alias>,
    /// The lines of `module asm`.
    pub asm: Vec<String>,
    /// The module flags whose values are integers, such as `nvvm-reflect-ftz`.
    pub flags: Vec<(String, u64)>,
    /// What the text used that only some releases of LLVM read.
    pub spellings: Spellings,
}

/// Valid IR that this model cannot hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {what} is not supported")]
pub struct Unsupported {
    /// The construct, as a message names it.
    pub what: String,
    /// From 1.
    pub line: u32,
}

/// A variable outside all functions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    /// Without the `@` or quotes, here and everywhere. `@0` is named `0`.
    pub name: String,
    /// `External` if the text gives none.
    pub linkage: Linkage,
    /// Its address space: see [`crate::space`].
    pub space: u32,
    /// Of the contents.
    pub ty: Type,
    /// `None` for a declaration.
    pub initializer: Option<Constant>,
    /// It is `constant`, and not `global`.
    pub constant: bool,
    /// The host may change it before a kernel starts.
    pub externally_initialized: bool,
    /// As written; see [`Layout::global_align`].
    pub align: Option<u64>,
    /// As written.
    pub section: Option<String>,
    /// Its keys in `nvvm.annotations`: `managed`, `texture`, `surface`, `sampler`.
    pub annotations: Vec<String>,
    /// If set, whatever uses this global cannot be judged.
    pub unsupported: Option<Unsupported>,
    /// In the parsed text, from 1; 0 if it was not parsed.
    pub line: u32,
}

/// Another name for a function or a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alias {
    /// The new name.
    pub name: String,
    /// That of the new name.
    pub linkage: Linkage,
    /// The address that it stands for.
    pub target: Constant,
    /// In the parsed text, from 1; 0 if it was not parsed.
    pub line: u32,
}

/// How a function is called.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum CallingConvention {
    /// The default.
    #[default]
    C,
    /// `ptx_kernel`, or a function that `nvvm.annotations` calls a kernel.
    Kernel,
    /// As written: `fastcc`, `ptx_device`.
    Other(String),
}

/// A definition or a declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Without the `@` or quotes.
    pub name: String,
    /// `External` if the text gives none.
    pub linkage: Linkage,
    /// This tells a kernel from other functions.
    pub convention: CallingConvention,
    /// The type that it returns.
    pub result: Type,
    /// The attributes before that type.
    pub result_attrs: ParamAttrs,
    /// Parameter `i` is `ValueId(i)`.
    pub params: Vec<Param>,
    /// Its parameters end in `...`.
    pub variadic: bool,
    /// The attributes after its parameters, with its groups written out.
    pub attrs: FunctionAttrs,
    /// The parameters, then the results of instructions. Entries that nothing defines or uses are
    /// harmless.
    pub values: Vec<Value>,
    /// The entry is first. Empty for a declaration, and when `unsupported` is set.
    pub blocks: Vec<Block>,
    /// If set, neither this function nor its callers can be judged.
    pub unsupported: Option<Unsupported>,
    /// In the parsed text, from 1; 0 if it was not parsed.
    pub line: u32,
}

/// A parameter of a function. Its name is that of its [`Value`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// The type that is passed.
    pub ty: Type,
    /// Those that the function gives it.
    pub attrs: ParamAttrs,
}

/// A parameter, or the result of an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    /// Never `void`.
    pub ty: Type,
    /// The printer makes up a name where this is missing or taken.
    pub name: Option<String>,
}

/// A basic block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// Its label. The printer makes one up where this is missing.
    pub name: Option<String>,
    /// Phis come first, and the terminator last.
    pub instructions: Vec<Instruction>,
}

impl Module {
    /// Of definitions and declarations, in order.
    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.functions.len() as u32).map(FunctionId)
    }

    /// Those of all its functions.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.functions.iter().flat_map(Function::instructions)
    }

    /// Searches for a function by name.
    pub fn find_function(&self, name: &str) -> Option<FunctionId> {
        self.function_ids().find(|&id| self[id].name == name)
    }

    /// Appends it. The caller sees to it that its name is new.
    pub fn add_function(&mut self, function: Function) -> FunctionId {
        self.functions.push(function);
        FunctionId(self.functions.len() as u32 - 1)
    }

    /// Without the `@` or quotes.
    pub fn symbol_name(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::Global(id) => &self[id].name,
            Symbol::Function(id) => &self[id].name,
            Symbol::Alias(id) => &self[id].name,
        }
    }

    /// Whether it is for NVPTX, but depends on a layout that a back end may replace with its own.
    pub fn has_own_layout(&self) -> bool {
        self.layout.text().is_some() && !self.is_for_another_gpu()
    }

    /// Which of its pointers are small. A module for another GPU is simulated with wide ones.
    pub fn pointers(&self) -> crate::Pointers {
        if self.is_for_another_gpu() { crate::Pointers::Wide } else { self.layout.pointers() }
    }

    /// Whether the triple is AMDGPU's or SPIR-V's. Any other module is taken to be for NVPTX.
    pub fn is_for_another_gpu(&self) -> bool {
        let triple = self.triple.as_deref().unwrap_or_default();
        triple.starts_with("amdgcn") || triple.starts_with("spir")
    }

    /// The value of an integer module flag.
    pub fn flag(&self, name: &str) -> Option<u64> {
        self.flags.iter().find(|(key, _)| key == name).map(|(_, value)| *value)
    }
}

impl Global {
    /// Whether it stands for a texture, a surface or a sampler.
    pub fn is_handle(&self) -> bool {
        self.annotations.iter().any(|key| matches!(&**key, "texture" | "surface" | "sampler"))
    }

    /// A variable with external linkage and no initialiser.
    pub fn new(name: impl Into<String>, space: u32, ty: Type) -> Self {
        Self {
            name: name.into(),
            linkage: Linkage::External,
            space,
            ty,
            initializer: None,
            constant: false,
            externally_initialized: false,
            align: None,
            section: None,
            annotations: Vec::new(),
            unsupported: None,
            line: 0,
        }
    }
}

impl Function {
    /// A declaration, until it is given blocks.
    pub fn new(name: impl Into<String>, signature: Signature) -> Self {
        let Signature { result, params, variadic } = signature;
        Self {
            name: name.into(),
            linkage: Linkage::External,
            convention: CallingConvention::C,
            result,
            result_attrs: ParamAttrs::default(),
            values: params.iter().map(|ty| Value { ty: ty.clone(), name: None }).collect(),
            params: params.into_iter().map(|ty| Param { ty, attrs: Default::default() }).collect(),
            variadic,
            attrs: FunctionAttrs::default(),
            blocks: Vec::new(),
            unsupported: None,
            line: 0,
        }
    }

    /// Its type.
    pub fn signature(&self) -> Signature {
        let params = self.params.iter().map(|param| param.ty.clone()).collect();
        Signature { result: self.result.clone(), params, variadic: self.variadic }
    }

    /// Whether the host can launch it.
    pub fn is_kernel(&self) -> bool {
        self.convention == CallingConvention::Kernel
    }

    /// Whether the text gave it no body.
    pub fn is_declaration(&self) -> bool {
        self.blocks.is_empty() && self.unsupported.is_none()
    }

    /// Whether its name starts with `llvm.`.
    pub fn is_intrinsic(&self) -> bool {
        self.name.starts_with("llvm.")
    }

    /// The type of an operand of one of its instructions.
    pub fn type_of<'a>(&'a self, operand: &'a Operand) -> &'a Type {
        match operand {
            Operand::Value(value) => &self[*value].ty,
            Operand::Constant(constant) => &constant.ty,
        }
    }

    /// `void` for an instruction with no result.
    pub fn result_type(&self, instruction: &Instruction) -> &Type {
        instruction.result.map_or(&Type::Void, |value| &self[value].ty)
    }

    /// A new value with no name, for an instruction to define.
    pub fn add_value(&mut self, ty: Type) -> ValueId {
        self.values.push(Value { ty, name: None });
        ValueId(self.values.len() as u32 - 1)
    }

    /// Appends an empty block.
    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// The entry is first.
    pub fn block_ids(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    /// Those of all its blocks, in the order of the text.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// As [`Self::instructions`], to change them.
    pub fn instructions_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        self.blocks.iter_mut().flat_map(|block| &mut block.instructions)
    }

    /// For each block, the source of each edge into it.
    pub fn predecessors(&self) -> Vec<Vec<BlockId>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for block in self.block_ids() {
            for successor in self[block].successors() {
                predecessors[successor.index()].push(block);
            }
        }
        predecessors
    }

    /// The reachable blocks, each after all that dominate it.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let mut order = Vec::new();
        let mut seen = vec![false; self.blocks.len()];
        let mut stack = Vec::new();
        let mut next = self.block_ids().next();
        loop {
            if let Some(block) = next.filter(|block| !seen[block.index()]) {
                seen[block.index()] = true;
                stack.push((block, self[block].successors()));
            }
            let Some((block, successors)) = stack.last_mut() else { break };
            next = successors.pop();
            if next.is_none() {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        order
    }
}

impl Block {
    /// The blocks that its terminator may go to.
    pub fn successors(&self) -> Vec<BlockId> {
        self.instructions.last().map_or_else(Vec::new, |last| last.op.successors())
    }
}
