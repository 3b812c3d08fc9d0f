//! Tells whether the new text has an edit in another form, or somewhere else. Whether it has the
//! edit as it is, [`presence`] decides, as it does for every other command.

use super::{Doubt, Fate, Form, Merge, widen};
use crate::patch::bump::sources;
use crate::patch::bump::text::{self, Edit};
use crate::patch::lines::margin;
use crate::patch::presence::{self, Match, State};
use bstr::ByteSlice;
use std::collections::BTreeSet;
use std::ops::Range;

/// How far from its place an edit is looked for.
const NEAR_LINES: usize = 3;
/// Where more than this was rewritten, a common line is there by chance.
const REWRITE_LINES: usize = 30;
/// A block of this many lines is no idiom that a file repeats.
const LONG_BLOCK: usize = 5;

/// Most of a shorter block is one line, which upstream may have gained by chance.
const SHORTEST_NEAR_COPY: usize = 3;

/// A name that was on this many lines of a file did not leave it by chance.
const MUCH_USED: usize = 3;

fn keys(lines: &[&[u8]]) -> Vec<Vec<u8>> {
    lines.iter().filter(|line| !text::is_blank(line)).map(|line| text::key(line)).collect()
}

fn count(keys: &[Vec<u8>], key: &[u8]) -> usize {
    keys.iter().filter(|other| *other == key).count()
}

/// The keys of the lines that matter most: code, else comments, else braces.
fn gist(lines: &[&[u8]]) -> Vec<Vec<u8>> {
    let rank = |line: &[u8]| (text::is_substantive(line), !text::is_comment(line));
    let best = lines.iter().filter(|line| !text::is_blank(line)).map(|line| rank(line)).max();
    keys(&Vec::from_iter(lines.iter().copied().filter(|line| Some(rank(line)) == best)))
}

/// The text without its layout.
fn stream<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let tokens = lines.iter().flat_map(|line| text::tokens(line));
    tokens.filter(|token| !text::is_blank(token) && *token != b"\\").collect()
}

impl<'a> Merge<'a> {
    /// The lines around an edit, in the base and in the new text.
    fn near(&self, edit: &Edit) -> (&[&'a [u8]], &[&'a [u8]]) {
        let (old, new) = self.gap(&widen(&edit.old, NEAR_LINES, self.base.len()));
        (&self.base[old], &self.upstream[new])
    }

    /// Whether upstream made this very edit, at its place and between the same two lines of code.
    pub(super) fn is_verbatim(&self, edit: &Edit) -> bool {
        // A blank line or a brace would also end another form of the lines that the edit removes.
        let reach = |lines: &mut dyn Iterator<Item = &&[u8]>| {
            lines.take_while(|line| !text::is_substantive(line)).count() + 1
        };
        let above = reach(&mut self.base[..edit.old.start].iter().rev());
        let below = reach(&mut self.base[edit.old.end..].iter());
        let context = |lines: &Range<usize>, text: &[&[u8]]| {
            lines.start.saturating_sub(above)..text.len().min(lines.end + below)
        };
        let old = context(&edit.old, &self.base);
        let (stretch, now) = self.gap(&old);
        let sides = [&self.base[old.clone()], &self.patched[context(&edit.new, &self.patched)]];
        let expected = old.start - stretch.start;
        let state = |text: &[&[u8]]| {
            let nearest = |lines| {
                let places = text::occurrences(text, lines).into_iter();
                places.min_by_key(|at| at.abs_diff(expected)).map(|at| Match { lines, at })
            };
            presence::weigh(text, sides.map(nearest), expected, b"")
        };
        state(&self.upstream[now]) == State::Present
            && state(&self.base[stretch]) != State::Present
            && !self.keeps_elsewhere(edit)
    }

    pub(super) fn is_upstream(&self, edit: &Edit) -> bool {
        let result = widen(&edit.new, 2, self.patched.len());
        let (before, now) = self.near(edit);
        let times = |text| text::occurrences(text, &self.patched[result.clone()]).len();
        let moved = || {
            times(&self.base) == 0
                && self.sole_copy(&self.patched, result.clone()).is_some()
                && !self.keeps_elsewhere(edit)
        };
        let telling =
            self.patched[result.clone()].iter().filter(|line| text::is_substantive(line)).count()
                > 2;
        if telling && times(now) > times(before) && !self.keeps_elsewhere(edit) || moved() {
            return true;
        }
        let (added, removed) = (self.added(edit), self.removed(edit));
        if keys(added).is_empty() {
            let (old, new) = self.gap(&edit.old);
            let alone = keys(&self.base[old]) == keys(removed);
            return alone && keys(&self.upstream[new]).is_empty() && !self.keeps_elsewhere(edit);
        }
        let (before_keys, now_keys) = (keys(before), keys(now));
        let (mut gained, mut lost) = (gist(added), gist(removed));
        gained.retain(|key| !keys(removed).contains(key));
        lost.retain(|key| !keys(added).contains(key));
        let by_chance = now.len() > REWRITE_LINES + 3 * added.len() && {
            let all = keys(&self.base);
            gained.iter().all(|key| all.contains(key))
        };
        let by_lines = !gained.is_empty()
            && gained.iter().all(|key| count(&now_keys, key) > count(&before_keys, key))
            && lost.iter().all(|key| count(&now_keys, key) < count(&before_keys, key));
        let by_words = || {
            let [added, removed, before, now] = [added, removed, before, now].map(stream);
            let times = |whole, part| text::occurrences(whole, part).len();
            added.len() > NEAR_LINES
                && times(&now, &added) > times(&before, &added)
                && times(&now, &removed)
                    < (times(&before, &removed) + times(&added, &removed)).max(1)
        };
        !by_chance && (by_lines || by_words())
    }

