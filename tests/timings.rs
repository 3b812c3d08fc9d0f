//! The job limit, and the page that shows it.

use crate::build::cmake_patch;
use crate::support::Project;
use serde_json::Value;

#[test]
fn one_limit_holds_for_every_command_and_the_page_names_them() {
    let project = Project::tiny_with(&["sum", "table"]);
    project.edit("recipes/sum.toml", "[build]", "[build]\nhost-needs = [\"table\"]");
    let lines = [
        r#"add_custom_target(a ALL COMMAND sleep 0.3 COMMENT "<script>'a' & b")"#,
        r#"add_custom_target(b ALL COMMAND sleep 0.3 COMMAND printf "no line end" VERBATIM)"#,
    ];
    project.add_patch("sum", "more.patch", &cmake_patch(&lines));
    let run = project.run(&["build-for", "rpi3", "--only=sum", "-j1", "--timings", "--json"]);
    let summary = run.succeeds().json();
    let number = |value: &Value, key: &str| value[key].as_f64().unwrap();
    let steps = summary["steps"].as_array().unwrap();
    let steps_cpu: f64 = steps.iter().map(|step| number(step, "cpu-seconds")).sum();
    assert!(0.0 < steps_cpu && steps_cpu <= number(&summary, "cpu-seconds"), "{summary}");
    assert!(number(&summary, "store-bytes") > 0.0);

    let spans: Vec<Value> = serde_json::from_str(&project.read("target/timings.json")).unwrap();
    let jobs = Vec::from_iter(spans.iter().filter(|span| !span["cpu-seconds"].is_null()));
    let sleeper = jobs.iter().find(|job| job["name"] == "<script>'a' & b").unwrap();
    assert!(number(sleeper, "end") - number(sleeper, "start") > 0.28, "{sleeper}");
    for (index, job) in jobs.iter().enumerate() {
        let apart = |a, b| number(a, "end") <= number(b, "start");
        assert!(
            jobs[..index].iter().all(|other| apart(job, other) || apart(other, job)),
            "{jobs:#?}"
        );
    }

    let page = project.read("target/timings.html");
    assert!(
        page.contains("table.c.o") && page.contains("&lt;script&gt;&#x27;a&#x27; &amp; b"),
        "{page}"
    );
    assert!(!page.contains("<script"));
    let log = std::fs::read_to_string(project.tree("sum").join("build.log")).unwrap();
    assert!(log.contains("\nno line end\n") && !log.contains("oxcart-job"), "{log}");
}

#[test]
fn cpu_time_from_before_the_start_is_not_counted() {
    let project = Project::tiny_with(&["sum"]);
    project.run(&["build-for", "rpi3"]).succeeds();
    // As under `cargo run`: a child spends two seconds of CPU, then the process becomes oxcart.
    let script = "(ulimit -t 2; while :; do :; done); exec \"$0\" \"$@\"";
    let mut build = project.under(&["sh", "-c", script], &["build-for", "rpi3", "--json"]);
    let timings = crate::support::Run::of(&mut build).succeeds().json();
    assert!(timings["cores-busy"].as_f64().unwrap() < 1.1, "{timings}");
}
