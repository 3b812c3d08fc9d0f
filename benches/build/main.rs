//! How long builds take, against the usual distro recipe. `docs/benchmarks/build.md` has the method.

mod baseline;

use anyhow::Result;
use clap::Parser;
use fs_err as fs;
use oxcart::fetch::{self, Fetcher};
use oxcart::store::Store;
use oxcart::support::{cpu, files};
use std::path::{Path, PathBuf};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Parser)]
struct Bench {
    /// Holds the stores, the catalogs and each part's results
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/bench-build"))]
    dir: PathBuf,
    /// The store for the baseline's inputs [default: one in DIR]
    #[arg(long, value_name = "STORE")]
    inputs: Option<PathBuf>,
    #[command(flatten)]
    downloads: fetch::Settings,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

impl Bench {
    fn fetcher(&self) -> Result<Fetcher> {
        let store = Store::open(&self.inputs.clone().unwrap_or(self.dir.join("inputs")))?;
        Ok(Fetcher::new(store, self.downloads.clone()))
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
}

fn append(path: &Path, text: &str) -> Result<()> {
    files::write_atomic(path, fs::read_to_string(path)? + text)
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn main() -> Result<()> {
    let bench = Bench::parse();
    cpu::adopt_orphans()?;
    let baseline = baseline::measure(&bench)?;
    files::write_atomic(&bench.dir.join("baseline.json"), serde_json::to_vec_pretty(&baseline)?)
}
