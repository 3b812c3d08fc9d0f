//! Runs a build's commands: logs them, follows Ninja's progress, and can stop them all at once.

use super::gate::{self, Gate};
use crate::support::cpu::{self, Spent};
use crate::support::error::redact;
use crate::support::process;
use crate::support::progress::Task;
use anyhow::{Result, bail};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::Mutex;

/// How Ninja is told to open each line of progress.
pub const NINJA_STATUS: &str = "[%f/%t] ";
const EXCERPT_LINES: usize = 40;
const EXCERPT_WIDTH: usize = 400;

/// The commands that are running.
#[derive(Default)]
pub struct Runner {
    /// Their process ids, and whether they have been stopped.
    state: Mutex<(Vec<Pid>, bool)>,
}

pub struct Finished {
    pub spent: Spent,
    pub failure: Option<Failure>,
}

#[derive(Default)]
pub struct Failure {
    /// The first output that Ninja could not make.
    pub target: Option<String>,
    /// What that command said, or else the last lines of all.
    pub excerpt: VecDeque<String>,
    pub compiler_killed: bool,
}

impl Runner {
    /// Kills every command, and refuses new ones. Their trees resume on the next run.
    pub fn stop(&self) {
        let mut state = self.state.lock().unwrap();
        state.1 = true;
        state.0.iter().copied().for_each(process::stop);
    }

    pub fn run(
        &self,
        mut command: Command,
        log: &mut impl Write,
        task: &Task,
        gate: Option<&Gate>,
    ) -> Result<Finished> {
        command.stdin(Stdio::null());
        let (pid, reader) = {
            let mut state = self.state.lock().unwrap();
            if state.1 {
                bail!("stopped, because another step failed");
            }
            let (child, reader) = process::spawn_merged(command)?;
            let pid = Pid::from_child(&child);
            state.0.push(pid);
            (pid, reader)
        };
        let failure = follow(BufReader::new(reader), log, task, gate);
        if failure.is_err() {
            process::stop(pid);
        }
        // The id is given up before it can be another process's.
        waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)?;
        self.state.lock().unwrap().0.retain(|&other| other != pid);
        let (succeeded, spent) = cpu::reap(pid)?;
        Ok(Finished { spent, failure: Some(failure?).filter(|_| !succeeded) })
    }
}

/// Copies a command's output to the log, and keeps what would explain its failure.
fn follow(
    output: impl BufRead,
    log: &mut impl Write,
    task: &Task,
    gate: Option<&Gate>,
) -> Result<Failure> {
    let mut failure = Failure::default();
    let (mut command_line_next, mut complete) = (false, false);
    let mut job = String::new();
    for line in output.split(b'\n') {
        let mut line = redact(&String::from_utf8_lossy(&line?)).into_owned();
        if let Some((gate, report)) = gate.zip(gate::Report::take_from(&mut line)) {
            failure.compiler_killed |= report.killed;
            gate.record(&job, &report);
            if line.is_empty() {
                continue;
            }
        }
        log.write_all(format!("{line}\n").as_bytes())?;
        if let Some((done, total, description)) = ninja_progress(&line) {
            task.set(done, total);
            description.clone_into(&mut job);
            complete = failure.target.is_some();
        } else if let Some(outputs) =
            line.strip_prefix("FAILED: ").filter(|_| failure.target.is_none())
        {
            failure.target =
                outputs.split(' ').find(|word| !word.starts_with("[code=")).map(str::to_owned);
            failure.excerpt.clear();
            gate.map(Gate::turn_away).transpose()?;
            command_line_next = true;
        } else if !std::mem::take(&mut command_line_next) && !complete {
            if failure.excerpt.len() == EXCERPT_LINES && failure.target.is_none() {
                failure.excerpt.pop_front();
            }
            if failure.excerpt.len() < EXCERPT_LINES {
                failure.excerpt.push_back(line.chars().take(EXCERPT_WIDTH).collect());
            }
        }
    }
    Ok(failure)
}

fn ninja_progress(line: &str) -> Option<(u64, u64, &str)> {
    let (count, description) = line.strip_prefix('[')?.split_once("] ")?;
    let (done, total) = count.split_once('/')?;
    Some((done.parse().ok()?, total.parse().ok()?, description))
}
