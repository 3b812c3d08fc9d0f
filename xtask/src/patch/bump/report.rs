//! What a bump has to say.

use super::recipe::Pinned;
use crate::catalog::{Name, RelPath, Version};
use bstr::ByteSlice;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// How many lines of each side of a conflict are shown.
const SHOWN_LINES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Clean,
    Merged,
    Upstream,
    Conflict,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub recipe: Name,
    pub from: Version,
    pub to: Version,
    /// The keys that `[source]` gets.
    pub pin: Pinned,
    /// Where that archive came from. A bump that an earlier oxcart started does not know.
    pub origin: Option<String>,
    pub patches: Vec<PatchReport>,
    pub licenses: Vec<LicenseChange>,
    /// What else needs a look.
    pub notes: Vec<String>,
    /// Where the bump waits for a person.
    pub stop: Option<Stop>,
}

#[derive(Debug, Serialize)]
pub struct Stop {
    pub patch: RelPath,
    pub tree: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct PatchReport {
    pub name: RelPath,
    pub outcome: Outcome,
    pub reason: String,
    /// Whether a person left the patch out.
    pub skipped: bool,
    /// Whether `--fix` can settle the conflict.
    pub fixable: bool,
    pub conflicts: Vec<Problem>,
}

#[derive(Debug, Serialize)]
pub struct LicenseChange {
    pub file: RelPath,
    pub diff: String,
}

/// One reason to stop.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Problem {
    /// `file` or `file:line`, in the new version.
    pub place: String,
    pub cause: String,
    /// The patch's side, as lines of a diff.
    pub patch: Vec<String>,
    /// The new version's side.
    pub upstream: Vec<String>,
    /// Where the code is now.
    pub moved_to: Option<String>,
    /// The lines that are offered instead.
    pub fix: Vec<String>,
}

impl Problem {
    /// `line` counts from 0.
    pub fn new(path: &Path, line: Option<usize>, cause: impl Into<String>) -> Self {
        let line = line.map_or(String::new(), |line| format!(":{}", line + 1));
        Self { place: format!("{}{line}", path.display()), cause: cause.into(), ..Self::default() }
    }
}

/// The first of `lines` as text that is safe on a terminal, each after `mark`.
pub fn shown(mark: &str, lines: &[impl AsRef<[u8]>]) -> Vec<String> {
    let show = |line: &[u8]| {
        let line = line.trim_ascii_end().chars().take(200);
        let visible = line.map(|c| if c.is_control() && c != '\t' { '\u{fffd}' } else { c });
        mark.chars().chain(visible).collect()
    };
    let more = lines.len().saturating_sub(SHOWN_LINES);
    let first = lines.iter().take(SHOWN_LINES).map(|line| show(line.as_ref()));
    first.chain((more > 0).then(|| format!("{mark}… {more} more"))).collect()
}
