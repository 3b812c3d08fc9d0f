//! Keeps what oxcart writes to the forms that quilt can push.
//!
//! quilt runs GNU patch, which does less than `git apply`. Every command that stores or exports a
//! patch passes it through [`pushable`].

use super::diff::{Diff, FileDiff, Mode, Move};
use super::header::{Header, quote_diffs, without_diffstat};
use super::pattern::pattern;
use super::rewrite::Edits;
use super::tree::{Changes, Tree};
use super::{repo, series};
use crate::catalog::RelPath;
use crate::catalog::stack::{Entry, parse_series};
use crate::support::progress;
use anyhow::Result;
use bstr::ByteSlice;
use std::collections::BTreeMap;
use std::path::Path;

/// A change as `-p1` diffs that quilt pushes.
pub struct Pushable {
    /// Deletions that must be a patch of their own, ahead of the rest: in one patch, GNU patch
    /// cannot put a folder where a file was, or a file where a folder was.
    pub removals: Option<Vec<u8>>,
    pub rest: Vec<u8>,
}

/// Another form of `diff`, which makes `changes` in `tree`; none, if quilt pushes it as it is.
pub fn pushable(diff: &Diff, tree: &Tree, changes: &Changes) -> Result<Option<Pushable>> {
    let removals = in_the_way(changes);
    if removals.is_empty() && is_read_alike(diff, tree)? {
        return Ok(None);
    }
    let mut rest = changes.clone();
    rest.retain(|path, _| !removals.contains_key(path));
    let diffs = repo::render_without_renames(&tree.before(changes)?, &[&removals, &rest])?;
    let [removals, rest] = diffs.try_into().expect("there is one diff a step");
    Ok(Some(Pushable { removals: Some(removals).filter(|diff| !diff.is_empty()), rest }))
}

/// The deletions in `changes` that make room for a folder or a file of the same name.
fn in_the_way(changes: &Changes) -> Changes {
    let is_written = |path: &Path| changes.get(path).is_some_and(Option::is_some);
    let blocks = |path: &Path| {
        let after = changes.range(path.to_owned()..);
        let mut below = after.take_while(|(other, _)| other.starts_with(path));
        path.ancestors().any(is_written) || below.any(|(_, file)| file.is_some())
    };
    let deleted = changes.iter().filter(|(path, file)| file.is_none() && blocks(path));
    deleted.map(|(path, _)| (path.clone(), None)).collect()
}

/// Whether GNU patch does with each file of `diff` what oxcart does.
fn is_read_alike(diff: &Diff, tree: &Tree) -> Result<bool> {
    // For each path, the commit of every file diff that names it.
    let mut named = BTreeMap::<&Path, Vec<usize>>::new();
    for (commit, files) in diff.files.chunk_by(|_, next| !next.opens_commit()).enumerate() {
        for file in files {
            let mut paths: Vec<_> = file.paths().collect();
            paths.dedup();
            paths.into_iter().for_each(|path| named.entry(path).or_default().push(commit));
        }
    }
    // One commit may put a file where an earlier one had a folder, and a third take it away.
    if named.keys().any(|path| path.ancestors().skip(1).any(|folder| named.contains_key(folder))) {
        return Ok(false);
    }
    for file in &diff.files {
        // GNU patch puts off what git's diffs do until the end, unless another edits the same text.
        let modes = [file.head.old_mode, file.head.new_mode];
        let is_edit =
            file.new.is_some() && !file.hunks.is_empty() && !modes.contains(&Some(Mode::Symlink));
        let commits = named.get(file.path()).map_or(&[][..], Vec::as_slice);
        let is_put_off = !is_edit && commits.first() != commits.last();
        if file.head.binary || has_unclear_names(file) || is_put_off {
            return Ok(false);
        }
        let (Some(kind), Some(from)) = (file.head.moved, file.old.as_deref()) else { continue };
        // GNU patch writes moved files last of all, so the rest of the patch does not see them.
        let source_is_shared = match (kind, &named[from][..]) {
            (Move::Rename, commits) => commits.len() > 1,
            (Move::Copy, commits) => commits.first() != commits.last(),
        };
        let moves_link = tree.get(from)?.is_some_and(|source| source.mode == Mode::Symlink);
        if moves_link || source_is_shared || named[file.path()].len() > 1 {
            return Ok(false);
        }
    }
    // GNU patch also applies a diff that a description shows indented.
    let mut prose = diff.files.iter().map(|file| &file.lead).chain([&diff.header, &diff.trailer]);
    Ok(!prose.any(|text| pattern!(r"^[ \t]+@@ -\d").is_match(text)))
}

