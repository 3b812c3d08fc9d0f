//! `patch import` of single patches, in the forms in which they arrive.

use super::damage::{collapsed, packaged, quoted, unindexed};
use super::*;
use crate::support::server::Server;

/// The patch from one version of a file to another, and the two trees.
fn between(path: &str, before: &str, after: &str) -> (Demo, String, Snapshot) {
    let (before, after) = (tree_of(&[(path, before)]), tree_of(&[(path, after)]));
    let patch = String::from_utf8(format_patch(&[&before, &after], &[])).unwrap();
    (Demo::of(&before), patch, after)
}

#[test]
fn added_lines_are_indented_to_fit_and_reported() {
    let before = "int f(int a)\n{\n\tint b = 0;\n\tint c = 1;\n\tif (a)\n\t\tb++;\n\tc--;\n\t--c;\n\treturn b;\n}\n";
    for added in [
        "\tb += 2;\n",
        "\tif (b) {\n\t\tfor (;;)\n\t\t\tb--;\n\t\tc++;\n\t} else {\n\t\tc = 0;\n\t}\n",
        "\t/*\n\t * Why.\n\t */\n#ifdef X\n\tg(a,\n\t  b);\n#endif\n\tb = 1;\n",
    ] {
        let (demo, patch, after) =
            between("f.c", before, &before.replace("\tc--", &format!("{added}\tc--")));
        demo.import(collapsed(&unindexed(&patch))).exits(0, &["f.c: re-indented line"]);
        assert_eq!(demo.patched(), after);
    }
}

#[test]
fn lost_indentation_that_has_meaning_waits_for_a_person() {
    let before = "def f(a):\n    if a:\n        a += 1\n    return a\n";
    for path in ["f.py", "Makefile", "ci/f.yml"] {
        let (demo, patch, after) =
            between(path, before, &before.replace("    return", "    a *= 2\n    return"));
        let page = collapsed(&unindexed(&patch));
        demo.import(page).exits(3, &["indentation", "target/import/fix.patch"]);
        assert!(demo.stack().is_empty());
        demo.edit("target/import/fix.patch", "+        a *= 2", "+    a *= 2");
        demo.patch("import", &["target/import/fix.patch"]).succeeds();
        assert_eq!(demo.patched(), after);
    }
}

#[test]
fn a_lost_blank_line_is_placed_by_proof_or_by_a_person() {
    let (before, after) =
        ("a\nb\nc\nd\ne\n\nf\ng\nh\ni\nj\n", "a\nb\nc\nD\ne\nnew\n\nf\nG\nh\ni\nj\n");
    let (demo, patch, after) = between("f.c", before, after);
    demo.import(collapsed(&unindexed(&patch))).exits(3, &["blank lines"]);
    demo.import(collapsed(&patch)).succeeds();
    assert_eq!(demo.patched(), after);
}

#[test]
fn damage_that_the_source_can_undo_is_undone() {
    let long = "call(first_argument, second_argument, third_argument, fourth_argument, fifth);";
    let tabs = format!("int f()\n{{\n\tif (a) {{\n\t\t{long}\n\t}}\n\treturn 0;\n}}\n");
    let dos = "one\r\ntwo\r\nthree\r\n";
    let cases: [(&str, String, damage::Damage); 7] = [
        (&tabs, tabs.replace("\t}", "\t\tb();\n\t}"), |text| text.replace('\n', " \n")),
        (&tabs, tabs.replace("\t}", "\t\tb();\n\t}"), |text| text.replace('\t', "    ")),
        (&tabs, tabs.replace("\t}", "\t\tb();\n\t}"), |text| text.replace(" fifth", "\nfifth")),
        (&tabs, tabs.replace("\t}", "\t\tb();\n\t}"), |text| text.replace("\n ", "\n  ")),
        (&tabs, tabs.replace("return", "/* a\u{a0}b */ return"), str::to_owned),
        (dos, dos.replace("two", "2"), |text| text.replace('\r', "")),
        (dos, dos.replace("two", "2"), |text| text.replace('\r', "").replace('\n', "\r\n")),
    ];
    for (before, after, damage) in cases {
        let (demo, patch, after) = between("f.c", before, &after);
        demo.import(damage(&unindexed(&patch))).succeeds();
        assert_eq!(demo.patched(), after);
    }
}

