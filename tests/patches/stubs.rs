//! Lines that name a change which the patch does not carry.

use super::doubts::numbered;
use super::*;

#[test]
fn what_a_diff_names_but_does_not_carry_stops_the_import() {
    let (demo, after) = (Demo::numbered(&[]), numbered(&[(5, "five")]));
    let fix = change("n.txt", 5, "five");
    let stubs = [
        "Only in b: new.c\n",
        "Only in a/src: m.txt\n",
        "Only in a: src\n",
        "Seulement dans b/src : new.c\n",
        "Binary files a/x.png and b/x.png differ\n",
        "Symbolic links a/l and b/l differ\n",
        "Common subdirectories: a/src and b/src\n",
        "File a/t is a regular file while file b/t is a directory\n",
        "diff -r 0123456789ab -r ba9876543210 x.png\nBinary file x.png has changed\n",
        "diff --git a/x.png b/x.png\nnew file mode 100644\nBinary file x.png has changed\n",
        "=== renamed file 'src/m.txt' => 'm.txt'\n",
        "diff --git a/src b/src\nindex 1234567..89abcde 160000\n",
    ];
    for (stub, comes_first) in stubs.into_iter().zip([true, false].into_iter().cycle()) {
        let (text, line) =
            if comes_first { (stub.to_owned() + &fix, 1) } else { (fix.clone() + stub, 8) };
        demo.stops(&text, &format!("line {line}: `{}`", stub.lines().next().unwrap()), &after);
    }
    for harmless in ["Only in a/src: m.o\n", "Only in b: n.txt.orig\n", "Only in tests: a crash\n"]
    {
        demo.gives(&format!("{harmless}{fix}"), &after);
    }
}

#[test]
fn subversions_modes_and_links_are_carried_and_its_stubs_stop() {
    let (demo, mut after) = (Demo::numbered(&[]), numbered(&[(5, "five")]));
    let index = |name: &str| format!("Index: {name}\n{}\n", "=".repeat(67));
    let head = |name: &str, old: &str| {
        format!("{}--- {name}\t({old})\n+++ {name}\t(working copy)\n", index(name))
    };
    let set = |name: &str, property: &str| {
        format!(
            "\nProperty changes on: {name}\n{}\nAdded: svn:{property}\n## -0,0 +1 ##\n+*\n\
             \\ No newline at end of property\n",
            "_".repeat(67)
        )
    };
    let fix = head("n.txt", "revision 1") + "@@ -4,3 +4,3 @@\n 4\n-5\n+five\n 6\n";
    let binary = index("x.png") + "Cannot display: file marked as a binary type.\n";
    let externals = head(".", "revision 1") + &set(".", "externals");
    for (stub, cause) in [(index("moved.c"), "moved"), (binary, "binary"), (externals, "externals")]
    {
        demo.stops(&format!("{stub}{fix}"), cause, &after);
        demo.stops(&format!("{fix}{stub}"), cause, &after);
    }
    let link = "@@ -0,0 +1 @@\n+link n.txt\n\\ No newline at end of file\n";
    let all = [
        head("link", "nonexistent") + link + &set("link", "special"),
        fix + &set("n.txt", "executable"),
        head("src/m.txt", "revision 1") + &set("src/m.txt", "executable"),
        head(".", "revision 1") + &set(".", "ignore"),
    ];
    after.values_mut().for_each(|file| file.0 = Mode::Executable);
    after.insert("link".into(), (Mode::Symlink, "n.txt".into()));
    demo.gives(&all.concat(), &after);
}

#[test]
fn a_recursive_diff_is_understood_whatever_its_folders_and_language() {
    let (demo, after) = (Demo::numbered(&[]), numbered(&[(5, "five")]));
    let fix = |old: &str, new: &str| {
        let diff = change("X", 5, "five").replace("a/X", old).replace("b/X", new);
        format!("diff -ru {old} {new}\n{diff}")
    };
    for (old, new, stub) in [
        ("../old/n.txt", "./n.txt", "Only in ../old/src: m.txt"),
        ("x/y/old/n.txt", "new/n.txt", "Only in x/y/old/src: m.txt"),
        ("old/n.txt", "\"my copy/n.txt\"", "Only in my copy/src: new.c"),
        ("old/n.txt", "\"my copy/n.txt\"", "Only in 'my copy': new.c"),
        ("old/n.txt", "new/n.txt", "Bin\u{e4}rdateien old/x.png und new/x.png sind verschieden."),
        ("old/n.txt", "new/n.txt", "Tylko w new: new.c"),
        ("old/n.txt", "new/n.txt", "5c5\n< 5\n---\n> five"),
    ] {
        let cause = stub.lines().next().unwrap();
        demo.stops(&format!("{}{stub}\n", fix(old, new)), cause, &after);
        demo.stops(&format!("{stub}\n{}", fix(old, new)), cause, &after);
    }
    demo.gives(&(fix("../old/n.txt", "./n.txt") + "Only in ../old/src: m.o\n"), &after);
}

#[test]
fn a_stack_that_was_made_by_hand_stops_where_an_import_does() {
    let fix = change("n.txt", 5, "five");
    let property = format!("Property changes on: n.txt\n{}\n", "_".repeat(67));
    for (lead, stub, rest) in [
        ("", "Only in b/src: new.c", ""),
        ("", "Only in a/src: m.txt", ""),
        (&property[..], "Added: svn:executable", "## -0,0 +1 ##\n+*\n"),
        ("", "Binary file x.png has changed", ""),
        ("Index: b/src/m.txt\n", "5c5", "< 5\n---\n> five\n"),
    ] {
        let demo = Demo::numbered(&[("a.diff", &format!("{fix}{lead}{stub}\n{rest}"))]);
        let export = demo.patch("export", &["--format", "debian"]);
        for run in [demo.build(), demo.patch("check", &[]), export, demo.bump_to(&demo.source)] {
            run.refuses(&["series:1: a.diff: line ", stub]);
        }
        demo.patch("edit", &[]).succeeds();
    }
    let second = format!("Subject: Nine\n\nOnly in b: x\n---\n{}", change("n.txt", 9, "nine"));
    let demo = Demo::numbered(&[("a.diff", &format!("{fix}Only in a/src: m.o\n{second}"))]);
    assert_eq!(demo.build_tree(), numbered(&[(5, "five"), (9, "nine")]));
}
