//! Real compilers and ptxas.

use crate::sandbox::{ADD, Sandbox, list};

#[test]
#[ignore = "needs opt-22"]
fn another_llvm_tool_is_not_taken_for_llc() {
    Sandbox::new()
        .write("add.ll", ADD)
        .run("add.ll --compiler opt-22", &[])
        .ended(2)
        .said("opt-22");
}

#[test]
#[ignore = "needs llc-22"]
fn llc_22_has_its_known_faults_and_no_others() {
    let sandbox = Sandbox::new();
    let cells = [
        ("atomics/cmpxchg/i32/acq_rel-acquire/device/global", "pass"),
        ("atomics/load/i128/seq_cst/system/global", "crash"),
        ("atomics/rmw/add/i32/monotonic/device/global", "pass"),
        ("atomics/rmw/add/i32/seq_cst/system/shared", "weak-ordering"),
        ("atomics/rmw/fadd/f32/monotonic/device/global", "wrong-value"),
        ("atomics/rmw/fadd/f32/monotonic/device/shared", "pass"),
        ("registers/envreg0", "pass"),
    ];
    let filter = format!("^({})$", cells.map(|(id, _)| id).join("|"));
    sandbox.run("--compiler llc-22 --filter", &[&filter]).ended(1);
    assert_eq!(sandbox.verdicts(), cells.map(|(id, outcome)| format!("{id} {outcome}")));
}

#[test]
#[ignore = "needs llc-15"]
fn a_default_is_lowered_for_an_old_llc_and_a_choice_is_not() {
    let sandbox = Sandbox::new();
    sandbox
        .write("add.ll", ADD)
        .run("add.ll --compiler llc-15", &[])
        .ended(0)
        .said("sm_86:ptx75 was used");
    sandbox
        .run("add.ll --compiler llc-15 --target sm_80", &[])
        .ended(0)
        .said("sm_80:ptx75 was used");
    sandbox
        .run("add.ll --compiler llc-15 --target sm_90", &[])
        .ended(2)
        .said("llc-15 has no target sm_90");
    sandbox.run("add.ll --compiler llc-15 --target sm_80:ptx87", &[]).ended(2);
    sandbox
        .run("--compiler llc-15 --filter ^atomics/rmw/usub_sat/i32/monotonic/device/global", &[])
        .ended(2)
        .said("1 unsupported");
}

#[test]
#[ignore = "needs llc-22 and clang-23"]
fn every_optimisation_level_works_with_llc_and_clang() {
    let sandbox = Sandbox::new();
    let words = "add.ll --compiler llc-22 --compiler clang-23 --opt 0 --opt 3 --opt full";
    sandbox.write("add.ll", ADD).run(words, &[]).ended(0).said("6 cases: 6 pass");
}

#[test]
#[ignore = "needs ptxas"]
fn ptxas_rejects_only_the_guilty_case_of_a_batch() {
    let sandbox = Sandbox::new();
    let compiler = crate::sandbox::edited(r"/envreg7/s/mov\.b32/mov.ftz.b32/");
    sandbox
        .warpcheck(
            "run --out out --ptxas ptxas --filter ^registers/envreg[6-8]$ --compiler",
            &[&compiler],
        )
        .ended(1);
    assert_eq!(
        sandbox.verdicts(),
        ["registers/envreg6 pass", "registers/envreg7 invalid-ptx", "registers/envreg8 pass"]
    );
}

#[test]
#[ignore = "needs llc-22 and ptxas"]
fn variables_that_do_not_fit_are_not_the_compilers_fault() {
    let sandbox = Sandbox::new();
    sandbox.write("big.ll", "@c = addrspace(4) global [70000 x i8] zeroinitializer");
    sandbox.warpcheck("run big.ll --out out --ptxas ptxas --compiler llc-22", &[]).ended(2);
    assert_eq!(sandbox.verdicts(), ["big.ll unchecked"]);
}

#[test]
#[ignore = "needs ptxas and ptxas-12"]
fn the_builtin_lowering_passes_every_suite() {
    let sandbox = Sandbox::new();
    sandbox.warpcheck("run --out out --ptxas ptxas --ptxas ptxas-12", &[]).ended(0);
    for case in list(&sandbox.report("out")["cases"]) {
        assert!(case["verdict"] != "invalid", "{case}");
        let is_matrix = crate::sandbox::text(&case["id"]).starts_with("atomics/");
        assert!(
            !is_matrix
                || case["verdict"] == "pass" && list(&case["oracles"]).contains(&"ptxas".into()),
            "{case}"
        );
    }
}

#[test]
#[ignore = "needs llc-22, opt-22 and ptxas"]
fn debug_sections_stay_with_their_kernels() {
    let compiler = "cmd:opt-22 -passes=debugify < {in} | llc-22 -O0 -mcpu={sm} -mattr=+{ptx}";
    let words = "run --ptxas ptxas --out out --filter ^registers/envreg[5-8]$ --compiler";
    Sandbox::new().warpcheck(words, &[compiler]).ended(0).said("4 pass");
}
