//! `build-for`

use super::request::Request;
use super::{Context, summary, table};
use crate::build::Built;
use crate::build::forecast::{self, Fate, Forecast};
use crate::build::timings::Stopwatch;
use crate::package::publish::publish;
use crate::pipeline::Pipeline;
use crate::support::progress;
use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::json;
use std::collections::BTreeMap;

#[derive(clap::Args)]
pub struct Args {
    /// A name from `boards`, or the path of your own board's .toml file
    board: String,
    /// Say what would run and why, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Build only this recipe and what it needs, and write no release
    #[arg(long, value_name = "RECIPE")]
    only: Option<String>,
    /// Write target/timings.html, a time line of the steps and their slowest files
    #[arg(long, conflicts_with = "dry_run")]
    timings: bool,
    #[command(flatten)]
    out: summary::Out,
    #[command(flatten)]
    request: Request,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let stopwatch = Stopwatch::start();
    let pipeline = args.request.pipeline_to(context, Some(&args.board), args.only.as_deref())?;
    if args.dry_run {
        return dry_run(&pipeline, context);
    }
    let stop = |built: &Built| {
        let mut timings = stopwatch.stop(&built.timings);
        if args.timings {
            let title = format!("build-for {}", pipeline.plan.board.name);
            timings.write(&title, &pipeline.fetcher.store, &pipeline.catalog.target_dir()?)?;
        }
        Ok::<_, anyhow::Error>(timings)
    };
    if let Some(recipe) = &args.only {
        let built = pipeline.build()?;
        let (timings, output) =
            (stop(&built)?, built.outputs[recipe.as_str()].prefix().display().to_string());
        progress::status("Finished", format!("{recipe} {timings}"));
        let mut data = json!(timings);
        data["output"] = json!(output);
        return context.print(&data, [output]);
    }
    let out = args.out.dir(&pipeline.catalog)?;
    let checked = pipeline.release()?;
    let files = publish(&out, &checked.release.board, &checked.release.tarballs(), None)?;
    summary::print(context, &checked, &files, &stop(&checked.built)?)
}

fn dry_run(pipeline: &Pipeline, context: &Context) -> Result<()> {
    let forecasts = forecast::forecast(&pipeline.fetcher.store, &pipeline.plan)?;
    let downloads = pipeline.downloads(&forecasts)?;
    let missing = downloads.iter().filter(|pin| !pipeline.fetcher.has(pin));
    let sizes: BTreeMap<_, _> = missing.map(|pin| (pin.sha256, pin.size)).collect();
    let bytes = sizes.values().sum();
    let fate = |Forecast { fate, .. }: &Forecast| match fate {
        Fate::Fresh { .. } => ("fresh", String::new()),
        Fate::MustRun(reason) => ("must run", reason.clone()),
        Fate::MayRun(needs) => {
            ("may run", format!("if the output of {} changes", needs.join(" or ")))
        }
    };
    let fates: Vec<_> = forecasts.iter().map(|forecast| (forecast.step, fate(forecast))).collect();
    let steps = fates.iter().map(
        |(step, (fate, reason))| json!({ "recipe": step.name(), "fate": fate, "reason": reason }),
    );
    let data = json!({ "downloads": { "files": sizes.len(), "bytes": bytes }, "steps": steps.collect::<Vec<_>>() });
    let fetch = (!sizes.is_empty()).then(|| {
        ["fetch".to_owned(), format!("{} files", sizes.len()), HumanBytes(bytes).to_string()]
    });
    let rows = fates
        .iter()
        .map(|(step, (fate, reason))| [(*fate).to_owned(), step.label(), reason.clone()]);
    context.print(&data, table(fetch.into_iter().chain(rows)))
}
