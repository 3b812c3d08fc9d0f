//! The CPU time that this process and its descendants have taken.

use std::time::Duration;

pub fn of(usage: &libc::rusage) -> Duration {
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
