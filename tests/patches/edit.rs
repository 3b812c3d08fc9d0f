//! `patch edit` and `patch save`.

use super::*;

const HEADER: &str = "Description: Spell five\n # At length.\nAuthor: Test Author Jr. <author@example.org>\nForwarded: no\n\n";

fn three() -> Demo {
    let demo = Demo::numbered(&[
        ("series", "# On five\na.diff\n# On nine\nsub/b.diff -p0 # bare\nc.diff\n# The end\n"),
        ("a.diff", &(HEADER.to_owned() + &change("n.txt", 5, "five"))),
        ("sub/b.diff", &change("src/m.txt", 9, "nine").replace(" a/", " ").replace(" b/", " ")),
        ("c.diff", &change("n.txt", 25, "x")),
    ]);
    demo.patch("edit", &[]).succeeds();
    demo
}

/// Runs `git rebase -i`, with the sed script `plan` as its editor.
fn rebase(demo: &Demo, plan: &str) {
    demo.git(&["-c", &format!("sequence.editor=sed -i '{plan}'"), "rebase", "-qi", "pristine"]);
}

#[test]
fn the_tree_has_one_commit_a_patch() {
    let demo = three();
    let log = demo.git(&["log", "--reverse", "--format=%s", "pristine.."]);
    assert_eq!(log, "Spell five\nsub/b.diff\nc.diff\n");
    assert_eq!(demo.git(&["status", "--porcelain"]), "");
    assert_eq!(snapshot(&demo.dir.join(TREE)), demo.pushed());
}

#[test]
fn save_rewrites_only_the_patch_that_changed_and_keeps_its_header() {
    let demo = three();
    let before = demo.stack();
    rebase(&demo, "1s/pick/edit/");
    demo.edit(&format!("{TREE}/n.txt"), "five\n", "five\nand a half\n");
    demo.patch("save", &[]).refuses(&["under way"]);
    demo.git(&["commit", "-qa", "--amend"]);
    demo.git(&["rebase", "--continue"]);
    assert_eq!(demo.patch("save", &[]).succeeds().stdout, "changed  a.diff\n");
    let after = demo.stack();
    assert_eq!(
        Vec::from_iter(after.keys().filter(|name| after[*name] != before[*name])),
        ["a.diff"]
    );
    assert!(after["a.diff"].1.starts_with(HEADER.as_bytes()));
    assert_eq!(demo.pushed(), snapshot(&demo.dir.join(TREE)));
}

#[test]
fn commits_may_be_moved_dropped_reworded_and_added() {
    let demo = three();
    rebase(&demo, "1{h;d};2G;3d");
    demo.git(&["commit", "-q", "--amend", "-m", "Spell out five\n\nWhy."]);
    demo.write(&format!("{TREE}/new.txt"), "new\n");
    demo.git(&["add", "-A"]);
    demo.git(&["commit", "-qm", "Add a file: $(new)"]);
    demo.patch("save", &[])
        .exits(0, &["changed  a.diff", "added    0004-Add-a-file-new.patch", "dropped  c.diff"]);
    let series = "# On nine\nsub/b.diff -p0 # bare\n# On five\na.diff\n# The end\n0004-Add-a-file-new.patch\n";
    assert_eq!(demo.read(&format!("{STACK}/series")), series);
    let reworded = demo.read(&format!("{STACK}/a.diff"));
    assert!(
        reworded.contains("Spell out five\n\nWhy.\n")
            && reworded.ends_with(&change("n.txt", 5, "five"))
    );
    assert_eq!(demo.pushed(), snapshot(&demo.dir.join(TREE)));
    demo.patch("save", &[]).exits(0, &["no patch file changed"]);
}

#[test]
fn awkward_files_survive_exactly_whatever_the_users_git_says() {
    let [before, mut after] = awkward_trees();
    after.insert("link".into(), (Mode::Symlink, "run".into()));
    after.insert("empty".into(), (Mode::Regular, "".into()));
    let demo = Demo::of(&before);
    let hook = ("hooks/post-checkout", "#!/bin/sh\nexit 1\n");
    let config = "[core]\nautocrlf=true\nhooksPath=~/hooks\n[diff]\nnoprefix=true\ncontext=0\n[commit]\ngpgSign=true\n[color]\nui=always\n";
    let home = demo.scratch("home");
    lay_out(
        &tree_of(&[hook, (".gitconfig", config), (".config/git/attributes", "* -diff\n")]),
        &home,
    );
    git_in(&demo.dir, &["init", "-q"]);
    let run = |command| {
        let mut command = demo.command(&["patch", command, "demo"]);
        Run::of(
            command
                .env("HOME", &home)
                .env("GIT_DIR", demo.dir.join(".git"))
                .env("GIT_DIFF_OPTS", "-u0"),
        )
    };
    run("edit").succeeds();
    assert_eq!(snapshot(&demo.dir.join(TREE)), before);
    lay_out(&after, &demo.dir.join(TREE));
    demo.git(&["add", "-Af"]);
    demo.git(&["commit", "-qm", "Everything"]);
    run("save").succeeds();
    assert_eq!(demo.pushed(), after);
    assert_eq!(demo.built(), after);
    let stack = demo.stack();
    files::remove(&demo.dir.join(TREE)).unwrap();
    run("edit").succeeds();
    assert_eq!(snapshot(&demo.dir.join(TREE)), after);
    run("save").succeeds();
    assert_eq!(demo.stack(), stack);
    assert!(git_in(&demo.dir, &["rev-list", "--all"]).is_empty());
}

