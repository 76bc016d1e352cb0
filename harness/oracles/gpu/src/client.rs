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
    ///
    /// `stack_bytes` is for each thread, where the driver cannot tell. `time` does not include the
    /// driver's work on the code.
    pub fn launch(
        &mut self,
        launch: &Launch,
        stack_bytes: Option<u64>,
        time: Duration,
    ) -> Result<Result<Outputs, Trouble>, Error> {
        match self
            .ask(&Request::Prepare { kernel: launch.kernel.clone(), stack_bytes }, SETUP_TIME)?
        {
            Reply::Prepared => {}
            other => return Ok(Err(trouble_in(other))),
        }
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
        use Trouble::{Died, Fault, Hung, SlowJit};
        if !matches!(reply, Reply::Trouble(Fault(_) | Hung | SlowJit | Died)) {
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
        // Lazy loading would leave some of the work on a module to its first launch.
        command.env("CUDA_MODULE_LOADING", "EAGER");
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
        let Some(Ok(())) = self.child.stdin.as_mut().map(|pipe| pipe.write_all(&line)) else {
            return Ok(Reply::Trouble(Trouble::Died));
        };
        Ok(match (request, self.reply(time)?) {
            (Request::Load { .. } | Request::Prepare { .. }, Reply::Trouble(Trouble::Hung)) => {
                Reply::Trouble(Trouble::SlowJit)
            }
            (_, reply) => reply,
        })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_launch_that_gets_no_answer_is_a_kernel_that_does_not_end() {
        let child =
            Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let (_sender, replies) = mpsc::channel();
        let mut worker = Worker { child, replies, should_stop: || false };
        for (request, trouble) in [
            (Request::Load { ptx: String::new(), jit: Jit::Default }, Trouble::SlowJit),
            (Request::Prepare { kernel: "k".into(), stack_bytes: None }, Trouble::SlowJit),
            (Request::Launch(Launch::new("k", 1, 1, Vec::new())), Trouble::Hung),
        ] {
            assert_eq!(trouble_in(worker.ask(&request, Duration::ZERO).unwrap()), trouble);
        }
    }
}
