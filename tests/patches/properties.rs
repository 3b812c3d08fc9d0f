//! What holds for random sources and changes. `PROPTEST_CASES` asks for more of them, and
//! `PROPTEST_RNG_SEED` for others.

use super::damage::{LAYERS, collapsed, unindexed};
use super::*;
use bstr::ByteSlice;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// Few, so that context repeats; and many look like a part of a diff or a mail.
const LINES: [&str; 20] = [
    "",
    "",
    "{",
    "}",
    "    a = b;",
    "    a = b;",
    "    return 0;",
    "\tif (x <y && z)",
    "        f(1,  2);",
    "++i;",
    "--i;",
    "-- ",
    "- item",
    "> quoted",
    "12",
    "=20",
    "#include <é.h>",
    "From here",
    "@@ x",
    "\\ back",
];

/// Where to cut, how many lines, and what to put there.
type Edit = (Index, usize, Vec<&'static str>);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let lines = prop::collection::vec(select(&LINES[..]), 0..4);
    prop::collection::vec((any::<Index>(), 0..3usize, lines), 1..4)
}

fn source() -> impl Strategy<Value = Vec<String>> {
    let line = prop_oneof![select(&LINES[..]).prop_map(String::from), "(    )?[a-z]{3}\\(\\);"];
    prop::collection::vec(line, 1..40)
}

fn edited(lines: &[String], edits: &[Edit]) -> Vec<String> {
    let mut lines = lines.to_vec();
    for (at, count, new) in edits {
        let at = at.index(lines.len() + 1);
        lines.splice(at..lines.len().min(at + count), new.iter().map(|line| line.to_string()));
    }
    lines
}

fn tree(lines: &[String], ending: &str, is_ended: bool) -> Snapshot {
    tree_of(&[("src/f.c", lines.join(ending) + if is_ended { ending } else { "" })])
}

fn cases(default: u32) -> ProptestConfig {
    ProptestConfig {
        cases: default,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 150,
        ..ProptestConfig::default()
    }
}

