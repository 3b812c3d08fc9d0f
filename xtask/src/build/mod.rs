//! Runs CMake, Meson and Ninja in a sandbox, and stores each step's output under its key.
//!
//! It knows build systems; it knows no package or board by name.

pub mod compile;
pub mod forecast;
mod gate;
pub mod host;
pub mod jobs;
pub mod memory;
pub mod remote;
mod reuse;
mod run;
pub mod sandbox;
mod schedule;
mod source;
mod sync;
pub mod timings;
mod trace;
pub mod tree;

use crate::catalog::{Name, Pin, Root};
use crate::fetch::{self, Fetcher};
use crate::plan::{Plan, Step, layout};
use crate::refuse;
use crate::store::{Entry, Store};
use crate::support::digest::Digest;
use crate::support::{process, progress};
use anyhow::Result;
use forecast::Forecast;
use jobs::Jobs;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitStatus;
use timings::Timing;
use tree::Tree;

/// The kind of store entry that holds a step's output.
pub const KIND: &str = "steps";
/// ccache's folder in the store.
pub const COMPILER_CACHE: &str = "compiles";
const PREFIX: &str = "prefix";
const LICENSES: &str = "licenses";

/// How to build. Nothing here changes an output.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How many compilers may run at once; if not given, as many as fit.
    pub jobs: Option<usize>,
    /// The options with which `shell` reaches this build's trees, for hints.
    pub shell_options: String,
    pub remote: remote::Remote,
}

/// What one step made.
#[derive(Clone, Debug)]
pub struct Output(Entry);

impl Output {
    /// What the step installed and kept.
    pub fn prefix(&self) -> PathBuf {
        self.0.files.join(PREFIX)
    }

    /// The recipe's licence files, at their paths in the source. Absent if it lists none.
    pub fn licenses(&self) -> PathBuf {
        self.0.files.join(LICENSES)
    }

    pub fn digest(&self) -> Digest {
        self.0.digest
    }
}

pub struct Built {
    /// By recipe, for every step of the plan.
    pub outputs: BTreeMap<Name, Output>,
    /// For the steps that ran.
    pub timings: Vec<Timing>,
}

/// The downloads that a root is made from, unless it is made already.
pub fn root_downloads<'a>(store: &Store, root: &'a Root) -> &'a [Pin] {
    if store.peek(fetch::root::ROOT_KIND, root.digest()).is_some() { &[] } else { &root.packages }
}

/// The downloads that the steps which are not fresh will read.
pub fn downloads<'a>(store: &Store, forecasts: &[Forecast<'a>]) -> Vec<&'a Pin> {
    let mut pins = Vec::new();
    for Forecast { step, .. } in forecasts.iter().filter(|forecast| !forecast.is_fresh()) {
        let unpacked = |pin: &&Pin| {
            store.peek(fetch::source::KIND, fetch::source::key(pin, &step.selection)).is_some()
        };
        pins.extend(step.archive().filter(|pin| !unpacked(pin)));
        pins.extend(
            [&step.tools, &step.sysroot].into_iter().flat_map(|root| root_downloads(store, root)),
        );
    }
    pins
}

/// Runs the steps that are not fresh. Meanwhile it fetches `downloads`, and with any core to spare
/// unpacks `later_roots`.
pub fn run(
    fetcher: &Fetcher,
    forecasts: &[Forecast],
    settings: &Settings,
    downloads: &[Pin],
    later_roots: &[Root],
) -> Result<Built> {
    let pending = forecasts.iter().filter(|forecast| !forecast.is_fresh());
    let job_mb = pending.map(|forecast| forecast.step.job_memory_mb()).max();
    let count = settings.jobs.unwrap_or_else(|| memory::jobs_that_fit(job_mb.unwrap_or(0)));
    if let Some(job_mb) = job_mb {
        progress::status("Using", format!("{count} jobs of up to {job_mb} MB each"));
    }
    let spread = settings.remote.workers.as_ref().map_or(0, |workers| workers.jobs());
    schedule::Scheduler::new(fetcher, settings, forecasts, Jobs::new(count, spread))
        .run(downloads, later_roots)
}

/// Builds what the plan's last step needs, then runs `command` in that step's tree, with the
/// user's terminal. With no command, it configures the tree.
pub fn shell(
    fetcher: &Fetcher,
    plan: &Plan,
    settings: &Settings,
    command: Option<&[String]>,
) -> Result<ExitStatus> {
    let forecasts = forecast::forecast(&fetcher.store, plan)?;
    let (Forecast { step, .. }, earlier) = forecasts.split_last().expect("a plan has a step");
    if step.configuration.command.is_empty() {
        refuse!("{} compiles nothing, so it has no sandbox", step.name(); "`oxcart patch edit {}` shows its source", step.name());
    }
    fetcher.fetch(downloads(&fetcher.store, &forecasts))?;
    let built = run(fetcher, earlier, settings, &[], &[])?;
    let tree = Tree::open(&fetcher.store, step)?;
    tree.sync(&source::files(fetcher, step)?, &needs(step, earlier, &built.outputs))?;
    let sandbox = tree.mount(compile::sandbox(fetcher, step)?).interactive();
    let run = |mut command| Ok::<_, anyhow::Error>(process::spawn(&mut command)?.wait()?);
    let mut status = ExitStatus::default();
    if command.is_none() || !matches!(tree.record()?, Some(Ok(_))) {
        let failure = |command| Ok(Some(run(command)?).filter(|status| !status.success()));
        status = tree.configure(&fetcher.store, &sandbox, failure)?.err().unwrap_or_default();
    }
    command.map_or(Ok(status), |words| run(sandbox.env("DESTDIR", layout::OUT).command(words)))
}

/// The steps that `step` needs, with their outputs.
fn needs<'a>(
    step: &Step,
    forecasts: &[Forecast<'a>],
    outputs: &BTreeMap<Name, Output>,
) -> Vec<(&'a Step, Output)> {
    let find = |name| {
        forecasts
            .iter()
            .find(|other| other.step.name() == name)
            .expect("needs are in the plan")
            .step
    };
    step.needs.iter().map(|name| (find(name), outputs[name].clone())).collect()
}
