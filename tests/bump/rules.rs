//! The outcome of one patch, for each thing that upstream may do.

use super::*;

enum Expect<'a> {
    /// The outcome, and the files that the carried stack makes.
    Carried(&'a str, Files<'a>),
    /// What the report says, and the files after `--fix`, if there is one.
    Stops(&'a [&'a str], Option<Files<'a>>),
}
use Expect::*;

#[track_caller]
fn check_files(old: Files, patched: Files, new: Files, expect: Expect) {
    let project = demo(old, &[("x.patch", &patch(old, patched))]);
    let result = match expect {
        Carried(outcome, result) => {
            assert_eq!(outcomes(bump(&project, "2.0", new, &["--json"]).succeeds()), [outcome]);
            result
        }
        Stops(texts, None) => {
            let run = bump(&project, "2.0", new, &["--dry-run"]);
            assert!(!run.exits(3, texts).stdout.contains(" fix "), "{}", run.stdout);
            return;
        }
        Stops(texts, Some(result)) => {
            bump(&project, "2.0", new, &[]).exits(3, texts);
            project.run(&["bump", "--fix"]).succeeds();
            result
        }
    };
    let result = result.iter().map(|(path, text)| (path.to_string(), text.to_string()));
    assert_eq!(pushed(&project, "2.0", new), result.collect());
}

/// The patch makes the edits `ours` in [`lines`], and the new version has `theirs`.
#[track_caller]
fn check(ours: Files, theirs: Files, expect: Expect) {
    let file = |edits| edited(edits);
    check_files(&[("a.c", &lines())], &[("a.c", &file(ours))], &[("a.c", &file(theirs))], expect);
}

#[track_caller]
fn both(outcome: &str, ours: (&str, &str), theirs: (&str, &str)) {
    check(&[ours], &[theirs], Carried(outcome, &[("a.c", &edited(&[theirs, ours]))]));
}

#[track_caller]
fn dropped(ours: Files, theirs: Files) {
    check(ours, theirs, Carried("upstream", &[("a.c", &edited(theirs))]));
}

const TEN: &str = "  step_10(state);\n";
const CHANGE: (&str, &str) = ("step_10(", "ours(");
const INSERT: (&str, &str) = ("  step_10(", "  ours(state);\n  step_10(");
const BLOCK: &str = "  if (state->broken) {\n    report(state);\n    repair(state);\n  }\n";

#[test]
fn changes_elsewhere_leave_a_patch_clean() {
    both("clean", CHANGE, ("  step_1(", "  first();\n  step_1("));
    both("clean", INSERT, ("step_20(", "last("));
}

#[test]
fn context_and_adjacent_lines_merge() {
    both("merged", CHANGE, ("step_8(", "theirs("));
    both("merged", CHANGE, ("step_9(", "theirs("));
    both("merged", CHANGE, ("step_11(", "theirs("));
    both("merged", INSERT, ("  step_9(state);\n", ""));
    both("merged", (TEN, ""), ("step_11(", "theirs("));
    let kept = edited(&[("  step_10(", "  ours(state);\n  theirs();\n  step_10(")]);
    check(
        &[INSERT],
        &[("  step_10(", "  theirs();\n  step_10(")],
        Carried("merged", &[("a.c", &kept)]),
    );
}

#[test]
fn added_lines_follow_a_change_of_white_space() {
    for (old, new) in [("  ", "\t"), ("\n", "\r\n")] {
        let [upstream, result] = [lines(), edited(&[INSERT])].map(|text| text.replace(old, new));
        let patched = edited(&[INSERT]);
        check_files(
            &[("a.c", &lines())],
            &[("a.c", &patched)],
            &[("a.c", &upstream)],
            Carried("merged", &[("a.c", &result)]),
        );
    }
}

#[test]
fn a_hunk_stays_with_its_code_when_a_twin_takes_its_line_numbers() {
    let function = |name: &str, body: &str| format!("void {name}() {{\n{body}}}\n");
    let (one, ours) = (function("one", &lines()), function("one", &edited(&[CHANGE])));
    let twin = function("twin", &lines());
    let result = [("a.c", &format!("{twin}{ours}")[..])];
    check_files(
        &[("a.c", &one)],
        &[("a.c", &ours)],
        &[("a.c", &format!("{twin}{one}"))],
        Carried("merged", &result),
    );
}

