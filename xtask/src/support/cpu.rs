//! The CPU time that this process and its descendants have taken.

use anyhow::Result;
use rustix::process::{Pid, WaitOptions, getpid, getsid, set_child_subreaper, wait, waitpid};
use std::time::Duration;

pub fn of(usage: &libc::rusage) -> Duration {
    let duration = |time: libc::timeval| {
        Duration::from_micros((time.tv_sec * 1_000_000 + time.tv_usec) as u64)
    };
    duration(usage.ru_utime) + duration(usage.ru_stime)
}

/// Has [`total`] count sandboxes too: bubblewrap ends without waiting for its first process.
pub fn adopt_orphans() -> Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

/// Collects the adopted processes that have ended, which adds their time to this one's.
/// A sandbox's first process leads a session, unlike any child that a thread is waiting for.
pub fn reap_sandboxes() {
    // The kernel hands orphans to the main thread.
    let list = std::fs::read_to_string(format!("/proc/self/task/{}/children", std::process::id()));
    let children = list.iter().flat_map(|list| list.split_whitespace());
    for pid in children.filter_map(|pid| Pid::from_raw(pid.parse().ok()?)) {
        if getsid(Some(pid)) == Ok(pid) {
            // Another thread may have been quicker.
            let _ = waitpid(Some(pid), WaitOptions::NOHANG);
        }
    }
}

/// Of this process and all that have ended below it. No thread may be waiting for a child.
pub fn total() -> Duration {
    while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    let spent = |who| {
        // SAFETY: all zeroes are a valid `rusage`, and the pointer is to a live local.
        unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            of(&usage)
        }
    };
    spent(libc::RUSAGE_SELF) + spent(libc::RUSAGE_CHILDREN)
}
