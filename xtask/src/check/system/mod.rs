//! A whole emulated system: a real kernel, the board's CPU, a limit on memory, and no swap.

mod boot;

use super::capture::{End, Finished};
use super::install::{Installation, PREFIX};
use super::job::{self, Call, Job, Places, Site};
use super::tools::Tools;
use super::{Outcome, Selection};
use crate::build::Built;
use crate::package::Release;
use crate::package::manifest::INSTALLER;
use crate::plan::configure::shell_words;
use crate::support::{files, process, progress};
use anyhow::{Result, ensure};
use boot::{Console, FILES, SHARE};
use fs_err as fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Mutex;
use std::time::Duration;

/// How many times longer a step may take than under user-mode emulation.
const SLOWNESS: u32 = 4;
const INSTALL_LIMIT: Duration = Duration::from_secs(1200);
/// How much longer than the system's own limit its answer is waited for.
const GRACE: Duration = Duration::from_secs(60);
/// What `timeout` ends with when it has stopped its command.
const TIMED_OUT: i32 = 124;

struct System {
    console: Mutex<Console>,
    share: tempfile::TempDir,
}

/// Boots with `memory_mb`, installs the tarballs there, and runs the checks of the board's own CPU.
pub fn run(
    tools: Tools,
    built: &Built,
    release: &Release,
    selection: &Selection,
    memory_mb: u64,
) -> Result<Vec<Outcome>> {
    let mut jobs = job::jobs(tools, built, None)?;
    jobs.retain(|job| selection.admits(&job.name) && !job.needs_another_cpu());
    let mut sets = super::whole_board(tools.plan);
    jobs.retain(|job| job.check.sets().iter().all(|set| sets.contains(set)));
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    sets.push("system-tools");
    let (root, share) = (tools.unpacked(&sets)?, tools.fetcher.store.temp_dir()?);
    progress::status("Booting", format!("a {} with {memory_mb} MB", tools.plan.board.facts.cpu));
    let console = Console::boot(tools, memory_mb, |mut sandbox| {
        for job in &jobs {
            sandbox = sandbox.read_only(&job.output.prefix(), &output(job));
        }
        for part in &release.parts {
            sandbox = sandbox.read_only(&part.tarball, &format!("{FILES}/{}", part.sha256));
        }
        sandbox.read_only(&root, &format!("{FILES}/board")).writable(share.path(), SHARE)
    })?;
    let system = System { console: Mutex::new(console), share };

    for part in release
        .parts
        .iter()
        .filter(|part| jobs.iter().any(|job| job.tarballs(release).contains(&part.sha256)))
    {
        let stem = part.manifest.stem();
        progress::status("Installing", &stem);
        let install = r#"tar -xzof "$1" && sh "$2" --prefix "$3""#;
        let (tarball, installer) =
            (format!("{FILES}/{}", part.sha256), format!("{stem}/{INSTALLER}"));
        let words = ["sh", "-c", install, "sh", &tarball, &installer, PREFIX].map(str::to_owned);
        files::reset_dir(&system.share.path().join("work"))?;
        let Finished { end, output } = system.execute(&words, INSTALL_LIMIT)?;
        ensure!(end.is_success(), "installing {stem} {end}\n{}", process::indent(&output));
    }
    super::run_at(tools, &system, &jobs)
}

fn output(job: &Job) -> String {
    format!("{FILES}/{}", job.output.digest())
}

impl System {
    /// Runs a command in the shared folder's `work`.
    fn execute(&self, words: &[String], limit: Duration) -> Result<Finished> {
        let mut console = self.console.lock().expect("no holder panics");
        let script = format!(
            "export PATH=/usr/bin\ncd {SHARE}/work && timeout -k5 {} {}\n",
            limit.as_secs(),
            shell_words(words)
        );
        fs::write(self.share.path().join("command"), script)?;
        let (status, said) = console.run(limit + GRACE)?;
        let end = match status {
            TIMED_OUT => End::TimedOut(limit),
            _ => End::Exited(ExitStatus::from_raw(status << 8)),
        };
        let printed = fs::read(self.share.path().join("output"))?;
        Ok(Finished { end, output: String::from_utf8_lossy(&printed).into_owned() + &said })
    }
}

impl Site for System {
    fn places(&self, job: &Job) -> Places {
        Places { part: Installation::part(job.part()), output: output(job) }
    }

    fn run(&self, _: &Job, call: &Call, work: &Path) -> Result<Finished> {
        let shared = self.share.path().join("work");
        files::remove(&shared)?;
        files::copy(work, &shared)?;
        let mut words = vec!["env".to_owned(), "-i".to_owned()];
        words.extend(call.env.iter().map(|(name, value)| format!("{name}={value}")));
        words.extend(call.words.iter().cloned());
        let finished = self.execute(&words, call.limit * SLOWNESS)?;
        files::copy(&shared, work)?;
        Ok(finished)
    }
}
