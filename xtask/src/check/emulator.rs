//! A board under QEMU's user-mode emulation: its CPU, and none but its own files.

use super::binfmt::Rule;
use super::capture::{Finished, capture};
use super::install::Installation;
use super::job::{Call, Job, Places, Site};
use super::tools::{OUTPUT, Tools, working_in};
use crate::build::sandbox::Sandbox;
use crate::catalog::Name;
use crate::package::Release;
use crate::support::digest::Digest;
use crate::support::{files, parallel, process};
use anyhow::Result;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

const QEMU: &str = "/oxcart/qemu-aarch64";

#[derive(Clone)]
pub struct Emulator {
    sandbox: Sandbox,
    cpu: Name,
    options: Vec<String>,
    /// Present if a program can start others.
    binfmt: Option<Arc<Rule>>,
}

impl Emulator {
    /// The board with the files of the package `sets`, and an empty environment.
    pub fn new(tools: Tools, sets: &[&str], installation: Option<&Installation>) -> Result<Self> {
        Self::in_root(tools, &tools.unpacked(sets)?, installation)
    }

    /// The board with the files in the folder `root`, and an empty environment.
    pub fn in_root(tools: Tools, root: &Path, installation: Option<&Installation>) -> Result<Self> {
        let mut sandbox = Sandbox::new(root).without_environment().read_only(&tools.qemu()?, QEMU);
        if let Some(installation) = installation {
            // A read-only root takes no new file, so /etc is put together anew.
            sandbox = sandbox.with(["--tmpfs", "/etc"]);
            for etc in [root.join("etc"), installation.on_host("/etc")] {
                for (path, _) in files::walk(&etc)? {
                    let (file, at) = (etc.join(&path), format!("/etc/{}", path.display()));
                    sandbox = match std::fs::read_link(&file) {
                        Ok(target) => sandbox.with(["--symlink".as_ref(), &*target, at.as_ref()]),
                        Err(_) => sandbox.read_only(&file, &at),
                    };
                }
            }
            sandbox = sandbox.read_only(&installation.on_host("/opt"), "/opt");
        }
        let cpu = tools.plan.board.facts.cpu.clone();
        Ok(Self { sandbox, cpu, options: Vec::new(), binfmt: None })
    }

    /// Lets programs start others, on the same CPU. Fails where the kernel does not allow that.
    pub fn starting_others(mut self, tools: Tools) -> Result<Self> {
        let rule = Rule::new(&tools.fetcher.store, QEMU, &self.cpu)?;
        let mut trial = self.sandbox.command([QEMU, "-version"]);
        rule.apply(&mut trial);
        process::run(&mut trial, b"")?;
        self.binfmt = Some(Arc::new(rule));
        Ok(self)
    }

    /// Changes the sandbox, as by mounting a folder.
    pub fn within(self, change: impl FnOnce(Sandbox) -> Sandbox) -> Self {
        Self { sandbox: change(self.sandbox), ..self }
    }

    /// Sets a variable inside only, where `LD_PRELOAD` cannot reach bubblewrap.
    pub fn env(self, name: &str, value: &str) -> Self {
        self.within(|sandbox| sandbox.with(["--setenv", name, value]))
    }

    /// Adds options of QEMU's own.
    pub fn with(mut self, options: &[&str]) -> Self {
        self.options.extend(options.iter().map(|&option| option.to_owned()));
        self
    }

    /// Runs an aarch64 program, given by its path.
    pub fn command(&self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = self.sandbox.command([QEMU, "-cpu", self.cpu.as_str()]);
        command.args(&self.options).arg("--").args(words);
        self.binfmt.iter().for_each(|rule| rule.apply(&mut command));
        command
    }
}

/// The site at which each check has the board to itself, with only its own parts installed.
pub struct Emulated<'a> {
    tools: Tools<'a>,
    release: &'a Release,
    installations: BTreeMap<Vec<Digest>, Installation>,
}

impl<'a> Emulated<'a> {
    pub fn new(tools: Tools<'a>, release: &'a Release, jobs: &[&Job]) -> Result<Self> {
        let wanted = jobs.iter().map(|job| (job.tarballs(release), job.parts(release)));
        let wanted = Vec::from_iter(BTreeMap::from_iter(wanted));
        let installations = parallel::map(&wanted, parallel::cores(), |(tarballs, parts)| {
            Ok((tarballs.clone(), Installation::new(tools, parts)?))
        });
        Ok(Self {
            tools,
            release,
            installations: installations.into_iter().collect::<Result<_>>()?,
        })
    }
}

impl Site for Emulated<'_> {
    fn places(&self, job: &Job) -> Places {
        Places { part: Installation::part(job.part()), output: OUTPUT.to_owned() }
    }

    fn run(&self, job: &Job, call: &Call, work: &Path) -> Result<Finished> {
        let installation = &self.installations[&job.tarballs(self.release)];
        let mut emulator = Emulator::new(self.tools, &job.check.sets(), Some(installation))?
            .within(|sandbox| working_in(sandbox.read_only(&job.output.prefix(), OUTPUT), work));
        emulator.cpu = call.cpu.clone().unwrap_or(emulator.cpu);
        let emulator =
            call.env.iter().fold(emulator, |board, (name, value)| board.env(name, value));
        capture(emulator.command(&call.words), call.limit)
    }
}
