//! What the store remembers of a version that a recipe has left, for the way back.

use crate::catalog::stack::Patch;
use crate::catalog::{Catalog, Name, Version};
use crate::store::Store;
use crate::support::digest::Digest;
use crate::support::files;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// The store's folder for these.
pub const EARLIER_RECIPES: &str = "bumped";

#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    /// The recipe's text.
    pub recipe: Option<String>,
    /// What each patch became in the next version, both by the digest of their bytes.
    pub heirs: BTreeMap<Digest, Digest>,
    /// The patches that the bump did not carry, because upstream had them or they were skipped.
    #[serde(default)]
    pub left_behind: BTreeSet<Digest>,
}

impl Memory {
    pub fn file(store: &Store, catalog: &Catalog, name: &Name, version: &Version) -> PathBuf {
        let catalog = Digest::of(catalog.dir().as_os_str().as_encoded_bytes()).short();
        store.dir().join(EARLIER_RECIPES).join(format!("{catalog}-{name}-{version}.json"))
    }

    /// Nothing, if the file is missing or damaged: a bump works without it.
    pub fn load(file: PathBuf) -> Self {
        std::fs::read(file)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    pub fn save(&self, file: PathBuf) -> Result<()> {
        files::write_atomic(&file, serde_json::to_vec(self)?)
    }

    /// Whether `patch` was made from `earlier` by a bump, and has not changed since.
    pub fn descends(&self, patch: &Patch, earlier: &Patch) -> bool {
        self.heirs.get(&Digest::of(&earlier.bytes)) == Some(&Digest::of(&patch.bytes))
    }
}
