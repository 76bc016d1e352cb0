//! A temporary folder, and the supervision of a tool that works in it.

use super::{End, Finished, Limits, family::Family, interrupted, transcript, usage};
use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    os::unix::{fs::symlink, process::ExitStatusExt},
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    sync::{
        Mutex, MutexGuard, PoisonError,
        mpsc::{self, Receiver},
    },
    thread,
    time::{Duration, Instant},
};
use tempfile::{NamedTempFile, TempDir};

const POLL: Duration = Duration::from_millis(50);
/// How much of each end of a long log is kept.
const LOG_END_BYTES: u64 = 128 << 10;
const PREFIX: &str = "warpcheck-";
const WAITER_STACK_BYTES: usize = 128 << 10;

/// What [`abandon`] has to clear away.
struct Open {
    families: Vec<Family>,
    paths: Vec<PathBuf>,
}

fn open() -> MutexGuard<'static, Open> {
    static OPEN: Mutex<Open> = Mutex::new(Open { families: Vec::new(), paths: Vec::new() });
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Kills every tool, removes every scratch folder and ends the process.
pub fn abandon(status: i32) -> ! {
    let open = open();
    open.families.iter().for_each(Family::kill);
    open.paths.iter().for_each(|path| drop(fs::remove_dir_all(path)));
    std::process::exit(status)
}

/// A temporary folder for a tool's inputs and outputs. It stays behind if commands are being shown.
pub struct Scratch {
    folder: TempDir,
    /// A link to it, if its own path has characters that mean something to a shell.
    link: Option<NamedTempFile<()>>,
    is_kept: bool,
}

fn is_plain(path: &Path) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-".contains(byte);
    path.as_os_str().as_encoded_bytes().iter().all(is_plain)
}

impl Scratch {
    /// Makes an empty folder.
    pub fn new() -> io::Result<Self> {
        let is_kept = transcript::is_on();
        let parent = if is_kept { transcript::folder()? } else { std::env::temp_dir() };
        let mut builder = tempfile::Builder::new();
        let mut open = open();
        let folder = builder.prefix(PREFIX).disable_cleanup(is_kept).tempdir_in(parent)?;
        let link = || builder.make_in("/tmp", |link| symlink(folder.path(), link)).ok();
        let link = if is_plain(folder.path()) { None } else { link() };
        let scratch = Self { folder, link, is_kept };
        open.paths.extend(scratch.paths().filter(|_| !is_kept).map(PathBuf::from));
        Ok(scratch)
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A path to the folder that needs no quoting, however many shells it passes through.
    pub(crate) fn plain_path(&self) -> io::Result<&str> {
        let plain = self.paths().find(|path| is_plain(path)).and_then(Path::to_str);
        plain.ok_or_else(|| {
            io::Error::other("TMPDIR has characters that need quoting, and /tmp cannot be written")
        })
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        [self.path()].into_iter().chain(self.link.as_ref().map(NamedTempFile::path))
    }

    /// Runs `command` with no input. An error means that it could not be started.
    pub fn run(&self, command: &mut Command, limits: Limits) -> io::Result<Finished> {
        // It has no name, so the tool cannot remove it.
        let log = tempfile::tempfile_in(self.path())?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        transcript::show(command, None);
        let end = self.supervise(command, limits, Some(&log))?;
        Ok(Finished { end, log: self.read_log(log)? })
    }

    /// Runs `command` on what is left of `stdin`, with the output streams that it already has.
    pub fn run_redirected(
        &self,
        command: &mut Command,
        mut stdin: File,
        limits: Limits,
    ) -> io::Result<End> {
        // The caller's file may be written again, so a command that is shown reads a copy.
        let mut kept = None;
        if self.is_kept && stdin.metadata()?.is_file() {
            let (mut copy, path) =
                NamedTempFile::with_prefix_in("stdin-", transcript::folder()?)?.keep()?;
            let start = stdin.stream_position()?;
            io::copy(&mut stdin, &mut copy)?;
            stdin.seek(SeekFrom::Start(start))?;
            kept = Some(path);
        }
        transcript::show(command, kept.as_deref());
        self.supervise(command.stdin(stdin), limits, None)
    }

    /// Both ends of a file of output, without the scratch folder's path.
    pub fn read_log(&self, mut file: File) -> io::Result<String> {
        let mut bytes = Vec::new();
        file.rewind()?;
        if file.metadata()?.len() > 2 * LOG_END_BYTES {
            file.by_ref().take(LOG_END_BYTES).read_to_end(&mut bytes)?;
            bytes.extend_from_slice(b"\n[...]\n");
            file.seek(SeekFrom::End(-(LOG_END_BYTES as i64)))?;
        }
        file.take(2 * LOG_END_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(self.paths().fold(text, |text, path| text.replace(&format!("{}/", path.display()), "")))
    }

    /// A file that a tool was to write here: empty if it is missing or is a pipe or a device, and
    /// `None` if it is over the limit.
    pub fn read_product(&self, name: &str, limit: files::Mib) -> Option<Vec<u8>> {
        let path = self.path().join(name);
        match path.is_file().then(|| files::read_bytes(&path, limit)) {
            Some(Err(error)) if error.kind() == io::ErrorKind::FileTooLarge => None,
            read => Some(read.and_then(Result::ok).unwrap_or_default()),
        }
    }

    fn supervise(
        &self,
        command: &mut Command,
        limits: Limits,
        log: Option<&File>,
    ) -> io::Result<End> {
        if interrupted() {
            return Ok(End::Interrupted);
        }
        let (family, mut child) = Family::spawn(command.env("TMPDIR", self.path()))?;
        open().families.push(family.clone());
        let (sender, status) = mpsc::channel();
        let waiter = thread::Builder::new().stack_size(WAITER_STACK_BYTES);
        let waiter = waiter.spawn(move || drop(sender.send(child.wait())));
        let end =
            waiter.and_then(|waiter| Ok((self.watch(&family, &status, limits, log)?, waiter)));
        family.kill();
        open().families.retain(|other| *other != family);
        let (end, waiter) = end?;
        drop(waiter.join());
        Ok(end)
    }

    fn watch(
        &self,
        family: &Family,
        status: &Receiver<io::Result<ExitStatus>>,
        limits: Limits,
        log: Option<&File>,
    ) -> io::Result<End> {
        let start = Instant::now();
        loop {
            let status = status.recv_timeout(POLL).ok().transpose()?;
            let logged = log.and_then(|log| log.metadata().ok()).map_or(0, |it| it.len());
            if usage::folder_bytes(self.path()) + logged > limits.output {
                return Ok(End::TooMuchOutput);
            }
            if let Some(status) = status {
                return Ok(match status.signal() {
                    Some(signal) => End::Signal(signal),
                    None => End::Exit(status.code().unwrap_or(-1)),
                });
            }
            if interrupted() {
                return Ok(End::Interrupted);
            }
            if start.elapsed() > limits.time {
                return Ok(End::OutOfTime);
            }
            if family.resident_bytes() > limits.memory {
                return Ok(End::OutOfMemory);
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !self.is_kept {
            let _ = fs::remove_dir_all(self.path());
        }
        open().paths.retain(|path| self.paths().all(|own| own != path));
    }
}
