//! What a running tool has used so far.

use std::{fs, path::Path, time::Duration};

pub(crate) fn folder_bytes(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
}

/// The resident memory of a process group; 0 where there is no `/proc`.
pub(crate) fn resident_bytes(group: u32) -> u64 {
    // SAFETY: sysconf takes no pointers.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) }.max(0) as u64;
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pages: u64 = entries
        .filter(|entry| entry.file_name().as_encoded_bytes()[0].is_ascii_digit())
        .filter_map(|entry| fs::read_to_string(entry.path().join("stat")).ok())
        .filter_map(|stat| resident_pages(&stat, group))
        .sum();
    pages * page_bytes
}

/// After the parenthesised name, the group is the third field and the resident size the 22nd.
fn resident_pages(stat: &str, group: u32) -> Option<u64> {
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    (fields.nth(2)?.parse() == Ok(group)).then(|| fields.nth(18)?.parse().ok())?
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