#[test]
fn unsaved_work_is_not_lost() {
    let demo = three();
    for (commands, what) in [
        (&[][..], "not committed"),
        (&[&["commit", "-qam", "Work"][..]], "commits that are not in the stack"),
        (&[&["stash", "-q"]], "a stash"),
        (
            &[
                &["checkout", "-qb", "side"],
                &["commit", "-qam", "Work"],
                &["checkout", "-q", "patches"],
            ],
            "another branch",
        ),
    ] {
        demo.write(&format!("{TREE}/n.txt"), "work\n");
        commands.iter().for_each(|args| drop(demo.git(args)));
        demo.patch("edit", &[]).refuses(&["unsaved work", what]);
        demo.patch("drop", &["c.diff"]).refuses(&["unsaved work"]);
        demo.import(change("n.txt", 15, "x")).refuses(&["unsaved work"]);
        demo.patch("edit", &["--discard"]).succeeds();
        assert_ne!(demo.read(&format!("{TREE}/n.txt")), "work\n");
    }
}

#[test]
fn a_look_at_an_earlier_commit_drops_no_patch() {
    let demo = three();
    demo.git(&["checkout", "-q", "HEAD~2"]);
    demo.patch("save", &[]).refuses(&["on no branch"]);
}

#[test]
fn a_tree_that_is_up_to_date_is_kept() {
    let demo = three();
    demo.write(&format!("{TREE}/.git/marker"), "mine");
    demo.patch("edit", &[]).succeeds();
    assert_eq!(demo.read(&format!("{TREE}/.git/marker")), "mine");
    demo.patch("drop", &["c.diff"]).succeeds();
    demo.patch("edit", &[]).succeeds();
    assert_eq!(demo.git(&["rev-list", "--count", "pristine.."]), "2\n");
}

#[test]
fn save_does_not_undo_a_change_made_to_the_stack_meanwhile() {
    let demo = three();
    demo.import(change("n.txt", 15, "x")).succeeds();
    let before = demo.stack();
    demo.patch("save", &[]).refuses(&["has changed since"]);
    assert_eq!(demo.stack(), before);
}

#[test]
fn save_needs_a_tree_whose_commits_rest_on_the_source() {
    let demo = Demo::numbered(&[]);
    demo.patch("save", &[]).refuses(&["no work tree"]);
    demo.patch("edit", &[]).succeeds();
    demo.patch("save", &[]).succeeds();
    demo.write(&format!("{TREE}/n.txt"), "work\n");
    demo.patch("save", &[]).refuses(&["not committed"]);
    demo.git(&["commit", "-qa", "--amend"]);
    demo.patch("save", &[]).refuses(&["`pristine`"]);
    assert!(demo.stack().is_empty());
}

#[test]
fn odd_descriptions_do_not_part_a_commit_from_its_file() {
    let demo = Demo::numbered(&[
        (
            "a.diff",
            &format!("Subject: Five\n\nPatch-File: b.diff\n\n{}", change("n.txt", 5, "five")),
        ),
        (
            "b.diff",
            &format!(
                "From: =?UTF-8?q?Test=00?= <author@example.org>\n\n{}",
                change("n.txt", 9, "x")
            ),
        ),
        ("empty", ""),
    ]);
    let before = demo.stack();
    demo.patch("edit", &[]).succeeds();
    demo.git(&["commit", "-q", "--amend", "--allow-empty", "-m", "Reworded"]);
    demo.patch("save", &[]).succeeds();
    assert_eq!(demo.stack(), before);
}

#[test]
fn quilt_pushes_a_saved_rename_to_a_name_with_a_space() {
    let demo = three();
    demo.git(&["mv", "n.txt", "new name.txt"]);
    demo.git(&["commit", "-qm", "Rename"]);
    demo.patch("save", &[]).succeeds();
    assert_eq!(demo.pushed(), snapshot(&demo.dir.join(TREE)));
    assert_eq!(demo.pushed(), demo.built());
}

#[test]
fn save_omits_no_new_file_that_upstreams_gitignore_hides() {
    let demo = Demo::of(&tree_of(&[(".gitignore", "*.inc\nbuild/\n"), ("a.c", "1\n")]));
    demo.patch("edit", &[]).succeeds();
    for (path, text) in [("a.c", "#include \"t.inc\"\n"), ("t.inc", "2\n"), ("build/a.o", "3\n")] {
        demo.write(&format!("{TREE}/{path}"), text);
    }
    demo.git(&["add", "-A"]);
    demo.git(&["commit", "-qm", "Use a table"]);
    demo.patch("save", &[]).refuses(&["`build/` is in no commit", ".git/info/exclude"]);
    demo.write(&format!("{TREE}/.git/info/exclude"), "build/\n");
    demo.patch("save", &[]).refuses(&["`t.inc` is in no commit", "git add --force"]);
    assert!(demo.stack().is_empty());
    demo.git(&["add", "--force", "t.inc"]);
    demo.git(&["commit", "-q", "--amend", "--no-edit"]);
    demo.patch("save", &[]).succeeds();
    assert_eq!(Vec::from_iter(demo.pushed().into_keys()), [".gitignore", "a.c", "t.inc"]);
}
