//! The output folder: the last release stays whole, and the user's files stay.

use super::{digests, file, greet, host, make, out, plain, text};
use crate::support::{Project, Run};
use std::fs;

fn assert_whole(project: &Project) {
    host(&out(project), &["sha256sum", "--check", "--strict", "SHA256SUMS"]).succeeds();
}

#[test]
fn a_release_replaces_only_what_oxcart_wrote_for_the_same_board() {
    let project = plain();
    project.write("toolchains/boards/other.toml", project.read("toolchains/boards/rpi3.toml"));
    make(&project, "build-for");
    let (old, edited) = (file(&project, "tools", ".gz"), file(&project, "driver", ".gz"));
    project.run(&["build-for", "other"]).succeeds();
    let lookalike = out(&project).join("oxcart-tools-0.0.1+r1.00000000-rpi3.tar.gz");
    [&edited, &lookalike].iter().for_each(|path| fs::write(path, "mine").unwrap());
    greet(&project, "two");
    let version = make(&project, "build-for");
    assert_whole(&project);
    assert!(!old.exists() && edited.exists() && lookalike.exists());
    let sums = project.read("target/dist/SHA256SUMS");
    assert_eq!([&version, "-other.", "\n"].map(|word| sums.matches(word).count()), [2, 2, 4]);
}

#[test]
fn a_release_set_or_a_signature_is_kept_whole_when_it_is_replaced() {
    let project = plain();
    project.write("toolchains/boards/other.toml", project.read("toolchains/boards/rpi3.toml"));
    for key in ["one", "two"] {
        host(&project.dir, &["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]).succeeds();
    }
    let earlier = || oxcart::store::children(&out(&project).join("earlier-releases")).unwrap();
    // Runs the command, and returns the folder in which it kept what was there before.
    let replace = |command: &[&str]| {
        let (before, known) = (digests(&out(&project)), earlier());
        project.run(command).succeeds();
        let kept = earlier().into_iter().find(|folder| !known.contains(folder));
        kept.inspect(|folder| assert_eq!(digests(folder), before, "{command:?}"))
    };
    make(&project, "build-for");
    let (build, sign) = (["build-for", "rpi3"], ["dist", "rpi3", "--sign", "one"]);
    assert_eq!([replace(&sign), replace(&sign), replace(&build)], [const { None }; 3]);

    greet(&project, "two");
    let kept = replace(&build).unwrap();
    project.run(&["verify", text(&kept), "--key", "one.pub"]).exits(0, &["signature is good"]);
    project.run(&["verify", "target/dist"]).exits(0, &["no signature"]);
    greet(&project, "three");
    assert_eq!(replace(&sign), None);
    assert!(replace(&["dist", "rpi3", "--sign", "two"]).is_some());
    assert!(replace(&["build-for", "other"]).is_some());
    greet(&project, "four");
    assert!(replace(&["dist", "rpi3"]).is_some());
    fs::remove_file(out(&project).join("SHA256SUMS")).unwrap();
    assert!(replace(&["build-for", "other"]).is_some());
    project.write("target/dist/SHA256SUMS.asc", "the user's own signature");
    assert!(replace(&build).is_some());
}

#[test]
fn a_tarball_that_the_user_has_signed_is_kept() {
    let project = plain();
    make(&project, "build-for");
    let signed = file(&project, "tools", ".gz");
    fs::write(signed.with_extension("gz.sig"), "a signature").unwrap();
    for greeting in ["two", "three"] {
        greet(&project, greeting);
        make(&project, "build-for");
    }
    let kept = oxcart::store::children(&out(&project).join("earlier-releases")).unwrap();
    assert!(kept.len() == 1 && kept[0].join(signed.file_name().unwrap()).exists(), "{kept:?}");
}

#[test]
fn the_users_own_checksums_are_never_replaced() {
    let project = plain();
    project.write("mine/SHA256SUMS", "mine");
    project.run(&["build-for", "rpi3", "--out", "mine"]).refuses(&["SHA256SUMS", "did not write"]);
    assert_eq!(project.read("mine/SHA256SUMS"), "mine");
    assert_eq!(fs::read_dir(project.dir.join("mine")).unwrap().count(), 1);
}

#[test]
fn a_damaged_or_deleted_tarball_is_put_back() {
    let project = plain();
    make(&project, "build-for");
    fs::write(file(&project, "tools", ".gz"), "cut").unwrap();
    fs::remove_file(file(&project, "driver", ".gz")).unwrap();
    make(&project, "build-for");
    assert_whole(&project);
}

#[test]
fn a_kill_while_files_arrive_leaves_the_last_release() {
    let project = plain();
    make(&project, "build-for");
    let before = digests(&out(&project));
    greet(&project, "two");
    project.run(&["build-for", "rpi3", "--out", "elsewhere"]).succeeds();
    // The kernel kills a process that writes past this limit.
    let killed = Run::of(
        &mut project.under(&["prlimit", "--fsize=2000", "--core=0"], &["build-for", "rpi3"]),
    );
    assert_eq!(killed.code, None, "{killed:?}");
    assert!(out(&project).join(".oxcart-arriving").exists());
    assert_eq!(digests(&out(&project)), before);
    make(&project, "build-for");
    assert_eq!(digests(&out(&project)), digests(&project.dir.join("elsewhere")));
    assert!(!out(&project).join(".oxcart-arriving").exists());
}

#[test]
fn a_full_disk_leaves_the_last_release() {
    let (project, script) = (
        plain(),
        r#"
        "$@" || exit 9
        cat /dev/zero >small/filler
        SOURCE_DATE_EPOCH=5 "$@" && exit 9
        cd small && sha256sum --check SHA256SUMS"#,
    );
    let small = project.dir.join("small");
    let sandbox = ["bwrap", "--dev-bind", "/", "/", "--size", "131072", "--tmpfs", text(&small)];
    let wrapper = [&sandbox[..], &["sh", "-c", script, "sh"]].concat();
    Run::of(&mut project.under(&wrapper, &["build-for", "rpi3", "--out", "small"]))
        .exits(0, &["the disk is full", "rpi3.tar.gz: OK"]);
}
