//! Writes an archive's members, and never outside the folder that it is given.

use super::Member;
use crate::support::files;
use anyhow::{Context, Result, bail};
use fs_err as fs;
use std::collections::BTreeMap;
use std::io::{self, BufReader};
use std::path::{Component, Path, PathBuf};

/// Where a link at `path` to `target` leads, by names alone, unless that is above the top.
/// An absolute target counts from the top.
pub fn link_destination(path: &Path, target: &Path) -> Option<PathBuf> {
    let mut destination = path.parent()?.to_owned();
    for part in target.components() {
        match part {
            Component::RootDir => destination.clear(),
            Component::ParentDir if !destination.pop() => return None,
            Component::Normal(name) => destination.push(name),
            _ => {}
        }
    }
    Some(destination)
}

/// Whether the link at `path` below the real path `top` leads out of it, by name or through others.
pub fn escapes(top: &Path, path: &Path, target: &Path) -> bool {
    let by_name = target.is_absolute() || link_destination(path, target).is_none();
    by_name || top.join(path).canonicalize().is_ok_and(|real| !real.starts_with(top))
}

/// Writes members below a folder. Links are made last, so that nothing is written through one.
pub struct Writer<'a> {
    dir: &'a Path,
    symlinks: BTreeMap<PathBuf, PathBuf>,
}

impl<'a> Writer<'a> {
    pub fn new(dir: &'a Path) -> Self {
        Self { dir, symlinks: BTreeMap::new() }
    }

    pub fn add(&mut self, path: &Path, member: Member) -> Result<()> {
        let to = self.dir.join(path);
        match member {
            Member::File { executable, size, content } => {
                let mut file = fs::File::create_new(&to).or_else(|_| {
                    files::create_parent(&to)?;
                    files::remove(&to)?;
                    Ok::<_, anyhow::Error>(fs::File::create_new(&to)?)
                })?;
                let mut content = BufReader::with_capacity(size.min(1 << 18) as usize, content);
                if io::copy(&mut content, &mut file)? < size {
                    bail!("it is cut short, in {path:?}");
                }
                files::set_executable(&to, executable)
            }
            Member::HardLink(target) if self.symlinks.contains_key(&target) => {
                self.add(path, Member::Symlink(self.symlinks[&target].clone()))
            }
            Member::HardLink(target) => {
                files::link(&self.dir.join(&target), &to).with_context(|| {
                    format!(
                        "the entry {path:?} is a hard link to {target:?}, which was not unpacked"
                    )
                })
            }
            Member::Symlink(target) => {
                self.symlinks.insert(path.to_owned(), target);
                Ok(())
            }
        }
    }

    pub fn add_folder(&mut self, path: &Path) -> Result<()> {
        Ok(fs::create_dir_all(self.dir.join(path))?)
    }

    /// Takes back what was added at `path`, if anything was.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        self.symlinks.remove(path);
        files::remove(&self.dir.join(path))
    }

    pub fn finish(self) -> Result<()> {
        let top = fs::canonicalize(self.dir)?;
        // With every folder made first, no link can stand where another's folder should.
        for path in self.symlinks.keys() {
            files::create_parent(&top.join(path))?;
        }
        for (path, target) in &self.symlinks {
            fs::os::unix::fs::symlink(target, top.join(path))?;
        }
        for (path, target) in &self.symlinks {
            if escapes(&top, path, target) {
                bail!("the entry {path:?} is a link to {target:?}, outside the archive's folder");
            }
        }
        Ok(())
    }
}
