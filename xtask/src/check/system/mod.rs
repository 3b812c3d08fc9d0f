//! A whole emulated system: a real kernel, the board's CPU, a limit on memory, and no swap.

mod boot;
mod disk;
pub mod fit;

pub use boot::Hardware;

use super::capture::{End, Finished, MAX_OUTPUT_MB};
use super::install::{Installation, PREFIX};
use super::job::{self, Call, Job, Places, Site};
use super::tools::{Tools, WORK};
use super::{Outcome, Selection};
use crate::build::{Built, Output};
use crate::catalog::board::QemuMachine;
use crate::package::manifest::INSTALLER;
use crate::package::{Part, Release};
use crate::plan::configure::shell_words;
use crate::refuse;
use crate::support::{files, process, progress};
use anyhow::{Result, ensure};
use boot::Console;
use disk::{Disk, Placed};
use fs_err as fs;
use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// How many times longer a step may take than under user-mode emulation.
const SLOWNESS: u32 = 4;
const INSTALL_LIMIT: Duration = Duration::from_secs(1200);
/// How much longer than the system's own limit its answer is waited for.
const GRACE: Duration = Duration::from_secs(60);

pub struct System<'a> {
    tools: Tools<'a>,
    console: Mutex<Console>,
    disk: Disk,
    memory_mb: u64,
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
    jobs.retain(|job| selection.admits(&job.name));
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    let mut sets = super::whole_board(tools.plan);
    jobs.retain(|job| {
        let lacks_sets = job.check.sets().iter().any(|set| !sets.contains(set));
        let needed = job.needs_another_cpu().then_some("CPU").or(lacks_sets.then_some("root"));
        let skip =
            |what| progress::status("Skipped", format!("{}: it needs another {what}", job.name));
        needed.map(skip).is_none()
    });
    if jobs.is_empty() {
        refuse!("none of these checks can run on a booted system"; "run them without `--system`");
    }
    sets.push("system-tools");
    let board = &tools.plan.board.facts;
    // Only `virt` can be given more memory than the board has.
    let machine = if memory_mb <= board.memory_mb { board.qemu_machine } else { QemuMachine::Virt };
    let outputs = Vec::from_iter(jobs.iter().map(|job| job.output));
    let system =
        System::boot(tools, Hardware { machine, memory_mb, counting: false }, &sets, &outputs)?;
    let is_used =
        |part: &&Part| jobs.iter().any(|job| job.tarballs(release).contains(&part.sha256));
    release.parts.iter().filter(is_used).try_for_each(|part| system.install(part))?;
    super::run_at(tools, &system, &jobs)
}

impl<'a> System<'a> {
    /// A system with the files of the package `sets`, and with each of `outputs` at [`Self::place`].
    pub fn boot(
        tools: Tools<'a>,
        hardware: Hardware,
        sets: &[&str],
        outputs: &[&Output],
    ) -> Result<Self> {
        let outputs = BTreeSet::from_iter(outputs.iter().map(|it| (it.prefix(), Self::place(it))));
        let contents =
            [vec![(tools.unpacked(sets)?, "/".to_owned())], Vec::from_iter(outputs)].concat();
        Self::boot_with(tools, hardware, &contents)
    }

    /// A system whose disk holds `contents`.
    fn boot_with(tools: Tools<'a>, hardware: Hardware, contents: &[Placed]) -> Result<Self> {
        let disk = Disk::new(&tools.fetcher.store, contents)?;
        let console = Mutex::new(Console::boot(tools, hardware, &disk.image())?);
        let system = Self { tools, console, disk, memory_mb: hardware.memory_mb };
        system.prepare("writing the disk", contents, &["sync"])?;
        Ok(system)
    }

    /// Where a recipe's output is, on the board.
    pub fn place(output: &Output) -> String {
        format!("/oxcart/{}", output.digest())
    }

    /// Unpacks the part's tarball and runs its installer, with the board's own shell and tools.
    fn install(&self, part: &Part) -> Result<()> {
        let (stem, tarball) = (part.manifest.stem(), "/oxcart/tarball");
        progress::status("Installing", &stem);
        let script = r#"tar -xzof "$1" && sh "$2/$3" --prefix "$4" && rm -r "$1" "$2" && sync"#;
        let words = ["env", "PATH=/usr/bin", "/usr/bin/sh", "-c", script, "sh", tarball];
        let words = [&words[..], &[&stem, INSTALLER, PREFIX]].concat();
        self.prepare(
            &format!("installing {stem}"),
            &[(part.tarball.clone(), tarball.into())],
            &words,
        )
    }

    /// Adds files to the board, and runs a command that must succeed.
    pub fn prepare(&self, what: &str, contents: &[Placed], words: &[&str]) -> Result<()> {
        let words = Vec::from_iter(words.iter().map(|&word| word.to_owned()));
        let work = self.tools.fetcher.store.temp_dir()?;
        let Finished { end, output } =
            self.execute(contents, &words, work.path(), INSTALL_LIMIT)?;
        ensure!(end.is_success(), "{what} {end}\n{}", process::indent(&output));
        Ok(())
    }

    /// Runs a command in a copy of the folder `work`, and brings its files back.
    pub fn call(&self, call: &Call, work: &Path) -> Result<Finished> {
        let mut words = vec!["env".to_owned(), "-i".to_owned()];
        words.extend(call.env.iter().map(|(name, value)| format!("{name}={value}")));
        words.extend(call.words.iter().cloned());
        self.execute(&[], &words, work, call.limit * SLOWNESS)
    }

    fn execute(
        &self,
        contents: &[Placed],
        words: &[String],
        work: &Path,
        limit: Duration,
    ) -> Result<Finished> {
        let mut console = self.console.lock().expect("no holder panics");
        let temp = self.tools.fetcher.store.temp_dir()?;
        let (script, seconds) = (temp.path().join("command"), limit.as_secs());
        fs::write(
            &script,
            format!("cd {WORK} && exec timeout -s KILL {seconds} {}\n", shell_words(words)),
        )?;
        let own = [(script, "/oxcart/command".to_owned()), (work.to_owned(), WORK.to_owned())];
        let megabytes = self.disk.send(&[contents, &own].concat())?;
        let started = Instant::now();
        let (status, said) = console.run(megabytes, limit + GRACE)?;
        let timed_out = status != 0 && started.elapsed() >= limit;
        self.disk.receive(temp.path())?;
        files::copy(&temp.path().join(WORK.trim_start_matches('/')), work)?;
        let printed = fs::read(temp.path().join("oxcart/printed"))?;
        let end = match status {
            _ if printed.len() == MAX_OUTPUT_MB << 20 => End::PrintedTooMuch,
            _ if timed_out => End::TimedOut(limit),
            status => End::Exited(ExitStatus::from_raw(status << 8)),
        };
        Ok(Finished { end, output: String::from_utf8_lossy(&printed).into_owned() + &said })
    }
}

impl Site for System<'_> {
    fn places(&self, job: &Job) -> Places {
        Places { part: Installation::part(job.part()), output: Self::place(job.output) }
    }

    fn memory_mb(&self) -> u64 {
        self.memory_mb
    }

    fn run(&self, _: &Job, call: &Call, work: &Path) -> Result<Finished> {
        self.call(call, work)
    }
}
