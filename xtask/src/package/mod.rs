//! Turns the steps' outputs into a release.
//!
//! Its bytes depend on the catalog, the options and the outputs, and never on the clock, the user
//! or the store's path.

mod contents;
pub mod dist;
mod earlier;
pub mod elf;
mod holdings;
pub mod manifest;
pub mod publish;
mod release;
pub mod run_path;
pub mod sign;
pub mod snapshot;
pub mod sums;
mod tree;
mod veneer;
pub mod verify;
pub mod version;

pub use release::{Part, Release};

use crate::build::Built;
use crate::catalog::release::Facts;
use crate::catalog::{Catalog, Root};
use crate::fetch::Fetcher;
use crate::plan::Plan;
use crate::support::digest::Digest;
use crate::support::{parallel, progress};
use anyhow::{Context, Result};
use contents::Contents;
use manifest::Manifest;
use tree::Tree;

/// The kind of store entry that holds a part's tarball.
const TARBALLS: &str = "tarballs";

pub const INSTALLER: &str = include_str!("install.sh");

/// The roots that packaging runs in.
pub fn roots(plan: &Plan) -> Result<Vec<Root>> {
    let compiles = plan.steps.iter().any(|step| !step.tools.packages.is_empty());
    // A catalog may lack patchelf for as long as no file needs a run path.
    let has_patchelf = plan.toolchain.packages.sets.contains_key(run_path::SET);
    let patchelf = (compiles && has_patchelf).then(|| run_path::root(plan));
    compiles.then(|| elf::root(plan)).into_iter().chain(patchelf).collect()
}

/// Makes each part's tarball, or finds it in the store.
pub fn run(fetcher: &Fetcher, catalog: &Catalog, plan: &Plan, built: &Built) -> Result<Release> {
    let facts = Facts::read(catalog)?;
    let gather = |part| Contents::gather(fetcher, plan, built, &facts, part);
    let parts = plan.parts().into_iter().map(gather).collect::<Result<Vec<_>>>()?;
    let unversioned: Vec<_> = parts.iter().map(|part| (&part.manifest, part.digest)).collect();
    let contents = Digest::of_value(&(unversioned, INSTALLER, facts.epoch));
    let edition = version::Edition::of(catalog, plan, &facts, contents)?;
    let version = edition.full();
    let pack = |part: &Contents| pack(fetcher, part, &version, facts.epoch);
    let parts =
        parallel::map(&parts, parallel::cores(), pack).into_iter().collect::<Result<_>>()?;
    Ok(Release { version, board: plan.board.name.clone(), parts, edition })
}

fn pack(fetcher: &Fetcher, contents: &Contents, version: &str, epoch: u32) -> Result<Part> {
    let manifest = Manifest { version: version.to_owned(), ..contents.manifest.clone() };
    let name = format!("{}.tar.gz", manifest.stem());
    let key = Digest::of_value(&(&manifest, INSTALLER, epoch, env!("CARGO_PKG_VERSION")));
    let entry = fetcher.store.ensure(TARBALLS, key, |dir| {
        progress::status("Packaging", &name);
        let mut tree = manifest.tree(&contents.files)?;
        tree.add_program(manifest::INSTALLER, INSTALLER);
        let mut sums = manifest.sums();
        sums.insert(manifest::FILE.to_owned(), Digest::of(manifest.text()?));
        sums.insert(manifest::INSTALLER.to_owned(), Digest::of(INSTALLER));
        tree.add_text(sums::FILE, sums::render(&sums));
        Tree::below(&manifest.stem(), tree).write_gzipped(&dir.join(&name), epoch)?;
        Ok(fs_err::write(dir.join("sha256"), Digest::of_file(&dir.join(&name))?.to_string())?)
    });
    let entry = entry.with_context(|| format!("cannot write {name}"))?;
    let sha256 = fs_err::read_to_string(entry.files.join("sha256"))?;
    Ok(Part {
        manifest,
        tarball: entry.files.join(name),
        sha256: sha256.parse().map_err(anyhow::Error::msg)?,
        files: contents.files.clone(),
        debug: contents.debug.clone(),
        contents: contents.digest,
    })
}
