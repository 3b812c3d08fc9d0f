//! Whether upstream's own form of an edit does what the edit does.
//!
//! `present` finds lines that look like an edit's. They may yet be in a comment, under another
//! condition, or after the statement that they were to guard. Dropping the edit would then lose it.

use super::surroundings::{level, parents};
use super::{Doubt, Fate, Form, Merge, widen};
use crate::patch::bump::nesting::Nesting;
use crate::patch::bump::text::{self, Edit};
use crate::patch::pattern::pattern;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// The patched text or the new one.
#[derive(Clone, Copy)]
struct Side<'a> {
    lines: &'a [&'a [u8]],
    nesting: &'a Nesting,
}

/// A token of code, and the index of its line.
type Token<'a> = (&'a [u8], usize);

impl<'a> Side<'a> {
    /// The code in these lines, without comments and layout. A string, a path or an option is one
    /// token, since a space in it matters.
    fn tokens(self, lines: Range<usize>) -> Vec<Token<'a>> {
        let token = pattern!(r#""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|/\*.*?(\*/|$)|->|[\w./$-]+|\S"#);
        let comments = self.nesting.pairs.iter().filter(|pair| pair.kind == "/*");
        let comments: Vec<_> = comments.filter(|pair| pair.ends[0] < pair.ends[1]).collect();
        let mut tokens = Vec::new();
        for at in lines.filter(|&at| !comments.iter().any(|pair| pair.encloses(at))) {
            let line = self.lines[at];
            for found in token.find_iter(line) {
                let (before, rest) = line.split_at(found.start());
                let is_apart = before.last().is_none_or(|byte| b" \t;,".contains(byte));
                match found.as_bytes() {
                    [b'/', b'*', ..] if is_apart => {}
                    [b'/' | b'#', ..] if is_apart && text::is_comment(rest) => break,
                    b"\\" if rest.trim_ascii() == b"\\" => {}
                    code => tokens.push((code, at)),
                }
            }
        }
        tokens
    }

    /// The lines that `line` stands under: those that open a block around it, and those that it is
    /// indented below, such as an `if` without braces, a make target or a `[section]`.
    fn headings(self, line: usize) -> BTreeSet<usize> {
        // All that matters of a lone `}` or `#endif` is what it closes, after however many branches.
        let opener = |&line: &usize| {
            let mut pairs = self.nesting.pairs.iter();
            Some(pairs.find(|pair| pair.ends[0] < line && pair.ends[1] == line)?.ends[0])
        };
        if !text::is_substantive(self.lines[line])
            && let Some(first) = std::iter::successors(opener(&line), opener).last()
        {
            return BTreeSet::from([first]);
        }
        let mut headings = BTreeSet::from_iter(self.nesting.around(line).map(|pair| pair.ends[0]));
        // A directive has no depth of its own, so it is as deep as the code after it.
        let depth = self.lines[line..].iter().find_map(|line| level(line)).unwrap_or(0);
        headings.extend(parents(&self.lines[..line], depth, |_| true));
        headings
    }
}

/// Where an edit's lines are looked for in the new text.
struct Search {
    region: Range<usize>,
    /// The headings, in the patched text and in the new, that are above the code on both sides of
    /// the edit. If upstream wraps all of that in a new block, the edit goes along.
    shared: [BTreeSet<usize>; 2],
}

