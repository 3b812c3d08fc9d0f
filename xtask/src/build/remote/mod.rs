//! More machines: a cache that they share, and workers. Neither changes an output.

pub mod cache;
pub mod daemon;
pub mod workers;

use super::sandbox::Sandbox;
use crate::catalog::Root;
use crate::fetch::Fetcher;
use crate::support::files;
use anyhow::Result;
use cache::SharedCache;
use std::path::Path;
use workers::Workers;

/// What a sandbox needs of the host's `/etc` to look up a name.
const RESOLVER: [&str; 2] = ["hosts", "resolv.conf"];

#[derive(Clone, Debug, Default)]
pub struct Remote {
    pub cache: Option<SharedCache>,
    pub workers: Option<Workers>,
}

impl Remote {
    /// The roots that hold their programs.
    pub fn roots(&self) -> impl Iterator<Item = &Root> {
        let cache = self.cache.iter().map(|cache| &cache.root);
        cache.chain(self.workers.iter().map(|workers| &workers.root))
    }

    /// Lets a build in `sandbox` reach them. `scratch` must last as long as the sandbox.
    pub(super) fn mount(
        &self,
        fetcher: &Fetcher,
        mut sandbox: Sandbox,
        scratch: &Path,
    ) -> Result<Sandbox> {
        if self.workers.is_some() || self.cache.as_ref().is_some_and(SharedCache::uses_network) {
            sandbox = connect(sandbox, scratch)?;
        }
        if let Some(cache) = &self.cache {
            sandbox = cache.mount(sandbox, scratch)?;
        }
        if let Some(workers) = &self.workers {
            sandbox = workers.mount(fetcher, sandbox, scratch)?;
        }
        Ok(sandbox)
    }
}

/// Gives `sandbox` the host's network. `scratch` must last as long as it does.
fn connect(sandbox: Sandbox, scratch: &Path) -> Result<Sandbox> {
    let etc = scratch.join("etc");
    files::copy(&sandbox.root().join("etc"), &etc)?;
    for name in RESOLVER {
        if let Ok(text) = std::fs::read(Path::new("/etc").join(name)) {
            files::write_atomic(&etc.join(name), text)?;
        }
    }
    Ok(sandbox.with(["--share-net"]).read_only(&etc, "/etc"))
}
