//! Lays out an import that a person must check, so that importing the layout finishes the job.

use crate::catalog::RelPath;
use crate::support::files;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Ends a doubtful patch as git ends a mail. It shows that the patch is whole, so a line that no
/// longer agrees with the `index` line is a correction, and no damage.
pub const SIGNATURE: &[u8] = b"-- \noxcart\n\n";

/// Writes `patches` and the lines of their `series` below `folder`, and returns what to import: the
/// patch, if there is just one, else a folder called `name`.
///
/// An earlier layout that differs is never replaced, since a person may have begun on it.
pub fn write(
    folder: &Path,
    name: &str,
    series: &str,
    patches: &BTreeMap<RelPath, Vec<u8>>,
) -> Result<PathBuf> {
    let mut contents: Vec<_> =
        patches.iter().map(|(name, bytes)| (PathBuf::from(name.as_str()), &bytes[..])).collect();
    let top = match &contents[..] {
        [(only, _)] if Path::new(series.trim()) == only && only.iter().count() == 1 => only.clone(),
        _ => {
            contents.push(("series".into(), series.as_bytes()));
            contents.iter_mut().for_each(|(path, _)| *path = Path::new(name).join(&*path));
            name.into()
        }
    };
    let is_usable = |dir: &PathBuf| {
        let is_same = |(path, bytes): &(PathBuf, &[u8])| {
            std::fs::read(dir.join(path)).is_ok_and(|old| old == *bytes)
        };
        !dir.join(&top).exists() || contents.iter().all(is_same)
    };
    let numbered = (2..).map(|copy: u32| folder.join(copy.to_string()));
    let dir = [folder.to_owned()].into_iter().chain(numbered).find(is_usable);
    let dir = dir.expect("there is no end to the numbers");
    for (path, bytes) in &contents {
        files::write_atomic(&dir.join(path), bytes)?;
    }
    Ok(dir.join(top))
}
