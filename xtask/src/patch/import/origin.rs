//! Finds a line of a cleaned text in the user's own file, so that messages count lines in that.

use super::pattern;
use super::piece::Piece;
use crate::support::error::{Report, hinted};
use anyhow::anyhow;
use bstr::ByteSlice;

/// Only the start of a line is compared, since a mailer may have wrapped or escaped the rest.
const COMPARED_BYTES: usize = 20;
/// How many lines on each side help to tell equal lines apart.
const NEIGHBOURS: usize = 200;

impl Piece {
    /// `line 12`, for line `number` of the text. Both count from 1.
    pub fn line_name(&self, number: usize) -> String {
        match in_original(&self.text, number, &self.original) {
            Some(number) => format!("line {number}"),
            None => format!("line {number} of the decoded patch"),
        }
    }

    /// `error`, with the `line N` that opens it counted in the user's file. The diff parsers count
    /// in the text that they are given.
    pub fn recount(&self, error: anyhow::Error) -> anyhow::Error {
        let Report { error: text, hint, status } = Report::of(&error);
        let found = pattern!(r"\Aline (\d+)").captures(text.as_bytes());
        let number = found.and_then(|it| Some((it[1].to_str().ok()?.parse().ok()?, it[0].len())));
        let Some((number, end)) = number else { return error };
        let error = anyhow!("{}{}", self.line_name(number), &text[end..]);
        match hint {
            Some(hint) => hinted(status, error, hint),
            None => error,
        }
    }
}

/// The number and the visible ASCII characters of each line with a letter or `@@`. Other lines may
/// be a layer's own, such as a line number or a reply's lone `>`.
fn visible(text: &[u8]) -> Vec<(usize, Vec<u8>)> {
    let text = pattern!(r"\x1b\[[0-9;]*[mK]").replace_all(text, b"");
    let lines = text.lines().map(|line| line.iter().copied().filter(u8::is_ascii_graphic));
    let lines = (1..).zip(lines.map(Vec::from_iter));
    lines.filter(|(_, line)| pattern!("[A-Za-z@]").is_match(line)).collect()
}

/// Where `original` has line `number` of `text`, under whatever quotes, numbers or markup.
fn in_original(text: &[u8], number: usize, original: &[u8]) -> Option<usize> {
    if text == original {
        return Some(number);
    }
    let (ours, theirs) = (visible(text), visible(original));
    // A line with no letter, or one past the end, is counted from the last line above it.
    let index = ours.iter().rposition(|(at, _)| *at <= number)?;
    let holds = |whole: &[u8], line: &[u8]| {
        let start = line[..line.len().min(COMPARED_BYTES)].split(|it| b"<>&=".contains(it));
        start.take(1).all(|start| whole.contains_str(start))
    };
    let wanted = &ours[index].1;
    let agreeing = |at: usize| {
        let agrees = |(our, their): &(&(_, Vec<u8>), &(_, Vec<u8>))| holds(&their.1, &our.1);
        let above = ours[..index].iter().rev().zip(theirs[..at].iter().rev());
        let below = ours[index..].iter().zip(&theirs[at..]);
        above.take(NEIGHBOURS).take_while(agrees).count()
            + below.take(NEIGHBOURS).take_while(agrees).count()
    };
    let found = (0..theirs.len()).filter(|&at| holds(&theirs[at].1, wanted));
    let mut found: Vec<_> = found.map(|at| (agreeing(at), theirs[at].0)).collect();
    let best = found.iter().map(|(score, _)| *score).max()?;
    found.retain(|(score, _)| *score == best);
    // Among places that agree equally well, the second copy of a line goes to the second place.
    let copies = ours[..index].iter().filter(|(_, line)| holds(line, wanted)).count();
    Some(found[copies.min(found.len() - 1)].1 + number - ours[index].0)
}
