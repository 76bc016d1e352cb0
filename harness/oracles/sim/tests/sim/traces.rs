//! Memory events and watched bytes.

use super::{BODY_LINE, launch, program};
use launch::trace::{Action, Object, Order, Scope};
use warpcheck_sim::Options;

#[test]
fn events_carry_the_defaults_of_ptx() {
    let body = ".local .u32 x; st.u32 [x], 0; atom.cas.b32 %r0, [%in+4], 1, 2; membar.gl;
        fence.proxy.async; red.release.cta.shared.add.u32 [s], 1; \
        ld.volatile.v2.u32 {%r0, %r1}, [%in];";
    let options = Options { trace: true, ..Options::default() };
    let run = program(".shared .u32 s;", body).run(&launch(2, 3), &options).unwrap();
    let trace = &run.traces[4];
    assert_eq!((run.traces.len(), trace.block, trace.thread), (6, 1, 1));
    let events = trace.events.iter().map(|event| {
        let place = event.access.as_ref().map(|access| (access.object.clone(), access.offset));
        (event.action, event.order, event.scope, event.volatile, place)
    });
    let input = |offset| Some((Object::Buffer(0), offset));
    let expected = [
        (Action::CompareSwap { swapped: false }, Order::Relaxed, Scope::Device, false, input(4)),
        (Action::Fence, Order::SeqCst, Scope::Device, false, None),
        (
            Action::Reduce,
            Order::Release,
            Scope::Block,
            false,
            Some((Object::Shared("s".into()), 0)),
        ),
        (Action::Load, Order::Plain, Scope::System, true, input(0)),
        (Action::Load, Order::Plain, Scope::System, true, input(4)),
    ];
    assert_eq!(events.collect::<Vec<_>>(), expected);
}

#[test]
fn the_last_store_to_a_watched_byte_is_named() {
    let program = program("", "st.u64 [%out], 1;\nst.u16 [%out+2], 0;\nst.u8 [%out+2], 1;");
    let line = |offset| {
        let options = Options { watch: Some((1, offset)), ..Options::default() };
        program.run(&launch(1, 1), &options).unwrap().watched_line
    };
    assert_eq!([0, 3, 8].map(line), [Some(BODY_LINE), Some(BODY_LINE + 1), None]);
}
