//! `outdated`

use super::{Context, table};
use crate::catalog::Recipe;
use crate::fetch::outdated::{self, Status};
use crate::refuse;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// Look only at these recipes
    recipes: Vec<String>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let catalog = context.catalog()?;
    let owner = |name: &String| Ok(catalog.recipe(name)?.source.owner.clone());
    let chosen = args.recipes.iter().map(owner).collect::<Result<Vec<_>>>()?;
    let has_own_archive =
        |recipe: &&Recipe| recipe.pin().is_some() && recipe.source.owner == recipe.name;
    let mut recipes: Vec<_> = catalog.recipes.values().filter(has_own_archive).collect();
    recipes.retain(|recipe| chosen.is_empty() || chosen.contains(&recipe.name));
    let (statuses, failures) = outdated::check(context.fetcher()?, &recipes)?;
    let row = |status: &Status| {
        let debian =
            status.debian.iter().map(|it| format!("{} in Debian {}", it.version, it.source.suite));
        let newer: Vec<_> =
            debian.chain(status.upstream.iter().map(|tag| format!("{tag} upstream"))).collect();
        let verdict = match (newer.is_empty(), status.checked) {
            (false, _) => format!("-> {}", newer.join(", ")),
            (true, true) => "nothing newer found".to_owned(),
            (true, false) => "unknown: no origin lists its versions".to_owned(),
        };
        [status.name.to_string(), status.version.to_string(), verdict]
    };
    let data = serde_json::json!({ "recipes": statuses, "failures": failures });
    context.print(&data, table(statuses.iter().map(row)))?;
    if !failures.is_empty() {
        refuse!("the report is incomplete\n{}", failures.join("\n"); "check the network, or leave that kind of origin out of OXCART_ORIGINS");
    }
    Ok(())
}
