//! Frees what in the store a catalog no longer needs.

use crate::build::forecast::{self, Fate};
use crate::build::{self, tree};
use crate::catalog::{Catalog, Name, Pin, Recipe};
use crate::fetch::{Fetcher, origin, root, source, stand_in};
use crate::patch::{bump, under_way, worktree};
use crate::pipeline::Pipeline;
use crate::plan::{DEBUG, Options, Plan};
use crate::store::Store;
use crate::store::provenance::{self, Provenance};
use crate::store::usage::{self, Usage};
use crate::support::digest::Digest;
use crate::support::{files, progress};
use crate::{check, refuse, store};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// What is kept and freed, by its kind. With `all`, what the catalog needs goes too. The only copy
/// of a download always stays.
pub fn run(
    fetcher: &Fetcher,
    catalog: &Catalog,
    all: bool,
    dry_run: bool,
) -> Result<BTreeMap<String, Usage>> {
    if !dry_run {
        fetcher.store.monopolize()?;
    }
    let store = &fetcher.store;
    let mut wanted = match all {
        true => require_nothing_unsaved(catalog).map(|()| BTreeSet::new())?,
        false => needed(fetcher, catalog)?,
    };
    for path in store.downloads()? {
        let Some(sha256) = path.file_name().and_then(|name| name.to_str()?.parse().ok()) else {
            continue;
        };
        if !wanted.contains(&path) && !wanted.contains(&store.dir().join(store::DOWNLOADS)) {
            if can_be_fetched(store, catalog, sha256)? {
                continue;
            }
            progress::status("Keeping", format!("{}, which may be the only copy", path.display()));
        }
        wanted.extend([path, provenance::record_path(store, sha256)]);
    }
    let usage = usage::sweep(store, &wanted, dry_run)?;
    if all && !dry_run {
        remove_edit_trees(catalog)?;
    }
    Ok(usage)
}

/// Whether some origin is known to hold this download too. Another catalog may pin it, so it is not
/// enough that this one does not.
fn can_be_fetched(store: &Store, catalog: &Catalog, sha256: Digest) -> Result<bool> {
    Ok(match provenance::read(store, sha256) {
        Some(Provenance::Network) => true,
        Some(Provenance::File(path)) => {
            !path.starts_with(store.dir()) && Digest::of_file(&path).is_ok_and(|it| it == sha256)
        }
        None => {
            let mut pins = catalog.recipes.values().filter_map(Recipe::pin);
            let has_origin =
                |pin: &Pin| pin.debian.is_some() || pin.url.as_deref().is_some_and(origin::is_url);
            // Only Debian's packages are `ar` archives.
            pins.any(|pin| pin.sha256 == sha256 && has_origin(pin))
                || files::starts_with(&store.download(sha256), b"!<arch>")?
        }
    })
}

/// Removes the trees of `patch edit`, which hold nothing unsaved, and leaves what lies beside them.
fn remove_edit_trees(catalog: &Catalog) -> Result<()> {
    let folder = worktree::folder(catalog)?;
    for name in catalog.recipes.keys() {
        worktree::of(catalog, name)?.keep_commits(catalog, name)?;
        // The hidden ones are left by a `patch edit` that was killed.
        for tree in [name.to_string(), format!(".{name}.new"), format!(".{name}.old")] {
            if folder.join(&tree).symlink_metadata().is_ok_and(|it| it.is_dir()) {
                files::remove(&folder.join(tree))?;
            }
        }
    }
    if !folder.is_symlink() && store::children(&folder)?.is_empty() {
        files::remove(&folder)?;
    }
    Ok(())
}

/// All that lets every board be built again offline, in each variant, with nothing compiled twice.
fn needed(fetcher: &Fetcher, catalog: &Catalog) -> Result<BTreeSet<PathBuf>> {
    let store = &fetcher.store;
    let whole = [build::COMPILER_CACHE, forecast::RECORDS, bump::EARLIER_RECIPES];
    let mut paths = BTreeSet::from(whole.map(|folder| store.dir().join(folder)));
    paths.insert(store.kind_dir(check::SUITE_KIND));
    // Its new archive is in no recipe yet, and may have come from a file that is gone.
    if !under_way::recipes(catalog)?.is_empty() {
        paths.insert(store.dir().join(store::DOWNLOADS));
    }
    for pin in catalog.all_pins()? {
        paths.extend([store.download(pin.sha256), store.entry_dir(root::PACKAGE_KIND, pin.sha256)]);
    }
    let mut roots = Vec::from_iter(catalog.toolchain()?.root(&[stand_in::SET]));
    for board in catalog.boards()? {
        for options in variations(catalog) {
            let plan = Plan::widest(catalog, board.clone(), &options)?;
            for forecast in forecast::forecast(store, &plan)? {
                let step = forecast.step;
                paths.insert(store.dir().join(tree::TREES).join(step.tree_name()));
                paths.extend(
                    step.archive().map(|pin| {
                        store.entry_dir(source::KIND, source::key(pin, &step.selection))
                    }),
                );
                roots.extend([step.tools.clone(), step.sysroot.clone()]);
                if let Fate::Fresh { key, .. } = forecast.fate {
                    paths.insert(store.entry_dir(build::KIND, key));
                }
            }
            roots.extend(
                Pipeline { fetcher, catalog: catalog.clone(), plan, settings: Default::default() }
                    .later_roots()?,
            );
        }
    }
    for root in &roots {
        paths.insert(store.entry_dir(root::ROOT_KIND, root.digest()));
        let packages = root.packages.iter().map(|pin| root.package_key(pin));
        paths.extend(packages.map(|key| store.entry_dir(root::PACKAGE_KIND, key)));
    }
    Ok(paths)
}

/// Refuses while a tree under `target/edit` holds work that the catalog does not.
fn require_nothing_unsaved(catalog: &Catalog) -> Result<()> {
    under_way::recipes(catalog)?.iter().try_for_each(|name| under_way::forbid(catalog, name))?;
    if let Some((dir, work)) = worktree::with_unsaved_work(catalog)?.first() {
        refuse!("{} has unsaved work: {work}", dir.display(); "keep it with `oxcart patch save`, or remove that folder yourself");
    }
    Ok(())
}

/// The plain build, each `--with` variant, and each recipe's debug build, alone and together.
fn variations(catalog: &Catalog) -> Vec<Options> {
    let variants: BTreeSet<&Name> =
        catalog.recipes.values().flat_map(|recipe| recipe.variants.keys()).collect();
    let with = variants
        .into_iter()
        .filter(|name| name.as_str() != DEBUG)
        .map(|name| Options { with: vec![name.clone()], ..Options::default() });
    let debuggable: Vec<_> = catalog
        .recipes
        .values()
        .filter(|recipe| recipe.variants.contains_key(DEBUG))
        .map(|recipe| recipe.name.clone())
        .collect();
    let debug = debuggable
        .chunks(1)
        .chain([&debuggable[..]])
        .map(|names| Options { debug: names.to_vec(), ..Options::default() });
    [Options::default()].into_iter().chain(with).chain(debug).collect()
}
