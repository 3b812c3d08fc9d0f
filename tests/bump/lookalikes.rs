//! A patch is dropped only if upstream's lines do what its own do.

use super::together::{carry, text};
use super::*;

#[test]
fn lines_that_only_look_like_the_patch_s_stop() {
    let check = ["a `copy(n);` b", "a `check(n, 8);``copy(n);` b"];
    let in_loop = ["a `for x in y:``  use(x)` b", "a `for x in y:``  use(x)``  free(x)` b"];
    let cases = [
        ("a.c", check, "a `// Later: check(n, 8);``copy(n);` b"),
        ("a.c", check, "a `/*``check(n, 8);``*/``copy(n);` b"),
        ("a.c", check, "a `#if SLOW``check(n, 8);``#endif``copy(n);` b"),
        ("a.c", check, "a `if (slow) check(n, 8);``copy(n);` b"),
        ("a.c", check, "a `if (slow)``  check(n, 8);``copy(n);` b"),
        ("a.c", check, "a `new();``copy(n);``check(n, 8);` b"),
        ("a.c", check, "a `copy(n, 1);``check(n, 8);` b"),
        ("a.py", in_loop, "a `for x in y:``  use(x)``free(x)` b"),
        ("a.sh", ["a `rm old` b", "a `rm -r dir/ x` b"], "a `rm -r dir/x` b"),
        ("a.c", ["a `f(1);` b", "a `f(\", \");` b"], "a `f(\",\");` b"),
    ];
    for (file, [old, patched], new) in cases {
        carry(file, [old, patched, new]).1.exits(3, &["lines like the patch's"]);
    }
}

#[test]
fn the_same_code_in_another_layout_is_dropped() {
    let old = "`f() {` a b `}`";
    let patched = "`f() {` a `if (n) {``  check(n, 8);``}` b `}`";
    for new in [
        "`f() {` a `// Why.``if (n) {``  check(n,``        8);``}` b `}`",
        "`g() {` a `first();``if (n) {``  log(n);``  check(n, 8);``}` b `}`",
        "`f() {``#if NEW` a `if (n)``{``  check(n, 8);``}` b `#endif``}`",
    ] {
        carry("a.c", [old, patched, new]).1.exits(0, &["dropped"]);
    }
}

#[test]
fn a_guard_is_upstream_only_if_it_ends_where_the_patch_s_does() {
    let (old, patched) = ("a b c d", "a `#if X` b `#endif` c d");
    let with_branch = "a `#if X` b `#else``other();``#endif` c d";
    carry("a.c", [old, patched, with_branch]).1.exits(0, &["dropped"]);
    let longer = "a `#if X` b `#if Y``other();``#endif` c `#endif` d";
    carry("a.c", [old, patched, longer]).1.exits(3, &[]);
}

#[test]
fn the_same_lines_under_another_condition_are_not_the_patch() {
    let (old, new) = ("a b `#if W` c `#endif`", "a b `#if W` c `#include <x.h>``#endif`");
    let (project, run) = carry("a.c", [old, "a `#include <x.h>` b `#if W` c `#endif`", new]);
    run.succeeds();
    let result = pushed(&project, "2.0", &[("a.c", &text(new))]);
    assert_eq!(result["a.c"].matches("x.h").count(), 2);

    for (file, layout) in [
        ("Makefile", "`ifdef ARM` a ONE b `endif``ifdef X86` c TWO d `endif`"),
        ("a.ini", "`[arm]` a ONE b `[x86]` c TWO d"),
        ("a.sh", "a ONE b c TWO d"),
    ] {
        let with = |one, two| layout.replace("ONE", one).replace("TWO", two);
        let flags = "`pic=1``lto=0`";
        let versions = [with("", ""), with(flags, ""), with("", flags)];
        carry(file, versions.each_ref().map(String::as_str)).1.exits(3, &["twice"]);
    }
}

#[test]
fn a_hunk_does_not_go_to_a_twin_of_its_function() {
    let ours = edited(&[("step_10(", "ours(")]);
    let theirs = edited(&[("step_10(", "theirs(")]);
    for (file, head, end) in [
        ("a.c", "int NAME(void)\n{\n", "}\n"),
        ("a.py", " def NAME(self):\n", ""),
        ("CMakeLists.txt", "if(NAME)\n", "endif()\n"),
    ] {
        let [arm, x86] =
            ["arm", "x86"].map(|name| move |body: &str| head.replace("NAME", name) + body + end);
        let (body, both) = (lines(), arm(&lines()) + &x86(&lines()));
        let cases = [
            // Upstream changes the line and adds a twin, fixes only its twin, or deletes the function.
            (arm(&body), arm(&ours), x86(&body) + &arm(&theirs)),
            (arm(&body), arm(&ours), x86(&ours) + &arm(&theirs)),
            (both, arm(&ours) + &x86(&body), x86(&body)),
        ];
        for (old, patched, new) in cases {
            let project =
                demo(&[(file, &old)], &[("x.patch", &patch(&[(file, &old)], &[(file, &patched)]))]);
            bump(&project, "2.0", &[(file, &new)], &["--dry-run"]).exits(3, &[]);
        }
    }
}

#[test]
fn a_backport_that_upstream_has_mended_does_not_land_twice() {
    let versions = ["a b c", "a x `bug();` y b c", "a b x `mended();` y c"];
    carry("a.c", versions).1.exits(3, &["would land twice"]);
}

#[test]
fn a_removal_stops_if_upstream_only_moved_the_thing() {
    let (old, patched) = ("a `flags('-Wall')` b `flags('-msse4')` c", "a `flags('-Wall')` b c");
    for new in ["a `flags('-Wall', '-msse4')` b c", "a `flags('-Wall')` b c `x.add('-msse4')`"] {
        carry("meson.build", [old, patched, new]).1.exits(3, &["removes `msse4`"]);
    }
    // A comment that names the thing does not bring it back.
    let new = "`# No -msse4 here.` a `flags('-Wall')` b c";
    carry("meson.build", [old, patched, new]).1.exits(0, &["dropped"]);

    let [old, patched] = [old, patched].map(text);
    let ours = patch(&[("meson.build", &old)], &[("meson.build", &patched)]);
    let project = demo(&[("meson.build", &old)], &[("x.patch", &ours)]);
    let new = [("meson.build", &patched[..]), ("x86/meson.build", "  flags('-msse4')\n")];
    bump(&project, "2.0", &new, &[]).exits(3, &["to a new file", "x86/meson.build:1"]);
}
