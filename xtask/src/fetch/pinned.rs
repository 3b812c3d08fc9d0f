//! Brings pinned files into the store, trying each one's origins in order.

use super::Fetcher;
use super::apt::{self, Apt, Index, Trust};
use super::origin::{self, Kind};
use crate::catalog::{DebianFile, Name, Pin};
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::progress::{self, Task, Unit};
use crate::support::{files, parallel};
use anyhow::{Context, Result};
use indicatif::HumanBytes;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

const CONNECTIONS: usize = 4;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

/// One call's worth of downloads.
pub struct Batch<'a> {
    fetcher: &'a Fetcher,
    pins: Vec<&'a Pin>,
    /// Holds every file that is on its way.
    temp: tempfile::TempDir,
    misses: Mutex<BTreeMap<Digest, Vec<Miss>>>,
}

/// An origin that did not give a pin's bytes.
struct Miss {
    origin: String,
    cause: Cause,
}

enum Cause {
    Received(Digest),
    Failed(String),
}

impl<'a> Batch<'a> {
    pub fn run(fetcher: &'a Fetcher, pins: Vec<&'a Pin>) -> Result<()> {
        let batch =
            Self { fetcher, pins, temp: fetcher.store.temp_dir()?, misses: Mutex::default() };
        let total = batch.pins.iter().map(|pin| pin.size).sum();
        let what = match batch.pins[..] {
            [pin] => pin.label.clone(),
            _ => format!("{} files", batch.pins.len()),
        };
        progress::status("Fetching", format!("{what} ({})", HumanBytes(total)));
        let task = Task::new("Fetching", what, Unit::Bytes, total);
        std::thread::scope(|scope| {
            let (_running, ended) = channel::<()>();
            let (batch, task) = (&batch, &task);
            scope.spawn(move || {
                while ended.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    task.set(batch.bytes_received().min(total), total);
                }
            });
            batch.try_origins()
        })?;
        batch.report()
    }

    /// Read from the disk, so that it counts apt's downloads and ours alike.
    fn bytes_received(&self) -> u64 {
        let arriving = files::walk(self.temp.path()).unwrap_or_default();
        let stored = self.pins.iter().filter(|pin| self.fetcher.has(pin)).map(|pin| pin.size);
        stored.chain(arriving.iter().map(|(_, file)| file.len())).sum()
    }

    fn missing(&self) -> Vec<&'a Pin> {
        self.pins.iter().copied().filter(|pin| !self.fetcher.has(pin)).collect()
    }

    fn try_origins(&self) -> Result<()> {
        let settings = &self.fetcher.settings;
        let allowed = |kind| self.fetcher.allows(kind);
        if let Some(mirror) = &settings.mirror
            && (allowed(Kind::Mirror)
                || settings.origins.contains(&Kind::Mirror) && !origin::is_url(mirror))
        {
            self.try_each(|pin| Some(Ok(origin::join(mirror, pin.file.as_str()))))?;
        }
        if allowed(Kind::Debian)
            && self.missing().iter().any(|pin| pin.debian.is_some())
            && let Some(mirror) = self.fetcher.debian_mirror()
        {
            if apt::is_installed() {
                self.try_apt(mirror)?;
            } else {
                self.try_each(|pin| {
                    Some(Ok(origin::join(mirror, &origin::pool_path(pin, pin.debian.as_ref()?))))
                })?;
            }
        }
        if allowed(Kind::Upstream) {
            self.try_each(|pin| pin.url.clone().map(Ok))?;
        }
        if allowed(Kind::Snapshot) {
            self.try_each(|pin| {
                let url = origin::snapshot_url(
                    &self.fetcher.http,
                    &settings.snapshot,
                    pin,
                    pin.debian.as_ref()?,
                );
                Some(url.context("Debian's snapshot service"))
            })?;
        }
        Ok(())
    }

    /// Tries the address that `locate` gives for each pin that is still missing.
    fn try_each(&self, locate: impl Fn(&Pin) -> Option<Result<String>> + Sync) -> Result<()> {
        let attempt = |pin: &&Pin| {
            let path = self.temp.path().join(pin.sha256.to_string());
            match locate(pin) {
                None => {}
                Some(Err(error)) => {
                    self.miss(pin, error.to_string(), Cause::Failed(error.root_cause().to_string()))
                }
                Some(Ok(from)) => {
                    match origin::retrieve(&self.fetcher.http, &from, &path, pin.size) {
                        Ok(()) => self.admit(pin, &path, from)?,
                        Err(error) => self.miss(pin, from, Cause::Failed(format!("{error:#}"))),
                    }
                }
            }
            files::remove(&path)
        };
        parallel::map(&self.missing(), CONNECTIONS, attempt).into_iter().collect()
    }

    fn try_apt(&self, mirror: &str) -> Result<()> {
        let mut groups: BTreeMap<(&Name, bool), Vec<&Pin>> = BTreeMap::new();
        for pin in self.missing() {
            if let Some(file) = &pin.debian {
                let is_source = matches!(file, DebianFile::Source(_));
                groups.entry((&file.package().suite, is_source)).or_default().push(pin);
            }
        }
        let fetch_group = |((suite, is_source), pins): &((&Name, bool), Vec<&Pin>)| {
            let index = if *is_source { Index::Sources } else { Index::Packages(arches(pins)) };
            let apt = Apt::open(&self.fetcher.store, mirror, suite, &index, Trust::Pins)?;
            // Lists from an earlier run are good for as long as they know the versions.
            if apt.has_lists() && self.apt_download(&apt, pins)?.is_none() {
                return Ok(());
            }
            match apt.update() {
                Ok(()) => self.apt_bisect(&apt, pins),
                Err(error) => {
                    pins.iter().for_each(|pin| self.apt_miss(pin, &error));
                    Ok(())
                }
            }
        };
        parallel::map(&Vec::from_iter(groups), CONNECTIONS, fetch_group).into_iter().collect()
    }

    /// apt gives nothing if it lacks one of the versions asked for, so the rest are asked for apart.
    fn apt_bisect(&self, apt: &Apt, pins: &[&Pin]) -> Result<()> {
        match (self.apt_download(apt, pins)?, pins) {
            (None, _) => {}
            (Some(error), [pin]) => self.apt_miss(pin, &error),
            (Some(_), _) => pins
                .chunks(pins.len().div_ceil(2))
                .try_for_each(|half| self.apt_bisect(apt, half))?,
        }
        Ok(())
    }

    /// Returns apt's error, if it had one.
    fn apt_download(&self, apt: &Apt, pins: &[&Pin]) -> Result<Option<anyhow::Error>> {
        let dir = tempfile::tempdir_in(self.temp.path())?;
        let mut names: Vec<_> = pins.iter().map(|pin| apt_name(pin)).collect();
        names.sort();
        names.dedup();
        let downloaded = match pins[0].debian {
            Some(DebianFile::Source(_)) => apt.download_sources(&names, dir.path()),
            _ => apt.download(&names, dir.path()),
        };
        if let Err(error) = downloaded {
            return Ok(Some(error));
        }
        for pin in pins {
            let path = dir.path().join(apt_file(pin));
            let origin = format!("Debian package {}", apt_name(pin));
            match path.exists() {
                true => self.admit(pin, &path, origin)?,
                false => {
                    self.miss(pin, origin, Cause::Failed(format!("it has no file {}", pin.file)))
                }
            }
        }
        Ok(None)
    }

    fn apt_miss(&self, pin: &Pin, error: &anyhow::Error) {
        let text = format!("{error:#}");
        let cause = text.lines().find_map(|line| line.trim().strip_prefix("E: ")).unwrap_or(&text);
        self.miss(
            pin,
            format!("Debian package {}", apt_name(pin)),
            Cause::Failed(cause.to_owned()),
        );
    }

    /// Stores `file` if it has the pinned bytes.
    fn admit(&self, pin: &Pin, file: &Path, origin: String) -> Result<()> {
        let received = Digest::of_file(file)?;
        if received != pin.sha256 {
            self.miss(pin, origin, Cause::Received(received));
            return Ok(());
        }
        if file.is_symlink() {
            // For a `file:` mirror apt makes a link, but the store must outlive the mirror.
            let target = fs_err::canonicalize(file)?;
            files::copy(&target, file)?;
        }
        self.fetcher.store.add_download(file, received).map(drop)
    }

    fn miss(&self, pin: &Pin, origin: String, cause: Cause) {
        self.misses.lock().unwrap().entry(pin.sha256).or_default().push(Miss { origin, cause });
    }

    fn report(&self) -> Result<()> {
        let misses = self.misses.lock().unwrap();
        let misses_of = |pin: &Pin| misses.get(&pin.sha256).map_or(&[][..], Vec::as_slice);
        let mismatched =
            |pin: &Pin| misses_of(pin).iter().any(|miss| matches!(miss.cause, Cause::Received(_)));
        let describe = |pin: &Pin| {
            let mut text = match mismatched(pin) {
                true => format!(
                    "{}: the download does not match its checksum\n  expected {} ({})",
                    pin.label, pin.sha256, pin.place
                ),
                false => format!("{}: no origin has {} ({})", pin.label, pin.file, pin.place),
            };
            for Miss { origin, cause } in misses_of(pin) {
                text += &match cause {
                    Cause::Received(digest) => format!("\n  received {digest} ({origin})"),
                    Cause::Failed(why) => format!("\n  tried {origin}: {why}"),
                };
            }
            text
        };
        for pin in self.pins.iter().filter(|pin| self.fetcher.has(pin) && mismatched(pin)) {
            progress::warn(format!("{}\n  a later origin had the right bytes", describe(pin)));
        }
        let missing = self.missing();
        let list = missing.iter().map(|pin| describe(pin)).collect::<Vec<_>>().join("\n");
        if missing.is_empty() {
            Ok(())
        } else if missing.iter().any(|pin| mismatched(pin)) {
            refuse!("{list}"; "nothing wrong was stored; if upstream replaced the file, compare the two before you change the pin")
        } else if self.fetcher.settings.offline {
            let gaps: String =
                missing.iter().map(|pin| format!("\n  {} ({})", pin.label, pin.file)).collect();
            refuse!("--offline, and the store lacks:{gaps}"; "run `oxcart fetch` while online, or give --mirror the folder of an inputs bundle")
        } else if missing.iter().any(|pin| pin.debian.is_some()) {
            refuse!("{list}"; "if Debian has dropped that version, give --mirror a release's inputs bundle, or move to current packages with `oxcart lock`; on a host that is not Debian, set OXCART_DEBIAN_MIRROR")
        } else {
            refuse!("{list}"; "check the network and the recipe's `url`, or give --mirror a folder that holds the file")
        }
    }
}

