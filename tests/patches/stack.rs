//! `patch list`, `check` and `drop`, and what a build makes of a stack.

use super::*;

#[test]
fn list_shows_subject_author_status_and_size() {
    let mail = "From: =?UTF-8?q?Test=20=C3=81uthor?= <author@example.org>\nSubject: [PATCH 1/2] [core] Spell\n five\n\nUpstream-Status: Backport [abc]\n---\n";
    let dep3 = "Description: Spell nine\n At length.\nAuthor: Test Author <author@example.org>\nForwarded: not-needed\n\n";
    let demo = Demo::numbered(&[
        ("a.patch", &(mail.to_owned() + &change("n.txt", 5, "five"))),
        ("b.diff", &(dep3.to_owned() + &change("n.txt", 9, "nine"))),
        ("c.diff", &change("n.txt", 13, "x")),
    ]);
    let expected = "\
a.patch  +1 -1  Backport       Test Áuthor  [core] Spell five
b.diff   +1 -1  Inappropriate  Test Author  Spell nine
c.diff   +1 -1  -              -            -
";
    assert_eq!(demo.patch("list", &[]).succeeds().stdout, expected);
}

#[test]
fn check_names_every_patch_and_hunk_that_fails() {
    let second = "@@ -19,3 +19,3 @@\n nineteen\n-20\n+twenty\n 21\n";
    let demo = Demo::numbered(&[
        ("fuzzy.diff", &(change("n.txt", 5, "five") + second)),
        ("there.diff", &change("n.txt", 9, "9").replace("-9\n", "-old\n")),
        ("good.diff", &change("n.txt", 5, "five")),
    ]);
    let run = demo.run(&["patch", "check", "--json"]);
    run.refuses(&[
        "series:1: fuzzy.diff does not apply: hunk 2 of n.txt (@@ -19,3 +19,3 @@)",
        "already applied: hunk 1 of n.txt",
    ]);
    assert_eq!(
        [0, 1, 2].map(|at| run.json()["patches"][at]["outcome"].clone()),
        ["conflict", "upstream", "clean"]
    );
    demo.patch("edit", &[]).refuses(&["fuzzy.diff", "hunk 2"]);
    assert!(!demo.dir.join(TREE).exists());
}

#[test]
fn a_bad_series_line_is_named() {
    for (line, cause) in [
        ("missing.diff", "missing.diff"),
        ("a.diff", "already on line 1"),
        ("../a.diff", "not a path inside"),
        ("/etc/passwd", "not a path inside"),
        ("words.txt", "holds no diff"),
        ("headless.diff", "line 2: this hunk belongs to no file"),
        ("words.txt -x", "unknown option"),
    ] {
        let series = format!("a.diff\n{line}\n# headless.diff\n");
        let demo = Demo::numbered(&[
            ("series", &series),
            ("a.diff", &change("n.txt", 5, "five")),
            ("words.txt", "Hello\n"),
            (
                "headless.diff",
                &(change("n.txt", 9, "x").replace("--- a/n.txt\n", "")
                    + &change("src/m.txt", 9, "x")),
            ),
        ]);
        demo.patch("check", &[]).refuses(&["patches/demo/1.0/series:2", cause]);
    }
}

#[test]
fn hunks_go_where_quilt_puts_them() {
    let block = "open\nold\nclose\n";
    let source = tree_of(&[
        ("f", format!("{block}-\n{block}-\n{block}")),
        ("g", "x\n".into()),
        ("h", "\ta\n\nb\n".into()),
    ]);
    let hunk = |at: usize| format!("@@ -{at},3 +{at},3 @@\n open\n-old\n+new\n close\n");
    let epoch = "\t1970-01-01 00:00:00.000000000 +0000";
    for text in [
        format!("--- a/f\n+++ b/f\n{}", hunk(3)),
        format!("--- a/f\n+++ b/f\n{}{}", hunk(4), hunk(6)),
        format!("--- a/f.orig\n+++ b/f\n{}", hunk(99)).replace('\n', "\r\n"),
        "--- a/f\n+++ b/f\n@@ -2,2 +2,3 @@\n old\n close\n+end\n".into(),
        "--- a/f\n+++ b/f\n@@ -4,0 +5 @@\n+inserted\n".into(),
        format!(
            "--- a/g\n+++ b/g{epoch}\n@@ -1 +0,0 @@\n-x\n--- a/new{epoch}\n+++ b/new\n@@ -0,0 +1 @@\n+x\n"
        ),
        "--- a/g\n+++ b/g\n@@ -1 +1,0 @@\n-x\n".into(),
        "--- a/h\n+++ b/h\n@@ -1,3 +1,3 @@\n\ta\n\n-b\n+c\n".into(),
        "*** a/g\n--- b/g\n***************\n*** 1 ****\n--- 1,2 ----\n  x\n+ y\n".into(),
        "diff --git a/g b/k\nsimilarity index 100%\ncopy from g\ncopy to k\n".into(),
    ] {
        let demo = Demo::of(&source);
        demo.write(&format!("{STACK}/series"), "a.diff\n");
        demo.write(&format!("{STACK}/a.diff"), &text);
        assert_eq!(demo.built(), demo.patched(), "{text}");
    }
}

