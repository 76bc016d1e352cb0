//! Generated check files and inputs, given to both this crate and FileCheck 22.
//!
//! The alphabets are tiny so that patterns often match. `PROPTEST_CASES` sets the length of a run.

use crate::calls::Call;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use warpcheck_filecheck::{Checks, Options};

fn one_of(choices: &'static [&'static str]) -> BoxedStrategy<String> {
    select(choices).prop_map(String::from).boxed()
}

fn joined(
    part: impl Strategy<Value = String> + 'static,
    count: std::ops::Range<usize>,
) -> BoxedStrategy<String> {
    vec(part, count).prop_map(|parts| parts.concat()).boxed()
}

fn regex() -> BoxedStrategy<String> {
    let atom = one_of(&["a", "a", "b", "b", ".", "[ab]", "[^a]", "1", "[0-9]", "[[:space:]]"]);
    let sequence = |atom: BoxedStrategy<String>| {
        let repeat =
            one_of(&["", "", "", "", "*", "+", "?", "{2}()", "{1,2}()", "{0,2}()", "{2,}()"]);
        joined((atom, repeat).prop_map(|(atom, repeat)| atom + &repeat), 1..3)
    };
    sequence(atom.clone())
        .prop_recursive(2, 6, 2, move |inner| {
            let group = vec(inner, 1..3).prop_map(|branches| format!("({})", branches.join("|")));
            sequence(prop_oneof![group, atom.clone()].boxed())
        })
        .boxed()
}

/// Anchors stay out of counts and of groups that are referred back to. FileCheck can miss a match
/// in which one anchor has to hold twice at one place, and that is not copied.
fn anchored_regex() -> BoxedStrategy<String> {
    let before = one_of(&["", "", "", "", "", "^", "(^|b)", "(^a)*", "[[:<:]]"]);
    let after = one_of(&["", "", "", "", "", "$", "(a|$)", "(b$)?", "[[:>:]]"]);
    (before, regex(), after).prop_map(|(before, body, after)| before + &body + &after).boxed()
}

fn numeric_block() -> BoxedStrategy<String> {
    let format = one_of(&["", "", "", "", "", "%u,", "%d,", "%x,", "%X, ", "%.2,", "%#x,"]);
    let operand = || {
        one_of(&["N", "N", "$M", "1", "2", "-1", "0xa", "@LINE", "(N)", "mul(N, 2)", "div(2,$M)"])
    };
    let sum = (operand(), one_of(&["+", " - "]), operand())
        .prop_map(|(left, sign, right)| left + &sign + &right);
    let expression = prop_oneof![2 => Just(String::new()), 2 => operand(), 1 => sum];
    (format, one_of(&["", "", "N:", "$M:", "K:"]), expression)
        .prop_map(|(format, name, expression)| format!("[[#{format}{name}{expression}]]"))
        .boxed()
}

fn directive() -> BoxedStrategy<String> {
    let piece = prop_oneof![
        12 => one_of(&["a", "a", "b", "b", "1", "a b", "A"]),
        3 => anchored_regex().prop_map(|regex| format!("{{{{{regex}}}}}")),
        2 => (one_of(&["X", "$Y"]), regex()).prop_map(|(name, regex)| format!("[[{name}:{regex}]]")),
        2 => one_of(&["[[X]]", "[[$Y]]", "{{^}}", "{{$}}", "[[@LINE]]"]),
        2 => numeric_block(),
    ];
    let suffix = one_of(&[
        "",
        "",
        "",
        "-NEXT",
        "-SAME",
        "-NOT",
        "-DAG",
        "-DAG",
        "-DAG",
        "-LABEL",
        "-COUNT-2",
        "-EMPTY",
        "{LITERAL}",
    ]);
    (suffix, joined(piece, 1..3), one_of(&["\n", "\n", " \r\n"]))
        .prop_map(|(suffix, pattern, end)| {
            format!("CHECK{suffix}:{}{end}", if suffix == "-EMPTY" { "" } else { &pattern })
        })
        .boxed()
}

fn input() -> BoxedStrategy<String> {
    let words = &[
        "a", "a", "a", "b", "b", "b", "1", "2", "0", "-", "A", "0x", " ", "\t ", "\n", "\n",
        "\r\n", "\r",
    ];
    joined(one_of(words), 0..50)
}

