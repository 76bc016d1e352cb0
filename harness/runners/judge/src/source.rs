//! Cases in C, CUDA and OpenCL C: what the built-in front end makes of them.

use crate::Error;
use case::{Case, Execution, Language};
use catalog::Platform;
use frontend::{Compiled, ErrorKind, Options};
use toolchain::{Compiler, Source};

/// The front end's options for a case, if it is source.
pub fn source_options(case: &Case, platform: Platform) -> Option<Options> {
    let language = match case.language {
        Language::C => frontend::Language::C,
        Language::Cuda => frontend::Language::Cuda,
        Language::OpenCl => frontend::Language::OpenCl,
        Language::Llvm | Language::Ptx => return None,
    };
    Some(Options::new(language, platform))
}

/// Runs the built-in front end.
pub fn compile_source(case: &Case, options: &Options) -> Result<Compiled, Error> {
    frontend::compile(&case.source, options).map_err(|error| located(case, error))
}

fn located(case: &Case, error: frontend::Error) -> Error {
    Error::malformed(&case.id, &case.source, error.fault)
}

/// Fills in what the author of a source file may leave out: a target that has its builtins, and
/// the mangled name of a kernel.
pub fn complete_source(mut case: Case) -> Result<Case, Error> {
    let (may_choose, mut tried) = (case.target.is_none(), Vec::new());
    let compiled = loop {
        let platform = case.target.unwrap_or(Platform::DEFAULT);
        let Some(options) = source_options(&case, platform) else { return Ok(case) };
        tried.push(platform);
        match frontend::compile(&case.source, &options) {
            Err(frontend::Error { kind: ErrorKind::Target(least), .. })
                if may_choose && !tried.contains(&least) =>
            {
                case.target = Some(least);
            }
            other => break other.map_err(|error| located(&case, error))?,
        }
    };
    if let Execution::Trials(trials) = &mut case.execution {
        for kernel in trials.iter_mut().map(|trial| &mut trial.launch.kernel) {
            let mut named = compiled.kernels.iter().filter(|(name, _)| name == kernel);
            if let (Some((_, symbol)), None) = (named.next(), named.next()) {
                kernel.clone_from(symbol);
            }
        }
    }
    Ok(case)
}

/// The source, and the IR that the interpreter and the PTX back ends get.
pub(crate) fn prepare(
    mut options: Options,
    case: &Case,
    compiler: Option<&dyn Compiler>,
) -> Result<(Source, String), frontend::Error> {
    options.least_scopes = compiler.is_some_and(Compiler::reads_source);
    let native = frontend::compile(&case.source, &options)?;
    let source = Source { language: options.language, native };
    let ir = match options.platform {
        Platform::Nvptx(_) => source.native.llvm.clone(),
        _ => frontend::compile(&case.source, &Options { for_ptx: true, ..options })?.llvm,
    };
    Ok((source, respelled(ir, compiler.and_then(|it| it.release().llvm_major))))
}

/// Gives `__syncthreads` the name that an older LLVM knows.
fn respelled(ir: String, llvm_major: Option<u32>) -> String {
    const BARRIER: &str = "llvm.nvvm.barrier.cta.sync.aligned.all";
    match catalog::intrinsic(BARRIER).zip(llvm_major) {
        Some((barrier, major)) if !barrier.in_llvm(major) => {
            ir.replace(BARRIER, "llvm.nvvm.bar.sync")
        }
        _ => ir,
    }
}
