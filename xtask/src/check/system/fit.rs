//! Whether a user's program fits in a booted system's memory, and how much it takes at its peak.

use super::{Hardware, System};
use crate::catalog::board::QemuMachine;
use crate::check::capture::Finished;
use crate::check::program::Program;
use crate::check::tools::Tools;
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::files;
use anyhow::{Context, Result};
use fs_err as fs;
use regex::Regex;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The largest current folder. It is copied to the system's disk, and back.
const MAX_FOLDER_MB: u64 = 256;
const LIMIT: Duration = Duration::from_secs(3600);
/// What `measure.sh` leaves on the board.
const FIGURES: [&str; 2] =
    ["/sys/fs/cgroup/program/memory.events", "/sys/fs/cgroup/program/memory.peak"];

#[derive(serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Memory {
    /// False if the kernel killed one of the program's processes for want of memory.
    pub fits: bool,
    /// The most that its processes held together, with the files that they had in the page cache.
    pub peak_mb: u64,
}

/// Refuses a current folder that is too large to copy, without reading all of it.
pub fn require_small_folder() -> Result<()> {
    let mut bytes = 0;
    for entry in walkdir::WalkDir::new(".") {
        // Each file takes at least a block.
        bytes += entry?.metadata()?.len().max(4096);
        if bytes > MAX_FOLDER_MB << 20 {
            refuse!("the current folder is copied to the booted system, and it has over {MAX_FOLDER_MB} MB"; "run this in a folder that holds only what the program reads");
        }
    }
    Ok(())
}

/// Boots with `memory_mb`, and runs the program with `arguments` and the variables `env`. The files
/// that it adds or changes in its folder are copied to the current one.
pub fn run(
    tools: Tools,
    program: &Program,
    arguments: &[String],
    env: &[(String, String)],
    memory_mb: u64,
) -> Result<(Finished, Memory)> {
    let temp = tools.fetcher.store.temp_dir()?;
    let [work, empty] = ["work", "empty"].map(|name| temp.path().join(name));
    files::copy(&program.here, &work)?;
    // That leaves out empty folders, such as one for the program's results.
    for entry in
        walkdir::WalkDir::new(&program.here).into_iter().filter_entry(|it| it.file_type().is_dir())
    {
        fs::create_dir_all(work.join(entry?.path().strip_prefix(&program.here)?))?;
    }
    let before = digests(&work)?;

    let path = program.path.to_str().context("the program's path is not UTF-8")?.to_owned();
    // `env` would take it for a variable, run nothing, and succeed.
    if path.contains('=') {
        refuse!("a booted system cannot run a program with `=` in its path"; "rename it");
    }
    let folders = [program.root.clone(), program.installation.on_host("/")];
    let mut contents = Vec::from(folders.map(|folder| (folder, "/".to_owned())));
    contents.extend(program.elsewhere.clone().map(|file| (file, path.clone())));
    // A Raspberry Pi's emulated SD card would take many minutes over a root with Python in it.
    let hardware = Hardware { machine: QemuMachine::Virt, memory_mb, counting: false };
    let system = System::boot_with(tools, hardware, &contents)?;

    let measure = ["/oxcart/busybox", "sh", "-ec", include_str!("measure.sh"), "sh"];
    let mut words = Vec::from(measure.map(str::to_owned));
    words.extend(env.iter().map(|(name, value)| format!("{name}={value}")));
    words.extend([path].into_iter().chain(arguments.iter().cloned()));
    let finished = system.execute(&[], &words, &work, LIMIT)?;
    for (path, digest) in digests(&work)? {
        if before.get(&path) != Some(&digest) {
            files::copy(&work.join(&path), &program.here.join(&path))?;
        }
    }

    fs::create_dir(&empty)?;
    let cat = Vec::from_iter(["cat"].into_iter().chain(FIGURES).map(str::to_owned));
    let figures = system.execute(&[], &cat, &empty, LIMIT)?.output;
    let number = |pattern: &str| -> Result<u64> {
        let found = Regex::new(&format!("(?m)^{pattern}$"))?.captures(&figures);
        let about =
            || format!("the program {}, and left no figures\n{}", finished.end, finished.output);
        Ok(found.with_context(about)?[1].parse()?)
    };
    let memory = Memory {
        fits: number(r"oom_kill (\d+)")? == 0,
        peak_mb: number(r"(\d+)")?.div_ceil(1 << 20),
    };
    Ok((finished, memory))
}

/// Of each plain file in `folder`.
fn digests(folder: &Path) -> Result<BTreeMap<PathBuf, Digest>> {
    let plain = files::walk(folder)?.into_iter().filter(|(_, metadata)| metadata.is_file());
    plain.map(|(path, _)| Ok((path.clone(), Digest::of_file(&folder.join(path))?))).collect()
}
