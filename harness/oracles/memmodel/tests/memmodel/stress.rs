//! Stress kernels, run on the simulator.

use crate::litmus::text;
use warpcheck_memmodel::litmus::Test;
use warpcheck_memmodel::stress::{Counts, SeenState, Stress};

const INSTANCES: u32 = 64;
const LAUNCHES: u32 = 24;

fn stress(threads: &[&str], outcome: &str, sm: u16) -> Stress {
    let test = Test::parse(&text(threads, &format!("exists ({outcome})"))).unwrap();
    Stress::new(&test, sm, INSTANCES).unwrap()
}

fn run(stress: &Stress, ptx: &str) -> Vec<SeenState> {
    let program = sim::Program::new(&ptx::parse(ptx).unwrap()).unwrap();
    let mut counts = Counts::default();
    for seed in 0..LAUNCHES {
        let options = sim::Options { seed: seed.into(), ..sim::Options::default() };
        let run = program.run(&stress.launch(seed), &options).unwrap();
        stress.count(&run.outputs, &mut counts).unwrap();
    }
    stress.seen_states(&counts).unwrap()
}

/// One thread with every kind of instruction.
const EVERYTHING: &str = "ld r0, 5; mul r1, r0, 3; st.release.cluster x, r1; fence.release.gpu; \
    red.acq_rel.sys.sub x, 2; red.relaxed.cta.max x, -1; atom.acquire.gpu.cas r2, x, 13, 20; fence.sc.sys; \
    bne r2, 13, LC0; atom.gpu.exch r3, y, 7; LC0:; ld.acquire.gpu r3, y; div r3, r3, 2";

#[test]
fn a_kernel_computes_what_its_test_does() {
    for sm in [60, 75, 90] {
        let stress = stress(&[EVERYTHING], r"x == 20 /\ P0:r3 == 3", sm);
        let (state, count) = (r"P0:r3 == 3 /\ x == 20".to_owned(), (INSTANCES * LAUNCHES).into());
        assert_eq!(
            run(&stress, stress.ptx()),
            [SeenState { state, count, is_sought: true, is_allowed: true }]
        );
    }
}

#[test]
fn threads_are_placed_as_the_test_says() {
    for (places, blocks, threads, cluster) in [
        (["cta 0,gpu 0", "cta 0,gpu 0"], 1, 64, None),
        (["cta 0,cluster 0,gpu 0", "cta 1,cluster 0,gpu 0"], 2, 32, Some(2.into())),
        (["cta 0,gpu 0", "cta 1,gpu 0"], 2, 32, None),
        (["cta 0,gpu 0", "cta 0,gpu 1"], 2, 32, None),
    ] {
        let [first, second] = places.map(|place| format!("{place}: atom.gpu.add r0, x, 1"));
        let stress = stress(&[&first, &second], "x == 2", 90);
        let launch = stress.launch(0);
        assert_eq!((launch.grid.x, launch.block.x, launch.cluster), (2 * blocks, threads, cluster));
        let states: Vec<_> =
            run(&stress, stress.ptx()).into_iter().map(|seen| seen.state).collect();
        assert_eq!(states, ["x == 2"]);
    }
}

#[test]
fn a_device_that_breaks_the_model_is_found_out() {
    let threads = ["st.weak y, 1; st.release.gpu x, 1", "ld.acquire.gpu r0, x; ld.weak r1, y"];
    let stress = stress(&threads, r"P1:r0 == 1 /\ P1:r1 == 0", 90);
    assert!(run(&stress, stress.ptx()).iter().all(|seen| seen.is_allowed && !seen.is_sought));

    let loses_a_store = stress.ptx().replace("st.global.b64 [%memory", "// [");
    assert!(run(&stress, &loses_a_store).iter().any(|seen| !seen.is_allowed && seen.is_sought));
}

#[test]
#[ignore = "needs ptxas-12"]
fn kernels_assemble() {
    let folder = tempfile::tempdir().unwrap();
    for sm in [60, 75, 90] {
        std::fs::write(folder.path().join("k.ptx"), stress(&[EVERYTHING], "x == 0", sm).ptx())
            .unwrap();
        let mut ptxas = std::process::Command::new("ptxas-12");
        let output =
            ptxas.current_dir(&folder).arg(format!("-arch=sm_{sm}")).arg("k.ptx").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
