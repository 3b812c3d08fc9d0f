//! The lines in which `diff -r` tells of a difference between two trees without showing it.

use super::omitted::{Stub, UNSHOWN};
use super::{pattern, text};
use crate::patch::diff::{Cursor, Head};
use bstr::ByteSlice;
use regex::bytes::Captures;
use std::collections::BTreeSet;

const ONE_SIDED: &str =
    "this file is in one tree only, and the patch lacks it (`diff -N` includes it)";

/// The folders that were compared, such as `../old/` and `./`: what is left of a file's two names
/// without the path that they share.
fn roots(text: &[u8]) -> BTreeSet<[Vec<u8>; 2]> {
    let (mut cursor, mut roots) = (Cursor::new(text), BTreeSet::new());
    while !cursor.is_done() {
        let start = cursor.at;
        if let Ok(Some(Head { old: Some(old), new: Some(new), .. })) = Head::parse(&mut cursor) {
            let names = [&old, &new].map(|name| Vec::from_iter(name.split_str("/")));
            let ends = names[0][1..].iter().rev().zip(names[1][1..].iter().rev());
            let shared = ends.take_while(|(old, new)| old == new).count();
            let root =
                |parts: Vec<&[u8]>| [&parts[..parts.len() - shared], &[b""]].concat().join(&b'/');
            roots.extend((shared > 0).then(|| names.map(root)));
        }
        cursor.at = cursor.at.max(start + 1);
    }
    roots
}

pub fn stubs(text: &[u8]) -> Vec<Stub> {
    let phrases = r"Only in|Nur in|Seulement dans|Solo in|S\xc3\xb3lo en|Somente em|Alleen in";
    let only_in = pattern!(&format!(r"^(?:{phrases}) (.+?)(?: |\xc2\xa0)?: (.+)$\n?"));
    // Mercurial's `-r` is followed by a revision.
    let command = pattern!(r"^diff (?:-\S+ )*(?:-[A-Za-z]*r[A-Za-z0-9]*|--recursive) ").find(text);
    let command = command.filter(|_| !pattern!(r"^diff -r [0-9a-f]{12} ").is_match(text));
    if command.is_none() && !only_in.is_match(text) {
        return Vec::new();
    }
    let roots = roots(text);
    let first = pattern!(&format!("^{}", text::STRUCTURE)).find(text).map(|it| it.start());
    // What an editor, `patch` or version control leaves in a tree is no change of the author's.
    let litter = pattern!(r"(~|\.(orig|rej|swp|bak)|\A(\.git|\.svn|\.hg|\.pc|CVS))\z");
    let stub = |found: Captures| {
        let range = found.get(0)?.range();
        let [folder, name] = [1, 2].map(|it| found[it].trim_with(|c| c == '\'' || c == '"'));
        let path = [folder, b"/", name].concat();
        let rests = roots.iter().flat_map(|pair| {
            [1, 0].map(|side| Some((path.strip_prefix(&pair[side][..])?, side, pair)))
        });
        let only_if_present = match rests.flatten().min_by_key(|(rest, ..)| rest.len()) {
            // A file of the old tree that the source lacks, such as an object, needs no deleting.
            Some((rest, 0, [_, new])) => Some([new, rest].concat()),
            // Above the first diff, this may be a sentence.
            None if first.is_none_or(|first| range.start < first) => return None,
            _ => None,
        };
        (!litter.is_match(name)).then_some((range, ONE_SIDED, only_if_present))
    };
    let mut stubs: Vec<_> = only_in.captures_iter(text).filter_map(stub).collect();
    if let Some(command) = command {
        let others = translated(text, command.start(), &roots);
        stubs.extend(others.into_iter().filter(|it| !only_in.is_match(&text[it.0.clone()])));
    }
    stubs
}

/// `diff` writes its remarks in the user's language. So any line counts that names one of the
/// `roots` and is no part of a diff, from just above the first `diff` line, at `start`.
fn translated(text: &[u8], start: usize, roots: &BTreeSet<[Vec<u8>; 2]>) -> Vec<Stub> {
    let names_root = |word: &[u8]| {
        let word = word.trim_start_with(|c| c == '\'' || c == '"');
        let path = word.strip_suffix(b":").map_or(word.to_vec(), |it| [it, b"/"].concat());
        roots.iter().flatten().any(|root| path.starts_with(root))
    };
    let is_remark = |line: &&[u8]| {
        !pattern!(r"\A([-+ \t@*!<>\\]|diff |Index: )").is_match(line)
            && line.fields_with(|c| c.is_ascii_whitespace()).any(names_root)
    };
    let above = text[..start].lines_with_terminator().rev().take_while(is_remark);
    let remarks = above.chain(text[start..].lines_with_terminator().filter(is_remark));
    let stub = |line: &[u8]| {
        let at = line.as_ptr().addr() - text.as_ptr().addr();
        (at..at + line.len(), UNSHOWN, None)
    };
    remarks.map(stub).collect()
}
