//! Subversion's `Property changes`, which GNU patch passes over, written as git's modes.

use super::pattern;
use bstr::{ByteSlice, ByteVec};

pub const PROPERTIES: &str = "Subversion's properties";

/// The diff with a git header for each `svn:executable` and `svn:special`, and without the
/// properties that say nothing of a file's content, such as `svn:ignore`.
pub fn properties(text: &[u8]) -> Option<Vec<u8>> {
    let opening = pattern!(r"^\n?Property changes on: ?(.*)\n_{20,}\n");
    let mut starts: Vec<_> = pattern!(r"^Index: ").find_iter(text).map(|it| it.start()).collect();
    starts.insert(0, 0);
    starts.push(text.len());
    let mut converted = Vec::new();
    for block in starts.windows(2).map(|pair| &text[pair[0]..pair[1]]) {
        // Before version 1.7, a file with only properties had no `Index:` line.
        let sections = opening.captures_iter(block).zip(opening.split(block).skip(1));
        let mut diff = opening.split(block).next().unwrap_or_default().to_vec();
        for (names, changes) in sections {
            diff = with_properties(diff, &names[1], changes);
        }
        converted.push_str(as_copy(diff, text));
    }
    (converted != text).then_some(converted)
}

/// A file's `diff` with the `changes` to its properties worked in.
fn with_properties(mut diff: Vec<u8>, name: &[u8], changes: &[u8]) -> Vec<u8> {
    let is_git = pattern!(r"^diff --git ").is_match(&diff);
    let git = [b"diff --git ", name, b" ", name, b"\n"].concat();
    if let Some(names) = pattern!(r"^--- .*\n\+\+\+ .*\n\s*\z").find(&diff) {
        // A bare `Index:` stays for a file that is created or deleted with no lines to show.
        let says_more = names.as_bytes().contains_str("(nonexistent)")
            || pattern!(r"^(new|deleted|rename|copy) ").is_match(&diff);
        diff.truncate(if says_more { names.start() } else { 0 });
    }
    let has = |change: &str| changes.lines().any(|line| line == change.as_bytes());
    if has("Added: svn:special") && !is_git {
        let link = pattern!(r"^(--- .*\n\+\+\+ .*\n@@ -0,0 \+1 @@\n\+)link ");
        let header =
            |it: &regex::bytes::Captures| [&git[..], b"new file mode 120000\n", &it[1]].concat();
        diff = link.replace(&diff, header).into_owned();
    }
    let new_file = pattern!(r"^--- .*\((nonexistent|revision 0)\)\n\+\+\+ .*\n@@ -0,0 ");
    let is_deleted = pattern!(r"^\+\+\+ .*\(nonexistent\)").is_match(&diff);
    match (
        has("Added: svn:executable") || has("Name: svn:executable"),
        has("Deleted: svn:executable"),
    ) {
        _ if is_git || is_deleted => {}
        (true, _) if new_file.is_match(&diff) => {
            let header = |it: &regex::bytes::Captures| {
                [&git[..], b"new file mode 100755\n", &it[0]].concat()
            };
            diff = new_file.replace(&diff, header).into_owned();
        }
        (true, _) => diff.push_str([&git[..], b"old mode 100644\nnew mode 100755\n"].concat()),
        (_, true) => diff.push_str([&git[..], b"old mode 100755\nnew mode 100644\n"].concat()),
        _ => {}
    }
    // No diff carries this one, so it stays, to be reported.
    let externals = pattern!(r"^\w+: svn:externals\n").find(changes);
    diff.extend(externals.iter().flat_map(|line| line.as_bytes()));
    diff
}

/// `svn diff --git` writes a move as a rename and, elsewhere in `text`, a deletion of the old name.
fn as_copy(diff: Vec<u8>, text: &[u8]) -> Vec<u8> {
    let rename = pattern!(
        r"\A(Index: .*\n=+\ndiff --git .*\n(?:\w+ mode .*\n)*)rename from (.*)\nrename to "
    );
    let deletes = |old: &[u8]| text.contains_str([b" b/", old, b"\ndeleted file mode "].concat());
    match rename.captures(&diff).is_some_and(|found| deletes(&found[2])) {
        true => rename.replace(&diff, b"${1}copy from $2\ncopy to ").into_owned(),
        false => diff,
    }
}
