//! Tells whether quilt, git and dpkg-source all read a patch as oxcart does, so that it can be
//! stored as it is. They differ on much that is unusual, so only the usual form passes.

use super::pattern;
use crate::patch::diff::{Diff, FileDiff, Hunk};
use crate::patch::header::quote_diffs;
use bstr::ByteSlice;
use std::collections::BTreeSet;
use std::path::Path;

pub fn is_portable(diff: &Diff) -> bool {
    let mut prose = diff.files.iter().map(|file| &file.lead).chain([&diff.header, &diff.trailer]);
    let next = |at: usize| diff.files.get(at + 1);
    // To GNU patch, a head of git's that has no hunk goes on until the next one of git's.
    let runs_on = |(at, file): (usize, &FileDiff)| {
        let after = next(at).map_or(&diff.trailer, |next| &next.lead);
        let ends = pattern!(r"\A(-- \n\d+\.\d.*\n)?\n*\z").is_match(after);
        file.hunks.is_empty() && !(ends && next(at).is_none_or(|next| next.head.git))
    };
    // Of a file that is named twice, they differ on whether a copy has the first change.
    let named = diff.files.iter().map(|file| BTreeSet::from_iter(file.paths()).len());
    prose.all(|text| quote_diffs(text) == *text)
        && named.sum::<usize>() == diff.paths().len()
        && !diff.files.iter().enumerate().any(runs_on)
        && diff.files.iter().all(|file| has_usual_head(file) && has_usual_hunks(file))
}

fn has_usual_head(file: &FileDiff) -> bool {
    let usual = pattern!(&{
        let (name, mode) = (r#"[^\x00- "\\]+"#, "(?:100644|100755|120000)");
        let modes =
            format!("old mode {mode}\nnew mode {mode}\n|(?:new|deleted) file mode {mode}\n");
        let moves = format!("(?:rename|copy) from {name}\n(?:rename|copy) to {name}\n");
        let git = format!(
            r"diff --git ({name}) ({name})\n(?:{modes})?(?:(?:dis)?similarity .*\n)?(?:{moves})?(?:index [0-9a-f]+\.\.[0-9a-f]+(?: {mode})?\n)?"
        );
        let side = format!(r"(?:/dev/null|({name}))(?:\t.*)?\n");
        format!(r"\A(?:Index: .*\n)?(?:=+\n)?(?:{git}|diff .*\n)?(?:--- {side}\+\+\+ {side}@@ |\z)")
    });
    let Some(found) = usual.captures(&file.text) else { return false };
    let names = [file.old.as_deref().unwrap_or(file.path()), file.path()];
    // Each name is a prefix and then the path, with no `//` or `/.` that a tool may keep.
    let spells = |name: &[u8], path: &Path| {
        name.split_once_str("/").is_some_and(|it| it.1 == path.as_os_str().as_encoded_bytes())
    };
    let mut written = found.iter().skip(1).zip(names.into_iter().cycle());
    written.all(|(name, path)| name.is_none_or(|name| spells(name.as_bytes(), path)))
        // Tools differ on which dates stand for a missing file.
        && (file.old.is_some() || found.get(3).is_none())
        && (file.new.is_some() || found.get(4).is_none())
        && found.get(1).is_some() == file.head.git
        && (file.head.moved.is_some() || names[0] == names[1])
        && !file.head.old.as_ref().is_some_and(|swapped| swapped.starts_with(b"b/"))
}

fn has_usual_hunks(file: &FileDiff) -> bool {
    let lacks_context =
        file.paths().count() == 2 && file.hunks.iter().any(|it| it.context() == (0, 0));
    let is_idle = |hunk: &Hunk| hunk.context().0 == hunk.lines.len();
    let goes_on_after_end = |side: fn(&Hunk) -> Vec<&[u8]>| {
        file.hunks.iter().flat_map(side).rev().skip(1).any(|line| !line.ends_with(b"\n"))
    };
    let is_whole = |hunk: &Hunk| file.hunks.len() == 1 && hunk.old.start + hunk.new.start == 1;
    !lacks_context
        && (file.paths().count() == 2 || file.hunks.iter().all(is_whole))
        && !goes_on_after_end(Hunk::before)
        && !goes_on_after_end(Hunk::after)
        && !file.hunks.iter().any(is_idle)
        && !pattern!(r"^(\r?\n|\t|\*{8})|[^\n]\z").is_match(&file.text)
}
