//! Kernels with several accesses, loops and races, whose two traces differ in shape.

use crate::notation::{SM_90, check, judgement, summary, traces};

#[test]
#[rustfmt::skip]
fn a_fence_counts_where_it_does_its_job() {
    let (send, receive) = ("st y; fence.release; st.relaxed x", "ld.acquire x; ld y");
    check(&SM_90, &[
        (send, "st y; st.release.sys x", "holds"),
        (send, "fence.release.sys; st y; st.relaxed.sys x", "ordering dropped on a fence"),
        (send, "st.release.sys x; st y", "access reordered on a fence"),
        ("fence.release; st.relaxed x; st.relaxed z", "st.release.sys x; st.relaxed.sys z",
            "ordering dropped on a fence"),
        ("fence.release; st.relaxed.cta x", "fence.release.cta; st.relaxed.cta x", "holds"),
        ("ld.relaxed x; fence.acquire; ld y", "ld.acquire.sys x; ld y", "holds"),
        ("rmw.relaxed x; fence.acquire", "red.relaxed.sys x; fence.acquire.sys", "ordering dropped on a fence"),
        (receive, "ld.relaxed.sys x; ld y; fence.acquire.sys", "ordering dropped on an atomic load"),
        (receive, "ld y; ld.acquire.sys x", "access reordered on an atomic load"),
        (receive, "ld.nc y; ld.acquire.sys x", "holds"),
        ("ld y; ld.acquire x", "ld.acquire.sys x; ld y", "holds"),
        ("ld.acquire x; st.release z", "ld.volatile x; fence.sc.sys; st.volatile z", "holds"),
        ("st.release x; st.release z", "fence.release.sys; st.relaxed.sys x; st.relaxed.sys z",
            "ordering dropped on an atomic store"),
        ("st.relaxed x; st.relaxed z", "st.relaxed.sys z; st.relaxed.sys x", "holds"),
        ("fence.acquire; fence.sc; fence.release", "fence.sc.sys", "holds"),
        ("st.relaxed x; fence.sc; ld.relaxed z", "fence.sc.sys; st.relaxed.sys x; ld.relaxed.sys z; fence.sc.sys",
            "seq_cst fence missing on a fence"),
        ("bar.cta; st.release x", "fence.release.sys; bar.cta; st.relaxed.sys x",
            "ordering dropped on an atomic store"),
    ]);
}

#[test]
#[rustfmt::skip]
fn plain_accesses_may_be_split_and_merged() {
    let (send, receive) = ("st y:8; st.release x", "ld.acquire x; ld y; ld y+4");
    let dropped = "ordering dropped on an atomic store";
    check(&SM_90, &[
        (send, "st y+4; st y; fence.release.sys; st.relaxed.sys x", "holds"),
        (send, "st y+4; fence.release.sys; st y; st.relaxed.sys x", dropped),
        (send, "fence.release.sys; st y+4; st y; st.relaxed.sys x", dropped),
        (send, "st y; st.release.sys x; st y+4", "access reordered on an atomic store"),
        ("st y; st.release x; st y+4", "st y:8; st.release.sys x", "holds"),
        (receive, "ld.relaxed.sys x; fence.acquire.sys; ld y:8", "holds"),
        (receive, "ld.relaxed.sys x; ld y:8; fence.acquire.sys", "ordering dropped on an atomic load"),
        (receive, "ld y:8; ld.acquire.sys x", "access reordered on an atomic load"),
        ("ld y; ld.acquire x; ld y+4", "ld.acquire.sys x; ld y:8", "holds"),
    ]);
}

#[test]
#[rustfmt::skip]
fn atomics_are_found_among_other_accesses_to_their_word() {
    let load_then_loop = "ld.relaxed x; rmw.relaxed x";
    check(&SM_90, &[
        ("st x; rmw.relaxed x; ld x", "st x; ld x; cas.relaxed.sys x; ld x", "holds"),
        ("st x; st.release x", "st.release.sys x", "holds"),
        ("ld.volatile x; ld.acquire x", "ld.volatile x; ld.acquire.sys x", "holds"),
        ("ld.acquire x; rmw.relaxed x", "ld.acquire.sys x; ld.relaxed.sys x; cas.relaxed.sys x", "holds"),
        (load_then_loop, "ld x; ld.relaxed.sys x; cas.relaxed.sys x", "atomicity lost on an atomic load"),
        ("rmw.relaxed x:1; rmw.acquire x+1:1", "ld x; cas.relaxed.sys x; ld x; cas.acquire.sys x", "holds"),
        ("rmw.relaxed x:1; rmw.acquire x+1:1", "ld x; cas.acquire.sys x; ld x; cas.relaxed.sys x",
            "ordering dropped on a compare-and-swap loop"),
        ("cmpxchg.fail.relaxed.relaxed x:1; cmpxchg.fail.acquire.acquire x+1:1",
            "ld x; cas.fail.relaxed.sys x; ld x; cas.fail.relaxed.sys x @4; cas.fail.relaxed.sys x @4; fence.acquire.sys",
            "holds"),
        ("st.unordered x; st x", "st x", "holds"),
    ]);
}

