//! Tests of the generator, with the interpreter as the judge, and of the interpreter on its kernels.

mod lli;
mod random;

use arbitrary::Unstructured;
use case::Case;
use launch::Random;
use warpcheck_random::{Generated, Generator};

fn kernels(generator: &Generator, count: u64) -> impl Iterator<Item = Generated> {
    (0..count).filter_map(|seed| {
        let entropy = Random::new(seed).bytes(4096);
        generator.generate(&format!("test/{seed}"), &mut Unstructured::new(&entropy)).ok()
    })
}

/// Panics unless the case is valid, and defined on its inputs.
fn sound_module(case: &Case) -> ir::Module {
    let module = ir::parse(&case.source).and_then(|it| ir::verify(&it).map(|()| it));
    let module = module.unwrap_or_else(|error| panic!("{error}\n{case}"));
    for trial in case.trials() {
        if let Err(stop) = interp::run(&module, &trial.launch, &interp::Options::default()) {
            panic!("{stop}\n{case}");
        }
    }
    module
}
