//! Calls of the program's own functions, with overload resolution.

use super::{Checker, Symbol, convert::promoted};
use crate::{
    ast::Expr,
    cir::{Op, Value},
    error::{Place, Result},
    types::Type,
};
use catalog::builtins::Scalar;

/// How well an argument suits a parameter, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Qualification,
    Promotion,
    Conversion,
}

pub(super) fn expect_count(name: &str, wanted: usize, given: usize, place: Place) -> Result<()> {
    let plural = if wanted == 1 { "" } else { "s" };
    if wanted == given {
        Ok(())
    } else {
        place.fail(format!("`{name}` takes {wanted} argument{plural}, not {given}"))
    }
}

impl Checker<'_> {
    pub(super) fn call(&mut self, name: &str, args: &[Expr], place: Place) -> Result<Value> {
        let overloads = match self.lookup(name) {
            Some(Symbol::Functions(overloads)) => overloads,
            Some(Symbol::Host) => {
                return place
                    .fail(format!("`{name}` exists only on the host: it needs `__device__`"));
            }
            Some(_) => return place.fail(format!("`{name}` is not a function")),
            None => return self.builtin(name, args, place),
        };
        let values = args.iter().map(|arg| self.value(arg)).collect::<Result<Vec<_>>>()?;
        let chosen = match overloads[..] {
            [only] => only,
            _ => self.best_overload(&overloads, &values).ok_or_else(|| {
                place.error(format!("no one overload of `{name}` suits these arguments best"))
            })?,
        };
        let function = &self.module.functions[chosen];
        if function.is_kernel {
            return place.refuse("calls of kernels");
        }
        let (symbol, params, result) =
            (function.symbol.clone(), function.params.clone(), function.result.clone());
        expect_count(name, params.len(), args.len(), place)?;
        let converted = values.into_iter().zip(&params).zip(args);
        let converted = converted.map(|((value, ty), arg)| self.convert(value, ty, arg.place));
        let values = converted.collect::<Result<Vec<_>>>()?;
        Ok(self.code.emit(Op::Call(symbol), &values, result))
    }

    /// The overload that suits no argument worse than any other does.
    fn best_overload(&self, overloads: &[usize], args: &[Value]) -> Option<usize> {
        let fits = |&at: &usize| {
            let params =
                Some(&self.module.functions[at].params).filter(|it| it.len() == args.len())?;
            let fits = args.iter().zip(params).map(|(arg, param)| self.fit(*arg, param));
            Some((fits.collect::<Option<Vec<_>>>()?, at))
        };
        let mut viable: Vec<_> = overloads.iter().filter_map(fits).collect();
        viable.sort_unstable();
        let ((best, at), others) = viable.split_first()?;
        let beats = |other: &Vec<Fit>| {
            other != best && best.iter().zip(other).all(|(one, other)| one <= other)
        };
        others.iter().all(|(other, _)| beats(other)).then_some(*at)
    }

    fn fit(&self, arg: Value, param: &Type) -> Option<Fit> {
        let ty = self.code.type_of(arg);
        self.is_assignable(arg, param).then(|| match (&ty, param) {
            _ if ty == *param => Fit::Exact,
            (Type::Pointer(from), Type::Pointer(to)) if from.ty == to.ty => Fit::Qualification,
            (Type::Float(Scalar::Float), Type::Float(Scalar::Double)) => Fit::Promotion,
            _ if promoted(&ty) == *param => Fit::Promotion,
            _ => Fit::Conversion,
        })
    }
}
