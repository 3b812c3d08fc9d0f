//! `patch list` and `patch check`: what a stack holds, and whether it applies.

use super::apply::{self, Fate};
use super::diff::{Diff, Kind};
use super::header::Header;
use super::source::{self, Source};
use crate::catalog::{Catalog, Recipe, RelPath, Stack};
use crate::fetch::Fetcher;
use anyhow::Result;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub name: RelPath,
    pub subject: String,
    pub author: Option<String>,
    pub date: Option<String>,
    pub upstream_status: Option<String>,
    pub files: usize,
    pub added: usize,
    pub removed: usize,
    pub bytes: usize,
}

pub fn list(stack: &Stack) -> Result<Vec<Summary>> {
    let summaries = stack.patches.iter().zip(apply::diffs(stack)?).map(|(patch, diff)| {
        let header = Header::parse(&diff.header);
        let files: std::collections::BTreeSet<_> =
            diff.files.iter().map(|file| file.path()).collect();
        Summary {
            name: patch.entry.name.clone(),
            upstream_status: header.upstream_status(),
            subject: header.subject,
            author: header.author,
            date: header.date,
            files: files.len(),
            added: diff.count(Kind::Added),
            removed: diff.count(Kind::Removed),
            bytes: patch.bytes.len(),
        }
    });
    Ok(summaries.collect())
}

/// One patch's fate: `clean`, `upstream` or `conflict`.
#[derive(Debug, Serialize)]
pub struct Checked {
    pub recipe: String,
    pub name: RelPath,
    pub outcome: &'static str,
    pub reason: Option<String>,
    /// What a build would say.
    #[serde(skip)]
    pub error: Option<anyhow::Error>,
}

/// Tries every patch of a recipe's stack in turn; one that fails is passed over.
pub fn check(fetcher: &Fetcher, catalog: &Catalog, recipe: &Recipe) -> Result<Vec<Checked>> {
    let stack = catalog.stack(recipe)?;
    let diffs = apply::diffs(&stack)?;
    let source = Source::under(fetcher, recipe, &diffs)?;
    let (mut tree, mut all) = (source.tree(), Vec::new());
    for (patch, diff) in stack.patches.iter().zip(&diffs) {
        let fate = match apply::push(&mut tree, diff)? {
            Fate::Applied(changes) => {
                unbuildable(catalog, recipe, diff).map_or(Fate::Applied(changes), Fate::Failed)
            }
            fate => fate,
        };
        let (outcome, reason) = match &fate {
            Fate::Applied(_) => ("clean", None),
            Fate::AlreadyApplied(failure) => {
                ("upstream", Some(format!("already applied: {failure}")))
            }
            Fate::Unclear(failure) | Fate::Failed(failure) => {
                ("conflict", Some(failure.to_string()))
            }
        };
        let (recipe, name) = (recipe.source.owner.to_string(), patch.entry.name.clone());
        all.push(Checked {
            recipe,
            name,
            outcome,
            reason,
            error: fate.require(&stack, patch).err(),
        });
    }
    Ok(all)
}

/// Why a recipe that shares this stack could not apply `diff` to the part that it unpacks.
fn unbuildable(catalog: &Catalog, recipe: &Recipe, diff: &Diff) -> Option<super::tree::Failure> {
    let mut sharers = source::sharers(catalog, &recipe.source.owner);
    sharers.find_map(|sharer| apply::moved_from_outside(diff, &sharer.source.selection))
}
