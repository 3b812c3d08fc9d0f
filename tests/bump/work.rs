//! No way of ending a bump loses what a person made in its tree.

use super::*;

/// The text of all the files that were kept.
fn abandoned(project: &Project) -> String {
    let files = snapshot(&project.dir.join("target/abandoned")).into_values().flatten();
    files.map(|file| String::from_utf8_lossy(&file.bytes).into_owned()).collect()
}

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
        assert!(abandoned(&project).contains("+  half_done(state);"));
    }
}

#[test]
fn an_abort_keeps_the_conflicts_that_were_resolved_and_their_messages() {
    let (project, new) = conflicting();
    let new = new.replace("step_2(", "theirs_2(");
    bump(&project, "2.0", &[("a.c", &new)], &[]).exits(3, &[]);
    project.write(&format!("{TREE}/a.c"), new.replace("theirs_2(", "first_try("));
    git(&project, &["commit", "-qam", "Why it is so"]);
    project.write(&format!("{TREE}/a.c"), new.replace("theirs_2(", "both("));
    project.run(&["bump", "--continue"]).exits(3, &[]);
    project.run(&["bump", "--abort"]).succeeds();
    let kept = abandoned(&project);
    assert!(kept.contains("+  both(state);") && kept.contains("Why it is so"), "{kept}");
}

#[test]
fn a_commit_that_only_the_reflog_has_outlives_its_tree() {
    for way in ["bump", "edit", "clean"] {
        let (project, _) = conflicting();
        project.run(&["patch", "edit", "demo"]).succeeds();
        git(&project, &["checkout", "-q", "--detach"]);
        project.write(&format!("{TREE}/other.c"), "int mine;\n");
        git(&project, &["commit", "-qam", "An idea"]);
        git(&project, &["checkout", "-q", "patches"]);
        project.write("patches/demo/1.0/series", "1.patch\n2.patch\n# 3.patch\n");
        let run = match way {
            "bump" => bump(&project, "2.0", &[("a.c", &lines())], &[]),
            "edit" => project.run(&["patch", "edit", "demo"]),
            _ => project.run(&["clean", "--all"]),
        };
        run.exits(0, &["your commits in"]);
        let kept = abandoned(&project);
        assert!(kept.contains("+int mine;") && !kept.contains("step_"), "{kept}");
    }
}

#[test]
fn work_that_git_status_does_not_show_stops_a_bump() {
    let (project, _) = conflicting();
    project.run(&["patch", "edit", "demo"]).succeeds();
    let refuses = |name| {
        bump(&project, "2.0", &[("a.c", &lines())], &[]).refuses(&[name]);
    };
    for mark in ["assume-unchanged", "skip-worktree"] {
        git(&project, &["update-index", &format!("--{mark}"), "other.c"]);
        refuses("other.c, marked");
        git(&project, &["update-index", &format!("--no-{mark}"), "other.c"]);
    }
    project.write(&format!("{TREE}/.git/hooks/pre-commit"), "true\n");
    refuses("the hook");
    let linked = project.scratch("linked");
    git(&project, &["worktree", "add", "--detach", linked.to_str().unwrap()]);
    std::fs::rename(&linked, project.scratch("moved")).unwrap();
    refuses("the linked work tree");
}

#[test]
fn a_line_of_a_message_that_starts_with_a_hash_is_saved() {
    let (project, _) = conflicting();
    project.run(&["patch", "edit", "demo"]).succeeds();
    git(&project, &["commit", "-q", "--amend", "-m", "Change it", "-m", "#12 says why."]);
    project.run(&["patch", "save", "demo"]).succeeds();
    assert!(project.read("patches/demo/1.0/3.patch").contains("#12 says why."));
}
