//! Keeps text from a tool, a file or an option from meaning anything where it is shown: one
//! function for each medium. HTML is escaped by its templates, and TOML and JSON by their writers.

/// GitHub shows no summary over 1 MiB.
const MAX_INLINE_CHARS: usize = 300;

/// Lines of text with nothing that a terminal acts on, that reorders text, or that XML forbids.
pub fn printable(text: &str) -> String {
    let is_unfit = |c: char| match c {
        '\n' | '\t' => false,
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => true,
        _ => c.is_control(),
    };
    text.replace("\r\n", "\n").replace(is_unfit, "\u{fffd}")
}

/// As [`printable`], on one line.
pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// A command that a shell splits into these words.
pub fn shell_command(words: &[String]) -> String {
    let quoted = words.iter().map(|word| shlex::try_quote(word).unwrap_or_default());
    quoted.collect::<Vec<_>>().join(" ")
}

/// Markdown for part of a line or a table's cell. Entities, unlike a code span, mean the same to
/// every renderer.
pub fn markdown_code(text: &str) -> String {
    let mut code = String::from("<code>");
    for c in one_line(text).chars().take(MAX_INLINE_CHARS) {
        // GitHub makes a link of an address that is one piece of text, even inside `code`.
        if c == '@' || c == '.' && code.to_ascii_lowercase().ends_with("www") {
            code += "<wbr>";
        }
        match c.is_ascii_punctuation() && !"-.,/=+%;()'".contains(c) {
            true => code += &format!("&#{};", u32::from(c)),
            false => code.push(c),
        }
    }
    code + "</code>"
}

/// A Markdown code block, with a fence that nothing in it can close, and a blank line after it.
pub fn markdown_block(language: &'static str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n\n", printable(text.trim()))
}
