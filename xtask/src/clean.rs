//! Frees what in the store a catalog no longer needs.

use crate::build::forecast::{self, Fate};
use crate::build::{self, tree};
use crate::catalog::{Catalog, Name};
use crate::fetch::{Fetcher, root, source, stand_in};
use crate::patch::{bump, under_way, worktree};
use crate::pipeline::Pipeline;
use crate::plan::{DEBUG, Options, Plan};
use crate::store::usage::{self, Usage};
use crate::support::files;
use crate::{check, refuse, store};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// What is kept and freed, by its kind. With `all`, what the catalog needs goes too.
pub fn run(
    fetcher: &Fetcher,
    catalog: &Catalog,
    all: bool,
    dry_run: bool,
) -> Result<BTreeMap<String, Usage>> {
    if !dry_run {
        fetcher.store.monopolize()?;
    }
    if !all {
        return usage::sweep(&fetcher.store, &needed(fetcher, catalog)?, dry_run);
    }
    require_nothing_unsaved(catalog)?;
    let usage = usage::sweep(&fetcher.store, &BTreeSet::new(), dry_run)?;
    if !dry_run {
        files::remove(&worktree::folder(catalog)?)?;
    }
    Ok(usage)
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
