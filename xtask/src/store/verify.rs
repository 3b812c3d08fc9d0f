//! Rechecks every byte in the store.

use super::listing::Depth;
use super::{Store, damage};
use crate::support::digest::Digest;
use crate::support::parallel;
use crate::support::progress::{Task, Unit};
use anyhow::Result;
use std::path::{Path, PathBuf};

#[derive(serde::Serialize)]
pub struct Verdict {
    pub downloads: usize,
    pub entries: usize,
    /// These are set aside by now.
    pub corrupt: Vec<PathBuf>,
}

pub fn verify(store: &Store) -> Result<Verdict> {
    let (downloads, entries) = (store.downloads()?, store.entries()?);
    let all = [&downloads[..], &entries].concat();
    let task = Task::new("Verifying", "the store", Unit::Items, all.len() as u64);
    let found = parallel::map(&all, parallel::cores(), |path| {
        task.advance(1);
        if path.is_dir() { damage(path, Depth::Thorough) } else { download_damage(path) }
    });
    let mut corrupt = Vec::new();
    for (path, damage) in all.into_iter().zip(found) {
        if let Some(damage) = damage {
            store.set_aside(&path, &damage)?;
            corrupt.push(path);
        }
    }
    Ok(Verdict { downloads: downloads.len(), entries: entries.len(), corrupt })
}

fn download_damage(path: &Path) -> Option<String> {
    match Digest::of_file(path) {
        Ok(digest) if path.ends_with(digest.to_string()) => None,
        Ok(digest) => Some(format!("its digest is now {digest}")),
        Err(error) => Some(format!("{error:#}")),
    }
}
