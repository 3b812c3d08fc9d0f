//! Chosen files of a source archive, and the list of all its paths, without unpacking the rest.
//!
//! Both are kept in the store, so an archive is decoded only for a file that was never asked for.

pub use super::archive::Sieve;

use super::Fetcher;
use super::archive::{self, Index, Writer};
use crate::catalog::Pin;
use crate::store::{self, Store};
use crate::support::digest::Digest;
use crate::support::{files, progress};
use anyhow::{Context, Result};
use fs_err as fs;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const INDEXES: &str = "indexes";

#[derive(Default)]
pub struct Excerpt {
    index: Index,
    /// Where the store keeps each file that was chosen.
    files: BTreeMap<PathBuf, PathBuf>,
}

impl Excerpt {
    /// Those of `wanted` that the archive has. Paths count from inside its top folder.
    pub fn take(fetcher: &Fetcher, pin: &Pin, wanted: &BTreeSet<PathBuf>) -> Result<Self> {
        Self::sift(fetcher, pin, wanted, None)
    }

    /// Like [`Self::take`], and also the files that `sieve` keeps.
    pub fn sift(
        fetcher: &Fetcher,
        pin: &Pin,
        wanted: &BTreeSet<PathBuf>,
        sieve: Option<&dyn Sieve>,
    ) -> Result<Self> {
        let key = Digest::of_value(&(pin.sha256, archive::REVISION));
        let cache = Cache { fetcher, pin, key, kind: format!("excerpts-{key}") };
        cache
            .take(wanted, sieve)
            .with_context(|| format!("{}: cannot read {}", pin.label, pin.file))
    }

    /// Every file and link of the archive, chosen or not, in the order of their bytes.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.index.0.keys().map(Path::new)
    }

    /// The size of any file of the archive, if there is one at `path`.
    pub fn size(&self, path: &Path) -> Option<u64> {
        self.index.0.get(path.as_os_str()).map(|place| place.size)
    }

    /// The archive's files in `folder`, at any depth.
    pub fn below(&self, folder: &Path) -> impl Iterator<Item = &Path> + use<'_> {
        let prefix = folder.join("").into_os_string();
        let after = self.index.0.range(prefix.clone()..).map(|(path, _)| Path::new(path));
        after.take_while(move |path| path.starts_with(&prefix))
    }

    /// Whether the archive has a file or a folder at `path`.
    pub fn has(&self, path: &Path) -> bool {
        self.size(path).is_some() || self.below(path).next().is_some()
    }

    /// Other files of the archive that leave no room for a file at one of `paths`: each that
    /// stands for one of its folders, and one that makes it a folder.
    pub fn in_the_way(&self, paths: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let above = paths.iter().flat_map(|path| path.ancestors());
        let inside = paths.iter().filter_map(|it| self.below(it).find(|it| !paths.contains(*it)));
        let above = above.filter(|path| self.size(path).is_some() && !paths.contains(*path));
        above.chain(inside).map(Path::to_owned).collect()
    }

    /// The chosen files: each one's path in the source, and in the store. Never write there.
    pub fn files(&self) -> &BTreeMap<PathBuf, PathBuf> {
        &self.files
    }

    /// Copies the chosen files to their paths below `dir`.
    pub fn copy_into(&self, dir: &Path) -> Result<()> {
        self.files.iter().try_for_each(|(path, stored)| files::copy(stored, &dir.join(path)))
    }
}

struct Cache<'a> {
    fetcher: &'a Fetcher,
    pin: &'a Pin,
    /// Stands for the archive, and for the way in which it is read.
    key: Digest,
    /// The store's name for this archive's excerpts.
    kind: String,
}

