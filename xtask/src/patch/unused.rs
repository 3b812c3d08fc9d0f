//! Tells when a patch applies, and yet a build would not get its change. Build, check, import,
//! save and bump all ask here, so none of them leaves a stack that another refuses.

use super::apply;
use super::diff::{Diff, FileDiff};
use super::tree::Changes;
use crate::catalog::stack::Scope;
use crate::support::error::{Status, hinted};
use anyhow::anyhow;
use std::path::Path;

/// Why a patch has no effect, and what would give it one.
pub struct Unused {
    pub reason: String,
    pub remedy: String,
}

/// Whether one of the recipes that share the stack compiles or copies this file.
fn is_used(path: &Path, scopes: &[Scope]) -> bool {
    scopes.iter().any(|scope| scope.uses(path))
}

/// Whether `diff` has files, and builds look at each of them.
pub fn is_wholly_used(diff: &Diff, scopes: &[Scope]) -> bool {
    !diff.files.is_empty() && unread(diff, scopes).next().is_none()
}

fn unread<'a>(diff: &'a Diff, scopes: &[Scope]) -> impl Iterator<Item = &'a FileDiff> {
    diff.files.iter().filter(|file| !file.paths().any(|path| is_used(path, scopes)))
}

/// Why `diff` would be lost on the builds with these `scopes`, if it would.
pub fn of(diff: &Diff, scopes: &[Scope]) -> Option<Unused> {
    let moved = |scope: &Scope| {
        let failure = apply::moved_from_outside(diff, &scope.selection)?;
        Some(Unused::not_unpacked(failure.to_string(), scope))
    };
    let unused: Vec<_> = unread(diff, scopes).collect();
    let paths: Vec<_> = unused.iter().flat_map(|file| file.paths()).collect();
    empty(diff)
        .or_else(|| scopes.iter().find_map(moved))
        .or_else(|| of_paths(&paths, unused.len() == diff.files.len(), scopes))
}

/// The same for what a merge made of a patch, whose files upstream may have moved.
pub fn of_changes(changes: &Changes, scopes: &[Scope]) -> Option<Unused> {
    let paths = changes.keys().map(|path| path.as_path());
    let unused: Vec<_> = paths.filter(|path| !is_used(path, scopes)).collect();
    of_paths(&unused, unused.len() == changes.len(), scopes)
}

/// quilt passes over a file of no bytes, but that is also what a failed download or a full disk
/// leaves of a real patch.
pub fn empty(diff: &Diff) -> Option<Unused> {
    diff.files.is_empty().then(|| Unused {
        reason: "the file is empty, as after a failed download or copy".into(),
        remedy: "restore its text".into(),
    })
}

/// Files that are not unpacked count only if they `are_all` that the patch has, since a fix often
/// comes with its test. A prebuilt program's source always counts: the rest may rely on it.
fn of_paths(unused: &[&Path], are_all: bool, scopes: &[Scope]) -> Option<Unused> {
    for path in unused {
        if let Some(scope) = scopes.iter().find(|scope| scope.is_prebuilt(path)) {
            return Some(Unused {
                reason: format!("{} belongs to a program that is never built", path.display()),
                remedy: format!(
                    "`prebuilt` in {} says that the toolchain's is run; take that part out of the \
                     patch",
                    scope.recipe
                ),
            });
        }
    }
    let first = unused.first().filter(|_| are_all)?.display();
    let reason = format!("it changes only files that no recipe unpacks, such as {first}");
    Some(Unused::not_unpacked(reason, scopes.first()?))
}

impl Unused {
    fn not_unpacked(reason: String, scope: &Scope) -> Self {
        let recipe = &scope.recipe;
        let remedy =
            format!("if the path is right, let it through `unpack` and `skip` in {recipe}");
        Self { reason, remedy }
    }

    pub fn describe(&self, patch: &str) -> String {
        format!("{patch} would have no effect: {}", self.reason)
    }

    /// The refusal of `patch`, which ends with `otherwise` as the second way out.
    pub fn error(&self, status: Status, patch: &str, otherwise: &str) -> anyhow::Error {
        hinted(status, anyhow!(self.describe(patch)), format!("{}, or {otherwise}", self.remedy))
    }
}
