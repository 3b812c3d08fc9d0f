//! Runs a command within limits of time and output.

use crate::support::process;
use anyhow::Result;
use std::fmt;
use std::io::Read;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

pub const MAX_OUTPUT_MB: usize = 16;

#[derive(Debug)]
pub struct Finished {
    pub end: End,
    /// Standard output and standard error, as they came.
    pub output: String,
}

#[derive(Clone, Copy, Debug)]
pub enum End {
    Exited(ExitStatus),
    TimedOut(Duration),
    PrintedTooMuch,
}

impl End {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            // A tied command, like a shell, reports a signal as a status past 128.
            Self::Exited(status) => match status.code() {
                Some(code @ 129..160) => write!(f, "was killed by signal {}", code - 128),
                Some(code) => write!(f, "ended with status {code}"),
                None => write!(f, "ended ({status})"),
            },
            Self::TimedOut(limit) => write!(f, "was stopped after {} s", limit.as_secs()),
            Self::PrintedTooMuch => write!(f, "was stopped after printing {MAX_OUTPUT_MB} MB"),
        }
    }
}

/// `command` must be [tied](process::tied).
pub fn capture(mut command: Command, limit: Duration) -> Result<Finished> {
    command.stdin(Stdio::null());
    let (mut child, reader) = process::spawn_merged(command)?;
    let (sender, receiver) = mpsc::channel();
    let reading = std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = reader.take((MAX_OUTPUT_MB << 20) as u64).read_to_end(&mut bytes);
        let _ = sender.send(bytes.len());
        read.map(|_| bytes)
    });
    let stopped = match receiver.recv_timeout(limit) {
        Ok(size) => (size == MAX_OUTPUT_MB << 20).then_some(End::PrintedTooMuch),
        Err(_) => Some(End::TimedOut(limit)),
    };
    let status = if stopped.is_some() { process::end(&mut child) } else { child.wait() }?;
    let bytes = reading.join().expect("reading does not panic")?;
    let output = String::from_utf8_lossy(&bytes).into_owned();
    Ok(Finished { end: stopped.unwrap_or(End::Exited(status)), output })
}
