//! Applies a stack exactly: a hunk may have moved, but all of its context must match.

use super::diff::Diff;
use super::presence::{self, Presence};
use super::tree::{Cause, Changes, Failure, Tree};
use crate::catalog::stack::Patch;
use crate::catalog::{Selection, Stack};
use crate::support::error::{Status, hinted};
use crate::support::files;
use anyhow::{Context, Result, anyhow};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What became of one patch.
#[derive(Clone, Debug)]
pub enum Fate {
    Applied(Changes),
    /// The source has the change; the failure is that of applying it again.
    AlreadyApplied(Failure),
    /// It applies, but the source may have it already, or it would land in the wrong function.
    Unclear(Failure),
    Failed(Failure),
}

/// Fills the empty folder `dir` with `pristine` as `stack` leaves it. Changes to files outside
/// `selection` are passed over. Untouched files are hard links, so `dir` must not be edited.
pub fn patched_copy(
    pristine: &Path,
    stack: &Stack,
    selection: &Selection,
    dir: &Path,
) -> Result<()> {
    let mut tree = Tree::new(pristine);
    for (patch, diff) in stack.patches.iter().zip(diffs(stack)?) {
        let (outside, files) = (moved_from_outside(&diff, selection), diff.files.len());
        let part = within(diff, selection);
        let fate = match outside.map_or_else(|| fate(&tree, &part), |it| Ok(Fate::Failed(it)))? {
            // The hunks that are left out may be the ones that settle the doubt.
            Fate::Unclear(_) if part.files.len() < files => {
                tree.attempt(&part)?.map_or_else(Fate::Failed, Fate::Applied)
            }
            fate => fate,
        };
        tree.record(&fate.require(stack, patch)?);
    }
    for (path, _) in files::walk(pristine)? {
        if !tree.changes.contains_key(&path) {
            files::link(&pristine.join(&path), &dir.join(&path))?;
        }
    }
    for (path, file) in tree.changes.iter().filter(|(path, _)| selection.contains(path)) {
        file.iter().try_for_each(|file| file.write(&dir.join(path)))?;
    }
    Ok(())
}

/// The part of `diff` that concerns the selected files.
pub fn within(mut diff: Diff, selection: &Selection) -> Diff {
    diff.files.retain(|file| file.paths().any(|path| selection.contains(path)));
    diff
}

/// Each patch of a stack, parsed.
pub fn diffs(stack: &Stack) -> Result<Vec<Diff>> {
    let parse = |patch| Diff::of(patch).with_context(|| place(stack, patch));
    stack.patches.iter().map(parse).collect()
}

/// Every path that these patches may read or write.
pub fn touched(diffs: &[Diff]) -> BTreeSet<PathBuf> {
    diffs.iter().flat_map(Diff::paths).collect()
}

/// What would become of `diff` on `tree`.
pub fn fate(tree: &Tree, diff: &Diff) -> Result<Fate> {
    // A change that the source has may still fit a second place, which looks the same.
    let failure = |otherwise: &str| -> Result<Failure> {
        let (path, cause) = (diff.files[0].path().to_owned(), Cause::Other(otherwise.to_owned()));
        Ok(tree.attempt(diff)?.err().unwrap_or(Failure { file: 0, path, cause }))
    };
    Ok(match presence::of(tree, diff)? {
        Presence::Absent(changes) => Fate::Applied(changes),
        Presence::Present => Fate::AlreadyApplied(failure("would be changed a second time")?),
        Presence::Partly(_) => Fate::Failed(failure("or a later file has some of its hunks")?),
        Presence::Unclear(failure) => Fate::Unclear(failure),
        Presence::Misfit(failure) => Fate::Failed(failure),
    })
}

/// Applies `diff` to `tree`, wholly or not at all.
pub fn push(tree: &mut Tree, diff: &Diff) -> Result<Fate> {
    let fate = fate(tree, diff)?;
    if let Fate::Applied(changes) = &fate {
        tree.record(changes);
    }
    Ok(fate)
}

/// A rename or a copy into the selection of a file that is not in it, and so is never unpacked.
pub fn moved_from_outside(diff: &Diff, selection: &Selection) -> Option<Failure> {
    diff.files.iter().enumerate().find_map(|(index, file)| {
        let old = file
            .old
            .as_ref()
            .filter(|old| file.head.moved.is_some() && !selection.contains(old))?;
        let why =
            format!("comes from {}, which a recipe's `unpack` or `skip` leaves out", old.display());
        let path = file.path().to_owned();
        selection.contains(&path).then_some(Failure { file: index, path, cause: Cause::Other(why) })
    })
}

pub(super) fn place(stack: &Stack, patch: &Patch) -> String {
    format!("{}:{}", stack.path, patch.entry.line)
}

impl Fate {
    /// The changes, or an error that names the patch and the hunk.
    pub fn require(self, stack: &Stack, patch: &Patch) -> Result<Changes> {
        let (verdict, failure, hint) = match self {
            Self::Applied(changes) => return Ok(changes),
            Self::AlreadyApplied(failure) => (
                "is already applied",
                failure,
                "the source has this change; remove the patch with `oxcart patch drop`",
            ),
            Self::Unclear(failure) => (
                "has no sure place",
                failure,
                "look at its commit after `oxcart patch edit`; if it is right, `oxcart patch save` writes it so that there is no doubt",
            ),
            Self::Failed(failure @ Failure { cause: Cause::Missing, .. }) => (
                "does not apply",
                failure,
                "paths count from the top of the archive, less one folder or the series' `-pN`; drop the patch and bring it in with `oxcart patch import`, which finds them",
            ),
            Self::Failed(failure) => (
                "does not apply",
                failure,
                "patches apply with no fuzz; mend this one, or carry the stack to a new version with `oxcart bump`",
            ),
        };
        let error = anyhow!("{}: {} {verdict}: {failure}", place(stack, patch), patch.entry.name);
        Err(hinted(Status::Failed, error, hint))
    }
}
