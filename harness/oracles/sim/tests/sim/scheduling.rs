//! Progress, interleaving and reconvergence.

use super::{check_threads, launch, program, run, words};
use std::collections::BTreeSet;
use warpcheck_sim::Options;

#[test]
fn a_spin_lock_is_handed_round_lanes_warps_and_blocks() {
    let body =
        "lock: atom.acquire.cas.b32 %r0, [%in], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra lock;
                ld.u32 %r0, [%out]; add.u32 %r0, %r0, 1; st.u32 [%out], %r0;
                st.release.gpu.b32 [%in], 0;";
    assert_eq!(words(&run("", body, &launch(3, 70)).unwrap(), 1)[0], 210);
}

#[test]
fn blocks_that_wait_for_later_ones_finish() {
    let body = "red.add.u32 [%in], 1;
                wait: ld.volatile.u32 %r0, [%in]; setp.lt.u32 %p0, %r0, 300; @%p0 bra wait;";
    check_threads("", body, &launch(300, 1), |_| 300);
}

#[test]
fn a_lane_waiting_on_a_plain_load_lets_its_neighbour_run() {
    let body = "setp.eq.u32 %p0, %id, 1; @%p0 bra set;
                wait: ld.u32 %r0, [%in]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;
                set: mov.b32 %r0, 7; st.u32 [%in], %r0;";
    check_threads("", body, &launch(1, 2), |_| 7);
}

fn totals(body: &str) -> BTreeSet<u32> {
    let program = program("", body);
    let total = |seed| {
        let run = || program.run(&launch(8, 1), &Options { seed, ..Options::default() }).unwrap();
        assert_eq!(run(), run());
        words(&run(), 1)[0]
    };
    (0..16).map(total).collect()
}

#[test]
fn blocks_interleave_inside_a_plain_update() {
    let totals = totals("ld.u32 %r0, [%out]; add.u32 %r0, %r0, 1; st.u32 [%out], %r0;");
    assert!(totals.len() > 1 && totals.iter().any(|&total| total < 8), "{totals:?}");
}

#[test]
fn a_compare_and_swap_needs_its_loop() {
    let once =
        "retry: ld.u32 %r0, [%out]; add.u32 %r1, %r0, 1; atom.cas.b32 %r1, [%out], %r0, %r1;";
    assert!(totals(once).iter().any(|&total| total < 8));
    let looped = format!("{once} setp.ne.u32 %p0, %r0, %r1; @%p0 bra retry;");
    assert_eq!(totals(&looped), [8].into());
}

#[test]
fn lanes_reconverge_however_the_blocks_are_printed() {
    let body = "mov.b32 %r1, %id; bra head;
                done: activemask.b32 %r0; bra end;
                join: activemask.b32 %r2; sub.u32 %r1, %r1, 1; bra head;
                odd: bra join;
                head: setp.eq.u32 %p0, %r1, 0; @%p0 bra done;
                and.b32 %r3, %r1, 1; setp.eq.u32 %p0, %r3, 1; @%p0 bra odd; mov.b32 %r3, 0; \
                bra join;
                end: setp.eq.u32 %p0, %id, 1; @%p0 mov.b32 %r0, %r2;";
    check_threads("", body, &launch(1, 32), |id| if id == 1 { !1 } else { !0 });
}

#[test]
fn a_branch_table_sends_each_lane_its_own_way() {
    let body = "t: .branchtargets l<3>; rem.u32 %r1, %id, 3; mov.b32 %r0, 0; brx.idx %r1, t;
                l0: add.u32 %r0, %r0, 1; l1: add.u32 %r0, %r0, 1; l2:";
    check_threads("", body, &launch(1, 40), |id| 2 - id % 3);
}
