//! A suite's outcomes, against those that the catalog expects.

use super::{SHIP, act, check, faulty};
use crate::support::{Project, Run};

const FILE: &str = "recipes/outcomes/long.toml";

/// A suite with a test for each file of `cases/`, which prints that file as piglit prints a result.
fn suite(cases: &[(&str, &str)]) -> Project {
    let step = act("'copy', '{each}', '/dev/stdout'", "prints = ['^pass'], skips = '^skip'");
    let project = faulty(SHIP);
    let start = "version = '1'\nlicense = 'MIT'\nsource.folder = 'cases'\n\
                 build = { system = 'none', keep.cases = 'source' }\n";
    let keys = format!("{step}\nsuite = 'long'\neach.files = '{{output}}/cases/*'");
    project.write("recipes/cases.toml", format!("{start}{}", check("t", &keys)));
    set(&project, cases);
    project
}

fn set(project: &Project, cases: &[(&str, &str)]) {
    cases.iter().for_each(|(name, result)| project.write(&format!("cases/{name}"), result));
}

fn run(project: &Project, more: &[&str]) -> Run {
    project.run(&[&["test-on", "rpi3", "--suite", "long"], more].concat())
}

/// The tests that were run, and not remembered.
fn ran(run: &Run) -> Vec<String> {
    let report = run.json();
    let tests = report["checks"].as_array().unwrap().iter();
    let tests = tests.filter(|test| test["remembered"] == false);
    tests.map(|test| test["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn any_change_of_an_outcome_fails_until_it_is_recorded() {
    let project = suite(&[("a", "pass"), ("b", "skip"), ("c", "wrong")]);
    let counts = "1 passed, 1 skipped, 1 failed";
    run(&project, &[]).refuses(&[counts, "t/b: pass -> skip", "t/c: pass -> fail", "--record"]);
    assert_eq!(ran(run(&project, &["--record", "--json"]).succeeds()), ["t/c"]);
    assert_eq!(project.read(FILE), "\"t/a\" = \"pass\"\n\"t/b\" = \"skip\"\n\"t/c\" = \"fail\"\n");
    project.run(&["clean"]).succeeds();
    assert_eq!(ran(run(&project, &["--json"]).exits(0, &[counts])), ["t/c"]);

    // One test gets better, one is new and one is gone.
    project.edit(FILE, "\"fail\"", "\"fail\" # a reason");
    set(&project, &[("c", "pass"), ("d", "pass")]);
    std::fs::remove_file(project.dir.join("cases/b")).unwrap();
    let changes = ["3 of", "t/b: skip -> absent", "t/c: fail -> pass", "t/d: absent -> pass"];
    run(&project, &[]).refuses(&changes);
    run(&project, &["--filter", "/a"]).succeeds();
    run(&project, &["--filter", "/b"]).refuses(&["1 of", changes[1]]);
    run(&project, &["--filter", "/[bc]", "--record"]).exits(0, &changes[1..3]);
    assert_eq!(project.read(FILE), "\"t/a\" = \"pass\"\n\"t/c\" = \"pass\" # a reason\n");
    run(&project, &[]).refuses(&["1 of", changes[3]]);

    project.edit(FILE, "\"pass\" #", "\"pas\" #");
    run(&project, &[]).refuses(&["long.toml:2", "did you mean `pass`?"]);
}

#[test]
fn a_driver_that_makes_every_test_skip_neither_passes_nor_is_recorded() {
    let project = suite(&[("a", "pass"), ("b", "skip")]);
    run(&project, &["--record"]).succeeds();
    let recorded = project.read(FILE);
    set(&project, &[("a", "skip")]);
    run(&project, &[]).refuses(&["0 passed, 2 skipped", "t/a: pass -> skip"]);
    assert_eq!(ran(run(&project, &["--json"]).exits(1, &[])), ["t/a"]);
    run(&project, &["--record"]).refuses(&["no test of `long` passes"]);
    assert_eq!(project.read(FILE), recorded);
}

#[test]
fn only_a_suites_step_that_ends_well_can_skip() {
    let step = act("'fail'", "skips = 'wrong'");
    let project = faulty(&format!("{SHIP}{}", check("t", &step)));
    project.run(&["build-for", "rpi3"]).refuses(&["cannot skip", "faulty.toml:9"]);
    project.edit("recipes/faulty.toml", "name = 't'", "name = 't'\nsuite = 'long'");
    run(&project, &[]).refuses(&["t: pass -> fail", "status 3"]);
}
