//! Modules, functions and variables.

use super::{Parsed, Parser};
use crate::{
    Constant, Function, Initializer, Item, Linkage, Module, Signature, Space, Tuning, Variable,
    lexer::Token,
};

const TUNINGS: [&str; 13] = [
    "abi_preserve",
    "abi_preserve_control",
    "blocksareclusters",
    "explicitcluster",
    "local_maxnreg",
    "maxclusterrank",
    "maxnctapersm",
    "maxnreg",
    "maxntid",
    "minnctapersm",
    "noreturn",
    "reqnctapercluster",
    "reqntid",
];

impl Parser<'_> {
    pub(crate) fn module(mut self) -> Parsed<Module> {
        self.expect(".version")?;
        let version = self.text.split_once('.');
        let Some((Ok(major), Ok(minor))) = version.map(|(a, b)| (a.parse(), b.parse())) else {
            return self.expected("a version such as 8.7");
        };
        self.advance();
        self.expect(".target")?;
        let target = self.separated(Self::name)?;
        let mut module = Module { version: (major, minor), target, ..Module::default() };
        while self.token != Token::End {
            if self.eat(".address_size") {
                if !matches!(self.text, "32" | "64") {
                    return self.expected("32 or 64");
                }
                module.address_size = Some(self.count()?);
            } else {
                self.item(&mut module.items)?;
            }
        }
        Ok(module)
    }

    fn item(&mut self, items: &mut Vec<Item>) -> Parsed<()> {
        if let Some(remark) = self.remark()? {
            items.push(Item::Remark(remark));
            return Ok(());
        }
        if self.eat(".alias") {
            let name = self.name()?;
            self.expect(",")?;
            items.push(Item::Alias { name, aliasee: self.name()? });
            return self.expect(";");
        }
        if self.eat(";") {
            return Ok(());
        }
        let linkage = self.keyword();
        if matches!(self.text, ".entry" | ".func") {
            items.push(Item::Function(self.function(linkage)?));
        } else if self.peek_keyword::<Space>().is_some() {
            items.extend(self.variables(linkage)?.into_iter().map(Item::Variable));
        } else {
            return self.expected("a function or a variable");
        }
        Ok(())
    }

    /// A directive with no bearing on what the module computes.
    pub(super) fn remark(&mut self) -> Parsed<Option<String>> {
        let start = self.offset();
        if self.token == Token::Dwarf {
            return Ok(Some(self.advance().trim_end().to_owned()));
        } else if self.eat(".pragma") {
            self.separated(|parser| parser.take(Token::String, "a string"))?;
            self.expect(";")?;
        } else if self.eat(".section") {
            self.take(Token::Directive, "a section name")?;
            self.skip_group("{", "}")?;
        } else if self.eat(".file") || self.eat(".loc") {
            while matches!(self.token, Token::Integer | Token::String) || self.eat("+") {
                self.advance();
            }
            while self.eat(",") {
                if self.eat("function_name") {
                    self.advance();
                }
                self.eat("inlined_at");
                while self.token == Token::Integer || self.text == "+" {
                    self.advance();
                }
            }
        } else {
            return Ok(None);
        }
        Ok(Some(self.since(start)))
    }

    fn attribute(&mut self) -> Parsed<Option<String>> {
        let start = self.offset();
        if !self.eat(".attribute") {
            return Ok(None);
        }
        self.skip_group("(", ")")?;
        Ok(Some(self.since(start)))
    }

    fn function(&mut self, linkage: Option<Linkage>) -> Parsed<Function> {
        let line = self.line();
        let is_kernel = self.advance() == ".entry";
        let attribute = self.attribute()?;
        let (name, signature) = self.signature()?;
        let body = match self.text {
            "{" => Some(self.block()?),
            ";" => self.expect(";").map(|()| None)?,
            _ => return self.expected("`{` or `;`"),
        };
        Ok(Function { line, linkage, is_kernel, attribute, name, signature, body })
    }

    pub(super) fn signature(&mut self) -> Parsed<(String, Signature)> {
        let results = self.parameters()?;
        let name = self.name()?;
        let parameters = self.parameters()?;
        let mut tunings = Vec::new();
        loop {
            if self.text == ".pragma" {
                self.remark()?;
                continue;
            }
            let Some(tuning) = self.peek_keyword::<String>().filter(|n| TUNINGS.contains(&&**n))
            else {
                return Ok((name, Signature { results, parameters, tunings }));
            };
            self.advance();
            let has_values = self.token == Token::Integer;
            let values = if has_values { self.separated(Self::count)? } else { Vec::new() };
            tunings.push(Tuning { name: tuning, values });
        }
    }

    fn parameters(&mut self) -> Parsed<Vec<Variable>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.list(")", |parser| {
            let mut parameter = parser.variable_type(None)?;
            parser.declarator(&mut parameter)?;
            Ok(parameter)
        })
    }

    pub(super) fn variables(&mut self, linkage: Option<Linkage>) -> Parsed<Vec<Variable>> {
        let shape = self.variable_type(linkage)?;
        self.list(";", |parser| {
            let mut variable = shape.clone();
            parser.declarator(&mut variable)?;
            if parser.eat("=") {
                variable.initializer = Some(parser.initializer()?);
            }
            Ok(variable)
        })
    }

    /// All that comes before a variable's name.
    fn variable_type(&mut self, linkage: Option<Linkage>) -> Parsed<Variable> {
        let line = self.line();
        let Some(space) = self.keyword() else { return self.expected("a state space") };
        let (mut attribute, mut align, mut vector, mut ty, mut pointer) =
            (None, None, 1, None, None);
        while self.token == Token::Directive {
            match self.text {
                ".attribute" => attribute = self.attribute()?,
                ".align" => align = Some(self.alignment()?),
                ".v2" | ".v4" | ".v8" => vector = u32::from(self.advance().as_bytes()[2] - b'0'),
                ".ptr" => {
                    let start = self.offset();
                    self.advance();
                    self.keyword::<Space>();
                    if self.text == ".align" {
                        self.alignment()?;
                    }
                    pointer = Some(self.since(start));
                }
                // `.u64 .ptr .texref`: the handle type refines the integer one.
                _ => match self.keyword() {
                    Some(keyword) if ty.is_none() || pointer.is_some() => ty = Some(keyword),
                    Some(_) => return self.error("a variable has only one type"),
                    None => return self.expected("a type"),
                },
            }
        }
        let Some(ty) = ty else { return self.expected("a type") };
        Ok(Variable {
            line,
            linkage,
            space,
            attribute,
            align,
            vector,
            ty,
            pointer,
            name: String::new(),
            count: None,
            dimensions: Vec::new(),
            initializer: None,
        })
    }

    fn alignment(&mut self) -> Parsed<u32> {
        self.expect(".align")?;
        let align = self.count()?;
        if align.is_power_of_two() {
            return Ok(align);
        }
        self.error(format!("the alignment {align} is not a power of two"))
    }

    fn declarator(&mut self, variable: &mut Variable) -> Parsed<()> {
        variable.name = self.name()?;
        if self.eat("<") {
            variable.count = Some(self.count()?);
            self.expect(">")?;
        }
        while self.eat("[") {
            let size = if self.text == "]" { None } else { Some(self.integer()? as u64) };
            variable.dimensions.push(size);
            self.expect("]")?;
        }
        Ok(())
    }

    fn initializer(&mut self) -> Parsed<Initializer> {
        if self.eat("{") {
            return self.list("}", Self::initializer).map(Initializer::List);
        }
        if !self.at_name() {
            return match self.constant()? {
                Constant::Int(mask) if self.eat("(") => {
                    let value = self.nested(Self::initializer)?;
                    self.expect(")")?;
                    Ok(Initializer::Masked(mask as u64, Box::new(value)))
                }
                constant => Ok(Initializer::Constant(constant)),
            };
        }
        let mut name = self.name()?;
        if self.eat("=") {
            return Ok(Initializer::Field(name, Box::new(self.nested(Self::initializer)?)));
        }
        let generic = name == "generic" && self.eat("(");
        if generic {
            name = self.name()?;
            self.expect(")")?;
        }
        Ok(Initializer::Address { name, generic, offset: self.displacement()?.unwrap_or(0) })
    }
}
