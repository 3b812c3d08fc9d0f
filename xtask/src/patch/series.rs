//! Writes a series anew, and keeps its comments.

use crate::catalog::stack::{Entry, parse_series};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// `entry`, for a patch that is now written for `-p1`.
pub fn plain(entry: &Entry) -> Entry {
    Entry { strip: 1, reverse: false, ..entry.clone() }
}

/// The line for `entry`, with no ending, and with any comment that its `old` line had.
pub fn line(entry: &Entry, old: &str) -> String {
    let Entry { name, strip, reverse, .. } = entry;
    let folder = if name.as_str().starts_with('#') { "./" } else { "" };
    let strip = if *strip == 1 { String::new() } else { format!(" -p{strip}") };
    let opens_comment = |(at, gap): &(usize, &str)| old[at + gap.len()..].starts_with('#');
    let comment = old.match_indices(char::is_whitespace).find(opens_comment);
    let comment = comment.map_or("", |(at, _)| old[at..].trim_end());
    format!("{folder}{name}{strip}{}{comment}", if *reverse { " -R" } else { "" })
}

/// The series `text`, with `entries` in place of its own. A comment moves with the entry below it,
/// and outlasts one that is dropped.
pub fn rewrite(text: &str, entries: &[Entry]) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    let lines: Vec<_> = body.split_inclusive('\n').collect();
    let wanted: BTreeSet<_> = entries.iter().map(|entry| &entry.name).collect();
    let (mut kept, mut comments, mut next) = (BTreeMap::new(), String::new(), 0);
    for old in parse_series("the series", body)? {
        comments += &lines[next..old.line - 1].concat();
        next = old.line;
        if wanted.contains(&old.name) {
            kept.insert(old.name.clone(), (std::mem::take(&mut comments), old));
        }
    }
    let part = |entry: &Entry| match kept.get(&entry.name) {
        Some((above, old)) if (old.strip, old.reverse) == (entry.strip, entry.reverse) => {
            format!("{above}{}", lines[old.line - 1])
        }
        Some((above, old)) => format!("{above}{}\n", line(entry, lines[old.line - 1])),
        None => line(entry, "") + "\n",
    };
    let mut parts: Vec<_> = entries.iter().map(part).collect();
    let last_kept = entries.iter().rposition(|entry| kept.contains_key(&entry.name));
    parts.insert(last_kept.map_or(0, |at| at + 1), comments + &lines[next..].concat());
    let mut series = Vec::new();
    parts.iter().for_each(|part| super::lines::append(&mut series, part.as_bytes()));
    Ok(text[..text.len() - body.len()].to_owned() + str::from_utf8(&series)?)
}
