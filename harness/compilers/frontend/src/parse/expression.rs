//! Expressions.

use super::{Parser, literal};
use crate::{
    ast::{Arithmetic, Binary, Comparison, Declared, Derivation, Expr, ExprKind, Mark, Unary},
    error::{Place, Result},
    lex::Kind,
};
use catalog::builtins::Scalar;

const MAX_HEIGHT: u32 = 400;

fn node(place: Place, kind: ExprKind, operands: Vec<Expr>) -> Result<Expr> {
    let in_type = match &kind {
        ExprKind::Cast(ty) | ExprKind::BitCast(ty) | ExprKind::SizeOf(Some(ty)) => type_height(ty),
        _ => 0,
    };
    let height = 1 + operands.iter().map(|it| it.height).fold(in_type, u32::max);
    if height > MAX_HEIGHT {
        return place.fail(format!("this expression is more than {MAX_HEIGHT} operations deep"));
    }
    Ok(Expr { place, kind, operands, height })
}

/// The height of the expressions inside a type.
fn type_height(ty: &Declared) -> u32 {
    let of_marks = |marks: &[Mark]| {
        let heights =
            marks.iter().map(|mark| if let Mark::Numbered(_, it) = mark { it.height } else { 0 });
        heights.fold(0, u32::max)
    };
    let heights = ty.derivations.iter().map(|derivation| match derivation {
        Derivation::Pointer(marks) => of_marks(marks),
        Derivation::Array(len) => len.as_ref().map_or(0, |it| it.height),
    });
    heights.fold(of_marks(&ty.marks), u32::max)
}

/// A binary operator and how tightly it binds.
fn operator(text: &str) -> Option<(Binary, u8)> {
    use {Arithmetic as A, Comparison as C};
    let arithmetic = |op, level| (Binary::Arithmetic(op), level);
    let compare = |op, level| (Binary::Compare(op), level);
    Some(match text {
        "||" => (Binary::Or, 1),
        "&&" => (Binary::And, 2),
        "|" => arithmetic(A::Or, 3),
        "^" => arithmetic(A::Xor, 4),
        "&" => arithmetic(A::And, 5),
        "==" => compare(C::Eq, 6),
        "!=" => compare(C::Ne, 6),
        "<" => compare(C::Lt, 7),
        "<=" => compare(C::Le, 7),
        ">" => compare(C::Gt, 7),
        ">=" => compare(C::Ge, 7),
        "<<" => arithmetic(A::Shl, 8),
        ">>" => arithmetic(A::Shr, 8),
        "+" => arithmetic(A::Add, 9),
        "-" => arithmetic(A::Sub, 9),
        "*" => arithmetic(A::Mul, 10),
        "/" => arithmetic(A::Div, 10),
        "%" => arithmetic(A::Rem, 10),
        _ => return None,
    })
}

fn step(text: &str, gives_old: bool) -> ExprKind {
    ExprKind::Step { op: if text == "++" { Arithmetic::Add } else { Arithmetic::Sub }, gives_old }
}

