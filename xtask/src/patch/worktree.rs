//! The trees under `target/edit/`, and the one test of whether such a tree holds a user's work.

use super::repo::{BRANCH, EMAIL, PRISTINE, Repo};
use crate::catalog::{Catalog, Name};
use crate::support::digest::Digest;
use crate::support::{files, process, progress};
use crate::{refuse, store};
use anyhow::Result;
use bstr::ByteSlice;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

/// The last commit whose content is in the catalog.
pub const SAVED: &str = "refs/oxcart/saved";

pub fn folder(catalog: &Catalog) -> Result<PathBuf> {
    Ok(catalog.target_dir()?.join("edit"))
}

/// The tree for the stack that `owner` holds. It may not exist.
pub fn of(catalog: &Catalog, owner: &Name) -> Result<Repo> {
    Ok(Repo { dir: folder(catalog)?.join(owner) })
}

fn abandoned(catalog: &Catalog) -> Result<PathBuf> {
    Ok(catalog.target_dir()?.join("abandoned"))
}

/// Moves `folder` to `target/abandoned/`, under a name that starts with `label`.
pub fn abandon_folder(catalog: &Catalog, label: &str, folder: &Path) -> Result<()> {
    let dir = abandoned(catalog)?;
    fs_err::create_dir_all(&dir)?;
    let place = tempfile::Builder::new().prefix(label).tempdir_in(&dir)?.keep();
    fs_err::rename(folder, &place)?;
    progress::status("Keeping", format!("{} as {}", folder.display(), place.display()));
    Ok(())
}

/// Keeps `patch`, a person's work that is about to be removed, in `target/abandoned/`. The file's
/// name starts with `label`, and the person is told that it has `what`.
pub fn abandon(catalog: &Catalog, label: &str, what: &str, patch: &[u8]) -> Result<()> {
    if !patch.is_empty() {
        let name = format!("{label}-{}.patch", Digest::of(patch).short());
        let file = abandoned(catalog)?.join(name);
        files::write_atomic(&file, patch)?;
        progress::status("Keeping", format!("{what} in {}", file.display()));
    }
    Ok(())
}

/// Every tree that has unsaved work, and what that is.
pub fn with_unsaved_work(catalog: &Catalog) -> Result<Vec<(PathBuf, String)>> {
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
    let (work, keep) = match repo.unsaved_changes()? {
        Some(work) => (Some(work.to_owned()), format!("keep it with `oxcart patch save {owner}`")),
        None => (repo.work_beside_head()?, "keep it by moving that folder elsewhere".to_owned()),
    };
    if let Some(work) = work {
        refuse!("{} has unsaved work: {work}", repo.dir.display(); "{keep}, or throw it away with `oxcart patch edit {owner} --discard`");
    }
    Ok(())
}

impl Repo {
    /// Notes that the catalog holds all that is committed here.
    pub fn mark_saved(&self) -> Result<()> {
        self.run(&["update-ref", "--create-reflog", SAVED, "HEAD"]).map(drop)
    }

    /// Keeps every commit that a person ever had checked out here, before the tree is removed. The
    /// stack lacks those that were amended or made on a detached HEAD, and a merged branch's messages.
    pub fn keep_commits(&self, catalog: &Catalog, owner: &Name) -> Result<()> {
        // A tree that a killed command left half made has no reflog.
        let Ok(reflog) = self.run(&["log", "--walk-reflogs", "--format=%H %ge", "HEAD"]) else {
            return Ok(());
        };
        // The reflog is newest first, so for each commit the entry that stays is its first.
        let mut entries = BTreeMap::new();
        entries.extend(reflog.lines().filter_map(|it| it.split_once_str(" ")));
        if entries.values().all(|email| *email == EMAIL.as_bytes()) {
            return Ok(());
        }
        let revision = |(commit, email): (&[u8], &[u8])| {
            [if email == EMAIL.as_bytes() { &b"^"[..] } else { b"" }, commit, b"\n"].concat()
        };
        let revisions = Vec::from_iter(entries.into_iter().flat_map(revision));
        let mut log = self.git();
        log.args(["log", "--stdin", "--reverse", "--topo-order", "--format=email", "--binary"]);
        log.args([
            "--diff-merges=first-parent",
            "--no-ext-diff",
            "--no-textconv",
            "--not",
            "--remotes",
        ]);
        abandon(
            catalog,
            &format!("{owner}-commits"),
            "your commits",
            &process::run(&mut log, &revisions)?,
        )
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
    pub fn unsaved_work(&self) -> Result<Option<String>> {
        self.unsaved_changes()?.map_or_else(|| self.work_beside_head(), |it| Ok(Some(it.into())))
    }

    /// How the checked-out files and commits differ from what the catalog holds, if they do.
    fn unsaved_changes(&self) -> Result<Option<&'static str>> {
        if store::children(&self.dir)?.is_empty() {
            return Ok(None);
        }
        let Ok(saved) = self.run(&["rev-parse", "--verify", SAVED]) else {
            return Ok(Some("files that `patch edit` did not put there"));
        };
        if let Some(work) = self.uncommitted_work()? {
            return Ok(Some(work));
        }
        let head = self.run(&["rev-parse", "HEAD"])?;
        Ok((saved != head).then_some("commits that are not in the stack"))
    }

