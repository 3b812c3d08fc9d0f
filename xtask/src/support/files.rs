//! Writing, walking, copying and removing files.

use anyhow::{Context, Result};
use fs_err as fs;
use std::fs::{Metadata, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// Replaces `path` wholly or not at all, creating its folder. An existing file keeps its mode.
pub fn write_atomic(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let write = || -> Result<()> {
        let mut file = tempfile::Builder::new()
            .prefix(".oxcart-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(create_parent(path)?)?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(bytes.as_ref())?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a file that no other user can read, at any moment.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(create_parent(path)?)?;
    let written = file.write_all(text.as_bytes()).and_then(|()| Ok(file.persist(path)?));
    written.map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// Creates the folder that holds `path`, and returns it.
pub fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().filter(|parent| parent != &Path::new(""));
    let parent = parent.unwrap_or(Path::new("."));
    fs::create_dir_all(parent)?;
    Ok(parent)
}

/// Gives a file one of the two modes that oxcart tells apart, whatever the umask.
pub fn set_executable(path: &Path, executable: bool) -> Result<()> {
    let mode = if executable { 0o755 } else { 0o644 };
    Ok(fs::set_permissions(path, Permissions::from_mode(mode))?)
}

pub fn write_script(path: &Path, text: &str) -> Result<()> {
    write_atomic(path, text)?;
    set_executable(path, true)
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.permissions().mode() & 0o100 != 0
}

/// A file's size and time of last change. While they hold, a digest taken before is trusted.
pub type Stamp = (u64, i64, i64);

pub fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => Ok(fs::remove_dir_all(path)?),
        Ok(_) => Ok(fs::remove_file(path)?),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Leaves `dir` there and empty.
pub fn reset_dir(dir: &Path) -> Result<()> {
    remove(dir)?;
    Ok(fs::create_dir_all(dir)?)
}

/// Every file and link below `dir`, relative to it, sorted by name. Links are not followed.
pub fn walk(dir: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    walk_where(dir, |_| true)
}

/// Like [`walk`], but passes over the files and whole folders that `enter` turns down.
pub fn walk_where(dir: &Path, enter: impl Fn(&Path) -> bool) -> Result<Vec<(PathBuf, Metadata)>> {
    let mut found = Vec::new();
    let entries = walkdir::WalkDir::new(dir).min_depth(1).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.path().strip_prefix(dir).is_ok_and(&enter)) {
        let entry = entry?;
        if entry.file_type().is_file() || entry.file_type().is_symlink() {
            found.push((
                entry.path().strip_prefix(dir)?.to_owned(),
                fs::symlink_metadata(entry.path())?,
            ));
        }
    }
    Ok(found)
}

/// Every folder below `dir`, relative to it, each before those in it.
pub fn folders(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(dir).min_depth(1).into_iter();
    let folders = entries.filter_entry(|entry| entry.file_type().is_dir());
    folders.map(|entry| Ok(entry?.path().strip_prefix(dir)?.to_owned())).collect()
}

/// Sets when a file, a folder or a link itself was last changed, in seconds since 1970.
pub fn set_time(path: &Path, seconds: i64) -> Result<()> {
    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
    let time = Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)
        .with_context(|| format!("cannot set the time of {}", path.display()))
}

/// The same for every file and link below `dir`.
pub fn set_times(dir: &Path, seconds: i64) -> Result<()> {
    walk(dir)?.iter().try_for_each(|(path, _)| set_time(&dir.join(path), seconds))
}

/// Copies a file, a link or a whole folder to `to`, creating the folders on the way.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let metadata = fs::symlink_metadata(from)?;
    if metadata.is_dir() {
        fs::create_dir_all(to)?;
        return walk(from)?.iter().try_for_each(|(path, _)| copy(&from.join(path), &to.join(path)));
    }
    create_parent(to)?;
    remove(to)?;
    if metadata.is_symlink() {
        return Ok(fs::os::unix::fs::symlink(fs::read_link(from)?, to)?);
    }
    fs::copy(from, to)?;
    set_executable(to, is_executable(&metadata))
}

/// Hard-links a file or a link to `to`, creating the folders on the way.
pub fn link(from: &Path, to: &Path) -> Result<()> {
    match fs::hard_link(from, to) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            create_parent(to)?;
            Ok(fs::hard_link(from, to)?)
        }
        linked => Ok(linked?),
    }
}

/// Whether the file opens with the ELF magic number.
pub fn is_elf(path: &Path) -> Result<bool> {
    starts_with(path, b"\x7fELF")
}

pub fn starts_with(path: &Path, magic: &[u8]) -> Result<bool> {
    use std::io::Read;
    let mut start = Vec::new();
    fs::File::open(path)?.take(magic.len() as u64).read_to_end(&mut start)?;
    Ok(start == magic)
}
