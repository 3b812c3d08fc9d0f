//! Says why a patch does not fit.

use super::align::{self, Reading, squash};
use super::recover::{self, Fits};
use super::sketch::Sketch;
use crate::patch::bump::Problem;
use crate::patch::presence::State;
use crate::patch::tree::{Cause, Failure};
use crate::refuse;
use crate::support::error::{Report, Status, hinted};
use anyhow::{Result, anyhow};
use bstr::ByteSlice;
use std::collections::BTreeSet;
use std::path::Path;

pub const BY_HAND: &str =
    "find a patch for this version, or make the change with `oxcart patch edit`";
pub const WHOLE: &str = "get the whole patch again, as a raw file";

pub fn failure(failure: &Failure) -> anyhow::Error {
    let error = match failure.cause {
        Cause::Missing => anyhow!("{failure}: the code that it changes is gone, or has moved"),
        _ => anyhow!("it does not apply: {failure}"),
    };
    hinted(Status::Failed, error, BY_HAND)
}

pub fn name(path: &Path, index: usize, hunk: &Sketch) -> String {
    format!("line {}: hunk {} of {}", hunk.line, index + 1, path.display())
}

/// `error`, which says why a patch does not apply exactly, and why fuzz does not place it either.
pub fn with_fuzz(error: &anyhow::Error, problems: &[Problem]) -> anyhow::Error {
    let Report { error, hint, .. } = Report::of(error);
    let causes = problems.iter().map(|it| format!("\n  with fuzz: {}: {}", it.place, it.cause));
    // Only a hunk that found its place can clash with what the source has there.
    let clashes = problems.iter().any(|problem| !problem.patch.is_empty());
    let status = if clashes { Status::Conflict } else { Status::Failed };
    hinted(status, anyhow!("{error}{}", causes.collect::<String>()), hint.unwrap_or(BY_HAND.into()))
}

/// Refuses if a hunk fits nowhere.
pub fn require_readings(path: &Path, hunks: &[Sketch], fits: &Fits, content: &[u8]) -> Result<()> {
    let Some(index) = fits.readings.iter().position(|it| it.all.is_empty()) else { return Ok(()) };
    let (hunk, found) = (&hunks[index], &fits.readings[index]);
    let name = name(path, index, hunk);
    if found.too_many {
        refuse!("{name} is too damaged to search for"; "{WHOLE}");
    }
    if found.overflowed {
        refuse!("{name} has more lines than its `@@` line counts"; "correct the counts; or {WHOLE}");
    }
    if recover::states(content, hunks)[index] == State::Present {
        refuse!("{name} is already applied, but not all of the patch is"; "remove the hunks that the source has, and import the rest");
    }
    // The last row may have been cut in the middle.
    let cut =
        Sketch { rows: hunk.rows[..hunk.rows.len().saturating_sub(1)].to_vec(), ..hunk.clone() };
    let is_short = hunk.rows.len() < hunk.old.count.max(hunk.new.count);
    if found.ran_out || is_short && align::readings(&cut, &fits.squashed, false).ran_out {
        refuse!("{name} is truncated: it has fewer lines than its `@@` line counts"; "{WHOLE}");
    }
    let known: BTreeSet<_> = fits.squashed.iter().collect();
    let expected = hunk.rows.iter().filter(|row| !row.text.starts_with(b"+")).take(hunk.old.count);
    let absent = expected.filter_map(|row| {
        let text = squash(row.text.strip_prefix(b"-").unwrap_or(&row.text));
        (!text.is_empty() && !known.contains(&text)).then_some((row.text.starts_with(b"-"), text))
    });
    let absent: Vec<_> = absent.collect();
    let removed = absent.iter().find(|(is_removed, _)| *is_removed);
    match removed.or(absent.first()) {
        Some((is_removed, text)) if *is_removed || absent.len() * 2 >= hunk.old.count => {
            refuse!("{name} does not apply: the code that it changes is gone; the file has no line `{}`", text.as_bstr(); "{BY_HAND}")
        }
        Some((_, text)) => {
            refuse!("{name} does not apply: the file has no line `{}`", text.as_bstr(); "{BY_HAND}")
        }
        None => {
            refuse!("{name} does not apply: its lines are not together in the file"; "{BY_HAND}")
        }
    }
}

/// Refuses if the `choices` put a hunk in more than one place.
pub fn require_one_place(
    path: &Path,
    hunks: &[Sketch],
    fits: &Fits,
    choices: &[Vec<&Reading>],
) -> Result<()> {
    for (index, hunk) in hunks.iter().enumerate() {
        // Readings that differ only in the blank lines round them are one place.
        let first_words = |it: &Reading| {
            (it.at..it.end()).find(|&at| !fits.squashed[at].is_empty()).unwrap_or(it.at)
        };
        let places: BTreeSet<_> =
            choices.iter().map(|choice| first_words(choice[index]) + 1).collect();
        if places.len() > 1 {
            let some: Vec<_> = places.iter().take(5).map(usize::to_string).collect();
            let count = if places.len() == 2 { "two".to_owned() } else { places.len().to_string() };
            refuse!("{} is ambiguous: it is damaged, and fits {count} places (lines {})", name(path, index, hunk), some.join(", "); "get the patch as a raw file, or make the change with `oxcart patch edit`");
        }
    }
    Ok(())
}
