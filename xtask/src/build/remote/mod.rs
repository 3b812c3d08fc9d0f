//! More machines: a cache that they share, and workers. Neither changes an output.

pub mod cache;
pub mod daemon;
pub mod relay;
pub mod workers;

use super::sandbox::Sandbox;
use crate::catalog::Root;
use crate::fetch::Fetcher;
use anyhow::Result;
use cache::SharedCache;
use relay::Server;
use std::path::Path;
use workers::Workers;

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

    /// All that a build may reach.
    pub(super) fn servers(&self) -> Vec<Server> {
        let cache = self.cache.iter().flat_map(|cache| cache.servers.clone());
        cache.chain(self.workers.iter().flat_map(Workers::servers)).collect()
    }

    /// Lets a build in `sandbox` find them, once a [`relay::Relay`] runs. `scratch` must last as long as the sandbox.
    pub(super) fn mount(
        &self,
        fetcher: &Fetcher,
        mut sandbox: Sandbox,
        scratch: &Path,
    ) -> Result<Sandbox> {
        sandbox = relay::mount(sandbox, &self.servers(), scratch)?;
        if let Some(cache) = &self.cache {
            sandbox = cache.mount(sandbox, scratch)?;
        }
        if let Some(workers) = &self.workers {
            sandbox = workers.mount(fetcher, sandbox, scratch)?;
        }
        Ok(sandbox)
    }
}
