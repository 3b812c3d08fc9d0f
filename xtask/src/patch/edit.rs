//! `patch edit`: a stack as commits on the pristine source.

use super::apply::{self, Fate};
use super::commit::Message;
use super::repo::Repo;
use super::session::Session;
use super::source::{self, Source};
use super::tree::Changes;
use super::worktree;
use crate::catalog::{Recipe, Stack};
use crate::fetch;
use crate::support::digest::Digest;
use crate::support::{files, progress};
use anyhow::Result;
use fs_err as fs;
use std::path::PathBuf;

/// Holds the digest of the source and the stack that the tree was last level with.
const BASIS: &str = ".git/oxcart-basis";

/// Holds the digest of the parts of the source that the tree was given.
const PARTS: &str = ".git/oxcart-parts";

fn basis(recipe: &Recipe, stack: &Stack) -> String {
    let patches = stack.patches.iter().map(|patch| {
        (&patch.entry.name, patch.entry.strip, patch.entry.reverse, Digest::of(&patch.bytes))
    });
    let source = recipe.pin().map(|pin| pin.sha256);
    Digest::of_value(&(source, &stack.path, patches.collect::<Vec<_>>())).to_string()
}

impl Repo {
    /// Notes that the last commit is what `stack` makes of the recipe's source.
    pub fn mark_level(&self, recipe: &Recipe, stack: &Stack) -> Result<()> {
        files::write_atomic(&self.dir.join(BASIS), basis(recipe, stack))?;
        self.mark_saved()
    }

    /// Whether the source and the stack are as they were at the last `edit` or `save`.
    pub fn is_level(&self, recipe: &Recipe, stack: &Stack) -> bool {
        fs::read_to_string(self.dir.join(BASIS)).is_ok_and(|old| old == basis(recipe, stack))
    }
}

/// Makes the work tree, and returns its path. Unsaved work in an earlier one is lost only if
/// `discard` is set.
pub fn edit(session: &Session, discard: bool) -> Result<PathBuf> {
    let Session { fetcher, catalog, recipe, stack, .. } = session;
    let (owner, pin) = (&recipe.source.owner, source::archive(recipe)?);
    if !discard {
        worktree::require_saved(catalog, owner)?;
    }
    let selections = Vec::from_iter(source::sharers(catalog, owner).map(|it| &it.source.selection));
    let parts = Digest::of_value(&selections).to_string();
    let current = worktree::of(catalog, owner)?;
    let has_parts = fs::read_to_string(current.dir.join(PARTS)).is_ok_and(|old| old == parts);
    if !discard && has_parts && current.is_level(recipe, stack) {
        return Ok(current.dir);
    }
    let diffs = apply::diffs(stack)?;
    let unpack = |selection| Ok(fetch::source::pristine(fetcher, pin, selection)?.files);
    let unpacked = selections.into_iter().map(unpack).collect::<Result<Vec<_>>>()?;
    let source = Source::under(fetcher, recipe, &diffs)?;
    let (mut tree, mut steps) = (source.tree(), Vec::new());
    for (patch, diff) in stack.patches.iter().zip(&diffs) {
        let changes = match apply::push(&mut tree, diff)? {
            Fate::AlreadyApplied(_) => {
                progress::warn(format!(
                    "{} is already applied, so its commit is empty",
                    patch.entry.name
                ));
                Changes::new()
            }
            Fate::Unclear(doubt) => {
                progress::warn(format!("check the commit of {}: {doubt}", patch.entry.name));
                let changes = tree.attempt(diff)?.unwrap_or_default();
                tree.record(&changes);
                changes
            }
            fate => fate.require(stack, patch)?,
        };
        steps.push((Message::of(patch, &diff.header), changes));
    }
    if !discard {
        current.keep_commits(catalog, owner)?;
    }
    let dir = current.dir;
    let [new, old] = ["new", "old"].map(|age| dir.with_file_name(format!(".{owner}.{age}")));
    [&new, &old].into_iter().try_for_each(|dir| files::remove(dir))?;
    progress::status("Committing", source.label());
    let repo = Repo::init(&new)?;
    let folders: Vec<_> = unpacked.iter().map(PathBuf::as_path).chain([source.dir()]).collect();
    repo.fill(&folders, &steps)?;
    repo.check_out()?;
    files::write_atomic(&new.join(PARTS), parts)?;
    repo.mark_level(recipe, stack)?;
    if dir.exists() {
        fs::rename(&dir, &old)?;
    }
    fs::rename(&new, &dir)?;
    files::remove(&old)?;
    Ok(dir)
}