impl Merge<'_> {
    /// Takes back [`Fate::Upstream`] where upstream's lines only look like the edit's. The nestings
    /// are those of the patched text and of the new one. Says whether an edit got a place.
    pub(super) fn confirm_upstream(&mut self, [ours, theirs]: [&Nesting; 2]) -> bool {
        let sides = [
            Side { lines: &self.patched, nesting: ours },
            Side { lines: &self.upstream, nesting: theirs },
        ];
        let mut is_placed = false;
        for (index, edit) in self.edits.iter().enumerate() {
            match &self.fates[index] {
                Fate::Upstream(Form::Similar | Form::Copy(..)) if self.is_equal(edit, sides) => {}
                Fate::Upstream(Form::Similar) => {
                    let why = "upstream has lines like the patch's, but not as the same code in \
                               the same block and order";
                    self.fates[index] = Fate::Clash;
                    self.breaches.insert(index, why.to_owned());
                }
                Fate::Upstream(Form::Copy(line, placement)) => {
                    // To include a header twice does no harm.
                    let is_import = is_only_imports(self.added(edit));
                    self.doubts.extend((!is_import).then_some((index, Doubt::Twice(*line))));
                    self.fates[index] = Fate::Placed(placement.clone());
                    is_placed = true;
                }
                _ => {}
            }
        }
        is_placed
    }

    fn is_equal(&self, edit: &Edit, sides: [Side; 2]) -> bool {
        if sides[0].tokens(edit.new.clone()).is_empty() || self.went_along(edit) {
            return true;
        }
        let [above, below] = self.neighbours(edit);
        let image = |line: Option<usize>| self.map[line?];
        let around = |side: Side, lines: [Option<usize>; 2]| match lines {
            [Some(above), Some(below)] => &side.headings(above) & &side.headings(below),
            _ => BTreeSet::new(),
        };
        let region =
            image(above).map_or(0, |at| at + 1)..image(below).unwrap_or(self.upstream.len());
        let shared = [
            around(sides[0], [above, below].map(|line| self.in_patched(line?))),
            around(sides[1], [above, below].map(image)),
        ];
        let rewritten = above.map_or(0, |at| at + 1)..below.unwrap_or(self.base.len());
        let found = self.find(edit, sides, &Search { region: region.clone(), shared });
        found.is_some_and(|found| self.keeps_order(edit, rewritten, region, found))
            || self.is_anywhere(edit, sides)
    }

    /// Whether upstream moved the code around the edit, and has the edit there.
    fn went_along(&self, edit: &Edit) -> bool {
        let context = widen(&edit.old, 2, self.base.len()).filter(|at| !edit.old.contains(at));
        let context: Vec<_> = context.filter(|&at| text::is_code(self.base[at])).collect();
        !context.is_empty()
            && context.iter().all(|&at| self.map[at].is_none())
            && self.sole_copy(&self.patched, widen(&edit.new, 2, self.patched.len())).is_some()
    }

    /// Whether the edit adds only imports, or only whole functions and types, and upstream has them
    /// under the same headings. Unlike that of statements, their order does not matter.
    fn is_anywhere(&self, edit: &Edit, sides: [Side; 2]) -> bool {
        let added = self.added(edit);
        let defining = Vec::from_iter(text::definitions(added).into_iter().map(|(at, _)| at));
        // A function's return type may have a line of its own, above its name.
        let is_free = |(at, line): (usize, &&[u8])| match line[0] {
            _ if !text::is_code(line) || text::is_import(line) => true,
            b' ' | b'\t' => defining.first().is_some_and(|&first| first < at),
            b'#' => false,
            _ => defining.contains(&at) || defining.contains(&(at + 1)) && !line.contains(&b'('),
        };
        let Some(first) = added.iter().find(|line| text::is_code(line)) else { return false };
        let has_all = |start: usize| {
            let region = widen(&(start..start + 1), 2 * added.len(), self.upstream.len());
            self.find(edit, sides, &Search { region, shared: Default::default() }).is_some()
        };
        added.iter().enumerate().all(is_free)
            && (0..self.upstream.len()).filter(|&at| self.upstream[at] == *first).any(has_all)
    }

    /// Where a line of the base is in the patched text, unless the patch removes it.
    fn in_patched(&self, line: usize) -> Option<usize> {
        match self.edits.iter().rfind(|edit| edit.old.start <= line) {
            Some(edit) => Some(edit.new.end + line.checked_sub(edit.old.end)?),
            None => Some(line),
        }
    }

    /// The nearest lines of code in the base, above and below the edit, that both sides kept. A
    /// line that the edit also adds will not do: upstream's copy of either may be the kept one.
    fn neighbours(&self, edit: &Edit) -> [Option<usize>; 2] {
        let is_kept = |&at: &usize| {
            self.map[at].is_some()
                && text::is_code(self.base[at])
                && self.in_patched(at).is_some()
                && !self.added(edit).contains(&self.base[at])
        };
        [(0..edit.old.start).rfind(is_kept), (edit.old.end..self.base.len()).find(is_kept)]
    }

    /// The lines of the new text that hold the edit's code, if each of its lines is there, in order
    /// and under the same headings. Upstream may have wrapped them anew, or put more between them.
    fn find(&self, edit: &Edit, sides: [Side; 2], search: &Search) -> Option<Range<usize>> {
        let ours = sides[0].tokens(widen(&edit.new, 3, self.patched.len()));
        let theirs = sides[1].tokens(search.region.clone());
        // For each line of the edit that was found, where it is in the new text.
        let mut found = HashMap::new();
        let (mut start, mut next) = (0, 0);
        for line in ours.chunk_by(|one, other| one.1 == other.1) {
            let (own, at) = (start, line[0].1);
            start += line.len();
            if !edit.new.contains(&at) {
                continue;
            }
            let fits = |&from: &usize| {
                // All of upstream's lines must match, or `if (debug) check();` would pass for
                // `check();`.
                let [first, last] = [from, from + line.len() - 1].map(|index| theirs[index].1);
                let lead = theirs[..from].iter().rev().take_while(|it| it.1 == first).count();
                let whole = theirs[from - lead..].iter().take_while(|it| it.1 <= last);
                let same = |(index, token): (usize, &Token)| {
                    ours.get(own - lead + index).is_some_and(|it| it.0 == token.0)
                };
                // What follows the line before it, at its own depth, is in that line's blocks.
                let follows = from == next
                    && !found.is_empty()
                    && level(self.patched[at]) == level(self.upstream[first]);
                lead <= own
                    && whole.enumerate().all(same)
                    && (lead > 0
                        || follows
                        || self.same_headings([at, first], sides, search, &found))
            };
            let from = (next..(theirs.len() + 1).checked_sub(line.len())?).find(fits)?;
            found.insert(at, theirs[from].1);
            next = from + line.len();
        }
        Some(*found.values().min()?..theirs[next - 1].1 + 1)
    }

    /// Whether a line of the patched text and one of the new stand under the same headings.
    fn same_headings(
        &self,
        lines: [usize; 2],
        sides: [Side; 2],
        search: &Search,
        found: &HashMap<usize, usize>,
    ) -> bool {
        let [ours, theirs] = [0, 1].map(|it| &sides[it].headings(lines[it]) - &search.shared[it]);
        let same = |(&ours, &theirs): (&usize, &usize)| {
            let in_base = || (0..self.base.len()).find(|&at| self.in_patched(at) == Some(ours));
            // Upstream may have rewritten the heading in its place, as when it renames a function.
            let is_rewritten =
                |at: usize| self.map[at].is_none() && self.gap(&(at..at + 1)).1.contains(&theirs);
            match found.get(&ours) {
                Some(&image) => image == theirs,
                None => {
                    text::key(self.patched[ours]) == text::key(self.upstream[theirs])
                        || in_base().is_some_and(is_rewritten)
                }
            }
        };
        ours.len() == theirs.len() && ours.iter().zip(&theirs).all(same)
    }

    /// Whether the lines next to the edit, if upstream rewrote them, are still on their own side of
    /// it. `old` became `new`, and has the edit's code in `found`.
    fn keeps_order(
        &self,
        edit: &Edit,
        old: Range<usize>,
        new: Range<usize>,
        found: Range<usize>,
    ) -> bool {
        let is_context =
            |&at: &usize| text::is_code(self.base[at]) && self.in_patched(at).is_some();
        let [above, below] = [new.start..found.start, found.end..new.end];
        let has_crossed = |line: Option<usize>, own: &Range<usize>, other: &Range<usize>| {
            let Some(line) = line else { return false };
            let [own, other] = [own, other].map(|side| {
                let lines = self.upstream[side.clone()].iter().filter(|it| text::is_code(it));
                let alike =
                    |new: &&[u8]| text::likeness(text::words(self.base[line]), text::words(new));
                lines.map(alike).fold(0.0, f64::max)
            });
            other >= 0.5 && other > own
        };
        !has_crossed((old.start..edit.old.start).rfind(is_context), &above, &below)
            && !has_crossed((edit.old.end..old.end).find(is_context), &below, &above)
    }
}

fn is_only_imports(lines: &[&[u8]]) -> bool {
    lines.iter().all(|line| !text::is_code(line) || text::is_import(line))
}
