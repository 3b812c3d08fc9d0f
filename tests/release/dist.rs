//! `dist`: the release set, and the order of its versions.

use super::{digests, file, greet, host, make, out, plain, text};
use crate::support::{Project, Run};
use std::fs;

const PATCH: &str = "--- a/driver\n+++ b/driver\n@@ -1 +1 @@\n-a driver\n\\ No newline at end of file\n+a better driver\n";

#[test]
fn the_bundle_alone_rebuilds_every_file_by_the_command_in_its_readme() {
    let project = plain();
    project.add_patch("plain", "better.patch", PATCH);
    project.edit(
        "recipes/plain.toml",
        "[ship.tools]",
        "[variants.more.ship.more]\nfiles = { \"x\" = \"greet\" }\n[ship.tools]",
    );
    project.write("mine.toml", project.read("toolchains/boards/rpi3.toml"));
    project.run(&["dist", "mine.toml"]).succeeds();
    Run::of(
        project
            .command(&["dist", "mine.toml", "--with", "more"])
            .env("SOURCE_DATE_EPOCH", "1234567890"),
    )
    .succeeds();
    host(&out(&project), &["sha256sum", "--check", "--strict", "SHA256SUMS"]).succeeds();
    assert_eq!(digests(&out(&project)).len(), 3 * 3 + 5);

    let mut stranger = Project::new();
    stranger.dir = stranger.scratch("");
    host(
        &stranger.dir,
        &["tar", "--strip-components=1", "-xf", text(&file(&project, "", ".inputs.tar"))],
    )
    .succeeds();
    let readme = stranger.read("README");
    let words: Vec<_> = readme.lines().last().unwrap().split_whitespace().skip(1).collect();
    stranger.run(&words).succeeds();
    assert_eq!(digests(&stranger.dir.join("dist")), digests(&out(&project)));
}

#[test]
fn every_change_is_an_upgrade_even_one_that_is_undone() {
    let project = plain();
    let mut last = make(&project, "dist");
    assert_eq!(make(&project, "dist"), last);
    let facts = "toolchains/release.toml";
    let changes: [&dyn Fn(); 5] = [
        &|| greet(&project, "two"),
        &|| greet(&project, "one"),
        &|| project.edit("recipes/plain.toml", "[build]", "# Only the bundle changes.\n[build]"),
        &|| project.edit(facts, "date = 202", "date = 201"),
        &|| project.edit(facts, "version = \"0.", "version = \"10."),
    ];
    for change in changes {
        change();
        let (preview, next) = (make(&project, "build-for"), make(&project, "dist"));
        assert_eq!(preview, next);
        host(&project.dir, &["dpkg", "--compare-versions", &last, "lt", &next]).succeeds();
        let as_rpm = |version: &str| version.replace("+r", "-");
        assert!(
            rpm_version::Evr::parse(&as_rpm(&last)) < rpm_version::Evr::parse(&as_rpm(&next)),
            "{last} {next}"
        );
        let package = rpm::PackageMetadata::open(file(&project, "tools", ".rpm")).unwrap();
        assert_eq!(
            format!("{}+r{}", package.get_version().unwrap(), package.get_release().unwrap()),
            next
        );
        last = next;
    }
    project.edit(facts, "version = \"10.", "version = \"9.");
    project.run(&["dist", "rpi3"]).refuses(&["downgrade", &last]);
    assert!(text(&file(&project, "tools", ".deb")).contains(&last));
}

#[test]
fn a_build_of_the_same_release_leaves_the_set() {
    let project = plain();
    make(&project, "dist");
    let set = digests(&out(&project));
    make(&project, "build-for");
    assert_eq!(digests(&out(&project)), set);
}

#[test]
fn dpkg_reads_the_package_and_its_paths_are_all_its_own() {
    let project = plain();
    let version = make(&project, "dist");
    let deb = file(&project, "driver", ".deb");
    host(&project.dir, &["dpkg-deb", "--field", text(&deb)])
        .exits(0, &["Package: oxcart-driver-rpi3", &version, "opencl-icd"]);
    for part in ["driver", "tools"] {
        host(&project.dir, &["dpkg-deb", "--extract", text(&file(&project, part, ".deb")), "root"])
            .succeeds();
    }
    let paths = digests(&project.dir.join("root"));
    assert!(paths.keys().all(|path| path.contains("oxcart-")), "{paths:?}");
    host(&project.dir, &["root/usr/bin/oxcart-greet"]).exits(0, &["one"]);
    let driver = project.read("root/etc/OpenCL/vendors/oxcart-driver-rpi3.icd");
    assert_eq!(
        std::fs::read(project.dir.join(format!("root{}", driver.trim_end()))).unwrap(),
        super::LIBRARY
    );
}

#[test]
fn the_sbom_and_the_symbols_cover_what_is_linked_in() {
    let project = super::built_tiny();
    make(&project, "dist");
    let sbom: serde_json::Value =
        serde_json::from_slice(&fs::read(file(&project, "", ".spdx.json")).unwrap()).unwrap();
    let name = |id: &serde_json::Value| {
        let mut all = ["packages", "files"].iter().flat_map(|kind| sbom[kind].as_array().unwrap());
        all.find(|it| it["SPDXID"] == *id)
            .and_then(|it| it["name"].as_str().or(it["fileName"].as_str()))
            .unwrap_or_default()
    };
    let tell = |it: &serde_json::Value| {
        [
            name(&it["spdxElementId"]),
            it["relationshipType"].as_str().unwrap(),
            name(&it["relatedSpdxElement"]),
        ]
        .join(" ")
    };
    let told: Vec<_> = sbom["relationships"].as_array().unwrap().iter().map(tell).collect();
    for expected in [
        "oxcart-tools-rpi3 GENERATED_FROM hello",
        "oxcart-rusty-rpi3 STATIC_LINK libstd-rust-dev",
        "./catalog/patches/sum/1.0/0001-add.patch PATCH_APPLIED sum",
        "cmake BUILD_DEPENDENCY_OF sum",
    ] {
        assert!(told.iter().any(|line| line == expected), "no {expected}");
    }
    let hello = fs::read(super::unpack(&project, "tools").join("bin/hello")).unwrap();
    let id = hex::encode(
        object::Object::build_id(&object::File::parse(&hello[..]).unwrap()).unwrap().unwrap(),
    );
    let member = format!("*/.build-id/{}/{}.debug", &id[..2], &id[2..]);
    host(
        &project.dir,
        &["tar", "-xOf", text(&file(&project, "", ".debug.tar.gz")), "--wildcards", &member],
    )
    .exits(0, &[".symtab", "main"]);
}

#[test]
fn what_no_one_could_rebuild_is_refused() {
    let project = plain();
    project.run(&["dist", "rpi3", "--source", "plain=."]).refuses(&["--source"]);
    Run::of(project.command(&["dist", "rpi3"]).env("SOURCE_DATE_EPOCH", "4000000000"))
        .refuses(&["in the future"]);
    assert!(!project.dir.join("release.lock").exists() && !out(&project).exists());
}
