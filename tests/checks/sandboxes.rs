//! What many sandboxes cost a run.

use super::{SHIP, act, check, faulty};
use crate::support::{descendants, is_zombie, wait_until};
use std::fs;
use std::process::Stdio;

#[test]
fn ended_sandboxes_are_collected_and_their_cpu_time_counts() {
    let quick: String = (0..12).map(|n| check(&format!("quick{n}"), &act("'say'", ""))).collect();
    let project = faulty(&format!("{SHIP}{quick}{}", check("last", &act("'hang'", ""))));
    let mut command = project.command(&["build-for", "rpi3", "-j1"]);
    let mut build = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let hangs = |(pid, _): &(u32, String)| {
        fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.ends_with(b"\0hang\0"))
    };
    wait_until("the last check runs", || descendants(build.id()).iter().any(hangs));
    let zombies = descendants(build.id()).into_iter().filter(|(pid, _)| is_zombie(*pid)).count();
    build.kill().unwrap();
    build.wait().unwrap();
    // The latest may have ended after the next began.
    assert!(zombies <= 3, "{zombies} zombies");

    // The first of these takes a second of CPU.
    project.edit(
        "recipes/faulty.toml",
        "'hang'], ",
        "'spin'] }, { board = ['{part}/bin/act', 'say'], ",
    );
    let timings = project.run(&["build-for", "rpi3", "--json"]).succeeds().json();
    assert!(timings["cpu-seconds"].as_f64().unwrap() >= 1.0, "{timings}");
}
