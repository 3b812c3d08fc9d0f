//! Looks at a file's edits together, after each was judged alone.
//!
//! An `#ifndef` and its `#endif` are two edits. Each may have a good place, and the pair still be
//! reversed, cut in half, or around other code. Such edits become clashes.

use super::{Doubt, Fate, Fit, Form, Merge};
use crate::patch::bump::nesting::{self, Pair, Version};
use crate::patch::bump::text::{self, Edit};
use std::ops::Range;
use std::path::Path;

/// Two edits with at most this many lines between them may be a pair of a kind that only the
/// program knows, such as `lock()` and `unlock()`.
const PAIR_LINES: usize = 30;

/// The file in the old source and in the new: both without the patch, or both with it.
pub(super) struct Versions<'a> {
    pub old: Version<'a>,
    pub new: Version<'a>,
    /// For each edit, its lines in `old`, and where they start in `new` if it has a place.
    pub edits: Vec<(Range<usize>, Option<usize>)>,
    /// For each line of `old` that no edit has, where it is in `new`.
    pub kept: Vec<Option<usize>>,
}

/// The edits that cannot stay as they were placed, and why.
type Breach = (Vec<usize>, String);

/// How the code between two places differs in the new source.
enum Between {
    Same,
    /// A line crossed one of the two places, or none is left between them.
    Crossed,
    /// This line of the new text is like none that was there.
    Grown(usize),
}

