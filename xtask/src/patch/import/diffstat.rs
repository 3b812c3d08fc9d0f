//! Tells a patch that was cut between two hunks from one whose diffstat is merely stale.

use super::piece::Piece;
use super::{mail, pattern};
use bstr::ByteSlice;
use regex::bytes::Regex;

/// How much of its author's patch a text holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// It has neither a diffstat nor a signature.
    Unknown,
    /// It holds just the start of what its diffstat counts. The text says what is missing.
    Cut(String),
}

/// The last line of a diffstat, with its numbers of files, added lines and removed lines.
pub fn summary() -> &'static Regex {
    pattern!(r"^ ?(\d+) files? changed(?:, (\d+) insertions?\(\+\))?(?:, (\d+) deletions?)?")
}

/// Whether `text` has the `-- ` line with which `git format-patch` and cgit end a patch.
pub fn is_signed(text: &[u8]) -> bool {
    pattern!(r"^-- ?\n\w").is_match(text)
}

/// A file's `diff --git` line, and how many lines its hunks add and remove.
struct Held<'a> {
    names: &'a [u8],
    added: usize,
    removed: usize,
}

fn number(digits: Option<regex::bytes::Match>) -> usize {
    digits.and_then(|it| it.as_bytes().to_str().ok()?.parse().ok()).unwrap_or(0)
}

pub fn extent(piece: &Piece) -> Extent {
    // Whoever quotes a patch may cut out any part of it, and keep its signature.
    let is_quoted = piece.layers.contains(&mail::QUOTES);
    if is_signed(&piece.text) && !is_quoted {
        return Extent::Whole;
    }
    let mut parts = pattern!(r"^diff --git ").split(&piece.text);
    let header = parts.next().unwrap_or_default();
    let files: Vec<_> = parts.map(held).collect();
    let stat = summary().captures_iter(header).last().filter(|_| !files.is_empty());
    let Some(stat) = stat else { return Extent::Unknown };
    let counts = [
        (files.len(), number(stat.get(1)), "files"),
        (files.iter().map(|it| it.added).sum(), number(stat.get(2)), "added lines"),
        (files.iter().map(|it| it.removed).sum(), number(stat.get(3)), "removed lines"),
    ];
    let Some((has, counted, what)) = counts.iter().find(|(has, counted, _)| has < counted) else {
        return Extent::Whole;
    };
    let could_be_cut = counts.iter().all(|(has, counted, _)| has <= counted)
        && is_start_of(&files, header, counts[0].1, counts[1].1 + counts[2].1);
    match could_be_cut || is_quoted {
        true => Extent::Cut(format!("its diffstat counts {counted} {what}, and it holds {has}")),
        false => Extent::Whole,
    }
}

fn held(diff: &[u8]) -> Held<'_> {
    let body = diff.lines().skip_while(|line| !line.starts_with(b"@@"));
    let marked = |mark| body.clone().filter(|line| line.first() == Some(&mark)).count();
    let signature = usize::from(is_signed(diff));
    Held {
        names: diff.lines().next().unwrap_or_default(),
        added: marked(b'+'),
        removed: marked(b'-').saturating_sub(signature),
    }
}

/// Whether `files` are the first rows of the diffstat in `header`, with only the last one short.
/// A cut leaves that; any other difference is the mark of an edit.
fn is_start_of(files: &[Held], header: &[u8], file_count: usize, line_count: usize) -> bool {
    let rows = pattern!(r"^.*?([^/\s{}]+)\}?\s+\|\s+(?:(\d+)[-+ ]*|Bin.*)$").captures_iter(header);
    let rows: Vec<_> = rows.collect();
    let Some(first) = rows.len().checked_sub(file_count) else { return rows.is_empty() };
    let rows = &rows[first..];
    let agrees = |(index, (file, row)): (usize, (&Held, &regex::bytes::Captures))| {
        let (lines, counted) = (file.added + file.removed, number(row.get(2)));
        // git shortens a long name to `...me.c`, and escapes an unusual one.
        let name = row[1].trim_start_with(|c| c == '.');
        file.names.contains_str(name)
            && (lines == counted || index + 1 == files.len() && lines < counted)
    };
    rows.iter().map(|row| number(row.get(2))).sum::<usize>() == line_count
        && files.iter().zip(rows).enumerate().all(agrees)
}
