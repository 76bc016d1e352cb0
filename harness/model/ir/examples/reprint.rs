//! Parses, verifies and prints the IR files that are named on the command line.

use std::{error::Error, process::ExitCode};

fn reprint(path: &str) -> Result<(), Box<dyn Error>> {
    let module = warpcheck_ir::parse(&String::from_utf8_lossy(&std::fs::read(path)?))?;
    warpcheck_ir::verify(&module)?;
    let limits = module.functions.iter().map(|function| &function.unsupported);
    for limit in limits.chain(module.globals.iter().map(|global| &global.unsupported)).flatten() {
        eprintln!("{path}: {limit}");
    }
    print!("{module}");
    Ok(())
}

fn main() -> ExitCode {
    let failed =
        |path: &String| reprint(path).inspect_err(|error| eprintln!("{path}:{error}")).is_err();
    ExitCode::from(u8::from(std::env::args().skip(1).filter(failed).count() > 0))
}