impl Parser<'_> {
    pub(super) fn parenthesised(&mut self) -> Result<Expr> {
        self.expect("(")?;
        let inner = self.expression()?;
        self.expect(")").map(|()| inner)
    }

    pub(super) fn expression(&mut self) -> Result<Expr> {
        let mut left = self.assignment()?;
        while self.eat(",") {
            left =
                node(left.place, ExprKind::Binary(Binary::Comma), vec![left, self.assignment()?])?;
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let left = parser.binary(1)?;
            let place = parser.place();
            if parser.eat("?") {
                let then = parser.expression()?;
                parser.expect(":")?;
                return node(place, ExprKind::Conditional, vec![left, then, parser.assignment()?]);
            }
            let op = match parser.ahead(0).strip_suffix('=').map(|op| (op, operator(op))) {
                Some(("", _)) => None,
                Some((_, Some((Binary::Arithmetic(op), _)))) => Some(op),
                _ => return Ok(left),
            };
            parser.at += 1;
            node(place, ExprKind::Assign(op), vec![left, parser.assignment()?])
        })
    }

    fn binary(&mut self, least: u8) -> Result<Expr> {
        let mut left = self.unary()?;
        while let Some((op, level)) = operator(self.ahead(0)).filter(|it| it.1 >= least) {
            let place = self.place();
            self.at += 1;
            let right = self.nested(|parser| parser.binary(level + 1))?;
            left = node(place, ExprKind::Binary(op), vec![left, right])?;
        }
        Ok(left)
    }

    /// Whether `(TYPE` is next, and not an expression such as `(int(x) + 1)`.
    fn at_bracketed_type(&self) -> bool {
        let is_call =
            self.ahead(1) != "__attribute__" && self.ahead(2) == "(" && self.ahead(3) != "*";
        self.ahead(0) == "(" && self.starts_type(1) && !is_call
    }

    fn type_between(&mut self, open: &str, close: &str) -> Result<Box<Declared>> {
        self.expect(open)?;
        let ty = Box::new(self.type_name()?);
        self.expect(close).map(|()| ty)
    }

    fn unary(&mut self) -> Result<Expr> {
        let (place, text) = (self.place(), self.ahead(0));
        let kind = if self.at_bracketed_type() {
            let ty = self.type_between("(", ")")?;
            if self.ahead(0) == "{" {
                return place.refuse("compound literals");
            }
            ExprKind::Cast(ty)
        } else {
            let kind = match text {
                "+" => ExprKind::Unary(Unary::Plus),
                "-" => ExprKind::Unary(Unary::Minus),
                "~" => ExprKind::Unary(Unary::Complement),
                "!" => ExprKind::Unary(Unary::Not),
                "*" => ExprKind::Unary(Unary::Dereference),
                "&" => ExprKind::Unary(Unary::AddressOf),
                "++" | "--" => step(text, false),
                "sizeof" => ExprKind::SizeOf(None),
                _ => return self.postfix(),
            };
            self.at += 1;
            if text == "sizeof" && self.at_bracketed_type() {
                return node(
                    place,
                    ExprKind::SizeOf(Some(self.type_between("(", ")")?)),
                    Vec::new(),
                );
            }
            kind
        };
        node(place, kind, vec![self.nested(Self::unary)?])
    }

    fn postfix(&mut self) -> Result<Expr> {
        let mut expr = self.primary()?;
        loop {
            let (place, text) = (self.place(), self.ahead(0));
            expr = if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                node(place, ExprKind::Index, vec![expr, index])?
            } else if self.eat(".") {
                node(place, ExprKind::Member(self.name()?), vec![expr])?
            } else if self.eat("++") || self.eat("--") {
                node(place, step(text, true), vec![expr])?
            } else if text == "(" {
                return place.refuse("calls of anything but a function's name");
            } else {
                return Ok(expr);
            };
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        let token = self.peek().ok_or_else(|| self.unexpected("an expression"))?;
        let kind = match token.kind {
            Kind::Number => literal::number(token)?,
            Kind::Character => literal::character(token)?,
            Kind::String => return token.place.refuse("strings"),
            Kind::Word => return self.word(),
            Kind::Mark if token.is("(") => return self.parenthesised(),
            Kind::Mark => return Err(self.unexpected("an expression")),
        };
        self.at += 1;
        node(token.place, kind, Vec::new())
    }

    fn word(&mut self) -> Result<Expr> {
        let (place, word, is_cuda) = (self.place(), self.ahead(0), self.machine.is_cuda());
        if is_cuda && self.starts_type(0) && self.ahead(1) == "(" {
            let ty = Box::new(self.specifiers()?);
            return node(place, ExprKind::Cast(ty), vec![self.parenthesised()?]);
        }
        if !self.at_name() || self.starts_type(0) {
            return Err(self.unexpected("an expression"));
        }
        let name = self.name()?;
        let (kind, operands) = match word {
            "true" | "false" if is_cuda || self.machine.is_opencl() => {
                (ExprKind::Integer((word == "true").into(), &[Scalar::Bool]), Vec::new())
            }
            "nullptr" if is_cuda => (ExprKind::Integer(0, &[Scalar::Int]), Vec::new()),
            "static_cast" | "reinterpret_cast" | "const_cast" if is_cuda => {
                (ExprKind::Cast(self.type_between("<", ">")?), vec![self.parenthesised()?])
            }
            "__builtin_bit_cast" => {
                let cast =
                    (ExprKind::BitCast(self.type_between("(", ",")?), vec![self.assignment()?]);
                self.expect(")").map(|()| cast)?
            }
            _ if self.eat("(") => {
                self.calls.insert(name.clone());
                (ExprKind::Call(name), self.list(")", Self::assignment)?)
            }
            _ => (ExprKind::Name(name), Vec::new()),
        };
        node(place, kind, operands)
    }
}
