//! `SHA256SUMS`, as `sha256sum` writes and reads it.

use crate::catalog::RelPath;
use crate::refuse;
use crate::support::digest::Digest;
use anyhow::Result;
use std::collections::BTreeMap;

pub const FILE: &str = "SHA256SUMS";

pub type Sums = BTreeMap<String, Digest>;

pub fn render(sums: &Sums) -> String {
    sums.iter().map(|(name, sha256)| format!("{sha256}  {name}\n")).collect()
}

/// `place` is the file's name, for messages.
pub fn parse(place: &str, text: &str) -> Result<Sums> {
    let entry = |line: &str| {
        let (sha256, name) = line.split_once(' ')?;
        let name = name.strip_prefix([' ', '*'])?.trim_start_matches("./");
        Some((name.parse::<RelPath>().ok()?.to_string(), sha256.parse().ok()?))
    };
    let mut sums = Sums::new();
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.is_empty()) {
        let Some((name, sha256)) = entry(line).filter(|(name, _)| !sums.contains_key(name)) else {
            refuse!("{place}:{number}: this is not a SHA-256 digest and a new path below this folder"; "get the file again from where the release came from");
        };
        sums.insert(name, sha256);
    }
    Ok(sums)
}
