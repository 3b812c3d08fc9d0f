//! Watching the processes that a command starts.

use rustix::process::Signal;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::{Duration, Instant};

/// Waits for something that another process is about to do.
#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !done() {
        assert!(started.elapsed().as_secs() < 120, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Kills a process that must still be running.
#[track_caller]
pub fn kill(child: &mut Child) {
    child.kill().unwrap();
    ends_by(child, Signal::KILL);
}

/// Asserts that the signal is what ends the process. A test of a kill that comes late shows nothing.
#[track_caller]
pub fn ends_by(child: &mut Child, signal: Signal) {
    let status = child.wait().unwrap();
    assert_eq!(status.signal(), Some(signal.as_raw()), "it ended with {status}");
}

/// The processes below `pid`, with their names.
pub fn descendants(pid: u32) -> Vec<(u32, String)> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()).collect();
    let with_family = |child: u32| {
        let name =
            fs::read_to_string(format!("/proc/{child}/comm")).unwrap_or_default().trim().to_owned();
        [(child, name)].into_iter().chain(descendants(child))
    };
    children.split_whitespace().map(|child| child.parse().unwrap()).flat_map(with_family).collect()
}

/// Whether the process still runs, with `text` in its command line.
pub fn has_words(pid: u32, text: &str) -> bool {
    oxcart::support::process::command_line(pid).is_some_and(|line| line.contains(text))
}

/// Asserts that every process ends whose command line has `mark`, whoever has adopted it.
#[track_caller]
pub fn all_end(mark: &str) {
    wait_until(&format!("no process names {mark}"), || {
        let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
        let mut pids = names.filter_map(|name| name.to_str()?.parse().ok());
        !pids.any(|pid| has_words(pid, mark))
    });
}
