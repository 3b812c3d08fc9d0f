//! The files that a bump writes, and what else it reports.

use super::*;

fn change(path: &str, old: &str, new: &str) -> String {
    patch(&[(path, &lines())], &[(path, &edited(&[(old, new)]))])
}

#[test]
fn only_what_must_change_is_rewritten() {
    let text = lines();
    let clean = change("a.c", "step_2(", "ours(").replace("diff --git a/a.c b/a.c", "Index: a.c");
    let deep =
        change("b.c", "step_10(", "ours(").replace("a/b.c", "x/y/b.c").replace("b/b.c", "x/y/b.c");
    let backport = change("a.c", "step_18(", "fixed(");
    let patches = [
        ("sub/clean.diff", &clean[..]),
        ("deep.patch", &deep),
        ("backport.patch", &backport),
        ("off.patch", "unused"),
    ];
    let project = demo(&[("a.c", &text), ("b.c", &text)], &patches);
    project.write(
        "patches/demo/1.0/series",
        "# Ours\r\nsub/clean.diff\r\ndeep.patch -p2 # why\r\nbackport.patch\r\n#off.patch\r\n",
    );
    let before = snapshot(&project.dir);
    let new_a = edited(&[("  step_12(", "  new();\n  step_12("), ("step_18(", "fixed(")]);
    let new = [("a.c", &new_a[..]), ("b.c", &edited(&[("step_9(", "theirs(")]))];

    let forecast = bump(&project, "2.0", &new, &["--dry-run", "--json"]);
    assert_eq!(outcomes(forecast.succeeds()), ["clean", "merged", "upstream"]);
    assert_eq!(snapshot(&project.dir), before);

    bump(&project, "2.0", &new, &[]).exits(0, &["demo 1.0 -> 2.0", "upstream  backport.patch"]);
    let read = |name: &str| project.read(&format!("patches/demo/2.0/{name}"));
    assert_eq!(read("series"), "# Ours\nsub/clean.diff\ndeep.patch # why\n#off.patch\n");
    assert_eq!([read("sub/clean.diff"), read("off.patch")], [&clean[..], "unused"]);
    assert!(
        read("deep.patch")
            .starts_with("From: Test Author <author@example.org>\nSubject: Change it\n")
    );
    assert!(!project.dir.join("patches/demo/2.0/backport.patch").exists());
    assert!(pushed(&project, "2.0", &new)["b.c"].contains("  theirs(state);\n  ours(state);\n"));
    let after = snapshot(&project.dir);
    let same =
        |(path, file): (&PathBuf, _)| path.starts_with("recipes") || after.get(path) == Some(file);
    assert!(before.iter().all(same) && !project.dir.join("target").exists());
}

#[test]
fn the_commits_of_one_file_are_settled_one_by_one() {
    let [first, second] = ["first(", "second("].map(|name| edited(&[("step_10(", name)]));
    let commit = |subject: &str, old: &str, new: &str| {
        let text = patch(&[("a.c", old)], &[("a.c", new)]).replace("Change it", subject);
        format!("From {} Mon Sep 17 00:00:00 2001\n{text}", "0".repeat(40))
    };
    let both = commit("One", &lines(), &first) + &commit("Two", &first, &second);
    let project = demo(&[("a.c", &lines())], &[("x.patch", &both)]);
    bump(&project, "2.0", &[("a.c", &first)], &[]).exits(0, &["upstream has 1 of its 2 commits"]);
    assert_eq!(project.read("patches/demo/2.0/x.patch"), commit("Two", &first, &second));
}

#[test]
fn a_patch_that_the_old_version_has_already_is_settled() {
    let fixed = edited(&[("step_10(", "fixed(")]);
    let project = demo(&[("a.c", &fixed)], &[("x.patch", &change("a.c", "step_10(", "fixed("))]);
    let older = bump(&project, "0.9", &[("a.c", &lines())], &["--dry-run", "--json"]);
    assert_eq!(outcomes(&older), ["clean"]);
    assert_eq!(outcomes(project.run(&["bump", "demo", "1.0", "--json"]).succeeds()), ["upstream"]);
    assert_eq!(project.read("patches/demo/1.0/series"), "");
    assert_eq!(project.read("patches/demo/1.0.before-bump-1/series"), "x.patch\n");
}

