//! Whether an edit is still in its own function.
//!
//! Two functions with the same body line up with each other as well as with themselves. If upstream
//! adds such a twin, or swaps two, the lines around an edit may be found in the wrong one.

use super::surroundings::{level, parents};
use super::{Fate, Form, Merge, widen};
use crate::patch::bump::text::{self, Edit};
use crate::patch::pattern::pattern;
use crate::patch::presence;
use bstr::ByteSlice;

impl<'a> Merge<'a> {
    /// Makes a clash of each edit that was placed, or found, under another heading than its own.
    pub(super) fn review_twins(&mut self) {
        for (index, edit) in self.edits.iter().enumerate() {
            let Some([mut old, mut new]) = self.headings(edit, &self.fates[index]) else {
                continue;
            };
            // Upstream may rightly take code out of an `if`, or put it in one. Only a place under
            // another `if` in its stead is a twin, as with one for each CPU.
            let has_other = |one: &[&[u8]], other: &[&[u8]]| {
                let is_among =
                    |line: &[u8]| other.iter().any(|it| it.trim_ascii() == line.trim_ascii());
                one.iter().any(|line| is_control(line) && !is_among(line))
            };
            let is_placed = matches!(self.fates[index], Fate::Placed(_));
            if !(is_placed
                && old.len() == new.len()
                && has_other(&old, &new)
                && has_other(&new, &old))
            {
                [&mut old, &mut new].into_iter().for_each(|it| it.retain(|line| !is_control(line)));
            }
            let why = match (self.missing(&old, &new), self.missing(&new, &old)) {
                (Some(own), _) => format!("the patch's place is no longer under `{own}`"),
                (_, Some(other)) => format!("the patch's place would be under `{other}`"),
                _ => continue,
            };
            self.fates[index] = Fate::Clash;
            self.breaches.insert(index, why);
        }
    }

    /// The lines that an edit is indented below, in the base and in the new text.
    fn headings(&self, edit: &Edit, fate: &Fate) -> Option<[Vec<&'a [u8]>; 2]> {
        let [old, new] = match fate {
            Fate::Placed(to) if edit.old.is_empty() => {
                let depth = self.added(edit).iter().find_map(|line| level(line))?;
                [
                    (edit.old.start, depth),
                    (to.at.start, to.lines.iter().find_map(|line| level(line))?),
                ]
            }
            Fate::Placed(to) => {
                let depth = self.removed(edit).iter().find_map(|line| level(line))?;
                let now = self.upstream[to.at.clone()].iter().find_map(|line| level(line))?;
                [(edit.old.start, depth), (to.at.start, now)]
            }
            Fate::Upstream(Form::Verbatim | Form::Similar) => {
                let mut near =
                    widen(&edit.old, 1, self.base.len()).filter(|&at| text::is_code(self.base[at]));
                let (old, new) = near.find_map(|at| Some((at, self.map[at]?)))?;
                [(old, level(self.base[old])?), (new, level(self.upstream[new])?)]
            }
            _ => return None,
        };
        Some([(&self.base, old), (&self.upstream, new)].map(|(lines, (at, depth))| {
            parents(&lines[..at], depth, is_definition).map(|at| lines[at]).collect()
        }))
    }

    /// The outermost of `headings` that `others` lack, although both texts have it just once.
    fn missing(&self, headings: &[&[u8]], others: &[&[u8]]) -> Option<String> {
        let is_missing = |heading: &&&[u8]| {
            let lacks = |is_same: &dyn Fn(&&[u8]) -> bool| {
                let once = |lines: &[&[u8]]| lines.iter().filter(|it| is_same(it)).count() == 1;
                !others.iter().any(is_same) && once(&self.base) && once(&self.upstream)
            };
            // A function keeps its name when its parameters change.
            let names = presence::defined_names(heading);
            lacks(&|line| line.trim_ascii() == heading.trim_ascii())
                || names.as_ref().and_then(|names| names.last()).is_some_and(|name| {
                    lacks(&|line| line.contains_str(name) && presence::defined_names(line) == names)
                })
        };
        let found = headings.iter().rev().filter(|it| !others.contains(it)).find(is_missing)?;
        Some(found.trim_ascii().to_str_lossy().into_owned())
    }
}

/// Whether the last of `lines` may head a body. A lone brace, a label or a whole statement only
/// stands inside one.
fn is_definition(lines: &[&[u8]]) -> bool {
    let [above @ .., line] = lines else { return false };
    let follows_statement = || {
        let before = above.iter().rfind(|line| level(line).is_some());
        before.is_some_and(|line| matches!(line.trim_ascii_end(), [.., b';' | b'{' | b'}']))
    };
    match text::words(line).take(2).collect::<Vec<_>>()[..] {
        [] | [b"case", ..] => false,
        [_] if line.trim_ascii_end().ends_with(b":") => !follows_statement(),
        _ => !line.trim_ascii_end().ends_with(b";"),
    }
}

/// Whether a line opens a condition or a loop.
fn is_control(line: &[u8]) -> bool {
    pattern!(r"(?i)\A[\s}]*(if|ifn?eq|ifn?def|else|elseif|elif|for|foreach|while|switch|do|try)\b")
        .is_match(line)
}
