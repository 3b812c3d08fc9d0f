//! The record of what a folder holds, by which damage to it is found.

use crate::support::digest::Digest;
use crate::support::files::{self, Stamp, stamp};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
pub struct Listing(Vec<Item>);

#[derive(Serialize, Deserialize)]
struct Item {
    path: String,
    /// `f`, `x` (executable) or `l` (link).
    kind: char,
    digest: Digest,
    stamp: Stamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Reads only the files whose size or time changed.
    Quick,
    Thorough,
}

fn kind(metadata: &Metadata) -> char {
    match () {
        () if metadata.is_symlink() => 'l',
        () if files::is_executable(metadata) => 'x',
        () => 'f',
    }
}

fn content(path: &Path, metadata: &Metadata) -> Result<Digest> {
    if metadata.is_symlink() {
        return Ok(Digest::of(fs_err::read_link(path)?.as_os_str().as_bytes()));
    }
    Digest::of_file(path)
}

impl Listing {
    pub fn of(dir: &Path) -> Result<Self> {
        Self::of_files(dir, files::walk(dir)?)
    }

    /// Lists only `found`, which a walk of `dir` gave.
    pub fn of_files(dir: &Path, found: Vec<(PathBuf, Metadata)>) -> Result<Self> {
        let item = |(path, metadata): (PathBuf, Metadata)| {
            Ok(Item {
                digest: content(&dir.join(&path), &metadata)?,
                path: path.to_string_lossy().into_owned(),
                kind: kind(&metadata),
                stamp: stamp(&metadata),
            })
        };
        found.into_iter().map(item).collect::<Result<_>>().map(Self)
    }

    /// Stands for the folder's paths, kinds and contents.
    pub fn digest(&self) -> Digest {
        Digest::of_value(
            &self.0.iter().map(|item| (&item.path, item.kind, item.digest)).collect::<Vec<_>>(),
        )
    }

    /// The first way in which `dir` is not as listed.
    pub fn damage(&self, dir: &Path, depth: Depth) -> Result<Option<String>> {
        let found = files::walk(dir)?;
        for (index, item) in self.0.iter().enumerate() {
            let Some((path, metadata)) =
                found.get(index).filter(|(path, _)| path.to_string_lossy() == item.path)
            else {
                return Ok(Some(format!("a file was added or removed at {}", item.path)));
            };
            let trusted = depth == Depth::Quick && stamp(metadata) == item.stamp;
            if kind(metadata) != item.kind
                || !trusted && content(&dir.join(path), metadata)? != item.digest
            {
                return Ok(Some(format!("{} has changed", item.path)));
            }
        }
        Ok(found.get(self.0.len()).map(|(path, _)| format!("{} was added", path.display())))
    }
}
