//! `clean`

use super::{Context, table};
use crate::clean;
use crate::store::usage::Usage;
use anyhow::Result;
use indicatif::HumanBytes;

#[derive(clap::Args)]
pub struct Args {
    /// Also remove what the catalog needs, the compiler cache and the trees of `patch edit`
    #[arg(long)]
    all: bool,
    /// Show what takes the space, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let (catalog, fetcher) = (context.chosen_catalog("clean")?, context.fetcher()?);
    let usage = clean::run(fetcher, &catalog, args.all, args.dry_run)?;
    let total = Usage {
        kept: usage.values().map(|usage| usage.kept).sum(),
        freed: usage.values().map(|usage| usage.freed).sum(),
    };
    let heading = ["", "kept", if args.dry_run { "to free" } else { "freed" }].map(str::to_owned);
    let rows = usage.iter().map(|(name, usage)| (name.as_str(), usage)).chain([("total", &total)]);
    let rows = rows.map(|(name, usage)| {
        [name.to_owned(), HumanBytes(usage.kept).to_string(), HumanBytes(usage.freed).to_string()]
    });
    context.print(
        &serde_json::json!({ "usage": usage, "total": total }),
        table([heading].into_iter().chain(rows)),
    )
}
