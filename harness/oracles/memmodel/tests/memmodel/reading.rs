//! The litmus reader on odd, unmodelled and malformed text.

use crate::litmus::text;
use proptest::prelude::*;
use warpcheck_memmodel::litmus::{Test, Verdict, judge};

const SAMPLE: &str = "PTX sample+1
\"Free text, with a { in it\"
(* and a { comment *)
{ x = 5; P1:r1=3 }
P0@cta 0, gpu 0 | P1@cta 0, gpu 0 ; // one block
atom.acq_rel.cta.plus r0, x, 1 | ;
| red.relaxed.cta.minus [x], r1 ;
forall
(x == 3)
";

fn answer(text: &str) -> String {
    judge(text).map_or_else(|error| error.to_string(), |verdict| verdict.to_string())
}

#[test]
fn layout_does_not_matter() {
    let variants =
        [SAMPLE.replace('\n', "\r\n"), SAMPLE.replace(' ', "\t"), SAMPLE.trim_end().into()];
    for variant in variants {
        assert_eq!(judge(&variant), Ok(Verdict::Holds), "{variant:?}");
    }
}

#[test]
fn what_is_not_modelled_is_unchecked_by_name() {
    for (thread, why) in [
        ("bar.cta.sync 0", "the barrier `bar.cta.sync` on line 4 is not modelled"),
        ("fence.proxy.alias", "the proxy fence `fence.proxy.alias` on line 4 is not modelled"),
        ("suld.weak r0, x", "the proxy access `suld.weak` on line 4 is not modelled"),
        ("ld.mmio r0, x", "`.mmio` in `ld.mmio` on line 4 is not modelled"),
        ("LC0:; ld.weak r0, x; beq r0, 0, LC0", "the loop on line 6 is not modelled"),
        ("div r0, 1, r1", "it can divide by zero"),
        (&"st.weak x, 1;".repeat(70), "it has more than 64 memory events"),
    ] {
        assert_eq!(answer(&text(&[thread], "exists (x == 0)")), format!("unchecked ({why})"));
    }
    let alias = SAMPLE.replace("x = 5;", "x = 5; y @ generic aliases x;");
    assert_eq!(answer(&alias), "unchecked (the proxy or alias on line 4 is not modelled)");
}

#[test]
fn errors_give_their_place_and_cause() {
    for (from, to, error) in [
        ("PTX", "X86", "1:1: a litmus test starts with `PTX` and a name"),
        ("P1:r1", "P2:r1", "4:10: there is no thread P2"),
        ("1 | ;", "1 ;", "6:32: expected `|`, found `;`"),
        (
            "atom.acq_rel.cta.plus",
            "atom.acq_rel.cta",
            "6:1: `atom.acq_rel.cta` needs one operation, such as `.add`",
        ),
        (
            "atom.acq_rel.cta.plus r0, x, 1",
            "ld.release.cta r0, x",
            "6:1: `ld.release.cta` cannot have that ordering",
        ),
        ("atom.acq_rel.cta.plus r0, x, 1", "goto LC9", "6:1: P0 has no label `LC9`"),
        ("(x == 3)", "(X == 3)", "9:2: there is no location `X`"),
        ("(x == 3)", "(x == P1:r0)", "9:7: P1 has no register `r0`"),
        ("forall", "filter (0:r1 == 0) forall", "8:9: P0 has no register `r1`"),
        ("(x == 3)", "(x == 3", "9:8: expected `)`, found the end of the file"),
        ("(x == 3)", &"(".repeat(5000), "9:101: the condition nests more than 100 deep"),
    ] {
        assert_eq!(answer(&SAMPLE.replace(from, to)), error);
    }
}

#[test]
fn a_register_that_only_the_initial_state_has_survives_printing() {
    let text = SAMPLE.replace("x = 5;", "x = 5; P0:r7=0;").replace("x == 3", "P0:r7 == 0");
    assert_eq!(answer(&Test::parse(&text).unwrap().to_string()), "holds");
}

proptest! {
    #[test]
    fn a_damaged_test_gets_a_verdict_or_an_error_inside_the_text(
        start in 0..SAMPLE.len(),
        len in 0..12usize,
        patch in r#"[ -~é\n]{0,4}"#,
    ) {
        let mut text = SAMPLE.to_owned();
        text.replace_range(start..(start + len).min(SAMPLE.len()), &patch);
        if let Err(error) = judge(&text) {
            prop_assert!(error.line as usize <= text.split('\n').count());
        }
    }
}
