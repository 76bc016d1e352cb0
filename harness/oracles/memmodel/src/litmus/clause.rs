//! Reads what follows a litmus test's table: `locations`, `filter` and the final clause.

use super::tokens::{Read, Token, Tokens};
use super::{Quantifier, Test};
use crate::program::{Comparison, Condition, Program, Term};

const MAX_NESTING: usize = 100;

pub(super) fn starts(tokens: &Tokens) -> bool {
    let keywords = ["locations", "filter", "exists", "forall", "~", "not"];
    tokens.peek() == Token::End || keywords.iter().any(|keyword| tokens.at(keyword))
}

pub(super) fn finish(tokens: &mut Tokens, name: &str, program: Program) -> Read<Test> {
    let mut reader = Reader { tokens, program: &program };
    reader.locations()?;
    let filter = if reader.tokens.eat("filter") { Some(reader.clause()?) } else { None };
    let quantifier = reader.quantifier()?;
    let condition = reader.clause()?;
    if tokens.peek() != Token::End {
        return Err(tokens.expected("the end of the test"));
    }
    Ok(Test { name: name.to_owned(), program, filter, quantifier, condition })
}

struct Reader<'a, 'b> {
    tokens: &'b mut Tokens<'a>,
    program: &'b Program,
}

impl Reader<'_, '_> {
    /// The list only tells other tools what to display.
    fn locations(&mut self) -> Read<()> {
        if self.tokens.eat("locations") {
            self.tokens.expect("[")?;
            while !self.tokens.eat("]") {
                drop(self.lookup()?);
                self.tokens.eat(";");
            }
        }
        Ok(())
    }

    fn quantifier(&mut self) -> Read<Quantifier> {
        if self.tokens.eat("exists") {
            Ok(Quantifier::Exists)
        } else if self.tokens.eat("forall") {
            Ok(Quantifier::ForAll)
        } else if self.tokens.eat("~") || self.tokens.eat("not") {
            self.tokens.expect("exists").map(|()| Quantifier::NotExists)
        } else {
            Err(self.tokens.expected("`exists`, `~exists` or `forall`"))
        }
    }

    fn clause(&mut self) -> Read<Condition> {
        let condition = self.disjunction(0)?;
        self.tokens.eat(";");
        Ok(condition)
    }

    fn disjunction(&mut self, depth: usize) -> Read<Condition> {
        self.joined(r"\/", Condition::Any, |reader| {
            reader.joined(r"/\", Condition::All, |reader| reader.primary(depth))
        })
    }

    fn joined(
        &mut self,
        symbol: &str,
        join: fn(Vec<Condition>) -> Condition,
        part: impl Fn(&mut Self) -> Read<Condition>,
    ) -> Read<Condition> {
        let mut parts = vec![part(self)?];
        while self.tokens.eat(symbol) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn primary(&mut self, depth: usize) -> Read<Condition> {
        if depth == MAX_NESTING {
            let message = format!("the condition nests more than {MAX_NESTING} deep");
            Err(self.tokens.error(self.tokens.offset(), message))
        } else if self.tokens.eat("(") {
            let inner = self.disjunction(depth + 1)?;
            self.tokens.expect(")").map(|()| inner)
        } else if ["~", "!", "not"].iter().any(|not| self.tokens.eat(not)) {
            Ok(Condition::Not(Box::new(self.primary(depth + 1)?)))
        } else if self.tokens.eat("true") {
            Ok(Condition::All(Vec::new()))
        } else if self.tokens.eat("false") {
            Ok(Condition::Any(Vec::new()))
        } else {
            let (left, how, right) = (self.term()?, self.comparison()?, self.term()?);
            Ok(Condition::Compare(how, left, right))
        }
    }

    fn comparison(&mut self) -> Read<Comparison> {
        let how = match self.tokens.peek() {
            Token::Symbol("=" | "==") => Comparison::Eq,
            Token::Symbol("!=") => Comparison::Ne,
            Token::Symbol("<") => Comparison::Lt,
            Token::Symbol("<=") => Comparison::Le,
            Token::Symbol(">") => Comparison::Gt,
            Token::Symbol(">=") => Comparison::Ge,
            _ => return Err(self.tokens.expected("a comparison such as `==`")),
        };
        self.tokens.advance();
        Ok(how)
    }

    /// herd takes a name that the test has nowhere else for 0, which hides a misspelling.
    fn term(&mut self) -> Read<Term> {
        self.lookup()?
    }

    /// The inner error is for a name that is well formed but unknown.
    fn lookup(&mut self) -> Read<Read<Term>> {
        let offset = self.tokens.offset();
        if self.tokens.ahead(1) == Token::Symbol(":") {
            let thread = self.tokens.thread()?;
            self.tokens.advance();
            let name = self.tokens.word("a register")?;
            let missing = || self.tokens.error(offset, format!("there is no thread P{thread}"));
            let registers = &self.program.threads.get(thread).ok_or_else(missing)?.registers;
            let register = registers.iter().position(|register| register.name == name);
            let unknown =
                || self.tokens.error(offset, format!("P{thread} has no register `{name:.40}`"));
            Ok(register.map(|register| Term::Register { thread, register }).ok_or_else(unknown))
        } else if let Token::Number(_) = self.tokens.peek() {
            self.tokens.number().map(Term::Constant).map(Ok)
        } else {
            let name = self.tokens.location()?;
            let location = self.program.locations.iter().position(|known| known.name == name);
            let unknown =
                || self.tokens.error(offset, format!("there is no location `{name:.40}`"));
            Ok(location.map(Term::Memory).ok_or_else(unknown))
        }
    }
}
