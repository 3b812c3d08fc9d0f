//! A patch whose change no build would get: no command leaves a stack with one and exits 0.

use super::*;

fn with_key(key: &str, patches: &[(&str, &str)]) -> Demo {
    let demo = Demo::numbered(patches);
    demo.edit("recipes/demo.toml", "[source]\n", &format!("[source]\n{key}\n"));
    demo
}

/// A key of the recipe, a patch that it leaves unused, and the cause.
fn cases() -> [(&'static str, String, &'static str); 4] {
    let (inside, outside) = (change("n.txt", 15, "x"), change("src/m.txt", 9, "nine"));
    let rename = "diff --git a/src/m.txt b/m.txt\nrename from src/m.txt\nrename to m.txt\n";
    [
        ("skip = ['src']", outside.clone(), "no recipe unpacks, such as src/m.txt"),
        ("unpack = ['n.txt']", outside.clone(), "no recipe unpacks, such as src/m.txt"),
        ("prebuilt = ['src']", inside + &outside, "src/m.txt belongs to a program"),
        ("skip = ['src']", rename.into(), "m.txt comes from src/m.txt"),
    ]
}

fn cases_and_an_empty_file() -> impl Iterator<Item = (&'static str, String, &'static str)> {
    cases().into_iter().chain([("", String::new(), "the file is empty")])
}

#[test]
fn alone_it_is_refused_unless_another_recipe_builds_its_files() {
    for (key, patch, cause) in &cases()[..3] {
        let demo = with_key(key, &[("a.diff", patch)]);
        demo.build().refuses(&[cause, "oxcart patch drop demo a.diff"]);
        demo.patch("check", &[]).refuses(&["unused", cause]);
        demo.patch("drop", &["a.diff"]).succeeds();
        demo.import(patch).refuses(&[cause]);
        demo.build().succeeds();

        demo.write(
            "recipes/part.toml",
            "license = 'MIT'\nbuild.system = 'none'\n[source]\nrecipe = 'demo'\nunpack = ['src']\n",
        );
        demo.import(patch).succeeds();
        demo.build().succeeds();
        demo.patch("check", &[]).succeeds();
    }
}

#[test]
fn among_others_it_is_laid_out_disabled() {
    for (key, patch, cause) in cases_and_an_empty_file() {
        let demo = with_key(key, &[]);
        demo.write("given/series", "b.diff\na.diff\n");
        demo.write("given/a.diff", change("n.txt", 5, "five"));
        demo.write("given/b.diff", &patch);
        let ways = [&["given/series"][..], &["given/b.diff", "given/a.diff"]];
        for given in &ways[..if patch.is_empty() { 1 } else { 2 }] {
            demo.clear();
            demo.accept_without_building(&demo.patch("import", given), &["b.diff would", cause]);
            assert_eq!(demo.read(&format!("{STACK}/series")), "#b.diff\na.diff\n");
            assert_eq!(demo.build_tree()["n.txt"].1, numbers(30, &[(5, "five")]));
        }
    }
}

#[test]
fn it_stops_a_build_and_a_bump_until_it_is_dropped() {
    for (key, patch, cause) in cases_and_an_empty_file() {
        let demo = with_key(key, &[("a.diff", &change("n.txt", 5, "five")), ("b.diff", &patch)]);
        demo.patch("list", &[]).exits(0, &["b.diff"]);
        for run in [demo.build(), demo.patch("check", &[])] {
            run.refuses(&["b.diff", cause]);
        }
        demo.bump_to(&demo.source).exits(3, &["b.diff needs a person", cause]);
        if !patch.is_empty() {
            demo.run(&["bump", "--continue"]).exits(3, &[cause]);
        }
        demo.run(&["bump", "--skip"]).succeeds();
        assert_eq!(demo.build_tree()["n.txt"].1, numbers(30, &[(5, "five")]));
    }
}

#[test]
fn an_empty_file_is_not_exported() {
    let demo = Demo::numbered(&[("a.diff", &change("n.txt", 5, "five")), ("b.diff", "")]);
    demo.patch("export", &["--format", "debian"]).refuses(&["b.diff", "the file is empty"]);
    demo.patch("drop", &["b.diff"]).succeeds();
    demo.patch("export", &["--format", "debian"]).succeeds();
}

#[test]
fn a_bump_stops_where_upstream_moves_the_file_out_of_the_build() {
    let text = |word: &str| numbers(30, &[(5, word)]).replace('\n', " is a line of this file\n");
    let [before, after] = ["old", "new"].map(|it| tree_of(&[("a.c", text(it))]));
    let demo = Demo::holding(&before, &format_patch(&[&before, &after], &[]));
    demo.edit("recipes/demo.toml", "[source]\n", "[source]\nskip = ['lib']\n");
    let moved = tree_of(&[("README", "Demo\n".into()), ("lib/a.c", text("old"))]);
    demo.bump_to(&moved).exits(3, &["no recipe unpacks, such as lib/a.c"]);
    demo.edit("recipes/demo.toml", "skip = ['lib']\n", "");
    demo.run(&["bump", "--continue"]).succeeds();
    assert_eq!(demo.build_tree()["lib/a.c"].1, text("new"));
}

#[test]
fn a_bump_offers_no_fix_that_leaves_only_unused_files() {
    let both = change("n.txt", 5, "five") + &change("src/m.txt", 9, "nine");
    let demo = with_key("skip = ['src']", &[("a.diff", &both)]);
    let without = tree_of(&[("README", "Demo\n".into()), ("src/m.txt", numbers(30, &[]))]);
    demo.bump_to(&without).exits(3, &["the file is gone"]);
    demo.run(&["bump", "--fix"]).refuses(&["there is no fix"]);
}

#[test]
fn save_refuses_it_beside_a_commit_that_builds() {
    let demo = with_key("prebuilt = ['src']", &[]);
    demo.patch("edit", &[]).succeeds();
    for path in ["n.txt", "src/m.txt"] {
        demo.write(&format!("{TREE}/{path}"), "other\n");
        demo.git(&["commit", "-qam", path]);
    }
    demo.patch("save", &[]).refuses(&["never built"]);
    assert!(demo.stack().is_empty());
}
