//! A tool with all the processes that it has started.

use std::{
    fs, io,
    os::unix::process::CommandExt,
    process::{Child, Command},
    sync::atomic::{AtomicU64, Ordering},
};

/// Every descendant inherits it, so it finds those that have left the tool's process group, as
/// `timeout` and `setsid` make them do.
const MARK_VARIABLE: &str = "WARPCHECK_TOOL";
/// Killing is repeated, as a process may fork while it is looked for.
const MOST_SWEEPS: usize = 20;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Family {
    /// The tool's id, which is also its group's.
    leader: u32,
    /// As it stands in a process's environment.
    mark: String,
}

struct Member {
    id: u32,
    resident_pages: u64,
}

impl Family {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let value = format!("{}-{}", std::process::id(), STARTED.fetch_add(1, Ordering::Relaxed));
        let child = command.env(MARK_VARIABLE, &value).process_group(0).spawn()?;
        Ok((Self { leader: child.id(), mark: format!("{MARK_VARIABLE}={value}") }, child))
    }

    /// 0 where there is no `/proc`.
    pub(crate) fn resident_bytes(&self) -> u64 {
        // SAFETY: sysconf takes no pointers.
        let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) }.max(0) as u64;
        self.members().iter().map(|member| member.resident_pages).sum::<u64>() * page_bytes
    }

    pub(crate) fn kill(&self) {
        kill(-(self.leader as libc::pid_t));
        for _ in 0..MOST_SWEEPS {
            let members = self.members();
            if members.is_empty() {
                break;
            }
            members.iter().for_each(|member| kill(member.id as libc::pid_t));
        }
    }

    /// Those that are alive. Older processes are not looked at, unless the ids have wrapped round.
    fn members(&self) -> Vec<Member> {
        let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let newest = load.split_whitespace().last().and_then(|id| id.parse::<u32>().ok());
        let oldest = if newest.is_some_and(|id| id >= self.leader) { self.leader } else { 0 };
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.filter(|id| *id >= oldest).filter_map(|id| self.member(id)).collect()
    }

    fn member(&self, id: u32) -> Option<Member> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        // After the name come the state, the parent and the group; the 22nd is the resident size.
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let is_marked = || {
            let environment = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
            environment.split(|byte| *byte == 0).any(|entry| entry == self.mark.as_bytes())
        };
        let belongs =
            fields[0] != "Z" && (fields.get(2)?.parse() == Ok(self.leader) || is_marked());
        belongs.then_some(Member { id, resident_pages: fields.get(21)?.parse().ok()? })
    }
}

/// A negative id is a group's.
fn kill(id: libc::pid_t) {
    // SAFETY: kill takes no pointers. It fails harmlessly when the process has already gone.
    unsafe { libc::kill(id, libc::SIGKILL) };
}
