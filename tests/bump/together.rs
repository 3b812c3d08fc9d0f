//! A patch's edits belong together, and what nests must still nest around the same code.

use super::*;

/// Four lines of code for each letter of `layout`. Text in backquotes is one line as it stands.
pub fn text(layout: &str) -> String {
    let block = |name: char| (1..=4).map(move |number| format!("run_{name}{number}()\n"));
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.chars().filter(|name| *name != ' ').flat_map(block).collect(),
        _ => format!("{part}\n"),
    };
    layout.split('`').enumerate().map(part).collect()
}

/// Starts the bump of a file from `old` to `new`, with a patch that makes `patched` of `old`.
pub fn carry(file: &str, [old, patched, new]: [&str; 3]) -> (Project, Run) {
    let [old, patched, new] = [old, patched, new].map(text);
    let project =
        demo(&[(file, &old)], &[("x.patch", &patch(&[(file, &old)], &[(file, &patched)]))]);
    let run = bump(&project, "2.0", &[(file, &new)], &[]);
    (project, run)
}

const PAIRS: [(&str, &str, &str); 6] = [
    ("a.c", "#ifndef SMALL", "#endif"),
    ("a.c", "if (big) {", "}"),
    ("a.sh", "if test -n \"$big\"; then", "fi"),
    ("CMakeLists.txt", "if(BIG)", "endif()"),
    ("a.xml", "<big>", "</big>"),
    ("a.unknown", "take_lock", "release_lock"),
];

#[test]
fn a_pair_holds_the_same_code_or_the_bump_stops() {
    for (file, open, close) in PAIRS {
        let patched = format!("a b `{open}` c d e `{close}` f g");
        // The ends change their order; code moves out; code moves in.
        for new in ["a e f d b c g", "a b c e f g d", "b c a d e f g"] {
            let is_known = file != "a.unknown" || new == "a e f d b c g";
            if is_known {
                carry(file, ["a b c d e f g", &patched, new]).1.exits(3, &[]);
            }
        }
        let (project, run) = carry(file, ["a b c d e f g", &patched, "x a b c d e f y g"]);
        run.succeeds();
        let result = pushed(&project, "2.0", &[(file, &text("x a b c d e f y g"))]);
        assert_eq!(result[file], text(&format!("x a b `{open}` c d e `{close}` f y g")));
    }
}

