//! Changes a stack's folder wholly or not at all.

use crate::catalog::{Catalog, Recipe};
use crate::store::{Lock, Store};
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::files;
use anyhow::{Context, Result};
use fs_err as fs;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The new bytes of each file, by its path in the folder; none, if it is to go.
pub type Edits = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// Keeps other commands from changing the recipe's stacks. Take it before reading one.
pub fn lock(store: &Store, catalog: &Catalog, recipe: &Recipe) -> Result<Lock> {
    let (dir, owner) = (catalog.writable_dir()?, &recipe.source.owner);
    let name = format!("stack-{owner}-{}", Digest::of(dir.as_os_str().as_encoded_bytes()));
    let lock = store.lock(&name, &format!("the patches of {owner}"))?;
    // A command that was killed may have left this.
    files::remove(&staging(&dir.join(Catalog::stack_dir(owner, &recipe.version))))?;
    Ok(lock)
}

/// Where a folder is built to replace `dir`: beside it, or beside the one that it links to.
fn staging(dir: &Path) -> PathBuf {
    real(dir).with_file_name(".oxcart-new")
}

fn real(dir: &Path) -> PathBuf {
    dir.canonicalize().unwrap_or(dir.to_owned())
}

/// Makes `edits` in `dir`, which need not exist. Other files, and those whose bytes stay the same,
/// keep their inodes and times.
///
/// The new folder is built beside the old one and swapped in by one system call.
pub fn folder(dir: &Path, edits: &Edits) -> Result<()> {
    let mut edits = edits.clone();
    edits.retain(|path, bytes| std::fs::read(dir.join(path)).ok() != *bytes);
    if edits.is_empty() {
        return Ok(());
    }
    let (dir, new) = (&real(dir), staging(dir));
    files::reset_dir(&new)?;
    let swapped = build(dir, &new, &edits).and_then(|()| swap(&new, dir, &edits));
    files::remove(&new)?;
    let swapped = swapped.with_context(|| format!("cannot write {}", dir.display()));
    swapped.hint("check the patches' names, and that you may write to the folder")
}

fn build(dir: &Path, new: &Path, edits: &Edits) -> Result<()> {
    if dir.exists() {
        fs::set_permissions(new, dir.metadata()?.permissions())?;
        for (path, _) in files::walk(dir)?.iter().filter(|(path, _)| !edits.contains_key(path)) {
            let (from, to) = (dir.join(path), new.join(path));
            files::link(&from, &to).or_else(|_| files::copy(&from, &to))?;
        }
    }
    for (path, bytes) in edits {
        // A file must not be written through a link to a folder elsewhere.
        let linked = path.ancestors().skip(1).any(|folder| new.join(folder).is_symlink());
        anyhow::ensure!(!linked, "{} lies behind a symbolic link", path.display());
        bytes.iter().try_for_each(|bytes| files::write_atomic(&new.join(path), bytes))?;
    }
    Ok(())
}

fn swap(new: &Path, dir: &Path, edits: &Edits) -> Result<()> {
    if !dir.exists() {
        return Ok(fs::rename(new, dir)?);
    }
    match renameat_with(CWD, new, CWD, dir, RenameFlags::EXCHANGE) {
        // NFS, and overlayfs in a container, cannot swap folders.
        Err(Errno::INVAL | Errno::XDEV) => one_by_one(dir, edits),
        swapped => Ok(swapped?),
    }
}

/// Writes the patches, then the series, and deletes last, so the series never names a lost file.
fn one_by_one(dir: &Path, edits: &Edits) -> Result<()> {
    let mut edits: Vec<_> = edits.iter().collect();
    edits.sort_by_key(|(path, bytes)| (bytes.is_none(), *path == Path::new("series")));
    edits.into_iter().try_for_each(|(path, bytes)| match bytes {
        Some(bytes) => files::write_atomic(&dir.join(path), bytes),
        None => files::remove(&dir.join(path)),
    })
}
