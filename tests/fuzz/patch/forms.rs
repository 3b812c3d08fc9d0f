//! A small source, and good patches for it in each form.

use crate::damage::{self, LAYERS};
use crate::mutate::Dice;

pub const SOURCE: [(&str, &str); 5] = [
    (
        "src/f.c",
        "#include <f.h>\n\nint f(int a)\n{\n\tint b = 0;\n\n\tif (a) {\n\t\tb++;\n\t}\n\treturn b;\n}\n\u{a0}\nint g(int a)\n{\n\tint b = 0;\n\n\treturn b;\n}\n",
    ),
    ("src/f.py", "def f(a):\n    if a:\n        a += 1\n\n    return a\n"),
    ("dos.txt", "one\r\ntwo\r\nthree\r\n"),
    ("unended", "one\ntwo"),
    ("empty", ""),
];

const DESCRIPTIONS: [&str; 5] = [
    "",
    "From 0123456789012345678901234567890123456789 Mon Sep 17 00:00:00 2001\nFrom: =?UTF-8?q?Test=20=C3=81uthor?= <author@example.org>\nDate: Mon, 5 Jan 2026 10:00:00 +0100\nSubject: [PATCH 1/2] f: count\n twice\n\nWhy.\n\nSigned-off-by: Test Author <author@example.org>\n---\n src/f.c | 1 +\n 1 file changed\n\n",
    "Description: Count twice\n At length.\n .\n More.\nAuthor: Test Author <author@example.org>\nForwarded: no\nLast-Update: 2026-01-05\n\n",
    "commit 0123456789012345678901234567890123456789\nAuthor: Test Author <author@example.org>\nDate:   Mon Jan 5 10:00:00 2026 +0100\n\n    Count twice\n\n",
    "From: Test Author <author@example.org>\nSubject: Re: [PATCH] f: count twice\nContent-Type: text/plain; format=flowed\n\n",
];

const DIFFS: [&str; 14] = [
    "diff --git a/src/f.c b/src/f.c\nindex 1234567..89abcde 100644\n--- a/src/f.c\n+++ b/src/f.c\n@@ -5,6 +5,9 @@ int f(int a)\n \tint b = 0;\n \n \tif (a) {\n+\t\tif (b)\n+\t\t\tg(a,\n+\t\t\t  b);\n \t\tb++;\n \t}\n \treturn b;\n@@ -12,7 +15,7 @@\n \u{a0}\n int g(int a)\n {\n-\tint b = 0;\n+\tint b = 1;\n \n \treturn b;\n }\n",
    "Index: src/f.c\n=====\n--- src/f.c.orig\t2026-01-05 10:00:00.000000000 +0100\n+++ src/f.c\t2026-01-05 10:00:00.000000000 +0100\n@@ -1,2 +1,3 @@\n+// Top.\n #include <f.h>\n \n@@ -7,3 +8,2 @@\n \tif (a) {\n-\t\tb++;\n \t}\n",
    "diff -c a/src/f.c b/src/f.c\n*** a/src/f.c\n--- b/src/f.c\n***************\n*** 7,9 ****\n  \tif (a) {\n! \t\tb++;\n  \t}\n--- 7,9 ----\n  \tif (a) {\n! \t\tb--;\n  \t}\n***************\n*** 13,14 ****\n--- 13,15 ----\n  int g(int a)\n+ // Why.\n  {\n",
    "--- a/src/f.py\n+++ b/src/f.py\n@@ -2,4 +2,5 @@\n     if a:\n         a += 1\n+        a *= 2\n \n     return a\n",
    "--- a/dos.txt\n+++ b/dos.txt\n@@ -1,3 +1,3 @@\n one\r\n-two\r\n+2\r\n three\r\n",
    "--- a/unended\n+++ b/unended\n@@ -1,2 +1,2 @@\n one\n-two\n\\ No newline at end of file\n+2\n\\ No newline at end of file\n",
    "--- /dev/null\n+++ b/new/file.c\n@@ -0,0 +1,2 @@\n+int a;\n+int b;\n",
    "--- a/unended\n+++ b/unended\t1970-01-01 00:00:00.000000000 +0000\n@@ -1,2 +0,0 @@\n-one\n-two\n\\ No newline at end of file\n",
    "diff --git a/empty b/empty\ndeleted file mode 100644\nindex e69de29..0000000\n",
    "diff --git a/src/f.py b/src/f.py\nold mode 100644\nnew mode 100755\n",
    "diff --git a/src/f.py \"b/g \\303\\251.py\"\nsimilarity index 90%\nrename from src/f.py\nrename to \"g \\303\\251.py\"\n--- a/src/f.py\n+++ \"b/g \\303\\251.py\"\n@@ -1,2 +1,2 @@\n-def f(a):\n+def g(a):\n     if a:\n",
    "diff --git a/dos.txt b/copy.txt\nsimilarity index 100%\ncopy from dos.txt\ncopy to copy.txt\n",
    "diff --git a/src/link b/src/link\nnew file mode 120000\nindex 0000000..1234567\n--- /dev/null\n+++ b/src/link\n@@ -0,0 +1 @@\n+../dos.txt\n\\ No newline at end of file\n",
    "diff --git a/data b/data\nnew file mode 100644\nindex 0000000000000000000000000000000000000000..f76dd238ade08917e6712764a16a22005a50573d\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n\nliteral 0\nHcmV?d00001\n\n",
];

const WORDS: &str = "> |+|-|! |  |@@ -0,0 +0,0 @@\n|@@ -1 +1 @@\n|\\ No newline at end of file\n|deleted file mode 100644\n|new mode 120000\n|rename to x\n|/dev/null|.git/|--- a/empty\n|+++ b/empty\n|Index: a/empty\n|RCS file: f,v\n|-- \n2.39\n|---\n|```\n|<pre>|</pre>\n|&gt;|\x1b[m|=?UTF-8?q?=00=0A?=|=\n|<|>|Subject: x\n|Patch-File: x\n|1a\n|Binary files a/x and b/x differ\n";

/// Each diff under each description, and each followed by the next.
pub fn good() -> Vec<String> {
    let mut all = Vec::new();
    for (at, diff) in DIFFS.iter().enumerate() {
        all.extend(DESCRIPTIONS.map(|description| format!("{description}{diff}")));
        let (mail, next) = (DESCRIPTIONS[1], DIFFS[(at + 3) % DIFFS.len()]);
        all.push(format!("{diff}{next}"));
        all.push(format!("{mail}{diff}-- \n2.39\n\n{}{next}", mail.replace("1/2", "2/2")));
        all.push(format!("{mail}{}", DIFFS[at % 4]));
    }
    all
}

/// A mutated patch, perhaps under layers, which may be mutated in their turn.
pub fn mutated(dice: &mut Dice, good: &[String]) -> Vec<u8> {
    let mut text = dice.mutate(good, WORDS);
    for _ in 0..*dice.pick(&[0, 0, 0, 1, 1, 2]) {
        let layer = if dice.below(4) == 0 { damage::collapsed } else { dice.pick(&LAYERS).1 };
        text = layer(&String::from_utf8_lossy(&text)).into_bytes();
        if dice.below(3) == 0 && !text.is_empty() {
            text = dice.mutate(&[text], WORDS);
        }
    }
    text
}
