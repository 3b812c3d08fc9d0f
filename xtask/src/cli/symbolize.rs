//! `symbolize`

use super::Context;
use super::request::Request;
use crate::check::symbolize::{Frame, symbolize};
use crate::refuse;
use crate::support::error::Hint;
use crate::support::progress;
use anyhow::Result;
use std::io::Read;
use std::path::PathBuf;

const MAX_INPUT_MB: u64 = 16;

#[derive(clap::Args)]
pub struct Args {
    /// A name from `boards`, or the path of your own board's .toml file
    board: String,
    /// The backtrace [default: standard input]
    file: Option<PathBuf>,
    #[command(flatten)]
    request: Request,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let pipeline = args.request.pipeline(context, &args.board)?;
    let input: Box<dyn Read> = match &args.file {
        Some(file) => Box::new(fs_err::File::open(file).hint("give the file of the backtrace")?),
        None => Box::new(std::io::stdin()),
    };
    let mut bytes = Vec::new();
    if input.take(MAX_INPUT_MB << 20).read_to_end(&mut bytes)? as u64 == MAX_INPUT_MB << 20 {
        refuse!("the backtrace is longer than {MAX_INPUT_MB} MB"; "cut the log down to the crash");
    }
    let text = String::from_utf8_lossy(&bytes);
    let release = pipeline.package(&pipeline.build()?)?;
    progress::status("Using", format!("{}, which must be the board's version", release.version));
    let lines = symbolize(pipeline.tools(), &release, text.trim_start_matches('\u{feff}'))?;
    let frame = |Frame { function, file, line }: &Frame| match line {
        0 => format!("    {function}"),
        _ => format!("    {function} at {file}:{line}"),
    };
    let shown = lines
        .iter()
        .flat_map(|it| [it.text.clone()].into_iter().chain(it.frames.iter().map(frame)));
    context.print(&serde_json::json!({ "version": release.version, "lines": lines }), shown)
}
