//! Writes a merge out, with or without conflict markers.

use super::{Fate, Merge};
use crate::patch::bump::text;
use crate::patch::lines::{self, append};
use std::ops::Range;

/// A longer clash is not merged word by word.
const MAX_SUGGESTION_LINES: usize = 40;

/// Lines that both the patch and upstream changed.
pub struct Clash {
    /// In the new text.
    pub at: Range<usize>,
    /// The indexes of the edits.
    pub edits: Vec<usize>,
    /// Those, and the others among the same lines. All are on the patch's side.
    covered: Vec<usize>,
    base: Vec<u8>,
    patched: Vec<u8>,
    pub suggestion: Option<Vec<u8>>,
}

/// What is written where there is a clash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Upstream,
    Markers,
    Suggestion,
}

impl Merge<'_> {
    pub fn clashes(&self) -> Vec<Clash> {
        let mut groups: Vec<(Range<usize>, Vec<usize>)> = Vec::new();
        for (index, edit) in self.edits.iter().enumerate() {
            if matches!(self.fates[index], Fate::Clash | Fate::Gone) {
                let (lines, _) = self.gap(&edit.old);
                match groups.last_mut().filter(|(last, _)| last.end >= lines.start) {
                    Some((last, edits)) => {
                        last.end = lines.end;
                        edits.push(index);
                    }
                    None => groups.push((lines, vec![index])),
                }
            }
        }
        groups.into_iter().map(|(lines, edits)| self.clash(lines, edits)).collect()
    }

    fn clash(&self, lines: Range<usize>, edits: Vec<usize>) -> Clash {
        let (_, at) = self.gap(&lines);
        let only_gone = edits.iter().all(|&index| matches!(self.fates[index], Fate::Gone));
        let within = |inner: &Range<usize>, outer: &Range<usize>| {
            outer.start <= inner.start && inner.end <= outer.end
        };
        let is_covered = |index: &usize| {
            within(&self.edits[*index].old, &lines)
                && !matches!(&self.fates[*index], Fate::Placed(to) if only_gone || !within(&to.at, &at))
        };
        let covered: Vec<_> = (0..self.edits.len()).filter(is_covered).collect();
        let (mut patched, mut done) = (Vec::new(), lines.start);
        for edit in covered.iter().map(|&index| &self.edits[index]) {
            patched.extend([self.base[done..edit.old.start].concat(), self.added(edit).concat()]);
            done = edit.old.end;
        }
        let patched = [patched.concat(), self.base[done..lines.end].concat()].concat();
        let (base, now) = (self.base[lines.clone()].concat(), self.upstream[at.clone()].concat());
        let suggestion = if edits.iter().any(|index| self.breaches.contains_key(index)) {
            None
        } else if only_gone {
            Some(now)
        } else if lines.len().max(at.len()) <= MAX_SUGGESTION_LINES {
            text::merge_words(&base, &patched, &now)
        } else {
            None
        };
        Clash { at, edits, covered, base, patched, suggestion }
    }

    /// The new text with the edits that have a place. `added` may change the lines that they add.
    pub fn render(&self, style: Style, added: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
        let clashes = if style == Style::Upstream { Vec::new() } else { self.clashes() };
        let is_free =
            |(index, _): &(usize, _)| clashes.iter().all(|clash| !clash.covered.contains(index));
        let mut pieces: Vec<(Range<usize>, Vec<u8>)> = Vec::new();
        for (index, placement) in self.placed().filter(is_free) {
            let twice = |(edit, doubt): &(usize, _)| {
                *edit == index && matches!(doubt, super::Doubt::Twice(_))
            };
            if style != Style::Suggestion || !self.doubts.iter().any(twice) {
                let lines = placement.lines.iter().flat_map(|line| added(line));
                pieces.push((placement.at.clone(), lines.collect()));
            }
        }
        for clash in clashes {
            // An edit may have moved in among these lines.
            let inside = |(at, _): &mut (Range<usize>, _)| {
                at.start < clash.at.end && clash.at.start < at.end
            };
            let inside: Vec<_> = pieces.extract_if(.., inside).collect();
            let ends = inside.iter().map(|(at, _)| at).chain([&clash.at]);
            let at =
                ends.fold(clash.at.clone(), |all, at| all.start.min(at.start)..all.end.max(at.end));
            let suggestion =
                clash.suggestion.filter(|_| style == Style::Suggestion && inside.is_empty());
            let now = self.splice(at.clone(), inside);
            let text = match suggestion {
                Some(text) => lines::of(&text).into_iter().flat_map(&added).collect(),
                None => marked(&now, &clash.base, &clash.patched),
            };
            pieces.push((at, text));
        }
        self.splice(0..self.upstream.len(), pieces)
    }

    /// These lines of the new text, with each piece in place of its own.
    fn splice(&self, lines: Range<usize>, mut pieces: Vec<(Range<usize>, Vec<u8>)>) -> Vec<u8> {
        pieces.sort_by_key(|(at, _)| (at.start, at.end));
        let (mut text, mut done) = (Vec::new(), lines.start);
        for (at, piece) in pieces {
            append(&mut text, &self.upstream[done..at.start.max(done)].concat());
            append(&mut text, &piece);
            done = at.end.max(done);
        }
        append(&mut text, &self.upstream[done..lines.end].concat());
        text
    }
}

fn marked(now: &[u8], base: &[u8], patched: &[u8]) -> Vec<u8> {
    let parts: [&[u8]; 7] = [
        b"<<<<<<< the new version\n",
        now,
        b"||||||| the old version\n",
        base,
        b"=======\n",
        patched,
        b">>>>>>> the patch\n",
    ];
    let mut text = Vec::new();
    parts.iter().for_each(|part| append(&mut text, part));
    text
}

/// The number of the first line that is one of our markers.
pub fn first_marker(text: &[u8]) -> Option<usize> {
    let markers = marked(b"", b"", b"");
    let markers = lines::of(&markers);
    let is_marker = |line: &&[u8]| {
        line[0] != b'=' && markers.iter().any(|marker| marker.trim_ascii() == line.trim_ascii())
    };
    lines::of(text).iter().position(is_marker).map(|index| index + 1)
}
