//! Stored data keeps opening. The samples in `formats/` are never rewritten: a new version of a
//! format adds one.

use crate::sandbox::{Sandbox, repository};
use schema::Kind;
use std::path::PathBuf;

fn sample(name: &str) -> String {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("tests/cli/formats")
        .join(name)
        .display()
        .to_string()
}

#[test]
fn report_schema_1() {
    let stored = std::fs::read_to_string(sample("report-1.json")).unwrap();
    let read = render::read(sample("report-1.json").as_ref()).unwrap();
    assert_eq!(
        serde_json::to_value(&read).unwrap(),
        serde_json::from_str::<serde_json::Value>(&stored).unwrap()
    );

    let sandbox = Sandbox::new();
    sandbox.write("newer.json", stored.replacen("\"schema\":1", "\"schema\":2", 1));
    sandbox
        .warpcheck("report html newer.json", &[])
        .ended(2)
        .said("schema 2 is newer than schema 1");
}

#[test]
fn bundle_versions_1_and_2() {
    let sandbox = Sandbox::with_driver();
    for name in ["bundle-1", "bundle-2"] {
        sandbox.run("--device gpu", &[&sample(name)]).ended(0).said("6 cases: 6 pass");
    }
}

#[test]
fn finding_ids_and_case_symbols_stay_the_same() {
    let id = |kind, signature| schema::finding_id("llc-22", kind, signature);
    assert_eq!(id(Kind::WrongValue, "atomics/rmw/fadd"), "wrong-value-4b1487f421");
    assert_eq!(
        id(Kind::WeakOrdering, "ordering dropped on a native read-modify-write"),
        "weak-ordering-2eb5daf4e6"
    );
    assert_eq!(case::symbol("registers/warpsize"), "k693113403445596");
}

#[test]
fn case_file_known_issues_and_configuration_version_1() {
    let sandbox = Sandbox::new();
    let ran = sandbox.warpcheck(
        "run --out out --filter case-1 --config",
        &[&sample("config-1.toml"), &sample("case-1.ll")],
    );
    ran.ended(0).said("1 known finding");
}

#[test]
fn known_issues_version_2() {
    let files = [&*sample("known-issues-2.toml"), &sample("case-1.ll")];
    Sandbox::new().run("--target sm_80 --opt 0 --known", &files).ended(0).said("1 known finding");
}

#[test]
fn the_published_schema_is_current() {
    let published =
        std::fs::read_to_string(repository().join("reports/report.schema.json")).unwrap();
    assert!(
        published == render::schema(),
        "run: warpcheck report schema > reports/report.schema.json"
    );
}
