//! Keeps other installers and deployments out of a prefix on a board, for as long as one takes.

use super::ssh::Connection;
use crate::package::{self, manifest};
use crate::refuse;
use crate::support::process;
use anyhow::Result;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// The installer lets go after a minute without a line, so a dead link leaves no lock behind.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// Runs `work` while the installer's `--hold` has the prefix's lock. `work` is given the variable,
/// as `NAME=VALUE`, with which its own runs of the installer get past that lock.
pub fn holding<T>(
    connection: &Connection,
    sudo: &[&str],
    prefix: &str,
    work: impl FnOnce(&str) -> Result<T>,
) -> Result<T> {
    let hold = ["sh", "-c", package::INSTALLER, manifest::INSTALLER, "--prefix", prefix, "--hold"];
    let mut command = connection.command(&[sudo, &hold].concat())?;
    let mut holder = process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
    let mut input = holder.stdin.take().expect("it was piped");
    let mut output = BufReader::new(holder.stdout.take().expect("it was piped"));
    let mut variable = String::new();
    if output.read_line(&mut variable)? == 0 {
        drop(input);
        connection.require_link(holder.wait()?.code())?;
        refuse!("cannot lock {prefix} on {}", connection.destination; "see what it says above");
    }
    let done = std::thread::scope(|scope| {
        let (_working, ended) = channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                // If the link is down, `work` says so.
                let _ = input.write_all(b"\n");
            }
        });
        work(variable.trim_end())
    });
    holder.wait()?;
    done
}
