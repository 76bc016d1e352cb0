//! Holds the crates to the rules on who may use whom. Tests and benchmarks may use any crate.

use crate::sandbox::{list, repository, text};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    process::Command,
};

/// Each use that leaves its group for another than `model`, and why it has to.
const ACROSS_GROUPS: [(&str, &str, &str); 3] = [
    ("inputs", "interp", "it keeps the inputs on which the interpreter finds a function defined"),
    ("random", "interp", "it throws away a kernel that has undefined behaviour"),
    ("reduce", "interp", "a smaller case must stay defined, and takes values from the larger"),
];

/// Each oracle that sees the catalogue, and why that cannot hide a mistake in it.
const SEE_THE_CATALOGUE: [(&str, &str); 1] =
    [("sim-cuda", "it only asks which architectures a card runs, and judges nothing")];

/// A mistake in one of these must not be able to cancel the same mistake in another.
const INDEPENDENT: [&str; 3] = ["interp", "lower", "sim"];
/// Outside crates that compute results. At most one of the independent crates may use each.
const ARITHMETIC: [&str; 4] = ["rustc_apfloat", "num-bigint", "half", "libm"];

struct Crate {
    group: String,
    /// Ours by their folders' names, and others by their own.
    uses: BTreeSet<String>,
}

fn crates() -> BTreeMap<String, Crate> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args("metadata --format-version 1 --no-deps --offline".split(' '));
    let output = cargo.current_dir(repository()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let harness = Path::new(text(&metadata["workspace_root"])).join("harness");
    let last = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    let describe = |package: &Value| {
        let folder = Path::new(text(&package["manifest_path"])).parent().unwrap();
        let group = last(folder.strip_prefix(&harness).unwrap().iter().next().unwrap().as_ref());
        let used = list(&package["dependencies"]).iter().filter(|it| it["kind"] != "dev");
        let name = |it: &Value| last(it["path"].as_str().unwrap_or(text(&it["name"])).as_ref());
        (last(folder), Crate { group, uses: used.map(name).collect() })
    };
    list(&metadata["packages"]).iter().map(describe).collect()
}

/// Our crates that `name` uses, at any remove, and itself.
fn reach<'a>(crates: &'a BTreeMap<String, Crate>, name: &'a str) -> BTreeSet<&'a str> {
    let ours = crates[name].uses.iter().filter(|used| crates.contains_key(*used));
    ours.flat_map(|used| reach(crates, used)).chain([name]).collect()
}

#[test]
fn a_group_uses_only_the_model_unless_it_puts_the_others_together() {
    let crates = crates();
    let mut across = BTreeSet::new();
    for (name, Crate { group, uses }) in &crates {
        for (used, other) in uses.iter().filter_map(|used| crates.get_key_value(used)) {
            let is_allowed = match (group.as_str(), other.group.as_str()) {
                (_, "model") => true,
                ("runners" | "cli", other) => other != "cli",
                (own, other) => own == other,
            };
            across.extend((!is_allowed).then_some((name.as_str(), used.as_str())));
        }
    }
    assert_eq!(across, ACROSS_GROUPS.map(|(user, used, _)| (user, used)).into());
}

#[test]
fn the_interpreter_the_lowering_and_the_simulator_share_only_the_model() {
    let crates = crates();
    for (at, one) in INDEPENDENT.into_iter().enumerate() {
        for other in &INDEPENDENT[..at] {
            for shared in &reach(&crates, one) & &reach(&crates, other) {
                assert_eq!(crates[shared].group, "model", "{one} and {other} share {shared}");
            }
        }
    }
    for library in ARITHMETIC {
        let beyond_the_model = |name: &&str| {
            let mut own = reach(&crates, name).into_iter().map(|it| &crates[it]);
            own.any(|it| it.group != "model" && it.uses.contains(library))
        };
        let users: Vec<_> = INDEPENDENT.into_iter().filter(beyond_the_model).collect();
        assert!(users.len() <= 1, "{users:?} all compute with {library}");
    }
}

/// The lowering and the suites are made from the catalogue, so an oracle must not be.
#[test]
fn oracles_do_not_see_the_catalogue() {
    let crates = crates();
    let oracles = crates.iter().filter(|(_, it)| it.group == "oracles").map(|(name, _)| name);
    let seeing: Vec<_> = oracles.filter(|name| reach(&crates, name).contains("catalog")).collect();
    assert_eq!(seeing, SEE_THE_CATALOGUE.map(|(name, _)| name));
}
