//! Configures and builds one step in its tree.

use super::jobs::{self, Jobs};
use super::run::{Failure, NINJA_STATUS, Runner};
use super::sandbox::Sandbox;
use super::tree::Tree;
use super::{COMPILER_CACHE, Settings};
use crate::fetch::{Fetcher, root};
use crate::plan::configure::shell_words;
use crate::plan::{Step, layout};
use crate::support::error::{Status, hinted};
use crate::support::process;
use crate::support::progress::{self, Task, Unit};
use anyhow::{Result, anyhow};
use fs_err as fs;
use std::io::Write;
use std::time::Duration;

/// Settings that make compiles quicker and change no output, so they are in no key.
const TUNING: [(&str, &str); 3] = [
    ("CCACHE_DIR", "/oxcart/ccache"),
    // With these two, files that use a precompiled header are cached as well.
    ("CCACHE_DEPEND", "1"),
    ("CCACHE_SLOPPINESS", "pch_defines,time_macros,include_file_mtime,include_file_ctime"),
];

/// The step's toolchain, sysroot and compiler cache; [`Tree::mount`] adds the rest.
pub fn sandbox(fetcher: &Fetcher, step: &Step, jobs: &Jobs) -> Result<Sandbox> {
    let cache = fetcher.store.dir().join(COMPILER_CACHE);
    fs::create_dir_all(&cache)?;
    let sandbox = Sandbox::new(&root::assemble(fetcher, &step.tools)?.files)
        .read_only(&root::assemble(fetcher, &step.sysroot)?.files, layout::SYSROOT)
        .writable(&cache, "/oxcart/ccache")
        .writable(&jobs.path(), "/oxcart/jobs")
        .env("CCACHE_COMPILERCHECK", format!("string:{}", step.compiler))
        .env("NINJA_STATUS", NINJA_STATUS);
    Ok(TUNING.iter().fold(sandbox, |sandbox, (name, value)| sandbox.env(name, value)))
}

pub struct Compilation<'a> {
    pub step: &'a Step,
    pub tree: &'a Tree<'a>,
    pub sandbox: Sandbox,
    pub jobs: &'a Jobs,
    pub runner: &'a Runner,
    pub settings: &'a Settings,
}

impl Compilation<'_> {
    /// Returns the CPU time that it took.
    pub fn run(&self) -> Result<Duration> {
        let mut log = fs::File::create(self.tree.log())?;
        let mut cpu = Duration::ZERO;
        let mut run =
            |verb: &str, sandbox: &Sandbox, words: &[String]| -> Result<Option<Failure>> {
                let task = Task::new(verb, self.step.label(), Unit::Items, 0);
                writeln!(log, "$ {}", shell_words(words))?;
                // As the sandbox's first process it is waited for directly, which shows its CPU time.
                let finished = self.runner.run(
                    sandbox.clone().with(["--as-pid-1"]).command(words),
                    &mut log,
                    &task,
                )?;
                cpu += finished.cpu;
                Ok(finished.failure)
            };
        if !self.tree.is_configured() {
            if let Some(failure) =
                run("Configuring", &self.sandbox, &self.step.configuration.command)?
            {
                return Err(self.error("cannot be configured", &failure, "--configure".to_owned()));
            }
            self.tree.mark_configured()?;
        }
        let installing = self.sandbox.clone().env("DESTDIR", layout::OUT);
        loop {
            let (limit, kills) = (self.jobs.count(), jobs::memory_kills());
            let ninja = ["ninja".to_owned(), format!("-j{limit}"), "--".to_owned()];
            let Some(failure) =
                run("Compiling", &installing, &[&ninja[..], &self.step.build.targets].concat())?
            else {
                break;
            };
            let targets = failure
                .target
                .clone()
                .map_or(self.step.build.targets.clone(), |target| vec![target]);
            let reproduce = format!("-- ninja {}", shell_words(&targets));
            if !failure.compiler_killed && jobs::memory_kills() == kills {
                return Err(self.error("does not build", &failure, reproduce));
            }
            // Another step may have lowered the limit for the same shortage.
            let lowered = Some(self.jobs.count()).filter(|&count| count < limit);
            let Some(fewer) =
                lowered.map_or_else(|| self.jobs.reduce(), |count| Ok(Some(count)))?
            else {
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
        Ok(cpu)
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
