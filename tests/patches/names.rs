//! Which files of the source an imported patch means.

use super::doubts::commit;
use super::*;

fn demo() -> Demo {
    Demo::of(&tree_of(&[("n.txt", numbers(30, &[])), ("t/old.t", "1\n".into())]))
}

fn with(demo: &Demo, path: &str, text: &str) -> Snapshot {
    demo.source.clone().into_iter().chain(tree_of(&[(path, text)])).collect()
}

fn svn(path: &str, old: &str) -> String {
    format!("Index: {path}\n{}\n--- {path}\t({old})\n+++ {path}\t(working copy)\n", "=".repeat(67))
}

#[test]
fn a_patch_that_only_adds_files_keeps_their_folders() {
    let (demo, hunk) = (demo(), "@@ -0,0 +1 @@\n+x\n");
    let plain = |name: &str| format!("--- /dev/null\n+++ {name}\n{hunk}");
    let by_git = |options| commit(&[&demo.source, &with(&demo, "compat/new.c", "x\n")], options);
    let epoch = "\t1970-01-01 00:00:00.000000000 +0000";
    for (patch, path) in [
        (svn("compat/new.c", "nonexistent") + hunk, "compat/new.c"),
        (svn("b/new.c", "revision 0") + hunk, "b/new.c"),
        (by_git(&["--no-prefix"]), "compat/new.c"),
        (by_git(&["--src-prefix=one/", "--dst-prefix=two/"]), "compat/new.c"),
        (format!("--- one/new.c{epoch}\n+++ two/new.c\n{hunk}"), "new.c"),
        (plain("t/new.t"), "t/new.t"),
        (plain("work/t/new.t"), "t/new.t"),
        (plain("b/compat/new.c"), "compat/new.c"),
        (plain("demo-1.0/new.c"), "new.c"),
    ] {
        demo.clear();
        demo.import(&patch).succeeds();
        assert_eq!(demo.pushed(), with(&demo, path, "x\n"), "{patch}");
    }
    demo.clear();
    demo.import(plain("compat/new.c")).exits(3, &["compat/new.c, which is taken to mean new.c"]);
}

#[test]
fn subversions_new_file_may_be_executable() {
    let property = format!("Property changes on: run\n{}\nAdded: svn:executable\n", "_".repeat(67));
    let (demo, head) = (demo(), svn("run", "nonexistent"));
    demo.import(format!("{head}@@ -0,0 +1 @@\n+#!/bin/sh\n\n{property}")).succeeds();
    assert_eq!(demo.pushed(), with(&demo, "run", "#!/bin/sh\n"));
}

#[test]
fn a_change_to_a_copy_is_not_made_to_its_original() {
    let (demo, hunk) = (demo(), "@@ -4,3 +4,3 @@\n 4\n-5\n+five\n 6\n");
    let by_svn = |path| svn(path, "revision 1") + hunk;
    for patch in [by_svn("t/n.txt"), by_svn("new/n.txt"), change("t/n.txt", 5, "five")] {
        demo.import(&patch).exits(3, &["/n.txt, which is taken to mean n.txt"]);
    }
    demo.import(by_svn("trunk/n.txt")).succeeds();
    assert_eq!(demo.pushed(), with(&demo, "n.txt", &numbers(30, &[(5, "five")])));
}
