//! Debian's OpenCL programs from an empty cache to their checked answers: the suite `clients`, on
//! each driver. docs/benchmarks/clients.md has the method and the figures.

use crate::driver::{Figures, Kind};
use crate::{Bench, Target};
use anyhow::{Result, bail, ensure};
use oxcart::check::capture::{End, Finished};
use oxcart::check::emulator::Emulator;
use oxcart::check::install::Installation;
use oxcart::check::job::{Call, Job, Places, Site, Verdict};
use oxcart::check::tools::{OUTPUT, Tools, working_in};
use oxcart::support::{cpu, process};
use rustix::process::Pid;
use std::io::read_to_string;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Mutex;

pub const SUITE: &str = "clients";
/// The suite's checks that Debian's driver passes too.
const CHECKS: [&str; 5] = ["pyopencl", "clblast", "clfft", "opencv", "ffmpeg"];
/// Where Python keeps compiled modules. On a real board, installing a package compiles them.
const BYTECODE: &str = "/oxcart/bytecode";
const IMPORTS: &str = "import mako.template, numpy.testing, pyopencl.array, pyopencl.clmath, \
                       pyopencl.clrandom, pyopencl.reduction, pyopencl.scan";

/// The emulated board with one driver. It notes what its last command took.
struct Measured<'a> {
    tools: Tools<'a>,
    ours: &'a Installation,
    kind: Kind,
    bytecode: &'a Path,
    figures: Mutex<Figures>,
}

impl Measured<'_> {
    fn emulator(&self, job: &Job) -> Result<Emulator> {
        let sets = [&job.check.sets()[..], self.kind.sets()].concat();
        let installation = (self.kind == Kind::Ours).then_some(self.ours);
        let mut emulator = Emulator::new(self.tools, &sets, installation)?
            .within(|sandbox| sandbox.read_only(&job.output.prefix(), OUTPUT))
            .within(|sandbox| sandbox.writable(self.bytecode, BYTECODE))
            .env("PYTHONPYCACHEPREFIX", BYTECODE);
        emulator = self.kind.env().iter().fold(emulator, |it, (name, value)| it.env(name, value));
        Ok(match self.kind {
            Kind::Ours => emulator,
            _ => emulator.env("RUSTICL_FEATURES", "fp16,fp64"),
        })
    }
}

impl Site for Measured<'_> {
    fn places(&self, job: &Job) -> Places {
        Places { part: Installation::part(job.part()), output: OUTPUT.to_owned() }
    }

    fn run(&self, job: &Job, call: &Call, work: &Path) -> Result<Finished> {
        // The first driver to run must not compile modules for the others.
        let emulator = self.emulator(job)?.env("PYTHONDONTWRITEBYTECODE", "1");
        let emulator = call.env.iter().fold(emulator, |it, (name, value)| it.env(name, value));
        let command = emulator.within(|sandbox| working_in(sandbox, work)).command(&call.words);
        let (child, reader) = process::spawn_merged(command)?;
        let output = read_to_string(reader)?;
        let (succeeded, spent) = cpu::reap(Pid::from_child(&child))?;
        let figures = [("seconds", spent.cpu.as_secs_f64()), ("megabytes", spent.peak_mb as f64)];
        *self.figures.lock().unwrap() = figures.map(|(name, it)| (name.to_owned(), it)).into();
        let status = ExitStatus::from_raw(i32::from(!succeeded) << 8);
        Ok(Finished { end: End::Exited(status), output })
    }
}

impl Bench<'_> {
    pub fn clients(&self, jobs: &[Job]) -> Result<()> {
        ensure!(!self.system, "the clients are timed under user-mode emulation only");
        let bytecode = self.tools.fetcher.store.temp_dir()?;
        let site = |kind| Measured {
            tools: self.tools,
            ours: &self.ours.installation,
            kind,
            bytecode: bytecode.path(),
            figures: Mutex::default(),
        };
        let job = |name| jobs.iter().find(|job| job.name == name).expect("a check of the suite");
        let python = site(Kind::Ours).emulator(job("pyopencl"))?.env("HOME", "/tmp");
        process::run(&mut python.command(["/usr/bin/python3", "-c", IMPORTS]), b"")?;

        let mut means = vec![Some(1.0); self.kinds.len()];
        for name in CHECKS {
            let median = self.medians(|index| {
                let site = site(self.kinds[index]);
                if let Verdict::Fail(failure) = job(name).perform(self.tools, &site)? {
                    bail!("{name} fails on {}: {failure}", site.kind.title());
                }
                Ok(site.figures.into_inner().unwrap())
            })?;
            let seconds = median("seconds");
            self.row(&format!("{name}: cold time, s"), &seconds, Some(Target::Ratio(1.0)));
            self.row(&format!("{name}: peak RSS, MB"), &median("megabytes"), None);
            for (mean, seconds) in means.iter_mut().zip(seconds) {
                *mean =
                    mean.zip(seconds).map(|(mean, it)| mean * it.powf(1.0 / CHECKS.len() as f64));
            }
        }
        self.row("Geometric mean of the cold times, s", &means, Some(Target::Ratio(2.0)));
        Ok(())
    }
}