/// Whether the file is named only on its `diff --git` line, with spaces and no quotes.
fn has_unclear_names(file: &FileDiff) -> bool {
    let line = file.text.lines().find(|line| line.starts_with(b"diff --git "));
    let is_unclear =
        |line: &[u8]| line.fields_with(|c| c == ' ').count() > 4 && !line.contains(&b'"');
    file.hunks.is_empty() && line.is_some_and(is_unclear)
}

/// The description of the [`Pushable::removals`] of the patch that `header` describes.
pub fn removals_header(header: &Header) -> Header {
    let subject = format!("Remove what is in the way of the next patch ({})", header.subject);
    let body = "quilt cannot exchange a file and a folder of one name in a single patch.";
    let status = header.upstream_status().map(|status| format!("\n\nUpstream-Status: {status}"));
    Header {
        subject: subject.trim_end_matches(" ()").to_owned(),
        body: body.to_owned() + &status.unwrap_or_default(),
        ..header.clone()
    }
}

/// `fix-removals.patch` for `fix.patch`, with a number if that name `is_taken`.
pub fn removals_name(name: &RelPath, is_taken: impl Fn(&RelPath) -> bool) -> RelPath {
    let ending = name.as_ref().extension().map_or(0, |ending| ending.len() + 1);
    let (stem, ending) = name.as_str().split_at(name.as_str().len() - ending);
    let numbers = [String::new()].into_iter().chain((2..).map(|number| format!("-{number}")));
    let mut names =
        numbers.filter_map(|number| format!("{stem}-removals{number}{ending}").parse().ok());
    names.find(|name| !is_taken(name)).expect("there is no end to the names")
}

/// Rewrites those patches among the `edits` to the stack in `dir` that quilt could not push on
/// `pristine`. A patch that does not apply stays as it is, for `patch check` to report.
pub fn make_pushable(edits: &mut Edits, dir: &Path, pristine: &Tree) -> Result<()> {
    let Some(Some(text)) = edits.get(Path::new("series")) else { return Ok(()) };
    let text = String::from_utf8(text.clone())?;
    let listed = parse_series("the new series", &text)?;
    let (mut tree, mut entries) = (pristine.clone(), Vec::new());
    for entry in listed.iter().cloned() {
        let edited = edits.get(entry.name.as_ref()).cloned().flatten();
        let is_edited = edited.is_some();
        let bytes = edited.map_or_else(|| fs_err::read(dir.join(&entry.name)), Ok)?;
        let diff = Diff::parse(&bytes, entry.strip).unwrap_or_default();
        let diff = if entry.reverse { diff.reversed() } else { diff };
        let changes = tree.attempt(&diff)?.unwrap_or_default();
        let is_ours = is_edited && !changes.is_empty();
        let other_form = if is_ours { pushable(&diff, &tree, &changes)? } else { None };
        tree.record(&changes);
        let Some(Pushable { removals, rest }) = other_form else {
            entries.push(entry);
            continue;
        };
        if let Some(removals) = removals {
            let name = removals_name(&entry.name, |name| match edits.get(name.as_ref()) {
                Some(bytes) => bytes.is_some(),
                None => dir.join(name).symlink_metadata().is_ok(),
            });
            progress::line(format!(
                "{} exchanges a file and a folder, which takes quilt two patches; {name} goes first",
                entry.name
            ));
            let header = removals_header(&Header::parse(&diff.header)).to_mail();
            edits.insert(name.as_str().into(), Some([header.into_bytes(), removals].concat()));
            entries.push(Entry { name, strip: 1, reverse: false, line: 0 });
        }
        let header = quote_diffs(&without_diffstat(&diff.header)).into_owned();
        let bytes = [header, diff.later_descriptions().into_bytes(), rest].concat();
        edits.insert(entry.name.as_str().into(), Some(bytes));
        entries.push(series::plain(&entry));
    }
    if entries != listed {
        edits.insert("series".into(), Some(series::rewrite(&text, &entries)?.into_bytes()));
    }
    Ok(())
}
