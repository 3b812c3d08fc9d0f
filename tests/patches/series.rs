//! `patch import` of a quilt series.

use super::*;
use crate::support::server::Server;

fn import(demo: &Demo, files: &[(&str, impl AsRef<[u8]>)]) -> Run {
    lay_out(&tree_of(files), &demo.scratch("debian"));
    demo.patch("import", &["../debian/series"])
}

#[test]
fn a_series_comes_over_byte_for_byte() {
    let indexed =
        change("n.txt", 5, "five").replace("a/", "demo-0.9.orig/").replace("b/", "demo-0.9/");
    let commit = |subject, diff| {
        format!("From: Test Author <author@example.org>\nSubject: {subject}\n\n{diff}")
    };
    let files = [
        ("series", "# Spelling\nsub/five.diff\n\n#off.diff\nbare.diff -p0 # no prefix\nundo.diff -R\ntwo.patch\n".into()),
        ("sub/five.diff", format!("Index: demo-0.9/n.txt\n=====\n{}", indexed.replace("-4,3 +4,3", "-14,3 +14,3"))),
        ("off.diff", change("n.txt", 7, "seven")),
        ("bare.diff", change("src/m.txt", 3, "three").replace(" a/", " ").replace(" b/", " ")),
        ("undo.diff", change("n.txt", 12, "12").replace("-12\n", "-twelve\n")),
        ("two.patch", commit("One", change("n.txt", 20, "x")) + &commit("Two", change("n.txt", 20, "y").replace("-20\n", "-x\n"))),
    ];
    let demo = Demo::numbered(&[]);
    import(&demo, &files).succeeds();
    assert_eq!(demo.stack(), tree_of(&files));
    assert_eq!(demo.built()["n.txt"].1, numbers(30, &[(5, "five"), (12, "twelve"), (20, "y")]));
    assert_eq!(demo.built(), demo.pushed());

    import(&demo, &files).exits(0, &["present"]);
    assert_eq!(demo.stack(), tree_of(&files));

    demo.clear();
    let windows = |text: &String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    import(&demo, &files.each_ref().map(|(name, text)| (*name, windows(text)))).succeeds();
    assert_eq!(demo.stack(), tree_of(&files));
}

#[test]
fn an_entry_that_is_upstream_is_kept_with_a_warning() {
    let (demo, there) = (Demo::numbered(&[]), change("n.txt", 5, "5").replace("-5\n", "-old\n"));
    let partly = there.clone() + &change("src/m.txt", 5, "five");
    let files = [("series", "a.diff\nb.diff\n"), ("a.diff", &there), ("b.diff", &partly)];
    import(&demo, &files).exits(0, &["warning: a.diff is already applied", "warning: b.diff"]);
    assert_eq!(demo.stack(), tree_of(&files));
}

#[test]
fn a_damaged_entry_stays_one_entry_with_its_commits_apart() {
    let demo = Demo::numbered(&[]);
    let commits = [(5, "five"), (9, "nine")]
        .map(|(at, new)| format!("Subject: Spell {new}\n\n{}", change("n.txt", at, new)));
    import(
        &demo,
        &[("series", "a.diff # why\n"), ("a.diff", &damage::collapsed(&commits.concat()))],
    )
    .succeeds();
    assert_eq!(demo.read(&format!("{STACK}/series")), "a.diff # why\n");
    assert_eq!(demo.read(&format!("{STACK}/a.diff")).matches("Subject: ").count(), 2);
    assert_eq!(demo.pushed()["n.txt"].1, numbers(30, &[(5, "five"), (9, "nine")]));
}

