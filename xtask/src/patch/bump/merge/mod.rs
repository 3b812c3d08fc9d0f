//! Carries one file's edits to upstream's new text, and says what became of each.
//!
//! A three-way merge stops wherever two changes touch, and cannot say that a change is there
//! already. Here each edit is judged alone, and then `together` checks them as a whole.

mod equal;
mod locate;
mod present;
mod removal;
mod render;
mod surroundings;
mod together;
mod twins;

pub use render::{Clash, Style, first_marker};

use super::text::{self, Edit};
use crate::patch::lines;
use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// How far an edit's place has to be looked for, from the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The lines on both sides are as they were.
    Snug,
    Adjacent,
    Reindented,
    Moved,
}

#[derive(Clone, Debug)]
pub struct Placement {
    /// The lines of the new text that go.
    pub at: Range<usize>,
    pub lines: Vec<Vec<u8>>,
    pub fit: Fit,
}

/// How the new text has an edit.
#[derive(Clone, Debug)]
pub enum Form {
    /// Letter for letter, at its place.
    Verbatim,
    /// In lines that look like it, or in code that moved.
    Similar,
    /// From this line on, although the edit has this place too.
    Copy(usize, Placement),
}

#[derive(Clone, Debug)]
pub enum Fate {
    Placed(Placement),
    /// The new text has the edit.
    Upstream(Form),
    /// The edit only deletes, and its lines went together with those around them.
    Gone,
    /// The edit is of blank lines alone, and has no place.
    Void,
    Clash,
}

/// What is wrong with an edit that has a place.
#[derive(Clone, Debug)]
pub enum Doubt {
    /// The same block, or most of it, starts at this line of the new text.
    Twice(usize),
    /// The edit defines a name that upstream has come to define too, at this line.
    Redefined(String, usize),
    /// The edit uses a name that upstream removed from the file.
    Vanished(String),
    /// The edit is one end of a block of this kind, in which upstream put this line.
    Encloses(String, Vec<u8>),
}

pub struct Merge<'a> {
    base: Vec<&'a [u8]>,
    patched: Vec<&'a [u8]>,
    pub upstream: Vec<&'a [u8]>,
    base_text: &'a [u8],
    pub upstream_text: &'a [u8],
    /// For each line of `base`, where it is in `upstream`.
    map: Vec<Option<usize>>,
    /// The same, with white space ignored.
    loose_map: OnceCell<Vec<Option<usize>>>,
    /// The [`Self::gains`] of whole lines, without their margins.
    line_gains: OnceCell<HashMap<&'a [u8], isize>>,
    pub edits: Vec<Edit>,
    /// One for each edit.
    pub fates: Vec<Fate>,
    /// By the index of the edit.
    pub doubts: Vec<(usize, Doubt)>,
    /// Why an edit that had a place, or seemed to be upstream, clashes all the same, by its index.
    pub breaches: BTreeMap<usize, String>,
}

impl<'a> Merge<'a> {
    /// The patch turns `base_text` into `patched`, and the new version has `upstream_text`.
    pub fn new(base_text: &'a [u8], patched: &'a [u8], upstream_text: &'a [u8]) -> Self {
        let [base, patched, upstream] = [base_text, patched, upstream_text].map(lines::of);
        let mut merge = Self {
            map: text::align(&base, &upstream),
            loose_map: OnceCell::new(),
            line_gains: OnceCell::new(),
            edits: text::edits(&base, &patched),
            fates: Vec::new(),
            doubts: Vec::new(),
            breaches: BTreeMap::new(),
            base,
            patched,
            upstream,
            base_text,
            upstream_text,
        };
        merge.fates = merge.edits.iter().map(|edit| merge.judge(edit)).collect();
        if merge.base != merge.upstream {
            merge.review_twins();
        }
        merge.separate();
        (0..merge.edits.len()).for_each(|index| merge.review(index));
        merge.review_moves();
        merge.review_removals();
        merge
    }

    fn judge(&self, edit: &Edit) -> Fate {
        if let Some(placement) = self.snug(edit) {
            return Fate::Placed(placement);
        }
        if self.is_verbatim(edit) {
            return Fate::Upstream(Form::Verbatim);
        }
        if self.is_upstream(edit) {
            return Fate::Upstream(Form::Similar);
        }
        let placement = self.moved(edit).or_else(|| self.reindented(edit));
        match placement.or_else(|| self.adjacent(edit).filter(|_| !self.has_rival(edit))) {
            Some(placement) => Fate::Placed(placement),
            None if self.changed(edit).all(text::is_blank) => Fate::Void,
            None if self.is_gone(edit) => Fate::Gone,
            None => Fate::Clash,
        }
    }

