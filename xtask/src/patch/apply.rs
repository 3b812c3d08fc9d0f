//! Applies a stack exactly: a hunk may have moved, but all of its context must match.

use crate::catalog::stack::Patch;
use crate::catalog::{Selection, Stack};
use crate::refuse;
use crate::support::{files, git, process};
use anyhow::Result;
use std::path::Path;

/// Fills the empty folder `dir` with `pristine` as `stack` leaves it. Changes to files outside
/// `selection` are passed over. Untouched files are hard links, so `dir` must not be edited.
pub fn patched_copy(
    pristine: &Path,
    stack: &Stack,
    selection: &Selection,
    dir: &Path,
) -> Result<()> {
    for (path, _) in files::walk(pristine)? {
        files::link(&pristine.join(&path), &dir.join(&path))?;
    }
    // git replaces a file rather than writing into it, so the links' other names are safe.
    stack.patches.iter().try_for_each(|patch| apply(stack, patch, selection, dir))
}

fn apply(stack: &Stack, patch: &Patch, selection: &Selection, dir: &Path) -> Result<()> {
    let attempt =
        |reverse: bool, check: bool| {
            let mut git = git::command(dir);
            git.args(["apply", "--whitespace=nowarn", &format!("-p{}", patch.entry.strip)]);
            git.args(reverse.then_some("--reverse")).args(check.then_some("--check"));
            for (option, paths) in [("exclude", &selection.skip), ("include", &selection.unpack)] {
                git.args(paths.iter().flat_map(|path| {
                    [format!("--{option}={path}"), format!("--{option}={path}/*")]
                }));
            }
            process::output(&mut git, &patch.bytes)
        };
    let output = attempt(patch.entry.reverse, false)?;
    if output.status.success() {
        return Ok(());
    }
    let (place, name) = (format!("{}:{}", stack.path, patch.entry.line), &patch.entry.name);
    let said = process::indent(&String::from_utf8_lossy(&output.stderr).replace("error: ", ""));
    if attempt(!patch.entry.reverse, true)?.status.success() {
        refuse!("{place}: {name} is already applied\n{said}"; "the source has this change; remove the patch with `oxcart patch drop`");
    }
    refuse!("{place}: {name} does not apply\n{said}"; "patches apply with no fuzz; mend this one, or carry the stack to a new version with `oxcart bump`")
}
