//! A stored patch, taken apart as GNU patch reads it: a header, then file diffs made of hunks.
//!
//! `header`, each file's `lead` and `text`, and `trailer` add up to the patch's bytes.

mod context;
pub mod damage;
mod head;
mod hunk;
mod surplus;

pub use head::{EMPTY_BLOB, Head, MAX_PATH_BYTES, Mode, Move, path_of, quote};
pub use hunk::{Hunk, Kind, Line, Range};
pub use surplus::surplus_line;

use super::header::Header;
use super::lines::{self, without_ending};
use crate::catalog::stack::Patch;
use crate::support::error::Hint;
use anyhow::{Context, Result, anyhow, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// The description: all that comes before the first file.
    pub header: Vec<u8>,
    pub files: Vec<FileDiff>,
    /// What follows the last hunk, such as a mail's signature.
    pub trailer: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct FileDiff {
    /// Text since the previous file; in a patch of several commits, the next one's description.
    pub lead: Vec<u8>,
    /// This file's part of the patch, as written.
    pub text: Vec<u8>,
    /// Where `text` starts in the patch, counted from 1.
    pub line: usize,
    /// The names as written, the modes and the kind of move.
    pub head: Head,
    /// The path before the change; none, if the file is created.
    pub old: Option<PathBuf>,
    /// The path after it; none, if the file is deleted. Unless `head.moved` says otherwise, two
    /// different paths (`x.c.orig`, `x.c`) name one file: whichever exists.
    pub new: Option<PathBuf>,
    pub hunks: Vec<Hunk>,
    /// Whether `text` is to be applied backwards. The other fields are turned round already.
    pub reversed: bool,
}

/// A patch's lines, each with its ending, and how far they have been read.
pub struct Cursor<'a> {
    pub lines: Vec<&'a [u8]>,
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { lines: lines::of(bytes), at: 0 }
    }

    /// The line `ahead` lines on; an empty one, past the end.
    pub fn peek(&self, ahead: usize) -> &'a [u8] {
        self.lines.get(self.at + ahead).copied().unwrap_or_default()
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.lines.len()
    }

    /// Takes the next line if it opens with `prefix`, and returns the rest of it, with no ending.
    fn take(&mut self, prefix: &str) -> Option<&'a [u8]> {
        let rest = self.peek(0).strip_prefix(prefix.as_bytes())?;
        self.at += 1;
        Some(without_ending(rest))
    }
}

impl Diff {
    /// A patch of a stack, with its `-p` and `-R` options taken into account.
    pub fn of(patch: &Patch) -> Result<Self> {
        let is_whole = |diff: Self| {
            let leads = diff.files.iter().map(|file| &file.lead);
            let is_unread = leads
                .chain([&diff.header, &diff.trailer])
                .any(|prose| damage::lone_crs().is_match(prose));
            ensure!(!is_unread, "a diff in it is unread");
            ensure!(!diff.files.is_empty() || patch.bytes.is_empty(), "it holds no diff");
            Ok(diff)
        };
        let with_cause = |error: anyhow::Error| match &patch.bytes {
            text if damage::lone_crs().is_match(text) => {
                error.context("its lines end in a lone CR, with no LF")
            }
            text if damage::is_padded(text) => error.context("its lines have trailing spaces"),
            _ => error,
        };
        let diff = Self::parse(&patch.bytes, patch.entry.strip)
            .and_then(is_whole)
            .map_err(with_cause)
            .with_context(|| patch.entry.name.to_string())
            .hint("mend the file, or drop it and bring it in again with `oxcart patch import`")?;
        Ok(if patch.entry.reverse { diff.reversed() } else { diff })
    }

    /// Parses a patch whose paths lose `strip` leading folders.
    pub fn parse(bytes: &[u8], strip: u32) -> Result<Self> {
        let mut diff = Self::parse_unnamed(bytes)?;
        diff.files.iter_mut().try_for_each(|file| file.name(strip))?;
        Ok(diff)
    }

