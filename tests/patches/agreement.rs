//! Each patch goes through every command that reads one, and all must come to the same verdict:
//! build, check, the import of a file and of a series, bump, edit and save, and export.

use super::*;

const NEXT_STACK: &str = "patches/demo/2.0";

fn link(path: &str, target: &str) -> Snapshot {
    Snapshot::from([(path.to_owned(), (Mode::Symlink, target.into()))])
}

/// These files, and one that no patch touches.
fn source(files: &[(&str, &str)]) -> Snapshot {
    tree_of(&[files, &[("README", "Demo\n")]].concat())
}

fn with(mut tree: Snapshot, more: Snapshot) -> Snapshot {
    tree.extend(more);
    tree
}

fn rename(from: &str, to: &str) -> String {
    format!(
        "diff --git a/{from} b/{to}\nsimilarity index 100%\nrename from {from}\nrename to {to}\n"
    )
}

/// Every command takes `patch` from `before` to `after`, and quilt does so with what each writes.
#[track_caller]
fn applies(before: &Snapshot, patch: impl AsRef<[u8]>, after: &Snapshot) {
    let patch = patch.as_ref();
    let demo = Demo::holding(before, patch);
    assert_eq!(demo.build_tree(), *after, "build");
    demo.patch("check", &[]).exits(0, &["clean"]);
    demo.patch("export", &["--format", "debian", "--out", "out"]).succeeds();
    assert_eq!(demo.pushed_from("out/debian/patches"), *after, "export");

    demo.patch("edit", &[]).succeeds();
    assert_eq!(snapshot(&demo.dir.join(TREE)), *after, "edit");
    demo.patch("save", &[]).succeeds();
    assert_eq!(demo.pushed(), *after, "save");
    demo.patch("save", &[]).exits(0, &["no patch file changed"]);

    let demo = Demo::holding(before, patch);
    demo.bump_to(before).succeeds();
    assert_eq!(demo.pushed_from(NEXT_STACK), *after, "bump");

    let demo = Demo::of(before);
    demo.import(patch).succeeds();
    assert_eq!([&demo.pushed(), &demo.built()], [after; 2], "import of a file");
    demo.clear();
    demo.import_as_series(patch).succeeds();
    assert_eq!([&demo.pushed(), &demo.built()], [after; 2], "import of a series");
}

/// The same, for the patch that git writes with these options.
#[track_caller]
fn commit_applies(before: &Snapshot, after: &Snapshot, options: &[&str]) {
    applies(before, format_patch(&[before, after], options), after);
}

#[test]
fn a_plain_change_at_an_offset() {
    let file = |changed| format!("new\nlines\n{}", numbers(30, changed));
    let [before, after] = [&[][..], &[(9, "nine")]].map(|it| source(&[("n.txt", &file(it))]));
    applies(&before, change("n.txt", 9, "nine"), &after);
}

#[test]
fn binary_files_modes_and_odd_names() {
    let [before, after] = awkward_trees().map(|mut tree| {
        tree.retain(|path, _| !path.starts_with(".git"));
        tree
    });
    commit_applies(&before, &after, &["--binary"]);
}

#[test]
fn files_that_swap_names() {
    let swap = rename("a", "b") + &rename("b", "a");
    applies(&source(&[("a", "1\n"), ("b", "2\n")]), &swap, &source(&[("a", "2\n"), ("b", "1\n")]));
}

#[test]
fn files_of_one_content_in_a_circle_of_renames() {
    let circle = rename("a", "b") + &rename("b", "c") + &rename("c", "a");
    let before = source(&[("a", "1\n"), ("b", "1\n"), ("c", "2\n")]);
    applies(&before, circle, &source(&[("a", "2\n"), ("b", "1\n"), ("c", "1\n")]));
}

#[test]
fn a_chain_of_renames_in_either_order() {
    let (first, second) = (rename("a", "b"), rename("b", "c"));
    for chain in [format!("{first}{second}"), format!("{second}{first}")] {
        applies(
            &source(&[("a", "1\n"), ("b", "2\n")]),
            chain,
            &source(&[("b", "1\n"), ("c", "2\n")]),
        );
    }
}

#[test]
fn a_file_that_one_commit_changes_and_the_next_renames() {
    let (old, new) = (numbers(30, &[]), numbers(30, &[(9, "nine")]));
    let trees = [source(&[("a", &old)]), source(&[("a", &new)]), source(&[("b", &new)])];
    applies(&trees[0], format_patch(&trees.each_ref(), &[]), &trees[2]);
}

