//! Reads a diff whose lines cannot be trusted to have their marks, their spaces or even to be there.

use super::pattern;
use crate::patch::diff::{Cursor, FileDiff, Head, Range};
use anyhow::{Result, bail};
use bstr::ByteSlice;

/// A hunk as it arrived.
#[derive(Clone, Debug, Default)]
pub struct Sketch {
    pub old: Range,
    pub new: Range,
    /// All that lies before the next hunk or file, which may be more than the hunk.
    pub rows: Vec<Row>,
    /// Where the hunk starts in the patch, counted from 1.
    pub line: usize,
    /// The text after the second `@@`, which may name the hunk's function.
    pub heading: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// With any mark, and with no LF.
    pub text: Vec<u8>,
    /// Whether "\ No newline at end of file" follows.
    pub unended: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Sketches {
    pub header: Vec<u8>,
    /// The files, whose `hunks` are empty.
    pub files: Vec<FileDiff>,
    /// The hunks of each file.
    pub hunks: Vec<Vec<Sketch>>,
}

impl Sketches {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let (mut cursor, mut all) = (Cursor::new(text), Self::default());
        while !cursor.is_done() {
            let (start, line) = (cursor.at, cursor.peek(0));
            if let Some(head) = Head::parse(&mut cursor)? {
                let text = cursor.lines[start..cursor.at].concat();
                all.files.push(FileDiff { head, text, line: start + 1, ..FileDiff::default() });
                all.hunks.push(Vec::new());
                continue;
            }
            cursor.at = start + 1;
            let opens_context_form =
                line.starts_with(b"***************") && cursor.peek(0).starts_with(b"*** ");
            let Some(hunks) = all.hunks.last_mut() else {
                if Range::pair(line).is_some() || opens_context_form {
                    bail!(
                        "line {}: this hunk has no `---` and `+++` lines to name its file",
                        start + 1
                    );
                }
                all.header.extend(line);
                continue;
            };
            if let Some((old, new)) = Range::pair(line) {
                let heading =
                    line.splitn_str(3, "@@").nth(2).unwrap_or_default().trim_ascii().into();
                hunks.push(Sketch { old, new, rows: Vec::new(), line: start + 1, heading });
            } else if opens_context_form {
                hunks.push(from_context_form(&mut cursor)?);
            } else if let Some(hunk) = hunks.last_mut() {
                push_row(&mut hunk.rows, line);
            }
        }
        Ok(all)
    }

    pub fn rows(&self) -> impl Iterator<Item = &[u8]> {
        self.hunks.iter().flatten().flat_map(|hunk| {
            hunk.rows.iter().take(hunk.old.count + hunk.new.count).map(|row| &row.text[..])
        })
    }
}

fn push_row(rows: &mut Vec<Row>, line: &[u8]) {
    match rows.last_mut() {
        Some(row) if line.starts_with(b"\\ No newline") => row.unended = true,
        _ => rows
            .push(Row { text: line.strip_suffix(b"\n").unwrap_or(line).to_vec(), unended: false }),
    }
}

/// Whether these lines, which follow a hunk that has all its counts, still look like changes.
pub fn overflows<'a>(lines: impl Iterator<Item = &'a [u8]>) -> bool {
    crate::patch::diff::surplus_line(&Vec::from_iter(lines)).is_some()
}

/// Folds the two halves of a `diff -c` hunk into one.
fn from_context_form(cursor: &mut Cursor) -> Result<Sketch> {
    let line = cursor.at;
    let (Some((old, before)), Some((new, after))) = (half(cursor, b'-'), half(cursor, b'+')) else {
        bail!("line {line}: the patch is truncated or damaged in this hunk");
    };
    let is_change = |row: &Row| matches!(row.text[..], [b'-' | b'+', ..]);
    let only_removes = !after.iter().any(is_change);
    let mut after = after.into_iter().filter(|_| !only_removes).peekable();
    let mut rows = Vec::new();
    for row in before {
        if !is_change(&row) {
            rows.extend(std::iter::from_fn(|| after.next_if(is_change)));
            after.next();
        }
        rows.push(row);
    }
    rows.extend(after);
    let range = |range: Range| if range.start == 0 { Range::default() } else { range };
    Ok(Sketch { old: range(old), new: range(new), rows, line, heading: Vec::new() })
}

/// One half's range, and its lines in the unified form, with `mark` on those that change.
fn half(cursor: &mut Cursor, mark: u8) -> Option<(Range, Vec<Row>)> {
    let opening = pattern!(r"\A(?:\*\*\*|---) (\d{1,9})(?:,(\d{1,9}))? (?:\*\*\*\*|----)");
    let found = opening.captures(cursor.peek(0))?;
    let number = |group| str::from_utf8(found.get(group)?.as_bytes()).ok()?.parse::<usize>().ok();
    let (start, mut rows) = (number(1)?, Vec::new());
    let range = Range { start, count: number(2).unwrap_or(start).checked_sub(start)? + 1 };
    cursor.at += 1;
    while !cursor.is_done()
        && !pattern!(r"\A(\*\*\*|--- \d|diff |Index: )").is_match(cursor.peek(0))
    {
        let line = match cursor.peek(0) {
            [own, b' ', text @ ..] | [own, text @ ..]
                if (*own == b'!' || *own == mark)
                    && cursor.peek(0).get(1).is_none_or(u8::is_ascii_whitespace) =>
            {
                [&[mark], text].concat()
            }
            [b' ', b' ', text @ ..] => [b" ", text].concat(),
            line @ [b'-' | b'+', ..] => [b" ", line].concat(),
            line => line.to_vec(),
        };
        push_row(&mut rows, &line);
        cursor.at += 1;
    }
    Some((range, rows))
}
