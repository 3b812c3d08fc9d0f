//! The state of each file in a build tree, by which later changes are found.

use crate::build::trace::accesses::Access;
use crate::plan::layout::{Area, TREE};
use crate::support::digest::Digest;
use crate::support::files::{self, Stamp};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Ninja writes these in every run, and no command reads them.
pub const NINJA_FILES: [&str; 3] = [".ninja_log", ".ninja_deps", ".ninja_lock"];

/// By each path in the sandbox.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot(pub BTreeMap<String, State>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum State {
    /// With its mode.
    Folder(u32),
    Link(String),
    File {
        executable: bool,
        stamp: Stamp,
        /// Tells apart two files with one stamp. In the build folder it is the time of the last
        /// change of any kind, which no program can set. For inputs, see [`Snapshot::distrust`].
        identity: (i64, i64),
        /// Only for the build folder, and only after [`Snapshot::with_digests`].
        digest: Option<Digest>,
    },
}

impl Snapshot {
    /// Of the tree in `dir`. No file is read.
    pub fn take(dir: &Path) -> Result<Self> {
        let mut states = BTreeMap::new();
        for folder in ["src", "deps", "host", "build"] {
            for entry in walkdir::WalkDir::new(dir.join(folder)) {
                let (entry, in_build) = (entry?, folder == "build");
                if in_build
                    && entry.depth() == 1
                    && NINJA_FILES.iter().any(|name| entry.file_name() == *name)
                {
                    continue;
                }
                let file = fs_err::symlink_metadata(entry.path())?;
                let state = match () {
                    () if file.is_dir() => State::Folder(file.mode()),
                    () if file.is_symlink() => {
                        State::Link(entry.path().read_link()?.to_string_lossy().into_owned())
                    }
                    () => State::File {
                        executable: files::is_executable(&file),
                        stamp: files::stamp(&file),
                        identity: match in_build {
                            true => (file.ctime(), file.ctime_nsec()),
                            false => (0, 0),
                        },
                        digest: None,
                    },
                };
                states
                    .insert(format!("{TREE}/{}", entry.path().strip_prefix(dir)?.display()), state);
            }
        }
        Ok(Self(states))
    }

    /// Adds the digests of the build folder's files. Those unchanged since `earlier` are not read.
    pub fn with_digests(mut self, dir: &Path, earlier: &Self) -> Self {
        for (path, state) in self.0.iter_mut().filter(|(path, _)| Area::of(path) == Area::Build) {
            match (earlier.0.get(path), &*state) {
                (Some(before), now) if change(before, now).is_none() => state.clone_from(before),
                _ => {
                    let file = on_host(dir, path);
                    if let (State::File { digest, .. }, true) = (state, file.is_file()) {
                        *digest = Digest::of_file(&file).ok();
                    }
                }
            }
        }
        self
    }

    /// Has an input count as changed from now on. Inputs have fixed times, so an edit that keeps a
    /// file's size would not show.
    pub fn distrust(&mut self, path: &str) {
        if let Some(State::File { identity, .. }) = self.0.get_mut(path) {
            *identity = (-1, -1);
        }
    }

    /// Each path that is not as in `earlier`, with the least access that would show it.
    pub fn changes_since<'a>(
        &'a self,
        earlier: &'a Self,
    ) -> impl Iterator<Item = (&'a str, Access)> {
        let changed = self.0.iter().filter_map(|(path, now)| {
            let before = earlier.0.get(path);
            Some((
                path.as_str(),
                before.map_or(Some(Access::Lookup), |before| change(before, now))?,
            ))
        });
        let gone = earlier.0.keys().filter(|path| !self.0.contains_key(*path));
        changed.chain(gone.map(|path| (path.as_str(), Access::Lookup)))
    }
}

/// The least access that shows the difference between two states of a path, if they differ.
fn change(before: &State, now: &State) -> Option<Access> {
    let (
        State::File { executable, stamp, identity, digest },
        State::File {
            executable: is_executable,
            stamp: new_stamp,
            identity: new_identity,
            digest: new_digest,
        },
    ) = (before, now)
    else {
        return (before != now).then_some(Access::Lookup);
    };
    let (size, new_size) = (stamp.0, new_stamp.0);
    match () {
        () if executable != is_executable || (size == 0) != (new_size == 0) => Some(Access::Lookup),
        () if digest.is_some() && digest == new_digest => None,
        () if stamp != new_stamp => Some(Access::Stat),
        () if identity == new_identity => None,
        () => Some(Access::Read),
    }
}

/// Where a path of the sandbox is, for the tree in `dir`.
pub fn on_host(dir: &Path, path: &str) -> PathBuf {
    dir.join(&path[TREE.len() + 1..])
}
