//! The disk space and CPU time that tools have used.

use std::{path::Path, time::Duration};

pub(crate) fn folder_bytes(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
}

/// The CPU time of this process and of the tools that it has run.
pub fn cpu_time() -> Duration {
    let of = |who| {
        // SAFETY: all zeros is a valid `rusage`, and the pointer is to that live local.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime]
            .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
    };
    [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].into_iter().flat_map(of).sum()
}
