//! Checks that a hunk which fits is in the place that its author meant, and not in a copy of it.

use super::pattern;
use crate::patch::diff::{Diff, FileDiff, Hunk, Range};
use crate::patch::presence::{self, is_blob};
use crate::patch::tree::Tree;
use crate::patch::{lines, place};
use anyhow::Result;
use bstr::ByteSlice;

/// Whether a place lies in the function that the hunk's `@@` line names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Function {
    Named,
    /// In another one. The text names both.
    Other(String),
    Unknown,
}

/// The name before the first `(` of a line that could open a function, and the line that far.
fn opened_by(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let found = pattern!(r"\A(?:[A-Za-z_$][^(=]*?)??([\w$]+) ?\(").captures(line)?;
    let is_declaration = line.trim_ascii_end().ends_with(b";");
    Some((found.get(1)?.as_bytes(), found.get(0)?.as_bytes())).filter(|_| !is_declaration)
}

/// The function of a hunk that starts at index `at` of `text`, with `leading` lines of context.
pub fn function(text: &[&[u8]], at: usize, leading: usize, heading: &[u8]) -> Function {
    let Some((name, opening)) = opened_by(heading) else { return Function::Unknown };
    let mut is_in_body = false;
    for (index, line) in text[..at + leading].iter().enumerate().rev() {
        is_in_body |= matches!(line.trim_ascii_end(), [.., b'{' | b':']);
        let own = opened_by(line).map(|(own, _)| own);
        // `class Config(object):` may since have become `class Config:`.
        let opens_scope = pattern!(r"\A[A-Za-z_$]\S* .*[:{]\s*\z").is_match(line);
        let has_name = || pattern!(r"[\w$]+").find_iter(line).any(|it| it.as_bytes() == name);
        let is_named = own.map_or_else(|| opens_scope && has_name(), |own| own == name);
        // Some of git's diff drivers take an indented line, such as a method's, for a heading.
        if is_named || line.trim_ascii_start().starts_with(opening) {
            return Function::Named;
        }
        if line.starts_with(b"}") || opens_scope && own.is_none() {
            break;
        }
        // The heading is the last opening above the hunk, so one in its context says nothing.
        if own.is_some() && (index >= at || !is_in_body) {
            break;
        }
        if let Some(own) = own {
            let [name, own] = [name, own].map(|name| name.as_bstr());
            return Function::Other(format!("was made for `{name}`, but fits in `{own}`"));
        }
    }
    Function::Unknown
}

/// A patch with each hunk in its place.
pub struct Placed {
    pub diff: Diff,
    /// Whether a hunk went to its own function, where GNU patch would take a nearer copy.
    pub is_moved: bool,
    pub doubts: Vec<String>,
}

/// Looks again at where the hunks of `diff` go in `tree`, as far as they apply.
pub fn check(diff: &Diff, tree: &Tree) -> Result<Placed> {
    let mut placed = Placed { diff: diff.clone(), is_moved: false, doubts: Vec::new() };
    let mut draft = tree.draft_of(&diff.files);
    for file in &mut placed.diff.files {
        let content = draft.subject(file)?.1.unwrap_or_default().bytes;
        let is_authors = file.head.blobs.as_ref().is_some_and(|(old, _)| is_blob(&content, old));
        let text = lines::of(&content);
        if let (false, Ok(nearest)) = (is_authors, place::all(&text, &file.hunks)) {
            let places = choose(&text, file, &nearest, &mut placed.doubts);
            if places != nearest {
                placed.is_moved = true;
                for (hunk, at) in file.hunks.iter_mut().zip(places) {
                    hunk.old = Range { start: at + usize::from(hunk.old.count > 0), ..hunk.old };
                }
            }
        }
        if draft.apply(file)?.is_err() {
            break;
        }
    }
    Ok(placed)
}

/// Every index at which `hunk` could start. One with no old lines has only its line number.
fn all_places(text: &[&[u8]], hunk: &Hunk, nearest: usize) -> Vec<usize> {
    let before = hunk.before();
    if before.is_empty() {
        return vec![nearest];
    }
    let matching = (0..text.len()).filter(|&at| text[at..].starts_with(&before));
    matching.filter(|&at| place::one(text, hunk, at, 0) == Some(at)).collect()
}

/// The place of each hunk of `file`, given the `nearest` ones.
fn choose(
    text: &[&[u8]],
    file: &FileDiff,
    nearest: &[usize],
    doubts: &mut Vec<String>,
) -> Vec<usize> {
    let hunks = || file.hunks.iter().zip(nearest.iter().copied());
    let all: Vec<_> = hunks().map(|(hunk, at)| all_places(text, hunk, at)).collect();
    let offset = |hunk: &Hunk, at: usize| at as isize - hunk.old.index() as isize;
    // A hunk that fits one place shows how far the file's lines have shifted.
    let certain = hunks().zip(&all).filter(|(_, places)| places.len() == 1);
    let shifts: Vec<_> = certain.map(|((hunk, at), _)| offset(hunk, at)).chain([0]).collect();
    let choose = |(index, (hunk, at)): (usize, (&Hunk, usize))| {
        let function = |at| function(text, at, hunk.context().0, presence::heading(file, hunk));
        let is_expected = all[index].len() == 1 || shifts.contains(&offset(hunk, at));
        let why = match function(at) {
            Function::Other(why) => why,
            _ if is_expected => return at,
            _ => format!("fits {} places, and none at its line number", all[index].len()),
        };
        let named = all[index].iter().filter(|&&at| function(at) == Function::Named);
        if let [&own] = named.collect::<Vec<_>>()[..] {
            return own;
        }
        let (number, path) = (index + 1, file.path().display());
        doubts.push(format!("hunk {number} of {path} {why}; it is laid out at line {}", at + 1));
        at
    };
    hunks().enumerate().map(choose).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_body_of_another_function_speaks_against_a_place() {
        for (above, heading, expected) in [
            ("static int a(int x)\n{\n", "int a(void)", "named"),
            ("static int\na (void)\n{\nout:\n", "a (void)", "named"),
            ("def b():\n    pass\nclass A:\n", "class A(object):", "named"),
            ("class B(C):\n    def a(self):\n", "def a(self):", "named"),
            ("int b(void)\n{\n\ta();\n", "int a(void)", "other"),
            ("void A::b() {\n", "void A::a() {", "other"),
            ("int b(void)\n{\n}\n", "int a(void)", "unknown"),
            ("def b():\n    pass\nclass B:\n", "def a():", "unknown"),
            ("set(B\n", "if(A)", "unknown"),
            ("int b(void)\n{\n", "struct a {", "unknown"),
        ] {
            let text = lines::of(above.as_bytes());
            let found = match function(&text, text.len(), 0, heading.as_bytes()) {
                Function::Named => "named",
                Function::Other(_) => "other",
                Function::Unknown => "unknown",
            };
            assert_eq!(found, expected, "{heading} below {above}");
        }
    }
}