#[test]
fn a_renamed_link() {
    let [before, after] = ["old", "new"].map(|name| with(source(&[]), link(name, "README")));
    commit_applies(&before, &after, &[]);
}

#[test]
fn a_file_that_becomes_a_folder() {
    let file = source(&[("x", "1\n")]);
    commit_applies(&file, &source(&[("x/y", "2\n")]), &[]);
    commit_applies(&file, &source(&[("x/y", "1\n")]), &[]);
}

#[test]
fn a_folder_that_becomes_a_file() {
    let folder = source(&[("x/y", "1\n"), ("x/z/deep", "2\n")]);
    commit_applies(&folder, &source(&[("x", "3\n")]), &[]);
    commit_applies(&folder, &source(&[("x", "1\n")]), &[]);
}

#[test]
fn a_link_to_a_folder_that_becomes_a_folder() {
    let before = with(source(&[("real/f", "1\n")]), link("x", "real"));
    commit_applies(&before, &source(&[("real/f", "1\n"), ("x/f", "1\n")]), &[]);
}

#[test]
fn what_may_follow_a_hunk() {
    let [before, after] =
        [&[][..], &[(9, "nine")]].map(|it| source(&[("n.txt", &numbers(30, it))]));
    for trailer in ["-- \n2.47.3\n\n", "\n- a remark\n- another\n"] {
        applies(&before, change("n.txt", 9, "nine") + trailer, &after);
    }
}

/// No command takes `patch` as it is, and those that read a stack name `cause`.
#[track_caller]
fn stack_is_refused(source: &Snapshot, patch: &str, cause: &str) -> Demo {
    let demo = Demo::holding(source, patch.as_bytes());
    let export = demo.patch("export", &["--format", "debian"]);
    for run in [demo.build(), demo.patch("check", &[]), demo.patch("edit", &[]), export] {
        run.refuses(&["fix.patch", cause]);
    }
    assert!(matches!(demo.bump_to(source).code, Some(1 | 3)), "bump took {patch}");
    Demo::of(source)
}

#[test]
fn lines_past_a_hunks_count_are_never_dropped() {
    let before = source(&[("n.txt", &numbers(30, &[]))]);
    for (surplus, line) in [
        ("+lost\n", 8),
        (" 11\n-12\n+lost\n 13\n", 9),
        ("\n+lost\n", 9),
        ("@@ -19,3 +19,3\n 19\n-20\n+lost\n 21\n", 10),
    ] {
        let patch = change("n.txt", 9, "nine") + surplus;
        let cause = format!("line {line}: this change lies past the counts");
        let demo = stack_is_refused(&before, &patch, &cause);
        // An import may count the lines again, but must then have them all.
        for as_series in [false, true] {
            let run = if as_series {
                demo.import_as_series(patch.as_bytes())
            } else {
                demo.import(&patch)
            };
            let has_all = || demo.pushed()["n.txt"].1.to_string().contains("lost");
            assert!(run.code != Some(0) || has_all(), "{patch}");
            demo.clear();
        }
    }
}

#[test]
fn a_file_takes_no_name_that_another_keeps() {
    let before = source(&[("a", "1\n"), ("b", "2\n"), ("x/y", "3\n"), ("x/z", "4\n")]);
    for (patch, cause) in [
        (rename("a", "b"), "b is to be created, but exists"),
        (rename("a", "b") + &rename("x/y", "b") + &rename("b", "c"), "b is to be created"),
        (rename("x/y", "x"), "x is a folder"),
        (rename("a", "b/c"), "lies behind b"),
    ] {
        let demo = stack_is_refused(&before, &patch, cause);
        assert_ne!(demo.import(&patch).code, Some(0), "{patch}");
        assert_ne!(demo.import_as_series(patch.as_bytes()).code, Some(0), "{patch}");
    }
}

/// Every command that is given `patch` finds that `source` has it.
#[track_caller]
fn is_upstream(source: &Snapshot, patch: &str) {
    let demo = Demo::holding(source, patch.as_bytes());
    let export = demo.patch("export", &["--format", "debian"]);
    for run in [demo.build(), demo.patch("check", &[]), export] {
        run.refuses(&["fix.patch is already applied"]);
    }
    demo.patch("edit", &[]).exits(0, &["already applied"]);
    assert_eq!(snapshot(&demo.dir.join(TREE)), *source, "edit");
    demo.bump_to(source).exits(0, &["upstream"]);
    assert_eq!(demo.build_tree(), *source, "bump");

    let demo = Demo::of(source);
    demo.import(patch).refuses(&["already applied"]);
    demo.import_as_series(patch.as_bytes()).exits(0, &["upstream"]);
    demo.build().refuses(&["fix.patch is already applied"]);
}

