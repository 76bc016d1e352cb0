//! Warp collectives, barriers, fences, mbarriers and thread control.

use super::{ALWAYS, BLACKWELL, CLUSTERS, Name, Requirement, Rule, when};

const SYNC: Requirement = Requirement::since(30, 60);
const HOPPER: Requirement = Requirement::since(90, 80);

pub(super) fn warp(name: &Name) -> Option<Rule> {
    let sync = name.word("sync");
    let needs = |sm| if sync.is_empty() { Requirement::since(sm, 32).until(70, 64) } else { SYNC };
    match *name.words {
        ["activemask"] => Requirement::since(30, 62).instruction(&["activemask.b32"]),
        ["elect", "sync"] => HOPPER.instruction(&["elect.sync"]),
        ["shfl", .., mode, _] => needs(30).instruction(&["shfl", sync, mode, "b32"]),
        ["vote", "ballot", ..] => needs(20).instruction(&["vote", sync, "ballot.b32"]),
        ["vote", mode, ..] => needs(20).instruction(&["vote", sync, mode, "pred"]),
        ["match", mode, "sync", ty] => Requirement::since(70, 60).instruction(&[
            "match",
            mode,
            &format!("sync.b{}", &ty[1..3]),
        ]),
        ["redux", "sync", op @ ("fmin" | "fmax"), ref modifiers @ ..] => {
            let words = ["redux.sync", &op[1..], &modifiers.join("."), "f32"];
            Requirement::families(&[100], 86).instruction(&words)
        }
        ["redux", "sync", op] => {
            let (op, ty) = match op {
                "and" | "or" | "xor" => (op, "b32"),
                "umin" | "umax" => (&op[1..], "u32"),
                _ => (op, "s32"),
            };
            Requirement::since(80, 70).instruction(&["redux.sync", op, ty])
        }
        _ => None,
    }
}

pub(super) fn barrier(name: &Name) -> Option<Rule> {
    let aligned = name.word("aligned");
    // `bar` is the older name of an aligned `barrier`, and every target has it.
    let (needs, opcode) = if aligned.is_empty() { (SYNC, "barrier") } else { (ALWAYS, "bar") };
    let result = |op| if op == "popc" { "u32" } else { "pred" };
    match *name.words {
        ["bar", "warp", "sync"] => SYNC.instruction(&["bar.warp.sync"]),
        ["barrier", "cluster", op, ..] => (CLUSTERS.raised_if(name.has("relaxed"), 90, 80))
            .instruction(&["barrier.cluster", op, name.word("relaxed"), aligned]),
        ["barrier", "cta", "red", op, ..] => needs.instruction(&[opcode, "red", op, result(op)]),
        ["barrier", "cta", op, ..] => needs.instruction(&[opcode, op]),
        ["barrier", "sync", ..] => SYNC.instruction(&["barrier.sync"]),
        ["barrier0", op] => ALWAYS.instruction(&["bar.red", op, result(op)]),
        ["barrier0" | "barrier"] | ["barrier", "n"] | ["bar", "sync"] => {
            ALWAYS.instruction(&["bar.sync"])
        }
        _ => None,
    }
}

pub(super) fn fence(name: &Name) -> Option<Rule> {
    match *name.words {
        ["membar", level] => ALWAYS.instruction(&["membar", level]),
        ["fence", "sc", "cluster"] => CLUSTERS.instruction(name.words),
        ["fence", "mbarrier_init", ..] => HOPPER.instruction(name.words),
        ["fence", "proxy", "alias"] => Requirement::since(70, 75).instruction(name.words),
        ["fence", "proxy", "async", ref space @ ..] => {
            HOPPER.instruction(&["fence.proxy.async", &space.concat().replace('_', "::")])
        }
        ["fence", "proxy", "tensormap_generic", order, scope] => Requirement::since(90, 83)
            .instruction(&["fence.proxy.tensormap::generic", order, scope]),
        [.., order, "sync_restrict", "space", space, "scope", scope] => {
            let proxy = when(name.has("async_generic"), "proxy.async::generic");
            let restriction = format!("sync_restrict::shared::{space}");
            Requirement::since(90, 86).instruction(&["fence", proxy, order, &restriction, scope])
        }
        _ => None,
    }
}

pub(super) fn mbarrier(name: &Name) -> Option<Rule> {
    let scope = name.after("scope");
    let space = name.space_among(&["shared", "shared::cluster"]).unwrap_or_default();
    let (transaction, relaxed) = (name.has("tx"), name.has("relaxed"));
    let (op, default_order) = match name.words[1] {
        op @ ("init" | "inval") => (op, ""),
        "pending" => ("pending_count", ""),
        "expect" => ("expect_tx", "relaxed"),
        "complete" => ("complete_tx", "relaxed"),
        "arrive" if name.has("drop") => ("arrive_drop", "release"),
        "arrive" => ("arrive", "release"),
        "test" => ("test_wait", "acquire"),
        "try" => ("try_wait", "acquire"),
        _ => return None,
    };
    let arrives = name.has("arrive");
    let order = if relaxed { "relaxed" } else { default_order };
    // Saying the default order and scope takes PTX 8.0; leaving them out means the same.
    let explicit = relaxed || scope == "cluster" || (transaction && !arrives);
    let needs = Requirement::since(80, 70)
        .raised_if(name.has("parity"), 80, 71)
        .raised_if(op == "try_wait", 90, 78)
        // These forms take a count, which only `.noComplete` did before.
        .raised_if(arrives && !scope.is_empty(), 90, 78)
        .raised_if(explicit || transaction || space == "shared::cluster", 90, 80)
        .raised_if(relaxed, 90, 86);
    needs.instruction(&[
        "mbarrier",
        op,
        when(arrives && transaction, "expect_tx"),
        name.one_of(&["noComplete", "parity"]),
        when(explicit, order),
        when(explicit, scope),
        space,
        "b64",
    ])
}

pub(super) fn control(name: &Name) -> Option<Rule> {
    let launch_control = Requirement::since(100, 86);
    match *name.words {
        ["exit"] => ALWAYS.instruction(name.words),
        ["nanosleep"] => Requirement::since(70, 63).instruction(&["nanosleep.u32"]),
        ["pm", "event", "mask"] => ALWAYS.instruction(&["pmevent.mask"]),
        ["griddepcontrol", ref action @ ..] => {
            CLUSTERS.instruction(&["griddepcontrol", &action.join("_")])
        }
        ["setmaxnreg", ..] => {
            Requirement::families(&[90, 100, 101, 120], 80).instruction(name.words)
        }
        ["wgmma", ..] => Requirement::specific(&[90], 80).instruction(name.words),
        [_, "query_cancel", "is_canceled"] => {
            launch_control.instruction(&[name.call.intrinsic.stem(), "pred.b128"])
        }
        [_, "query_cancel", "get_first_ctaid", axis] => launch_control.instruction(&[
            &format!("clusterlaunchcontrol.query_cancel.get_first_ctaid::{axis}"),
            "b32.b128",
        ]),
        [_, "try_cancel", ..] => {
            let multicast = name.has("multicast");
            (if multicast { BLACKWELL } else { launch_control }).instruction(&[
                "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes",
                when(multicast, "multicast::cluster::all"),
                "b128",
            ])
        }
        _ => None,
    }
}
