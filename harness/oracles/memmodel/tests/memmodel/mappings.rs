//! Right and wrong ways to lower one atomic or fence.

use crate::notation::{SM_90, check, judgement, traces};
use warpcheck_memmodel::ordering::{Code, EdgeKind, Judgement};

#[test]
#[rustfmt::skip]
fn valid_mappings_hold() {
    let rows = [
        ("rmw.acq_rel.gpu x", "rmw.acq_rel.gpu x"),
        ("rmw.acq_rel.gpu x", "fence.release.gpu; rmw.relaxed.gpu x; fence.acquire.gpu"),
        ("rmw.acq_rel.cta x", "fence.sc.sys; rmw.acq_rel.sys x; fence.sc.sys"),
        ("rmw.release.gpu x", "red.release.gpu x"),
        ("rmw.relaxed.gpu x", "ld x; cas.fail.relaxed.gpu x @2; cas.relaxed.gpu x @2"),
        ("rmw.sc x", "fence.sc.sys; rmw.acquire.sys x"),
        ("rmw.sc x", "rmw.release.sys x; fence.sc.sys"),
        ("rmw.sc.gpu x+1:1", "ld x; fence.sc.gpu; cas.acquire.gpu x"),
        ("rmw.acq_rel s", "rmw.acq_rel.cluster s"),
        ("rmw.sc.thread x", "ld x; st x"),
        ("fence.sc.thread", ""),
        ("ld.acquire x", "ld.volatile x; fence.sc.sys"),
        ("ld.acquire x", "ld.relaxed.sys x; ld.acquire.sys x"),
        ("ld.sc x", "fence.sc.sys; ld.acquire.sys x"),
        ("ld.sc x:16", "fence.sc.sys; cas.fail.acquire.sys x:16"),
        ("ld.acquire x", "rmw.acquire.sys x"),
        ("ld.unordered x", "ld.relaxed.sys x"),
        ("ld.unordered x:1", "ld x:1"),
        ("st.sc x", "fence.sc.sys; st.volatile x"),
        ("st.sc x", "fence.sc.sys; rmw.relaxed.sys x"),
        ("st.release x:16", "ld x:8; ld x+8:8; cas.release.sys x:16"),
        ("cmpxchg.release.acquire x", "cas.acq_rel.sys x"),
        ("cmpxchg.fail.sc.relaxed x", "fence.sc.sys; cas.fail.acquire.sys x"),
        ("cmpxchg.fail.acquire.acquire x:1", "ld.relaxed.sys x; fence.acquire.sys"),
        ("fence.acquire.gpu", "fence.acq_rel.gpu"),
        ("fence.acq_rel.gpu", "fence.acquire.gpu; fence.release.gpu"),
        ("fence.sc.cta", "fence.sc.cta"),
    ];
    check(&SM_90, &rows.map(|(asked, emitted)| (asked, emitted, "holds")));
}

#[test]
#[rustfmt::skip]
fn lost_atomicity_is_found() {
    check(&SM_90, &[
        ("rmw.relaxed x", "rmw.relaxed.gpu x", "scope narrowed on a native read-modify-write"),
        ("rmw.relaxed s", "rmw.relaxed.cta s", "scope narrowed on a native read-modify-write"),
        ("rmw.relaxed.gpu x", "ld x; cas.relaxed.cluster x", "scope narrowed on a compare-and-swap loop"),
        ("ld.relaxed.cluster x", "ld.relaxed.cta x", "scope narrowed on an atomic load"),
        ("ld.relaxed.cta x", "ld x", "atomicity lost on an atomic load"),
        ("ld.relaxed x", "ld.nc x", "atomicity lost on an atomic load"),
        ("ld.unordered x", "ld x", "atomicity lost on an atomic load"),
        ("st.relaxed x", "st x", "atomicity lost on an atomic store"),
        ("rmw.relaxed x", "ld.volatile x; st.volatile x", "atomicity lost on a native read-modify-write"),
        ("cmpxchg.relaxed.relaxed x", "ld x; st x", "atomicity lost on a cmpxchg"),
        ("ld.relaxed x:16", "ld.volatile x:8 @1; ld.volatile x+8:8 @1", "value torn on an atomic load"),
        ("st.relaxed x:2", "st.volatile x:1; st.volatile x+1:1", "value torn on an atomic store"),
        ("rmw.relaxed x", "st.relaxed.sys x", "release sequence broken on a native read-modify-write"),
    ]);
}

