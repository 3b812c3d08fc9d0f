//! No sandbox outlasts a run or escapes its account.

use super::{SHIP, act, check, faulty};
use crate::support::processes::{all_end, descendants, ends_by, has_words};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

#[test]
fn a_kill_while_a_sandbox_starts_leaves_no_process() {
    let project = faulty(&format!("{SHIP}{}", check("last", &act("'hang'", ""))));
    let kills = [kill_process, kill_process_group].into_iter().cycle();
    for (kill, signal) in kills.zip([Signal::KILL, Signal::INT, Signal::TERM].repeat(4)) {
        let mut command = project.under(&["env", "--default-signal=INT"], &["build-for", "rpi3"]);
        command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
        let mut build = command.spawn().unwrap();
        let starts = |(pid, name): &(u32, String)| name == "bwrap" && has_words(*pid, "/act hang");
        // The second is the sandbox's first process, which has mounts to make for a moment.
        while descendants(build.id()).into_iter().filter(starts).count() < 2 {
            assert_eq!(build.try_wait().unwrap(), None);
        }
        kill(Pid::from_child(&build), signal).unwrap();
        ends_by(&mut build, signal);
        all_end(project.store.to_str().unwrap());
    }
}

#[test]
fn a_checks_cpu_time_counts() {
    let project = faulty(&format!("{SHIP}{}", check("busy", &act("'say'", ""))));
    project.run(&["build-for", "rpi3"]).succeeds();
    // This takes a second of CPU.
    project.edit("recipes/faulty.toml", "'say'", "'spin'");
    let timings = project.run(&["build-for", "rpi3", "--json"]).succeeds().json();
    assert!(timings["cpu-seconds"].as_f64().unwrap() >= 1.0, "{timings}");
}
