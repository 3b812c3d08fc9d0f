//! distcc's client, in a build's sandbox.

use crate::build::jobs::MAX_JOBS;
use crate::build::sandbox::Sandbox;
use crate::catalog::{Root, Toolchain};
use crate::fetch::{Fetcher, root};
use crate::support::digest::Digest;
use crate::support::files;
use anyhow::Result;
use fs_err as fs;
use regex::Regex;
use std::path::Path;
use std::sync::LazyLock;

pub(super) const SETS: [&str; 2] = ["base", "distcc"];
const SEND: &str = include_str!("send.sh");
pub(super) const RECEIVE: &str = include_str!("receive.sh");
/// distcc's own default.
const DEFAULT_JOBS: usize = 4;

/// `HOST[:PORT][/JOBS]`
#[derive(Clone, Debug)]
pub struct Worker {
    address: String,
    jobs: usize,
}

impl std::str::FromStr for Worker {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"^([[:alnum:]][[:word:].-]*|\[[[:xdigit:]:]+\])(?::([0-9]+))?(?:/([0-9]+))?$",
            )
            .unwrap()
        });
        let parse = || {
            let parts = FORM.captures(text.trim())?;
            let port: u16 = parts.get(2).map_or(Ok(3632), |port| port.as_str().parse()).ok()?;
            let jobs = parts.get(3).map_or(Ok(DEFAULT_JOBS), |jobs| jobs.as_str().parse()).ok()?;
            // To distcc, `localhost` means no worker.
            let host = if &parts[1] == "localhost" { "127.0.0.1" } else { &parts[1] };
            (port > 0 && (1..=MAX_JOBS).contains(&jobs))
                .then(|| Self { address: format!("{host}:{port}"), jobs })
        };
        parse().ok_or("write HOST[:PORT][/JOBS], such as builder.lan/16".to_owned())
    }
}

#[derive(Clone, Debug)]
pub struct Workers {
    list: Vec<Worker>,
    pub(super) root: Root,
}

/// What a client asks distccd to run. A worker with another toolchain knows no such program.
pub(super) fn receiver(root: &Root) -> String {
    format!("oxcart-{}", Digest::of_value(&(root.digest(), SEND, RECEIVE)).short())
}

impl Workers {
    pub fn new(list: &[Worker], toolchain: &Toolchain) -> Result<Self> {
        Ok(Self { list: list.to_vec(), root: toolchain.root(&SETS)? })
    }

    /// How many compiles they take at once.
    pub fn jobs(&self) -> usize {
        self.list.iter().map(|worker| worker.jobs).sum::<usize>().min(MAX_JOBS)
    }

    /// Lets compiles in `sandbox` be sent. `scratch` must last as long as the sandbox.
    pub(super) fn mount(
        &self,
        fetcher: &Fetcher,
        sandbox: Sandbox,
        scratch: &Path,
    ) -> Result<Sandbox> {
        let (script, locks) = (scratch.join("send"), fetcher.store.dir().join("distcc"));
        files::write_script(&script, SEND)?;
        fs::create_dir_all(&locks)?;
        let hosts = self.list.iter().map(|Worker { address, jobs }| format!("{address}/{jobs}"));
        Ok(sandbox
            .read_only(&root::assemble(fetcher, &self.root)?.files, "/oxcart/distcc")
            .read_only(&script, "/oxcart/send")
            .writable(&locks, "/oxcart/distcc-locks")
            .env("OXCART_RECEIVER", receiver(&self.root))
            .env("DISTCC_DIR", "/oxcart/distcc-locks")
            .env("DISTCC_HOSTS", hosts.collect::<Vec<_>>().join(" "))
            .env("DISTCC_PAUSE_TIME_MSEC", "50")
            // A parcel is no file for a compiler; `send.sh` falls back by itself.
            .env("DISTCC_FALLBACK", "0")
            .env("DISTCC_SKIP_LOCAL_RETRY", "1"))
    }
}
