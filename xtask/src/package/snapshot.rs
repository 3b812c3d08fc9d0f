//! The part of a catalog that a release is made from, in the form that its inputs bundle holds.
//!
//! A snapshot of a snapshot is the same, so a rebuild from the bundle writes the same bundle.

use super::tree::Tree;
use crate::catalog::release::{self, Facts};
use crate::catalog::toolchain::{LOCK, PACKAGES};
use crate::catalog::{Catalog, Document};
use crate::plan::{Options, Plan, Source};
use anyhow::Result;
use std::path::Path;

pub(super) fn take(catalog: &Catalog, plan: &Plan, facts: &Facts) -> Result<Tree> {
    let mut tree = Tree::default();
    for recipe in catalog.recipes.values() {
        tree.add_text(&recipe.document.path, with_lf(&recipe.document.text));
    }
    for step in &plan.steps {
        match &step.source {
            Source::Archive { stack, .. } if !stack.patches.is_empty() => {
                tree.add_text(&stack.path, with_lf(&stack.series));
                for patch in &stack.patches {
                    let path = Path::new(&stack.path).with_file_name(patch.entry.name.as_str());
                    tree.add_text(path, patch.bytes.as_slice());
                }
            }
            Source::Folder(dir) if plan.options.sources.is_empty() => {
                let used = |path: &Path| step.selection.enters(path);
                tree.add_folder(dir.strip_prefix(catalog.dir())?, dir, used)?;
            }
            _ => {}
        }
    }
    for path in [PACKAGES, LOCK].into_iter().filter(|path| catalog.dir().join(path).exists()) {
        tree.add_text(path, with_lf(&Document::read(catalog.dir(), path)?.text));
    }
    // The board may come from the user's own file, and the date from the environment.
    let board = format!("toolchains/boards/{}.toml", plan.board.name);
    tree.add_text(board, toml::to_string(&plan.board.facts)?);
    let mut dated: toml_edit::DocumentMut =
        Document::read(catalog.dir(), release::FILE)?.text.parse()?;
    dated["date"] = toml_edit::value(facts.date().parse::<toml_edit::Datetime>()?);
    tree.add_text(release::FILE, dated.to_string());
    Ok(tree)
}

/// A checkout with `autocrlf` must make the same release as any other.
fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// The options that, with the snapshot and the board's name, select the same plan.
pub fn options(options: &Options) -> Vec<String> {
    let debug: Vec<_> = options.debug.iter().map(|name| name.as_str()).collect();
    let with = options.with.iter().map(|name| format!("--with={name}"));
    with.chain((!debug.is_empty()).then(|| format!("--profile=debug={}", debug.join(","))))
        .collect()
}