/// What apt is asked for.
fn apt_name(pin: &Pin) -> String {
    match pin.debian.as_ref().expect("only Debian's files are asked of apt") {
        DebianFile::Binary { package, arch, .. } if arch.as_str() != "all" => {
            format!("{}:{arch}={}", package.package, package.version)
        }
        file => format!("{}={}", file.package().package, file.package().version),
    }
}

/// What apt calls the file. Unlike the pool, it keeps a `.deb`'s epoch.
fn apt_file(pin: &Pin) -> PathBuf {
    match &pin.debian {
        Some(DebianFile::Binary { package, arch, .. }) => format!(
            "{}_{}_{arch}.deb",
            package.package,
            package.version.as_str().replace(':', "%3a")
        )
        .into(),
        _ => pin.file.as_str().into(),
    }
}

/// The architectures whose indexes list these `.deb` files. Each index lists those for `all`.
fn arches(pins: &[&Pin]) -> Vec<Name> {
    let arches: BTreeSet<_> = pins
        .iter()
        .filter_map(|pin| match &pin.debian {
            Some(DebianFile::Binary { arch, .. }) if arch.as_str() != "all" => Some(arch.clone()),
            _ => None,
        })
        .collect();
    if arches.is_empty() {
        vec!["amd64".parse().expect("a valid name")]
    } else {
        Vec::from_iter(arches)
    }
}
