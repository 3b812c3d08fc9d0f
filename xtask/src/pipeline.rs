//! Takes a plan through the stages in order. Only this module and the command line see them all.

use crate::build::forecast::{self, Forecast};
use crate::build::host::{self, Finding};
use crate::build::{self, Built};
use crate::catalog::release::Facts;
use crate::catalog::{Catalog, Pin, Root};
use crate::check::tools::Tools;
use crate::check::{self, Outcome, Selection};
use crate::fetch::{Fetcher, stand_in};
use crate::package::publish::publish;
use crate::package::sign::Key;
use crate::package::{self, Release, dist};
use crate::plan::Plan;
use crate::support::error::Hint;
use crate::support::timeline;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub struct Pipeline<'a> {
    pub fetcher: &'a Fetcher,
    pub catalog: Catalog,
    pub plan: Plan,
    pub settings: build::Settings,
}

/// A release that has passed its checks, and so may be published.
pub struct Checked {
    pub built: Built,
    pub release: Release,
    /// How long each stage after the build took.
    pub stages: Vec<(&'static str, Duration)>,
}

impl Pipeline<'_> {
    /// The roots that packaging, checking and the clients of other machines run in.
    pub fn later_roots(&self) -> Result<Vec<Root>> {
        if !self.plan.makes_release {
            return Ok(Vec::new());
        }
        let remote = self.settings.remote.roots().cloned().collect();
        Ok([package::roots(&self.plan)?, check::roots(&self.plan)?, remote].concat())
    }

    /// Every download that a build from an empty store reads, some of them more than once.
    pub fn all_pins(&self) -> Result<Vec<Pin>> {
        let stand_ins = self.plan.toolchain.root(&[stand_in::SET])?;
        let later =
            self.later_roots()?.into_iter().chain([stand_ins]).flat_map(|root| root.packages);
        Ok(self.plan.pins().cloned().chain(later).collect())
    }

    /// The downloads that this store's build reads.
    pub fn downloads(&self, forecasts: &[Forecast]) -> Result<Vec<Pin>> {
        let store = &self.fetcher.store;
        let later = self.later_roots()?;
        let later = later.iter().flat_map(|root| build::root_downloads(store, root));
        Ok(build::downloads(store, forecasts).into_iter().chain(later).cloned().collect())
    }

    /// Whether this machine can run the build. Programs that it lacks are fetched on the way.
    pub fn examine(&self, forecasts: &[Forecast]) -> Result<Vec<Finding>> {
        let machine = host::machine();
        if machine.remedy.is_some() {
            return Ok(vec![machine]);
        }
        let fetch_error = stand_in::provide(self.fetcher, &self.catalog, &stand_in::PROGRAMS).err();
        let bubblewrap = host::program("bwrap", "bubblewrap", fetch_error.as_ref());
        let sandbox = bubblewrap.remedy.is_none().then(host::sandbox);
        let mut findings =
            vec![machine, host::program("git", "git", fetch_error.as_ref()), bubblewrap];
        findings.extend(sandbox);
        let downloads = self.downloads(forecasts)?;
        findings.push(host::disk(self.fetcher, forecasts, &downloads.iter().collect::<Vec<_>>()));
        findings.push(host::memory(forecasts));
        Ok(findings)
    }

    /// Checks the machine, fetches what is missing, and runs the steps that are not fresh.
    pub fn build(&self) -> Result<Built> {
        let (fetcher, plan) = (self.fetcher, &self.plan);
        let mut forecasts = forecast::forecast(&fetcher.store, plan)?;
        host::require(&self.examine(&forecasts)?)?;
        if let Some(cache) = &self.settings.remote.cache
            && !forecasts.iter().all(Forecast::is_fresh)
        {
            let take = |step: &_, key| cache.take(fetcher, step, key);
            forecasts = forecast::forecast_with(&fetcher.store, plan, take)?;
        }
        let downloads = self.downloads(&forecasts)?;
        build::run(self.fetcher, &forecasts, &self.settings, &downloads, &self.later_roots()?)
    }

    pub fn package(&self, built: &Built) -> Result<Release> {
        let _span = timeline::span("package", "Packaging");
        package::run(self.fetcher, &self.catalog, &self.plan, built)
    }

    /// Builds, packages and checks, all in the store.
    pub fn release(&self) -> Result<Checked> {
        // A mistake in these should show now, not after the build.
        Facts::read(&self.catalog)?;
        check::validate(&self.plan, None)?;
        let built = self.build()?;
        let started = Instant::now();
        let release = self.package(&built)?;
        let packaged = started.elapsed();
        let _span = timeline::span("check", "Checking");
        let outcomes = check::run(self.tools(), &built, &release, &Selection::default())?;
        check::require(&outcomes).hint(
            "no release was written; with the same options, `oxcart test-on BOARD --filter NAME` \
             repeats one check",
        )?;
        let stages = vec![("package", packaged), ("check", started.elapsed() - packaged)];
        Ok(Checked { built, release, stages })
    }

    /// Builds and packages, then runs the chosen checks, whether or not they pass.
    pub fn test(&self, selection: &Selection) -> Result<Vec<Outcome>> {
        check::validate(&self.plan, selection.suite.as_ref())?;
        let built = self.build()?;
        check::run(self.tools(), &built, &self.package(&built)?, selection)
    }

    pub fn tools(&self) -> Tools<'_> {
        let jobs = self
            .settings
            .jobs
            .unwrap_or_else(|| build::memory::jobs_that_fit(check::JOB_MEMORY_MB));
        Tools { fetcher: self.fetcher, plan: &self.plan, jobs }
    }

    /// Makes a release, adds the rest of the release set, and publishes it all in `out`.
    pub fn dist(&self, out: &Path, key: Option<&Key>) -> Result<(Checked, Vec<PathBuf>)> {
        let Self { fetcher, catalog, plan, .. } = self;
        let (facts, pins) = (&Facts::read(catalog)?, &self.all_pins()?);
        dist::require_reproducible(plan, facts)?;
        let mut checked = self.release()?;
        let (started, temp) = (Instant::now(), fetcher.store.temp_dir()?);
        let Checked { built, release, .. } = &checked;
        let set =
            dist::Set { fetcher, catalog, plan, facts, pins, built, release }.write(temp.path())?;
        release.edition.record(&fetcher.store, catalog, &release.board)?;
        let files = publish(out, &release.board, &set, key)?;
        checked.stages.push(("dist", started.elapsed()));
        Ok((checked, files))
    }
}
