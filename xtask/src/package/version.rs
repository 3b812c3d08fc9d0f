//! A release's version, and `release.lock`, which keeps versions in order.
//!
//! A digest tells contents apart but has no order, and a change that is undone must still be an
//! upgrade. So the order comes from history: the lock file holds each board's last `dist`, and
//! whatever differs from that takes the next revision.

use super::snapshot;
use crate::catalog::release::{self, Facts};
use crate::catalog::{Catalog, Document, Name};
use crate::plan::Plan;
use crate::refuse;
use crate::store::Store;
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::files;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

pub const LOCK: &str = "release.lock";
const HEADER: &str = "# Each board's last release. `oxcart dist` writes this; commit it, so that versions only rise.\n\n";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edition {
    /// The catalog's `X.Y.Z`.
    pub version: String,
    revision: u32,
    /// Stands for what is installed on the board.
    contents: Digest,
    /// Stands for what else the release set holds: the catalog, the options and oxcart's version.
    inputs: Digest,
}

type Lock = BTreeMap<Name, Edition>;

impl Edition {
    pub fn of(catalog: &Catalog, plan: &Plan, facts: &Facts, contents: Digest) -> Result<Self> {
        let snapshot = snapshot::take(catalog, plan, facts)?;
        let modes: Vec<_> = snapshot.0.values().map(|node| node.mode()).collect();
        let options = snapshot::options(&plan.options);
        let inputs =
            Digest::of_value(&(snapshot.digests()?, modes, options, env!("CARGO_PKG_VERSION")));
        let edition = Self { version: facts.version.clone(), revision: 0, contents, inputs };
        Ok(edition.after(read(catalog)?.get(&plan.board.name)))
    }

    /// This, with the revision that it has when `last` is the last release.
    fn after(&self, last: Option<&Self>) -> Self {
        let numbered = |revision| Self { revision, ..self.clone() };
        match last {
            Some(last) if numbered(last.revision) == *last => last.clone(),
            _ => numbered(last.map_or(1, |last| last.revision.saturating_add(1))),
        }
    }

    /// `0.1.0+r3.1a2b3c4d`
    pub fn full(&self) -> String {
        format!("{}+r{}", self.version, self.suffix())
    }

    /// `3.1a2b3c4d`, which is rpm's Release.
    pub fn suffix(&self) -> String {
        format!("{}.{}", self.revision, &self.contents.short()[..8])
    }

    /// The lock file of a catalog that has made only this release.
    pub fn lock_text(&self, board: &Name) -> Result<String> {
        render(&Lock::from([(board.clone(), self.clone())]))
    }

    /// Makes this the board's last release.
    pub fn record(&self, store: &Store, catalog: &Catalog, board: &Name) -> Result<()> {
        let _guard = store.lock(LOCK, LOCK)?;
        let mut lock = read(catalog)?;
        let numbers =
            |text: &str| Vec::from_iter(text.split('.').map(|number| number.parse::<u32>().ok()));
        match lock.insert(board.clone(), self.clone()) {
            Some(last) if last == *self => Ok(()),
            Some(last) if numbers(&last.version) > numbers(&self.version) => {
                refuse!("{} would be a downgrade from {board}'s last release, {}", self.version, last.full(); "raise `version` in {}, or remove the board from {LOCK} to start again", release::FILE)
            }
            last if self.after(last.as_ref()) != *self => {
                refuse!("another release for {board} was made while this one was"; "run the command again")
            }
            _ => files::write_atomic(&folder(catalog)?.join(LOCK), render(&lock)?)
                .hint("`dist` numbers its releases there, so the folder must be writable"),
        }
    }
}

/// The catalog's folder, or this one if the catalog is the built-in one.
fn folder(catalog: &Catalog) -> Result<PathBuf> {
    Ok(catalog.target_dir()?.with_file_name(""))
}

fn read(catalog: &Catalog) -> Result<Lock> {
    let folder = folder(catalog)?;
    if folder.join(LOCK).exists() {
        Document::read(&folder, LOCK)?.parse()
    } else {
        Ok(Lock::new())
    }
}

fn render(lock: &Lock) -> Result<String> {
    Ok(format!("{HEADER}{}", toml::to_string(lock)?))
}
