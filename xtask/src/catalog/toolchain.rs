//! `toolchains/packages.toml`, the sets of Debian packages that builds and checks run in, and
//! `toolchains/packages.lock`, which pins every package of each.

use super::{DebianFile, DebianPackage, Document, Name, Pin, RelPath, Version};
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::error::suggest;
use anyhow::Result;
use globset::{Glob, GlobMatcher};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const PACKAGES: &str = "toolchains/packages.toml";
pub const LOCK: &str = "toolchains/packages.lock";
/// The version of the lock file's format.
pub const LOCK_FORMAT: u32 = 1;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Packages {
    /// The package whose digest tells the compiler cache that the compiler changed.
    pub compiler: Name,
    /// The CPUs that a board may name, with their sizes of page in KB. If empty, it may name any.
    #[serde(default)]
    pub cpus: BTreeMap<Name, Vec<u64>>,
    /// By package, patterns of large files that nothing reads. They are unpacked empty.
    #[serde(default)]
    pub unread: BTreeMap<Name, Vec<Pattern>>,
    pub sets: BTreeMap<Name, Set>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub GlobMatcher);

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(Glob::new(&text)?.compile_matcher()))
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Set {
    pub suite: Name,
    pub arch: Name,
    /// `name`, or `name:arch` for another architecture than the set's.
    pub packages: Vec<String>,
    /// Patterns of dependencies that are never used.
    #[serde(default)]
    pub leave_out: Vec<String>,
    /// The links that the packages' scripts would have made.
    #[serde(default)]
    pub links: BTreeMap<RelPath, String>,
}

impl Set {
    /// Stands in the lock file for what was asked of apt, to show when the set has changed since.
    pub fn request(&self) -> String {
        Digest::of_value(&(&self.suite, &self.arch, &self.packages, &self.leave_out)).short()
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub format: u32,
    pub sets: BTreeMap<Name, LockedSet>,
    /// By `suite/name:arch`.
    pub packages: BTreeMap<String, LockedPackage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedSet {
    pub request: String,
    pub packages: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedPackage {
    pub version: Version,
    /// In the archive's pool.
    pub path: RelPath,
    pub size: u64,
    pub sha256: Digest,
}

impl Lock {
    pub fn parse(document: &Document) -> Result<Self> {
        let lock: Self = document.parse()?;
        if lock.format != LOCK_FORMAT {
            return Err(document.error(
                &["format"],
                "a newer oxcart wrote this file",
                "upgrade oxcart",
            ));
        }
        Ok(lock)
    }
}

/// The sets together with their pins.
pub struct Toolchain {
    pub packages: Packages,
    lock: Lock,
}

/// A file system made of some sets' packages.
#[derive(Clone, Debug, Default)]
pub struct Root {
    /// The sets' names, for messages.
    pub label: String,
    pub packages: Vec<Pin>,
    pub links: BTreeMap<RelPath, String>,
    /// By the digest of a package that has any, the files that are left empty.
    pub unread: BTreeMap<Digest, Vec<Pattern>>,
}

impl Root {
    /// Stands for one package's files as they are unpacked.
    pub fn package_key(&self, pin: &Pin) -> Digest {
        let files = match pin.is_arm64_dev_package() {
            true => Digest::of_value(&(pin.sha256, "with veneers for erratum 835769")),
            false => pin.sha256,
        };
        self.unread.get(&pin.sha256).map_or(files, |patterns| {
            let patterns = patterns.iter().map(|Pattern(pattern)| pattern.glob().glob());
            Digest::of_value(&(files, Vec::from_iter(patterns)))
        })
    }

    /// Stands for the root's contents.
    pub fn digest(&self) -> Digest {
        let packages: Vec<_> = self.packages.iter().map(|pin| self.package_key(pin)).collect();
        Digest::of_value(&(packages, &self.links))
    }
}

impl Toolchain {
    pub fn new(packages: Packages, lock: Lock) -> Self {
        Self { packages, lock }
    }

    /// The union of the named sets.
    pub fn root(&self, sets: &[&str]) -> Result<Root> {
        let mut packages = BTreeMap::new();
        let mut links = BTreeMap::new();
        for &name in sets {
            let Some(set) = self.packages.sets.get(name) else {
                let known = self.packages.sets.keys().map(Name::as_str);
                refuse!("{PACKAGES} has no set `{name}`"; "{}", suggest(name, "sets", known));
            };
            let Some(locked) =
                self.lock.sets.get(name).filter(|locked| locked.request == set.request())
            else {
                refuse!("the set `{name}` in {PACKAGES} is not what {LOCK} pins"; "run `oxcart lock {name}`");
            };
            for id in &locked.packages {
                let Some(pin) = self.lock.packages.get(id).and_then(|it| it.pin(id, LOCK)) else {
                    refuse!("{LOCK} has no valid pin for `{id}`"; "restore the file, or run `oxcart lock`");
                };
                packages.insert(id, pin);
            }
            links.extend(set.links.clone());
        }
        let unread = packages.values().filter_map(|pin: &Pin| {
            let name = &pin.debian.as_ref()?.package().package;
            Some((pin.sha256, self.packages.unread.get(name)?.clone()))
        });
        let unread = unread.collect();
        Ok(Root {
            label: sets.join("+"),
            packages: packages.into_values().collect(),
            links,
            unread,
        })
    }
}

impl LockedPackage {
    /// `id` is `suite/name:arch`, and `source` says what asked for the package.
    pub fn pin(&self, id: &str, source: &str) -> Option<Pin> {
        let (suite, rest) = id.split_once('/')?;
        let (name, arch) = rest.split_once(':')?;
        let package = DebianPackage {
            package: name.parse().ok()?,
            version: self.version.clone(),
            suite: suite.parse().ok()?,
        };
        Some(Pin {
            label: format!("{rest} {}", self.version),
            place: format!("{source}, `{id}`"),
            file: self.path.as_str().rsplit('/').next()?.parse().ok()?,
            size: self.size,
            sha256: self.sha256,
            debian: Some(DebianFile::Binary {
                package,
                arch: arch.parse().ok()?,
                path: self.path.clone(),
            }),
            url: None,
        })
    }
}
