//! Takes files out of a source archive. A build, an excerpt and a bump all read through here, so
//! they see the same tree.

use super::{Index, Listed, Member, Place, WRONG_ARCHIVE, Writer, visit_file};
use crate::plan::layout::UNPATCHED_TIME;
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::{files, progress};
use anyhow::{Context, Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

/// In the key of all that the store keeps of an archive. Raise it when one is read differently.
pub const REVISION: u32 = 4;
/// The largest file that a [`Sieve`] is shown.
const MAX_SIFTED_BYTES: u64 = 4 << 20;

/// Chooses files by their content, while the archive goes by.
pub trait Sieve: Sync {
    /// Stands for everything that the choice depends on, besides the archive.
    fn key(&self) -> Digest;
    fn looks_at(&self, path: &Path, size: u64) -> bool;
    fn keeps(&self, path: &Path, content: &[u8]) -> bool;
}

/// Unpacks the `wanted` members of a source archive into the empty folder `dir`.
pub fn unpack(archive: &Path, dir: &Path, wanted: &dyn Fn(&Path) -> bool) -> Result<()> {
    extract(archive, dir, wanted, None).map(drop)
}

/// Like [`unpack`], and also unpacks what `sieve` keeps. Returns the archive's index, and the part
/// of it that the sieve kept.
///
/// If all of the archive lies in one top folder, whatever its name, paths count from inside that.
/// That shows only on the way, so the reading may start over.
pub fn extract(
    archive: &Path,
    dir: &Path,
    wanted: &dyn Fn(&Path) -> bool,
    sieve: Option<&dyn Sieve>,
) -> Result<(Index, Index)> {
    let attempt = |strip| {
        files::reset_dir(dir)?;
        let (index, sifted, late, absolute) = Default::default();
        let writer = Writer::new(dir);
        let mut extraction = Extraction { writer, wanted, sieve, index, sifted, late, absolute };
        let mut listed = Vec::new();
        let read = visit_below(archive, strip, &mut listed, |number, path, member| {
            extraction.add(number, path, member)
        })?;
        read.is_continue().then(|| extraction.finish(archive, dir, listed)).transpose()
    };
    let found = match attempt(true) {
        Ok(None) => attempt(false),
        done => done,
    };
    found.and_then(|found| found.context("an entry has no name")).hint(WRONG_ARCHIVE)
}

struct Extraction<'a> {
    writer: Writer<'a>,
    wanted: &'a dyn Fn(&Path) -> bool,
    sieve: Option<&'a dyn Sieve>,
    index: Index,
    sifted: Index,
    /// Wanted hard links to files that were not unpacked, for which the archive is read again.
    late: BTreeSet<PathBuf>,
    /// Links to absolute paths, such as automake's `INSTALL`. They lead to files of the machine that
    /// made the archive. They are left out, so that no later stage can follow one on this machine.
    absolute: BTreeSet<PathBuf>,
}

impl Extraction<'_> {
    fn add(&mut self, number: u64, path: &Path, member: Member) -> Result<()> {
        let is_known = |path: &Path| {
            self.index.0.contains_key(path.as_os_str()) || self.absolute.contains(path)
        };
        match &member {
            Member::HardLink(target) if !is_known(target) => {
                bail!("the entry {path:?} is a hard link to {target:?}, which is not before it")
            }
            // GNU tar writes this for a file that it was given twice.
            Member::HardLink(target) if target == path => return Ok(()),
            // As with tar, the last entry of a name counts.
            _ if is_known(path) => self.forget(path)?,
            _ => {}
        }
        let is_wanted = (self.wanted)(path);
        let mut place = Place { member: number, size: 0 };
        match member {
            Member::Symlink(target) if target.is_absolute() => return self.leave_out(path),
            Member::HardLink(target) if self.absolute.contains(&target) => {
                return self.leave_out(path);
            }
            Member::HardLink(target) => {
                place = self.index.0[target.as_os_str()];
                if is_wanted && (self.wanted)(&target) && !self.late.contains(&target) {
                    self.writer.add(path, Member::HardLink(target))?;
                } else if is_wanted {
                    self.late.insert(path.to_owned());
                }
            }
            Member::File { executable, size, content } => {
                place.size = size;
                let looks = |it: &&dyn Sieve| size <= MAX_SIFTED_BYTES && it.looks_at(path, size);
                if let Some(sieve) = self.sieve.filter(looks) {
                    let mut bytes = vec![0; size as usize];
                    content.read_exact(&mut bytes).context("it is cut short")?;
                    let keeps = sieve.keeps(path, &bytes);
                    self.sifted.0.extend(keeps.then(|| (path.into(), place)));
                    if keeps || is_wanted {
                        let content = &mut &bytes[..];
                        self.writer.add(path, Member::File { executable, size, content })?;
                    }
                } else if is_wanted {
                    self.writer.add(path, Member::File { executable, size, content })?;
                }
            }
            link if is_wanted => self.writer.add(path, link)?,
            Member::Symlink(_) => {}
        }
        self.index.0.insert(path.into(), place);
        Ok(())
    }

    fn leave_out(&mut self, path: &Path) -> Result<()> {
        self.absolute.insert(path.to_owned());
        Ok(())
    }

    fn forget(&mut self, path: &Path) -> Result<()> {
        self.index.0.remove(path.as_os_str());
        self.sifted.0.remove(path.as_os_str());
        self.late.remove(path);
        self.absolute.remove(path);
        self.writer.remove(path)
    }

    fn finish(
        mut self,
        archive: &Path,
        dir: &Path,
        mut listed: Vec<Listed>,
    ) -> Result<(Index, Index)> {
        if self.index.0.is_empty() {
            bail!("it holds no file");
        }
        pick(archive, &self.index, &self.late, &mut self.writer)?;
        // A folder matters by itself only if it is empty, as autoconf's `m4` may be.
        let is_taken = |folder: &Path| {
            folder.ancestors().any(|path| self.index.0.contains_key(path.as_os_str()))
        };
        listed.retain(|entry| (self.wanted)(&entry.path));
        for folder in listed.iter().filter(|entry| entry.is_folder && !is_taken(&entry.path)) {
            self.writer.add_folder(&folder.path)?;
        }
        self.writer.finish()?;
        listed
            .retain(|entry| !entry.is_folder && self.index.0.contains_key(entry.path.as_os_str()));
        set_times(dir, &listed)?;
        let mut left_out = self.absolute.iter().filter(|path| (self.wanted)(path));
        if let Some(first) = left_out.next() {
            let count = 1 + left_out.count();
            progress::status("Omitting", format!("{count} links to absolute paths, as {first:?}"));
        }
        Ok((self.index, self.sifted))
    }
}

