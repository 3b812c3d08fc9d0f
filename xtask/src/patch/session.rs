//! A stack that one command has to itself.

use super::{rewrite, under_way};
use crate::catalog::{Catalog, Recipe, Stack};
use crate::fetch::Fetcher;
use crate::refuse;
use crate::store::Lock;
use anyhow::Result;

pub struct Session<'a> {
    pub fetcher: &'a Fetcher,
    pub catalog: &'a Catalog,
    pub recipe: &'a Recipe,
    pub stack: Stack,
    _lock: Lock,
}

impl<'a> Session<'a> {
    pub fn open(fetcher: &'a Fetcher, catalog: &'a Catalog, recipe: &str) -> Result<Self> {
        let recipe = catalog.recipe(recipe)?;
        let _lock = lock(fetcher, catalog, recipe)?;
        Ok(Self { fetcher, catalog, recipe, stack: catalog.stack(recipe)?, _lock })
    }
}

/// Waits for other commands on the recipe's stack, and refuses if a bump has moved it, or will.
pub fn lock(fetcher: &Fetcher, catalog: &Catalog, recipe: &Recipe) -> Result<Lock> {
    let lock = rewrite::lock(&fetcher.store, catalog, recipe)?;
    let owner = &recipe.source.owner;
    under_way::forbid(catalog, owner)?;
    if Catalog::load(catalog.dir())?.recipe(owner.as_str())?.version != recipe.version {
        refuse!("{owner} moved to another version while this command waited"; "run it again");
    }
    Ok(lock)
}
