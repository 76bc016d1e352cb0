//! The syntax tree. Names and types are not resolved yet.

use crate::{error::Place, lex::Name, machine::Space};
use catalog::builtins::Scalar;
use strum::IntoStaticStr;

pub(crate) struct Unit {
    pub(crate) items: Vec<Item>,
    /// Functions that are called and never declared, sorted.
    pub(crate) undeclared_calls: Vec<Name>,
}

pub(crate) enum Item {
    Function(Declared, Vec<Statement>),
    Declaration(Declaration),
}

pub(crate) enum Declaration {
    Names(Vec<(Declared, Option<Initialiser>)>),
    StaticAssert(Expr),
}

/// One declared name, a parameter, or the type in a cast.
#[derive(Clone)]
pub(crate) struct Declared {
    pub(crate) place: Place,
    pub(crate) name: Option<Name>,
    pub(crate) base: Base,
    /// Those of the base type and of the declaration as a whole.
    pub(crate) marks: Vec<Mark>,
    /// In the order in which they apply to the base type.
    pub(crate) derivations: Vec<Derivation>,
    /// For a function; the rest then describes its result.
    pub(crate) params: Option<Vec<Declared>>,
}

#[derive(Clone)]
pub(crate) enum Base {
    Scalar(Scalar),
    Typedef(Name),
    Auto,
}

#[derive(Clone)]
pub(crate) enum Derivation {
    Pointer(Vec<Mark>),
    Array(Option<Expr>),
}

/// A qualifier, storage class or attribute.
#[derive(Clone)]
pub(crate) enum Mark {
    Flag(Flag),
    Space(Space),
    Numbered(Numbered, Expr),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flag {
    Const,
    Volatile,
    Typedef,
    Static,
    Extern,
    ExternC,
    Inline,
    Constexpr,
    Kernel,
    Device,
    Shared,
    Constant,
    Overloadable,
    NoInline,
    AlwaysInline,
    Used,
    /// One that cannot change a result.
    Hint,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Numbered {
    AddressSpace,
    Aligned,
    VectorLanes,
    VectorBytes,
}

impl Declared {
    pub(crate) fn has(&self, flag: Flag) -> bool {
        self.marks.iter().any(|mark| matches!(mark, Mark::Flag(it) if *it == flag))
    }

    /// Whether a CUDA function of this declaration exists on the device.
    pub(crate) fn is_device_code(&self) -> bool {
        [Flag::Kernel, Flag::Device, Flag::Constexpr].into_iter().any(|flag| self.has(flag))
    }
}

pub(crate) enum Initialiser {
    Value(Expr),
    List(Place, Vec<Initialiser>),
}

pub(crate) enum Statement {
    Declaration(Declaration),
    Expr(Expr),
    Block(Vec<Statement>),
    /// Each condition of an `else if` chain with its branch, then the last `else`.
    If(Vec<(Expr, Statement)>, Option<Box<Statement>>),
    /// `for`, `while` and `do`.
    Loop {
        condition: Option<Expr>,
        step: Option<Expr>,
        body: Box<Statement>,
        tests_first: bool,
    },
    Switch(Expr, Box<Statement>),
    /// A `case` label, or `default`.
    Case(Place, Option<Expr>),
    Break(Place),
    Continue(Place),
    Return(Place, Option<Expr>),
}

#[derive(Clone)]
pub(crate) struct Expr {
    pub(crate) place: Place,
    pub(crate) kind: ExprKind,
    pub(crate) operands: Vec<Expr>,
    /// The longest path to a leaf, which bounds the recursion of whatever walks the tree.
    pub(crate) height: u32,
}

#[derive(Clone)]
pub(crate) enum ExprKind {
    /// Its type is the first of these that holds it.
    Integer(u64, &'static [Scalar]),
    Character(i8),
    Float(f64, Scalar),
    Name(Name),
    Unary(Unary),
    Binary(Binary),
    /// `=`, or a compound assignment.
    Assign(Option<Arithmetic>),
    /// `++` or `--`.
    Step {
        op: Arithmetic,
        gives_old: bool,
    },
    Conditional,
    Index,
    Member(Name),
    Call(Name),
    Cast(Box<Declared>),
    BitCast(Box<Declared>),
    /// Of this type, or else of the operand.
    SizeOf(Option<Box<Declared>>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unary {
    Plus,
    Minus,
    Complement,
    Not,
    Dereference,
    AddressOf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binary {
    Arithmetic(Arithmetic),
    Compare(Comparison),
    And,
    Or,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}