    /// The first thing of the user's here, apart from the checked-out branch and its files: a
    /// stash, a branch, a tag, a linked work tree, a hook, or a file that git does not watch.
    pub fn work_beside_head(&self) -> Result<Option<String>> {
        if self.run(&["rev-parse", "--verify", "HEAD"]).is_err() {
            // A command that was killed before the first commit has checked nothing out.
            let has_files = store::children(&self.dir)?.iter().any(|it| !it.ends_with(".git"));
            return Ok(has_files.then(|| "files that are in no commit".to_owned()));
        }
        if let Some(work) = self.other_ref()? {
            return Ok(Some(work));
        }
        // A linked tree keeps its commits and its index in this one's `.git`. One that git cannot
        // find may have been moved, or be on a disk that is not mounted.
        let trees = self.run(&["worktree", "list", "--porcelain"])?;
        let mut linked = trees.split_str("\n\n").skip(1);
        if let Some(path) = linked.find_map(|it| it.lines().next()?.strip_prefix(b"worktree ")) {
            let path = path.as_bstr();
            return Ok(Some(format!(
                "the linked work tree {path} (if it is gone, `git worktree prune`)"
            )));
        }
        let mut hooks = store::children(&self.dir.join(".git/hooks"))?.into_iter();
        if let Some(hook) = hooks.find(|it| it.extension().is_none_or(|it| it != "sample")) {
            return Ok(Some(format!("the hook {}", hook.display())));
        }
        // `git status` shows no change to a file with one of these two marks.
        let tracked = self.run(&["ls-files", "-z", "-v"])?;
        let is_marked = |entry: &&[u8]| matches!(entry, [b'S' | b'a'..=b'z', ..]);
        if let Some(entry) = tracked.split_str("\0").find(is_marked) {
            let path = entry[2..].as_bstr();
            return Ok(Some(format!("the file {path}, marked assume-unchanged or skip-worktree")));
        }
        // This lists ignored files too. A checkout that was killed leaves files that the index
        // lacks, but the commit has those.
        let others = self.run(&["ls-files", "-z", "--others"])?;
        if others.is_empty() {
            return Ok(None);
        }
        let committed = self.run(&["ls-tree", "-rz", "--name-only", "HEAD"])?;
        let committed: HashSet<_> = committed.split_str("\0").chain([&b""[..]]).collect();
        let loose = others.split_str("\0").find(|path| !committed.contains(path));
        Ok(loose.map(|path| {
            format!("the file {}, which git ignores or does not track", path.as_bstr())
        }))
    }

    /// The first ref that oxcart did not make and that is not checked out.
    fn other_ref(&self) -> Result<Option<String>> {
        let ours = format!("refs/heads/{BRANCH}");
        let refs = self.run(&["for-each-ref", "--format=%(HEAD)%(refname)"])?;
        for name in refs.to_str_lossy().lines().filter_map(|line| line.strip_prefix(' ')) {
            let work = match name.splitn(3, '/').collect::<Vec<_>>()[1..] {
                _ if name == PRISTINE || name == SAVED => continue,
                _ if name == ours && self.run(&["rev-list", "-1", name, "^HEAD"])?.is_empty() => {
                    continue;
                }
                ["stash"] => "a stash".to_owned(),
                ["heads", branch] => format!("another branch, `{branch}`"),
                ["tags", tag] => format!("the tag `{tag}`"),
                // These are copies of what another repository has.
                ["remotes", _] => continue,
                _ => format!("the ref `{name}`"),
            };
            return Ok(Some(work));
        }
        Ok(None)
    }
}
