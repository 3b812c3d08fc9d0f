//! Finds an edit's place in the new text.

use super::{Fit, Merge, Placement, widen};
use crate::patch::bump::text::{self, Edit};
use crate::patch::lines::{margin, without_ending};
use std::ops::Range;

/// How far from an insertion a line that says something must still stand.
const ANCHOR_LINES: usize = 4;

impl Merge<'_> {
    fn placement(&self, edit: &Edit, start: usize, fit: Fit) -> Placement {
        let lines = self.added(edit).iter().map(|line| line.to_vec()).collect();
        Placement { at: start..start + edit.old.len(), lines, fit }
    }

    /// Where these lines of the base start now, if they are all there and still together.
    fn intact(map: &[Option<usize>], lines: Range<usize>) -> Option<usize> {
        let start = (*map.get(lines.start)?)?;
        lines.zip(start..).all(|(old, new)| map[old] == Some(new)).then_some(start)
    }

    /// Where the edit starts, if its lines and the one on each side are together.
    fn enclosed(&self, map: &[Option<usize>], edit: &Edit) -> Option<usize> {
        if self.base.is_empty() {
            return self.upstream.is_empty().then_some(0);
        }
        let lines = widen(&edit.old, 1, self.base.len());
        let start = Self::intact(map, lines.clone())? + edit.old.start - lines.start;
        let loses_top = edit.old.start == 0 && start > 0;
        let end = start + edit.old.len();
        let loses_bottom = edit.old.end == self.base.len() && end < self.upstream.len();
        (!loses_top && !loses_bottom).then_some(start)
    }

    pub(super) fn snug(&self, edit: &Edit) -> Option<Placement> {
        let start = self.enclosed(&self.map, edit)?;
        // Braces and blank lines line up by chance in code that was rewritten.
        let near = widen(&edit.old, ANCHOR_LINES, self.base.len());
        let mut saying = near.filter(|&line| text::is_substantive(self.base[line])).peekable();
        let held = saying.peek().is_none() || saying.any(|line| self.map[line].is_some());
        held.then(|| self.placement(edit, start, Fit::Snug))
    }

    /// The one other place that has the edit's lines and their context.
    pub(super) fn moved(&self, edit: &Edit) -> Option<Placement> {
        let lines = widen(&edit.old, 3, self.base.len());
        let start = self.sole_copy(&self.base, lines.clone())?;
        Some(self.placement(edit, start + edit.old.start - lines.start, Fit::Moved))
    }

    /// Where the new text has these lines of `text`, if each of the two has them just once.
    pub(super) fn sole_copy(&self, text: &[&[u8]], lines: Range<usize>) -> Option<usize> {
        let part = &text[lines];
        let [start] = text::occurrences(&self.upstream, part)[..] else { return None };
        let telling = part.iter().filter(|line| text::is_substantive(line)).count() > 1;
        (telling && text::occurrences(text, part).len() == 1).then_some(start)
    }

    /// The place where only white space changed, with the added lines shifted as their
    /// neighbours were.
    pub(super) fn reindented(&self, edit: &Edit) -> Option<Placement> {
        let map = self.loose_map.get_or_init(|| {
            let keys = |lines: &[&[u8]]| Vec::from_iter(lines.iter().map(|line| text::key(line)));
            text::align(&keys(&self.base), &keys(&self.upstream))
        });
        let mut placement = self.placement(edit, self.enclosed(map, edit)?, Fit::Reindented);
        let around = widen(&edit.old, 1, self.base.len());
        let pairs = around.filter_map(|line| Some((self.base[line], self.upstream[map[line]?])));
        let pairs: Vec<_> = pairs.filter(|(old, _)| !text::is_blank(old)).collect();
        // Each indentation that is near, and what became of it.
        let mut shifts: Vec<_> =
            pairs.iter().map(|(old, new)| (margin(old), margin(new))).collect();
        shifts.sort();
        shifts.dedup();
        if shifts.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return None;
        }
        let (old, new) = pairs.iter().find(|(old, new)| old != new)?;
        let crlf = [old, new].map(|line| line.ends_with(b"\r\n"));
        for line in &mut placement.lines {
            if !text::is_blank(line) {
                let (old, new) =
                    shifts.iter().rfind(|(old, _)| line.starts_with(old)).unwrap_or(&shifts[0]);
                // A line further out than its neighbours stays that much further out.
                let own = margin(line).len().min(old.len());
                let new = &new[..(new.len() + own).checked_sub(old.len())?];
                line.splice(..own, new.iter().copied());
            }
            if crlf[0] != crlf[1] && line.ends_with(b"\n") {
                line.truncate(without_ending(line).len());
                line.extend(if crlf[1] { &b"\r\n"[..] } else { b"\n" });
            }
        }
        Some(placement)
    }

    /// The edit's place, where upstream changed a line next to it.
    pub(super) fn adjacent(&self, edit: &Edit) -> Option<Placement> {
        let (start, end) = (edit.old.start, edit.old.end);
        let (above, below) = (self.anchor(start, true), self.anchor(end, false));
        let at = if start < end {
            let telling = self.removed(edit).iter().any(|line| text::is_substantive(line));
            Self::intact(&self.map, start..end).filter(|_| telling || above.or(below).is_some())?
        } else {
            // What directly follows a line belongs to it, as a body does to its `if`.
            let follows = self.base[..start].last().is_none_or(|line| !text::is_blank(line))
                && self.added(edit).first().is_some_and(|line| !text::is_blank(line));
            // Likewise a decorator or a comment that upstream put directly above the next line.
            let starts_paragraph = self.base[..start].last().is_some_and(|it| text::is_blank(it));
            let is_taken = |&at: &usize| {
                starts_paragraph && self.upstream[..at].last().is_some_and(|it| !text::is_blank(it))
            };
            let follows = follows || below.as_ref().is_some_and(is_taken);
            if follows && end < self.base.len() { above.or(below)? } else { below.or(above)? }
        };
        Some(self.placement(edit, at, Fit::Adjacent))
    }

    /// Where the border above line `border` of the base is now, judged by the lines on one
    /// side: they must be as they were, as far as one that says something, or the file's edge.
    fn anchor(&self, border: usize, upwards: bool) -> Option<usize> {
        let stretch = |count| match upwards {
            true => border.checked_sub(count).map(|start| start..border),
            false => Some(border..border + count).filter(|lines| lines.end <= self.base.len()),
        };
        let far = |lines: &Range<usize>| if upwards { lines.start } else { lines.end - 1 };
        let stretches: Vec<_> = (1..=ANCHOR_LINES + 1).map_while(stretch).collect();
        let says = |lines: &&Range<usize>| text::is_substantive(self.base[far(lines)]);
        let Some(lines) = stretches.iter().find(says).or(stretches.last()) else {
            return (!self.base.is_empty()).then_some(if upwards {
                0
            } else {
                self.upstream.len()
            });
        };
        // Which blank line or brace lines up with which is a matter of chance.
        let start = self.map[far(lines)]?.checked_sub(far(lines) - lines.start)?;
        let same = self.upstream[start..].starts_with(&self.base[lines.clone()]);
        same.then_some(start + border - lines.start)
    }
}
