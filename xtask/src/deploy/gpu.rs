//! Repeats checks on a real board's GPU, which is a device only when a variable names its driver.

use crate::catalog::{Board, Name};
use crate::check::capture::Finished;
use crate::check::job::{self, Call, Job, Places, Site};
use crate::check::tools::Tools;
use crate::check::{self, Outcome};
use crate::plan::Plan;
use crate::refuse;
use anyhow::Result;
use std::path::Path;

pub const VARIABLE: &str = "RUSTICL_ENABLE";
pub const CPU_DRIVER: &str = "llvmpipe";

/// The board's OpenCL drivers, other than the CPU's.
pub fn drivers(board: &Board) -> impl Iterator<Item = &str> {
    board.facts.opencl_drivers.iter().map(Name::as_str).filter(|driver| *driver != CPU_DRIVER)
}

/// Refuses, before anything is built, if no check could run on a GPU.
pub fn require(plan: &Plan) -> Result<()> {
    if drivers(&plan.board).next().is_none() {
        refuse!("{} has no OpenCL driver for a GPU", plan.board.name; "leave `--gpu` out");
    }
    if !job::checks(plan, None).any(|(_, check)| check.on_gpu) {
        refuse!("the catalog has no check for a GPU"; "add `on-gpu = true` to those that any device should pass");
    }
    Ok(())
}

/// Runs each of `jobs` that is meant for a GPU, once for each of the board's GPU drivers.
pub fn check(tools: Tools, site: &dyn Site, jobs: &[Job]) -> Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    for driver in drivers(&tools.plan.board) {
        let mut jobs = Vec::from_iter(jobs.iter().filter(|job| job.check.on_gpu).cloned());
        jobs.iter_mut().for_each(|job| job.name.insert_str(0, &format!("{driver}/")));
        outcomes.extend(check::run_at(tools, &OnlyDriver { site, driver }, &jobs)?);
    }
    if outcomes.is_empty() {
        refuse!("no check with `on-gpu` can run on a real board"; "mark one that runs only its recipe's programs");
    }
    Ok(outcomes)
}

/// Hides the CPU device, so that a GPU which cannot be opened fails the checks.
struct OnlyDriver<'a> {
    site: &'a dyn Site,
    driver: &'a str,
}

impl Site for OnlyDriver<'_> {
    fn places(&self, job: &Job) -> Places {
        self.site.places(job)
    }

    fn run(&self, job: &Job, call: &Call, work: &Path) -> Result<Finished> {
        let mut call = call.clone();
        call.env.push((VARIABLE.to_owned(), self.driver.to_owned()));
        self.site.run(job, &call, work)
    }
}
