//! The reducer gets to the heart of a case, and shows the judge only sound ones.

use crate::{kernels, sound_module};
use case::Case;
use catalog::Target;
use warpcheck_generator::{Answer, Generator, reduce};

fn judge_by(fails: impl Fn(&Case) -> bool) -> impl FnMut(&[Case]) -> Answer {
    move |cases| {
        cases.iter().for_each(|case| drop(sound_module(case)));
        cases.iter().position(&fails).map_or(Answer::NoneFails, Answer::Fails)
    }
}

fn cases_with(text: &str) -> Vec<Case> {
    let generator = Generator::new(Target::DEFAULT, 22);
    let cases = kernels(&generator, 300).map(|generated| generated.case);
    let cases: Vec<_> = cases.filter(|case| case.source.contains(text)).take(6).collect();
    assert_eq!(cases.len(), 6);
    cases
}

#[test]
fn kernels_with_one_cause_end_alike() {
    for (text, cause) in [("= fdiv ", "fdiv float"), ("= ashr ", "ashr i32")] {
        for case in cases_with(text) {
            let reduced = reduce(&case, &mut judge_by(|it| it.source.contains(text))).unwrap();
            assert_eq!(reduced.cause.to_string(), cause, "{}", reduced.case);
            assert!(reduced.instructions <= 5, "{}", reduced.case);
            let [trial] = reduced.case.trials() else { panic!("{}", reduced.case) };
            assert_eq!(trial.launch.block.count(), 1);
        }
    }
}

#[test]
fn a_case_stays_as_it_is_if_nothing_smaller_fails() {
    let case = cases_with("= mul ").remove(0);
    assert_eq!(reduce(&case, &mut judge_by(|_| false)).unwrap().case, case);
    assert_eq!(reduce(&case, &mut |_| Answer::Stop).unwrap().case, case);
}
