//! Where a release is written, and what is said when it is there.

use super::{Context, table};
use crate::build::{Built, Timing};
use crate::catalog::Catalog;
use crate::pipeline::Checked;
use crate::support::progress::{self, duration};
use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::{Map, Value, json};
use std::path::PathBuf;
use std::time::Instant;

#[derive(clap::Args)]
pub struct Out {
    /// The release's folder [default: target/dist]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Out {
    pub fn dir(&self, catalog: &Catalog) -> Result<PathBuf> {
        self.out.clone().map_or_else(|| Ok(catalog.target_dir()?.join("dist")), Ok)
    }
}

/// The steps that ran, as `--json` gives them.
pub fn steps(built: &Built) -> Vec<Value> {
    let step = |Timing { recipe, start, clock, cpu }: &Timing| {
        let [start, seconds, cpu] = [start, clock, cpu].map(|time| time.as_secs_f64());
        json!({ "recipe": recipe, "start": start, "seconds": seconds, "cpu-seconds": cpu })
    };
    built.timings.iter().map(step).collect()
}

/// Each step's time on standard error, and each file with its size on standard output.
pub fn print(
    context: &Context,
    checked: &Checked,
    files: &[PathBuf],
    started: Instant,
) -> Result<()> {
    let Checked { built, release, stages } = checked;
    let ran = built.timings.iter().map(|Timing { recipe, clock, cpu, .. }| {
        [recipe.to_string(), duration(*clock), format!("{} of CPU", duration(*cpu))]
    });
    let later =
        stages.iter().map(|(stage, time)| [(*stage).to_owned(), duration(*time), String::new()]);
    let total = duration(started.elapsed());
    progress::status("Finished", format!("{} for {} in {total}", release.version, release.board));
    table(ran.chain(later)).iter().for_each(|row| progress::status("", row));

    let sized =
        files.iter().map(|path| Ok((path.display().to_string(), fs_err::metadata(path)?.len())));
    let sized = sized.collect::<Result<Vec<_>>>()?;
    let stages =
        stages.iter().map(|(stage, time)| ((*stage).to_owned(), json!(time.as_secs_f64())));
    let data = json!({
        "version": release.version,
        "steps": steps(built),
        "stage-seconds": Map::from_iter(stages),
        "files": Vec::from_iter(sized.iter().map(|(path, bytes)| json!({ "path": path, "bytes": bytes }))),
    });
    context.print(
        &data,
        table(sized.into_iter().map(|(path, bytes)| [path, HumanBytes(bytes).to_string()])),
    )
}
