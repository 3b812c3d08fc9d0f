//! What must still be true for an object from the compiler cache to be right.
//!
//! ccache checks the files in a compile's depfile, and nothing else. So it misses a new header that
//! an `#include` or `__has_include` would now find, and a change to a file that `.incbin` reads.
//! The trace shows both. `compile.sh` prints them, ccache keeps that with the object, and
//! `launch.sh` has them checked whenever the object comes out of the cache.

use super::accesses::{Access, Accesses, PathId};
use super::paths::{FileType, Resolver};
use crate::plan::layout::Area;
use crate::store;
use crate::support::digest::Digest;
use crate::support::files::{self, Stamp};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

#[derive(Default, Serialize, Deserialize)]
pub struct Conditions {
    /// The paths where the compiler looked and found nothing.
    absent: Vec<String>,
    /// What it read that the depfile does not name.
    read: BTreeMap<String, Digest>,
}

/// Saves reading a precompiled header again for each compile that uses it.
#[derive(Default)]
pub struct Digests(HashMap<(PathId, Stamp), Digest>);

impl Digests {
    /// Stands for a file's bytes, a link's target or the names in a folder.
    fn of(&mut self, resolver: &Resolver, id: PathId, file_type: &FileType) -> Result<Digest> {
        let path = resolver.on_host(id);
        Ok(match file_type {
            FileType::Link(target) => Digest::of_value(&("link", target)),
            FileType::Folder => {
                let children = store::children(&path)?;
                let names = children.iter().filter_map(|child| child.file_name());
                Digest::of_value(&Vec::from_iter(names))
            }
            FileType::File | FileType::Absent => {
                let metadata = path.symlink_metadata()?;
                ensure!(metadata.is_file(), "reading a pipe would never end");
                let key = (id, files::stamp(&metadata));
                let digest =
                    self.0.get(&key).map_or_else(|| Digest::of_file(&path), |&known| Ok(known))?;
                *self.0.entry(key).or_insert(digest)
            }
        })
    }
}

/// One run of a compiler.
pub struct Compile {
    pub folder: String,
    /// As `-MF` names it.
    pub depfile: String,
    pub accesses: Accesses,
    /// The paths that were absent when it looked. Another job may have made them since.
    pub absent: HashSet<PathId>,
}

impl Conditions {
    /// Those of a compile that has just ended.
    pub fn of(compile: &Compile, resolver: &mut Resolver, digests: &mut Digests) -> Result<Self> {
        ensure!(!compile.accesses.incomplete, "the compile could not be traced");
        let find = |resolver: &mut Resolver, path: &str| {
            let path = Path::new(&compile.folder).join(path);
            resolver.resolve(&path.to_string_lossy(), true).end.map(|(id, _)| id)
        };
        let depfile = find(resolver, &compile.depfile).context("there is no depfile")?;
        let depfile = fs_err::read_to_string(resolver.on_host(depfile))?;
        // A name with an escaped character is left out, which only makes one more condition.
        let words = depfile.replace("\\ ", "\\");
        let words = words.split_whitespace().filter(|word| !word.contains(['\\', '$', ':']));
        let named: HashSet<_> = words.filter_map(|path| find(resolver, path)).collect();
        let mut conditions = Self::default();
        for (&id, &access) in &compile.accesses.paths {
            let (path, area) = (resolver.path(id).to_owned(), Area::of(resolver.path(id)));
            if access == Access::Write || area == Area::Temporary || named.contains(&id) {
                continue;
            }
            if compile.absent.contains(&id) {
                conditions.absent.push(path);
            } else if access == Access::Read {
                // Of the toolchain's files, `-MMD` leaves headers out of the depfile. The others
                // are the compiler itself, which is in ccache's key.
                let file_type = resolver.file_type(id, area);
                let is_compiler = file_type != FileType::Folder && !path.contains("/include/");
                if !(area == Area::Toolchain && is_compiler) {
                    conditions.read.insert(path, digests.of(resolver, id, &file_type)?);
                }
            }
        }
        Ok(conditions)
    }

    /// Whether they cover each link among the inputs that a job with these `accesses` has followed
    /// to a file. ccache follows links unawares, but to `#pragma once` a link is not a copy.
    pub fn cover_links(&self, resolver: &mut Resolver, accesses: &Accesses) -> bool {
        accesses.with(Access::Read).all(|id| {
            let path = resolver.path(id).to_owned();
            Area::of(&path) != Area::Input
                || !matches!(resolver.file_type(id, Area::Input), FileType::Link(_))
                || self.read.contains_key(&path)
                || !matches!(resolver.resolve(&path, true).end, Some((_, FileType::File)))
        })
    }

    /// Whether they hold now. What is looked at for that is added to `accesses`, since the object
    /// depends on it just as a compiled one would.
    pub fn hold(
        &self,
        resolver: &mut Resolver,
        digests: &mut Digests,
        accesses: &mut Accesses,
    ) -> bool {
        let absent = self.absent.iter().map(|path| (path, None));
        let read = self.read.iter().map(|(path, digest)| (path, Some(*digest)));
        absent.chain(read).all(|(path, digest)| {
            let resolved = resolver.resolve(path, false);
            resolved.way.iter().for_each(|&link| accesses.note(link, Access::Read));
            let Some((id, file_type)) = resolved.end else { return false };
            accesses.note(id, if digest.is_some() { Access::Read } else { Access::Lookup });
            match file_type {
                FileType::Absent => digest.is_none(),
                _ => digest.is_some() && digests.of(resolver, id, &file_type).ok() == digest,
            }
        })
    }
}
