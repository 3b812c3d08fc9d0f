//! Where each download came from, which tells whether the store's copy is the only one.

use super::Store;
use crate::support::digest::Digest;
use crate::support::files;
use anyhow::Result;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// It has a file for each download, which holds the path of a [`Provenance::File`] or is empty.
const FOLDER: &str = "provenance";

pub enum Provenance {
    /// A server or Debian's archive. Its address is not kept, since that may hold a password.
    Network,
    /// A file of the user's, who may remove it.
    File(PathBuf),
}

/// The file that records where the download came from.
pub fn record_path(store: &Store, sha256: Digest) -> PathBuf {
    store.dir.join(FOLDER).join(sha256.to_string())
}

pub fn record(store: &Store, sha256: Digest, provenance: &Provenance) -> Result<()> {
    let path = match provenance {
        Provenance::Network => Path::new(""),
        Provenance::File(path) => path,
    };
    files::write_atomic(&record_path(store, sha256), path.as_os_str().as_bytes())
}

/// Nothing for an archive that `bump` was given, or one that oxcart 0.1.0 stored.
pub fn read(store: &Store, sha256: Digest) -> Option<Provenance> {
    let path = std::fs::read(record_path(store, sha256)).ok()?;
    Some(match path.is_empty() {
        true => Provenance::Network,
        false => Provenance::File(OsString::from_vec(path).into()),
    })
}
