//! Statements.

use super::Parser;
use crate::{
    ast::{Expr, Statement},
    error::Result,
};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Result<Vec<Statement>> {
        let open = self.place();
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            if self.peek().is_none() {
                return open.fail("this `{` is never closed");
            }
            statements.push(self.statement()?);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement> {
        self.nested(|parser| match parser.local_declaration()? {
            Some(declaration) => Ok(Statement::Declaration(declaration)),
            None => parser.other_statement(),
        })
    }

    /// The body of a control statement. A label there takes the next statement with it.
    fn body(&mut self) -> Result<Statement> {
        self.scoped(|parser| {
            let mut statements = vec![parser.statement()?];
            while matches!(statements.last(), Some(Statement::Case(..))) {
                statements.push(parser.statement()?);
            }
            Ok(Statement::Block(statements))
        })
    }

    fn other_statement(&mut self) -> Result<Statement> {
        let (place, word) = (self.place(), self.ahead(0));
        if word == "{" {
            return self.scoped(Self::block).map(Statement::Block);
        }
        if self.at_name() && self.ahead(1) == ":" {
            return place.refuse("labels");
        }
        self.at += 1;
        Ok(match word {
            "if" => self.if_chain()?,
            "for" => self.scoped(Self::for_loop)?,
            "while" => {
                let (condition, body) = (Some(self.parenthesised()?), Box::new(self.body()?));
                Statement::Loop { condition, step: None, body, tests_first: true }
            }
            "do" => {
                let body = Box::new(self.body()?);
                self.expect("while")?;
                let condition = Some(self.parenthesised()?);
                self.expect(";")?;
                Statement::Loop { condition, step: None, body, tests_first: false }
            }
            "switch" => Statement::Switch(self.parenthesised()?, Box::new(self.body()?)),
            "case" | "default" => {
                let value = if word == "case" { Some(self.assignment()?) } else { None };
                self.expect(":").map(|()| Statement::Case(place, value))?
            }
            "break" => self.expect(";").map(|()| Statement::Break(place))?,
            "continue" => self.expect(";").map(|()| Statement::Continue(place))?,
            "return" => Statement::Return(place, self.expression_before(";")?),
            _ => {
                self.at -= 1;
                self.expression_before(";")?.map_or(Statement::Block(Vec::new()), Statement::Expr)
            }
        })
    }

    fn expression_before(&mut self, end: &str) -> Result<Option<Expr>> {
        let expr = if self.ahead(0) == end { None } else { Some(self.expression()?) };
        self.expect(end).map(|()| expr)
    }

    fn if_chain(&mut self) -> Result<Statement> {
        let mut arms = Vec::new();
        loop {
            self.eat("constexpr");
            arms.push((self.parenthesised()?, self.body()?));
            if !self.eat("else") {
                return Ok(Statement::If(arms, None));
            }
            if !self.eat("if") {
                return Ok(Statement::If(arms, Some(Box::new(self.body()?))));
            }
        }
    }

    fn for_loop(&mut self) -> Result<Statement> {
        self.expect("(")?;
        let start = match self.local_declaration()? {
            Some(declaration) => Some(Statement::Declaration(declaration)),
            None => self.expression_before(";")?.map(Statement::Expr),
        };
        let (condition, step) = (self.expression_before(";")?, self.expression_before(")")?);
        let looped =
            Statement::Loop { condition, step, body: Box::new(self.body()?), tests_first: true };
        Ok(Statement::Block(start.into_iter().chain([looped]).collect()))
    }
}
