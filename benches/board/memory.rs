//! The least memory in which a booted system gets through the OpenCL checks.

use crate::Ours;
use crate::driver::Kind;
use anyhow::{Context, Result};
use oxcart::catalog::board::QemuMachine;
use oxcart::check::capture::Finished;
use oxcart::check::job::{Call, Job, Places, Site, Verdict};
use oxcart::check::system::{Hardware, System};
use oxcart::check::tools::Tools;
use std::path::Path;
use std::time::Duration;

/// The checks that Debian's drivers pass too, given the memory.
pub const CHECKS: [&str; 5] = ["mul-hi", "libm", "clinfo", "relational", "image"];
const STEP_MB: u64 = 16;
const MOST_MB: u64 = 512;
/// A system that only pages code in and out would go on for hours. `System` allows four times this.
const LIMIT: Duration = Duration::from_secs(30);

struct Trial<'a>(System<'a>, Kind);

impl Site for Trial<'_> {
    fn places(&self, job: &Job) -> Places {
        self.0.places(job)
    }

    fn run(&self, _: &Job, call: &Call, work: &Path) -> Result<Finished> {
        let call = Call { words: call.words.clone(), env: self.1.env(), cpu: None, limit: LIMIT };
        self.0.call(&call, work)
    }
}

/// Bisects, with a new system each time.
pub fn least(tools: Tools, kind: Kind, ours: &Ours, jobs: &[Job]) -> Result<f64> {
    let trial = |memory_mb| -> Result<()> {
        let hardware = Hardware { machine: QemuMachine::Virt, memory_mb, counting: false };
        let trial = Trial(kind.boot(tools, ours, hardware)?, kind);
        jobs.iter().try_for_each(|job| match job.perform(tools, &trial)? {
            Verdict::Fail(failure) => anyhow::bail!("{}: {failure}", job.name),
            _ => Ok(()),
        })
    };
    // This also fetches all that a trial needs.
    trial(MOST_MB).with_context(|| format!("{} fails even in {MOST_MB} MB", kind.title()))?;
    let (mut fails, mut passes) = (0, MOST_MB);
    while passes - fails > STEP_MB {
        let middle = (fails + passes) / 2 / STEP_MB * STEP_MB;
        match trial(middle) {
            Ok(()) => passes = middle,
            // The fault is this machine's.
            Err(error) if error.is::<std::io::Error>() => return Err(error),
            Err(error) => {
                eprintln!("{:.300}", error.to_string().replace('\n', " "));
                fails = middle;
            }
        }
    }
    Ok(passes as f64)
}