#[test]
#[rustfmt::skip]
fn lost_ordering_is_found() {
    let dropped = "ordering dropped on a native read-modify-write";
    check(&SM_90, &[
        ("rmw.acquire.cta x", "rmw.relaxed.gpu x", dropped),
        ("rmw.acq_rel.gpu x", "rmw.acquire.gpu x", dropped),
        ("rmw.release.gpu x", "rmw.relaxed.gpu x; fence.sc.gpu", dropped),
        ("rmw.acquire.gpu x", "red.relaxed.gpu x; fence.sc.gpu", dropped),
        ("rmw.sc x", "rmw.relaxed.gpu x", &format!("scope narrowed on a native read-modify-write, {dropped}")),
        ("rmw.acquire x", "ld.acquire.sys x; cas.relaxed.sys x", "ordering dropped on a compare-and-swap loop"),
        ("st.release x", "fence.acquire.sys; st.relaxed.sys x", "ordering dropped on an atomic store"),
        ("ld.acquire x", "ld.volatile x; fence.sc.gpu", "fence scope narrowed on an atomic load"),
        ("fence.release", "", "ordering dropped on a fence"),
        ("fence.acq_rel", "fence.release.sys", "ordering dropped on a fence"),
        ("fence.acquire.gpu", "fence.acquire.cluster", "fence scope narrowed on a fence"),
    ]);
}

#[test]
#[rustfmt::skip]
fn seq_cst_needs_its_fence() {
    check(&SM_90, &[
        ("ld.sc x", "ld.acquire.sys x", "seq_cst fence missing on an atomic load"),
        ("ld.sc x", "fence.sc.sys; ld.relaxed.sys x", "ordering dropped on an atomic load"),
        ("st.sc x", "fence.acq_rel.sys; st.release.sys x", "seq_cst fence missing on an atomic store"),
        ("rmw.sc x", "rmw.acq_rel.sys x", "seq_cst fence missing on a native read-modify-write"),
        ("rmw.sc x", "fence.sc.gpu; rmw.acq_rel.sys x", "fence scope narrowed on a native read-modify-write"),
        ("fence.sc", "fence.acq_rel.sys", "seq_cst fence missing on a fence"),
        ("st.sc x; ld.sc y", "st.release.sys x; fence.sc.sys; ld.acquire.sys y; fence.sc.sys", "holds"),
        ("st.sc x; ld.sc y", "fence.sc.sys; st.relaxed.sys x; ld.acquire.sys y; fence.sc.sys",
            "seq_cst conventions mixed on an atomic load"),
    ]);
}

#[test]
#[rustfmt::skip]
fn both_outcomes_of_a_cmpxchg_are_judged() {
    let on_failure = "ordering dropped on the failure path of a cmpxchg";
    let never_fails = ("cmpxchg.relaxed.acquire x", "cas.relaxed.sys x");
    check(&SM_90, &[
        (never_fails.0, never_fails.1, on_failure),
        ("cmpxchg.fail.release.relaxed x", "cas.fail.relaxed.sys x", "ordering dropped on a cmpxchg"),
        ("cmpxchg.acquire.acquire x | cmpxchg.fail.acquire.acquire x",
            "cas.fail.relaxed.sys x | cas.relaxed.sys x; fence.acquire.sys", on_failure),
        ("cmpxchg.acquire.relaxed x | cmpxchg.fail.acquire.relaxed x",
            "cas.fail.relaxed.sys x | cas.relaxed.sys x; fence.acquire.sys", "holds"),
        ("cmpxchg.acquire.acquire x", "cas.relaxed.sys x", "ordering dropped on a cmpxchg"),
    ]);
    check(&Code { fence_lines: &[7], ..SM_90 }, &[(never_fails.0, never_fails.1, "cannot judge")]);
}

#[test]
fn a_block_is_a_whole_cluster_before_sm_90() {
    let rows = [
        ("rmw.relaxed s", "rmw.relaxed.cta s", "holds"),
        ("fence.sc.cluster", "fence.sc.cta", "holds"),
        ("fence.sc.gpu", "fence.sc.cta", "fence scope narrowed on a fence"),
    ];
    check(&Code { sm: 80, ..SM_90 }, &rows);
}

#[test]
fn a_violation_carries_its_witness() {
    let (asked, emitted) = (traces("rmw.acquire.gpu x @4"), traces("rmw.relaxed.gpu x @9"));
    let Judgement::Violated(violations) = judgement(&asked, &emitted, &SM_90) else { panic!() };
    let [violation] = &violations[..] else { panic!("{violations:?}") };
    assert_eq!((violation.ir_line, violation.ptx_line), (4, Some(9)));
    assert_eq!(violation.asked, r#"atomicrmw syncscope("device") acquire"#);
    assert_eq!(violation.emitted, "atom.relaxed.gpu");
    assert_eq!(
        violation.witness.litmus,
        r"PTX message-passing
{ x=0; y=0; }
 P0@cta 0,gpu 0      | P1@cta 1,gpu 0                  ;
 st.weak y, 1        | atom.relaxed.gpu.exch r0, x, 11 ;
 st.release.gpu x, 1 | ld.weak r1, y                   ;
exists (P1:r0 == 1 /\ P1:r1 == 0)
"
    );
    let graph = &violation.witness.graph;
    let stale = graph.edges.iter().filter(|edge| edge.kind == EdgeKind::FromRead);
    let stale: Vec<_> =
        stale.map(|edge| [edge.from, edge.to].map(|n| &graph.nodes[n].label)).collect();
    assert_eq!(stale, [["ld.weak reads y=0", "st.weak writes y=1"]]);
}
