//! A private copy of oxcart, run as a stranger on another machine would run it.

use crate::build::memory;
use crate::package::dist::bundle;
use crate::refuse;
use crate::support::{files, process};
use anyhow::Result;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

const USER: &str = "54321";
const UMASK: &str = "077";
/// Fourteen hours ahead, in a form that needs no time zone database.
const TIME_ZONE: &str = "LINT-14";
const LOCALE: &str = "tr_TR.UTF-8";
/// About what the largest compiler takes.
const JOB_MEMORY_MB: u64 = 1000;

pub struct Child {
    work: PathBuf,
    program: PathBuf,
    jobs: usize,
    pub inputs: PathBuf,
    pub store: PathBuf,
    pub out: PathBuf,
}

impl Child {
    /// Copies the running program, so that building oxcart anew does not disturb a long rebuild.
    pub fn new(work: &Path, jobs: Option<usize>) -> Result<Self> {
        let [program, inputs, store, out] =
            ["oxcart", "inputs", "store", "dist"].map(|name| work.join(name));
        files::remove(&program)?;
        fs_err::copy("/proc/self/exe", &program)?;
        files::remove(&out)?;
        let jobs = jobs.unwrap_or(match memory::jobs_that_fit(JOB_MEMORY_MB) {
            usual @ ..=2 => usual + 1,
            usual => usual - 1,
        });
        Ok(Self { work: work.to_owned(), program, jobs, inputs, store, out })
    }

    /// Runs a command with its progress shown, and returns what it printed under `--json`.
    pub fn run(&self, name: &str, words: &[String]) -> Result<serde_json::Value> {
        let mut command = process::command(process::locate("bwrap"));
        // A user namespace gives another user without root, and the other leaves no network.
        command.args([
            "--unshare-user",
            "--uid",
            USER,
            "--gid",
            USER,
            "--cap-drop",
            "ALL",
            "--unshare-net",
        ]);
        command.args(["--die-with-parent", "--dev-bind", "/", "/", "--"]);
        command.args(["/bin/sh", "-c", "umask \"$0\" && exec \"$@\"", UMASK]).arg(&self.program);
        command.arg(name).args(words).args([
            "--offline",
            "--json",
            "--jobs",
            &self.jobs.to_string(),
        ]);
        command.arg("--catalog").arg(self.inputs.join(bundle::CATALOG));
        command.arg("--mirror").arg(self.inputs.join(bundle::DOWNLOADS));
        command.arg("--cache").arg(&self.store).arg("--out").arg(&self.out);
        let passed = std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "TERM");
        command.current_dir(&self.work).env_clear().envs(passed).env("HOME", &self.work);
        command.env("USER", "rebuilder").env("TZ", TIME_ZONE).env("LC_ALL", LOCALE);
        let output = process::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()))?
            .wait_with_output()?;
        if !output.status.success() {
            refuse!("the rebuild failed ({})", output.status; "its own words are above; its store is kept, so the same command resumes it");
        }
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

impl fmt::Display for Child {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "as user {USER}, with umask {UMASK}, TZ={TIME_ZONE}, LC_ALL={LOCALE} and {} jobs",
            self.jobs
        )
    }
}
