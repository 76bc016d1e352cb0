//! The syntax tree. Lines count from 1.

use strum::{Display, EnumString};

/// The contents of one file of PTX.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// Major and minor.
    pub version: (u32, u32),
    /// The architecture, such as `sm_90a`, and options such as `debug`.
    pub target: Vec<String>,
    /// In bits, if the module states it.
    pub address_size: Option<u32>,
    /// In the order of the text.
    pub items: Vec<Item>,
}

impl Module {
    /// Its kernels and other functions, defined and declared.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.items.iter().filter_map(|item| match item {
            Item::Function(function) => Some(function),
            _ => None,
        })
    }

    /// The names of the kernels that the module defines, in order.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.functions()
            .filter(|function| function.is_kernel && function.body.is_some())
            .map(|function| function.name.as_str())
    }
}

/// What stands outside all functions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// A variable of the module.
    Variable(Variable),
    /// An `.entry` or a `.func`.
    Function(Function),
    /// `.alias name, aliasee`
    Alias {
        /// The new name.
        name: String,
        /// The function that it stands for.
        aliasee: String,
    },
    /// Debug information or a pragma, as written.
    Remark(String),
}

/// A linking directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are the PTX manual's directives")]
pub enum Linkage {
    Extern,
    Visible,
    Weak,
    Common,
}

/// A state space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are the PTX manual's state spaces")]
pub enum Space {
    Reg,
    Const,
    Global,
    Local,
    Param,
    Shared,
    Tex,
}

/// The types that a variable can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are the PTX manual's types")]
pub enum Type {
    Pred,
    B8,
    B16,
    B32,
    B64,
    B128,
    U8,
    U16,
    U32,
    U64,
    S8,
    S16,
    S32,
    S64,
    F16,
    F16x2,
    F32,
    F64,
    TexRef,
    SamplerRef,
    SurfRef,
}

impl Type {
    /// A texture, sampler or surface counts as its 64-bit handle.
    pub fn bits(self) -> u32 {
        match self {
            Self::Pred => 1,
            Self::B8 | Self::U8 | Self::S8 => 8,
            Self::B16 | Self::U16 | Self::S16 | Self::F16 => 16,
            Self::B32 | Self::U32 | Self::S32 | Self::F32 | Self::F16x2 => 32,
            Self::B64 | Self::U64 | Self::S64 | Self::F64 => 64,
            Self::TexRef | Self::SamplerRef | Self::SurfRef => 64,
            Self::B128 => 128,
        }
    }
}

/// The declaration of a variable, a register or a parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Where it is declared.
    pub line: u32,
    /// `None` if only this module sees it.
    pub linkage: Option<Linkage>,
    /// Where it lies.
    pub space: Space,
    /// An `.attribute(…)`, as written.
    pub attribute: Option<String>,
    /// In bytes, if it is stated.
    pub align: Option<u32>,
    /// 1 for a scalar.
    pub vector: u32,
    /// The type of each element.
    pub ty: Type,
    /// A kernel parameter's `.ptr` and what follows it, as written.
    pub pointer: Option<String>,
    /// With its `%`, if it has one.
    pub name: String,
    /// The `N` of `%r<N>`, which declares `%r0` and on.
    pub count: Option<u32>,
    /// `None` for `[]`.
    pub dimensions: Vec<Option<u64>>,
    /// What follows its `=`.
    pub initializer: Option<Initializer>,
}

/// A number, with any constant expression worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    /// An unsigned one has the same bits.
    Int(i64),
    /// The bits of a `0f` literal.
    F32(u32),
    /// The bits of any other floating-point literal.
    F64(u64),
}

/// The first value of a variable, or of a part of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initializer {
    /// A number.
    Constant(Constant),
    /// `name+offset` or `generic(name)+offset`
    Address {
        /// The variable or the function.
        name: String,
        /// The address is generic, and not one in the variable's own space.
        generic: bool,
        /// In bytes.
        offset: i64,
    },
    /// `0xff00(value)`: the bits of the value that the mask selects, moved down.
    Masked(u64, Box<Initializer>),
    /// `name = value`, in a texture or sampler.
    Field(String, Box<Initializer>),
    /// `{a, b}`
    List(Vec<Initializer>),
}

/// What a function or a call prototype takes and returns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The list before the name.
    pub results: Vec<Variable>,
    /// The list after the name.
    pub parameters: Vec<Variable>,
    /// The directives after that.
    pub tunings: Vec<Tuning>,
}

/// A directive after a parameter list, such as `.maxntid 256, 1, 1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// Without the dot.
    pub name: String,
    /// Empty for a directive such as `.noreturn`.
    pub values: Vec<u32>,
}

/// A definition or a declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Where it starts.
    pub line: u32,
    /// `None` if only this module sees it.
    pub linkage: Option<Linkage>,
    /// It is an `.entry`.
    pub is_kernel: bool,
    /// An `.attribute(…)`, as written.
    pub attribute: Option<String>,
    /// Its symbol.
    pub name: String,
    /// Its results and its parameters.
    pub signature: Signature,
    /// `None` for a declaration.
    pub body: Option<Vec<Statement>>,
}

/// What stands in a function's body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    /// Something to execute.
    Instruction(Instruction),
    /// `name:`
    Label(String),
    /// A declaration, in force until its block ends.
    Variable(Box<Variable>),
    /// `{ … }`
    Block(Vec<Statement>),
    /// `name: .callprototype …`
    CallPrototype(String, Box<Signature>),
    /// `name: .calltargets f, g`
    CallTargets(String, Vec<String>),
    /// `name: .branchtargets a, b`
    BranchTargets(String, Vec<String>),
    /// Debug information or a pragma, as written.
    Remark(String),
}

/// `@guard opcode operands;`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Where it starts.
    pub line: u32,
    /// `None` if every thread executes it.
    pub guard: Option<Guard>,
    /// With its modifiers: `ld.global.u32`.
    pub opcode: String,
    /// In the order of the text, so destinations come first.
    pub operands: Vec<Operand>,
}

/// `@p` or `@!p`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    /// It has the `!`.
    pub negated: bool,
    /// The register's name.
    pub predicate: String,
}

/// An operand as it is written. What it means depends on the opcode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    /// With its selector, if any: `%tid.x`. The sink is `_`.
    Name(String),
    /// A number.
    Constant(Constant),
    /// `name+offset`
    Offset(String, i64),
    /// `name[index]`
    Element(String, Box<Operand>),
    /// `!name`
    Not(String),
    /// `-name`
    Negated(String),
    /// `first|second`
    Pair(Box<[Operand; 2]>),
    /// `[base+offset]`, or a texture and its coordinates.
    Address(Vec<Operand>),
    /// `[base].unified`
    Unified(Box<Operand>),
    /// `{a, b}`
    Vector(Vec<Operand>),
    /// `(a, b)`, in a call.
    List(Vec<Operand>),
}
