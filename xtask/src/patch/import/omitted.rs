//! What a diff says has changed, but does not carry. GNU patch passes over all of these lines.

use super::paths::Mapping;
use super::piece::{Piece, SEVERAL};
use super::{mail, pattern, recursive, text};
use crate::catalog::Stack;
use crate::catalog::stack::Patch;
use crate::patch::apply;
use crate::patch::diff::path_of;
use crate::patch::source::Source;
use crate::patch::tree::Tree;
use crate::refuse;
use anyhow::Result;
use bstr::ByteSlice;
use regex::bytes::Regex;
use std::ops::Range;
use std::path::Path;

pub const STUBS: &str = "lines that carry no change";

const BINARY: &str = "this file is binary, and the patch lacks its content (`git diff --binary`, \
    `hg diff --git` and `diff -a` include it)";
const COPIED: &str = "this file is moved, copied or empty, and the patch lacks it \
    (`svn diff --git` includes it)";
const SUBMODULE: &str = "this submodule moves to another commit, and the patch lacks its changes";
pub const UNSHOWN: &str = "the patch names this change, but has no unified diff of it";

#[derive(Clone, Debug)]
pub struct Omission {
    /// The line, and what is missing.
    pub description: String,
    /// A name as the diff writes it, if the omission is harmless where the source lacks that.
    only_if_present: Option<Vec<u8>>,
}

impl Omission {
    pub fn matters(&self, mapping: &Mapping, source: &Source, tree: &Tree) -> bool {
        let is_new = |path: &Path| tree.changes.keys().any(|changed| changed.starts_with(path));
        self.matters_if(mapping, |path| source.has(path) || is_new(path))
    }

    /// `has` says whether the source has a file or a folder.
    fn matters_if(&self, mapping: &Mapping, has: impl Fn(&Path) -> bool) -> bool {
        let Some(name) = &self.only_if_present else { return true };
        // git's `Submodule` line has no prefix before the name.
        let paths = [mapping.strip, 0].into_iter().filter_map(|strip| path_of(name, strip).ok());
        let mut paths = paths.map(|path| mapping.folder.join(path)).peekable();
        paths.peek().is_none() || paths.any(|path| has(&path))
    }
}

/// Refuses a patch of a stack if an import would stop for a change that it names and lacks. `has`
/// says whether the source has a file or a folder.
pub fn require_complete(stack: &Stack, patch: &Patch, has: impl Fn(&Path) -> bool) -> Result<()> {
    let whole = Piece::of_file(patch.bytes.clone(), None);
    let mapping = Mapping::plain(patch.entry.strip);
    for message in mail::split(&whole.text) {
        let (_, omissions) = take(whole.without(SEVERAL, message.to_vec()));
        if let Some(it) = omissions.iter().find(|it| it.matters_if(&mapping, &has)) {
            refuse!("{}: {}: {}", apply::place(stack, patch), patch.entry.name, it.description; "if that change is not wanted, delete its lines from the patch; else drop the patch, and bring a whole one in with `oxcart patch import`");
        }
    }
    Ok(())
}

/// A stub's place in the text, what it means, and [`Omission::only_if_present`].
pub type Stub = (Range<usize>, &'static str, Option<Vec<u8>>);

/// `piece` without the lines that only name a change, and what those lines named.
pub fn take(piece: Piece) -> (Piece, Vec<Omission>) {
    let mut stubs = [plain_stubs(&piece.text), recursive::stubs(&piece.text)].concat();
    // A commit's message may show the output of `diff`, to tell of a fault.
    let first_diff = pattern!(&format!("^{}", text::STRUCTURE)).find(&piece.text);
    // In a diff of the old, normal form, `---` follows a line that starts with `<`.
    let header = &piece.text[..first_diff.map_or(0, |diff| diff.start())];
    let message_end = pattern!(r"^([^<\\\n].*)?\n---$").find(header).map_or(0, |rule| rule.end());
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
        r"|\* Unmerged path .*|Common subdirectories: .* and .*",
        r"|\w+: svn:(externals|executable|special)|cvs \w+: .*, no comparison available",
        r"|=== (renamed .* => .*|.*\(properties changed: .*|(added|removed|modified) symlink .*)",
        r"|(diff .*\n)?\d+(,\d+)?[acd]\d+(,\d+)?(\n([<>\\].*|---$))+)$\n?",
    );
    find(pattern!(unshown), UNSHOWN);
    // Mercurial writes this for an empty file, and `git diff -w` for a change of white space.
    let bare = r"^(diff -r [0-9a-f]{12} .*|diff --git .*\nindex .*)\n(?<next>diff (-r|--git) )";
    find(pattern!(bare), UNSHOWN);
    stubs
}
