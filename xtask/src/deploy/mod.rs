//! Installs a release on a real board over SSH.
//!
//! The board is examined before anything is copied, and the active version changes in one rename,
//! after the new one has passed its checks there.

mod fitness;
pub mod gpu;
mod lock;
mod site;
pub mod ssh;

use crate::build::Built;
use crate::catalog::release::Facts;
use crate::check::job::{self, Job};
use crate::check::tools::Tools;
use crate::check::{self, Outcome};
use crate::package::Release;
use crate::package::manifest::INSTALLER;
use crate::refuse;
use crate::support::error::Hint;
use crate::support::progress;
use anyhow::{Context, Result};
use fitness::{Needs, Probe};
use site::Remote;
use ssh::Connection;
use std::io::{self, Read};

const SYSTEM_PREFIX: &str = "/usr/local";
const UNCHANGED: &str = "the version that was active still is";

/// A prefix on a board.
struct Target<'a> {
    connection: &'a Connection,
    probe: Probe,
    /// The installer's folder, which holds each version's.
    home: String,
    sudo: bool,
}

pub struct Deployed {
    pub checks: Vec<Outcome>,
    /// The installer's words.
    pub said: String,
}

pub fn deploy(
    connection: &Connection,
    prefix: Option<&str>,
    tools: Tools,
    facts: &Facts,
    built: &Built,
    release: &Release,
    on_gpu: bool,
) -> Result<Deployed> {
    let mut jobs = job::jobs(tools, built, None)?;
    jobs.retain(Job::suits_a_real_board);
    if jobs.is_empty() {
        progress::warn("the catalog has no check that can run on a real board");
    }
    let needs = Needs::of(tools, release, &jobs)?;
    let target = Target::open(connection, prefix, &needs)?;
    let unfit = || format!("nothing was copied to {}", connection.destination);
    target.probe.require(&needs, facts).with_context(unfit)?;

    target.locked(|lock| switch(&target, lock, tools, release, &jobs, on_gpu))
}

/// Stages the release, checks it there and switches to it. `lock` is from [`Target::locked`].
fn switch(
    target: &Target,
    lock: &str,
    tools: Tools,
    release: &Release,
    jobs: &[Job],
    on_gpu: bool,
) -> Result<Deployed> {
    let (connection, upload) = (target.connection, format!("{}/.upload", target.home));
    let site =
        Remote { connection, release, home: &target.home, scratch: format!("{upload}/checks") };
    let folders: Vec<_> = release.parts.iter().map(|part| site.folder(part)).collect();
    let tried = target.stage(lock, release, &upload, &site.scratch).and_then(|()| {
        progress::status("Checking", format!("on {}", connection.destination));
        site.prepare(jobs)?;
        let mut checks = check::run_at(tools, &site, jobs)?;
        check::require(&checks)?;
        if on_gpu {
            checks.extend(gpu::check(tools, &site, jobs)?);
            check::require(&checks).context("the CPU device passed, but the GPU did not")?;
        }
        Ok(checks)
    });
    // With the link down these fail too, and the next run clears up.
    let _ = target.run(&["rm", "-rf", &upload], io::empty());
    if tried.is_err() {
        let _ = target.install(lock, &["--tidy"], &folders);
    }
    let checks = tried.hint(format!("{UNCHANGED}; when that is mended, run the command again"))?;
    let said = target
        .install(lock, &[], &folders)
        .hint("one version or the other is active, and whole; run the command again")?;
    Ok(Deployed { checks, said })
}

/// Makes each part's version before the active one active. Returns the installer's words.
pub fn roll_back(connection: &Connection, prefix: Option<&str>) -> Result<String> {
    let target = Target::open(connection, prefix, &Needs::default())?;
    let script = r#"prefix=$1; set -- "$2"/current/*
        [ -d "$1" ] || { echo "nothing is installed in $prefix" >&2; exit 1; }
        exec sh "$1/install.sh" --prefix "$prefix" --rollback "$@""#;
    let (prefix, home) = (target.probe.fact("prefix"), &target.home);
    // The installed copy of the installer may be one that takes no lock itself.
    let said = target.locked(|lock| {
        target.run(&["env", lock, "sh", "-c", script, "sh", prefix, home], io::empty())
    });
    said.hint(format!("{UNCHANGED}; give the --prefix that `deploy` was given"))
}

impl<'a> Target<'a> {
    /// With no `prefix`, this is the whole system's, for which another user than root needs sudo.
    fn open(connection: &'a Connection, prefix: Option<&str>, needs: &Needs) -> Result<Self> {
        let probe = Probe::take(connection, prefix.unwrap_or(SYSTEM_PREFIX), &needs.libraries)?;
        let (destination, found) = (&connection.destination, probe.fact("prefix"));
        let sudo = prefix.is_none() && probe.fact("user") != "0";
        if sudo {
            let hint = "log in as root, or install in the user's own folder with `--prefix .local`";
            let allowed = connection.run(&["sudo", "-n", "true"], io::empty());
            allowed
                .with_context(|| format!("installing in {found} needs sudo without a password"))
                .hint(hint)?;
        } else if probe.fact("writable").is_empty() {
            refuse!("{destination} cannot write to {found}"; "choose a --prefix of that user's own; one that is not absolute counts from the home folder");
        }
        let home = format!("{}/lib/oxcart", found.trim_end_matches('/'));
        Ok(Self { connection, probe, home, sudo })
    }

    fn sudo(&self) -> &[&str] {
        if self.sudo { &["sudo", "-n"] } else { &[] }
    }

    /// Runs `work` while no one else installs in the prefix; see [`lock::holding`].
    fn locked<T>(&self, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        lock::holding(self.connection, self.sudo(), self.probe.fact("prefix"), work)
    }

    /// Runs a command with the right to write to the prefix.
    fn run(&self, words: &[&str], input: impl Read + Send) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.connection.run(&[self.sudo(), words].concat(), input)?)
            .into_owned())
    }

    /// Runs the first folder's installer on them all.
    fn install(&self, lock: &str, action: &[&str], folders: &[String]) -> Result<String> {
        let installer = format!("{}/{INSTALLER}", folders[0]);
        let folders: Vec<_> = folders.iter().map(String::as_str).collect();
        self.run(
            &[
                &["env", lock, "sh", &installer, "--prefix", self.probe.fact("prefix")],
                action,
                &folders,
            ]
            .concat(),
            io::empty(),
        )
    }

    /// Installs the parts beside the active version, and makes the folder `scratch` for the user.
    fn stage(&self, lock: &str, release: &Release, upload: &str, scratch: &str) -> Result<()> {
        let start = r#"umask 022 && rm -rf "$1" && mkdir -p "$2" && chown "$3" "$2""#;
        self.run(
            &["sh", "-c", start, "sh", upload, scratch, self.probe.fact("user")],
            io::empty(),
        )?;
        let mut folders = Vec::new();
        for part in &release.parts {
            progress::status(
                "Copying",
                format!("{} to {}", part.manifest.stem(), self.connection.destination),
            );
            let unpack = r#"cd "$1" && tar -xzomf -"#;
            self.run(&["sh", "-c", unpack, "sh", upload], fs_err::File::open(&part.tarball)?)?;
            folders.push(format!("{upload}/{}", part.manifest.stem()));
        }
        self.install(lock, &["--stage"], &folders).map(drop)
    }
}