impl Merge<'_> {
    /// Makes clashes or doubts of the edits that no longer do together what they did.
    pub fn keep_together(&mut self, path: &Path) {
        let is_settled = |fate: &Fate| {
            !matches!(fate, Fate::Placed(_) | Fate::Upstream(Form::Similar | Form::Copy(..)))
        };
        if self.base == self.upstream || self.fates.iter().all(is_settled) {
            return;
        }
        let patched_text = self.patched.concat();
        let merged_text = self.render(super::Style::Upstream, <[u8]>::to_vec);
        let texts = [self.base_text, &patched_text, self.upstream_text, &merged_text];
        let [base, patched, upstream, merged] = nesting::read(path, texts);
        let (without, with) =
            (self.without_patch(base, upstream), self.with_patch(patched, merged));
        if self.confirm_upstream([&with.old.nesting, &without.new.nesting]) {
            // The merged text has more edits now.
            return self.keep_together(path);
        }
        // The kinds of pair that each edit opens or closes. Changing `if (a) {` to `if (b) {`, or
        // adding a whole block, does neither.
        let shifts = |edit: &Edit| {
            let removed = without.old.nesting.balance(&edit.old);
            nesting::differing(&removed, &with.old.nesting.balance(&edit.new))
        };
        let shifts: Vec<_> = self.edits.iter().map(shifts).collect();

        let (mut breaches, mut doubts) = (self.reordered(&without), Vec::new());
        for versions in [&without, &with] {
            for pair in &versions.old.nesting.pairs {
                let owners = pair.ends.map(|line| versions.owner(line));
                let edits: Vec<_> = owners.into_iter().flatten().collect();
                let is_shifted = edits.iter().any(|&edit| shifts[edit].contains(&*pair.kind));
                if !is_shifted || owners[0] == owners[1] {
                    continue;
                }
                let kind = &pair.kind;
                match versions.follow(pair, owners) {
                    Some(Between::Same) => {}
                    Some(Between::Grown(line)) => {
                        let line = versions.new.lines[line].to_vec();
                        doubts.push((edits[0], Doubt::Encloses(kind.clone(), line)));
                    }
                    Some(Between::Crossed) => breaches.push((
                        edits,
                        format!("code moved into or out of the patch's `{kind}` block"),
                    )),
                    None => breaches.push((
                        edits,
                        format!("the ends of the patch's `{kind}` block no longer pair"),
                    )),
                }
            }
        }
        let strayed = |edit: (usize, _)| Some((vec![edit.0], self.strays(edit, &without, &with)?));
        breaches.extend(self.placed().filter_map(strayed));
        let is_whole = !self.fates.iter().any(|fate| matches!(fate, Fate::Clash | Fate::Gone));
        let all = [&without.old, &with.old, &without.new, &with.new].map(|it| &it.nesting);
        if let Some(broken) = nesting::unpaired(all).filter(|_| is_whole && breaches.is_empty()) {
            let mut edits = Vec::from_iter(0..self.edits.len());
            if shifts.iter().any(|kinds| kinds.contains(&*broken.kind)) {
                edits.retain(|&edit| shifts[edit].contains(&*broken.kind));
            }
            breaches.push((edits, format!("a `{}` block would lose one of its ends", broken.kind)));
        }

        self.doubts.extend(doubts);
        for (edits, why) in breaches {
            for edit in edits {
                if !matches!(self.fates[edit], Fate::Clash | Fate::Gone) {
                    self.fates[edit] = Fate::Clash;
                    self.breaches.insert(edit, why.clone());
                }
            }
        }
    }

    fn without_patch<'t>(&self, old: Version<'t>, new: Version<'t>) -> Versions<'t> {
        let mut edits = Vec::from_iter(self.edits.iter().map(|edit| (edit.old.clone(), None)));
        self.placed().for_each(|(index, to)| edits[index].1 = Some(to.at.start));
        Versions { old, new, edits, kept: self.map.clone() }
    }

    fn with_patch<'t>(&self, old: Version<'t>, new: Version<'t>) -> Versions<'t> {
        let mut edits = Vec::from_iter(self.edits.iter().map(|edit| (edit.new.clone(), None)));
        let mut placed: Vec<_> = self.placed().collect();
        placed.sort_by_key(|(_, to)| (to.at.start, to.at.end));
        // Where each line of upstream's text is in the merged one.
        let (mut merged, mut next) = (Vec::new(), 0);
        for (index, to) in placed {
            let count = to.at.start.saturating_sub(merged.len());
            merged.extend((next..next + count).map(Some));
            merged.resize(merged.len().max(to.at.end), None);
            edits[index].1 = Some(next + count);
            next += count + to.lines.len();
        }
        merged.extend((next..next + self.upstream.len() - merged.len()).map(Some));
        let (mut kept, mut done) = (Vec::new(), 0);
        for edit in &self.edits {
            kept.extend(&self.map[done..edit.old.start]);
            kept.resize(edit.new.end, None);
            done = edit.old.end;
        }
        kept.extend(&self.map[done..]);
        let kept = kept.into_iter().map(|line: Option<usize>| merged[line?]).collect();
        Versions { old, new, edits, kept }
    }

    /// Edits that changed places, or that lie close and were parted by upstream.
    fn reordered(&self, without: &Versions) -> Vec<Breach> {
        let placed: Vec<_> = self.placed().collect();
        let breach = |pair: &[(usize, &super::Placement)]| {
            let [(one, first), (other, second)] = *pair else { return None };
            let old = self.edits[one].old.end..self.edits[other].old.start;
            let why = if second.at.start < first.at.end {
                "two of the patch's edits would change their order"
            } else if old.len() <= PAIR_LINES {
                let are_insertions = first.at.is_empty() && second.at.is_empty();
                let is_snug = (first.fit, second.fit) == (Fit::Snug, Fit::Snug);
                without.separation(old, first.at.end..second.at.start, are_insertions, is_snug)?
            } else {
                return None;
            };
            Some((vec![one, other], why.to_owned()))
        };
        placed.windows(2).filter_map(breach).collect()
    }
}