#[test]
fn paths_are_found_from_whatever_folder_the_patch_was_made_in() {
    let demo = Demo::numbered(&[]);
    let expected =
        tree_of(&[("n.txt", numbers(30, &[])), ("src/m.txt", numbers(30, &[(5, "five")]))]);
    for (old, new) in [
        ("a/m.txt", "b/m.txt"),
        ("a/vendor/demo/src/m.txt", "b/vendor/demo/src/m.txt"),
        ("./src/m.txt~", "./src/m.txt"),
        ("../old/src/m.txt", "src/m.txt"),
        ("src/m.txt\t(revision 7)", "src/m.txt\t(working copy)"),
    ] {
        demo.clear();
        demo.import(change("X", 5, "five").replace("a/X", old).replace("b/X", new)).succeeds();
        assert_eq!(demo.patched(), expected, "{new}");
    }
}

#[test]
fn what_cannot_be_imported_says_why() {
    let demo = Demo::numbered(&[]);
    let new = |path: &str| format!("--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n");
    let link = "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+../..\n\\ No newline at end of file\n";
    let good = change("n.txt", 5, "five");
    for (text, cause) in [
        (change("kernel/sched.c", 5, "five"), "for another project"),
        (good.clone() + &change("src/old.c", 5, "five"), "src/old.c is not in the source"),
        (good.replace("-5\n", "-long gone\n"), "the code that it changes is gone"),
        (collapsed(&good.replace(" 4\n", " four\n")), "hunk 1 of n.txt does not apply"),
        (good.clone() + "+more\n", "more lines than its `@@` line counts"),
        (good.replace(" 6\n", ""), "truncated"),
        (collapsed(&(good.clone() + &change("src/m.txt", 9, "9").replace("-9", "-nine"))), "already applied, but not all"),
        (new("/etc/new"), "outside the source tree"),
        (new("b/.git/config"), "outside the source tree"),
        (new("b/src"), "is a folder"),
        (new("b/n.txt/x"), "not a folder"),
        (link.into(), "link to outside"),
        (link.replace("../..", "link-to-the-top/.."), "link to outside"),
        (link.replace("../..", "\0"), "a link whose target is no path"),
        (new(&"x".repeat(256)), "passes the limit"),
        ("RCS file: x\n".repeat(20_000), "no diff"),
        ("diff --git a/n.txt b/n.txt\nindex 1234567..89abcde 100644\nBinary files a/n.txt and b/n.txt differ\n".into(), "lacks its content"),
        (good.lines().map(|line| format!("{}{line}\n", "> ".repeat(40))).collect(), "more than 16 layers"),
        (String::new(), "no diff"),
    ] {
        demo.import(text).refuses(&[cause]);
        assert!(demo.stack().is_empty(), "{cause}");
    }
    fs::File::create(demo.scratch("big")).unwrap().set_len((64 << 20) + 1).unwrap();
    demo.patch("import", &["../big"]).refuses(&["limit of 64 MiB"]);
}

#[test]
fn a_change_that_is_there_does_not_land_on_its_twin() {
    let twice = "open\nold\nclose\n-\n-\n-\nopen\nold\nclose\n";
    let demo = Demo::of(&tree_of(&[("f", twice.replacen("old", "new", 1))]));
    let patch = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n open\n-old\n+new\n close\n";
    demo.import(patch).refuses(&["already applied"]);
    demo.import(collapsed(patch)).refuses(&["already applied"]);
}

#[test]
fn an_mbox_becomes_several_patches_less_those_that_are_upstream() {
    let changed = [(3, "three"), (15, "fifteen"), (16, "sixteen")];
    let trees = [0, 1, 2, 3].map(|count| tree_of(&[("n.txt", numbers(30, &changed[..count]))]));
    let mbox = String::from_utf8(format_patch(&trees.each_ref(), &["--cover-letter"])).unwrap();
    let demo = Demo::of(&trees[1]);
    for text in [quoted(&mbox), collapsed(&mbox), mbox] {
        demo.clear();
        demo.import(text).exits(0, &["upstream  0001-Change-1.patch"]);
        assert_eq!(
            demo.read(&format!("{STACK}/series")),
            "0001-Change-2.patch\n0002-Change-3.patch\n"
        );
        assert_eq!(demo.patched(), trees[3]);
        let last = demo.read(&format!("{STACK}/0002-Change-3.patch"));
        assert!(
            last.contains("Date: Thu, 1 Jan 2026 01:00:00 +0100") && last.contains("Signed-off-by"),
            "{last}"
        );
    }
}

