//! Where a release is written, and what is said when it is there.

use super::{Context, table};
use crate::build::timings::{Timing, Timings};
use crate::catalog::Catalog;
use crate::pipeline::Checked;
use crate::support::progress::{self, duration};
use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::{Map, json};
use std::path::PathBuf;
use std::time::Duration;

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

/// Each step's time on standard error, and each file with its size on standard output.
pub fn print(
    context: &Context,
    checked: &Checked,
    files: &[PathBuf],
    timings: &Timings,
) -> Result<()> {
    let Checked { release, stages, .. } = checked;
    let ran = timings.steps.iter().map(|Timing { recipe, seconds, usage, .. }| {
        let [clock, cpu] =
            [seconds, &usage.cpu_seconds].map(|&time| duration(Duration::from_secs_f64(time)));
        [recipe.to_string(), clock, format!("{cpu} of CPU")]
    });
    let later =
        stages.iter().map(|(stage, time)| [(*stage).to_owned(), duration(*time), String::new()]);
    progress::status("Finished", format!("{} for {} {timings}", release.version, release.board));
    table(ran.chain(later)).iter().for_each(|row| progress::status("", row));

    let sized =
        files.iter().map(|path| Ok((path.display().to_string(), fs_err::metadata(path)?.len())));
    let sized = sized.collect::<Result<Vec<_>>>()?;
    let stages =
        stages.iter().map(|(stage, time)| ((*stage).to_owned(), json!(time.as_secs_f64())));
    let mut data = json!(timings);
    data["version"] = json!(release.version);
    data["stage-seconds"] = Map::from_iter(stages).into();
    data["files"] =
        sized.iter().map(|(path, bytes)| json!({ "path": path, "bytes": bytes })).collect();
    context.print(
        &data,
        table(sized.into_iter().map(|(path, bytes)| [path, HumanBytes(bytes).to_string()])),
    )
}
