//! Applies one patch to a [`Tree`], file by file, without changing the tree.

use super::diff::{EMPTY_BLOB, FileDiff, Hunk, MAX_PATH_BYTES, Mode, Move};
use super::tree::{Cause, Changes, File, Tree};
use super::{lines, place};
use crate::support::{files, git, process};
use anyhow::Result;
use fs_err as fs;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

/// The paths that one commit gives up: by a rename or, where there is no [`Move`], by a deletion.
type Leaving = BTreeMap<PathBuf, Option<Move>>;

/// A patch that is partly applied.
pub struct Draft<'a> {
    tree: &'a Tree,
    changes: Changes,
    /// What earlier commits in the same patch file did.
    earlier: Changes,
    /// What this commit has yet to give up, and then what each later one will. All files of a
    /// commit change at once, so their order in the patch must not matter.
    leaving: VecDeque<Leaving>,
    /// The paths that this commit has filled before it has renamed their old files.
    refilled: BTreeSet<PathBuf>,
    /// Whether a file has been applied, so that text above the next one opens another commit.
    has_begun: bool,
}

fn leaving(commit: &[FileDiff]) -> Leaving {
    let leaves = |file: &&FileDiff| file.new.is_none() || file.head.moved == Some(Move::Rename);
    commit.iter().filter(leaves).filter_map(|it| Some((it.old.clone()?, it.head.moved))).collect()
}

impl<'a> Draft<'a> {
    pub(super) fn new(tree: &'a Tree, files: &[FileDiff]) -> Self {
        let leaving = files.chunk_by(|_, next| !next.opens_commit()).map(leaving).collect();
        let (changes, earlier, refilled) = Default::default();
        Self { tree, changes, earlier, leaving, refilled, has_begun: false }
    }

    pub fn get(&self, path: &Path) -> Result<Option<File>> {
        self.changes.get(path).cloned().map_or_else(|| self.tree.get(path), Ok)
    }

    /// The file that `diff` starts from, and its path.
    pub fn subject<'d>(&self, diff: &'d FileDiff) -> Result<(&'d Path, Option<File>)> {
        if let (Some(_), Some(old)) = (diff.head.moved, &diff.old) {
            // git takes the source of a copy as it was before the commit.
            let earlier = if diff.opens_commit() { &self.changes } else { &self.earlier };
            let unchanged = earlier.get(old).cloned().map_or_else(|| self.tree.get(old), Ok)?;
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
        if std::mem::replace(&mut self.has_begun, true) && diff.opens_commit() {
            self.earlier.clone_from(&self.changes);
            self.leaving.pop_front();
            self.refilled.clear();
        }
        let (from, old) = self.subject(diff)?;
        let to = if diff.head.moved.is_some() { diff.path() } else { from };
        if (diff.new.is_some() || old.is_none())
            && let Some(why) = self.obstacle(to)?
        {
            return Ok(Err(Cause::Other(why)));
        }
        let refills = (to != from || diff.old.is_none())
            && self.leaving.front().and_then(|it| it.get(to)) == Some(&Some(Move::Rename))
            && !self.changes.get(to).is_some_and(|now| self.earlier.get(to) != Some(now))
            && self.get(to)?.is_some();
        let from_nothing =
            matches!(&diff.hunks[..], [hunk] if hunk.old.start + hunk.old.count == 0);
        let old = match old {
            Some(_) if diff.old.is_none() && refills => File::default(),
            Some(old) if diff.old.is_none() && !old.bytes.is_empty() => {
                return Ok(Err(Cause::Exists));
            }
            None if diff.old.is_some() && !from_nothing => return Ok(Err(Cause::Missing)),
            old => old.unwrap_or_default(),
        };
        if to != from && !refills && self.get(to)?.is_some() {
            return Ok(Err(Cause::Exists));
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
        let renames = diff.head.moved == Some(Move::Rename);
        if renames && !self.refilled.contains(from) && self.get(from)?.as_ref() == Some(&old) {
            self.changes.insert(from.to_owned(), None);
        }
        if let Some(leaving) = self.leaving.front_mut().filter(|_| renames || diff.new.is_none()) {
            leaving.remove(from);
        }
        self.refilled.extend(refills.then(|| to.to_owned()));
        self.changes.insert(to.to_owned(), diff.new.as_ref().map(|_| new));
        Ok(Ok(()))
    }

    /// Whether there is a file at `path` that this commit does not take away.
    fn stays(&self, path: &Path) -> Result<bool> {
        let leaves = self.leaving.front().is_some_and(|leaving| leaving.contains_key(path));
        Ok((!leaves || self.refilled.contains(path)) && self.get(path)?.is_some())
    }

    /// Whether any file stays below `path`.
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
            if self.stays(other)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Why there is no room for a file at `path`, if there is none.
    pub fn obstacle(&self, path: &Path) -> Result<Option<String>> {
        for folder in path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()) {
            if self.stays(folder)? {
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
        Err(index) => Err(Cause::Hunk(index, describe_misfit(&lines, &diff.hunks[index]))),
    })
}

/// The `@@` line of a hunk that has no place in `text`, and the cause, if it cannot be seen.
fn describe_misfit(text: &[&[u8]], hunk: &Hunk) -> String {
    let wanted = hunk.before();
    // The first place that has the hunk's lines, if `trim` takes off what may differ.
    let find = |trim: fn(&[u8]) -> &[u8]| {
        let mut places = text.windows(wanted.len().max(1));
        places.find(|found| found.iter().map(|it| trim(it)).eq(wanted.iter().map(|it| trim(it))))
    };
    let differs = |found: &[&[u8]], part: fn(&[u8]) -> &[u8]| {
        found.iter().zip(&wanted).any(|(one, other)| part(one) != part(other))
    };
    let ending: fn(&[u8]) -> &[u8] = |line| if line.ends_with(b"\r\n") { b"\r" } else { b"" };
    if find(lines::without_ending).is_some_and(|found| differs(found, ending)) {
        format!("{hunk}; its line endings are not the file's, as after git's `autocrlf`")
    } else if find(<[u8]>::trim_ascii_end).is_some_and(|it| differs(it, lines::without_ending)) {
        format!("{hunk}; it differs from the file only in trailing spaces")
    } else {
        hunk.to_string()
    }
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
