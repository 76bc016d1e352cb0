//! Reads one cell of a litmus test's table.

use super::ReadError;
use super::tokens::{Read, Token, Tokens};
use crate::program::{
    Comparison, Instruction, Location, Operand, Operator, Register, Semantics, Variable, intern,
};
use launch::trace::{Order, Scope};

pub(super) struct Statement<'a> {
    pub instruction: Instruction,
    /// Where a branch goes. Its `target` is not filled in yet.
    pub label: Option<&'a str>,
}

pub(super) fn read<'a>(
    tokens: &mut Tokens<'a>,
    registers: &mut Vec<Variable>,
    locations: &mut Vec<Variable>,
) -> Read<Statement<'a>> {
    let offset = tokens.offset();
    let mnemonic = tokens.word("an instruction")?;
    let mut cell = Cell { tokens, registers, locations, mnemonic, offset, operands: 0 };
    let instruction = cell.instruction()?;
    let mut label = None;
    if matches!(instruction, Instruction::Branch { .. }) {
        cell.separator()?;
        label = Some(tokens.word("a label")?);
    }
    Ok(Statement { instruction, label })
}

#[derive(Default)]
struct Modifiers {
    order: Option<Order>,
    scope: Option<Scope>,
    operator: Option<Operator>,
    compares: bool,
}

struct Cell<'a, 'b> {
    tokens: &'b mut Tokens<'a>,
    registers: &'b mut Vec<Variable>,
    locations: &'b mut Vec<Variable>,
    mnemonic: &'a str,
    offset: usize,
    /// How many have been read.
    operands: usize,
}

impl Cell<'_, '_> {
    fn instruction(&mut self) -> Read<Instruction> {
        use Order::{AcqRel, Acquire, Plain, Relaxed, Release, SeqCst};
        let name = self.mnemonic.split('.').next().unwrap_or_default();
        Ok(match name {
            "ld" | "mov" if name == self.mnemonic => {
                let (to, right) = (self.register()?, self.moved()?);
                Instruction::Compute { to, operator: Operator::Exch, left: right, right }
            }
            "ld" => {
                let sem = self.semantics(&[Plain, Relaxed, Acquire], None)?;
                Instruction::Load { to: self.register()?, at: self.location()?, sem }
            }
            "st" => {
                let sem = self.semantics(&[Plain, Relaxed, Release], None)?;
                Instruction::Store { at: self.location()?, value: self.operand()?, sem }
            }
            "atom" | "red" => {
                let sem =
                    self.semantics(&[Relaxed, Acquire, Release, AcqRel], Some(Scope::Device))?;
                self.atomic(name == "atom", sem)?
            }
            "fence" => {
                Instruction::Fence(self.semantics(&[AcqRel, Acquire, Release, SeqCst], None)?)
            }
            "membar" => Instruction::Fence(self.semantics(&[SeqCst], None)?),
            "goto" | "bra" if name == self.mnemonic => {
                Instruction::Branch { when: None, target: 0 }
            }
            "bar" | "barrier" | "mbarrier" => return Err(self.unmodelled("the barrier")),
            "tld" | "suld" | "sust" | "suatom" | "sured" | "cold" | "ldc" | "tex" => {
                return Err(self.unmodelled("the proxy access"));
            }
            _ => self.local()?,
        })
    }

    fn atomic(&mut self, returns: bool, sem: Semantics) -> Read<Instruction> {
        let Modifiers { operator, compares, .. } = self.modifiers()?;
        let to = if returns { Some(self.register()?) } else { None };
        let (at, value) = (self.location()?, self.operand()?);
        match (operator, compares, to) {
            (Some(operator), false, _) => Ok(Instruction::Update { to, at, operator, value, sem }),
            (None, true, Some(to)) => {
                Ok(Instruction::CompareSwap { to, at, expected: value, new: self.operand()?, sem })
            }
            _ => Err(self.malformed("needs one operation, such as `.add`")),
        }
    }

    /// Arithmetic on registers, or a conditional branch.
    fn local(&mut self) -> Read<Instruction> {
        let comparison = self.mnemonic.strip_prefix('b').map(str::parse::<Comparison>);
        if let Some(Ok(how)) = comparison {
            let when = Some((how, self.operand()?, self.operand()?));
            return Ok(Instruction::Branch { when, target: 0 });
        }
        let operator = self.mnemonic.parse().map_err(|_| self.unmodelled("the instruction"))?;
        let (to, left, right) = (self.register()?, self.operand()?, self.operand()?);
        Ok(Instruction::Compute { to, operator, left, right })
    }

