//! The files of a recipe's source that patches touch, gathered without unpacking the rest.

use super::apply;
use super::diff::Diff;
use super::tree::Tree;
use crate::catalog::{Catalog, Name, Pin, Recipe};
use crate::fetch::excerpt::Excerpt;
use crate::fetch::{self, Fetcher};
use crate::refuse;
use crate::support::files;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub struct Source<'a> {
    fetcher: &'a Fetcher,
    pub recipe: &'a Recipe,
    dir: TempDir,
    /// It lists every file and link of the source; none, before the first load.
    excerpt: Excerpt,
}

impl<'a> Source<'a> {
    pub fn new(fetcher: &'a Fetcher, recipe: &'a Recipe) -> Result<Self> {
        Ok(Self { fetcher, recipe, dir: fetcher.store.temp_dir()?, excerpt: Excerpt::default() })
    }

    /// The source, with the files that `diffs` touch loaded.
    pub fn under(fetcher: &'a Fetcher, recipe: &'a Recipe, diffs: &[Diff]) -> Result<Self> {
        let mut source = Self::new(fetcher, recipe)?;
        if !diffs.is_empty() {
            source.load(&apply::touched(diffs))?;
        }
        Ok(source)
    }

    /// `mesa 26.1.6`
    pub fn label(&self) -> String {
        format!("{} {}", self.recipe.source.owner, self.recipe.version)
    }

    /// The folder of the files that are loaded.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn tree(&self) -> Tree {
        Tree::new(self.dir())
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.excerpt.paths()
    }

    pub fn has_file(&self, path: &Path) -> bool {
        self.excerpt.size(path).is_some()
    }

    /// Whether the source has a file or a folder at `path`.
    pub fn has(&self, path: &Path) -> bool {
        self.excerpt.has(path)
    }

    /// The files in `folder`, at any depth.
    pub fn below(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        self.excerpt.below(folder)
    }

    /// Loads those of `paths` that the source has. Each call may read the archive, so ask for many.
    pub fn load(&mut self, paths: &BTreeSet<PathBuf>) -> Result<()> {
        self.copy(paths)?;
        let in_the_way = self.excerpt.in_the_way(paths);
        if in_the_way.is_empty() { Ok(()) } else { self.copy(&in_the_way) }
    }

    fn copy(&mut self, wanted: &BTreeSet<PathBuf>) -> Result<()> {
        let (pin, selection) = (archive(self.recipe)?, &self.recipe.source.selection);
        // What a build has unpacked need not be decoded again.
        let unpacked =
            self.fetcher.store.get(fetch::source::KIND, fetch::source::key(pin, selection))?;
        let is_unpacked = |path: &PathBuf| unpacked.is_some() && selection.contains(path);
        let (near, far): (BTreeSet<_>, _) = wanted.iter().cloned().partition(is_unpacked);
        self.excerpt = Excerpt::take(self.fetcher, pin, &far)?;
        self.excerpt.copy_into(self.dir())?;
        let Some(unpacked) = unpacked else { return Ok(()) };
        let mut present = near.iter().filter(|path| self.has_file(path));
        present.try_for_each(|path| files::copy(&unpacked.files.join(path), &self.dir().join(path)))
    }
}

/// The archive that the recipe's patches go on. A source that is a folder takes none.
pub fn archive(recipe: &Recipe) -> Result<&Pin> {
    let Some(pin) = recipe.pin() else {
        refuse!("the source of {} is a folder of the catalog, which is built as it stands, with no patches", recipe.name; "edit that folder, or pin an archive in {}", recipe.document.path);
    };
    Ok(pin)
}

/// The recipes that are built from the source of `owner`, and so share its stack.
pub fn sharers<'a>(catalog: &'a Catalog, owner: &'a Name) -> impl Iterator<Item = &'a Recipe> {
    catalog.recipes.values().filter(move |recipe| recipe.source.owner == *owner)
}
