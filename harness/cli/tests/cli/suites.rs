use crate::sandbox::{Sandbox, edited, list, text};

#[test]
fn the_matrix_is_the_full_product() {
    let recipes = suites::recipes(case::Suite::Atomics);
    let is_cell = |id: &&str| !id.ends_with("/weak") && !id.ends_with("/after-store");
    assert_eq!(recipes.iter().map(|recipe| recipe.id()).filter(is_cell).count(), 10_970);
}

/// A stride with no factor in common with the axes visits every value of each.
#[test]
fn the_builtin_lowering_passes_a_spread_of_cells_on_every_generation() {
    let sandbox = Sandbox::new();
    for (index, target) in ["sm_60", "sm_70", "sm_80", "sm_90", "sm_121"].into_iter().enumerate() {
        let words =
            format!("--suite atomics --suite registers --shard {index}/47 --target {target}");
        sandbox.run(&words, &[]).ended(0);
        for case in list(&sandbox.report("out")["cases"]) {
            let is_executed =
                case["verdict"] == "pass" && list(&case["oracles"]).contains(&"sim".into());
            let id = text(&case["id"]);
            let is_beyond = index < 3
                && (id.contains("i128") || id.starts_with("registers/") && id.contains("cluster"));
            assert!(is_executed || is_beyond && case["verdict"] == "unsupported", "{case}");
        }
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_cores() {
    let sandbox = Sandbox::new();
    let compiler = edited("s/max\\.u32/max.s32/");
    let results = ["1", "3"].map(|jobs| {
        sandbox
            .run("--filter ^atomics/rmw/u?max/i(32|64)/ -j", &[jobs, "--compiler", &compiler])
            .ended(1);
        ["cases", "findings"].map(|field| sandbox.report("out")[field].clone())
    });
    assert_eq!(results[0], results[1]);
}