/// Well-formed directives in any order, with any options.
fn whole_files() -> impl Strategy<Value = Call> {
    let flags = vec![
        "--match-full-lines",
        "--strict-whitespace",
        "--ignore-case",
        "--enable-var-scope",
        "--allow-deprecated-dag-overlap",
        "--allow-empty",
        "--implicit-check-not=b1",
        "--implicit-check-not={{^}}[[X]]0",
        "-vv",
    ];
    (joined(directive(), 1..5), input(), subsequence(flags, 0..3)).prop_map(
        |(checks, input, flags)| {
            Call::new(&checks, &input, &format!("-DX=a -D$Y=b -D#N=1 -D#$M=2 {}", flags.join(" ")))
        },
    )
}

/// One line of captures, then a line that holds only if they captured what this crate says they did.
fn captures() -> impl Strategy<Value = Call> {
    let tail = one_of(&["[[X]]", "[[Y]]b", "{{b*}}[[X]]{{a?}}"]);
    let parts =
        prop_oneof![(anchored_regex(), anchored_regex(), one_of(&[""])), (regex(), regex(), tail)];
    (parts, joined(one_of(&["a", "a", "b", "1"]), 1..9)).prop_map(|((first, second, tail), line)| {
        let checks = format!("CHECK: [[X:{first}]][[Y:{second}]]{tail}\nCHECK: [[Z:.*]]\nCHECK: <[[X]],[[Y]],[[Z]]>\n");
        let (_, log) = Call::new(&checks, &line, "").ours();
        let values = log.lines().filter(|note| note.starts_with("  with ")).filter_map(|note| note.split('"').nth(1));
        Call::new(&checks, &format!("{line}\n<{}>", values.collect::<Vec<_>>().join(",")), "")
    })
}

/// Fragments of syntax in any order, most of them errors.
fn malformed() -> impl Strategy<Value = Call> {
    let in_regex = &[
        "a",
        "b",
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        "1",
        ",",
        "^",
        "$",
        "*",
        "+",
        "|",
        "\\",
        "-",
        "[:alpha:]",
        "[.",
        ".]",
        "[=",
        "=]",
        "\\1",
        "é",
    ];
    let in_block = &[
        "N", "X", "K", "@LINE", "$", "1", "0", "x", "%", "%x", "%.", "#", ",", ":", "==", "+", "-",
        "(", ")", "add(", " ",
    ];
    let in_line = &[
        "CHECK", "CHECK", "COM", "-", "_", ":", ": a", ": a", "NOT", "NEXT", "DAG", "COUNT-", "1",
        "{", "LITERAL", "}", " ", "\n", "[[", "]]", "{{", "}}",
    ];
    let checks = prop_oneof![
        joined(one_of(in_regex), 0..6).prop_map(|regex| format!("CHECK: {{{{{regex}}}}}\n")),
        (one_of(&["", "#", "#"]), joined(one_of(in_block), 0..6))
            .prop_map(|(hash, block)| format!("CHECK: [[{hash}{block}]]\n")),
        joined(one_of(in_line), 0..8).prop_map(|line| format!("CHECK: a\nCHECK{line}")),
    ];
    (checks, input()).prop_map(|(checks, input)| Call::new(&checks, &input, "-DX=a -D#N=1"))
}

fn agree(call: &Call) -> Result<(), TestCaseError> {
    let Some(theirs) = call.theirs() else {
        return Err(TestCaseError::reject("FileCheck crashed"));
    };
    let (ours, log) = call.ours();
    prop_assert_eq!(ours, theirs, "{}", log);
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    #[ignore = "needs FileCheck-22"]
    fn whole_files_agree(call in whole_files()) {
        agree(&call)?;
    }

    #[test]
    #[ignore = "needs FileCheck-22"]
    fn captures_agree(call in captures()) {
        agree(&call)?;
    }

    #[test]
    #[ignore = "needs FileCheck-22"]
    fn malformed_files_agree(call in malformed()) {
        agree(&call)?;
    }

    #[test]
    fn the_library_and_the_command_agree(call in prop_oneof![whole_files(), malformed()]) {
        let call = Call { flags: vec!["-vv".into(), "--dump-input=always".into()], ..call };
        let checks = Checks::parse(call.checks.as_bytes(), &Options::default());
        let passes = checks.is_ok_and(|checks| checks.run(call.input.as_bytes()).is_ok());
        prop_assert_eq!(passes, call.ours().0 == 0);
    }
}
