//! Puts each of a Ninja's commands under the job limit, and times it.
//!
//! Ninja 1.12 joins no job server, but it starts every command through `/bin/sh`. In its sandbox
//! that is `gate.sh`, which asks for a turn on one pipe and waits for it on another.

use super::jobs::{Client, Jobs, Kind};
use super::sandbox::Sandbox;
use crate::catalog::Name;
use crate::store::Store;
use crate::support::{files, timeline};
use anyhow::Result;
use fs_err as fs;
use regex::Regex;
use rustix::fs::{CWD, Mode, mkfifoat};
use std::io::{BufRead, BufReader, Write};
use std::sync::{Arc, LazyLock};

const SHELL: &str = "usr/bin/dash";
/// How `gate.sh` exits if it never started its command.
pub const TURNED_AWAY: i32 = 75;
const END: &str = "end";

pub struct Gate<'a> {
    dir: tempfile::TempDir,
    step: &'a Name,
    jobs: &'a Jobs,
    client: Client<'a>,
    questions: fs::File,
    /// By [`Kind`]. A turn is the initial of the kind that is given.
    answers: Arc<[fs::File; 2]>,
}

impl<'a> Gate<'a> {
    pub fn new(store: &Store, jobs: &'a Jobs, step: &'a Name, priority: u64) -> Result<Self> {
        let dir = store.temp_dir()?;
        let pipe = |name| {
            let path = dir.path().join(name);
            mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR)?;
            Ok::<_, anyhow::Error>(fs::OpenOptions::new().read(true).write(true).open(path)?)
        };
        let (questions, answers) = (pipe("ask")?, Arc::new([pipe("local")?, pipe("spread")?]));
        files::write_script(&dir.path().join("sh"), include_str!("gate.sh"))?;
        // Meson makes the shell an input of each command that it starts, so it must not look new.
        std::fs::File::open(dir.path().join("sh"))?.set_modified(std::time::UNIX_EPOCH)?;
        let pipes = Arc::clone(&answers);
        let client = jobs.client(priority, move |asked, given| {
            let answer = if given == Kind::Local { b"l" } else { b"s" };
            (&pipes[asked as usize])
                .write_all(answer)
                .expect("both ends of the pipe are open here");
        });
        Ok(Self { dir, step, jobs, client, questions, answers })
    }

    /// How many commands Ninja should start. With one more than can run, one is always waiting,
    /// so a turn that ends does not go to a lower priority.
    pub fn width(&self) -> usize {
        self.jobs.limit(Kind::Local) + self.jobs.limit(Kind::Spread) + 1
    }

    pub fn mount(&self, sandbox: Sandbox) -> Sandbox {
        let real_shell = sandbox.root().join(SHELL);
        let compiles = if self.jobs.limit(Kind::Spread) > 0 { "spread" } else { "local" };
        sandbox
            .read_only(&real_shell, "/oxcart/dash")
            .read_only(&self.dir.path().join("sh"), &format!("/{SHELL}"))
            .writable(self.dir.path(), "/oxcart/gate")
            .env("OXCART_GATE", compiles)
            .env("CCACHE_STATSLOG", "/oxcart/gate/statistics")
    }

    /// What the jobs have appended to the file `name` in the gate's folder.
    pub fn notes(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.dir.path().join(name)).unwrap_or_default())
            .into_owned()
    }

    /// Answers `gate.sh` for as long as `ninja` runs.
    pub fn serve<T>(&self, ninja: impl FnOnce() -> Result<T>) -> Result<T> {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for line in BufReader::new(&self.questions).split(b'\n').map_while(Result::ok) {
                    match &line[..] {
                        b"want local" => self.client.want(Kind::Local),
                        b"want spread" => self.client.want(Kind::Spread),
                        b"done local" => self.client.give_back(Kind::Local),
                        b"done spread" => self.client.give_back(Kind::Spread),
                        _ if line == END.as_bytes() => break,
                        _ => {}
                    }
                }
            });
            let outcome = ninja();
            (&self.questions).write_all(format!("\n{END}\n").as_bytes())?;
            outcome
        })
    }

    /// After a failure Ninja waits for all that it has started; those without a turn end at once.
    pub fn turn_away(&self) -> Result<()> {
        let refusals = b"n".repeat(self.width());
        Ok(self.answers.iter().try_for_each(|mut pipe| pipe.write_all(&refusals))?)
    }

    pub fn record(&self, job: &str, report: &Report) {
        timeline::job(self.step, job, report.start, report.end, report.cpu);
    }
}

/// What `gate.sh` prints after a command's own output. Times are in seconds.
pub struct Report {
    pub killed: bool,
    start: f64,
    end: f64,
    cpu: f64,
}

impl Report {
    /// Cuts the report off the end of `line`, if it has one.
    pub fn take_from(line: &mut String) -> Option<Self> {
        static REPORT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"oxcart-job (\S+) (\S+) (\S+) (\S+)m(\S+)s (\S+)m(\S+)s$").unwrap()
        });
        let (whole, fields) = REPORT.captures(line)?.extract();
        let [status, start, end, user_minutes, user, system_minutes, system] =
            fields.map(|field: &str| field.parse::<f64>().unwrap_or_default());
        line.truncate(line.len() - whole.len());
        let cpu = 60.0 * (user_minutes + system_minutes) + user + system;
        Some(Self { killed: status == f64::from(128 + libc::SIGKILL), start, end, cpu })
    }
}
