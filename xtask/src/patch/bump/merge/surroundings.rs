//! Whether an edit's lines still stand in the construct that they were written for.

use super::together::Versions;
use super::{Fit, Merge, Placement};
use crate::patch::bump::nesting::{self, Pair, Version};
use crate::patch::bump::text;
use crate::patch::lines::margin;
use crate::patch::pattern::pattern;

impl Merge<'_> {
    /// Why the edit with this index would stand in another construct at `to`, if it would.
    pub(super) fn strays(
        &self,
        (index, to): (usize, &Placement),
        without: &Versions,
        with: &Versions,
    ) -> Option<String> {
        let edit = &self.edits[index];
        let (old, new) = (edit.new.start, with.edits[index].1?);
        let above = [&with.old.lines[..old], &with.new.lines[..new]];
        // Between its two old neighbours, an edit goes wherever they went. Next to a line that
        // upstream changed, it may come to follow a statement of another kind.
        let is_adjacent = to.fit == Fit::Adjacent && (edit.old.is_empty() || edit.new.is_empty());
        if is_adjacent && hold_on_next(above[0]) != hold_on_next(above[1]) {
            return Some("upstream changed how the line above leads to the patch's".to_owned());
        }
        let below = [&with.old.lines[edit.new.end..], &with.new.lines[new + to.lines.len()..]];
        let own = Vec::from_iter(to.lines.iter().map(Vec::as_slice));
        if takes_continuation(&own, below) {
            return Some("upstream now continues the statement below the patch's lines".to_owned());
        }
        if is_adjacent && edit.old.is_empty() {
            let now = &self.upstream[self.gap(&edit.old).1.start.min(to.at.start)..to.at.start];
            if is_parted(&self.base[..edit.old.start], now, &own) {
                return Some("upstream put code between the patch's and the line above".to_owned());
            }
        }
        let last = to.lines.iter().rfind(|line| !text::is_blank(line))?;
        let depth = |version: &Version, line, kind: &str| {
            version.nesting.around(line).filter(|pair| pair.kind == kind).count()
        };
        let is_deeper = |kind: &str| depth(&with.new, new, kind) > depth(&with.old, old, kind);
        let inside =
            |kind| format!("the patch's lines would be inside upstream's new `{kind}` block");
        let mut kinds = with.new.nesting.around(new).map(|pair| pair.kind.as_str());
        if let Some(kind) = kinds.find(|kind| nesting::is_opaque(kind) && is_deeper(kind)) {
            return Some(inside(kind));
        }
        if !is_adjacent {
            return None;
        }
        // An insertion could go on either side of a block's end that upstream put at its place.
        let (was, now) = self.gap(&edit.old);
        let (was, now) = (without.old.nesting.balance(&was), without.new.nesting.balance(&now));
        let shifted = nesting::differing(&was, &now);
        if let Some(kind) = shifted.iter().find(|kind| is_deeper(kind)) {
            return Some(inside(kind));
        }
        let is_left = |pair: &&Pair| {
            let opens_at = |line| with.new.nesting.around(new).any(|it| it.ends[0] == line);
            shifted.contains(&*pair.kind) && with.kept[pair.ends[0]].is_some_and(|at| !opens_at(at))
        };
        if let Some(pair) = with.old.nesting.around(old).find(is_left) {
            return Some(format!("the patch's lines would be outside their `{}` block", pair.kind));
        }
        // Where indentation nests, as in Python and YAML, deeper lines belong to the line above.
        let first = to.lines.iter().find_map(|line| level(line))?;
        let [was, now] = above.map(|lines| {
            lines.iter().rposition(|line| level(line).is_some_and(|level| level < first))
        });
        if was.and_then(|line| with.kept[line]).is_some_and(|line| Some(line) != now) {
            return Some("the patch's lines would stand under another heading or key".to_owned());
        }
        let [was, now] = below.map(|lines| lines.iter().find_map(|line| level(line)));
        (now > was && now > level(last).or(Some(first)))
            .then(|| "the patch's lines would split a statement that upstream extended".to_owned())
    }
}

