//! Puts a release into the output folder, in place of the same board's last one.
//!
//! New files have new names and arrive first; one rename of `SHA256SUMS` then makes them the
//! release, and only after that do the old ones go. A record of every file written there tells
//! oxcart's files from the user's. A release set or a signed release is [kept](earlier) first.

use super::earlier;
use super::sign::{Key, Scheme};
use super::sums::{self, Sums};
use crate::catalog::Name;
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::files::{self, Stamp};
use crate::support::progress;
use anyhow::{Context, Result};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

const RECORD: &str = ".oxcart-files.json";
const ARRIVING: &str = ".oxcart-arriving";

/// A finished file, under the name that it is published by.
#[derive(Clone, Debug)]
pub struct Artifact {
    pub path: PathBuf,
    pub sha256: Digest,
}

impl Artifact {
    pub fn of(path: PathBuf) -> Result<Self> {
        Ok(Self { sha256: Digest::of_file(&path)?, path })
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Written {
    name: String,
    board: Name,
    sha256: Digest,
    stamp: Stamp,
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().filter(Metadata::is_file).as_ref().map(files::stamp)
}

struct Folder<'a> {
    dir: &'a Path,
    board: &'a Name,
    written: Vec<Written>,
}

/// Publishes `artifacts` in `dir`, and returns the paths of the release's files there.
pub fn publish(
    dir: &Path,
    board: &Name,
    artifacts: &[Artifact],
    key: Option<&Key>,
) -> Result<Vec<PathBuf>> {
    let attempt = || {
        fs::create_dir_all(dir)?;
        let lock = std::fs::File::open(dir)?;
        lock.lock()?;
        let record = std::fs::read(dir.join(RECORD)).unwrap_or_default();
        let written = serde_json::from_slice(&record).unwrap_or_default();
        let replaced = Folder { dir, board, written }.replace(artifacts, key);
        files::remove(&dir.join(ARRIVING))?;
        replaced
    };
    attempt()
        .with_context(|| format!("cannot write the release to {}", dir.display()))
        .hint("choose a folder that you can write to with --out")?;
    let names = artifacts.iter().map(Artifact::name).chain([sums::FILE.to_owned()]);
    Ok(names
        .chain(key.map(|key| key.scheme.file().to_owned()))
        .map(|name| dir.join(name))
        .collect())
}

impl Folder<'_> {
    fn replace(mut self, artifacts: &[Artifact], key: Option<&Key>) -> Result<()> {
        let (arriving, sums_path) = (self.dir.join(ARRIVING), self.dir.join(sums::FILE));
        self.require_ours(sums::FILE)?;
        let old =
            sums::parse(sums::FILE, &std::fs::read_to_string(&sums_path).unwrap_or_default())?;
        let mut new: Sums = artifacts.iter().map(|file| (file.name(), file.sha256)).collect();
        // What `dist` added to these same tarballs stays, and so do other boards' releases.
        let same_release = new.iter().all(|(name, sha256)| old.get(name) == Some(sha256));
        for (name, sha256) in &old {
            let stays =
                |file: &Written| file.name == *name && (same_release || file.board != *self.board);
            if self.written.iter().any(stays) && self.dir.join(name).exists() {
                new.entry(name.clone()).or_insert(*sha256);
            }
        }
        let is_there = |file: &&Artifact| {
            self.ours(&file.name()).is_some_and(|ours| ours.sha256 == file.sha256)
        };
        let missing: Vec<_> = artifacts.iter().filter(|file| !is_there(file)).collect();

        files::reset_dir(&arriving)?;
        let mut arrivals = Vec::new();
        for file in missing {
            let (name, there) = (file.name(), self.dir.join(file.name()));
            let damaged =
                self.written.iter().any(|ours| ours.name == name && ours.sha256 == file.sha256);
            if !damaged && Digest::of_file(&there).ok() != Some(file.sha256) {
                self.require_ours(&name)?;
            }
            files::copy(&file.path, &arriving.join(&name))?;
            arrivals.push(Artifact { path: arriving.join(name), sha256: file.sha256 });
        }
        if new != old || key.is_some() {
            let sums = arriving.join(sums::FILE);
            fs::write(&sums, sums::render(&new))?;
            key.map_or(Ok(()), |key| self.require_ours(key.scheme.file()))?;
            let signature = key.map(|key| key.sign(&sums)).transpose()?;
            for path in [sums].into_iter().chain(signature) {
                files::set_executable(&path, false)?;
                arrivals.push(Artifact::of(path)?);
            }
        }
        self.keep_earlier(&old, &new, &arrivals)?;
        self.move_in(&arrivals)?;

        let signs_it = |name: &str| {
            let fresh = |scheme: Scheme| new == old || key.is_some_and(|key| key.scheme == scheme);
            Scheme::ALL.iter().any(|scheme| scheme.file() == name && fresh(*scheme))
        };
        for name in Scheme::ALL.map(Scheme::file) {
            if !signs_it(name) && self.dir.join(name).exists() {
                progress::warn(format!(
                    "{name} does not cover the new release; sign it with `dist --sign KEY`"
                ));
            }
        }
        self.retain(|name| name == sums::FILE || new.contains_key(name) || signs_it(name))
    }

