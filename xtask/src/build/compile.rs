//! Configures and builds one step in its tree.

use super::gate::Gate;
use super::jobs::{Jobs, Kind};
use super::remote::cache;
use super::remote::relay::Relay;
use super::reuse::{Record, Reusable};
use super::run::{Failure, NINJA_STATUS, Runner};
use super::sandbox::Sandbox;
use super::timings::Usage;
use super::trace::{self, accesses::Job, accesses::PathTable};
use super::tree::Tree;
use super::{COMPILER_CACHE, Settings, memory};
use crate::fetch::{Fetcher, root};
use crate::plan::configure::shell_words;
use crate::plan::{Step, layout};
use crate::store;
use crate::support::error::{Status, hinted};
use crate::support::progress::{self, Task, Unit};
use crate::support::{process, timeline};
use anyhow::{Result, anyhow};
use fs_err as fs;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::process::Command;

/// Settings that make compiles quicker and change no output, so they are in no key.
const TUNING: [(&str, &str); 5] = [
    // `launch.sh` turns it on. A project that starts ccache by itself would get unchecked objects.
    ("CCACHE_DISABLE", "1"),
    ("CCACHE_DIR", "/oxcart/ccache"),
    // Only entries that come with their conditions; see `trace/conditions.rs`.
    ("CCACHE_NAMESPACE", "traced"),
    // With these two, files that use a precompiled header are cached as well.
    ("CCACHE_DEPEND", "1"),
    ("CCACHE_SLOPPINESS", "pch_defines,time_macros,include_file_mtime,include_file_ctime"),
];

/// How often Ninja may run in a used build folder before that is emptied. Two are seldom needed.
const MAX_ROUNDS: usize = 3;

/// The step's toolchain, sysroot and compiler cache; [`Tree::mount`] adds the rest.
pub fn sandbox(fetcher: &Fetcher, step: &Step) -> Result<Sandbox> {
    let cache = fetcher.store.dir().join(COMPILER_CACHE);
    fs::create_dir_all(&cache)?;
    let sandbox = Sandbox::new(&root::assemble(fetcher, &step.tools)?.files);
    let sandbox = mount_sysroot(sandbox, &root::assemble(fetcher, &step.sysroot)?.files)?
        .writable(&cache, "/oxcart/ccache")
        .env("CCACHE_COMPILERCHECK", format!("string:{}", step.compiler))
        // CMake would not install a file over another of the same time, as inputs often have.
        .env("CMAKE_INSTALL_ALWAYS", "1")
        .env("NINJA_STATUS", NINJA_STATUS);
    Ok(TUNING.iter().fold(sandbox, |sandbox, (name, value)| sandbox.env(name, value)))
}

/// clang names C++ headers as `/sysroot/lib/gcc/…/../../../../include/c++/…`, where `lib` is a link.
/// Ninja shortens that by name alone, and unless it finds them there too, it compiles every C++
/// file in every build. C headers must not be there: clang would search that folder first.
pub fn mount_sysroot(sandbox: Sandbox, sysroot: &Path) -> Result<Sandbox> {
    let mut sandbox = sandbox.with(["--tmpfs", layout::SYSROOT]);
    for path in store::children(sysroot)? {
        let at = format!("{}/{}", layout::SYSROOT, path.strip_prefix(sysroot)?.display());
        sandbox = match std::fs::read_link(&path) {
            Ok(target) => sandbox.with([Path::new("--symlink"), &target, Path::new(&at)]),
            Err(_) => sandbox.read_only(&path, &at),
        };
    }
    for folder in ["include/c++", "include/aarch64-linux-gnu/c++"] {
        let [target, at] = ["/usr/", "/"].map(|top| format!("{}{top}{folder}", layout::SYSROOT));
        sandbox = sandbox.with(["--symlink", &target, &at]);
    }
    Ok(sandbox.with(["--remount-ro", layout::SYSROOT]))
}

pub struct Compilation<'a> {
    pub step: &'a Step,
    pub tree: &'a Tree<'a>,
    pub sandbox: Sandbox,
    pub fetcher: &'a Fetcher,
    pub jobs: &'a Jobs,
    pub priority: u64,
    pub runner: &'a Runner,
    pub settings: &'a Settings,
}

/// What a step's commands have printed and taken so far.
struct Account {
    log: fs::File,
    usage: Usage,
}

