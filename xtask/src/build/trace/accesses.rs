//! What a trace holds: for each command, the paths that it used and how.

use crate::support::digest::Digest;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

/// How much a command depends on a path. Each kind includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    /// Whether the path exists, and as what: a folder, a link, or a file that may be empty or
    /// executable.
    #[serde(rename = "l")]
    Lookup,
    /// A file's size and time.
    #[serde(rename = "s")]
    Stat,
    /// A file's bytes, a link's target, or the names in a folder.
    #[serde(rename = "r")]
    Read,
    /// The command made, changed or removed the path.
    #[serde(rename = "w")]
    Write,
}

/// A path's number in a [`PathTable`]. LLVM's commands use the same headers a million times.
pub type PathId = usize;

/// Paths as the sandbox sees them, absolute and with no link on the way.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct PathTable {
    paths: Vec<String>,
    ids: HashMap<String, PathId>,
}

impl PathTable {
    /// The path's number, which is new if the table lacked the path.
    pub fn id(&mut self, path: &str) -> PathId {
        self.find(path).unwrap_or_else(|| {
            self.ids.insert(path.to_owned(), self.paths.len());
            self.paths.push(path.to_owned());
            self.paths.len() - 1
        })
    }

    pub fn find(&self, path: &str) -> Option<PathId> {
        self.ids.get(path).copied()
    }

    /// In the order of their numbers.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }
}

impl From<Vec<String>> for PathTable {
    fn from(paths: Vec<String>) -> Self {
        Self { ids: paths.iter().cloned().zip(0..).collect(), paths }
    }
}

impl From<PathTable> for Vec<String> {
    fn from(table: PathTable) -> Self {
        table.paths
    }
}

/// All that a command and its children did with files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Accesses {
    pub paths: BTreeMap<PathId, Access>,
    /// The command did something that the tracer cannot follow, such as mounting a folder.
    pub incomplete: bool,
}

impl Accesses {
    pub fn note(&mut self, path: PathId, access: Access) {
        let known = self.paths.entry(path).or_insert(access);
        *known = access.max(*known);
    }

    pub fn extend(&mut self, other: &Self) {
        other.paths.iter().for_each(|(&path, &access)| self.note(path, access));
        self.incomplete |= other.incomplete;
    }

    /// The paths with at least this kind of access.
    pub fn with(&self, least: Access) -> impl Iterator<Item = PathId> {
        self.paths.iter().filter(move |(_, access)| **access >= least).map(|(path, _)| *path)
    }
}

/// A process that the traced program started, such as one of Ninja's commands.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Job {
    /// Stands for its command line, by which it is known in a later run.
    pub command: Option<Digest>,
    pub accesses: Accesses,
    #[serde(skip)]
    pub exit_code: Option<i32>,
}

#[derive(Default)]
pub struct Trace {
    /// Those of the traced program's own process.
    pub own: Accesses,
    /// In the order in which they started.
    pub jobs: Vec<Job>,
}
