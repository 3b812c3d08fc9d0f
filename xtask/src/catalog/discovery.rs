//! Finds the catalog that a command was run in.

use super::toolchain::{LOCK, PACKAGES};
use crate::refuse;
use anyhow::Result;
use std::path::Path;

/// The nearest folder at or above `start` that holds a catalog. A folder on the way that holds
/// only a part of one is refused: its owner does not mean any other.
pub fn find(start: &Path) -> Result<Option<&Path>> {
    for dir in start.ancestors() {
        let has_packages = dir.join(PACKAGES).is_file();
        let missing = match (dir.join("recipes").is_dir(), has_packages) {
            (true, true) => return Ok(Some(dir)),
            (false, _) if has_packages || dir.join(LOCK).is_file() => "recipes/",
            (true, false) if has_recipe(&dir.join("recipes")) => PACKAGES,
            _ => continue,
        };
        refuse!("{} is only a part of a catalog: it has no {missing}", dir.display(); "copy that from a catalog that `oxcart init DIR` writes; or choose another, with --catalog DIR or --built-in");
    }
    Ok(None)
}

/// Whether `dir` has one of our recipes. Other tools keep a folder `recipes` too.
fn has_recipe(dir: &Path) -> bool {
    let is_recipe = |path: &Path| {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        ["license", "source", "build", "system"].iter().all(|key| text.contains(key))
    };
    let mut paths = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.any(|path| super::is_toml(&path) && is_recipe(&path))
}
