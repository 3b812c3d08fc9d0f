//! The members of a zip archive.

use super::{Limits, Listed, Member, inside};
use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use fs_err as fs;
use std::ffi::OsString;
use std::io::{self, BufReader, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use zip::{System, ZipArchive};

pub const MAGIC: &[u8] = b"PK\x03\x04";
/// Linux takes no longer target for a link.
const MAX_TARGET_BYTES: u64 = 4095;

pub fn visit(
    file: fs::File,
    listed: &mut Vec<Listed>,
    mut visitor: impl FnMut(&Path, Member) -> Result<()>,
) -> Result<()> {
    let mut archive =
        ZipArchive::new(BufReader::new(file)).context("it is cut short, or is a damaged zip")?;
    let mut limits = Limits::default();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).with_context(|| {
            format!("entry {} is damaged, encrypted, or neither stored nor deflated", index + 1)
        })?;
        // Many programs write UTF-8 without saying so, and Unix writes a name's bytes as they are.
        // Only other names are in the old DOS encoding.
        let mut name = match entry.name_raw() {
            raw if raw.is_utf8() || entry.system() == System::Unix => raw.to_vec(),
            _ => entry.name()?.as_bytes().to_vec(),
        };
        if entry.system() == System::Dos {
            name = name.replace("\\", "/");
        }
        let (size, mode) = (entry.size(), entry.unix_mode().unwrap_or(0));
        let target_bytes = if entry.is_symlink() { size.min(MAX_TARGET_BYTES) } else { 0 };
        limits.count(0, size, name.len() + target_bytes as usize)?;
        let path = inside(name.to_path()?)?;
        let is_folder = name.ends_with(b"/") || mode & libc::S_IFMT == libc::S_IFDIR;
        let time = entry.last_modified().unwrap_or_default();
        let time = u64::from(time.datepart()) << 16 | u64::from(time.timepart());
        listed.push(Listed { path: path.clone(), time, is_folder });
        if is_folder {
            continue;
        }
        let mut content = (&mut entry).take(size);
        match mode & libc::S_IFMT {
            0 | libc::S_IFREG => {
                let executable = mode & 0o100 != 0;
                visitor(&path, Member::File { executable, size, content: &mut content })?;
            }
            libc::S_IFLNK => {
                ensure!(size <= MAX_TARGET_BYTES, "the link {path:?} has too long a target");
                let mut target = Vec::new();
                content.read_to_end(&mut target)?;
                visitor(&path, Member::Symlink(OsString::from_vec(target).into()))?;
            }
            _ => bail!("the entry {path:?} is a device or a pipe"),
        }
        // The library compares the checksum only when it is asked for a byte past the end.
        let mut finish = || {
            io::copy(&mut content, &mut io::sink())?;
            ensure!(content.limit() == 0, "it is shorter than it says");
            ensure!(content.get_mut().read(&mut [0])? == 0, "it is longer than it says");
            Ok(())
        };
        finish().with_context(|| format!("the entry {path:?} is damaged"))?;
    }
    Ok(())
}
