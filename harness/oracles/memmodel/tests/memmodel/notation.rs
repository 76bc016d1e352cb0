//! A short notation for traces, and the check of a pair of them.
//!
//! An event is `ACTION[.MODIFIER…] [OBJECT[+OFFSET][:SIZE]] [@LINE]`, and events are joined by `;`.
//! An object whose name starts with `s` is in shared memory. Without a line, an event's line is
//! its position. `cmpxchg` takes two orderings, and `.fail` makes it or a `cas` fail.

use launch::trace::{Access, Action, CmpxchgOrders, Event, Object, Order, Scope, ThreadTrace};
use std::sync::LazyLock;
use warpcheck_memmodel::litmus::{Verdict, judge};
use warpcheck_memmodel::ordering::{Checker, Code, Judgement};

pub(crate) const SM_90: Code = Code { sm: 90, fence_lines: &[] };

fn event(position: u32, text: &str) -> Event {
    let (text, line) =
        text.split_once('@').map_or((text, position), |(t, n)| (t, n.trim().parse().unwrap()));
    let mut words = text.split_whitespace();
    let parts: Vec<&str> = words.next().unwrap().split('.').collect();
    let has = |modifier| parts.contains(&modifier);
    let orders: Vec<Order> = parts
        .iter()
        .filter_map(|&part| match part {
            "unordered" => Some(Order::Unordered),
            "relaxed" => Some(Order::Relaxed),
            "acquire" => Some(Order::Acquire),
            "release" => Some(Order::Release),
            "acq_rel" => Some(Order::AcqRel),
            "sc" => Some(Order::SeqCst),
            _ => None,
        })
        .collect();
    let scopes = [
        ("thread", Scope::Thread),
        ("cta", Scope::Block),
        ("cluster", Scope::Cluster),
        ("gpu", Scope::Device),
    ];
    let action = match parts[0] {
        "ld" => Action::Load,
        "st" => Action::Store,
        "rmw" => Action::Update,
        "red" => Action::Reduce,
        "cas" | "cmpxchg" => Action::CompareSwap { swapped: !has("fail") },
        "fence" => Action::Fence,
        "bar" => Action::Barrier,
        other => panic!("unknown action `{other}`"),
    };
    Event {
        line,
        action,
        order: *if has("fail") { orders.last() } else { orders.first() }.unwrap_or(&Order::Plain),
        scope: scopes.iter().find(|(name, _)| has(name)).map_or(Scope::System, |&(_, scope)| scope),
        volatile: has("volatile"),
        invariant: has("nc"),
        cmpxchg: has("cmpxchg").then(|| CmpxchgOrders { success: orders[0], failure: orders[1] }),
        access: words.next().map(access),
    }
}

fn access(text: &str) -> Access {
    let (text, size) = text.split_once(':').unwrap_or((text, "4"));
    let (name, offset) = text.split_once('+').unwrap_or((text, "0"));
    let object = if name.starts_with('s') { Object::Shared } else { Object::Global };
    Access {
        object: object(name.into()),
        offset: offset.parse().unwrap(),
        size: size.parse().unwrap(),
    }
}

/// Threads are joined by `|`.
pub(crate) fn traces(text: &str) -> Vec<ThreadTrace> {
    let thread = |(thread, text): (u32, &str)| {
        let events = text.split(';').filter(|event| !event.trim().is_empty());
        let events = (1..).zip(events).map(|(position, text)| event(position, text)).collect();
        ThreadTrace { thread, events, ..ThreadTrace::default() }
    };
    (0..).zip(text.split('|')).map(thread).collect()
}

pub(crate) fn judgement(asked: &[ThreadTrace], emitted: &[ThreadTrace], code: &Code) -> Judgement {
    static CHECKER: LazyLock<Checker> = LazyLock::new(Checker::default);
    CHECKER.check(asked, emitted, code)
}

/// The judgement in a few words. Every witness on the way must read back and hold.
pub(crate) fn summary(judgement: Judgement) -> String {
    match judgement {
        Judgement::NoAtomics => "no atomics".to_owned(),
        Judgement::Holds => "holds".to_owned(),
        Judgement::CannotJudge(_) => "cannot judge".to_owned(),
        Judgement::Violated(violations) => {
            for violation in &violations {
                assert_eq!(judge(&violation.witness.litmus), Ok(Verdict::Holds), "{violation:?}");
            }
            violations
                .iter()
                .map(|violation| violation.cause.to_string())
                .collect::<Vec<_>>()
                .join(", ")
        }
    }
}

/// Each row is what was asked, what was emitted, and the judgement.
#[track_caller]
pub(crate) fn check(code: &Code, rows: &[(&str, &str, &str)]) {
    let wrong: Vec<String> = rows
        .iter()
        .filter_map(|&(asked, emitted, expected)| {
            let actual = summary(judgement(&traces(asked), &traces(emitted), code));
            (actual != expected)
                .then(|| format!("{asked}  =>  {emitted}\n  expected {expected}\n  got {actual}"))
        })
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
