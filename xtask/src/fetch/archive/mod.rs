//! Reads tar and zip archives, within limits, and never writes outside the folder that it is given.

mod compression;
mod index;
mod source;
mod sparse;
mod tar_file;
mod writer;
mod xz;
mod zip_file;

pub use compression::decompress;
pub use index::{Index, Place};
pub use source::{REVISION, Sieve, extract, pick, unpack};
pub use tar_file::visit;
pub use writer::{Writer, escapes, link_destination};

use crate::refuse;
use crate::support::files;
use anyhow::{Result, bail};
use fs_err as fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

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

/// An entry of any kind.
struct Listed {
    path: PathBuf,
    /// In any unit, since only the order of an archive's times is used.
    time: u64,
    is_folder: bool,
}

/// How much of each limit an archive has used so far.
#[derive(Default)]
struct Limits {
    bytes: u64,
    entries: u64,
    name_bytes: usize,
}

impl Limits {
    /// Adds an entry of `size` bytes, before which `position` bytes were decoded.
    fn count(&mut self, position: u64, size: u64, name_bytes: usize) -> Result<()> {
        // Headers count too, or gigabytes of them could pass.
        self.bytes = self.bytes.max(position).saturating_add(size);
        self.entries += 1;
        self.name_bytes += name_bytes;
        if self.bytes > MAX_UNPACKED_BYTES
            || self.entries > MAX_ENTRIES
            || self.name_bytes > MAX_NAME_BYTES
        {
            let (gib, mib) = (MAX_UNPACKED_BYTES >> 30, MAX_NAME_BYTES >> 20);
            refuse!(
                "it unpacks past the limit of {gib} GiB, {MAX_ENTRIES} entries or {mib} MiB of names";
                "{WRONG_ARCHIVE}"
            );
        }
        Ok(())
    }
}

/// Like [`visit`], for a file, which may be a zip too. Every entry is added to `listed`.
fn visit_file(
    archive: &Path,
    listed: &mut Vec<Listed>,
    visitor: impl FnMut(&Path, Member) -> Result<()>,
) -> Result<()> {
    let file = fs::File::open(archive)?;
    match files::starts_with(archive, zip_file::MAGIC)? {
        true => zip_file::visit(file, listed, visitor),
        false => tar_file::visit_and_list(file, listed, visitor),
    }
}

/// An entry's path without `./`, if it stays inside the archive.
fn inside(path: &Path) -> Result<PathBuf> {
    if path.components().any(|part| matches!(part, Component::RootDir | Component::ParentDir)) {
        bail!("the entry {path:?} lies outside the archive's folder");
    }
    Ok(path.components().filter(|part| *part != Component::CurDir).collect())
}
