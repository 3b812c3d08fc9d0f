//! Finds changes that follow a hunk's last counted line. GNU patch takes them for a remark and
//! drops them, which cuts a patch short when someone adds a line and forgets the `@@` counts.

use crate::patch::lines::without_ending;
use crate::patch::pattern::pattern;

/// The index of the first of `lines` that looks like a change, given that a complete hunk ends
/// just above them. The search ends at the next file, at a mail's signature, or at prose.
pub fn surplus_line(lines: &[&[u8]]) -> Option<usize> {
    let mut follows_blank = false;
    for (index, line) in lines.iter().enumerate() {
        let (line, next) = (without_ending(line), lines.get(index + 1).copied().unwrap_or(b""));
        let opens_file = line.starts_with(b"--- ") && next.starts_with(b"+++ ");
        let opens_mime_part = line.starts_with(b"--") && next.starts_with(b"Content-");
        let is_list_item = follows_blank && pattern!(r"\A[-+] \w").is_match(line);
        if opens_file || opens_mime_part || is_list_item || matches!(line, b"--" | b"-- ") {
            return None;
        }
        let is_rule = pattern!(r"\A(-{3,} *|-{5,}.*|--- .*|--\S.*--)\z").is_match(line);
        match line {
            _ if is_rule => {}
            [b'+' | b'-', ..] | [b'!', b' ', ..] => return Some(index),
            // Context, or a hunk whose `@@` line is too damaged to be read.
            [] | [b' ' | b'\t' | b'\\', ..] | [b'@', b'@', ..] => {}
            _ => return None,
        }
        follows_blank = line.is_empty();
    }
    None
}
