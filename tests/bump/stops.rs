//! Stopping at a conflict, and the ways on from there.

use super::*;

fn stopped() -> (Project, String) {
    let (project, new) = conflicting();
    let run = bump(&project, "2.0", &[("a.c", &new), ("other.c", "int other;\n")], &[]);
    run.exits(3, &["conflict  2.patch", "hint: resolve it in target/edit/demo"]);
    (project, new)
}

fn resolve(project: &Project) {
    project.write(&format!("{TREE}/a.c"), edited(&[("step_2(", "ours_2("), ("step_10(", "both(")]));
}

#[test]
fn a_conflict_is_resolved_in_a_git_tree() {
    let (project, new) = stopped();
    assert!(
        project.read("recipes/demo.toml").contains("\"1.0\"")
            && !project.dir.join("patches/demo/2.0").exists()
    );
    assert_eq!(git(&project, &["status", "--short"]), "UU a.c\n");
    assert_eq!(git(&project, &["log", "--format=%s"]), "Change it\nThe pristine source\n");
    project.run(&["bump", "--continue"]).exits(3, &["a.c:10: a conflict marker is still there"]);
    project.run(&["bump", "--fix"]).refuses(&["there is no fix"]);

    resolve(&project);
    project.write(&format!("{TREE}/other.c"), "int both;\n");
    project.write(&format!("{TREE}/new.h"), "int both();\n");
    project.run(&["bump", "--fix"]).refuses(&["changes that --fix would lose"]);
    project.run(&["bump", "--continue"]).exits(3, &["new.h is not known to git"]);
    git(&project, &["add", "new.h"]);
    assert_eq!(
        outcomes(project.run(&["bump", "--continue", "--json"]).succeeds()),
        ["clean", "merged", "clean"]
    );
    let tree = pushed(&project, "2.0", &[("a.c", &new), ("other.c", "int other;\n")]);
    let result = edited(&[("step_2(", "ours_2("), ("step_10(", "both("), ("step_18(", "ours_18(")]);
    assert_eq!(Vec::from_iter(tree.values()), [&result, "int both();\n", "int both;\n"]);
    assert!(project.read("patches/demo/2.0/2.patch").starts_with("From: Test Author"));
    assert!(!project.dir.join("target").exists());
}

#[test]
fn a_resolution_that_no_patch_can_hold_stays_in_the_tree() {
    let (project, _) = stopped();
    resolve(&project);
    std::os::unix::fs::symlink("../outside", project.dir.join(TREE).join("link")).unwrap();
    git(&project, &["add", "link"]);
    project.run(&["bump", "--continue"]).exits(3, &["cannot hold this resolution: link could be"]);
    git(&project, &["rm", "--force", "link"]);
    project.run(&["bump", "--continue"]).succeeds();
    assert!(project.read("patches/demo/2.0/2.patch").contains("+  both(state);"));
}

#[test]
fn the_patch_s_side_of_a_conflict_is_whole() {
    let ours =
        edited(&[("  step_10(", "  one();\n  step_10("), ("  step_11(", "  two();\n  step_11(")]);
    let project =
        demo(&[("a.c", &lines())], &[("x.patch", &patch(&[("a.c", &lines())], &[("a.c", &ours)]))]);
    let new = edited(&[("  step_9(state);\n  step_10(state);\n", "")]);
    bump(&project, "2.0", &[("a.c", &new)], &[]).exits(3, &[]);
    let side = "=======\n  step_9(state);\n  one();\n  step_10(state);\n  two();\n>>>>>>>";
    assert!(project.read(&format!("{TREE}/a.c")).contains(side));
}

#[test]
fn a_resolution_may_be_committed_and_is_undone_on_the_way_back() {
    let (project, _) = stopped();
    let stack = snapshot(&project.dir.join("patches/demo/1.0"));
    resolve(&project);
    git(&project, &["commit", "--all", "--message", "Mine"]);
    project.run(&["bump", "demo", "--continue"]).succeeds();
    assert!(project.read("patches/demo/2.0/2.patch").contains("+  both(state);"));
    project.run(&["bump", "demo", "1.0"]).exits(0, &["2.patch  kept from"]);
    assert_eq!(snapshot(&project.dir.join("patches/demo/1.0")), stack);

    // If the patch has changed since, a person must choose.
    project.run(&["bump", "demo", "2.0"]).succeeds();
    project.edit("patches/demo/2.0/2.patch", "both(", "better(");
    project
        .run(&["bump", "demo", "1.0"])
        .exits(3, &["earlier patch, of patches/demo/1.0/series:2"]);
    project.run(&["bump", "--fix"]).succeeds();
    assert_eq!(snapshot(&project.dir.join("patches/demo/1.0")), stack);
}

