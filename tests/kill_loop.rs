//! Commands killed at random moments: each rerun gives the bytes of a run that was left alone.

use crate::support::processes::all_end;
use crate::support::{CHECKOUT, Project, Run, tarball};
use oxcart::store::listing::Listing;
use oxcart::support::digest::Digest;
use oxcart::support::{files, git, parallel, process};
use proptest::prelude::RngExt;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

struct Scenario {
    command: &'static [&'static str],
    prepare: fn(&Project),
    /// What a user runs after the kill.
    recover: fn(&Project, &[&str]),
}

const SCENARIOS: [Scenario; 4] = [
    Scenario { command: &["build-for", "rpi3"], prepare: |_| {}, recover: again },
    Scenario {
        command: &["dist", "rpi3"],
        prepare: |project| drop(project.output("sum")),
        recover: again,
    },
    Scenario { command: &["patch", "save", "sum"], prepare: commit_an_edit, recover: again },
    Scenario {
        command: &["bump", "sum", "2.0", "--source", "../sum-2.0.tar.gz"],
        prepare: release_a_new_version,
        recover: |project, command| {
            if project.run(&["bump", "--continue"]).stderr.contains("no bump is under way")
                && project.read("recipes/sum.toml").contains("\"1.0\"")
            {
                again(project, command);
            }
        },
    },
];

fn again(project: &Project, command: &[&str]) {
    project.run(command).succeeds();
}

fn commit_an_edit(project: &Project) {
    project.run(&["patch", "edit", "sum"]).succeeds();
    project.edit("target/edit/sum/scale.cpp", "a * SUM_SCALE", "SUM_SCALE * a");
    let mut commit = git::command(&project.dir.join("target/edit/sum"));
    commit.args(["-c", "user.name=Test Author", "-c", "user.email=author@example.org"]);
    process::run(commit.args(["commit", "-am", "Swap", "--date=2020-02-02T00:00:00Z"]), b"")
        .unwrap();
}

fn release_a_new_version(project: &Project) {
    let source = Path::new(CHECKOUT).join("tests/tiny/sources/sum");
    let read = |path| fs::read_to_string(source.join(path)).unwrap();
    let moved = read("sum.cpp").replace("\n\n", "\n\n// Adds.\n");
    let archive = tarball("sum", &[("sum.cpp", moved), ("LICENSE", read("LICENSE"))]);
    fs::write(project.scratch("sum-2.0.tar.gz"), archive).unwrap();
}

/// All of the catalog and the release.
fn outcome(project: &Project) -> BTreeSet<(PathBuf, Digest)> {
    let counts = |path: &Path| {
        let scratch = path.parent() == Some(Path::new("target")) && !path.ends_with("dist");
        // This record of what oxcart wrote holds the files' times.
        !scratch && !path.ends_with(".oxcart-files.json")
    };
    let digest = |file: (PathBuf, _)| {
        (file.0.clone(), Listing::of_files(&project.dir, vec![file]).unwrap().digest())
    };
    files::walk_where(&project.dir, counts).unwrap().into_iter().map(digest).collect()
}

/// Kills each scenario's command `kills` times. `OXCART_TEST_SEED` picks other moments.
fn kill_loop(kills: usize) {
    parallel::map(&SCENARIOS, parallel::cores(), |scenario| {
        let prepared = || {
            let project = Project::tiny_with(&["sum"]);
            (scenario.prepare)(&project);
            project
        };
        let (project, started) = (prepared(), Instant::now());
        project.run(scenario.command).succeeds();
        let (mut span, expected) = (started.elapsed(), outcome(&project));
        let (mut random, mut killed) = (crate::support::seeded("kills"), 0);
        while killed < kills {
            let (project, moment) = (prepared(), span.mul_f64(random.random()));
            let mut command = project.command(scenario.command);
            let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            std::thread::sleep(moment);
            child.kill().unwrap();
            let run = Run::from(child.wait_with_output().unwrap());
            if run.code.is_some() {
                // It was quicker than the first time.
                run.succeeds();
                span = moment;
                continue;
            }
            killed += 1;
            (scenario.recover)(&project, scenario.command);
            let differing =
                Vec::from_iter(outcome(&project).symmetric_difference(&expected).cloned());
            all_end(project.store.to_str().unwrap());
            assert_eq!(differing, [], "{:?}, killed after {moment:?}: {run:#?}", scenario.command);
        }
    });
}

#[test]
fn eight_kills_change_nothing() {
    kill_loop(2);
}

#[test]
#[ignore = "takes minutes"]
fn two_hundred_kills_change_nothing() {
    kill_loop(50);
}
