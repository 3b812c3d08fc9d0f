//! What is built, what is not built again, and what a failure says.

use crate::support::{Project, Run};
use bstr::ByteSlice;
use oxcart::store::listing::Listing;
use std::fs;

/// A patch that gives the scale in `sum.h` another value of the same length.
pub const RESCALE: &str = "--- a/include/sum.h\n+++ b/include/sum.h\n@@ -1,2 +1,2 @@\n-#define SUM_SCALE 2\n+#define SUM_SCALE 3\n #ifdef __cplusplus\n";

/// A patch that appends `lines` to the `CMakeLists.txt` of `sum`.
pub fn cmake_patch(lines: &[&str]) -> String {
    let added: String = lines.iter().map(|line| format!("+{line}\n")).collect();
    let last = "install(FILES ${CMAKE_BINARY_DIR}/sum.pc DESTINATION lib/pkgconfig)";
    format!(
        "--- a/CMakeLists.txt\n+++ b/CMakeLists.txt\n@@ -9 +9,{} @@\n {last}\n{added}",
        lines.len() + 1
    )
}

fn ran(run: &Run) -> Vec<String> {
    let steps = run.succeeds().json()["steps"].as_array().unwrap().clone();
    let mut names: Vec<_> =
        steps.iter().map(|step| step["recipe"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

#[test]
fn only_effective_inputs_rebuild() {
    let project = Project::tiny_with(&["sum", "table", "hello"]);
    let build = |board: &str| ran(&project.run(&["build-for", board, "--only=hello", "--json"]));
    let dry_run = || {
        project.run(&["build-for", "rpi3", "--only=hello", "--dry-run"]).succeeds().stdout.clone()
    };
    assert!(
        dry_run().contains("must run  sum 1.0    it has not been built before"),
        "{}",
        dry_run()
    );
    assert!(!project.store.join("trees").exists());
    assert_eq!(build("rpi3"), ["hello", "sum", "table"]);

    project.edit("patches/sum/1.0/0001-add.patch", "Pending", "Submitted");
    project.edit("recipes/sum.toml", "[build]", "# A comment.\n[build]");
    project.write("twin.toml", project.read("toolchains/boards/rpi3.toml").replace("1024", "512"));
    assert_eq!(build("rpi3"), [""; 0]);
    assert_eq!(build("twin.toml"), [""; 0]);

    // Only what is tuned to the board is built for another CPU.
    project.edit("twin.toml", "cortex-a53", "cortex-a72");
    assert_eq!(build("twin.toml"), ["hello"]);
    assert_eq!(build("rpi3"), [""; 0]);

    // A change that leaves a step's output as it was stops there.
    project.add_patch("sum", "note.patch", &cmake_patch(&["# A note."]));
    assert_eq!(ran(&project.run(&["build-for", "rpi3", "--only=hello", "--json"])), ["sum"]);

    project.add_patch("sum", "rescale.patch", RESCALE);
    snapbox::assert_data_eq!(
        dry_run(),
        "must run  sum 1.0    patches changed\nfresh     table 1.0\nmay run   hello 1.0  if the output of sum changes\n"
    );
    assert_eq!(build("rpi3"), ["hello", "sum"]);
}

#[test]
fn an_edit_and_its_revert_each_equal_a_fresh_build() {
    let recipes = ["sum", "table", "hello"];
    let project = Project::tiny_with(&recipes);
    let original = project.built("hello");
    let series = project.read("patches/sum/1.0/series");
    project.add_patch("sum", "rescale.patch", RESCALE);
    let edited = project.built("hello");
    assert_ne!(edited, original);

    let fresh = Project::tiny_with(&recipes);
    fresh.add_patch("sum", "rescale.patch", RESCALE);
    assert_eq!(fresh.built("hello"), edited);

    project.write("patches/sum/1.0/series", series + "# rescale.patch\n");
    fs::remove_dir_all(project.store.join("entries/steps")).unwrap();
    assert_eq!(project.built("hello"), original);
}

#[test]
fn one_changed_line_compiles_one_file() {
    let project = Project::tiny_with(&["sum"]);
    // Ninja must find the standard library's headers at the paths that it has noted.
    project.edit("recipes/sum.toml", "[build]\n", "[build]\ncflags = [\"-includeutility\"]\n");
    project.built("sum");
    project.edit("patches/sum/1.0/0001-add.patch", "a + b", "b + a");
    project.built("sum");
    let log = fs::read_to_string(project.tree("sum").join("build.log")).unwrap();
    assert!(
        log.contains("sum.cpp") && !log.contains("scale.cpp") && !log.contains("$ cmake"),
        "{log}"
    );
}

#[test]
fn a_removed_patch_takes_its_files_along() {
    let project = Project::tiny_with(&["sum"]);
    let series = project.read("patches/sum/1.0/series");
    project.add_patch(
        "sum",
        "more.patch",
        "--- /dev/null\n+++ b/include/more/more.h\n@@ -0,0 +1 @@\n+int more;\n",
    );
    assert!(project.output("sum").join("include/more/more.h").exists());
    project.write("patches/sum/1.0/series", series + "# more.patch\n");
    assert!(!project.output("sum").join("include/more").exists());
}

#[test]
fn a_folder_stands_in_for_a_source() {
    let project = Project::tiny_with(&["sum"]);
    let dir = project.scratch("my sum");
    oxcart::support::files::copy(
        &std::path::Path::new(crate::support::CHECKOUT).join("tests/tiny/sources/sum"),
        &dir,
    )
    .unwrap();
    let build = || {
        project.run(&[
            "build-for",
            "rpi3",
            "--only=sum",
            "--json",
            &format!("--source=sum={}", dir.display()),
        ])
    };
    assert_eq!(ran(&build()), ["sum"]);
    oxcart::support::files::write_atomic(&dir.join(".git/HEAD"), "no input").unwrap();
    // Reading a pipe would never end.
    rustix::fs::mkfifoat(rustix::fs::CWD, dir.join("pipe"), rustix::fs::Mode::RUSR).unwrap();
    assert_eq!(ran(&build()), [""; 0]);
    fs::write(dir.join("include/new.h"), "int new;\n").unwrap();
    let output = build().succeeds().json()["output"].as_str().unwrap().to_owned();
    assert_eq!(fs::read_to_string(format!("{output}/include/new.h")).unwrap(), "int new;\n");
}

#[test]
fn a_failure_shows_the_compilers_error_and_how_to_reproduce_it() {
    let project = Project::tiny_with(&["sum"]);
    project.edit("patches/sum/1.0/0001-add.patch", "a + b", "a + c");
    let error = "sum.cpp:4:14: error: use of undeclared identifier 'c'";
    // The hint must lead to the same store, wherever that was named.
    let run_bare = |args: &[&str]| {
        Run::of(project.command(args).env("OXCART_CACHE", project.scratch("other")))
    };
    let run = run_bare(&["build-for", "rpi3", "--cache", project.store.to_str().unwrap()]);
    let log = project.tree("sum").join("build.log");
    run.refuses(&["sum 1.0 does not build", error, log.to_str().unwrap()]);
    assert!(fs::read_to_string(log).unwrap().contains(error));

    let hinted = shlex::split(run.stderr.rsplit('`').nth(1).unwrap()).unwrap();
    assert_eq!(hinted[..3], ["oxcart", "shell", "sum"]);
    assert!(hinted.contains(&format!("--cache={}", project.store.display())), "{hinted:?}");
    run_bare(&hinted[1..].iter().map(String::as_str).collect::<Vec<_>>()).exits(1, &[error]);

    project.add_patch("sum", "stop.patch", &cmake_patch(&["message(FATAL_ERROR \"not today\")"]));
    project.run(&["build-for", "rpi3"]).refuses(&[
        "cannot be configured",
        "not today",
        "--configure`",
    ]);
    project.run(&["shell", "sum", "--configure"]).exits(1, &["not today"]);
}

#[test]
fn what_is_done_in_a_shell_reaches_no_release() {
    let project = Project::tiny_with(&["sum"]);
    let clean = project.built("sum");
    project.run(&["shell", "sum", "--", "sh", "-c", "echo junk >> sum.pc"]).succeeds();
    fs::remove_dir_all(project.store.join("entries/steps")).unwrap();
    assert_eq!(project.built("sum"), clean);
}

#[test]
fn a_shell_on_a_terminal_ends_cleanly() {
    let project = Project::tiny_with(&["sum"]);
    project.write("typed", "echo $((6 * 7))nd\nexit\n");
    let script = r#"OXCART="$0" script --quiet --return -c '"$OXCART" shell sum' /dev/null <typed"#;
    let run = Run::of(&mut project.under(&["sh", "-c", script], &[]));
    assert!(!run.exits(0, &["42nd"]).stdout.contains("tty"), "{}", run.stdout);
}

#[test]
fn flags_and_options_stay_text() {
    let project = Project::tiny_with(&["sum"]);
    let flags = r#"cflags = ['''-DTEXT="it's ${{HOME}} \\ @LINK@"''']
ldflags = ["-Wl,-rpath,$ORIGIN/lib"]"#;
    project.edit(
        "recipes/sum.toml",
        "[build]\n",
        &format!("[build]\n{flags}\noptions = {{ NOTE = \"a 'b' $(c)\" }}\n"),
    );
    project.edit("patches/sum/1.0/0001-add.patch", "a + b", "TEXT[a] + b");
    let lines = [
        "file(WRITE ${CMAKE_BINARY_DIR}/note \"${NOTE}\")",
        "install(FILES ${CMAKE_BINARY_DIR}/note DESTINATION .)",
    ];
    project.add_patch("sum", "note.patch", &cmake_patch(&lines));
    let output = project.output("sum");
    assert_eq!(fs::read_to_string(output.join("note")).unwrap(), "a 'b' $(c)");
    let library = fs::read(output.join("lib/libtinysum.so.1")).unwrap();
    for text in [r"it's ${HOME} \ @LINK@", "\0$ORIGIN/lib\0"] {
        assert!(String::from_utf8_lossy(&library).contains(text), "{text}");
    }
}

#[test]
fn a_patch_that_needs_fuzz_leaves_the_tree_alone() {
    let project = Project::tiny_with(&["sum"]);
    project.output("sum");
    let tree = || Listing::of(&project.tree("sum")).unwrap().digest();
    let before = tree();
    project.add_patch("sum", "good.patch", &cmake_patch(&["# A line."]));
    project.add_patch("sum", "fuzzy.patch", &RESCALE.replace("__cplusplus", "OTHER"));
    project.run(&["build-for", "rpi3"]).refuses(&["fuzzy.patch", "hunk 1 of include/sum.h"]);
    assert_eq!(tree(), before);
}

#[test]
fn the_debug_profile_changes_the_recipes_that_have_one() {
    let project = Project::tiny_with(&["sum", "table"]);
    let has_types = |args: &[&str]| {
        let run = project.run(&[&["build-for", "rpi3", "--only=sum"], args].concat());
        let library = format!("{}/lib/libsum.a", run.succeeds().stdout.trim_end());
        fs::read(library).unwrap().contains_str(".debug_info")
    };
    assert!(!has_types(&[]) && has_types(&["--profile=debug"]));
    project.output("table");
    let table = ["build-for", "rpi3", "--only=table", "--profile=debug", "--json"];
    assert!(ran(&project.run(&table)).is_empty());
}

#[test]
fn a_wrong_request_builds_nothing() {
    let cases: [(&[&str], [&str; 3], &[&str]); 9] = [
        (
            &["rip3"],
            ["recipes/sum.toml", "", ""],
            &["no board `rip3`", "toolchains/boards/rip3.toml", "did you mean `rpi3`?"],
        ),
        (
            &["rpi3", "--with=debig"],
            ["recipes/sum.toml", "", ""],
            &["no recipe has a variant `debig`"],
        ),
        (
            &["rpi3", "--profile=debug=hello"],
            ["recipes/sum.toml", "", ""],
            &["hello has no debug build"],
        ),
        (
            &["rpi3"],
            ["recipes/sum.toml", "[build]", "[build]\nneeds = [\"hello\"]"],
            &["hello -> sum -> hello"],
        ),
        (
            &["rpi3"],
            ["recipes/hello.toml", "host-needs = [\"table\"]", "host-needs = [\"sum\"]"],
            &["other machine", "hello.toml:14"],
        ),
        (
            &["rpi3"],
            ["recipes/rusty.toml", "\"rust\"", "\"rusts\""],
            &["recipes/rusty.toml", "no set `rusts`", "did you mean `rust`?"],
        ),
        (
            &["rpi3"],
            [
                "recipes/hello.toml",
                "version = \"1.0\"",
                "version = \"2.0\"\nsame-major-as = \"sum\"",
            ],
            &["hello 2.0 must have the major version of sum 1.0", "hello.toml:2"],
        ),
        (
            &["rpi3"],
            ["patches/sum/1.0/0001-add.patch", "-  return a - b", "-  return b - a"],
            &["patches/sum/1.0/series:1", "0001-add.patch"],
        ),
        (
            &["rpi3"],
            ["recipes/sum.toml", "[\"LICENSE\"]", "[\"COPYING\"]"],
            &["no licence file `COPYING`", "sum.toml:3"],
        ),
    ];
    for (args, [file, old, new], expected) in cases {
        let project = Project::tiny();
        project.edit(file, old, new);
        project.run(&[&["build-for"], args].concat()).refuses(expected);
        assert!(!project.store.join("trees").exists(), "{expected:?}");
    }
}
