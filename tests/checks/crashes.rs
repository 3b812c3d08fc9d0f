//! From a crash in a stripped file to its source lines.

use super::{SHIP, faulty};
use crate::support::{Project, lasting_store};
use regex::Regex;

/// `faulty.c:N`, the line that has `text`.
fn place(project: &Project, text: &str) -> String {
    let index = project.read("faulty/faulty.c").lines().position(|line| line.contains(text));
    format!("faulty.c:{}\n", index.unwrap() + 1)
}

#[test]
fn symbolize_reads_each_form_of_backtrace() {
    let project = faulty(SHIP);
    let raw = project.run(&["test-on", "rpi3", "--", "act", "report"]).refuses(&[]).stdout.clone();
    assert!(!raw.contains("fall"), "{raw}");
    let offsets = Regex::new(r"act\(\+0x(\w+)\)").unwrap();
    let offsets = offsets.captures_iter(&raw).map(|it| u64::from_str_radix(&it[1], 16).unwrap());
    let [_handler, fall, main, ..] = offsets.collect::<Vec<_>>()[..] else { panic!("{raw}") };
    let base = 0xaaaa_0000_0000;
    let frames =
        format!("#0  {:#018x} in ?? ()\n#1  {:#018x} in ?? ()\n", base + fall, base + main);

    let symbolize = |backtrace: &str| {
        project.write("backtrace", backtrace);
        project.run(&["symbolize", "rpi3", "backtrace"])
    };
    let expected = [
        format!("    fall at /oxcart/src/{}", place(&project, "return *nowhere")),
        format!("    main at /oxcart/src/{}", place(&project, "fall(NULL)")),
    ];
    for backtrace in [
        raw.clone(),
        format!("\u{feff}{}", raw.replace('\n', "\r\n")),
        format!("#0  0x1 n/a (act + {fall:#x})\n#1  0x2 n/a (act + {main:#x})\n"),
        format!("  #0 0x1  (/bin/act+{fall:#x})\n  #1 0x2  (/bin/act+{main:#x})\n"),
        format!("{frames}  {base:#x}  {:#x}  0x20000  0x0  r-xp  /bin/act\n", base + 0x20000),
        format!("{base:x}-{:x} r-xp 00000000 b3:02 12  /bin/act\n{frames}", base + 0x20000),
    ] {
        symbolize(&backtrace).exits(0, &expected.each_ref().map(String::as_str));
    }
    symbolize(&frames).refuses(&["no line has an address", "info proc mappings"]);
    symbolize(&format!("Module act with build-id {}\n{raw}", "1".repeat(40)))
        .refuses(&["line 1: the board's act is not that of"]);
}

#[test]
fn gdb_stops_in_a_backtrace_with_source_lines() {
    let mut project = faulty(SHIP);
    // gdb is not among the tiny catalog's own downloads.
    project.store = lasting_store();
    let gdb = |verb| project.run(&["test-on", "rpi3", "--gdb", "--", "act", verb, "word"]);
    let lines = [place(&project, "return *nowhere"), place(&project, "fall(NULL)")];
    gdb("crash").refuses(&["SIGSEGV", " in fall (", &lines[0], &lines[1], "killed by signal 11"]);
    assert_eq!(gdb("say").succeeds().stdout, "word\n");
}
