//! Keeps a release set or a signed release whole, when another takes its place in the output folder.
//!
//! Tarballs can be built again. A signature takes its key, and an inputs bundle may be the last
//! copy of what Debian has dropped.

use super::dist::inventory;
use super::sums::{self, Sums};
use crate::store::children;
use crate::support::digest::Digest;
use crate::support::{files, progress};
use anyhow::Result;
use fs_err as fs;
use std::collections::BTreeSet;
use std::path::Path;

/// In the output folder. It holds a folder for each release that was replaced.
pub const FOLDER: &str = "earlier-releases";

/// The digest of each signature in `dir`, the user's own such as `SHA256SUMS.asc` and
/// `TARBALL.sig` too.
pub fn signatures(dir: &Path) -> Result<Sums> {
    let mut found = Sums::new();
    for path in children(dir)?.into_iter().filter(|path| path.is_file()) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_detached =
            [".sig", ".asc", ".minisig", ".gpg", ".sigstore.json"].iter().any(|ending| {
                name.strip_suffix(ending).is_some_and(|signed| dir.join(signed).is_file())
            });
        if is_detached || name.strip_prefix(sums::FILE).is_some_and(|rest| rest.starts_with('.')) {
            found.insert(name, Digest::of_file(&path)?);
        }
    }
    Ok(found)
}

/// Gives the files of `dir` that have these `names` a second name below [`FOLDER`], by one rename
/// of the new folder `draft`. `leaving` are those of them that are about to go.
pub fn keep(dir: &Path, names: &BTreeSet<&str>, leaving: &[&str], draft: &Path) -> Result<()> {
    fs::create_dir(draft)?;
    let mut stamps = Vec::new();
    for name in names.iter().filter(|name| dir.join(name).is_file()) {
        let (from, to) = (dir.join(name), draft.join(name));
        // A FAT disk has no hard links.
        fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop))?;
        stamps.push((name, files::stamp(&fs::metadata(&from)?)));
    }
    let stem = leaving.iter().find_map(|name| name.strip_suffix(inventory::EXTENSION));
    // The same files give the same name, so a run that was killed is not kept twice.
    let name = format!("{}{}", stem.unwrap_or("signed."), Digest::of_value(&stamps).short());
    let kept = dir.join(FOLDER).join(name);
    if !kept.exists() {
        files::create_parent(&kept)?;
        fs::rename(draft, &kept)?;
    }
    progress::status("Kept", format!("the last release in {}", kept.display()));
    Ok(())
}