#[test]
fn what_upstream_has_is_dropped() {
    dropped(&[CHANGE], &[CHANGE]);
    dropped(&[(TEN, "")], &[(TEN, "")]);
    dropped(&[INSERT], &[("  step_10(", "  // Why.\n  ours(state);\n  more();\n  step_10(")]);
    dropped(
        &[("step_10(state)", "step_10(state, 1)")],
        &[("step_10(state)", "step_10(state,\n    1)")],
    );
    dropped(
        &[(TEN, &format!("#include <x.h>\n{TEN}"))],
        &[("  step_1(", "#include <x.h>\n  step_1(")],
    );
}

#[test]
fn the_same_line_in_another_place_is_not_the_patch() {
    both("clean", INSERT, ("  step_19(", "  ours(state);\n  step_19("));
}

#[test]
fn a_patch_that_is_half_upstream_keeps_its_other_half() {
    let other = ("step_2(", "also_ours(");
    check(&[other, CHANGE], &[CHANGE], Carried("merged", &[("a.c", &edited(&[other, CHANGE]))]));
}

#[test]
fn a_remnant_stops() {
    let fix = (TEN, &format!("{BLOCK}  ours(state);\n")[..]);
    let fixed = [("a.c", &edited(&[fix])[..])];
    check(
        &[("  step_2(", "  known_to_fail();\n  step_2("), fix],
        &[fix],
        Stops(&["a remnant", "+  known_to_fail();"], Some(&fixed)),
    );
}

#[test]
fn a_block_that_would_land_twice_stops() {
    let theirs = ("  step_18(", &format!("{BLOCK}  step_18(")[..]);
    let fixed = [("a.c", &edited(&[theirs])[..])];
    check(
        &[(TEN, &format!("{BLOCK}{TEN}"))],
        &[theirs],
        Stops(&["would land twice: line 18"], Some(&fixed)),
    );
    let theirs = ("  step_1(", "#define LIMIT 8\n  step_1(");
    check(
        &[(TEN, &format!("#define LIMIT 4\n{TEN}"))],
        &[theirs],
        Stops(&["`LIMIT` would be defined twice"], None),
    );
    let set = |value| format!("  state = {value};\n{TEN}");
    check(&[(TEN, &set(4))], &[(TEN, &set(8))], Stops(&["+  state = 4;", "  state = 8;"], None));
}

#[test]
fn the_old_version_in_an_added_line_stops() {
    let fixed = [("a.c", &edited(&[(TEN, "  run(\"demo-2.0\");\n")])[..])];
    let texts = ["a.c:10: an added line names the old version", "+  run(\"demo-2.0\");"];
    check(&[(TEN, "  run(\"demo-1.0\");\n")], &[], Stops(&texts, Some(&fixed)));
    both("clean", (TEN, "  scale(1.0, size-1);\n"), ("step_1(", "theirs("));
}

#[test]
fn a_name_that_upstream_took_away_stops() {
    let old = format!("  int count = 0;\n{}", lines());
    let (patched, new) =
        (old.replace("step_10(state", "step_10(count"), old.replace("count", "total"));
    check_files(
        &[("a.c", &old)],
        &[("a.c", &patched)],
        &[("a.c", &new)],
        Stops(&["uses `count`"], None),
    );
}

#[test]
fn lines_that_upstream_deleted_are_not_moved() {
    let moved = [("  step_3(state);\n", ""), ("  step_15(", "  step_3(state);\n  step_15(")];
    check(&moved, &moved[..1], Stops(&["a.c:3: upstream deleted"], None));
    dropped(&moved, &moved);
}

#[test]
fn lines_that_upstream_moved_are_not_taken_for_deleted() {
    let moved = [(TEN, ""), ("  step_18(", &format!("{TEN}  step_18(")[..])];
    check(&moved[..1], &moved, Stops(&["a.c:10"], None));
}

