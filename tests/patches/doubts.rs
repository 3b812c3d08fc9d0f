//! An import is its author's change, or it stops, and one command accepts what it laid out.

use super::damage::{LAYERS, collapsed, packaged, quoted, unindexed};
use super::*;

fn file(text: &str) -> Snapshot {
    tree_of(&[("f.c", text)])
}

pub fn commit(trees: &[&Snapshot], options: &[&str]) -> String {
    String::from_utf8(format_patch(trees, options)).unwrap()
}

/// The source of [`Demo::numbered`], with these lines of `n.txt` changed.
pub fn numbered(changed: &[(usize, &str)]) -> Snapshot {
    tree_of(&[("n.txt", numbers(30, changed)), ("src/m.txt", numbers(30, &[]))])
}

fn unsigned(patch: &str) -> &str {
    &patch[..patch.rfind("-- \n").unwrap()]
}

fn function(name: &str, call: &str) -> String {
    format!(
        "int {name}(void)\n{{\n\tlock();\n\tprepare();\n\tcheck();\n\t{call}();\n\tfinish();\n\
         \tunlock();\n\treturn 0;\n}}\n\n"
    )
}

impl Demo {
    /// Imports `text` as a file and as the one entry of a series, and shows `check` each run.
    fn both_ways(&self, text: &str, check: impl Fn(Run)) {
        self.write("given/series", "fix.patch\n");
        self.write("given/fix.patch", text);
        for given in ["given/fix.patch", "given/series"] {
            self.clear();
            check(self.patch("import", &[given]));
        }
    }

    #[track_caller]
    pub(super) fn gives(&self, text: &str, after: &Snapshot) {
        self.both_ways(text, |run| {
            run.succeeds();
            assert_eq!([&self.pushed(), &self.built()], [after; 2], "{text}");
        });
    }

    /// Checks that `run` stopped with nothing stored, then runs the command in its hint.
    #[track_caller]
    pub(super) fn accept_without_building(&self, run: &Run, causes: &[&str]) {
        run.exits(3, causes);
        assert!(self.stack().is_empty());
        let command =
            run.stderr.rsplit_once("`oxcart ").unwrap().1.trim_end().trim_end_matches('`');
        let words = shlex::split(command).unwrap();
        self.run(&Vec::from_iter(words.iter().map(String::as_str))).succeeds();
    }

    /// The same, and returns what quilt and a build then make of the source.
    #[track_caller]
    pub(super) fn accept(&self, run: &Run, causes: &[&str]) -> Snapshot {
        self.accept_without_building(run, causes);
        assert_eq!(self.built(), self.pushed());
        self.built()
    }

    #[track_caller]
    pub(super) fn stops(&self, text: &str, cause: &str, laid_out: &Snapshot) {
        self.both_ways(text, |run| assert_eq!(self.accept(&run, &[cause]), *laid_out, "{text}"));
    }
}

#[test]
fn a_removal_is_not_taken_as_applied() {
    let text = |without: &str| format!("new\nlines\n{}", numbers(9, &[])).replace(without, "");
    let demo = Demo::of(&file(&text("none")));
    let removal = "--- a/f.c\n+++ b/f.c\n@@ -5,2 +4,0 @@\n-5\n-6\n";
    demo.gives(removal, &file(&text("5\n6\n")));
    demo.gives(&removal.replace("-6", "-  6"), &file(&text("5\n6\n")));
    demo.clear();
    demo.import(removal.replace("-6", "-six")).refuses(&["no line `six`"]);
}

#[test]
fn a_patch_that_is_partly_applied_is_laid_out_without_that_part() {
    let demo = Demo::of(&numbered(&[(5, "five")]));
    let run = demo.import(change("n.txt", 5, "five") + "@@ -8,3 +8,3 @@\n 8\n-9\n+nine\n 10\n");
    assert_eq!(demo.accept(&run, &["already applied"]), numbered(&[(5, "five"), (9, "nine")]));
}

#[test]
fn a_hunk_does_not_land_on_a_twin_of_its_function() {
    let [a, b] = ["a", "b"].map(|name| function(name, "old"));
    let (before, after) = (file(&(a.clone() + &b)), file(&(function("a", "new") + &b)));
    let patch = commit(&[&before, &after], &[]);
    for text in [collapsed(&patch), patch.clone()] {
        // Upstream changed the function in another way, or deleted it.
        for first in [function("a", "other"), String::new()] {
            let laid_out = file(&(first.clone() + &function("b", "new")));
            Demo::of(&file(&(first + &b))).stops(&text, "made for `a`, but fits in `b`", &laid_out);
        }
        Demo::of(&after).import(&text).refuses(&["already applied"]);
    }
    Demo::of(&after).both_ways(&patch, |run| assert!(!run.stdout.contains("imported")));
    Demo::of(&file(&(b.clone() + &a))).gives(&patch, &file(&(b + &function("a", "new"))));
}

