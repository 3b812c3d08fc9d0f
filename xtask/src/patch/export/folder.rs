//! Writes an export into a folder that has other files, and keeps it up to date there.
//!
//! Void and Buildroot apply every patch in a folder, so the file of a dropped or renumbered patch
//! must go. A record of each export's files tells them from the user's.

use super::{Files, Format, MAIL_START};
use crate::catalog::{Name, RelPath};
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::files;
use crate::{refuse, store};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The digest of each file that an export wrote.
type Record = BTreeMap<RelPath, Digest>;

/// Where the record of an export of the stack of `owner` lies in its folder.
fn record_path(owner: &Name, format: Format) -> PathBuf {
    // dpkg-source would take a file outside `debian/` for a change to upstream's source.
    let folder = if format == Format::Debian { "debian" } else { "" };
    Path::new(folder).join(format!(".oxcart-{owner}-{format}.json"))
}

/// Whether `dir` holds an earlier export.
pub fn has_export(dir: &Path, owner: &Name, format: Format) -> bool {
    dir.join(record_path(owner, format)).exists()
}

/// Writes `export` below `dir`, and removes the files of the last export that it has no longer.
/// Returns those. Unless `force` is set, nothing is lost that a person wrote or changed.
pub fn update(
    export: &Files,
    dir: &Path,
    owner: &Name,
    format: Format,
    force: bool,
) -> Result<Vec<PathBuf>> {
    let file = dir.join(record_path(owner, format));
    let last: Record = match std::fs::read(&file) {
        Ok(text) => serde_json::from_slice(&text)
            .with_context(|| format!("{} is damaged", file.display()))
            .hint("delete it, and the patches of the last export")?,
        Err(_) => Record::new(),
    };
    let digest = |path: &Path| std::fs::read(dir.join(path)).ok().map(Digest::of);
    let new: BTreeMap<_, _> = export.iter().map(|(path, it)| (&**path, Digest::of(it))).collect();
    let is_stale = |path: &&Path| !new.contains_key(path) && digest(path).is_some();
    let stale: Vec<_> = last.keys().map(RelPath::as_ref).filter(is_stale).collect();
    if !force {
        for path in new.keys().chain(&stale) {
            let ours = [new.get(path), path.to_str().and_then(|path| last.get(path))];
            if digest(path).is_some_and(|now| !ours.contains(&Some(&now))) {
                refuse!("{} exists, with other content than an export gave it", dir.join(path).display(); "nothing was written; move it away, choose another folder, or pass --force");
            }
        }
        if !file.exists() {
            require_no_unrecorded(export, dir, format)?;
        }
    }
    stale.iter().try_for_each(|path| files::remove(&dir.join(path)))?;
    super::write(export, dir)?;
    files::write_atomic(&file, serde_json::to_string_pretty(&new)? + "\n")?;
    Ok(stale.iter().map(|path| dir.join(path)).collect())
}

/// With no record, as after an export by oxcart 0.1.0, a patch in our form may be a dropped one or
/// the user's own. Only the systems that apply a whole folder would be misled.
fn require_no_unrecorded(export: &Files, dir: &Path, format: Format) -> Result<()> {
    let folder = match format {
        Format::Void => dir.join("patches"),
        Format::Buildroot => dir.to_owned(),
        _ => return Ok(()),
    };
    for path in store::children(&folder)? {
        let is_new = export.iter().any(|(new, _)| dir.join(new) == path);
        let is_like_ours =
            std::fs::read(&path).is_ok_and(|it| it.starts_with(MAIL_START.as_bytes()));
        if !is_new && is_like_ours {
            refuse!("{} may be left from an earlier export, and would still be applied", path.display(); "nothing was written; delete it, or pass --force if it is to stay");
        }
    }
    Ok(())
}
