//! A benchmark fails if it has missed a target.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

static MISSED: AtomicBool = AtomicBool::new(false);

/// Notes whether a target is met, and returns the word for that.
pub fn of(met: bool) -> &'static str {
    MISSED.fetch_or(!met, Ordering::Relaxed);
    if met { "met" } else { "MISSED" }
}

pub fn exit_code() -> ExitCode {
    if MISSED.load(Ordering::Relaxed) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
