//! The release set's manifest: the digest of every input, of every step's output and of every file.

use super::{Set, bundle};
use crate::build::Output;
use crate::catalog::Name;
use crate::package::publish::Artifact;
use crate::package::sums::Sums;
use crate::package::tree::Tree;
use crate::package::{manifest, snapshot};
use crate::refuse;
use crate::support::error::Hint;
use anyhow::{Context, Result};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

pub const EXTENSION: &str = "manifest.json";

#[derive(Serialize, Deserialize)]
pub struct Inventory {
    pub format: u32,
    pub version: String,
    pub board: Name,
    pub date: String,
    /// The version of the tool.
    pub oxcart: String,
    pub with: Vec<Name>,
    pub debug: Vec<Name>,
    pub catalog: Sums,
    pub downloads: Sums,
    /// Each comes after those that it needs.
    pub steps: Vec<Step>,
    /// The files of each part.
    pub parts: BTreeMap<Name, Sums>,
    /// The other files of the release set.
    pub files: Sums,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub recipe: Name,
    pub output: Sums,
}

impl Inventory {
    pub fn read(path: &Path) -> Result<Self> {
        let inventory: Self = serde_json::from_slice(&fs::read(path)?)
            .with_context(|| format!("{} is not a release's manifest", path.display()))
            .hint("get the file again; if a newer oxcart made it, upgrade oxcart")?;
        if inventory.format != manifest::FORMAT {
            refuse!("{} has the format {}", path.display(), inventory.format; "upgrade oxcart");
        }
        Ok(inventory)
    }
}

/// The digest of each file and link of a step's output.
pub fn digests(output: &Output) -> Result<Sums> {
    let mut tree = Tree::default();
    if output.prefix().exists() {
        tree.add_folder(Path::new(""), &output.prefix(), |_| true)?;
    }
    tree.digests()
}

pub(super) fn write(set: &Set, files: &[Artifact], to: &Path) -> Result<()> {
    let step = |step: &crate::plan::Step| {
        Ok(Step { recipe: step.name().clone(), output: digests(&set.built.outputs[step.name()])? })
    };
    let part = |part: &crate::package::Part| (part.manifest.part.clone(), part.manifest.sums());
    let downloads = bundle::downloads(set.pins)?;
    let inventory = Inventory {
        format: manifest::FORMAT,
        version: set.release.version.clone(),
        board: set.release.board.clone(),
        date: set.facts.date(),
        oxcart: env!("CARGO_PKG_VERSION").to_owned(),
        with: set.plan.options.with.clone(),
        debug: set.plan.options.debug.clone(),
        catalog: snapshot::take(set.catalog, set.plan, set.facts)?.digests()?,
        downloads: downloads.iter().map(|(name, pin)| ((*name).to_owned(), pin.sha256)).collect(),
        steps: set.plan.steps.iter().map(step).collect::<Result<_>>()?,
        parts: set.release.parts.iter().map(part).collect(),
        files: files.iter().map(|file| (file.name(), file.sha256)).collect(),
    };
    Ok(fs::write(to, serde_json::to_string_pretty(&inventory)? + "\n")?)
}
