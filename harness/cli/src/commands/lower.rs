//! `warpcheck lower`.

use crate::{Status, terminal};
use anyhow::{Context, Result, bail};
use case::Language;
use catalog::Platform;
use clap::{Args, ValueEnum};
use std::path::PathBuf;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  warpcheck lower kernel.ll --target sm_70\n  warpcheck lower kernel.cu --emit cir"
)]
pub(crate) struct Lower {
    /// LLVM IR, or C, CUDA or OpenCL C
    file: PathBuf,
    /// [default: the file's own, else sm_90:ptx87]
    #[arg(long)]
    target: Option<Platform>,
    /// The stage to print
    #[arg(long, value_enum, default_value_t = Stage::Ptx)]
    emit: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Stage {
    Cir,
    Llvm,
    Ptx,
}

impl Lower {
    pub(super) fn run(self) -> Result<Status> {
        let case = engine::read_case(&self.file)?;
        let platform = self.target.or(case.target).unwrap_or(Platform::DEFAULT);
        let ptx_of = |ir: &str| -> Result<String> {
            let module = engine::read_ir(&case.id, ir)?;
            lower::lower(&module, platform.ptx_target()).with_context(|| case.id.clone())
        };
        let text = match (case.language, self.emit) {
            (Language::Ptx, _) => bail!("{} is PTX already", case.id),
            (Language::Llvm, Stage::Cir) => bail!("{} is LLVM IR, which comes after CIR", case.id),
            (Language::Llvm, Stage::Llvm) => engine::read_ir(&case.id, &case.source)?.to_string(),
            (Language::Llvm, Stage::Ptx) => ptx_of(&case.source)?,
            (_, Stage::Cir) => engine::compile_source(&case, platform)?.cir,
            (_, Stage::Llvm) => engine::compile_source(&case, platform)?.llvm,
            (_, Stage::Ptx) => ptx_of(&engine::compile_source(&case, platform)?.llvm)?,
        };
        terminal::print_verbatim(&text).map(|()| Status::Clean)
    }
}
