//! What a bump that is under way keeps in `target/bump/<recipe>/`.
//!
//! The stack is carried anew at each step, so all that must last is the goal and what a person decided.

use super::recipe::Pinned;
use crate::catalog::stack::Patch;
use crate::catalog::{Catalog, Name, Version};
use crate::patch::diff::Diff;
use crate::patch::under_way::{STATE, folder};
use crate::patch::worktree;
use crate::store;
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::files;
use anyhow::{Context, Result};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    #[serde(skip)]
    pub dir: PathBuf,
    pub recipe: Name,
    pub from: Version,
    pub to: Version,
    pub pinned: Pinned,
    /// Where the pinned archive came from, in words.
    #[serde(default)]
    pub origin: Option<String>,
    /// Whether the recipe's tree in `target/edit/` is the bump's; the user's is put aside.
    pub owns_tree: bool,
    /// Whether that tree has the pristine source committed.
    pub tree_is_filled: bool,
    /// The conflict that the tree shows. It is set only once the tree is whole.
    pub waiting: Option<Waiting>,
    /// Set while the catalog is being changed.
    pub journal: Option<Journal>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Waiting {
    /// The patch's [`Decisions::key`].
    pub key: Digest,
    /// The commit that the patch goes on.
    pub base: String,
    /// Stands for the tree's files as they were left.
    pub left_as: Digest,
}

/// Enough to undo the changes to the catalog.
#[derive(Clone, Serialize, Deserialize)]
pub struct Journal {
    pub recipe_before: String,
    pub recipe_after: String,
    /// Where a stack that is replaced is kept, relative to the catalog.
    pub backup: Option<String>,
}

impl State {
    /// A bump that has not started. Nothing is written.
    pub fn new(
        catalog: &Catalog,
        recipe: Name,
        [from, to]: [Version; 2],
        (pinned, origin): (Pinned, String),
    ) -> Result<Self> {
        let dir = folder(catalog)?.join(&recipe);
        let (owns_tree, tree_is_filled, waiting, journal) = Default::default();
        Ok(Self {
            dir,
            recipe,
            from,
            to,
            pinned,
            origin: Some(origin),
            owns_tree,
            tree_is_filled,
            waiting,
            journal,
        })
    }

    pub fn load(catalog: &Catalog, recipe: &Name) -> Result<Self> {
        let dir = folder(catalog)?.join(recipe);
        let state: Self = serde_json::from_slice(&fs::read(dir.join(STATE))?)
            .with_context(|| format!("{} is damaged", dir.join(STATE).display()))
            .hint("remove that folder, and start the bump again")?;
        Ok(Self { dir, ..state })
    }

    pub fn save(&self) -> Result<()> {
        files::write_atomic(&self.dir.join(STATE), serde_json::to_vec_pretty(self)?)
    }

    /// Ends the bump, and removes the folders that only it needed.
    pub fn end(&self) -> Result<()> {
        files::remove(&self.dir.join(STATE))?;
        files::remove(&self.dir)?;
        // One that is not empty stays.
        self.dir.ancestors().skip(1).take(2).for_each(|dir| drop(std::fs::remove_dir(dir)));
        Ok(())
    }

    /// Notes the diff that a person chose for the patch with this `key`; an empty one skips it.
    pub fn decide(&mut self, key: Digest, diff: &[u8]) -> Result<()> {
        files::write_atomic(&self.dir.join("decided").join(key.to_string()), diff)?;
        self.waiting = None;
        self.save()
    }

    /// What the names of this bump's files in `target/abandoned/` start with.
    pub fn label(&self) -> String {
        format!("{}-{}", self.recipe, self.to)
    }

    /// Keeps each resolution as a patch file, but for those with the keys `used`.
    pub fn keep_decisions(&self, catalog: &Catalog, used: &[Digest]) -> Result<()> {
        for file in store::children(&self.dir.join("decided"))? {
            if !used.iter().any(|key| file.ends_with(key.to_string())) {
                worktree::abandon(catalog, &self.label(), "a resolution", &fs::read(file)?)?;
            }
        }
        Ok(())
    }

    pub fn decisions(&self) -> Result<Decisions> {
        let mut decisions = Decisions::default();
        for file in store::children(&self.dir.join("decided"))? {
            if let Some(key) = file.file_name().and_then(|name| name.to_str()?.parse().ok()) {
                decisions.0.insert(key, Diff::parse(&fs::read(file)?, 1)?);
            }
        }
        Ok(decisions)
    }
}

/// What a person made of each conflict so far.
#[derive(Default)]
pub struct Decisions(BTreeMap<Digest, Diff>);

impl Decisions {
    /// A patch that is edited in the middle of a bump must be decided again.
    pub fn key(patch: &Patch) -> Digest {
        Digest::of_value(&(&patch.entry.name, Digest::of(patch.body())))
    }

    pub fn with(mut self, key: Digest, diff: Diff) -> Self {
        self.0.insert(key, diff);
        self
    }

    pub fn of(&self, patch: &Patch) -> Option<&Diff> {
        self.0.get(&Self::key(patch))
    }

    pub fn diffs(&self) -> impl Iterator<Item = &Diff> {
        self.0.values()
    }
}
