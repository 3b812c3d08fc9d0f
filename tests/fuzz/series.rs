//! Series files, read and written.

use oxcart::catalog::stack::{Entry, parse_series};
use oxcart::patch::series::{plain, rewrite};
use std::path::{Component, Path};

const GOOD: [&str; 3] = [
    "# Why\na.patch\n\n#off.patch\nsub/b.diff -p0 # bare\n./c -R -p2\t#x #y\n# The end\n",
    "\u{feff}0001-one.patch\r\n# Two\r\n0002-two.patch -p1\r\n",
    "last.diff -R",
];
const WORDS: &str = " -R| -p0| -p|-| # |new.patch\n|..|//|series|\u{2028}";

fn meaning(entries: &[Entry]) -> Vec<Entry> {
    entries.iter().map(|entry| Entry { line: 0, ..entry.clone() }).collect()
}

fn comments(text: &str) -> Vec<&str> {
    let lines =
        text.lines().map(|line| line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'));
    let mut found: Vec<_> = lines.filter(|line| line.starts_with('#')).collect();
    found.sort();
    found
}

fn check(input: &[u8], _: bool) -> bool {
    let text = String::from_utf8_lossy(input);
    let entries = match parse_series("series", &text) {
        Ok(entries) => entries,
        Err(error) => {
            crate::has_hint(&error);
            let line = error.to_string().split(':').nth(1).unwrap().parse().unwrap();
            assert!((1..=text.lines().count()).contains(&line));
            return false;
        }
    };
    let lines: Vec<_> = text.lines().collect();
    for Entry { name, line, .. } in &entries {
        assert!(Path::new(name.as_str()).components().all(|it| matches!(it, Component::Normal(_))));
        assert!(lines[line - 1].contains(name.as_str()));
    }
    assert_eq!(parse_series("series", &text.replace('\n', "\r\n")).unwrap(), entries);
    assert_eq!(rewrite(&text, &entries).unwrap(), text);
    let new = parse_series("series", "a-new-one -p3 -R").unwrap();
    for wanted in [
        entries.iter().rev().cloned().collect(),
        entries.iter().map(plain).collect(),
        entries.iter().skip(1).step_by(2).cloned().collect(),
        [&entries[..], &new].concat(),
        [&new[..], &entries].concat(),
    ] {
        let written = rewrite(&text, &wanted).unwrap();
        assert_eq!(meaning(&parse_series("series", &written).unwrap()), meaning(&wanted));
        assert_eq!(comments(&written), comments(&text));
    }
    true
}

#[test]
fn fuzz() {
    crate::fuzz(2000, |dice| dice.mutate(&GOOD, WORDS), check);
}
