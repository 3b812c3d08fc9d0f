//! Debian control data.

use oxcart::fetch::control::{Paragraph, parse};

const GOOD: [&str; 3] = [
    "Package: demo\nVersion: 1:2.0-1\nDepends: one (>= 1),\n two\nDescription: A demo\n It has: words.\n .\n More.\nFilename: pool/d/demo_2.0-1_arm64.deb\nSize: 12\n\nPackage: other\nVersion: 3\n",
    "Package: demo\nChecksums-Sha256:\n 00ff 12 demo_2.0.orig.tar.gz\n\t11ee 3 demo_2.0-1.dsc\nDirectory: pool/d\n\n",
    "\n\nA: 1\n \t\nB:\nC:2",
];
const WORDS: &str = "Package: |Size: 1\n| .\n| \n|\n\n|: |# note: no\n| \u{a0}\n|\u{3000}|-";

fn written(paragraph: &Paragraph) -> String {
    let field = |(name, value): (_, &String)| format!("{name}: {}\n", value.replace('\n', "\n "));
    paragraph.iter().map(field).collect::<String>() + "\n"
}

fn check(input: &[u8], _: bool) -> bool {
    let text = String::from_utf8_lossy(input);
    let found = parse(&text);
    // By Debian Policy 5.1, only a line of spaces and tabs ends a paragraph.
    let lines: Vec<_> = text.lines().collect();
    let opens_field = |line: &&str| !line.starts_with([' ', '\t']) && line.contains(':');
    let blocks = lines.split(|line| line.trim_matches([' ', '\t', '\r']).is_empty());
    let blocks: Vec<_> = blocks.filter(|block| block.iter().any(opens_field)).collect();
    assert_eq!(found.len(), blocks.len());
    for (paragraph, block) in found.iter().zip(blocks) {
        assert_eq!(parse(&block.join("\r\n")), std::slice::from_ref(paragraph));
        let names = block.iter().filter(|line| opens_field(line));
        assert!(names.flat_map(|it| it.split(':').next()).all(|it| paragraph.contains_key(it)));
    }
    assert_eq!(parse(&found.iter().map(written).collect::<String>()), found);
    !found.is_empty()
}

#[test]
fn fuzz() {
    crate::fuzz(2000, |dice| dice.mutate(&GOOD, WORDS), check);
}
