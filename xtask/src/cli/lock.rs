//! `lock`

use super::{Context, table};
use crate::catalog::Name;
use crate::catalog::toolchain::LOCK;
use crate::fetch::resolve::{self, Change};
use crate::support::progress;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// Resolve only these sets of toolchains/packages.toml
    sets: Vec<Name>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let changes = resolve::lock(context.fetcher()?, &context.catalog()?, &args.sets)?;
    progress::status("Locked", format!("{LOCK}: {} pins changed", changes.len()));
    let row = |change: &Change| {
        let show = |version: &Option<String>| version.clone().unwrap_or("none".to_owned());
        [change.package.clone(), format!("{} -> {}", show(&change.old), show(&change.new))]
    };
    context.print(&serde_json::json!({ "changes": changes }), table(changes.iter().map(row)))
}
