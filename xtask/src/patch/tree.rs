//! A source as patches leave it: a folder that is only read, under changes that are held in memory.

use super::diff::{Diff, EMPTY_BLOB, FileDiff, MAX_PATH_BYTES, Mode, Move};
use super::{lines, place};
use crate::support::{files, git, process};
use anyhow::Result;
use fs_err as fs;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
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
    base: PathBuf,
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
        self.changes.get(path).cloned().map_or_else(|| File::read(&self.base.join(path)), Ok)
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
        let mut draft = self.draft();
        for (index, file) in diff.files.iter().enumerate() {
            if let Err(cause) = draft.apply(file)? {
                return Ok(Err(Failure { file: index, path: file.path().to_owned(), cause }));
            }
        }
        draft.finish().map(Ok)
    }

    /// Whether the tree has all that `diff` would do, so that the diff applies backwards.
    pub fn has(&self, diff: &Diff) -> Result<bool> {
        Ok(self.attempt(&diff.reversed())?.is_ok())
    }

    pub fn draft(&self) -> Draft<'_> {
        Draft { tree: self, changes: Changes::new(), earlier: Changes::new() }
    }
}

/// A patch that is partly applied.
pub struct Draft<'a> {
    tree: &'a Tree,
    changes: Changes,
    /// What earlier commits in the same patch file did.
    earlier: Changes,
}

impl Draft<'_> {
    pub fn get(&self, path: &Path) -> Result<Option<File>> {
        self.changes.get(path).cloned().map_or_else(|| self.tree.get(path), Ok)
    }

    /// The file that `diff` starts from, and its path.
    pub fn subject<'d>(&self, diff: &'d FileDiff) -> Result<(&'d Path, Option<File>)> {
        if let (Some(_), Some(old)) = (diff.head.moved, &diff.old) {
            // git takes the source of a copy as it was before the commit.
            let unchanged =
                self.earlier.get(old).cloned().map_or_else(|| self.tree.get(old), Ok)?;
            return Ok((old, unchanged.or(self.get(old)?)));
        }
        let mut paths: Vec<_> = diff.paths().collect();
        paths.sort_by_key(|path| (path.iter().count(), path.as_os_str().len()));
        for path in &paths {
            if let Some(file) = self.get(path)? {
                return Ok((path, Some(file)));
            }
        }
        Ok((paths.first().copied().unwrap_or(diff.path()), None))
    }

    pub fn apply(&mut self, diff: &FileDiff) -> Result<Result<(), Cause>> {
        if !diff.lead.trim_ascii().is_empty() {
            self.earlier.clone_from(&self.changes);
        }
        let (from, old) = self.subject(diff)?;
        let to = if diff.head.moved.is_some() { diff.path() } else { from };
        let from_nothing =
            matches!(&diff.hunks[..], [hunk] if hunk.old.start + hunk.old.count == 0);
        let old = match old {
            Some(old) if diff.old.is_none() && !old.bytes.is_empty() => {
                return Ok(Err(Cause::Exists));
            }
            None if diff.old.is_some() && !from_nothing => return Ok(Err(Cause::Missing)),
            old => old.unwrap_or_default(),
        };
        if to != from && self.get(to)?.is_some() {
            return Ok(Err(Cause::Exists));
        }
        if let Some(why) = self.obstacle(to)? {
            return Ok(Err(Cause::Other(why)));
        }
        let bytes = match content(diff, &old)? {
            Ok(bytes) => bytes,
            Err(cause) => return Ok(Err(cause)),
        };
        if diff.new.is_none() && !bytes.is_empty() {
            return Ok(Err(Cause::Other("is to be deleted, but has other content".into())));
        }
        let new = File { bytes: bytes.into(), mode: diff.head.new_mode.unwrap_or(old.mode) };
        if new.mode == Mode::Symlink
            && diff.new.is_some()
            && let Some(why) = bad_link(to, &new.bytes)
        {
            return Ok(Err(Cause::Other(why.into())));
        }
        if diff.head.moved == Some(Move::Rename) && self.get(from)?.as_ref() == Some(&old) {
            self.changes.insert(from.to_owned(), None);
        }
        self.changes.insert(to.to_owned(), diff.new.as_ref().map(|_| new));
        Ok(Ok(()))
    }

    /// Whether any file lies below `path`.
    fn is_folder(&self, path: &Path) -> Result<bool> {
        let mut inside = Vec::new();
        for changes in [&self.changes, &self.tree.changes] {
            let after = changes.range(path.to_owned()..).map(|(other, _)| other);
            inside.extend(after.take_while(|other| other.starts_with(path)).cloned());
        }
        let folder = self.tree.base.join(path);
        if folder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            inside.extend(files::walk(&folder)?.into_iter().map(|(below, _)| path.join(below)));
        }
        for other in inside.iter().filter(|other| *other != path) {
            if self.get(other)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Why there is no room for a file at `path`, if there is none.
    pub fn obstacle(&self, path: &Path) -> Result<Option<String>> {
        for folder in path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()) {
            if self.get(folder)?.is_some() {
                return Ok(Some(format!(
                    "lies behind {}, which is not a folder",
                    folder.display()
                )));
            }
        }
        Ok(self.is_folder(path)?.then(|| "is a folder".to_owned()))
    }

    /// The paths that differ from the tree.
    pub fn finish(self) -> Result<Changes> {
        let mut changes = Changes::new();
        for (path, file) in self.changes {
            if self.tree.get(&path)? != file {
                changes.insert(path, file);
            }
        }
        Ok(changes)
    }
}

