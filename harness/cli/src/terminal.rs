//! Standard output and error: colour only where it is wanted, and quiet on a closed pipe.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{self, ErrorKind, Write};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();

/// Prints text that may have styles in it.
pub(crate) fn print(text: &str) -> Result<()> {
    finish(anstream::stdout().write_all(text.as_bytes()))
}

/// Prints a program's or a kernel's output byte for byte.
pub(crate) fn print_verbatim(text: &str) -> Result<()> {
    finish(io::stdout().write_all(text.as_bytes()))
}

fn finish(written: io::Result<()>) -> Result<()> {
    match written.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// A line on standard error. If that fails, there is nowhere left to say so.
pub(crate) fn remark(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub(crate) fn complain(error: &anyhow::Error) {
    match error.downcast_ref() {
        Some(error) => complain_of(error),
        None => remark(&format!("{BAD}error{BAD:#}: {error:#}")),
    }
}

pub(crate) fn complain_of(error: &judge::Error) {
    let judge::Error::Syntax { line, column, excerpt, .. } = error else {
        return remark(&format!("{BAD}error{BAD:#}: {error}"));
    };
    let start = excerpt.char_indices().nth(column.saturating_sub(1) as usize);
    let start = start.map_or(excerpt.len(), |(offset, _)| offset);
    let snippet = Snippet::source(excerpt)
        .line_start(*line as usize)
        .annotation(AnnotationKind::Primary.span(start..start));
    let title = error.to_string();
    remark(&Renderer::styled().render(&[Level::ERROR.primary_title(&title).element(snippet)]));
}

/// Text from a tool or a file, made safe for one line of a terminal.
pub(crate) fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Shown only when standard error is a terminal, and `-v` is not writing there.
pub(crate) fn progress_bar(len: u64) -> ProgressBar {
    if tracing::enabled!(tracing::Level::DEBUG) {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} cases, {eta} left  {msg}");
    ProgressBar::new(len).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
