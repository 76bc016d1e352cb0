//! The devices that `--device` names.

use crate::Error;
use gpu::{Card, Gpu};
use std::{
    fmt,
    str::FromStr,
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceName {
    Sim,
    Gpu(u32),
}

impl FromStr for DeviceName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.strip_prefix("gpu:").map(str::parse)) {
            ("sim", _) => Ok(Self::Sim),
            ("gpu", _) => Ok(Self::Gpu(0)),
            (_, Some(Ok(index))) => Ok(Self::Gpu(index)),
            _ => Err(format!("unknown device `{text}`: write sim, gpu or gpu:N")),
        }
    }
}

impl fmt::Display for DeviceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sim => f.write_str("sim"),
            Self::Gpu(0) => f.write_str("gpu"),
            Self::Gpu(index) => write!(f, "gpu:{index}"),
        }
    }
}

/// Starts a worker on a GPU. The running program must answer to [`gpu::WORKER_COMMAND`].
pub fn open_gpu(ordinal: u32) -> Result<Gpu, Error> {
    let program = std::env::current_exe().map_err(Error::io("cannot find the running program"))?;
    Ok(Gpu::open(program, ordinal, toolchain::interrupted)?)
}

/// A worker's JIT uses one core, and takes far longer than the kernels do.
const WORKERS: usize = 4;

/// A GPU with a few workers, which threads take turns on.
pub(crate) struct SharedGpu {
    pub name: DeviceName,
    pub card: Card,
    ordinal: u32,
    first: Mutex<Gpu>,
    /// Each starts when the others are busy. `None` if the card takes no further process.
    further: [OnceLock<Option<Mutex<Gpu>>>; WORKERS - 1],
}

impl SharedGpu {
    pub(crate) fn open(ordinal: u32) -> Result<Self, Error> {
        let gpu = open_gpu(ordinal)?;
        let (name, card) = (DeviceName::Gpu(ordinal), gpu.card().clone());
        Ok(Self { name, card, ordinal, first: Mutex::new(gpu), further: Default::default() })
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Gpu> {
        let start = || open_gpu(self.ordinal).ok().map(Mutex::new);
        let further = self.further.iter().map_while(|slot| slot.get_or_init(start).as_ref());
        let mut workers = Vec::new();
        for worker in [&self.first].into_iter().chain(further) {
            match worker.try_lock() {
                Ok(idle) => return idle,
                Err(_) => workers.push(worker),
            }
        }
        let turn = rayon::current_thread_index().unwrap_or(0) % workers.len();
        workers[turn].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How evidence names it. The simulator never passes for hardware.
    pub(crate) fn label(&self) -> String {
        format!("{} ({})", self.name, self.card.name)
    }
}

impl From<gpu::Error> for Error {
    fn from(error: gpu::Error) -> Self {
        match error {
            gpu::Error::Interrupted => Self::Interrupted,
            other => Self::Gpu(other),
        }
    }
}