#[test]
fn one_line_changed_by_both_stops_and_shows_both_sides() {
    check(
        &[CHANGE],
        &[("step_10(", "theirs(")],
        Stops(&["a.c:10", "+  ours(state);", "|    theirs(state);"], None),
    );
    check(&[CHANGE], &[(TEN, "")], Stops(&["upstream deleted the code"], None));
    check(&[(TEN, "")], &[("step_10(state", "step_10(state, 1")], Stops(&["the same lines"], None));
    let fixed = [("a.c", &edited(&[(TEN, "  ours(context);\n")])[..])];
    check(
        &[CHANGE],
        &[("step_10(state", "step_10(context")],
        Stops(&["ours(context);"], Some(&fixed)),
    );
}

#[test]
fn renames_are_followed() {
    let (old, patched, theirs) = (lines(), edited(&[CHANGE]), ("step_1(", "theirs("));
    let (new, result) = (edited(&[theirs]), edited(&[theirs, CHANGE]));
    for to in ["lib/a.c", "renamed.txt"] {
        check_files(
            &[("src/a.c", &old)],
            &[("src/a.c", &patched)],
            &[(to, &new)],
            Carried("merged", &[(to, &result)]),
        );
    }
    // The patch renames the file, and upstream edits it.
    check_files(
        &[("a.c", &old)],
        &[("b.c", &patched)],
        &[("a.c", &edited(&[("step_9(", "theirs(")]))],
        Carried("merged", &[("b.c", &edited(&[("step_9(", "theirs("), CHANGE]))]),
    );
    let twins = [("x/a.c", &new[..]), ("y/a.c", &new)];
    check_files(
        &[("src/a.c", &old)],
        &[("src/a.c", &patched)],
        &twins,
        Stops(&["the file is gone", "/a.c:7"], None),
    );
}

#[test]
fn code_that_went_to_another_file_is_pointed_out() {
    let new = [
        ("a.c", "  step_1(state);\n"),
        ("split/off.c", &format!("// Moved here.\n{}", lines())[..]),
    ];
    check_files(
        &[("a.c", &lines())],
        &[("a.c", &edited(&[CHANGE]))],
        &new,
        Stops(&["moved to | split/off.c:8"], None),
    );
}

#[test]
fn a_new_file_needs_room() {
    let (kept, file, inside) = (("keep.c", "int keep;\n"), ("a", "one\n"), ("a/b/c", "two\n"));
    let stops = |ours, theirs, why| {
        check_files(&[kept], &[kept, ours], &[kept, theirs], Stops(&[why], None));
    };
    stops(file, inside, "a: in the new version, it is a folder");
    stops(inside, file, "a/b/c: in the new version, it lies behind a, which is not a folder");

    // Upstream's folder stays in the tree where the conflict is resolved.
    let project = demo(&[kept], &[("x.patch", &patch(&[kept], &[kept, file]))]);
    bump(&project, "2.0", &[kept, inside], &[]).exits(3, &[]);
    assert_eq!(project.read(&format!("{TREE}/a/b/c")), "two\n");
    project.write(&format!("{TREE}/a/ours"), "one\n");
    git(&project, &["add", "."]);
    project.run(&["bump", "--continue"]).succeeds();
    assert_eq!(pushed(&project, "2.0", &[kept, inside])["a/ours"], "one\n");
}

#[test]
fn files_that_come_and_go() {
    let (kept, text) = (("keep.c", "int keep;\n"), lines());
    let (file, other) = (("a.c", &text[..]), ("a.c", "int theirs;\n"));
    check_files(&[kept], &[file, kept], &[file, kept], Carried("upstream", &[file, kept]));
    check_files(
        &[kept],
        &[file, kept],
        &[other, kept],
        Stops(&["another file of this name"], None),
    );
    check_files(&[file, kept], &[kept], &[kept], Carried("upstream", &[kept]));
    check_files(
        &[file, kept],
        &[kept],
        &[other, kept],
        Stops(&["which the patch deletes"], Some(&[kept])),
    );
    let patched = [("a.c", &edited(&[CHANGE])[..]), ("keep.c", "int ours;\n")];
    check_files(
        &[file, kept],
        &patched,
        &[kept],
        Stops(&["a.c: the file is gone"], Some(&patched[1..])),
    );
}
