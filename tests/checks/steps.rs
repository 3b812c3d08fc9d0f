//! Checks on the emulated board, and `test-on`.

use super::{SHIP, act, check, end_with, faulty};
use crate::support::{Project, Run};
use oxcart::store::listing::Listing;

#[test]
fn a_step_fails_in_each_way_that_it_can() {
    let compile = |flag: &str| {
        format!(
            "steps = [{{ board = ['{{part}}/bin/act', 'copy', '/dev/null', 'a.c'] }}, \
             {{ cc = ['a.c', '{flag}'] }}, {{ board = ['{{output}}/act', 'copy', 'a.out', 'b'] }}]"
        )
    };
    let other_part = act("'copy', '/opt/oxcart/lib/oxcart/current/other/file', 'c'", "");
    let cases: &[(&str, String, Option<&str>)] = &[
        ("says", act("'say', 'a b', '{memory-mb}'", r"prints = ['^a b$', '^1024$']"), None),
        ("silent", act("'say', 'no'", "prints = ['no', 'yes']"), Some("matches `yes`\n  no")),
        ("status", act("'fail'", "prints = ['wrong']"), Some("with status 3\n  it went wrong")),
        ("crash", act("'crash'", ""), Some("was killed by signal 11")),
        ("hang", act("'hang'", "") + "\nseconds = 1", Some("was stopped after 1 s")),
        ("flood", act("'flood'", ""), Some("was stopped after printing 16 MB")),
        ("own-cpu", act("'dot'", ""), Some("was killed by signal 4")),
        ("other-cpu", act("'dot'", "cpu = 'cortex-a76'"), None),
        (
            "environment",
            act("'environment'", r"env._A = 'b', prints = ['\A((_A=b|PWD=/mnt)\n){2}\z']"),
            None,
        ),
        ("no-toolchain", act("'copy', '/usr/bin/clang', 'c'", ""), Some("No such file")),
        ("alone", other_part.clone(), Some("No such file")),
        ("with", other_part + "\nwith = ['other']", None),
        ("links", compile("-shared"), None),
        ("no-main", compile("-O2"), Some("undefined symbol: main")),
    ];
    let checks: String = cases.iter().map(|(name, keys, _)| check(name, keys)).collect();
    let project = faulty(&format!("{SHIP}ship.other.files.file = 'act'\n{checks}"));
    let report = project.run(&["test-on", "rpi3", "--json"]).refuses(&["9 of 16"]).json();
    for (name, _, expected) in cases {
        let checks = report["checks"].as_array().unwrap();
        let failure =
            checks.iter().find(|check| check["name"] == *name).unwrap()["failure"].as_str();
        assert_eq!(failure.is_some(), expected.is_some(), "{name}: {failure:?}");
        assert!(failure.unwrap_or("").contains(expected.unwrap_or("")), "{name}: {failure:?}");
    }
}

/// The checks that ran, and passed.
fn passed(run: &Run) -> Vec<&str> {
    let names = run.stderr.lines().filter_map(|line| line.trim().strip_prefix("Passed "));
    let mut names: Vec<_> = names.map(|line| line.split(' ').next().unwrap()).collect();
    names.sort_unstable();
    names
}

#[test]
fn a_pass_is_remembered_and_a_failure_keeps_the_last_release() {
    let project = faulty(&format!("{SHIP}{}", check("says", &act("'say', 'a'", "prints = ['a']"))));
    let build = || project.run(&["build-for", "rpi3"]);
    assert_eq!(passed(build().succeeds()), ["elf/tools", "says"]);
    assert_eq!(passed(build().succeeds()), [""; 0]);
    assert_eq!(passed(project.run(&["test-on", "rpi3"]).succeeds()), ["elf/tools", "says"]);
    project.edit("recipes/faulty.toml", "prints = ['a']", "prints = ['^a']");
    assert_eq!(passed(build().succeeds()), ["says"]);

    // Another part gives the release another version, and changes nothing in this one.
    project.edit("recipes/faulty.toml", SHIP, &format!("{SHIP}ship.other.files.file = 'act'\n"));
    assert_eq!(passed(build().succeeds()), ["elf/other"]);
    project.edit("recipes/faulty.toml", SHIP, &format!("{SHIP}ship.tools.icd = 'bin/act'\n"));
    assert_eq!(passed(build().succeeds()), ["elf/tools", "says"]);

    let release = || Listing::of(&project.dir.join("target/dist")).unwrap().digest();
    let before = release();
    project.edit("faulty/faulty.c", "puts(argv[i])", "puts(\"b\")");
    for _ in 0..2 {
        build().refuses(&["1 of 3 checks failed\nsays:", "no release was written"]);
    }
    assert_eq!(release(), before);
}

