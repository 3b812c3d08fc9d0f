//! Layers that are undone line by line: encodings, markup, line numbers and spacing.
//!
//! Each function returns the text without its layer, or nothing if the text shows no sign of it.

use super::pattern;
use crate::patch::diff::{Diff, Kind, Line, damage};
use crate::patch::lines::{margin, without_ending};
use bstr::ByteSlice;
use std::borrow::Cow;

/// What opens a line that only a diff has.
pub const STRUCTURE: &str = r"(?:@@ -\d+(?:,\d+)? \+\d|\*{15}\r?$|diff --git )";

/// The first line at the margin that only a diff has.
pub fn structure(text: &[u8]) -> Option<&[u8]> {
    let found = pattern!(&format!("^{STRUCTURE}")).find(text)?;
    text[found.start()..].lines_with_terminator().next()
}

/// What opens a line of a mail in which a diff may be hidden.
pub const ENCODED: &str = r"(?i:Content-Transfer-Encoding: *(?:base64|quoted-printable))";

/// Whether there is a diff somewhere in `text`, under whatever quotes, numbers or encoding.
pub fn mentions_diff(text: &[u8]) -> bool {
    pattern!(&format!("{STRUCTURE}|{ENCODED}")).is_match(text)
}

/// What layers have put before each line, as one telling line shows it, and where that line starts.
/// Nothing, if a diff lies at the margin.
pub fn prefix(text: &[u8]) -> Option<(&[u8], usize)> {
    const MARKS: &str = r"(?:[ \t>|+0-9.:)]|\xe2\x94\x82)*";
    let encoded = pattern!(&format!("^({MARKS}){ENCODED}")).captures(text);
    let found = encoded.or_else(|| pattern!(&format!("^({MARKS}){STRUCTURE}")).captures(text));
    let prefix = found.filter(|_| structure(text).is_none())?.get(1)?;
    Some((prefix.as_bytes(), prefix.start()))
}

/// The number, from 1, of the line that holds byte `at`.
pub fn line_at(text: &[u8], at: usize) -> usize {
    text[..at].find_iter("\n").count() + 1
}

pub fn byte_order_mark(text: &[u8]) -> Option<Vec<u8>> {
    let (encoding, length) = encoding_rs::Encoding::for_bom(text)?;
    if encoding == encoding_rs::UTF_8 {
        return Some(text[length..].to_vec());
    }
    Some(encoding.decode(text).0.as_bytes().to_vec())
}

/// A patch for a CRLF file has carriage returns too, but never on its own lines.
pub fn line_endings(text: &[u8]) -> Option<Vec<u8>> {
    if !text.contains(&b'\n') {
        return text.contains(&b'\r').then(|| text.replace("\r", "\n"));
    }
    // Such a patch may have been joined to others, or been given one LF at its end.
    let mend = |found: &regex::bytes::Captures| found[0].replace("\r", "\n");
    if let Cow::Owned(mended) = damage::lone_crs().replace_all(text, mend) {
        return Some(mended);
    }
    let line = structure(text).or_else(|| text.lines_with_terminator().next())?;
    let unended = text.strip_suffix(b"\r").unwrap_or(text);
    line.ends_with(b"\r\n").then(|| unended.replace("\r\n", "\n"))
}

pub fn colours(text: &[u8]) -> Option<Vec<u8>> {
    let coloured = pattern!(r"^\x1b\[[0-9;]*m(@@ -|diff )").is_match(text);
    coloured.then(|| pattern!(r"\x1b\[[0-9;]*[mK]").replace_all(text, b"").into_owned())
}

pub fn html(text: &[u8]) -> Option<Vec<u8>> {
    let opening = pattern!(r"(?i)^<(!doctype html|html|pre|\?xml|div|body|meta)\b").find(text);
    let is_page = opening.is_some_and(|tag| !mentions_diff(&text[..tag.start()]))
        && pattern!(r"(?i)^([^-+ \n].*)?</(pre|html|body|div)>\s*(</\w+>\s*)*\z|^</(pre|html)>")
            .is_match(text)
        && !pattern!(r"\A([^<]*\n)?1\n<").is_match(text);
    let is_escaped = pattern!(r"^(&gt; ?@@ -|(From|Author): .*&lt;.*&gt;$)").is_match(text);
    if !is_page && (!is_escaped || opening.is_some()) {
        return None;
    }
    let mut text = text.to_vec();
    if is_page {
        let breaks =
            pattern!(r"(?i)(<br ?/?>|(</\w+>)*</(div|tr|p|li|h\d|title)>)\n?|<pre\b[^>]*>");
        text = breaks.replace_all(&text, b"\n").into_owned();
        let tags = pattern!(r"(?is)<(script|style)\b.*?</(script|style)>|<!--.*?-->|<[^>]*>");
        text = tags.replace_all(&text, b"").into_owned();
    }
    // The patch's own bytes need not be UTF-8.
    let decode = |part: std::str::Utf8Chunk| {
        [html_escape::decode_html_entities(part.valid()).as_bytes(), part.invalid()].concat()
    };
    Some(text.utf8_chunks().flat_map(decode).collect())
}

/// A page turns indentation into these; one inside a line's text alone may be meant.
pub fn non_breaking_spaces(text: &[u8]) -> Option<Vec<u8>> {
    let as_layout =
        pattern!(r"^[ >0-9]*(\xc2\xa0|[-+!]+ ?\xc2\xa0( |\xc2\xa0)|(@@|diff|---)\xc2\xa0)");
    // The description of a sound patch may have any spaces.
    let start = structure(text).map_or(0, |line| line.as_ptr().addr() - text.as_ptr().addr());
    (as_layout.is_match_at(text, start) && !has_own_spaces(text))
        .then(|| text.replace("\u{a0}", " "))
}

