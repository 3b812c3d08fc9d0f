//! Gets pinned bytes into the store, and unpacks them into sources and roots.
//!
//! Nothing is used before its digest is checked, and nothing is pinned again without being asked.

mod alternatives;
pub mod apt;
pub mod archive;
pub mod control;
pub mod excerpt;
pub mod http;
pub mod named;
pub mod origin;
pub mod outdated;
mod pinned;
pub mod releases;
pub mod resolve;
pub mod root;
pub mod source;
pub mod stand_in;
mod veneers;

use crate::catalog::{Name, Pin};
use crate::refuse;
use crate::store::{Entry, Store};
use crate::support::digest::Digest;
use anyhow::Result;
use apt::{Apt, Index, Trust};
use http::Http;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Downloads")]
pub struct Settings {
    /// Use no network; fail if the store lacks a file
    #[arg(long, global = true)]
    pub offline: bool,
    /// A folder or URL that holds downloads under their file names; tried first
    #[arg(
        long,
        global = true,
        env = "OXCART_MIRROR",
        hide_env_values = true,
        value_name = "DIR|URL"
    )]
    pub mirror: Option<String>,
    /// The Debian mirror [default: the one in apt's configuration]
    #[arg(
        long,
        global = true,
        env = "OXCART_DEBIAN_MIRROR",
        hide_env_values = true,
        value_name = "URL"
    )]
    pub debian_mirror: Option<String>,
    /// Debian's snapshot service
    #[arg(
        long,
        global = true,
        env = "OXCART_SNAPSHOT",
        hide_env_values = true,
        hide_short_help = true,
        value_name = "URL",
        default_value = "https://snapshot.debian.org"
    )]
    pub snapshot: String,
    /// The kinds of origin that may be used
    #[arg(
        long,
        global = true,
        env = "OXCART_ORIGINS",
        hide_short_help = true,
        value_delimiter = ',',
        default_value = "mirror,debian,upstream,snapshot"
    )]
    pub origins: Vec<origin::Kind>,
    /// How long a server may stay silent
    #[arg(long, global = true, env = "OXCART_TIMEOUT", hide_short_help = true, value_name = "TIME", default_value = "60s", value_parser = humantime::parse_duration)]
    pub timeout: Duration,
}

pub struct Fetcher {
    pub store: Store,
    pub settings: Settings,
    http: Http,
    debian_mirror: OnceLock<Option<String>>,
    /// The roots that this run has made or found whole.
    roots: Mutex<BTreeMap<Digest, Entry>>,
}

impl Fetcher {
    pub fn new(store: Store, settings: Settings) -> Self {
        let http = Http::new(settings.timeout);
        Self { store, settings, http, debian_mirror: OnceLock::new(), roots: Mutex::default() }
    }

    /// Whether the store has the pin's download. Its bytes are not read.
    pub fn has(&self, pin: &Pin) -> bool {
        self.store.download(pin.sha256).is_file()
    }

    /// Downloads those of `pins` that the store lacks. An error lists every one that is missing.
    pub fn fetch<'a>(&self, pins: impl IntoIterator<Item = &'a Pin>) -> Result<()> {
        let missing: BTreeMap<_, _> = pins
            .into_iter()
            .filter(|pin| !self.has(pin))
            .map(|pin| ((&pin.label, pin.sha256), pin))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        let mut seen = std::collections::BTreeSet::new();
        pinned::Batch::run(
            self,
            missing.into_values().filter(|pin| seen.insert(pin.sha256)).collect(),
        )
    }

    /// The pin's file in the store: downloaded if need be, and checked now.
    pub fn file(&self, pin: &Pin) -> Result<PathBuf> {
        let path = self.store.download(pin.sha256);
        if self.has(pin) {
            if Digest::of_file(&path)? == pin.sha256 {
                return Ok(path);
            }
            self.store.set_aside(&path, "it no longer has its digest")?;
        }
        self.fetch([pin])?;
        Ok(path)
    }

    /// HTTP, for what has no pin yet.
    pub fn http(&self) -> Result<&Http> {
        self.require_network()?;
        Ok(&self.http)
    }

    pub fn debian_mirror(&self) -> Option<&str> {
        self.debian_mirror
            .get_or_init(|| self.settings.debian_mirror.clone().or_else(apt::host_mirror))
            .as_deref()
    }

    /// apt on one suite, with signatures checked, for what has no pin yet. Its lists may be old.
    pub fn signed_apt(&self, suite: &Name, index: &Index) -> Result<Apt> {
        self.require_network()?;
        if !apt::is_installed() {
            refuse!("this needs apt, and there is no `apt-get` on the PATH"; "run it on Debian or Ubuntu, or in a container of either");
        }
        let Some(mirror) = self.debian_mirror() else {
            refuse!("apt's configuration names no Debian mirror"; "set OXCART_DEBIAN_MIRROR to the address of one");
        };
        Apt::open(&self.store, mirror, suite, index, Trust::Signature)
    }

    /// Whether this kind of origin may be asked over the network.
    pub fn allows(&self, kind: origin::Kind) -> bool {
        self.settings.origins.contains(&kind) && !self.settings.offline
    }

    pub fn require_network(&self) -> Result<()> {
        if self.settings.offline {
            refuse!("this needs the network"; "run it without --offline");
        }
        Ok(())
    }
}
