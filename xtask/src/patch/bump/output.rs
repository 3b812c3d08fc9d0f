//! The files of the carried stack.

use super::carry;
use super::chain::{Parsed, Step};
use crate::catalog::Stack;
use crate::catalog::stack::Entry;
use crate::patch::diff::{Diff, FileDiff};
use crate::patch::header::without_diffstat;
use crate::patch::rewrite::Edits;
use crate::patch::tree::{Changes, Tree};
use crate::patch::{presence, repo, series};
use crate::support::files;
use anyhow::{Result, ensure};
use fs_err as fs;
use std::path::Path;

/// What to write in the new version's folder `to`, given the old version's folder `from`.
pub fn edits(
    steps: &[Step],
    [stack, existing]: [&Parsed; 2],
    [from, to]: [&Path; 2],
) -> Result<Edits> {
    let mut edits = Edits::new();
    if from.exists() {
        // Disabled patches and notes come along.
        for (path, _) in files::walk(from)? {
            if !to.join(&path).exists() && from.join(&path).is_file() {
                edits.insert(path.clone(), Some(fs::read(from.join(path))?));
            }
        }
    }
    let mut entries = Vec::new();
    for step in steps {
        let name = &step.patch.entry.name;
        let bytes = match step.verbatim {
            _ if !step.is_kept() => None,
            Some(patch) => {
                entries.push(patch.entry.clone());
                Some(patch.bytes.clone())
            }
            None => {
                entries.push(series::plain(&step.patch.entry));
                Some(refreshed(step)?)
            }
        };
        edits.insert(name.as_str().into(), bytes);
    }
    if !stack.stack.series.is_empty() || !entries.is_empty() {
        edits.insert(
            "series".into(),
            Some(series_of(&entries, &stack.stack, &existing.stack)?.into_bytes()),
        );
    }
    Ok(edits)
}

/// The diff that makes `changes` in `tree`.
pub fn diff_of(tree: &Tree, changes: &Changes) -> Result<Vec<u8>> {
    Ok(repo::render(&tree.before(changes)?, &[changes])?.concat())
}

/// The patch with its descriptions as they were, and a diff for the new version.
fn refreshed(step: &Step) -> Result<Vec<u8>> {
    let (mut commits, mut parts) =
        (vec![step.diff.clone()], vec![step.carried.changes.merged.clone()]);
    if !step.carried.commits.is_empty() {
        (commits, parts) = (carry::commits(step.diff), step.carried.commits.clone());
    }
    let plain = step.patch.entry.strip == 1 && !step.patch.entry.reverse;
    let (mut tree, mut bytes) = (step.before.clone(), Vec::new());
    for (commit, changes) in commits.iter().zip(&parts).filter(|(_, changes)| !changes.is_empty()) {
        let makes = |text: &[u8]| -> Result<bool> {
            let Ok(diff) = Diff::parse(text, 1) else { return Ok(false) };
            Ok(presence::applies(&tree, &diff)?.is_some_and(|made| made == *changes))
        };
        let fresh = diff_of(&tree, changes)?;
        let spared = spare(commit, &fresh, &tree, changes)?;
        let diff = if plain && makes(&spared)? { spared } else { fresh };
        ensure!(makes(&diff)?, "{}: the new diff does not apply", step.patch.entry.name);
        bytes.extend([without_diffstat(&commit.header), diff].concat());
        tree.record(changes);
    }
    Ok([bytes, step.diff.trailer.clone()].concat())
}

/// `fresh` in the order of `old`, and with the bytes of those of its files that are still right.
fn spare(old: &Diff, fresh: &[u8], tree: &Tree, changes: &Changes) -> Result<Vec<u8>> {
    let mut files = Diff::parse(fresh, 1)?.files;
    let place = |file: &FileDiff| old.files.iter().position(|old| old.path() == file.path());
    files.sort_by_key(|file| place(file).unwrap_or(usize::MAX));
    let mut bytes = Vec::new();
    for file in &files {
        let alone = Diff {
            files: Vec::from_iter(place(file).map(|at| old.files[at].clone())),
            ..Diff::default()
        };
        let right = |made: Changes| {
            !made.is_empty() && made.iter().all(|(path, file)| changes.get(path) == Some(file))
        };
        let file = if tree.attempt(&alone)?.is_ok_and(right) { &alone.files[0] } else { file };
        bytes.extend(&file.text);
    }
    Ok(bytes)
}

/// A series of `entries`, with the comments of the one that needs the least change.
fn series_of(entries: &[Entry], stack: &Stack, existing: &Stack) -> Result<String> {
    let line = |entry| series::line(entry, "");
    let listed = existing.patches.iter().map(|patch| line(&patch.entry));
    if !existing.series.is_empty() && listed.eq(entries.iter().map(line)) {
        return Ok(existing.series.clone());
    }
    // quilt would take a BOM or a CR for a part of a name.
    let lines = stack.series.trim_start_matches('\u{feff}').lines();
    series::rewrite(&String::from_iter(lines.flat_map(|line| [line, "\n"])), entries)
}