#[test]
fn a_suite_runs_on_request_for_each_file_and_resumes() {
    let each = act("'say', '{each} {found}'", "prints = ['output/lib[a-z]+.so offered$']")
        + "\nsuite = 'long'\neach.files = '{output}/lib*.so'\n\
           each.containing = '(offered)'\neach.lacking = '\\x00use\\x00'";
    let project = faulty(&format!("{SHIP}{}", check("read", &each)));
    let run = |more: &[&str]| project.run(&[&["test-on", "rpi3"], more].concat());
    assert_eq!(passed(run(&[]).succeeds()), ["elf/tools"]);
    let first = run(&["--suite", "long", "--filter", "absent"]);
    assert_eq!(passed(first.succeeds()), ["read/libabsent.so"]);
    assert_eq!(passed(run(&["--suite", "long"]).exits(0, &["2 checks"])), ["read/libfuture.so"]);
    run(&["--suite", "lung"]).refuses(&["did you mean `long`?"]);
    run(&["--filter", "absent"]).refuses(&["no check's name matches"]);
    project.edit("recipes/faulty.toml", "*.so'", "*.dll'");
    run(&["--suite", "long"]).refuses(&["no file matches", "recipes/faulty.toml:11"]);
}

#[test]
fn a_mistaken_check_is_refused_before_the_build() {
    let project = faulty("");
    for (keys, texts) in [
        (check("a", "steps = []"), ["has no step", "faulty.toml:9"]),
        (check("a", "steps = [{ board = [] }]"), ["either `board", "faulty.toml:9"]),
        (check("a", &act("'{prat}'", "")), ["did you mean `part`?", "faulty.toml:9"]),
        (check("a", &act("'x'", "prints = ['(']")), ["unclosed group", "faulty.toml:9"]),
        (check("a", &act("'x'", "")).replace("tools", "tool"), ["mean `tools`?", "faulty.toml:8"]),
        (check("a", &act("'x'", "")) + "root = ['bord']", ["no set `bord`", "mean `board`?"]),
    ] {
        end_with(&project, &format!("{SHIP}{keys}"));
        let run = project.run(&["build-for", "rpi3"]);
        assert!(!run.refuses(&texts).stderr.contains("Building"));
    }
}

fn on_board(project: &Project, words: &[&str]) -> Run {
    project.run(&[&["test-on", "rpi3", "--env", "A=b=c", "--"], words].concat())
}

#[test]
fn a_users_program_runs_in_their_folder() {
    // A check on another system adds nothing to the program's board.
    let elsewhere = act("'say'", "") + "\nroot = ['sysroot']";
    let project = faulty(&format!("{SHIP}{}", check("elsewhere", &elsewhere)));
    on_board(&project, &["act", "copy", "/usr/include/stdio.h", "c"]).refuses(&["No such file"]);
    let said = on_board(&project, &["act", "say", "$HOME; 'x'", "--help"]);
    assert_eq!(said.succeeds().stdout, "$HOME; 'x'\n--help\n");
    on_board(&project, &["act", "environment"]).exits(0, &["A=b=c\n"]);

    let outside = project.output("faulty").join("act");
    on_board(&project, &[outside.to_str().unwrap(), "fail"]).refuses(&["went wrong", "status 3"]);
    std::fs::copy(outside, project.dir.join("my program")).unwrap();
    project.write("in", "text");
    on_board(&project, &["my program", "copy", "in", "out"]).succeeds();
    assert_eq!(project.read("out"), "text");
    on_board(&project, &["./my program", "crash"]).refuses(&["killed by signal 11"]);
    on_board(&project, &["/bin/sh"]).refuses(&["not an aarch64 program"]);
    on_board(&project, &["absent"]).refuses(&["no program `absent`"]);
}

#[test]
fn only_a_library_is_shipped_without_its_right_to_run() {
    let files = "ship.tools.files = { 'bin/a.solver' = 'act', 'lib/a.so.1' = 'sound.so' }\n";
    let project = faulty(files);
    let made = project.run(&["build-for", "rpi3", "--json"]).succeeds().json();
    let mut tar = std::process::Command::new("tar");
    let listed = Run::of(tar.args(["-tvf", made["files"][0]["path"].as_str().unwrap()])).stdout;
    let mode = |name| &listed.lines().find(|line| line.ends_with(name)).unwrap()[..10];
    assert_eq!(["a.solver", "a.so.1"].map(mode), ["-rwxr-xr-x", "-rw-r--r--"]);
}
