//! Layers that are undone line by line: encodings, markup, line numbers and spacing.
//!
//! Each function returns the text without its layer, or nothing if the text shows no sign of it.

use super::pattern;
use crate::patch::diff::without_ending;
use bstr::ByteSlice;

/// What opens a line that only a diff has.
pub const STRUCTURE: &str = r"(?:@@ -\d+(?:,\d+)? \+\d|\*{15}\r?$|diff --git )";

/// The first line at the margin that only a diff has.
pub fn structure(text: &[u8]) -> Option<&[u8]> {
    let found = pattern!(&format!("^{STRUCTURE}")).find(text)?;
    text[found.start()..].lines_with_terminator().next()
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
    let line = structure(text).or_else(|| text.lines_with_terminator().next())?;
    let unended = text.strip_suffix(b"\r").unwrap_or(text);
    line.ends_with(b"\r\n").then(|| unended.replace("\r\n", "\n"))
}

pub fn colours(text: &[u8]) -> Option<Vec<u8>> {
    let coloured = pattern!(r"^\x1b\[[0-9;]*m(@@ -|diff )").is_match(text);
    coloured.then(|| pattern!(r"\x1b\[[0-9;]*[mK]").replace_all(text, b"").into_owned())
}

pub fn html(text: &[u8]) -> Option<Vec<u8>> {
    let is_page =
        pattern!(r"(?i)\A\s*<(!doctype html|html|pre|\?xml|div|body|meta)").is_match(text);
    let is_escaped = pattern!(r"^(&gt; ?@@ -|(From|Author): .*&lt;.*&gt;$)").is_match(text);
    if !is_page && !is_escaped {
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
    Some(html_escape::decode_html_entities(&text.to_str_lossy()).as_bytes().to_vec())
}

/// A page turns indentation into these; one inside a line's text alone may be meant.
pub fn non_breaking_spaces(text: &[u8]) -> Option<Vec<u8>> {
    let as_layout =
        pattern!(r"^[ >0-9]*(\xc2\xa0|[-+!]+ ?\xc2\xa0( |\xc2\xa0)|(@@|diff|---)\xc2\xa0)");
    // The description of a sound patch may have any spaces.
    let start = structure(text).map_or(0, |line| line.as_ptr().addr() - text.as_ptr().addr());
    as_layout.is_match_at(text, start).then(|| text.replace("\u{a0}", " "))
}

/// Numbers that count up line by line, before each line or on lines of their own.
pub fn line_numbers(text: &[u8]) -> Option<Vec<u8>> {
    let lines: Vec<_> = text.lines_with_terminator().collect();
    let opening = pattern!(&format!(
        r"\A[ \t]*(\d{{1,9}})((?:[ \t.:|)]|\xe2\x94\x82)*)(?:[>+ ]*?){STRUCTURE}"
    ));
    let found = lines.iter().enumerate().find_map(|(at, line)| Some((at, opening.captures(line)?)));
    let Some((anchor, found)) = found.filter(|_| structure(text).is_none()) else {
        return numbers_apart(&lines);
    };
    let (number, separator) = (found[1].to_str().ok()?.parse::<usize>().ok()?, &found[2]);
    // Numbers that are padded on the right keep the text in one column.
    let digits = found.get(1)?;
    let first = anchor.checked_sub(number - number.min(1)).and_then(|first| lines.get(first));
    let padded = digits.start() == 0 && separator.len() > 1 && separator.trim_ascii().is_empty();
    let column = digits.len() + separator.len();
    let padded = padded
        && first.is_none_or(|line| line.iter().take(column).skip(1).all(u8::is_ascii_whitespace));
    let unnumbered = |line: &[u8], number: usize| {
        let label = number.to_string();
        let rest = line.trim_ascii_start().strip_prefix(label.as_bytes())?;
        let padding = vec![b' '; column.saturating_sub(label.len())];
        let separator = if padded { &padding } else { separator };
        let shared = rest.iter().zip(separator).take_while(|(one, other)| one == other).count();
        (shared == separator.len() || rest[shared..].trim_ascii().is_empty())
            .then(|| rest[shared..].to_vec())
    };
    let earlier = lines[..anchor].iter().rev().zip((0..number).rev());
    let mut kept: Vec<_> = earlier.map_while(|(line, number)| unnumbered(line, number)).collect();
    kept.reverse();
    let (mut next, mut end) = (number, 0);
    for line in &lines[anchor..] {
        let rest = unnumbered(line, next);
        if rest.is_some() {
            (next, end) = (next + 1, kept.len() + 1);
        }
        kept.push(rest.unwrap_or(line.to_vec()));
    }
    (next > number + 1).then(|| kept[..end].concat())
}

fn numbers_apart(lines: &[&[u8]]) -> Option<Vec<u8>> {
    let number = |at: usize| lines.get(at)?.trim_ascii().to_str().ok()?.parse::<usize>().ok();
    let anchor = lines.iter().position(|line| line.starts_with(b"@@ -"))?;
    let (before, after) = (number(anchor.checked_sub(1)?)?, number(anchor + 1)?);
    if after.checked_sub(1) != Some(before) {
        return None;
    }
    let mut next = 1;
    let first = (0..anchor).rfind(|&at| number(at) == Some(1))?;
    let text = (first..lines.len()).filter(|&at| {
        let is_number = number(at) == Some(next);
        next += usize::from(is_number);
        !is_number
    });
    Some(text.flat_map(|at| lines[at]).copied().collect())
}

/// An empty line after every line.
pub fn double_spacing(text: &[u8]) -> Option<Vec<u8>> {
    let spaced = pattern!(r"^--- .*\n\n\+\+\+ .*\n\n@@ -").is_match(text);
    spaced.then(|| text.replace("\n\n", "\n"))
}

/// The whole patch is set in from the margin, as in a Markdown block.
pub fn indentation(text: &[u8]) -> Option<Vec<u8>> {
    let found = pattern!(&format!(r"^([ \t]+)(?:> ?)*{STRUCTURE}")).captures(text);
    let margin = found.filter(|_| structure(text).is_none())?.get(1)?.as_bytes();
    let dedent = |line: &'_ [u8]| match line.strip_prefix(margin) {
        Some(rest) => rest.to_vec(),
        None if without_ending(line).trim_ascii().is_empty() => b"\n".to_vec(),
        None => line.to_vec(),
    };
    Some(text.lines_with_terminator().flat_map(dedent).collect())
}
