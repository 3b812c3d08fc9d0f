//! `patch import` of the collected samples in `../shared/patch-forms`, which are not part of the
//! repository. `tests/run` skips this module where they are missing.

use super::damage::{LAYERS, collapsed, quoted};
use super::*;

fn sample(path: &str) -> String {
    fs::read_to_string(samples(path)).unwrap()
}

fn lanes() -> (Demo, Snapshot) {
    (Demo::of(&snapshot(&samples("before"))), snapshot(&samples("after")))
}

#[test]
fn each_sample_gives_the_same_tree_and_keeps_its_fields() {
    let (demo, after) = lanes();
    for (name, (_, text)) in snapshot(&samples("same")) {
        demo.clear();
        demo.patch("import", &[samples("same").join(&name).to_str().unwrap()]).succeeds();
        assert_eq!(demo.pushed(), after, "{name}");
        let listed = &demo.patch("list", &["--json"]).json()["patches"][0];
        let (text, stored) = (
            text.to_string().replace('\u{a0}', " "),
            demo.read(&format!("{STACK}/{}", listed["name"].as_str().unwrap())),
        );
        if text.contains("a true vector lane") {
            assert_eq!(listed["subject"], "lanes: a true vector lane is -1", "{name}");
            assert_eq!(listed["author"], "Author <author@example.org>", "{name}");
        }
        for field in
            ["Date: Mon", "Bug-Debian: ", "Forwarded: no", "Reviewed-by: Reviewer <reviewer"]
        {
            assert_eq!(stored.contains(field), text.contains(field), "{field} in {name}");
        }
        assert!(!stored.contains("Blame") && !stored.contains("mailing list"), "{stored}");
    }
}

#[test]
fn each_refused_sample_names_its_cause() {
    let (demo, _) = lanes();
    for (name, cause) in [
        ("no-diff.txt", "no diff"),
        ("outside-the-tree.patch", "outside the source tree"),
        ("reversed.patch", "already applied"),
        ("truncated.patch", "truncated"),
        ("two-places-fit.txt", "fits two places (lines 4, 16)"),
    ] {
        let text = sample(&format!("refused/{name}"));
        for text in [quoted(&text), collapsed(&text), text] {
            demo.import(&text).refuses(&[cause]);
            assert!(!demo.dir.join("patches").exists(), "{name}");
        }
    }
}

#[test]
fn layers_come_off_in_pairs() {
    let (demo, after) = lanes();
    let bases = [
        "git.patch",
        "dep3-swapped-prefixes.patch",
        "p0.diff",
        "context.diff",
        "forge-page-collapsed.txt",
    ];
    let pairs = LAYERS.iter().flat_map(|inner| LAYERS.iter().map(move |outer| (inner, outer)));
    let mut failed = Vec::new();
    // Each layer lies both above and below a third of the others, unless all pairs are asked for.
    let step = if std::env::var_os("ALL_PAIRS").is_some() { 1 } else { 3 };
    for (number, (inner, outer)) in pairs.enumerate().step_by(step) {
        let base = bases[number % bases.len()];
        demo.clear();
        let run = demo.import(outer.1(&inner.1(&sample(&format!("same/{base}")))));
        if run.code != Some(0) || demo.patched() != after {
            failed.push(format!("{base}, {}, {}: {}", inner.0, outer.0, run.stderr));
        }
    }
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}

#[test]
fn a_page_collapses_any_form() {
    let (demo, after) = lanes();
    for (name, (_, text)) in snapshot(&samples("same")) {
        demo.clear();
        let run = demo.import(collapsed(text.to_string().trim_start_matches('\u{feff}')));
        assert_eq!(
            (run.code, &run.stderr.contains("error")),
            (Some(0), &false),
            "{name}: {}",
            run.stderr
        );
        assert_eq!(demo.patched(), after, "{name}");
    }
}