impl Cache<'_> {
    fn store(&self) -> &Store {
        &self.fetcher.store
    }

    fn take(&self, wanted: &BTreeSet<PathBuf>, sieve: Option<&dyn Sieve>) -> Result<Excerpt> {
        let (store, key) = (self.store(), self.key);
        let _lock = store.lock(&self.kind, &self.pin.label)?;
        let mut index = None;
        let mut chosen = wanted.clone();
        if let Some(sieve) = sieve {
            // The entry names what the sieve kept, since it lies among other files.
            let list = store.ensure("sifted", Digest::of_value(&(key, sieve.key())), |dir| {
                let (all, kept) = self.scan(wanted, Some(sieve))?;
                index = Some(all);
                Ok(fs::write(dir.join("index"), kept.to_bytes())?)
            })?;
            let kept = Index::from_bytes(&fs::read(list.files.join("index"))?);
            chosen.extend(kept.0.into_keys().map(PathBuf::from));
        }
        let stored = store.ensure(INDEXES, key, |dir| {
            let index = match &mut index {
                Some(index) => index,
                none => none.insert(self.scan(wanted, None)?.0),
            };
            Ok(fs::write(dir.join("index"), index.to_bytes())?)
        })?;
        let index = match index {
            Some(index) => index,
            None => Index::from_bytes(&fs::read(stored.files.join("index"))?),
        };
        chosen.retain(|path| index.0.contains_key(path.as_os_str()));
        let mut files = self.find(&chosen)?;
        if files.len() < chosen.len() {
            self.pick(&index, chosen.iter().filter(|path| !files.contains_key(*path)))?;
            files = self.find(&chosen)?;
        }
        Ok(Excerpt { index, files })
    }

    /// Those of `paths` that an excerpt in the store holds.
    fn find(&self, paths: &BTreeSet<PathBuf>) -> Result<BTreeMap<PathBuf, PathBuf>> {
        let mut found = BTreeMap::new();
        for dir in store::children(&self.store().kind_dir(&self.kind))? {
            let key = dir.file_name().and_then(|name| name.to_str()?.parse().ok());
            let Some(key) = key.filter(|_| found.len() < paths.len()) else { continue };
            let Some(entry) = self.store().get(&self.kind, key)? else { continue };
            for (path, _) in files::walk(&entry.files)? {
                if paths.contains(&path) {
                    found.insert(path.clone(), entry.files.join(path));
                }
            }
        }
        Ok(found)
    }

    /// Moves the files below `dir` into the store.
    fn keep(&self, dir: &Path) -> Result<()> {
        let paths = files::walk(dir)?;
        let key = Vec::from_iter(paths.iter().map(|(path, _)| path.as_os_str().as_bytes()));
        let fill = |to: &Path| Ok(fs::rename(dir, to)?);
        self.store().ensure(&self.kind, Digest::of_value(&key), fill).map(drop)
    }

    fn archive(&self) -> Result<PathBuf> {
        let file = self.fetcher.file(self.pin)?;
        progress::status("Reading", &self.pin.label);
        Ok(file)
    }

    /// Reads the whole archive. Returns its index, and the part of that which the sieve kept.
    fn scan(
        &self,
        wanted: &BTreeSet<PathBuf>,
        sieve: Option<&dyn Sieve>,
    ) -> Result<(Index, Index)> {
        let temp = self.store().temp_dir()?;
        let dir = temp.path().join("files");
        let wanted: BTreeSet<_> = wanted.iter().map(|path| path.as_os_str()).collect();
        let is_wanted = |path: &Path| wanted.contains(path.as_os_str());
        let indexes = archive::extract(&self.archive()?, &dir, &is_wanted, sieve)?;
        self.keep(&dir)?;
        Ok(indexes)
    }

    /// Reads the archive, which has been read whole before, only as far as the last of `paths`.
    fn pick<'p>(&self, index: &Index, paths: impl Iterator<Item = &'p PathBuf>) -> Result<()> {
        let temp = self.store().temp_dir()?;
        let dir = temp.path().join("files");
        fs::create_dir(&dir)?;
        let mut writer = Writer::new(&dir);
        archive::pick(&self.archive()?, index, paths, &mut writer)?;
        writer.finish()?;
        self.keep(&dir)
    }
}
