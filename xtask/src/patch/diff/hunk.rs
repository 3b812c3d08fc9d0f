//! Hunks, and their unified form.

use super::Cursor;
use crate::patch::pattern::pattern;
use anyhow::{Result, bail};
use bstr::ByteSlice;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Context,
    Removed,
    Added,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub kind: Kind,
    /// As it is in the file: with its ending, unless it is a last line that has none.
    pub text: Vec<u8>,
}

/// One side of `@@ -start,count +start,count @@`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Range {
    pub start: usize,
    pub count: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Hunk {
    pub old: Range,
    pub new: Range,
    pub lines: Vec<Line>,
    /// Where the hunk starts in the patch, counted from 1.
    pub line: usize,
}

impl Line {
    pub fn drop_carriage_return(&mut self) {
        if self.text.ends_with(b"\r\n") {
            self.text.remove(self.text.len() - 2);
        }
    }
}

impl Range {
    /// The two ranges of a line that opens a unified hunk.
    pub fn pair(line: &[u8]) -> Option<(Self, Self)> {
        let range = "([0-9]{1,9})(?:,([0-9]{1,9}))?";
        let opening = pattern!(&format!(r"\A@@ -{range} \+{range} ?@"));
        let found = line.starts_with(b"@@").then(|| opening.captures(line))??;
        let number = |group| found.get(group)?.as_bytes().to_str().ok()?.parse().ok();
        let range = |at| Some(Self { start: number(at)?, count: number(at + 1).unwrap_or(1) });
        range(1).zip(range(3))
    }

    /// The index of the first line; for an empty range, of the line that follows it.
    pub fn index(self) -> usize {
        if self.count == 0 { self.start } else { self.start.saturating_sub(1) }
    }
}

impl Hunk {
    pub(super) fn parse(cursor: &mut Cursor) -> Result<Self> {
        let (old, new) = Range::pair(cursor.peek(0)).unwrap_or_default();
        cursor.at += 1;
        let mut hunk = Self { old, new, lines: Vec::new(), line: cursor.at };
        let mut left = (old.count, new.count);
        while left != (0, 0) {
            let (kind, text) = match cursor.peek(0) {
                [b' ', text @ ..] if left.0 > 0 && left.1 > 0 => (Kind::Context, text),
                // Editors eat the space before a tab or a line's end.
                text @ ([b'\t', ..] | b"\n" | b"\r\n") if left.0 > 0 && left.1 > 0 => {
                    (Kind::Context, text)
                }
                [b'-', text @ ..] if left.0 > 0 => (Kind::Removed, text),
                [b'+', text @ ..] if left.1 > 0 => (Kind::Added, text),
                [] => bail!("line {}: the patch is truncated: it ends inside this hunk", hunk.line),
                _ => bail!("line {}: this line does not fit the counts of {hunk}", cursor.at + 1),
            };
            left.0 -= usize::from(kind != Kind::Added);
            left.1 -= usize::from(kind != Kind::Removed);
            hunk.lines.push(Line { kind, text: take_text(cursor, text) });
        }
        Ok(hunk)
    }

    /// The lines that the hunk expects.
    pub fn before(&self) -> Vec<&[u8]> {
        self.without(Kind::Added)
    }

    /// The lines that it leaves.
    pub fn after(&self) -> Vec<&[u8]> {
        self.without(Kind::Removed)
    }

    fn without(&self, kind: Kind) -> Vec<&[u8]> {
        self.lines.iter().filter(|line| line.kind != kind).map(|line| &line.text[..]).collect()
    }

    /// How many lines of context open the hunk, and how many close it.
    pub fn context(&self) -> (usize, usize) {
        let is_context = |line: &&Line| line.kind == Kind::Context;
        let lines = || self.lines.iter();
        (lines().take_while(is_context).count(), lines().rev().take_while(is_context).count())
    }

    pub fn reversed(&self) -> Self {
        let mut hunk = Self { old: self.new, new: self.old, ..self.clone() };
        for line in &mut hunk.lines {
            line.kind = match line.kind {
                Kind::Context => Kind::Context,
                Kind::Removed => Kind::Added,
                Kind::Added => Kind::Removed,
            };
        }
        hunk
    }
}

/// Steps over a hunk's line, whose content is `text`, and any "\ No newline" that follows it.
pub(super) fn take_text(cursor: &mut Cursor, text: &[u8]) -> Vec<u8> {
    cursor.at += 1;
    let bare = text.strip_suffix(b"\n").unwrap_or(text);
    let marker = cursor.peek(0);
    match cursor.take("\\") {
        Some(_) if marker.ends_with(b"\r\n") => super::without_ending(text).to_vec(),
        Some(_) => bare.to_vec(),
        None => [bare, b"\n"].concat(),
    }
}

impl fmt::Display for Hunk {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (old, new) = (self.old, self.new);
        write!(f, "@@ -{},{} +{},{} @@", old.start, old.count, new.start, new.count)
    }
}
