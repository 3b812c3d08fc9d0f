//! `repro`

use super::{file, make, plain, text};
use crate::support::{Project, Run};
use oxcart::support::files;
use std::fs;

#[test]
fn a_release_is_rebuilt_from_its_bundle_and_nothing_else() {
    let project = plain();
    make(&project, "dist");
    for gone in [&project.mirror, &project.store, &project.dir.join("recipes/plain.toml")] {
        files::remove(gone).unwrap();
    }
    let run = project.run(&["repro", "rpi3", "--json"]);
    let outcome = run.exits(0, &["an empty store", "Building plain", "Reproduced"]).json();
    let files = outcome["files"].as_array().unwrap();
    assert_eq!(files.len(), 2 * 3 + 5);
    assert!(
        files
            .iter()
            .all(|file| file["released"].is_string() && file["released"] == file["rebuilt"])
    );
    assert!(!project.dir.join("target/repro/rpi3").exists());
}

#[test]
fn it_makes_the_release_if_there_is_none_and_can_stop_at_a_recipe() {
    let project = plain();
    project.run(&["repro", "rpi3", "plain", "--keep"]).exits(0, &["Reproduced plain"]);
    project.run(&["repro", "rpi3"]).exits(0, &["the store that the last run left"]);
    project.run(&["repro", "rpi3", "plane"]).refuses(&["did you mean `plain`"]);
    project.run(&["repro", "rpi3", "--work", "recipes"]).refuses(&["did not write"]);
    fs::write(file(&project, "tools", ".deb"), "changed").unwrap();
    project.run(&["repro", "rpi3"]).refuses(&[".deb is missing, or does not match"]);
}

#[test]
fn a_package_that_was_swapped_along_with_its_checksum_is_caught() {
    let project = plain();
    make(&project, "dist");
    let rpm = file(&project, "tools", ".rpm");
    let digest = || oxcart::support::digest::Digest::of_file(&rpm).unwrap().to_string();
    let before = digest();
    fs::write(&rpm, "swapped").unwrap();
    project.edit("target/dist/SHA256SUMS", &before, &digest());
    project.run(&["repro", "rpi3"]).refuses(&["the step `package`", text(&rpm)]);
}

/// One test, because it unpacks the toolchain into an empty store.
#[test]
fn an_incremental_build_equals_a_fresh_one_and_a_planted_difference_is_named() {
    let project = Project::tiny_with(&["sum"]);
    let append = |name: &str, line: &str| {
        let first = fs::read_to_string(format!(
            "{}/tests/tiny/sources/sum/{name}",
            crate::support::CHECKOUT
        ))
        .unwrap();
        let [a, b] = [0, 1].map(|index| first.lines().nth(index).unwrap());
        let patch = format!("--- a/{name}\n+++ b/{name}\n@@ -1,2 +1,3 @@\n {a}\n+{line}\n {b}\n");
        project.add_patch("sum", &format!("{name}.patch"), &patch);
    };
    let first = make(&project, "build-for");
    append("scale.cpp", "__attribute__((used, retain)) static const char when[] = __TIME__;");
    assert_ne!(make(&project, "dist"), first);
    project.run(&["repro", "rpi3", "--keep"]).exits(0, &["an empty store", "Reproduced"]);

    // Builds see a fixed date, so `__TIME__` was harmless; this reads the real clock.
    append(
        "CMakeLists.txt",
        "execute_process(COMMAND date +-D__TIME__=\"%s%N\" OUTPUT_VARIABLE now OUTPUT_STRIP_TRAILING_WHITESPACE)\n+add_compile_options(-w ${now})",
    );
    project.edit("patches/sum/1.0/CMakeLists.txt.patch", "+1,3", "+1,4");
    make(&project, "dist");
    let diffoscope = project.scratch("bin/diffoscope");
    files::write_atomic(&diffoscope, "#!/bin/sh\nshift 3\ncmp \"$@\"\n").unwrap();
    files::set_executable(&diffoscope, true).unwrap();
    let path = format!("{}:{}", text(&project.scratch("bin")), std::env::var("PATH").unwrap());
    Run::of(project.command(&["repro", "rpi3"]).env("PATH", path))
        .refuses(&["first in the step `sum`, in lib/libsum.a", " differ: "]);
    assert!(project.dir.join("target/repro/rpi3/store").is_dir());
}

#[test]
#[ignore = "unpacks the whole toolchain"]
fn meson_and_rust_recipes_and_their_checks_are_reproduced_too() {
    super::built_tiny()
        .run(&["repro", "rpi3"])
        .exits(0, &["Built rusty", "Passed hello", "Reproduced"]);
}
