//! When this run did what, for `build-for --timings`.

use rustix::time::{ClockId, clock_gettime};
use std::sync::Mutex;

static SPANS: Mutex<Vec<Span>> = Mutex::new(Vec::new());

#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Span {
    /// A recipe, or another part of the run.
    pub lane: String,
    pub name: String,
    pub start: f64,
    pub end: f64,
    /// Known for a job, which is one of Ninja's commands; not for a phase, which may hold many.
    pub cpu_seconds: Option<f64>,
}

/// Seconds on the clock that a sandbox reads in `/proc/uptime`.
pub fn now() -> f64 {
    let time = clock_gettime(ClockId::Boottime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// A phase that lasts until this is dropped.
pub struct Phase(Span);

pub fn span(lane: impl ToString, name: &str) -> Phase {
    let (lane, name, start) = (lane.to_string(), name.to_owned(), now());
    Phase(Span { lane, name, start, end: start, cpu_seconds: None })
}

impl Drop for Phase {
    fn drop(&mut self) {
        SPANS.lock().unwrap().push(Span { end: now(), ..self.0.clone() });
    }
}

pub fn job(lane: impl ToString, name: &str, start: f64, end: f64, cpu_seconds: f64) {
    let (lane, name, cpu_seconds) = (lane.to_string(), name.to_owned(), Some(cpu_seconds));
    SPANS.lock().unwrap().push(Span { lane, name, start, end, cpu_seconds });
}

/// All that has ended, in that order, with times that count from `origin`.
pub fn since(origin: f64) -> Vec<Span> {
    let shift =
        |span: &Span| Span { start: span.start - origin, end: span.end - origin, ..span.clone() };
    SPANS.lock().unwrap().iter().map(shift).collect()
}
