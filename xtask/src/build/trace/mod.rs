//! Finds out which files each command of a build uses, by watching its system calls.
//!
//! A build file declares only some of a command's inputs: configuring reads headers, generators
//! import modules, and a compiler looks for files that are not there. To reuse any work safely,
//! oxcart must know them all.

pub mod accesses;
mod conditions;
mod paths;
mod ptrace;
mod syscalls;
mod tracer;

use super::sandbox::Sandbox;
use crate::support::progress;
use accesses::{PathTable, Trace};
use anyhow::Result;
use std::path::Path;
use std::process::Command;
use std::sync::Once;
use tracer::Tracer;

/// The sandbox's folder in which `launch.sh` and `compile.sh` put questions to the tracer.
const QUESTIONS: &str = "/oxcart/trace";

/// Has `run` run the command `words` in `sandbox`, and traces it.
///
/// `scratch` is an empty folder. `on_start` is given the id of the command's process before that
/// has done anything. There is no trace, and no call of `on_start`, on a host that forbids tracing.
pub fn run<T>(
    sandbox: Sandbox,
    words: &[String],
    scratch: &Path,
    table: &mut PathTable,
    on_start: impl FnMut(i32) -> Result<()> + Send,
    run: impl FnOnce(Command) -> Result<T>,
) -> Result<(T, Option<Trace>)> {
    let mut command = sandbox.writable(scratch, QUESTIONS).command(words);
    let offer = ptrace::offer(&mut command, syscalls::filter())?;
    let (outcome, trace) = std::thread::scope(|scope| {
        let tracer = scope.spawn(|| {
            let follow = || Tracer::new(scratch, table, on_start)?.follow();
            offer.accept(warn_of_refusal).then(follow).transpose()
        });
        (run(command), tracer.join().expect("the tracer does not panic"))
    });
    // A tracer that fails kills the command, so its error is the cause of any other.
    let trace = trace?.flatten();
    Ok((outcome?, trace))
}

fn warn_of_refusal(error: std::io::Error) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| {
        progress::warn(format!(
            "this host does not let oxcart trace a build ({error}), so each changed step is \
             compiled whole, with no compiler cache or other machine; allow ptrace for a process's own \
             children (kernel.yama.ptrace_scope 0 or 1), on Linux 5.3 or later"
        ));
    });
}
