//! Holds a release to the ELF gates, and runs the recipes' checks on it.
//!
//! It knows no package by name: what runs, and what that must print, is in the catalog.

mod binfmt;
pub mod capture;
pub mod debugger;
pub mod emulator;
mod gates;
pub mod install;
pub mod job;
pub mod program;
pub mod suite;
pub mod symbolize;
pub mod system;
pub mod tools;

use crate::build::Built;
use crate::catalog::check::BOARD_SET;
use crate::catalog::outcomes::Status;
use crate::catalog::{Name, Root};
use crate::package::{Part, Release};
use crate::plan::Plan;
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::error::suggest;
use crate::support::progress::{self, Task, Unit};
use crate::support::{files, parallel, process};
use anyhow::{Result, bail};
use emulator::Emulated;
use job::{Job, Site, Verdict};
use regex::Regex;
use std::collections::BTreeSet;
use std::time::Instant;
use tools::Tools;

/// The kind of store entry that records a pass of a gate, or of a check of no suite.
const KIND: &str = "checks";
/// The kind that records a pass or a skip in a suite. A suite takes hours, so `clean` keeps these.
pub const SUITE_KIND: &str = "suites";
/// The file that such an entry has if the test skipped.
const SKIPPED: &str = "skipped";
/// What one emulated check may take.
pub const JOB_MEMORY_MB: u64 = 400;
/// In every key. Raise it when the judging of steps grows stricter.
const REVISION: u32 = 2;

/// Which checks run.
#[derive(Default)]
pub struct Selection {
    /// This suite's, in place of the gates and checks that every release must pass.
    pub suite: Option<Name>,
    /// Only those whose names match.
    pub filter: Option<Regex>,
    /// Also those that have passed before.
    pub again: bool,
    /// The tests that may skip; with no list, any. A remembered skip of another test is run again.
    pub expected_skips: Option<BTreeSet<String>>,
    /// On a whole emulated system with this many megabytes of memory.
    pub system: Option<u64>,
}

impl Selection {
    fn admits(&self, name: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.is_match(name))
    }

    /// Whether the outcome that a check had before stands for a new run.
    fn reuses(&self, name: &str, status: Status) -> bool {
        let may_skip = self.expected_skips.as_ref().is_none_or(|names| names.contains(name));
        !self.again && (status == Status::Pass || may_skip)
    }
}

#[derive(Debug, serde::Serialize)]
pub struct Outcome {
    pub name: String,
    pub status: Status,
    /// What went wrong, if anything did.
    pub failure: Option<String>,
    /// Whether it had ended so before, and was not run.
    pub remembered: bool,
    pub seconds: f64,
}

enum Item<'a> {
    Gates(&'a Part),
    Job(Job<'a>),
}

impl Item<'_> {
    fn name(&self) -> String {
        match self {
            Self::Gates(part) => format!("elf/{}", part.manifest.part),
            Self::Job(job) => job.name.clone(),
        }
    }

    /// The package sets of the board that it needs.
    fn sets<'s>(&'s self, plan: &'s Plan) -> Vec<&'s str> {
        match self {
            Self::Gates(part) => gates::sets(plan, &part.manifest.part),
            Self::Job(job) => job.check.sets(),
        }
    }

    /// Digests everything that decides the outcome. `tools` stands for the [`Tools::roots`].
    fn key(&self, plan: &Plan, release: &Release, tools: &[Digest]) -> Result<Digest> {
        let own = match self {
            Self::Gates(part) => {
                let ships = gates::ships(plan, &part.manifest.part);
                Digest::of_value(&(gates::REVISION, part.contents, ships))
            }
            Self::Job(job) => {
                let parts = Vec::from_iter(job.parts(release).into_iter().map(Part::installed));
                Digest::of_value(&(parts, &job.name, job.check, job.output.digest()))
            }
        };
        let root = plan.toolchain.root(&self.sets(plan))?.digest();
        Ok(Digest::of_value(&(REVISION, &plan.board.facts, tools, root, own)))
    }
}

/// The roots that the gates and the checks of no suite run in.
pub fn roots(plan: &Plan) -> Result<Vec<Root>> {
    let boards = boards(plan).into_iter().map(|sets| plan.toolchain.root(&sets));
    Ok([Tools::roots(plan)?, boards.collect::<Result<_>>()?].concat())
}

/// The package sets of each board that those use.
fn boards(plan: &Plan) -> BTreeSet<Vec<&str>> {
    let gated = plan.parts().into_iter().map(|part| gates::sets(plan, part));
    gated.chain(job::checks(plan, None).map(|(_, check)| check.sets())).collect()
}

/// The sets of one board that has all of those. One that is not built on [`BOARD_SET`] is another
/// system, whose files would clash.
fn whole_board(plan: &Plan) -> Vec<&str> {
    let alike = boards(plan).into_iter().filter(|sets| sets.contains(&BOARD_SET));
    Vec::from_iter(alike.flatten().collect::<BTreeSet<_>>())
}