impl Compilation<'_> {
    pub fn run(&self) -> Result<Usage> {
        let mut account =
            Account { log: fs::File::create(self.tree.log())?, usage: Usage::default() };
        if let Some(record) = self.tree.record()? {
            let outcome = record.map(|record| self.build(record, &mut account));
            let Err(reason) = outcome.unwrap_or_else(|reason| Ok(Err(reason)))? else {
                return Ok(account.usage);
            };
            progress::status("Restarting", format!("{}: {reason}", self.step.label()));
        }
        let turn = self.jobs.turn(self.priority);
        let words = &self.step.configuration.command;
        let run = |command| self.logged("Configuring", words, command, None, &mut account);
        let record =
            self.tree.configure(&self.fetcher.store, &self.sandbox, run)?.map_err(|failure| {
                self.error("cannot be configured", &failure, "--configure".to_owned())
            })?;
        drop(turn);
        match record {
            Some(record) => self.build(record, &mut account)?.map_err(anyhow::Error::msg)?,
            None => self.ninja(&mut PathTable::default(), &mut Vec::new(), &mut account)??,
        }
        Ok(account.usage)
    }

    /// Builds on what `record` describes, and brings it up to date.
    fn build(&self, mut record: Record, account: &mut Account) -> Result<Reusable<()>> {
        let dir = self.tree.dir();
        for _ in 0..MAX_ROUNDS {
            if let Err(reason) = record.remove_stale_files(dir)? {
                return Ok(Err(reason));
            }
            let mut jobs = Vec::new();
            let outcome = self.ninja(&mut record.table, &mut jobs, account)?;
            // A failure too may be the fault of an old file.
            if let Err(reason) = record.take_in(dir, jobs, outcome.is_ok())? {
                return Ok(Err(reason));
            }
            if record.is_settled() {
                return outcome.and_then(|()| record.save(dir)).map(Ok);
            }
        }
        Ok(Err("the change keeps reaching more commands".to_owned()))
    }

    /// Runs Ninja, with fewer jobs if memory runs out. The inner error is the build's own.
    fn ninja(
        &self,
        table: &mut PathTable,
        jobs: &mut Vec<Job>,
        account: &mut Account,
    ) -> Result<Result<()>> {
        let (store, remote) = (&self.fetcher.store, &self.settings.remote);
        let scratch = store.temp_dir()?;
        let installing = self.sandbox.clone().env("DESTDIR", layout::OUT);
        let installing = remote.mount(self.fetcher, installing, scratch.path())?;
        loop {
            let (limit, kills) = (self.jobs.limit(Kind::Local), memory::kills());
            let gate = Gate::new(store, self.jobs, self.step.name(), self.priority)?;
            let ninja = ["ninja".to_owned(), format!("-j{}", gate.width()), "--".to_owned()];
            let (sandbox, words) =
                (gate.mount(installing.clone()), [&ninja[..], &self.step.build.targets].concat());
            let (questions, mut relay) = (store.temp_dir()?, None);
            let connect = |pid| Relay::start(pid, &remote.servers()).map(|new| relay = Some(new));
            let run = |command| {
                gate.serve(|| self.logged("Compiling", &words, command, Some(&gate), account))
            };
            let (failure, trace) =
                trace::run(sandbox, &words, questions.path(), table, connect, run)?;
            jobs.extend(trace.unwrap_or_default().jobs);
            let Some(failure) = failure else { return Ok(Ok(())) };
            let targets = failure
                .target
                .clone()
                .map_or(self.step.build.targets.clone(), |target| vec![target]);
            let reproduce = format!("-- ninja {}", shell_words(&targets));
            if !failure.compiler_killed && memory::kills() == kills {
                return Ok(Err(self.error("does not build", &failure, reproduce)));
            }
            // Another step may have lowered the limit for the same shortage.
            let lowered = Some(self.jobs.limit(Kind::Local)).filter(|&count| count < limit);
            let Some(fewer) = lowered.or_else(|| self.jobs.reduce()) else {
                let what = format!(
                    "runs out of memory even with one job (it needs about {} MB)",
                    self.step.job_memory_mb()
                );
                return Err(self.error(&what, &failure, reproduce));
            };
            let label = self.step.label();
            progress::warn(format!(
                "{label}: a compiler was killed, most likely for memory; going on with {fewer} at a time"
            ));
        }
    }

    /// Runs `command`, which is `words` in a sandbox.
    fn logged(
        &self,
        verb: &str,
        words: &[String],
        command: Command,
        gate: Option<&Gate>,
        Account { log, usage }: &mut Account,
    ) -> Result<Option<Failure>> {
        let task = Task::new(verb, self.step.label(), Unit::Items, 0);
        let _span = timeline::span(self.step.name(), verb);
        writeln!(log, "$ {}", shell_words(words))?;
        let finished = self.runner.run(command, log, &task, gate)?;
        usage.cpu_seconds += finished.spent.cpu.as_secs_f64();
        usage.peak_mb = usage.peak_mb.max(finished.spent.peak_mb);
        gate.inspect(|gate| self.read_notes(gate, usage));
        Ok(finished.failure)
    }

    /// Neither the cache nor a worker can fail a build, but the user should hear if one failed.
    fn read_notes(&self, gate: &Gate, usage: &mut Usage) {
        let (statistics, troubles) = (gate.notes("statistics"), gate.notes("troubles"));
        usage.count(&statistics);
        cache::warn_of_failures(&statistics);
        let mut seen = BTreeSet::new();
        let first: Vec<_> = troubles.lines().filter(|line| seen.insert(*line)).take(3).collect();
        if !first.is_empty() {
            progress::warn(format!(
                "{}: a worker was lost, or has another oxcart or toolchain; its work was done elsewhere\n{}",
                self.step.label(),
                process::indent(&first.join("\n"))
            ));
        }
    }

    fn error(&self, what: &str, failure: &Failure, reproduce: String) -> anyhow::Error {
        let said = process::indent(&Vec::from(failure.excerpt.clone()).join("\n"));
        let error = anyhow!(
            "{} {what}\n{said}\n  the whole log is in {}",
            self.step.label(),
            self.tree.log().display()
        );
        let shell = format!(
            "oxcart shell {} {} {reproduce}",
            self.step.name(),
            self.settings.shell_options
        );
        hinted(Status::Failed, error, format!("reproduce it with `{shell}`"))
    }
}
