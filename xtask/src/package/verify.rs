//! Checks a release's file or folder against its checksums, its manifest and its signature.

use super::dist::inventory::{self, Inventory};
use super::holdings::Holdings;
use super::sign::{Key, Scheme};
use super::sums::{self, Sums};
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::files;
use anyhow::{Context, Result};
use fs_err as fs;
use serde::Serialize;
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Changed,
    Missing,
    Extra,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Fault {
    /// A file, or `ARCHIVE: FILE`.
    pub file: String,
    pub kind: Kind,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Signature {
    #[default]
    Absent,
    /// There is one, but no key was given to say whose it must be.
    Unattributed,
    Good,
    Bad,
}

#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    /// How many files were compared with a digest, those in archives included.
    pub checked: usize,
    pub faults: BTreeSet<Fault>,
    pub signature: Signature,
}

pub fn verify(path: &Path, key: Option<&Key>) -> Result<Verdict> {
    let path = fs::canonicalize(path).hint("give a release's folder, or a file of one")?;
    let (parent, name) =
        (path.parent().unwrap_or(&path), path.file_name().unwrap_or_default().to_string_lossy());
    let mut verdict = Verdict::default();
    let is_about_all = name == sums::FILE || Scheme::ALL.iter().any(|scheme| scheme.file() == name);
    let dir = if path.is_dir() { &path } else { parent };
    let covered = if path.is_dir() || is_about_all {
        verdict.folder(dir)?;
        true
    } else {
        verdict.file(dir, &name)?
    };
    verdict.signature = if covered { signature(dir, key)? } else { Signature::Absent };
    Ok(verdict)
}

fn read_sums(dir: &Path) -> Result<Sums> {
    let path = dir.join(sums::FILE);
    let text =
        fs::read_to_string(&path).hint("give the folder that holds a release's SHA256SUMS")?;
    let sums = sums::parse(&path.display().to_string(), &text)?;
    if sums.is_empty() {
        refuse!("{} lists no file", path.display(); "get the file again from where the release came from");
    }
    Ok(sums)
}

fn signature(dir: &Path, key: Option<&Key>) -> Result<Signature> {
    let (sums, has) = (dir.join(sums::FILE), |scheme: Scheme| dir.join(scheme.file()).exists());
    Ok(match key {
        _ if !Scheme::ALL.into_iter().any(has) => Signature::Absent,
        Some(key) if has(key.scheme) && key.has_signed(&sums)? => Signature::Good,
        Some(_) => Signature::Bad,
        None if has(Scheme::Ssh) && !super::sign::someone_signed(&sums)? => Signature::Bad,
        None => Signature::Unattributed,
    })
}

impl Verdict {
    /// Notes each of `expected` that `found` lacks or has otherwise. `place` opens each name.
    fn compare(&mut self, place: &str, expected: &Sums, found: &Sums) {
        for (name, sha256) in expected {
            match found.get(name) {
                None => self.note(place, name, Kind::Missing),
                Some(other) if other != sha256 => self.note(place, name, Kind::Changed),
                Some(_) => {}
            }
        }
    }

    /// Like [`Self::compare`], where nothing else should be found.
    fn compare_all(&mut self, place: &str, expected: &Sums, found: &Sums) {
        self.checked += expected.len();
        self.compare(place, expected, found);
        for name in found.keys().filter(|name| !expected.contains_key(*name)) {
            self.note(place, name, Kind::Extra);
        }
    }

    fn note(&mut self, place: &str, name: &str, kind: Kind) {
        self.faults.insert(Fault { file: format!("{place}{name}"), kind });
    }

    /// A release's folder, or an unpacked or installed part.
    fn folder(&mut self, dir: &Path) -> Result<()> {
        let (expected, mut found) = (read_sums(dir)?, Sums::new());
        let is_part = expected.contains_key(super::manifest::FILE);
        let unlisted = |name: &str| {
            name == sums::FILE
                || name.starts_with(".oxcart-")
                || name == super::earlier::FOLDER && !is_part
                || Scheme::ALL.iter().any(|scheme| scheme.file() == name)
        };
        for (path, _) in files::walk_where(dir, |path| !unlisted(&path.to_string_lossy()))? {
            let name = path.display().to_string();
            // What is extra need not be read.
            let sha256 = if expected.contains_key(&name) {
                Digest::of_file(&dir.join(path))?
            } else {
                Digest::of("")
            };
            found.insert(name, sha256);
        }
        self.compare_all("", &expected, &found);
        if let Ok(text) = std::fs::read_to_string(dir.join(super::manifest::FILE)) {
            self.compare("", &super::manifest::Manifest::parse(&text)?.sums(), &found);
        }
        for name in
            expected.keys().filter(|name| name.starts_with("oxcart-") && found.contains_key(*name))
        {
            let mut look_inside = || match name.ends_with(inventory::EXTENSION) {
                true => {
                    Inventory::read(&dir.join(name)).map(|set| self.compare("", &set.files, &found))
                }
                false => self.archive(dir, name).map(drop),
            };
            // A file that has changed may well be unreadable, and is named already.
            look_inside()
                .or_else(|error| if found[name] == expected[name] { Err(error) } else { Ok(()) })?;
        }
        Ok(())
    }

    /// One file of a release. Returns whether the `SHA256SUMS` beside it lists it.
    fn file(&mut self, dir: &Path, name: &str) -> Result<bool> {
        let beside = dir.join(sums::FILE).exists().then(|| read_sums(dir)).transpose()?;
        let listed = beside.and_then(|sums| sums.get(name).copied());
        if let Some(sha256) = listed {
            let one = |sha256| Sums::from([(name.to_owned(), sha256)]);
            self.compare_all("", &one(sha256), &one(Digest::of_file(&dir.join(name))?));
        }
        match self.archive(dir, name) {
            Ok(false) if listed.is_none() => {
                refuse!("{name} is no tarball or package, and no {} beside it lists it", sums::FILE; "give a release's folder, or a file of one")
            }
            Err(error) if self.faults.is_empty() => Err(error),
            _ => Ok(listed.is_some()),
        }
    }

    /// Compares what an archive holds with the lists inside it. Returns whether it is an archive.
    fn archive(&mut self, dir: &Path, name: &str) -> Result<bool> {
        let read = Holdings::read(&dir.join(name)).with_context(|| format!("cannot read {name}"));
        let Some(holdings) = read.hint("get the file again from where the release came from")?
        else {
            return Ok(false);
        };
        let place = format!("{name}: ");
        self.compare_all(&place, &holdings.listed, &holdings.found);
        self.compare(&place, &holdings.in_manifest, &holdings.found);
        Ok(true)
    }
}
