//! The frame of a litmus test: its title, initial state and table of threads.

use super::instruction::{self, Statement};
use super::tokens::{Read, Token, Tokens, error_at};
use super::{Test, clause};
use crate::program::{Instruction, Place, Program, Thread, intern};

pub(super) fn test(text: &str) -> Read<Test> {
    let (name, start) = title(text)?;
    let mut tokens = Tokens::new(text, start)?;
    let mut program = Program::default();
    let registers = initial_state(&mut tokens, &mut program)?;
    placement(&mut tokens, &mut program)?;
    for InitialRegister { offset, thread, name, value } in registers {
        let missing = || tokens.error(offset, format!("there is no thread P{thread}"));
        let registers = &mut program.threads.get_mut(thread).ok_or_else(missing)?.registers;
        let register = intern(registers, name);
        registers[register].initial = value;
    }
    code(&mut tokens, &mut program)?;
    clause::finish(&mut tokens, name, program)
}

/// The test's name, and the offset of the brace that ends the free text after it.
fn title(text: &str) -> Read<(&str, usize)> {
    let mut name = None;
    let mut rest = text.trim_start();
    loop {
        let offset = text.len() - rest.len();
        let skip_past = |end: &str| rest[1..].split_once(end).map_or("", |(_, after)| after);
        rest = match (rest.chars().next(), name) {
            (Some('{'), Some(name)) => return Ok((name, offset)),
            (Some('"'), _) => skip_past("\""),
            (Some('('), _) if rest.starts_with("(*") => skip_past("*)"),
            (Some('/'), _) if rest.starts_with("//") => skip_past("\n"),
            (_, None) => {
                let line = &rest[..rest.find(['\n', '"', '{']).unwrap_or(rest.len())];
                let mut words = line.split_whitespace();
                if !words.next().is_some_and(|word| word.eq_ignore_ascii_case("PTX")) {
                    return Err(error_at(
                        text,
                        offset,
                        "a litmus test starts with `PTX` and a name",
                    ));
                }
                name = Some(words.next().unwrap_or("test"));
                &rest[line.len()..]
            }
            (Some(other), _) => &rest[other.len_utf8()..],
            (None, _) => return Err(error_at(text, offset, "expected `{` and the initial state")),
        }
        .trim_start();
    }
}

struct InitialRegister<'a> {
    offset: usize,
    thread: usize,
    name: &'a str,
    value: i64,
}

/// The registers are returned, since their threads come later.
fn initial_state<'a>(
    tokens: &mut Tokens<'a>,
    program: &mut Program,
) -> Read<Vec<InitialRegister<'a>>> {
    let mut registers = Vec::new();
    tokens.expect("{")?;
    while !tokens.eat("}") {
        let offset = tokens.offset();
        if tokens.eat(";") {
            continue;
        } else if tokens.ahead(1) == Token::Symbol(":") {
            let thread = tokens.thread()?;
            tokens.advance();
            let name = tokens.word("a register")?;
            registers.push(InitialRegister { offset, thread, name, value: initial_value(tokens)? });
        } else {
            let location = intern(&mut program.locations, tokens.location()?);
            if tokens.at("@") {
                return Err(tokens.unmodelled(offset, "the proxy or alias"));
            }
            program.locations[location].initial = initial_value(tokens)?;
        }
    }
    tokens.eat(";");
    Ok(registers)
}

fn initial_value(tokens: &mut Tokens) -> Read<i64> {
    tokens.expect("=")?;
    match tokens.peek() {
        Token::Word(_) | Token::Symbol("&") => {
            Err(tokens.unmodelled(tokens.offset(), "the pointer"))
        }
        _ => tokens.number(),
    }
}

/// The first row: `P0@cta 0,gpu 0 | P1@cta 0,cluster 1,gpu 0 ;`.
fn placement(tokens: &mut Tokens, program: &mut Program) -> Read<()> {
    loop {
        let (offset, expected) = (tokens.offset(), program.threads.len());
        if tokens.thread()? != expected {
            return Err(
                tokens.error(offset, format!("expected `P{expected}`: threads go in order"))
            );
        }
        tokens.expect("@")?;
        let mut place = Place::default();
        loop {
            let offset = tokens.offset();
            match tokens.word("`cta`, `cluster` or `gpu`")? {
                "cta" => place.block = tokens.number()?,
                "cluster" => place.cluster = Some(tokens.number()?),
                "gpu" => place.gpu = tokens.number()?,
                _ => return Err(tokens.error(offset, "expected `cta`, `cluster` or `gpu`")),
            }
            if !tokens.eat(",") {
                break;
            }
        }
        program.threads.push(Thread { place, ..Thread::default() });
        if !tokens.eat("|") {
            return tokens.expect(";");
        }
    }
}

/// A label's definition or use.
struct Mark<'a> {
    thread: usize,
    label: &'a str,
    instruction: usize,
    offset: usize,
}

fn code(tokens: &mut Tokens, program: &mut Program) -> Read<()> {
    let (mut labels, mut jumps) = (Vec::<Mark>::new(), Vec::new());
    let Program { locations, threads } = program;
    let columns = threads.len();
    while !clause::starts(tokens) {
        for (thread, Thread { registers, code, .. }) in threads.iter_mut().enumerate() {
            let (offset, instruction) = (tokens.offset(), code.len());
            let mark = |label| Mark { thread, label, instruction, offset };
            if let (Token::Word(label), Token::Symbol(":")) = (tokens.peek(), tokens.ahead(1)) {
                if labels.iter().any(|known| (known.thread, known.label) == (thread, label)) {
                    return Err(tokens.error(offset, format!("P{thread} defines `{label}` twice")));
                }
                labels.push(mark(label));
                tokens.advance();
                tokens.advance();
            }
            if !tokens.at("|") && !tokens.at(";") {
                let Statement { instruction, label } =
                    instruction::read(tokens, registers, locations)?;
                jumps.extend(label.map(mark));
                code.push(instruction);
            }
            if thread + 1 < columns {
                tokens.expect("|")?;
            }
        }
        // Empty cells beyond the last thread do no harm.
        while tokens.eat("|") {}
        tokens.expect(";")?;
    }
    for Mark { thread, label, instruction, offset } in jumps {
        let missing = || tokens.error(offset, format!("P{thread} has no label `{label}`"));
        let found = labels.iter().find(|known| (known.thread, known.label) == (thread, label));
        let destination = found.ok_or_else(missing)?.instruction;
        if destination <= instruction {
            return Err(tokens.unmodelled(offset, "the loop"));
        }
        if let Instruction::Branch { target, .. } = &mut threads[thread].code[instruction] {
            *target = destination;
        }
    }
    Ok(())
}
