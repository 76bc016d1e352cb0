//! `warpcheck doctor`.

use crate::{
    Status,
    terminal::{self, BOLD},
};
use anyhow::Result;
use judge::{Config, DeviceName, Harness};
use regex::Regex;
use std::{collections::BTreeSet, fs, path::PathBuf};

const GET_LLVM: &str =
    "install LLVM (Debian: apt install llvm-22 clang-22), or give --compiler a path";
const GET_PTXAS: &str =
    "install the CUDA toolkit, or conda's cuda-nvcc-tools; then put it on PATH or set CUDA_HOME";

pub(super) fn run() -> Result<Status> {
    let mut text = format!("{BOLD}Compilers{BOLD:#}\n");
    let external = programs(r"^(llc|clang)(-\d+)?$")?;
    for name in ["builtin".into()].iter().chain(&external) {
        let config = Config { compilers: vec![name.clone()], ..Config::default() };
        text += &row(name, config, |report| {
            let limits = report.notes.iter().filter(|note| note.starts_with(name.as_str()));
            limits.fold(report.compilers[0].version.clone(), |line, note| format!("{line}; {note}"))
        });
    }
    if external.is_empty() {
        text += &format!("  no llc or clang: {GET_LLVM}\n");
    }

    text += &format!("{BOLD}Assemblers{BOLD:#}\n");
    let others = programs(r"^ptxas-[\d.]+$")?.into_iter().map(PathBuf::from);
    let assemblers: Vec<_> = judge::default_ptxas().into_iter().chain(others).collect();
    for path in &assemblers {
        let config = Config { ptxas: vec![path.clone()], ..Config::default() };
        text +=
            &row(&path.to_string_lossy(), config, |report| report.assemblers[0].version.clone());
    }
    if assemblers.is_empty() {
        text += &format!("  no ptxas: {GET_PTXAS}\n");
    }

    text += &format!("{BOLD}Devices{BOLD:#}\n");
    let gpus = (0..).map(DeviceName::Gpu);
    for device in [DeviceName::Sim].into_iter().chain(gpus) {
        match Harness::new(Config { devices: vec![device], ..Config::default() }) {
            Ok(harness) => {
                for found in harness.blank_report().devices {
                    let kind = if found.hardware { "hardware" } else { "not hardware" };
                    text += &format!("  {:12} {} ({kind})\n", found.name, found.description);
                }
            }
            Err(error) => {
                if device == DeviceName::Gpu(0) {
                    text += &format!("  no GPU: {error}\n");
                }
                break;
            }
        }
    }
    terminal::print(&text).map(|()| Status::Clean)
}

fn row(name: &str, config: Config, describe: impl Fn(schema::Report) -> String) -> String {
    let found = Harness::new(config).map(|harness| describe(harness.blank_report()));
    format!("  {name:12} {}\n", found.unwrap_or_else(|error| format!("unusable: {error}")))
}

/// The names on `PATH` that match.
fn programs(pattern: &str) -> Result<BTreeSet<String>> {
    let pattern = Regex::new(pattern)?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let entries = std::env::split_paths(&path).flat_map(fs::read_dir).flatten().flatten();
    let names = entries.flat_map(|entry| entry.file_name().into_string());
    Ok(names.filter(|name| pattern.is_match(name)).collect())
}
