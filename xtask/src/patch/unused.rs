//! Tells when a patch applies, and yet could not change what is built.

use super::diff::{Diff, FileDiff};
use crate::catalog::stack::Scope;
use crate::support::error::{Status, hinted};
use anyhow::anyhow;

/// Why a patch has no effect, and what would give it one.
pub struct Unused {
    pub reason: String,
    remedy: String,
}

/// Whether one of the recipes that share the stack compiles or copies this file.
pub fn is_used(file: &FileDiff, scopes: &[Scope]) -> bool {
    file.paths().any(|path| scopes.iter().any(|scope| scope.uses(path)))
}

/// Why `diff` would be lost on the builds with these `scopes`, if it would.
///
/// Files that are not unpacked count only if the patch has no others, since a fix often comes with
/// its test. A prebuilt program's source always counts: the rest of the patch may rely on it.
pub fn of(diff: &Diff, scopes: &[Scope]) -> Option<Unused> {
    let unused: Vec<_> = diff.files.iter().filter(|file| !is_used(file, scopes)).collect();
    for path in unused.iter().flat_map(|file| file.paths()) {
        if let Some(scope) = scopes.iter().find(|scope| scope.is_prebuilt(path)) {
            return Some(Unused {
                reason: format!("{} belongs to a program that is never built", path.display()),
                remedy: format!(
                    "`prebuilt` in {} says that the toolchain's is run; take that part out of the patch",
                    scope.recipe
                ),
            });
        }
    }
    let first = unused.first().filter(|_| unused.len() == diff.files.len())?;
    Some(Unused {
        reason: format!(
            "it changes only files that no recipe unpacks, such as {}",
            first.path().display()
        ),
        remedy: format!(
            "if the path is right, let it through `unpack` and `skip` in {}",
            scopes.first()?.recipe
        ),
    })
}

impl Unused {
    /// What to say of `patch` when it is kept in a stack.
    pub fn warning(&self, patch: &str) -> String {
        let outlook = "the stack will not build until it is dropped";
        format!("{patch} would have no effect: {}; {outlook}", self.reason)
    }

    /// The refusal of `patch`, which ends with `otherwise` as the second way out.
    pub fn error(&self, patch: &str, otherwise: &str) -> anyhow::Error {
        let error = anyhow!("{patch} would have no effect: {}", self.reason);
        hinted(Status::Failed, error, format!("{}, or {otherwise}", self.remedy))
    }
}