#[test]
fn a_round_trip_restores_the_recipe_and_the_stack() {
    let (ours, backport) = (change("a.c", "step_2(", "ours("), change("a.c", "step_18(", "fixed("));
    let project =
        demo(&[("a.c", &lines())], &[("backport.patch", &backport), ("ours.patch", &ours)]);
    project.edit(
        "recipes/demo.toml",
        "\nsize",
        "\n# From upstream.\nurl = 'http://localhost/demo-{version}.tgz' # signed\nsize",
    );
    let (recipe, stack) =
        (project.read("recipes/demo.toml"), snapshot(&project.dir.join("patches/demo/1.0")));
    let new = edited(&[("step_3(", "theirs("), ("step_18(", "fixed(")]);
    let there = bump(&project, "2.0", &[("a.c", &new)], &["--json", "--offline"]);
    assert_eq!(outcomes(&there), ["upstream", "merged"]);

    let back = ["bump", "demo", "1.0", "--offline"];
    project.run(&back).exits(0, &["backport.patch  kept from patches/demo/1.0/series"]);
    assert_eq!(project.read("recipes/demo.toml"), recipe);
    assert_eq!(snapshot(&project.dir.join("patches/demo/1.0")), stack);
    assert!(!project.dir.join("patches/demo/1.0.before-bump-1").exists());

    // What changed in the meantime comes along, and what it replaces is kept.
    project.run(&["bump", "demo", "2.0", "--offline"]).succeeds();
    project.edit("patches/demo/2.0/ours.patch", "ours(", "better(");
    project.run(&back).exits(0, &["is in patches/demo/1.0.before-bump-1"]);
    assert_eq!(snapshot(&project.dir.join("patches/demo/1.0.before-bump-1")), stack);
    let expected = edited(&[("step_2(", "better("), ("step_18(", "fixed(")]);
    assert_eq!(pushed(&project, "1.0", &[("a.c", &lines())])["a.c"], expected);
}

#[test]
fn a_dropped_patch_does_not_come_back_unasked() {
    let (one, two) = (change("a.c", "step_2(", "one("), change("a.c", "step_18(", "two("));
    for (answer, series) in [("--skip", "1.patch\n"), ("--continue", "1.patch\n2.patch\n")] {
        let project = demo(&[("a.c", &lines())], &[("1.patch", &one), ("2.patch", &two)]);
        bump(&project, "2.0", &[("a.c", &lines()), ("new.c", "int new;\n")], &[]).succeeds();
        project.run(&["bump", "demo", "1.0"]).succeeds();
        project.run(&["patch", "drop", "demo", "2.patch"]).succeeds();
        project.run(&["bump", "demo", "2.0"]).exits(3, &["it may have been dropped"]);
        project.run(&["bump", answer]).succeeds();
        assert_eq!(project.read("patches/demo/2.0/series"), series);
    }
}

#[test]
fn a_skipped_patch_is_still_there_on_the_way_back() {
    let (project, new) = conflicting();
    let stack = snapshot(&project.dir.join("patches/demo/1.0"));
    bump(&project, "2.0", &[("a.c", &new)], &[]).exits(3, &[]);
    project.run(&["bump", "--skip"]).succeeds();
    project.run(&["bump", "demo", "1.0"]).succeeds();
    assert_eq!(snapshot(&project.dir.join("patches/demo/1.0")), stack);
}

#[test]
fn licences_ties_and_stale_options_are_reported() {
    let project =
        demo(&[("COPYING", "Free.\n"), ("NOTICE", "Thanks.\n"), ("AUTHORS", "Us.\n")], &[]);
    project.edit(
        "recipes/demo.toml",
        "\n[source]",
        "license-files = ['COPYING', 'NOTICE', 'AUTHORS']\n[source]",
    );
    project.edit("recipes/demo.toml", "[build]", "[build]\ncflags = ['-I/usr/lib/demo-1']");
    project.recipe("plugin", "1.4", &[("a", "a")]);
    project.edit("recipes/plugin.toml", "license", "same-major-as = 'demo'\nlicense");
    let new = [("COPYING", "Not free.\n"), ("AUTHORS", "Us.\n")];
    let run = bump(&project, "2.0", &new, &[]);
    run.exits(
        0,
        &[
            "COPYING changed",
            "-Free.\n  +Not free.",
            "NOTICE changed:\n  the new version has no such file",
        ],
    );
    run.exits(
        0,
        &[
            "plugin 1.4 must have the major version of demo 2.0: bump plugin too",
            "still names the old version: cflags",
        ],
    );
    assert!(!run.stdout.contains("AUTHORS"));
    let source = archive(&project, "2.1", &[("a", "b")]);
    let run = project.run(&["bump", "plugin", "2.1", "--source", &source]);
    assert!(!run.succeeds().stdout.contains("major version"));
}
