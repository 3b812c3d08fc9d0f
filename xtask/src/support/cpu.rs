//! The CPU time that this process and its descendants have taken.

use rustix::process::Pid;
use std::time::Duration;

/// What a command and its children took.
pub struct Spent {
    pub cpu: Duration,
    /// The most memory that one process had.
    pub peak_mb: u64,
}

/// Waits for a child. Returns whether it succeeded, and what it took.
pub fn reap(pid: Pid) -> std::io::Result<(bool, Spent)> {
    let mut status = 0;
    // SAFETY: all zeroes are a valid `rusage`, and both pointers are to live locals.
    let (reaped, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(pid.as_raw_nonzero().get(), &mut status, 0, &mut usage), usage)
    };
    if reaped < 0 {
        return Err(std::io::Error::last_os_error());
    }
    Ok((status == 0, Spent { cpu: of(&usage), peak_mb: usage.ru_maxrss as u64 >> 10 }))
}

fn of(usage: &libc::rusage) -> Duration {
    let duration = |time: libc::timeval| {
        Duration::from_micros((time.tv_sec * 1_000_000 + time.tv_usec) as u64)
    };
    duration(usage.ru_utime) + duration(usage.ru_stime)
}

/// Of this process and all that have ended below it.
pub fn total() -> Duration {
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
