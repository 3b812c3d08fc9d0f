//! What a diff says has changed, but does not carry. GNU patch passes over all of these lines.

use super::paths::Mapping;
use super::piece::Piece;
use super::{pattern, text};
use crate::patch::diff::path_of;
use crate::patch::source::Source;
use crate::patch::tree::Tree;
use bstr::ByteSlice;
use regex::bytes::{Captures, Regex};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

pub const STUBS: &str = "lines that carry no change";

const BINARY: &str = "this file is binary, and the patch lacks its content (`git diff --binary`, \
    `hg diff --git` and `diff -a` include it)";
const ONE_SIDED: &str =
    "this file is in one tree only, and the patch lacks it (`diff -N` includes it)";
const COPIED: &str = "this file is moved, copied or empty, and the patch lacks it \
    (`svn diff --git` includes it)";
const SUBMODULE: &str = "this submodule moves to another commit, and the patch lacks its changes";
const UNSHOWN: &str = "the patch names this change, but has no unified diff of it";

#[derive(Clone, Debug)]
pub struct Omission {
    /// The line, and what is missing.
    pub description: String,
    /// A name as the diff writes it, if the omission is harmless where the source lacks that.
    only_if_present: Option<Vec<u8>>,
}

impl Omission {
    pub fn matters(&self, mapping: &Mapping, source: &Source, tree: &Tree) -> bool {
        let Some(name) = &self.only_if_present else { return true };
        let is_present = |path: PathBuf| {
            source.has_file(&path)
                || source.below(&path).next().is_some()
                || tree.changes.keys().any(|changed| changed.starts_with(&path))
        };
        // git's `Submodule` line has no prefix before the name.
        let paths = [mapping.strip, 0].into_iter().filter_map(|strip| path_of(name, strip).ok());
        let mut paths = paths.map(|path| mapping.folder.join(path)).peekable();
        paths.peek().is_none() || paths.any(is_present)
    }
}