#[test]
fn a_source_may_gain_a_patch_file_of_its_own() {
    let demo = Demo::of(&tree_of(&[("fixes/one.patch", "text\n"), ("n.txt", &numbers(30, &[]))]));
    let packaging = packaged(&change("n.txt", 5, "five"));
    demo.import(
        packaging[packaging.find("--- /dev/null").unwrap()..].replace("b/inner", "b/fixes/inner"),
    )
    .succeeds();
    assert_eq!(demo.patched()["fixes/inner.patch"].1, change("n.txt", 5, "five"));
}

#[test]
fn binary_files_renames_and_modes_are_stored_so_that_quilt_pushes_them() {
    let [mut before, mut after] = awkward_trees();
    [".gitattributes", ".gitignore"]
        .iter()
        .for_each(|it| drop((before.remove(*it), after.remove(*it))));
    let demo = Demo::of(&before);
    demo.import(format_patch(&[&before, &after], &["--binary"])).succeeds();
    assert_eq!(demo.pushed(), after);
}

#[test]
fn standard_input_and_urls_are_read_once_and_stored() {
    let demo = Demo::numbered(&[]);
    let first = format!("Subject: Spell five\n\n{}", change("n.txt", 5, "five"));
    let utf16: Vec<_> =
        format!("\u{feff}{first}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    Run::from(
        process::output(&mut demo.command(&["patch", "import", "demo", "-"]), &utf16).unwrap(),
    )
    .succeeds();
    let server =
        Server::of_files(vec![("/pull/7.patch".into(), change("n.txt", 9, "nine").into())]);
    let url = server.url.replace("://", "://user:secret@");
    let missing = demo
        .patch("import", &[&format!("{url}/pull/7.patch"), &format!("{url}/8.patch?token=secret")]);
    assert!(!missing.refuses(&["404"]).stderr.contains("secret"));
    demo.patch("import", &[&format!("{url}/pull/7.patch")]).succeeds();
    assert_eq!(demo.read(&format!("{STACK}/series")), "0001-Spell-five.patch\n7.patch\n");
    assert_eq!(demo.read(&format!("{STACK}/0001-Spell-five.patch")), first);
    demo.patch("check", &["--offline"]).succeeds();
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn the_remains_of_a_git_header_are_not_stored() {
    let demo = Demo::numbered(&[]);
    let remains =
        "Description: Spell five\n\ndiff --git a/n.txt b/n.txt\nstray\ndeleted file mode 100644\n";
    demo.import(remains.to_owned() + &change("n.txt", 5, "five")).succeeds();
    assert_eq!(demo.patched()["n.txt"].1, numbers(30, &[(5, "five")]));
}

#[test]
fn a_name_that_is_taken_is_not_written_over() {
    let demo = Demo::numbered(&[("fix.patch", &change("n.txt", 5, "five"))]);
    demo.import(change("n.txt", 9, "nine")).exits(0, &["fix-2.patch"]);
    assert_eq!(demo.patched()["n.txt"].1, numbers(30, &[(5, "five"), (9, "nine")]));
}

#[test]
fn what_gnu_patch_would_read_in_another_way_is_written_anew() {
    let (demo, five) = (Demo::numbered(&[]), change("n.txt", 5, "five"));
    let shown: String = change("src/m.txt", 9, "x").lines().map(|it| format!("  {it}\n")).collect();
    let mode = "diff --git a/src/m.txt b/src/m.txt\nold mode 100644\nnew mode 100755\n";
    for text in [
        format!("Unlike this:\n\n{shown}\n{five}"),
        format!("{mode}{five}"),
        format!("{five}{mode}\nd\n"),
        format!("{five}@@ -9,1 +9,1 @@\n 9\n"),
        format!(
            "{five}diff --git a/new b/new\nnew file mode 100644\n--- a/x\n+++ b/new\n@@ -0,0 +1 @@\n+x\n"
        ),
        format!("{five}diff --git a/src/m.txt/ b/copy\ncopy from src/m.txt\ncopy to copy\n"),
        format!("{five}{mode}\n--- a/n.txt\n"),
        format!("{five}diff --git a/n.txt b/copy\ncopy from n.txt\ncopy to copy\n"),
        format!("{five}--- /dev/null\n+++ b/new\n@@ -90,0 +1 @@\n+x\n"),
        format!(
            "{five}--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+x\n\
             --- a/new\n+++ b/new\t1970-01-01 00:00:00 +0x\n@@ -1 +0,0 @@\n-x\n"
        ),
        format!("{five}--- /dev/null\n+++ b/new\n@@ -0,0 +1,2 @@\n+x\n\\ No newline\n+y\n"),
        format!("{five}--- /dev/null\n+++ b/new file\n@@ -0,0 +1 @@\n+x\n"),
        format!(
            "{five}diff --git a/src/m.txt b/new name\nrename from src/m.txt\nrename to new name\n"
        ),
        format!(
            "{five}diff --git a/new file b/new file\nnew file mode 100644\nindex 0000000..e69de29\n"
        ),
    ] {
        demo.clear();
        demo.import(&text).succeeds();
        assert_eq!(demo.built()["n.txt"].1, numbers(30, &[(5, "five")]));
        assert_eq!(demo.built(), demo.patched(), "{text}");
    }
}

#[test]
fn a_date_at_the_epoch_does_not_make_a_file_vanish() {
    let demo = Demo::numbered(&[]);
    let dated = "n.txt\t1970-01-01 00:00:00.000000000 +0000";
    demo.import(change(dated, 5, "five")).succeeds();
    assert_eq!(demo.built()["n.txt"].1, numbers(30, &[(5, "five")]));
    assert_eq!(demo.built(), demo.patched());
}

#[test]
fn a_line_of_only_a_non_breaking_space_counts_as_blank() {
    let before = "a\n\u{a0}\nb\nc\n\nd\ne\n";
    let (demo, patch, after) = between("f.c", before, &before.replace('c', "C"));
    demo.import(patch.replace("\n \n", "\n")).succeeds();
    assert_eq!(demo.patched(), after);
}

#[test]
fn a_page_keeps_bytes_that_are_not_utf8() {
    let demo = Demo::numbered(&[]);
    let page = format!("<pre>\n{}</pre>\n", change("n.txt", 5, "&lt;?"));
    demo.import(bstr::ByteSlice::replace(page.as_bytes(), "?", b"\xe9")).succeeds();
    assert_eq!(demo.patched()["n.txt"].1.split(|&it| it == b'\n').nth(4).unwrap(), b"<\xe9");
}

#[test]
fn a_patch_that_is_given_twice_is_stored_once_with_no_warning() {
    let demo = Demo::numbered(&[]);
    demo.write("a.diff", change("n.txt", 5, "five"));
    let run = demo.patch("import", &["a.diff", "a.diff"]);
    assert!(!run.exits(0, &["already applied; left out"]).stderr.contains("warning"));
}

#[test]
fn a_sound_patch_keeps_the_non_breaking_spaces_that_it_adds() {
    let before = "one\n10\u{a0}MB\ntwo\n";
    let added = "\u{a0}\u{a0}indented\ngap = \"\u{a0}\"\ntwo";
    let (demo, patch, after) = between("f.txt", before, &before.replace("two", added));
    demo.import(unindexed(&patch)).succeeds();
    assert_eq!(demo.patched(), after);
}

#[test]
fn a_new_rule_of_a_makefile_whose_tab_became_spaces_waits_for_a_person() {
    let (demo, patch, after) =
        between("Makefile", "A = 1\n", "A = 1\nall: a \\\n  b\nb:\n\tcc a.c\n");
    demo.import(unindexed(&patch).replace('\t', "       ")).exits(3, &["make needs a tab"]);
    demo.import(unindexed(&patch)).succeeds();
    assert_eq!(demo.patched(), after);
}