/// Refuses a check that could never run or never fail, before anything is built.
pub fn validate(plan: &Plan, suite: Option<&Name>) -> Result<()> {
    let parts = plan.parts();
    for (recipe, check) in job::checks(plan, suite) {
        if let Some(part) = check.parts().find(|part| !parts.contains(part.get_ref())) {
            let message = format!("the release has no part `{part}`");
            let hint =
                suggest(part.get_ref().as_str(), "parts", parts.iter().map(|it| it.as_str()));
            return Err(recipe.document.error_in(part.span(), &message, hint));
        }
        if suite.is_none() && check.steps.get_ref().iter().any(|step| step.skips.is_some()) {
            let message = "a check that every release must pass cannot skip";
            let hint = "remove `skips`, or give the check a `suite`".to_owned();
            return Err(recipe.document.error_in(check.steps.span(), message, hint));
        }
        if check.steps.get_ref().is_empty() {
            let hint = "add `{ board = [PROGRAM, …] }`".to_owned();
            return Err(recipe.document.error_in(
                check.steps.span(),
                "the check has no step",
                hint,
            ));
        }
    }
    Ok(())
}

/// Checks a release under emulation. The tools' plan, which made `built`, has passed [`validate`].
pub fn run(
    tools: Tools,
    built: &Built,
    release: &Release,
    selection: &Selection,
) -> Result<Vec<Outcome>> {
    if let Some(memory_mb) = selection.system {
        return system::run(tools, built, release, selection, memory_mb);
    }
    let store = &tools.fetcher.store;
    let gated = release.parts.iter().filter(|_| selection.suite.is_none());
    let mut items: Vec<_> = gated.map(Item::Gates).collect();
    items.extend(job::jobs(tools, built, selection.suite.as_ref())?.into_iter().map(Item::Job));
    let mut names = BTreeSet::new();
    if let Some(suite) = &selection.suite
        && let Some(name) = items.iter().map(Item::name).find(|name| !names.insert(name.clone()))
    {
        refuse!("the suite `{suite}` has two tests called `{name}`"; "rename one of the checks");
    }
    items.retain(|item| selection.admits(&item.name()));
    let kind = if selection.suite.is_some() { SUITE_KIND } else { KIND };

    let (mut outcomes, mut pending) = (Vec::new(), Vec::new());
    let tool_roots: Vec<_> = Tools::roots(tools.plan)?.iter().map(Root::digest).collect();
    for item in items {
        let key = item.key(tools.plan, release, &tool_roots)?;
        let name = item.name();
        let before = store.peek(kind, key).map(|entry| match entry.files.join(SKIPPED).exists() {
            true => Status::Skip,
            false => Status::Pass,
        });
        match before.filter(|status| selection.reuses(&name, *status)) {
            Some(status) => outcomes.push(Outcome {
                name,
                status,
                failure: None,
                remembered: true,
                seconds: 0.0,
            }),
            None => pending.push((item, key)),
        }
    }
    // Downloads should not count as a check's time.
    let sets: BTreeSet<_> = pending.iter().map(|(item, _)| item.sets(tools.plan)).collect();
    sets.iter().try_for_each(|sets| tools.unpacked(sets).map(drop))?;
    let jobs = pending.iter().filter_map(|(item, _)| match item {
        Item::Gates(_) => None,
        Item::Job(job) => Some(job),
    });
    let site = Emulated::new(tools, release, &jobs.collect::<Vec<_>>())?;
    let task = Task::new("Checking", "under emulation", Unit::Items, pending.len() as u64);
    let ran = parallel::map(&pending, tools.jobs, |(item, key)| {
        let outcome = reported(item.name(), || match item {
            Item::Gates(part) => {
                Ok(gates::inspect(tools, part)?.map_or(Verdict::Pass, Verdict::Fail))
            }
            Item::Job(job) => job.perform(tools, &site),
        })?;
        store.forget(kind, *key)?;
        if outcome.status != Status::Fail {
            store.ensure(kind, *key, |dir| match outcome.status {
                Status::Skip => files::write_atomic(&dir.join(SKIPPED), ""),
                _ => Ok(()),
            })?;
        }
        task.advance(1);
        Ok(outcome)
    });
    outcomes.extend(ran.into_iter().collect::<Result<Vec<_>>>()?);
    Ok(outcomes)
}

/// Runs jobs at any site, one after another, and remembers nothing.
pub fn run_at(tools: Tools, site: &dyn Site, jobs: &[Job]) -> Result<Vec<Outcome>> {
    jobs.iter().map(|job| reported(job.name.clone(), || job.perform(tools, site))).collect()
}

fn reported(name: String, work: impl FnOnce() -> Result<Verdict>) -> Result<Outcome> {
    let started = Instant::now();
    let (status, verb, failure) = match work()? {
        Verdict::Pass => (Status::Pass, "Passed", None),
        Verdict::Skip => (Status::Skip, "Skipped", None),
        Verdict::Fail(failure) => (Status::Fail, "Failed", Some(failure)),
    };
    progress::status(verb, format!("{name} in {}", progress::duration(started.elapsed())));
    let seconds = started.elapsed().as_secs_f64();
    Ok(Outcome { name, status, failure, remembered: false, seconds })
}

/// An error that tells of each failure, if there is one. The caller adds the hint.
pub fn require(outcomes: &[Outcome]) -> Result<()> {
    let tell = |outcome: &Outcome| {
        Some(format!("{}:\n{}", outcome.name, process::indent(outcome.failure.as_ref()?)))
    };
    let failures: Vec<_> = outcomes.iter().filter_map(tell).collect();
    if !failures.is_empty() {
        bail!("{} of {} checks failed\n{}", failures.len(), outcomes.len(), failures.join("\n"));
    }
    Ok(())
}
