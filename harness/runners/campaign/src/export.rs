//! A finding in the forms that a compiler's maintainers take: a bug report and a lit test. Also
//! its entry for a known-issues file.

use crate::{Error, causes::Causes};
use case::{Case, Language, OptLevel};
use catalog::{Platform, Target};
use schema::{Finding, Kind, Tool};
use std::path::Path;

/// Writes a campaign's finding, and all its exports.
pub(crate) fn publish(
    folder: &Path,
    causes: &Causes,
    finding: &Finding,
    compilers: &[Tool],
) -> Result<(), Error> {
    render::write_own(folder, &finding.reproducer, finding.reproducer_text.as_bytes())?;
    write_exports(folder, finding, compilers)?;
    write_known_issue(folder, finding, causes.forms(&finding.id))
}

/// Writes `exports/ID.md` and `exports/ID.ll`, if the finding's case is LLVM IR for NVPTX.
pub fn write_exports(folder: &Path, finding: &Finding, compilers: &[Tool]) -> Result<(), Error> {
    let tool = compilers.iter().find(|tool| tool.name == finding.compiler);
    let version = tool.map_or(&finding.compiler, |tool| &tool.version);
    let text =
        &*ir::respelled_for(llvm_major(version).unwrap_or_default(), &finding.reproducer_text);
    let Ok(case) = Case::parse(finding.id.clone(), Language::Llvm, text, folder) else {
        return Ok(());
    };
    let Some(target) = case.target.and_then(Platform::nvptx) else { return Ok(()) };
    let code = case.source.lines().filter(|line| !line.starts_with(';'));
    let code = code.collect::<Vec<_>>().join("\n");
    let (code, command) = (code.trim(), llc_command(target, case.opt.unwrap_or_default()));
    for (extension, contents) in [
        ("md", bug_report(finding, text, version, &command)),
        ("ll", lit_test(finding, code, &command)),
    ] {
        render::write_own(
            folder,
            &format!("exports/{}.{extension}", finding.id),
            contents.as_bytes(),
        )?;
    }
    Ok(())
}

/// Writes `exports/ID.toml`, an entry for a known-issues file.
fn write_known_issue(
    folder: &Path,
    Finding { id, kind, signature, compiler, title, .. }: &Finding,
    mut operations: Vec<String>,
) -> Result<(), Error> {
    operations.retain(|form| !signature.ends_with(form));
    let (kind, compilers) = (kind.to_string(), vec![compiler.clone()]);
    let (signature, reason) = (signature.clone(), title.clone());
    let entry = toml::toml! {
        [[issue]]
        kind = kind
        signature = signature
        compilers = compilers
        reason = reason
        operations = operations
    };
    Ok(render::write_own(folder, &format!("exports/{id}.toml"), format!("\n{entry}").as_bytes())?)
}

/// Of a version such as `llc 22.1.8`.
fn llvm_major(version: &str) -> Option<u32> {
    version.split([' ', '.']).nth(1)?.parse().ok()
}

/// It reads standard input.
fn llc_command(Target { arch, ptx }: Target, opt: OptLevel) -> String {
    let target = format!("-mtriple=nvptx64-nvidia-cuda -mcpu={arch} -mattr=+{ptx}");
    let llc = format!("llc {target} -O{}", opt.back_end());
    if opt == OptLevel::Full { format!("opt {target} -O2 | {llc}") } else { llc }
}

fn bug_report(finding: &Finding, case: &str, version: &str, command: &str) -> String {
    let Finding { kind, title, evidence, .. } = finding;
    let block = |language, text: &str| format!("````{language}\n{}\n````\n\n", text.trim());
    let mut text = format!("# [NVPTX] {kind}: {title}\n\nWith {version}:\n\n");
    text += &block("sh", &with_input(command, "case.ll"));
    text += &block("llvm", case);
    text += "## What goes wrong\n\n";
    text += &block("text", &evidence.detail);
    if let Some(mismatch) = &evidence.mismatch {
        text += &format!("The inputs are `{}`.\n\n", mismatch.inputs);
        if mismatch.device == "sim" {
            text += "The value comes from warpcheck's PTX simulator, not from a GPU.\n\n";
        }
    }
    if let Some(witness) = &evidence.witness {
        text += &format!("PTX allows this outcome, which the IR forbids: {}\n\n", witness.outcome);
        text += &block("text", &witness.litmus);
    }
    if let Some(listing) = &evidence.ptx {
        text += "## Output\n\n";
        text += &block("ptx", &listing.text);
    }
    text + &format!("To check a fix: `{}`\n", finding.command)
}

fn with_input(command: &str, file: &str) -> String {
    let (program, rest) = command.split_once(' ').unwrap_or((command, ""));
    format!("{program} < {file} {rest}")
}

/// It fails for as long as the compiler does what the finding says.
fn lit_test(finding: &Finding, code: &str, command: &str) -> String {
    let heading = format!("; {}: {}", finding.kind, finding.title).replace('\n', " ");
    let run = with_input(command, "%s");
    match finding.evidence.ptx.as_ref().filter(|_| finding.kind != Kind::Crash) {
        None => format!("; RUN: {run} -o %t\n{heading}\n\n{code}\n"),
        Some(listing) => format!(
            "; RUN: {run} -o %t\n; RUN: not FileCheck --check-prefix=FAULTY %s < %t\n{heading}\n\
             ; The directives spell the faulty code. Once it is fixed, check for the right code.\n\n\
             {code}\n\n{}",
            directives(&listing.text)
        ),
    }
}

/// One for each instruction and initialiser, without the names that vary between compilations.
fn directives(ptx: &str) -> String {
    let (mut text, mut follows_one) = (String::new(), false);
    for line in ptx.lines().map(str::trim) {
        let mut words = line.split([' ', '\t', ';']).skip_while(|word| word.starts_with('@'));
        let pattern = match line.split_once(" = ") {
            Some((_, initialiser)) if line.starts_with('.') => Some(initialiser),
            _ => {
                words.next().filter(|it| it.starts_with(char::is_lowercase) && line.ends_with(';'))
            }
        };
        if let Some(pattern) = pattern {
            let pattern = pattern.trim_end_matches('…');
            text += &format!(
                "; FAULTY{}{{LITERAL}}: {pattern}\n",
                if follows_one { "-NEXT" } else { "" }
            );
        }
        follows_one = pattern.is_some();
    }
    text
}
