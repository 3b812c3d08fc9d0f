//! Finds where hunks go, by the rules of `patch --fuzz=0`, so that oxcart and quilt make one tree.

use super::diff::{Hunk, Kind};
use super::lines::append;

/// The index in `lines` at which each hunk starts, or the index of the first hunk that has no place.
pub fn all(lines: &[&[u8]], hunks: &[Hunk]) -> Result<Vec<usize>, usize> {
    let (mut places, mut offset, mut settled) = (Vec::new(), 0, 0);
    for (index, hunk) in hunks.iter().enumerate() {
        let guess = hunk.old.index().saturating_add_signed(offset);
        let at = one(lines, hunk, guess, settled).ok_or(index)?;
        offset = at as isize - hunk.old.index() as isize;
        settled = at + hunk.before().len() - hunk.context().1;
        places.push(at);
    }
    Ok(places)
}

/// The place nearest to `guess` where all of the hunk's context matches, and where it changes
/// none of the first `settled` lines.
pub fn one(lines: &[&[u8]], hunk: &Hunk, guess: usize, settled: usize) -> Option<usize> {
    let (before, (leading, trailing)) = (hunk.before(), hunk.context());
    let last = lines.len().checked_sub(before.len())?;
    let fits = |&at: &usize| at + leading >= settled && lines[at..].starts_with(&before);
    // Context is short only where the file starts or ends.
    if leading < trailing && hunk.old.start <= 1 {
        return Some(0).filter(fits);
    }
    if trailing < leading {
        return Some(last).filter(fits);
    }
    let guess = guess.min(last);
    let around = (0..=last).flat_map(|step| [Some(guess + step), guess.checked_sub(step)]);
    around.flatten().filter(|&at| at <= last).find(fits)
}

/// The file that results from the hunks at their `places`.
pub fn splice(lines: &[&[u8]], hunks: &[Hunk], places: &[usize]) -> Vec<u8> {
    let (mut result, mut copied) = (Vec::new(), 0);
    let mut push = |line: &[u8]| append(&mut result, line);
    for (hunk, &place) in hunks.iter().zip(places) {
        let mut at = place;
        for line in &hunk.lines {
            if line.kind != Kind::Context {
                lines[copied.min(at)..at].iter().for_each(|line| push(line));
                copied = copied.max(at + usize::from(line.kind == Kind::Removed));
            }
            match line.kind {
                Kind::Added => push(&line.text),
                _ => at += 1,
            }
        }
    }
    lines[copied..].iter().for_each(|line| push(line));
    result
}
