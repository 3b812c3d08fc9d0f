//! The critical path of a cold build: what is left of its time with any number of cores.

use crate::read_json;
use anyhow::{Result, ensure};
use fs_err as fs;
use oxcart::build::tree::TREES;
use oxcart::catalog::Catalog;
use oxcart::plan::{Options, Plan};
use oxcart::support::timeline::Span;
use std::collections::HashMap;
use std::path::Path;

type Chain = Vec<(String, f64)>;

fn length(chain: &Chain) -> f64 {
    chain.iter().map(|(_, seconds)| seconds).sum()
}

fn seconds(span: &Span) -> f64 {
    span.end - span.start
}

/// Reads the time line that `build-for rpi3 --timings` left in `catalog`, and its trees in `store`.
pub fn critical_path(catalog: &Path, store: &Path) -> Result<Chain> {
    let spans: Vec<Span> = read_json(&catalog.join("target/timings.json"))?;
    let catalog = Catalog::load(catalog)?;
    let plan = Plan::new(&catalog, catalog.board("rpi3")?, &Options::default())?;
    let phases = |name: &'static str| spans.iter().filter(move |span| span.name == name);
    let longest = |name| (name, phases(name).map(seconds).fold(0.0, f64::max));
    let whole = |(name, seconds): (&str, f64)| (name.to_lowercase(), seconds);

    let mut chains: HashMap<_, Chain> = HashMap::new();
    for step in &plan.steps {
        let needs = step.needs.iter().map(|need| &chains[need]);
        let mut chain =
            needs.max_by(|a, b| length(a).total_cmp(&length(b))).cloned().unwrap_or_default();
        let own = |span: &&Span| span.lane == step.name().as_str();
        let serial: f64 =
            phases("Syncing").chain(phases("Configuring")).filter(own).map(seconds).sum();
        let jobs =
            Vec::from_iter(spans.iter().filter(own).filter(|span| span.cpu_seconds.is_some()));
        let build = store.join(TREES).join(step.tree_name()).join("build");
        let ninja = if jobs.is_empty() { 0.0 } else { longest_in_ninja(&build, jobs)? };
        chain.push((step.name().to_string(), serial + ninja));
        chains.insert(step.name(), chain);
    }
    let steps =
        chains.into_values().max_by(|a, b| length(a).total_cmp(&length(b))).unwrap_or_default();
    let [before, after] = [["Fetching", "Unpacking"], ["Packaging", "Checking"]]
        .map(|names| names.map(longest).map(whole));
    Ok([&before[..], &steps, &after].concat())
}

/// Ninja's log names each job's outputs, but its times hold the wait for a turn. `jobs` ended in
/// the same order.
fn longest_in_ninja(build: &Path, mut jobs: Vec<&Span>) -> Result<f64> {
    jobs.sort_by(|a, b| a.end.total_cmp(&b.end));
    let log = fs::read_to_string(build.join(".ninja_log"))?;
    let lines = Vec::from_iter(log.lines().skip(1).map(|line| Vec::from_iter(line.split('\t'))));
    let edges = Vec::from_iter(lines.chunk_by(|a, b| (a[1], a[4]) == (b[1], b[4])));
    ensure!(
        edges.len() == jobs.len(),
        "{} logs {} jobs, not {}",
        build.display(),
        edges.len(),
        jobs.len()
    );
    let mut times = HashMap::new();
    for (outputs, job) in edges.into_iter().zip(jobs) {
        let alone = seconds(job).min(job.cpu_seconds.unwrap_or_default());
        times.extend(outputs.iter().map(|line| (line[3], alone)));
    }
    let text = fs::read_to_string(build.join("build.ninja"))?;
    let mut inputs = HashMap::new();
    for (outputs, rest) in
        text.lines().filter_map(|line| line.strip_prefix("build ")?.split_once(": "))
    {
        inputs.extend(outputs.split(' ').filter(|word| *word != "|").map(|output| (output, rest)));
    }
    let mut graph = Graph { inputs, times: &times, finished: HashMap::new() };
    Ok(times.keys().map(|output| graph.finish(output)).fold(0.0, f64::max))
}

struct Graph<'a> {
    /// For each output, its rule and its inputs.
    inputs: HashMap<&'a str, &'a str>,
    times: &'a HashMap<&'a str, f64>,
    finished: HashMap<&'a str, f64>,
}

impl<'a> Graph<'a> {
    /// The earliest time at which `output` can be made.
    fn finish(&mut self, output: &'a str) -> f64 {
        if !self.finished.contains_key(output) {
            let inputs = self.inputs.get(output).copied().unwrap_or_default().split(' ').skip(1);
            let ready = inputs.map(|input| self.finish(input)).fold(0.0, f64::max);
            self.finished.insert(output, ready + self.times.get(output).unwrap_or(&0.0));
        }
        self.finished[output]
    }
}
