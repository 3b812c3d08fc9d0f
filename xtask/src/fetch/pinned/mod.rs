//! Brings pinned files into the store, trying each one's origins in order.

mod report;
mod through_apt;

use super::origin::{self, Kind};
use super::{Fetcher, apt};
use crate::catalog::Pin;
use crate::store::provenance::{self, Provenance};
use crate::support::digest::Digest;
use crate::support::progress::{self, Task, Unit};
use crate::support::{files, parallel};
use anyhow::{Context, Result};
use indicatif::HumanBytes;
use report::{Cause, Miss};
use std::collections::BTreeMap;
use std::path::Path;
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
        // Debian's snapshot service keeps every file that Debian has had.
        let provenance = match pin.debian.is_some() || origin::is_url(&origin) {
            true => Provenance::Network,
            false => Provenance::File(fs_err::canonicalize(origin::local_path(&origin))?),
        };
        provenance::record(&self.fetcher.store, received, &provenance)?;
        self.fetcher.store.add_download(file, received).map(drop)
    }

    fn miss(&self, pin: &Pin, origin: String, cause: Cause) {
        self.misses.lock().unwrap().entry(pin.sha256).or_default().push(Miss { origin, cause });
    }
}
