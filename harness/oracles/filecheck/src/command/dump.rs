//! Prints the input with marks that show what each directive did.

use crate::failure::{nearest_miss, summary};
use crate::matcher::{Event, SearchResult};
use crate::text::{Place, Text, printable};
use std::io::{self, Write};
use std::ops::Range;

/// Marks further right than this give their column as a number, so that the dump stays linear in size.
const MAX_INDENT: usize = 400;

/// Which lines are printed. Later variants print more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Filter {
    Error,
    Annotation,
    AnnotationFull,
    All,
}

struct Mark {
    start: Place,
    end: Place,
    symbol: char,
    is_error: bool,
    label: String,
}

fn marks(events: &[Event], input: &Text) -> Vec<Mark> {
    let mut marks = Vec::new();
    for event in events {
        let directive = match event.directive.line {
            0 => event.directive.text.clone(),
            line => format!("check line {line}"),
        };
        let mut mark = |symbol, range: Range<usize>, what: &str| {
            let (start, end) = (input.place(range.start), input.place(range.end));
            let label = format!("{directive}: {what}");
            marks.push(Mark { start, end, symbol, is_error: event.result.is_failure(), label });
        };
        match (&event.result, event.result.found()) {
            (SearchResult::Matched(_), Some(range)) => mark('^', range, &summary(event)),
            (_, Some(range)) => mark('!', range, &summary(event)),
            (_, None) => mark('X', event.searched.clone(), &summary(event)),
        }
        if let SearchResult::Missing { .. } = event.result
            && let Some(offset) = nearest_miss(event, &input.folded)
        {
            mark('?', offset..offset, "the nearest miss");
        }
    }
    marks.sort_by_key(|mark| mark.start.line);
    marks
}

/// For each line, how many more stretches to print start there than have just ended.
fn stretch_changes(marks: &[Mark], filter: Filter, context: usize, lines: usize) -> Vec<isize> {
    let mut changes = vec![0; lines + 2];
    changes[1] = isize::from(filter == Filter::All);
    for mark in marks.iter().filter(|mark| mark.is_error || filter != Filter::Error) {
        let last = if filter == Filter::AnnotationFull { mark.end.line } else { mark.start.line };
        changes[mark.start.line.saturating_sub(context).max(1)] += 1;
        changes[last.saturating_add(context).min(lines) + 1] -= 1;
    }
    changes
}

pub(super) fn write(
    out: &mut dyn Write,
    events: &[Event],
    input: &Text,
    filter: Filter,
    context: usize,
) -> io::Result<()> {
    let marks = marks(events, input);
    let changes = stretch_changes(&marks, filter, context, input.line_count());
    let width = input.line_count().to_string().len() + 2;
    let mut marks = marks.iter().peekable();
    let (mut stretches, mut eliding) = (0, false);
    writeln!(out, "\nThe input (--dump-input=help explains the marks):")?;
    for (number, change) in changes.iter().enumerate().skip(1).take(input.line_count()) {
        stretches += change;
        if stretches == 0 {
            if !std::mem::replace(&mut eliding, true) {
                writeln!(out, "{:>width$}", "...")?;
            }
            continue;
        }
        eliding = false;
        let line = input.line(number);
        writeln!(out, "{number:>width$} | {}", printable(line))?;
        while let Some(mark) = marks.next_if(|mark| mark.start.line <= number) {
            if mark.start.line == number {
                writeln!(out, "{:width$} | {} {}", "", underline(mark, line), mark.label)?;
            }
        }
    }
    Ok(())
}

fn underline(mark: &Mark, line: &[u8]) -> String {
    let start = mark.start.column - 1;
    if start > MAX_INDENT {
        return format!("{} (column {})", mark.symbol, mark.start.column);
    }
    let end = match mark.symbol {
        'X' => start,
        _ if mark.end.line == mark.start.line => mark.end.column - 1,
        _ => line.len(),
    };
    let cells = |bytes: &[u8]| printable(bytes).chars().count();
    let (indent, len) = (cells(&line[..start]), cells(&line[start..end.min(start + MAX_INDENT)]));
    format!("{}{}{}", " ".repeat(indent), mark.symbol, "~".repeat(len.saturating_sub(1)))
}