impl Versions<'_> {
    /// The edit that has this line of `old`.
    fn owner(&self, line: usize) -> Option<usize> {
        let index = self.edits.partition_point(|(lines, _)| lines.end <= line);
        self.edits.get(index).filter(|(lines, _)| lines.contains(&line)).map(|_| index)
    }

    /// What became of the code inside a pair of `old`, whose ends these edits own. None, if the
    /// two ends are no pair in `new`.
    fn follow(&self, pair: &Pair, owners: [Option<usize>; 2]) -> Option<Between> {
        let place = |end: usize| {
            let (lines, start) = &self.edits[owners[end]?];
            Some((*start)? + pair.ends[end] - lines.start)
        };
        let mut pairs = self.new.nesting.pairs.iter().filter(|other| other.kind == pair.kind);
        match [place(0), place(1)] {
            [None, None] => Some(Between::Same),
            [Some(open), Some(close)] => {
                pairs.any(|other| other.ends == [open, close]).then(|| {
                    self.between(pair.ends[0] + 1..pair.ends[1], open + 1..close.max(open + 1))
                })
            }
            // One end is carried, and the other clashes or is taken to be upstream.
            _ if owners.iter().all(Option::is_some) => None,
            // The other end is upstream's line. Braces line up by chance, so its text must do.
            places => {
                let (ours, theirs) = if places[0].is_some() { (0, 1) } else { (1, 0) };
                let is_rewritten = self.kept[pair.ends[theirs]].is_none();
                let key = text::key(self.old.lines[pair.ends[theirs]]);
                let fits = |other: &Pair| {
                    Some(other.ends[ours]) == places[ours]
                        && (is_rewritten || text::key(self.new.lines[other.ends[theirs]]) == key)
                };
                pairs.any(fits).then_some(Between::Same)
            }
        }
    }

    /// How upstream parted two close edits, which had these lines between them, if it did.
    fn separation(
        &self,
        old: Range<usize>,
        new: Range<usize>,
        are_insertions: bool,
        is_snug: bool,
    ) -> Option<&'static str> {
        let sides = [(&self.old, &old), (&self.new, &new)];
        let [was, now] = sides.map(|(version, lines)| version.nesting.balance(lines));
        let jumps = sides.map(|(version, lines)| {
            version.lines[lines.clone()].iter().filter(|line| text::is_jump(line)).count()
        });
        if are_insertions && was.is_empty() && !now.is_empty() {
            Some("two of the patch's edits would no longer be in one block")
        } else if are_insertions && was.is_empty() && jumps[1] > jumps[0] {
            Some("upstream added a way out between two of the patch's edits")
        } else if !is_snug && matches!(self.between(old, new), Between::Crossed) {
            Some("code moved into or out of the lines between two of the patch's edits")
        } else {
            None
        }
    }

    /// Compares the code in these lines of `old` and of `new`.
    fn between(&self, old: Range<usize>, new: Range<usize>) -> Between {
        // For each line of code, how many more `new` has than `old`: inside, and outside.
        let mut gains = std::collections::HashMap::<_, [isize; 2]>::new();
        for (version, inside, step) in [(&self.old, &old, -1), (&self.new, &new, 1)] {
            for (at, line) in
                version.lines.iter().enumerate().filter(|(_, line)| text::is_code(line))
            {
                gains.entry(line.trim_ascii()).or_default()[usize::from(!inside.contains(&at))] +=
                    step;
            }
        }
        let has_code = |lines: &[&[u8]]| lines.iter().any(|line| text::is_code(line));
        let is_emptied =
            has_code(&self.old.lines[old.clone()]) && !has_code(&self.new.lines[new.clone()]);
        if is_emptied
            || gains.values().any(|[inside, outside]| *inside != 0 && inside + outside == 0)
        {
            return Between::Crossed;
        }
        let gain = |line: &[u8]| gains.get(line.trim_ascii()).map_or(0, |[inside, _]| *inside);
        let mut lost: Vec<_> = self.old.lines[old].iter().filter(|it| gain(it) < 0).collect();
        let mut is_rewrite = |line: &[u8]| {
            let alike = |old: &&&[u8]| text::likeness(text::words(old), text::words(line)) >= 0.5;
            lost.iter().position(alike).map(|at| lost.remove(at)).is_some()
        };
        let mut gained = new.filter(|&at| gain(self.new.lines[at]) > 0);
        gained.find(|&at| !is_rewrite(self.new.lines[at])).map_or(Between::Same, Between::Grown)
    }
}
