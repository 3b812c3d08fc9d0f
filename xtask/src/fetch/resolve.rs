//! Has apt resolve the package sets into a lock file. Only `lock` does this.

use super::apt::{Apt, Deb, Index};
use super::{Fetcher, control};
use crate::catalog::toolchain::{LOCK, LOCK_FORMAT, Lock, LockedPackage, LockedSet, PACKAGES, Set};
use crate::catalog::{Catalog, Name};
use crate::refuse;
use crate::support::error::{Hint, suggest};
use crate::support::{files, parallel, progress};
use anyhow::{Context, Result, anyhow};
use globset::{Glob, GlobSet};
use std::collections::{BTreeMap, BTreeSet};

const CHECK_NAMES: &str =
    "check the packages' names against that suite; the lock file is unchanged";

/// A package whose pin was added, moved or removed.
#[derive(serde::Serialize)]
pub struct Change {
    pub package: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// Resolves the sets called `only`, or all of them, and rewrites the lock file.
pub fn lock(fetcher: &Fetcher, catalog: &Catalog, only: &[Name]) -> Result<Vec<Change>> {
    let path = catalog.writable_dir()?.join(LOCK);
    let sets = catalog.packages()?.sets;
    if let Some(name) = only.iter().find(|name| !sets.contains_key(*name)) {
        refuse!("{PACKAGES} has no set `{name}`"; "{}", suggest(name.as_str(), "sets", sets.keys().map(Name::as_str)));
    }
    // Resolving everything also mends a lock file that does not parse, as after a merge.
    let mut lock =
        if only.is_empty() { catalog.lock().unwrap_or_default() } else { catalog.lock()? };
    let old = versions(&lock);
    // Sets that read the same lists share the runs of apt that they can.
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, set) in sets.iter().filter(|(name, _)| only.is_empty() || only.contains(name)) {
        let index = index(set).with_context(|| about(name)).hint(CHECK_NAMES)?;
        groups.entry((&set.suite, index)).or_default().push((name, set));
    }
    for ((suite, index), sets) in groups {
        let apt = fetcher.signed_apt(suite, &index)?;
        apt.update()?;
        let resolved = parallel::map(&sets, parallel::cores(), |(name, set)| {
            progress::status("Resolving", format!("{name} ({suite} {})", set.arch));
            resolve(&apt, set).with_context(|| about(name)).hint(CHECK_NAMES)
        });
        let mut all = BTreeSet::new();
        for ((name, set), debs) in sets.into_iter().zip(resolved) {
            let debs = debs?;
            let ids = debs.iter().map(|deb| id(suite, &deb.name, &deb.arch));
            let packages = Vec::from_iter(BTreeSet::from_iter(ids));
            lock.sets.insert(name.clone(), LockedSet { request: set.request(), packages });
            all.extend(debs.iter().map(Deb::operand));
        }
        lock.packages.extend(pins(&apt, suite, &Vec::from_iter(all))?);
    }
    lock.format = LOCK_FORMAT;
    lock.sets.retain(|name, _| sets.contains_key(name));
    let used: BTreeSet<_> = lock.sets.values().flat_map(|set| set.packages.clone()).collect();
    lock.packages.retain(|id, _| used.contains(id));
    let header = "# `oxcart lock` writes this file from packages.toml.\n";
    files::write_atomic(&path, format!("{header}{}", toml::to_string_pretty(&lock)?))?;

    let new = versions(&lock);
    let ids: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let change = |id: &String| Change {
        package: id.clone(),
        old: old.get(id).cloned(),
        new: new.get(id).cloned(),
    };
    Ok(ids.into_iter().map(change).filter(|change| change.old != change.new).collect())
}

fn versions(lock: &Lock) -> BTreeMap<String, String> {
    lock.packages.iter().map(|(id, package)| (id.clone(), package.version.to_string())).collect()
}

fn index(set: &Set) -> Result<Index> {
    let mut arches = vec![set.arch.clone()];
    for (_, arch) in set.packages.iter().filter_map(|package| package.split_once(':')) {
        let arch = arch.parse().map_err(anyhow::Error::msg)?;
        if !arches.contains(&arch) {
            arches.push(arch);
        }
    }
    Ok(Index::Packages(arches))
}

fn about(set: &Name) -> String {
    format!("{PACKAGES}: apt cannot resolve the set `{set}`")
}

fn id(suite: &Name, package: &str, arch: &str) -> String {
    format!("{suite}/{package}:{arch}")
}

/// The set's packages and what they depend on, less those that it leaves out.
fn resolve(apt: &Apt, set: &Set) -> Result<Vec<Deb>> {
    // With no dependency wanted, none need be in the suite, as a backport's are not.
    if set.leave_out == ["*"] {
        return apt.would_download("download", &set.packages);
    }
    let left_out = GlobSet::new(
        set.leave_out.iter().map(|pattern| Glob::new(pattern)).collect::<Result<Vec<_>, _>>()?,
    )?;
    let mut debs = apt.would_download("install", &set.packages)?;
    debs.retain(|Deb { name, arch, .. }| {
        let is_native = arch == "all" || arch == set.arch.as_str();
        let name = if is_native { name.clone() } else { format!("{name}:{arch}") };
        set.packages.contains(&name) || !left_out.is_match(name)
    });
    Ok(debs)
}

/// The pins of the packages that `operands` name, by id.
pub fn pins(
    apt: &Apt,
    suite: &Name,
    operands: &[String],
) -> Result<BTreeMap<String, LockedPackage>> {
    let records = apt.cache(&["show"], operands)?;
    let pin = |record: control::Paragraph| {
        let field =
            |name| record.get(name).ok_or_else(|| anyhow!("a package's record has no {name}"));
        let id = id(suite, field("Package")?, field("Architecture")?);
        let package = LockedPackage {
            version: field("Version")?.parse().map_err(anyhow::Error::msg)?,
            path: field("Filename")?.parse().map_err(anyhow::Error::msg)?,
            size: field("Size")?.parse()?,
            sha256: field("SHA256")?.parse().map_err(anyhow::Error::msg)?,
        };
        Ok((id, package))
    };
    control::parse(&records).into_iter().map(pin).collect()
}
