//! The whole path through cudarc, with the simulator standing in for the driver.

use crate::sandbox::{ADD, Sandbox, edited, list, repository, text};

fn ptx_case(name: &str, body: &str) -> String {
    format!(
        "// LAUNCH: {name}\n// ARG: zeros:4\n// EXPECT: arg0=hex:07000000
.version 8.7\n.target sm_90\n.address_size 64
.visible .entry {name}(.param .u64 out) {{
  .reg .b64 %p;\n  .reg .b32 %x;\n  ld.param.u64 %p, [out];\n  mov.b32 %x, 7;
  st.global.u32 [%p], %x;\n  {body}\n  ret;\n}}\n"
    )
}

#[test]
fn a_device_that_is_not_there_is_one_line_and_status_2() {
    let ran = Sandbox::with_driver().run("--device gpu:7", &[]).ended(2).said("there is no gpu:7");
    assert_eq!(ran.stderr.lines().count(), 1);
}

#[test]
fn the_simulator_is_never_counted_as_hardware() {
    let sandbox = Sandbox::with_driver();
    let filter =
        "^(atomics/(rmw/fadd|cmpxchg)/(f16|i8)/.*seq_cst/cluster/|registers/(tid|clusterid))";
    sandbox.run("--device sim --device gpu --filter", &[filter]).ended(0);
    let report = sandbox.report("out");
    assert!(text(&report["devices"][1]["description"]).starts_with("warpcheck simulator"));
    assert_eq!(report["devices"][1]["hardware"], false);
    for case in list(&report["cases"]) {
        assert!(
            case["verdict"] == "pass" && list(&case["oracles"]).contains(&"gpu".into()),
            "{case}"
        );
        assert_eq!(case["depth"], "simulated");
    }
    sandbox.run("--device gpu --record kept", &[]).ended(2).said("only a real GPU");
    assert!(!sandbox.path("kept").exists());
}

#[test]
fn a_fault_or_a_hang_costs_one_case() {
    let sandbox = Sandbox::with_driver();
    for (name, body) in [
        ("a", ""),
        ("b", "st.global.u32 [%p+2], %x;"),
        ("c", ""),
        ("d", "again: bra again;"),
        ("e", "st.global.u32 [%p+4], %x;"),
        ("f", ""),
    ] {
        sandbox.write(&format!("cases/{name}.ptx"), ptx_case(name, body));
    }
    sandbox.write("cases/g.ptx", ptx_case("g", "").replace("sm_90", "sm_100"));
    sandbox
        .run("cases --device gpu --timeout 2s", &[])
        .ended(1)
        .said("MISALIGNED_ADDRESS")
        .said("cannot run sm_100");
    let expected = ["a pass", "b fault", "c pass", "d timeout", "e fault", "f pass", "g unchecked"];
    assert_eq!(
        sandbox.verdicts(),
        expected.map(|line| format!("cases/{}", line.replace(' ', ".ptx ")))
    );
}

#[test]
fn a_wrong_value_on_both_devices_points_at_the_compiler() {
    let sandbox = Sandbox::with_driver();
    let ran = sandbox
        .write("add.ll", ADD)
        .run("add.ll --device sim --device gpu --compiler", &[&edited("s/add\\./sub./")]);
    ran.ended(1).said("The evidence points at the compiler");
    assert_eq!(sandbox.verdicts(), ["add.ll wrong-value"]);
}

#[test]
fn witnesses_are_run_under_stress() {
    let sandbox = Sandbox::with_driver();
    let words = "--device gpu --filter ^atomics/rmw/add/i32/acquire/device/global --compiler";
    sandbox.run(words, &[&edited("s/acquire/relaxed/")]).ended(1);
    let observed = &sandbox.report("out")["findings"][0]["evidence"]["witness"]["observed"];
    assert!(
        text(observed).contains("(warpcheck simulator) showed this outcome in 0 of"),
        "{observed}"
    );
}

#[test]
fn a_bundle_carries_its_compilers_faults_to_a_bare_machine() {
    let builder = Sandbox::new();
    let words =
        "--bundle packed --filter ^atomics/rmw/u?max/i32/monotonic/device/global --compiler";
    builder.run(words, &[&edited(r"s/max\.u32/max.s32/")]).ended(1).said("2 compiled cases");
    let bundle = std::fs::read(builder.path("packed")).unwrap();

    let bare = Sandbox::with_driver();
    let mut command = bare.write("packed", &bundle).command(crate::sandbox::BINARY);
    let output =
        command.env("PATH", "").args("run packed --device gpu --out out".split(' ')).output();
    crate::sandbox::Ran::from(output.unwrap()).ended(1);
    assert_eq!(bare.verdicts(), builder.verdicts());
    assert_eq!(bare.report("out")["compilers"], builder.report("out")["compilers"]);

    let mut damaged = bundle;
    *damaged.iter_mut().nth_back(20).unwrap() ^= 1;
    bare.write("packed", damaged).run("packed", &[]).ended(2).said("damaged");
}

