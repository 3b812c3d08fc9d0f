//! Keeps downloads by digest and finished work by key.
//!
//! An entry appears by one rename or not at all, and is never changed after.

pub mod listing;
mod lock;
pub mod provenance;
pub mod usage;
pub mod verify;

pub use lock::Lock;

use crate::refuse;
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::{files, progress};
use anyhow::{Context, Result};
use fs_err as fs;
use listing::{Depth, Listing};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub const DOWNLOADS: &str = "downloads";
const ENTRIES: &str = "entries";
const LOCKS: &str = "locks";
/// Tells a store from a folder whose contents oxcart must not remove.
const MARKER: &str = "oxcart-store";
const STORE_LOCK: &str = "lock";
const SET_ASIDE: &str = "corrupt";
const TEMPORARY: &str = "tmp";

#[derive(Debug)]
pub struct Store {
    dir: PathBuf,
    /// Shared by everyone who uses the store; `clean` waits to have it alone.
    lock: Lock,
}

/// A finished folder in the store.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Never write here: other folders hold hard links to these files.
    pub files: PathBuf,
    /// Stands for the contents.
    pub digest: Digest,
}

/// Where the store is unless the user names a folder.
pub fn default_dir() -> Result<PathBuf> {
    let cache = dirs::cache_dir().context("there is no home folder for the store");
    Ok(cache.hint("set OXCART_CACHE")?.join("oxcart"))
}

impl Store {
    pub fn open(dir: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            fs::create_dir_all(dir)?;
            let dir = fs::canonicalize(dir)?;
            let is_empty = children(&dir)?.iter().all(|path| path.ends_with("lost+found"));
            if is_empty {
                fs::write(dir.join(MARKER), "")?;
            } else if !dir.join(MARKER).exists() {
                refuse!("{} is not an oxcart store, and is not empty", dir.display(); "set OXCART_CACHE to a new or empty folder");
            }
            // With no other user, whatever is temporary was left by a run that was killed.
            let lock = Lock::shared(&dir.join(STORE_LOCK), "the store", || {
                files::reset_dir(&dir.join(TEMPORARY))
            })?;
            Ok(Self { dir, lock })
        };
        open()
            .context("cannot open the store")
            .hint("set OXCART_CACHE to a folder that you can write to")
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Waits until no other process uses the store, and keeps them out from then on.
    pub fn monopolize(&self) -> Result<()> {
        self.lock.upgrade("the store")
    }

    /// Takes the lock called `name`. `what` names the thing that it guards.
    pub fn lock(&self, name: &str, what: &str) -> Result<Lock> {
        Lock::exclusive(&self.dir.join(LOCKS).join(name), what)
    }

    /// A folder on the store's file system that goes away when it is dropped.
    pub fn temp_dir(&self) -> Result<TempDir> {
        let parent = self.dir.join(TEMPORARY);
        fs::create_dir_all(&parent)?;
        Ok(tempfile::tempdir_in(parent)?)
    }

    /// Where the download with this digest is, or would be.
    pub fn download(&self, sha256: Digest) -> PathBuf {
        self.dir.join(DOWNLOADS).join(sha256.to_string())
    }

    /// Moves a file from a [`Self::temp_dir`] into the downloads. The caller has checked its digest.
    pub fn add_download(&self, file: &Path, sha256: Digest) -> Result<PathBuf> {
        let path = self.download(sha256);
        files::create_parent(&path)?;
        fs::rename(file, &path)?;
        Ok(path)
    }

    /// The folder of all entries of one `kind`.
    pub fn kind_dir(&self, kind: &str) -> PathBuf {
        self.dir.join(ENTRIES).join(kind)
    }

    /// The folder of the entry `key` among those of its `kind`, such as "sources" or "steps".
    pub fn entry_dir(&self, kind: &str, key: Digest) -> PathBuf {
        self.kind_dir(kind).join(key.to_string())
    }

