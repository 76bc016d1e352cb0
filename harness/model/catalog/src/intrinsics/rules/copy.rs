//! Asynchronous copies, bulk copies and tensor maps.

use super::{BLACKWELL, DATACENTER_BLACKWELL, Name, Requirement, Rule, WRONG_SPACE, when};

const BULK: Requirement = Requirement::since(90, 80);
const COMPLETE_TX: &str = "mbarrier::complete_tx::bytes";

pub(super) fn asynchronous(name: &Name) -> Option<Rule> {
    let needs = Requirement::since(80, 70);
    match name.words[2..] {
        ["commit" | "wait", _] => needs.instruction(&["cp.async", &name.words[2..].join("_")]),
        ["mbarrier", ..] => needs.instruction(&[name.call.intrinsic.stem(), "b64"]),
        ["ca" | "cg", ..] => needs.instruction(&name.words[..5]),
        _ => None,
    }
}

fn cache_hint(flag: u64) -> &'static str {
    when(flag == 1, "L2::cache_hint")
}

fn multicast(flag: u64) -> &'static str {
    when(flag == 1, "multicast::cluster")
}

pub(super) fn bulk(name: &Name) -> Option<Rule> {
    let hint = cache_hint(name.immediate(0));
    let copy = |needs: Requirement, words: &[&str]| {
        needs.instruction(&[&["cp.async.bulk"], words].concat())
    };
    match name.words[3..] {
        ["commit", "group"] => copy(BULK, &["commit_group"]),
        ["wait", "group", ..] => copy(BULK, &["wait_group", name.word("read")]),
        ["prefetch", "L2"] => copy(BULK, &["prefetch.L2.global", hint]),
        ["global", "to", "shared", "cluster"] => {
            copy(BULK, &["shared::cluster.global", COMPLETE_TX, multicast(name.immediate(1)), hint])
        }
        ["global", "to", "shared", "cta"] => {
            copy(Requirement::since(90, 86), &["shared::cta.global", COMPLETE_TX, hint])
        }
        ["shared", "cta", "to", "cluster"] => {
            copy(BULK, &["shared::cluster.shared::cta", COMPLETE_TX])
        }
        ["shared", "cta", "to", "global", ..] => {
            let masked = name.has("bytemask");
            let words = ["global.shared::cta.bulk_group", hint, when(masked, "cp_mask")];
            copy(BULK.raised_if(masked, 100, 86), &words)
        }
        ["tensor", ..] => tensor(name),
        _ => None,
    }
}

fn tensor(name: &Name) -> Option<Rule> {
    let (dimensions, words) = name.words.split_last()?;
    let mode =
        words[words.iter().position(|&word| word == "tile" || word == "im2col")?..].join("::");
    let hint = cache_hint(name.immediate(0));
    let needs = if mode.contains("::") { DATACENTER_BLACKWELL } else { BULK };
    let store_mode = if mode == "im2col" { "im2col_no_offs" } else { &mode };
    let (copy, to_global) = ("cp.async.bulk.tensor", "global.shared::cta");
    match words[4..] {
        ["prefetch", ..] => needs.instruction(&[
            "cp.async.bulk.prefetch.tensor",
            dimensions,
            "L2.global",
            &mode,
            hint,
        ]),
        ["s2g", ..] => {
            needs.instruction(&[copy, dimensions, to_global, store_mode, "bulk_group", hint])
        }
        ["reduce", op, ..] => {
            let reduce = "cp.reduce.async.bulk.tensor";
            needs.instruction(&[reduce, dimensions, to_global, op, store_mode, "bulk_group", hint])
        }
        ["g2s", "cta", ..] => {
            let portable = Requirement::since(90, 86).raised_if(mode.contains("::"), 100, 86);
            (if name.has("128") { needs } else { portable }).instruction(&[
                copy,
                dimensions,
                "shared::cta.global",
                &mode,
                COMPLETE_TX,
                hint,
            ])
        }
        ["g2s", ..] => {
            let group = name.immediate(0);
            (if group == 0 { needs } else { DATACENTER_BLACKWELL }).instruction(&[
                copy,
                dimensions,
                "shared::cluster.global",
                &mode,
                COMPLETE_TX,
                multicast(name.immediate(2)),
                when(group != 0, &format!("cta_group::{group}")),
                cache_hint(name.immediate(1)),
            ])
        }
        _ => None,
    }
}

pub(super) fn tensor_map(name: &Name) -> Option<Rule> {
    let field = name.words[2..].join("_");
    let needs = match (field.as_str(), name.immediate(0)) {
        ("swizzle_atomicity", _) => BLACKWELL,
        ("elemtype", 13..) => BLACKWELL.raised_if(true, 100, 87),
        ("swizzle_mode", 4) => Requirement::specific(&[103], 88),
        _ => Requirement::families(&[90, 100, 101, 120], 83),
    };
    let space = match name.space_among(&["global", "shared"]) {
        Some("shared") => "shared::cta",
        Some(space) => space,
        None => return needs.impossible(WRONG_SPACE),
    };
    let value = format!("b{}", name.params.last()?.bits());
    needs.instruction(&["tensormap.replace.tile", &field, space, "b1024", &value])
}
