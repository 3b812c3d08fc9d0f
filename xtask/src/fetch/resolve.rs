//! Has apt resolve the package sets into a lock file. Only `lock` does this.

use super::apt::{Apt, Index};
use super::{Fetcher, control};
use crate::catalog::toolchain::{LOCK, LOCK_FORMAT, Lock, LockedPackage, LockedSet, PACKAGES, Set};
use crate::catalog::{Catalog, Name};
use crate::refuse;
use crate::support::error::{Hint, suggest};
use crate::support::{files, progress};
use anyhow::{Context, Result, anyhow};
use globset::{Glob, GlobSet};
use std::collections::{BTreeMap, BTreeSet};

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
    let mut updated = BTreeSet::new();
    for (name, set) in sets.iter().filter(|(name, _)| only.is_empty() || only.contains(name)) {
        progress::status("Resolving", format!("{name} ({} {})", set.suite, set.arch));
        let index = index(set).with_context(|| format!("{PACKAGES}, set `{name}`"))?;
        let apt = fetcher.signed_apt(&set.suite, &index)?;
        if updated.insert((&set.suite, index)) {
            apt.update()?;
        }
        let packages = resolve(&apt, set)
            .with_context(|| format!("{PACKAGES}: apt cannot resolve the set `{name}`"))
            .hint("check the packages' names against that suite; the lock file is unchanged")?;
        let ids = packages.keys().cloned().collect();
        lock.sets.insert(name.clone(), LockedSet { request: set.request(), packages: ids });
        lock.packages.extend(packages);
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

/// The set's packages and what they depend on, as apt takes them.
fn wanted(apt: &Apt, set: &Set) -> Result<Vec<String>> {
    // With no dependency wanted, none need be in the suite, as a backport's are not.
    if set.leave_out == ["*"] {
        return Ok(set.packages.clone());
    }
    let left_out = GlobSet::new(
        set.leave_out.iter().map(|pattern| Glob::new(pattern)).collect::<Result<Vec<_>, _>>()?,
    )?;
    let simulation = apt.get(&["install", "--simulate", "--yes"], &set.packages)?;
    let wanted =
        simulation.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
            ["Inst", name, version, ..]
                if set.packages.iter().any(|asked| asked == name) || !left_out.is_match(name) =>
            {
                Some(format!("{name}={}", version.trim_start_matches('(')))
            }
            _ => None,
        });
    Ok(wanted.collect())
}

/// The pins of the set's packages, by id.
fn resolve(apt: &Apt, set: &Set) -> Result<BTreeMap<String, LockedPackage>> {
    let records = apt.cache(&["show", "--no-all-versions"], &wanted(apt, set)?)?;
    let pin = |record: control::Paragraph| {
        let field =
            |name| record.get(name).ok_or_else(|| anyhow!("a package's record has no {name}"));
        let id = format!("{}/{}:{}", set.suite, field("Package")?, field("Architecture")?);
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
