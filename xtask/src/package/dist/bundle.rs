//! The inputs bundle: the catalog and every download, from which the release is rebuilt offline.

use super::Set;
use crate::catalog::Pin;
use crate::package::tree::Tree;
use crate::package::{snapshot, sums, version};
use crate::refuse;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;

/// It is not compressed, because the downloads are.
pub const EXTENSION: &str = "inputs.tar";
pub const CATALOG: &str = "catalog";
pub const DOWNLOADS: &str = "downloads";

/// The downloads by file name, which is how `--mirror` finds them.
pub(super) fn downloads(pins: &[Pin]) -> Result<BTreeMap<&str, &Pin>> {
    let mut named = BTreeMap::new();
    for pin in pins {
        if let Some(other) =
            named.insert(pin.file.as_str(), pin).filter(|other| other.sha256 != pin.sha256)
        {
            refuse!("two downloads are called {} ({} and {})", pin.file, other.place, pin.place; "give one of them another `file`");
        }
    }
    Ok(named)
}

pub(super) fn write(set: &Set, to: &Path) -> Result<()> {
    let mut catalog = snapshot::take(set.catalog, set.plan, set.facts)?;
    catalog.add_text(version::LOCK, set.release.edition.lock_text(&set.release.board)?);
    let mut tree = Tree::below(CATALOG, catalog);
    tree.add_text("README", readme(set));
    let mut sums = tree.digests()?;
    set.fetcher.fetch(set.pins)?;
    for (name, pin) in downloads(set.pins)? {
        let path = format!("{DOWNLOADS}/{name}");
        tree.add_file(&path, set.fetcher.file(pin)?, false);
        sums.insert(path, pin.sha256);
    }
    tree.add_text(sums::FILE, sums::render(&sums));
    let tree = Tree::below(&set.name("inputs"), tree);
    tree.write_tar(fs_err::File::create(to)?, set.facts.epoch).map(drop)
}

fn readme(set: &Set) -> String {
    let (version, board) = (&set.release.version, &set.release.board);
    let options: String =
        snapshot::options(&set.plan.options).iter().map(|option| format!(" {option}")).collect();
    format!(
        "These are all the inputs of the release {version} for {board}. With oxcart {} and no\n\
         SOURCE_DATE_EPOCH, this command writes the same files again, to ./dist, without a network:\n\n    \
         oxcart dist {board}{options} --catalog {CATALOG} --mirror {DOWNLOADS} --offline --out dist\n",
        env!("CARGO_PKG_VERSION")
    )
}
