//! The members of a tar archive.

use super::sparse::Sparse;
use super::{Limits, Listed, MAX_HEADER_BYTES, Member, decompress, inside};
use anyhow::{Context, Result, bail};
use std::io::{self, BufReader, Read};
use std::path::Path;
use tar::EntryType;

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
pub fn visit(stream: impl Read, visitor: impl FnMut(&Path, Member) -> Result<()>) -> Result<()> {
    visit_and_list(stream, &mut Vec::new(), visitor)
}

/// Like [`visit`], and adds every entry to `listed`.
pub(super) fn visit_and_list(
    stream: impl Read,
    listed: &mut Vec<Listed>,
    mut visitor: impl FnMut(&Path, Member) -> Result<()>,
) -> Result<()> {
    let allowance = std::cell::Cell::new(MAX_HEADER_BYTES);
    let inner = BufReader::with_capacity(1 << 18, decompress(stream)?);
    let mut archive = tar::Archive::new(Rationed { inner, allowance: &allowance });
    let mut limits = Limits::default();
    for entry in archive.entries()? {
        let mut entry = entry.context(
            "it is cut short, or is not a tar archive (plain, gzip, bzip2, xz or zstd) or a zip",
        )?;
        let kind = entry.header().entry_type();
        let is_file = matches!(kind, EntryType::Regular | EntryType::Continuous);
        let sparse = if is_file { Sparse::of(&mut entry)? } else { None };
        let real_path = sparse.as_ref().and_then(|sparse| sparse.path.clone());
        let path = real_path.map_or_else(|| entry.path().map(|path| path.into_owned()), Ok)?;
        let size = sparse.as_ref().map_or(entry.size(), |sparse| sparse.size);
        let target_bytes = entry.link_name_bytes().map_or(0, |name| name.len());
        let names = path.as_os_str().len() + target_bytes;
        limits.count(entry.raw_file_position(), size.max(entry.size()), names)?;
        // A sparse file's holes take no room in the stream.
        let stored = match kind {
            EntryType::GNUSparse => entry.header().entry_size()?.min(size),
            _ => entry.size(),
        };
        allowance.set(stored + MAX_HEADER_BYTES);
        // GNU tar's `V` is a label.
        if kind == EntryType::XGlobalHeader || kind.as_byte() == b'V' {
            continue;
        }
        // The oldest archives tell a folder only by the slash after its name, and an incremental
        // one by the type `D`.
        let is_folder = kind.as_byte() == b'D'
            || is_file && path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let (path, kind) = (inside(&path)?, if is_folder { EntryType::Directory } else { kind });
        let time = entry.header().mtime().unwrap_or_default();
        listed.push(Listed { path: path.clone(), time, is_folder: kind == EntryType::Directory });
        let link = || {
            Ok::<_, anyhow::Error>(entry.link_name()?.context("a link has no target")?.into_owned())
        };
        match kind {
            EntryType::Directory => {}
            EntryType::Symlink => visitor(&path, Member::Symlink(link()?))?,
            EntryType::Link => visitor(&path, Member::HardLink(inside(&link()?)?))?,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let executable = entry.header().mode()? & 0o100 != 0;
                let content: &mut dyn Read = match sparse {
                    Some(sparse) => &mut sparse
                        .expand(entry, stored)
                        .with_context(|| format!("cannot read the entry {path:?}"))?,
                    None => &mut entry,
                };
                visitor(&path, Member::File { executable, size, content })?;
            }
            _ => bail!("the entry {path:?} is a device or a pipe"),
        }
    }
    // The compression's own checksum, and any sign of a cut, come after tar's end.
    io::copy(&mut archive.into_inner().inner.take(MAX_HEADER_BYTES), &mut io::sink())
        .context("it is cut short")?;
    Ok(())
}
