//! A panic inside warpcheck costs one case, and is not taken for a verdict on the compiler.

use case::Suite;
use schema::Verdict;
use warpcheck_judge::{Config, Harness, Selection, Wanted};

#[test]
fn a_panic_costs_one_case() {
    let harness = Harness::new(Config::default()).unwrap().with_altered_output(|ptx| {
        assert!(!ptx.contains("%envreg7"), "a planted bug");
        ptx.into()
    });
    let filter = Some("^registers/envreg[6-8]$".parse().unwrap());
    let wanted = Wanted { suites: vec![Suite::Registers], filter, ..Wanted::default() };
    let mut tally =
        harness.run(&Selection::new(&wanted).unwrap(), &Default::default(), &|_, _| {}).unwrap();

    tally.cases.sort_by(|a, b| a.id.cmp(&b.id));
    let verdicts: Vec<_> = tally.cases.iter().map(|case| case.verdict).collect();
    assert_eq!(verdicts, [Verdict::Pass, Verdict::Unchecked, Verdict::Pass]);
    assert!(tally.cases[1].reason.as_ref().unwrap().contains("a planted bug"));
    let kept: Vec<_> = tally.panicked_on.iter().map(|case| &case.id).collect();
    assert_eq!(kept, ["registers/envreg7"]);
    assert!(tally.findings.is_empty());
}