#[test]
#[rustfmt::skip]
fn loops_may_run_differently() {
    let twice = "rmw.release x @1; rmw.release x @1";
    check(&SM_90, &[
        ("ld.acquire x @1; ld.acquire x @1; ld.acquire x @1; ld y", "ld.acquire.sys x; ld y", "holds"),
        ("ld.acquire x; ld y", "ld.relaxed.sys x @1; ld.relaxed.sys x @1; ld y", "ordering dropped on an atomic load"),
        ("rmw.acquire x @1; rmw.acquire x @1; rmw.acquire x @1; rmw.relaxed x @2",
            "rmw.acquire.sys x @1; rmw.relaxed.sys x @2; rmw.relaxed.sys x @2; rmw.relaxed.sys x @2", "holds"),
        (twice, "rmw.release.sys x; rmw.release.sys x", "holds"),
        (twice, "rmw.relaxed.sys x; rmw.release.sys x", "ordering dropped on a native read-modify-write"),
        (twice, "fence.release.sys; rmw.relaxed.sys x @2; rmw.relaxed.sys x @2",
            "ordering dropped on a native read-modify-write"),
        ("ld.relaxed x @1; ld.relaxed x @1", "ld x; ld.relaxed.sys x", "atomicity lost on an atomic load"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_race_may_go_either_way() {
    let last_one_fences = "rmw.relaxed x; fence.acquire @2; ld y @3 | rmw.relaxed x";
    check(&SM_90, &[
        (last_one_fences, "rmw.relaxed.sys x | rmw.relaxed.sys x; fence.acquire.sys; ld y", "holds"),
        (last_one_fences, "rmw.relaxed.sys x | rmw.relaxed.sys x; ld y", "ordering dropped on a fence"),
        ("rmw.relaxed x; st.release z @2 | rmw.relaxed x; st.relaxed z @3",
            "rmw.relaxed.sys x; st.relaxed.sys z @3 | rmw.relaxed.sys x; st.release.sys z @2", "holds"),
        ("st.release z @2 | st.relaxed z @3", "st.relaxed.sys z @3 | st.release.sys z @2",
            "ordering dropped on an atomic store"),
        ("rmw.relaxed x; st.release z+4", "rmw.relaxed.sys x; st.release.sys z+8", "holds"),
        ("rmw.relaxed x; st.release z+4", "rmw.relaxed.sys x; st.relaxed.sys z+8",
            "ordering dropped on an atomic store"),
        ("st y+4; rmw.acquire x; st y+8", "st y+8; rmw.acquire.sys x; st y+12", "holds"),
    ]);
}

#[test]
#[rustfmt::skip]
fn variables_may_be_renamed() {
    check(&SM_90, &[
        ("st.release a.b; st.relaxed a.c", "st.release.sys a_$_b; st.relaxed.sys a_$_c", "holds"),
        ("st.release 0; st.relaxed 1", "st.relaxed.sys unnamed_1; st.relaxed.sys unnamed_2",
            "ordering dropped on an atomic store"),
    ]);
}

#[test]
fn what_cannot_be_aligned_is_not_a_pass() {
    let rows = [
        ("st x; bar.cta; ld.volatile x", "st x", "no atomics"),
        ("st.release x", "", "cannot judge"),
        ("rmw.acquire x", "ld.acquire.sys x", "cannot judge"),
        ("ld.relaxed x:8", "ld.relaxed.sys x:4", "cannot judge"),
        ("rmw.relaxed x", "rmw.relaxed.sys x; rmw.relaxed.sys x", "cannot judge"),
    ];
    check(&SM_90, &rows);

    let mut asked = traces("st.release x");
    asked[0].truncated = true;
    assert_eq!(summary(judgement(&asked, &traces("st.release.sys x"), &SM_90)), "cannot judge");
}

#[test]
fn one_odd_thread_among_many_is_judged() {
    let threads = |odd: &str, usual: &str| {
        let mut all: Vec<_> = (1..200).map(|runs| format!("{usual} @1;").repeat(runs)).collect();
        all.push(format!("{odd} @2"));
        traces(&all.join("|"))
    };
    let asked = threads("st.release x", "st.relaxed x");
    let judge = |odd| summary(judgement(&asked, &threads(odd, "st.relaxed.sys x"), &SM_90));
    assert_eq!(judge("st.release.sys x"), "holds");
    assert_eq!(judge("st.relaxed.sys x"), "ordering dropped on an atomic store");
}
