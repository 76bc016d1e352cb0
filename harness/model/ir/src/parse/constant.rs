//! Constants and constant expressions.

use super::{Parsed, Parser, float};
use crate::{
    BinaryOp, CastOp, Constant, ConstantExpr, ConstantKind, Type,
    lexer::{Kind, unescape},
};
use num_bigint::BigInt;

/// More than the widest integer type has.
const MAX_DIGITS: usize = 20_000;

impl Parser<'_> {
    pub(super) fn typed_constant(&mut self) -> Parsed<Constant> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Parsed<Constant> {
        let text = self.text();
        let kind = match (self.kind(), text, &ty) {
            (Kind::Int, _, Type::Int(bits)) => return self.integer(*bits),
            (Kind::Float, _, Type::Float(kind)) => {
                let literal = float::literal(text, *kind)
                    .ok_or_else(|| self.error(format!("`{text}` is not a value of type `{ty}`")))?;
                if !literal.classic {
                    self.since(23, "this spelling of a floating-point constant");
                }
                ConstantKind::Float(literal.bits)
            }
            (Kind::Global, _, Type::Ptr(_)) => {
                let symbol = self.symbols.get(&self.tokens.name(self.at));
                ConstantKind::Symbol(
                    *symbol.ok_or_else(|| self.error(format!("`{text}` is not defined")))?,
                )
            }
            (_, "true" | "false", Type::Int(1)) => Constant::int(1, (text == "true").into()).kind,
            (_, "null", Type::Ptr(_)) | (_, "none", Type::Opaque(_)) => ConstantKind::Zero,
            (_, "zeroinitializer", _) => Constant::zero(ty.clone()).kind,
            (_, "undef", _) => ConstantKind::Undef,
            (_, "poison", _) => ConstantKind::Poison,
            _ => return self.nested(|parser| parser.compound(ty)),
        };
        self.bump();
        Ok(Constant { ty, kind })
    }

    pub(super) fn integer(&mut self, bits: u32) -> Parsed<Constant> {
        let text = self.text();
        let constant = match text.parse::<i128>() {
            Ok(value) => Some(Constant::int(bits, value)),
            Err(_) => wide_integer(text).map(|value| Constant::big_int(bits, &value)),
        };
        constant.inspect(|_| self.at += 1).ok_or_else(|| self.expected("an integer"))
    }

    fn compound(&mut self, ty: Type) -> Parsed<Constant> {
        let start = self.at;
        let members = match (self.bump(), &ty) {
            ("[", Type::Array(..)) => self.list("]", Self::typed_constant)?,
            ("<", Type::Vector(..)) => self.list(">", Self::typed_constant)?,
            ("{", Type::Struct(body)) if !body.packed => self.list("}", Self::typed_constant)?,
            ("<", Type::Struct(body)) if body.packed => {
                self.expect("{")?;
                let fields = self.list("}", Self::typed_constant)?;
                self.expect(">")?;
                fields
            }
            ("splat", Type::Vector(lanes, _)) => {
                self.since(18, "`splat`");
                let lane = self.parenthesized(Self::typed_constant)?;
                let mut size = 0;
                lane.visit(&mut |_| size += u64::from(*lanes));
                self.splat_budget = (self.splat_budget.checked_sub(size))
                    .ok_or_else(|| self.error("the splats in this file are too large".into()))?;
                vec![lane; *lanes as usize]
            }
            ("c", Type::Array(..)) if self.kind() == Kind::String => {
                let quoted = self.bump();
                let bytes = unescape(&quoted[1..quoted.len() - 1]);
                let found = Type::array(bytes.len() as u64, Type::I8);
                return self.of_type(
                    Constant { ty: found, kind: ConstantKind::Bytes(bytes) },
                    &ty,
                    start,
                );
            }
            _ => {
                self.at = start;
                let constant = self.expression(&ty)?;
                return self.of_type(constant, &ty, start);
            }
        };
        // The verifier checks that the members fit the type.
        Ok(Constant { ty, kind: ConstantKind::Members(members) })
    }

    fn of_type(&self, constant: Constant, ty: &Type, start: usize) -> Parsed<Constant> {
        if constant.ty == *ty {
            return Ok(constant);
        }
        Err(self.tokens.error(start, format!("this is a `{}`, not a `{ty}`", constant.ty)))
    }

    /// Whether an expression starts here. An alias leaves out the type before one.
    pub(super) fn at_expression(&self) -> bool {
        self.text() == "getelementptr" || self.text().parse::<CastOp>().is_ok()
    }

    pub(super) fn expression(&mut self, expected: &Type) -> Parsed<Constant> {
        let (ty, expr) = if let Some(op) = self.eat_as::<CastOp>() {
            self.module.spellings.until(last_version_of_cast(op), "this constant expression");
            self.expect("(")?;
            let value = self.typed_constant()?;
            self.expect("to")?;
            let ty = self.ty()?;
            self.expect(")")?;
            (ty, ConstantExpr::Cast { op, value })
        } else if let Some(op) = self.eat_as::<BinaryOp>() {
            self.module.spellings.until(last_version_of_binary(op), "this constant expression");
            let flags = self.flags();
            self.expect("(")?;
            let lhs = self.typed_constant()?;
            self.expect(",")?;
            let rhs = self.typed_constant()?;
            self.expect(")")?;
            (lhs.ty.clone(), ConstantExpr::Binary { op, flags, lhs, rhs })
        } else if self.eat("getelementptr") {
            self.constant_address()?
        } else {
            return match self.text() {
                word @ ("icmp"
                | "fcmp"
                | "select"
                | "fneg"
                | "extractelement"
                | "insertelement"
                | "shufflevector"
                | "blockaddress"
                | "dso_local_equivalent"
                | "no_cfi"
                | "ptrauth") => self.give_up(format!("`{word}` in a constant")),
                _ => Err(self.expected(&format!("a value of type `{expected}`"))),
            };
        };
        Ok(Constant { ty, kind: ConstantKind::Expr(Box::new(expr)) })
    }

    fn constant_address(&mut self) -> Parsed<(Type, ConstantExpr)> {
        let flags = self.flags();
        if self.eat("inrange") {
            self.since(19, "`inrange(…)`");
            self.skip_brackets()?;
        }
        self.expect("(")?;
        let element = self.ty()?;
        self.expect(",")?;
        let base = self.typed_constant()?;
        let mut indices = Vec::new();
        while self.eat(",") {
            self.eat("inrange");
            indices.push(self.typed_constant()?);
        }
        self.expect(")")?;
        let ty = crate::verify::address_type(&base.ty, indices.iter().map(|index| &index.ty));
        Ok((ty, ConstantExpr::GetElementPtr { flags, element, base, indices }))
    }
}

fn wide_integer(text: &str) -> Option<BigInt> {
    if text.len() > MAX_DIGITS {
        return None;
    }
    let Some((sign, digits)) = text.split_once("0x") else { return text.parse().ok() };
    let value = BigInt::parse_bytes(digits.as_bytes(), 16)?;
    // The sign bit of `s0x…` is its highest set bit.
    let negative = sign == "s" && value.bits() > 0;
    Some(&value - (BigInt::from(u8::from(negative)) << value.bits()))
}

fn last_version_of_cast(op: CastOp) -> u32 {
    use CastOp::*;
    match op {
        ZExt | SExt | FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp => 17,
        Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast => u32::MAX,
    }
}

fn last_version_of_binary(op: BinaryOp) -> u32 {
    use BinaryOp::*;
    match op {
        UDiv | SDiv | URem | SRem | FAdd | FSub | FMul | FDiv | FRem => 14,
        And | Or | LShr | AShr => 17,
        Shl => 18,
        Mul => 20,
        Add | Sub | Xor => u32::MAX,
    }
}
