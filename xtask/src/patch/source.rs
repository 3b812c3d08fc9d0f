//! The files of a recipe's source that patches touch, gathered without unpacking the rest.

use super::apply;
use super::diff::Diff;
use super::tree::Tree;
use crate::catalog::{Catalog, Origin, Recipe};
use crate::fetch::excerpt::Excerpt;
use crate::fetch::{self, Fetcher};
use crate::support::files;
use anyhow::Result;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub struct Source<'a> {
    fetcher: &'a Fetcher,
    catalog: &'a Catalog,
    pub recipe: &'a Recipe,
    dir: TempDir,
    /// Every file and link of the source, sorted; none, before the first load.
    paths: Vec<OsString>,
}

impl<'a> Source<'a> {
    pub fn new(fetcher: &'a Fetcher, catalog: &'a Catalog, recipe: &'a Recipe) -> Result<Self> {
        Ok(Self { fetcher, catalog, recipe, dir: fetcher.store.temp_dir()?, paths: Vec::new() })
    }

    /// The source, with the files that `diffs` touch loaded.
    pub fn under(
        fetcher: &'a Fetcher,
        catalog: &'a Catalog,
        recipe: &'a Recipe,
        diffs: &[Diff],
    ) -> Result<Self> {
        let mut source = Self::new(fetcher, catalog, recipe)?;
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
        self.paths.iter().map(Path::new)
    }

    pub fn has_file(&self, path: &Path) -> bool {
        self.paths.binary_search_by(|known| known.as_os_str().cmp(path.as_os_str())).is_ok()
    }

    /// The files in `folder`, at any depth.
    pub fn below(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        let prefix = folder.join("").into_os_string();
        let first = self.paths.partition_point(|known| *known < prefix);
        self.paths[first..].iter().map(Path::new).take_while(move |path| path.starts_with(&prefix))
    }

    /// Loads those of `paths` that the source has. Each call may read the archive, so ask for many.
    pub fn load(&mut self, paths: &BTreeSet<PathBuf>) -> Result<()> {
        // A patch must see a link that stands for one of a path's folders.
        let mut wanted: BTreeSet<_> =
            paths.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
        wanted.remove(Path::new(""));
        self.copy(&wanted)?;
        // A folder that stands where a file is to be created must be seen too.
        let in_the_way = paths.iter().flat_map(|path| self.below(path).take(1));
        let in_the_way: BTreeSet<_> = in_the_way.map(Path::to_owned).collect();
        if in_the_way.is_empty() { Ok(()) } else { self.copy(&in_the_way) }
    }

    fn copy(&mut self, wanted: &BTreeSet<PathBuf>) -> Result<()> {
        let (whole, mut paths): (_, Vec<OsString>) = match &self.recipe.source.origin {
            Origin::Folder(folder) => {
                let folder = self.catalog.dir().join(folder);
                let paths = files::walk(&folder)?.into_iter().map(|(path, _)| path.into());
                (Some((folder, wanted.clone())), paths.collect())
            }
            Origin::Archive(pin) => {
                // What a build has unpacked need not be decoded again.
                let selection = &self.recipe.source.selection;
                let key = fetch::source::key(pin, selection);
                let unpacked = self.fetcher.store.get(fetch::source::KIND, key)?;
                let is_unpacked = |path: &PathBuf| unpacked.is_some() && selection.contains(path);
                let (near, far) = wanted.iter().cloned().partition(is_unpacked);
                let excerpt = Excerpt::take(self.fetcher, pin, &far)?;
                excerpt.copy_into(self.dir())?;
                (
                    unpacked.map(|entry| (entry.files, near)),
                    excerpt.paths().map(Into::into).collect(),
                )
            }
        };
        paths.sort();
        self.paths = paths;
        let Some((folder, near)) = whole else { return Ok(()) };
        let mut present = near.iter().filter(|path| self.has_file(path));
        present.try_for_each(|path| files::copy(&folder.join(path), &self.dir().join(path)))
    }
}
