//! The page of `build-for --timings`. It holds no script and loads nothing.

use super::{Timings, duration};
use crate::support::timeline::Span;
use html_escape::encode_quoted_attribute as escape;
use indicatif::HumanBytes;

/// How many of a step's jobs get a row.
const SLOWEST: usize = 10;
/// How many columns the chart of busy cores has.
const COLUMNS: usize = 240;
const TICKS: [f64; 12] = [0.1, 0.5, 1., 2., 5., 15., 30., 60., 120., 300., 900., 3600.];

pub fn render(title: &str, run: &Timings) -> String {
    let mut spans = Vec::from_iter(&run.spans);
    spans.sort_by(|a, b| a.start.total_cmp(&b.start));
    // A step is placed by when it was built, which is when its last phase began.
    let mut lanes = Vec::new();
    for span in spans.iter().rev().filter(|span| span.cpu_seconds.is_none()) {
        if !lanes.contains(&&span.lane) {
            lanes.insert(0, &span.lane);
        }
    }
    let lanes: String = lanes.into_iter().map(|name| lane(run, name, &spans)).collect();
    let store = HumanBytes(run.store_bytes.unwrap_or_default());
    let tick = TICKS.into_iter().find(|tick| run.seconds / tick <= 10.0).unwrap_or(7200.0);
    let label = |index| {
        let time = f64::from(index) * tick;
        format!("<i style=\"left:{:.2}%\">{}</i>", 100.0 * time / run.seconds, duration(time))
    };
    let labels: String = (0..(0.97 * run.seconds / tick).ceil() as u32).map(label).collect();
    format!(
        include_str!("page.html"),
        title = escape(title),
        style = include_str!("page.css"),
        summary = format!("Finished {run}. The store takes {store}."),
        tick = 100.0 * tick / run.seconds,
        axis = row("axis", "", "", &labels),
        load = row("load", "Jobs running", "", &load(run)),
        lanes = lanes,
    )
}

fn row(class: &str, name: &str, figures: &str, track: &str) -> String {
    let name = escape(name);
    format!(
        "<div class=\"row {class}\"><span title=\"{name}\"><bdi>{name}</bdi></span><small>{figures}</small><div>{track}</div></div>\n"
    )
}

fn bar(run: &Timings, span: &Span) -> String {
    let [left, width] =
        [span.start.max(0.0), span.end - span.start].map(|time| 100.0 * time / run.seconds);
    let (name, time) = (escape(&span.name), duration(span.end - span.start));
    format!("<b title=\"{name}: {time}\" style=\"left:{left:.2}%;width:{width:.2}%\"></b>")
}

fn lane(run: &Timings, name: &str, spans: &[&Span]) -> String {
    let own = spans.iter().copied().filter(|span| span.lane == name);
    let (mut jobs, phases): (Vec<_>, Vec<_>) = own.partition(|span| span.cpu_seconds.is_some());
    let figures = match run.steps.iter().find(|step| step.recipe.as_str() == name) {
        Some(step) => {
            format!(
                "{} CPU, {} jobs, {} MB",
                duration(step.usage.cpu_seconds),
                jobs.len(),
                step.usage.peak_mb
            )
        }
        None => duration(phases.iter().map(|span| span.end - span.start).sum()),
    };
    let track: String = phases.iter().map(|span| bar(run, span)).collect();
    jobs.sort_by(|a, b| (b.end - b.start).total_cmp(&(a.end - a.start)));
    let job =
        |span: &&Span| row("job", &span.name, &duration(span.end - span.start), &bar(run, span));
    let slowest: String = jobs.iter().take(SLOWEST).map(job).collect();
    format!(
        "<details open><summary>{}</summary>\n{slowest}</details>\n",
        row("lane", name, &figures, &track)
    )
}

/// A column for each slice of time, as high as the number of turns that were in use.
fn load(run: &Timings) -> String {
    let slice = run.seconds / COLUMNS as f64;
    // This phase only holds jobs, which are counted themselves.
    let working =
        || run.spans.iter().filter(|span| span.cpu_seconds.is_some() || span.name != "Compiling");
    let running = |index| {
        let from = index as f64 * slice;
        let overlap = |span: &Span| (span.end.min(from + slice) - span.start.max(from)).max(0.0);
        working().map(overlap).sum::<f64>() / slice
    };
    let counts: Vec<_> = (0..COLUMNS).map(running).collect();
    let top = counts.iter().copied().fold(run.cores as f64, f64::max);
    let column = |count: &f64| {
        format!("<u title=\"{count:.1}\" style=\"height:{:.0}%\"></u>", 100.0 * count / top)
    };
    let cores = format!(
        "<em style=\"bottom:{:.0}%\">{} cores</em>",
        100.0 * run.cores as f64 / top,
        run.cores
    );
    counts.iter().map(column).chain([cores]).collect()
}