#[test]
fn one_bad_entry_stops_the_whole_series() {
    let demo = Demo::numbered(&[("own.diff", &change("n.txt", 20, "twenty"))]);
    let (before, good) = (demo.stack(), change("n.txt", 5, "five"));
    let mail = "Content-Transfer-Encoding: base64\n\n!!!\n".to_owned();
    let misfit = change("n.txt", 9, "nine").replace("-9\n", "-gone\n");
    for (second, cause) in [
        ("misfit.diff", "series:2: misfit.diff: line 3: hunk 1 of n.txt"),
        ("mail.eml", "series:2: mail.eml: the mail's encoding is damaged"),
        ("missing.diff", "series:2: missing.diff"),
        ("good.diff", "series:2: `good.diff` is already on line 1"),
        ("../good.diff", "series:2: \"../good.diff\" is not a path inside"),
        ("own.diff", "series:2: own.diff: the stack has another file of this name"),
    ] {
        let series = format!("good.diff\n{second}\n");
        let files = [
            ("series", &series),
            ("good.diff", &good),
            ("mail.eml", &mail),
            ("misfit.diff", &misfit),
            ("own.diff", &misfit),
        ];
        import(&demo, &files).refuses(&[cause]);
        assert_eq!(demo.stack(), before);
    }
}

#[test]
fn a_series_may_be_at_a_url() {
    let (demo, patch) = (Demo::numbered(&[]), change("n.txt", 5, "five"));
    let files = [("series", "sub/a.diff\n"), ("sub/a.diff", &patch)];
    let server =
        Server::of_files(files.map(|(name, text)| (format!("/p/{name}"), text.into())).into());
    demo.patch("import", &[&format!("{}/p/series", server.url)]).succeeds();
    assert_eq!(demo.stack(), tree_of(&files));
}

#[test]
fn an_entry_s_url_is_escaped_and_has_the_series_query() {
    let (demo, patch) = (Demo::numbered(&[]), change("n.txt", 5, "five"));
    let server = Server::of_files(vec![
        ("/series?h=stable".into(), "bug#1.diff\n".into()),
        ("/bug%231.diff?h=stable".into(), patch.clone().into()),
    ]);
    demo.patch("import", &[&format!("{}/series?h=stable", server.url)]).succeeds();
    assert_eq!(demo.read(&format!("{STACK}/bug#1.diff")), patch);
}

#[test]
fn two_series_that_were_joined_may_each_have_a_byte_order_mark() {
    let demo = Demo::numbered(&[]);
    let (five, nine) = (change("n.txt", 5, "five"), change("n.txt", 9, "nine"));
    let series = "\u{feff}a.diff\n\u{feff}# More\nb.diff\n";
    import(&demo, &[("series", series), ("a.diff", &five), ("b.diff", &nine)]).succeeds();
    assert_eq!(demo.pushed()["n.txt"].1, numbers(30, &[(5, "five"), (9, "nine")]));
}

#[test]
fn no_entry_is_stored_that_would_make_the_stack_unreadable() {
    let (demo, five) = (Demo::numbered(&[]), change("n.txt", 5, "five"));
    let there = damage::quoted(&change("n.txt", 9, "9").replace("-9\n", "-old\n"));
    import(&demo, &[("series", "a\nb\n"), ("a", &five), ("b", &there)]).exits(0, &["left out"]);
    assert_eq!(demo.stack(), tree_of(&[("series", "a\n"), ("a", &five)]));
    let idle = damage::quoted(&change("n.txt", 9, "9"));
    import(&demo, &[("series", "c\n"), ("c", &idle)]).refuses(&["changes nothing"]);
}

#[test]
fn a_kill_while_the_new_stack_is_written_leaves_the_old() {
    let demo = Demo::numbered(&[("own.diff", &change("n.txt", 20, "twenty"))]);
    let new =
        |at| (format!("{at}.diff"), format!("--- /dev/null\n+++ b/f{at}\n@@ -0,0 +1 @@\n+x\n"));
    let mut files: Vec<_> = (0..300).map(new).collect();
    files.push(("series".into(), files.iter().map(|it| format!("{}\n", it.0)).collect()));
    let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text)).collect();
    lay_out(&tree_of(&files), &demo.scratch("debian"));
    let before = demo.stack();
    // The kernel kills a process that writes past this limit, as only the new series does.
    let limited = ["prlimit", "--fsize=2000", "--core=0"];
    let import = ["patch", "import", "demo", "../debian"];
    let killed = crate::support::Run::of(&mut demo.under(&limited, &import));
    assert_eq!(killed.code, None, "{killed:?}");
    assert!(demo.dir.join("patches/demo/.oxcart-new/1.diff").exists());
    assert_eq!(demo.stack(), before);
    demo.patch("import", &["../debian"]).succeeds();
    assert_eq!(demo.stack().len(), 302);
}
