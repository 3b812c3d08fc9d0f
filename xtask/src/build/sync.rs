//! Makes a folder equal to others by content, so that only what really changed is touched.

use crate::support::files;
use anyhow::Result;
use fs_err as fs;
use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// For each path that a folder should hold, the file to take it from.
pub type Wanted = BTreeMap<PathBuf, PathBuf>;

/// How a folder differs from what it should hold.
#[derive(Default)]
pub struct Difference {
    pub added: Vec<PathBuf>,
    pub changed: Vec<PathBuf>,
    pub removed: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Copy,
    /// Saves the space; only for files that never change.
    Link,
}

impl Difference {
    pub fn between(wanted: &Wanted, dir: &Path) -> Result<Self> {
        fs::create_dir_all(dir)?;
        let present: BTreeMap<_, _> = files::walk(dir)?.into_iter().collect();
        let mut difference = Self::default();
        for (path, from) in wanted {
            match present.get(path) {
                None => difference.added.push(path.clone()),
                Some(metadata) if !same(from, &dir.join(path), metadata)? => {
                    difference.changed.push(path.clone())
                }
                Some(_) => {}
            }
        }
        difference.removed.extend(present.into_keys().filter(|path| !wanted.contains_key(path)));
        Ok(difference)
    }

    pub fn apply(&self, wanted: &Wanted, dir: &Path, transfer: Transfer) -> Result<()> {
        for path in &self.removed {
            files::remove(&dir.join(path))?;
            // A fresh tree would not have the folders that this leaves empty.
            let folders = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
            folders
                .take_while(|folder| std::fs::remove_dir(dir.join(folder)).is_ok())
                .for_each(drop);
        }
        for path in self.added.iter().chain(&self.changed) {
            let to = dir.join(path);
            files::remove(&to)?;
            match transfer {
                Transfer::Copy => files::copy(&wanted[path], &to)?,
                Transfer::Link => files::link(&wanted[path], &to)?,
            }
        }
        Ok(())
    }
}

/// Whether `from` has the kind and the content of the file at `present`.
pub fn same(from: &Path, present: &Path, metadata: &Metadata) -> Result<bool> {
    let other = fs::symlink_metadata(from)?;
    let shape = |file: &Metadata| (file.is_symlink(), files::is_executable(file), file.len());
    Ok(match () {
        () if (other.dev(), other.ino()) == (metadata.dev(), metadata.ino()) => true,
        () if shape(&other) != shape(metadata) => false,
        () if other.is_symlink() => fs::read_link(from)? == fs::read_link(present)?,
        () => fs::read(from)? == fs::read(present)?,
    })
}