/// Whether `text` is a sound patch whose spaces no page has touched. A page would have taken its
/// tabs, and the space that opens each line of context.
fn has_own_spaces(text: &[u8]) -> bool {
    let Ok(diff) = Diff::parse_unnamed(text) else { return false };
    let lines = || diff.files.iter().flat_map(|file| &file.hunks).flat_map(|hunk| &hunk.lines);
    let is_indented_so = |line: &Line| pattern!(r"\A *\xc2\xa0").is_match(&line.text);
    (diff.count(Kind::Context) > 0 || diff.files.iter().any(|file| file.text.contains(&b'\t')))
        && !lines().any(|line| line.kind != Kind::Added && is_indented_so(line))
}

/// Numbers that count up, one before each line.
pub fn line_numbers(text: &[u8]) -> Option<Vec<u8>> {
    let (prefix, start) = prefix(text)?;
    let digits = pattern!(r"\A[ \t]*(\d{1,9})").captures(prefix)?;
    let number: usize = digits[1].to_str().ok()?.parse().ok()?;
    // The width of a line's number, if it has the one that is due, and what follows that.
    fn split(line: &[u8], number: usize) -> Option<(usize, &[u8])> {
        let rest = line.trim_ascii_start().strip_prefix(number.to_string().as_bytes())?;
        Some((line.len() - rest.len(), rest))
    }
    let earlier = text[..start].lines_with_terminator().rev().zip((0..number).rev());
    let mut lines: Vec<_> = earlier.map_while(|(line, number)| split(line, number)).collect();
    lines.reverse();
    let (mut next, mut end) = (number, 0);
    for line in text[start..].lines_with_terminator() {
        let numbered = split(line, next);
        if numbered.is_some() {
            (next, end) = (next + 1, lines.len() + 1);
        }
        lines.push(numbered.unwrap_or((0, line)));
    }
    lines.truncate(end);
    // What parts a number from its line is what all lines share. If numbers are padded on the
    // right, it ends in one column instead.
    let gap =
        |rest: &[u8]| pattern!(r"\A([ \t.:|)]|\xe2\x94\x82)*").find(rest).map_or(0, |it| it.end());
    let filled = lines
        .iter()
        .filter(|(width, rest)| *width > 0 && !rest[gap(rest)..].trim_ascii().is_empty());
    let gaps: Vec<_> = filled.map(|(width, rest)| (*width, gap(rest))).collect();
    let (least, widest) = (gaps.iter().map(|it| it.1).min()?, gaps.iter().map(|it| it.0).max()?);
    let is_padded = least > 0 && gaps.iter().all(|(width, gap)| width + gap >= widest + least);
    let bare = lines.iter().flat_map(|&(width, rest)| {
        let shared = if is_padded { (widest + least).saturating_sub(width) } else { least };
        &rest[if width == 0 { 0 } else { shared.min(gap(rest)) }..]
    });
    (next > number + 1).then(|| bare.copied().collect())
}

/// Numbers that count up from 1, each on a line of its own above the line that it stands for.
pub fn line_numbers_apart(text: &[u8]) -> Option<Vec<u8>> {
    let first = pattern!(r"^1\n(.*\n)?2\n(.*\n)?3\n").find(text)?;
    let lines: Vec<_> = text[first.start()..].lines_with_terminator().collect();
    let is = |at: usize, number: usize| {
        lines.get(at).is_some_and(|it| it.trim_ascii_end() == number.to_string().as_bytes())
    };
    let (mut at, mut number, mut bare) = (0, 1, Vec::new());
    while is(at, number) {
        // A line that was empty may be gone.
        let is_gone = is(at + 1, number + 1) && !is(at + 2, number + 1);
        bare.extend_from_slice(lines.get(at + 1).filter(|_| !is_gone).unwrap_or(&&b"\n"[..]));
        (at, number) = (at + 2 - usize::from(is_gone), number + 1);
    }
    let is_all = !lines.iter().skip(at).any(|line| mentions_diff(line));
    (is_all && mentions_diff(&bare)).then_some(bare)
}

/// Spaces after every line, as when it is copied from a terminal.
pub fn padding(text: &[u8]) -> Option<Vec<u8>> {
    damage::is_padded(text).then(|| pattern!(r" +$").replace_all(text, b"").into_owned())
}

/// An empty line after every line.
pub fn double_spacing(text: &[u8]) -> Option<Vec<u8>> {
    let spaced = pattern!(r"^--- .*\n\n\+\+\+ .*\n\n@@ -").is_match(text);
    spaced.then(|| text.replace("\n\n", "\n"))
}

/// The whole patch is set in from the margin, as in a Markdown block.
pub fn indentation(text: &[u8]) -> Option<Vec<u8>> {
    let (prefix, start) = prefix(text)?;
    // Below the telling line there may be others, such as line numbers, that are set in less.
    let below = text[start..].lines().take_while(|line| matches!(line, [b' ' | b'\t', ..]));
    let widths = below.map(|line| {
        margin(line).len().max(usize::from(line.trim_ascii().is_empty()) * prefix.len())
    });
    let margin = &prefix[..widths.min()?];
    let dedent = |line: &'_ [u8]| match line.strip_prefix(margin) {
        Some(rest) => rest.to_vec(),
        None if without_ending(line).trim_ascii().is_empty() => b"\n".to_vec(),
        None => line.to_vec(),
    };
    Some(text.lines_with_terminator().flat_map(dedent).collect())
}
