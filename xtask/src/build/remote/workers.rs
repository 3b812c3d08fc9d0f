//! distcc's client, in a build's sandbox.

use super::relay::{self, Server};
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
use std::time::Duration;

pub(super) const SETS: [&str; 2] = ["base", "distcc"];
const SEND: &str = include_str!("send.sh");
pub(super) const RECEIVE: &str = include_str!("receive.sh");
/// These two are distcc's own defaults.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const DEFAULT_JOBS: usize = 4;

/// `HOST[:PORT][/JOBS]`
#[derive(Clone, Debug)]
pub struct Worker {
    server: Server,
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
            let host = host.trim_matches(['[', ']']).to_owned();
            (port > 0 && (1..=MAX_JOBS).contains(&jobs)).then_some(Self {
                server: Server { host, port, connect_timeout: CONNECT_TIMEOUT },
                jobs,
            })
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

    pub(super) fn servers(&self) -> impl Iterator<Item = Server> {
        self.list.iter().map(|worker| worker.server.clone())
    }

    /// Lets compiles in `sandbox` be sent. `scratch` must last as long as the sandbox.
    pub(super) fn mount(
        &self,
        fetcher: &Fetcher,
        sandbox: Sandbox,
        scratch: &Path,
    ) -> Result<Sandbox> {
        let (script, locks) = (scratch.join("send"), fetcher.store.dir().join("distcc"));
        let host = |Worker { server, jobs }: &Worker| {
            format!("{}:{}/{jobs}", relay::name_inside(&server.host), server.port)
        };
        let hosts = Vec::from_iter(self.list.iter().map(host)).join(" ");
        // In the sandbox's environment, these would reach a build that records its variables.
        let script_text =
            SEND.replace("@RECEIVER@", &receiver(&self.root)).replace("@HOSTS@", &hosts);
        files::write_script(&script, &script_text)?;
        fs::create_dir_all(&locks)?;
        Ok(sandbox
            .read_only(&root::assemble(fetcher, &self.root)?.files, "/oxcart/distcc")
            .read_only(&script, "/oxcart/send")
            .writable(&locks, "/oxcart/distcc-locks"))
    }
}
