//! A parsed check file.

use crate::cursor::Cursor;
use crate::directive::{Found, Kind, Scanner};
use crate::error::{Error, ErrorKind, Parsed, SyntaxError};
use crate::failure::Failure;
use crate::matcher::{self, Verbosity};
use crate::needle::Needle;
use crate::options::Options;
use crate::pattern::{Builder, Pattern, is_fixed};
use crate::text::{Text, saturate};
use crate::variables::{Symbols, Values};

/// The directives of a check file, ready to be matched against any number of inputs.
#[derive(Clone, Debug)]
pub struct Checks {
    pub(crate) steps: Vec<Step>,
    pub(crate) implicit_nots: Vec<Directive>,
    pub(crate) initial_values: Values,
    pub(crate) options: Options,
    /// Mistakes that FileCheck reports but goes on from.
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Directive {
    pub kind: Kind,
    pub pattern: Pattern,
    /// 0 on the command line.
    pub line: u32,
    pub text: String,
}

/// A directive that matches in order, with the `-DAG` and `-NOT` directives before it.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub unordered: Vec<Directive>,
    /// None is the end of the input, in the last step.
    pub anchor: Option<Directive>,
}

impl Checks {
    /// Reads the directives in `text`. A text with none is an error.
    pub fn parse(text: &[u8], options: &Options) -> Result<Checks, Error> {
        let text = Text::new(text, options.strict_whitespace);
        let mut scanner = Scanner::new(&text.folded, options)?;
        let mut symbols = Symbols::default();
        let initial_values = crate::defines::evaluate(&options.defines, &mut symbols)?;
        let mut parser = Parser { options, symbols, warnings: Vec::new() };
        let implicit_nots = options
            .implicit_check_not
            .iter()
            .map(|pattern| parser.implicit_not(pattern))
            .collect::<Result<_, _>>()?;
        let steps =
            parser.steps(&mut scanner).map_err(|SyntaxError { offset, message, kind }| {
                let place = text.place(offset);
                Error { line: saturate(place.line), column: saturate(place.column), message, kind }
            })?;
        require_prefixes(&scanner, options)?;
        Ok(Checks {
            steps,
            implicit_nots,
            initial_values,
            options: options.clone(),
            warnings: parser.warnings,
        })
    }

    /// Matches `input`, and explains the first directive that it does not satisfy.
    pub fn run(&self, input: &[u8]) -> Result<(), Failure> {
        if input.is_empty() && !self.options.allow_empty {
            let mut directives =
                self.steps.iter().flat_map(|step| step.unordered.iter().chain(&step.anchor));
            return Err(Failure::empty_input(directives.next()));
        }
        let input = Text::new(input, self.options.strict_whitespace);
        match matcher::run(self, &input.folded, Verbosity::Failures).first() {
            Some(event) => Err(Failure::explain(event, &input)),
            None => Ok(()),
        }
    }
}

fn require_prefixes(scanner: &Scanner, options: &Options) -> Result<(), Error> {
    if options.check_prefixes.is_empty() && !options.implicit_check_not.is_empty() {
        return Ok(());
    }
    let unused = scanner.check_prefixes(false);
    let kind = if scanner.check_prefixes(true).is_empty() {
        ErrorKind::NoDirectives
    } else if !unused.is_empty() && !options.allow_unused_prefixes {
        ErrorKind::UnusedPrefix
    } else {
        return Ok(());
    };
    Err(Error::unplaced(kind, format!("no directive starts with `{}`", unused.join("` or `"))))
}

struct Parser<'a> {
    options: &'a Options,
    symbols: Symbols,
    warnings: Vec<String>,
}

impl Parser<'_> {
    fn steps(&mut self, scanner: &mut Scanner) -> Parsed<Vec<Step>> {
        let (mut steps, mut unordered) = (Vec::new(), Vec::new());
        while let Some(found) = scanner.next_directive()? {
            let pattern = self.pattern(&found)?;
            let Found { kind, line, whole, .. } = found;
            if kind == Kind::Label && pattern.has_variables() {
                return whole.fail("a `-LABEL` directive cannot define or use variables");
            }
            if matches!(kind, Kind::Next | Kind::Same | Kind::Empty) && steps.is_empty() {
                return whole.fail(
                    "this directive needs an earlier match to follow, other than `-DAG` or `-NOT`",
                );
            }
            let directive =
                Directive { kind, pattern, line, text: whole.text().trim_end().to_owned() };
            match kind {
                Kind::Dag | Kind::Not => unordered.push(directive),
                _ => steps.push(Step {
                    unordered: std::mem::take(&mut unordered),
                    anchor: Some(directive),
                }),
            }
        }
        steps.push(Step { unordered, anchor: None });
        Ok(steps)
    }

    fn keeps_outer_blanks(&self) -> bool {
        self.options.strict_whitespace && self.options.match_full_lines
    }

    fn pattern(&mut self, found: &Found) -> Parsed<Pattern> {
        let mut text = found.pattern;
        if !self.keeps_outer_blanks() {
            text.skip_blanks();
            text.trim_end();
        }
        match (found.kind == Kind::Empty, text.is_empty()) {
            (true, false) => {
                return text.fail(
                    "an `-EMPTY` directive takes no pattern, and needs a line break after it",
                );
            }
            (false, true) => return text.fail("the pattern is empty"),
            _ => {}
        }
        let full_line = self.options.match_full_lines && found.kind != Kind::Not;
        if found.kind != Kind::Empty && (found.literal || (!full_line && is_fixed(text.rest))) {
            return Ok(Pattern::Fixed(Needle::new(text.rest, self.options.ignore_case)));
        }
        let (before, after) = match (full_line, self.options.strict_whitespace) {
            _ if found.kind == Kind::Empty => ("\n", "$"),
            (false, _) => ("", ""),
            (true, true) => ("^", "$"),
            (true, false) => ("^ *", " *$"),
        };
        let mut builder =
            Builder::new(self.options.ignore_case, Some(found.line), &mut self.symbols);
        builder.raw(before);
        builder.pattern(text)?;
        builder.raw(after);
        Ok(builder.finish())
    }

    /// FileCheck reports a malformed implicit pattern, and then uses as much of it as it had read.
    fn implicit_not(&mut self, source: &[u8]) -> Result<Directive, Error> {
        let mut cursor = Cursor::new(source);
        let text = format!("--implicit-check-not={}", cursor.text());
        if !self.keeps_outer_blanks() {
            cursor.trim_end();
        }
        let mut builder = Builder::new(self.options.ignore_case, None, &mut self.symbols);
        let parsed = if cursor.is_empty() {
            cursor.fail("the pattern is empty")
        } else {
            builder.pattern(cursor)
        };
        if let Err(error) = parsed {
            let message = format!("{text}: {}", error.message);
            if error.kind == ErrorKind::StrayBracket {
                return Err(Error::unplaced(error.kind, message));
            }
            self.warnings.push(message);
        }
        Ok(Directive { kind: Kind::Not, pattern: builder.finish(), line: 0, text })
    }
}
