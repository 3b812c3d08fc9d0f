//! Finds every way in which a damaged hunk can be read against a file, whitespace aside.

use super::mail::is_wrap;
use super::sketch::{self, Sketch};
use crate::patch::diff::Kind;
use bstr::ByteSlice;

/// Past these, a hunk counts as fitting in too many ways.
pub const MAX_READINGS: usize = 512;
const MAX_STEPS: usize = 5_000_000;
/// The most rows that one wrapped line may have become.
const MAX_WRAP: usize = 4;

/// One line of a reading.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub kind: Kind,
    /// The first of the sketch's rows that make up the line.
    pub row: usize,
    /// How many they are: none for a blank line that was lost, several for one that was wrapped.
    pub rows: usize,
}

#[derive(Clone, Debug)]
pub struct Reading {
    /// The index of the file's line at which the hunk starts.
    pub at: usize,
    pub steps: Vec<Step>,
}

#[derive(Debug, Default)]
pub struct Readings {
    pub all: Vec<Reading>,
    /// Whether the search stopped at a limit.
    pub too_many: bool,
    /// Whether the rows matched somewhere, but were fewer than the hunk's counts.
    pub ran_out: bool,
    /// Whether they matched somewhere, but changes were left over.
    pub overflowed: bool,
}

/// A line's words, with single spaces between them.
pub fn squash(line: &[u8]) -> Vec<u8> {
    let line = line.replace("\u{a0}", " ");
    bstr::join(" ", line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()))
}

impl Reading {
    /// How many lines of context open the hunk, and how many close it.
    pub fn context(&self) -> (usize, usize) {
        let is_context = |step: &&Step| step.kind == Kind::Context;
        let steps = || self.steps.iter();
        (steps().take_while(is_context).count(), steps().rev().take_while(is_context).count())
    }

    /// The index of the line after the hunk.
    pub fn end(&self) -> usize {
        self.at + self.steps.iter().filter(|step| step.kind != Kind::Added).count()
    }

    /// How many runs of changed lines there are.
    pub fn blocks(&self) -> usize {
        let runs =
            self.steps.chunk_by(|a, b| (a.kind == Kind::Context) == (b.kind == Kind::Context));
        runs.filter(|run| run[0].kind != Kind::Context).count()
    }

    /// Whether a lost blank line is put between two changed lines where authors write none: inside
    /// a statement, or between a removed line and its replacement.
    pub fn splits_statement(&self, sketch: &Sketch) -> bool {
        let mut kept = self.steps.iter().enumerate().filter(|(_, step)| step.rows > 0);
        let mut next = kept.clone().skip(1);
        kept.any(|(index, above)| {
            let Some((later, below)) = next.next() else { return false };
            let ends = sketch.rows[above.row + above.rows - 1].text.trim_ascii_end().last();
            let are_changes = above.kind != Kind::Context && below.kind != Kind::Context;
            later > index + 1
                && are_changes
                && (above.kind != below.kind || !matches!(ends, Some(b';' | b'}')))
        })
    }

    pub fn restores_blank_lines(&self) -> bool {
        self.steps.iter().any(|step| step.rows == 0)
    }

    /// A diff has as much context after a hunk as before it, unless the file starts or ends.
    fn is_balanced(&self, sketch: &Sketch, length: usize) -> bool {
        let (leading, trailing) = self.context();
        let exact = self.restores_blank_lines();
        match leading.cmp(&trailing) {
            std::cmp::Ordering::Less => self.at == 0 || !exact && sketch.old.start > 1,
            std::cmp::Ordering::Greater => self.end() == length || !exact && trailing > 0,
            std::cmp::Ordering::Equal => true,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct State {
    row: usize,
    old: usize,
    new: usize,
    depth: usize,
}

struct Search<'a> {
    sketch: &'a Sketch,
    /// Each row squashed: whole, and without its first character.
    rows: Vec<(Vec<u8>, Vec<u8>)>,
    /// The marks of a line that must be in the file, and of one that is new.
    marks: (u8, u8),
    counts: (usize, usize),
}

/// The readings of `sketch` against `file`, whose lines are squashed; or of its undoing.
pub fn readings(sketch: &Sketch, file: &[Vec<u8>], backwards: bool) -> Readings {
    let both = |text: &[u8]| (squash(text), squash(text.get(1..).unwrap_or_default()));
    let (old, new) = (sketch.old.count, sketch.new.count);
    let search = Search {
        sketch,
        rows: sketch.rows.iter().map(|row| both(&row.text)).collect(),
        marks: if backwards { (b'+', b'-') } else { (b'-', b'+') },
        counts: if backwards { (new, old) } else { (old, new) },
    };
    let (mut found, mut budget) = (Readings::default(), MAX_STEPS);
    for at in 0..=file.len() {
        let (mut pending, mut steps) = (vec![(State::default(), None)], Vec::new());
        while let Some((state, step)) = pending.pop() {
            budget -= 1;
            if budget == 0 || found.all.len() > MAX_READINGS {
                return Readings { too_many: true, ..found };
            }
            steps.truncate(state.depth.saturating_sub(1));
            steps.extend(step);
            if (state.old, state.new) == search.counts {
                let rest = sketch.rows[state.row..].iter().map(|row| &row.text[..]);
                let reading = Reading { at, steps: steps.clone() };
                if sketch::overflows(rest) {
                    found.overflowed = true;
                } else if reading.is_balanced(sketch, file.len()) {
                    found.all.push(reading);
                }
                continue;
            }
            found.ran_out |= state.row == sketch.rows.len();
            search.options(state, file.get(at + state.old), |kind, rows| {
                let next = State {
                    row: state.row + rows,
                    old: state.old + usize::from(kind != Kind::Added),
                    new: state.new + usize::from(kind != Kind::Removed),
                    depth: state.depth + 1,
                };
                if next.old <= search.counts.0 && next.new <= search.counts.1 {
                    pending.push((next, Some(Step { kind, row: state.row, rows })));
                }
            });
        }
    }
    found
}

impl Search<'_> {
    /// Offers each thing that the next row could be, if the file's next line is `line`.
    fn options(&self, state: State, line: Option<&Vec<u8>>, mut offer: impl FnMut(Kind, usize)) {
        let row = self.rows.get(state.row);
        if line.is_some_and(Vec::is_empty) && row.is_none_or(|(whole, _)| !whole.is_empty()) {
            offer(Kind::Context, 0);
        }
        let Some((whole, rest)) = row else { return };
        let texts = &self.sketch.rows[state.row..];
        let mark = texts[0].text.first().copied();
        let wraps = texts.windows(2).take_while(|pair| is_wrap(&pair[0].text, &pair[1].text));
        let wraps = wraps.take(MAX_WRAP - 1).count();
        let matches = |start: &[u8]| {
            let mut left = line?.strip_prefix(start)?;
            let mut more = 0;
            while !left.is_empty() && more < wraps {
                more += 1;
                left = left.trim_ascii_start().strip_prefix(&self.rows[state.row + more].0[..])?;
            }
            left.is_empty().then_some(more)
        };
        matches(whole).into_iter().for_each(|more| offer(Kind::Context, more + 1));
        if mark == Some(self.marks.0) {
            matches(rest).into_iter().for_each(|more| offer(Kind::Removed, more + 1));
        }
        if mark == Some(self.marks.1) {
            let is_unmarked = |row: &&sketch::Row| !matches!(row.text[..], [b'+' | b'-', ..]);
            let more = texts[1..].iter().take(wraps).take_while(is_unmarked).count();
            (0..=more).for_each(|more| offer(Kind::Added, more + 1));
        }
    }
}