#[test]
fn each_way_to_lose_a_patch_s_meaning_stops() {
    let cases = [
        // Upstream has a closer of its own at the place of the patch's.
        (
            "a.c",
            ["a b c", "a `#ifndef X` b `#endif` c", "`#if Y` a b `#endif` c"],
            "no longer pair",
        ),
        // A comment does not nest, even where the patch applies exactly.
        ("a.c", ["a b c d", "a `/*` b c `*/` d", "a b `/* Why. */` c d"], "no longer pair"),
        (
            "a.c",
            ["a b c d", "a b `ours();` c d", "a `/*` b c `*/` d"],
            "inside upstream's new `/*`",
        ),
        (
            "a.c",
            ["a b c", "a b `ours();` c", "a `#if Y` b `#endif` c"],
            "inside upstream's new `#if`",
        ),
        // The patch takes a guard away, whose end now belongs to another.
        (
            "a.c",
            ["a `#if X` b c `#endif` d", "a b c d", "a `#if X` b `#endif``#if Y` c `#endif` d"],
            "no longer pair",
        ),
        (
            "a.py",
            [
                "a `if x:``  one()` b",
                "a `if x:``  one()``two()` b",
                "a `if x:``  one()``  more()` b",
            ],
            "split a statement",
        ),
        // Upstream changed a paragraph that the patch removes.
        ("a.c", ["a `` b c `` d", "a `` d", "a `` b `more();` c `` d"], "the same lines"),
        // Nothing is left to guard.
        ("a.c", ["a b c", "a `#if 0` b `#endif` c", "a c"], "code moved"),
        // Upstream parts a pair that only the program knows.
        (
            "a.c",
            [
                "`f() {` a b c d `}`",
                "`f() {` a `lock();` b c `unlock();` d `}`",
                "`f() {` a b `}``g() {` c d `}`",
            ],
            "in one block",
        ),
        (
            "a.c",
            ["a b c d", "a `lock();` b c `unlock();` d", "a b `if (x) return;` c d"],
            "a way out",
        ),
        // The line above now falls through, or takes the next line for its body.
        (
            "a.c",
            ["a `break;``case 2:` b", "a `break;``case 9:``case 2:` b", "a `case 2:` b"],
            "the line above",
        ),
        ("a.c", ["a `one();` b", "a b", "a `if (x)``one();` b"], "the line above"),
        // The line below now belongs to the statement above.
        (
            "a.c",
            [
                "a `if (x) {``  one();``}` b",
                "a `if (x) {``  one();``}``ours();` b",
                "a `if (x) {``  one();``}``else two();` b",
            ],
            "continues the statement",
        ),
        (
            "a.cc",
            [
                "a `try {``} catch (A) {}` b",
                "a `try {``} catch (A) {}``ours();` b",
                "a `try {``} catch (A) {}``catch (B) {}` b",
            ],
            "continues the statement",
        ),
        (
            "a.c",
            ["a `if (x) one();` b", "a b", "a `if (x) one();``else two();` b"],
            "continues the statement",
        ),
        // Upstream rewrote the line above, and ended the table or freed the object after it.
        (
            "a.c",
            ["a `{ 1, 2 },``};` b", "a `{ 1, 2 },``{ 3, 4 },``};` b", "a `{ NULL, 0 },``};` b"],
            "the line above",
        ),
        (
            "a.c",
            ["a `use(it);` b", "a `use(it);``ours(it);` b", "a `use(it, 1);``free(all);` b"],
            "put code between",
        ),
        // A key would go to upstream's new section.
        (
            "a.yml",
            [
                "`one:``  x: 1``two:` a",
                "`one:``  x: 1``  ours: 3``two:` a",
                "`one:``  x: 5``new:``  z: 1``two:` a",
            ],
            "no longer under `one:`",
        ),
        (
            "a.ini",
            [
                "`[one]``x=1``[two]` a",
                "`[one]``x=1``ours=3``[two]` a",
                "`[one]``x=5``[new]``z=1``[two]` a",
            ],
            "no longer under `[one]`",
        ),
        (
            "a.yml",
            [
                "`one:``  x: 1``one:` a",
                "`one:``  x: 1``  ours: 3``one:` a",
                "`one:``  x: 5``new:``  z: 1``one:` a",
            ],
            "another heading",
        ),
        // Upstream made one of the patch's two edits in its own way.
        (
            "a.c",
            ["a b c", "a `lock(it);` b `unlock(it);` c", "a `lock(it);``unlock(it);` b c"],
            "in another form",
        ),
    ];
    for (file, versions, why) in cases {
        carry(file, versions).1.exits(3, &[why]);
    }
}

#[test]
fn new_code_inside_a_patch_s_guard_is_for_a_person_to_judge() {
    let (project, run) = carry("a.c", ["a b c d", "a `#if X` b c `#endif` d", "a b `new();` c d"]);
    run.exits(3, &["upstream added code inside", "new();"]);
    project.run(&["bump", "--fix"]).succeeds();
    let result = pushed(&project, "2.0", &[("a.c", &text("a b `new();` c d"))]);
    assert_eq!(result["a.c"], text("a `#if X` b `new();` c `#endif` d"));
}

#[test]
fn a_new_function_does_not_take_upstream_s_decorator() {
    let new = "a `` `@cache``def f():` b";
    let (project, run) =
        carry("a.py", ["a `` `def f():` b", "a `` `def g(): pass``` `def f():` b", new]);
    run.succeeds();
    assert!(pushed(&project, "2.0", &[("a.py", &text(new))])["a.py"].contains("@cache\ndef f():"));
}

#[test]
fn a_resolution_that_breaks_nesting_is_refused() {
    let guarded = |layout: &str| format!("`#ifndef HEADER` {layout} `#endif`");
    let versions = ["a b c d", "a `#if X` b c `#endif` d", "a c d b"].map(guarded);
    let (project, run) = carry("a.h", versions.each_ref().map(String::as_str));
    run.exits(3, &[]);
    let resolve = |layout| {
        project.write(&format!("{TREE}/a.h"), text(&guarded(layout)));
        project.run(&["bump", "--continue"])
    };
    resolve("a c `#endif` d `#if X` b").exits(3, &["a.h:10: a `#if` block is closed here"]);
    resolve("a `#if X` c d b").exits(3, &["opened or closed here, but not both"]);
    resolve("a `#if X` c `#endif` d `#if X` b `#endif`").succeeds();
}