#[test]
fn exec_runs_on_the_gpu() {
    let sandbox = Sandbox::with_driver();
    sandbox
        .write("k.ptx", ptx_case("k", ""))
        .warpcheck("exec k.ptx --device gpu", &[])
        .ended(0)
        .said("arg0=hex:07000000");
    sandbox
        .warpcheck("exec k.ptx --device gpu --arg zeros:4 --arg u32:1", &[])
        .ended(2)
        .said("takes 1 argument");
    sandbox
        .write("k.ptx", ptx_case("k", "trap;"))
        .warpcheck("exec k.ptx --device gpu", &[])
        .ended(1)
        .said("LAUNCH_FAILED");
}

#[test]
fn a_driver_that_is_older_than_the_module_still_runs_it() {
    Sandbox::with_driver()
        .write("k.ptx", ptx_case("k", "").replace("8.7", "9.9"))
        .warpcheck("exec k.ptx --device gpu", &[])
        .ended(0)
        .said("loaded as PTX 9.1")
        .said("arg0=hex:07000000");
}

#[test]
fn a_value_that_is_free_on_hardware_does_not_point_at_the_simulator() {
    let sandbox = Sandbox::with_driver();
    let words = "--device sim --device gpu --filter ^registers/envreg$ --compiler";
    sandbox.run(words, &[&edited("s/envreg7/envreg8/")]).ended(1);
    assert_eq!(sandbox.report("out")["findings"][0]["signature"], "registers/envreg");
}

#[test]
fn the_hardware_check_archives_its_report() {
    let sandbox = Sandbox::with_driver();
    sandbox
        .warpcheck("hardware-check --filter ^registers/lane --out check", &[])
        .ended(0)
        .said("nothing was recorded");
    assert!(
        sandbox.path("check/report.tar.gz").exists() && !sandbox.path("check/recordings").exists()
    );
}

#[test]
fn the_hardware_check_picks_a_target_that_the_card_has() {
    let sandbox = Sandbox::with_driver();
    let words = "hardware-check --filter ^(registers/lane|atomics/rmw/add/i32/seq_cst/.*/global) --out check";
    for (card, target) in [("sm_61", "sm_61"), ("sm_86", "sm_86"), ("sm_120", "sm_90")] {
        let mut command = sandbox.command(crate::sandbox::BINARY);
        let output = command.env("WARPCHECK_CUDA_ARCH", card).args(words.split(' ')).output();
        crate::sandbox::Ran::from(output.unwrap()).ended(0);
        for case in list(&sandbox.report("check/report")["cases"]) {
            assert!(text(&case["target"]).starts_with(target), "{case}");
            assert!(
                case["verdict"] == "pass" && list(&case["oracles"]).contains(&"gpu".into()),
                "{case}"
            );
        }
    }
}

fn check_recording(path: &std::path::Path, is_of_hardware: bool) {
    let agreement = judge::check_recording(path).unwrap();
    assert!(
        agreement.card.is_hardware() == is_of_hardware && agreement.launches > 0,
        "{agreement:?}"
    );
    assert_eq!(agreement.disagreements, [""; 0], "{}", path.display());
}

/// This file is not from hardware. `run --device gpu --record` made it through warpcheck's own driver
/// library, with the refusal to record that device switched off.
#[test]
fn the_simulator_agrees_with_a_recording_of_its_driver_library() {
    check_recording(
        &repository().join("harness/cli/tests/cli/warpcheck-simulator.recording"),
        false,
    );
}

/// Until there is a recording, this holds the README to saying so.
#[test]
fn the_simulator_agrees_with_the_recorded_hardware() {
    let files = std::fs::read_dir(repository().join("corpus/hardware"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let recordings: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|it| it == "recording")).collect();
    recordings.iter().for_each(|path| check_recording(path, true));
    assert!(recordings.iter().map(|path| path.metadata().unwrap().len()).sum::<u64>() < 5 << 20);
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    assert_eq!(readme.contains("has not yet run on hardware"), recordings.is_empty());
}

#[test]
fn a_kernel_that_does_not_fit_its_launch_is_never_started() {
    let sandbox = Sandbox::with_driver();
    sandbox.write("add.ll", ADD);
    for (sed, why) in [
        (r"s/\.entry /&other_/", "no kernel named"),
        (r"s/\.param \.u64 \w+_param_1$/&, .param .u64 more/", "takes 3 arguments"),
        (r"s/\.param \.u64 \w+_param_1$/&[2]/", "its parameter takes 16"),
    ] {
        sandbox.run("add.ll --device gpu --compiler", &[&edited(sed)]).ended(1).said(why);
        assert_eq!(sandbox.verdicts(), ["add.ll invalid-ptx"]);
    }
}

#[test]
fn a_stack_that_the_card_cannot_give_is_no_fault() {
    let sandbox = Sandbox::with_driver();
    let body = |count| "alloca.u64 %p, 300000; ".repeat(count);
    sandbox.write("fits.ptx", ptx_case("k", &body(1))).write("large.ptx", ptx_case("k", &body(2)));
    sandbox.run("fits.ptx large.ptx --device gpu", &[]).said("cuCtxSetLimit");
    assert_eq!(sandbox.verdicts(), ["fits.ptx pass", "large.ptx unchecked"]);
}
