//! Reads tar archives, within limits, and never writes outside the folder that it is given.

use crate::refuse;
use crate::support::error::Hint;
use crate::support::files;
use anyhow::{Context, Result, bail};
use fs_err as fs;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};
use tar::EntryType;

/// LLVM's whole source is 2 GB in 150,000 entries.
const MAX_UNPACKED_BYTES: u64 = 16 << 30;
const MAX_ENTRIES: u64 = 2_000_000;
/// Of all paths and links' targets together, which readers keep in memory.
const MAX_NAME_BYTES: usize = 128 << 20;
/// What may lie between two members' contents: headers, long names and PAX records.
const MAX_HEADER_BYTES: u64 = 1 << 20;
const WRONG_ARCHIVE: &str = "nothing was stored; check that this is the archive that you meant";

/// A member of an archive that is not a folder.
pub enum Member<'a> {
    File {
        executable: bool,
        size: u64,
        content: &'a mut dyn Read,
    },
    Symlink(PathBuf),
    /// The same file as an earlier member, whose path this is.
    HardLink(PathBuf),
}

/// Undoes gzip, xz or zstd, whichever the stream opens with.
pub fn decompress<'a>(stream: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
    let mut stream = BufReader::with_capacity(1 << 17, stream);
    Ok(match stream.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(stream)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Box::new(super::xz::Decoder::new(stream)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(stream)?),
        _ => Box::new(stream),
    })
}

/// Stops the tar reader, which holds long names in memory, from reading past an allowance.
struct Rationed<'a, R> {
    inner: R,
    allowance: &'a std::cell::Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(
            left.ok_or_else(|| io::Error::other("an entry's header is over the limit of 1 MiB"))?,
        );
        Ok(count)
    }
}

/// Shows `visitor` each member of a possibly compressed tar stream, by its path in the archive.
pub fn visit(
    stream: impl Read,
    mut visitor: impl FnMut(&Path, Member) -> Result<()>,
) -> Result<()> {
    let allowance = std::cell::Cell::new(MAX_HEADER_BYTES);
    let inner = BufReader::with_capacity(1 << 18, decompress(stream)?);
    let mut archive = tar::Archive::new(Rationed { inner, allowance: &allowance });
    let (mut bytes, mut names) = (0u64, 0);
    for (entry, count) in archive.entries()?.zip(1..) {
        let mut entry =
            entry.context("it is cut short, or is not a tar archive (plain, gzip, xz or zstd)")?;
        let size = entry.size();
        // Headers count too, or gigabytes of them could pass.
        bytes = bytes.max(entry.raw_file_position()).saturating_add(size);
        names += entry.path_bytes().len() + entry.link_name_bytes().map_or(0, |name| name.len());
        if bytes > MAX_UNPACKED_BYTES || count > MAX_ENTRIES || names > MAX_NAME_BYTES {
            refuse!("it unpacks past the limit of {} GiB, {MAX_ENTRIES} entries or {} MiB of names", MAX_UNPACKED_BYTES >> 30, MAX_NAME_BYTES >> 20; "{WRONG_ARCHIVE}");
        }
        let kind = entry.header().entry_type();
        // A sparse file's holes take no room in the stream.
        let stored =
            if kind.is_gnu_sparse() { entry.header().entry_size()?.min(size) } else { size };
        allowance.set(stored + MAX_HEADER_BYTES);
        if kind == EntryType::XGlobalHeader {
            continue;
        }
        let path = inside(&entry.path()?)?;
        let link = || {
            Ok::<_, anyhow::Error>(entry.link_name()?.context("a link has no target")?.into_owned())
        };
        match kind {
            EntryType::Directory => {}
            EntryType::Symlink => visitor(&path, Member::Symlink(link()?))?,
            EntryType::Link => visitor(&path, Member::HardLink(inside(&link()?)?))?,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let executable = entry.header().mode()? & 0o100 != 0;
                visitor(&path, Member::File { executable, size, content: &mut entry })?;
            }
            _ => bail!("the entry {path:?} is a device or a pipe"),
        }
    }
    // The compression's own checksum, and any sign of a cut, come after tar's end.
    io::copy(&mut archive.into_inner().inner.take(MAX_HEADER_BYTES), &mut io::sink())
        .context("it is cut short")?;
    Ok(())
}

/// An entry's path without `./`, if it stays inside the archive.
fn inside(path: &Path) -> Result<PathBuf> {
    if path.components().any(|part| matches!(part, Component::RootDir | Component::ParentDir)) {
        bail!("the entry {path:?} lies outside the archive's folder");
    }
    Ok(path.components().filter(|part| *part != Component::CurDir).collect())
}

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
    symlinks: Vec<(PathBuf, PathBuf)>,
}

impl<'a> Writer<'a> {
    pub fn new(dir: &'a Path) -> Self {
        Self { dir, symlinks: Vec::new() }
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
            Member::HardLink(target) => {
                files::link(&self.dir.join(&target), &to).with_context(|| {
                    format!(
                        "the entry {path:?} is a hard link to {target:?}, which was not unpacked"
                    )
                })
            }
            Member::Symlink(target) => {
                self.symlinks.push((path.to_owned(), target));
                Ok(())
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        let top = fs::canonicalize(self.dir)?;
        // With every folder made first, no link can stand where another's folder should.
        for (path, _) in &self.symlinks {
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

/// Unpacks the `wanted` members of a source archive into the empty folder `dir`.
pub fn unpack(archive: &Path, dir: &Path, wanted: &dyn Fn(&Path) -> bool) -> Result<()> {
    let start = || files::reset_dir(dir).map(|()| Writer::new(dir));
    let add = |writer: &mut Writer, path: &Path, member: Member| {
        if wanted(path) { writer.add(path, member) } else { Ok(()) }
    };
    visit_source(archive, start, add)?.finish().hint(WRONG_ARCHIVE)
}

/// Shows `visitor` each member of a source archive, with a state that `start` makes.
/// If all of it lies in one top folder, whatever its name, paths count from inside that.
/// That shows only on the way, so the visit may start over.
pub fn visit_source<S>(
    archive: &Path,
    start: impl Fn() -> Result<S>,
    mut visitor: impl FnMut(&mut S, &Path, Member) -> Result<()>,
) -> Result<S> {
    let mut attempt = |strip| {
        let mut state = start()?;
        visit_below(archive, strip, |path, member| visitor(&mut state, path, member))?;
        Ok::<_, anyhow::Error>(state)
    };
    match attempt(true) {
        Err(error) if error.is::<NoTopFolder>() => attempt(false),
        done => done,
    }
    .hint(WRONG_ARCHIVE)
}

#[derive(Debug)]
struct NoTopFolder;

impl std::fmt::Display for NoTopFolder {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the archive has no single top folder")
    }
}

fn visit_below(
    archive: &Path,
    strip: bool,
    mut visitor: impl FnMut(&Path, Member) -> Result<()>,
) -> Result<()> {
    let mut top = None;
    visit(fs::File::open(archive)?, |path, member| {
        let top: &PathBuf =
            top.get_or_insert_with(|| path.iter().take(usize::from(strip)).collect());
        let below = |path: &Path| {
            let rest = path.strip_prefix(top).ok().filter(|rest| !rest.as_os_str().is_empty());
            rest.map(Path::to_owned).context(NoTopFolder)
        };
        let path = below(path)?;
        match member {
            Member::HardLink(target) => visitor(&path, Member::HardLink(below(&target)?)),
            member => visitor(&path, member),
        }
    })?;
    if top.is_none() {
        bail!("it holds no file");
    }
    Ok(())
}