/// A stub's place in the text, what it means, and [`Omission::only_if_present`].
type Stub = (Range<usize>, &'static str, Option<Vec<u8>>);

/// `piece` without the lines that only name a change, and what those lines named.
pub fn take(piece: Piece) -> (Piece, Vec<Omission>) {
    let mut stubs = [plain_stubs(&piece.text), one_sided(&piece.text)].concat();
    // A commit's message may show the output of `diff`, to tell of a fault.
    let first_diff = pattern!(&format!("^{}", text::STRUCTURE)).find(&piece.text);
    let header = &piece.text[..first_diff.map_or(0, |diff| diff.start())];
    let message_end = pattern!(r"^---$").find(header).map_or(0, |rule| rule.start());
    stubs.retain(|(range, ..)| range.start >= message_end);
    stubs.sort_by_key(|(range, ..)| range.start);
    let (mut rest, mut done, mut omissions) = (Vec::new(), 0, Vec::new());
    for (range, what, only_if_present) in stubs {
        let Some(between) = piece.text.get(done..range.start) else { continue };
        rest.extend_from_slice(between);
        done = range.end;
        let first = piece.text[range.clone()].lines().next().unwrap_or_default().to_str_lossy();
        let line = piece.line_name(text::line_at(&piece.text, range.start));
        let description = format!("{line}: `{}`: {what}", first.replace(char::is_control, " "));
        omissions.push(Omission { description, only_if_present });
    }
    if omissions.is_empty() {
        return (piece, omissions);
    }
    rest.extend_from_slice(&piece.text[done..]);
    let mut cleaned = piece.without(STUBS, rest);
    cleaned.carried = piece.carried;
    (cleaned, omissions)
}

/// The stubs that have a fixed form, in GNU diff, git, Mercurial, Subversion, CVS and Bazaar.
fn plain_stubs(text: &[u8]) -> Vec<Stub> {
    const GIT: &str = r"(?:diff .*\n(?:(?:old|new|deleted|similarity|rename|copy|index) .*\n)*)?";
    const INDEX: &str = r"Index: .*\n=+\n";
    let is_svn =
        pattern!(r"^(---|\+\+\+) .*\((revision \d+|working copy|nonexistent)\)").is_match(text);
    let mut stubs = Vec::new();
    // The group `next`, if a form has it, is only looked at, and may open the next stub.
    let mut find = |form: &Regex, what| {
        let mut at = 0;
        while let Some(found) = form.captures_at(text, at) {
            let whole = found.get(0).expect("a match has a group 0").range();
            at = found.name("next").map_or(whole.end, |next| next.start());
            let name = found.name("name").map(|name| name.as_bytes().to_vec());
            stubs.push((whole.start..at, what, name));
        }
    };
    find(pattern!(&format!(r"^{GIT}Binary (files .* differ|file .* has changed)$\n?")), BINARY);
    find(pattern!(&format!(r"^{INDEX}Cannot display: .*\n?(svn:mime-type = .*\n?)?")), BINARY);
    if is_svn {
        find(pattern!(&format!(r"^{INDEX}\n*(?<next>Index: |\z)")), COPIED);
    }
    let submodule = concat!(
        r"^diff --git .* (?<name>\S+)\n(\w+ file mode 160000\nindex .*\n|index .* 160000\n)",
        r"(--- .*\n\+\+\+ .*\n@@ .*\n([-+]Subproject commit .*\n?)+)?",
    );
    find(pattern!(submodule), SUBMODULE);
    find(
        pattern!(r"^--- .*\n\+\+\+ (?<name>\S+).*\n@@ .*\n([-+]Subproject commit .*\n?)+"),
        SUBMODULE,
    );
    find(
        pattern!(r"^Submodule (?<name>\S+) [0-9a-f]{7,}\.\.\.?[0-9a-f]{7,}.*\n?(  [<>] .*\n)*"),
        SUBMODULE,
    );
    let unshown = concat!(
        r"^((Files|Symbolic links) .* and .* differ|File .* is an? .* while file .* is an? .*",
        r"|\* Unmerged path .*",
        r"|\w+: svn:externals|cvs \w+: .*, no comparison available",
        r"|=== (renamed .* => .*|.*\(properties changed: .*|(added|removed|modified) symlink .*)",
        r"|diff .*\n\d+(,\d+)?[acd]\d+(,\d+)?)$\n?",
    );
    find(pattern!(unshown), UNSHOWN);
    // Mercurial writes this for an empty file, and `git diff -w` for a change of white space.
    let bare = r"^(diff -r [0-9a-f]{12} .*|diff --git .*\nindex .*)\n(?<next>diff (-r|--git) )";
    find(pattern!(bare), UNSHOWN);
    stubs
}

/// The `Only in b/src: new.c` lines of `diff -r`, also as French, German and their like have them.
fn one_sided(text: &[u8]) -> Vec<Stub> {
    let top = |name: &[u8]| name.split_str("/").next().unwrap_or_default().to_vec();
    let names =
        pattern!(r"^(?:---|\*\*\*) (\S+/\S+).*\n(?:\+\+\+|---) (\S+/\S+)").captures_iter(text);
    let (old, new): (BTreeSet<_>, BTreeSet<_>) = names.map(|it| (top(&it[1]), top(&it[2]))).unzip();
    let line = pattern!(
        r"^(Only in|Nur in|Seulement dans|Solo in|S\xc3\xb3lo en|Somente em|Alleen in) (.+?)(?: |\xc2\xa0)?: (.+)$\n?"
    );
    // What an editor, `patch` or version control leaves in a tree is no change of the author's.
    let litter = pattern!(r"(~|\.(orig|rej|swp|bak)|\A(\.git|\.svn|\.hg|\.pc|CVS))\z");
    let stub = |found: Captures| {
        let (side, name) = (top(&found[2]), [&found[2], b"/", &found[3]].concat());
        // A file of the old tree that the source lacks, such as an object file, needs no deleting.
        let is_old = old.contains(&side) && !new.contains(&side);
        let is_stub = (is_old || new.contains(&side)) && !litter.is_match(&found[3]);
        Some((found.get(0)?.range(), ONE_SIDED, is_old.then_some(name))).filter(|_| is_stub)
    };
    line.captures_iter(text).filter_map(stub).collect()
}
