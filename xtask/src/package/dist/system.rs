//! What a .deb and an .rpm of a part have in common: a name, a description and where files go.
//!
//! Every path has the package's name or `oxcart-` in it, so none is a distribution's own.

use super::Set;
use crate::package::manifest::Manifest;
use crate::package::tree::{Node, Tree};
use crate::package::{Part, sums};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::Path;

/// `oxcart-opencl`: what the part's packages for all boards provide.
pub fn family(manifest: &Manifest) -> String {
    as_package_name(&format!("oxcart-{}", manifest.part))
}

/// `oxcart-opencl-rpi3`
pub fn name(manifest: &Manifest) -> String {
    as_package_name(&format!("oxcart-{}-{}", manifest.part, manifest.board))
}

fn as_package_name(text: &str) -> String {
    text.to_lowercase().replace('_', "-")
}

/// The folder that holds the part's files.
pub fn home(manifest: &Manifest) -> String {
    format!("usr/lib/{}", name(manifest))
}

/// The file that registers the driver.
pub fn icd(manifest: &Manifest) -> Option<String> {
    manifest.icd.as_ref().map(|_| format!("etc/OpenCL/vendors/{}.icd", name(manifest)))
}

/// `/usr/bin/oxcart-ispc` and the like.
pub(in crate::package) fn links(manifest: &Manifest) -> Tree {
    let programs = manifest.files.keys().filter_map(|path| path.as_str().strip_prefix("bin/"));
    let link = |program| {
        let target = format!("../lib/{}/bin/{program}", name(manifest));
        (format!("usr/bin/oxcart-{program}").into(), Node::Link(target.into()))
    };
    Tree(programs.filter(|program| !program.contains('/')).map(link).collect())
}

/// All of a package's files, given those that only its format has.
pub(super) fn tree(part: &Part, mut tree: Tree) -> Result<Tree> {
    let (manifest, home) = (&part.manifest, home(&part.manifest));
    tree.0.extend(Tree::below(&home, manifest.tree(&part.files)?).0);
    if let Some((entry, driver)) = icd(manifest).zip(manifest.icd.as_ref()) {
        tree.add_text(entry, format!("/{home}/{driver}\n"));
    }
    tree.add_text(Path::new(&home).join(sums::FILE), sums::render(&tree.digests()?));
    tree.0.extend(links(manifest).0);
    Ok(tree)
}

/// The SPDX expression that covers the whole part.
pub(super) fn license(manifest: &Manifest) -> String {
    let terms = |text: &str| match text.contains('(') || text.contains(" OR ") {
        true => vec![format!("({text})")],
        false => text.split(" AND ").map(str::to_owned).collect(),
    };
    let each = manifest.components.values().flat_map(|one| terms(one.license.as_str()));
    Vec::from_iter(BTreeSet::from_iter(each)).join(" AND ")
}

/// The lines of the long description.
pub(super) fn description(set: &Set, manifest: &Manifest) -> Vec<String> {
    let board = set.plan.board.facts.description.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut lines = vec![
        format!("This package was cross-built by oxcart for one board, the {board}."),
        "It installs beside the distribution's own packages, and is made of:".to_owned(),
    ];
    lines
        .extend(manifest.components.iter().map(|(name, one)| format!(" * {name} {}", one.version)));
    lines
}
