//! No commit of an mbox or a log is lost, or taken in the wrong order.

use super::doubts::{commit, numbered};
use super::*;

fn trees() -> [Snapshot; 3] {
    [&[][..], &[(5, "five")], &[(5, "five"), (20, "x")]].map(numbered)
}

#[test]
fn a_commit_is_not_taken_for_a_reply_or_a_cover_letter() {
    let (demo, trees) = (Demo::numbered(&[]), trees());
    for options in [&[][..], &["--keep-subject"], &["--no-numbered"]] {
        let mbox = commit(&trees.each_ref(), options);
        for subject in ["re: fix a crash", "Allow [0/5]", "Fix\n\nSubject: Re: a report"] {
            demo.clear();
            demo.import(mbox.replace("Change 2", subject)).succeeds();
            assert_eq!(demo.pushed(), trees[2], "{subject} with {options:?}");
        }
    }
}

#[test]
fn a_change_that_a_thread_shows_or_announces_is_not_left_out_in_silence() {
    let (demo, trees) = (Demo::numbered(&[]), trees());
    let reply =
        "From list Thu Jan  1 00:00:00 2026\nSubject: Re: [PATCH] Change 1\n\nAdd this:\n\n";
    let thread = commit(&[&trees[0], &trees[1]], &[]) + reply + &change("n.txt", 20, "x");
    assert_eq!(demo.accept(&demo.import(thread), &["a diff of its own"]), trees[1]);

    demo.clear();
    let mbox = commit(&trees.each_ref(), &["--cover-letter"]);
    let run = demo.import(&mbox[..mbox.rfind("\nFrom ").unwrap()]);
    assert_eq!(demo.accept(&run, &["counts 2 patches, and the file holds 1"]), trees[1]);
}

/// The commits from each tree to the next as `git log -p` shows them, oldest first.
fn log(trees: &[&Snapshot], years: &[u32]) -> Vec<String> {
    let entry = |(pair, year): (&[&Snapshot], &u32)| {
        let mail = commit(pair, &["--no-signature"]);
        format!(
            "commit {year:040}\nAuthor: Test Author <author@example.org>\n\
             Date:   Thu Jan 1 01:00:00 {year} +0100\n\n    Change of {year}\n\n{}\n",
            &mail[mail.find("diff --git").unwrap()..]
        )
    };
    trees.windows(2).zip(years).map(entry).collect()
}

#[test]
fn a_log_is_ordered_by_its_files_before_its_dates() {
    let (demo, first, second) = (Demo::numbered(&[]), [(5, "five")], [(5, "FIVE")]);
    let mut log = log(&[&demo.source, &numbered(&first), &numbered(&second)], &[2024, 2020]);
    for _ in 0..2 {
        demo.clear();
        demo.import(log.concat()).succeeds();
        assert_eq!(demo.pushed(), numbered(&second));
        log.reverse();
    }
}

#[test]
fn a_change_that_a_log_reverts_does_not_come_back() {
    let (demo, trees) = (Demo::numbered(&[]), trees());
    let mut log = log(&[&trees[0], &trees[1], &trees[0]], &[2024, 2020]);
    for _ in 0..2 {
        demo.import(log.concat()).exits(3, &["the log may run the other way"]);
        log.reverse();
    }
}

#[test]
fn two_versions_of_a_patch_and_a_merge_stop_the_import() {
    let (demo, trees) = (Demo::numbered(&[]), trees());
    let second = commit(&[&trees[0], &numbered(&[(20, "x")])], &["-v2"]);
    demo.import(commit(&[&trees[0], &trees[1]], &[]) + &second).exits(3, &["several versions"]);

    let merge = format!(
        "commit {:040}\nMerge: 1234567 89abcde\nAuthor: A <a@example.org>\n\n    Join\n\n",
        1
    );
    let run = demo.import(merge + &log(&[&trees[0], &trees[1]], &[2024])[0]);
    assert_eq!(demo.accept(&run, &["`Join` is a merge"]), trees[1]);
    assert_eq!(demo.read(&format!("{STACK}/series")), "0001-Change-of-2024.patch\n");
}

#[test]
fn no_part_of_a_mail_is_passed_over() {
    let (demo, trees) = (Demo::numbered(&[]), trees());
    let (five, twenty) = (change("n.txt", 5, "five"), change("n.txt", 20, "x"));
    let attached = |name: &str, bytes: &[u8]| {
        let encoded = process::run(&mut process::command("base64"), bytes).unwrap();
        format!(
            "--B\nContent-Disposition: attachment; filename={name}\n\
             Content-Transfer-Encoding: base64\n\n{}",
            String::from_utf8(encoded).unwrap()
        )
    };
    let mail = |text: &str, more: &str| {
        let first = attached("a.patch", five.as_bytes());
        format!(
            "Subject: Fix\nContent-Type: multipart/mixed; boundary=B\n\n\
             --B\nContent-Type: text/plain\n\n{text}\n{first}{more}--B--\n"
        )
    };
    let gzipped = process::run(&mut process::command("gzip"), twenty.as_bytes()).unwrap();
    demo.import(mail(&five, &attached("b.patch.gz", &gzipped))).succeeds();
    assert_eq!(demo.pushed(), trees[2]);
    demo.clear();
    assert_eq!(demo.accept(&demo.import(mail(&twenty, "")), &["another diff"]), trees[1]);
}
