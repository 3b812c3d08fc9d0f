//! What a run took: each step, and the whole.

mod page;

use crate::catalog::Name;
use crate::store::{self, Store};
use crate::support::timeline::{self, Span};
use crate::support::{cpu, files, parallel, progress};
use anyhow::Result;
use serde::Serialize;
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Timing {
    pub recipe: Name,
    pub start: f64,
    pub seconds: f64,
    #[serde(flatten)]
    pub usage: Usage,
}

/// What a step's commands took and did.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Usage {
    pub cpu_seconds: f64,
    /// The most memory that one job had.
    pub peak_mb: u64,
    /// How many C and C++ files were compiled, here or by a worker.
    pub compiled: usize,
    /// How many of those a worker compiled.
    pub sent: usize,
    /// How many came from the compiler cache.
    pub cached: usize,
}

impl Usage {
    /// Counts the lines of ccache's log of statistics, to which `send.sh` adds its own.
    pub(super) fn count(&mut self, statistics: &str) {
        for line in statistics.lines() {
            match line {
                "cache_miss" => self.compiled += 1,
                // The object that the cache has just given was stale.
                "recache" => {
                    (self.compiled, self.cached) =
                        (self.compiled + 1, self.cached.saturating_sub(1))
                }
                "sent" => self.sent += 1,
                "direct_cache_hit" | "preprocessed_cache_hit" => self.cached += 1,
                _ => {}
            }
        }
    }
}

impl Timing {
    /// For a step that ends now.
    pub(super) fn new(recipe: &Name, start: f64, usage: Usage) -> Self {
        Self { recipe: recipe.clone(), start, seconds: timeline::now() - start, usage }
    }
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Usage { cpu_seconds, compiled, sent, cached, .. } = self.usage;
        write!(f, "in {} ({} of CPU", duration(self.seconds), duration(cpu_seconds))?;
        for (count, what) in
            [(compiled, "compiled"), (sent, "of them by workers"), (cached, "from the cache")]
        {
            if count > 0 {
                write!(f, ", {count} {what}")?;
            }
        }
        f.write_str(")")
    }
}

fn duration(seconds: f64) -> String {
    progress::duration(Duration::from_secs_f64(seconds.max(0.0)))
}

/// Times a whole run.
pub struct Stopwatch {
    started: f64,
    /// `cargo run` replaces itself with oxcart, which so inherits the CPU time of its compilers.
    cpu_before: Duration,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Timings {
    pub seconds: f64,
    /// Of oxcart and all that it started.
    pub cpu_seconds: f64,
    pub cores: usize,
    /// The share of the cores' time that the run used, from 0 to 1.
    pub cores_busy: f64,
    /// Those that ran.
    pub steps: Vec<Timing>,
    /// Known once the page is written, since it takes a walk of the store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub store_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timings_page: Option<String>,
    #[serde(skip)]
    spans: Vec<Span>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { started: timeline::now(), cpu_before: cpu::total() }
    }

    pub fn stop(self, steps: &[Timing]) -> Timings {
        let (seconds, cpu_seconds) =
            (timeline::now() - self.started, (cpu::total() - self.cpu_before).as_secs_f64());
        let shift = |step: &Timing| Timing { start: step.start - self.started, ..step.clone() };
        Timings {
            seconds,
            cpu_seconds,
            cores: parallel::cores(),
            cores_busy: cpu_seconds / seconds / parallel::cores() as f64,
            steps: steps.iter().map(shift).collect(),
            store_bytes: None,
            timings_page: None,
            spans: timeline::since(self.started),
        }
    }
}

impl Timings {
    /// Writes `timings.html` into `dir`, and every span behind it as `timings.json`.
    pub fn write(&mut self, title: &str, store: &Store, dir: &Path) -> Result<()> {
        let page = dir.join("timings.html");
        self.store_bytes = Some(store::usage::total(store));
        files::write_atomic(&page, page::render(title, self))?;
        files::write_atomic(&page.with_extension("json"), serde_json::to_vec(&self.spans)?)?;
        progress::status("Timed", page.display().to_string());
        self.timings_page = Some(page.display().to_string());
        Ok(())
    }
}

impl std::fmt::Display for Timings {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (clock, cpu) = (duration(self.seconds), duration(self.cpu_seconds));
        let busy = self.cores_busy * 100.0;
        write!(f, "in {clock} ({cpu} of CPU, {busy:.0}% of {} cores)", self.cores)
    }
}
