//! A source as patches leave it: a folder that is only read, under changes that are held in memory.

use super::diff::{Diff, FileDiff, Mode};
pub use super::draft::Draft;
use crate::support::files;
use anyhow::Result;
use fs_err as fs;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct File {
    /// The content, or a link's target.
    pub bytes: Arc<[u8]>,
    pub mode: Mode,
}

/// What each path becomes; none, if it is deleted.
pub type Changes = BTreeMap<PathBuf, Option<File>>;

#[derive(Clone, Debug)]
pub struct Tree {
    pub(super) base: PathBuf,
    pub changes: Changes,
}

/// Why a patch does not apply.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The index of the file's diff in the patch.
    pub file: usize,
    pub path: PathBuf,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Missing,
    Exists,
    /// The hunk with this index has no place; the text is its `@@` line.
    Hunk(usize, String),
    Other(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let path = self.path.display();
        match &self.cause {
            Cause::Missing => write!(f, "{path} is not in the source"),
            Cause::Exists => write!(f, "{path} is to be created, but exists"),
            Cause::Hunk(index, hunk) => write!(f, "hunk {} of {path} ({hunk})", index + 1),
            Cause::Other(why) => write!(f, "{path} {why}"),
        }
    }
}

impl File {
    /// The file or link at `path`, if there is one.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let (bytes, mode) = match path.symlink_metadata() {
            Ok(it) if it.is_symlink() => {
                (fs::read_link(path)?.into_os_string().into_vec(), Mode::Symlink)
            }
            Ok(it) if files::is_executable(&it) => (fs::read(path)?, Mode::Executable),
            Ok(it) if it.is_file() => (fs::read(path)?, Mode::Regular),
            _ => return Ok(None),
        };
        Ok(Some(Self { bytes: bytes.into(), mode }))
    }

    /// Puts a new file at `path`, so that other hard links to the old one are safe.
    pub fn write(&self, path: &Path) -> Result<()> {
        files::create_parent(path)?;
        files::remove(path)?;
        if self.mode == Mode::Symlink {
            return Ok(fs::os::unix::fs::symlink(OsStr::from_bytes(&self.bytes), path)?);
        }
        fs::write(path, &self.bytes)?;
        files::set_executable(path, self.mode == Mode::Executable)
    }
}

impl Tree {
    /// `base` needs to hold only the files that patches touch.
    pub fn new(base: &Path) -> Self {
        Self { base: base.to_owned(), changes: Changes::new() }
    }

    pub fn get(&self, path: &Path) -> Result<Option<File>> {
        if let Some(file) = self.changes.get(path) {
            return Ok(file.clone());
        }
        // What a link to a folder leads to has another path.
        let mut folders = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        if folders.any(|folder| self.base.join(folder).is_symlink()) {
            return Ok(None);
        }
        File::read(&self.base.join(path))
    }

    /// The files that `changes` would replace.
    pub fn before(&self, changes: &Changes) -> Result<Changes> {
        changes.keys().map(|path| Ok((path.clone(), self.get(path)?))).collect()
    }

    /// Makes the changes that an [`Self::attempt`] found.
    pub fn record(&mut self, changes: &Changes) {
        self.changes.extend(changes.clone());
    }

    /// What `diff` would change. The tree stays as it is.
    pub fn attempt(&self, diff: &Diff) -> Result<Result<Changes, Failure>> {
        let mut draft = self.draft_of(&diff.files);
        for (index, file) in diff.files.iter().enumerate() {
            if let Err(cause) = draft.apply(file)? {
                return Ok(Err(Failure { file: index, path: file.path().to_owned(), cause }));
            }
        }
        draft.finish().map(Ok)
    }

    pub fn draft(&self) -> Draft<'_> {
        self.draft_of(&[])
    }

    /// A draft to which `files` will be applied, in their order. Knowing them all, it lets a file
    /// take a name that a later one gives up, as when two files swap names.
    pub fn draft_of(&self, files: &[FileDiff]) -> Draft<'_> {
        Draft::new(self, files)
    }
}
