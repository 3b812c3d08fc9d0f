//! `fetch`

use super::Context;
use super::request::Request;
use crate::catalog::Pin;
use crate::support::{parallel, progress};
use anyhow::Result;
use indicatif::HumanBytes;
use std::collections::BTreeMap;

#[derive(clap::Args)]
pub struct Args {
    /// Fetch only what `build-for BOARD` reads [default: all that the catalog pins]
    board: Option<String>,
    #[command(flatten)]
    request: Request,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let (catalog, fetcher) = (context.catalog()?, context.fetcher()?);
    let pins: Vec<Pin> = match &args.board {
        Some(board) => args.request.pipeline(context, board)?.all_pins()?,
        None => catalog.all_pins()?,
    };
    let pins = Vec::from_iter(
        pins.iter().map(|pin| (pin.sha256, pin)).collect::<BTreeMap<_, _>>().into_values(),
    );
    fetcher.fetch(pins.iter().copied())?;
    parallel::map(&pins, parallel::cores(), |pin| fetcher.file(pin))
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    let bytes = pins.iter().map(|pin| pin.size).sum();
    progress::status(
        "Fetched",
        format!(
            "{} files ({}) are in the store and match their pins",
            pins.len(),
            HumanBytes(bytes)
        ),
    );
    context.print(&serde_json::json!({ "files": pins.len(), "bytes": bytes }), [])
}
