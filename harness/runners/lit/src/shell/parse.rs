//! The structure of a command line.

use super::Paths;
use super::lex::{self, Token, Word};

/// Pipelines, each with the condition under which it runs. `&&`, `||` and `;` bind alike, from the left.
pub(crate) type Line = Vec<(When, Vec<Command>)>;

#[derive(Clone, Copy)]
pub(crate) enum When {
    Always,
    AfterSuccess,
    AfterFailure,
}

#[derive(Default)]
pub(crate) struct Command {
    pub(super) words: Vec<Word>,
    pub(super) redirections: Vec<Redirection>,
}

#[derive(Clone, Copy)]
pub(super) enum Output {
    Stdout,
    Stderr,
}

pub(super) enum Redirection {
    Read(Word),
    Write {
        output: Output,
        file: Word,
        append: bool,
    },
    /// Sends an output to wherever the other one goes.
    Join(Output),
}

pub(crate) fn parse(text: &str, paths: &Paths) -> Result<Line, String> {
    let mut tokens = lex::tokens(text, paths)?.into_iter();
    if tokens.len() == 0 {
        return Ok(Line::new());
    }
    let (mut line, mut pipeline, mut command) = (Line::new(), Vec::new(), Command::default());
    let mut when = When::Always;
    loop {
        let separator = match tokens.next() {
            Some(Token::Word(word)) => {
                command.words.push(word);
                continue;
            }
            Some(Token::Operator(_, separator @ ("|" | "&&" | "||" | ";"))) => separator,
            Some(Token::Operator(descriptor, operator)) => {
                command.redirect(descriptor, operator, tokens.next())?;
                continue;
            }
            None => "",
        };
        if command.words.is_empty() {
            return Err("a command is missing".to_owned());
        }
        pipeline.push(std::mem::take(&mut command));
        if separator != "|" {
            line.push((when, std::mem::take(&mut pipeline)));
            when = match separator {
                "&&" => When::AfterSuccess,
                "||" => When::AfterFailure,
                ";" => When::Always,
                _ => return Ok(line),
            };
        }
    }
}

impl Command {
    fn redirect(
        &mut self,
        descriptor: Option<u32>,
        operator: &str,
        target: Option<Token>,
    ) -> Result<(), String> {
        let spelling =
            descriptor.map_or(operator.to_owned(), |descriptor| format!("{descriptor}{operator}"));
        let unsupported = || Err(format!("RUN lines do not have `{spelling}`"));
        let file = match target {
            _ if matches!(operator, "&" | "<<") => return unsupported(),
            Some(Token::Word(file)) => file,
            _ => return Err(format!("expected a file after `{spelling}`")),
        };
        let append = operator == ">>";
        self.redirections.push(match (descriptor, operator) {
            (None | Some(0), "<") => Redirection::Read(file),
            (None | Some(1), ">" | ">>") => {
                Redirection::Write { output: Output::Stdout, file, append }
            }
            (Some(2), ">" | ">>") => Redirection::Write { output: Output::Stderr, file, append },
            (Some(2), ">&") if file.text == "1" => Redirection::Join(Output::Stderr),
            (None | Some(1), ">&") if file.text == "2" => Redirection::Join(Output::Stdout),
            (None, ">&" | "&>") => {
                let both = [
                    Redirection::Write { output: Output::Stdout, file, append },
                    Redirection::Join(Output::Stderr),
                ];
                self.redirections.extend(both);
                return Ok(());
            }
            _ => return unsupported(),
        });
        Ok(())
    }
}
