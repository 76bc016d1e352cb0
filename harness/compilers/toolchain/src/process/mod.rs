//! Runs tools that may misbehave, under limits of time, memory and output.
//!
//! A tool gets a process group and a scratch folder of its own. When it ends, for whatever reason,
//! all that it started is killed, and the folder goes with its [`Scratch`].

mod family;
mod scratch;
mod transcript;
mod usage;

pub use scratch::{Scratch, abandon};
pub use usage::cpu_time;

use std::{
    fmt,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Stops every running tool and refuses new ones. Tools are in process groups of their own, so a
/// terminal's Ctrl-C does not reach them.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

/// Whether [`interrupt`] has been called.
pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// What a tool may use before it is killed.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// By the clock.
    pub time: Duration,
    /// Resident bytes of the tool and all that it started. Address space is not limited, because builds
    /// with a sanitizer reserve terabytes.
    pub memory: u64,
    /// Bytes in the scratch folder, the log among them.
    pub output: u64,
}

impl Limits {
    /// The usual limits of memory and output.
    pub const fn with_time(time: Duration) -> Self {
        Self { time, memory: 4 << 30, output: 256 << 20 }
    }
}

/// How a tool ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// By itself, with this status.
    Exit(i32),
    /// By a signal that warpcheck did not send.
    Signal(i32),
    /// Past [`Limits::time`].
    OutOfTime,
    /// Past [`Limits::memory`].
    OutOfMemory,
    /// Past [`Limits::output`].
    TooMuchOutput,
    /// It ended well, but with more output than its caller can take in.
    TooMuchToRead,
    /// By [`interrupt`].
    Interrupted,
}

/// A tool that has run.
#[derive(Clone, Debug)]
pub struct Finished {
    /// How it ended.
    pub end: End,
    /// Standard output and error, without the scratch folder's path.
    pub log: String,
}

impl Finished {
    /// Whether it exited with status 0.
    pub fn succeeded(&self) -> bool {
        self.end == End::Exit(0)
    }
}

/// Keeps tools that crash from writing core files, which would be slow and would stay behind.
pub fn disable_core_files() {
    let none = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a live local. On failure the old limit stays, which is harmless.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &none) };
}

/// Makes a write beyond `ulimit -f` fail as on a full disk, and not end the process. Unlike
/// ignoring the signal, this does not pass on to tools.
pub fn survive_file_size_limit() {
    extern "C" fn do_nothing(_: libc::c_int) {}
    // SAFETY: a handler that does nothing is safe to run at any moment.
    unsafe { libc::signal(libc::SIGXFSZ, do_nothing as *const () as libc::sighandler_t) };
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exit(status) => write!(f, "exited with status {status}"),
            Self::Signal(libc::SIGABRT) => f.write_str("aborted"),
            Self::Signal(libc::SIGSEGV) => f.write_str("died of a segmentation fault"),
            Self::Signal(signal) => write!(f, "died of signal {signal}"),
            Self::OutOfTime => f.write_str("did not finish in time"),
            Self::OutOfMemory => f.write_str("was killed for using too much memory"),
            Self::TooMuchOutput => f.write_str("was killed for writing too much output"),
            Self::TooMuchToRead => f.write_str("wrote more than warpcheck reads"),
            Self::Interrupted => f.write_str("was interrupted"),
        }
    }
}
