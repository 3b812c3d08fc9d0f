//! `init`

use super::Context;
use crate::catalog::embedded;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write it in; no file that is there is replaced
    dir: PathBuf,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    embedded::write_new(context.embedded, &args.dir)?;
    let line = format!("wrote a catalog in {}; oxcart uses it when run there", args.dir.display());
    context.print(&serde_json::json!({ "catalog": args.dir.to_string_lossy() }), [line])
}