    /// Parses a patch, leaving `old` and `new` for [`FileDiff::name`] to fill.
    pub fn parse_unnamed(bytes: &[u8]) -> Result<Self> {
        let mut cursor = Cursor::new(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
        let (mut diff, mut done) = (Self::default(), 0);
        let mark =
            &bytes[..bytes.len() - cursor.lines.iter().map(|line| line.len()).sum::<usize>()];
        while !cursor.is_done() {
            let start = cursor.at;
            let Some(head) = Head::parse(&mut cursor)? else {
                cursor.at = start;
                if Range::pair(cursor.peek(0)).is_some() || context::opens(&cursor) {
                    let why = "the `---` and `+++` lines above it are damaged, or the hunk before it has wrong counts";
                    return Err(anyhow!("line {}: this hunk belongs to no file: {why}", start + 1));
                }
                cursor.at = start + 1;
                continue;
            };
            let hunks = hunks(&mut cursor, head.crlf)?;
            if let Some(last) = hunks.last()
                && let Some(ahead) = surplus_line(&cursor.lines[cursor.at..])
            {
                let line = cursor.at + ahead + 1;
                return Err(anyhow!("line {line}: this change lies past the counts of {last}"));
            }
            diff.files.push(FileDiff {
                lead: cursor.lines[done..start].concat(),
                text: cursor.lines[start..cursor.at].concat(),
                line: start + 1,
                head,
                hunks,
                ..FileDiff::default()
            });
            done = cursor.at;
        }
        diff.trailer = cursor.lines[done..].concat();
        let header = diff.files.first_mut().map_or(&mut diff.trailer, |file| &mut file.lead);
        diff.header = [mark, &std::mem::take(header)].concat();
        Ok(diff)
    }

    /// How many bytes of the patch come before the text of the file with this index.
    pub fn start_of(&self, index: usize) -> usize {
        let earlier = self.files[..index].iter().map(|file| file.lead.len() + file.text.len());
        self.header.len() + earlier.sum::<usize>() + self.files[index].lead.len()
    }

    /// The patch that undoes this one.
    pub fn reversed(&self) -> Self {
        let mut files: Vec<_> = self.files.iter().rev().map(FileDiff::reversed).collect();
        // A lead parts two commits, so it must stay between the same two files.
        let mut lead = Vec::new();
        files.iter_mut().for_each(|file| std::mem::swap(&mut file.lead, &mut lead));
        Self { files, ..self.clone() }
    }

    /// The descriptions of the second and later commits, for when all become one diff.
    pub fn later_descriptions(&self) -> String {
        let headers = self.files.iter().map(|file| Header::parse(&file.lead));
        let commits = headers.filter(|header| header.author.is_some());
        commits.map(|header| format!("\n{}", header.to_mail())).collect()
    }

    /// Every path that applying the patch may read or write.
    pub fn paths(&self) -> BTreeSet<PathBuf> {
        self.files.iter().flat_map(FileDiff::paths).map(Path::to_owned).collect()
    }

    /// How many lines of this kind the hunks hold.
    pub fn count(&self, kind: Kind) -> usize {
        let lines = self.files.iter().flat_map(|file| &file.hunks).flat_map(|hunk| &hunk.lines);
        lines.filter(|line| line.kind == kind).count()
    }
}

/// A diff by git, with the names quoted of each file that has no hunk and a space in its name.
/// GNU patch finds those names only on the `diff --git` line, where it cannot tell them apart.
pub fn quote_names(diff: &[u8]) -> Vec<u8> {
    let Ok(parsed) = Diff::parse(diff, 1) else { return diff.to_vec() };
    let text = |file: FileDiff| {
        let lines = lines::of(&file.text);
        if !file.hunks.is_empty() || lines[0].split(|&byte| byte == b' ').count() == 4 {
            return file.text;
        }
        let old = Path::new("a").join(file.old.as_deref().unwrap_or(file.path()));
        let names = [quote(&old), quote(&Path::new("b").join(file.path()))].join(&b' ');
        [b"diff --git ", &names[..], b"\n", &lines[1..].concat()].concat()
    };
    parsed.files.into_iter().flat_map(text).collect()
}

fn hunks(cursor: &mut Cursor, crlf: bool) -> Result<Vec<Hunk>> {
    let mut hunks = Vec::new();
    loop {
        let blank =
            (0..).take_while(|&ahead| matches!(cursor.peek(ahead), b"\n" | b"\r\n")).count();
        let mut hunk = if Range::pair(cursor.peek(blank)).is_some() {
            cursor.at += blank;
            Hunk::parse(cursor)?
        } else if context::opens(cursor) {
            context::parse(cursor)?
        } else {
            return Ok(hunks);
        };
        if crlf {
            hunk.lines.iter_mut().for_each(Line::drop_carriage_return);
        }
        hunks.push(hunk);
    }
}

impl FileDiff {
    /// Sets `old` and `new` from the names as written, less `strip` leading folders.
    pub fn name(&mut self, strip: u32) -> Result<()> {
        let line = self.line;
        (self.old, self.new) = self.head.paths(strip).with_context(|| format!("line {line}"))?;
        Ok(())
    }

    /// Whether text parts this file from the one before, as the next commit's description does.
    pub fn opens_commit(&self) -> bool {
        !self.lead.trim_ascii().is_empty()
    }

    /// The path that messages show.
    pub fn path(&self) -> &Path {
        self.paths().last().unwrap_or(Path::new(""))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.old.iter().chain(&self.new).map(PathBuf::as_path)
    }

    pub fn reversed(&self) -> Self {
        let mut file = self.clone();
        std::mem::swap(&mut file.old, &mut file.new);
        file.head.reverse();
        if file.head.moved == Some(Move::Copy) {
            // Undoing a copy leaves the original as it is.
            (file.new, file.head.moved) = (None, None);
        }
        file.hunks = self.hunks.iter().map(Hunk::reversed).collect();
        file.reversed = !self.reversed;
        file
    }
}
