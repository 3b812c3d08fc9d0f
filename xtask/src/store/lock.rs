//! File locks that say who holds them. The kernel drops one when its process ends, however it ends.

use crate::support::{files, process, progress};
use anyhow::{Context, Result};
use std::fs::{File, TryLockError};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// Waits until no one else holds the lock at `path`. `what` names the thing that it guards.
    pub fn exclusive(path: &Path, what: &str) -> Result<Self> {
        let lock = Self::open(path)?;
        lock.take(what, File::try_lock, File::lock)?;
        Ok(lock)
    }

    /// Shares the lock at `path`; if no one else has it, first runs `alone`.
    pub fn shared(path: &Path, what: &str, alone: impl FnOnce() -> Result<()>) -> Result<Self> {
        let lock = Self::open(path)?;
        if lock.file.try_lock().is_ok() {
            alone()?;
            lock.file.unlock()?;
        }
        lock.take(what, File::try_lock_shared, File::lock_shared)?;
        Ok(lock)
    }

    /// Turns a shared lock into an exclusive one.
    pub fn upgrade(&self, what: &str) -> Result<()> {
        self.file.unlock()?;
        self.take(what, File::try_lock, File::lock)
    }

    fn open(path: &Path) -> Result<Self> {
        files::create_parent(path)?;
        let file = fs_err::OpenOptions::new()
            .create(true)
            .truncate(false)
            .read(true)
            .write(true)
            .open(path)?;
        Ok(Self { file: file.into(), path: path.to_owned() })
    }

    fn take(
        &self,
        what: &str,
        attempt: fn(&File) -> Result<(), TryLockError>,
        wait: fn(&File) -> std::io::Result<()>,
    ) -> Result<()> {
        if attempt(&self.file).is_err() {
            let holders = self.other_holders();
            if !holders.is_empty() {
                progress::status(
                    "Waiting",
                    format!("for {what}, held by {}", holders.join(" and ")),
                );
            }
            wait(&self.file).with_context(|| format!("cannot lock {}", self.path.display()))?;
        }
        // Sharers sign in turn, and a name is only ever shown, so a full disk is no reason to stop.
        let signature = format!("{}\n", std::process::id());
        let living = self.living().iter().map(|(pid, _)| format!("{pid}\n")).collect::<String>()
            + &signature;
        let _ = self
            .file
            .write_all_at(living.as_bytes(), 0)
            .and_then(|()| self.file.set_len(living.len() as u64));
        Ok(())
    }

    /// The other processes that signed the lock and still run, each with its command line.
    fn living(&self) -> Vec<(u32, String)> {
        let signed = std::fs::read_to_string(&self.path).unwrap_or_default();
        let others = signed
            .lines()
            .filter_map(|pid| pid.parse().ok())
            .filter(|&pid| pid != std::process::id());
        others.filter_map(|pid| Some((pid, process::command_line(pid)?))).collect()
    }

    fn other_holders(&self) -> Vec<String> {
        let describe = |(pid, command)| format!("process {pid} (`{command}`)");
        self.living().into_iter().map(describe).collect()
    }
}