#[test]
fn a_hunk_that_fits_several_places_needs_a_line_number_that_holds() {
    let block = "open\nold\nclose\n";
    let hunk = |at| format!("@@ -{at},3 +{at},3 @@\n open\n-old\n+new\n close\n");
    let demo = Demo::of(&file(&format!("x\ntop\n1\n{block}2\n{block}")));
    let result = |top| file(&format!("x\n{top}\n1\n{block}2\nopen\nnew\nclose\n"));
    let names = "--- a/f.c\n+++ b/f.c\n";
    demo.gives(&format!("{names}{}", hunk(8)), &result("top"));
    demo.stops(&format!("{names}{}", hunk(9)), "fits 2 places", &result("top"));
    let shifted_alike = format!("{names}@@ -2,3 +2,3 @@\n x\n-top\n+TOP\n 1\n{}", hunk(9));
    demo.gives(&shifted_alike, &result("TOP"));
}

#[test]
fn a_guess_stands_or_falls_by_the_index_line() {
    let before = "void f(void)\n{\n\tputs(\"x\");\n\tputs(\"y\");\n}\n";
    let with = |lines: &str| file(&before.replace("\tputs(\"y", &format!("{lines}\tputs(\"y")));
    let demo = Demo::of(&file(before));
    let page = |after: &Snapshot| collapsed(&commit(&[&demo.source, after], &[]));
    for lines in ["\tg(a,\n\t\t\t   b);\n", "out:\n\tg();\n", "\t\ta();\n\tb();\n\t\tc();\n"] {
        demo.gives(&page(&with(lines)), &with(lines));
    }
    let (wide, narrow) = (with("\tputs(\"a   b\");\n"), with("\tputs(\"a b\");\n"));
    demo.gives(&page(&narrow), &narrow);
    demo.stops(&page(&wide), "`index` line", &narrow);
    demo.stops(&unindexed(&page(&wide)), "a string on line 4", &narrow);
    demo.gives(&unindexed(&page(&with("\tg(); /* \"a b\" */\n"))), &with("\tg(); /* \"a b\" */\n"));

    // The correction of a layout disagrees with its `index` line too.
    demo.clear();
    files::remove(&demo.dir.join("target")).unwrap();
    let run = demo.import(page(&wide));
    demo.edit("target/import/fix.patch", "a b", "a   b");
    demo.import(page(&wide)).exits(3, &["target/import/2/fix.patch"]);
    assert_eq!(demo.accept(&run, &[]), wide);
}

#[test]
fn the_index_line_finds_a_style_that_the_file_does_not_show() {
    let before = "int a;\n\nvoid f(void) {\n}\n";
    let body = "   if (a) {\n      for (;;) {\n         g();\n      }\n   }\n";
    let (demo, after) = (Demo::of(&file(before)), file(&before.replace('}', &format!("{body}}}"))));
    demo.gives(&collapsed(&commit(&[&demo.source, &after], &[])), &after);
}

#[test]
fn a_patch_that_applies_may_still_be_disproved() {
    let demo = Demo::numbered(&[]);
    let two = commit(&[&demo.source, &numbered(&[(5, "a  b"), (25, "c")])], &["--no-stat"]);
    let run = demo.import(&two[..two.rfind("@@ -").unwrap()]);
    assert_eq!(demo.accept(&run, &["`index` line"]), numbered(&[(5, "a  b")]));
    demo.clear();
    demo.import(quoted(&two.replace("a  b", "a b"))).exits(3, &["`index` line"]);
    demo.gives(&two.replace("+c", "+edited"), &numbered(&[(5, "a  b"), (25, "edited")]));
}

#[test]
fn a_diff_in_the_message_is_not_applied() {
    let (demo, after) = (Demo::numbered(&[]), numbered(&[(5, "five")]));
    let plain = change("src/m.txt", 9, "debug");
    for shown in [format!("diff --git a/src/m.txt b/src/m.txt\n{plain}"), plain.clone()] {
        let reason = format!("To see it:\n\n{shown}\nThat is all.\n");
        let with =
            |options| commit(&[&demo.source, &after], options).replace("The reason.\n", &reason);
        demo.gives(&with(&[]), &after);
        assert!(demo.read(&format!("{STACK}/fix.patch")).contains("+debug\n"));
        demo.stops(&with(&["--no-stat"]), "part of the message", &after);
    }
    let other = commit(&[&demo.source, &numbered(&[(20, "x")])], &[]);
    let whole_mail = &other[other.find("From: ").unwrap()..];
    let patch = commit(&[&demo.source, &after], &[]);
    demo.stops(&patch.replace("The reason.\n", whole_mail), "part of the message", &after);
    demo.gives(&patch.replace("The reason.", "Binary files a/out and b/out differ"), &after);
    let dep3 = format!("Description: Spell\n\n{plain}---\n{}", change("n.txt", 5, "five"));
    demo.stops(&dep3, "line 5: this diff seems", &after);
    let mbox = commit(&[&demo.source, &after], &["--cover-letter"]);
    demo.gives(&mbox.replace("*** BLURB HERE ***", &format!("Interdiff:\n{plain}")), &after);
}

