//! What the interpreter reports: mismatches, stops, traces and stored results.

use crate::check::{build, compare, run};
use launch::{
    Arg,
    trace::{Action, Object, Order, Scope},
};
use warpcheck_interp::{Comparison, Options, Stop};

#[test]
fn a_mismatch_names_the_store_and_its_type() {
    let body = "launch 1 4 | %x = uitofp i32 %tid to float | store float %x, ptr %mine";
    let allowed = run(body).unwrap().allowed;
    let shown = |words| match compare(&allowed, words) {
        Comparison::Differs(mismatch) => mismatch.to_string(),
        other => panic!("{other:?}"),
    };
    assert_eq!(
        shown("00000000,3f800000,40200000"),
        "arg0+8: expected float 2.0 (0x40000000), got 2.5 (0x40200000) (stored on IR line 7 by thread 2)"
    );
    assert_eq!(
        shown("00000000,3f800000,40000000,40400000,ff"),
        "arg0+16: expected i8 0 (0x00), got -1 (0xff) (the IR stores nothing there)"
    );
}

#[test]
fn a_stop_names_the_line_and_thread() {
    let stop = run("launch 2 4 | %d = sub i32 %bid, 1 | %q = udiv i32 1, %d").unwrap_err();
    assert_eq!(stop.to_string(), "undefined behaviour: division by zero (IR line 7, thread 4)");
    let endless = run("br label %a | a: | br label %a | b:");
    assert!(matches!(endless, Err(Stop::OutOfFuel(_))));
}

#[test]
fn a_launch_that_does_not_fit_is_refused_before_any_fuel_is_needed() {
    let (module, good, _) = build("attributes \"nvvm.maxntid\"=\"8\"");
    let changes: [fn(&mut launch::Launch); 5] = [
        |launch| launch.kernel = "other".into(),
        |launch| launch.args.clear(),
        |launch| launch.args[0] = Arg::u32(0),
        |launch| launch.block = 9.into(),
        |launch| launch.cluster = Some(2.into()),
    ];
    for change in changes {
        let mut launch = good.clone();
        change(&mut launch);
        let outcome =
            warpcheck_interp::run(&module, &launch, &Options { fuel: 0, ..Options::default() });
        assert!(matches!(outcome, Err(Stop::BadLaunch(_))), "{outcome:?}");
    }
}

#[test]
fn traces_hold_what_other_threads_could_see() {
    let run = run("launch 1 2 | %slot = alloca i32 | store i32 1, ptr %slot
         %x = cmpxchg ptr %mine, i32 %tid, i32 5 syncscope(\"block\") acq_rel monotonic
         fence syncscope(\"device\") release")
    .unwrap();
    let events = |thread: usize| -> Vec<_> {
        run.traces[thread]
            .events
            .iter()
            .map(|event| (event.action, event.order, event.scope))
            .collect()
    };
    let fence = (Action::Fence, Order::Release, Scope::Device);
    assert_eq!(
        events(0),
        [(Action::CompareSwap { swapped: true }, Order::AcqRel, Scope::Block), fence]
    );
    assert_eq!(
        events(1),
        [(Action::CompareSwap { swapped: false }, Order::Relaxed, Scope::Block), fence]
    );
    let access = run.traces[1].events[0].access.clone().unwrap();
    assert_eq!((access.object, access.offset, access.size), (Object::Buffer(0), 4, 4));
    assert_eq!(run.steps, 16);
}

#[test]
fn storing_only_poison_constrains_nothing() {
    let allowed = |body| run(body).unwrap().allowed;
    assert!(!allowed("i32: shl i32 1, 32").constrains_anything());
    assert!(!allowed("i32: freeze i32 poison").constrains_anything());
    let half = allowed("<2 x i32>: shl <2 x i32> <i32 1, i32 1>, <i32 31, i32 32>");
    assert!(half.constrains_anything());
    assert_eq!(half.free_ranges(0), vec![4..8; 1]);
}

#[test]
fn foreign_outputs_are_undecided() {
    let body = "launch 1 3 | %p = getelementptr i32, ptr %out, i32 3
        %old = atomicrmw xchg ptr %p, i32 %tid monotonic | store i32 %old, ptr %mine";
    let allowed = run(body).unwrap().allowed;
    assert!(matches!(allowed.compare(&vec![None]), Comparison::Undecided(_)));
}