    /// The first of `orders` is the default. An instruction with a default scope is an atomic one.
    fn semantics(&self, orders: &[Order], default_scope: Option<Scope>) -> Read<Semantics> {
        let modifiers = self.modifiers()?;
        let order = modifiers.order.unwrap_or(orders[0]);
        if !orders.contains(&order) {
            return Err(self.malformed("cannot have that ordering"));
        }
        if default_scope.is_none() && (modifiers.operator.is_some() || modifiers.compares) {
            return Err(self.malformed("cannot have an operation"));
        }
        match (order, modifiers.scope.or(default_scope)) {
            (Order::Plain, _) => Ok(Semantics::WEAK),
            (_, Some(scope)) => Ok(Semantics { order, scope }),
            (_, None) => Err(self.malformed("needs a scope: `.cta`, `.cluster`, `.gpu` or `.sys`")),
        }
    }

    fn modifiers(&self) -> Read<Modifiers> {
        let mut found = Modifiers::default();
        let Modifiers { order, scope, operator, compares } = &mut found;
        for modifier in self.mnemonic.split('.').skip(1) {
            let repeated = match modifier {
                "weak" => order.replace(Order::Plain).is_some(),
                "relaxed" => order.replace(Order::Relaxed).is_some(),
                "acquire" => order.replace(Order::Acquire).is_some(),
                "release" => order.replace(Order::Release).is_some(),
                "acq_rel" => order.replace(Order::AcqRel).is_some(),
                "sc" => order.replace(Order::SeqCst).is_some(),
                "volatile" => {
                    order.replace(Order::Relaxed).is_some() | scope.replace(Scope::System).is_some()
                }
                "cta" => scope.replace(Scope::Block).is_some(),
                "cluster" => scope.replace(Scope::Cluster).is_some(),
                "gpu" | "gl" => scope.replace(Scope::Device).is_some(),
                "sys" => scope.replace(Scope::System).is_some(),
                "cas" => std::mem::replace(compares, true),
                "global" => false,
                "proxy" => return Err(self.unmodelled("the proxy fence")),
                _ => match modifier.parse() {
                    Ok(parsed) => operator.replace(parsed).is_some(),
                    Err(_) => return Err(self.unmodelled(&format!("`.{modifier:.40}` in"))),
                },
            };
            if repeated {
                return Err(self.malformed("has two modifiers of one kind"));
            }
        }
        Ok(found)
    }

    fn separator(&mut self) -> Read<()> {
        self.operands += 1;
        if self.operands > 1 { self.tokens.expect(",") } else { Ok(()) }
    }

    fn register(&mut self) -> Read<Register> {
        self.separator()?;
        Ok(intern(self.registers, self.tokens.word("a register")?))
    }

    fn location(&mut self) -> Read<Location> {
        self.separator()?;
        Ok(intern(self.locations, self.tokens.location()?))
    }

    /// A bare `ld` moves a value. With a location it would be taken for a load, and be none.
    fn moved(&mut self) -> Read<Operand> {
        let names_location = match self.tokens.ahead(1) {
            Token::Word(name) => self.locations.iter().any(|location| location.name == name),
            other => other == Token::Symbol("["),
        };
        if names_location {
            return Err(self.malformed("sets a register to a value; write `ld.weak` for a load"));
        }
        self.operand()
    }

    fn operand(&mut self) -> Read<Operand> {
        self.separator()?;
        match self.tokens.peek() {
            Token::Number(_) => self.tokens.number().map(Operand::Constant),
            _ => {
                let name = self.tokens.word("a register or a number")?;
                Ok(Operand::Register(intern(self.registers, name)))
            }
        }
    }

    fn malformed(&self, cause: &str) -> ReadError {
        self.tokens.error(self.offset, format!("`{:.60}` {cause}", self.mnemonic))
    }

    fn unmodelled(&self, what: &str) -> ReadError {
        self.tokens.unmodelled(self.offset, &format!("{what} `{:.60}`", self.mnemonic))
    }
}
