//! Makes a folder equal to others by content, so that only what really changed is touched.
//!
//! Every file gets a fixed time. Builds compare times, as in "make the parser anew if the grammar
//! is newer", and pack them into archives, so the time of a download or a copy must not show.

use crate::plan::layout::UNPATCHED_TIME;
use crate::support::files;
use anyhow::Result;
use fs_err as fs;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// What a folder should hold.
#[derive(Default)]
pub struct Wanted {
    pub files: BTreeMap<PathBuf, Input>,
    pub empty_folders: BTreeSet<PathBuf>,
}

pub struct Input {
    /// The file to take it from.
    pub from: PathBuf,
    /// In seconds since 1970.
    pub time: i64,
    /// Whether `from` never changes, so that a hard link can save the space of a copy.
    pub is_stored: bool,
}

impl Input {
    fn has_time(&self, file: &Metadata) -> bool {
        (file.mtime(), file.mtime_nsec()) == (self.time, 0)
    }
}

impl Wanted {
    /// The paths of the files that `dir` has wrongly, or lacks.
    pub fn differences(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        fs::create_dir_all(dir)?;
        let mut present: BTreeMap<_, _> = files::walk(dir)?.into_iter().collect();
        let mut differences = Vec::new();
        for (path, input) in &self.files {
            match present.remove(path) {
                Some(file)
                    if input.has_time(&file) && same(&input.from, &dir.join(path), &file)? => {}
                _ => differences.push(path.clone()),
            }
        }
        // What must go comes first, since a folder may take its place.
        Ok(present.into_keys().chain(differences).collect())
    }

    /// Mends the [`Self::differences`] of `dir`.
    pub fn apply(&self, dir: &Path, differences: &[PathBuf]) -> Result<()> {
        for path in differences {
            let to = dir.join(path);
            files::remove(&to)?;
            let Some(input) = self.files.get(path) else { continue };
            if input.is_stored && input.has_time(&fs::symlink_metadata(&input.from)?) {
                files::link(&input.from, &to)?;
            } else {
                files::copy(&input.from, &to)?;
                files::set_time(&to, input.time)?;
            }
        }
        // A patch may have put a file where the archive has an empty folder.
        let is_free =
            |folder: &&PathBuf| !folder.ancestors().any(|path| self.files.contains_key(path));
        self.empty_folders
            .iter()
            .filter(is_free)
            .try_for_each(|path| fs::create_dir_all(dir.join(path)))?;
        for folder in files::folders(dir)?.iter().rev() {
            let may_go = !self.empty_folders.contains(folder);
            if !(may_go && std::fs::remove_dir(dir.join(folder)).is_ok()) {
                files::set_executable(&dir.join(folder), true)?;
                files::set_time(&dir.join(folder), UNPATCHED_TIME)?;
            }
        }
        files::set_executable(dir, true)?;
        files::set_time(dir, UNPATCHED_TIME)
    }
}

/// Whether `from` has the kind and the content of the file at `present`.
pub fn same(from: &Path, present: &Path, metadata: &Metadata) -> Result<bool> {
    let other = fs::symlink_metadata(from)?;
    let shape = |file: &Metadata| (file.is_symlink(), files::is_executable(file), file.len());
    Ok(match () {
        () if (other.dev(), other.ino()) == (metadata.dev(), metadata.ino()) => true,
        () if shape(&other) != shape(metadata) => false,
        () if other.is_symlink() => fs::read_link(from)? == fs::read_link(present)?,
        () => fs::read(from)? == fs::read(present)?,
    })
}