#[test]
fn a_diff_after_the_signature_stops_the_import() {
    let (demo, five) = (Demo::numbered(&[]), numbered(&[(5, "five")]));
    let (both, plain) = (numbered(&[(5, "five"), (20, "x")]), change("n.txt", 20, "x"));
    let cause = "after the mail's signature";
    for options in [&[][..], &["--no-stat"], &["--signature=Test Author"]] {
        let mail = commit(&[&demo.source, &five], options);
        for lead in ["", "diff --git a/n.txt b/n.txt\n", "I tested it with this:\n\n"] {
            demo.stops(&format!("{mail}{lead}{plain}"), cause, &both);
        }
        demo.gives(&format!("{mail}Subject: Another\n\n{plain}"), &both);
    }
    let empty = commit(&[&demo.source, &demo.source], &["--always"]);
    demo.stops(&(empty + &plain), cause, &numbered(&[(20, "x")]));
    let pasted = format!("Subject: Fix\n\nSee below.\n-- \nTest Author\n\n{plain}");
    demo.gives(&pasted, &numbered(&[(20, "x")]));

    // This `-- ` is a removed line.
    let demo = Demo::of(&tree_of(&[("a", "1\n- \n"), ("b", "1\n")]));
    let after = tree_of(&[("a", "1\n"), ("b", "2\n")]);
    demo.gives(&commit(&[&demo.source, &after], &[]), &after);
}

#[test]
fn a_diff_in_the_message_of_an_empty_commit_stops_the_import() {
    let (demo, five) = (Demo::numbered(&[]), numbered(&[(5, "five")]));
    let (plain, cause) = (change("n.txt", 5, "five"), "message of an empty commit");
    let in_gits_form = format!("diff --git a/n.txt b/n.txt\n{plain}");
    let empty = commit(&[&demo.source, &demo.source], &["--always"]);
    for shown in [&plain, &in_gits_form] {
        let mail = empty.replace("The reason.\n", &format!("To see it:\n\n{shown}"));
        demo.stops(&mail, cause, &five);
        demo.stops(unsigned(&mail), cause, &five);
    }
    let header = &empty[..empty.find("The reason").unwrap()];
    demo.stops(&format!("{header}{plain}-- \n2.47.3\n"), cause, &five);
    // quilt's refresh of a mail, and git's own forms.
    demo.gives(&format!("{header}{plain}"), &five);
    for end in ["", "-- \n2.47.3\n", "\nbase-commit: 1234567\n-- \n2.47.3\n"] {
        demo.gives(&format!("{header}{in_gits_form}{end}"), &five);
    }
}

#[test]
fn one_command_accepts_a_whole_import() {
    let demo = Demo::numbered(&[]);
    demo.write("a.diff", change("n.txt", 5, "five"));
    demo.write("b.diff", change("n.txt", 9, "nine") + "Only in b: new.c\n");
    demo.write("more/series", "# Why\nc.diff -p0\n");
    demo.write("more/c.diff", change("n.txt", 20, "x").replace(" a/", " ").replace(" b/", " "));
    let run = demo.patch("import", &["a.diff", "b.diff", "more"]);
    let all = numbered(&[(5, "five"), (9, "nine"), (20, "x")]);
    assert_eq!(demo.accept(&run, &["b.diff: line 8"]), all);
    assert_eq!(demo.read(&format!("{STACK}/series")), "a.diff\nb.diff\n# Why\nc.diff -p0\n");
}

#[test]
fn errors_count_lines_in_the_users_file() {
    let demo = Demo::numbered(&[]);
    let trees = [&[][..], &[(5, "five")], &[(5, "FIVE")]].map(numbered);
    let mbox = commit(&trees.each_ref(), &[]).replace("-five", "-gone");
    let layers = LAYERS.iter().filter(|(name, _)| *name != "quoted-printable");
    for (name, damage) in layers.chain(&[("collapsed", collapsed as damage::Damage)]) {
        let text = damage(&mbox);
        let line = text.lines().zip(1..).filter(|(line, _)| line.contains("@@ -2,7")).last();
        let place = line.map_or("of the decoded patch".into(), |(_, at)| format!("line {at}"));
        let run = demo.import(&text);
        assert!(run.stderr.contains(&format!("{place}: hunk 1")), "{name}: {}", run.stderr);
    }
    let headless = quoted("Subject: Fix\n\n@@ -4,3 +4,3 @@\n 4\n-5\n+five\n 6\n");
    demo.import(headless).refuses(&["line 4: this hunk has no"]);
}

