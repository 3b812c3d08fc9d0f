//! The CPUs that a board may name.

use super::{SHIP, act, check, faulty};
use crate::support::Project;
use oxcart::catalog::Catalog;

fn project() -> Project {
    faulty(&format!("{SHIP}{}", check("runs", &act("'say'", ""))))
}

fn write_board(project: &Project, cpu: &str) {
    let board = project.read("toolchains/boards/rpi4.toml").replace("cortex-a72", cpu);
    project.write("mine.toml", board);
}

#[test]
fn every_listed_cpu_is_compiled_for_and_emulated() {
    let project = project();
    let cpus = Catalog::load(&project.dir).unwrap().packages().unwrap().cpus;
    assert!(cpus.contains_key("cortex-a55"));
    for cpu in cpus.keys() {
        write_board(&project, cpu.as_str());
        project.run(&["build-for", "mine.toml"]).exits(0, &["Passed runs"]);
    }
}

#[test]
fn another_is_refused_before_anything_is_built() {
    let project = project();
    // clang knows the second, and QEMU does not.
    for (cpu, advice) in [("cortex-53", "did you mean `cortex-a53`?"), ("cortex-a73", "an older")] {
        write_board(&project, cpu);
        let run = project.run(&["build-for", "mine.toml"]);
        run.refuses(&[&format!("`{cpu}`"), "mine.toml:2", advice]);
        assert!(!run.stderr.contains("Building"), "{}", run.stderr);
    }
}

#[test]
fn a_toolchain_that_lists_none_takes_any() {
    let (project, file) = (project(), "toolchains/packages.toml");
    let table = regex::Regex::new(r"\[cpus\]\n(.+\n)+").unwrap();
    project.write(file, &*table.replace(&project.read(file), ""));
    write_board(&project, "cortex-a73");
    project.run(&["build-for", "mine.toml", "--dry-run"]).succeeds();
}
