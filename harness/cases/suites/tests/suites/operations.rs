//! Suite `operations`.

use case::Suite;
use std::collections::BTreeSet;
use warpcheck_suites::Setting;

fn build(id: &str) -> case::Case {
    let recipes = warpcheck_suites::recipes(Suite::Operations);
    recipes.iter().find(|recipe| recipe.id() == id).expect(id).build(Setting::default())
}

#[test]
fn every_case_is_valid_and_has_an_id_of_its_own() {
    let mut ids = BTreeSet::new();
    for recipe in warpcheck_suites::recipes(Suite::Operations) {
        let case = recipe.build(Setting::default());
        let verified = ir::parse(&case.source).and_then(|module| ir::verify(&module));
        assert_eq!(verified, Ok(()), "{}:\n{}", case.id, case.source);
        assert!(case.trials().iter().any(|trial| trial.launch.grid.count() > 0), "{}", case.id);
        assert!(ids.insert(case.id), "{} is repeated", recipe.id());
    }
}

#[test]
fn narrow_operands_take_every_value() {
    // (case, bytes in a tuple of operands, bytes in the first operand)
    for (id, tuple, operand) in [("sqrt/f16", 2, 2), ("sitofp/i16-bf16", 2, 2), ("mul/i8", 2, 1)] {
        let case = build(&format!("operations/{id}"));
        let rows = case.trials()[0].launch.args[0].buffer().unwrap();
        let seen: BTreeSet<_> = rows.chunks(tuple).map(|tuple| &tuple[..operand]).collect();
        assert_eq!(seen.len(), 1 << (8 * operand), "{id}");
    }
}
