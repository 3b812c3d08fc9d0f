//! Starting other programs so that none outlives oxcart.

use crate::support::error::Hint;
use crate::support::keeper::{self, Leftovers};
use anyhow::{Context, Result, bail};
use rustix::process::{Pid, kill_process};
use std::ffi::OsStr;
use std::io::{PipeReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::OnceLock;

static STAND_INS: OnceLock<PathBuf> = OnceLock::new();

/// Names the folder of programs that were fetched because the host lacks them.
pub fn use_stand_ins(dir: PathBuf) {
    STAND_INS.get_or_init(|| dir);
}

/// The host's `program`, or its stand-in from the store.
pub fn locate(program: &str) -> PathBuf {
    let stand_in = || STAND_INS.get().map(|dir| dir.join(program)).filter(|path| path.exists());
    which::which(program).ok().or_else(stand_in).unwrap_or(program.into())
}

/// A command whose processes all end with it, or with the thread that spawned it, even by
/// `kill -9`. To end it sooner use [`end`], as [`Child::kill`] reaches only the first.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    tied(Command::new(program))
}

/// Ties a command, such as one of `xshell::cmd!`, to this thread as [`command`] does.
pub fn tied(command: impl Into<Command>) -> Command {
    keeper::attach(command.into(), Leftovers::Killed)
}

/// Like [`command`], but if it ends by itself, what it has started for the user goes on.
pub fn sparing(program: impl AsRef<OsStr>) -> Command {
    keeper::attach(Command::new(program), Leftovers::Stay)
}

/// Kills a tied command's processes. It must not have been waited for yet.
pub fn stop(child: Pid) {
    // This cannot fail for a child, even one that has ended.
    let _ = kill_process(child, keeper::STOP);
}

/// Kills a tied command's processes, if it still runs, and waits for them.
pub fn end(child: &mut Child) -> std::io::Result<ExitStatus> {
    if child.try_wait()?.is_none() {
        stop(Pid::from_child(child));
    }
    child.wait()
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    let program = command.get_program().to_string_lossy().into_owned();
    command
        .spawn()
        .with_context(|| format!("cannot start `{program}`"))
        .hint("`oxcart doctor` names what this machine lacks")
}

/// Starts a command whose standard output and standard error are one pipe, which ends with it.
pub fn spawn_merged(mut command: Command) -> Result<(Child, PipeReader)> {
    let (reader, writer) = std::io::pipe()?;
    Ok((spawn(command.stdout(writer.try_clone()?).stderr(writer))?, reader))
}

/// Runs a command with `input` on its standard input, and collects what it prints.
pub fn output(command: &mut Command, input: &[u8]) -> Result<Output> {
    let piped = Stdio::piped;
    let mut child = spawn(command.stdin(piped()).stdout(piped()).stderr(piped()))?;
    let mut stdin = child.stdin.take().expect("it was piped");
    std::thread::scope(|scope| {
        // A program may stop reading early; its exit status tells whether that was a failure.
        scope.spawn(move || stdin.write_all(input));
        Ok(child.wait_with_output()?)
    })
}

/// Like [`output`], but a failure is an error that quotes the program. Returns standard output.
pub fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = output(command, input)?;
    if !output.status.success() {
        let program = command.get_program().to_string_lossy();
        let said = indent(&String::from_utf8_lossy(&output.stderr));
        bail!("`{program}` failed ({})\n{said}", output.status);
    }
    Ok(output.stdout)
}

/// With spaces between its words; none, once the process has ended.
pub fn command_line(pid: u32) -> Option<String> {
    let bytes = std::fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(bytes.strip_suffix(b"\0")?).replace('\0', " "))
}

/// Sets another program's words off from ours.
pub fn indent(text: &str) -> String {
    text.trim_end().lines().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}
