//! The floating-point instructions, with the rewrites that `contract`, `arcp` and `reassoc` allow
//! across several of them.

use super::{Context, Flush, Format, Round, change_sign};
use crate::value::{Case, Cause, Formula, Scalar, Terms, mask};
use ir::{BinaryOp, Flags};

const REWRITES: [Flags; 3] = [Flags::CONTRACT, Flags::ARCP, Flags::REASSOC];

impl Terms {
    const UNBOUNDED: Self =
        Self { magnitude: f64::INFINITY, ceiling: f64::INFINITY, operations: 1 };

    fn of(x: &Scalar, format: Format) -> Self {
        let magnitude = format.to_f64(x.bits()).abs();
        let leaf = Self { magnitude, ceiling: magnitude.max(1.0), operations: 0 };
        let is_leaf = format != Format::QUAD && (x.cause().is_none() || magnitude.is_nan());
        terms(x).unwrap_or(if is_leaf { leaf } else { Self { operations: 0, ..Self::UNBOUNDED } })
    }

    fn join(self, other: Self, join: fn(f64, f64) -> f64) -> Self {
        Self {
            magnitude: join(self.magnitude, other.magnitude),
            ceiling: join(self.ceiling, other.ceiling),
            operations: self.operations.saturating_add(other.operations).saturating_add(1),
        }
    }
}

fn terms(x: &Scalar) -> Option<Terms> {
    x.formula()?.terms
}

fn factors(a: &Scalar, b: &Scalar) -> Option<Box<[Scalar; 2]>> {
    Some(Box::new([a, b].map(|factor| factor.with_formula(Formula::default()))))
}

fn is_quotient(x: &Scalar) -> bool {
    x.formula().is_some_and(|formula| formula.quotient)
}

fn unbounded(x: &Scalar) -> Scalar {
    if x.is_poison() { x.clone() } else { Scalar::unknown(x.example().clone(), Cause::FastMath) }
}

impl Context {
    pub(crate) fn binary(&self, op: BinaryOp, a: &Scalar, b: &Scalar) -> Scalar {
        let format = self.to;
        let is_neutral = |position, x| match op {
            BinaryOp::FAdd | BinaryOp::FSub if self.flags.contains(Flags::NSZ) => format.is_zero(x),
            BinaryOp::FSub if position == 1 => x == 0,
            BinaryOp::FAdd | BinaryOp::FSub => x == format.sign(),
            BinaryOp::FMul => format.abs(x) == format.one(),
            BinaryOp::FDiv => position == 1 && format.abs(x) == format.one(),
            _ => false,
        };
        let result = self.unless_folded([a, b], is_neutral, |it| it.rewritable(op, a, b));
        self.see_through(&[a, b], result)
    }

    /// An operation that only passes an operand on, or negates it, may be folded away. Then its
    /// users can be rewritten with whatever made that operand.
    pub(crate) fn see_through(&self, operands: &[&Scalar], result: Scalar) -> Scalar {
        let format = self.to;
        let is_passed = |x: &&Scalar| {
            x.formula().is_some() && format.abs(x.bits()) == format.abs(result.bits())
        };
        let passed = operands.iter().copied().find(is_passed).filter(|_| self.from == format);
        let passed =
            passed.map(|x| if x.bits() == result.bits() { x.clone() } else { self.negate(x) });
        let Some(inner) =
            passed.as_ref().and_then(Scalar::formula).filter(|inner| !inner.is_empty())
        else {
            return result;
        };
        let own = result.formula().cloned().unwrap_or_default();
        result.with_formula(Formula {
            factors: inner.factors.clone().or(own.factors),
            quotient: own.quotient || inner.quotient,
            terms: own.terms.or(inner.terms),
        })
    }