/// Two functions that differ only in their names and in the call that each makes.
fn twins(calls: [&str; 2]) -> Snapshot {
    let function = |name, call| {
        format!(
            "int {name}(void)\n{{\n\tone();\n\ttwo();\n\tthree();\n\t{call}();\n\tfour();\n\tfive();\n\treturn 0;\n}}\n\n"
        )
    };
    source(&[("a.c", &(function("first", calls[0]) + &function("second", calls[1])))])
}

#[test]
fn a_change_that_the_source_has() {
    is_upstream(&source(&[("n.txt", &numbers(30, &[(9, "nine")]))]), &change("n.txt", 9, "nine"));
    is_upstream(&source(&[("b", "1\n")]), &rename("a", "b"));
    is_upstream(&source(&[("n", "1\n")]), "--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+1\n");
}

#[test]
fn a_change_that_the_source_has_and_that_fits_a_twin() {
    let (before, after) = (twins(["old", "old"]), twins(["new", "old"]));
    let patch = String::from_utf8(format_patch(&[&before, &after], &[])).unwrap();
    applies(&before, &patch, &after);
    is_upstream(&after, &patch);
    is_upstream(&after, &damage::unindexed(&patch));
}

#[test]
fn a_removal_without_context_is_not_taken_for_upstream() {
    let text = format!("new\nlines\n{}", numbers(30, &[]));
    let [before, after] = [&text, &text.replace("\n5\n6\n", "\n")].map(|it| source(&[("n", it)]));
    applies(&before, "--- a/n\n+++ b/n\n@@ -5,2 +4,0 @@\n-5\n-6\n", &after);
}

#[test]
fn a_doubtful_place_stops_a_build_until_a_person_saves_it() {
    let before = source(&[("f", "x\ny\na\nnew\nb\n-\na\nold\nb\n")]);
    let patch = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n-old\n+new\n b\n";
    let demo = Demo::holding(&before, patch.as_bytes());
    for run in [demo.build(), demo.patch("check", &[])] {
        run.refuses(&["fix.patch has no sure place", "patch edit"]);
    }
    assert_ne!(Demo::of(&before).import(patch).code, Some(0));
    demo.patch("edit", &[]).exits(0, &["check the commit of fix.patch"]);
    demo.patch("save", &[]).exits(0, &["changed"]);
    assert_eq!(demo.build_tree(), source(&[("f", "x\ny\na\nnew\nb\n-\na\nnew\nb\n")]));
}

#[test]
fn a_file_whose_hunk_lost_its_first_line_is_not_taken_for_a_remark() {
    let before = source(&[("m.txt", &numbers(30, &[])), ("n.txt", &numbers(30, &[]))]);
    let headless = change("m.txt", 9, "nine").replace("@@ -8,3 +8,3 @@\n", "");
    let sound = change("n.txt", 9, "nine");
    for patch in [format!("{headless}{sound}"), format!("{sound}{headless}")] {
        let demo = stack_is_refused(&before, &patch, "a hunk should start here");
        assert_ne!(demo.import(&patch).code, Some(0), "{patch}");
        assert_ne!(demo.import_as_series(patch.as_bytes()).code, Some(0), "{patch}");
    }
}

#[test]
fn a_change_that_the_next_commit_undoes_while_it_renames_the_file() {
    let (old, new) = (numbers(30, &[]), numbers(30, &[(9, "nine")]));
    let trees = [source(&[("a", &old)]), source(&[("a", &new)]), source(&[("b", &old)])];
    applies(&trees[0], format_patch(&trees.each_ref(), &[]), &trees[2]);
}

#[test]
fn a_hunk_for_a_function_that_the_source_lacks_is_not_put_on_its_twin() {
    let steps = String::from_iter((0..9).map(|step| format!("\tstep{step}();\n")));
    let [x86, arm] = ["x86", "arm"].map(|class| format!("void {class}::init() {{\n{steps}}}\n"));
    let [before, after] = [arm.clone(), arm.replace("step4", "fix")]
        .map(|arm| source(&[("a.cc", &format!("{x86}{arm}"))]));
    let (patch, older) = (format_patch(&[&before, &after], &[]), source(&[("a.cc", &x86)]));
    let demo = Demo::holding(&older, &patch);
    for run in [demo.build(), demo.patch("check", &[])] {
        run.refuses(&["not in its function"]);
    }
    Demo::of(&older).import(&patch).exits(3, &["not in its function"]);
}
