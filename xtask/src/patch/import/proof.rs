//! Searches for the indentation with which a file has the checksum on the patch's `index` line.

use super::rebuild::Rebuilt;
use crate::patch::lines::{self, margin};
use crate::patch::presence::is_blob;
use std::ops::Range;

/// The limits of each of the three stages of the search. An `index` line has at least 28 bits, so
/// a wrong indentation passes by chance less than once in 10,000 searches.
const MAX_TRIES: usize = 8_000;
const MAX_HASHED_BYTES: usize = 128 << 20;
/// The furthest that lines are shifted, as to line up with a bracket.
const MAX_COLUMNS: isize = 60;
/// How many ways of placing lost blank lines share the tries.
pub const MAX_CHOICES: usize = 4;
/// The usual levels of indentation, for a file that has too few blocks to show its own.
pub const UNITS: [&[u8]; 5] = [b"  ", b"   ", b"    ", b"        ", b"\t"];
const TAB: usize = 8;

/// Neighbouring lines of a file, and by how many columns they move to the right.
type Shift = (Range<usize>, isize);

fn columns(margin: &[u8]) -> isize {
    margin.iter().map(|&byte| if byte == b'\t' { TAB as isize } else { 1 }).sum()
}

/// The file that git names `id`: one of `others` as it is, or one of `guesses` with some of its
/// added lines shifted. `unit` is one level of the file's indentation.
pub fn search(
    mut others: impl Iterator<Item = Rebuilt>,
    guesses: &[Rebuilt],
    unit: &[u8],
    id: &str,
) -> Option<Rebuilt> {
    let shifted = |guess: &Rebuilt| {
        let tries = MAX_TRIES.min(MAX_HASHED_BYTES / guess.bytes.len().max(1)) / guesses.len();
        let bytes = reindent(&guess.bytes, &guess.added, unit, id, tries)?;
        Some(Rebuilt { bytes, ..guess.clone() })
    };
    others.find(|other| is_blob(&other.bytes, id)).or_else(|| guesses.iter().find_map(shifted))
}

/// Shifts one run of the `added` lines, counted from 1, by levels; then one by columns; then two.
fn reindent(guess: &[u8], added: &[usize], unit: &[u8], id: &str, tries: usize) -> Option<Vec<u8>> {
    let (text, level) = (lines::of(guess), columns(unit));
    let blocks: Vec<_> = added.chunk_by(|a, b| a + 1 == *b).collect();
    // The shortest runs of lines come first.
    let runs = (1..=added.len()).flat_map(|length| {
        let runs = blocks.iter().flat_map(move |block| block.windows(length));
        runs.map(move |run| run[0] - 1..run[0] - 1 + length)
    });
    let shifts = |amounts: Vec<isize>| {
        runs.clone()
            .flat_map(move |run| amounts.clone().into_iter().map(move |by| (run.clone(), by)))
    };
    let by_levels = shifts(vec![level, -level, 2 * level, -2 * level]);
    let by_columns = shifts((1..=MAX_COLUMNS).flat_map(|by| [by, -by]).collect());
    let pairs = by_levels.clone().enumerate().flat_map(|(index, one)| {
        by_levels.clone().take(index).map(move |other| vec![one.clone(), other])
    });
    let singles = by_levels.clone().take(tries).chain(by_columns.take(tries));
    let candidates = singles.map(|shift| vec![shift]).chain(pairs.take(tries));
    let mut files = candidates.filter_map(|shifts| shifted(&text, &shifts, unit == b"\t"));
    files.find(|bytes| is_blob(bytes, id))
}

/// The file after `shifts`; none, if a line would pass the left edge.
fn shifted(text: &[&[u8]], shifts: &[Shift], with_tabs: bool) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for (index, line) in text.iter().enumerate() {
        let by: isize = shifts.iter().filter(|(run, _)| run.contains(&index)).map(|it| it.1).sum();
        if by == 0 || line.trim_ascii().is_empty() {
            bytes.extend_from_slice(line);
            continue;
        }
        let width = usize::try_from(columns(margin(line)) + by).ok()?;
        let tabs = if with_tabs { width / TAB } else { 0 };
        bytes.extend([b"\t".repeat(tabs), b" ".repeat(width - tabs * TAB)].concat());
        bytes.extend_from_slice(&line[margin(line).len()..]);
    }
    Some(bytes)
}
