//! What the options of every command lead to: the catalog, the store and the output.

use crate::catalog::{Catalog, discovery, embedded};
use crate::fetch::{self, Fetcher};
use crate::refuse;
use crate::store::{self, Store};
use anyhow::Result;
use std::cell::OnceCell;
use std::io::Write;
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// The catalog [default: the nearest one at or above this folder, else the built-in one]
    #[arg(long, global = true, value_name = "DIR")]
    pub catalog: Option<PathBuf>,
    /// Use the catalog that is built into oxcart
    #[arg(long, global = true, conflicts_with = "catalog")]
    pub built_in: bool,
    /// The store [default: oxcart in the XDG cache folder]
    #[arg(long, global = true, env = "OXCART_CACHE", value_name = "DIR")]
    pub cache: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(flatten)]
    pub downloads: fetch::Settings,
}

pub struct Context {
    pub global: Global,
    pub embedded: &'static embedded::Folders,
    fetcher: OnceCell<Fetcher>,
    printed: std::cell::Cell<bool>,
}

impl Context {
    pub fn new(global: Global, embedded: &'static embedded::Folders) -> Self {
        Self { global, embedded, fetcher: OnceCell::new(), printed: false.into() }
    }

    /// The store, and the means to fill it.
    pub fn fetcher(&self) -> Result<&Fetcher> {
        if let Some(fetcher) = self.fetcher.get() {
            return Ok(fetcher);
        }
        let store = Store::open(&self.global.cache.clone().map_or_else(store::default_dir, Ok)?)?;
        Ok(self.fetcher.get_or_init(|| Fetcher::new(store, self.global.downloads.clone())))
    }

    /// The folder of the catalog that `--catalog` names or that the command was run in.
    fn catalog_dir(&self) -> Result<Option<PathBuf>> {
        if self.global.built_in || self.global.catalog.is_some() {
            return Ok(self.global.catalog.clone());
        }
        Ok(discovery::find(&std::env::current_dir()?)?.map(PathBuf::from))
    }

    /// The catalog, for a `command` whose result would mislead or do harm if the user had another
    /// in mind. So the built-in one must be asked for.
    pub fn chosen_catalog(&self, command: &str) -> Result<Catalog> {
        if !self.global.built_in && self.catalog_dir()?.is_none() {
            refuse!("there is no catalog at or above {}", std::env::current_dir()?.display(); "run `oxcart {command}` in your catalog, or give --catalog DIR; for the catalog that is built into oxcart, give --built-in");
        }
        self.catalog()
    }

    pub fn catalog(&self) -> Result<Catalog> {
        if let Some(dir) = self.catalog_dir()? {
            return Catalog::load(&dir);
        }
        let write = |dir: &_| embedded::write(self.embedded, dir);
        let copy =
            self.fetcher()?.store.ensure("catalogs", embedded::digest(self.embedded), write)?;
        Catalog::load_built_in(&copy.files)
    }

    /// Prints a command's result on standard output: `data` under `--json`, else the `lines`.
    pub fn print(
        &self,
        data: &impl serde::Serialize,
        lines: impl IntoIterator<Item = String>,
    ) -> Result<()> {
        self.printed.set(true);
        let text = match self.global.json {
            true => serde_json::to_string_pretty(data)? + "\n",
            false => lines.into_iter().map(|line| line + "\n").collect(),
        };
        match std::io::stdout().write_all(text.as_bytes()) {
            // A reader such as `head` has all that it wants.
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }

    /// Whether a result is on standard output already.
    pub fn has_printed(&self) -> bool {
        self.printed.get()
    }
}

/// Rows as lines, with their columns lined up.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>()
    };
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
}
