//! The devices that `--device` names.

use crate::Error;
use gpu::{Card, Gpu};
use std::{
    fmt,
    str::FromStr,
    sync::{Mutex, MutexGuard, PoisonError},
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
    Ok(Gpu::open(program, ordinal)?)
}

/// A GPU that threads take turns on.
pub(crate) struct SharedGpu {
    pub name: DeviceName,
    pub card: Card,
    gpu: Mutex<Gpu>,
}

impl SharedGpu {
    pub(crate) fn open(ordinal: u32) -> Result<Self, Error> {
        let gpu = open_gpu(ordinal)?;
        Ok(Self { name: DeviceName::Gpu(ordinal), card: gpu.card().clone(), gpu: Mutex::new(gpu) })
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Gpu> {
        self.gpu.lock().unwrap_or_else(PoisonError::into_inner)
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
            other => Self::Usage(other.to_string()),
        }
    }
}
