//! The mark that every descendant of a `session run` carries: the run's id, kept in a resource limit.
//!
//! A harness may empty the environment and close descriptors, and a double fork hides the parent. The
//! kernel passes resource limits on through all of that, and they remain after the run has died.

use std::io;

use rustix::process::{Resource, Rlimit, getppid, getrlimit, setrlimit};

/// The resource limit that holds the mark. Linux has not enforced the limit on file locks since 2.4.25, so
/// its value is free to use.
#[cfg(target_os = "linux")]
const LIMIT: Resource = Resource::Locks;
/// Other systems lack the limit on file locks, so the limit on address space holds the mark. That restricts
/// nothing, because a mark, read as bytes, is far more than a process can address.
#[cfg(not(target_os = "linux"))]
const LIMIT: Resource = Resource::As;
/// The top 16 bits of every mark, which tell it from a limit that somebody set on purpose.
const TAG: u64 = 0x4D4B;
const ID_BITS: u32 = 48;

/// Names one run among all on this machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct RunMark(u64);

impl RunMark {
    pub(crate) fn random() -> Self {
        Self(TAG << ID_BITS | fastrand::u64(..1 << ID_BITS))
    }

    /// Marks this process, and so whatever it starts from now on.
    pub(crate) fn apply(self) -> io::Result<()> {
        Ok(setrlimit(LIMIT, Rlimit { current: Some(self.0), ..getrlimit(LIMIT) })?)
    }

    /// The mark of the run that this process descends from. `su`, `sudo` and `ulimit` can reset a
    /// limit, so the parents are asked too.
    pub(crate) fn inherited() -> Option<Self> {
        getrlimit(LIMIT).current.and_then(Self::from_limit).or_else(|| {
            let parent = getppid().map(|parent| parent.as_raw_pid().to_string());
            let mut parents = std::iter::successors(parent, |pid| proc_field(pid, "status", "PPid:"));
            parents
                .find_map(|pid| Self::from_limit(proc_field(&pid, "limits", "Max file locks")?.parse().ok()?))
        })
    }

    /// The name of the socket at which the run describes itself.
    pub(crate) fn socket_name(self) -> String {
        format!("run-{:x}.sock", self.0)
    }

    fn from_limit(limit: u64) -> Option<Self> {
        (limit >> ID_BITS == TAG).then_some(Self(limit))
    }
}

/// The first word after `label` in one of the files that Linux keeps on the process `pid`.
fn proc_field(pid: &str, file: &str, label: &str) -> Option<String> {
    let bytes = std::fs::read(format!("/proc/{pid}/{file}")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.to_owned())
}
