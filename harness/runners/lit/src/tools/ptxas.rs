//! `%ptxas-verify`, and the features that say what a ptxas can do.

use super::{Call, Tool, ToolError};
use catalog::{Arch, PtxVersion};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use toolchain::{Abilities, End};

/// What `%ptxas-verify` assembles for when a test names no architecture.
const DEFAULT_ARCH: Arch = Arch::plain(60);

/// The CUDA major versions, each with its last minor version. Later ones count up to 9.
const RELEASES: [(u16, u16); 4] = [(9, 2), (10, 2), (11, 8), (12, 9)];

/// Assembles its standard input and discards the result.
pub(super) struct Verify {
    pub path: PathBuf,
    pub has: Abilities,
}

impl Verify {
    pub(super) fn version(&self) -> String {
        format!("release {}.{}", self.has.release.0, self.has.release.1)
    }

    /// The features of both LLVM 21 (`ptxas-12.8`) and LLVM 22 (`ptxas-sm_90`, `ptxas-isa-8.7`).
    pub(super) fn features(&self) -> Vec<String> {
        let later =
            (RELEASES[RELEASES.len() - 1].0 + 1..=self.has.release.0).map(|major| (major, 9));
        let releases = RELEASES
            .into_iter()
            .chain(later)
            .flat_map(|(major, last)| (0..=last).map(move |minor| (major, minor)));
        let mut features = vec!["ptxas".to_owned()];
        features.extend(
            releases
                .filter(|&one| one <= self.has.release)
                .map(|(major, minor)| format!("ptxas-{major}.{minor}")),
        );
        features.extend(self.has.architectures.iter().map(|arch| format!("ptxas-{arch}")));
        let versions = PtxVersion::all().filter(|&version| Some(version) <= self.has.newest_ptx);
        features.extend(versions.map(|version| format!("ptxas-isa-{}", version.dotted())));
        features.extend((self.has.release.0 < 12).then(|| "ptxas-ptr32".to_owned()));
        features
    }

    /// PTX for an architecture that ptxas has dropped still assembles for the oldest that it has.
    fn usable(&self, arch: Arch) -> Arch {
        self.has.architectures.first().map_or(arch, |&oldest| oldest.max(arch))
    }
}

impl Tool for Verify {
    fn run(&self, call: &mut Call) -> Result<End, ToolError> {
        let mut arch = DEFAULT_ARCH.to_string();
        let mut others: Vec<&OsString> = Vec::new();
        let mut words = call.arguments.iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            match text.split_once('=').map_or((&*text, None), |(name, value)| (name, Some(value))) {
                ("-arch" | "--gpu-name", Some(value)) => arch = value.to_owned(),
                ("-arch" | "--gpu-name", None) => {
                    arch = words.next().map(|v| v.display().to_string()).unwrap_or_default()
                }
                _ => others.push(word),
            }
        }
        let arch = arch.parse().map_or(arch, |arch| self.usable(arch).to_string());
        call.spawn(
            Command::new(&self.path).arg(format!("-arch={arch}")).args(["-c", "-"]).args(others),
        )
    }
}