    /// Whether lines that an edit only deletes are as common in the file as they were, as when
    /// upstream moved them. Lines that the patch itself puts back elsewhere do not count.
    fn keeps_elsewhere(&self, edit: &Edit) -> bool {
        let lost = gist(self.removed(edit));
        keys(self.added(edit)).is_empty() && !lost.is_empty() && {
            let (before, now) = (keys(&self.base), keys(&self.upstream));
            let after = keys(&self.patched);
            lost.iter()
                .all(|key| count(&now, key) >= count(&before, key).max(count(&after, key) + 1))
        }
    }

    pub(super) fn is_gone(&self, edit: &Edit) -> bool {
        let now = &self.upstream[self.gap(&edit.old).1];
        let survives = |old: &&[u8]| {
            let alike = |new: &&[u8]| text::likeness(text::words(old), text::words(new)) >= 0.5;
            text::is_substantive(old) && now.iter().any(alike)
        };
        keys(self.added(edit)).is_empty()
            && !self.removed(edit).iter().any(survives)
            && !self.keeps_elsewhere(edit)
    }

    /// Whether upstream put its own form of the edit next to it: it brings in the same new names,
    /// or sets the same thing.
    pub(super) fn has_rival(&self, edit: &Edit) -> bool {
        let (before, now) = self.near(edit);
        let theirs: Vec<_> = now.iter().copied().filter(|line| !before.contains(line)).collect();
        let mut fresh = text::names(self.added(edit));
        fresh.retain(|name| !text::has_word(self.base_text, name));
        let shared = fresh.intersection(&text::names(&theirs)).count();
        let subject = |line: &&[u8]| {
            let line = line.trim_ascii();
            let defined = line.strip_prefix(b"#define ").and_then(|rest| text::words(rest).next());
            let set = || Some(line.split_once_str("=")?.0).filter(|left| !left.contains(&b'('));
            defined.or_else(set).filter(|_| !text::is_comment(line)).map(text::key)
        };
        let ours: Vec<_> = self.added(edit).iter().filter_map(subject).collect();
        shared > 0 && 2 * shared >= fresh.len()
            || theirs.iter().filter_map(subject).any(|subject| ours.contains(&subject))
    }

    /// A patch cannot move lines that upstream deleted.
    pub(super) fn review_moves(&mut self) {
        let put: Vec<_> =
            self.placed().flat_map(|(index, _)| keys(self.added(&self.edits[index]))).collect();
        for (index, edit) in self.edits.iter().enumerate() {
            let taken = gist(self.removed(edit));
            let telling = self.removed(edit).iter().any(|line| text::is_substantive(line));
            let moves = telling
                && keys(self.added(edit)).is_empty()
                && taken.iter().all(|key| put.contains(key));
            if moves && matches!(self.fates[index], Fate::Upstream(_) | Fate::Gone) {
                self.fates[index] = Fate::Clash;
            }
        }
    }

    /// Looks again at an edit that has a place.
    pub(super) fn review(&mut self, index: usize) {
        let Fate::Placed(placement) = &self.fates[index] else { return };
        let edit = &self.edits[index];
        match self.copy(edit, placement.at.start) {
            Some((line, true)) => {
                self.fates[index] = Fate::Upstream(Form::Copy(line, placement.clone()))
            }
            Some((line, false)) => self.doubts.push((index, Doubt::Twice(line))),
            None => {
                let doubt = self.redefined(edit).or_else(|| self.near_copy(edit));
                let doubt = doubt.or_else(|| self.vanished(edit));
                self.doubts.extend(doubt.map(|doubt| (index, doubt)));
            }
        }
    }

    /// Whether most of the edit's code has come into the new text, in one place. That is a backport
    /// which upstream has since mended, or extended.
    fn near_copy(&self, edit: &Edit) -> Option<Doubt> {
        let code = self.added(edit).iter().filter(|line| text::is_code(line));
        let code = BTreeSet::from_iter(code.map(|line| line.trim_ascii()));
        (code.len() >= SHORTEST_NEAR_COPY).then_some(())?;
        let gains = self.line_gains.get_or_init(|| self.gains(|line| [line.trim_ascii()]));
        let is_most = |count: usize| 2 * count > code.len();
        let gained = code.iter().filter(|line| gains.get(*line).is_some_and(|&gain| gain > 0));
        is_most(gained.count()).then_some(())?;
        let (count, line) = sources::densest(&self.upstream, self.added(edit))?;
        is_most(count).then_some(Doubt::Twice(line))
    }