#[test]
fn the_part_of_a_patch_that_is_not_unpacked_is_checked_and_passed_over() {
    let both = change("n.txt", 5, "five") + &change("src/m.txt", 9, "nine");
    let demo = Demo::numbered(&[("both.diff", &both)]);
    demo.edit("recipes/demo.toml", "[source]\n", "[source]\nskip = [\"src\"]\n");
    demo.patch("check", &[]).succeeds();
    assert_eq!(demo.build_tree(), tree_of(&[("n.txt", numbers(30, &[(5, "five")]))]));
    demo.patch("edit", &[]).succeeds();
    assert_eq!(snapshot(&demo.dir.join(TREE)), demo.pushed());

    let rename = "diff --git a/src/m.txt b/m.txt\nrename from src/m.txt\nrename to m.txt\n";
    for (patch, cause) in [
        (rename.to_owned(), "`skip` leaves out"),
        (both.replace("m.txt", "typo.txt"), "src/typo.txt is not in the source"),
        (both.replace("-9\n", "-other\n"), "hunk 1 of src/m.txt"),
    ] {
        demo.write(&format!("{STACK}/both.diff"), patch);
        demo.patch("check", &[]).refuses(&["both.diff", cause]);
        demo.build().refuses(&["both.diff", cause]);
    }
}

#[test]
fn damage_that_cannot_be_seen_is_named() {
    let (five, nine) = (change("n.txt", 5, "five"), change("src/m.txt", 9, "nine"));
    let [padded, with_crs] = ["  \n", "\r"].map(|end| move |text: &str| text.replace('\n', end));
    for (patch, cause) in [
        (padded(&(five.clone() + &nine)), "trailing spaces"),
        (padded(&format!("{five}{nine}-- \n2.47.3\n")), "trailing spaces"),
        (five.replace(" 4\n", " 4 \n") + &nine, "trailing spaces"),
        (with_crs(&(five.clone() + &nine)), "lone CR"),
        (with_crs(&(five.clone() + &nine)) + "\n", "lone CR"),
        (five.clone() + &with_crs(&nine), "lone CR"),
    ] {
        let demo = Demo::numbered(&[("a.diff", &patch)]);
        for run in [demo.build(), demo.patch("check", &[])] {
            run.refuses(&["a.diff", cause]);
        }
        demo.clear();
        demo.import(&patch).succeeds();
        let [n, m] = [(5, "five"), (9, "nine")].map(|it| numbers(30, &[it]));
        assert_eq!(demo.pushed(), tree_of(&[("n.txt", n), ("src/m.txt", m)]), "{patch:?}");
    }
}

#[test]
fn a_checkout_with_autocrlf_is_the_same_stack() {
    let [before, after] = awkward_trees().map(|mut tree| {
        tree.retain(|path, _| !["dos.bat", "mixed"].contains(&&**path) && !path.ends_with(".bin"));
        tree
    });
    let demo = Demo::holding(&before, &format_patch(&[&before, &after], &[]));
    let clean = demo.build().succeeds().stdout.clone();
    for path in
        [format!("{STACK}/series"), format!("{STACK}/fix.patch"), "recipes/demo.toml".into()]
    {
        let bytes = fs::read(demo.dir.join(&path)).unwrap();
        demo.write(&path, bstr::ByteSlice::replace(&bytes[..], "\n", "\r\n"));
    }
    // The folder is named after the step's key.
    assert_eq!(demo.build().succeeds().stdout, clean);
    let converted = demo.stack();
    demo.patch("edit", &[]).succeeds();
    demo.patch("save", &[]).succeeds();
    assert_eq!(demo.stack(), converted);
    demo.import("--- /dev/null\n+++ b/more\n@@ -0,0 +1 @@\n+1\n").succeeds();
    assert_eq!(demo.pushed(), demo.built());
}

