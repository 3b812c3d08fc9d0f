//! The files that a step compiles: a patched archive, or a folder as it stands.

use super::sync::{Input, Wanted};
use crate::catalog::Selection;
use crate::fetch::{Fetcher, source};
use crate::patch::{apply, inspect};
use crate::plan::layout::{PATCHED_TIME, UNPATCHED_TIME};
use crate::plan::{Source, Step};
use crate::store::listing::Listing;
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::files;
use anyhow::{Context, Result};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub struct Files {
    pub wanted: Wanted,
    /// Holds a patched archive's files; a user's folder needs none.
    _patched: Option<tempfile::TempDir>,
}

/// Stands for the step's source before patching.
pub fn digest(step: &Step) -> Result<Digest> {
    match &step.source {
        Source::Archive { pin, .. } => Ok(pin.sha256),
        Source::Folder(dir) => folder_digest(dir, &step.selection)
            .with_context(|| format!("{}: cannot read its source", step.label()))
            .hint("check the folder that the recipe or --source names"),
    }
}

pub fn folder_digest(dir: &Path, selection: &Selection) -> Result<Digest> {
    Ok(Listing::of_files(dir, selected(dir, selection)?)?.digest())
}

fn selected(dir: &Path, selection: &Selection) -> Result<Vec<(PathBuf, Metadata)>> {
    files::walk_where(dir, |path| selection.enters(path))
}

pub fn files(fetcher: &Fetcher, step: &Step) -> Result<Files> {
    let mut wanted = Wanted::default();
    let (dir, patched) = match &step.source {
        Source::Folder(dir) => (dir.clone(), None),
        Source::Archive { pin, stack } => {
            let pristine = source::pristine(fetcher, pin, &step.selection)?;
            let patched = fetcher.store.temp_dir()?;
            inspect::check_what_builds_leave_out(fetcher, &step.recipe, stack)
                .and_then(|()| {
                    apply::patched_copy(&pristine.files, stack, &step.selection, patched.path())
                })
                .with_context(|| step.label())?;
            for folder in files::folders(&pristine.files)? {
                if fs_err::read_dir(pristine.files.join(&folder))?.next().is_none() {
                    wanted.empty_folders.insert(folder);
                }
            }
            (patched.path().to_owned(), Some(patched))
        }
    };
    for (path, file) in selected(&dir, &step.selection)? {
        // What no patch has changed is a hard link to the pristine file.
        let is_stored = patched.is_some() && file.nlink() > 1;
        let time = match () {
            () if is_stored => file.mtime(),
            () if patched.is_some() => PATCHED_TIME,
            () => UNPATCHED_TIME,
        };
        wanted.files.insert(path.clone(), Input { from: dir.join(path), time, is_stored });
    }
    if let Some(missing) = step.recipe.license_files.iter().find(|path| !dir.join(path).exists()) {
        let message = format!("the source has no licence file `{missing}`");
        return Err(step.recipe.document.error(
            &["license-files"],
            &message,
            "correct the path; it counts from inside the archive's top folder",
        ));
    }
    Ok(Files { wanted, _patched: patched })
}
