//! An empty folder to run warpcheck in.

use serde_json::Value;
use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Output},
    thread,
    time::Duration,
};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_warpcheck");

/// Adds 3 to the first buffer's word and stores it in the second.
pub(crate) const ADD: &str = "\
; LAUNCH: k grid=1 block=1
; ARG: hex:07000000
; ARG: zeros:4
define ptx_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load i32, ptr addrspace(1) %in, align 4
  %y = add i32 %x, 3
  store i32 %y, ptr addrspace(1) %out, align 4
  ret void
}
";

/// A compiler that is the built-in lowering with its output edited.
pub(crate) fn edited(sed: &str) -> String {
    format!("cmd:'{BINARY}' lower {{in}} --target {{sm}}:{{ptx}} | sed -E '{sed}' > {{out}}")
}

pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let waits =
        (0..2400).take_while(|_| !condition()).map(|_| thread::sleep(Duration::from_millis(50)));
    assert!(waits.count() < 2400, "it never happened");
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub(crate) struct Sandbox {
    folder: tempfile::TempDir,
    has_driver: bool,
}

pub(crate) struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { status: output.status.code().expect("no signal"), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn ended(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn said(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(text), "no `{text}` in:\n{all}");
        self
    }
}

impl Sandbox {
    /// Its name is one that careless quoting breaks on.
    pub(crate) fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("it's \"ü\" $x ").tempdir().unwrap();
        fs::create_dir(folder.path().join("tmp")).unwrap();
        Self { folder, has_driver: false }
    }

    /// With the simulator as its CUDA driver.
    pub(crate) fn with_driver() -> Self {
        let sandbox = Self { has_driver: true, ..Self::new() };
        fs::create_dir(sandbox.path("lib")).unwrap();
        std::os::unix::fs::symlink(driver_library(), sandbox.path("lib/libcuda.so")).unwrap();
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("TMPDIR", self.path("tmp"));
        if self.has_driver {
            command.env("LD_LIBRARY_PATH", "lib");
        }
        command
    }

    /// `words` are split at spaces, and `more` are not.
    pub(crate) fn warpcheck(&self, words: &str, more: &[&str]) -> Ran {
        self.command(BINARY).args(words.split_whitespace()).args(more).output().unwrap().into()
    }

    /// `warpcheck run`, without ptxas, into the folder `out`.
    pub(crate) fn run(&self, words: &str, more: &[&str]) -> Ran {
        self.warpcheck(&format!("run --ptxas none --out out {words}"), more)
    }

    /// As [`Self::warpcheck`], after a `ulimit` with these options.
    pub(crate) fn limited(&self, ulimit: &str, words: &str) -> Ran {
        let script = format!("ulimit {ulimit}; exec \"$0\" {words}");
        self.command("sh").args(["-c", &script, BINARY]).output().unwrap().into()
    }

    pub(crate) fn signal(&self, name: &str, child: &Child) {
        let kill = format!("kill -{name} {}", child.id());
        assert!(self.command("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub(crate) fn report(&self, folder: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{folder}/report.json"))).unwrap()
    }

    /// Each case of the report in `out`, as its id and its verdict or kinds of failure.
    pub(crate) fn verdicts(&self) -> Vec<String> {
        let describe = |case: &Value| {
            let kinds: Vec<_> =
                list(&case["failures"]).iter().map(|it| text(&it["kind"])).collect();
            let outcome =
                if kinds.is_empty() { text(&case["verdict"]).into() } else { kinds.join("+") };
            format!("{} {outcome}", text(&case["id"]))
        };
        list(&self.report("out")["cases"]).iter().map(describe).collect()
    }

    pub(crate) fn temporary_files(&self) -> usize {
        fs::read_dir(self.path("tmp")).unwrap().count()
    }
}

/// Cargo builds it beside this test, as a dependency.
pub(crate) fn driver_library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libwarpcheck_cuda.so")
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}
