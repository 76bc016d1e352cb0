//! `warpcheck exec`.

use crate::{
    Status,
    config::ConfigFile,
    options::{LinkOptions, SourceOptions},
    terminal,
};
use anyhow::{Context, Result, bail};
use case::{Case, Language};
use catalog::Platform;
use clap::Args;
use gpu::Trouble;
use judge::DeviceName;
use launch::{Dim3, Environment, Launch, Outputs};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// Instructions. A kernel that is run by hand may be far longer than a test case.
const FUEL: u64 = 500_000_000;
const MAX_BUFFER_MIB: usize = 256;
const SHOWN_RACES: usize = 20;
const GPU_TIME: Duration = Duration::from_secs(30);

#[derive(Args)]
#[command(after_help = "\
Options that are left out are taken from the file's first LAUNCH header, if it has one.

Example:
  warpcheck exec add.ptx --block 4 --arg hex:01020304 --arg zeros:4 --arg u32:4")]
pub(crate) struct Exec {
    /// PTX to run; or LLVM IR or source, which is interpreted unless --device is given
    file: PathBuf,
    /// [default: the file's only kernel]
    #[arg(long)]
    kernel: Option<String>,
    /// Blocks in the grid [default: 1]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    grid: Option<Dim3>,
    /// Threads in a block [default: 1]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    block: Option<Dim3>,
    /// Blocks in a cluster
    #[arg(long, value_name = "X[,Y[,Z]]")]
    cluster: Option<Dim3>,
    /// Bytes of dynamic shared memory
    #[arg(long, value_name = "N")]
    shared: Option<u32>,
    /// One for each parameter: hex:BYTES, zeros:COUNT, file:PATH, ptr:argN, or a scalar such as i32:7
    #[arg(long = "arg", value_name = "ARG")]
    args: Vec<String>,
    /// sim, gpu or gpu:N
    #[arg(long)]
    device: Option<DeviceName>,
    /// Picks the simulator's schedule, and the values that hardware would pick
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Report data races too, and read-only loads of memory that the launch writes. The
    /// interpreter always does
    #[arg(long)]
    races: bool,
    #[command(flatten)]
    link: LinkOptions,
    #[command(flatten)]
    source: SourceOptions,
}

/// Replaces the launch's arguments.
fn set_args(launch: &mut Launch, texts: &[String]) -> Result<()> {
    (launch.args, launch.extra, launch.pointers, launch.images) = Default::default();
    for text in texts {
        launch.add_arg(text, Path::new(""))?;
        if launch.buffer_bytes() > MAX_BUFFER_MIB << 20 {
            bail!("the buffers together hold more than the limit of {MAX_BUFFER_MIB} MiB");
        }
    }
    Ok(())
}

fn on_gpu(ordinal: u32, ptx: &str, module: &ptx::Module, launch: &Launch) -> Result<Ending> {
    gpu::check_launch(launch)?;
    let mut gpu = judge::open_gpu(ordinal)?;
    // The driver takes it on trust that the arguments fit the kernel.
    sim::Program::new(module).map_or(Ok(()), |program| program.check(launch))?;
    let stack_bytes = judge::stack_for(module, launch)?;
    let log = gpu.load(ptx, gpu::Jit::Default)??;
    log.lines().for_each(terminal::remark);
    match gpu.launch(launch, stack_bytes, GPU_TIME)? {
        Ok(outputs) => Ok(Ok(outputs)),
        Err(fault @ (Trouble::Fault(_) | Trouble::Overran { .. } | Trouble::Hung)) => {
            Ok(Err(format!("on {}: {fault}", gpu.card().name)))
        }
        Err(trouble) => Err(trouble.into()),
    }
}

/// A line for each pair of instructions that race.
fn describe_races(races: &[sim::Race]) -> String {
    let shown = races.iter().take(SHOWN_RACES).map(ToString::to_string);
    let more = (races.len() > SHOWN_RACES).then(|| "and more races".into());
    shown.chain(more).collect::<Vec<_>>().join("\n")
}

/// What the kernel printed comes before its buffers, which start on a line of their own.
fn show_printed(text: &[u8]) -> Result<()> {
    let ending = if text.last().is_some_and(|&last| last != b'\n') { "\n" } else { "" };
    terminal::print_verbatim(&format!("{}{ending}", String::from_utf8_lossy(text)))
}

fn with_progress<T>(launch: impl FnOnce() -> T) -> T {
    let _line = terminal::progress_line();
    launch()
}

/// The buffers, or what the kernel did wrong.
type Ending = Result<Outputs, String>;

