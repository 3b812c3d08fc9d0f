//! Runs a program on the emulated board under the toolchain's gdb.

use super::emulator::Emulator;
use super::tools::{Tools, working_in};
use crate::build::sandbox::Sandbox;
use crate::package::Release;
use crate::support::process;
use anyhow::Result;
use std::io::IsTerminal;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

/// The folder that gdb and QEMU share.
const MEETING: &str = "/oxcart/gdb";

/// Prints a backtrace when the program stops. On a terminal, gdb's prompt follows.
/// `command` makes the program's command on the emulator that it is given.
pub fn run(
    tools: Tools,
    release: &Release,
    emulator: Emulator,
    command: impl FnOnce(Emulator) -> Command,
) -> Result<ExitStatus> {
    let meeting = tools.fetcher.store.temp_dir()?;
    let socket = format!("{MEETING}/socket");
    let mut sandbox =
        Sandbox::new(&tools.unpacked(&["debugger"])?).writable(meeting.path(), MEETING);
    let mut folders = Vec::new();
    for part in release.parts.iter().filter(|part| part.debug.exists()) {
        let folder = format!("/oxcart/debug/{}", part.manifest.part);
        sandbox = sandbox.read_only(&part.debug, &folder);
        folders.push(folder);
    }
    let interactive = std::io::stdin().is_terminal();
    let script = include_str!("debugger.gdb")
        .replace("@DEBUG@", &folders.join(":"))
        .replace("@SOCKET@", &socket)
        .replace("@INTERACTIVE@", if interactive { "1" } else { "0" });
    fs_err::write(meeting.path().join("script"), script)?;

    let mut program = command(
        emulator.within(|sandbox| sandbox.writable(meeting.path(), MEETING)).with(&["-g", &socket]),
    );
    let sandbox = working_in(sandbox, &fs_err::canonicalize(Path::new("."))?).interactive();
    let mut gdb =
        sandbox.command(["gdb-multiarch", "-q", "-nx", "-x", &format!("{MEETING}/script")]);
    // Only one of them can read the input.
    if interactive {
        program.stdin(Stdio::null());
    } else {
        gdb.arg("-batch").stdin(Stdio::null());
    }
    let mut program = process::spawn(&mut program)?;
    while !meeting.path().join("socket").exists() {
        if let Some(status) = program.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    if !process::spawn(gdb.stdout(std::io::stderr()))?.wait()?.success() {
        // It may still be waiting for gdb.
        return Ok(process::end(&mut program)?);
    }
    Ok(program.wait()?)
}
