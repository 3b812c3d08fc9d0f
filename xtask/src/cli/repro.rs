//! `repro`

use super::request::Request;
use super::{Context, summary, table};
use crate::catalog::is_toml;
use crate::refuse;
use crate::repro::{Published, Repro};
use crate::support::digest::Digest;
use crate::support::progress;
use anyhow::{Context as _, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The board whose release set is rebuilt; `dist` makes one first if the folder has none
    board: String,
    /// Rebuild and compare only this recipe and what it needs
    recipe: Option<String>,
    #[command(flatten)]
    out: summary::Out,
    /// Where to rebuild [default: target/repro/BOARD]
    #[arg(long, value_name = "DIR")]
    work: Option<PathBuf>,
    /// Keep that folder even if the bytes are the same
    #[arg(long)]
    keep: bool,
    /// How many compilers the rebuild runs at once [default: one more or less than usual]
    #[arg(short, long)]
    jobs: Option<std::num::NonZeroUsize>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let catalog = context.catalog()?;
    let dir = args.out.dir(&catalog)?;
    // Someone else's release may be for a board that this catalog lacks.
    let board = match args.board.parse() {
        Ok(name) if !is_toml(args.board.as_ref()) => name,
        _ => catalog.board(&args.board)?.name,
    };
    if Published::find(&dir, &board)?.is_none() {
        Request::default().pipeline(context, &args.board)?.dist(&dir, None)?;
    }
    let release = Published::find(&dir, &board)?.context("the release has gone")?;
    let work = args.work.unwrap_or(catalog.target_dir()?.join("repro").join(&board));
    let (recipe, jobs) = (args.recipe.as_deref(), args.jobs.map(usize::from));
    let repro = Repro {
        fetcher: context.fetcher()?,
        release: &release,
        recipe,
        work,
        jobs,
        keep: args.keep,
    };
    let outcome = repro.run()?;

    let show =
        |digest: Option<Digest>| digest.map_or("absent".to_owned(), |digest| digest.to_string());
    let rows = outcome.files.iter().map(|pair| {
        let verdict = if pair.released == pair.rebuilt { "same" } else { "differs" };
        [verdict.to_owned(), pair.file.clone()]
    });
    let both = outcome.files.last().into_iter().flat_map(|sums| {
        [("released", sums.released), ("rebuilt", sums.rebuilt)]
            .map(|(side, digest)| [side.to_owned(), show(digest)])
    });
    context.print(&outcome, table(rows.chain(both)))?;
    if let Some(difference) = &outcome.first_difference {
        difference.explain()?;
        let (step, pair) = (&difference.step, &difference.pair);
        let paths = difference.paths.iter().flatten().map(|path| format!("\n  {}", path.display()));
        refuse!("the rebuild differs, first in the step `{step}`, in {}\n  released {}\n  rebuilt  {}{}", pair.file, show(pair.released), show(pair.rebuilt), String::from_iter(paths);
            "compare the two with diffoscope; the next run goes on from {}, unless you remove that", repro.work.display());
    }
    progress::status("Reproduced", format!("{} bit for bit", recipe.unwrap_or(&outcome.version)));
    Ok(())
}