/// The words of each line that has any.
fn words(tree: &Snapshot) -> Vec<Vec<String>> {
    let words =
        |line: &[u8]| line.to_str_lossy().split_whitespace().map(String::from).collect::<Vec<_>>();
    tree["src/f.c"].1.lines().map(words).filter(|words| !words.is_empty()).collect()
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn edit_then_save_is_the_identity(
        first in source(),
        steps in prop::collection::vec((edits(), select(&["-U1", "-U3", "--no-stat"][..]), any::<bool>()), 1..4),
        ending in select(&["\n", "\r\n"][..]),
    ) {
        let (mut lines, mut last) = (first.clone(), tree(&first, ending, true));
        let (demo, mut series) = (Demo::of(&last), String::new());
        for (number, (edits, option, is_ended)) in steps.iter().enumerate() {
            lines = edited(&lines, edits);
            let next = tree(&lines, ending, *is_ended);
            prop_assume!(next != last);
            demo.write(&format!("{STACK}/{number}.patch"), format_patch(&[&last, &next], &[option]));
            series += &format!("# Step {number}\n{number}.patch{ending}");
            last = next;
        }
        demo.write(&format!("{STACK}/series"), series);
        let before = demo.stack();
        demo.patch("edit", &[]).succeeds();
        prop_assert_eq!(snapshot(&demo.dir.join(TREE)), last);
        demo.git(&["rebase", "-q", "--force-rebase", "pristine"]);
        demo.patch("save", &[]).succeeds();
        prop_assert_eq!(demo.stack(), before);
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn a_damaged_change_gives_the_same_tree_or_is_refused(
        lines in source(),
        edits in edits(),
        layers in prop::collection::vec(0..LAYERS.len(), 0..4),
        (is_indexed, is_collapsed, is_ended) in any::<(bool, bool, bool)>(),
        cut in prop::option::weighted(0.15, any::<Index>()),
    ) {
        // Nothing can bring back the spaces that ended an added line.
        let mut edits = edits;
        edits.iter_mut().flat_map(|edit| &mut edit.2).for_each(|line| *line = line.trim_end());
        let (before, after) = (tree(&lines, "\n", true), tree(&edited(&lines, &edits), "\n", is_ended));
        prop_assume!(before != after);
        let mut text = String::from_utf8(format_patch(&[&before, &after], &[])).unwrap();
        // Nor those of an old line that the diff adds anew.
        prop_assume!(!text.lines().any(|line| line.starts_with('+') && line.ends_with(' ')));
        if let Some(cut) = cut {
            text = text.split_inclusive('\n').take(cut.index(text.lines().count())).collect();
            // A patch that ends just before this mark is a sound one for another change.
            prop_assume!(is_ended);
        }
        text = if is_indexed { text } else { unindexed(&text) };
        text = if is_collapsed { collapsed(&text) } else { text };
        let text = layers.iter().fold(text, |text, &layer| LAYERS[layer].1(&text));
        let demo = Demo::of(&before);
        let run = demo.import(&text);
        match run.code {
            Some(0) if is_collapsed => prop_assert_eq!(words(&demo.patched()), words(&after), "{}", text),
            Some(0) => prop_assert_eq!(demo.patched(), after, "{}", text),
            code => {
                prop_assert!(matches!(code, Some(1 | 3)) && run.stderr.contains("hint: "), "{}", run.stderr);
                prop_assert!(is_collapsed || cut.is_some() || !layers.is_empty(), "{}", run.stderr);
                prop_assert!(demo.stack().is_empty());
            }
        }
    }
}

/// Files and links with few names and few contents, so that two such trees differ by swaps, chains
/// of renames, copies, and files that become folders.
fn layout() -> impl Strategy<Value = Snapshot> {
    let name = select(&["a", "b", "c d", "a/x", "a/y/z", "b/x"][..]);
    prop::collection::vec((name, 0..7usize), 1..6).prop_map(|files| {
        let mut tree = tree_of(&[("keep", "kept\n")]);
        for (name, kind) in files {
            let clashes = |other: &String| {
                Path::new(other).starts_with(name) || Path::new(name).starts_with(other)
            };
            // git looks for a swap only among files of some hundred bytes.
            let text = |word: &str| numbers(60, &[]).replace('\n', &format!(" {word}\n"));
            let file = match kind {
                0 => (Mode::Symlink, "keep".to_owned()),
                1 => (Mode::Regular, String::new()),
                2 => (Mode::Executable, text("the first text")),
                3 => (Mode::Regular, text("the first text").replace("30 ", "thirty ")),
                4 => (Mode::Regular, text("the first text")),
                _ => (Mode::Regular, text(&format!("quite another one, {kind}"))),
            };
            if !tree.keys().any(clashes) {
                tree.insert(name.to_owned(), (file.0, file.1.into()));
            }
        }
        tree
    })
}

proptest! {
    #![proptest_config(cases(16))]

    #[test]
    fn quilt_pushes_whatever_is_stored_or_exported(
        trees in prop::collection::vec(layout(), 2..4),
        options in select(&["-M", "-B -M", "-C -C", "--no-renames"][..]),
    ) {
        prop_assume!(trees.windows(2).all(|pair| pair[0] != pair[1]));
        let (before, after) = (&trees[0], &trees[trees.len() - 1]);
        prop_assume!(before != after);
        let patch = format_patch(&Vec::from_iter(&trees), &Vec::from_iter(options.split(' ')));
        let demo = Demo::holding(before, &patch);
        // With -B, git may rename a file over one that stays. `git apply` refuses that too.
        prop_assume!(options != "-B -M" || !demo.patch("check", &[]).stderr.contains("but exists"));
        prop_assert_eq!(&demo.built(), after);
        demo.patch("export", &["--format", "debian", "--out", "out"]).succeeds();
        prop_assert_eq!(&demo.pushed_from("out/debian/patches"), after);
        demo.clear();
        demo.import_as_series(&patch).succeeds();
        prop_assert_eq!([&demo.pushed(), &demo.built()], [after; 2]);
    }
}
