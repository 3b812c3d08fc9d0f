//! `verify`

use super::Context;
use crate::refuse;
use crate::store;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, context: &Context) -> Result<()> {
    let verdict = store::verify::verify(&context.fetcher()?.store)?;
    let (downloads, entries, corrupt) = (verdict.downloads, verdict.entries, verdict.corrupt.len());
    context.print(
        &verdict,
        [format!("{downloads} downloads and {entries} entries checked, {corrupt} corrupt")],
    )?;
    if corrupt > 0 {
        refuse!("the store was damaged in {corrupt} places"; "those are set aside, and the next build fetches or builds them again");
    }
    Ok(())
}
