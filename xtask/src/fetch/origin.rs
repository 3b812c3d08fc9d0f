//! The places that may hold a pin's bytes, and how each is asked for them.

use super::http::Http;
use crate::catalog::{DebianFile, Pin};
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

const MAX_SNAPSHOT_ANSWER: u64 = 4 << 20;

/// In the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Kind {
    /// Your own folder or server (--mirror)
    Mirror,
    /// The Debian mirror, through apt where the host has it
    Debian,
    /// The recipe's URL
    Upstream,
    /// Debian's snapshot service
    Snapshot,
}

pub fn is_url(place: &str) -> bool {
    place.starts_with("http://") || place.starts_with("https://")
}

/// The path in a `place` that is no URL.
pub fn local_path(place: &str) -> &Path {
    Path::new(place.strip_prefix("file:").unwrap_or(place))
}

/// Saves a URL, or a path with or without `file:`, as `to`.
pub fn retrieve(http: &Http, from: &str, to: &Path, limit: u64) -> Result<()> {
    if is_url(from) {
        return http.download(from, to, limit);
    }
    let from = local_path(from);
    if std::fs::metadata(from)?.len() > limit {
        bail!("the file has more than {limit} bytes");
    }
    Ok(fs_err::copy(from, to).map(drop)?)
}

pub fn join(base: &str, path: &str) -> String {
    format!("{}/{path}", base.trim_end_matches('/'))
}

/// A Debian file's path below the top of a mirror.
pub fn pool_path(pin: &Pin, file: &DebianFile) -> String {
    match file {
        DebianFile::Binary { path, .. } => path.to_string(),
        DebianFile::Source(source) => {
            let name = source.package.as_str();
            let initial =
                name.get(..4).filter(|start| start.starts_with("lib")).unwrap_or(&name[..1]);
            format!("pool/main/{initial}/{name}/{}", pin.file)
        }
    }
}

#[derive(Deserialize)]
struct SnapshotAnswer {
    /// By the SHA-1 under which the service keeps the file.
    fileinfo: BTreeMap<String, Vec<SnapshotFile>>,
}

#[derive(Deserialize)]
struct SnapshotFile {
    name: String,
    size: u64,
}

/// Asks the snapshot service's machine-readable interface where it keeps a Debian file.
pub fn snapshot_url(http: &Http, service: &str, pin: &Pin, file: &DebianFile) -> Result<String> {
    let (name, version) = (&file.package().package, &file.package().version);
    let question = match file {
        DebianFile::Source(_) => format!("mr/package/{name}/{version}/srcfiles?fileinfo=1"),
        DebianFile::Binary { .. } => format!("mr/binary/{name}/{version}/binfiles?fileinfo=1"),
    };
    let answer = http.get(&join(service, &question), MAX_SNAPSHOT_ANSWER)?;
    let answer: SnapshotAnswer =
        serde_json::from_slice(&answer).context("its answer is not the expected JSON")?;
    let ours = |file: &SnapshotFile| file.name == pin.file.as_str() && file.size == pin.size;
    let (hash, _) = answer
        .fileinfo
        .iter()
        .find(|(_, files)| files.iter().any(ours))
        .context("it has no such file")?;
    Ok(join(service, &format!("file/{hash}")))
}