    /// Two edits cannot have the same lines. Nor can one hunk be carried if upstream moved a part
    /// of it to another depth, as under a new condition.
    fn separate(&mut self) {
        let mut places: Vec<_> = self.placed().map(|(index, to)| (to.at.clone(), index)).collect();
        places.sort_by_key(|(at, _)| (at.start, at.end));
        for pair in places.windows(2).filter(|pair| pair[0].0.end > pair[1].0.start) {
            pair.iter().for_each(|(_, index)| self.fates[*index] = Fate::Clash);
        }
        let shifted: Vec<_> =
            self.placed().map(|(index, to)| (index, to.fit == Fit::Reindented)).collect();
        for pair in shifted.windows(2) {
            let (one, other) = (pair[0].0, pair[1].0);
            if pair[0].1 != pair[1].1 && self.edits[other].old.start <= self.edits[one].old.end + 3
            {
                (self.fates[one], self.fates[other]) = (Fate::Clash, Fate::Clash);
            }
        }
    }

    /// Each edit that has a place, by its index.
    pub fn placed(&self) -> impl Iterator<Item = (usize, &Placement)> {
        self.fates.iter().enumerate().filter_map(|(index, fate)| match fate {
            Fate::Placed(placement) => Some((index, placement)),
            _ => None,
        })
    }

    pub fn removed(&self, edit: &Edit) -> &[&'a [u8]] {
        &self.base[edit.old.clone()]
    }

    pub fn added(&self, edit: &Edit) -> &[&'a [u8]] {
        &self.patched[edit.new.clone()]
    }

    /// The lines of the base that the edit's hunk would show.
    pub fn context(&self, edit: &Edit) -> &[&'a [u8]] {
        &self.base[widen(&edit.old, 3, self.base.len())]
    }

    pub fn changed(&self, edit: &Edit) -> impl Iterator<Item = &'a [u8]> {
        self.removed(edit).iter().chain(self.added(edit)).copied()
    }

    /// For each of the `parts` of the lines that upstream changed, such as their words, how many
    /// more times the new text has it than the base.
    fn gains<Parts>(&self, parts: impl Fn(&'a [u8]) -> Parts) -> HashMap<&'a [u8], isize>
    where
        Parts: IntoIterator<Item = &'a [u8]>,
    {
        let mut is_new = vec![true; self.upstream.len()];
        self.map.iter().flatten().for_each(|&at| is_new[at] = false);
        let lost = self.base.iter().zip(&self.map).filter(|(_, at)| at.is_none());
        let new = self.upstream.iter().zip(is_new).filter(|(_, is_new)| *is_new);
        let mut gains = HashMap::new();
        for (line, step) in lost.map(|(line, _)| (line, -1)).chain(new.map(|(line, _)| (line, 1))) {
            parts(line).into_iter().for_each(|part| *gains.entry(part).or_default() += step);
        }
        gains
    }

    /// Widens lines of the base to the nearest ones that upstream kept, on both sides.
    /// Returns them, and what upstream has in their place.
    fn gap(&self, lines: &Range<usize>) -> (Range<usize>, Range<usize>) {
        let kept = |line: usize| Some((line, self.map[line]?));
        let before = (0..lines.start).rev().find_map(kept);
        let before = before.map_or((0, 0), |(old, new)| (old + 1, new + 1));
        let after = (lines.end..self.base.len()).find_map(kept);
        let after = after.unwrap_or((self.base.len(), self.upstream.len()));
        (before.0..after.0, before.1..after.1)
    }
}

/// `lines` and up to `by` more on each side, in a text of `length` lines.
fn widen(lines: &Range<usize>, by: usize, length: usize) -> Range<usize> {
    lines.start.saturating_sub(by)..(lines.end + by).min(length)
}

#[cfg(test)]
mod tests {
    use super::{Merge, Style, first_marker};
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    fn line() -> impl Strategy<Value = String> {
        let common = [
            "\n",
            "{\n",
            "}\n",
            "  }\n",
            "  a = b;\n",
            "\ta = b;\r\n",
            "// Why.\n",
            "end",
            "#if A\n",
            "#else\n",
            "#endif\n",
            "/*\n",
            "*/\n",
        ];
        prop_oneof![select(common.to_vec()).prop_map(String::from), " {0,2}[a-d]{3}\\(\\);\n"]
    }

    /// Where to cut, how many lines, and what to put there.
    fn edits() -> impl Strategy<Value = Vec<(Index, usize, Vec<String>)>> {
        prop::collection::vec(
            (any::<Index>(), 0..4usize, prop::collection::vec(line(), 0..4)),
            0..5,
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_merge_has_markers_only_for_clashes(
            base in prop::collection::vec(line(), 0..30),
            sides in [edits(), edits()],
        ) {
            let [patched, upstream] = sides.map(|edits| {
                let mut lines = base.clone();
                for (at, count, new) in edits {
                    let at = at.index(lines.len() + 1);
                    lines.splice(at..lines.len().min(at + count), new);
                }
                lines.concat().into_bytes()
            });
            let base = base.concat().into_bytes();
            let mut merge = Merge::new(&base, &patched, &upstream);
            merge.keep_together("a.c".as_ref());
            let [merged, marked] = [Style::Upstream, Style::Markers].map(|it| merge.render(it, <[u8]>::to_vec));
            prop_assert_eq!(first_marker(&marked).is_none(), merge.clashes().is_empty());
            prop_assert!(upstream != base || merged == patched);
        }
    }
}
