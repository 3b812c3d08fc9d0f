//! What takes the store's space, and removing what is not wanted.

use super::{ENTRIES, LOCKS, MARKER, STORE_LOCK, Store, children};
use crate::support::files;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Bytes on disk for one kind of thing. A file with several names counts once.
#[derive(Default, serde::Serialize)]
pub struct Usage {
    pub kept: u64,
    pub freed: u64,
}

/// Removes all but the `wanted` paths and what is below them, unless this is a `dry_run`.
pub fn sweep(
    store: &Store,
    wanted: &BTreeSet<PathBuf>,
    dry_run: bool,
) -> Result<BTreeMap<String, Usage>> {
    let mut groups = children(&store.dir.join(ENTRIES))?;
    let is_group = |path: &PathBuf| {
        ![ENTRIES, LOCKS, MARKER, STORE_LOCK, "lost+found"].iter().any(|name| path.ends_with(name))
    };
    groups.extend(children(&store.dir)?.into_iter().filter(is_group));
    let mut items = Vec::new();
    for group in &groups {
        let name = group.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let whole = wanted.contains(group) || group.is_symlink() || !group.is_dir();
        let paths = if whole { vec![group.clone()] } else { children(group)? };
        items.extend(paths.into_iter().map(|path| (wanted.contains(&path), name.clone(), path)));
    }
    // A file that something kept also holds is not freed.
    items.sort_by_key(|(kept, ..)| !kept);
    let (mut usage, mut seen) = (BTreeMap::<_, Usage>::new(), HashSet::new());
    for (kept, name, path) in items {
        let (usage, bytes) = (usage.entry(name).or_default(), size(&path, &mut seen));
        *(if kept { &mut usage.kept } else { &mut usage.freed }) += bytes;
        if !kept && !dry_run {
            // It leaves its place by one rename, so that a kill leaves no half of it there.
            fs_err::rename(&path, tempfile::tempdir_in(&store.dir)?.path().join("gone"))?;
        }
    }
    if !dry_run {
        files::remove(&store.dir.join(LOCKS))?;
    }
    Ok(usage)
}

/// The bytes that the whole store takes.
pub fn total(store: &Store) -> u64 {
    size(&store.dir, &mut HashSet::new())
}

fn size(path: &Path, seen: &mut HashSet<u64>) -> u64 {
    let found = walkdir::WalkDir::new(path).follow_root_links(false).into_iter();
    // Another build may remove files meanwhile.
    let files = found.filter_map(|entry| std::fs::symlink_metadata(entry.ok()?.path()).ok());
    files.filter(|file| seen.insert(file.ino())).map(|file| file.blocks() * 512).sum()
}