#[test]
fn gerrits_base64_is_decoded() {
    let (demo, after) = (Demo::numbered(&[]), numbered(&[(5, "five")]));
    let wrapped = damage::base64(&commit(&[&demo.source, &after], &[]));
    demo.gives(&wrapped, &after);
    demo.gives(&wrapped.replace('\n', ""), &after);
}

#[test]
fn commits_that_change_no_file_are_reported_and_left_out() {
    let (demo, five, both) =
        (Demo::numbered(&[]), numbered(&[(5, "five")]), numbered(&[(5, "five"), (9, "nine")]));
    let trees = [&demo.source, &five, &five, &both, &both];
    for options in [&["--always"][..], &["--always", "--no-numbered"]] {
        let mbox = commit(&trees, options);
        demo.gives(&mbox, &both);
        demo.clear();
        assert_eq!(demo.import(&mbox).succeeds().stdout.matches("empty ").count(), 2);
    }
    let mbox = commit(&trees[..4], &["--always", "--no-numbered"]);
    demo.clear();
    demo.import(&mbox[..mbox.rfind("diff --git").unwrap()]).refuses(&["3 of 3: it holds no diff"]);

    let submodule = "diff --git a/lib b/lib\nindex 1234567..89abcde 160000\n--- a/lib\n+++ b/lib\n\
         @@ -1 +1 @@\n-Subproject commit 1234567\n+Subproject commit 89abcde\n";
    demo.import(submodule).refuses(&["changes no file"]);
    let fix = commit(&[&demo.source, &five], &[]);
    for lines in [submodule, "Submodule lib 1234567..89abcde:\n  > A fix\n"] {
        demo.gives(&fix.replace("diff --git", &format!("{lines}diff --git")), &five);
    }
    demo.gives(&(change("n.txt", 5, "five") + &submodule[submodule.find("---").unwrap()..]), &five);
}

#[test]
fn a_stale_diffstat_is_told_from_a_cut() {
    let (demo, five) = (Demo::numbered(&[]), numbered(&[(5, "five")]));
    let with = |name: &str| five.clone().into_iter().chain(tree_of(&[(name, "x\n")])).collect();
    let [first, last] = ["ChangeLog", "tests"].map(|it| commit(&[&demo.source, &with(it)], &[]));
    let (start, fix) = (first.find("diff --git").unwrap(), first.rfind("diff --git").unwrap());
    demo.gives(&[&first[..start], unsigned(&first[fix..])].concat(), &five);
    let cut = &last[..last.rfind("diff --git").unwrap()];
    demo.gives(&format!("{cut}-- \n2.47.3\n"), &five);
    demo.gives(&cut.replace("2 files", "7 files"), &five);
    demo.clear();
    assert_eq!(demo.accept(&demo.import(cut), &["truncated", "2 files"]), five);
}

#[test]
fn a_commit_that_only_adds_a_patch_file() {
    let (demo, five) = (Demo::numbered(&[]), numbered(&[(5, "five")]));
    let (ours, foreign) = (change("n.txt", 5, "five"), change("zlib.c", 5, "five"));
    let adding = |path: &str, inner: &str| -> Snapshot {
        demo.source.clone().into_iter().chain(tree_of(&[(path, inner)])).collect()
    };
    let import = |tree: &Snapshot| {
        demo.clear();
        demo.import(commit(&[&demo.source, tree], &[]))
    };
    for tree in [adding("ci/zlib.patch", &foreign), adding("src/x.patch", &ours)] {
        import(&tree).succeeds();
        assert_eq!(demo.pushed(), tree);
    }
    import(&adding("package/demo/x.patch", &ours)).succeeds();
    assert_eq!(demo.pushed(), five);
    assert_eq!(demo.accept(&import(&adding("x.patch", &ours)), &["taken for a package's"]), five);
    demo.import(packaged(&foreign)).refuses(&["another project"]);
}

#[test]
fn a_patch_that_needs_fuzz_is_stored_exact() {
    let patch = commit(&[&numbered(&[]), &numbered(&[(9, "nine")])], &[]);
    let demo = Demo::of(&numbered(&[(6, "six"), (11, "eleven")]));
    demo.gives(&patch, &numbered(&[(6, "six"), (9, "nine"), (11, "eleven")]));
    let demo = Demo::of(&numbered(&[(6, "six"), (9, "nine")]));
    demo.import(&patch).refuses(&["already applied"]);
    let twice = numbers(12, &[(6, "six")]) + &numbers(12, &[(6, "SIX")]);
    Demo::of(&tree_of(&[("n.txt", twice)])).import(&patch).refuses(&["fits several places"]);
}
