//! The trees under `target/edit/`, and the work in them that no patch file holds yet.

use super::repo::Repo;
use crate::catalog::{Catalog, Name};
use crate::{refuse, store};
use anyhow::Result;
use std::path::PathBuf;

/// The last commit whose content is in the catalog.
pub(super) const SAVED: &str = "refs/oxcart/saved";

pub fn folder(catalog: &Catalog) -> Result<PathBuf> {
    Ok(catalog.target_dir()?.join("edit"))
}

/// The tree for the stack that `owner` holds. It may not exist.
pub fn of(catalog: &Catalog, owner: &Name) -> Result<Repo> {
    Ok(Repo { dir: folder(catalog)?.join(owner) })
}

/// Every tree that has unsaved work, and what that is.
pub fn with_unsaved_work(catalog: &Catalog) -> Result<Vec<(PathBuf, &'static str)>> {
    let mut found = Vec::new();
    for dir in store::children(&folder(catalog)?)? {
        let hidden = dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        if dir.is_dir() && !hidden {
            let repo = Repo { dir };
            found.extend(repo.unsaved_work()?.map(|work| (repo.dir, work)));
        }
    }
    Ok(found)
}

/// Refuses if the tree for `owner` has unsaved work.
pub fn require_saved(catalog: &Catalog, owner: &Name) -> Result<()> {
    let repo = of(catalog, owner)?;
    if let Some(work) = repo.unsaved_work()? {
        refuse!("{} has unsaved work: {work}", repo.dir.display(); "keep it with `oxcart patch save {owner}`, or throw it away with `oxcart patch edit {owner} --discard`");
    }
    Ok(())
}

impl Repo {
    /// Notes that the catalog holds all that is committed here.
    pub fn mark_saved(&self) -> Result<()> {
        self.run(&["update-ref", "--create-reflog", SAVED, "HEAD"]).map(drop)
    }

    /// What is here but in no commit, if anything is.
    pub fn uncommitted_work(&self) -> Result<Option<&'static str>> {
        let marks =
            ["rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
        if marks.iter().any(|mark| self.dir.join(".git").join(mark).exists()) {
            return Ok(Some("a rebase or a merge is under way"));
        }
        let status = self.run(&["status", "--porcelain", "--untracked-files=normal"])?;
        Ok((!status.is_empty()).then_some("changes that are not committed"))
    }

    /// What would be lost with this tree, if anything would.
    pub fn unsaved_work(&self) -> Result<Option<&'static str>> {
        if store::children(&self.dir)?.is_empty() {
            return Ok(None);
        }
        let Ok(saved) = self.run(&["rev-parse", "--verify", SAVED]) else {
            return Ok(Some("files that `patch edit` did not put there"));
        };
        if let Some(work) = self.uncommitted_work()? {
            return Ok(Some(work));
        }
        if saved != self.run(&["rev-parse", "HEAD"])? {
            return Ok(Some("commits that are not in the stack"));
        }
        let aside = self.run(&["rev-list", "-1", "--branches", "--glob=refs/stas[h]", "^HEAD"])?;
        if !aside.is_empty() {
            return Ok(Some("a stash, or commits on another branch"));
        }
        let ignored = self.run(&["ls-files", "--others", "--directory", "--no-empty-directory"])?;
        Ok((!ignored.is_empty()).then_some("new files that the source's .gitignore hides"))
    }
}
