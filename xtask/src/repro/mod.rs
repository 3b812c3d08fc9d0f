//! Rebuilds a release from its inputs bundle alone, under other conditions, and compares the bytes.

mod child;
mod compare;

pub use compare::Outcome;

use crate::catalog::{Catalog, Name};
use crate::fetch::{Fetcher, archive, stand_in};
use crate::package::dist::bundle;
use crate::package::dist::inventory::{self, Inventory};
use crate::package::{snapshot, sums};
use crate::plan::{Options, Plan};
use crate::refuse;
use crate::store::{self, Lock, Store};
use crate::support::digest::Digest;
use crate::support::{files, progress};
use anyhow::{Context, Result};
use child::Child;
use std::path::{Path, PathBuf};

/// A release set in a folder.
pub struct Published {
    dir: PathBuf,
    pub inventory: Inventory,
    /// Its files, by what `SHA256SUMS` says of them.
    sums: sums::Sums,
}

impl Published {
    /// The board's release set in `dir`, if there is one.
    pub fn find(dir: &Path, board: &Name) -> Result<Option<Self>> {
        let path = dir.join(sums::FILE);
        let Ok(text) = std::fs::read_to_string(&path) else { return Ok(None) };
        let all = sums::parse(&path.display().to_string(), &text)?;
        for manifest in
            all.keys().filter(|name| name.ends_with(&format!("-{board}.{}", inventory::EXTENSION)))
        {
            let inventory = Inventory::read(&dir.join(manifest))?;
            if inventory.board == *board {
                let mut sums = all.clone();
                sums.retain(|name, _| name == manifest || inventory.files.contains_key(name));
                return Ok(Some(Self { dir: dir.to_owned(), inventory, sums }));
            }
        }
        Ok(None)
    }

    /// The path of the bundle, once every file is known to be as its checksum says.
    fn bundle(&self) -> Result<PathBuf> {
        for (name, sha256) in &self.sums {
            if Digest::of_file(&self.dir.join(name)).ok() != Some(*sha256) {
                refuse!("{name} is missing, or does not match {}", sums::FILE; "`oxcart verify {}` tells more", self.dir.display());
            }
        }
        let name = self.sums.keys().find(|name| name.ends_with(bundle::EXTENSION));
        Ok(self.dir.join(name.context("the release has no inputs bundle")?))
    }
}

pub struct Repro<'a> {
    /// This machine's own store, which the rebuild never sees.
    pub fetcher: &'a Fetcher,
    pub release: &'a Published,
    /// Rebuild only this step and those that it needs.
    pub recipe: Option<&'a str>,
    /// Holds the unpacked bundle, the other store and the rebuilt release.
    pub work: PathBuf,
    pub jobs: Option<usize>,
    /// Leave `work` even if all is the same.
    pub keep: bool,
}

impl Repro<'_> {
    pub fn run(&self) -> Result<Outcome> {
        let (inventory, work) = (&self.release.inventory, std::path::absolute(&self.work)?);
        if inventory.oxcart != env!("CARGO_PKG_VERSION") {
            progress::warn(format!(
                "oxcart {} made this release; another version writes other bytes",
                inventory.oxcart
            ));
        }
        let _lock = claim(&work)?;
        let child = Child::new(&work, self.jobs)?;
        let bundle = self.release.bundle()?;
        progress::status("Unpacking", bundle.display().to_string());
        archive::unpack(&bundle, &child.inputs, &|_| true)
            .with_context(|| bundle.display().to_string())?;

        let catalog = Catalog::load(&child.inputs.join(bundle::CATALOG))?;
        let options = Options {
            with: inventory.with.clone(),
            debug: inventory.debug.clone(),
            ..Options::default()
        };
        let board = catalog.board(inventory.board.as_str())?;
        let mut plan = Plan::new(&catalog, board.clone(), &options)?;
        if let Some(recipe) = self.recipe {
            let recipe = &catalog.recipe(recipe)?.name;
            if plan.step(recipe).is_none() {
                refuse!("{recipe} is no step of this release"; "name a recipe that went into it, or none");
            }
            plan = Plan::for_recipes(&catalog, board, &options, &[recipe])?;
        }
        stand_in::provide(self.fetcher, &catalog, &["bwrap"])?;

        let resumed = child.store.exists();
        let store = if resumed { "the store that the last run left" } else { "an empty store" };
        progress::status(
            "Rebuilding",
            format!("{} offline, in {store}, {child}", inventory.version),
        );
        let words = [vec![inventory.board.to_string()], snapshot::options(&options)].concat();
        let only = Vec::from_iter(self.recipe.map(|recipe| format!("--only={recipe}")));
        let rebuild = || {
            let report = child.run("build-for", &[&words[..], &only].concat())?;
            self.recipe.is_none().then(|| child.run("dist", &words)).transpose().map(|_| report)
        };
        let report = rebuild();

        let stores = [&self.fetcher.store, &Store::open(&child.store)?];
        let step = compare::first_step(inventory, &plan, stores)?;
        let mut outcome = Outcome::new(self.release, resumed, step);
        match report {
            // A step that differs is the likelier cause of a failure, and is known either way.
            Err(error) if outcome.first_difference.is_none() => return Err(error),
            Err(error) => progress::warn(format!("{error:#}")),
            Ok(report) => outcome.rebuild = report,
        }
        if self.recipe.is_none() && !outcome.rebuild.is_null() {
            let rebuilt = Published::find(&child.out, &inventory.board)?;
            outcome.compare_files(self.release, &rebuilt.context("the rebuild wrote no release")?);
        }
        if outcome.first_difference.is_none() && !self.keep {
            files::remove(&work)?;
        }
        Ok(outcome)
    }
}

/// Locks the folder, which must be new, empty or one that `repro` made, since it is removed after.
fn claim(work: &Path) -> Result<Lock> {
    let lock = work.join("oxcart-repro");
    if !lock.exists() && !store::children(work)?.is_empty() {
        refuse!("{} holds files that `repro` did not write", work.display(); "give --work a new folder");
    }
    Lock::exclusive(&lock, "the rebuild's folder")
}
