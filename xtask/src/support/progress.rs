//! Status lines and progress on standard error: bars on a terminal, plain lines off one.

use crate::support::error::redact;
use indicatif::{HumanBytes, MultiProgress, ProgressBar, ProgressStyle};
use std::io::Write;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// How often a task reports when standard error is not a terminal.
const PLAIN_INTERVAL: Duration = Duration::from_secs(30);

/// Prints a line above the bars.
pub fn line(text: impl AsRef<str>) {
    // A closed standard error is no reason to stop a build.
    let _ = BARS.suspend(|| writeln!(std::io::stderr(), "{}", redact(text.as_ref())));
}

/// Prints a line as cargo does: `    Building llvm 19.1.7`.
pub fn status(verb: &str, text: impl AsRef<str>) {
    line(format!("{verb:>12} {}", text.as_ref()));
}

pub fn warn(text: impl AsRef<str>) {
    line(format!("warning: {}", text.as_ref()));
}

/// `4.2s` or `31m 05s`.
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

#[derive(Clone, Copy)]
pub enum Unit {
    Items,
    Bytes,
}

/// One piece of work whose progress and time left are shown until it is dropped.
pub struct Task {
    bar: ProgressBar,
    unit: Unit,
    reported: Mutex<Instant>,
}

impl Task {
    pub fn new(verb: &str, what: impl Into<String>, unit: Unit, total: u64) -> Self {
        let count = match unit {
            Unit::Items => "{pos}/{len}",
            Unit::Bytes => "{bytes}/{total_bytes}",
        };
        let template = format!("{{prefix:>12.cyan.bold}} {{msg}} [{{bar:25}}] {count} {{left}}");
        let style = ProgressStyle::with_template(&template)
            .expect("the template is valid")
            .with_key("left", |state: &indicatif::ProgressState, out: &mut dyn std::fmt::Write| {
                let _ = out.write_str(&left(state.elapsed(), state.pos(), state.len()));
            })
            .progress_chars("=> ");
        let bar = BARS.add(ProgressBar::new(total).with_style(style));
        bar.set_prefix(verb.to_owned());
        bar.set_message(what.into());
        if !BARS.is_hidden() {
            bar.enable_steady_tick(Duration::from_secs(1));
        }
        Self { bar, unit, reported: Mutex::new(Instant::now()) }
    }

    pub fn set(&self, done: u64, total: u64) {
        self.bar.set_length(total);
        self.bar.set_position(done);
        self.report();
    }

    pub fn advance(&self, by: u64) {
        self.bar.inc(by);
        self.report();
    }

    fn report(&self) {
        let mut reported = self.reported.lock().unwrap();
        if !BARS.is_hidden() || reported.elapsed() < PLAIN_INTERVAL {
            return;
        }
        *reported = Instant::now();
        let (done, total) = (self.bar.position(), self.bar.length().unwrap_or(0));
        let count = match self.unit {
            Unit::Items => format!("{done}/{total}"),
            Unit::Bytes => format!("{}/{}", HumanBytes(done), HumanBytes(total)),
        };
        let left = left(self.bar.elapsed(), done, Some(total));
        status(&self.bar.prefix(), format!("{} {count} {left}", self.bar.message()));
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        BARS.remove(&self.bar);
    }
}

/// The time left at the average pace so far; compile times swing too much for a recent pace.
fn left(elapsed: Duration, done: u64, total: Option<u64>) -> String {
    match total {
        // The first few items say little about the rest.
        Some(total) if (total / 10 + 1..total).contains(&done) => {
            format!("about {} left", duration(elapsed.mul_f64((total - done) as f64 / done as f64)))
        }
        _ => String::new(),
    }
}