    /// Keeps the release that `old` lists, if going on to `new` would lose more than tarballs.
    fn keep_earlier(&self, old: &Sums, new: &Sums, arrivals: &[Artifact]) -> Result<()> {
        let signatures = earlier::signatures(self.dir)?;
        let is_replaced = |file: &Artifact| {
            signatures.get(&file.name()).is_some_and(|sha256| *sha256 != file.sha256)
        };
        let loses_signature =
            !signatures.is_empty() && (new != old || arrivals.iter().any(is_replaced));
        let recorded = self.written.iter().map(|file| file.name.as_str());
        let mut names: BTreeSet<_> = recorded.chain(old.keys().map(String::as_str)).collect();
        let leaves = |name: &&str| {
            !name.starts_with(sums::FILE)
                && self.ours(name).is_some_and(|file| new.get(*name) != Some(&file.sha256))
        };
        let leaving: Vec<_> = names.iter().copied().filter(leaves).collect();
        if !loses_signature && leaving.iter().all(|name| name.ends_with(".tar.gz")) {
            return Ok(());
        }
        names.extend(signatures.keys().map(String::as_str));
        earlier::keep(self.dir, &names, &leaving, &self.dir.join(ARRIVING).join(earlier::FOLDER))
    }

    /// The record of the file, if it is still as oxcart wrote it.
    fn ours(&self, name: &str) -> Option<&Written> {
        let path = self.dir.join(name);
        let (now, mut records) =
            (stamp(&path)?, self.written.iter().filter(|file| file.name == name));
        let untouched = records.clone().rfind(|file| file.stamp == now);
        untouched.or_else(|| {
            let sha256 = records.clone().next().and_then(|_| Digest::of_file(&path).ok())?;
            records.rfind(|file| file.sha256 == sha256)
        })
    }

    fn require_ours(&self, name: &str) -> Result<()> {
        if self.dir.join(name).symlink_metadata().is_ok() && self.ours(name).is_none() {
            refuse!("it has a {name} that oxcart did not write there"; "move that file away, or choose another folder with --out");
        }
        Ok(())
    }

    /// Records the files, then renames them into the folder in their order.
    fn move_in(&mut self, arrivals: &[Artifact]) -> Result<()> {
        for file in arrivals {
            fs::File::open(&file.path)?.sync_all()?;
            let (stamp, board) = (stamp(&file.path).unwrap_or_default(), self.board.clone());
            self.written.push(Written { name: file.name(), board, sha256: file.sha256, stamp });
        }
        if !arrivals.is_empty() {
            self.save()?;
        }
        arrivals.iter().try_for_each(|file| Ok(fs::rename(&file.path, self.dir.join(file.name()))?))
    }

    /// Removes the files that oxcart wrote and that are no longer `wanted`.
    fn retain(mut self, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let names: BTreeSet<_> = self.written.iter().map(|file| &file.name).collect();
        let mut kept = Vec::new();
        for name in names {
            let ours = self.ours(name);
            if wanted(name) {
                kept.extend(ours.or(self.written.iter().rfind(|file| file.name == *name)).cloned());
            } else if ours.is_some() {
                fs::remove_file(self.dir.join(name))?;
            }
        }
        if kept.len() == self.written.len() {
            return Ok(());
        }
        self.written = kept;
        self.save()
    }

    fn save(&self) -> Result<()> {
        let draft = self.dir.join(ARRIVING).join(RECORD);
        fs::write(&draft, serde_json::to_vec(&self.written)?)?;
        fs::File::open(&draft)?.sync_all()?;
        Ok(fs::rename(draft, self.dir.join(RECORD))?)
    }
}
