//! Hunks in the form that `diff -c` writes.

use super::hunk::take_text;
use super::{Cursor, Hunk, Kind, Line, Range};
use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

/// A line's mark (space, `-`, `+` or `!`) and its text.
type Marked = (u8, Vec<u8>);

pub fn opens(cursor: &Cursor) -> bool {
    cursor.peek(0).starts_with(b"********")
        && matches!(cursor.peek(1), [b'*', b'*', b'*', b' ', b'0'..=b'9', ..])
}

pub fn parse(cursor: &mut Cursor) -> Result<Hunk> {
    cursor.at += 1;
    let line = cursor.at;
    let (old, old_lines) = side(cursor, "*** ", b'-')?;
    let (new, new_lines) = side(cursor, "--- ", b'+')?;
    // A side with no change of its own is left out.
    let filled = |own: &[Marked], other: &[Marked]| match own {
        [] => other.iter().filter(|(mark, _)| *mark == b' ').cloned().collect(),
        _ => own.to_vec(),
    };
    let (before, after) = (filled(&old_lines, &new_lines), filled(&new_lines, &old_lines));
    if before.len().max(1) != old.count || after.len().max(1) != new.count {
        bail!("line {line}: this hunk is truncated, or its counts are wrong");
    }
    let (old, new) = (Range { count: before.len(), ..old }, Range { count: after.len(), ..new });
    let (mut before, mut after) = (before.into_iter().peekable(), after.into_iter().peekable());
    let mut lines = Vec::new();
    loop {
        let changed = |(mark, _): &Marked| *mark != b' ';
        let (kind, text) = if let Some((_, text)) = before.next_if(changed) {
            (Kind::Removed, text)
        } else if let Some((_, text)) = after.next_if(changed) {
            (Kind::Added, text)
        } else {
            match (before.next(), after.next()) {
                (Some((_, text)), Some(_)) => (Kind::Context, text),
                (None, None) => return Ok(Hunk { old, new, lines, line }),
                _ => bail!("line {line}: the two halves of this hunk differ in their context"),
            }
        };
        lines.push(Line { kind, text });
    }
}

/// `*** first,last ****` or `--- first,last ----`, and the lines below it.
fn side(cursor: &mut Cursor, opening: &str, own: u8) -> Result<(Range, Vec<Marked>)> {
    let line = cursor.at + 1;
    let range = |text: &[u8]| {
        let numbers = text.to_str().ok()?.split(' ').next()?;
        let (first, last) = numbers.split_once(',').unwrap_or((numbers, numbers));
        let (first, last) = (first.parse::<u32>().ok()?, last.parse::<u32>().ok()?);
        Some(Range { start: first as usize, count: last.checked_sub(first)? as usize + 1 })
    };
    let range = cursor.take(opening).and_then(range).with_context(|| {
        format!("line {line}: the patch is truncated or damaged: `{opening}N,M` should be here")
    })?;
    let mut lines = Vec::new();
    while lines.len() < range.count {
        let (mark, text) = match cursor.peek(0) {
            [mark, b' ' | b'\t', text @ ..] if [b' ', b'!', own].contains(mark) => (*mark, text),
            [mark, b'\n'] if [b' ', b'!', own].contains(mark) => (*mark, &b"\n"[..]),
            b"\n" => (b' ', &b"\n"[..]),
            _ => break,
        };
        lines.push((mark, take_text(cursor, text)));
    }
    if lines.iter().all(|(mark, _)| *mark == b' ') && lines.len() < range.count {
        // These were blank lines after a side that is left out.
        cursor.at -= std::mem::take(&mut lines).len();
    }
    Ok((range, lines))
}
