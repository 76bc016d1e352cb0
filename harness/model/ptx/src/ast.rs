//! The syntax tree. Lines count from 1.

use strum::{Display, EnumString};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// Major and minor.
    pub version: (u32, u32),
    /// The architecture, such as `sm_90a`, and options such as `debug`.
    pub target: Vec<String>,
    pub address_size: Option<u32>,
    pub items: Vec<Item>,
}

impl Module {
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Variable(Variable),
    Function(Function),
    Alias {
        name: String,
        aliasee: String,
    },
    /// Debug information or a pragma, as written.
    Remark(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Linkage {
    Extern,
    Visible,
    Weak,
    Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub line: u32,
    pub linkage: Option<Linkage>,
    pub space: Space,
    /// An `.attribute(…)`, as written.
    pub attribute: Option<String>,
    pub align: Option<u32>,
    /// 1 for a scalar.
    pub vector: u32,
    pub ty: Type,
    /// A kernel parameter's `.ptr` and what follows it, as written.
    pub pointer: Option<String>,
    pub name: String,
    /// The `N` of `%r<N>`, which declares `%r0` and on.
    pub count: Option<u32>,
    /// `None` for `[]`.
    pub dimensions: Vec<Option<u64>>,
    pub initializer: Option<Initializer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    Int(i64),
    /// The bits of a `0f` literal.
    F32(u32),
    /// The bits of any other floating-point literal.
    F64(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initializer {
    Constant(Constant),
    Address {
        name: String,
        generic: bool,
        offset: i64,
    },
    /// `0xff00(value)`: the bits of the value that the mask selects, moved down.
    Masked(u64, Box<Initializer>),
    /// `name = value`, in a texture or sampler.
    Field(String, Box<Initializer>),
    List(Vec<Initializer>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub results: Vec<Variable>,
    pub parameters: Vec<Variable>,
    pub tunings: Vec<Tuning>,
}

/// A directive after a parameter list, such as `.maxntid 256, 1, 1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// Without the dot.
    pub name: String,
    pub values: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub line: u32,
    pub linkage: Option<Linkage>,
    pub is_kernel: bool,
    /// An `.attribute(…)`, as written.
    pub attribute: Option<String>,
    pub name: String,
    pub signature: Signature,
    pub body: Option<Vec<Statement>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    Instruction(Instruction),
    Label(String),
    Variable(Box<Variable>),
    Block(Vec<Statement>),
    CallPrototype(String, Box<Signature>),
    CallTargets(String, Vec<String>),
    BranchTargets(String, Vec<String>),
    /// Debug information or a pragma, as written.
    Remark(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub line: u32,
    pub guard: Option<Guard>,
    /// With its modifiers: `ld.global.u32`.
    pub opcode: String,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    pub negated: bool,
    pub predicate: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    /// With its selector, if any: `%tid.x`. The sink is `_`.
    Name(String),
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
