//! The PTX model on small programs, among them the examples of the PTX ISA manual.

use warpcheck_memmodel::litmus::{Test, Verdict, judge};

/// A test with these threads, each in a block of its own unless it starts with a place and `:`.
pub(crate) fn text(threads: &[&str], clause: &str) -> String {
    let column = |(index, thread): (usize, &&str)| {
        let own_block = format!("cta {index},gpu 0");
        let (place, code) = thread.split_once(": ").unwrap_or((&own_block, thread));
        [format!("P{index}@{place}")]
            .into_iter()
            .chain(code.split(';').map(str::to_owned))
            .collect()
    };
    let columns: Vec<Vec<String>> = threads.iter().enumerate().map(column).collect();
    let row = |row| {
        let cells: Vec<_> = columns.iter().map(|c| c.get(row).map_or("", String::as_str)).collect();
        cells.join(" | ") + ";\n"
    };
    let rows: String = (0..columns.iter().map(Vec::len).max().unwrap()).map(row).collect();
    format!("PTX test\n{{ x=0; y=0; }}\n{rows}{clause}\n")
}

#[track_caller]
fn allows(threads: &[&str], outcome: &str) -> bool {
    let test = Test::parse(&text(threads, &format!("exists ({outcome})"))).unwrap();
    let verdict = test.judge();
    assert_eq!(judge(&test.to_string()), Ok(verdict.clone()), "printed as\n{test}");
    assert!(!matches!(verdict, Verdict::Unchecked(_)), "{verdict}");
    verdict == Verdict::Holds
}

const STALE: &str = r"P1:r0 == 1 /\ P1:r1 == 0";

#[test]
fn message_passing_needs_both_patterns() {
    let stale = |release: &str, acquire: &str| {
        allows(&[&format!("st.weak y, 1; {release}"), &format!("{acquire}; ld.weak r1, y")], STALE)
    };
    let (release, acquire) = ("st.release.gpu x, 1", "ld.acquire.gpu r0, x");
    assert!(!stale(release, acquire));
    assert!(!stale("fence.release.gpu; st.relaxed.gpu x, 1", "ld.volatile r0, x; membar.gl"));
    assert!(!stale("st.release.gpu x, 2; st.relaxed.gpu x, 1", acquire));
    assert!(!stale(release, "ld.relaxed.gpu r0, x; ld.acquire.gpu r2, x"));
    assert!(stale("st.relaxed.gpu x, 1", acquire));
    assert!(stale("fence.sc.gpu; st.weak x, 1", acquire));
    assert!(stale("fence.acquire.gpu; st.relaxed.gpu x, 1", acquire));
    assert!(stale(release, "ld.relaxed.gpu r0, x; fence.acq_rel.cta"));
}

#[test]
fn a_scope_must_include_the_other_thread() {
    let places = [
        "cta 0,cluster 0,gpu 0",
        "cta 1,cluster 0,gpu 0",
        "cta 0,cluster 1,gpu 0",
        "cta 0,cluster 0,gpu 1",
    ];
    for (width, scope) in ["cta", "cluster", "gpu", "sys"].into_iter().enumerate() {
        for (distance, place) in places.into_iter().enumerate() {
            let sender = format!("{}: st.weak y, 1; st.release.sys x, 1", places[0]);
            let receiver = format!("{place}: ld.acquire.{scope} r0, x; ld.weak r1, y");
            assert_eq!(
                allows(&[&sender, &receiver], STALE),
                distance > width,
                "{scope} at {place}"
            );
        }
    }
}

#[test]
fn a_reduction_forms_no_acquire_pattern() {
    let stale = |update: &str| {
        let receiver = format!("{update}; fence.acquire.gpu; ld.weak r1, y");
        allows(&["st.weak y, 42; st.release.gpu x, 1", &receiver], r"P1:r1 == 0 /\ x == 2")
    };
    assert!(stale("red.sys.add x, 1"));
    assert!(!stale("atom.sys.add r0, x, 1"));
}

#[test]
fn only_morally_strong_updates_are_atomic() {
    assert!(!allows(&["atom.sys.add r0, x, 1", "atom.add r0, x, 1"], "x != 2"));
    assert!(allows(&["atom.cta.add r0, x, 1", "atom.gpu.add r0, x, 1"], "x == 1"));
    assert!(!allows(&["atom.cas r0, x, 0, 1", "atom.cas r0, x, 0, 2"], "P0:r0 == P1:r0"));
}

#[test]
fn store_buffering_needs_sc_fences() {
    let both_stale = |fence: &str| {
        let thread = |own, other| format!("st.weak {own}, 1; {fence}; ld.weak r0, {other}");
        allows(&[&thread("x", "y"), &thread("y", "x")], r"P0:r0 == 0 /\ P1:r0 == 0")
    };
    assert!(!both_stale("fence.sc.gpu"));
    assert!(both_stale("fence.sc.cta"));
    assert!(both_stale("fence.acq_rel.sys"));
}

#[test]
fn only_strong_reads_are_coherent() {
    let reads = |how: &str| format!("ld.{how} r0, x; ld.{how} r1, x");
    assert!(!allows(&["st.relaxed.gpu x, 1", &reads("relaxed.gpu")], STALE));
    assert!(allows(&["st.relaxed.gpu x, 1", &reads("weak")], STALE));
}

#[test]
fn values_do_not_come_out_of_thin_air() {
    let cycle = |store: &str| {
        let thread = |from, to| format!("ld.weak r0, {from}; {}", store.replace("TO", to));
        allows(&[&thread("x", "y"), &thread("y", "x")], r"P0:r0 == 1 /\ P1:r0 == 1")
    };
    assert!(cycle("st.weak TO, 1"));
    assert!(!cycle("st.weak TO, r0"));
    assert!(!cycle("bne r0, 1, LC0; st.weak TO, 1; LC0:"));
}

#[test]
fn registers_compute_and_branch() {
    let thread = "ld r0, 7; mul r1, r0, -3; sub r1, r1, 1; blt r1, 0, LC0; goto LC1; LC0:; st.weak x, r1; LC1:";
    assert!(allows(&[thread], "x == -22"));
    assert!(!allows(&[thread], "x != -22"));
}

#[test]
fn every_form_of_clause_is_decided() {
    for (clause, verdict) in [
        ("exists x = 1", Verdict::Holds),
        ("~exists (x == 1);", Verdict::Fails),
        ("forall (x == 1)", Verdict::Fails),
        (r"forall (x == 1 \/ [x] == 0x2 /\ ~(y > 0))", Verdict::Holds),
        ("locations [x; 0:r0;] filter (x != 2) forall (x == 1)", Verdict::Holds),
        ("exists (false)", Verdict::Fails),
    ] {
        assert_eq!(
            judge(&text(&["st.weak x, 1", "st.weak x, 2"], clause)),
            Ok(verdict),
            "{clause}"
        );
    }
}