    fn rewritable(&self, op: BinaryOp, a: &Scalar, b: &Scalar) -> Scalar {
        use BinaryOp::{FAdd, FDiv, FMul, FSub};
        let mut result = match op {
            FAdd => self.add(a, b),
            FSub => self.sub(a, b),
            FMul => self.mul(a, b),
            FDiv => self.div(a, b),
            _ => self.rem(a, b),
        };
        let [contract, arcp, reassoc] = REWRITES.map(|flag| self.flags.contains(flag));
        if !(contract || arcp || reassoc) {
            return result;
        }
        let mut formula = Formula::default();
        match op {
            FAdd if contract => result = self.fuse(result, a, b),
            FSub if contract => result = self.fuse(result, a, &self.negate(b)),
            FMul if contract => formula.factors = factors(a, b),
            // It may become a product: with `arcp`, or where the reciprocal is exact.
            FDiv if contract && (arcp || b.bits() & mask(self.to.fraction) == 0) => {
                let one = Scalar::exact(b.width(), self.to.one());
                formula.factors = factors(a, &self.div(&one, b)).filter(|it| !it[1].is_poison());
            }
            _ => {}
        }
        if arcp && matches!(op, FMul | FDiv) {
            if is_quotient(a) || is_quotient(b) {
                return unbounded(&result);
            }
            formula.quotient = op == FDiv;
        }
        if reassoc {
            let [x, y] = [a, b].map(|operand| Terms::of(operand, self.to));
            let joined = match op {
                FAdd | FSub => x.join(y, |x, y| x + y),
                FMul => x.join(y, |x, y| x * y),
                _ => x.join(y, |_, _| f64::INFINITY),
            };
            result = self.rearranged(result, joined);
            formula.terms = Some(joined);
        }
        result.with_formula(formula)
    }

    /// `llvm.fma`, or with `optional` `llvm.fmuladd`.
    pub(crate) fn multiply_add(&self, [a, b, c]: [&Scalar; 3], optional: bool) -> Scalar {
        let mut result = self.fma(a, b, c);
        if optional {
            result = result.either(&self.add(&self.mul(a, b), c), Cause::Float);
        }
        if !self.flags.contains(Flags::REASSOC) {
            return result;
        }
        let [x, y, z] = [a, b, c].map(|operand| Terms::of(operand, self.to));
        let joined = x.join(y, |x, y| x * y).join(z, |x, y| x + y);
        let formula = Formula { terms: Some(joined), ..Formula::default() };
        self.rearranged(result, joined).with_formula(formula)
    }

    /// `fneg`, which keeps a product open to contraction.
    pub(crate) fn negate(&self, x: &Scalar) -> Scalar {
        let flip = |x: &Scalar| change_sign(x, self.to, |negative| !negative);
        let Some(mut formula) = x.formula().cloned() else { return flip(x) };
        if let Some(factors) = &mut formula.factors {
            factors[0] = flip(&factors[0]);
        }
        flip(x).with_formula(formula)
    }

    /// Marks the result of an operation whose rearrangements we cannot bound.
    pub(crate) fn opaque(&self, operands: &[&Scalar], result: Scalar) -> Scalar {
        if !self.flags.contains(Flags::REASSOC) {
            result
        } else if operands.iter().any(|operand| terms(operand).is_some()) {
            unbounded(&result)
        } else {
            result.with_formula(Formula { terms: Some(Terms::UNBOUNDED), ..Formula::default() })
        }
    }

    /// Adds to `sum` what `a + b` is when a product in it is not rounded.
    fn fuse(&self, mut sum: Scalar, a: &Scalar, b: &Scalar) -> Scalar {
        for (product, addend) in [(a, b), (b, a)] {
            if let Some([x, y]) = product.formula().and_then(|formula| formula.factors.as_deref()) {
                sum = sum.either(&self.fma(x, y, addend), Cause::FastMath);
            }
        }
        sum
    }

    /// All that a polynomial may come to, given what it comes to as it is written.
    fn rearranged(&self, written: Scalar, terms: Terms) -> Scalar {
        let format = self.to;
        let value = format.to_f64(written.bits());
        if terms.operations < 2 || written.is_poison() {
            return written;
        }
        let operations = f64::from(terms.operations);
        let unit = f64::from(format.fraction + 1).exp2().recip();
        let overflows = terms.ceiling * 2.0 >= format.to_f64(format.infinity() - 1);
        if overflows || !value.is_finite() || operations * unit > 0.125 {
            return unbounded(&written);
        }
        // Each operation may lose half an ulp, or underflow, both as written and as rearranged.
        let flushes = [self.denormals.input, self.denormals.output] != [Flush::Never; 2];
        let tiny = format.to_f64(if flushes { format.least_normal() } else { 1 });
        let error = 2.5 * operations * (unit * terms.magnitude + tiny * terms.ceiling);
        let low = format.encode_f64((value - error).next_down(), Round::TowardNegative);
        let high = format.encode_f64((value + error).next_up(), Round::TowardPositive);
        let cases = [Case::between(low, high)].into_iter().collect();
        Scalar::one_of(written.example().clone(), cases, Cause::FastMath)
    }
}
