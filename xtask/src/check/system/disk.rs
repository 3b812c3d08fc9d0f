//! An emulated system's disk, whose second half carries archives in and out. `init.sh` is the other end.
//!
//! A Raspberry Pi has no device that could share a folder with this machine.

use crate::store::Store;
use crate::support::files;
use anyhow::Result;
use fs_err as fs;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// Room for the parts once installed, and for what the checks write.
const SPARE_BYTES: u64 = 1 << 30;

/// A file or folder of this machine, and its place on the board.
pub type Placed = (PathBuf, String);

pub struct Disk {
    temp: tempfile::TempDir,
    half: u64,
}

impl Disk {
    /// An empty disk with room for `contents`. It takes space only as it is written.
    pub fn new(store: &Store, contents: &[Placed]) -> Result<Self> {
        let mut bytes = SPARE_BYTES;
        for (path, _) in contents {
            bytes += files::walk(path)?.iter().map(|(_, metadata)| metadata.len()).sum::<u64>();
        }
        // QEMU takes no other size for an SD card.
        let disk = Self { temp: store.temp_dir()?, half: bytes.next_power_of_two() };
        fs::File::create(disk.image())?.set_len(disk.half * 2)?;
        Ok(disk)
    }

    pub fn image(&self) -> PathBuf {
        self.temp.path().join("image")
    }

    fn second_half(&self) -> Result<fs::File> {
        let mut file = fs::OpenOptions::new().read(true).write(true).open(self.image())?;
        file.seek(SeekFrom::Start(self.half))?;
        Ok(file)
    }

    /// Leaves `contents` for the system. Returns the megabytes that it must read.
    pub fn send(&self, contents: &[Placed]) -> Result<u64> {
        let mut archive = tar::Builder::new(BufWriter::new(self.second_half()?));
        archive.follow_symlinks(false);
        // BusyBox cannot read sparse entries.
        archive.sparse(false);
        for (from, to) in contents {
            let to = Path::new(".").join(to.trim_start_matches('/'));
            match from.is_dir() {
                true => archive.append_dir_all(to, from)?,
                false => archive.append_path_with_name(from, to)?,
            }
        }
        let mut file = archive.into_inner()?;
        file.flush()?;
        Ok((file.stream_position()? - self.half).div_ceil(1 << 20))
    }

    /// Unpacks what the system has left.
    pub fn receive(&self, into: &Path) -> Result<()> {
        Ok(tar::Archive::new(self.second_half()?).unpack(into)?)
    }
}
