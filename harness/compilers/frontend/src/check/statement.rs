//! Statements.

use super::Checker;
use crate::{
    ast::{Comparison, Expr, Statement},
    cir::{Label, Op},
    constant::Constant,
    error::{Place, Result},
    types::Type,
};
use std::collections::BTreeMap;

pub(super) struct Switch {
    ty: Type,
    /// `None` is the default.
    labels: BTreeMap<Option<i128>, Label>,
}

impl Checker<'_> {
    pub(super) fn statement(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Declaration(declaration) => self.declaration(declaration),
            Statement::Expr(expr) => self.discard(expr),
            Statement::Block(statements) => {
                self.scoped(|checker| statements.iter().try_for_each(|it| checker.statement(it)))
            }
            Statement::If(arms, otherwise) => self.if_chain(arms, otherwise.as_deref()),
            Statement::Loop { condition, step, body, tests_first } => {
                self.repeat(condition.as_ref(), step.as_ref(), body, *tests_first)
            }
            Statement::Switch(selector, body) => self.switch(selector, body),
            Statement::Case(place, value) => self.case(*place, value.as_ref()),
            Statement::Break(place) => {
                let end = self
                    .breaks
                    .last()
                    .ok_or_else(|| place.error("`break` outside a loop or switch"))?;
                self.code.branch(*end);
                Ok(())
            }
            Statement::Continue(place) => {
                let next = self
                    .continues
                    .last()
                    .ok_or_else(|| place.error("`continue` outside a loop"))?;
                self.code.branch(*next);
                Ok(())
            }
            Statement::Return(place, value) => self.leave(*place, value.as_ref()),
        }
    }

    fn if_chain(
        &mut self,
        arms: &[(Expr, Statement)],
        otherwise: Option<&Statement>,
    ) -> Result<()> {
        let end = self.code.label();
        for (at, (condition, body)) in arms.iter().enumerate() {
            let is_last = at + 1 == arms.len() && otherwise.is_none();
            let next = if is_last { end } else { self.code.label() };
            self.go_on_if(condition, next)?;
            self.statement(body)?;
            if !is_last {
                self.code.branch(end);
                self.code.start(next);
            }
        }
        otherwise.into_iter().try_for_each(|it| self.statement(it))?;
        self.code.fall_into(end);
        Ok(())
    }

    fn go_on_if(&mut self, condition: &Expr, otherwise: Label) -> Result<()> {
        let (holds, then) = (self.converted(condition, &Type::Bool)?, self.code.label());
        self.code.branch_if(holds, then, otherwise);
        self.code.start(then);
        Ok(())
    }

    fn repeat(
        &mut self,
        condition: Option<&Expr>,
        step: Option<&Expr>,
        body: &Statement,
        tests_first: bool,
    ) -> Result<()> {
        let [top, next, end] = [(); 3].map(|()| self.code.label());
        self.code.fall_into(top);
        condition.filter(|_| tests_first).into_iter().try_for_each(|it| self.go_on_if(it, end))?;
        self.breaks.push(end);
        self.continues.push(next);
        self.statement(body)?;
        self.breaks.pop();
        self.continues.pop();
        self.code.fall_into(next);
        step.into_iter().try_for_each(|it| self.discard(it))?;
        condition.filter(|_| !tests_first).into_iter().try_for_each(|it| self.go_on_if(it, end))?;
        self.code.branch(top);
        self.code.start(end);
        Ok(())
    }

    fn switch(&mut self, selector: &Expr, body: &Statement) -> Result<()> {
        let value = self.value(selector)?;
        let value = self.promote(value);
        let ty = self.code.type_of(value);
        if !ty.is_integer() {
            return selector.place.fail(format!("`switch` needs an integer, not `{ty}`"));
        }
        let [unreachable, end] = [(); 2].map(|()| self.code.label());
        let head = self.code.start(unreachable);
        self.switches.push(Switch { ty: ty.clone(), labels: BTreeMap::new() });
        self.breaks.push(end);
        self.statement(body)?;
        self.breaks.pop();
        self.code.branch(end);

        let labels = self.switches.pop().map(|it| it.labels).unwrap_or_default();
        self.code.resume(head);
        for (number, &label) in
            labels.iter().filter_map(|(number, label)| Some(((*number)?, label)))
        {
            let (number, next) = (self.code.integer(number, ty.clone()), self.code.label());
            let matches = self.code.emit(Op::Compare(Comparison::Eq), &[value, number], Type::Bool);
            self.code.branch_if(matches, label, next);
            self.code.start(next);
        }
        self.code.branch(labels.get(&None).copied().unwrap_or(end));
        self.code.start(end);
        Ok(())
    }

    fn case(&mut self, place: Place, value: Option<&Expr>) -> Result<()> {
        let number = value.map(|it| self.integer_constant(it)).transpose()?;
        let label = self.code.label();
        self.code.fall_into(label);
        let switch = self
            .switches
            .last_mut()
            .ok_or_else(|| place.error("this label is outside a switch"))?;
        let number = match number.and_then(|it| Constant::Int(it).convert(&switch.ty)) {
            Some(Constant::Int(number)) => Some(number),
            _ => None,
        };
        switch
            .labels
            .insert(number, label)
            .map_or(Ok(()), |_| place.fail("the switch has this label already"))
    }

    fn leave(&mut self, place: Place, value: Option<&Expr>) -> Result<()> {
        let result = self.module.functions[self.function].result.clone();
        let value = match value {
            Some(expr) => Some(self.converted(expr, &result)?).filter(|_| result != Type::Void),
            None if result == Type::Void => None,
            None => return place.fail(format!("this function must return `{result}`")),
        };
        self.code.terminate(Op::Return, value.as_slice());
        Ok(())
    }
}