#[test]
fn skip_goes_on_to_the_next_conflict() {
    let (project, new) = conflicting();
    let new = [("a.c", &new.replace("step_18(", "theirs_18(")[..])];
    let forecast = bump(&project, "2.0", &new, &["--dry-run", "--json"]);
    assert_eq!(
        outcomes(forecast.exits(3, &["nothing was changed"])),
        ["clean", "conflict", "conflict"]
    );
    assert!(!project.dir.join("target").exists());
    bump(&project, "2.0", &new, &[]).exits(3, &["2.patch needs a person"]);
    project.run(&["bump", "--skip"]).exits(3, &["3.patch needs a person"]);
    assert_eq!(project.read(&format!("{TREE}/a.c")).matches("<<<<<<<").count(), 1);
    project.run(&["bump", "--skip"]).exits(0, &["skipped"]);
    assert_eq!(project.read("patches/demo/2.0/series"), "1.patch\n");
}

#[test]
fn a_patch_that_was_right_after_all_keeps_its_bytes() {
    let text = patch(
        &[("a.c", &lines())],
        &[("a.c", &edited(&[("step_9(", "migrate_from(\"demo-1.0\", ")]))],
    );
    let project = demo(&[("a.c", &lines())], &[("x.patch", &text)]);
    bump(&project, "2.0", &[("a.c", &format!("\n{}", lines()))], &[])
        .exits(3, &["--fix takes the fix"]);
    project.run(&["bump", "--continue"]).succeeds();
    assert_eq!(project.read("patches/demo/2.0/x.patch"), text);
}

#[test]
fn unsaved_work_is_never_lost() {
    let (project, new) = conflicting();
    project.run(&["patch", "edit", "demo"]).succeeds();
    project.write(&format!("{TREE}/other.c"), "int mine;\n");
    bump(&project, "2.0", &[("a.c", &new)], &[]).refuses(&["unsaved work"]);
    git(&project, &["commit", "--all", "--message", "Mine"]);
    bump(&project, "2.0", &[("a.c", &lines())], &[]).refuses(&["unsaved work"]);
    assert_eq!(project.read(&format!("{TREE}/other.c")), "int mine;\n");

    project.run(&["patch", "save", "demo"]).succeeds();
    let before = snapshot(&project.dir);
    bump(&project, "2.0", &[("a.c", &new)], &[]).exits(3, &[]);
    let others: [&[&str]; 4] = [
        &["bump", "demo", "3.0"],
        &["patch", "edit", "demo", "--discard"],
        &["patch", "save", "demo"],
        &["patch", "drop", "demo", "1.patch"],
    ];
    for command in others {
        project.run(command).refuses(&["a bump of demo is under way"]);
    }
    project.run(&["bump", "--abort"]).succeeds();
    assert!(snapshot(&project.dir) == before);
}

#[test]
fn wrong_requests_are_refused() {
    let (project, _) = conflicting();
    project.write(
        "recipes/part.toml",
        "license = 'MIT'\n[source]\nrecipe = 'demo'\n[build]\nsystem = 'none'\n",
    );
    project.write("page.html", "<html>Not found</html>".repeat(99));
    let before = snapshot(&project.dir);
    let cases: [(&[&str], &str); 6] = [
        (&["--continue"], "no bump is under way"),
        (&["dmeo", "2.0"], "did you mean `demo`?"),
        (&["part", "2.0"], "run `oxcart bump demo 2.0`"),
        (&["demo", "2.0", "--offline"], "no origin has demo 2.0"),
        (&["demo", "2.0", "--source", "missing.tar"], "cannot read missing.tar"),
        (&["demo", "2.0", "--source", "page.html"], "not a tar archive"),
    ];
    for (args, text) in cases {
        project.run(&[&["bump"], args].concat()).refuses(&[text]);
    }
    let misuses: [&[&str]; 4] =
        [&["demo"], &["demo", "../2"], &["demo", "2.0", "--skip"], &["--skip", "--abort"]];
    for args in misuses {
        project.run(&[&["bump"], args].concat()).exits(2, &[]);
    }
    assert_eq!(snapshot(&project.dir), before);
}
