//! The git work tree in which a person resolves a conflict.

use super::chain::Step;
use super::merge::first_marker;
use super::sources::Sources;
use super::state::{Decisions, State, Waiting};
use crate::catalog::{Catalog, Pin, Selection};
use crate::fetch::Fetcher;
use crate::patch::commit::Message;
use crate::patch::diff::quote;
use crate::patch::repo::Repo;
use crate::patch::tree::File;
use crate::patch::worktree;
use crate::support::digest::Digest;
use crate::support::error::{Status, hinted};
use crate::support::{files, process, progress};
use anyhow::{Result, anyhow};
use bstr::ByteSlice;
use fs_err as fs;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Of a larger source, the tree has only the folders that the stack has to do with.
const MAX_FILES: usize = 30_000;

pub struct Desk {
    pub repo: Repo,
}

impl Desk {
    pub fn of(catalog: &Catalog, state: &State) -> Result<Self> {
        Ok(Self { repo: worktree::of(catalog, &state.recipe)? })
    }

    /// Puts the user's own tree aside, if it holds no unsaved work.
    pub fn take_over(&self, catalog: &Catalog, state: &mut State) -> Result<()> {
        if !state.owns_tree {
            worktree::require_saved(catalog, &state.recipe)?;
            if self.repo.dir.exists() {
                fs::rename(&self.repo.dir, state.dir.join("edit"))?;
            }
            state.owns_tree = true;
            state.save()?;
        }
        Ok(())
    }

    /// Refuses if the bump's tree holds more than the answer to its conflict. Every answer removes
    /// the tree or lays the next conflict out in it, so the rest would be lost.
    pub fn require_no_other_work(&self, state: &State) -> Result<()> {
        if state.owns_tree
            && let Some(work) = self.repo.work_beside_head()?
        {
            return Err(would_lose(&self.repo, &work));
        }
        Ok(())
    }

    /// The same for the user's own tree, which a bump puts aside and removes when it succeeds.
    pub fn require_no_work_aside(state: &State) -> Result<()> {
        let repo = Repo { dir: state.dir.join("edit") };
        repo.unsaved_work()?.map_or(Ok(()), |work| Err(would_lose(&repo, &work)))
    }

    /// Keeps what a person wrote towards a resolution that is now given up, as a patch file.
    pub fn save_draft(&self, catalog: &Catalog, state: &State) -> Result<()> {
        let waiting = state.waiting.as_ref().filter(|_| self.repo.dir.join(".git").exists());
        let Some(waiting) = waiting else { return Ok(()) };
        if !self.is_untouched(waiting)? {
            worktree::abandon(
                catalog,
                &state.label(),
                "your changes",
                &self.diff_from(&waiting.base)?,
            )?;
        }
        Ok(())
    }

    /// Keeps the commits that a person made in the bump's tree, before it is removed.
    pub fn keep_commits(&self, catalog: &Catalog, state: &State) -> Result<()> {
        if state.owns_tree { self.repo.keep_commits(catalog, &state.recipe) } else { Ok(()) }
    }

    /// The same for the user's own tree, which goes when the bump succeeds.
    pub fn keep_commits_aside(catalog: &Catalog, state: &State) -> Result<()> {
        Repo { dir: state.dir.join("edit") }.keep_commits(catalog, &state.recipe)
    }

    /// Removes the bump's tree.
    pub fn clear(&self, state: &mut State) -> Result<()> {
        if state.owns_tree {
            (state.waiting, state.tree_is_filled) = (None, false);
            state.save()?;
            // Half of a tree, left by a kill, would look like the user's work.
            let trash = state.dir.join("trash");
            files::remove(&trash)?;
            if self.repo.dir.exists() {
                fs::rename(&self.repo.dir, &trash)?;
            }
            files::remove(&trash)?;
            // This fails if another recipe has a tree.
            let _ = self.repo.dir.parent().map(std::fs::remove_dir);
        }
        Ok(())
    }

    /// Puts the user's tree back.
    pub fn hand_back(&self, state: &mut State) -> Result<()> {
        self.clear(state)?;
        state.owns_tree = false;
        state.save()?;
        if state.dir.join("edit").exists() {
            files::create_parent(&self.repo.dir)?;
            fs::rename(state.dir.join("edit"), &self.repo.dir)?;
        }
        Ok(())
    }

    /// Starts the tree with the new version's source.
    pub fn fill(
        &self,
        fetcher: &Fetcher,
        pin: &Pin,
        sources: &Sources,
        selection: &Selection,
    ) -> Result<()> {
        let excerpt = &sources.new_excerpt;
        let mut wanted: Vec<_> = excerpt.paths().filter(|path| selection.contains(path)).collect();
        if wanted.len() > MAX_FILES {
            let folders: BTreeSet<_> = excerpt.files().keys().map(|path| path.parent()).collect();
            wanted.retain(|path| folders.contains(&path.parent()));
        }
        let wanted = wanted.into_iter().map(Path::to_owned).chain(excerpt.files().keys().cloned());
        let wanted: BTreeSet<_> = wanted.collect();
        let temp = fetcher.store.temp_dir()?;
        progress::status("Unpacking", format!("{} into {}", pin.label, self.repo.dir.display()));
        crate::fetch::archive::unpack(&fetcher.file(pin)?, temp.path(), &|path| {
            wanted.contains(path)
        })?;
        files::remove(&self.repo.dir)?;
        Repo::init(&self.repo.dir)?.fill(&[temp.path()], &[])
    }