/// Why there must be no link at `link` to `target`, if there must not.
fn bad_link(link: &Path, target: &[u8]) -> Option<&'static str> {
    if target.is_empty() || target.contains(&0) || target.len() > MAX_PATH_BYTES {
        return Some("would be a link whose target is no path");
    }
    let target = Path::new(OsStr::from_bytes(target));
    // `name/..` may lead anywhere, since `name` may be a link too.
    let mut below = target.components().skip_while(|part| !matches!(part, Component::Normal(_)));
    let leaves = target.is_absolute()
        || below.any(|part| part == Component::ParentDir)
        || crate::fetch::archive::link_destination(link, target).is_none();
    leaves.then_some("could be a link to outside the source tree")
}

/// What the hunks or the binary data of `diff` make of `old`.
fn content(diff: &FileDiff, old: &File) -> Result<Result<Vec<u8>, Cause>> {
    if diff.head.opaque {
        let why = "is binary, and the patch lacks its content (`git diff --binary` includes it)";
        return Ok(Err(Cause::Other(why.into())));
    }
    if diff.head.binary {
        return binary(diff, old);
    }
    let lines = lines::of(&old.bytes);
    Ok(match place::all(&lines, &diff.hunks) {
        Ok(places) => Ok(place::splice(&lines, &diff.hunks, &places)),
        Err(index) => Err(Cause::Hunk(index, diff.hunks[index].to_string())),
    })
}

/// Has git apply a `GIT binary patch` to a copy of the one file.
fn binary(diff: &FileDiff, old: &File) -> Result<Result<Vec<u8>, Cause>> {
    let dir = tempfile::tempdir()?;
    let file = dir.path().join("file");
    fs::write(&file, &old.bytes)?;
    let data = lines::of(&diff.text).into_iter().skip_while(|line| !line.starts_with(b"index "));
    let data = data.collect::<Vec<_>>().concat();
    // git writes zeros for a side with no file; here that side is an empty one.
    let data = bstr::ByteSlice::replacen(&data[..], "0".repeat(EMPTY_BLOB.len()), EMPTY_BLOB, 1);
    let mut git = git::command(dir.path());
    git.arg("apply").args(diff.reversed.then_some("--reverse"));
    let input = [b"diff --git a/file b/file\n", &data[..], b"\n"].concat();
    if !process::output(&mut git, &input)?.status.success() {
        return Ok(Err(Cause::Other("is not the binary file that the patch was made for".into())));
    }
    Ok(Ok(fs::read(file)?))
}
