//! The catalog that is built into the binary.

use crate::support::digest::Digest;
use crate::support::files;
use anyhow::Result;
use include_dir::{Dir, DirEntry};
use std::path::{Path, PathBuf};

/// Each folder of the catalog, with its path.
pub type Folders = [(&'static str, Dir<'static>)];

/// Every file, with its path in the catalog.
fn contents(folders: &'static Folders) -> Vec<(PathBuf, &'static [u8])> {
    let mut found = Vec::new();
    let mut pending: Vec<_> = folders.iter().map(|(top, dir)| (top, dir)).collect();
    while let Some((top, dir)) = pending.pop() {
        for entry in dir.entries() {
            match entry {
                DirEntry::Dir(dir) => pending.push((top, dir)),
                DirEntry::File(file) => {
                    found.push((Path::new(top).join(file.path()), file.contents()))
                }
            }
        }
    }
    found
}

pub fn digest(folders: &'static Folders) -> Digest {
    let files = contents(folders).into_iter().map(|(path, bytes)| (path, Digest::of(bytes)));
    Digest::of_value(&files.collect::<Vec<_>>())
}

pub fn write(folders: &'static Folders, dir: &Path) -> Result<()> {
    contents(folders)
        .iter()
        .try_for_each(|(path, bytes)| files::write_atomic(&dir.join(path), bytes))
}

/// Writes the catalog into a user's folder, unless that would replace a file that differs.
pub fn write_new(folders: &'static Folders, dir: &Path) -> Result<()> {
    for (path, bytes) in contents(folders) {
        let path = dir.join(path);
        if path.symlink_metadata().is_ok() && std::fs::read(&path).ok().as_deref() != Some(bytes) {
            crate::refuse!("{} exists, with other content", path.display(); "nothing was written; give a new folder");
        }
    }
    write(folders, dir)?;
    let unconverted = folders.iter().map(|(top, _)| format!("/{top}/** -text\n"));
    let attributes =
        "# git must not convert line endings here: a patch's are a part of its change.\n";
    let attributes = attributes.to_owned() + &String::from_iter(unconverted);
    for (name, text) in [(".gitignore", "/target\n"), (".gitattributes", &attributes)] {
        if dir.join(name).symlink_metadata().is_err() {
            files::write_atomic(&dir.join(name), text)?;
        }
    }
    Ok(())
}
