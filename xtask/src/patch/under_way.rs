//! Which recipes have a bump under way, as other commands must know.

use crate::catalog::{Catalog, Name};
use crate::{refuse, store};
use anyhow::Result;
use std::path::PathBuf;

/// A bump is under way for as long as its folder has this file.
pub const STATE: &str = "state.json";

/// It holds a folder for each bump, which is named as the recipe.
pub fn folder(catalog: &Catalog) -> Result<PathBuf> {
    Ok(catalog.target_dir()?.join("bump"))
}

pub fn recipes(catalog: &Catalog) -> Result<Vec<Name>> {
    let dirs =
        store::children(&folder(catalog)?)?.into_iter().filter(|dir| dir.join(STATE).exists());
    Ok(dirs.filter_map(|dir| dir.file_name()?.to_str()?.parse().ok()).collect())
}

/// Refuses if a bump of `owner` is under way.
pub fn forbid(catalog: &Catalog, owner: &Name) -> Result<()> {
    if recipes(catalog)?.contains(owner) {
        refuse!("a bump of {owner} is under way"; "finish it with `oxcart bump --continue`, or undo it with `oxcart bump --abort`");
    }
    Ok(())
}
