//! What a person should look at after a bump, besides the patches.

use super::output;
use super::report::LicenseChange;
use super::sources::Sources;
use super::stale::Versions;
use super::state::State;
use crate::catalog::{Catalog, Recipe, RelPath};
use crate::patch::diff::Diff;
use crate::patch::source::sharers;
use crate::patch::tree::Changes;
use anyhow::Result;
use bstr::ByteSlice;
use std::collections::BTreeSet;

pub fn license_files<'a>(catalog: &'a Catalog, state: &'a State) -> BTreeSet<&'a RelPath> {
    sharers(catalog, &state.recipe).flat_map(|recipe| &recipe.license_files).collect()
}

pub fn licenses(catalog: &Catalog, state: &State, sources: &Sources) -> Result<Vec<LicenseChange>> {
    let (old, new) = (&sources.old, &sources.new);
    let mut changes = Vec::new();
    for file in license_files(catalog, state) {
        let (before, now) = (old.get(file.as_ref())?, new.get(file.as_ref())?);
        if before.map(|file| file.bytes) != now.as_ref().map(|file| file.bytes.clone()) {
            let mut diff = "the new version has no such file; mend `license-files`".to_owned();
            if now.is_some() {
                let whole = output::diff_of(old, &Changes::from([(file.as_str().into(), now)]))?;
                let text = Diff::parse(&whole, 1)?.files.remove(0).text;
                let hunks = text.lines().skip_while(|line| !line.starts_with(b"@@"));
                diff = hunks
                    .flat_map(|line| super::report::shown("", &[line]))
                    .collect::<Vec<_>>()
                    .join("\n");
            }
            changes.push(LicenseChange { file: file.clone(), diff });
        }
    }
    Ok(changes)
}

/// Broken ties, paths that are gone, and lines of the recipes that name the old version.
/// `text` is the rewritten recipe.
pub fn notes(
    catalog: &Catalog,
    state: &State,
    sources: &Sources,
    versions: &Versions,
    text: &str,
) -> Vec<String> {
    let mut notes = Vec::new();
    let moves = |recipe: &Recipe| recipe.source.owner == state.recipe;
    let after = |recipe: &Recipe| {
        let version = if moves(recipe) { &state.to } else { &recipe.version };
        Recipe { version: version.clone(), ..recipe.clone() }
    };
    for recipe in catalog.recipes.values() {
        let Some(other) = recipe.same_major_as.as_ref().and_then(|name| catalog.recipes.get(name))
        else {
            continue;
        };
        if let Some(tie) =
            after(recipe).broken_tie(&after(other)).filter(|_| moves(recipe) || moves(other))
        {
            let stays = &(if moves(recipe) { other } else { recipe }).source.owner;
            notes.push(format!("{tie}: bump {stays} too; build-for refuses until then"));
        }
    }
    for recipe in sharers(catalog, &state.recipe) {
        for path in
            recipe.source.selection.unpack.iter().filter(|path| sources.lost_folder(path.as_ref()))
        {
            notes.push(format!(
                "{}: the new version has no {path}/",
                recipe.document.place(&["source", "unpack"])
            ));
        }
        let text = if recipe.name == state.recipe { text } else { &recipe.document.text };
        for (line, number) in text.lines().zip(1..) {
            if versions.renew(line.as_bytes(), b"").is_some() {
                notes.push(format!(
                    "{}:{number} still names the old version: {}",
                    recipe.document.path,
                    line.trim()
                ));
            }
        }
    }
    notes
}
