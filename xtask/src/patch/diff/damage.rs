//! Damage that cannot be seen in an editor, and that an error must therefore name.

use crate::patch::pattern::pattern;
use regex::bytes::Regex;

/// Whether there are spaces after every line, as when a patch is copied from a terminal.
pub fn is_padded(text: &[u8]) -> bool {
    pattern!(r"^(\+\+\+ .* \n@@ -.*|\*{15}) $").is_match(text)
}

/// Matches a diff, or the start of one, whose lines end in a CR with no LF, so that tools see one
/// line. A line of a sound hunk does not match, though it may hold such a diff.
pub fn lone_crs() -> &'static Regex {
    pattern!(r"^(@@ -\d[^\r\n]*\r[-+ ]|(--- |\+\+\+ |[^-+ \n]).*\r(@@ -\d|diff --git )).*")
}
