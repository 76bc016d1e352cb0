//! The `warpcheck` binary, as its users run it.

mod bad_input;
mod browser;
mod catalog;
mod commands;
mod driver_library;
mod excuses;
mod formats;
mod found_config;
mod fuzzing;
mod gpu;
mod kept_work;
mod layout;
mod llvm;
mod memory_cap;
mod misbehaving_compilers;
mod nightly;
mod output_folder;
mod outside_text;
mod planted_faults;
mod reproducers;
mod sandbox;
mod saved_files;
mod suites;
mod verbose;
mod whole_modules;
