//! Runs the steps that are not fresh, each as soon as it has its downloads and its needs.
//!
//! Every step has a thread, and works only in a turn that [`Jobs`] gives it.

use super::compile::{self, Compilation};
use super::forecast::{self, Fate, Forecast};
use super::jobs::Jobs;
use super::run::Runner;
use super::sandbox::Sandbox;
use super::source::{self, Files};
use super::timings::{Timing, Usage};
use super::tree::Tree;
use super::{Built, KIND, Output, Settings};
use crate::catalog::{Name, Pin, Root};
use crate::fetch::{Fetcher, apt, root};
use crate::plan::{Source, Step};
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::{progress, timeline};
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// How often a step looks whether its downloads have come.
const POLL: Duration = Duration::from_millis(50);
/// Added to the priority of what every build waits for.
const URGENT: u64 = u64::MAX / 2;

pub struct Scheduler<'a> {
    fetcher: &'a Fetcher,
    settings: &'a Settings,
    forecasts: &'a [Forecast<'a>],
    jobs: Jobs,
    runner: Runner,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    outputs: BTreeMap<Name, Output>,
    timings: Vec<Timing>,
    /// The downloads that are on their way.
    arriving: BTreeSet<Digest>,
    /// How many steps are yet to have their patches applied.
    unpatched: usize,
    /// The first failure; any later ones follow from it.
    error: Option<anyhow::Error>,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        fetcher: &'a Fetcher,
        settings: &'a Settings,
        forecasts: &'a [Forecast<'a>],
        jobs: Jobs,
    ) -> Self {
        let mut state = State::default();
        for Forecast { step, fate, .. } in forecasts {
            match fate {
                Fate::Fresh { output, .. } => {
                    drop(state.outputs.insert(step.name().clone(), output.clone()))
                }
                _ => state.unpatched += 1,
            }
        }
        let (runner, changed) = (Runner::default(), Condvar::new());
        Self { fetcher, settings, forecasts, jobs, runner, state: state.into(), changed }
    }

    pub fn run(self, downloads: &[Pin], later_roots: &[Root]) -> Result<Built> {
        if self.fetcher.settings.offline {
            self.fetcher.fetch(downloads)?;
        }
        let missing: Vec<_> = downloads.iter().filter(|pin| !self.fetcher.has(pin)).collect();
        self.update(|state| state.arriving.extend(missing.iter().map(|pin| pin.sha256)));
        let (this, priorities) = (&self, priorities(self.forecasts));
        std::thread::scope(|scope| {
            if !missing.is_empty() {
                scope.spawn(|| {
                    let _span = timeline::span("downloads", "Fetching");
                    let from_debian = missing.iter().any(|pin| pin.debian.is_some());
                    this.or_stop(this.fetcher.fetch(missing).and_then(|()| {
                        this.update(|state| state.arriving.clear());
                        // The build has all that it will ask Debian for.
                        if from_debian { apt::forget_lists(&this.fetcher.store) } else { Ok(()) }
                    }));
                });
            }
            for forecast in self.forecasts.iter().filter(|forecast| !forecast.is_fresh()) {
                let priority = priorities[forecast.step.name()];
                scope.spawn(move || this.or_stop(this.see_through(forecast, priority)));
            }
            for later in later_roots {
                if self.fetcher.store.peek(root::ROOT_KIND, later.digest()).is_none() {
                    let assemble = || root::assemble(this.fetcher, later).map(drop);
                    let (name, pins) = (&later.label, &later.packages);
                    scope.spawn(move || this.or_stop(this.unpack(name, pins, 0, assemble)));
                }
            }
        });
        let State { outputs, timings, error, .. } = self.state.into_inner().unwrap();
        error.map_or(Ok(Built { outputs, timings }), Err)
    }

    fn or_stop(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.update(|state| _ = state.error.get_or_insert(error));
            self.runner.stop();
        }
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock().unwrap());
        self.changed.notify_all();
    }

    /// Fails if anything else does meanwhile.
    fn wait_until(&self, ready: impl Fn(&State) -> bool) -> Result<()> {
        let mut state = self.state.lock().unwrap();
        while state.error.is_none() {
            state = match (ready(&state), state.arriving.is_empty()) {
                (true, _) => return Ok(()),
                (false, true) => self.changed.wait(state).unwrap(),
                (false, false) => self.changed.wait_timeout(state, POLL).unwrap().0,
            };
        }
        bail!("another step failed")
    }

    /// Does `work` in a turn, once `pins` have come.
    fn unpack<'p, T>(
        &self,
        lane: &str,
        pins: impl IntoIterator<Item = &'p Pin> + Clone,
        priority: u64,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.wait_until(|state| {
            let here = |pin: &Pin| !state.arriving.contains(&pin.sha256) || self.fetcher.has(pin);
            pins.clone().into_iter().all(here)
        })?;
        let _turn = self.jobs.turn(priority);
        // The turn may have come because all else was stopped.
        self.wait_until(|_| true)?;
        let _span = timeline::span(lane, "Unpacking");
        work()
    }

    fn see_through(&self, forecast: &Forecast, priority: u64) -> Result<()> {
        let (step, fetcher) = (forecast.step, self.fetcher);
        let lane = step.name().as_str();
        let files =
            self.unpack(lane, step.archive(), URGENT + priority, || source::files(fetcher, step))?;
        self.update(|state| state.unpatched -= 1);
        let packages = step.tools.packages.iter().chain(&step.sysroot.packages);
        let sandbox = || self.unpack(lane, packages, priority, || compile::sandbox(fetcher, step));
        let sandbox = (!step.configuration.command.is_empty()).then(sandbox).transpose()?;
        // No step is built before all are patched, so a patch that fails says so at the start.
        self.wait_until(|state| {
            state.unpatched == 0 && step.needs.iter().all(|need| state.outputs.contains_key(need))
        })?;
        let output = self.build(forecast, priority, &files, sandbox)?;
        self.update(|state| _ = state.outputs.insert(step.name().clone(), output));
        Ok(())
    }

    fn build(
        &self,
        forecast: &Forecast,
        priority: u64,
        files: &Files,
        sandbox: Option<Sandbox>,
    ) -> Result<Output> {
        let (step, fetcher, store) = (forecast.step, self.fetcher, &self.fetcher.store);
        let needs = super::needs(step, self.forecasts, &self.state.lock().unwrap().outputs);
        let inputs = step.inputs(
            forecast.source,
            &needs.iter().map(|(_, output)| output.digest()).collect::<Vec<_>>(),
        );
        let (tree, key) = (&Tree::open(store, step)?, inputs.key());
        let cache = self.settings.remote.cache.as_ref();
        // The forecast has asked for any step whose needs it knew.
        if let Some(cache) =
            cache.filter(|_| !step.needs.is_empty() && store.peek(KIND, key).is_none())
        {
            cache.take(fetcher, step, key)?;
        }
        let mut ran = false;
        let entry = store.ensure(KIND, key, |entry| {
            ran = true;
            let start = timeline::now();
            progress::status("Building", step.label());
            let span = timeline::span(step.name(), "Syncing");
            tree.sync(files, &needs)?;
            check_unchanged(step, forecast, tree)?;
            drop(span);
            let (jobs, runner, settings) = (&self.jobs, &self.runner, self.settings);
            let compile = |sandbox| {
                let sandbox = tree.mount(sandbox);
                Compilation { step, tree, sandbox, fetcher, jobs, priority, runner, settings }.run()
            };
            let usage = sandbox.map_or(Ok(Usage::default()), compile)?;
            tree.collect(entry)?;
            let timing = Timing::new(step.name(), start, usage);
            progress::status("Built", format!("{} {timing}", step.label()));
            self.update(|state| state.timings.push(timing));
            Ok(())
        })?;
        forecast::remember(store, step, &inputs)?;
        cache.filter(|_| ran).map_or(Ok(()), |cache| cache.give(fetcher, step, key, &entry))?;
        Ok(Output(entry))
    }
}

/// For each step, the work on the longest chain that starts with it. A tree's size stands for the
/// work that fills it, since that is known before any build.
fn priorities<'a>(forecasts: &[Forecast<'a>]) -> BTreeMap<&'a Name, u64> {
    let mut chains = BTreeMap::new();
    for Forecast { step, .. } in forecasts.iter().rev() {
        let chain: &mut u64 = chains.entry(step.name()).or_default();
        *chain = chain.saturating_add(step.disk_mb()).min(URGENT);
        let chain = *chain;
        for need in &step.needs {
            let longest = chains.entry(need).or_default();
            *longest = chain.max(*longest);
        }
    }
    chains
}

/// A folder that was edited after its digest was taken would be stored under the wrong key.
fn check_unchanged(step: &Step, forecast: &Forecast, tree: &Tree) -> Result<()> {
    if let Source::Folder(dir) = &step.source
        && source::folder_digest(&tree.source(), &step.selection)? != forecast.source
    {
        refuse!("{} was edited after the build began", dir.display(); "run the command again; what is built so far is kept");
    }
    Ok(())
}