    /// The entry, if it is there. Its files are not looked at.
    pub fn peek(&self, kind: &str, key: Digest) -> Option<Entry> {
        let dir = self.entry_dir(kind, key);
        let digest = std::fs::read_to_string(dir.join("digest")).ok()?.parse().ok()?;
        Some(Entry { files: dir.join("files"), digest })
    }

    /// The entry, if it is there and whole. A damaged one is set aside.
    pub fn get(&self, kind: &str, key: Digest) -> Result<Option<Entry>> {
        let dir = self.entry_dir(kind, key);
        if dir.exists()
            && let Some(damage) = damage(&dir, Depth::Quick)
        {
            self.set_aside(&dir, &damage)?;
        }
        Ok(self.peek(kind, key))
    }

    /// The entry, which `fill` makes in an empty folder if it is missing or damaged.
    pub fn ensure(
        &self,
        kind: &str,
        key: Digest,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Entry> {
        let _lock = self.lock_entry(kind, key)?;
        if let Some(entry) = self.get(kind, key)? {
            return Ok(entry);
        }
        let temp = self.temp_dir()?;
        let new = temp.path().join("entry");
        fs::create_dir_all(new.join("files"))?;
        fill(&new.join("files"))?;
        let listing = Listing::of(&new.join("files"))?;
        let digest = listing.digest();
        fs::write(new.join("listing.json"), serde_json::to_vec(&listing)?)?;
        fs::write(new.join("digest"), digest.to_string())?;
        let dir = self.entry_dir(kind, key);
        files::create_parent(&dir)?;
        fs::rename(new, &dir)?;
        Ok(Entry { files: dir.join("files"), digest })
    }

    /// Removes the entry, if it is there, by one rename.
    pub fn forget(&self, kind: &str, key: Digest) -> Result<()> {
        let _lock = self.lock_entry(kind, key)?;
        let dir = self.entry_dir(kind, key);
        if dir.exists() {
            fs::rename(dir, self.temp_dir()?.path().join("gone"))?;
        }
        Ok(())
    }

    fn lock_entry(&self, kind: &str, key: Digest) -> Result<Lock> {
        self.lock(&format!("{kind}-{key}"), &format!("{kind}/{}", key.short()))
    }

    /// Moves a damaged download or entry out of the way, to be redone.
    pub fn set_aside(&self, path: &Path, damage: &str) -> Result<()> {
        let aside = self.dir.join(SET_ASIDE).join(path.file_name().unwrap_or_default());
        files::create_parent(&aside)?;
        files::remove(&aside)?;
        fs::rename(path, &aside)?;
        progress::warn(format!(
            "{} is corrupt ({damage}); it is set aside and will be redone",
            path.display()
        ));
        Ok(())
    }

    /// Every download in the store.
    pub fn downloads(&self) -> Result<Vec<PathBuf>> {
        children(&self.dir.join(DOWNLOADS))
    }

    /// The folder of every entry in the store.
    pub fn entries(&self) -> Result<Vec<PathBuf>> {
        let kinds = children(&self.dir.join(ENTRIES))?;
        Ok(kinds.iter().map(|kind| children(kind)).collect::<Result<Vec<_>>>()?.concat())
    }
}

/// What is wrong with the entry in `dir`, if anything is.
pub fn damage(dir: &Path, depth: Depth) -> Option<String> {
    let check = || -> Result<Option<String>> {
        let listing: Listing = serde_json::from_slice(&fs::read(dir.join("listing.json"))?)?;
        if fs::read_to_string(dir.join("digest"))? != listing.digest().to_string() {
            return Ok(Some("its listing has changed".to_owned()));
        }
        listing.damage(&dir.join("files"), depth)
    };
    check().unwrap_or_else(|error| Some(format!("{error:#}")))
}

/// What `dir` holds, sorted; nothing, if it is not there.
pub fn children(dir: &Path) -> Result<Vec<PathBuf>> {
    if !dir.exists() {
        return Ok(Vec::new());
    }
    let mut paths =
        fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
