//! Carries Debian's real patch stacks to the next version with quilt, git and oxcart, and compares
//! their outcomes and their times. `docs/benchmarks/bumps.md` has the method.

mod corpus;
mod oxcart_side;
mod rivals;
mod score;
mod speed;
#[path = "../verdict.rs"]
mod verdict;

use anyhow::Result;
use clap::Parser;
use corpus::Corpus;
use oxcart::fetch::{Fetcher, Settings};
use oxcart::store::Store;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(Parser)]
struct Args {
    /// The folder that has cases.tsv and sources.tsv
    #[arg(default_value = "../shared/bumps")]
    cases: PathBuf,
    /// Measure only one of the two targets
    #[arg(long)]
    only: Option<Target>,
    /// cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    #[command(flatten)]
    downloads: Settings,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    Outcomes,
    Speed,
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bumps");
    let fetcher = Fetcher::new(Store::open(&dir.join("store"))?, args.downloads);
    let corpus = Corpus::fetch(&args.cases, &dir, fetcher)?;
    if args.only != Some(Target::Speed) {
        score::run(&corpus)?;
    }
    if args.only != Some(Target::Outcomes) {
        speed::run(&corpus)?;
    }
    Ok(verdict::exit_code())
}

fn judge(target: &str, met: bool) {
    println!("{}: {target}", verdict::of(met));
}
