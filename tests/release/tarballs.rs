//! What `build-for` puts into a tarball.

use super::{digests, file, greet, host, make, out, plain, text, unpack};
use crate::support::Run;
use oxcart::support::files;
use std::fs;

#[test]
fn a_part_holds_stripped_files_and_the_licences_of_all_that_is_in_them() {
    let project = super::built_tiny();
    make(&project, "build-for");
    host(&out(&project), &["sha256sum", "--check", "--strict", "SHA256SUMS"]).succeeds();
    let (tools, rusty) = (unpack(&project, "tools"), unpack(&project, "rusty"));
    for recipe in ["hello", "sum", "table"] {
        assert!(tools.join("licenses").join(recipe).join("LICENSE").is_file(), "{recipe}");
    }
    let rust = "licenses/libstd-rust-dev/copyright";
    assert!(fs::read_to_string(rusty.join(rust)).unwrap().contains("The Rust Project Developers"));
    assert!(!tools.join(rust).exists());
    let has_symbols = |path| bstr::ByteSlice::contains_str(&fs::read(path).unwrap()[..], ".symtab");
    assert!(has_symbols(project.output("hello").join("bin/hello")));
    assert!(!has_symbols(tools.join("bin/hello")));
    let manifest = fs::read_to_string(tools.join("manifest.toml")).unwrap();
    assert!(
        manifest.starts_with("format = 1\n") && manifest.contains("\"GLIBC_2.17\""),
        "{manifest}"
    );
}

#[test]
fn the_bytes_do_not_depend_on_the_store_the_umask_or_the_time_zone() {
    let (first, second) = (plain(), plain());
    make(&first, "build-for");
    let odd = ["sh", "-c", "umask 077; TZ=Asia/Tokyo exec \"$@\"", "sh"];
    Run::of(&mut second.under(&odd, &["build-for", "rpi3"])).succeeds();
    assert_eq!(digests(&out(&first)), digests(&out(&second)));
}

#[test]
fn dates_come_from_the_catalog_or_the_environment() {
    let project = plain();
    project.write("toolchains/release.toml", "version = \"1.2.3\"\ndate = 2020-02-03\nmaintainer = \"Test Author <author@example.org>\"\n");
    for (epoch, date) in [("", "2020-02-03 00:00"), ("1000000000", "2001-09-09 01:46")] {
        Run::of(project.command(&["build-for", "rpi3"]).env("SOURCE_DATE_EPOCH", epoch)).succeeds();
        let listed =
            host(&project.dir, &["tar", "--utc", "-tvf", text(&file(&project, "tools", ".gz"))]);
        let lines = Vec::from_iter(listed.succeeds().stdout.lines());
        assert!(
            lines.len() > 4
                && lines.iter().all(|line| line.contains(date) && line.contains("root/root"))
        );
    }
    Run::of(project.command(&["build-for", "rpi3"]).env("SOURCE_DATE_EPOCH", "today"))
        .refuses(&["\"today\""]);
}

#[test]
fn only_changed_contents_are_packaged_again_and_under_another_version() {
    let project = plain();
    let first = make(&project, "build-for");
    project.edit("recipes/plain.toml", "[build]", "# A comment.\n[build]");
    let again = project.run(&["build-for", "rpi3"]);
    assert!(!again.exits(0, &[&first, "KiB\n"]).stderr.contains("Packaging"));
    greet(&project, "two");
    assert_ne!(make(&project, "build-for"), first);
}

#[test]
fn mistakes_are_shown_in_their_file_and_leave_the_last_release() {
    let project = plain();
    make(&project, "build-for");
    let before = digests(&out(&project));
    let (recipe, facts) = ("recipes/plain.toml", "toolchains/release.toml");
    for (path, old, new, said) in [
        (recipe, "\"bin/greet\" = \"greet\"", "\"bin/greet\" = \"gone\"", "cannot ship `gone`"),
        (recipe, "\"bin/greet\" =", "\"install.sh\" =", "already has a file"),
        (recipe, "icd = \"lib/a", "icd = \"lib/no", "registers one of its own files"),
        (facts, "version = \"", "version = \"v", "\"1.4.0\""),
        (facts, "maintainer = \"", "maintainer = \"A\\nDepends: x ", "name@example.org"),
        (facts, "date = 20", "date = 19", "cannot be a release's date"),
    ] {
        let good = project.read(path);
        project.edit(path, old, new);
        project.run(&["build-for", "rpi3"]).refuses(&[&format!("{path}:"), said]);
        assert_eq!(digests(&out(&project)), before);
        project.write(path, good);
    }
    files::remove(&project.dir.join(facts)).unwrap();
    project.run(&["build-for", "rpi3"]).refuses(&[facts]);
}
