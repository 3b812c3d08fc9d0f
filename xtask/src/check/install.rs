//! Installs parts of a release from their tarballs, with their own installer.

use super::tools::Tools;
use crate::catalog::Name;
use crate::fetch::archive;
use crate::package::Part;
use crate::package::manifest::INSTALLER;
use crate::support::{files, process};
use anyhow::{Context, Result};
use fs_err as fs;
use std::path::PathBuf;

/// Not the installer's default, so that a part that cannot be moved fails its checks.
pub const PREFIX: &str = "/opt/oxcart";
pub const VENDORS: &str = "/etc/OpenCL/vendors";

/// Files to lay over a board's root. They go away when this is dropped.
pub struct Installation(tempfile::TempDir);

impl Installation {
    /// The installer runs in the toolchain's shell: without binfmt_misc, an emulated shell could
    /// start no other program.
    pub fn new(tools: Tools, parts: &[&Part]) -> Result<Self> {
        let installation = Self(tools.fetcher.store.temp_dir()?);
        fs::create_dir_all(installation.on_host(PREFIX))?;
        fs::create_dir_all(installation.on_host(VENDORS))?;
        let unpacked = installation.0.path().join("unpacked");
        for part in parts {
            archive::unpack(&part.tarball, &unpacked, &|_| true)?;
            let sandbox = tools.sandbox()?.read_only(&unpacked, "/oxcart/part");
            let sandbox = sandbox.writable(&installation.on_host("/"), "/oxcart/root");
            let script = format!("/oxcart/part/{INSTALLER}");
            let words = ["sh", &script, "--root", "/oxcart/root", "--prefix", PREFIX, "--force"];
            process::run(&mut sandbox.command(words), b"")
                .with_context(|| format!("cannot install {}", part.manifest.stem()))?;
        }
        files::remove(&unpacked)?;
        Ok(installation)
    }

    /// Where a path of the board is on this machine.
    pub fn on_host(&self, path: &str) -> PathBuf {
        self.0.path().join("root").join(path.trim_start_matches('/'))
    }

    /// The folder of a part's files, on the board.
    pub fn part(name: &Name) -> String {
        format!("{PREFIX}/lib/oxcart/current/{name}")
    }
}
