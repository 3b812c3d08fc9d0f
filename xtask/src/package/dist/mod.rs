//! The release set: all that `dist` adds to the tarballs.

pub mod bundle;
mod deb;
pub mod inventory;
mod rpm;
mod sbom;
pub mod system;

use super::publish::Artifact;
use super::tree::Tree;
use super::{Release, sums};
use crate::build::Built;
use crate::catalog::release::{self, Facts};
use crate::catalog::{Catalog, Pin};
use crate::fetch::Fetcher;
use crate::plan::Plan;
use crate::refuse;
use crate::support::{parallel, progress};
use anyhow::{Context, Result};
use std::path::Path;
use std::time::SystemTime;

const DEBUG: &str = "debug.tar.gz";

/// What a release set is made from.
pub struct Set<'a> {
    pub fetcher: &'a Fetcher,
    pub catalog: &'a Catalog,
    pub plan: &'a Plan,
    pub facts: &'a Facts,
    /// Every download that a build from an empty store reads.
    pub pins: &'a [Pin],
    pub built: &'a Built,
    pub release: &'a Release,
}

/// Refuses what could not be rebuilt to the same bytes.
pub fn require_reproducible(plan: &Plan, facts: &Facts) -> Result<()> {
    if let Some(recipe) = plan.options.sources.keys().next() {
        refuse!("no one could rebuild a release whose {recipe} comes from --source"; "make your changes patches with `oxcart patch edit {recipe}`, or use `build-for`");
    }
    // An RPM would get the time of day in its place.
    if facts.time() > SystemTime::now() {
        refuse!("the release's date, {}, is in the future", facts.date(); "correct `date` in {}, or SOURCE_DATE_EPOCH, or this machine's clock", release::FILE);
    }
    Ok(())
}

type Writer<'a> = Box<dyn Fn(&Path) -> Result<()> + Sync + 'a>;

impl Set<'_> {
    /// Writes the files into `dir`, and returns them with the tarballs.
    pub fn write(&self, dir: &Path) -> Result<Vec<Artifact>> {
        let mut writers: Vec<(String, Writer)> = Vec::new();
        for part in &self.release.parts {
            let stem = part.manifest.stem();
            writers.push((format!("{stem}.deb"), Box::new(|to| deb::write(self, part, to))));
            writers.push((format!("{stem}.rpm"), Box::new(|to| rpm::write(self, part, to))));
        }
        writers.push((self.name(DEBUG), Box::new(|to| self.write_debug(to))));
        writers.push((self.name(sbom::EXTENSION), Box::new(|to| sbom::write(self, to))));
        writers.push((self.name(bundle::EXTENSION), Box::new(|to| bundle::write(self, to))));
        let write = |(name, writer): &(String, Writer)| {
            progress::status("Packaging", name);
            writer(&dir.join(name)).with_context(|| format!("cannot write {name}"))?;
            Artifact::of(dir.join(name))
        };
        let mut files = self.release.tarballs();
        for written in parallel::map(&writers, parallel::cores().min(4), write) {
            files.push(written?);
        }
        let inventory = dir.join(self.name(inventory::EXTENSION));
        inventory::write(self, &files, &inventory)?;
        files.push(Artifact::of(inventory)?);
        Ok(files)
    }

    /// `oxcart-0.1.0+r3.1a2b3c4d-rpi3`
    fn stem(&self) -> String {
        format!("oxcart-{}-{}", self.release.version, self.release.board)
    }

    fn name(&self, extension: &str) -> String {
        format!("{}.{extension}", self.stem())
    }

    fn write_debug(&self, to: &Path) -> Result<()> {
        let mut tree = Tree::default();
        for part in &self.release.parts {
            tree.add_folder(Path::new(""), &part.debug, |_| true)?;
        }
        tree.add_text(sums::FILE, sums::render(&tree.digests()?));
        Tree::below(&self.name("debug"), tree).write_gzipped(to, self.facts.epoch)
    }
}