/// Gives the newest files [`UNPATCHED_TIME`], and keeps the archive's order of times, by which a
/// build tells that a generated file is up to date. The archive's own may lie in the future.
fn set_times(dir: &Path, entries: &[Listed]) -> Result<()> {
    let times = Vec::from_iter(BTreeSet::from_iter(entries.iter().map(|entry| entry.time)));
    entries.iter().try_for_each(|entry| {
        let later = times.len() - times.partition_point(|&time| time <= entry.time);
        // CMake takes times within a second of each other as equal.
        files::set_time(&dir.join(&entry.path), UNPATCHED_TIME - 2 * later as i64)
    })
}

/// Writes the files at `paths` of the archive's `index`, and reads only as far as the last of them.
pub fn pick<'p>(
    archive: &Path,
    index: &Index,
    paths: impl IntoIterator<Item = &'p PathBuf>,
    writer: &mut Writer,
) -> Result<()> {
    let mut missing: BTreeMap<u64, Vec<&Path>> = BTreeMap::new();
    for path in paths {
        missing.entry(index.0[path.as_os_str()].member).or_default().push(path);
    }
    if missing.is_empty() {
        return Ok(());
    }
    let write = |number, _: &Path, member: Member| {
        if let Some([first, others @ ..]) = missing.remove(&number).as_deref() {
            writer.add(first, member)?;
            for other in others {
                writer.add(other, Member::HardLink(first.into()))?;
            }
        }
        Ok(if missing.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    };
    visit_numbered(archive, &mut Vec::new(), write).map(drop)
}

/// Shows `visitor` each member with its number, until it has seen enough.
fn visit_numbered(
    archive: &Path,
    listed: &mut Vec<Listed>,
    mut visitor: impl FnMut(u64, &Path, Member) -> Result<ControlFlow<()>>,
) -> Result<ControlFlow<()>> {
    let (mut count, mut flow) = (0, ControlFlow::Continue(()));
    let visited = visit_file(archive, listed, |path, member| {
        flow = visitor(count, path, member)?;
        count += 1;
        if flow.is_break() { bail!("the rest of the archive is not needed") } else { Ok(()) }
    });
    if flow.is_break() { Ok(flow) } else { visited.map(|()| flow) }
}

/// With `strip`, paths count from inside the top folder, and a member outside it ends the visit.
fn visit_below(
    archive: &Path,
    strip: bool,
    listed: &mut Vec<Listed>,
    mut visitor: impl FnMut(u64, &Path, Member) -> Result<()>,
) -> Result<ControlFlow<()>> {
    let (mut top, mut whole) = (None, Vec::new());
    let flow = visit_numbered(archive, &mut whole, |number, path, member| {
        if strip && is_from_macos(path) {
            return Ok(ControlFlow::Continue(()));
        }
        let top: &PathBuf =
            top.get_or_insert_with(|| path.iter().take(usize::from(strip)).collect());
        let below = |path: &Path| {
            let rest = path.strip_prefix(top).ok().filter(|rest| !rest.as_os_str().is_empty());
            rest.map(Path::to_owned)
        };
        let member = match member {
            Member::HardLink(target) => below(&target).map(Member::HardLink),
            member => Some(member),
        };
        match below(path).zip(member) {
            Some((path, member)) => visitor(number, &path, member).map(ControlFlow::Continue),
            None => Ok(ControlFlow::Break(())),
        }
    })?;
    let top = top.unwrap_or_default();
    let below = |entry: Listed| {
        Some(Listed { path: entry.path.strip_prefix(&top).ok()?.to_owned(), ..entry })
    };
    listed.extend(whole.into_iter().filter_map(below));
    Ok(flow)
}

/// macOS puts the top folder's attributes beside it: in `._NAME`, or in a zip below `__MACOSX`.
fn is_from_macos(path: &Path) -> bool {
    let is_beside = path.parent() == Some(Path::new(""));
    is_beside && path.as_os_str().as_encoded_bytes().starts_with(b"._")
        || path.starts_with("__MACOSX")
}