#[test]
fn a_converted_patch_for_a_crlf_file_names_the_cause() {
    let patch = "--- a/f\r\n+++ b/f\r\n@@ -1 +1 @@\r\n-one\r\n+two\r\n";
    let demo = Demo::holding(&tree_of(&[("f", "one\r\n")]), patch.as_bytes());
    demo.build().refuses(&["hunk 1 of f", "line endings", "autocrlf"]);
}

#[test]
fn a_recipe_that_borrows_a_source_shares_its_stack() {
    let demo = Demo::numbered(&[]);
    demo.write("recipes/part.toml", "license = \"MIT\"\n[source]\nrecipe = \"demo\"\nunpack = [\"src\"]\n[build]\nsystem = \"none\"\n");
    demo.write("fix.diff", change("n.txt", 5, "five"));
    demo.run(&["patch", "import", "part", "fix.diff"]).succeeds();
    assert_eq!(demo.run(&["patch", "check"]).succeeds().stdout, "clean  demo  fix.diff\n");
}

#[test]
fn drop_keeps_comments_and_spares_a_patch_that_another_needs() {
    let demo = Demo::numbered(&[
        ("series", "# First\nsub/a.diff\nb.diff\nlost.diff\n"),
        ("sub/a.diff", &change("n.txt", 5, "five")),
        ("b.diff", &change("n.txt", 6, "six").replace(" 5\n", " five\n")),
    ]);
    demo.patch("drop", &["lost.diff"]).succeeds();
    let before = demo.stack();
    demo.patch("drop", &["a.diff"]).refuses(&["b.diff would no longer apply"]);
    demo.patch("drop", &["b.dif"]).refuses(&["did you mean `b.diff`"]);
    assert_eq!(demo.stack(), before);
    demo.patch("drop", &["a.diff", "patches/demo/1.0/b.diff"]).succeeds();
    assert_eq!(demo.stack(), tree_of(&[("series", "# First\n")]));
}

#[test]
fn a_folder_takes_no_patches_since_a_build_would_not_apply_them() {
    let demo = Demo::numbered(&[("a.diff", &change("n.txt", 5, "five"))]);
    demo.write("own/n.txt", numbers(30, &[]));
    demo.write(
        "recipes/demo.toml",
        "version = '1.0'\nlicense = 'MIT'\nsource.folder = 'own'\n[build]\nsystem = 'none'\n",
    );
    for run in [
        demo.build(),
        demo.import(change("n.txt", 9, "x")),
        demo.patch("edit", &[]),
        demo.patch("check", &[]),
    ] {
        run.refuses(&["built as it stands"]);
    }
    demo.patch("drop", &["a.diff"]).succeeds();
    demo.patch("check", &[]).succeeds();
}

#[test]
fn a_command_that_waited_for_a_bump_leaves_the_old_stack_alone() {
    let demo = Demo::numbered(&[("a.diff", &change("n.txt", 5, "five"))]);
    let catalog = oxcart::catalog::Catalog::load(&demo.dir).unwrap();
    let store = oxcart::store::Store::open(&demo.store).unwrap();
    let lock = oxcart::patch::rewrite::lock(&store, &catalog, catalog.recipe("demo").unwrap());
    let (log, before) = (demo.scratch("log"), demo.stack());
    let mut command = demo.command(&["patch", "drop", "demo", "a.diff"]);
    let mut child = command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
    let said = |text| fs::read_to_string(&log).unwrap().contains(text);
    crate::support::processes::wait_until("it waits", || said("Waiting"));
    demo.edit("recipes/demo.toml", "\"1.0\"", "\"2.0\"");
    drop(lock);
    assert!(!child.wait().unwrap().success() && said("moved to another version"));
    assert_eq!(demo.stack(), before);
}
