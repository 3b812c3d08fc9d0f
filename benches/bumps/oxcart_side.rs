//! The real binary, run as a user would run it.

use crate::corpus::{Bump, Corpus};
use crate::score::Outcomes;
use anyhow::{Context, Result};
use oxcart::support::{files, process};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A catalog of one recipe, which has the old version and Debian's patches.
pub struct Imported<'a> {
    corpus: &'a Corpus,
    bump: &'a Bump,
    dir: PathBuf,
}

impl<'a> Imported<'a> {
    pub fn new(corpus: &'a Corpus, bump: &'a Bump) -> Result<Self> {
        let (old, pin) = (&bump.old, &bump.old.archive);
        let imported = Self { corpus, bump, dir: corpus.dir.join("catalog") };
        files::reset_dir(&imported.dir)?;
        let recipe = format!(
            "version = \"{}\"\nlicense = \"MIT\"\n[source]\nfile = \"{}\"\nsize = {}\nsha256 = \"{}\"\n[build]\nsystem = \"none\"\n",
            old.version, pin.file, pin.size, pin.sha256
        );
        files::write_atomic(&imported.dir.join(format!("recipes/{}.toml", old.name)), recipe)?;
        let mut import = imported.oxcart(corpus.fetcher.store.dir());
        process::run(
            import.args(["patch", "import", &old.name]).arg(old.patches.join("series")),
            b"",
        )?;
        Ok(imported)
    }

    fn oxcart(&self, store: &Path) -> Command {
        let mut oxcart = process::command(env!("CARGO_BIN_EXE_oxcart"));
        oxcart.arg("--offline").arg("--catalog").arg(&self.dir);
        oxcart
            .env("OXCART_CACHE", store)
            .env("OXCART_MIRROR", &self.corpus.downloads)
            .env("OXCART_ORIGINS", "mirror");
        oxcart
    }

    pub fn dry_run(&self, store: &Path) -> Command {
        let (mut oxcart, new) = (self.oxcart(store), &self.bump.new);
        oxcart.args(["bump", &self.bump.old.name, &new.version, "--dry-run", "--json", "--source"]);
        oxcart.arg(self.corpus.downloads.join(&new.archive.file));
        oxcart
    }
}

/// What a bump's JSON report says.
pub fn outcomes(report: &[u8]) -> Result<Outcomes> {
    let report: serde_json::Value = serde_json::from_slice(report)?;
    let patches =
        report["patches"].as_array().with_context(|| format!("the bump failed: {report}"))?;
    let outcome = |patch: &serde_json::Value| {
        Some((patch["name"].as_str()?.into(), patch["outcome"].as_str()?.into()))
    };
    patches.iter().map(outcome).collect::<Option<_>>().context("a patch has no name or no outcome")
}