/// How deep a line of code is by its indentation. A `[section]` is above all other lines.
pub(super) fn level(line: &[u8]) -> Option<usize> {
    let is_code = !text::is_blank(line) && !text::is_comment(line) && !line.starts_with(b"#");
    is_code.then(|| if line.starts_with(b"[") { 0 } else { margin(line).len() + 1 })
}

/// The indexes of the lines that a line of this `depth`, after those `above`, is indented below,
/// from the nearest. `counts` is given the text up to such a line, and may rule it out.
pub(super) fn parents<'a>(
    above: &'a [&[u8]],
    mut depth: usize,
    counts: fn(&[&[u8]]) -> bool,
) -> impl Iterator<Item = usize> + 'a {
    (0..above.len()).rev().filter(move |&at| {
        // This test is the quickest, and rules out nearly every line.
        if depth <= 1 && above[at][0] != b'[' {
            return false;
        }
        let level = level(above[at]).filter(|level| *level < depth && counts(&above[..=at]));
        depth = level.unwrap_or(depth);
        level.is_some()
    })
}

/// Whether a line goes on with the statement before it, as `else` does with an `if`.
fn continues(line: &[u8]) -> bool {
    let keyword = r"\A\s*((else|elif|elsif|catch|except|finally|rescue|ensure)\b|while\b.*\)\s*;\s*\z|&&|\|\||\.\w+\()";
    pattern!(keyword).is_match(line)
}

/// Whether an `else` or the like that upstream added would come to follow the edit's `own` lines,
/// instead of its `if`. `below` has what follows the edit in the old text and in the new.
fn takes_continuation(own: &[&[u8]], below: [&[&[u8]]; 2]) -> bool {
    let [was, now] = below.map(|lines| lines.iter().find(|line| level(line).is_some()));
    let Some(now) = now.filter(|now| continues(now) && !was.is_some_and(|was| continues(was)))
    else {
        return false;
    };
    // Lines that are all deeper than the `else` are in the body of its `if`.
    own.is_empty() || own.iter().filter_map(|line| level(line)).any(|own| Some(own) <= level(now))
}

/// Whether an insertion would be parted from the line that it directly follows, the last of
/// `above`. Upstream rewrote that line, and has `now` from there to the insertion. What it added
/// may end a table, as `NULL,` does, or free what the insertion uses.
fn is_parted(above: &[&[u8]], now: &[&[u8]], own: &[&[u8]]) -> bool {
    let (Some(old), Some(first)) = (above.last(), own.first()) else { return false };
    let code = Vec::from_iter(now.iter().filter(|line| level(line).is_some()));
    let Some((last, earlier)) = code.split_last().filter(|_| !text::is_blank(first)) else {
        return false;
    };
    let alike = |new: &[u8]| text::likeness(text::words(old), text::words(new));
    // A deeper line is only the rest of the rewritten one.
    let is_rewrite = |line: &&&[u8]| {
        alike(line) >= 0.5 && alike(line) > alike(last) && level(last) <= level(line)
    };
    continues(first) || text::is_code(old) && text::is_code(last) && earlier.iter().any(is_rewrite)
}

/// Whether the last of `lines` is continued on the next line, whether it takes the next statement
/// for its body, as `if (a)` does, and whether it keeps that statement from being reached, as a
/// `return` does, or the `NULL,` at the end of a table.
fn hold_on_next(lines: &[&[u8]]) -> [bool; 3] {
    let is_continued = lines.last().is_some_and(|line| line.trim_ascii_end().ends_with(b"\\"));
    let code = lines.iter().rfind(|line| level(line).is_some()).copied().unwrap_or_default();
    let takes_body = pattern!(r"\A[\s}]*(else|(else )?(if|for|while) \(.*\))\s*\z").is_match(code);
    let sentinel = r"\A\s*((NULL|nullptr|\w+_(END|LAST|MAX|COUNT|SENTINEL))\s*,?|\{(\s|,|0|NULL|nullptr|/\*.*\*/)*\}\s*,)\s*(/[/*].*\s*)?\z";
    let jumps = text::is_jump(code) && text::words(code).next() != Some(b"if");
    [is_continued, takes_body, jumps || pattern!(sentinel).is_match(code)]
}