impl Exec {
    pub(super) fn run(self) -> Result<Status> {
        let build = self.source.build(&ConfigFile::default());
        let case =
            judge::complete_source(judge::read_linked_case(&self.file, &self.link.links)?, &build)?;
        match self.execute(&case)? {
            Ok(outputs) => {
                let buffers =
                    outputs.iter().enumerate().filter_map(|(n, it)| Some((n, it.as_ref()?)));
                for (n, bytes) in buffers {
                    for text in [&format!("arg{n}=hex:"), &const_hex::encode(bytes), "\n"] {
                        terminal::print_verbatim(text)?;
                    }
                }
                Ok(Status::Clean)
            }
            Err(fault) => {
                terminal::remark(&format!("{}: {fault}", case.id));
                Ok(Status::Findings)
            }
        }
    }

    fn execute(&self, case: &Case) -> Result<Ending> {
        let platform = case.target.unwrap_or(Platform::DEFAULT);
        let module = match judge::source_options(case, platform) {
            Some(mut options) => {
                options.for_ptx = true;
                judge::read_ir(&case.id, &judge::source_ir(case, &options)?)?
            }
            None if case.language == Language::Ptx => return self.on_device(case, &case.source),
            None => judge::read_ir(&case.id, &case.source)?,
        };
        if self.device.is_some() {
            let options = lower::Options { warp_size: platform.warp_size(), ..Default::default() };
            let ptx = lower::lower_with(&module, super::target_for(case, &module), &options)
                .with_context(|| case.id.clone())?;
            return self.on_device(case, &ptx);
        }
        let kernels = module.functions.iter().filter(|it| it.is_kernel() && !it.is_declaration());
        let launch = self.launch(case, kernels.map(|kernel| kernel.name.as_str()).collect())?;
        let options = interp::Options {
            environment: Some(Environment { seed: self.seed }),
            sm: platform.ptx_target().arch.sm,
            warp_size: platform.warp_size(),
            stand_ins: None,
            fuel: interp::fuel_for(&launch),
            ..interp::Options::default()
        };
        match with_progress(|| interp::run(&module, &launch, &options)) {
            Ok(run) => show_printed(&run.calls.printed()).map(|()| Ok(run.allowed.example())),
            Err(stop @ (interp::Stop::Undefined(_) | interp::Stop::OutOfFuel(_))) => {
                Ok(Err(stop.to_string()))
            }
            Err(stop) => bail!("{}: {stop}", case.id),
        }
    }

    fn on_device(&self, case: &Case, ptx: &str) -> Result<Ending> {
        let module = judge::read_ptx(&case.id, ptx)?;
        let launch = self.launch(case, module.kernels().collect())?;
        match self.device.unwrap_or(DeviceName::Sim) {
            DeviceName::Sim => self.simulate(&module, &launch).with_context(|| case.id.clone()),
            DeviceName::Gpu(_) if self.races => bail!("--races needs the simulator, not a GPU"),
            DeviceName::Gpu(ordinal) => {
                on_gpu(ordinal, ptx, &module, &launch).with_context(|| case.id.clone())
            }
        }
    }

    fn simulate(&self, module: &ptx::Module, launch: &Launch) -> Result<Ending> {
        let console = sim::Console::default();
        let options = sim::Options {
            console: Some(console.clone()),
            seed: self.seed,
            environment: Environment { seed: self.seed },
            alignment: sim::Alignment::Sixteen,
            fuel: FUEL,
            races: self.races,
            ..sim::Options::default()
        };
        let result = sim::Program::new(module)
            .and_then(|program| with_progress(|| program.run(launch, &options)));
        show_printed(&console.take())?;
        match result {
            Ok(run) if run.races.is_empty() => Ok(Ok(run.outputs)),
            Ok(run) => Ok(Err(describe_races(&run.races))),
            Err(error @ (sim::Error::Fault(_) | sim::Error::OutOfFuel(_))) => {
                Ok(Err(error.to_string()))
            }
            Err(error) => Err(error.into()),
        }
    }

    fn launch(&self, case: &Case, kernels: Vec<&str>) -> Result<Launch> {
        let is_chosen =
            |launch: &&Launch| self.kernel.as_ref().is_none_or(|it| *it == launch.kernel);
        let header = case.trials().iter().map(|trial| &trial.launch).find(is_chosen);
        let base = match (header, self.kernel.as_deref(), &kernels[..]) {
            (Some(header), ..) => header.clone(),
            (_, Some(kernel), _) | (_, None, &[kernel]) => Launch::new(kernel, 1, 1, Vec::new()),
            (_, None, []) => bail!("{} has no kernel", case.id),
            (_, None, _) => bail!("{}: choose one with --kernel: {}", case.id, kernels.join(", ")),
        };
        let mut launch = Launch {
            grid: self.grid.unwrap_or(base.grid),
            block: self.block.unwrap_or(base.block),
            cluster: self.cluster.or(base.cluster),
            dynamic_shared: self.shared.unwrap_or(base.dynamic_shared),
            ..base
        };
        if !self.args.is_empty() {
            set_args(&mut launch, &self.args)?;
        }
        launch.check_shape()?;
        launch.check_pointers()?;
        Ok(launch)
    }
}
