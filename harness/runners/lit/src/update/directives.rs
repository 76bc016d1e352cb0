//! Turns a compiler's output into directives that match it, whatever its registers are numbered.

use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

/// A directive can reuse only the first nine variables that it defines itself.
const MAX_BACK_REFERENCE: usize = 9;
const HEADER_DIRECTIVES: [&str; 3] = [".version", ".target", ".address_size"];

/// The directives for one function and what follows it, or for what comes before all functions.
#[derive(Default)]
pub(super) struct Section {
    pub function: Option<String>,
    /// Until a prefix is chosen for them they have none: `-NEXT: ret;`.
    pub directives: Vec<String>,
    /// The line that names the function, and those after it without their comments.
    pub heading: String,
    pub code: String,
}

static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    let ptx = r"(?:\.\w+ )*\.(?:entry|func) ?(?:\([^)]*\))? ?([\w$%]+)";
    let llvm = r#"define [^@]*@"?([^("]+)"#;
    Regex::new(&format!("^(?:{ptx}|{llvm})")).expect("the regex is valid")
});

/// What cannot be copied as it is. Places in messages move with the test, and with its update.
static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
    let parts = [
        r"%(?<class>p|rs|rd|rq|r|fd|f|hh|h|)[0-9]+\b",
        r"(?<label>\$L\w+)",
        r"(?<place>\bline [0-9]+\b|\B/[^ ]*/|\b[0-9]+:[0-9]+:)",
        r"\{\{+|\[\[+",
        // lit would take these for its own, wherever they are.
        r"(?<keyword>(?:RUN|DEFINE|REQUIRES|UNSUPPORTED|XFAIL|RETRIES):|END\.)",
    ];
    Regex::new(&parts.join("|")).expect("the regex is valid")
});

/// `keeps_header` is asked about `.version`, `.target` and `.address_size`, which differ between most RUN lines.
pub(super) fn sections(output: &str, keeps_header: impl Fn(&str) -> bool) -> Vec<Section> {
    let lines: Vec<String> = output.lines().map(without_comment).collect();
    let mut sections = vec![Section::default()];
    let (mut variables, mut follows) = (Variables::default(), false);
    for (index, line) in lines.iter().enumerate() {
        let first_word = line.split(' ').next().unwrap_or_default();
        let skipped = matches!(first_word, "" | ".reg")
            || (HEADER_DIRECTIVES.contains(&first_word) && !keeps_header(first_word));
        let directive = match defined_function(line, &lines[index..]) {
            _ if skipped => None,
            Some(function) => {
                sections.push(Section { function: Some(function), ..Section::default() });
                variables = Variables::default();
                // A label cannot have variables, so the parameters of an IR function go on a line of their own.
                let (label, parameters) =
                    line.split_at(SPECIAL.find(line).map_or(line.len(), |found| found.start()));
                let parameters = (!parameters.is_empty())
                    .then(|| format!("-SAME: {}", variables.pattern(parameters)));
                Some(
                    std::iter::once(format!("-LABEL: {}", label.trim_end()))
                        .chain(parameters)
                        .collect(),
                )
            }
            None => Some(vec![format!(
                "{}: {}",
                if follows { "-NEXT" } else { "" },
                variables.pattern(line)
            )]),
        };
        follows = directive.is_some();
        if let Some(section) = sections.last_mut() {
            let is_heading = section.function.is_some() && section.heading.is_empty();
            let text = if is_heading { &mut section.heading } else { &mut section.code };
            text.extend([line, "\n"]);
            section.directives.extend(directive.into_iter().flatten());
        }
    }
    sections
}

fn without_comment(line: &str) -> String {
    let code = line.split("//").next().unwrap_or_default().trim();
    let code = if code.starts_with("; ") { "" } else { code };
    code.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The name of the function whose definition starts at `line`. A declaration ends in `;` before any `{`.
fn defined_function(line: &str, from_here: &[String]) -> Option<String> {
    let found = FUNCTION.captures(line)?;
    let end = from_here.iter().find(|line| line.ends_with(';') || line.contains('{'))?;
    end.contains('{').then_some(found.get(1).or(found.get(2))?.as_str().to_owned())
}

/// The variable of each register. They are numbered by first use, so that renumbering changes no directive.
#[derive(Default)]
struct Variables {
    names: HashMap<String, String>,
    counts: HashMap<String, usize>,
}

impl Variables {
    fn pattern(&mut self, line: &str) -> String {
        let mut defined_here: Vec<String> = Vec::new();
        let pattern = SPECIAL.replace_all(line, |found: &regex::Captures| {
            let text = &found[0];
            let (stem, regex) = match found.name("class").map(|class| class.as_str()) {
                Some("") => ("V".to_owned(), "%[0-9]+".to_owned()),
                Some(class) => (class.to_uppercase(), format!("%{class}[0-9]+")),
                None if found.name("place").is_some() => return "{{.*}}".to_owned(),
                None if found.name("keyword").is_some() => {
                    let (word, mark) = text.split_at(text.len() - 1);
                    return format!("{word}{{{{[{mark}]}}}}");
                }
                None if found.name("label").is_some() => {
                    ("L".to_owned(), r"\$L[[:alnum:]_]+".to_owned())
                }
                None => return format!("{{{{{}}}}}", regex::escape(text)),
            };
            if defined_here.iter().skip(MAX_BACK_REFERENCE).any(|defined| defined == text) {
                return format!("{{{{{regex}}}}}");
            }
            if let Some(name) = self.names.get(text) {
                return format!("[[{name}]]");
            }
            let count = self.counts.entry(stem.clone()).or_default();
            *count += 1;
            let name = self.names.entry(text.to_owned()).or_insert(format!("{stem}{count}"));
            defined_here.push(text.to_owned());
            format!("[[{name}:{regex}]]")
        });
        pattern.into_owned()
    }
}
