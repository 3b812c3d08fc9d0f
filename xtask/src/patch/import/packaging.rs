//! A commit that adds patch files may be a package's, made to have them applied, or the source's own.

use super::fit::Parsed;
use super::{Importer, paths, pattern};
use crate::support::progress;
use anyhow::{Context, Result};
use std::path::Path;

/// What the user wants of a commit that adds patch files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Commit,
    PatchesInIt,
    /// Both apply, and nothing tells whose commit it is.
    Unclear,
}

/// Whether Debian, Buildroot, OpenWrt, Termux, Void, Nix, Yocto or RPM would keep this file.
fn is_in_package(path: &Path) -> bool {
    let folders = r"debian|package|([\w]+-)?packages|srcpkgs|pkgs|recipes-[^/]+|SOURCES";
    pattern!(&format!(
        r"(\A|/)(({folders})/|(series|APKBUILD|PKGBUILD)\z)|\.(spec|bb|bbappend|ebuild)\z"
    ))
    .is_match(path.as_os_str().as_encoded_bytes())
}

impl Importer<'_> {
    pub(super) fn wanted_of(&mut self, commit: &Parsed) -> Wanted {
        let files = &commit.sketches.files;
        if commit.carried.is_empty() {
            return Wanted::Commit;
        }
        if commit.fit(&mut self.source, &self.tree).is_err() {
            return Wanted::PatchesInIt;
        }
        if paths::is_at_home(files, &self.source) {
            return Wanted::Commit;
        }
        let usual = paths::usual(files, &self.source);
        let added: Vec<_> = files.iter().flat_map(|file| usual.paths(file)).collect();
        if added.iter().any(|path| is_in_package(path)) {
            return Wanted::PatchesInIt;
        }
        let mut folders = added.iter().filter_map(|path| path.parent());
        if folders.any(|it| it != Path::new("") && self.source.below(it).next().is_some()) {
            return Wanted::Commit;
        }
        let mut inner = commit.carried.iter().flatten();
        match inner.any(|patch| {
            patch.fit(&mut self.source, &self.tree).is_ok() || self.is_for_source(patch)
        }) {
            true => Wanted::Unclear,
            false => Wanted::Commit,
        }
    }

    fn is_for_source(&self, patch: &Parsed) -> bool {
        paths::changes_source(&patch.sketches.files, &self.source, &self.tree)
    }

    /// Adds the patches that a packaging commit holds for this source.
    pub(super) fn add_carried(&mut self, commit: Parsed) -> Result<()> {
        let carried = commit.carried.into_iter().collect::<Result<Vec<_>>>();
        let mut carried = carried.context("the patch inside this packaging commit")?;
        for bare in carried.iter_mut().filter(|it| it.sketches.header.is_empty()) {
            bare.sketches.header.clone_from(&commit.sketches.header);
        }
        let has_ours = carried.iter().any(|it| self.is_for_source(it));
        let is_foreign = |it: &Parsed| {
            has_ours
                && !self.is_for_source(it)
                && it.sketches.files.iter().any(|it| it.head.old.is_some())
        };
        let (foreign, ours): (Vec<_>, _) = carried.into_iter().partition(is_foreign);
        for name in foreign.iter().filter_map(|it| it.piece.name.as_ref()) {
            progress::warn(format!("{name} is for another project, and is left out"));
        }
        self.add_patches(ours)
    }
}