    fn redefined(&self, edit: &Edit) -> Option<Doubt> {
        let mut ours = text::definitions(self.added(edit));
        ours.retain(|(_, name)| {
            text::has_word(self.upstream_text, name) && !text::has_word(self.base_text, name)
        });
        ours.first()?;
        let mut theirs = text::definitions(&self.upstream).into_iter();
        let (line, name) = theirs.find(|(_, name)| ours.iter().any(|(_, own)| own == name))?;
        Some(Doubt::Redefined(name.to_str_lossy().into_owned(), line))
    }

    fn vanished(&self, edit: &Edit) -> Option<Doubt> {
        let vanished = |name: &&[u8]| {
            !text::has_word(self.upstream_text, name)
                && text::has_word(self.base_text, name)
                && self.is_withdrawn(name)
        };
        let name = text::names(self.added(edit)).into_iter().filter(vanished).min()?;
        Some(Doubt::Vanished(name.to_str_lossy().into_owned()))
    }

    /// Whether a name that left the file was declared in it, much used, or replaced by another.
    /// That upstream merely dropped a use of it says nothing.
    fn is_withdrawn(&self, name: &[u8]) -> bool {
        let uses = |index: &usize| {
            self.base[*index].contains_str(name)
                && text::names(&self.base[*index..=*index]).contains(name)
        };
        let uses: Vec<_> = (0..self.base.len()).filter(uses).collect();
        uses.len() >= MUCH_USED
            || text::definitions(&self.base).iter().any(|(_, defined)| *defined == name)
            || uses.into_iter().any(|index| self.declares_or_replaces(index, name))
    }

    fn declares_or_replaces(&self, index: usize, name: &[u8]) -> bool {
        let line = self.base[index];
        let alike = |new: &&[u8]| text::likeness(stream(&[line]), stream(&[new])) >= 0.7;
        let declared = match stream(&[line]).split(|token| *token == name).collect::<Vec<_>>()[..] {
            [[], [b"=", ..], ..] | [[b"set" | b"option", b"("], ..] => true,
            [[.., b"return" | b"case" | b"else" | b"const" | b"struct" | b"static"], ..] => false,
            [[.., kind] | [.., kind, b"*" | b"&"], ..] if text::is_word_byte(&kind[0]) => true,
            _ => false,
        };
        declared || self.upstream[self.gap(&(index..index + 1)).1].iter().any(alike)
    }

    /// Where the new text has the whole block that `edit` would put at `at`, and whether that
    /// makes the edit needless, provided that `equal` finds it to do the same.
    fn copy(&self, edit: &Edit, at: usize) -> Option<(usize, bool)> {
        let mut block = self.added(edit).to_vec();
        block.retain(|line| text::is_substantive(line));
        let first = *block.first().filter(|_| keys(self.removed(edit)).is_empty())?;
        let mut copies = blocks(&self.upstream, &block);
        let earlier =
            if copies.is_empty() { return None } else { blocks(&self.base, &block).len() };
        let is_new = copies.len() > earlier;
        // A patch that moves a block deletes the other copy.
        let overlaps =
            |copy: &Range<usize>, at: &Range<usize>| at.start < copy.end && copy.start < at.end;
        copies.retain(|copy| !self.placed().any(|(_, other)| overlaps(copy, &other.at)));
        let between = |copy: &Range<usize>| &self.upstream[copy.end.min(at)..copy.start.max(at)];
        let copy = copies.iter().min_by_key(|copy| between(copy).len())?;
        let beside = between(copy).iter().all(|line| text::is_blank(line));
        let outermost = |line: &[u8]| margin(line).is_empty();
        let top_level = outermost(first) && outermost(self.upstream[copy.start]);
        let opens_scope = |line: &&[u8]| outermost(line) && line[0].is_ascii_alphabetic();
        let same_scope = top_level || !between(copy).iter().any(opens_scope);
        let code = block.iter().filter(|line| !text::is_comment(line)).count();
        let sure = match is_new {
            true => beside || earlier == 0 && top_level && (code > 1 || text::is_import(first)),
            false => beside && block.len() >= LONG_BLOCK,
        };
        let likely = match is_new {
            true => block.len() >= if same_scope { 2 } else { LONG_BLOCK },
            false => same_scope && block.len() >= LONG_BLOCK,
        };
        (sure || likely).then_some((copy.start, sure))
    }
}

/// Each stretch of `lines` that says what `block` does.
fn blocks(lines: &[&[u8]], block: &[&[u8]]) -> Vec<Range<usize>> {
    let from = |start: usize| {
        let mut rest = (start..lines.len()).filter(|&line| text::is_substantive(lines[line]));
        let same =
            |ours: &&[u8]| rest.next().filter(|&at| lines[at].trim_ascii() == ours.trim_ascii());
        Some(start..block.iter().map(same).collect::<Option<Vec<_>>>()?.last()? + 1)
    };
    let opens = |start: &usize| lines[*start].trim_ascii() == block[0].trim_ascii();
    (0..lines.len()).filter(opens).filter_map(from).collect()
}
