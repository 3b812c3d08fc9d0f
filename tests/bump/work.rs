//! No way of ending a bump loses what a person made in its tree.

use super::*;

#[test]
fn every_answer_refuses_while_the_tree_holds_other_work() {
    let (project, new) = conflicting();
    let source = [("a.c", &new[..]), ("other.c", "int other;\n"), (".gitignore", "*.log\n")];
    bump(&project, "2.0", &source, &[]).exits(3, &[]);
    let resolved = edited(&[("step_2(", "ours_2("), ("step_10(", "both(")]);
    project.write(&format!("{TREE}/a.c"), resolved);
    git(&project, &["commit", "-qam", "Resolved"]);
    let linked = project.scratch("linked");
    let linked = linked.to_str().unwrap();
    // The file to write, the git command that makes the work, the one that removes it, its name.
    let cases: [(&str, &[&str], &[&str], &str); 6] = [
        ("other.c", &["stash"], &["stash", "drop"], "a stash"),
        ("", &["branch", "idea"], &["branch", "-D", "idea"], "`idea`"),
        ("", &["tag", "good"], &["tag", "-d", "good"], "the tag `good`"),
        ("", &["worktree", "add", "--detach", linked], &["worktree", "remove", linked], linked),
        ("test.log", &["status"], &["clean", "-fx"], "test.log"),
        ("notes", &["status"], &["clean", "-f"], "notes"),
    ];
    for (file, make, remove, name) in cases {
        if !file.is_empty() {
            project.write(&format!("{TREE}/{file}"), "mine\n");
        }
        git(&project, make);
        for answer in ["--continue", "--skip", "--abort"] {
            project.run(&["bump", answer]).exits(3, &[name]);
        }
        git(&project, remove);
    }
    project.run(&["bump", "--continue"]).succeeds();
    assert!(project.read("patches/demo/2.0/2.patch").contains("+  both(state);"));
}

#[test]
fn a_fix_refuses_too() {
    let ours = patch(&[("a.c", &lines())], &[("a.c", &edited(&[("step_10(", "ours(")]))]);
    let project = demo(&[("a.c", &lines())], &[("x.patch", &ours)]);
    bump(&project, "2.0", &[("a.c", &edited(&[("10(state", "10(it")]))], &[]).exits(3, &["--fix"]);
    git(&project, &["tag", "good"]);
    project.run(&["bump", "--fix"]).exits(3, &["the tag `good`"]);
}

#[test]
fn a_start_an_edit_and_a_clean_see_the_same_work() {
    let (project, _) = conflicting();
    project.run(&["patch", "edit", "demo"]).succeeds();
    git(&project, &["tag", "good"]);
    bump(&project, "2.0", &[("a.c", &lines())], &[]).refuses(&["the tag `good`"]);
    project.run(&["patch", "edit", "demo"]).refuses(&["the tag `good`"]);
    project.run(&["clean", "--all"]).refuses(&["the tag `good`"]);
}

#[test]
fn a_resolution_that_is_given_up_is_kept_as_a_file() {
    for answer in ["--skip", "--abort"] {
        let (project, new) = conflicting();
        bump(&project, "2.0", &[("a.c", &new)], &[]).exits(3, &[]);
        project.write(&format!("{TREE}/a.c"), edited(&[("step_10(", "half_done(")]));
        project.run(&["bump", answer]).exits(0, &["your changes in"]);
        let kept = snapshot(&project.dir.join("target/abandoned")).into_values().flatten().next();
        assert!(String::from_utf8_lossy(&kept.unwrap().bytes).contains("+  half_done(state);"));
    }
}
