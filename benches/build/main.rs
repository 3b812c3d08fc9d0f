//! How long builds take, against the usual distro recipe. `docs/benchmarks/build.md` has the method.

mod baseline;
mod cgroup;
mod chain;
mod commands;
mod report;
mod stack;
#[path = "../verdict.rs"]
mod verdict;

use anyhow::{Result, bail};
use clap::{Parser, ValueEnum};
use fs_err as fs;
use oxcart::fetch::{self, Fetcher};
use oxcart::store::Store;
use oxcart::support::{cpu, files, process};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const OXCART: &str = env!("CARGO_BIN_EXE_oxcart");

#[derive(Parser)]
struct Bench {
    /// What to measure; the table also shows what earlier runs left in DIR [default: all]
    parts: Vec<Part>,
    /// Holds the stores, the catalogs and each part's results
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/bench-build"))]
    dir: PathBuf,
    /// The store for the baseline's source and compiler [default: one in DIR]
    #[arg(long, value_name = "STORE")]
    inputs: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// They come from the environment alone, which the timed runs share.
#[derive(Parser)]
struct Downloads {
    #[command(flatten)]
    settings: fetch::Settings,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// The usual recipe, from a sample of its files; a stopped run goes on
    Baseline,
    /// `build-for rpi3` from an empty store
    Cold,
    /// The same in a cgroup of 2 GB
    #[value(name = "cold-2gb")]
    Cold2gb,
    /// Nothing changed, and small changes, in the store that a cold build left
    Edits,
    /// An empty store, with a shared cache filled from that same store
    Shared,
    /// The other commands, on a catalog of the usual size and of ten times that
    Commands,
    /// Only the table
    Table,
}

impl Part {
    fn measure(self, bench: &Bench) -> Result<Value> {
        Ok(match self {
            Self::Baseline => json!(baseline::measure(bench)?),
            Self::Cold => json!(stack::cold(bench, None)?),
            Self::Cold2gb => json!(stack::cold(bench, Some(2 << 30))?),
            Self::Edits => json!(stack::edits(bench)?),
            Self::Shared => json!(stack::shared(bench)?),
            Self::Commands => json!(commands::measure(bench)?),
            Self::Table => Value::Null,
        })
    }
}

impl Bench {
    fn fetcher(&self) -> Result<Fetcher> {
        let store = Store::open(&self.inputs.clone().unwrap_or(self.dir.join("inputs")))?;
        Ok(Fetcher::new(store, Downloads::parse_from([OXCART]).settings))
    }

    /// A new copy of the repository's catalog.
    fn catalog(&self, name: &str) -> Result<PathBuf> {
        let dir = self.dir.join(name).join("catalog");
        files::reset_dir(&dir)?;
        for folder in ["recipes", "patches", "toolchains", "tests/stack"] {
            files::copy(&Path::new(CHECKOUT).join(folder), &dir.join(folder))?;
        }
        Ok(dir)
    }

    fn results(&self, part: Part) -> PathBuf {
        self.dir.join(format!("{}.json", part.to_possible_value().unwrap().get_name()))
    }
}

/// One run of oxcart.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Timed {
    seconds: f64,
    cpu_seconds: f64,
    /// What it printed under `--json`.
    printed: Value,
}

/// oxcart on one catalog and store, with no other machine's help. `wrapper` starts it.
fn oxcart(wrapper: &[String], catalog: &Path, store: &Path) -> Command {
    let mut words = wrapper.iter().map(String::as_str).chain([OXCART, "--json"]);
    let mut command = process::command(words.next().unwrap());
    command.args(words).current_dir(catalog).env("OXCART_CACHE", store);
    command
        .env_remove("OXCART_SHARED_CACHE")
        .env_remove("OXCART_WORKERS")
        .env_remove("OXCART_JOBS");
    command
}

fn time(command: &mut Command) -> Result<Timed> {
    let (started, before) = (Instant::now(), cpu::total());
    let output = command.stderr(Stdio::inherit()).output()?;
    let (clock, cpu) = (started.elapsed(), cpu::total() - before);
    if !output.status.success() {
        bail!("oxcart {:?} failed", Vec::from_iter(command.get_args()));
    }
    let printed = serde_json::from_slice(&output.stdout)?;
    Ok(Timed { seconds: clock.as_secs_f64(), cpu_seconds: cpu.as_secs_f64(), printed })
}

fn append(path: &Path, text: &str) -> Result<()> {
    files::write_atomic(path, fs::read_to_string(path)? + text)
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn main() -> Result<ExitCode> {
    let mut bench = Bench::parse();
    bench.dir = std::path::absolute(&bench.dir)?;
    for &part in if bench.parts.is_empty() { Part::value_variants() } else { &bench.parts } {
        let results = part.measure(&bench)?;
        if !results.is_null() {
            files::write_atomic(&bench.results(part), serde_json::to_vec_pretty(&results)?)?;
        }
    }
    report::print(&bench);
    Ok(verdict::exit_code())
}
