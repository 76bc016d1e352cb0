//! Starts, asks and replaces the worker.

use crate::protocol::{Card, Jit, Reply, Request, Trouble};
use launch::{Launch, Outputs};
use std::{
    io::{self, BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

/// The program that [`Gpu::open`] is given must call [`serve`](crate::serve) when its arguments are
/// this word and a device's number.
pub const WORKER_COMMAND: &str = "gpu-worker";

/// For making a context, which is slow on a cold card, and for the JIT.
const SETUP_TIME: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(100);

/// Why no more work can be done on the device.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no CUDA driver or no such GPU, as this says.
    #[error("{0}")]
    Unavailable(String),
    /// The worker process could not be started.
    #[error("cannot start the GPU worker: {0}")]
    Start(io::Error),
    /// The user stopped the run.
    #[error("interrupted")]
    Interrupted,
}

/// One GPU, reached through a worker process so that no kernel can take warpcheck down.
pub struct Gpu {
    program: PathBuf,
    ordinal: u32,
    should_stop: fn() -> bool,
    card: Card,
    worker: Option<Worker>,
    /// What a new worker must load before it can launch.
    module: Option<Request>,
}

impl Gpu {
    /// Starts a worker. `should_stop` is asked whenever a reply keeps it waiting.
    pub fn open(program: PathBuf, ordinal: u32, should_stop: fn() -> bool) -> Result<Self, Error> {
        let (worker, card) = Worker::start(&program, ordinal, should_stop)?;
        Ok(Self { program, ordinal, should_stop, card, worker: Some(worker), module: None })
    }

    /// What the CUDA driver says of it.
    pub fn card(&self) -> &Card {
        &self.card
    }

    /// Compiles the module that later launches use, and returns the JIT's log.
    pub fn load(&mut self, ptx: &str, jit: Jit) -> Result<Result<String, Trouble>, Error> {
        let request = Request::Load { ptx: ptx.into(), jit };
        self.module = None;
        Ok(match self.ask(&request, SETUP_TIME)? {
            Reply::Loaded(log) => {
                self.module = Some(request);
                Ok(log)
            }
            other => Err(trouble_in(other)),
        })
    }

    /// Runs a kernel of the loaded module. The inner error is the kernel's, and the outer warpcheck's.
    pub fn launch(
        &mut self,
        launch: &Launch,
        time: Duration,
    ) -> Result<Result<Outputs, Trouble>, Error> {
        Ok(match self.ask(&Request::Launch(launch.clone()), time)? {
            Reply::Outputs(outputs) => Ok(outputs),
            other => Err(trouble_in(other)),
        })
    }

    fn ask(&mut self, request: &Request, time: Duration) -> Result<Reply, Error> {
        let mut worker = match self.worker.take() {
            Some(worker) => worker,
            None => {
                let (mut worker, _) = Worker::start(&self.program, self.ordinal, self.should_stop)?;
                match self.module.as_ref().map(|load| worker.ask(load, SETUP_TIME)).transpose()? {
                    Some(trouble @ Reply::Trouble(_)) => return Ok(trouble),
                    _ => worker,
                }
            }
        };
        let reply = worker.ask(request, time)?;
        if !matches!(reply, Reply::Trouble(Trouble::Fault(_) | Trouble::Hung | Trouble::Died)) {
            self.worker = Some(worker);
        }
        Ok(reply)
    }
}

fn trouble_in(reply: Reply) -> Trouble {
    if let Reply::Trouble(trouble) = reply { trouble } else { Trouble::Died }
}

struct Worker {
    child: Child,
    replies: Receiver<Reply>,
    should_stop: fn() -> bool,
}

impl Worker {
    fn start(
        program: &Path,
        ordinal: u32,
        should_stop: fn() -> bool,
    ) -> Result<(Self, Card), Error> {
        let mut command = Command::new(program);
        command.args([WORKER_COMMAND, &ordinal.to_string()]).process_group(0);
        // Thousands of one-off modules would push everything else out of the user's JIT cache.
        command.env("CUDA_CACHE_DISABLE", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(Error::Start)?;
        let (sender, replies) = mpsc::channel();
        let lines = child.stdout.take().into_iter().flat_map(|pipe| BufReader::new(pipe).lines());
        thread::spawn(move || {
            let mut replies = lines.map_while(|line| serde_json::from_str(&line.ok()?).ok());
            replies.try_for_each(|reply| sender.send(reply))
        });
        let mut worker = Self { child, replies, should_stop };
        match worker.reply(SETUP_TIME)? {
            Reply::Started(card) => Ok((worker, card.map_err(Error::Unavailable)?)),
            other => Err(Error::Unavailable(format!("CUDA did not start: {}", trouble_in(other)))),
        }
    }

    fn ask(&mut self, request: &Request, time: Duration) -> Result<Reply, Error> {
        let mut line = serde_json::to_vec(request).map_err(|error| Error::Start(error.into()))?;
        line.push(b'\n');
        match self.child.stdin.as_mut().map(|pipe| pipe.write_all(&line)) {
            Some(Ok(())) => self.reply(time),
            _ => Ok(Reply::Trouble(Trouble::Died)),
        }
    }

    fn reply(&mut self, time: Duration) -> Result<Reply, Error> {
        let start = Instant::now();
        loop {
            return Ok(match self.replies.recv_timeout(POLL) {
                Ok(reply) => reply,
                Err(RecvTimeoutError::Disconnected) => Reply::Trouble(Trouble::Died),
                Err(_) if (self.should_stop)() => return Err(Error::Interrupted),
                Err(_) if start.elapsed() > time => Reply::Trouble(Trouble::Hung),
                Err(_) => continue,
            });
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The worker starts no process of its own.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
