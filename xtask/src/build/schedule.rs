//! Runs the steps that are not fresh, each as soon as those that it needs are done.

use super::compile::{self, Compilation};
use super::forecast::{self, Fate, Forecast};
use super::jobs::Jobs;
use super::run::Runner;
use super::sandbox::Sandbox;
use super::source::{self, Files};
use super::tree::Tree;
use super::{Built, KIND, Output, Settings, Timing};
use crate::catalog::Name;
use crate::fetch::Fetcher;
use crate::plan::{Source, Step};
use crate::refuse;
use crate::support::progress;
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

pub struct Scheduler<'a> {
    fetcher: &'a Fetcher,
    settings: &'a Settings,
    forecasts: &'a [Forecast<'a>],
    jobs: Jobs,
    runner: Runner,
    started: Instant,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    outputs: BTreeMap<Name, Output>,
    timings: Vec<Timing>,
    /// How many steps are being prepared or built.
    busy: usize,
    /// How many are yet to be prepared.
    unprepared: usize,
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
                _ => state.unprepared += 1,
            }
        }
        let (runner, started) = (Runner::default(), Instant::now());
        Self {
            fetcher,
            settings,
            forecasts,
            jobs,
            runner,
            started,
            state: state.into(),
            changed: Condvar::new(),
        }
    }

    pub fn run(self) -> Result<Built> {
        std::thread::scope(|scope| {
            for forecast in self.forecasts.iter().filter(|forecast| !forecast.is_fresh()) {
                let this = &self;
                scope.spawn(move || {
                    if let Err(error) = this.see_through(forecast) {
                        this.state.lock().unwrap().error.get_or_insert(error);
                        this.runner.stop();
                        this.changed.notify_all();
                    }
                });
            }
        });
        let State { outputs, timings, error, .. } = self.state.into_inner().unwrap();
        error.map_or(Ok(Built { outputs, timings }), Err)
    }

    fn see_through(&self, forecast: &Forecast) -> Result<()> {
        let step = forecast.step;
        let prepare = || {
            let compiles = !step.configuration.command.is_empty();
            let sandbox =
                compiles.then(|| compile::sandbox(self.fetcher, step, &self.jobs)).transpose()?;
            let files = source::files(self.fetcher, step)?;
            self.state.lock().unwrap().unprepared -= 1;
            Ok((files, sandbox))
        };
        let (files, sandbox) = self.in_turn(|_| true, prepare)?;
        // Every step is prepared before any is built, so a patch that fails says so at the start.
        let ready = |state: &State| {
            state.unprepared == 0 && step.needs.iter().all(|need| state.outputs.contains_key(need))
        };
        self.in_turn(ready, || {
            let output = self.build(forecast, &files, sandbox)?;
            self.state.lock().unwrap().outputs.insert(step.name().clone(), output);
            Ok(())
        })
    }

    /// Does `work` once it is `ready` and fewer steps than jobs are at work.
    fn in_turn<T>(
        &self,
        ready: impl Fn(&State) -> bool,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let blocked = |state: &mut State| {
            state.error.is_none() && !(ready(state) && state.busy < self.jobs.count())
        };
        let mut state = self.changed.wait_while(self.state.lock().unwrap(), blocked).unwrap();
        if state.error.is_some() {
            bail!("another step failed");
        }
        state.busy += 1;
        drop(state);
        let done = work()?;
        self.state.lock().unwrap().busy -= 1;
        self.changed.notify_all();
        Ok(done)
    }

    fn build(
        &self,
        forecast: &Forecast,
        files: &Files,
        sandbox: Option<Sandbox>,
    ) -> Result<Output> {
        let (step, store) = (forecast.step, &self.fetcher.store);
        let needs = super::needs(step, self.forecasts, &self.state.lock().unwrap().outputs);
        let inputs = step.inputs(
            forecast.source,
            &needs.iter().map(|(_, output)| output.digest()).collect::<Vec<_>>(),
        );
        let tree = Tree::open(store, step)?;
        let entry = store.ensure(KIND, inputs.key(), |entry| {
            let start = self.started.elapsed();
            progress::status("Building", step.label());
            tree.distrust_hand_edits()?;
            tree.sync(files, &needs)?;
            check_unchanged(step, forecast, &tree)?;
            let (jobs, runner, settings) = (&self.jobs, &self.runner, self.settings);
            let compile = |sandbox| {
                Compilation {
                    step,
                    tree: &tree,
                    sandbox: tree.mount(sandbox),
                    jobs,
                    runner,
                    settings,
                }
                .run()
            };
            let cpu = sandbox.map_or(Ok(Duration::ZERO), compile)?;
            tree.collect(entry)?;
            let clock = self.started.elapsed() - start;
            let times =
                format!("in {} ({} of CPU)", progress::duration(clock), progress::duration(cpu));
            progress::status("Built", format!("{} {times}", step.label()));
            let timing = Timing { recipe: step.name().clone(), start, clock, cpu };
            self.state.lock().unwrap().timings.push(timing);
            Ok(())
        })?;
        forecast::remember(store, step, &inputs)?;
        Ok(Output(entry))
    }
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
