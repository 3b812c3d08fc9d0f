//! Recovers a damaged patch from the source: each hunk fits one place, or the patch is refused.

use super::align::{self, MAX_READINGS, Reading, Readings, squash};
use super::rebuild::{Margins, pairs};
use super::sketch::{Sketch, Sketches};
use super::{explain, pattern};
use crate::patch::diff::{Hunk, Kind, Line, Move, Range};
use crate::patch::lines;
use crate::patch::presence::{self, Match, State};
use crate::patch::tree::{Changes, Failure, Tree};
use anyhow::Result;

#[derive(Debug, Default)]
pub struct Recovered {
    pub changes: Changes,
    pub notes: Vec<String>,
    /// Why a person must look at the result, if one must.
    pub doubts: Vec<String>,
}

/// A file's lines, and the readings of each hunk against them.
pub struct Fits<'a> {
    pub lines: Vec<&'a [u8]>,
    pub squashed: Vec<Vec<u8>>,
    pub readings: Vec<Readings>,
}

impl<'a> Fits<'a> {
    pub fn find(content: &'a [u8], hunks: &[Sketch], backwards: bool) -> Self {
        let lines = lines::of(content);
        let squashed: Vec<_> = lines.iter().map(|line| squash(line)).collect();
        let readings =
            hunks.iter().map(|hunk| align::readings(hunk, &squashed, backwards)).collect();
        Self { lines, squashed, readings }
    }

    fn pairs<'s>(
        &'s self,
        hunks: &'s [Sketch],
    ) -> impl Iterator<Item = (Kind, &'s [u8], &'s [u8])> {
        let first =
            hunks.iter().zip(&self.readings).filter_map(|(hunk, it)| Some((hunk, it.all.first()?)));
        first.flat_map(|(hunk, reading)| pairs(hunk, reading, &self.lines))
    }

    /// Each choice of one reading a hunk in which the hunks keep their order, up to a limit.
    pub fn choices(&self) -> Vec<Vec<&Reading>> {
        self.readings.iter().fold(vec![Vec::new()], |choices, next| {
            let longer = choices.iter().flat_map(|choice| {
                let changes_end =
                    |it: &&Reading| (it.end() - it.context().1).max(it.at + it.context().0);
                let settled = choice.last().map_or(0, changes_end);
                let after = next.all.iter().filter(move |it| it.at + it.context().0 >= settled);
                after.map(|reading| [&choice[..], &[reading]].concat())
            });
            longer.take(MAX_READINGS + 1).collect()
        })
    }
}

/// What `content` has of each damaged hunk, by the test that a sound one gets.
pub fn states(content: &[u8], hunks: &[Sketch]) -> Vec<State> {
    let sides = [false, true].map(|backwards| Fits::find(content, hunks, backwards));
    let text = &sides[0].lines;
    let mut offset = 0;
    let state = |(index, hunk): (usize, &Sketch)| {
        let expected = hunk.old.index().saturating_add_signed(offset);
        let [before, after] = sides.each_ref().map(|side| {
            let nearest = side.readings[index].all.iter().min_by_key(|it| it.at.abs_diff(expected));
            nearest.map(|it| Match { lines: &text[it.at..it.end()], at: it.at })
        });
        let state = presence::weigh(text, [before, after], expected, &hunk.heading);
        if let Some(Match { lines, at }) = if state == State::Present { after } else { before } {
            offset = (at + lines.len()) as isize - (hunk.old.index() + hunk.old.count) as isize;
        }
        state
    };
    hunks.iter().enumerate().map(state).collect()
}

/// Whether `tree` has all of a damaged patch already.
pub fn is_present(patch: &Sketches, tree: &Tree) -> Result<bool> {
    let mut all = Vec::new();
    for (file, hunks) in patch.files.iter().zip(&patch.hunks) {
        let (old, new) = (tree.draft().subject(file)?.1, tree.draft().subject(&file.reversed())?.1);
        let is_done = new.is_some() == file.new.is_some()
            && (file.head.moved != Some(Move::Rename) || old.is_none())
            && new.iter().all(|new| file.head.new_mode.is_none_or(|mode| mode == new.mode));
        let content = new.unwrap_or_default().bytes;
        if !is_done {
            return Ok(false);
        } else if hunks.is_empty() || file.new.is_none() {
            all.push(State::Present);
        } else if file.old.is_none() {
            let fits = Fits::find(&content, hunks, true);
            let is_all = |it: &Reading| it.at == 0 && it.end() == fits.lines.len();
            let is_there = fits.readings[0].all.iter().any(is_all);
            all.push(if is_there { State::Present } else { State::Absent });
        } else {
            all.extend(states(&content, hunks));
        }
    }
    Ok(all.contains(&State::Present)
        && all.iter().all(|state| matches!(state, State::Present | State::Either)))
}

/// Whether no line of the patch has more than one space before its text.
pub fn is_flat(patch: &Sketches) -> bool {
    !patch.rows().any(|row| pattern!(r"\A([-+]?\t|[-+ ]?  +|[-+ ] *\t)\s*\S").is_match(row))
}

/// Whether the description shows that whitespace was collapsed: a diffstat lost its margin.
pub fn looks_collapsed(patch: &Sketches) -> bool {
    pattern!(r"^\d+ files? changed").is_match(&patch.header) && is_flat(patch)
}

/// What `patch`, whose files have their paths, does to `tree`.
pub fn recover(patch: &Sketches, tree: &Tree) -> Result<Recovered> {
    let mut draft = tree.draft_of(&patch.files);
    let (flat, mut collapsed) = (is_flat(patch), looks_collapsed(patch));
    for (file, hunks) in patch.files.iter().zip(&patch.hunks).filter(|_| flat) {
        let content = draft.subject(file)?.1.unwrap_or_default().bytes;
        collapsed |=
            Fits::find(&content, hunks, false).pairs(hunks).any(|(_, sent, own)| &sent[1..] != own);
    }
    let telling = patch.rows().any(|row| matches!(row, [b'+' | b'-', b' ', _, ..]));
    let mut recovered = Recovered::default();
    for (index, (file, hunks)) in patch.files.iter().zip(&patch.hunks).enumerate() {
        let mut whole = file.clone();
        let (path, content) = draft.subject(file)?;
        if !hunks.is_empty() && (content.is_some() || hunks[0].old.count == 0) {
            let content = content.filter(|_| file.old.is_some()).unwrap_or_default().bytes;
            let fits = Fits::find(&content, hunks, false);
            explain::require_readings(path, hunks, &fits, &content)?;
            let margins = if collapsed {
                Margins::Collapsed { telling }
            } else {
                Margins::of(fits.pairs(hunks))
            };
            let rebuilt = recovered.choose(file, hunks, &fits, margins)?;
            whole.hunks = vec![replacement(&content, &rebuilt)];
        }
        if let Err(cause) = draft.apply(&whole)? {
            return Err(explain::failure(&Failure { file: index, path: path.to_owned(), cause }));
        }
    }
    Ok(Recovered { changes: draft.finish()?, ..recovered })
}

/// One hunk that turns all of `old` into `new`.
fn replacement(old: &[u8], new: &[u8]) -> Hunk {
    let side = |kind, bytes| {
        lines::of(bytes).into_iter().map(move |text| Line { kind, text: text.to_vec() })
    };
    let range = Range { start: usize::from(!old.is_empty()), count: lines::of(old).len() };
    Hunk {
        old: range,
        lines: side(Kind::Removed, old).chain(side(Kind::Added, new)).collect(),
        ..Hunk::default()
    }
}
