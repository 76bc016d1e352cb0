//! Exit statuses for each rule of the manual, and for the corners that it leaves out.

use crate::calls::Call;

/// The status, the check file, the input, and the flags.
type Row = (u8, &'static str, &'static str, &'static str);

const DIRECTIVES: &[Row] = &[
    (0, "CHECK: a\nCHECK: b\n", "a b", ""),
    (1, "CHECK: b\nCHECK: a\n", "a b", ""),
    (0, "CHECK: a\nCHECK-NEXT: b\nCHECK-SAME: c\nCHECK-EMPTY:\n", "a\nb c\n\n", ""),
    (1, "CHECK: a\nCHECK-NEXT: b\n", "a b\nb", ""),
    (1, "CHECK: a\nCHECK-NEXT: b\n", "a\n\nb", ""),
    (0, "CHECK: a\nCHECK-NEXT: b\n", "a\rb", ""),
    (1, "CHECK: a\nCHECK-SAME: b\n", "a\nb", ""),
    (1, "CHECK: a\nCHECK-EMPTY:\n", "a\n \n\n", ""),
    (1, "CHECK: a\nCHECK-NOT: x\nCHECK: b\n", "a x b", ""),
    (0, "CHECK: a\nCHECK-NOT: x\nCHECK: b\n", "x a b x", ""),
    (1, "CHECK-NOT: x[[V]]\nCHECK: b[[V:.]]\n", "x1 b1", ""),
    (0, "CHECK-COUNT-2: a\nCHECK-NOT: a\n", "a a", ""),
    (1, "CHECK-COUNT-3: a\n", "a a", ""),
    (0, "CHECK-DAG: b\nCHECK-DAG: a\n", "a b", ""),
    (1, "CHECK-DAG: ab\nCHECK-DAG: b\n", "ab", ""),
    (0, "CHECK-DAG: ab\nCHECK-DAG: b\n", "ab", "--allow-deprecated-dag-overlap"),
    (1, "CHECK-DAG: b\nCHECK-NOT: x\nCHECK-DAG: a\n", "a b", ""),
    (1, "CHECK-LABEL: f\nCHECK: a\nCHECK-LABEL: g\n", "f g a g", ""),
    (0, "CHECK{LITERAL}: [[a]] {{b}}\n", "[[a]] {{b}}", ""),
    (0, "COM: CHECK: x\nRUN: CHECK: x\nXCHECK: x\nCHECK-FOO: x\nCHECK: a\n", "a", ""),
    (1, "COM-NEXT: CHECK: x\n", "a", ""),
    (2, "nothing\n", "a", ""),
    (2, "CHECK:\n", "a", ""),
    (2, "CHECK: a\nCHECK_NEXT: b\n", "a\nb", ""),
    (2, "CHECK-DAG: a\nCHECK-NEXT: b\n", "a\nb", ""),
    (2, "CHECK-DAG-NOT: a\n", "b", ""),
    (2, "CHECK-COUNT-0: a\n", "b", ""),
    (2, "CHECK-LABEL: [[V:a]]\n", "a", ""),
];

const SAVED_FILES: &[Row] = &[
    (0, "\u{feff}CHECK:\ta \t b\r\n; größer\r\nCHECK-NEXT: c{{$}}", "a  b\r\nc\r\n", ""),
    (0, "CHECK: é{{..$}}\n", "éü", ""),
    (0, "CHECK:", "a:b", ""),
    (2, "CHECK: a\nCHECK-EMPTY:", "a\n\n", ""),
];

const REGEXES: &[Row] = &[
    (1, "CHECK: {{a|ab}}\nCHECK-SAME: b\n", "ab", ""),
    (0, "CHECK: [[X:a|ab]][[Y:b?c]]\nCHECK: =[[X]]=\n", "abc =ab=", ""),
    (0, "CHECK: {{.*}}[[X:[0-9]+]]\nCHECK: =[[X]]\n", "123\n=3", ""),
    (0, "CHECK: [[X:a+]]b[[X]]c\nCHECK: =[[X]]=\n", "aaabaac =aa=", ""),
    (0, "CHECK: [[X:b?|a]]c\nCHECK: =[[X]]=\n", "ac ==", ""),
    (0, "CHECK: [[X:a|b?]]c\nCHECK: =[[X]]=\n", "ac =a=", ""),
    (1, "CHECK: {{a[[:>:]]$}}\n", "a", ""),
    (1, "CHECK: [[X:a]][[X]]\n", "aA", "--ignore-case"),
    (0, "CHECK: {{([ab])\\1}}\n", "abb", ""),
    (1, "CHECK: {{(a|b)\\1}}\n", "abb", ""),
    (1, "CHECK: a{{.|[^x]}}b\n", "a\nb", ""),
    (0, "CHECK: a{{[[:space:]]+}}b\n", "a\n\nb", ""),
    (0, "CHECK: a\nCHECK-SAME: {{^}}b\n", "ab", ""),
    (0, "CHECK: {{[[:<:]]a[[:>:]][[.space.]][]-]}}\n", "aa a ]", ""),
    (0, "CHECK: {{^(a{2,3})$}}\n", "a\naaa", ""),
    (0, "CHECK: [[[X]]]\n", "[a.]", "-DX=a."),
    (1, "CHECK: [[X]]\n", "ab", "-DX=a."),
    (1, "CHECK: [[X]]\n", "a", "-DX="),
    (1, "CHECK-NOT: [[UNDEFINED]]\n", "a", ""),
    (1, "CHECK: [[X]y]]\n", "a", ""),
    (2, "CHECK: {{(a}}\n", "a", ""),
    (2, "CHECK: {{a**}}\n", "a", ""),
    (2, "CHECK: {{a|}}\n", "a", ""),
    (2, "CHECK: {{[b-a]}}\n", "a", ""),
    (2, "CHECK: {{(a{256})}}\n", "a", ""),
    (2, "CHECK: {{()()()()()()()()()}}[[X:a]][[X]]\n", "aa", ""),
];

const NUMBERS: &[Row] = &[
    (0, "CHECK: r[[#N:]]\nCHECK: r[[#N+1]]\n", "r9 r10", ""),
    (0, "CHECK: [[#%#.4X,N:]]\nCHECK: [[#N+1]]\n", "0x00FF 0x0100", ""),
    (0, "CHECK: [[#%d,div(-7, 2)]] [[#min(1,2) + max(3,(4))]]\n", "-3 5", ""),
    (0, "CHECK: [[#mul(0xffffffffffffffff,16)]]\n", "295147905179352825840", ""),
    (0, "CHECK: [[#010]] [[#0b11]]\n", "8 3", ""),
    (0, "\nCHECK: [[@LINE]] [[@LINE-1]] [[# @LINE + 4]]\n", "2 1 6", ""),
    (0, "CHECK: [[#B]]\n", "c", "-D#%x,A=10 -D#B=A+2"),
    (1, "CHECK: [[#1-2]]\n", "-1", ""),
    (1, "CHECK: [[#div(1,0)]]\n", "1", ""),
    (2, "CHECK: [[#A+B]]\n", "2", "-D#%x,A=1 -D#B=1"),
    (2, "CHECK: [[#N:]] [[#N]]\n", "1 1", ""),
    (2, "CHECK: [[#N:]]\nCHECK: [[#%x,N:]]\n", "1 1", ""),
    (2, "CHECK: [[#N:]]\nCHECK: [[N:.]]\n", "1 1", ""),
    (2, "CHECK: [[#%#d,N:]]\n", "1", ""),
    (2, "CHECK: [[#add(1)]]\n", "1", ""),
    (2, "CHECK: [[@LINE + 1]]\n", "2", ""),
];

const OPTIONS: &[Row] = &[
    (0, "A: a\nAB: b\nCHECK: x\n", "a b", "-check-prefix A --check-prefixes=AB"),
    (2, "A: a\n", "a", "--check-prefixes=A,B"),
    (0, "A: a\n", "a", "--check-prefixes=A,B --allow-unused-prefixes"),
    (2, "RUN: a\n", "a", "--check-prefix=RUN"),
    (0, "RUN: a\nX: RUN: b\n", "a", "--check-prefix=RUN --comment-prefixes=X"),
    (1, "CHECK: a\n", "ab", "--match-full-lines"),
    (0, "CHECK: a\n", " a ", "--match-full-lines"),
    (1, "CHECK: a\n", "a", "--match-full-lines --strict-whitespace"),
    (1, "CHECK: a b\n", "a\tb", "--strict-whitespace"),
    (0, "CHECK: a{{[b]}}\nCHECK: c\n", "AB C", "--ignore-case"),
    (1, "CHECK: a\n", "a x", "--implicit-check-not=x"),
    (0, "nothing\n", "a", "--implicit-check-not=x"),
    (1, "CHECK: a\n", "ab", "--implicit-check-not=b{{(}}"),
    (1, "CHECK: [[X:.]]\nCHECK-LABEL: f\nCHECK: [[X]]\n", "a f a", "--enable-var-scope"),
    (0, "CHECK: [[$X:.]]\nCHECK-LABEL: f\nCHECK: [[$X]]\n", "a f a", "--enable-var-scope"),
    (2, "CHECK-NOT: a\n", "", ""),
    (0, "CHECK-NOT: a\n", "", "--allow-empty"),
    (2, "CHECK-NOT: a\n", "", "--allow-empty=false"),
    (0, "CHECK: CHECK\n", "x", "--input-file checks"),
    (2, "CHECK: a\n", "a", "--input-file=missing"),
    (0, "A: check\n", "--check-prefix=A", "@input"),
    (0, "CHECK: [[X]]\n", "a", "-vvDX=a -DX=b --dump-input=always --dump-input-context 0x1"),
    (0, "CHECK: x\n", "a", "--dump-input=help"),
    (2, "CHECK: a\n", "a", "-DX"),
    (1, "CHECK: a\n", "a", "-D X=1"),
    (1, "CHECK: a\n", "a", "--dump-input=sometimes"),
    (1, "CHECK: a\n", "a", "--unknown"),
];

fn check(status_of: impl Fn(&Call) -> Option<u8>) {
    for (status, checks, input, flags) in
        [DIRECTIVES, SAVED_FILES, REGEXES, NUMBERS, OPTIONS].concat()
    {
        let call = Call::new(checks, input, flags);
        assert_eq!(status_of(&call), Some(status), "{call:?}");
    }
}

#[test]
fn every_row_has_its_status() {
    check(|call| Some(call.ours().0));
}

#[test]
#[ignore = "needs FileCheck-22"]
fn the_rows_are_true_of_filecheck_22() {
    check(Call::theirs);
}

#[test]
fn what_would_exhaust_the_stack_or_memory_is_refused() {
    let deep = "(".repeat(100_000);
    for checks in [
        format!("CHECK: {{{{{deep}}}}}\n"),
        format!("CHECK: [[#{deep}]]\n"),
        "CHECK: {{((((a{255}){255}){255}){255})}}\n".to_owned(),
        "CHECK: [[#%.4000000000u,1]]\n".to_owned(),
    ] {
        assert_eq!(Call::new(&checks, "a", "").ours().0, 2);
    }
    assert_eq!(Call::new("CHECK: a\n", "@input", "@input").ours().0, 1);
}