    /// Commits the steps that are `done`, and leaves the conflict of `step` on top of them.
    pub fn show(&self, done: &[Step], step: &Step) -> Result<Waiting> {
        let commit = |step: &Step| {
            (Message::of(step.patch, &step.diff.header), step.carried.changes.merged.clone())
        };
        self.repo.refill(&Vec::from_iter(done.iter().filter(|step| step.is_kept()).map(commit)))?;
        self.repo.check_out()?;
        self.repo.run(&["clean", "--quiet", "--force", "-d"])?;
        // Files that have markers stand in the index as they do in a merge of git's own.
        let mut index = Vec::new();
        for (path, file) in &step.carried.changes.marked {
            let mut stages = vec![(file, 0)];
            if let Some(sides) =
                step.carried.unmerged.get(path).filter(|_| has_marker(file).is_some())
            {
                stages = sides.iter().zip(1..).collect();
            }
            index.extend([
                format!("0 {}\t", "0".repeat(40)).into_bytes(),
                quote(path),
                b"\n".into(),
            ]);
            for (file, stage) in
                stages.into_iter().filter_map(|(file, stage)| Some((file.as_ref()?, stage)))
            {
                let id = process::run(
                    self.repo.git().args(["hash-object", "-w", "--stdin"]),
                    &file.bytes,
                )?;
                let entry =
                    format!("{:o} {} {stage}\t", file.mode as u32, id.trim_ascii().as_bstr());
                index.extend([entry.into_bytes(), quote(path), b"\n".into()]);
            }
        }
        process::run(self.repo.git().args(["update-index", "--index-info"]), &index.concat())?;
        // The index comes first, so that a kill leaves no file that git does not know.
        for (path, file) in &step.carried.changes.marked {
            let to = self.repo.dir.join(path);
            file.as_ref().map_or_else(|| files::remove(&to), |file| file.write(&to))?;
        }
        let base = self.repo.run(&["rev-parse", "HEAD"])?.trim_ascii().to_str_lossy().into_owned();
        Ok(Waiting { key: Decisions::key(step.patch), left_as: self.fingerprint(&base)?, base })
    }

    fn paths(&self, args: &[&str]) -> Result<Vec<PathBuf>> {
        let listed = self.repo.run(args)?;
        let paths = listed.split_str("\0").filter(|path| !path.is_empty());
        Ok(paths.map(|path| path.to_path_lossy().into_owned()).collect())
    }

    fn untracked(&self) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    fn changed(&self, base: &str) -> Result<BTreeSet<PathBuf>> {
        Ok(self.paths(&["diff", "-z", "--name-only", "--no-renames", base])?.into_iter().collect())
    }

    fn fingerprint(&self, base: &str) -> Result<Digest> {
        let paths = self.changed(base)?.into_iter().chain(self.untracked()?);
        let content = |path: PathBuf| {
            Ok(File::read(&self.repo.dir.join(path))?.map(|file| Digest::of(file.bytes)))
        };
        Ok(Digest::of_value(&paths.map(content).collect::<Result<Vec<_>>>()?))
    }

    pub fn is_untouched(&self, waiting: &Waiting) -> Result<bool> {
        Ok(self.fingerprint(&waiting.base)? == waiting.left_as)
    }

    /// The patch as the person left it: all that differs from its base, committed or not.
    pub fn resolution(&self, waiting: &Waiting) -> Result<Vec<u8>> {
        let dir = &self.repo.dir;
        for path in self.changed(&waiting.base)? {
            if let Some(line) = has_marker(&File::read(&dir.join(&path))?) {
                let error = anyhow!(
                    "{}:{line}: a conflict marker is still there",
                    dir.join(path).display()
                );
                return Err(hinted(
                    Status::Conflict,
                    error,
                    "resolve it, then run `oxcart bump --continue`",
                ));
            }
        }
        if let Some(path) = self.untracked()?.first() {
            let error = anyhow!("{} is not known to git", dir.join(path).display());
            return Err(hinted(
                Status::Conflict,
                error,
                "`git add` it if it belongs to the patch, or delete it; then run `oxcart bump --continue`",
            ));
        }
        self.diff_from(&waiting.base)
    }

    /// How the files that git tracks differ from the commit `base`.
    fn diff_from(&self, base: &str) -> Result<Vec<u8>> {
        let dir = &self.repo.dir;
        // An index of its own leaves no lock behind in the person's, should this be killed.
        let temp = tempfile::tempdir()?;
        let index = temp.path().join("index");
        fs::copy(dir.join(".git/index"), &index)?;
        fs::File::open(&index)?.set_modified(dir.join(".git/index").metadata()?.modified()?)?;
        let git = |args: &[&str]| {
            process::run(self.repo.git().env("GIT_INDEX_FILE", &index).args(args), b"")
        };
        git(&["add", "--update"])?;
        self.repo.diff(base, &git(&["write-tree"])?.trim_ascii().to_str_lossy())
    }
}

fn would_lose(repo: &Repo, work: &str) -> anyhow::Error {
    let error = anyhow!("{} holds work that the bump would lose: {work}", repo.dir.display());
    let hint = "keep a copy elsewhere if you need it, remove it from that tree, and run the \
        command again; `git add --force` makes a file part of the patch";
    hinted(Status::Conflict, error, hint)
}

fn has_marker(file: &Option<File>) -> Option<usize> {
    first_marker(&file.as_ref()?.bytes)
}
