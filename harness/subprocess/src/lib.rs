//! Runs tools that may misbehave, under limits of time, memory and output.
//!
//! A tool gets a process group and a scratch folder of its own. When it ends, for whatever reason,
//! the whole group is killed, and the folder goes with its [`Scratch`].

mod usage;

pub use usage::cpu_time;

use process_control::{ChildExt, Control};
use std::{
    fmt,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

const POLL: Duration = Duration::from_millis(50);
/// How much of each end of a long log is kept.
const LOG_END_BYTES: u64 = 128 << 10;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Stops every running tool and refuses new ones. Tools are in process groups of their own, so a
/// terminal's Ctrl-C does not reach them.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// Resident bytes of the whole process group. Address space is not limited, because builds
    /// with a sanitizer reserve terabytes.
    pub memory: u64,
    /// Bytes in the scratch folder, the log among them.
    pub output: u64,
}

impl Limits {
    pub const fn with_time(time: Duration) -> Self {
        Self { time, memory: 4 << 30, output: 256 << 20 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exit(i32),
    Signal(i32),
    OutOfTime,
    OutOfMemory,
    TooMuchOutput,
    Interrupted,
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub end: End,
    /// Standard output and error, without the scratch folder's path.
    pub log: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.end == End::Exit(0)
    }
}

/// A temporary folder for a tool's inputs and outputs.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        tempfile::Builder::new().prefix("warpcheck-").tempdir().map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Runs `command` with no input. An error means that it could not be started.
    pub fn run(&self, command: &mut Command, limits: Limits) -> io::Result<Finished> {
        let log_path = self.path().join("log");
        let log = File::create(&log_path)?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let end = self.run_redirected(command, limits)?;
        Ok(Finished { end, log: self.read_log(&log_path)? })
    }

    /// Runs `command` with the streams that it already has.
    pub fn run_redirected(&self, command: &mut Command, limits: Limits) -> io::Result<End> {
        if interrupted() {
            return Ok(End::Interrupted);
        }
        let mut child = command.env("TMPDIR", self.path()).process_group(0).spawn()?;
        let end = self.supervise(&mut child, limits);
        kill_group(&mut child);
        end
    }

    /// Both ends of a file of output, without the scratch folder's path.
    pub fn read_log(&self, path: &Path) -> io::Result<String> {
        Ok(read_ends(path)?.replace(&format!("{}/", self.path().display()), ""))
    }

    fn supervise(&self, child: &mut Child, limits: Limits) -> io::Result<End> {
        let start = Instant::now();
        loop {
            let status = child.controlled().time_limit(POLL).wait()?;
            if usage::folder_bytes(self.path()) > limits.output {
                return Ok(End::TooMuchOutput);
            }
            if let Some(status) = status {
                return Ok(match status.signal() {
                    Some(signal) => End::Signal(signal),
                    None => End::Exit(status.code().unwrap_or(-1) as i32),
                });
            }
            if interrupted() {
                return Ok(End::Interrupted);
            }
            if start.elapsed() > limits.time {
                return Ok(End::OutOfTime);
            }
            if usage::resident_bytes(child.id()) > limits.memory {
                return Ok(End::OutOfMemory);
            }
        }
    }
}

/// Kills a child that leads a process group, with all that it started, and reaps it.
pub fn kill_group(child: &mut Child) {
    // SAFETY: killpg takes no pointers. It fails harmlessly when the group has already gone.
    unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
    let _ = child.wait();
}

/// Keeps tools that crash from writing core files, which would be slow and would stay behind.
pub fn disable_core_files() {
    let none = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a live local. On failure the old limit stays, which is harmless.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &none) };
}

fn read_ends(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    if file.metadata()?.len() > 2 * LOG_END_BYTES {
        file.by_ref().take(LOG_END_BYTES).read_to_end(&mut bytes)?;
        bytes.extend_from_slice(b"\n[...]\n");
        file.seek(SeekFrom::End(-(LOG_END_BYTES as i64)))?;
    }
    file.take(2 * LOG_END_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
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
            Self::Interrupted => f.write_str("was interrupted"),
        }
    }
}
