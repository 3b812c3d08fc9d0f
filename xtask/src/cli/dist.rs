//! `dist`

use super::request::Request;
use super::{Context, summary};
use crate::build::timings::Stopwatch;
use crate::package::sign::Key;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A name from `boards`, or the path of your own board's .toml file
    board: String,
    #[command(flatten)]
    out: summary::Out,
    /// Sign SHA256SUMS with this SSH or minisign key
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    #[command(flatten)]
    request: Request,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let stopwatch = Stopwatch::start();
    let key = args.sign.as_deref().map(Key::open).transpose()?;
    let pipeline = args.request.pipeline(context, &args.board)?;
    let (checked, files) = pipeline.dist(&args.out.dir(&pipeline.catalog)?, key.as_ref())?;
    summary::print(context, &checked, &files, &stopwatch.stop(&checked.built.timings))
}
