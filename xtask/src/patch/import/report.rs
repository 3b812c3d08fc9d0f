//! What an import has to say.

use crate::catalog::RelPath;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Imported,
    /// The source has the change. Only an entry of a series is stored all the same.
    Upstream,
    /// The source has some of its hunks. Only an entry of a series ends so.
    PartlyUpstream,
    /// The stack has this very entry.
    Present,
    /// The commit changes no file of the source.
    Empty,
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub name: RelPath,
    pub outcome: Outcome,
    /// Whether the patch is in the stack.
    pub stored: bool,
    /// What it arrived wrapped in.
    pub layers: Vec<&'static str>,
    pub notes: Vec<String>,
}
